"""From gaze to vectors, and how much evidence lies behind each."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from ..containers import Recordings, Trials, as_trial_values, unwrap_handles
from ..models import KernelDiscriminant, PooledClassifier, make_saccade_pipeline, steps_of
from ._matching import Floats

PRECOMPUTED = "precomputed"
_USUAL_SACCADES = 100  # For a template that does not say how many it holds.


class Embedded(NamedTuple):
    """Vectors with their evidence: saccades if the embedding counts them, or else 1 or 0."""

    vectors: Floats
    evidence: Floats


def is_precomputed(embedding: Any) -> bool:
    """Tell whether an embedding stands for the user's own vectors."""
    return isinstance(embedding, str) and embedding in (PRECOMPUTED, "passthrough")


def is_table(X: Any) -> bool:
    """Tell one row of numbers for each trial from gaze samples."""
    X = unwrap_handles(X)
    if isinstance(X, list | tuple):
        return bool(X) and np.ndim(X[0]) == 1
    return not isinstance(X, Recordings | Trials) and getattr(X, "ndim", 0) == 2


def trained(embedding: Any, X: Any, y: Any) -> Any:
    """Fit a clone of the embedding that a gallery's parameter stands for."""
    if is_precomputed(embedding):
        return PRECOMPUTED
    if embedding is None and isinstance(X, np.ndarray) and is_table(X) and X.shape[1] != 2:
        raise TypeError(
            "This step needs gaze samples, but X is a table. For vectors from a model of your "
            'own, use Gallery("precomputed").'
        )
    if embedding is not None and not hasattr(embedding, "transform"):
        raise TypeError(
            'embedding must be "precomputed", or have a transform method, as '
            f"make_saccade_pipeline() has; got {embedding!r}."
        )
    return (make_saccade_pipeline() if embedding is None else clone(embedding)).fit(X, y)


def working_steps(embedding: Any) -> list[Any]:
    """List the steps of an embedding, whether it is frozen, a pipeline or neither."""
    if isinstance(embedding, FrozenEstimator):
        return working_steps(embedding.estimator)
    if type(embedding) is Pipeline:
        return [step for _, step in steps_of(embedding)]
    return [] if isinstance(embedding, str) else [embedding]


def counts_saccades(embedding: Any) -> bool:
    """Tell whether the evidence from `embed` is a number of saccades."""
    return any(isinstance(step, PooledClassifier) for step in working_steps(embedding))


def embed(embedding: Any, X: Any) -> Embedded:
    """Transform the trials."""
    if isinstance(embedding, str) and not is_table(X):
        raise ValueError(
            'With embedding="precomputed", X must be a table with one vector for each trial; got '
            f"{type(X).__name__}."
        )
    sizes: Any = 1
    for step in working_steps(embedding):
        if isinstance(step, PooledClassifier):
            sizes = as_trial_values(X, ndim=2).sizes
        X = step.transform(X)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and np.isfinite(X).all()):
        X = check_array(X, input_name="embedding")  # It is slow for the usual, single probe.
    return Embedded(X.astype(float), X.any(axis=1) * np.asarray(sizes, float))


def is_weighed(embedding: Any) -> bool:
    """Tell whether the embedding knows how people and recordings vary in each coordinate."""
    return hasattr(_discriminant(working_steps(embedding)), "class_variances_")


def weighed(embedding: Any, vectors: Floats, evidence: Floats) -> Floats:
    """Weigh each coordinate by how surely that much evidence fixes it, and by how people differ.

    More saccades average away what varies between saccades, but not what varies between
    recordings. So the longer a trial, the less the coordinates of the second kind count.
    """
    if not is_weighed(embedding):
        return vectors
    discriminant = _discriminant(working_steps(embedding))
    people, recordings = discriminant.class_variances_, discriminant.group_variances_
    evidence = np.where(np.isnan(evidence), _USUAL_SACCADES, evidence)
    noise = recordings + 1 / np.maximum(evidence, 1)[:, None]
    reliability = people / (people + noise)
    return vectors * np.sqrt((1 + discriminant.group_weight * recordings) / noise * reliability)


def usual_squared_length(embedding: Any, evidence: float) -> float:
    """Give what `weighed` makes of a person like the training people, from this much evidence."""
    discriminant = _discriminant(working_steps(embedding))
    noise = discriminant.group_variances_ + 1 / evidence
    return float((discriminant.class_variances_ / noise).sum())


def forgotten(embedding: Any, names: set[Any]) -> Any:
    """Copy an embedding without these people's names and means, which `transform` does not use."""

    def forget(pool: Any) -> Any:
        if not isinstance(pool, PooledClassifier):
            return pool
        gone = np.array([name in names for name in pool.classes_.tolist()], bool)
        if not gone.any():
            return pool
        pool = copy(pool)
        pool.classes_ = np.where(gone, np.array(None), pool.classes_.astype(object))
        pool.estimator_ = _each_step(pool.estimator_, partial(_without_means, gone))
        return pool

    return _each_step(embedding, forget)


def _without_means(gone: NDArray[np.bool_], step: Any) -> Any:
    if isinstance(step, KernelDiscriminant):
        step = copy(step)
        step.means_ = np.where(gone[step.classes_, None], 0, step.means_)
    return step


def _each_step(estimator: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(estimator, Pipeline):
        return change(estimator)
    pipeline = copy(estimator)
    pipeline.steps = [(name, _each_step(step, change)) for name, step in estimator.steps]
    return pipeline


def _discriminant(steps: list[Any]) -> Any:
    if not (steps and isinstance(steps[-1], PooledClassifier)):
        return None
    last = steps_of(steps[-1].estimator_)[-1][1]
    return last if isinstance(last, KernelDiscriminant) else None
