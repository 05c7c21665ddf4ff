"""Cross-validate the identifiers and the controls on one set of probes."""

import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from .._text import counted
from ..distributions import PARAMETERS, fit_table
from ..evaluation import cross_val_score_matrix
from ..events import FixationRemover
from ..exceptions import DataWarning
from ..model_selection import DisjointKFold
from ..models import make_gpd_pipeline, make_noise_pipeline, make_saccade_pipeline
from ._audit import shuffled_within_folds
from ._probes import Probes

# With few probes, one shuffle can by luck keep nearly all labels.
_SHUFFLED_PROBES = 96
_MOST_SHUFFLES = 12

Outcome = tuple[NDArray[Any], pd.DataFrame]
_FromLabels = Callable[[NDArray[Any]], Outcome]


class NotEnoughDataError(ValueError):
    """One model cannot be trained on this data."""


def model_runs(
    probes: Probes,
    detector: Any,
    metric: Any,
    audit: bool,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> dict[str, Callable[[], Outcome]]:
    """List the models, the main one first. All folds and shuffles share the features."""
    chain = make_gpd_pipeline(metric=metric)
    chain["lengths"].fit(probes.X)  # An unknown name fails before the long work.
    marked = FixationRemover(detector).fit_transform(probes.X)
    blocks = np.asarray(probes.X.blocks)

    def held_out(model: Any, X: Any, usable: NDArray[np.bool_], y: NDArray[Any]) -> Outcome:
        trained = [set(y[usable & (blocks != fold)]) for fold in range(probes.n_folds)]
        if min(map(len, trained)) < 2:
            raise NotEnoughDataError(
                f"Too few steps or events: only {usable.sum()} of {counted(len(y), 'probe')} have "
                "enough to train on. Check the unit and the rate, or try another detector."
            )
        cv = DisjointKFold(len(set(blocks[usable])))
        scores = cross_val_score_matrix(
            model, X[usable], y[usable], cv=cv, groups=blocks[usable], n_jobs=n_jobs
        )
        scores = scores.set_axis(pd.Index(np.flatnonzero(usable), name="probe"))
        return y, scores.reindex(index=range(len(y)), columns=np.unique(y))

    def pooled(pipeline: Pipeline) -> _FromLabels:
        events = pipeline[1:-1].fit_transform(marked)
        _note_misses(events.sizes == 0, f"have no {pipeline.steps[1][0]} to describe")
        return partial(held_out, pipeline[-1], events, events.sizes > 0)

    @cache
    def saccades() -> _FromLabels:
        return pooled(make_saccade_pipeline())

    @cache
    def gpd() -> _FromLabels:
        fits = fit_table(chain["lengths"].transform(marked))[list(PARAMETERS)].to_numpy()
        _note_misses(np.isnan(fits[:, 0]), "have no GPD fit")
        return partial(held_out, chain[3:], fits, ~np.isnan(fits[:, 0]))

    def shuffled() -> Outcome:
        main = gpd() if detector == "none" else saccades()
        n_shuffles = min(_MOST_SHUFFLES, math.ceil(_SHUFFLED_PROBES / len(probes.y)))
        runs = [main(shuffled_within_folds(probes, rng)) for _ in range(n_shuffles)]
        return np.concatenate([y for y, _ in runs]), pd.concat(scores for _, scores in runs)

    jobs: dict[str, Callable[[], Outcome]] = (
        {} if detector == "none" else {"saccades": lambda: saccades()(probes.y)}
    )
    jobs["gpd"] = lambda: gpd()(probes.y)
    if audit and detector != "none":
        jobs["noise"] = lambda: pooled(make_noise_pipeline())(probes.y)
    if audit:
        jobs["shuffled"] = shuffled
    return jobs


def _note_misses(missed: NDArray[np.bool_], why: str) -> None:
    if missed.any():
        warnings.warn(
            f"{missed.sum():,} of {counted(len(missed), 'probe')} {why}, and count as misses for "
            "that model.",
            DataWarning,
            stacklevel=2,
        )
