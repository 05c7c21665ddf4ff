"""Fit any family trial by trial, to the steps' excesses over a location, and explain failures."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from .._checks import check_number
from .._compiled import kernel, run_in_chunks, vector_kernel
from .._text import counted
from .._warnings import warn
from ..containers import Membership, TrialValues, as_trial_values, offsets_from, read_only
from ._families import EXPONENTIAL, Family
from ._gpd import OVERHEAD_IN_STEPS, ROUNDING, Steps, extremes, sizes_of, tie_tolerance
from ._likelihood import Floats

MIN_STEPS = 10


class NoFitError(ValueError):
    """A trial's steps are sound, but do not determine a fit."""


def as_steps(X: Any) -> TrialValues:
    """Coerce X to steps by trial. A trial may also be a list with one array for each recording."""
    if isinstance(X, list | tuple) and X and all(map(_is_list_of_arrays, X)):
        recordings = as_trial_values([part for trial in X for part in trial])
        indptr = offsets_from([len(trial) for trial in X])
        membership = Membership(indptr, np.arange(indptr[-1]))
        return TrialValues(recordings.values, recordings.offsets, membership)
    return as_trial_values(X)


def _is_list_of_arrays(trial: Any) -> bool:
    return isinstance(trial, list | tuple) and len(trial) > 0 and np.ndim(trial[0]) == 1


def check_options(location: Any, min_steps: int) -> None:
    """Check the two parameters of `excesses_of`."""
    check_scalar(min_steps, "min_steps", Integral, min_val=2)
    if location is not None:
        check_number(location, "location", -np.inf, np.inf)


def excesses_of(
    steps: Floats, location: float | None, min_steps: int
) -> tuple[Floats, float, float]:
    """Subtract the location, by default the smallest step, and leave out the ties with it.

    Give the excesses, the location, and the largest excess that would be a tie.
    """
    steps = read_only(steps, np.float64)
    lowest, highest = extremes(steps)
    if highest == np.inf:
        raise ValueError("it has steps that are NaN or infinite; remove them")
    if location is None:
        location, tolerance = lowest, tie_tolerance(steps, lowest, highest - lowest)
    elif lowest < location - (tolerance := ROUNDING * abs(location)):
        raise ValueError(
            f"it has steps below location={location:g}, down to {lowest:g}; remove them, or lower "
            "the location"
        )
    has_ties = not lowest - location > tolerance
    excesses = _above(steps, float(location), tolerance) if has_ties else steps - location
    if len(steps) > 1 and not len(excesses):
        raise NoFitError(f"its {len(steps):,} steps are constant (all equal)")
    if len(excesses) < min_steps:
        raise NoFitError(
            f"it has too few steps ({len(steps)}, with {len(excesses)} above the location; "
            f"{min_steps} needed)"
        )
    return excesses, location, tolerance


@kernel
def _above(steps: Floats, location: float, tolerance: float) -> Floats:
    excesses, size = np.empty(len(steps)), np.uint64(0)
    for i in range(len(steps)):
        excesses[size] = excess = steps[i] - location
        size += np.uint64(excess > tolerance)
    return excesses[:size]


@vector_kernel
def _mean_excess(steps: Floats, location: float, min_steps: int, fit: Floats) -> bool:
    """Write the exponential's fit with no copy, or say that `excesses_of` would raise."""
    lowest, highest = extremes(steps)
    tolerance, total, size = ROUNDING * abs(location), 0.0, 0
    if math.isnan(location):
        location, tolerance = lowest, tie_tolerance(steps, lowest, highest - lowest)
    for i in range(len(steps)):
        excess = steps[i] - location
        total += excess if excess > tolerance else 0.0
        size += excess > tolerance
    if highest == np.inf or lowest < location - tolerance or size < min_steps:
        return False
    fit[0], fit[1] = total / size, location
    return True


def fit_family(family: Family, excesses: Floats, fixed: bool) -> Floats:
    """Fit excesses, and check the answer, which may be a plugin's."""
    fit = family.fit_excesses(excesses, fixed)
    if family.estimate is not None and len(fit) != family.distribution.numargs + 2:
        raise TypeError(
            f"The estimate of the family {family.name!r} must return "
            f"{', '.join(family.parameters[:-1])}; got {fit[:-1]}."
        )
    if not (fit[-2] > 0 and all(map(math.isfinite, fit))):
        raise NoFitError(
            f"the family {family.name!r} has no most likely member for it, as when the steps "
            "above the location are all equal"
        )
    return np.array(fit)


def fill_in_fits(
    fits: Floats,
    steps: Steps,
    family: Family,
    location: float | None,
    min_steps: int,
    n_jobs: int | None,
) -> str:
    """Fit the trials whose rows are still NaN. Describe those that have no fit, if any."""
    is_mean, given = family == EXPONENTIAL, math.nan if location is None else float(location)

    def fit_one(trial: int) -> None:
        values = steps[trial]
        if is_mean and _mean_excess(read_only(values, np.float64), given, min_steps, fits[trial]):
            return  # Copying the excesses would take longer than this whole fit.
        excesses, origin, _ = excesses_of(values, location, min_steps)
        fits[trial] = fit_family(family, excesses, location is not None)
        fits[trial, -1] += origin

    return each_trial(fit_one, steps, np.flatnonzero(np.isnan(fits[:, 0])), 1, n_jobs)


def each_trial(
    work: Callable[[int], None], steps: Steps, trials: NDArray[Any], n_fits: int, n_jobs: int | None
) -> str:
    """Call ``work(trial)``, which costs so many fits, on threads. Describe any that have no fit."""
    failures = {}

    def explained(trial: int, error: ValueError) -> str:
        name = steps.describe(trial) if isinstance(steps, TrialValues) else f"Trial {trial}"
        return f"{name} cannot be fitted: {error}."

    def work_through(start: int, stop: int) -> None:
        for trial in trials[start:stop].tolist():
            try:
                work(trial)
            except NoFitError as error:
                failures[trial] = error.with_traceback(None)
            except ValueError as error:
                raise ValueError(explained(trial, error)) from error

    if len(trials):
        run_in_chunks(work_through, (sizes_of(steps)[trials] + OVERHEAD_IN_STEPS) * n_fits, n_jobs)
    if not failures:
        return ""
    first = explained(*min(failures.items()))
    return f"{first} In all, {len(failures):,} of {counted(len(steps), 'trial')} cannot."


def warn_of_failures(failures: str) -> None:
    """Give one warning for all the trials whose results are left NaN."""
    if failures:
        warn("unfitted_trials", f"{failures} Their results are NaN.")


def warn_of_trials(cause: str, affected: Any, problem: str) -> None:
    """Give one warning for all the trials that a mask marks."""
    if count := np.count_nonzero(affected):
        warn(cause, f"In {count:,} of {counted(len(affected), 'trial')} {problem}")


def warn_of_boundary(shapes: Any) -> None:
    """Count the fits of the GPD that stopped at a shape of -1."""
    warn_of_trials(
        "boundary_shape",
        shapes == -1,
        "the fit stopped at the boundary shape = -1, below which the likelihood is unbounded. "
        "Such trials usually have few steps.",
    )
