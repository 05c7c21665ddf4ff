"""The steps that take rows of features, to select or summarise them, and the checks they share."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._base import TrialSummarizer
from ..._text import counted, listing
from ..._warnings import warn
from ...containers import TrialValues, as_trial_values


class FeatureFilter(TransformerMixin, BaseEstimator):
    """Keep or drop the columns of a table by name, and pass the names on.

    Put it first in the classifier of a `PooledClassifier`, which gets each saccade's features as
    a DataFrame. Later steps can then still select by name.

    Parameters
    ----------
    keep : str or list of str, optional
        The features to keep: a regular expression that their names contain, or a list of whole
        names. By default all.
    drop : str or list of str, optional
        The features to drop from those, in the same forms. By default none.

    Attributes
    ----------
    kept_ : list of str
        The names of the features that remain, in their original order.
    feature_names_in_ : ndarray of str
        The names that `fit` saw.
    n_features_in_ : int
        Their number.

    See Also
    --------
    skgaze.evaluation.feature_importance : Tells which features a model relies on.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze import FeatureFilter
    >>> table = pd.DataFrame({"log_duration": [3.5], "after_x_8ms": [0.1], "after_y_8ms": [0.2]})
    >>> FeatureFilter(drop="^after_").fit_transform(table).columns.tolist()
    ['log_duration']
    """

    def __init__(
        self, keep: str | Sequence[str] | None = None, *, drop: str | Sequence[str] | None = None
    ) -> None:
        self.keep = keep
        self.drop = drop

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Find the features.

        Parameters
        ----------
        X : DataFrame
            The features, with names.
        y : None
            Ignored.

        Returns
        -------
        self
            The estimator.
        """
        names = self._names(X, reset=True)
        kept = names if self.keep is None else matching_features(names, self.keep)
        dropped = [] if self.drop is None else matching_features(names, self.drop)
        if not set(kept) - set(dropped):
            raise ValueError(f"keep={self.keep!r} and drop={self.drop!r} leave no feature.")
        self.kept_ = [name for name in kept if name not in dropped]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Select the columns.

        Parameters
        ----------
        X : DataFrame
            The features, with the names that `fit` saw.

        Returns
        -------
        DataFrame
            The columns in `kept_`.
        """
        check_is_fitted(self, "kept_")
        self._names(X, reset=False)
        return X[self.kept_]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The names in `kept_`.
        """
        check_is_fitted(self, "kept_")
        return np.array(self.kept_, dtype=object)

    def _names(self, X: Any, reset: bool) -> list[str]:
        if not isinstance(X, pd.DataFrame):
            raise TypeError(
                f"FeatureFilter needs a DataFrame with named columns; got {type(X).__name__}. In "
                "the saccade pipeline, put it first inside pool__estimator."
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return list(X.columns)


def matching_features(names: Sequence[str], wanted: str | Sequence[str]) -> list[str]:
    """Give the names that a regular expression finds or a list holds, and refuse a misspelling."""
    if isinstance(wanted, str):
        found = [name for name in names if re.search(wanted, str(name))]
        unknown = [] if found else [wanted]
    else:
        found = [name for name in names if name in list(wanted)]
        unknown = [name for name in wanted if name not in names]
    if unknown:
        raise ValueError(
            f"No feature matches {listing(map(repr, unknown))}. The features are "
            f"{listing(names, 100)}."
        )
    return found


class SaccadeSummary(TrialSummarizer):
    """Summarise each trial's saccades by quantiles, as a table for any estimator.

    Parameters
    ----------
    quantiles : sequence of float, default=(0.25, 0.5, 0.75)
        The levels, from 0 to 1, taken of every feature.

    Attributes
    ----------
    row_names_ : tuple of str
        The names of the features that are summarised.

    See Also
    --------
    SaccadeFeatures : Gives the rows that this summarises.
    PooledClassifier : Classifies the rows one by one instead.

    Examples
    --------
    >>> import skgaze as sg
    >>> from sklearn.pipeline import make_pipeline
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> steps = make_pipeline(sg.FixationRemover(), sg.SaccadeFeatures(), sg.SaccadeSummary())
    >>> table = steps.set_output(transform="pandas").fit_transform(recordings)
    >>> table.shape, table.columns[13]
    ((6, 240), 'log_amplitude_q50')
    """

    def __init__(self, quantiles: Sequence[float] = (0.25, 0.5, 0.75)) -> None:
        self.quantiles = quantiles

    def _fit(self, X: Any) -> None:
        self._levels()
        self.row_names_ = row_names(as_trial_values(X, ndim=2))
        super()._fit(X)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Compute the quantiles.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        ndarray of shape (n_trials, n_features * n_quantiles)
            The quantiles, feature by feature. A trial with no row gets NaN, with a warning.
        """
        self._warn_of_leak(X)
        check_is_fitted(self)
        trials, levels = as_rows_named(X, self.row_names_), self._levels()
        table = np.full((len(trials), len(self.row_names_) * len(levels)), np.nan)
        for trial in np.flatnonzero(trials.sizes):
            table[trial] = np.quantile(trials[trial], levels, axis=0).T.ravel()
        warn_of_empty(trials, "NaN, which a SimpleImputer can fill")
        return table

    def _levels(self) -> NDArray[np.float64]:
        levels = np.asarray(self.quantiles, dtype=float)
        if levels.ndim != 1 or not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"quantiles must list levels from 0 to 1; got {self.quantiles!r}.")
        return levels

    def _feature_names(self) -> list[str]:
        check_is_fitted(self)
        return [f"{name}_q{100 * level:g}" for name in self.row_names_ for level in self._levels()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def row_names(trials: TrialValues) -> tuple[str, ...]:
    """Name the columns of the rows, by position if they have no names."""
    return trials.names or tuple(f"x{column}" for column in range(trials.values.shape[1]))


def as_rows_named(X: Any, names: tuple[str, ...]) -> TrialValues:
    """Coerce X to rows by trial, which must have the columns that ``fit`` saw."""
    trials = as_trial_values(X, ndim=2).compact()
    found = row_names(trials)
    if len(found) != len(names) or (trials.names and found != names):
        raise ValueError(
            f"X has {counted(len(found), 'feature')} per row ({listing(found, 3)}), but this step "
            f"was fitted on {len(names)} ({listing(names, 3)}). Use the same settings."
        )
    return trials


def warn_of_empty(trials: TrialValues, outcome: str) -> None:
    """Give one warning for all the trials that have no row."""
    empty = trials.sizes == 0
    if empty.any():
        warn(
            "trials_without_events",
            f"No saccade (or other event) was found in {empty.sum():,} of "
            f"{counted(len(trials), 'trial')}, which will get {outcome}. "
            f"{trials.describe(int(empty.argmax()))} is the first. Pool more stimuli per trial "
            "(n_stimuli=), or try another detector.",
        )
