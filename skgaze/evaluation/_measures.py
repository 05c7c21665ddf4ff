"""Identification and verification measures.

A higher score means a better match. NaN means no score, which counts as the worst.
"""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve
from sklearn.utils import check_scalar

from .._checks import check_number
from ._claims import Claims, rejects_within, where_equal, within_rank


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

    See Also
    --------
    rank_k_accuracy : One point of the curve.
    skgaze.plots.plot_cmc : Draws the curve.
    """
    claims = Claims.of(y_true, scores)
    better, tied = claims.ranks()
    ranks = pd.RangeIndex(1, claims.scores.shape[1] + 1, name="rank")
    return pd.Series([within_rank(better, tied, k).mean() for k in ranks], ranks, name="accuracy")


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

    See Also
    --------
    cmc_curve : The same for every rank.
    confidence_interval : How sure the figure is.

    Examples
    --------
    >>> from skgaze.evaluation import rank_k_accuracy
    >>> rank_k_accuracy(["a", "b"], [[0.9, 0.1], [0.6, 0.4]])
    0.5
    """
    check_scalar(k, "k", Integral, min_val=1)
    return float(within_rank(*Claims.of(y_true, scores).ranks(), k).mean())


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

    See Also
    --------
    equal_error_rate : The point where the two rates meet.
    skgaze.plots.plot_det : Draws the trade-off.

    References
    ----------
    Martin, A., Doddington, G., Kamm, T., Ordowski, M. and Przybocki, M. (1997). The DET curve in
    assessment of detection task performance. Eurospeech 1997.
    """
    claims = Claims.of(y_true, scores)
    true, false = claims.scored()
    largest = np.finfo(float).max / 2
    values = np.concatenate([true, false]).clip(-largest, largest)
    accepted, recognised, thresholds = roc_curve(
        np.arange(len(values)) < len(true), values, drop_intermediate=False
    )
    scored_share = len(true) / claims.true.sum()
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "false_accept_rate": accepted,
            "false_reject_rate": 1 - recognised * scored_share,
        }
    )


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

    See Also
    --------
    false_reject_rate : The errors at a stricter threshold.
    confidence_interval : How sure the figure is.
    """
    _, accepts, rejects = Claims.of(y_true, scores).trade_off()
    return where_equal(accepts, rejects)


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

    See Also
    --------
    error_rates : Both rates at every threshold.
    """
    check_number(false_accept_rate, "false_accept_rate", 0, 1, closed="both")
    _, accepts, rejects = Claims.of(y_true, scores).trade_off()
    return rejects_within(accepts, rejects, false_accept_rate)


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
        The difference of the means, over the root of the mean of the two variances. If neither
        kind of score varies it is infinite, or NaN if they are also equal.

    See Also
    --------
    equal_error_rate : A measure that does not depend on the scale of the scores.

    References
    ----------
    Daugman, J. (2000). Biometric decision landscapes. Technical Report 482, University of
    Cambridge Computer Laboratory.
    """
    true, false = Claims.of(y_true, scores).scored()
    with np.errstate(divide="ignore", invalid="ignore"):
        return float((true.mean() - false.mean()) / np.sqrt((true.var() + false.var()) / 2))
