"""How sure a result is for other people: its interval, that of a difference, and a p-value."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils import check_consistent_length, check_scalar

from .._random import Seed, generator
from .._text import listing
from .._warnings import once_per_cause
from ..model_selection import DisjointKFold, trial_column
from ._claims import Claims, Floats, read_claims
from ._estimates import Estimate, Sample
from ._measures import Measure, rank_k_accuracy


class Comparison(NamedTuple):
    """Two models' results on the same probes, as `compare_models` gives them.

    Attributes
    ----------
    first, second : float
        Each model's result.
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
    Rates (`rank_k_accuracy`, `equal_error_rate`, `false_reject_rate`, `miss_rate`, and any measure
    of your own that is a share of the probes) get Wilson's interval at the number of independent
    probes that the data is worth. With few people or few errors that number is hard to see, so it
    leans towards a correlation of 0.3 between one person's errors. The interval thus needs no
    resampling, and has a width even with no errors. Any other measure is bootstrapped over people.
    The number of candidates stays as it is.

    Parameters
    ----------
    measure : callable
        ``(y_true, scores) -> float``, such as `rank_k_accuracy` or `equal_error_rate`.
    y_true : array-like of shape (n_probes,)
        The observer of each probe, or its class.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for the measure.
    observers : array-like of shape (n_probes,), optional
        Who gave each probe, if `y_true` is something else, such as a diagnosis or the labels of
        pairs. Pairs without it are taken as independent, with a warning.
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
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    measure = partial(measure, **keywords)  # This also unwraps partial(rank_k_accuracy, k=5).
    claims = read_claims(y_true, scores, pairs=measure.func is not rank_k_accuracy)
    sample = Sample(claims, observers, confidence_level)
    if estimate := sample.estimate(measure):
        return estimate.low, estimate.high
    return sample.bootstrap(sample.weighted(measure), n_resamples, random_state)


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
    measure, y_true
        As for `confidence_interval`.
    first, second : DataFrame or array-like of shape (n_probes, n_observers)
        Each model's scores, for the same probes in the same order and for the same candidates.
    observers, confidence_level, n_resamples, random_state, **keywords
        As for `confidence_interval`.

    Returns
    -------
    Comparison
        Both results, the first minus the second, and the interval of that difference.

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
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    measure = partial(measure, **keywords)
    with once_per_cause():
        pairs = measure.func is not rank_k_accuracy
        claims = [read_claims(y_true, scores, pairs=pairs) for scores in (first, second)]
        if len(odd := claims[0].table.columns.symmetric_difference(claims[1].table.columns)):
            raise ValueError(
                f"The models must score the same candidates, but only one has {listing(odd)}."
            )
        aligned = claims[1].table.reindex(columns=claims[0].table.columns)
        claims[1] = Claims(claims[1].labels, aligned, are_pairs=claims[1].are_pairs)
        samples = [Sample(each, observers, confidence_level) for each in claims]
        one, other = (sample.estimate(measure) for sample in samples)
        if one and other:
            return _difference(one, other)
        a, b = (float(measure(*each.arguments())) for each in claims)
        of_first, of_second = (sample.weighted(measure) for sample in samples)
        interval = samples[0].bootstrap(
            lambda weights: of_first(weights) - of_second(weights), n_resamples, random_state
        )
    return Comparison(a, b, a - b, *interval)


def _difference(a: Estimate, b: Estimate) -> Comparison:
    """Combine two intervals by their correlation, as Newcombe does."""
    correlation = float(a.influence @ b.influence)

    def reach(one: float, other: float) -> float:
        return max(one**2 + other**2 - 2 * correlation * one * other, 0) ** 0.5

    difference = a.value - b.value
    below = reach(a.value - a.low, b.high - b.value)
    above = reach(a.high - a.value, b.value - b.low)
    return Comparison(a.value, b.value, difference, difference - below, difference + above)


