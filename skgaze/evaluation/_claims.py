"""A matrix of scores, read as true and false claims of identity."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .._text import UNSEEN_PEOPLE

Floats = NDArray[np.float64]


def as_score_table(y_true: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Give the scores as a table whose columns are the observers."""
    check_consistent_length(y_true, scores)
    if isinstance(scores, pd.DataFrame):
        return scores
    values, observers = np.asarray(scores, dtype=float), np.unique(y_true)
    if values.ndim == 1:  # scikit-learn's form for two classes.
        values = np.column_stack([-values, values])
    if values.shape[1] != len(observers):
        raise ValueError(
            f"scores has {values.shape[1]} columns, but y_true has {len(observers)} observers. "
            "Pass a DataFrame whose columns are the observers, as score_matrix gives."
        )
    return pd.DataFrame(values, columns=observers)


@dataclass(frozen=True)
class Claims:
    """Each probe's claim to be each candidate."""

    scores: Floats
    true: NDArray[np.bool_]  # Where a probe meets its own observer.

    @classmethod
    def of(cls, y_true: ArrayLike, scores: ArrayLike) -> Self:
        """Match the probes' observers to the columns."""
        table = as_score_table(y_true, scores)
        own = table.columns.get_indexer(np.asarray(y_true))
        if (own < 0).all():
            raise ValueError(
                f"No observer in y_true is among the columns of the scores. {UNSEEN_PEOPLE}"
            )
        return cls(table.to_numpy(float), own[:, None] == np.arange(table.shape[1]))

    @property
    def false(self) -> NDArray[np.bool_]:
        """The false claims that count: those with a score."""
        return ~(self.true | np.isnan(self.scores))

    def ranks(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Count the candidates that beat each probe's observer, and those level with it."""
        own = np.full((len(self.scores), 1), np.nan)
        own[self.true.any(axis=1), 0] = self.scores[self.true]
        return (self.scores > own).sum(axis=1), (self.scores == own).sum(axis=1)

    def scored(self) -> tuple[Floats, Floats]:
        """Give the scores of the true claims and of the false ones, where there are any."""
        true, false = self.scores[self.true], self.scores[self.false]
        true = true[~np.isnan(true)]
        if not len(true) or not len(false):
            raise ValueError("Verification needs scores for both true and false claims.")
        return true, false

    def trade_off(self) -> tuple[Floats, Floats, Floats]:
        """Give the corners of the error trade-off: thresholds, false accepts, false rejects.

        The curve turns only at the scores of true claims, of which there are few. Each gives two
        corners, for accepting the scores above it and for accepting it too.
        """
        true, false = self.scored()
        true.sort()
        false.sort()
        thresholds = np.unique(true)[::-1]

        def accepted(scores: Floats) -> NDArray[Any]:
            below = [scores.searchsorted(thresholds, side) for side in ("right", "left")]
            return np.concatenate(
                [[0], len(scores) - np.column_stack(below).ravel(), [len(scores)]]
            )

        n_true = self.true.sum()
        return thresholds, accepted(false) / len(false), (n_true - accepted(true)) / n_true


def within_rank(better: NDArray[Any], tied: NDArray[Any], k: int) -> Floats:
    """Give each probe's chance to be found among the best k, with ties in random order."""
    return (k - better).clip(0, tied) / np.maximum(tied, 1)


def where_equal(accepts: Floats, rejects: Floats) -> float:
    """Read the equal error rate from a trade-off."""
    return float(np.interp(0, accepts - rejects, accepts))


def rejects_within(accepts: Floats, rejects: Floats, limit: float) -> float:
    """Read the fewest false rejects from the part of a trade-off that keeps to a limit."""
    return float(rejects[accepts <= limit].min(initial=1))
