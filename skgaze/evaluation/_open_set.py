"""Searches of a gallery in which the person may not be enrolled."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._claims import Claims, Floats, rejects_within


class Searches(Claims):
    """Each probe's two ways to get a name: its own if that comes first, and one as a stranger."""

    false_ones = "searches by strangers"

    @classmethod
    def of(cls, y_true: ArrayLike, scores: ArrayLike) -> Self:
        """Where no probe is a stranger's, each stands in for one by losing its own candidate."""
        claims = Claims.of(y_true, scores)
        member = np.asarray(claims.true.any(axis=1))
        own, other = (
            np.fmax.reduce(claims.scores, axis=1, where=which, initial=np.nan)
            for which in (claims.true, ~claims.true)
        )
        own[own <= other] = np.nan
        if not member.all():
            other[member] = np.nan
        return cls(np.column_stack([own, other]), member[:, None] & np.array([True, False]))

    def scored(self) -> tuple[Floats, Floats]:
        """Give the scores of the right names, of which there may be none, and the strangers'."""
        if not self.false.any():
            raise ValueError("An open set needs scores of strangers, or at least two candidates.")
        return self.scores[self.true & ~np.isnan(self.scores)], self.scores[self.false]


def open_set_curve(y_true: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Compute the trade-off of a search that names the best match only above a threshold.

    A member is missed unless their own score comes first, alone, and reaches the threshold. A
    stranger is a probe whose observer has no column. If there is none, every probe also serves as
    a stranger, to the gallery without its own observer.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.

    Returns
    -------
    DataFrame
        ``threshold`` (falling), ``stranger_rate``, which is the share of strangers who get a
        name, and ``miss_rate``. They are also known as FPIR and FNIR.

    See Also
    --------
    miss_rate : One point of the curve.
    skgaze.plots.plot_open_set : Draws the curve.
    """
    columns = ["threshold", "stranger_rate", "miss_rate"]
    return pd.DataFrame(dict(zip(columns, Searches.of(y_true, scores).curve(), strict=True)))


def miss_rate(y_true: ArrayLike, scores: ArrayLike, *, stranger_rate: float = 0.01) -> float:
    """Compute the lowest rate of members missed that names only a given share of strangers.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `open_set_curve`.
    stranger_rate : float, default=0.01
        The limit, as a share of the strangers' probes. With fewer than ``3 / stranger_rate`` of
        those there is a warning.

    Returns
    -------
    float
        The share of members' probes that do not get their own name.

    See Also
    --------
    open_set_curve : Both rates at every threshold.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze.evaluation import miss_rate
    >>> scores = pd.DataFrame({"a": [9, 1, 5], "b": [2, 4, 3]})
    >>> miss_rate(["a", "b", "stranger"], scores, stranger_rate=0)
    0.5
    """
    searches = Searches.of(y_true, scores)
    _, named, missed = searches.trade_off()
    return rejects_within(named, missed, searches.checked_limit(stranger_rate, "stranger_rate"))
