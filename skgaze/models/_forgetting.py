"""Take people's names out of a fitted pipeline."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import FeatureUnion, Pipeline

from ._discriminant import KernelDiscriminant
from ._pooling import PooledClassifier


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
    if not isinstance(estimator, Pipeline | FeatureUnion):
        return change(estimator)
    whole, held = (
        copy(estimator),
        "steps" if isinstance(estimator, Pipeline) else "transformer_list",
    )
    setattr(whole, held, [(name, _each_step(step, change)) for name, step in getattr(whole, held)])
    return whole
