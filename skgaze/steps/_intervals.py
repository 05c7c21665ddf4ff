"""The uncertainty of fitted parameters, from resampling whole recordings."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit
from sklearn.utils import check_scalar

from .._checks import check_number
from .._random import Seed
from ._bootstrap import Analysis, Fitted, Row, Trial, fit_trial
from ._excesses import MIN_STEPS, as_steps, warn_of_boundary, warn_of_trials
from ._families import GPD, as_family
from ._fits import labelled
from ._likelihood import Floats

_MOST_FOR_JACKKNIFE = 100  # Recordings. With more, every resample has nearly the same error.
_MOST_WIDENING = 3  # A resample of a few like recordings has almost no error to divide by.
_BIASED = "the estimates are biased, and the intervals do not allow for that"
_QUANTILES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def fit_intervals(
    steps: Any,
    y: ArrayLike | None = None,
    *,
    family: Any = "gpd",
    location: float | str | None = "auto",
    confidence_level: float = 0.95,
    n_resamples: int = 199,
    min_steps: int = MIN_STEPS,
    random_state: Seed = None,
    n_jobs: int | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Fit each trial, with standard errors and intervals that allow for dependent steps.

    Each resample draws the trial's recordings with replacement and fits them again, so only the
    recordings need be independent. An interval is the estimate plus or minus Student's t, for
    the number of recordings, times the standard error, and is widened where the studentized
    bootstrap reaches further, as it does for a biased or skewed estimate. The scale's is made on
    its logarithm. The location stays where the whole trial puts it. A trial of one recording has
    no interval.

    Parameters
    ----------
    steps : TrialValues or list of lists of 1-D arrays
        Each trial's step lengths, by recording.
    y : array-like of shape (n_trials,), optional
        The observers, to become the first column.
    family : str, scipy.stats.rv_continuous or Family, default="gpd"
        As for `DistributionFitter`.
    location : "auto", None or float, default="auto"
        As for `compare_distributions`. For the GPD, ``"auto"`` gives the fit of `GPDFitter`.
    confidence_level : float, default=0.95
        The share of intervals that should hold the true value.
    n_resamples : int, default=199
        The number of resamples of each trial.
    min_steps : int, default=10
        A trial with fewer steps above its location gets NaN, and is counted in a warning.
    random_state : int, Generator or RandomState, optional
        Seeds the resamples.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.
    level : float, optional
        The earlier name of `confidence_level`.

    Returns
    -------
    DataFrame
        One row per trial: the columns of `DistributionFitter`, ``n_steps``, ``n_recordings``
        (those with steps to fit), and for each shape and the scale three more, such as
        ``scale_se``, ``scale_low`` and ``scale_high``.

    See Also
    --------
    fit_table : Much faster standard errors, which take the steps as independent.

    References
    ----------
    A. C. Davison and D. V. Hinkley, "Bootstrap Methods and Their Application", Cambridge
    University Press, 1997.

    Examples
    --------
    >>> from scipy.stats import genpareto
    >>> from skgaze import fit_intervals
    >>> recordings = list(genpareto.rvs(0.3, size=(20, 200), random_state=0))
    >>> table = fit_intervals([recordings], random_state=0)
    >>> table[["shape", "shape_low", "shape_high"]].round(2)
       shape  shape_low  shape_high
    0   0.33       0.29        0.37
    """
    steps, family = as_steps(steps), as_family(family)
    level = _checked_level(confidence_level, level, n_resamples)
    names = family.parameters
    spreads = [f"{name}_{part}" for name in names[:-1] for part in ("se", "low", "high")]
    blank = dict.fromkeys([*names, "n_steps", "n_recordings", *spreads], np.nan)

    def estimate(trial: Trial, rows: list[Row]) -> None:
        (row,), fit = rows, fit_trial(trial, family, location, min_steps)
        row["late"] = not fit.fixed and fit.origin > 0 and fit.starts_too_late()
        if not fit.fixed and fit.origin < trial.steps.min():  # The smallest steps then count too.
            fit = fit_trial(trial, family, fit.origin, min_steps)
        row |= zip(names, fit.parameters, strict=True)
        row |= zip(spreads, _spread(fit, level, n_resamples, trial.rng).flat, strict=True)
        row.update(location=fit.origin + fit.parameters[-1], n_recordings=fit.n_recordings)

    analysis = Analysis(location, min_steps, n_resamples, random_state, n_jobs, _BIASED)
    table = analysis.table(steps, y, [blank | {"n_recordings": 0, "late": False}], estimate)
    warn_of_trials(
        "single_recording",
        table["n_recordings"] == 1,
        "all steps come from one recording, which cannot be resampled, so the intervals are NaN. "
        "Pool recordings with make_trials, or pass a trial as a list with one array for each "
        "recording.",
    )
    warn_of_trials(
        "location_at_smallest_step",
        table.pop("late"),
        "the location is the smallest step, though the fitted density rises from nothing and so "
        "starts below it. The intervals do not allow for that error. Set location if you know it.",
    )
    if family == GPD:
        warn_of_boundary(table["shape"])
    return labelled(table.drop(columns="trial").assign(n_steps=steps.sizes), family)


