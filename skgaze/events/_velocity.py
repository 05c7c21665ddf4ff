"""Smoothed gaze velocity that never looks across a lost sample, a gap or a break."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .._compiled import kernel
from ..containers import Recording
from ..preprocessing import EVEN, Pace

# For kernels that make no array. Counting references to a trace's arrays, at each call of
# `velocity_at`, would take longer than the arithmetic.
borrowing_kernel = partial(kernel, _nrt=False)

Velocity = tuple[float, float, float]  # In x, in y, and the speed.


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
    return Trace(recording.positions, pace.connected, x_scale, y_scale, clock)


@register_jitable
def n_steps(duration_ms: float, rate: float) -> int:
    """Count the steps in a duration, rounding away from ties so that 249.9 Hz acts as 250 Hz."""
    return int(min(duration_ms * rate / 1000 + 0.3, 2**31))


@borrowing_kernel
def elapsed(clock: NDArray[np.float64], first: int, last: int) -> float:
    """Give the time from one sample to another, in mean intervals."""
    return clock[last] - clock[first] if len(clock) else float(last - first)


@kernel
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


@kernel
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
    connected, n, start = trace.connected, len(speed), 0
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


@borrowing_kernel
def _measure_chosen(
    trace: Trace, reach: int, steps: NDArray[np.int64], velocity: NDArray[np.float64]
) -> None:
    for k in range(len(steps)):
        velocity[0, k], velocity[1, k], velocity[2, k] = velocity_at(trace, steps[k], reach)


@kernel
def velocities_of(trace: Trace, reach: int, steps: NDArray[np.int64]) -> NDArray[np.float64]:
    """Give `velocity_at` for the chosen steps, as rows of x, y and speed."""
    velocity = np.empty((3, len(steps)))
    _measure_chosen(trace, reach, steps, velocity)
    return velocity
