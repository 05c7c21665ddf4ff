"""The base of the steps that work on ragged data."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, TransformerTags

from ._watchers import LeakWatcher
from .containers import Recordings, Trials, as_recordings_or_trials


def mark_ragged_and_stateless(tags: Tags) -> Tags:
    """Tag a transformer that takes no 2-D array and works without ``fit``."""
    tags.requires_fit = False
    tags.input_tags.two_d_array = False
    tags.transformer_tags = TransformerTags(preserves_dtype=[])
    return tags


def change_recordings(X: Any, change: Callable[[Recordings], Recordings]) -> Recordings | Trials:
    """Change the recordings that X uses, and keep trials as trials."""
    X = as_recordings_or_trials(X)
    if isinstance(X, Recordings):
        return change(X)
    X = X.compact()
    return Trials(change(X.recordings), X.membership)


class _RaggedStep:
    """A step that takes ragged input and learns nothing from it."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Look up any plugin by its name, and note what later data must match. Nothing is learned.

        Parameters
        ----------
        X : Trials, Recordings, TrialValues or list of arrays
            The training trials, as for `transform`.
        y : None
            Ignored.

        Returns
        -------
        self
            The estimator.
        """
        self._fit(X)
        return self

    def _fit(self, X: Any) -> None:
        """Set the fitted attributes, if the step has any."""

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output's columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The names. Gaze and lengths count as one ragged column.
        """
        return np.array(self._feature_names(), dtype=object)

    def _feature_names(self) -> Sequence[str]:
        return ["gaze"]

    def __sklearn_tags__(self) -> Tags:
        return mark_ragged_and_stateless(super().__sklearn_tags__())  # type: ignore[misc]


class RaggedTransformer(_RaggedStep, BaseEstimator):
    """A stateless step from ragged input to ragged output.

    It does not inherit ``TransformerMixin``, which would wrap the output in a DataFrame.
    """

    def transform(self, X: Any) -> Any:
        """Transform each trial."""
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, then transform.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays
            As for `transform`.
        y : None
            Ignored.

        Returns
        -------
        Trials, Recordings or TrialValues
            As for `transform`.
        """
        return self.fit(X, y).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a whole pipeline can be set: ragged output has no table form.

        Parameters
        ----------
        transform : str, optional
            Ignored.

        Returns
        -------
        self
            The estimator.
        """
        return self


class TrialSummarizer(LeakWatcher, _RaggedStep, TransformerMixin, BaseEstimator):
    """A stateless step from ragged input to a table with one row per trial."""

    def _fit(self, X: Any) -> None:
        self._remember_training(X)
