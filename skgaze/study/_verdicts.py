"""The parts of a conclusion, and the comparison of two settings across observers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

AGREES, IN_PART, DISAGREES, UNDECIDED = "agrees", "agrees in part", "disagrees", "undecided"


class Conclusion(NamedTuple):
    """One claim of the paper, beside the data."""

    paper: str
    here: str
    verdict: str
    reason: str


class Gain(NamedTuple):
    """The mean of the observers' differences, with its 95% interval by Student's t."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, differences: pd.Series) -> "Gain":
        """Summarise the differences. With fewer than two the interval is NaN."""
        mean, n = differences.mean(), differences.count()
        reach = stdtrit(n - 1, 0.975) * differences.sem() if n > 1 else np.nan
        return cls(mean, mean - reach, mean + reach)

    def in_points(self) -> str:
        """Write a difference of rates."""
        mean, low, high = (100 * value for value in self)
        return f"{mean:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"

    def by_sign(self) -> tuple[str, str]:
        """Judge the claim that the gain is positive."""
        if self.low > 0:
            return AGREES, "The difference is as the paper says."
        if self.high < 0:
            return DISAGREES, "The difference goes the other way."
        return UNDECIDED, "The interval of the difference includes zero."
