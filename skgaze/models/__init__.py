"""Whole pipelines, from gaze samples to observers."""

from ._gpd import make_gpd_pipeline

__all__ = ["make_gpd_pipeline"]
