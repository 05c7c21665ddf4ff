"""The one runner: a model is trained fold by fold, and its held-out scores give a table's row."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._progress import progress_bar
from .._text import counted
from .._warnings import Note, held, release
from ..containers import TrialValues
from ..events import FixationRemover
from ..exceptions import NotEnoughEvidenceError
from ..model_selection import trial_column
from ..models.features import FixationNoise, SaccadeFeatures
from ..preprocessing import Resampler
from ..steps import DistributionFitter, GPDFitter, SaccadeAmplitudes, StepLengths, StepQuantiles
from ._intervals import Comparison, compare_models, confidence_interval
from ._measures import Measure, equal_error_rate, rank_k_accuracy

Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]  # The rows that train a model, and the rows that test it.
Measures = Mapping[str, Measure]

# The first that a model has is used. With two classes, decision_function gives only a difference.
WAYS_TO_SCORE = ("score_all", "decision_function", "predict_proba")
MEASURES: Measures = {"rank1": rank_k_accuracy, "eer": equal_error_rate}
# Named one by one, since a step that did learn would carry test data into training.
_LEARN_NOTHING = (
    *(Resampler, FixationRemover, SaccadeFeatures, FixationNoise),
    *(StepLengths, SaccadeAmplitudes, StepQuantiles, GPDFitter, DistributionFitter),
)


def score_matrix(estimator: Any, X: Any) -> pd.DataFrame:
    """Score each probe for each observer.

    Parameters
    ----------
    estimator : classifier
        Fitted, with ``score_all`` (as `Gallery` has), ``decision_function`` or ``predict_proba``.
    X : Trials, Recordings or array-like
        The probes.

    Returns
    -------
    DataFrame of shape (n_probes, n_observers)
        A higher score means a better match.

    See Also
    --------
    cross_val_score_matrix : Fits and scores fold by fold.
    """
    model = getattr(estimator, "best_estimator_", estimator)
    if hasattr(last_step(model), "score_all"):  # A pipeline does not pass this method on.
        model, X = split_off_last(model, X)
    if not (ways := [way for way in WAYS_TO_SCORE if hasattr(model, way)]):
        raise TypeError(
            f"{type(model).__name__} gives no scores. Use a classifier with decision_function or "
            "predict_proba."
        )
    scores = np.asarray(getattr(model, ways[0])(X), dtype=float)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    columns = pd.Index(estimator.classes_, name="observer")
    return pd.DataFrame(scores, columns=columns).rename_axis("probe")


def last_step(model: Any) -> Any:
    """Find the estimator that gives a model's answers."""
    model = getattr(model, "best_estimator_", model)
    return model[-1] if isinstance(model, Pipeline) else model


def split_off_last(model: Any, X: Any) -> tuple[Any, Any]:
    """Give a fitted model's last step, and X as that step sees it."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Pipeline):
        return model, X
    return model[-1], model[:-1].transform(X) if len(model) > 1 else X


@dataclass(frozen=True, eq=False)
class Model:
    """An estimator for each fold, after steps that learn nothing and so run once for all folds."""

    estimator: Any
    name: str = ""  # For errors.
    steps: tuple[Any, ...] = ()  # Transformers, or plain functions.
    skips_empty: bool = False  # A trial without events is a miss, and is not trained on.

    @classmethod
    def of(cls, estimator: Any, name: str = "", *, skips_empty: bool = False) -> Self:
        """Take from the start of a pipeline the steps that learn nothing."""
        steps = []
        if type(estimator) is Pipeline:
            first = (step for _, step in estimator.steps[:-1])
            steps = list(takewhile(lambda step: type(step) in _LEARN_NOTHING, first))
            estimator = estimator[len(steps) :]
        return cls(estimator, name, tuple(steps), skips_empty)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say which model an error is about."""
        try:
            yield
        except (ValueError, TypeError) as error:
            if not self.name:
                raise
            if isinstance(error, NotEnoughEvidenceError):
                message = f"The model {self.name!r}: {error}"
                raise NotEnoughEvidenceError(message, error.needed) from error
            hint = " (It gets gaze samples, so its first steps must turn them into features.)"
            takes_tables = not self.steps and get_tags(self.estimator).input_tags.two_d_array
            raise ValueError(
                f"The model {self.name!r} failed on these trials: {error}{hint * takes_tables}"
            ) from error


@dataclass(eq=False)
class LabelledGaze:
    """Trials or recordings with their labels. It remembers the features that it gave."""

    X: Any
    y: NDArray[Any]
    _known: dict[tuple[Any, ...], tuple[Any, bool]] = field(default_factory=dict, init=False)

    def relabelled(self, y: NDArray[Any]) -> Self:
        """Give the same gaze and features other labels."""
        other = copy.copy(self)
        other.y = y
        return other

    def features(self, model: Model, wanted: Rows, *, training: bool = False) -> tuple[Any, Rows]:
        """Give what a model's first steps make of these trials, and the rows that are left.

        For training the steps may give more, such as degraded copies.
        """
        # Models share a first step, such as the detector. Later outputs are too large to keep.
        for steps in [s for s in self._known if len(s) > 1 and s != model.steps[: len(s)]]:
            del self._known[steps]
        X, rows = self.X, np.arange(len(self.y))
        for depth, step in enumerate(model.steps, start=1):
            steps = model.steps[:depth]
            if steps not in self._known or training > self._known[steps][1]:
                self._known[steps] = _applied(step, X, training), training
            X = self._known[steps][0]
            if model.skips_empty and isinstance(X, TrialValues):
                X, rows = X[X.sizes > 0], rows[X.sizes > 0]
                left = self.y[np.intersect1d(rows, wanted)]
                if not len(rows) or (training and len(set(left)) < 2):
                    raise NotEnoughEvidenceError(
                        f"Too few steps or events: {len(rows):,} of "
                        f"{counted(len(self.y), 'probe')} have enough, which leaves a fold with "
                        "fewer than two observers to train on. Check the unit and the rate, or try "
                        "another detector."
                    )
        wanted = wanted[np.isin(wanted, rows)]
        return _safe_indexing(X, rows.searchsorted(wanted)), wanted


