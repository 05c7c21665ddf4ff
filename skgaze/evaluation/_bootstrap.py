"""Resample people, for the measures that are not rates."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from ..exceptions import DataWarning
from ._claims import Claims, Floats
from ._estimates import People
from ._measures import d_prime


def resampled(
    measure: Callable[..., float],
    y_true: NDArray[Any],
    table: pd.DataFrame,
    people: People,
    draws: NDArray[Any],
    keywords: dict[str, Any],
) -> Floats:
    """Compute the measure on all the probes of each row of drawn people."""
    if measure is d_prime:
        return _d_primes(Claims.of(y_true, table), people, draws)
    probes = list(pd.Series(people.of_probes).groupby(people.of_probes).indices.values())
    samples = (np.concatenate([probes[person] for person in drawn]) for drawn in draws)
    return np.array([measure(y_true[rows], table.take(rows), **keywords) for rows in samples])


def _d_primes(claims: Claims, people: People, draws: NDArray[Any]) -> Floats:
    """Resample each person's sums, so that the scores are read once."""
    means, variances = [], []
    for counted in (claims.true & ~np.isnan(claims.scores), claims.false):
        centre = claims.scores.mean(where=counted)
        deviations = np.where(counted, claims.scores - centre, 0)
        sums = (counted.sum(axis=1), deviations.sum(axis=1), np.vecdot(deviations, deviations))
        count, total, squares = (people.total(part)[draws].sum(axis=1) for part in sums)
        means.append(centre + total / count)
        variances.append(squares / count - (total / count) ** 2)
    return (means[0] - means[1]) / np.sqrt((variances[0] + variances[1]) / 2)


def percentile_interval(values: Floats, n_people: int, level: float) -> tuple[float, float]:
    """Give the percentiles, moved outwards as Student's t is for few people (Hesterberg, 2015)."""
    freedom = max(n_people - 1, 1)
    tail = ndtr(np.sqrt(n_people / freedom) * stdtrit(freedom, (1 - level) / 2))
    low, high = np.quantile(values, [tail, 1 - tail])
    if low == high:
        warnings.warn(
            "Every resample of the observers gave the same value, so the interval has no width "
            "and overstates certainty.",
            DataWarning,
            stacklevel=3,
        )
    return float(low), float(high)
