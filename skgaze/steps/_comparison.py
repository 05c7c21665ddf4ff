"""Which family fits each trial best, and whether any fits at all."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from .._random import Seed
from ._bootstrap import Analysis, Fitted, Row, Trial, fit_trial
from ._excesses import MIN_STEPS, NoFitError, as_steps
from ._families import Family, as_family
from ._fits import name_of, shape_columns
from ._likelihood import Floats

FEWEST_RECORDINGS = 10  # Fewer say too little about how recordings vary.
_FAMILIES = ("gpd", "exponential", "weibull", "gamma", "lognormal")
_MEASURES = ["log_likelihood", "aic", "delta_aic", "bic", "best", "ks", "p_value", "resampled"]
_HARM = "the wrong family may come first, and the test rejects too often"

_MOST_SIMULATED = 2000  # By this size, the scaled distance has reached its limiting law.
_GRID = 200


def compare_distributions(
    steps: Any,
    y: ArrayLike | None = None,
    *,
    families: Any = _FAMILIES,
    location: float | str | None = "auto",
    n_resamples: int = 199,
    min_steps: int = MIN_STEPS,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit several families to each trial, rank them, and test each fit.

    All families are fitted to the same steps: those above the smallest one, or above a fixed
    location. The test is Kolmogorov and Smirnov's, and fits the parameters again in each
    resample. A trial with steps in 10 or more recordings is resampled by recording, which allows
    for dependence between the steps of one. For any other trial the resamples are simulated from
    the fit, which takes the steps as independent and rejects too often if they are not.
    Steps that are rounded coarsely enough to change the ranking give a warning.

    Parameters
    ----------
    steps : TrialValues or list
        Each trial's step lengths. In a list, a trial is a 1-D array, or a list with one array
        for each of its recordings.
    y : array-like of shape (n_trials,), optional
        The observers, to become a column.
    families : sequence, default=("gpd", "exponential", "weibull", "gamma", "lognormal")
        Anything that `DistributionFitter` takes as its family.
    location : "auto", None or float, default="auto"
        With ``"auto"``, each family starts at zero or at the smallest step, whichever is more
        likely. A density that rises from nothing, such as the lognormal's, starts at zero unless
        the smallest step is clearly better. None and a number are as for `DistributionFitter`.
    n_resamples : int, default=199
        The smallest possible p-value is ``1 / (n_resamples + 1)``. Zero skips the test, which
        takes nearly all of the time.
    min_steps : int, default=10
        A trial with fewer steps to fit gets NaN, and is counted in a warning.
    random_state : int, Generator or RandomState, optional
        Seeds the resamples.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Returns
    -------
    DataFrame
        One row for each ``trial`` and ``family``. The fit is in ``shape`` (and ``shape2`` and so
        on, if a family has more), ``scale`` and ``location``; ``n_steps`` counts the fitted
        steps. ``log_likelihood``, ``aic`` and ``bic`` take the steps as independent.
        ``delta_aic`` is the distance from the trial's lowest AIC, and ``best`` marks its lowest
        BIC. ``ks`` is the largest gap between the two distribution functions, ``p_value`` is
        its test, and ``resampled`` is ``"recordings"`` or ``"steps"``.

    See Also
    --------
    fit_intervals : The uncertainty of one family's parameters.
    shape_by_threshold : Whether the GPD holds at least for the longer steps.
    skgaze.plots.plot_tail : Draw a trial's rows against its steps.

    References
    ----------
    G. Jogesh Babu and C. R. Rao, "Goodness-of-fit Tests When Parameters Are Estimated",
    Sankhyā 66(1), 2004.

    Examples
    --------
    >>> from scipy.stats import gamma
    >>> from skgaze import compare_distributions
    >>> steps = gamma.rvs(3, size=2000, random_state=0)
    >>> table = compare_distributions([steps], n_resamples=39, random_state=0)
    >>> table.loc[table["best"], "family"].item()
    'gamma'
    >>> table.loc[table["p_value"] <= 0.05, "family"].tolist()
    ['gpd', 'exponential', 'lognormal']
    """
    steps, chosen = as_steps(steps), _as_families(families)
    check_scalar(n_resamples, "n_resamples", Integral, min_val=0)
    shapes = shape_columns(max(1, *(len(family.parameters) - 2 for family in chosen)))
    blank = dict.fromkeys([*shapes, "scale", "location", "n_steps", *_MEASURES], np.nan)
    blanks = [{"family": family.name, **blank, "n_steps": 0} for family in chosen]

    def compare(trial: Trial, rows: list[Row]) -> None:
        failure = None
        for family, row in zip(chosen, rows, strict=True):
            try:
                row |= _judge(trial, fit_trial(trial, family, location, min_steps), n_resamples)
            except NoFitError as error:
                failure = error
        if failure:
            raise failure

    analysis = Analysis(location, min_steps, n_resamples, random_state, n_jobs, _HARM)
    table = analysis.table(steps, y, blanks, compare)
    lowest = table.groupby("trial")[["aic", "bic"]].transform("min")
    table["delta_aic"], table["best"] = table["aic"] - lowest["aic"], table["bic"] == lowest["bic"]
    table.attrs["families"] = [name_of(family) for family in chosen]
    return table


