"""A measure with its interval over people: in closed form for rates, and else by resampling."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit
from sklearn.utils import check_consistent_length

from .._checks import check_number
from .._random import Seed, generator
from .._warnings import silenced, warn
from ._claims import Claims, Floats, Searches
from ._measures import (
    WEIGHTED,
    Measure,
    Weighted,
    equal_error_rate,
    false_reject_rate,
    miss_rate,
    rank_k_accuracy,
    rejects_within,
    where_equal,
    within_rank,
)

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None]
# How alike one person's errors are is hard to see in a few people, and impossible with no error.
# So the estimate is drawn towards a usual intraclass correlation, as by a few more people. The
# values keep the coverage in tests/benchmarks/interval_coverage.py above 90%.
_PRIOR_PEOPLE = 2
_CORRELATION_OF_PROBES = 0.3
_CORRELATION_OF_FALSE_CLAIMS = 0.02
_PRIOR_FREEDOM = 3
_CONTINUITY = 0.25  # Of an error. Without it, the bound on the near side of one error is too tight.


class Estimate(NamedTuple):
    """A measure's value and interval."""

    value: float
    low: float
    high: float
    # Each person's push on the value, in standard errors. The product of two such vectors is the
    # correlation of two estimates.
    influence: Floats

    @classmethod
    def around(cls, value: float, bounds: Floats, influence: Floats) -> "Estimate":
        """Span the bounds and the value."""
        return cls(value, float(min(value, *bounds)), float(max(value, *bounds)), influence)


class Rate:
    """A share of errors, and how many independent cases it is worth (Korn and Graubard, 1998).

    It takes each person's errors and cases, of which each is counted for `per_case` people. Its
    interval reaches `z` standard errors to each side.
    """

    def __init__(
        self,
        errors: NDArray[Any],
        counts: NDArray[Any],
        z: float,
        usual: float = _CORRELATION_OF_PROBES,
        per_case: int = 1,
    ) -> None:
        size, n_people = counts.sum() / per_case, int(np.count_nonzero(counts))
        value = errors.sum() / counts.sum()
        residuals = (errors - value * counts) * np.sqrt(n_people / max(n_people - 1, 1))
        squares, binomial = residuals @ residuals, size * value * (1 - value)
        # A claim's own noise is in the residuals of both its people, and must count once.
        seen = max(squares / binomial - (per_case - 1), 1) if binomial else 1
        witnesses = int(np.count_nonzero(errors if value < 0.5 else counts - errors))
        weight = max(witnesses - 1, 0) / (max(witnesses - 1, 0) + _PRIOR_PEOPLE)
        cluster = counts @ counts / counts.sum()
        design_effect = min(seen**weight * (1 + (cluster - 1) * usual) ** (1 - weight), cluster)
        self.value, self.effective_size, self.z = float(value), size / design_effect, z
        # One more error's worth of variance keeps a handful of errors from correlating fully.
        self.influence = residuals / np.sqrt(max(squares, binomial * design_effect) + _CONTINUITY)

    def moved(self, shares: Any, part: Any) -> Floats:
        """Move shares as Wilson's interval does, by a part of its reach from -1 to 1."""
        n, z = self.effective_size, part * self.z
        outwards = np.where(z < 0, np.minimum(2 * shares - 1, 0), np.maximum(2 * shares - 1, 0))
        shares = np.clip(shares + outwards * _CONTINUITY * np.abs(part) / n, 0, 1)
        spread = z * np.sqrt(shares * (1 - shares) / n + (z / n / 2) ** 2)
        return np.clip((shares + z**2 / n / 2 + spread) / (1 + z**2 / n), 0, 1)

    def estimate(self) -> Estimate:
        """Give the rate with its interval."""
        bounds = self.moved(self.value, np.array([-1, 1]))
        return Estimate.around(self.value, bounds, self.influence)


