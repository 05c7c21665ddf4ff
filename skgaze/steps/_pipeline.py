"""The GPD chain, with its steps on plain tables: selection and whitening."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_number
from .._pickling import Versioned
from .._warnings import warn
from ..events import FixationRemover
from ._fitters import GPDFitter
from ._hellinger import HellingerSampler
from ._lengths import StepLengths
from ._likelihood import Floats

# The defaults were chosen by tests/benchmarks/chain.py.
_GROUPS = (
    ("phase", "direction"),
    ("phase", "duration"),
    ("phase", "course"),
    "direction",
    "duration",
)
_LEAST_WITHIN = 0.05  # Of the total variance. Trials that share recordings vary too little.
_SOFTNESS = 0.25  # Of the mean squared length. With few columns, a row's length tells much.
_ROUNDING = 1e-10  # A smaller share of a variance is none.


def make_gpd_pipeline(
    *,
    paper: bool = False,
    detector: Any = None,
    metric: Any = "euclidean",
    n_jobs: int | None = None,
    memory: Any = None,
) -> Pipeline:
    """Build the GPD chain, from gaze samples to observers, as a plain pipeline.

    It fits a GPD to the steps of each phase of a saccade, split in turn by the saccade's
    direction, by its duration, and by whether the step goes forward or back. It also fits the
    whole saccades of each direction and duration, which helps on slow and noisy trackers.

    Parameters
    ----------
    paper : bool, default=False
        Build the paper's chain: the ``"judd"`` detector, one fit to all steps, 200 interpolated
        density samples, the 20 of highest variance, no standardisation and a linear kernel.
    detector : str or callable, optional
        Another detector for `FixationRemover`.
    metric : str or callable, default="euclidean"
        The metric for `StepLengths`.
    n_jobs : int, optional
        The number of threads for `GPDFitter`.
    memory : str or joblib.Memory, optional
        The pipeline's cache.

    Returns
    -------
    Pipeline
        With the steps ``fixations``, ``lengths``, ``gpd``, ``hellinger``, ``select``, ``scale``,
        ``whiten`` and ``svc``. The paper's chain has no ``whiten``.

    See Also
    --------
    make_saccade_pipeline : The most accurate identifier.
    DistributionFitter : Takes the place of the ``gpd`` step, for other families.

    References
    ----------
    Reiner Lenz, "Saccadic Eye Movements and the Generalized Pareto Distribution",
    arXiv:1406.6201, 2014.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=3, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_stimuli=3, n_trials=10, random_state=0)
    >>> sg.make_gpd_pipeline().fit(X, y).decision_function(X).shape
    (30, 3)
    """
    if paper:
        steps = [
            ("fixations", FixationRemover("judd" if detector is None else detector)),
            ("lengths", StepLengths(metric)),
            ("gpd", GPDFitter(n_jobs=n_jobs)),
            ("hellinger", HellingerSampler(n_points=200, method="paper")),
            ("select", VarianceSelector(k=20)),
            ("scale", "passthrough"),
            ("svc", OneVsRestClassifier(SVC(kernel="linear"))),
        ]
    else:
        steps = [
            ("fixations", FixationRemover("adaptive" if detector is None else detector)),
            ("lengths", StepLengths(metric, by=_GROUPS)),
            ("gpd", GPDFitter(location=0.0, min_steps=16, n_jobs=n_jobs)),
            ("hellinger", HellingerSampler(n_points=3, method="cells")),
            ("select", VarianceSelector(k=220, skip_redundant=True)),
            ("scale", StandardScaler()),
            ("whiten", WithinClassWhitener()),
            ("svc", OneVsRestClassifier(SVC(C=10))),
        ]
    return Pipeline(steps, memory=memory)


class VarianceSelector(Versioned, SelectorMixin, BaseEstimator):
    """Keep the ``k`` features that vary most over the training trials.

    Parameters
    ----------
    k : int, default=20
        The number of features to keep. Of equal variances, the earlier feature wins.
    skip_redundant : bool, default=False
        Take as each next feature the one with the most variance left after regression on those
        already chosen, as a pivoted QR decomposition does. If none is left, as with few trials,
        the choice starts afresh among the rest. With fewer than `k` features, all are kept.

    Attributes
    ----------
    variances_ : ndarray of shape (n_features,)
        The variance of each feature.
    selected_ : ndarray of shape (k,)
        The indices of the kept features, in the order of choice.

    See Also
    --------
    HellingerSampler : Gives the features that the GPD chain selects from.
    FeatureFilter : Selects features by name.

    Examples
    --------
    >>> from skgaze import VarianceSelector
    >>> VarianceSelector(k=1).fit_transform([[1, 10], [2, 30]])
    array([[10],
           [30]])
    >>> X = [[0, 0, 1], [10, 9, 0], [20, 18, 1]]
    >>> VarianceSelector(k=2, skip_redundant=True).fit(X).selected_
    array([0, 2])
    """

    def __init__(self, k: int = 20, *, skip_redundant: bool = False) -> None:
        self.k = k
        self.skip_redundant = skip_redundant

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the features.

        Parameters
        ----------
        X : array-like of shape (n_trials, n_features)
            The features.
        y : None
            Ignored.

        Returns
        -------
        self
            The estimator.
        """
        check_scalar(self.k, "k", Integral, min_val=1)
        X = validate_data(self, X, dtype=np.float64)
        self.variances_ = X.var(axis=0)
        if self.skip_redundant:
            self.selected_ = _pivots(X - X.mean(axis=0), min(self.k, X.shape[1]))
            return self
        self.selected_ = np.argsort(-self.variances_, kind="stable")[: self.k]
        if self.k > len(self.variances_):
            warn(
                "too_few_columns",
                f"k={self.k} exceeds n_features={len(self.variances_)}, so all are kept.",
                UserWarning,
            )
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.variances_)), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _pivots(centred: Floats, k: int) -> NDArray[np.intp]:
    """Choose columns by a pivoted Cholesky decomposition of their scatter matrix."""
    n_rows, n_columns = centred.shape
    scatter = centred.T @ centred if n_columns <= 4 * k else None  # Else few of its rows are used.
    whole, chosen = np.square(centred).sum(axis=0), np.empty(k, np.intp)
    left, factor, rank = whole.copy(), np.empty((min(k, n_rows), n_columns)), 0
    for place in range(k):
        if rank == len(factor) or not (left > _ROUNDING * whole).any():
            left, rank = whole.copy(), 0
            left[chosen[:place]] = -np.inf
        # Columns that differ only by rounding must be taken in one order on every processor.
        column = chosen[place] = np.argmax(left >= left.max() * (1 - 1e-6))
        if left[column] > 0:
            products = centred[:, column] @ centred if scatter is None else scatter[column]
            factor[rank] = (products - factor[:rank, column] @ factor[:rank]) / left[column] ** 0.5
            left -= factor[rank] ** 2
            left[left <= _ROUNDING * whole] = 0
            rank += 1
        left[chosen[: place + 1]] = -np.inf
    return chosen


