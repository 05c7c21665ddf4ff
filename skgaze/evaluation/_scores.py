"""From a classifier to its matrix of scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv, cross_validate

from .._text import UNSEEN_PEOPLE
from ..model_selection import DisjointKFold
from ._costs import cllr, min_cllr
from ._enrolling import last_step, split_off_last
from ._measures import equal_error_rate, false_reject_rate
from ._open_set import miss_rate

Measure = Callable[..., float]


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
    scores = np.asarray(_scores_of(estimator, X), dtype=float)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    columns = pd.Index(estimator.classes_, name="observer")
    return pd.DataFrame(scores, columns=columns).rename_axis("probe")


def _scores_of(estimator: Any, X: Any) -> Any:
    """Prefer ``score_all``: with two classes, ``decision_function`` keeps only their difference."""
    inner = getattr(estimator, "best_estimator_", estimator)
    if hasattr(last_step(inner), "score_all"):
        inner, X = split_off_last(inner, X)
    for method in ("score_all", "decision_function", "predict_proba"):
        if hasattr(inner, method):
            return getattr(inner, method)(X)
    raise TypeError(
        f"{type(inner).__name__} gives no scores. Use a classifier with decision_function or "
        "predict_proba."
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
    return held_out_scores(fit_folds(estimator, X, y, cv, groups, n_jobs), X)


def held_out_scores(folds: list[tuple[Any, Any]], X: Any) -> pd.DataFrame:
    """Score each trial with the fitted model that is paired with its index."""
    tested = np.concatenate([test for _, test in folds])
    if not np.array_equal(np.sort(tested), np.arange(len(X))):
        raise ValueError("cv must test each trial exactly once, as DisjointKFold does.")
    rows = X.iloc if isinstance(X, pd.DataFrame | pd.Series) else X
    parts = [
        score_matrix(model, [X[i] for i in test] if isinstance(X, list) else rows[test])
        for model, test in folds
    ]
    scores = pd.concat(parts).set_axis(pd.Index(tested, name="probe"))
    return scores.sort_index().sort_index(axis="columns")


def fit_folds(
    estimator: Any, X: Any, y: ArrayLike, cv: Any, groups: ArrayLike | None, n_jobs: int | None
) -> list[tuple[Any, Any]]:
    """Fit a clone on each fold, and pair it with the indices that it held out."""
    splitter = check_cv(DisjointKFold() if cv is None else cv, y, classifier=True)
    splits, labels = list(splitter.split(X, y, groups)), pd.Series(np.ravel(y))
    if not any(labels.iloc[test].isin(labels.iloc[train]).any() for train, test in splits):
        raise ValueError(f"No label of a test fold occurs in its training fold. {UNSEEN_PEOPLE}")
    return fit_splits(estimator, X, y, splits, n_jobs)


def fit_splits(
    estimator: Any, X: Any, y: ArrayLike, splits: list[Any], n_jobs: int | None
) -> list[tuple[Any, Any]]:
    """Do the same for a list of training and test indices."""
    results = cross_validate(
        estimator,
        X,
        y,
        cv=splits,
        scoring=_no_score,
        n_jobs=n_jobs,
        return_estimator=True,
        return_indices=True,
        error_score="raise",
    )
    return list(zip(results["estimator"], results["indices"]["test"], strict=True))


def _no_score(estimator: Any, X: Any, y: ArrayLike) -> float:
    return 0.0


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
        greater_is_better = plain not in (
            equal_error_rate,
            false_reject_rate,
            miss_rate,
            cllr,
            min_cllr,
        )
    return 1 if greater_is_better else -1


def _score(measure: Measure, sign: int, estimator: Any, X: Any, y: ArrayLike) -> float:
    return sign * measure(y, score_matrix(estimator, X))
