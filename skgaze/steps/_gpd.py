"""Fit the GPD to many trials in compiled code, straight from their store, and judge the fits."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel, run_in_chunks, vector_kernel
from ..containers import TrialValues, read_only
from ._likelihood import (
    ALWAYS_SCANNED,
    CURVATURE,
    LOCATION,
    N_FITTED,
    N_RESULTS,
    ORDER,
    SCALE,
    SHAPE,
    Floats,
    maximise,
)

Steps = TrialValues | list[Floats]

ROUNDING = 1e-10  # Relative to the location.
OVERHEAD_IN_STEPS = 2000  # What a trial costs besides its steps.

_SUBSAMPLE = 192
_LONGEST_SCAN = 700  # Beyond this, exp(v) overflows.

_N_PARAMETERS = 3
_LONGEST_RUN = 256
_NEAR = 0.06  # Over this relative distance, the series in _squared_error is right to 1e-11.


def fit_all(steps: Steps, location: float | None, min_steps: int, n_jobs: int | None) -> Floats:
    """Give each trial a row of results, which is NaN where its steps allow no fit."""
    results = np.full((len(steps), N_RESULTS), np.nan)
    options = math.nan if location is None else float(location), min_steps

    def fit_chunk(start: int, stop: int) -> None:
        if isinstance(steps, TrialValues):
            values, trials = read_only(steps.values, np.float64), steps.membership
            chunk = trials.indptr[start : stop + 1], trials.indices
            fit_trials(values, steps.offsets, *chunk, *options, results[start:stop])
        else:  # To copy the arrays into one store would take as long as their fits.
            for trial in range(start, stop):
                _fit_array(read_only(steps[trial], np.float64), *options, results[trial])

    run_in_chunks(fit_chunk, sizes_of(steps) + OVERHEAD_IN_STEPS, n_jobs)
    return results


def sizes_of(steps: Steps) -> NDArray[Any]:
    """Count each trial's steps."""
    return steps.sizes if isinstance(steps, TrialValues) else np.array(list(map(len, steps)))


@kernel
def extremes(steps: Floats) -> tuple[float, float]:
    """Give the smallest and the largest step. They are infinite if any step is not finite."""
    if not len(steps):
        return np.inf, -np.inf
    # Non-negative floats are ordered as their bits are, and integer extremes vectorise.
    bits = steps.view(np.uint64)
    least = most = bits[0]
    for i in range(len(bits)):
        least, most = min(least, bits[i]), max(most, bits[i])
    lowest, highest = np.uint64(least).view(np.float64), np.uint64(most).view(np.float64)
    if 0 < highest < np.inf:
        return lowest, highest
    return (steps.min(), steps.max()) if np.isfinite(steps).all() else (-np.inf, np.inf)


@kernel
def _subsample(
    values: Floats, offsets: NDArray[Any], members: NDArray[Any], size: int, out: Floats
) -> Floats:
    """Take one step from each of equal stretches, at places that no period lines up with."""
    count = min(size, len(out))
    stretch, member, passed = size / count, 0, 0
    first, length = offsets[members[0]], offsets[members[0] + 1] - offsets[members[0]]
    for i in range(count):
        place = int((i + ((i * 40503) & 0xFFFF) / 65536) * stretch)
        while place >= passed + length:
            member, passed = member + 1, passed + length
            first = offsets[members[member]]
            length = offsets[members[member] + 1] - first
        out[i] = values[first + place - passed]
    return out[:count]


