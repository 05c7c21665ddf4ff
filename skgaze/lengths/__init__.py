"""The lengths of the steps between consecutive kept samples."""

from ._metrics import HyperbolicMetric, euclidean_distance, poincare_distance
from ._steps import StepLengths, measure

__all__ = ["HyperbolicMetric", "StepLengths", "euclidean_distance", "measure", "poincare_distance"]
