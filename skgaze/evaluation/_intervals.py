"""Confidence intervals that resample observers."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from .._checks import check_number
from .._random import Seed, generator
from ._measures import as_score_table
from ._scores import Measure


def confidence_interval(
    measure: Measure,
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = None,
    **keywords: Any,
) -> tuple[float, float]:
    """Bootstrap a measure over observers, since one person's probes are not independent.

    Each resample draws observers with replacement and takes all their probes. The candidates
    stay the same. With no errors at all the interval has no width, which overstates certainty.

    Parameters
    ----------
    measure : callable
        ``(y_true, scores) -> float``, such as `rank_k_accuracy` or `equal_error_rate`.
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for the measure.
    confidence_level : float, default=0.95
        The share of the resamples that the interval covers.
    n_resamples : int, default=1000
        The number of resamples.
    random_state : int, RandomState or Generator, optional
        The seed.
    **keywords : dict
        For the measure.

    Returns
    -------
    low, high : float
        The percentile interval.
    """
    check_number(confidence_level, "confidence_level", 0, 1)
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    table, observers = as_score_table(y_true, scores), np.asarray(y_true)
    probes = list(pd.Series(observers).groupby(observers).indices.values())
    values = []
    for drawn in generator(random_state).integers(len(probes), size=(n_resamples, len(probes))):
        rows = np.concatenate([probes[observer] for observer in drawn])
        values.append(measure(observers[rows], table.take(rows), **keywords))
    low, high = np.quantile(values, [(1 - confidence_level) / 2, (1 + confidence_level) / 2])
    return float(low), float(high)