def shape_by_threshold(
    steps: Any,
    y: ArrayLike | None = None,
    *,
    quantiles: Sequence[float] = _QUANTILES,
    confidence_level: float = 0.95,
    n_resamples: int = 99,
    random_state: Seed = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Fit the GPD to the steps above each of several thresholds.

    The part of a GPD above any threshold is a GPD of the same shape. So a shape that drifts as
    the threshold rises shows that the steps follow none, and one that settles shows from where
    on they may.

    Parameters
    ----------
    steps : TrialValues or list
        As for `compare_distributions`.
    y : array-like of shape (n_trials,), optional
        The observers, to become a column.
    quantiles : sequence of float, default=(0, 0.1, ..., 0.9, 0.95)
        The thresholds, as quantiles of each trial's steps. One that leaves fewer than 10 steps
        gets NaN, and its trial is counted in a warning.
    confidence_level : float, default=0.95
        The level of the intervals, which are those of `fit_intervals`. A trial of one recording
        has none.
    n_resamples : int, default=99
        The number of resamples for each threshold.
    random_state : int, Generator or RandomState, optional
        Seeds the resamples.
    level : float, optional
        The earlier name of `confidence_level`.

    Returns
    -------
    DataFrame
        One row for each ``trial`` and ``quantile``: the ``threshold``, ``n_steps`` above it,
        ``shape``, ``shape_low`` and ``shape_high``.

    See Also
    --------
    skgaze.plots.plot_shape_by_threshold : Draw one trial's rows.

    References
    ----------
    Stuart Coles, "An Introduction to Statistical Modeling of Extreme Values", Springer, 2001.

    Examples
    --------
    >>> from scipy.stats import genpareto
    >>> from skgaze import shape_by_threshold
    >>> steps = genpareto.rvs(0.3, size=50_000, random_state=0)
    >>> shape_by_threshold([steps], quantiles=[0, 0.5, 0.9])["shape"].round(1).tolist()
    [0.3, 0.3, 0.3]
    """
    steps, quantiles = as_steps(steps), sorted(quantiles)
    level = _checked_level(confidence_level, level, n_resamples)
    if not quantiles:
        raise ValueError("quantiles must hold at least one number.")
    for quantile in quantiles:
        check_number(quantile, "A quantile", 0, 1, "left")
    blank = dict.fromkeys(["threshold", "n_steps", "shape", "shape_low", "shape_high"], np.nan)
    blanks = [{"quantile": quantile, **blank, "n_steps": 0} for quantile in quantiles]

    def estimate(trial: Trial, rows: list[Row]) -> None:
        for row in rows:
            row["threshold"] = np.quantile(trial.steps, row["quantile"], method="lower")
            above = trial.steps >= row["threshold"]
            tail = Trial(trial.steps[above], trial.recordings[above], trial.rng)
            fit = fit_trial(tail, GPD, None, MIN_STEPS)
            _, row["shape_low"], row["shape_high"] = _spread(fit, level, n_resamples, trial.rng)[0]
            row.update(n_steps=len(fit.values), shape=fit.parameters[0])

    analysis = Analysis(None, MIN_STEPS, n_resamples, random_state, None, _BIASED)
    return analysis.table(steps, y, blanks, estimate)


def _checked_level(confidence_level: float, level: float | None, n_resamples: int) -> float:
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
    if level is None:
        return check_number(confidence_level, "confidence_level", 0, 1)
    if confidence_level not in (0.95, level):
        raise ValueError("level and confidence_level mean the same. Pass confidence_level alone.")
    return check_number(level, "level", 0, 1)


def _spread(fit: Fitted, level: float, n_resamples: int, rng: np.random.Generator) -> Floats:
    """Give a row of error, low end and high end for each shape and the scale."""
    n, centre = fit.n_recordings, _unbounded(fit.parameters)
    unknown = np.full((len(centre), 3), np.nan)
    if n == 1:
        return unknown
    counts, fits = fit.resamples(n_resamples, rng)
    if len(fits) < 2:
        return unknown
    deviations = _unbounded(fits) - centre
    errors = deviations.std(axis=0, ddof=1) * np.sqrt(n / (n - 1))  # Resamples vary too little.
    if n <= _MOST_FOR_JACKKNIFE:
        left_out = np.array([fit.refit(fit.values[fit.owners != owner]) for owner in range(n)])
        deviations *= _studentizing_factors(_unbounded(left_out), counts)
    reach = stdtrit(n - 1, (1 + level) / 2) * errors
    tails = [(1 + level) / 2, (1 - level) / 2]
    above, below = np.quantile(deviations, tails, axis=0, method="weibull")  # Rank p (n + 1).
    down, up = np.clip([above, -below], reach, _MOST_WIDENING * reach)
    spread = np.column_stack([errors, centre - down, centre + up])
    spread[-1] = fit.parameters[-2] * errors[-1], *np.exp(spread[-1, 1:])
    return spread


def _unbounded(fits: Floats) -> Floats:
    """Give the shapes and the logarithm of the scale."""
    return np.concatenate([fits[..., :-2], np.log(fits[..., -2:-1])], axis=-1)


def _studentizing_factors(left_out: Floats, counts: NDArray[np.int64]) -> Floats:
    """Give the trial's jackknife error over each resample's, or 1 where either is unknown."""
    influence, weights = left_out - left_out.mean(axis=0), counts / len(left_out)
    whole, drawn = influence.var(axis=0), weights @ influence**2 - (weights @ influence) ** 2
    return np.sqrt(np.divide(whole, drawn, out=np.ones_like(drawn), where=drawn > 1e-9 * whole))
