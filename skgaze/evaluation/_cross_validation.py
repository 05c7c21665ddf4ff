"""Score trials that training held out: new gaze of known people, or people whom it did not see."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length

from .._text import UNSEEN_PEOPLE, counted, listing
from .._warnings import silenced, warn
from ..containers import Recordings, Trials, unwrap_handles
from ..exceptions import LeakageWarning, NotEnoughEvidenceError
from ..model_selection import BaseDisjointSplit, DisjointKFold, inseparable_parts, trial_column
from ._measures import LOWER_IS_BETTER, Measure, rank_k_accuracy
from ._runner import (
    Fold,
    LabelledGaze,
    Model,
    Trained,
    last_step,
    score_matrix,
    split_off_last,
    train,
)


def cross_val_score_matrix(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Score each trial with the model of the fold that held it out.

    Parameters
    ----------
    estimator : classifier
        With ``decision_function`` or ``predict_proba``.
    X : Trials, Recordings or array-like
        The trials.
    y : array-like of shape (n_trials,)
        Their observers.
    cv : splitter or iterable of splits, default=DisjointKFold(5)
        It must test each trial once.
    groups : array-like of shape (n_trials,), optional
        For the splitter.
    n_jobs : int, optional
        The number of folds to fit at once.

    Returns
    -------
    DataFrame of shape (n_trials, n_observers)
        In the order of `X`. NaN where a fold had no training trial of that observer.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=3, random_state=0)
    >>> X, y = sg.make_trials(recordings)
    >>> sg.evaluation.cross_val_score_matrix(sg.make_gpd_pipeline(), X, y).shape
    (15, 3)
    """
    gaze = LabelledGaze(X, np.ravel(y))
    folds = folds_of(cv, gaze, groups)
    if sorted(row for _, test in folds for row in test) != list(range(len(gaze.y))):
        raise ValueError("cv must test each trial exactly once, as DisjointKFold does.")
    return train(Model(estimator), gaze, folds, n_jobs).score_matrix(gaze)


def folds_of(cv: Any, gaze: LabelledGaze, groups: ArrayLike | None = None) -> list[Fold]:
    """Draw a splitter's folds as positions, and refuse those in which nobody can be named."""
    X, y, rows = gaze.X, gaze.y, np.arange(len(gaze.y))
    check_consistent_length(X, y)
    splits = check_cv(DisjointKFold() if cv is None else cv, y, classifier=True).split(X, y, groups)
    folds = [(rows[np.asarray(training)], rows[np.asarray(test)]) for training, test in splits]
    if not any(pd.Index(y[test]).isin(y[training]).any() for training, test in folds):
        raise ValueError(f"No label of a test fold occurs in its training fold. {UNSEEN_PEOPLE}")
    return folds


def measure_scorer(
    measure: Measure, *, greater_is_better: bool | None = None, **keywords: Any
) -> Callable[[Any, Any, ArrayLike], float]:
    """Make a ``scoring`` for ``GridSearchCV`` and ``cross_val_score`` from a measure.

    Unlike ``sklearn.metrics.make_scorer``, it copes with folds that lack some observers.

    Parameters
    ----------
    measure : callable
        ``(y_true, scores) -> float``, such as `rank_k_accuracy` or `equal_error_rate`.
    greater_is_better : bool, optional
        If false, the measure is negated. By default the error rates and the costs are.
    **keywords : dict
        For the measure, such as ``k=5``.

    Returns
    -------
    callable
        ``(estimator, X, y) -> float``.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skgaze.evaluation import measure_scorer, rank_k_accuracy
    >>> X, y = [[0], [1], [2]], ["a", "b", "c"]
    >>> measure_scorer(rank_k_accuracy, k=2)(LogisticRegression().fit(X, y), X, y)
    1.0
    """
    return partial(_score, partial(measure, **keywords), sign_of(measure, greater_is_better))


def sign_of(measure: Measure, greater_is_better: bool | None) -> int:
    """Give the factor after which a greater value is better."""
    if greater_is_better is None:
        plain = measure.func if isinstance(measure, partial) else measure
        greater_is_better = plain not in LOWER_IS_BETTER
    return 1 if greater_is_better else -1


def _score(measure: Measure, sign: int, estimator: Any, X: Any, y: ArrayLike) -> float:
    with silenced("reversed_scores"):  # A poor fold is no sign of distances.
        return sign * measure(y, score_matrix(estimator, X))


