"""A measure with its interval, from counts made once for each person."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from ._claims import Claims, Floats, rejects_within, where_equal, within_rank
from ._costs import cllr, min_cllr
from ._measures import d_prime, equal_error_rate, false_reject_rate, rank_k_accuracy
from ._open_set import Searches, miss_rate
from ._rates import Rate, critical_value

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None]


@dataclass(frozen=True)
class Estimate:
    """A measure's value and interval, and each person's influence as in `Rate`."""

    value: float
    low: float
    high: float
    influence: Floats


@dataclass(frozen=True)
class People:
    """Who gave each probe, and who each column is, numbered from 0 with the probes' first."""

    of_probes: NDArray[np.intp]
    of_columns: NDArray[np.intp] | None  # None where the columns are classes, and not people.

    def __len__(self) -> int:
        return int(self.of_probes.max()) + 1

    def total(self, values: ArrayLike) -> NDArray[Any]:
        """Sum one value for each probe by person."""
        size = 0 if self.of_columns is None else self.of_columns.max() + 1
        return np.bincount(self.of_probes, values, size)

    def involved_in(self, claims: NDArray[np.bool_]) -> Floats:
        """Count the claims that each person made, and those that were made about them."""
        totals = self.total(claims.sum(axis=1))
        if self.of_columns is not None:
            totals[self.of_columns] += claims.sum(axis=0)
        return totals


def estimate_rate(
    measure: Callable[..., float],
    y_true: NDArray[Any],
    table: pd.DataFrame,
    people: People,
    confidence_level: float,
    keywords: dict[str, Any],
) -> Estimate | None:
    """Estimate a measure that is a share of probes or of claims; give None for any other."""
    z = critical_value(confidence_level, len(people))
    if measure is rank_k_accuracy:
        return _rank(Claims.of(y_true, table), people, z, **keywords)
    if measure is equal_error_rate:
        return _equal_errors(Claims.of(y_true, table), people, z, **keywords)
    if measure is false_reject_rate:
        return _false_rejects(Claims.of(y_true, table), people, z, **keywords)
    if measure is miss_rate:
        return _misses(Searches.of(y_true, table), people, z, **keywords)
    if measure in (d_prime, cllr, min_cllr):
        return None
    counts = _counts_behind(partial(measure, **keywords), y_true, table, people)
    return None if counts is None else _share(counts, np.bincount(people.of_probes), z)


def _counts_behind(
    measure: Callable[..., float], y_true: NDArray[Any], table: pd.DataFrame, people: People
) -> Floats | None:
    """If a user's measure is a share of the probes, give each person's number of those."""
    total = measure(y_true, table) * len(table)
    if not (0 <= total <= len(table) and _whole(total)):
        return None
    probes = pd.Series(people.of_probes).groupby(people.of_probes).indices.values()
    try:
        counts = np.array([measure(y_true[rows], table.take(rows)) * len(rows) for rows in probes])
    except ValueError:  # It needs several people, so it is no such share.
        return None
    within = (counts >= 0) & (counts <= np.bincount(people.of_probes))
    return (
        counts.round() if within.all() and _whole(counts) and _same(counts.sum(), total) else None
    )


def _whole(values: Any) -> bool:
    return _same(values, np.round(values))


def _same(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-8)


def _rank(claims: Claims, people: People, z: float, *, k: int = 1) -> Estimate:
    check_scalar(k, "k", Integral, min_val=1)
    hits = within_rank(*claims.ranks(), k)
    return _share(np.bincount(people.of_probes, hits), np.bincount(people.of_probes), z)


def _share(hits: NDArray[Any], counts: NDArray[Any], z: float) -> Estimate:
    rate = Rate.of_probes(hits, counts)
    return _around(rate.value, rate.bound(rate.value, np.array([-z, z]), z), rate.influence)


def _equal_errors(claims: Claims, people: People, z: float) -> Estimate:
    return _on_trade_off(claims, claims.trade_off(), people, z, where_equal, np.maximum)


def _false_rejects(
    claims: Claims, people: People, z: float, *, false_accept_rate: float = 0.01
) -> Estimate:
    limit = claims.checked_limit(false_accept_rate, "false_accept_rate")
    return rejects_at(claims, people, z, [limit])[0]


def _misses(
    searches: Searches, people: People, z: float, *, stranger_rate: float = 0.01
) -> Estimate:
    limit = searches.checked_limit(stranger_rate, "stranger_rate")
    return rejects_at(searches, people, z, [limit])[0]


def rejects_at(claims: Claims, people: People, z: float, limits: Iterable[float]) -> list[Estimate]:
    """Estimate the false rejects at each limit on the false accepts."""
    if isinstance(claims, Searches):  # Its two columns are not people.
        people = People(people.of_probes, None)
    on_trade_off = partial(_on_trade_off, claims, claims.trade_off(), people, z)

    def at(limit: float) -> Estimate:
        read = partial(rejects_within, limit=limit)
        return on_trade_off(read, lambda accepts, _: np.abs(accepts - limit))

    return list(map(at, limits))


def accept_rate(claims: Claims, people: People, accepted: NDArray[np.bool_]) -> Rate:
    """Estimate the share of the false claims that are accepted."""
    false, per_claim = claims.false, 1 if people.of_columns is None else 2
    counts = people.involved_in(false & accepted), people.involved_in(false)
    return Rate.of_false_claims(*counts, per_claim)


def reject_rate(claims: Claims, people: People, accepted: NDArray[np.bool_]) -> Rate:
    """Estimate the share of the true claims that are not."""
    rejected, claimed = (claims.true & ~accepted).any(axis=1), claims.true.any(axis=1)
    return Rate.of_probes(people.total(rejected), people.total(claimed))


def _on_trade_off(
    claims: Claims,
    trade_off: tuple[Floats, Floats, Floats],
    people: People,
    z: float,
    read: Callable[[Floats, Floats], float],
    distance: Callable[[Floats, Floats], Floats],
) -> Estimate:
    """Bound what is read from the trade-off, over the joint confidence region of its two rates.

    How the errors cluster is measured at the threshold with the least ``distance``.
    """
    thresholds, accepts, rejects = trade_off
    nearest = distance(accepts[2::2], rejects[2::2]).argsort(kind="stable")[:1]
    accepted = claims.scores >= thresholds[nearest].min(initial=np.inf)
    accepting, rejecting = (
        accept_rate(claims, people, accepted),
        reject_rate(claims, people, accepted),
    )

    def moved(z_accepts: Floats, z_rejects: Floats) -> Floats:
        curves = accepting.bound(accepts, z_accepts, z), rejecting.bound(rejects, z_rejects, z)
        return np.array(list(map(read, *curves)))

    tilt = np.arccos(accepting.influence @ rejecting.influence)
    ellipse = moved(z * np.cos(_ANGLES - tilt), z * np.cos(_ANGLES))
    axes = moved(np.array([[z], [-z], [0], [0]]), np.array([[0], [0], [z], [-z]]))
    by_accepts, by_rejects = axes[0] - axes[1], axes[2] - axes[3]
    influence = by_accepts * accepting.influence + by_rejects * rejecting.influence
    scale = np.sqrt(by_accepts**2 + by_rejects**2 + 2 * np.cos(tilt) * by_accepts * by_rejects)
    return _around(read(accepts, rejects), ellipse, influence / (scale or 1))


def _around(value: float, bounds: Floats, influence: Floats) -> Estimate:
    low, high = bounds.min(initial=value), bounds.max(initial=value)
    return Estimate(value, float(low), float(high), influence)
