"""Classifiers of trials, and whole pipelines from gaze samples to observers."""

from .._moved import moved_names
from ._discriminant import KernelDiscriminant
from ._forgetting import forgotten
from ._gpd import make_gpd_pipeline
from ._pooling import PooledClassifier, steps_of
from ._saccade import make_noise_pipeline, make_saccade_pipeline
from ._scaling import ColumnScaler, Scaling, scaling_of
from ._scores import check_labels, encode_labels, labelled_recordings, two_class_form

__all__ = [
    "ColumnScaler",
    "KernelDiscriminant",
    "PooledClassifier",
    "Scaling",
    "check_labels",
    "encode_labels",
    "forgotten",
    "labelled_recordings",
    "make_gpd_pipeline",
    "make_noise_pipeline",
    "make_saccade_pipeline",
    "scaling_of",
    "steps_of",
    "two_class_form",
]
__getattr__ = moved_names(__name__)
