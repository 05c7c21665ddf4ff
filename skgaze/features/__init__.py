"""Features of saccades, of fixation noise and of steps, and the choice among them."""

from .._moved import moved_names
from ._filter import FeatureFilter, matching_features
from ._noise import FixationNoise
from ._quantiles import StepQuantiles
from ._rows import as_rows_named, row_names, warn_of_empty
from ._saccades import SaccadeFeatures
from ._selector import VarianceSelector
from ._summary import SaccadeSummary

__all__ = [
    "FeatureFilter",
    "FixationNoise",
    "SaccadeFeatures",
    "SaccadeSummary",
    "StepQuantiles",
    "VarianceSelector",
    "as_rows_named",
    "matching_features",
    "row_names",
    "warn_of_empty",
]
__getattr__ = moved_names(__name__)
