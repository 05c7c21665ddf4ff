"""Smoothed gaze velocity that never looks across a lost sample, a gap or a break."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel


def n_steps(duration_ms: float, rate: float) -> int:
    """Count the steps in a duration, rounding away from ties so that 249.9 Hz acts as 250 Hz."""
    return int(min(duration_ms * rate / 1000 + 0.3, 2**31))


@kernel
def step_velocities(
    positions: NDArray[np.float64],
    connected: NDArray[np.bool_],
    scale: NDArray[np.float64],
    reach: int,
) -> NDArray[np.float64]:
    """Average each step with ``reach`` steps on either side; give rows of x, y and speed.

    Column ``i`` lies between samples ``i`` and ``i + 1``. It is NaN where those are not connected.
    """
    velocity = np.empty((3, len(connected)))
    x_scale, y_scale = scale
    start = 0
    while start < len(connected):
        stop = start
        while stop < len(connected) and connected[stop]:
            stop += 1
        for i in range(start, stop):
            first, last = max(start, i - reach), min(stop, i + reach + 1)
            weight = 1 / (last - first)
            x = (positions[last, 0] - positions[first, 0]) * x_scale * weight
            y = (positions[last, 1] - positions[first, 1]) * y_scale * weight
            velocity[0, i], velocity[1, i], velocity[2, i] = x, y, np.sqrt(x * x + y * y)
        velocity[:, stop : stop + 1] = np.nan
        start = stop + 1
    return velocity
