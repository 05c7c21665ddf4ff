"""Bounds on a rate of errors when each person contributes several, which come in clusters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ._claims import Floats

# How alike one person's errors are is hard to see in a few people, and impossible with no error.
# So the estimate is drawn towards a usual intraclass correlation, as by a few more people. The
# values keep the coverage in tests/benchmarks/interval_coverage.py above 90%.
_PRIOR_PEOPLE = 2
_CORRELATION_OF_PROBES = 0.3
_CORRELATION_OF_FALSE_CLAIMS = 0.02
_PRIOR_FREEDOM = 3
_CONTINUITY = 0.25  # Of an error. Without it, the bound on the near side of one error is too tight.


def critical_value(confidence_level: float, n_people: int) -> float:
    """Give the number of standard errors that an interval reaches to each side."""
    return float(stdtrit(n_people - 1 + _PRIOR_FREEDOM, (1 + confidence_level) / 2))


@dataclass(frozen=True)
class Rate:
    """A share of errors, and how many independent cases it is worth (Korn and Graubard, 1998)."""

    value: float
    effective_size: float
    # Each person's push on the value, in standard errors. The product of two such vectors is the
    # correlation of two rates.
    influence: Floats

    @classmethod
    def of_probes(cls, errors: NDArray[Any], counts: NDArray[Any]) -> Self:
        """Estimate it from each person's errors and probes."""
        return cls._of(errors, counts, 1, _CORRELATION_OF_PROBES)

    @classmethod
    def of_false_claims(cls, errors: NDArray[Any], counts: NDArray[Any], per_claim: int) -> Self:
        """Estimate it from false claims, each of which is counted for ``per_claim`` people."""
        return cls._of(errors, counts, per_claim, _CORRELATION_OF_FALSE_CLAIMS)

    @classmethod
    def _of(cls, errors: NDArray[Any], counts: NDArray[Any], per_case: int, usual: float) -> Self:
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
        # One more error's worth of variance keeps a handful of errors from correlating fully.
        scale = np.sqrt(max(squares, binomial * design_effect) + _CONTINUITY)
        return cls(float(value), float(size / design_effect), residuals / scale)

    def bound(self, shares: Any, z: Any, reach: float) -> Floats:
        """Move shares by ``z`` standard errors, as Wilson's interval does; ``|z| <= reach``."""
        n = self.effective_size
        outwards = np.where(z < 0, np.minimum(2 * shares - 1, 0), np.maximum(2 * shares - 1, 0))
        shares = np.clip(shares + outwards * _CONTINUITY * np.abs(z) / reach / n, 0, 1)
        spread = z * np.sqrt(shares * (1 - shares) / n + (z / n / 2) ** 2)
        return np.clip((shares + z**2 / n / 2 + spread) / (1 + z**2 / n), 0, 1)
