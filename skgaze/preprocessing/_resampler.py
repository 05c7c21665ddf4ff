"""The step that resamples recordings."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import RaggedTransformer
from .._checks import check_number
from .._text import counted
from ..containers import (
    Recording,
    Recordings,
    Trials,
    as_recordings_or_trials,
    ranges,
)
from ..exceptions import DataWarning
from ._rebuild import change_each
from ._signal import band_limited, interpolate, runs_of


class Resampler(RaggedTransformer):
    """Bring recordings to one sampling rate, since step lengths and noise depend on it.

    Samples count as evenly spaced at their recording's own rate, so jitter in the timestamps does
    not move the gaze. A linear-phase low-pass filter removes what a lower rate cannot hold.
    Nothing is filtered or interpolated across lost samples, gaps or breaks. Event labels and
    ``kept`` come from the nearest sample.

    Parameters
    ----------
    sampling_rate : float, default=250
        The wanted rate in Hz. Prefer the lowest in the data: raising a rate adds no detail.
    tolerance : float, default=0.05
        A recording whose rate differs by at most this share is left as it is.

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
        tolerance = check_number(self.tolerance, "tolerance", 0, 1, closed="left")
        X = as_recordings_or_trials(X)
        if isinstance(X, Recordings):
            return _resample_all(X, rate, tolerance)
        X = X.compact()
        return Trials(_resample_all(X.recordings, rate, tolerance), X.membership)


def _resample_all(recordings: Recordings, rate: float, tolerance: float) -> Recordings:
    rates = recordings.sampling_rates
    if unknown := np.isnan(rates).sum():
        warnings.warn(
            f"The sampling rate of {counted(unknown, 'recording')} is unknown, so Resampler "
            "leaves that data as it is. Give time= or sampling_rate= when loading it.",
            DataWarning,
            stacklevel=3,
        )
    off_rate = np.abs(rates / rate - 1) > tolerance
    if not off_rate.any():
        return recordings
    return recordings.apply(partial(_resample_chosen, rate), off_rate, reshapes=True)


def _resample_chosen(
    rate: float, recordings: Recordings, off_rate: NDArray[np.bool_]
) -> Recordings:
    if not off_rate.any():
        return recordings
    return change_each(
        recordings, lambda row, one: resample(one, rate) if off_rate[row] and len(one) else one
    )


def resample(recording: Recording, rate: float, *, low_pass: bool = True) -> Recording:
    """Resample one recording, which has samples and a known rate."""
    # Lost samples take up time, so only a gap in the timestamps starts a new grid.
    clock = replace(recording, positions=np.zeros_like(recording.positions), breaks=None)
    start, end = runs_of(clock.connected())
    stride = recording.sampling_rate / rate
    sizes = np.floor((end - start) / stride + 1e-6).astype(np.intp) + 1
    # Rounding puts a point that falls on a sample exactly there.
    at = (start.repeat(sizes) + stride * ranges(np.zeros_like(sizes), sizes)).round(6)
    at = np.minimum(at, end.repeat(sizes))
    ends = np.union1d(start, end)

    first, last = runs_of(recording.connected())
    run = np.searchsorted(first, at, side="right") - 1
    source = band_limited(recording, rate) if low_pass else recording.positions
    positions = interpolate(source, at, first[run], last[run])
    positions[at > last[run]] = np.nan
    valid = ~np.isnan(positions[:, 0])
    # A loss or a gap too short to show at the new rate becomes a break.
    breaks = np.append(False, (run[1:] != run[:-1]) & valid[1:] & valid[:-1])
    nearest = np.floor(at + 0.5).astype(np.intp)
    return replace(
        recording,
        positions=positions,
        time=np.interp(at, ends, recording.time[ends]),
        sampling_rate=rate,
        breaks=breaks,
        kept=None if recording.kept is None else recording.kept[nearest] & valid,
        label_codes=None if recording.label_codes is None else recording.label_codes[nearest],
    )
