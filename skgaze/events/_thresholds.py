"""Speed thresholds from a recording's own noise."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel

# Speeds are correlated, so a thinned series gives the same quantiles at a fraction of the cost.
_VALUES_PER_QUANTILE = 256
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@kernel
def speed_quantile(speed: NDArray[np.float64], level: float, n_values: int) -> float:
    """Give a quantile of at most ``n_values`` of the speeds; 0 if all are NaN."""
    if len(speed) > n_values:  # A fixed stride could fall in step with a paced task.
        phases = np.arange(n_values) * _GOLDEN_RATIO
        speed = speed[((phases - np.floor(phases)) * len(speed)).astype(np.int64)]
    values = speed[~np.isnan(speed)]
    if len(values) == 0:
        return 0.0
    rank = int(level * len(values))
    return np.partition(values, rank)[rank]


@kernel
def median_speed(speed: NDArray[np.float64]) -> float:
    """Measure the noise: the eye rests most of the time, so the median step is noise."""
    return speed_quantile(speed, 0.5, _VALUES_PER_QUANTILE)


@kernel
def local_noise(speed: NDArray[np.float64], block: int, floor: float) -> NDArray[np.float64]:
    """Give each step the median speed of its stretch of about ``block`` steps, or the floor."""
    n_blocks = max(1, len(speed) // block)
    noise = np.empty_like(speed)
    for i in range(n_blocks):
        start, stop = i * len(speed) // n_blocks, (i + 1) * len(speed) // n_blocks
        noise[start:stop] = max(floor, speed_quantile(speed[start:stop], 0.5, 64))
    return noise


@kernel
def flicker_size(steps: NDArray[np.float64]) -> float:
    """Give the smallest step that neither neighbour carries on: one unit of quantised data."""
    x, y, length = steps[0], steps[1], steps[2]
    smallest = np.inf
    for i in range(1, len(length) - 1):
        if (
            0 < length[i] < smallest
            and x[i] * x[i - 1] + y[i] * y[i - 1] <= 0
            and x[i] * x[i + 1] + y[i] * y[i + 1] <= 0
        ):
            smallest = length[i]
    return smallest if smallest < np.inf else 0.0


def slowest_peak_without_geometry(speed: NDArray[np.float64], noise: float) -> float:
    """Stand in for a speed in degrees per second, by the speed of the faster saccades.

    Those reach some 300 degrees per second, so the bounds lie near 10 and 45. Between them the
    noise decides, since an observer who makes few saccades gives a poor yardstick.
    """
    fast = speed_quantile(speed, 0.99, 4 * _VALUES_PER_QUANTILE)
    return min(max(10 * noise, 0.03 * fast), 0.15 * fast)
