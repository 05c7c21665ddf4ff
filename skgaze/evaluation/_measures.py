"""The measures of identification, of verification, of an open set and of likelihood ratios.

A higher score means a better match. NaN means no score, which counts as the worst.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import isotonic_regression
from scipy.sparse import csr_array
from scipy.special import entr
from sklearn.utils import check_scalar

from .._warnings import silenced, warn
from ._claims import Claims, Floats, Searches, read_claims

Measure = Callable[..., float]
# A measure of fixed scores, given how often each probe counts. Resampling changes only that.
Weighted = Callable[[NDArray[Any]], float]


def cmc_curve(y_true: ArrayLike, scores: ArrayLike) -> pd.Series:
    """Compute the cumulative match characteristic: rank-k accuracy for every k.

    Tied candidates count as in random order, so constant scores give chance. A probe with no
    score for its own observer is a miss at every rank.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As from `score_matrix`. The columns of a table, also of polars or pyarrow, are matched by
        name, and the best of several with one name counts. Those of an array are the sorted values
        of `y_true`. A saved index, such as the column "probe", is no candidate.

    Returns
    -------
    Series
        The share of probes whose observer is among the best k, indexed by k from 1.

    See Also
    --------
    rank_k_accuracy : One point of the curve.
    skgaze.plots.plot_cmc : Draws the curve.
    """
    claims = read_claims(y_true, scores, pairs=False)
    better, tied = claims.ranks()
    ranks = pd.RangeIndex(1, claims.scores.shape[1] + 1, name="rank")
    return pd.Series([within_rank(better, tied, k).mean() for k in ranks], ranks, name="accuracy")


def rank_k_accuracy(y_true: ArrayLike, scores: ArrayLike, *, k: int = 1) -> float:
    """Compute the share of probes whose observer is among the ``k`` best candidates.

    Parameters
    ----------
    y_true, scores : array-like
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
    confidence_interval : How sure the result is.

    Examples
    --------
    >>> from skgaze.evaluation import rank_k_accuracy
    >>> rank_k_accuracy(["a", "b"], [[0.9, 0.1], [0.6, 0.4]])
    0.5
    """
    return float(within_rank(*read_claims(y_true, scores, pairs=False).ranks(), k).mean())


def within_rank(better: NDArray[Any], tied: NDArray[Any], k: int) -> Floats:
    """Give each probe's chance to be found among the best k, with ties in random order."""
    check_scalar(k, "k", Integral, min_val=1)
    return (k - better).clip(0, tied) / np.maximum(tied, 1)