def _applied(step: Any, X: Any, training: bool) -> Any:
    if callable(step):
        return step(X)
    return clone(step).fit_transform(X) if training else clone(step).fit(X).transform(X)


class Scored(NamedTuple):
    """A model's scores, indexed by the probes' rows in the gaze. Unscored probes have NaN."""

    labels: NDArray[Any]  # Of all rows of the gaze, as are the observers.
    observers: Any
    chance: float
    scores: pd.DataFrame
    ratios: pd.DataFrame | None = None  # Log-likelihood ratios, if the model is calibrated.

    @property
    def y(self) -> NDArray[Any]:
        """The probes' labels."""
        return self.labels[self.scores.index]

    @property
    def rank1(self) -> float:
        """The share of the probes that are named."""
        return rank_k_accuracy(self.y, self.scores)

    def row(self, measures: Measures = MEASURES, **options: Any) -> dict[str, Any]:
        """Give each measure with its interval. The options are for `confidence_interval`."""
        row = {"n_probes": len(self.scores), "chance": self.chance}
        for name, measure in measures.items():
            value = low = high = np.nan
            if (table := self._table_for(name)) is not None:
                y, observers = self.labels[table.index], self.observers[table.index]
                value = measure(y, table)
                low, high = confidence_interval(measure, y, table, observers=observers, **options)
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return row

    def minus(
        self, other: Self, measures: Measures = MEASURES, **options: Any
    ) -> Iterator[tuple[str, Comparison]]:
        """Compare with another model on that one's probes, by each measure that both have."""
        for name, measure in measures.items():
            ours, theirs = self._table_for(name), other._table_for(name)
            if ours is not None and theirs is not None:
                y, observers = other.labels[theirs.index], other.observers[theirs.index]
                pair = ours.loc[theirs.index], theirs
                yield name, compare_models(measure, y, *pair, observers=observers, **options)

    def _table_for(self, measure: str) -> pd.DataFrame | None:
        if measure == "rank1":  # A stranger has no rank.
            return self.scores[pd.Index(self.y).isin(self.scores.columns)]
        return self.ratios if measure == "cllr" else self.scores


class Trained(NamedTuple):
    """A model's estimator for each fold, with the rows that test it."""

    model: Model
    estimators: Sequence[Any]
    tests: Sequence[Rows]
    classes: NDArray[Any]
    unseen: bool = False  # Each fold has people of its own, who compete among themselves only.

    def score_matrix(self, probes: LabelledGaze) -> pd.DataFrame:
        """Score each fold's probes that its estimator can take, for those whom it knows."""
        tables = []
        for estimator, test in zip(self.estimators, self.tests, strict=True):
            X, rows = probes.features(self.model, test)
            if len(rows):
                tables.append(score_matrix(estimator, X).set_axis(pd.Index(rows, name="probe")))
        if not tables:
            raise NotEnoughEvidenceError("No held-out gaze gives a probe that can be scored.")
        return pd.concat(tables).sort_index().sort_index(axis="columns")

    def score(self, probes: LabelledGaze) -> Scored:
        """Score all these probes for everyone in the training gaze."""
        with self.model.blamed():
            scores = self.score_matrix(probes)
        scores = scores.reindex(index=np.sort(np.concatenate(self.tests)), columns=self.classes)
        chance = 1 / len(self.classes)
        if self.unseen:
            chances = [1 / len(estimator.classes_) for estimator in self.estimators]
            chance = np.average(chances, weights=[len(test) for test in self.tests])
        return Scored(probes.y, trial_column(probes.X, "observer"), chance, scores)


def train(
    model: Model,
    gaze: LabelledGaze,
    folds: Iterable[Fold],
    n_jobs: int | None = None,
    *,
    progress: bool = False,
) -> Trained:
    """Fit a clone of the model's estimator on each fold."""
    trains, tests = zip(*folds, strict=True)
    shown = progress_bar(progress, trains, unit="fold", delay=1)
    parts = (gaze.features(model, rows, training=True) for rows in shown)
    with model.blamed():
        fitted = Parallel(n_jobs)(delayed(_fit)(model.estimator, X, gaze.y[i]) for X, i in parts)
    release(note for _, notes in fitted for note in notes)
    return Trained(model, [estimator for estimator, _ in fitted], tests, np.unique(gaze.y))


def _fit(estimator: Any, X: Any, y: NDArray[Any]) -> tuple[Any, list[Note]]:
    """Also give the warnings, which a worker leaves for its parent to show."""
    with held() as notes:
        return clone(estimator).fit(X, y), notes
