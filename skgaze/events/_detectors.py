"""The detectors with fixed rules: I-VT, MIT1003's, and the data's own labels."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._compiled import kernel
from .._pickling import Versioned
from .._text import listing
from ..containers import Recording
from ..preprocessing import ASSUMED_RATE, Pace, pace_of, unrolled
from ._motion import either_end
from ._speeds import n_steps, step_speeds, trace_of

_LOWEST_RATE = 100.0
_JUDD_RATE = 240.0
_JUDD_PX_PER_DEG = 34.0
_WINDOW, _SHORTEST_RISE, _LONGEST_WAIT = 4, 3, 25  # In samples at MIT1003's rate.


class _TooSlow(str):
    """A caveat with a named cause, so that a model which needs no saccades can leave it out."""

    cause = "too_slow_for_saccades"


class SpeedDetector(Versioned, BaseEstimator):
    """A detector that needs the sampling rate, and whose parameters are numbers."""

    _assumed_rate: ClassVar[float] = ASSUMED_RATE
    _assumed_px_per_deg: ClassVar[float | None] = None
    max_gap_ms: float | None

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the samples from each saccade's onset to its offset.

        Parameters
        ----------
        recording : Recording
            The samples.

        Returns
        -------
        ndarray of shape (n,)
            True at the samples to keep.
        """
        self._check_parameters()
        return self._detect(unrolled(recording), pace_of(recording, self.max_gap_ms))

    def _detect(self, recording: Recording, pace: Pace) -> NDArray[np.bool_]:
        """Detect in samples that are on one scale of angles and one of time."""
        raise NotImplementedError

    def caveats(self, recording: Recording) -> list[str]:
        """Say what limits the result. `FixationRemover` gives one warning for each sentence.

        Parameters
        ----------
        recording : Recording
            The samples.

        Returns
        -------
        list of str
            Sentences that go on from "In 3 recordings, ".
        """
        caveats = []
        if math.isnan(recording.sampling_rate) and len(recording) > 1:
            caveats.append(
                f"the sampling rate is unknown, so {self._assumed_rate:g} Hz is assumed. Give "
                "time= or sampling_rate= when loading the data."
            )
        if recording.sampling_rate < 0.99 * _LOWEST_RATE:  # Measured rates jitter.
            too_slow = (
                f"the sampling rate is below {_LOWEST_RATE:g} Hz, too low to resolve a saccade: "
                "most give only a step or two, and small ones are missed."
            )
            caveats.append(_TooSlow(too_slow))
        if self._assumed_px_per_deg and recording.degrees_per_unit is None:
            caveats.append(
                f"the screen's geometry is unknown, so a degree is taken to be "
                f"{self._assumed_px_per_deg:g} pixels. Set screen=, with its width_mm=, height_mm= "
                "and distance_mm=."
            )
        return caveats

    def _rate(self, recording: Recording) -> float:
        rate = recording.sampling_rate
        return self._assumed_rate if math.isnan(rate) else rate

    def _check_parameters(self) -> None:
        for name, value in vars(self).items():
            if name == "max_gap_ms" and value is None:
                continue
            if not (isinstance(value, (float, Real)) and value >= 0):  # type: ignore[operator]
                raise ValueError(
                    f"{type(self).__name__}'s {name} must be a number, zero or more; got {value!r}."
                )


class IVTDetector(SpeedDetector):
    """Keep both ends of every step that is faster than a fixed speed; named ``"ivt"``.

    It needs positions in degrees, or a screen with its geometry.

    Parameters
    ----------
    threshold : float, default=45.0
        The speed in degrees per second.
    window_ms : float, default=8.0
        The time over which velocity is averaged; 0 uses each step alone.
    max_gap_ms : float, optional
        The longest interval that is not a gap; see `Recording.connected`.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    AdaptiveDetector : Thresholds that follow the noise, in any unit.

    References
    ----------
    Salvucci and Goldberg, "Identifying fixations and saccades in eye-tracking protocols", 2000,
    doi:10.1145/355017.355028.

    Examples
    --------
    >>> import skgaze as sg
    >>> positions = [[0, 0], [0, 0], [1, 0], [2, 0], [2, 0]]
    >>> recording = sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=100)[0]
    >>> sg.IVTDetector(threshold=30)(recording)
    array([False,  True,  True,  True, False])
    """

    def __init__(
        self,
        threshold: float = 45.0,
        *,
        window_ms: float = 8.0,
        max_gap_ms: float | None = None,
    ) -> None:
        self.threshold = threshold
        self.window_ms = window_ms
        self.max_gap_ms = max_gap_ms

    def _detect(self, recording: Recording, pace: Pace) -> NDArray[np.bool_]:
        degrees, rate = recording.degrees_per_unit, self._rate(recording)
        if degrees is None:
            raise ValueError(
                "The 'ivt' detector needs degrees. Set screen=, with its width_mm=, height_mm= and "
                "distance_mm=, or use detector='adaptive', which needs no geometry."
            )
        trace = trace_of(recording, pace, degrees * rate)
        fast = step_speeds(trace, n_steps(self.window_ms / 2, rate)) > self.threshold
        return either_end(fast)[: len(recording)]


