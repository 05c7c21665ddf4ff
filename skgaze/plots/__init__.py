"""Figures, each drawn on a matplotlib ``ax``."""

from .._pickling import publish
from ._biometrics import plot_cmc, plot_confusion, plot_durations, plot_noise, plot_rates
from ._errors import plot_det, plot_errors_by_person, plot_open_set, plot_scores
from ._fit import plot_densities, plot_histogram, plot_qq, plot_shape_by_threshold, plot_tail
from ._gaze import before_and_after, plot_main_sequence, plot_protection, plot_scanpath
from ._study import (
    plot_families,
    plot_parameters,
    plot_r2_ecdf,
    plot_recognition,
    plot_shape_by_detector,
    plot_viewing_cone,
)
from ._style import image_bytes, new_figure, observer_colors

__all__ = [
    "new_figure",
    "plot_cmc",
    "plot_confusion",
    "plot_densities",
    "plot_det",
    "plot_durations",
    "plot_errors_by_person",
    "plot_families",
    "plot_histogram",
    "plot_main_sequence",
    "plot_noise",
    "plot_open_set",
    "plot_parameters",
    "plot_protection",
    "plot_qq",
    "plot_r2_ecdf",
    "plot_rates",
    "plot_recognition",
    "plot_scanpath",
    "plot_scores",
    "plot_shape_by_detector",
    "plot_shape_by_threshold",
    "plot_tail",
    "plot_viewing_cone",
]

publish(__name__)
