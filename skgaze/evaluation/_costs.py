"""The cost of log-likelihood ratios, as they are and after the best calibration."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import entr

from ._claims import Claims, Floats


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
    claims = Claims.to_verify(y_true, log_likelihood_ratios)
    claims.scored()
    bits = bits_of(claims)
    return float(bits.mean(where=claims.true) + bits.mean(where=claims.false)) / 2


def min_cllr(y_true: ArrayLike, scores: ArrayLike) -> float:
    """Compute the Cllr that the scores would have after the best calibration for this very data.

    Only the order of the scores matters, so they need not be likelihood ratios.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        As for `error_rates`.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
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
    _, accepts, rejects = Claims.to_verify(y_true, scores).trade_off()
    return least_cost(-np.diff(rejects), np.diff(accepts))


def bits_of(claims: Claims) -> Floats:
    """Give the cost of each claim's log-likelihood ratio."""
    against = np.where(claims.true, -claims.scores, claims.scores)
    return np.logaddexp(0, np.where(np.isnan(against), 0, against)) / np.log(2)


def least_cost(true: Floats, false: Floats) -> float:
    """Give the minimum Cllr from the shares of true and false claims in bins of falling score."""
    used = true + false > 0
    weights = (true + false)[used]
    fit = isotonic_regression(true[used] / weights, weights=weights, increasing=False)
    posterior = fit.x.clip(0, 1)
    bits = weights @ (entr(posterior) + entr(1 - posterior)) / np.log(2)
    unscored = max(round(1 - true.sum(), 12), 0)
    return float(bits + unscored) / 2
