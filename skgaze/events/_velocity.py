"""Smoothed gaze velocity that never looks across a lost sample, a gap or a break."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel

Velocity = tuple[float, float, float]  # In x, in y, and the speed.


class Trace(NamedTuple):
    """What velocities are computed from. Step ``i`` leads from sample ``i`` to ``i + 1``."""

    positions: NDArray[np.float64]
    connected: NDArray[np.bool_]
    x_scale: float
    y_scale: float


def n_steps(duration_ms: float, rate: float) -> int:
    """Count the steps in a duration, rounding away from ties so that 249.9 Hz acts as 250 Hz."""
    return int(min(duration_ms * rate / 1000 + 0.3, 2**31))


@kernel
def _mean_step(dx: float, dy: float, n: int, x_scale: float, y_scale: float) -> Velocity:
    weight = 1 / n
    x, y = dx * x_scale * weight, dy * y_scale * weight
    return x, y, np.sqrt(x * x + y * y)


@partial(kernel, inline="always")  # A call would count references to the trace's arrays.
def velocity_at(trace: Trace, i: int, reach: int) -> Velocity:
    """Average step ``i`` with ``reach`` steps on either side; NaN if it is not connected."""
    positions, connected, x_scale, y_scale = trace
    first, last = i, i + 1
    while first > max(0, i - reach) and connected[first - 1]:
        first -= 1
    while last < min(len(connected), i + reach + 1) and connected[last]:
        last += 1
    dx, dy = positions[last, 0] - positions[first, 0], positions[last, 1] - positions[first, 1]
    known = 1.0 if connected[i] else np.nan
    return _mean_step(known * dx, known * dy, last - first, x_scale, y_scale)


@kernel
def step_speeds(trace: Trace, reach: int) -> NDArray[np.float64]:
    """Give the speed of `velocity_at` for every step."""
    positions, connected, x_scale, y_scale = trace
    n, width = len(connected), 2 * reach + 1
    speed = np.empty(n)
    # Nearly all steps have a whole window, and this loop over them has vector instructions.
    behind, ahead, middle = positions.ravel(), positions[width:].ravel(), speed[reach:]
    for i in range(n + 1 - width):
        dx, dy = ahead[2 * i] - behind[2 * i], ahead[2 * i + 1] - behind[2 * i + 1]
        middle[i] = _mean_step(dx, dy, width, x_scale, y_scale)[2]
    done = 0
    for cut in range(-1, n + 1):
        if not (0 <= cut < n and connected[cut]):
            for i in range(max(done, cut - reach), min(n, cut + reach + 1)):
                speed[i] = velocity_at(trace, i, reach)[2]
            done = cut + reach + 1
    return speed


@kernel
def step_velocities(trace: Trace, reach: int) -> NDArray[np.float64]:
    """Give `velocity_at` for every step, as rows of x, y and speed."""
    velocity = np.empty((3, len(trace.connected)))
    for i in range(len(trace.connected)):
        velocity[0, i], velocity[1, i], velocity[2, i] = velocity_at(trace, i, reach)
    return velocity
