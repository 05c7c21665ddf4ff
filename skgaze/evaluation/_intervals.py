"""Confidence intervals over observers, for one model and for the difference between two."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_scalar

from .._checks import check_number
from .._random import Seed, generator
from .._text import listing
from ._bootstrap import percentile_interval, resampled
from ._claims import as_score_table
from ._estimates import Estimate, People, estimate_rate
from ._scores import Measure


class Comparison(NamedTuple):
    """Two models' figures on the same probes, as `compare_models` gives them.

    Attributes
    ----------
    first, second : float
        Each model's figure.
    difference : float
        The first minus the second.
    low, high : float
        The confidence interval of the difference.
    """

    first: float
    second: float
    difference: float
    low: float
    high: float


def confidence_interval(
    measure: Measure,
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    observers: ArrayLike | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = None,
    **keywords: Any,
) -> tuple[float, float]:
    """Bound what a measure would be on other people like these.

    One person's probes are not independent, so the interval follows from how much people differ.
    Rates (`rank_k_accuracy`, `equal_error_rate`, `false_reject_rate`, and any measure of your own
    that is a share of the probes) get Wilson's interval at the number of independent probes that
    the data is worth. It needs no resampling, and has a width even with no errors. Any other
    measure is bootstrapped over people. The number of candidates stays as it is.

    Parameters
    ----------
    measure : callable
        ``(y_true, scores) -> float``, such as `rank_k_accuracy` or `equal_error_rate`.
    y_true : array-like of shape (n_probes,)
        The observer of each probe, or its class.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for the measure.
    observers : array-like of shape (n_probes,), optional
        Who gave each probe, if `y_true` is something else, such as a diagnosis or a task.
    confidence_level : float, default=0.95
        How often such an interval should hold the true value.
    n_resamples : int, default=1000
        The number of resamples, for a measure that is bootstrapped.
    random_state : int, RandomState or Generator, optional
        Their seed.
    **keywords : dict
        For the measure.

    Returns
    -------
    low, high : float
        The interval.

    See Also
    --------
    compare_models : The interval of a difference between two models.

    References
    ----------
    Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small
    expected number of positive counts estimated from survey data. Survey Methodology 24.

    Hesterberg, T. C. (2015). What teachers should know about the bootstrap. The American
    Statistician 69.

    Examples
    --------
    >>> import numpy as np
    >>> from skgaze.evaluation import confidence_interval, rank_k_accuracy
    >>> y = np.arange(20).repeat(6)
    >>> low, high = confidence_interval(rank_k_accuracy, y, np.eye(20)[y])  # No error.
    >>> round(low, 2), high
    (0.92, 1.0)
    """
    _check(confidence_level, n_resamples)
    measure, keywords = _unwrapped(measure, keywords)
    table, y = as_score_table(y_true, scores), np.asarray(y_true)
    people = _people(y, table, observers)
    if estimate := estimate_rate(measure, y, table, people, confidence_level, keywords):
        return estimate.low, estimate.high
    draws = generator(random_state).integers(len(people), size=(n_resamples, len(people)))
    values = resampled(measure, y, table, people, draws, keywords)
    return percentile_interval(values, len(people), confidence_level)


def compare_models(
    measure: Measure,
    y_true: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    observers: ArrayLike | None = None,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    random_state: Seed = None,
    **keywords: Any,
) -> Comparison:
    """Compare two models on the same probes, with an interval on the difference.

    A person who is hard for one model is usually hard for the other. The comparison is paired by
    person, so it can show a difference even where the two models' own intervals overlap.

    Parameters
    ----------
    measure : callable
        ``(y_true, scores) -> float``, such as `rank_k_accuracy` or `equal_error_rate`.
    y_true : array-like of shape (n_probes,)
        The observer of each probe, or its class.
    first, second : DataFrame or array-like of shape (n_probes, n_observers)
        Each model's scores, for the same probes in the same order and for the same candidates.
    observers : array-like of shape (n_probes,), optional
        Who gave each probe, if `y_true` is something else, such as a diagnosis or a task.
    confidence_level : float, default=0.95
        How often such an interval should hold the true difference.
    n_resamples : int, default=1000
        The number of resamples, for a measure that is bootstrapped.
    random_state : int, RandomState or Generator, optional
        Their seed.
    **keywords : dict
        For the measure.

    Returns
    -------
    Comparison
        Both figures, the first minus the second, and the interval of that difference.

    See Also
    --------
    confidence_interval : The interval of one model, from which this one is built.

    References
    ----------
    Newcombe, R. G. (1998). Improved confidence intervals for the difference between binomial
    proportions based on paired data. Statistics in Medicine 17.

    Examples
    --------
    >>> import numpy as np
    >>> from skgaze.evaluation import compare_models, equal_error_rate
    >>> y = np.arange(30).repeat(6)
    >>> noise = np.random.default_rng(0).normal(size=(180, 30))
    >>> good, poor = noise + 2 * np.eye(30)[y], noise + 1.5 * np.eye(30)[y]
    >>> compare_models(equal_error_rate, y, good, poor).high < 0
    True
    """
    _check(confidence_level, n_resamples)
    measure, keywords = _unwrapped(measure, keywords)
    y, tables = np.asarray(y_true), [as_score_table(y_true, scores) for scores in (first, second)]
    if len(odd := tables[0].columns.symmetric_difference(tables[1].columns)):
        raise ValueError(
            f"The models must score the same candidates, but only one has {listing(odd)}."
        )
    tables[1] = tables[1][tables[0].columns]
    people = _people(y, tables[0], observers)
    one, other = (estimate_rate(measure, y, t, people, confidence_level, keywords) for t in tables)
    if one and other:
        return _difference(one, other)
    draws = generator(random_state).integers(len(people), size=(n_resamples, len(people)))
    ours, theirs = (resampled(measure, y, table, people, draws, keywords) for table in tables)
    a, b = (float(measure(y, table, **keywords)) for table in tables)
    return Comparison(
        a, b, a - b, *percentile_interval(ours - theirs, len(people), confidence_level)
    )


def _difference(a: Estimate, b: Estimate) -> Comparison:
    """Combine two intervals by their correlation, as Newcombe does."""
    correlation = float(a.influence @ b.influence)

    def reach(one: float, other: float) -> float:
        return max(one**2 + other**2 - 2 * correlation * one * other, 0) ** 0.5

    difference = a.value - b.value
    below, above = (
        reach(a.value - a.low, b.high - b.value),
        reach(a.high - a.value, b.value - b.low),
    )
    return Comparison(a.value, b.value, difference, difference - below, difference + above)


def _check(confidence_level: float, n_resamples: int) -> None:
    check_number(confidence_level, "confidence_level", 0, 1)
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)


def _unwrapped(measure: Measure, keywords: dict[str, Any]) -> tuple[Measure, dict[str, Any]]:
    """See through ``partial(rank_k_accuracy, k=5)``."""
    if isinstance(measure, partial) and not measure.args:
        return measure.func, measure.keywords | keywords
    return measure, keywords


def _people(y: NDArray[Any], table: pd.DataFrame, observers: ArrayLike | None) -> People:
    check_consistent_length(y, observers)
    who = y if observers is None else np.asarray(observers)
    codes, names = pd.factorize(who, sort=True, use_na_sentinel=False)
    if not np.array_equal(who, y):
        return People(codes, None)
    columns = pd.Index(names).get_indexer(table.columns)
    columns[columns < 0] = len(names) + np.arange((columns < 0).sum())  # Enrolled, never probed.
    return People(codes, columns)
