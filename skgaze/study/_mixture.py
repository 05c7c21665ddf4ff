"""A Gaussian mixture over shape and scale, with one component per observer."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, confusion_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from .._random import Seed, generator
from ._recognition import fitted_rows

_MOST_POINTS_PER_COMPONENT = 500  # These fix a mean to a twentieth of a standard deviation.
_N_STARTS = 3


class Mixture(NamedTuple):
    """The result of `fit_mixture`.

    Attributes
    ----------
    components : DataFrame
        One row per component: the ``observer`` that it is matched to, the share of that
        observer's fits ``matched`` by it, its ``weight``, its mean ``shape`` and ``scale``,
        ``shape_variance``, ``scale_variance`` and ``covariance``.
    agreement : Series
        ``n_observers``, the share of all fits ``matched``, that share with the names
        ``shuffled``, the ``adjusted_rand`` index of components against observers, and whether EM
        ``converged``.
    """

    components: pd.DataFrame
    agreement: pd.Series


def fit_mixture(fits: pd.DataFrame, *, random_state: Seed = None) -> Mixture:
    """Cluster the fits without their observers' names, and then match clusters to observers.

    The mixture is the best of three starts, on at most 500 random fits per component. Components
    and observers are paired one to one, so that the most fits fall in their observer's.

    Parameters
    ----------
    fits : DataFrame
        With ``observer``, ``shape`` and ``scale``, for one metric and trial size.
    random_state : int, RandomState or Generator, optional
        Seeds the starts.

    Returns
    -------
    Mixture
        The components, and their agreement with the observers.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze.study import fit_mixture
    >>> fits = pd.DataFrame({"observer": list("aabb"), "shape": [0.1, 0.2, 0.7, 0.8], "scale": 2})
    >>> fit_mixture(fits, random_state=0).agreement["matched"]
    1.0
    """
    fits, rng = fitted_rows(fits), generator(random_state)
    truth, observers = pd.factorize(fits["observer"].to_numpy(), sort=True)
    n, scaler = len(observers), StandardScaler()
    points = scaler.fit_transform(fits[["shape", "scale"]].to_numpy())
    model = GaussianMixture(n, n_init=_N_STARTS, random_state=int(rng.integers(2**31)))
    with threadpool_limits(1), warnings.catch_warnings():  # Threads would change the rounding.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(rng.permutation(points)[: n * _MOST_POINTS_PER_COMPONENT])
        found = model.predict(points)
    counts = confusion_matrix(truth, found, labels=np.arange(n))
    own, paired = linear_sum_assignment(counts, maximize=True)
    # The best pairing finds some agreement in noise too, so chance is more than 1 / n.
    shuffled = confusion_matrix(rng.permutation(truth), found, labels=np.arange(n))
    by_luck = shuffled[linear_sum_assignment(shuffled, maximize=True)].sum()
    means = scaler.inverse_transform(model.means_[paired])
    covariances = model.covariances_[paired] * np.outer(scaler.scale_, scaler.scale_)
    components = {
        "observer": observers,
        "matched": counts[own, paired] / counts.sum(axis=1),
        "weight": model.weights_[paired],
        "shape": means[:, 0],
        "scale": means[:, 1],
        "shape_variance": covariances[:, 0, 0],
        "scale_variance": covariances[:, 1, 1],
        "covariance": covariances[:, 0, 1],
    }
    agreement = {
        "n_observers": n,
        "matched": float(counts[own, paired].sum() / len(truth)),
        "shuffled": float(by_luck / len(truth)),
        "adjusted_rand": adjusted_rand_score(truth, found),
        "converged": bool(model.converged_),
    }
    return Mixture(pd.DataFrame(components), pd.Series(agreement, dtype=object))
