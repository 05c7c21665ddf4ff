"""Tables of features, one row per trial, from fitted distributions or from the steps."""

from ._quantiles import StepQuantiles
from ._sampler import HellingerSampler
from ._selector import VarianceSelector

__all__ = ["HellingerSampler", "StepQuantiles", "VarianceSelector"]
