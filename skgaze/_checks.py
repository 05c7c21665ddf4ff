"""Checks of parameters."""

import math
from numbers import Real
from typing import Any

from sklearn.utils import check_scalar


def check_number(value: Any, name: str, low: float, high: float, closed: str = "neither") -> float:
    """Check a number's range as ``check_scalar`` does, and refuse NaN, which that lets through."""
    check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=closed)
    if math.isnan(value):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}; got NaN.")
    return value
