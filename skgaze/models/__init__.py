"""Classifiers of trials, and whole pipelines from gaze samples to observers."""

from .._moved import moved_names
from ._discriminant import KernelDiscriminant
from ._gpd import make_gpd_pipeline
from ._pooling import PooledClassifier
from ._saccade import make_noise_pipeline, make_saccade_pipeline
from ._scores import check_labels, encode_labels, labelled_recordings, two_class_form

__all__ = [
    "KernelDiscriminant",
    "PooledClassifier",
    "check_labels",
    "encode_labels",
    "labelled_recordings",
    "make_gpd_pipeline",
    "make_noise_pipeline",
    "make_saccade_pipeline",
    "two_class_form",
]
__getattr__ = moved_names(__name__)