class UnseenPeople(BaseDisjointSplit):
    """Train a `Gallery` on some people, then enrol and probe the others.

    Pass it as ``cv``, together with its `scorer` as ``scoring``. Each fold holds some people out
    of training. Those alone are then enrolled from a part of their data, and probed with the
    rest. So chance is one in the people of a fold. Someone with a single part is enrolled, and
    never probed.

    Parameters
    ----------
    n_splits : int, default=3
        The number of folds. In sorted order, person ``i`` is held out in fold ``i % n_splits``.
    disjoint : {"session", "stimulus", "window"}, optional
        What enrolment and probes may not share. By default, the blocks that the trials were drawn
        in. For plain `Recordings` it is the session if people have several, or else the stimulus.
    rotate : bool, default=False
        If false, each person is enrolled from their first part, in sorted order, and probed with
        all later ones. If true, each part is probed in turn, after enrolment from all the others.

    See Also
    --------
    skgaze.DisjointKFold : Tests on new data of the people whom training saw.

    Examples
    --------
    >>> import skgaze as sg
    >>> from sklearn.model_selection import cross_val_score
    >>> recordings = sg.datasets.simulate_observers(8, 3, n_sessions=2, random_state=0)
    >>> X, y = sg.make_trials(recordings, disjoint="session")
    >>> protocol = sg.UnseenPeople(2)
    >>> cross_val_score(sg.Gallery(), X, y, cv=protocol, scoring=protocol.scorer()).shape
    (2,)
    """

    def __init__(
        self, n_splits: int = 3, *, disjoint: str | None = None, rotate: bool = False
    ) -> None:
        super().__init__(n_splits, disjoint=disjoint)
        self.rotate = rotate

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Generate the indices of the training people's trials and of the others'.

        Parameters
        ----------
        X : Trials or Recordings
            The trials.
        y : array-like of shape (n_trials,), optional
            Each trial's person; by default the metadata's observer.
        groups : object
            Ignored.

        Yields
        ------
        train, test : ndarray
            The indices of one fold.
        """
        X = _with_metadata(X)
        y = trial_column(X, "observer") if y is None else y
        check_consistent_length(X, y)
        people, names = pd.factorize(np.asarray(y), sort=True)
        if len(names) < 2 * self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds of unseen people need at least {2 * self.n_splits} people, "
                f"two to tell apart in each; y names {counted(len(names), 'person', 'people')}."
            )
        for fold in range(self.n_splits):
            held_out = people % self.n_splits == fold
            self._probed_rounds(X[held_out], people[held_out])  # Fails before any training.
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def scorer(
        self,
        measure: Measure = rank_k_accuracy,
        *,
        greater_is_better: bool | None = None,
        **keywords: Any,
    ) -> Callable[[Any, Any, ArrayLike], float]:
        """Make the ``scoring`` that enrols and probes the people of a test fold.

        Parameters
        ----------
        measure, greater_is_better, **keywords
            As for `skgaze.evaluation.measure_scorer`.

        Returns
        -------
        callable
            ``(gallery, X, y) -> float``.
        """
        sign = sign_of(measure, greater_is_better)
        return partial(self._score, partial(measure, **keywords), sign)

    def _score(self, measure: Measure, sign: int, gallery: Any, X: Any, y: ArrayLike) -> float:
        with silenced("reversed_scores"):  # A poor fold is no sign of distances.
            return sign * measure(*self.score_matrix(gallery, X, y))

    def score_matrix(self, gallery: Any, X: Any, y: ArrayLike) -> tuple[NDArray[Any], pd.DataFrame]:
        """Enrol and probe people in a copy of a fitted gallery.

        Parameters
        ----------
        gallery : Gallery
            Fitted on other people. It may be the last step of a pipeline, or inside a search.
        X : Trials or Recordings
            The trials of the people to enrol and probe.
        y : array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        y_true : ndarray of shape (n_probes,)
            The person of each probe.
        scores : DataFrame of shape (n_probes, n_people)
            Indexed by each probe's position in `X`.
        """
        check_consistent_length(X, y)
        gaze = LabelledGaze(_with_metadata(X), np.asarray(y))
        given = Trained(Model(gallery), [gallery], [np.arange(len(gaze.y))], gaze.y)
        scores = self._enrolled(given, gaze).score_matrix(gaze)
        return gaze.y[scores.index], scores

    def cross_val_score_matrix(
        self, gallery: Any, X: Any, y: ArrayLike, *, n_jobs: int | None = None
    ) -> tuple[NDArray[Any], pd.DataFrame]:
        """Run all folds, and give their scores in one matrix, for intervals and plots.

        Parameters
        ----------
        gallery : Gallery
            It is cloned and fitted for each fold.
        X : Trials or Recordings
            The trials of all people.
        y : array-like of shape (n_trials,)
            Each trial's person.
        n_jobs : int, optional
            The number of folds to fit at once.

        Returns
        -------
        y_true, scores
            As from `score_matrix`. A probe has NaN for the people of other folds, which the
            measures do not count.
        """
        gaze = LabelledGaze(_with_metadata(X), np.asarray(y))
        trained = train(Model(gallery), gaze, self.split(X, y), n_jobs)
        scores = self._enrolled(trained, gaze).score_matrix(gaze)
        return gaze.y[scores.index], scores

    def _enrolled(self, trained: Trained, gaze: LabelledGaze) -> Trained:
        """Enrol each fold's test people from a part of their gaze, and leave the rest to probe."""
        galleries, probes = [], []
        for gallery, test in zip(trained.estimators, trained.tests, strict=True):
            for probed in self._probed_rounds(gaze.X[test], gaze.y[test]):
                X, rows = gaze.features(trained.model, test[~probed], training=True)
                galleries.append(with_enrolled(gallery, X, gaze.y[rows]))
                probes.append(test[probed])
            known = {*gallery.classes_, *training_people(gallery, X, gaze.y[rows])}
            if seen := sorted(set(gaze.y[test]) & known):
                warn(
                    "known_people",
                    f"The gallery already knows {listing(seen)}, so the score will be too high for "
                    "unseen people. Pass the protocol as cv too.",
                    LeakageWarning,
                )
        return trained._replace(estimators=galleries, tests=probes, unseen=True)

    def _probed_rounds(
        self, X: Recordings | Trials, people: NDArray[Any]
    ) -> list[NDArray[np.bool_]]:
        """Mark the probes among a test fold's trials, given each trial's person.

        There is one mask, or with ``rotate`` one for each part. The other trials are enrolled from.
        """
        codes, disjoint = inseparable_parts(X, self.disjoint or _default_split(X))
        by_person = pd.Series(codes).groupby(people)
        several = by_person.transform("nunique").to_numpy() > 1
        if not several.any():
            raise ValueError(
                f"Nobody has two sets of trials without a shared {disjoint}, one to enrol from and "
                f"one to probe with. Draw them with make_trials(..., disjoint={disjoint!r}), from "
                "data in which people have several."
            )
        if self.rotate:
            return [several & (codes == code) for code in np.unique(codes[several])]
        return [codes > by_person.transform("min").to_numpy()]


