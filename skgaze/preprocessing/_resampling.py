"""Resample recordings, filtering and interpolating only within unbroken runs of samples."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, at its first use.
from numpy.typing import NDArray
from scipy import ndimage

from .._base import RaggedTransformer, change_recordings
from .._checks import check_number
from .._pickling import Versioned
from .._text import counted
from .._warnings import warn
from ..containers import Recording, Recordings, Trials, checked_rates, offsets_from, ranges
from ._angles import unwrapped, wrapped_like
from ._pace import EVEN, Pace, pace_of

_NO_FILTER_NEEDED = 1.1  # Of the new rate. Whole milliseconds make intervals differ by as much.

# As shares of the new rate: the gain is one half at the cutoff, and falls over this width.
_CUTOFF = 0.4
_TRANSITION = 0.2
_STOP_BAND_DB = 50


class Resampler(Versioned, RaggedTransformer):
    """Bring recordings to one sampling rate, since step lengths and noise depend on it.

    Jitter in the timestamps does not move the gaze, while a change of rate and dropped frames are
    followed. A linear-phase low-pass filter removes what a lower rate cannot hold.
    Nothing is filtered or interpolated across lost samples, gaps or breaks. Event labels and
    ``kept`` come from the nearest sample. Azimuth that passes from 180 to -180 degrees, or from
    360 to 0, takes the short way round.

    Parameters
    ----------
    sampling_rate : float, default=250
        The wanted rate in Hz. Prefer the lowest in the data: raising a rate adds no detail.
    tolerance : float, default=0.05
        An even recording whose rate differs by at most this share is left as it is.

    See Also
    --------
    Degrader : Imitates a slower or noisier tracker.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> recordings = sg.Recordings.from_arrays([np.zeros((1000, 2))], sampling_rate=1000)
    >>> sg.Resampler(250).transform(recordings)[0]
    <Recording: 250 samples at 250 Hz, in px>
    """

    def __init__(self, sampling_rate: float = 250, *, tolerance: float = 0.05) -> None:
        self.sampling_rate = sampling_rate
        self.tolerance = tolerance

    def transform(self, X: Any) -> Recordings | Trials:
        """Resample each recording once.

        Parameters
        ----------
        X : Trials or Recordings
            Gaze samples. A recording of unknown rate is left as it is, with a warning.

        Returns
        -------
        Trials or Recordings
            The same kind as X.
        """
        rate = check_number(self.sampling_rate, "sampling_rate", 0, np.inf)
        checked_rates(rate)
        tolerance = check_number(self.tolerance, "tolerance", 0, 1, closed="left")
        return change_recordings(X, partial(_resample_all, rate=rate, tolerance=tolerance))


def _resample_all(recordings: Recordings, rate: float, tolerance: float) -> Recordings:
    rates = recordings.sampling_rates
    if unknown := np.isnan(rates).sum():
        warn(
            "not_resampled",
            f"The sampling rate of {counted(unknown, 'recording')} is unknown, so Resampler "
            "leaves that data as it is. Give time= or sampling_rate= when loading it.",
        )
    off_rate = np.abs(rates / rate - 1) > tolerance
    if not off_rate.all():
        off_rate |= np.concatenate(recordings.map_chunks(_which_are_uneven))
    if not off_rate.any():
        return recordings
    return recordings.apply(partial(_resample_off_rate, rate), off_rate, reshapes=True)


def _which_are_uneven(recordings: Recordings) -> NDArray[np.bool_]:
    return np.array([len(pace_of(one).clock) for one in recordings], bool)


def _resample_off_rate(
    rate: float, recordings: Recordings, off_rate: NDArray[np.bool_]
) -> Recordings:
    if not off_rate.any():
        return recordings
    return change_each(
        recordings, lambda row, one: resample(one, rate) if off_rate[row] and len(one) else one
    )


def resample(recording: Recording, rate: float, *, low_pass: bool = True) -> Recording:
    """Resample one recording, which has samples and a known rate."""
    path = continuous = unwrapped(recording)
    pace = pace_of(recording)
    if low_pass and len(pace.clock):
        # The filter needs even samples, so they first go on the grid of the fastest stretch.
        fastest = 1000 / np.quantile(np.diff(pace.clock)[pace.connected], 0.1)
        if fastest > rate * _NO_FILTER_NEEDED:
            path = _on_grid(path, path.positions, pace, fastest)
            pace = Pace(path.connected(), EVEN)
    filters = low_pass and not len(pace.clock)
    result = _on_grid(path, band_limited(path, rate) if filters else path.positions, pace, rate)
    if continuous is recording:
        return result
    return replace(result, positions=np.c_[wrapped_like(recording, result.x), result.y])


def _on_grid(
    recording: Recording, source: NDArray[np.float64], pace: Pace, rate: float
) -> Recording:
    # Lost samples take up time, so only a gap in the timestamps starts a new grid.
    start, end = runs_of(pace.connected | ~(np.diff(recording.time) > recording.gap_limit()))
    uneven, samples = len(pace.clock) > 0, np.arange(len(recording))
    clock, stride = (
        (pace.clock, 1000 / rate) if uneven else (samples, recording.sampling_rate / rate)
    )
    sizes = np.floor((clock[end] - clock[start]) / stride + 1e-6).astype(np.intp) + 1
    grid = clock[start].repeat(sizes) + stride * ranges(np.zeros_like(sizes), sizes)
    # Rounding puts a point that falls on a sample exactly there.
    at = (np.interp(grid, clock, samples) if uneven else grid).round(6)
    at = np.minimum(at, end.repeat(sizes))
    ends = np.union1d(start, end)

    first, last = runs_of(pace.connected)
    run = np.searchsorted(first, at, side="right") - 1
    positions = interpolate(source, at, first[run], last[run], pace.clock)
    positions[at > last[run]] = np.nan
    valid = ~np.isnan(positions[:, 0])
    # A loss or a gap too short to show at the new rate becomes a break.
    breaks = np.append(False, (run[1:] != run[:-1]) & valid[1:] & valid[:-1])
    nearest = np.floor(at + 0.5).astype(np.intp)
    return replace(
        recording,
        positions=positions,
        time=grid if uneven else np.interp(at, ends, recording.time[ends]),
        sampling_rate=rate,
        breaks=breaks,
        kept=None if recording.kept is None else recording.kept[nearest] & valid,
        label_codes=None if recording.label_codes is None else recording.label_codes[nearest],
    )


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
        earlier, step, later = np.diff(ends, axis=0)[..., None]
        step = np.where(step > 0, step, 1)  # The last sample has no step, and needs none.
        before = after - (after - before) * (2 * step / (earlier + step))
        beyond = beyond * (2 * step / (step + later))
    cubic = beyond - before - 3 * after
    square = 2 * before + 4 * after - beyond
    return origin + share / 2 * (after - before + share * (square + share * cubic))


def change_each(
    recordings: Recordings, change: Callable[[int, Recording], Recording]
) -> Recordings:
    """Replace recording ``i`` by ``change(i, recording)``, whose length and rate may differ."""
    if recordings.breaks is None:
        recordings = recordings.replace(breaks=np.zeros(len(recordings.time), bool))
    parts = [change(row, recording) for row, recording in enumerate(recordings)]
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in recordings.sample_columns()
    }
    return recordings.replace(
        offsets=offsets_from([len(part) for part in parts]),
        metadata=recordings.metadata.assign(sampling_rate=[part.sampling_rate for part in parts]),
        **columns | {"breaks": columns["breaks"] if columns["breaks"].any() else None},
    )
