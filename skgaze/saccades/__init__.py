"""Rows of features for each saccade, and for the noise of each fixation."""

from ._features import SaccadeFeatures
from ._noise import FixationNoise
from ._rows import as_rows_named, row_names, warn_of_empty
from ._summary import SaccadeSummary

__all__ = [
    "FixationNoise",
    "SaccadeFeatures",
    "SaccadeSummary",
    "as_rows_named",
    "row_names",
    "warn_of_empty",
]