@kernel
def tie_tolerance(sample: Floats, lowest: float, extent: float) -> float:
    """Give the largest excess that is only rounding.

    It is judged against the location and a typical excess, and not against the largest, which a
    heavy tail puts many orders of magnitude above the rest.
    """
    if not extent > ROUNDING * abs(lowest):  # The steps are constant.
        return extent
    typical = extent
    for group in range(4):
        largest = lowest
        for i in range(group, len(sample), 4 * (1 + len(sample) // 64)):
            largest = max(largest, sample[i])
        typical = min(typical, largest - lowest)
    return max(1e-12 * typical, min(ROUNDING * abs(lowest), 1e-8 * extent), 1e-15 * abs(lowest))


@kernel
def _scale_into(out: Floats, steps: Floats, lowest: float, factor: float, tolerance: float) -> int:
    """Write the scaled excesses, with zero for ties, and count the others."""
    count = 0
    for i in range(len(steps)):
        excess = steps[i] - lowest
        out[i] = excess * (factor if excess > tolerance else 0.0)
        count += excess > tolerance
    return count


@kernel
def _positive(y: Floats, out: Floats) -> Floats:
    size = 0
    for value in y:
        out[size] = value
        size += value > 0
    return out[:size]


@kernel
def fit_trials(
    values: Floats,
    offsets: NDArray[Any],
    indptr: NDArray[Any],
    indices: NDArray[Any],
    location: float,
    min_steps: int,
    results: Floats,
) -> None:
    """Fit each trial into its row of results. A location of NaN stands for the smallest step."""
    buffer, series, grid = np.empty(0), np.empty(ORDER + 1), np.empty((2, _LONGEST_SCAN))
    picked, scaled = np.empty(_SUBSAMPLE), np.empty(_SUBSAMPLE)
    ends = np.full((len(offsets) - 1, 2), np.nan)  # Of each recording, once a trial has used it.
    for trial in range(len(results)):
        result, members = results[trial], indices[indptr[trial] : indptr[trial + 1]]
        size, lowest, highest = np.int64(0), np.inf, -np.inf
        for member in members:
            start, stop = offsets[member], offsets[member + 1]
            if math.isnan(ends[member, 0]):
                ends[member, 0], ends[member, 1] = extremes(values[start:stop])
            lowest, highest = min(lowest, ends[member, 0]), max(highest, ends[member, 1])
            size += stop - start
        if not math.isfinite(highest) or lowest < location - ROUNDING * abs(location):
            continue
        origin = lowest if math.isnan(location) else location
        extent, sample = highest - origin, _subsample(values, offsets, members, size, picked)
        scaling = (origin, 1 / extent, tie_tolerance(sample, origin, extent))
        if size > len(buffer):
            buffer = np.empty(size)
        n_fitted = filled = np.int64(0)  # A bare 0 would have the callees compiled twice.
        for member in members:
            steps = values[offsets[member] : offsets[member + 1]]
            n_fitted += _scale_into(buffer[filled:], steps, *scaling)
            filled += len(steps)
        if n_fitted < min_steps:
            continue
        y = buffer[:size]
        if 2 * _scale_into(scaled, sample, *scaling) > len(sample):
            sample = _positive(scaled[: len(sample)], scaled)
        else:  # Mostly ties: the scan takes all the others.
            y = sample = _positive(y, buffer)
        maximise(y, n_fitted, sample, series, grid, result)
        result[SCALE] *= extent
        result[LOCATION], result[N_FITTED] = origin, n_fitted


@kernel
def _fit_array(steps: Floats, location: float, min_steps: int, result: Floats) -> None:
    whole, only = np.array([0, len(steps)]), np.zeros(1, np.int32)
    fit_trials(steps, whole, np.arange(2), only, location, min_steps, result.reshape(1, -1))


@kernel
def fit_positive(excesses: Floats, longest: float) -> tuple[float, float]:
    """Fit shape and scale to positive values, with the location at zero."""
    y, result = excesses * (1 / longest), np.empty(N_RESULTS)
    whole, only = np.array([0, len(y)]), np.zeros(1, np.int32)
    size = _SUBSAMPLE if len(y) > ALWAYS_SCANNED else len(y)
    sample = _subsample(y, whole, only, len(y), np.empty(size))
    maximise(y, len(y), sample, np.empty(ORDER + 1), np.empty((2, _LONGEST_SCAN)), result)
    return result[SHAPE], result[SCALE] * longest


def standard_errors(results: Floats) -> tuple[Floats, Floats]:
    """Invert the information of shape and log scale; b is mean((x / (s + k x))²)."""
    k, scale, n, b = results[:, [SHAPE, SCALE, N_FITTED, CURVATURE]].T
    with np.errstate(divide="ignore", invalid="ignore"):
        of_shape = (2 / (1 + k) - (1 + k) * b) / k
        of_scale = 1 - k * (1 + k) * b
        mixed = (1 + k) * b - 1 / (1 + k)
        determinant = np.where(k > -0.5, n * (of_shape * of_scale - mixed**2), np.nan)
        return np.sqrt(of_scale / determinant), scale * np.sqrt(of_shape / determinant)


def adjusted_r2(steps: TrialValues, fits: Floats, n_jobs: int | None) -> Floats:
    """Compare ``(i - 0.5) / n`` with the fitted CDF at each trial's sorted steps."""
    sizes, errors = steps.sizes, np.full(len(steps), np.nan)

    def compare(start: int, stop: int) -> None:
        for trial in range(start, stop):
            if not math.isnan(fits[trial, SHAPE]):
                errors[trial] = _squared_error(np.sort(steps[trial]), fits[trial])

    run_in_chunks(compare, sizes + OVERHEAD_IN_STEPS, n_jobs)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = np.where(sizes > _N_PARAMETERS + 1, sizes - _N_PARAMETERS - 1, np.nan)
        return 1 - errors / ((sizes**2.0 - 1) / (12 * sizes)) * (sizes - 1) / freedom


@vector_kernel
def _squared_error(ordered: Floats, fit: Floats) -> float:
    """Sum the squared differences, with one exact survival value per run of close steps."""
    k, scale, location = fit
    c2 = (1 + k) / 2
    c3 = -c2 * (1 + 2 * k) / 3
    c4 = -c3 * (1 + 3 * k) / 4
    c5 = -c4 * (1 + 4 * k) / 5
    c6 = -c5 * (1 + 5 * k) / 6
    c7 = -c6 * (1 + 6 * k) / 7
    c8 = -c7 * (1 + 7 * k) / 8
    share, total, start = 1 / len(ordered), 0.0, 0
    while start < len(ordered):
        first = ordered[start]
        excess = (first - location) / scale
        if k * excess <= -1:  # The upper end of the support.
            survival, local_scale = 0.0, np.inf
        else:
            survival = math.exp(-math.log1p(k * excess) / k if k else -excess)
            local_scale = scale * (1 + k * excess)
        size = min(_LONGEST_RUN, len(ordered) - start)
        while (ordered[start + size - 1] - first) * (1 + abs(k)) > _NEAR * local_scale:
            size //= 2
        run = ordered[start : start + size]
        empirical, rate = 1 - (start + 0.5) * share, 1 / local_scale
        for i in range(size):
            z = (run[i] - first) * rate
            tail = c4 + z * (c5 + z * (c6 + z * (c7 + z * c8)))
            ratio = 1 + z * (-1 + z * (c2 + z * (c3 + z * tail)))
            total += (survival * ratio - (empirical - np.int32(i) * share)) ** 2
        start += size
    return total