class WithinClassWhitener(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Shrink the directions in which one person's trials differ, and stretch the steady ones.

    It makes the covariance within the classes the identity, by the symmetric root, so each column
    stays as close to its input as it can. With no labels, or one trial for each, it only scales.

    Parameters
    ----------
    shrinkage : float, default=0.4
        How far the correlations within a class are drawn towards none, above 0 and up to 1.
    normalize : bool, default=True
        Then draw each row towards unit length, so that a noisy trial is not far from everyone.
        Rows much shorter than the training trials' stay short.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of the training trials.
    scale_ : ndarray of shape (n_features,)
        The standard deviation within a class.
    components_ : ndarray of shape (n_components, n_features)
        The principal axes of the scaled scatter within the classes.
    gains_ : ndarray of shape (n_components,)
        The factor along each axis. Directions in which no class scatters keep a factor of 1.

    See Also
    --------
    make_gpd_pipeline : Has this step before its SVM.

    References
    ----------
    Andrew O. Hatch, Sachin Kajarekar and Andreas Stolcke, "Within-class Covariance Normalization
    for SVM-based Speaker Recognition", Interspeech, 2006.

    Examples
    --------
    >>> from skgaze import WithinClassWhitener
    >>> X, y = [[0, 0], [0, 20], [2, 0], [2, 20]], ["a", "a", "b", "b"]
    >>> whitened = WithinClassWhitener().fit_transform(X, y)
    >>> bool(abs(whitened[0] - whitened[2]).sum() > abs(whitened[0] - whitened[1]).sum())
    True
    """

    def __init__(self, shrinkage: float = 0.4, *, normalize: bool = True) -> None:
        self.shrinkage = shrinkage
        self.normalize = normalize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scatter within the classes.

        Parameters
        ----------
        X : array-like of shape (n_trials, n_features)
            The features.
        y : array-like of shape (n_trials,), optional
            The classes.

        Returns
        -------
        self
            The estimator.
        """
        shrinkage = check_number(self.shrinkage, "shrinkage", 0, 1, "right")
        X = validate_data(self, X, dtype=np.float64)
        check_consistent_length(X, y)
        labels = np.arange(len(X)) if y is None else np.asarray(y)
        by_class = pd.DataFrame(X).groupby(list(labels.reshape(len(X), -1).T), dropna=False)
        residuals = X - by_class.transform("mean").to_numpy()
        within, total = residuals.var(axis=0), X.var(axis=0)
        scale = np.sqrt(within + _LEAST_WITHIN * total)
        self.mean_ = X.mean(axis=0)
        self.scale_ = np.where(scale > 1e-9 * scale.max(), scale, np.inf)
        residuals /= self.scale_ * np.sqrt(len(X))
        _, spreads, self.components_ = np.linalg.svd(residuals, full_matrices=False)
        self.gains_ = np.sqrt(shrinkage / (shrinkage + (1 - shrinkage) * spreads**2))
        self._added_square = _SOFTNESS * np.square(self._whitened(X)).sum(axis=1).mean() or 1.0
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Whiten the features.

        Parameters
        ----------
        X : array-like of shape (n_trials, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_trials, n_features)
            The whitened features.
        """
        check_is_fitted(self)
        rows = self._whitened(validate_data(self, X, dtype=np.float64, reset=False))
        if self.normalize:
            rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + self._added_square)
        return rows

    def _whitened(self, X: Floats) -> Floats:
        scaled = (X - self.mean_) / self.scale_
        return scaled + (scaled @ self.components_.T * (self.gains_ - 1)) @ self.components_
