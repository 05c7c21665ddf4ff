"""A kernel discriminant that scales to many rows."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from scipy.special import softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.covariance import shrunk_covariance
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_random_state, check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_number

_ROWS_PER_BATCH = 4096
_RIDGE = 1e-11  # For rows that repeat, and classes whose rows are all alike.


class KernelDiscriminant(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Linear discriminant analysis in a Nyström approximation of the RBF kernel's space.

    It scores as ``Nystroem`` followed by a shrunk ``LinearDiscriminantAnalysis`` does. It works
    in batches, so memory does not grow with the rows times the components; it factors by
    Cholesky, which is several times as fast; and it suits the kernel to the data's scale.

    Parameters
    ----------
    n_components : int, default=1000
        The most training rows that the kernel is centred on.
    gamma : float, default=0.7
        The kernel's coefficient, in units of one over the total variance of the training rows.
    shrinkage : float, default=0.1
        How far the within-class covariance is moved towards a multiple of the identity; above 0
        and at most 1.
    random_state : int, RandomState or None, default=0
        Chooses the kernel's centres.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    priors_ : ndarray of shape (n_classes,)
        Each class's share of the rows.
    components_ : ndarray of shape (n_components, n_features)
        The training rows that the kernel is centred on.
    gamma_ : float
        The kernel's coefficient in the data's unit.
    center_ : ndarray of shape (n_components,)
        The mean of the class means of the kernel's values.
    whitening_ : ndarray of shape (n_components, n_components)
        The map from there to coordinates with unit within-class covariance.
    means_ : ndarray of shape (n_classes, n_components)
        The class means in those coordinates.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from skgaze import KernelDiscriminant
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> KernelDiscriminant().fit(X[:100], y[:100]).score(X[100:], y[100:])
    1.0
    """

    def __init__(
        self,
        n_components: int = 1000,
        *,
        gamma: float = 0.7,
        shrinkage: float = 0.1,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the class means and their common covariance.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows, on comparable scales.
        y : array-like of shape (n_rows,)
            The labels.

        Returns
        -------
        self
            The estimator.
        """
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_number(self.gamma, "gamma", 0, np.inf)
        check_number(self.shrinkage, "shrinkage", 0, 1, closed="right")
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.priors_ = counts / len(rows)
        size = self._n_features_out = min(self.n_components, len(rows))
        self.gamma_ = self.gamma / (rows.var(axis=0).sum() or 1)
        chosen = check_random_state(self.random_state).permutation(len(rows))[:size]
        self.components_ = rows[chosen]
        basis = _whitening(self._kernel(self.components_))

        sums, scatter = np.zeros((len(counts), size)), np.zeros((size, size))
        for batch in gen_batches(len(rows), _ROWS_PER_BATCH):
            values = self._kernel(rows[batch])
            sums += (codes[batch] == np.arange(len(counts))[:, None]) @ values
            mapped = values @ basis
            scatter += mapped.T @ mapped
        means = sums / counts[:, None]
        within = (scatter - (sums @ basis).T @ (means @ basis)) / len(rows)
        self.center_ = means.mean(axis=0)
        self.whitening_ = basis @ _whitening(shrunk_covariance(within, self.shrinkage))
        self.means_ = (means - self.center_) @ self.whitening_
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Map rows to coordinates with unit within-class covariance.

        All directions are kept, since new classes differ in others than the training classes do.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            The coordinates.
        """
        check_is_fitted(self)
        return self._project(X, self.whitening_)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Estimate each class's probability.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        intercept = np.log(self.priors_) - (self.means_**2).sum(axis=1) / 2
        return softmax(self._project(X, self.whitening_ @ self.means_.T) + intercept, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _project(self, X: ArrayLike, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        batches = gen_batches(len(rows), _ROWS_PER_BATCH)
        return np.vstack([(self._kernel(rows[b]) - self.center_) @ matrix for b in batches])

    def _kernel(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        return rbf_kernel(rows, self.components_, gamma=self.gamma_)


def _whitening(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give the matrix that takes rows of this covariance to unit covariance."""
    identity = np.eye(len(covariance))
    return linalg.solve_triangular(linalg.cholesky(covariance + _RIDGE * identity), identity)
