"""One recording in degrees and seconds, as the event table measures it."""

import math

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording, Screen, equal_axes, read_only
from ._thresholds import fast_speed, median_speed, slowest_peak_without_geometry
from ._velocity import Trace, n_steps, step_speeds, velocities_of

_ASSUMED_RATE = 250.0
_PEAK_WINDOW_MS, _SMOOTH_WINDOW_MS = 4.0, 16.0
_NOISE_FACTOR = 4.0
_FAST, _IMPOSSIBLE = 40.0, 1000.0  # In degrees per second.


class Motion:
    """The positions, times and speeds of a recording of at least two samples.

    Attributes
    ----------
    positions : ndarray of shape (n, 2)
        In degrees if the geometry is known, and otherwise in the data's unit.
    time : ndarray of shape (n,)
        In ms, at an assumed rate if the data has no time.
    connected : ndarray of shape (n - 1,)
        See `Recording.connected`.
    speed : ndarray of shape (n - 1,)
        Per second, smoothed only at rates of 500 Hz and more.
    smooth : ndarray of shape (3, n - 1)
        The smoothed velocity in x and y, and its size.
    degree : float
        The length of a degree. Without the geometry it is guessed from the speeds.
    fast, impossible : float
        The speed that stands out from the noise, and the one that no eye reaches.
    """

    def __init__(self, recording: Recording, max_gap_ms: float | None = None) -> None:
        rate, screen = recording.sampling_rate, recording.screen
        self.time: NDArray[np.float64] = recording.time
        if math.isnan(rate):
            rate = _ASSUMED_RATE
            self.time = np.arange(len(recording), dtype=np.float64) * (1000 / rate)
        in_degrees = recording.degrees_per_unit is not None
        self.positions: NDArray[np.float64] = recording.positions * equal_axes(
            recording.unit, screen
        )
        if in_degrees and screen is not None:
            self.positions = screen.convert(recording.positions, recording.unit, "deg")
        self.connected = recording.connected(max_gap_ms)
        self.positions = read_only(self.positions)  # As in detectors, so nothing compiles twice.
        trace = Trace(self.positions, self.connected, float(rate), float(rate))
        self.speed = step_speeds(trace, n_steps(_PEAK_WINDOW_MS / 2, rate))
        self.smooth = velocities_of(
            trace, n_steps(_SMOOTH_WINDOW_MS / 2, rate), np.arange(len(self.speed))
        )
        noise = median_speed(self.smooth[2])
        self.degree, self.impossible = 1.0, _IMPOSSIBLE
        if not in_degrees:
            self.degree = slowest_peak_without_geometry(fast_speed(self.smooth[2]), noise) / _FAST
            self.impossible = math.inf
        self.fast = max(_NOISE_FACTOR * noise, _FAST * self.degree)


def unit_of_events(unit: str, screen: Screen | None) -> str:
    """Name the unit of `Motion.positions`."""
    if unit == "deg" or screen is None:
        return unit
    return "deg" if screen.has_geometry else "px"
