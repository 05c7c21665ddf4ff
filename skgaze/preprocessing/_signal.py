"""Filter and interpolate gaze positions within unbroken runs of samples."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, at its first use.
from numpy.typing import NDArray
from scipy import ndimage

from ..containers import Recording, ranges
from ._pace import EVEN

# As shares of the new rate: the gain is one half at the cutoff, and falls over this width.
_CUTOFF = 0.4
_TRANSITION = 0.2
_STOP_BAND_DB = 50


def runs_of(connected: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the first and the last sample of each run; an unconnected sample is a run of its own."""
    cuts = np.flatnonzero(~connected)
    return np.append(0, cuts + 1), np.append(cuts, len(connected))


def band_limited(recording: Recording, rate: float) -> NDArray[np.float64]:
    """Remove from the positions what a lower sampling rate cannot hold, with no delay."""
    if not (recording.sampling_rate > rate and len(recording)):
        return recording.positions
    return filtered(recording, _low_pass_taps(round(recording.sampling_rate / rate, 2)))


def filtered(recording: Recording, taps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply a centred filter to each run alone, with the gaze held still beyond its ends."""
    margin = len(taps) // 2
    first, last = runs_of(recording.connected())
    valid = ~np.isnan(recording.x[first])
    first, last = first[valid], last[valid]
    sizes = last - first + 1 + 2 * margin
    padded = ranges(first - margin, sizes)
    held = padded.clip(first.repeat(sizes), last.repeat(sizes))
    smooth = ndimage.convolve1d(recording.positions[held], taps, axis=0)
    positions = recording.positions.copy()
    positions[held[held == padded]] = smooth[held == padded]
    return positions


@lru_cache(maxsize=64)
def _low_pass_taps(ratio: float) -> NDArray[np.float64]:
    n_taps, beta = scipy.signal.kaiserord(_STOP_BAND_DB, 2 * _TRANSITION / ratio)
    return scipy.signal.firwin(n_taps | 1, _CUTOFF, window=("kaiser", beta), fs=ratio)


def interpolate(
    positions: NDArray[np.float64],
    at: NDArray[Any],
    first: NDArray[Any],
    last: NDArray[Any],
    clock: NDArray[np.float64] = EVEN,
) -> NDArray[np.float64]:
    """Read positions at fractional indices, from the samples ``first`` to ``last`` alone.

    The curve is the Catmull-Rom cubic, and stands still outside those samples. The three index
    arrays broadcast, and the result has one more axis, for x and y. With a ``clock``, the
    slopes allow for the samples' times.
    """
    at = np.clip(at, first, last)
    index = at.astype(np.intp)
    share = (at - index)[..., None]
    origin = positions.take(index, axis=0)
    before, after, beyond = (
        positions.take(np.clip(index + shift, first, last), axis=0) - origin for shift in (-1, 1, 2)
    )
    if len(clock):
        ends = [clock.take(np.clip(index + shift, 0, len(clock) - 1)) for shift in (-1, 0, 1, 2)]
        earlier, own, later = np.diff(ends, axis=0)[..., None]
        own = np.where(own > 0, own, 1)  # The last sample has no step, and needs none.
        before = after - (after - before) * (2 * own / (earlier + own))
        beyond = beyond * (2 * own / (own + later))
    cubic = beyond - before - 3 * after
    square = 2 * before + 4 * after - beyond
    return origin + share / 2 * (after - before + share * (square + share * cubic))
