"""Whole pipelines, from gaze samples to observers."""

from ._discriminant import KernelDiscriminant
from ._gallery import Gallery
from ._gpd import make_gpd_pipeline
from ._pooling import PooledClassifier
from ._saccade import make_noise_pipeline, make_saccade_pipeline

__all__ = [
    "Gallery",
    "KernelDiscriminant",
    "PooledClassifier",
    "make_gpd_pipeline",
    "make_noise_pipeline",
    "make_saccade_pipeline",
]
