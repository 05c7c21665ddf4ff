"""The models that try to name people, and the ways to use them on altered gaze."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._text import listing
from .._warnings import warn
from ..containers import Trials, TrialValues
from ..evaluation import WAYS_TO_SCORE, Fold, Model, Scored, train
from ..events import FixationRemover, event_table
from ..exceptions import NotEnoughEvidenceError
from ..gallery import Gallery
from ..models import (
    KernelDiscriminant,
    PooledClassifier,
    make_noise_pipeline,
    make_saccade_pipeline,
)
from ..preprocessing import ASSUMED_RATE, Degrader
from ..steps import make_gpd_pipeline
from ._folds import Probes

FEW_PROBES = 60  # On so many, in two folds at most, many forms of the gaze can be tested.
_MOST_OBSERVERS_FOR_SVC = 200  # One machine for each costs the square of the people.
# A wider average blunts the saccades, and a narrower one leaves the noise.
_SMOOTHING_MS, _FEWEST_SMOOTHED = 20.0, 2
_AUDIT_NAMES = ("noise", "shuffled", "resampled", "smoothed")
_TITLES = {
    "saccades": "Saccade dynamics",
    "gpd": "The GPD chain",
    "pretrained": "The pretrained model",
    "timing": "Fixation timing and position",
}
_COLUMNS = ("duration", "previous_duration", "in_x", "in_y", "out_x", "out_y", "x", "y", "pause")
_ROUGH_DEGREE = {"deg": 1.0, "px": 35.0, "normalized": 0.025}
_LONGEST_SACCADE_MS = 80.0  # Shorter pauses count alike, so that no saccade's speed shows.


def model_title(name: str) -> str:
    """Name a built-in model. Any other keeps its name."""
    return _TITLES.get(name, name)


def checked_models(models: Any, reserved: Collection[str], *, embeds: bool) -> dict[str, Any]:
    """Refuse what gives no scores, before the long work. With `embeds`, a transformer will do."""
    if not isinstance(models, Mapping | None):
        raise TypeError(
            f"models must map names to estimators, as in {{'mine': pipeline}}; got "
            f"{type(models).__name__}."
        )
    methods = (*WAYS_TO_SCORE, "transform") if embeds else WAYS_TO_SCORE
    kinds = "a Gallery, a transformer, or a classifier" if embeds else "a scikit-learn classifier"
    for name, model in (models or {}).items():
        stem = str(name) if embeds else str(name).partition(":")[0]  # As in "smoothed:mine".
        if not isinstance(name, str) or not name.strip() or stem in reserved:
            taken = f" but {listing(map(repr, reserved))}" if reserved else ""
            raise ValueError(f"A model cannot be named {name!r}. Use any text{taken}.")
        is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
        if not (is_estimator and any(hasattr(model, method) for method in methods)):
            raise ValueError(
                f"The model {name!r} must be {kinds} with decision_function or predict_proba; got "
                f"{model!r}."
            )
    return dict(models or {})


class Identifiers:
    """The user's models and the built-in ones, by name. The latter share the detector's marks."""

    def __init__(self, detector: Any, metric: Any = "euclidean", models: Any = None) -> None:
        self.detector, self.metric, self._remover = detector, metric, FixationRemover(detector)
        self.users = checked_models(models, _AUDIT_NAMES, embeds=False)
        built_in = ["gpd"] if detector == "none" else ["saccades", "gpd"]
        self.compared = list(dict.fromkeys([*self.users, *built_in]))
        self.main = self.compared[0]

    def further(self, probes: Probes) -> list[str]:
        """Name the built-in models that this gaze allows, besides those that are compared."""
        if self.detector == "none":
            return []
        return ["pretrained", "timing"] if probes.has_degrees else ["timing"]

    def model(self, name: str, probes: Probes) -> Model:
        """Give the model of this name, as it suits so many observers."""
        if name in self.users:
            return Model.of(self.users[name], name)
        if name == "pretrained":
            return Model(_Pretrained(), name, (_embedded,))
        if name == "timing":
            steps = (partial(fixation_rows, detector=self.detector),)
            return Model(fixation_classifier(), name, steps, skips_empty=True)
        if name == "gpd":
            pipeline = make_gpd_pipeline(metric=self.metric)
        else:
            pipeline = make_noise_pipeline() if name == "noise" else make_saccade_pipeline()
        if name == "shuffled":
            # It is fitted many times, and labels that leak would reach it as well as the full one.
            pipeline.set_params(
                saccades__n_copies=0,
                pool__estimator__scale=StandardScaler(),
                pool__estimator__discriminant__n_components=100,
            )
        if name == "gpd" and len(np.unique(probes.y)) > _MOST_OBSERVERS_FOR_SVC:
            pipeline.set_params(svc=KernelDiscriminant(shrinkage=1))  # Its input is whitened.
            warn(
                "too_many_for_svc",
                f"With over {_MOST_OBSERVERS_FOR_SVC} observers, the GPD chain ends in a kernel "
                "discriminant, in place of one support vector machine for each observer.",
            )
        return Model.of(pipeline.set_params(fixations=self._remover), name, skips_empty=True)


def two_or_more_enrolled(gallery: Any) -> NDArray[Any]:
    """Give a gallery's people, and refuse one that has nobody to tell apart."""
    if len(gallery.classes_) < 2:
        raise NotEnoughEvidenceError("Fewer than two observers gave enough gaze to be enrolled.")
    return gallery.classes_


