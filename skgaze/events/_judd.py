"""The fixation rule of the MIT1003 database (Judd, Ehinger, Durand and Torralba 2009)."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel
from ..containers import Recording
from ._base import SpeedDetector
from ._velocity import n_steps

_RATE = 240.0
_PIXELS_PER_DEGREE = 34.0
_WINDOW, _SHORTEST_RISE, _LONGEST_WAIT = 4, 3, 25  # In samples at 240 Hz.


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
    use_timestamps : bool, default=True
        Take speeds from the timestamps where the rate changes or frames are dropped. Mere jitter
        is never followed. If False, samples always count as evenly spaced.
    wide_angles : bool, default=True
        Measure true angles on a screen whose corners are over 35 degrees from its centre, above
        20 degrees of elevation, and where azimuth wraps. If False, one scale serves everywhere.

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

    _assumed_rate = _RATE

    def __init__(
        self,
        threshold: float = 6.0,
        *,
        merge_ms: float = 50.0,
        max_gap_ms: float | None = None,
        use_timestamps: bool = True,
        wide_angles: bool = True,
    ) -> None:
        self.threshold = threshold
        self.merge_ms = merge_ms
        self.max_gap_ms = max_gap_ms
        self.use_timestamps = use_timestamps
        self.wide_angles = wide_angles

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
        recording, pace = self._prepare(recording)
        rate = self._rate(recording)
        window, shortest_rise, longest_wait = (
            max(1, round(count * rate / _RATE))
            for count in (_WINDOW, _SHORTEST_RISE, _LONGEST_WAIT)
        )
        x, y = (np.diff(recording.positions, axis=0) * _to_judd_pixels(recording)).T
        distances = np.zeros(len(recording))
        distances[1:] = np.where(pace.connected, np.sqrt(x**2 + y**2), np.nan)
        if len(pace.clock):  # As far as the eye would have gone in the mean interval.
            distances[1:] /= np.diff(pace.clock) * (rate / 1000)
        change = speed_change(distances, window, round(rate / _RATE)) * (rate / (4 * window))
        limit = self.threshold * _PIXELS_PER_DEGREE
        return judd_saccades(
            change, limit, shortest_rise, longest_wait, n_steps(self.merge_ms, rate)
        )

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
        caveats = super().caveats(recording)
        if recording.degrees_per_unit is None:
            caveats.append(
                f"the screen's geometry is unknown, so a degree is taken to be "
                f"{_PIXELS_PER_DEGREE:g} pixels. Pass a Screen with its size and distance in mm."
            )
        return caveats


def _to_judd_pixels(recording: Recording) -> NDArray[np.float64]:
    if (degrees := recording.degrees_per_unit) is not None:
        return degrees * _PIXELS_PER_DEGREE
    if recording.unit == "px":
        return np.ones(2)
    if recording.screen is None:
        raise ValueError(
            "The 'judd' detector cannot scale normalized positions without a screen. Pass "
            "screen=, or use detector='adaptive', which needs none."
        )
    return recording.screen.size_px


@kernel
def speed_change(distances: NDArray[np.float64], window: int, skip: int) -> NDArray[np.float64]:
    """Give the path in the window ahead of each sample, less that in the window up to it."""
    change = np.zeros(len(distances))
    for k in range(1, len(distances) - skip - window):
        ahead = behind = 0.0
        for j in range(k + skip + 1, k + skip + window + 1):
            ahead += distances[j]
        for j in range(max(0, k - window + 1), k + 1):
            behind += distances[j]
        change[k] = ahead - behind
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