def _default_split(X: Recordings | Trials) -> str | None:
    if not isinstance(X, Recordings) or "session" not in X.metadata:
        return None
    return "session" if X.metadata.groupby("observer")["session"].nunique().max() > 1 else None


def _with_metadata(X: Any) -> Recordings | Trials:
    X = unwrap_handles(X)
    if not isinstance(X, Recordings | Trials):
        raise TypeError(
            f"UnseenPeople reads sessions and stimuli from Trials or Recordings; got "
            f"{type(X).__name__}."
        )
    return X


def training_people(model: Any, X: Any, people: NDArray[Any]) -> set[Any]:
    """Give those of these trials' people whom a fitted model has learned from."""
    if not hasattr(last_step(model), "was_trained_on"):  # That outlasts their removal.
        return set(people) & set(last_step(model).classes_)
    gallery, X = split_off_last(model, X)
    return set(people[gallery.was_trained_on(X, people)])


def with_enrolled(model: Any, X: Any, people: NDArray[Any]) -> Any:
    """Copy the model, with these people alone enrolled: all who give it enough evidence."""
    model = copy.deepcopy(getattr(model, "best_estimator_", model))
    gallery, X = split_off_last(model, X)
    if not hasattr(gallery, "enrol"):
        raise TypeError(
            f"{type(gallery).__name__} cannot enrol people. Wrap the pipeline in a gallery, as in "
            "skgaze.Gallery(pipeline)."
        )
    try:
        gallery.remove().enrol(X, people)
    except NotEnoughEvidenceError as error:
        enough = ~np.isin(people, list(error.needed))
        if enough.all() or not enough.any():
            raise
        warn(
            "not_enrolled",
            f"Too little evidence to enrol {listing(error.needed)}, whose probes count as errors.",
        )
        gallery.enrol(X[enough], people[enough])
    return model
