"""Identification and verification measures.

A higher score means a better match. NaN means no score, which counts as the worst.
"""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_curve
from sklearn.utils import check_consistent_length, check_scalar

from .._checks import check_number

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


def _claims(y_true: ArrayLike, scores: ArrayLike) -> tuple[Floats, NDArray[np.bool_]]:
    """Give the scores, and where each probe meets its own observer."""
    table = as_score_table(y_true, scores)
    own = table.columns.get_indexer(np.asarray(y_true))
    if (own < 0).all():
        raise ValueError("No observer in y_true is among the columns of the scores.")
    return table.to_numpy(float), own[:, None] == np.arange(table.shape[1])


def cmc_curve(y_true: ArrayLike, scores: ArrayLike) -> pd.Series:
    """Compute the cumulative match characteristic: rank-k accuracy for every k.

    Tied candidates count as in random order, so constant scores give chance. A probe with no
    score for its own observer is a miss at every rank.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As from `score_matrix`. The columns of an array are the sorted values of `y_true`.

    Returns
    -------
    Series
        The share of probes whose observer is among the best k, indexed by k from 1.
    """
    values, genuine = _claims(y_true, scores)
    own = np.full((len(values), 1), np.nan)
    own[genuine.any(axis=1), 0] = values[genuine]
    better, tied = (values > own).sum(axis=1), (values == own).sum(axis=1)
    ranks = pd.RangeIndex(1, values.shape[1] + 1, name="rank")
    reached = (ranks.to_numpy()[:, None] - better).clip(0, tied) / np.maximum(tied, 1)
    return pd.Series(reached.mean(axis=1), index=ranks, name="accuracy")


def rank_k_accuracy(y_true: ArrayLike, scores: ArrayLike, *, k: int = 1) -> float:
    """Compute the share of probes whose observer is among the ``k`` best candidates.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.
    k : int, default=1
        The rank.

    Returns
    -------
    float
        From 0 to 1. Chance is ``k / n_observers``.

    Examples
    --------
    >>> from skgaze.evaluation import rank_k_accuracy
    >>> rank_k_accuracy(["a", "b"], [[0.9, 0.1], [0.6, 0.4]])
    0.5
    """
    check_scalar(k, "k", Integral, min_val=1)
    return float(cmc_curve(y_true, scores).iloc[:k].iloc[-1])


def error_rates(y_true: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Compute the detection error trade-off, pooling every probe's score for every observer.

    A claim is accepted if its score reaches the threshold. A true claim with no score is always
    rejected, and a false one with no score is not counted.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.

    Returns
    -------
    DataFrame
        ``threshold`` (falling), ``false_accept_rate`` and ``false_reject_rate``.
    """
    values, genuine, scored_share = _scored_claims(y_true, scores)
    largest = np.finfo(float).max / 2
    accepted, recognised, thresholds = roc_curve(
        genuine, values.clip(-largest, largest), drop_intermediate=False
    )
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "false_accept_rate": accepted,
            "false_reject_rate": 1 - recognised * scored_share,
        }
    )


def _scored_claims(y_true: ArrayLike, scores: ArrayLike) -> tuple[Floats, NDArray[np.bool_], float]:
    """Pool the claims that have a score; also give the share of true claims that have one."""
    values, genuine = _claims(y_true, scores)
    scored = ~np.isnan(values)
    if genuine[scored].all() or not genuine[scored].any():
        raise ValueError("Verification needs scores for both true and false claims.")
    return values[scored], genuine[scored], float(scored[genuine].mean())


def equal_error_rate(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the rate at which false accepts equal false rejects (EER).

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.

    Returns
    -------
    float
        Interpolated on `error_rates`. Chance is 0.5.
    """
    rates = error_rates(y_true, scores)
    accepts = rates["false_accept_rate"]
    return float(np.interp(0, accepts - rates["false_reject_rate"], accepts))


def false_reject_rate(
    y_true: ArrayLike, scores: ArrayLike, *, false_accept_rate: float = 0.01
) -> float:
    """Compute the lowest rate of false rejects that keeps false accepts within a limit.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.
    false_accept_rate : float, default=0.01
        The limit, as a share of the false claims.

    Returns
    -------
    float
        The share of true claims that are rejected.
    """
    check_number(false_accept_rate, "false_accept_rate", 0, 1, closed="both")
    rates = error_rates(y_true, scores)
    allowed = rates["false_accept_rate"] <= false_accept_rate
    return float(rates.loc[allowed, "false_reject_rate"].min())


def d_prime(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the decidability: how far the scores of true claims lie above the false ones.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`. Claims with no score are not counted.

    Returns
    -------
    float
        The difference of the means, over the root of the mean of the two variances.
    """
    values, genuine, _ = _scored_claims(y_true, scores)
    true, false = values[genuine], values[~genuine]
    return float((true.mean() - false.mean()) / np.sqrt((true.var() + false.var()) / 2))
