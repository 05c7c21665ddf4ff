"""Smoothed velocities that never look across a loss or a gap, their noise, and any pursuit."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .._compiled import inner_kernel, kernel
from ..containers import Recording, read_only
from ..preprocessing import EVEN, Pace

# For kernels that make no array. Counting references to a trace's arrays, at each call of
# `velocity_at`, would take longer than the arithmetic.
borrowing_kernel = partial(inner_kernel, _nrt=False)

Velocity = tuple[float, float, float]  # In x, in y, and the speed.

# Speeds are correlated, so a thinned series gives the same quantiles at a fraction of the cost.
# They are numpy's integers, since numba would compile a callee anew for each plain one.
_VALUES_PER_QUANTILE, _VALUES_PER_BLOCK = np.intp(256), np.intp(64)
_GOLDEN_RATIO = (1 + 5**0.5) / 2

SLOWEST_PURSUIT, _USUAL_FAST_SPEED = 12.0, 500.0  # In degrees per second.
_BLOCK_MS = 32.0
_N_BLOCKS = 7  # Their median passes over a saccade of three blocks.
_VALUES_FOR_NOISE = np.intp(48)


class Trace(NamedTuple):
    """What velocities are computed from. Step ``i`` leads from sample ``i`` to ``i + 1``."""

    positions: NDArray[np.float64]
    connected: NDArray[np.bool_]
    x_scale: float
    y_scale: float
    clock: NDArray[np.float64] = EVEN  # The samples' times in mean intervals, if they are uneven.
    pursuit: NDArray[np.float64] = np.empty((0, 2))  # Discounted; a row for each `block` steps.
    block: int = 1


def trace_of(recording: Recording, pace: Pace, scale: NDArray[np.float64]) -> Trace:
    """Prepare a recording, with the factors that turn a step of the mean interval into a speed."""
    clock = pace.clock * (recording.sampling_rate / 1000) if len(pace.clock) else EVEN
    x_scale, y_scale = scale.tolist()
    return Trace(read_only(recording.positions), pace.connected, x_scale, y_scale, clock)


@register_jitable
def n_steps(duration_ms: float, rate: float) -> int:
    """Count the steps in a duration, rounding away from ties so that 249.9 Hz acts as 250 Hz."""
    return int(min(duration_ms * rate / 1000 + 0.3, 2**31))


@borrowing_kernel
def elapsed(clock: NDArray[np.float64], first: int, last: int) -> float:
    """Give the time from one sample to another, in mean intervals."""
    return clock[last] - clock[first] if len(clock) else float(last - first)


@inner_kernel
def _mean_step(dx: float, dy: float, n: float, x_scale: float, y_scale: float) -> Velocity:
    weight = 1 / n
    x, y = dx * x_scale * weight, dy * y_scale * weight
    return x, y, np.sqrt(x * x + y * y)


@partial(borrowing_kernel, forceinline=True)
def velocity_at(trace: Trace, i: int, reach: int) -> Velocity:
    """Average step ``i`` with ``reach`` intervals on either side; NaN if it is not connected."""
    positions, connected, x_scale, y_scale, clock, pursuit, block = trace
    first, last, n = i, i + 1, len(connected)
    farthest = reach + 0.3 if reach else 0.0
    while first > 0 and elapsed(clock, first - 1, i) < farthest and connected[first - 1]:
        first -= 1
    while last < n and elapsed(clock, i + 1, last + 1) < farthest and connected[last]:
        last += 1
    dx, dy = positions[last, 0] - positions[first, 0], positions[last, 1] - positions[first, 1]
    known = 1.0 if connected[i] else np.nan
    x, y, speed = _mean_step(known * dx, known * dy, elapsed(clock, first, last), x_scale, y_scale)
    if len(pursuit):
        return _beyond_pursuit(x, y, speed, pursuit[i // block, 0], pursuit[i // block, 1])
    return x, y, speed


@inner_kernel
def _beyond_pursuit(x: float, y: float, speed: float, along_x: float, along_y: float) -> Velocity:
    """Take off any velocity between rest and the pursuit, whose start and end are not exact."""
    along = x * along_x + y * along_y
    if not along > 0:
        return x, y, speed
    share = min(along / (along_x * along_x + along_y * along_y), 1.0)
    x, y = x - share * along_x, y - share * along_y
    return x, y, np.sqrt(x * x + y * y)


@kernel
def step_speeds(trace: Trace, reach: int) -> NDArray[np.float64]:
    """Give the speed of `velocity_at` for every step, of a trace without pursuit."""
    positions, connected, x_scale, y_scale, clock = trace[:5]
    n, width = len(connected), 2 * reach + 1
    speed = np.empty(n)
    if len(clock) and reach:
        measure_steps(trace, reach, np.intp(0), n, speed)
        return speed
    # Nearly all steps have a whole window, and these loops over them have vector instructions.
    behind, ahead, middle = positions.ravel(), positions[width:].ravel(), speed[reach:]
    for i in range(n + 1 - width):
        dx, dy = ahead[2 * i] - behind[2 * i], ahead[2 * i + 1] - behind[2 * i + 1]
        middle[i] = _mean_step(dx, dy, float(width), x_scale, y_scale)[2]
    for i in range(len(clock) - 1):
        speed[i] /= clock[i + 1] - clock[i]
    for i in range(n):
        speed[i] = speed[i] if connected[i] else np.nan
    if reach:
        _measure_near_cuts(trace, reach, speed)
    return speed


@borrowing_kernel
def _measure_near_cuts(trace: Trace, reach: int, speed: NDArray[np.float64]) -> None:
    connected, n, start = trace.connected, len(speed), np.intp(0)
    while start < n:
        stop = start
        while stop < n and connected[stop]:
            stop += 1
        if stop > start:
            measure_steps(trace, reach, start, min(start + reach, stop), speed)
            measure_steps(trace, reach, max(stop - reach, start), stop, speed)
        start = stop + 1


@borrowing_kernel
def measure_steps(
    trace: Trace, reach: int, start: int, stop: int, speed: NDArray[np.float64]
) -> None:
    """Write the speeds of some steps."""
    for i in range(start, stop):
        speed[i] = velocity_at(trace, i, reach)[2]


@kernel
def velocities_of(trace: Trace, reach: int, steps: NDArray[np.int64]) -> NDArray[np.float64]:
    """Give `velocity_at` for the chosen steps, as rows of x, y and speed."""
    velocity = np.empty((3, len(steps)))
    for k in range(len(steps)):
        velocity[0, k], velocity[1, k], velocity[2, k] = velocity_at(trace, steps[k], reach)
    return velocity


@inner_kernel
def _thinned(k: int, n: int, most: int) -> int:
    """Choose the k-th of at most ``most`` of n steps. A stride could fall in step with a task."""
    phase = k * _GOLDEN_RATIO
    return k if n <= most else int((phase - int(phase)) * n)


@kernel
def speed_quantile(speed: NDArray[np.float64], level: float, n_values: int) -> float:
    """Give a quantile of at most ``n_values`` of the speeds; 0 if all are NaN."""
    values, n = np.empty(n_values), 0
    for k in range(min(len(speed), n_values)):
        values[n] = value = speed[_thinned(k, len(speed), n_values)]
        n += not np.isnan(value)
    return _select(values[:n], int(level * n)) if n else 0.0


@inner_kernel
def _select(values: NDArray[np.float64], rank: int) -> float:
    """Find the value of this rank, in place. np.partition would take seconds to compile."""
    low, high = np.intp(0), len(values)
    while high - low > 1:
        a, b, c = values[low], values[rank], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _move_to_front(values, low, high, pivot)
        if split == low:  # The pivot is the least, so the values that equal it go first.
            split = _move_to_front(values, low, high, np.nextafter(pivot, np.inf))
            if rank < split or split == low:
                return pivot
        low, high = (low, split) if rank < split else (split, high)
    return values[rank]


@borrowing_kernel
def _move_to_front(values: NDArray[np.float64], low: int, high: int, bound: float) -> int:
    """Put the values below a bound first. Every value is swapped, as a branch would cost more."""
    split = np.uintp(low)
    for i in range(np.uintp(low), np.uintp(high)):
        value = values[i]
        values[i], values[split] = values[split], value
        split += np.uintp(value < bound)
    return np.intp(split)  # type: ignore[return-value]


@kernel
def median_speed(speed: NDArray[np.float64]) -> float:
    """Measure the noise: the eye rests most of the time, so the median step is noise."""
    return speed_quantile(speed, 0.5, _VALUES_PER_QUANTILE)


@inner_kernel
def median_speed_of(trace: Trace, reach: int) -> float:
    """Give the `median_speed` of a trace, from only the steps that it looks at."""
    n, most = len(trace.connected), int(_VALUES_PER_QUANTILE)
    steps = np.array([_thinned(k, n, most) for k in range(min(n, most))])
    return median_speed(velocities_of(trace, reach, steps)[2])


@inner_kernel
def peak_thresholds(
    speed: NDArray[np.float64], block: int, noise: float, factor: float, slowest: float
) -> tuple[NDArray[np.float64], float]:
    """Scale the median speed of each stretch of about ``block`` steps, or at least ``noise``.

    Give the threshold of each step, and the lowest of them.
    """
    n_blocks = max(1, len(speed) // block)
    threshold, lowest = np.empty_like(speed), np.inf
    for i in range(n_blocks):
        start, stop = i * len(speed) // n_blocks, (i + 1) * len(speed) // n_blocks
        local = max(noise, speed_quantile(speed[start:stop], 0.5, _VALUES_PER_BLOCK))
        # Quantised speeds can equal the threshold, and then rounding must not decide.
        threshold[start:stop] = np.maximum(factor * local, slowest) * (1 + 1e-9)
        lowest = min(lowest, threshold[start])
    return threshold, lowest


@inner_kernel
def flicker_size(trace: Trace) -> float:
    """Give the smallest step that neither neighbour carries on: one unit of quantised data."""
    smallest, reach = np.inf, np.intp(0)
    lengths = step_speeds(trace, reach)
    for i in range(1, len(lengths) - 1):
        if 0 < lengths[i] < smallest:
            x, y, _ = velocity_at(trace, i, reach)
            before, after = velocity_at(trace, i - 1, reach), velocity_at(trace, i + 1, reach)
            if x * before[0] + y * before[1] <= 0 and x * after[0] + y * after[1] <= 0:
                smallest = lengths[i]
    return smallest if smallest < np.inf else 0.0


@register_jitable
def fast_speed(speed: NDArray[np.float64]) -> float:
    """Give the speed of the faster saccades."""
    return speed_quantile(speed, 0.99, 4 * _VALUES_PER_QUANTILE)


@register_jitable
def slowest_peak_without_geometry(fast: float, noise: float) -> float:
    """Stand in for a speed in degrees per second, by the `fast_speed`.

    That is some 300 degrees per second, so the bounds lie near 10 and 45. Between them the
    noise decides, since an observer who makes few saccades gives a poor yardstick.
    """
    return min(max(10 * noise, 0.03 * fast), 0.15 * fast)


@register_jitable
def without_pursuit(trace: Trace, rate: float, slowest: float) -> Trace:
    """Give a trace whose velocities discount any pursuit that is faster than ``slowest``."""
    block = max(1, n_steps(_BLOCK_MS, rate))
    return Trace(*trace[:5], _pursuit(trace, block, slowest), block)


@register_jitable
def slowest_pursuit_without_geometry(fast: float) -> float:
    """Stand in for `SLOWEST_PURSUIT`, by the speed of the faster saccades."""
    return fast * (SLOWEST_PURSUIT / _USUAL_FAST_SPEED)


@kernel
def _pursuit(trace: Trace, block: int, slowest: float) -> NDArray[np.float64]:
    """Give the pursuit in x and y for each ``block`` steps, or nothing if there is none.

    It is the median velocity, wherever the eye keeps moving for longer than a saccade lasts.
    """
    x, y = _block_velocities(trace, block)
    least = max(slowest**2, _unsteadiness(x, y))
    pursuit, n_moving, found = np.zeros((len(x) + 1, 2)), 0, False
    for last in range(len(x)):
        n_moving = (n_moving + 1) * (x[last] ** 2 + y[last] ** 2 > slowest**2)
        if n_moving < _N_BLOCKS:
            continue
        first = last + 1 - _N_BLOCKS
        dx, dy = _median_of_seven(x, first), _median_of_seven(y, first)
        if dx * dx + dy * dy > least:
            # The outermost medians hold to the ends, and into the blocks that those cut.
            middle, found = first + _N_BLOCKS // 2, True
            goes_on = last + 1 < len(x) and x[last + 1] ** 2 + y[last + 1] ** 2 > slowest**2
            start = max(first - 1, 0) if n_moving == _N_BLOCKS else middle
            for i in range(start, middle + 1 if goes_on else last + 2):
                pursuit[i, 0], pursuit[i, 1] = dx, dy
    return pursuit if found else pursuit[:0]


@inner_kernel
def _block_velocities(trace: Trace, block: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    positions, n = trace.positions, len(trace.connected) // block
    x, y = np.empty(n), np.empty(n)
    for i in range(n):
        first, last = i * block, (i + 1) * block
        while first < last - 1 and np.isnan(positions[first, 0]):
            first += 1
        while last > first + 1 and np.isnan(positions[last, 0]):
            last -= 1
        weight = 1 / elapsed(trace.clock, first, last)
        x[i] = (positions[last, 0] - positions[first, 0]) * trace.x_scale * weight
        y[i] = (positions[last, 1] - positions[first, 1]) * trace.y_scale * weight
    return x, y


@inner_kernel
def _unsteadiness(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    """Give the usual squared change from one block to the next, which noise alone sets."""
    changes = np.empty(max(len(x) - 1, 0))
    for i in range(len(changes)):
        changes[i] = (x[i + 1] - x[i]) ** 2 + (y[i + 1] - y[i]) ** 2
    return speed_quantile(changes, 0.5, _VALUES_FOR_NOISE)


@borrowing_kernel
def _median_of_seven(values: NDArray[np.float64], i: int) -> float:
    """Compare in a fixed order, without branches. No extreme of five can be the median."""
    a, b, c = _middle_three(values[i], values[i + 1], values[i + 2], values[i + 3], values[i + 4])
    a, b, c = _middle_three(a, b, c, values[i + 5], values[i + 6])
    return max(min(a, b), min(max(a, b), c))


@inner_kernel
def _middle_three(a: float, b: float, c: float, d: float, e: float) -> tuple[float, float, float]:
    low, high = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
    return max(min(a, b), min(c, d)), min(max(a, b), max(c, d)), min(max(e, low), high)


@borrowing_kernel
def measure_again(trace: Trace, reach: int, speed: NDArray[np.float64]) -> None:
    """Take the trace's pursuit off its `step_speeds`, in place."""
    for row in range(len(trace.pursuit)):
        if trace.pursuit[row, 0] or trace.pursuit[row, 1]:
            start = row * trace.block
            measure_steps(trace, reach, start, min(start + trace.block, len(speed)), speed)
