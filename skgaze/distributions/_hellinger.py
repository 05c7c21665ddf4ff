"""The exact Hellinger distance between generalized Pareto distributions."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_number
from .._compiled import kernel, run_in_chunks
from ._density import check_parameters

Floats = NDArray[np.float64]

# The trapezoid rule runs over t, where x - start = 1 / (1 / (s exp(4 sinh(t / 4))) + 1 / width).
# The integrand then dies doubly exponentially at both ends, whatever the shapes.
_FIRST_STRIDE, _UNIT, _REACH = 256, 1 / 256, 22
_T = np.arange(-_REACH / _UNIT, _REACH / _UNIT + 1) * _UNIT
_NODES = np.column_stack([np.exp(4 * np.sinh(_T / 4)), np.cosh(_T / 4) * _UNIT])
_COST_IN_STEPS = 3000


def hellinger_distances(
    X: ArrayLike, Y: ArrayLike | None = None, *, n_jobs: int | None = None
) -> Floats:
    """Compute the Hellinger distance between each pair of fitted distributions.

    The distance is ``H = sqrt(1 - ∫ sqrt(f g))``, from 0 for equal densities to 1 for disjoint
    ones. It is integrated to about 1e-10, for any shapes and locations.

    Parameters
    ----------
    X : array-like of shape (n, 3)
        Shape, scale and location, as `GPDFitter` gives them.
    Y : array-like of shape (m, 3), optional
        By default `X`.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    ndarray of shape (n, m)
        The distances.

    Examples
    --------
    >>> from skgaze import hellinger_distances
    >>> hellinger_distances([[0, 1, 0]], [[0, 4, 0]]) ** 2  # Exponentials: 1 - 2 * 2 / 5.
    array([[0.2]])
    """
    first = check_parameters(X).copy()
    second = first if Y is None else check_parameters(Y).copy()
    symmetric = np.array_equal(first, second)
    squares = np.zeros((len(first), len(second)))
    pairs = np.arange(len(first)) if symmetric else np.full(len(first), len(second))
    work = partial(_fill, first, second, symmetric, _NODES, squares)
    run_in_chunks(work, pairs * _COST_IN_STEPS, n_jobs)
    return np.sqrt(squares + squares.T if symmetric else squares).clip(max=1)


@kernel
def _fill(
    first: Floats,
    second: Floats,
    symmetric: bool,
    nodes: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        for j in range(i if symmetric else len(second)):
            out[i, j] = _squared_distance(first[i], second[j], nodes)


@kernel
def _log_survival(k: float, scale: float, x: float, to_end: float) -> float:
    """Give log(1 - F) at x past the location, which is `to_end` short of the support's end."""
    if k == 0:
        return -x / scale
    product = k * x / scale
    return (math.log1p(product) if product > -0.5 else math.log(-k * to_end / scale)) / -k


