"""Enrol people without training again, then verify and identify them."""

import warnings
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._checks import check_number
from .._text import listing
from ..containers import Membership, Trials, as_trials, offsets_from
from ..exceptions import LeakageWarning
from ..models import (
    check_labels,
    encode_labels,
    labelled_recordings,
    make_saccade_pipeline,
    two_class_form,
)
from ._matching import Floats, match_scores, threshold_for


class Gallery(ClassifierMixin, BaseEstimator):
    """Keep one template per person, and match probes against them.

    `fit` learns from some people what tells people apart, and enrols them. `enrol` adds others,
    with no training. After `calibrate`, `verify` tests a claimed name, and `identify` gives a name
    or "none of these". A score is a cosine similarity, in standard deviations above the
    similarities to the training people; it does not depend on who else is enrolled.

    Parameters
    ----------
    embedding : transformer, optional
        Maps trials of gaze samples to vectors around zero, and a trial without evidence to zero.
        By default `make_saccade_pipeline`. Wrap a fitted one in ``FrozenEstimator``.
    false_accept_rate : float, default=0.01
        The share of false claims that `verify` may accept, and the share of strangers' probes
        that `identify` may give a name. It can be changed without fitting or calibrating again.

    Attributes
    ----------
    embedding_ : transformer
        The fitted clone.
    templates_ : dict
        Each enrolled person's vector, by name, in sorted order.
    cohort_ : dict
        The same for the training people, against whom scores are standardised.
    calibration_ : tuple of two ndarrays, or None
        The vectors and the names of the probes given to `calibrate`.

    Examples
    --------
    >>> import skgaze as sg
    >>> data = sg.datasets.simulate_observers(n_observers=8, n_stimuli=8, random_state=0)
    >>> known, new = data.query("observer < 'sim6'"), data.query("observer >= 'sim6'")
    >>> gallery = sg.Gallery().fit(known, known.metadata["observer"])
    >>> X, y = sg.make_trials(new, n_stimuli=None, n_blocks=2)
    >>> gallery = gallery.enrol(X[X.blocks == 0], y[X.blocks == 0])
    >>> gallery.predict(X[X.blocks == 1]).tolist()
    ['sim6', 'sim7']
    """

    def __init__(self, embedding: Any = None, *, false_accept_rate: float = 0.01) -> None:
        self.embedding = embedding
        self.false_accept_rate = false_accept_rate

    @property
    def classes_(self) -> NDArray[Any]:
        """The enrolled names, sorted."""
        return np.array(list(self.templates_))

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the embedding, and enrol the training people alone.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Gaze samples of at least two people. More people give a better embedding.
        y : array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        self
            The estimator.
        """
        self._rate()
        embedding = make_saccade_pipeline() if self.embedding is None else clone(self.embedding)
        if not hasattr(embedding, "transform"):
            raise TypeError(
                f"embedding must have a transform method, as make_saccade_pipeline() has; got "
                f"{embedding!r}."
            )
        self.embedding_ = embedding.fit(X, y)
        # The embedding has already warned of people without evidence.
        self.cohort_ = {name: v for name, v in self._templates(X, y).items() if v.any()}
        if len(self.cohort_) < 2:
            raise ValueError("Gallery needs at least two people to train on; y has one class.")
        self.templates_ = dict(self.cohort_)
        self.calibration_: tuple[Floats, NDArray[Any]] | None = None
        return self

    def enrol(self, X: Any, y: ArrayLike) -> Self:
        """Add people, with no training. A name that is already enrolled gets the new template.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Gaze samples. A person's template pools all their recordings, each once.
        y : array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        self
            The estimator.
        """
        check_is_fitted(self)
        templates = self._templates(X, y)
        if empty := [name for name, vector in templates.items() if not vector.any()]:
            raise ValueError(
                f"The recordings of {listing(empty)} hold no saccade, so nobody was enrolled. "
                "Give longer recordings, or leave those people out."
            )
        if len({isinstance(name, str) for name in self.templates_ | templates}) > 1:
            raise TypeError("The enrolled names must be all text or all numbers; convert y.")
        self.templates_ = dict(sorted((self.templates_ | templates).items()))
        return self

    def remove(self, names: ArrayLike | None = None) -> Self:
        """Delete people's templates. What was learned from their data stays.

        Parameters
        ----------
        names : name or array-like, optional
            Who to remove; by default everyone.

        Returns
        -------
        self
            The estimator.
        """
        check_is_fitted(self)
        gone = set(self.classes_ if names is None else self.classes_[self._columns(names)])
        self.templates_ = {name: v for name, v in self.templates_.items() if name not in gone}
        return self

    def calibrate(self, X: Any, y: ArrayLike) -> Self:
        """Keep probes to act as impostors, from which the thresholds follow.

        Each is an impostor to every template but its own. The thresholds then keep up with
        `enrol`, `remove` and `false_accept_rate`.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Probes as long as those to come, that do not overlap, of many people whom the
            embedding was not trained on. They may be enrolled.
        y : array-like of shape (n_trials,)
            Each probe's person.

        Returns
        -------
        self
            The estimator.
        """
        vectors = self._embed(X)
        names = check_labels(y, len(vectors))
        if trained := [name for name in pd.unique(names) if name in self.cohort_]:
            warnings.warn(
                f"The embedding was trained on {listing(trained)}, who match others less than "
                "strangers do, so false accepts will be above false_accept_rate. Calibrate on "
                "other people.",
                LeakageWarning,
                stacklevel=2,
            )
        self.calibration_ = vectors, names.copy()
        return self

    def threshold(self, per: Literal["claim", "search"] = "claim") -> float:
        """Give the score that a match must exceed.

        Parameters
        ----------
        per : {"claim", "search"}, default="claim"
            Whether `false_accept_rate` holds for one false claim, as in `verify`, or for a
            stranger's best score over the whole gallery, as in `identify`. The second threshold
            is higher, and rises as the gallery grows.

        Returns
        -------
        float
            The threshold.
        """
        if per not in ("claim", "search"):
            raise ValueError(f'per must be "claim" or "search"; got {per!r}.')
        check_is_fitted(self)
        if self.calibration_ is None:
            raise NotFittedError(
                "This Gallery has no threshold yet. Call calibrate(X, y) with probes of people "
                "whom it was not trained on."
            )
        vectors, names = self.calibration_
        scores = self._match(vectors)
        scores[~vectors.any(axis=1)] = -np.inf
        false = pd.Index(self.classes_).get_indexer(names)[:, None] != np.arange(scores.shape[1])
        if per == "claim" or not false.any():
            return threshold_for(scores[false], self._rate(), "false claims")
        usable = false.any(axis=1)
        best = np.where(false, scores, -np.inf).max(axis=1)[usable]
        # An enrolled impostor tries one template fewer than a stranger will.
        return threshold_for(best, self._rate() * false[usable].mean(), "impostor probes")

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
        return self._claimed(self._embed(X), claims)

    def verify(self, X: Any, claims: ArrayLike) -> NDArray[np.bool_]:
        """Accept or reject each claim, at ``threshold("claim")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes. One with no saccade is rejected.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.

        Returns
        -------
        ndarray of shape (n_trials,)
            True where the claim is accepted.
        """
        threshold, vectors = self.threshold("claim"), self._embed(X)
        return (self._claimed(vectors, claims) > threshold) & vectors.any(axis=1)

    def identify(self, X: Any) -> NDArray[np.object_]:
        """Name the best match, if it passes ``threshold("search")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes, which may be of strangers.

        Returns
        -------
        ndarray of shape (n_trials,)
            The names, and None for "none of these" and for a probe with no saccade.
        """
        threshold, vectors = self.threshold("search"), self._embed(X)
        scores = self._match(vectors)
        names = self.classes_.astype(object)[scores.argmax(axis=1)]
        names[(scores.max(axis=1) <= threshold) | ~vectors.any(axis=1)] = None
        return names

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
        scores = self._match(self._embed(X))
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
            requires: half the second's lead. `rank` and `score_claims` always give the scores.
        """
        return two_class_form(self._match(self._embed(X)))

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
        best = self._match(self._embed(X)).argmax(axis=1)
        return self.classes_[best]

    def _rate(self) -> float:
        return check_number(self.false_accept_rate, "false_accept_rate", 0, 1)

    def _embed(self, X: Any) -> Floats:
        check_is_fitted(self)
        return check_array(self.embedding_.transform(X), input_name="embedding")

    def _templates(self, X: Any, y: ArrayLike) -> dict[Any, Floats]:
        trials = as_trials(X)
        y = [y] * len(trials) if isinstance(y, str | int) else y
        names, codes = encode_labels(y, len(trials))
        owners, recordings = labelled_recordings(trials.membership, codes)
        people = Trials(
            trials.recordings, Membership(offsets_from(np.bincount(owners)), recordings)
        )
        return dict(zip(names.tolist(), self._embed(people), strict=True))

    def _match(self, vectors: Floats) -> Floats:
        if not self.templates_:
            raise ValueError("Nobody is enrolled; call enrol(X, y) first.")
        templates, cohort = (np.array(list(d.values())) for d in (self.templates_, self.cohort_))
        return match_scores(vectors, templates, cohort)

    def _columns(self, names: ArrayLike) -> NDArray[np.intp]:
        names = np.atleast_1d(names)
        columns = pd.Index(self.classes_).get_indexer(names)
        if (columns < 0).any():
            raise ValueError(
                f"Not enrolled: {listing(pd.unique(names[columns < 0]))}. The enrolled names are "
                f"{listing(self.classes_) or 'none'}; add others with enrol(X, y)."
            )
        return columns

    def _claimed(self, vectors: Floats, claims: ArrayLike) -> Floats:
        if np.ndim(claims):
            claims = check_labels(claims, len(vectors), "claims")
        return self._match(vectors)[np.arange(len(vectors)), self._columns(claims)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