class Sample:
    """Claims with the people behind them, who stand for all such people."""

    def __init__(self, claims: Claims, observers: ArrayLike | None, level: float) -> None:
        self.claims, self.level = claims, check_number(level, "confidence_level", 0, 1)
        if observers is None and claims.are_pairs:
            warn(
                "pairs_taken_as_independent",
                "The interval takes the pairs as independent, so it is too narrow if people are in "
                "several. Pass observers=, with the person of each pair's probe.",
            )
            observers = np.arange(len(claims.labels))
        who = claims.labels if observers is None else np.ravel(observers)
        check_consistent_length(claims.labels, who)
        # People are numbered from 0, with those who gave probes first.
        self.of_probes, names = pd.factorize(who, sort=True, use_na_sentinel=False)
        self.n_people, self.of_columns = len(names), None
        self.z = stdtrit(self.n_people - 1 + _PRIOR_FREEDOM, (1 + level) / 2)
        if np.array_equal(who, claims.labels):  # Otherwise the columns are classes, not people.
            columns = pd.Index(names).get_indexer(claims.table.columns)
            columns[columns < 0] = len(names) + np.arange((columns < 0).sum())
            self.of_columns = columns

    def estimate(self, measure: partial[float]) -> Estimate | None:
        """Estimate a measure that is a share of probes or of claims; give None for any other."""
        if measure.func is rank_k_accuracy:
            return self._rank(**measure.keywords)
        if measure.func is equal_error_rate:
            return self._on_trade_off(where_equal, np.maximum, **measure.keywords)
        if measure.func is false_reject_rate:
            return self._false_rejects(**measure.keywords)
        if measure.func is miss_rate:
            return self._misses(**measure.keywords)
        return None if measure.func in list(WEIGHTED) else self._users_share(measure)

    def _rank(self, *, k: int = 1) -> Estimate:
        hits = self._by_person(within_rank(*self.claims.ranks(), k))
        return Rate(hits, self._by_person(), self.z).estimate()

    def _false_rejects(self, *, false_accept_rate: float = 0.01) -> Estimate:
        return self._rejects_at(self.claims.checked_limit(false_accept_rate, "false_accept_rate"))

    def _misses(self, *, stranger_rate: float = 0.01) -> Estimate:
        searches = Searches(self.claims)
        limit = searches.checked_limit(stranger_rate, "stranger_rate")
        return Sample(searches, self.of_probes, self.level)._rejects_at(limit)

    @silenced()
    def _users_share(self, measure: Measure) -> Estimate | None:
        """Take a measure for a share of the probes if its numbers of them add up over people."""

        def count(rows: NDArray[np.intp]) -> int:
            found = measure(*self.claims.arguments(rows)) * len(rows)
            if not 0 <= found <= len(rows) or abs(found - round(found)) > 1e-8:
                raise ValueError("This is no number of probes.")
            return round(found)

        try:
            total = count(np.arange(len(self.of_probes)))
            hits = [count(np.flatnonzero(self.of_probes == one)) for one in range(self.n_people)]
        except ValueError:  # Also from a measure that needs several people, and so is no share.
            return None
        rate = Rate(np.array(hits), np.bincount(self.of_probes), self.z)
        return rate.estimate() if sum(hits) == total else None

    def _by_person(self, values: ArrayLike | None = None) -> NDArray[Any]:
        """Sum one value for each probe, or count the probes."""
        size = 0 if self.of_columns is None else self.of_columns.max() + 1
        return np.bincount(self.of_probes, values, size)

    def accept_rate(self, accepted: NDArray[np.bool_]) -> Rate:
        """Estimate the share of the false claims that are accepted."""

        def involved_in(claims: NDArray[np.bool_]) -> Floats:
            totals = self._by_person(claims.sum(axis=1))
            if self.of_columns is not None:  # Those who were claimed count too.
                totals[self.of_columns] += claims.sum(axis=0)
            return totals

        errors, counts = involved_in(self.claims.false & accepted), involved_in(self.claims.false)
        per_claim = 1 if self.of_columns is None else 2
        return Rate(errors, counts, self.z, _CORRELATION_OF_FALSE_CLAIMS, per_claim)

    def reject_rate(self, accepted: NDArray[np.bool_]) -> Rate:
        """Estimate the share of the true claims that are not."""
        errors = self._by_person((self.claims.true & ~accepted).any(axis=1))
        return Rate(errors, self._by_person(self.claims.true.any(axis=1)), self.z)

    def reject_band(self, limits: Iterable[float]) -> Floats:
        """Give the two bounds of the false rejects at each limit on the false accepts."""
        return np.transpose([self._rejects_at(limit)[1:3] for limit in limits])

    def _rejects_at(self, limit: float) -> Estimate:
        read = partial(rejects_within, limit=limit)
        return self._on_trade_off(read, lambda accepts, _: np.abs(accepts - limit))

    def _on_trade_off(
        self,
        read: Callable[[Floats, Floats], float],
        distance: Callable[[Floats, Floats], Floats],
    ) -> Estimate:
        """Bound what is read from the trade-off, over the joint confidence region of its rates.

        How the errors cluster is measured at the true claim's score with the least `distance`.
        """
        thresholds, accepts, rejects = self.claims.corners
        nearest = distance(accepts, rejects)[2::2].argsort(kind="stable")[:1]
        accepted = self.claims.accepted_at(thresholds[2::2][nearest].min(initial=np.inf))
        accepting, rejecting = self.accept_rate(accepted), self.reject_rate(accepted)

        def moved(of_accepts: Floats, of_rejects: Floats) -> Floats:
            curves = accepting.moved(accepts, of_accepts), rejecting.moved(rejects, of_rejects)
            return np.array(list(map(read, *curves)))

        tilt = np.arccos(accepting.influence @ rejecting.influence)
        ellipse = moved(np.cos(_ANGLES - tilt), np.cos(_ANGLES))
        axes = moved(np.array([[1], [-1], [0], [0]]), np.array([[0], [0], [1], [-1]]))
        by_accepts, by_rejects = axes[0] - axes[1], axes[2] - axes[3]
        influence = by_accepts * accepting.influence + by_rejects * rejecting.influence
        scale = np.sqrt(by_accepts**2 + by_rejects**2 + 2 * np.cos(tilt) * by_accepts * by_rejects)
        return Estimate.around(read(accepts, rejects), ellipse, influence / (scale or 1))

    def weighted(self, measure: partial[float]) -> Weighted:
        """Make the function that computes a measure on resampled probes."""
        if measure.func in list(WEIGHTED):
            return WEIGHTED[measure.func](self.claims, **measure.keywords)

        @silenced("reversed_scores", "ambiguous_scores", "columns_off_by_one")  # Said once.
        def on_repeated_rows(weights: NDArray[Any]) -> float:
            return measure(*self.claims.arguments(np.arange(len(weights)).repeat(weights)))

        return on_repeated_rows

    def bootstrap(self, measure: Weighted, n_resamples: int, seed: Seed) -> tuple[float, float]:
        """Give percentiles, moved outwards as Student's t is for few people (Hesterberg, 2015)."""
        n, freedom, rng = self.n_people, max(self.n_people - 1, 1), generator(seed)
        tail = ndtr(np.sqrt(n / freedom) * stdtrit(freedom, (1 - self.level) / 2))
        draws = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(n_resamples))
        with np.errstate(invalid="ignore"):  # A draw of strangers alone has no value.
            values = [measure(drawn[self.of_probes]) for drawn in draws]
            low, high = np.nanquantile(values, [tail, 1 - tail])
        if low == high:
            warn(
                "interval_without_width",
                "Every resample of the observers gave the same value, so the interval has no width "
                "and overstates certainty.",
            )
        return float(low), float(high)
