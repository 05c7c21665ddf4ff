"""From speeds and thresholds to blinks and saccades. Durations are counted in mean intervals."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel
from ._velocity import Trace, borrowing_kernel, elapsed, velocity_at

_MARGIN_PER_LOSS = 4  # A brief dropout is no blink, and spoils little around it.
_ONSET_FRACTION = 0.2
_LEAST_STRAIGHTNESS = 0.3  # Amplitude over path. A spike of noise comes back to where it began.


@kernel
def near_blinks(
    speed: NDArray[np.float64],
    threshold: NDArray[np.float64],
    time: NDArray[np.float64],
    steps_per_ms: float,
    max_speed: float,
    margin: int,
) -> NDArray[np.bool_]:
    """Mark each loss or impossible speed, and the unrest on both sides of it.

    The lid drags the measured position before and after the pupil is lost. So the mark spreads
    until it has covered a whole margin without a fast step.
    """
    n = len(speed)
    marked = np.zeros(n, np.bool_)
    start = 0
    while start < n:
        stop = start
        while stop < n and not speed[stop] <= max_speed:
            stop += 1
        if stop > start:
            lasted = time[stop] * steps_per_ms - time[start] * steps_per_ms
            n_lost = (round(lasted) if lasted > stop - start else stop - start) - 1
            quiet = min(margin, max(1, _MARGIN_PER_LOSS * n_lost))
            i, first = start - 1, start - quiet
            while i >= max(first, 0) and not marked[i]:
                if speed[i] > threshold[i]:
                    first = i - quiet
                i -= 1
            i, end = stop, stop + quiet
            while i < min(end, n) and speed[i] <= max_speed:
                if speed[i] > threshold[i]:
                    end = i + 1 + quiet
                i += 1
            marked[max(first, 0) : end] = True
        start = stop + 1
    return marked


@borrowing_kernel
def mark_saccades(
    mask: NDArray[np.bool_],
    trace: Trace,
    reaches: tuple[int, int],
    speed: NDArray[np.float64],
    threshold: NDArray[np.float64],
    spoiled: NDArray[np.bool_],
    edge_fraction: float,
    shortest: int,
    longest: int,
    wobble: int,
    settling: int,
) -> None:
    """Mark the peaks in the ``speed`` of the first reach, to their edges by the second."""
    n, clock = len(threshold), trace.clock
    i, previous_stop, previous_peak = np.intp(0), 0, 0.0
    while i < n:
        if not speed[i] > threshold[i]:
            i += 1
            continue
        top = i
        while i < n and speed[i] > threshold[i]:
            if speed[i] > speed[top] * (1 + 1e-9):  # Rounding must not choose among equals.
                top = i
            i += 1
        start, stop = _edges(trace, reaches, top, edge_fraction * threshold[top])
        i = max(i, stop)
        lasted, rested = elapsed(clock, start, stop), elapsed(clock, previous_stop, start)
        is_wobble = rested + 0.5 < wobble and speed[top] < previous_peak
        if is_wobble or lasted + 0.5 < shortest:
            continue
        previous_stop, previous_peak = stop, speed[top]
        if lasted - 0.5 > longest or max(spoiled[start:stop]):
            continue
        if _is_straight(trace, reaches[1], max(0, start - 1), stop):  # With a spike's way out.
            while stop < n and elapsed(clock, previous_stop, stop + 1) < settling + 0.3:
                if np.isnan(speed[stop]):
                    break
                stop += 1
            mask[start : stop + 1] = True


@borrowing_kernel
def _is_straight(trace: Trace, reach: int, start: int, stop: int) -> bool:
    x = y = path = 0.0
    for i in range(start, stop):
        dx, dy, length = velocity_at(trace, i, reach)
        if not np.isnan(length):
            lasted = elapsed(trace.clock, i, i + 1)
            x, y, path = x + dx * lasted, y + dy * lasted, path + length * lasted
    return np.sqrt(x * x + y * y) >= _LEAST_STRAIGHTNESS * path


@borrowing_kernel
def _edges(trace: Trace, reaches: tuple[int, int], top: int, slow: float) -> tuple[int, int]:
    """Walk from a peak back to the onset, and on to the offset.

    Going back, only movement in the saccade's direction counts, which noise seldom imitates.
    Going on, any movement counts, since a saccade curls as it lands.
    """
    smooth, sharp = reaches
    x, y, peak = velocity_at(trace, top, smooth)
    onset_limit = max(slow, _ONSET_FRACTION * peak * (1 + 1e-9)) * peak
    start, stop = top, top + 1
    while start > 0:
        dx, dy, _ = velocity_at(trace, start - 1, sharp)
        if not dx * x + dy * y > onset_limit:
            break
        start -= 1
    while stop < len(trace.connected) and velocity_at(trace, stop, sharp)[2] > slow:
        stop += 1
    return start, stop
