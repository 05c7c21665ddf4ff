"""Speed thresholds from a recording's own noise."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel
from ._velocity import Trace, step_speeds, velocity_at

# Speeds are correlated, so a thinned series gives the same quantiles at a fraction of the cost.
# They are numpy's integers, since numba would compile a callee anew for each plain one.
_VALUES_PER_QUANTILE, _VALUES_PER_BLOCK = np.intp(256), np.intp(64)
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@kernel
def _thinned(n: int, most: int) -> NDArray[np.int64]:
    """Choose at most ``most`` of n steps. A fixed stride could fall in step with a paced task."""
    if n <= most:
        return np.arange(n)
    phases = np.arange(most) * _GOLDEN_RATIO
    return ((phases - np.floor(phases)) * n).astype(np.int64)


@kernel
def speed_quantile(speed: NDArray[np.float64], level: float, n_values: int) -> float:
    """Give a quantile of at most ``n_values`` of the speeds; 0 if all are NaN."""
    speed = speed[_thinned(len(speed), n_values)]
    values = speed[~np.isnan(speed)]
    if len(values) == 0:
        return 0.0
    return _select(values, int(level * len(values)))


@kernel
def _select(values: NDArray[np.float64], rank: int) -> float:
    """Find the value of this rank, in place. np.partition would take seconds to compile."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank]


@kernel
def median_speed(speed: NDArray[np.float64]) -> float:
    """Measure the noise: the eye rests most of the time, so the median step is noise."""
    return speed_quantile(speed, 0.5, _VALUES_PER_QUANTILE)


@kernel
def median_speed_of(trace: Trace, reach: int) -> float:
    """Give the `median_speed` of a trace, from only the steps that it looks at."""
    steps = _thinned(len(trace.connected), _VALUES_PER_QUANTILE)
    return median_speed(np.array([velocity_at(trace, i, reach)[2] for i in steps]))


@kernel
def peak_thresholds(
    speed: NDArray[np.float64], block: int, noise: float, factor: float, slowest: float
) -> NDArray[np.float64]:
    """Scale the median speed of each stretch of about ``block`` steps, or at least ``noise``."""
    n_blocks = max(1, len(speed) // block)
    threshold = np.empty_like(speed)
    for i in range(n_blocks):
        start, stop = i * len(speed) // n_blocks, (i + 1) * len(speed) // n_blocks
        local = max(noise, speed_quantile(speed[start:stop], 0.5, _VALUES_PER_BLOCK))
        # Quantised speeds can equal the threshold, and then rounding must not decide.
        threshold[start:stop] = np.maximum(factor * local, slowest) * (1 + 1e-9)
    return threshold


@kernel
def flicker_size(trace: Trace) -> float:
    """Give the smallest step that neither neighbour carries on: one unit of quantised data."""
    lengths, smallest = step_speeds(trace, 0), np.inf
    for i in range(1, len(lengths) - 1):
        if 0 < lengths[i] < smallest:
            x, y, _ = velocity_at(trace, i, 0)
            before, after = velocity_at(trace, i - 1, 0), velocity_at(trace, i + 1, 0)
            if x * before[0] + y * before[1] <= 0 and x * after[0] + y * after[1] <= 0:
                smallest = lengths[i]
    return smallest if smallest < np.inf else 0.0


def slowest_peak_without_geometry(speed: NDArray[np.float64], noise: float) -> float:
    """Stand in for a speed in degrees per second, by the speed of the faster saccades.

    Those reach some 300 degrees per second, so the bounds lie near 10 and 45. Between them the
    noise decides, since an observer who makes few saccades gives a poor yardstick.
    """
    fast = speed_quantile(speed, 0.99, 4 * _VALUES_PER_QUANTILE)
    return min(max(10 * noise, 0.03 * fast), 0.15 * fast)
