"""One recording in degrees and seconds, and the runs of its steps that make up events."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording, Screen, equal_axes, read_only
from ..preprocessing import ASSUMED_RATE, pace_of, unrolled
from ._speeds import (
    SLOWEST_PURSUIT,
    fast_speed,
    median_speed,
    n_steps,
    slowest_peak_without_geometry,
    slowest_pursuit_without_geometry,
    step_speeds,
    trace_of,
    velocities_of,
    without_pursuit,
)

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
    """

    def __init__(self, recording: Recording, max_gap_ms: float | None = None) -> None:
        rate = recording.sampling_rate
        self.time: NDArray[np.float64] = recording.time
        if math.isnan(rate):
            rate = ASSUMED_RATE
            self.time = np.arange(len(recording), dtype=np.float64) * (1000 / rate)
        in_degrees = recording.degrees_per_unit is not None
        path = unrolled(recording, exact=True).positions if in_degrees else places_of(recording)
        self.path = read_only(path)  # As in detectors, so nothing compiles twice.
        pace = pace_of(recording, max_gap_ms)
        self.connected, clock = pace
        self.intervals = np.full(len(self.connected), 1000 / rate)
        if len(clock):  # Within a loss, the interval is that of the last step before it.
            latest = np.maximum.accumulate(np.arange(len(clock) - 1) * self.connected)
            self.intervals = np.where(self.connected[latest], np.diff(clock)[latest], 1000 / rate)
        trace = trace_of(recording, pace, np.full(2, float(rate)))._replace(positions=self.path)
        self.speed = step_speeds(trace, n_steps(_PEAK_WINDOW_MS / 2, rate))
        reach, steps = n_steps(_SMOOTH_WINDOW_MS / 2, rate), np.arange(len(self.speed))
        fast = 0.0 if in_degrees else fast_speed(step_speeds(trace, reach))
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


class Spans(NamedTuple):
    """Runs of steps, by their first and last samples.

    Step ``i`` leads from sample ``i`` to ``i + 1``, so events that follow each other share a
    sample but no step.
    """

    start: NDArray[np.intp]
    stop: NDArray[np.intp]

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> "Spans":
        """Find the runs of a mask over the steps."""
        padded = np.concatenate([[False], mask, [False]])
        edges = np.flatnonzero(padded[1:] != padded[:-1])
        return cls(edges[::2], edges[1::2])

    def where(self, chosen: Any) -> "Spans":
        """Select some of the runs."""
        return Spans(self.start[chosen], self.stop[chosen])

    def with_samples(self, alone: NDArray[np.bool_]) -> "Spans":
        """Add a run of no steps at each marked sample."""
        return Spans(*(np.append(ends, np.flatnonzero(alone)) for ends in self))

    def between(self) -> "Spans":
        """Give what lies between each run and the next."""
        return Spans(self.stop[:-1], self.start[1:])

    def pairs(self) -> "Spans":
        """Give each run together with the next."""
        return Spans(self.start[:-1], self.stop[1:])

    def change(self, per_sample: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give the last sample's value less the first's."""
        return per_sample[self.stop] - per_sample[self.start]

    def total(self, per_step: NDArray[Any]) -> NDArray[np.float64]:
        """Sum a value over each run's steps."""
        return self.change(np.concatenate([[0], np.cumsum(per_step)]))

    def highest(self, per_step: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give the highest value among each run's steps, skipping NaN."""
        return np.fmax.reduceat(np.append(per_step, np.nan), np.column_stack(self).ravel())[::2]

    def mask(self, n_steps: int) -> NDArray[np.bool_]:
        """Mark the steps that any run covers."""
        opened, closed = (np.bincount(ends, minlength=n_steps + 1) for ends in self)
        return np.cumsum(opened - closed)[:n_steps] > 0


def both_ends(samples: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the steps between two marked samples."""
    return samples[:-1] & samples[1:]


def either_end(steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the samples that a marked step leads from or to."""
    padded = np.concatenate([[False], steps, [False]])
    return padded[:-1] | padded[1:]
