"""The velocity of smooth pursuit, which a saccade must stand out from."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .._compiled import kernel
from ._thresholds import speed_quantile
from ._velocity import Trace, borrowing_kernel, elapsed, measure_steps, n_steps

SLOWEST_PURSUIT, _USUAL_FAST_SPEED = 12.0, 500.0  # In degrees per second.
_BLOCK_MS = 32.0
_N_BLOCKS = 7  # Their median passes over a saccade of three blocks.
_VALUES_FOR_NOISE = np.intp(48)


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


@kernel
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


@kernel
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


@kernel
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