def error_rates_at(
    y_true: ArrayLike,
    scores: ArrayLike,
    threshold: float,
    *,
    observers: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> pd.DataFrame:
    """Give both error rates at one threshold, with intervals as from `confidence_interval`.

    Parameters
    ----------
    y_true, scores : array-like
        As for `error_rates`, or from `skgaze.Gallery.calibration_scores`. A probe may be a
        stranger's.
    threshold : float
        The lowest score to accept, as from `equal_error_threshold` or `skgaze.Gallery.threshold`.
    observers, confidence_level
        As for `confidence_interval`.

    Returns
    -------
    DataFrame
        The rows ``false_accept_rate`` and ``false_reject_rate``, with ``value``, ``low``,
        ``high`` and ``n_claims``. A rate that rests on no claim is NaN.

    See Also
    --------
    error_rates : Both rates at every threshold.
    """
    claims = read_claims(y_true, scores)
    sample, accepted = Sample(claims, observers, confidence_level), claims.accepted_at(threshold)
    rows = {}
    for name, rate, side in (
        ("false_accept_rate", sample.accept_rate, claims.false),
        ("false_reject_rate", sample.reject_rate, claims.true),
    ):
        rows[name] = *(rate(accepted).estimate()[:3] if side.any() else [np.nan] * 3), side.sum()
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high", "n_claims"])


def permutation_test_by_person(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    observers: ArrayLike | None = None,
    cv: Any = 5,
    scoring: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> tuple[float, Floats, float]:
    """Test whether a model tells groups of people apart, such as patients and controls.

    The labels are shuffled between people, so that all of a person's trials keep one label, and
    the model is cross-validated again. scikit-learn's ``permutation_test_score`` cannot do this.
    With ``groups`` it shuffles within each person, which changes nothing and gives p = 1. Without
    them it takes a person's trials as independent, and finds differences that are not there.

    Parameters
    ----------
    estimator : classifier or regressor
        It is fitted in each fold of each permutation, so compute slow features beforehand.
    X : Trials, Recordings or array-like
        The trials.
    y : array-like of shape (n_trials,)
        A label that belongs to the person, such as a diagnosis or an age.
    observers : array-like of shape (n_trials,), optional
        Who gave each trial. Needed if `X` is a plain table.
    cv : int or splitter, default=5
        The number of folds of people, or a splitter, which gets the people as its ``groups``.
    scoring : str or callable, optional
        As for ``cross_val_score``; by default the estimator's own ``score``.
    n_permutations : int, default=100
        The number of shuffles. The p-value is at least ``1 / (n_permutations + 1)``.
    n_jobs : int, optional
        The number of folds to fit at once.
    random_state : int, RandomState or Generator, optional
        Seeds the shuffles.

    Returns
    -------
    score : float
        The mean score of the folds, with the true labels.
    permutation_scores : ndarray of shape (n_permutations,)
        The same for each shuffle.
    pvalue : float
        The share of all these scores that reach `score`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skgaze.evaluation import permutation_test_by_person
    >>> people = np.arange(20).repeat(3)
    >>> y = people % 2
    >>> X = np.random.default_rng(0).normal(y, 0.2)[:, None]
    >>> permutation_test_by_person(
    ...     GaussianNB(), X, y, observers=people, cv=2, n_permutations=19, random_state=0
    ... )[2]
    0.05
    """
    check_scalar(n_permutations, "n_permutations", Integral, min_val=1)
    people, labels = _labels_of_people(X, y, observers)
    if cv is None or isinstance(cv, Integral):
        cv = DisjointKFold(5 if cv is None else int(cv), disjoint="observer")
    splitter, rng = check_cv(cv, y, classifier=is_classifier(estimator)), generator(random_state)

    def score_with(labels: NDArray[Any]) -> float:
        # Stratified folds follow the labels, so they are drawn again for each shuffle.
        drawn, rows = splitter.split(X, labels[people], people), np.arange(len(people))
        splits = [[rows[np.asarray(side)] for side in split] for split in drawn]  # Masks too.
        options = {"cv": splits, "scoring": scoring, "n_jobs": n_jobs, "error_score": "raise"}
        return float(cross_val_score(estimator, X, labels[people], **options).mean())

    with once_per_cause():
        score = score_with(labels)
        shuffled = np.array([score_with(rng.permutation(labels)) for _ in range(n_permutations)])
    # A shuffle with no score, as for the AUC of a fold with one class, speaks for no difference.
    lower = (shuffled < score) & ~np.isclose(shuffled, score, rtol=1e-12, atol=0)
    return score, shuffled, float(1 + (~lower).sum()) / (1 + n_permutations)


def _labels_of_people(
    X: Any, y: ArrayLike, observers: ArrayLike | None
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give a number for each trial's person, and each person's one label."""
    observers = trial_column(X, "observer") if observers is None else observers
    if observers is None or pd.isna(np.ravel(observers)).any():
        raise ValueError("It is not known who gave each trial. Pass observers=, with none missing.")
    check_consistent_length(X, y, observers)
    _, firsts, people = np.unique(np.ravel(observers), return_index=True, return_inverse=True)
    labels = np.ravel(y)[firsts]
    if pd.isna(np.ravel(y)).any() or (labels[people] != np.ravel(y)).any():
        raise ValueError(
            "Each person needs one value of y, in all their trials. For a label that varies within "
            "people, use scikit-learn's permutation_test_score with the people as groups."
        )
    if np.array_equal(np.ravel(y), np.ravel(observers)):
        raise ValueError("y names the people themselves, so shuffling it only renames them.")
    return people, labels