class JuddDetector(SpeedDetector):
    """Find saccades by a rise and then a fall in speed, as MIT1003 does; named ``"judd"``.

    The rule's windows keep their duration at rates other than 240 Hz. Without the screen's
    geometry a degree is taken to be 34 pixels, as in that database. Like the original, the rule
    does not keep the edges of blinks out.

    Parameters
    ----------
    threshold : float, default=6.0
        The rise and the fall that mark a saccade, on the original's scale: a quarter of the
        change in mean speed over 21 ms, in degrees per second.
    merge_ms : float, default=50.0
        Saccades with no more than this time between them become one.
    max_gap_ms : float, optional
        The longest interval that is not a gap; see `Recording.connected`.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    AdaptiveDetector : The default, which keeps less fixation around a saccade.

    References
    ----------
    Judd, Ehinger, Durand and Torralba, "Learning to predict where humans look", ICCV, 2009.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> x = np.r_[np.zeros(40), 30, 90, 150, 210, np.full(40, 240)]
    >>> recording = sg.Recordings.from_arrays([np.c_[x, 0 * x]], sampling_rate=240)[0]
    >>> np.flatnonzero(sg.JuddDetector()(recording))[[0, -1]]
    array([35, 47])
    """

    _assumed_rate = _JUDD_RATE
    _assumed_px_per_deg = _JUDD_PX_PER_DEG

    def __init__(
        self,
        threshold: float = 6.0,
        *,
        merge_ms: float = 50.0,
        max_gap_ms: float | None = None,
    ) -> None:
        self.threshold = threshold
        self.merge_ms = merge_ms
        self.max_gap_ms = max_gap_ms

    def _detect(self, recording: Recording, pace: Pace) -> NDArray[np.bool_]:
        rate = self._rate(recording)
        window, shortest_rise, longest_wait = (
            max(1, round(count * rate / _JUDD_RATE))
            for count in (_WINDOW, _SHORTEST_RISE, _LONGEST_WAIT)
        )
        x, y = (np.diff(recording.positions, axis=0) * _to_judd_pixels(recording)).T
        distances = np.zeros(len(recording))
        distances[1:] = np.where(pace.connected, np.sqrt(x**2 + y**2), np.nan)
        if len(pace.clock):  # As far as the eye would have gone in the mean interval.
            distances[1:] /= np.diff(pace.clock) * (rate / 1000)
        change = speed_change(distances, window, round(rate / _JUDD_RATE)) * (rate / (4 * window))
        limit = self.threshold * _JUDD_PX_PER_DEG
        return judd_saccades(
            change, limit, shortest_rise, longest_wait, n_steps(self.merge_ms, rate)
        )


def _to_judd_pixels(recording: Recording) -> NDArray[np.float64]:
    if (degrees := recording.degrees_per_unit) is not None:
        return degrees * _JUDD_PX_PER_DEG
    if recording.unit == "px":
        return np.ones(2)
    if recording.screen is None:
        raise ValueError(
            "The 'judd' detector cannot scale normalized positions without a screen. Pass "
            "screen=, or use detector='adaptive', which needs none."
        )
    return recording.screen.size_px


def speed_change(distances: NDArray[np.float64], window: int, skip: int) -> NDArray[np.float64]:
    """Give the path in the window ahead of each sample, less that in the window up to it."""
    n, shift = len(distances), skip + window
    change = np.zeros(n)
    if n > shift:
        behind = np.convolve(distances, np.ones(window))
        change[1 : n - shift] = behind[1 + shift : n] - behind[1 : n - shift]
    return change


@kernel
def judd_saccades(
    change: NDArray[np.float64], limit: float, shortest_rise: int, longest_wait: int, merge: int
) -> NDArray[np.bool_]:
    """Mark from each lasting rise in speed to the end of the fall that follows it."""
    n = len(change)
    mask = np.zeros(n, np.bool_)
    previous, n_rises, onset = -1, 0, 0
    while onset < n:
        stop = onset
        while stop < n and change[stop] > limit:
            stop += 1
        if stop - onset >= shortest_rise:
            n_rises += 1
            offset = -1
            for j in range(stop, min(stop + longest_wait, n - 1)):
                if change[j] < -limit and not change[j + 1] < -limit:
                    offset = j
                    break
            if offset < 0 and n_rises == 1 and not change[stop:].any():
                offset = n - 1  # The recording ends within its only saccade.
            if offset >= 0:
                joined = previous >= 0 and onset - previous <= merge
                mask[min(previous, onset) if joined else onset : offset + 1] = True
                previous = offset
        onset = stop + 1
    if previous >= 0 and n - 1 - previous <= merge:
        mask[previous:] = True
    return mask


class LabelDetector(BaseEstimator):
    """Keep the samples that the tracker or a human coder labelled; named ``"labels"``.

    Parameters
    ----------
    keep : str or list of str, default="saccade"
        The labels to keep, in any letter case.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    event_table : List the labelled saccades, fixations and blinks.

    Examples
    --------
    >>> import pandas as pd
    >>> import skgaze as sg
    >>> frame = pd.DataFrame({"x": [0, 5, 9], "y": 0, "label": ["Fixation", "Saccade", "PSO"]})
    >>> recording = sg.Recordings.from_frame(frame, observer=None, stimulus=None)[0]
    >>> sg.LabelDetector(keep=["saccade", "pso"])(recording)
    array([False,  True,  True])
    """

    def __init__(self, keep: str | Sequence[str] = "saccade") -> None:
        self.keep = keep

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the samples with one of the labels.

        Parameters
        ----------
        recording : Recording
            Samples with event labels.

        Returns
        -------
        ndarray of shape (n,)
            True at the samples to keep.
        """
        if recording.label_codes is None:
            raise ValueError(
                "The 'labels' detector needs event labels, and this data has none. Name their "
                "column with label=, or use detector='adaptive'."
            )
        wanted = {str(name).casefold() for name in np.atleast_1d(self.keep)}
        matches = [name.casefold() in wanted for name in recording.label_names]
        if not any(matches):
            raise ValueError(
                f"The data has no label {self.keep!r}; its labels are "
                f"{listing(recording.label_names, 20) or 'all blank'}. Use "
                "detector='adaptive', or in Python set the LabelDetector's keep."
            )
        return np.array([*matches, False])[recording.label_codes]
