"""The answers of a gallery that need no threshold."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._text import UNSEEN_PEOPLE
from ..models import check_labels, two_class_form
from ._matching import Floats
from ._roster import Roster


class Ranker(ClassifierMixin, Roster):
    """Scores probes against the templates, and puts the candidates in order."""

    def score_all(self, X: Any) -> Floats:
        """Score each probe against everyone enrolled, in one column each, however many they are.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials, n_enrolled)
            In the order of `classes_`, and higher for a better match.
        """
        vectors = self._embed(X).vectors
        return self._matcher().scores(vectors)

    def score_claims(self, X: Any, claims: ArrayLike) -> Floats:
        """Score each probe against the person that it claims to be.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.

        Returns
        -------
        ndarray of shape (n_trials,)
            Higher for a better match.
        """
        scores = self.score_all(X)
        return scores[np.arange(len(scores)), self._claimed_columns(claims, len(scores))]

    def rank(self, X: Any, k: int | None = None) -> pd.DataFrame:
        """List each probe's candidates, best first.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        k : int, optional
            The most candidates for a probe; by default all.

        Returns
        -------
        DataFrame
            ``observer`` and ``score``, indexed by ``probe`` (from 0) and ``rank`` (from 1).
        """
        if k is not None:
            check_scalar(k, "k", Integral, min_val=1)
        scores = self.score_all(X)
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        places = [range(len(order)), range(1, order.shape[1] + 1)]
        return pd.DataFrame(
            {
                "observer": self.classes_[order].ravel(),
                "score": np.take_along_axis(scores, order, axis=1).ravel(),
            },
            index=pd.MultiIndex.from_product(places, names=["probe", "rank"]),
        )

    def decision_function(self, X: Any) -> Floats:
        """Score each probe against everyone enrolled.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials, n_enrolled) or (n_trials,)
            In the order of `classes_`. With two enrolled it is one column, as scikit-learn
            requires: half the second's lead. `score_all` always gives the scores.
        """
        return two_class_form(self.score_all(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Name the best match, however poor. `identify` can also answer "none of these".

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials,)
            The names.
        """
        best = self.score_all(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the share of probes whose best match is right.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        y : array-like of shape (n_trials,)
            Each probe's person. At least one must be enrolled.
        sample_weight : array-like of shape (n_trials,), optional
            Each probe's weight.

        Returns
        -------
        float
            The rank-1 accuracy.
        """
        check_is_fitted(self)
        if self.templates_ and self.templates_.keys().isdisjoint(np.ravel(y).tolist()):
            raise ValueError(
                f"None of these people is enrolled, so none can be named. {UNSEEN_PEOPLE}"
            )
        return super().score(X, y, sample_weight)

    def _claimed_columns(self, claims: ArrayLike, n_probes: int) -> NDArray[np.intp]:
        if np.ndim(claims):
            claims = check_labels(claims, n_probes, "claims")
        return np.broadcast_to(self._columns(claims), n_probes)