def error_rates(y_true: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Compute the detection error trade-off, pooling every probe's score for every observer.

    A claim is accepted if its score reaches the threshold. A true claim with no score is always
    rejected, and a false one with no score is not counted.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe. For a list of pairs, True where both sides are one person.
        1 and 0 work too, also as text, and so do T and F, and words such as "genuine".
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
    thresholds, accepts, rejects = read_claims(y_true, scores).curve()
    return pd.DataFrame(
        {"threshold": thresholds, "false_accept_rate": accepts, "false_reject_rate": rejects}
    )


def equal_error_rate(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the rate at which false accepts equal false rejects (EER).

    Parameters
    ----------
    y_true, scores : array-like
        As for `error_rates`.

    Returns
    -------
    float
        Interpolated on `error_rates`. Chance is 0.5.

    See Also
    --------
    equal_error_threshold : The threshold at which it is reached.
    false_reject_rate : The errors at a stricter threshold.
    confidence_interval : How sure the result is.

    Examples
    --------
    >>> from skgaze.evaluation import equal_error_rate
    >>> equal_error_rate([1, 0, 0, 1, 0], [0.9, 0.1, 0.3, 0.8, 0.2])  # Five pairs.
    0.0
    """
    _, accepts, rejects = read_claims(y_true, scores).corners
    return where_equal(accepts, rejects)


def where_equal(accepts: Floats, rejects: Floats) -> float:
    """Read the equal error rate from a trade-off."""
    return float(np.interp(0, accepts - rejects, accepts))


def equal_error_threshold(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Find the threshold at which false accepts and false rejects are nearest to equal.

    Parameters
    ----------
    y_true, scores : array-like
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
    thresholds, accepts, rejects = read_claims(y_true, scores).curve()
    return float(thresholds[1 + np.abs(accepts - rejects)[1:].argmin()])


def errors_by_person(
    y_true: ArrayLike, scores: ArrayLike, *, threshold: float | None = None
) -> pd.DataFrame:
    """Compute each person's errors of verification, to see whether a few people make most of them.

    Parameters
    ----------
    y_true, scores : array-like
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
    claims = read_claims(y_true, scores)
    claims.require_members(by_name_for="errors_by_person")
    if threshold is None:
        with silenced():  # The scores have been read once.
            threshold = equal_error_threshold(y_true, scores)
    accepted, true, false = claims.accepted_at(threshold), claims.true, claims.false

    def by_probe(marked: NDArray[np.bool_]) -> pd.Series:
        return pd.Series(marked.sum(axis=1)).groupby(claims.labels).sum()

    def by_column(marked: NDArray[np.bool_]) -> pd.Series:
        return pd.Series(marked.sum(axis=0), claims.table.columns)

    rates = pd.DataFrame(
        {
            "false_reject_rate": by_probe(true & ~accepted) / by_probe(true),
            "false_accept_rate": by_column(false & accepted) / by_column(false),
            "impostor_rate": by_probe(false & accepted) / by_probe(false),
        }
    )
    n_probes = pd.Series(claims.labels).value_counts().reindex(rates.index, fill_value=0)
    rates.insert(0, "n_probes", n_probes)
    return rates.rename_axis("observer")


def false_reject_rate(
    y_true: ArrayLike, scores: ArrayLike, *, false_accept_rate: float = 0.01
) -> float:
    """Compute the lowest rate of false rejects that keeps false accepts within a limit.

    Parameters
    ----------
    y_true, scores : array-like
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
    claims = read_claims(y_true, scores)
    _, accepts, rejects = claims.corners
    limit = claims.checked_limit(false_accept_rate, "false_accept_rate")
    return rejects_within(accepts, rejects, limit)


def rejects_within(accepts: Floats, rejects: Floats, limit: float) -> float:
    """Read the fewest false rejects from the part of a trade-off that keeps to a limit."""
    return float(rejects[accepts <= limit].min(initial=1))


def d_prime(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the decidability: how far the scores of true claims lie above the false ones.

    Parameters
    ----------
    y_true, scores : array-like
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
    return _counting_each_once(read_claims(y_true, scores), _weighted_d_prime)


def open_set_curve(y_true: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Compute the trade-off of a search that names the best match only above a threshold.

    A member is missed unless their own score comes first, alone, and reaches the threshold. A
    stranger is a probe whose observer has no column. If there is none, every probe also serves as
    a stranger, to the gallery without its own observer.

    Parameters
    ----------
    y_true, scores : array-like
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
    thresholds, named, missed = Searches(read_claims(y_true, scores)).curve()
    return pd.DataFrame({"threshold": thresholds, "stranger_rate": named, "miss_rate": missed})


def miss_rate(y_true: ArrayLike, scores: ArrayLike, *, stranger_rate: float = 0.01) -> float:
    """Compute the lowest rate of members missed that names only a given share of strangers.

    Parameters
    ----------
    y_true, scores : array-like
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
    searches = Searches(read_claims(y_true, scores))
    _, named, missed = searches.corners
    return rejects_within(named, missed, searches.checked_limit(stranger_rate, "stranger_rate"))


def cllr(y_true: ArrayLike, log_likelihood_ratios: ArrayLike) -> float:
    """Compute the cost of log-likelihood ratios (Cllr), which also punishes bad calibration.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        As for `error_rates`.
    log_likelihood_ratios : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        Natural logarithms, laid out as scores are. A true claim without one costs as much as a
        ratio of 1, and a false claim without one is not counted.

    Returns
    -------
    float
        In bits. It is 0 for perfect ratios and 1 for ratios that say nothing. Misleading ones
        cost more.

    See Also
    --------
    min_cllr : The part of the cost that no calibration removes.

    References
    ----------
    Brümmer, N. and du Preez, J. (2006). Application-independent evaluation of speaker detection.
    Computer Speech and Language 20.

    Examples
    --------
    >>> from skgaze.evaluation import cllr
    >>> cllr([True, False], [0.0, 0.0])
    1.0
    """
    return _counting_each_once(read_claims(y_true, log_likelihood_ratios), _weighted_cllr)


def min_cllr(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the Cllr that the scores would have after the best calibration for this very data.

    Only the order of the scores matters, so they need not be likelihood ratios.

    Parameters
    ----------
    y_true, scores : array-like
        As for `error_rates`. Missing ones count as in `cllr`.

    Returns
    -------
    float
        In bits, from 0 to 1. What `cllr` has above it is the cost of bad calibration.

    See Also
    --------
    cllr : The cost of the ratios as they are.

    Examples
    --------
    >>> from skgaze.evaluation import min_cllr
    >>> min_cllr([True, False, True, False], [4, 3, 2, 1])
    0.5
    """
    return _counting_each_once(read_claims(y_true, scores), _weighted_min_cllr)


def _counting_each_once(claims: Claims, weighted: Callable[[Claims], Weighted]) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(weighted(claims)(np.ones(len(claims.labels), int)))


def _weighted_mean(values: Floats, counted: NDArray[np.bool_]) -> Weighted:
    totals, counts = values.sum(axis=1, where=counted), counted.sum(axis=1)
    # An infinite total times a weight of zero would be NaN.
    return lambda weights: totals.repeat(weights).sum() / (weights @ counts)


def _weighted_d_prime(claims: Claims) -> Weighted:
    true_mean, false_mean = (side.mean() for side in claims.scored())
    deviations = claims.scores - np.where(claims.true, true_mean, false_mean)
    sides = claims.true & ~np.isnan(claims.scores), claims.false
    moments = [_weighted_mean(deviations**power, side) for power in (1, 2) for side in sides]

    def measure(weights: NDArray[Any]) -> float:
        true, false, true_squares, false_squares = (moment(weights) for moment in moments)
        variances = true_squares - true**2 + false_squares - false**2
        return (true_mean + true - false_mean - false) / np.sqrt(max(variances, 0) / 2)

    return measure


def _weighted_cllr(claims: Claims) -> Weighted:
    ratios = np.concatenate(claims.scored())
    if (ratios > 0).any() != (ratios < 0).any():
        warn(
            "not_log_ratios",
            "Cllr takes the natural logarithms of likelihood ratios, which lie on both sides of "
            "zero, and these values all have one sign. Pass the logarithm of plain ratios, or use "
            "min_cllr for any other scores.",
        )
    against = np.where(claims.true, -claims.scores, claims.scores)
    bits = np.logaddexp(0, np.where(np.isnan(against), 0, against)) / np.log(2)
    true, false = (_weighted_mean(bits, side) for side in (claims.true, claims.false))
    return lambda weights: (true(weights) + false(weights)) / 2


def _weighted_min_cllr(claims: Claims) -> Weighted:
    """Count each probe's claims at each true claim's score and between those; NaN comes last."""
    edges = np.append(np.unique(-claims.scored()[0]), np.nan)

    def counts(side: NDArray[np.bool_]) -> csr_array:
        bins = sum(edges.searchsorted(-claims.scores[side], end) for end in ("left", "right"))
        probes = side.nonzero()[0]
        return csr_array((np.ones(len(probes)), (bins, probes)), (2 * len(edges), len(side)))

    sides = counts(claims.true), counts(claims.false)

    def measure(weights: NDArray[Any]) -> float:
        true, false = (side @ weights for side in sides)
        if not (true.any() and false.any()):
            return np.nan
        true, false = true / true.sum(), false / false.sum()
        used = np.flatnonzero(true[:-1] + false[:-1])
        shares = true[used] + false[used]
        fit = isotonic_regression(true[used] / shares, weights=shares, increasing=False)
        posterior = fit.x.clip(0, 1)
        bits = shares @ (entr(posterior) + entr(1 - posterior)) / np.log(2)
        return (bits + true[-1]) / 2  # A true claim without a score costs one bit.

    return measure


LOWER_IS_BETTER = (equal_error_rate, false_reject_rate, miss_rate, cllr, min_cllr)
WEIGHTED = {d_prime: _weighted_d_prime, cllr: _weighted_cllr, min_cllr: _weighted_min_cllr}
