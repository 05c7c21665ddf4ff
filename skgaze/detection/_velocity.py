"""Smoothed gaze velocity that never looks across a lost sample, a gap or a break."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel


def reach(window_ms: float, rate: float) -> int:
    """Give the number of neighbouring steps on each side that fall in a window."""
    return int(window_ms * rate / 2000 + 0.25)  # Off the ties, so that 249.9 Hz acts as 250 Hz.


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
    n_steps = len(connected)
    velocity = np.full((3, n_steps), np.nan)
    start = 0
    while start < n_steps:
        stop = start
        while stop < n_steps and connected[stop]:
            stop += 1
        for i in range(start, stop):
            first, last = max(start, i - reach), min(stop, i + reach + 1)
            weight = 1 / (last - first)
            x = (positions[last, 0] - positions[first, 0]) * scale[0] * weight
            y = (positions[last, 1] - positions[first, 1]) * scale[1] * weight
            velocity[0, i], velocity[1, i], velocity[2, i] = x, y, np.sqrt(x * x + y * y)
        start = stop + 1
    return velocity