@kernel
def _squared_distance(f: Floats, g: Floats, nodes: Floats) -> float:
    """Add half the mass outside the common support to half of ∫ (√f - √g)² inside it.

    Unlike ``1 - ∫ sqrt(f g)``, this keeps its relative accuracy for nearly equal densities.
    """
    start = max(f[2], g[2])
    kf, sf, lead_f, kg, sg, lead_g = f[0], f[1], start - f[2], g[0], g[1], start - g[2]
    end_f = -sf / kf - lead_f if kf < 0 else np.inf
    end_g = -sg / kg - lead_g if kg < 0 else np.inf
    width = min(end_f, end_g)
    if width <= 0:
        return 1.0
    outside = 0.0
    for k, scale, lead, end in ((kf, sf, lead_f, end_f), (kg, sg, lead_g, end_g)):
        outside -= math.expm1(_log_survival(k, scale, lead, end))
        if end > width:
            outside += math.exp(_log_survival(k, scale, lead + width, end - width))
    spare_f, spare_g = (end_f - width, end_g - width) if width < np.inf else (np.inf, np.inf)

    local_f, local_g = sf + kf * lead_f, sg + kg * lead_g
    size = min(math.sqrt(local_f) * math.sqrt(local_g), width)
    apart = abs(math.log(local_f / local_g))
    low = _node(-30 - apart)
    high = _node(30 * max(1.0, abs(kf), abs(kg)) + apart)
    root_f, root_g = 1 / math.sqrt(sf), 1 / math.sqrt(sg)
    total, estimate = 0.0, np.inf
    stride, first, skip = _FIRST_STRIDE, low, _FIRST_STRIDE
    while stride:
        for node in range(first, high + 1, skip):
            free = size * nodes[node, 0]
            left = 1 / (1 + free / width)  # The share of the width that is still ahead.
            x, ahead = free * left, width * left
            a = math.exp((1 + kf) / 2 * _log_survival(kf, sf, lead_f + x, spare_f + ahead))
            b = math.exp((1 + kg) / 2 * _log_survival(kg, sg, lead_g + x, spare_g + ahead))
            total += (a * root_f - b * root_g) ** 2 * x * left * nodes[node, 1]
        previous, estimate = estimate, (outside + total * stride) / 2
        if stride <= _FIRST_STRIDE // 4 and abs(estimate - previous) < 1e-9 * estimate + 1e-22:
            break
        first, skip, stride = low + stride // 2, stride, stride // 2
    return estimate


@kernel
def _node(log_distance: float) -> int:
    """Find the coarse node at or beyond this logarithm of x - start."""
    t = min(math.ceil(4 * math.asinh(abs(log_distance) / 4)), _REACH)
    return int(_REACH + math.copysign(t, log_distance)) * _FIRST_STRIDE


class HellingerKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The kernel ``exp(-gamma H²)`` on the exact Hellinger distance H between fits.

    As a step after `GPDFitter`, it gives the matrix for ``SVC(kernel="precomputed")``, computed
    once for all observers. It is also a callable, for ``SVC(kernel=HellingerKernel())``.

    Parameters
    ----------
    gamma : float, default=100
        How quickly similarity falls with distance.
    n_jobs : int, optional
        The number of threads.

    Attributes
    ----------
    fits_ : ndarray of shape (n_training_trials, 3)
        The fits that new ones are compared with.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> from skgaze import HellingerKernel
    >>> model = make_pipeline(HellingerKernel(), SVC(kernel="precomputed"))
    >>> model.fit([[0.1, 1, 0], [0.1, 2, 0]], ["a", "b"]).predict([[0.2, 1.9, 0]]).tolist()
    ['b']
    """

    def __init__(self, gamma: float = 100.0, *, n_jobs: int | None = None) -> None:
        self.gamma = gamma
        self.n_jobs = n_jobs

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
        """Compute the kernel between two tables of fits.

        Parameters
        ----------
        X : array-like of shape (n, 3)
            Shape, scale and location.
        Y : array-like of shape (m, 3), optional
            By default `X`.

        Returns
        -------
        ndarray of shape (n, m)
            The similarities.
        """
        check_number(self.gamma, "gamma", 0, np.inf)
        return np.exp(-self.gamma * hellinger_distances(X, Y, n_jobs=self.n_jobs) ** 2)

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Keep the training fits.

        Parameters
        ----------
        X : array-like of shape (n_trials, 3)
            Shape, scale and location.
        y : None
            Ignored.

        Returns
        -------
        self
            The estimator.
        """
        self.fits_ = check_parameters(X).copy()
        validate_data(self, X, skip_check_array=True)
        self._n_features_out = len(self.fits_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Compare fits with the training fits.

        Parameters
        ----------
        X : array-like of shape (n_trials, 3)
            Shape, scale and location.

        Returns
        -------
        ndarray of shape (n_trials, n_training_trials)
            The kernel.
        """
        check_is_fitted(self)
        similarities = self(X, self.fits_)
        validate_data(self, X, reset=False, skip_check_array=True)
        return similarities
