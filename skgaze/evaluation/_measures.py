"""Identification and verification measures.

A higher score means a better match. NaN means no score, which counts as the worst.
"""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from ._claims import Claims, as_score_table, rejects_within, where_equal, within_rank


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
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe. For a list of pairs, True where both sides are one person.
        1 and 0 work too, with a warning if they could be the two classes of a classifier.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        A matrix as for `cmc_curve`, or one score for each pair. With two other labels, one column
        is scikit-learn's ``decision_function``, which speaks for the second in sorted order.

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
    columns = ["threshold", "false_accept_rate", "false_reject_rate"]
    return pd.DataFrame(dict(zip(columns, Claims.to_verify(y_true, scores).curve(), strict=True)))


def equal_error_rate(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the rate at which false accepts equal false rejects (EER).

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `error_rates`.

    Returns
    -------
    float
        Interpolated on `error_rates`. Chance is 0.5.

    See Also
    --------
    equal_error_threshold : The threshold at which it is reached.
    false_reject_rate : The errors at a stricter threshold.
    confidence_interval : How sure the figure is.

    Examples
    --------
    >>> from skgaze.evaluation import equal_error_rate
    >>> equal_error_rate([1, 0, 0, 1, 0], [0.9, 0.1, 0.3, 0.8, 0.2])  # Five pairs.
    0.0
    """
    _, accepts, rejects = Claims.to_verify(y_true, scores).trade_off()
    return where_equal(accepts, rejects)


def equal_error_threshold(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Find the threshold at which false accepts and false rejects are nearest to equal.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `error_rates`.

    Returns
    -------
    float
        The lowest score to accept.

    See Also
    --------
    equal_error_rate : The rate of errors there.

    Examples
    --------
    >>> from skgaze.evaluation import equal_error_threshold
    >>> equal_error_threshold([1, 0, 0, 1, 0], [0.9, 0.1, 0.3, 0.8, 0.2])
    0.8
    """
    thresholds, accepts, rejects = Claims.to_verify(y_true, scores).curve()
    return float(thresholds[1 + np.abs(accepts - rejects)[1:].argmin()])


def errors_by_person(
    y_true: ArrayLike, scores: ArrayLike, *, threshold: float | None = None
) -> pd.DataFrame:
    """Compute each person's errors of verification, to see whether a few people make most of them.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `cmc_curve`.
    threshold : float, optional
        The lowest score to accept; by default `equal_error_threshold`.

    Returns
    -------
    DataFrame
        Indexed by observer: ``n_probes``; ``false_reject_rate``, of their own claims;
        ``false_accept_rate``, of others' claims to be them; and ``impostor_rate``, of their claims
        to be others. A rate is NaN for someone with no such claim.

    See Also
    --------
    skgaze.plots.plot_errors_by_person : Draws the table.
    """
    if np.ndim(scores) == 1:
        raise ValueError(
            "Errors by person need a column of scores for each observer; got one list."
        )
    table, observers = as_score_table(y_true, scores), np.asarray(y_true)
    claims = Claims.of(observers, table)
    if threshold is None:
        threshold = equal_error_threshold(observers, table)
    accepted, false = claims.scores >= threshold, claims.false

    def by_probe(marked: NDArray[np.bool_]) -> pd.Series:
        return pd.Series(marked.sum(axis=1)).groupby(observers).sum()

    def by_column(marked: NDArray[np.bool_]) -> pd.Series:
        return pd.Series(marked.sum(axis=0), table.columns)

    rates = pd.DataFrame(
        {
            "false_reject_rate": by_probe(claims.true & ~accepted) / by_probe(claims.true),
            "false_accept_rate": by_column(false & accepted) / by_column(false),
            "impostor_rate": by_probe(false & accepted) / by_probe(false),
        }
    )
    rates.insert(
        0, "n_probes", pd.Series(observers).value_counts().reindex(rates.index, fill_value=0)
    )
    return rates.rename_axis("observer")


def false_reject_rate(
    y_true: ArrayLike, scores: ArrayLike, *, false_accept_rate: float = 0.01
) -> float:
    """Compute the lowest rate of false rejects that keeps false accepts within a limit.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `error_rates`.
    false_accept_rate : float, default=0.01
        The limit, as a share of the false claims. With fewer than ``3 / false_accept_rate`` of
        those, even no error would not show so low a rate, and there is a warning.

    Returns
    -------
    float
        The share of true claims that are rejected.

    See Also
    --------
    error_rates : Both rates at every threshold.
    """
    claims = Claims.to_verify(y_true, scores)
    _, accepts, rejects = claims.trade_off()
    limit = claims.checked_limit(false_accept_rate, "false_accept_rate")
    return rejects_within(accepts, rejects, limit)


def d_prime(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the decidability: how far the scores of true claims lie above the false ones.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `error_rates`. Claims with no score are not counted.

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
    true, false = Claims.to_verify(y_true, scores).scored()
    with np.errstate(divide="ignore", invalid="ignore"):
        return float((true.mean() - false.mean()) / np.sqrt((true.var() + false.var()) / 2))
