"""When samples were taken: on an even beat, or at the times that their stamps give.

Most trackers sample evenly and only their stamps jitter, so speeds are best taken from the rate.
Headsets and webcams change their rate and drop frames, and there the stamps are right. The two
are told apart by the sum of many intervals: jitter cancels in it, and a change of pace adds up.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel, vector_kernel
from .._text import counted
from ..containers import Recording, read_only

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

ASSUMED_RATE = 250.0  # In Hz, for gaze that has neither timestamps nor a rate.
EVEN = np.empty(0)  # The clock of a recording whose samples keep the beat.

# As shares of the mean interval.
_SHORTEST, _ON_BEAT, _BURST, _LONG = 0.05, 0.1, 0.3, 1.5
_JITTER = 0.3  # How far a stamp may lie from the beat of its block.
# In steps.
_BLOCK, _SUSTAINED, _FEWEST_SLOW = 16, 12, 5
_SLOWEST_FRAME_MS = 100.0


class Pace(NamedTuple):
    """Which samples a step joins, and their times in ms without jitter, or `EVEN`."""

    connected: Mask
    clock: Floats


def unknown_rate(count: int, step: str) -> str:
    """Word the warning of a step that assumes the rate of so many recordings."""
    return (
        f"The sampling rate of {counted(count, 'recording')} is unknown, so {step} assumes "
        f"{ASSUMED_RATE:.0f} Hz. Give time= or sampling_rate= when loading the data."
    )


def pace_of(recording: Recording, max_gap_ms: float | None = None) -> Pace:
    """Time a recording's samples."""
    interval = 1000 / recording.sampling_rate
    if math.isnan(interval) or len(recording) < 2:
        return Pace(recording.connected(max_gap_ms), EVEN)
    limit = recording.gap_limit(max_gap_ms)
    slowest = _SLOWEST_FRAME_MS if max_gap_ms is None else limit
    time, positions = read_only(recording.time), read_only(recording.positions)  # One signature.
    connected, n_off_beat = _steps(time, positions, interval, limit, float(slowest))
    if recording.breaks is not None:
        connected &= ~recording.breaks[1:]
    if (
        n_off_beat
        and _drifts(time, connected, interval)
        and _changes_pace(time, connected, interval)
    ):
        return Pace(connected, _without_jitter(time, interval))
    return Pace(connected, EVEN)


@kernel
def _steps(
    time: Floats, positions: Floats, interval: float, limit: float, slowest: float
) -> tuple[Mask, int]:
    """Give `Recording.connected`, but with a run of slow frames as steps and not as gaps."""
    n, flat = len(time) - 1, positions.ravel()
    connected, n_off_beat, n_long = np.empty(n, np.bool_), 0, 0
    later, ahead = time[1:], flat[2:]  # Plain indices, and no branch, allow vector instructions.
    for i in range(n):
        connected[i] = (flat[2 * i] + ahead[2 * i] < np.inf) & (not later[i] - time[i] > limit)
    for i in range(n):
        n_off_beat += abs(later[i] - time[i] - interval) > _ON_BEAT * interval
        n_long += later[i] - time[i] > limit
    n_slow = 0
    for i in range(n if n_long >= _FEWEST_SLOW else 0):
        seen = not np.isnan(flat[2 * i] + flat[2 * i + 2])
        # Frames that last about as long as the limit fall on both sides of it.
        n_slow = n_slow + 1 if seen and 0.75 * limit < time[i + 1] - time[i] <= slowest else 0
        if n_slow >= _FEWEST_SLOW:
            connected[i + 1 - _FEWEST_SLOW : i + 1] = True
    return connected, n_off_beat


@vector_kernel
def _drifts(time: Floats, connected: Mask, interval: float) -> bool:
    """Tell whether the errors of the intervals add up.

    Squared, the error of a sum equals that of one interval under jitter, and is `_BLOCK` times
    as large if each interval goes its own way.
    """
    errors, later = np.zeros(len(connected) + _BLOCK), time[1:]
    singly = summed = 0.0
    for i in range(len(connected)):
        errors[i] = error = later[i] - time[i] - interval if connected[i] else 0.0
        singly += error * error
    for block in range(len(errors) // _BLOCK):
        drift = 0.0
        for i in range(_BLOCK):
            drift += errors[block * _BLOCK + i]
        summed += drift * drift
    return summed * _BLOCK > 4 * singly


@kernel
def _changes_pace(time: Floats, connected: Mask, interval: float) -> bool:
    """Tell a change of pace from stamps that are late with no sample missing."""
    n_off_beat = n_long = n_caught_up = n_dropped = run = 0
    previous, later = 1.0, time[1:]
    for i in range(len(connected)):
        beats = (later[i] - time[i]) * (1 / interval)
        if abs(beats - 1) <= _ON_BEAT or not connected[i]:
            run, previous = 0, 1.0
            continue
        run = run * (((beats > 1) == (previous > 1)) & (beats > _BURST)) + 1
        if run == _SUSTAINED:
            return True
        n_off_beat += 1
        n_caught_up += (previous > _LONG) & (beats < 0.6)
        if beats > _LONG:
            # A dropped frame lasts a whole number of beats, while a stall takes any time.
            n_dropped += previous > _LONG or abs(beats - np.rint(beats)) < 0.2
            n_long += 1
        previous = beats
    if n_caught_up > 0.3 * n_long:
        return False
    return n_dropped > 0.7 * n_long or n_off_beat > 0.25 * connected.sum()


@kernel
def _without_jitter(time: Floats, interval: float) -> Floats:
    """Space evenly each block whose stamps stay near one beat, and keep the others."""
    clock, n = time.copy(), len(time) - 1
    for start in range(0, n - _BLOCK + 1, _BLOCK):
        stamps, mended = time[start:], clock[start:]
        beat, n_astray = (stamps[_BLOCK] - stamps[0]) / _BLOCK, 0
        for i in range(_BLOCK):
            n_astray += abs(stamps[i] - stamps[0] - beat * i) > _JITTER * beat
        if not n_astray:
            for i in range(_BLOCK):
                mended[i] = stamps[0] + beat * i
    for i in range(1, n + 1):
        if clock[i] - clock[i - 1] < _BURST * interval:
            if i > 1 and clock[i] - clock[i - 1] < _BURST * (clock[i - 1] - clock[i - 2]):
                # The sample before was stamped late.
                clock[i - 1] = max(clock[i] - interval, (clock[i - 2] + clock[i]) / 2)
            clock[i] = max(clock[i], clock[i - 1] + _SHORTEST * interval)
    return clock