def _embedded(X: Trials) -> NDArray[np.object_]:
    """Embed each trial once, where enrolling would do so again in every fold."""
    additions = Gallery.pretrained()._additions_of(X, np.arange(len(X)))
    return np.array([additions[row] for row in range(len(X))], object)


class _Pretrained(BaseEstimator):
    """Adds each embedded trial to its person's template in `Gallery.pretrained`."""

    def fit(self, X: NDArray[np.object_], y: NDArray[Any]) -> Self:
        turns = pd.Series(y).groupby(y).cumcount().to_numpy()
        visits = [dict(zip(y[turns == n], X[turns == n], strict=True)) for n in np.unique(turns)]
        self.gallery_ = Gallery.pretrained()._with_additions(visits)
        self.classes_ = two_or_more_enrolled(self.gallery_)
        return self

    def score_all(self, X: NDArray[np.object_]) -> NDArray[np.float64]:
        return self.gallery_._scores_of_additions(list(X))


def fixation_rows(trials: Trials, detector: Any) -> TrialValues:
    """Describe only where each fixation between two others is, and how long it lasts.

    That is what any useful form of the data keeps, so it shows the risk that remains.
    """
    table = event_table(trials.recordings, detector)
    table = table[table["event"] == "fixation"]
    recording = table["recording"].to_numpy()
    ms = 1000 / np.nan_to_num(trials.recordings.sampling_rates, nan=ASSUMED_RATE)[recording]
    start, stop = (table[name].to_numpy() * ms for name in ("first_sample", "last_sample"))
    degree = _ROUGH_DEGREE[table["unit"].iloc[0]] if len(table) else 1
    places = table[["mean_x", "mean_y"]].to_numpy(float) / degree
    durations, jumps = np.log1p(stop - start), np.arcsinh(np.diff(places, axis=0))
    pauses = np.log(np.maximum(start[2:] - stop[1:-1], _LONGEST_SACCADE_MS))
    rows = np.c_[durations[1:-1], durations[:-2], jumps[:-1], jumps[1:], places[1:-1], pauses]
    inside = recording[:-2] == recording[2:]
    offsets = np.searchsorted(recording[2:][inside], np.arange(len(trials.recordings) + 1))
    return TrialValues(rows[inside], offsets, trials.membership, trials.metadata, _COLUMNS)


def fixation_classifier() -> PooledClassifier:
    """Build the classifier of those rows."""
    discriminant = KernelDiscriminant(n_components=300, gamma=1.5, max_rows=20_000)
    return PooledClassifier(make_pipeline(StandardScaler(), discriminant))


class Attempts:
    """The ways in which someone could try to name people in altered forms of the same probes.

    Each model learns from the altered gaze and from the raw gaze, and is tried after smoothing too.
    """

    def __init__(self, probes: Probes, identifiers: Identifiers, n_jobs: int | None = None) -> None:
        folds, names = few_folds(probes), [*identifiers.further(probes), identifiers.main]
        self.n_probes = sum(len(test) for _, test in folds)
        self._raw, self._users = probes, identifiers.users
        self._models = {name: identifiers.model(name, probes) for name in names}
        self._train = partial(train, folds=folds, n_jobs=n_jobs)
        self._train_on_raw = cache(partial(self._train, gaze=probes))

    def table(self, altered: Probes | None) -> pd.DataFrame:
        """Give a row for each way that works on these probes, or on the raw ones."""
        return pd.DataFrame(way | scored.row() for way, scored in self.each(altered))

    def each(self, altered: Probes | None) -> Iterator[tuple[dict[str, Any], Scored]]:
        """Describe those ways and give their scores, one at a time."""
        for is_smoothed in (False, True):
            probes = smoothed(altered or self._raw) if is_smoothed else altered or self._raw
            if probes is None:
                return
            sources = {"altered": probes, "raw": self._raw} if altered else {"raw": probes}
            for (name, model), (enrolled, gaze) in product(self._models.items(), sources.items()):
                way = name if name in self._users else model_title(name)
                way += ", enrolled from raw gaze" * (gaze is not probes)
                way += ", after smoothing" * is_smoothed
                about = {"model": name, "enrolled": enrolled, "smoothed": is_smoothed, "way": way}
                with suppress(NotEnoughEvidenceError):
                    is_raw = gaze is self._raw
                    trained = self._train_on_raw(model) if is_raw else self._train(model, gaze)
                    yield about, trained.score(probes)


def few_folds(probes: Probes) -> list[Fold]:
    """Choose the folds on which many forms of the gaze can be tested in reasonable time."""
    return probes.split(FEW_PROBES)[:2]


def smoothed(probes: Probes) -> Probes | None:
    """Average the noise away, if the rate is known."""
    rates = probes.X.recordings.sampling_rates
    if np.isnan(rates).any():
        return None
    width_ms = min(max(_SMOOTHING_MS, _FEWEST_SMOOTHED * 1000 / np.median(rates)), 100)
    return probes.altered(Degrader(smoothing_ms=width_ms))
