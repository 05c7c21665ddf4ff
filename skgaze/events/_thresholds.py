"""Speed thresholds from a recording's own noise."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .._compiled import kernel
from ._velocity import Trace, borrowing_kernel, step_speeds, velocities_of, velocity_at

# Speeds are correlated, so a thinned series gives the same quantiles at a fraction of the cost.
# They are numpy's integers, since numba would compile a callee anew for each plain one.
_VALUES_PER_QUANTILE, _VALUES_PER_BLOCK = np.intp(256), np.intp(64)
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@kernel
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


@kernel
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


@kernel
def median_speed_of(trace: Trace, reach: int) -> float:
    """Give the `median_speed` of a trace, from only the steps that it looks at."""
    n, most = len(trace.connected), int(_VALUES_PER_QUANTILE)
    steps = np.array([_thinned(k, n, most) for k in range(min(n, most))])
    return median_speed(velocities_of(trace, reach, steps)[2])


@kernel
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


@kernel
def flicker_size(trace: Trace) -> float:
    """Give the smallest step that neither neighbour carries on: one unit of quantised data."""
    return _smallest_flicker(trace, step_speeds(trace, np.intp(0)))


@borrowing_kernel
def _smallest_flicker(trace: Trace, lengths: NDArray[np.float64]) -> float:
    smallest, reach = np.inf, np.intp(0)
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
