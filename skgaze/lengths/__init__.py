"""The lengths of the steps between consecutive kept samples."""

from ._amplitudes import SaccadeAmplitudes
from ._metrics import HyperbolicMetric, euclidean_distance, poincare_distance
from ._steps import StepLengths, measure

__all__ = [
    "HyperbolicMetric",
    "SaccadeAmplitudes",
    "StepLengths",
    "euclidean_distance",
    "measure",
    "poincare_distance",
]
