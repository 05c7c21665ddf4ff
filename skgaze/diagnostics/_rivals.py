"""The GPD chain's last step, for hundreds of people."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC


class OneVsSampleSVC(ClassifierMixin, BaseEstimator):
    """Train each class's RBF machine against one random sample of the other classes' rows.

    One against all the rest costs the square of the classes. This equals it where the sample
    holds all rows.
    """

    def __init__(self, n_rivals: int) -> None:
        self.n_rivals = n_rivals

    def fit(self, X: NDArray[Any], y: NDArray[Any]) -> Self:
        """Fit one machine for each class."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.rows_, self.gamma_ = X, 1 / (X.shape[1] * X.var() or 1)
        rivals = np.random.default_rng(0).permutation(len(X))[: self.n_rivals]
        weights = sparse.lil_array((len(self.classes_), len(X)))
        self.intercepts_ = np.empty(len(self.classes_))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for code in range(len(self.classes_)):
                rows = np.union1d(np.flatnonzero(codes == code), rivals)
                machine = SVC(gamma=self.gamma_).fit(X[rows], codes[rows] == code)
                weights[code, rows[machine.support_]] = machine.dual_coef_[0]
                self.intercepts_[code] = machine.intercept_[0]
        self.weights_ = weights.tocsr()
        return self

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        """Score each row for each class."""
        return (self.weights_ @ rbf_kernel(self.rows_, X, gamma=self.gamma_)).T + self.intercepts_
