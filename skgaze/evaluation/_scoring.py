"""From a fitted classifier or gallery to its scores."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline

from .._text import listing
from .._warnings import silenced, warn
from ..exceptions import NotEnoughEvidenceError
from ._measures import (
    Measure,
    cllr,
    equal_error_rate,
    false_reject_rate,
    min_cllr,
    miss_rate,
)

# The first that a model has is used. With two classes, decision_function gives only a difference.
WAYS_TO_SCORE = ("score_all", "decision_function", "predict_proba")
_LOWER_IS_BETTER = (equal_error_rate, false_reject_rate, miss_rate, cllr, min_cllr)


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
        greater_is_better = plain not in _LOWER_IS_BETTER
    return 1 if greater_is_better else -1


def _score(measure: Measure, sign: int, estimator: Any, X: Any, y: ArrayLike) -> float:
    with silenced("reversed_scores"):  # A poor fold is no sign of distances.
        return sign * measure(y, score_matrix(estimator, X))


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
