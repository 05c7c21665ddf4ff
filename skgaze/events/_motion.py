"""One recording in degrees and seconds, as the event table measures it."""

import math

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording, Screen, equal_axes, read_only
from ..preprocessing import pace_of, unrolled
from ._pursuit import SLOWEST_PURSUIT, slowest_pursuit_without_geometry, without_pursuit
from ._thresholds import fast_speed, median_speed, slowest_peak_without_geometry
from ._velocity import n_steps, step_speeds, trace_of, velocities_of

_ASSUMED_RATE = 250.0
_PEAK_WINDOW_MS, _SMOOTH_WINDOW_MS = 4.0, 16.0
_NOISE_FACTOR = 4.0
_FAST, _IMPOSSIBLE = 40.0, 1000.0  # In degrees per second.


class Motion:
    """The positions, times and speeds of a recording of at least two samples.

    Attributes
    ----------
    path : ndarray of shape (n, 2)
        Positions whose differences are true angles if the geometry is known, and otherwise in
        the data's unit.
    time : ndarray of shape (n,)
        In ms, at an assumed rate if the data has no time.
    intervals : ndarray of shape (n - 1,)
        The sampling interval in ms, at each step.
    connected : ndarray of shape (n - 1,)
        See `Recording.connected`.
    speed : ndarray of shape (n - 1,)
        Per second, smoothed only at rates of 500 Hz and more.
    smooth : ndarray of shape (3, n - 1)
        The smoothed velocity in x and y, less any pursuit, and its size.
    degree : float
        The length of a degree. Without the geometry it is guessed from the speeds.
    fast, impossible : float
        The speed that stands out from the noise, and the one that no eye reaches.
    legacy : bool
        Whether the rules are those of skgaze 0.1, which stored models keep.
    """

    def __init__(
        self,
        recording: Recording,
        max_gap_ms: float | None = None,
        *,
        use_timestamps: bool = True,
        legacy: bool = False,
    ) -> None:
        rate, self.legacy = recording.sampling_rate, legacy
        self.time: NDArray[np.float64] = recording.time
        if math.isnan(rate):
            rate = _ASSUMED_RATE
            self.time = np.arange(len(recording), dtype=np.float64) * (1000 / rate)
        in_degrees = recording.degrees_per_unit is not None
        is_exact = in_degrees and not legacy
        path = unrolled(recording, exact=True).positions if is_exact else places_of(recording)
        self.path = read_only(path)  # As in detectors, so nothing compiles twice.
        self.connected, clock = pace = pace_of(recording, max_gap_ms, use_timestamps and not legacy)
        self.intervals = np.full(len(self.connected), 1000 / rate)
        if len(clock):  # Within a loss, the interval is that of the last step before it.
            latest = np.maximum.accumulate(np.arange(len(clock) - 1) * self.connected)
            self.intervals = np.where(self.connected[latest], np.diff(clock)[latest], 1000 / rate)
        trace = trace_of(recording, pace, np.full(2, float(rate)))._replace(positions=self.path)
        self.speed = step_speeds(trace, n_steps(_PEAK_WINDOW_MS / 2, rate))
        reach, steps = n_steps(_SMOOTH_WINDOW_MS / 2, rate), np.arange(len(self.speed))
        fast = 0.0 if in_degrees else fast_speed(step_speeds(trace, reach))
        if not legacy:
            slowest = SLOWEST_PURSUIT if in_degrees else slowest_pursuit_without_geometry(fast)
            trace = without_pursuit(trace, rate, slowest)
        self.smooth = velocities_of(trace, reach, steps)
        noise = median_speed(self.smooth[2])
        self.degree, self.impossible = 1.0, _IMPOSSIBLE
        if not in_degrees:
            self.degree = slowest_peak_without_geometry(fast, noise) / _FAST
            self.impossible = math.inf
        self.fast = max(_NOISE_FACTOR * noise, _FAST * self.degree)


def places_of(recording: Recording) -> NDArray[np.float64]:
    """Give positions in degrees if the geometry is known, and otherwise on equal axes."""
    unit, screen, positions = recording.unit, recording.screen, recording.positions
    if screen is not None and screen.has_geometry:
        return screen.convert(positions, unit, "deg")
    return positions * equal_axes(unit, screen)


def unit_of_events(unit: str, screen: Screen | None) -> str:
    """Name the unit of `places_of`."""
    if unit == "deg" or screen is None:
        return unit
    return "deg" if screen.has_geometry else "px"