def _as_families(families: Any) -> list[Family]:
    is_one = isinstance(families, str) or not np.iterable(families)
    chosen = [as_family(family) for family in ([families] if is_one else families)]
    names = [family.name for family in chosen]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"families must hold at least one family, and each once; got {names}.")
    return chosen


def _judge(trial: Trial, fit: Fitted, n_resamples: int) -> Row:
    """Give the row of one family's fit to one trial."""
    *shapes, scale, location = fit.parameters
    log_likelihood, n = fit.log_densities().sum(), len(fit.values)
    n_free = len(fit.parameters) - fit.fixed
    distance = float(_ks_distance(fit.family, fit.parameters, np.sort(fit.values)))
    row = dict(zip(shape_columns(len(shapes)), shapes, strict=True)) | {
        "scale": scale,
        "location": fit.origin + location,
        "n_steps": n,
        "log_likelihood": log_likelihood,
        "aic": 2 * n_free - 2 * log_likelihood,
        "bic": np.log(n) * n_free - 2 * log_likelihood,
        "ks": distance,
    }
    if n_resamples and fit.n_recordings >= FEWEST_RECORDINGS:
        row.update(p_value=_p_by_recordings(trial, fit, n_resamples), resampled="recordings")
    elif n_resamples:
        row.update(p_value=_p_by_simulation(trial, fit, n_resamples, distance), resampled="steps")
    return row


def _ks_distance(family: Family, fits: Floats, ordered: Floats) -> Floats:
    """Give the largest gap between the fitted and the empirical distribution function."""
    n = ordered.shape[-1]
    gaps = family.evaluate("cdf", fits, ordered) - (np.arange(n) + 0.5) / n
    return np.abs(gaps).max(axis=-1) + 0.5 / n


def _scaled(distance: float | Floats, n: int) -> Floats:
    """Take out the distance's dependence on the sample size."""
    return distance * np.sqrt(n) + 1 / (6 * np.sqrt(n))


def _p_value(observed: float | Floats, resampled: Floats) -> float:
    return (1 + np.count_nonzero(resampled >= observed)) / (1 + len(resampled))


def _p_by_simulation(trial: Trial, fit: Fitted, n_resamples: int, distance: float) -> float:
    """Draw independent steps from the fit, and fit them again as the real ones were."""
    n, (*shapes, scale, location) = len(fit.values), fit.parameters
    size = min(n, _MOST_SIMULATED)
    draws = fit.family.distribution.rvs(
        *shapes, loc=location, scale=scale, size=(n_resamples, size + 1), random_state=trial.rng
    )
    # Several steps on the location show that it is the true lower end, and no chance minimum.
    from_smallest = not fit.fixed and fit.origin == trial.steps.min() and n == len(trial.steps) - 1
    draws = np.sort(draws if from_smallest else draws[:, 1:])
    if from_smallest:
        draws = draws[:, 1:] - draws[:, :1]
    if fit.family.starts_at_location:
        draws = np.maximum(draws, 1e-300 * scale)  # Next to a pole, a draw can round to zero.
    distances = _ks_distance(fit.family, np.array(list(map(fit.refit, draws))), draws)
    return _p_value(_scaled(distance, n), _scaled(distances[~np.isnan(distances)], size))


def _p_by_recordings(trial: Trial, fit: Fitted, n_resamples: int) -> float:
    """Compare the misfit with how much it changes when the recordings are drawn again.

    This is the bootstrap with bias correction of Babu and Rao (2004), on whole recordings.
    """
    n, ordered = fit.n_recordings, np.sort(fit.values)
    grid = np.unique(ordered[np.linspace(0, len(ordered) - 1, _GRID).astype(int)])
    cells = fit.owners * len(grid) + np.searchsorted(grid, fit.values)
    below = np.bincount(cells, minlength=n * len(grid)).reshape(n, -1).cumsum(axis=1, dtype=float)
    counts, fits = fit.resamples(n_resamples, trial.rng)
    pooled = np.vstack([np.ones(n), counts]) @ below  # The trial itself comes first.
    fitted = fit.family.evaluate("cdf", np.vstack([fit.parameters, fits]), grid)
    misfits = pooled / pooled[:, -1:] - fitted
    changes = np.abs(misfits[1:] - misfits[0]).max(axis=1) * np.sqrt(n / (n - 1))
    return _p_value(np.abs(misfits[0]).max(), changes)
