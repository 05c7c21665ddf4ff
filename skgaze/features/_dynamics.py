"""The shape of saccades. Positions are complex numbers, x + iy, and each row is one saccade."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._gaze import Events

Columns = dict[str, NDArray[np.float64]]

_TINY = 1e-6  # Keeps the features finite where the gaze stands still.
_STEP_MS = 4.0
_SPEED_WINDOW_MS = 8.0
_EDGE_SHARE = 0.2  # Of the peak velocity, at the onset and at the offset.
_SEARCH_MARGIN_MS = 8.0
_PHASES = np.linspace(0, 1, 25)
_PROFILE = slice(None, None, 3)
_PEAK_POWER = 8  # Weights that find a peak between samples, and with no ties to break.


def describe_saccades(saccades: Events, before_ms: float, after_ms: float) -> Columns:
    """Compute the features that `SaccadeFeatures` lists."""
    onset, offset = edges(saccades)
    duration = offset - onset
    times = onset + duration * _PHASES
    path = saccades.at(times) - saccades.at(onset)
    chord = np.where(np.abs(path[:, -1:]) < _TINY, _TINY, path[:, -1:])
    amplitude = np.abs(chord)
    heading = chord / amplitude
    velocity = _velocity(saccades, times) / heading
    speed = np.abs(velocity) + _TINY
    peak = speed.max(axis=1, keepdims=True)
    acceleration = np.diff(velocity.real) / np.diff(times) * 1000

    sizes = {
        "amplitude": amplitude[:, 0],
        "duration": duration[:, 0],
        "peak_speed": peak[:, 0],
        "mean_speed": speed.mean(axis=1),
        "peak_acceleration": np.abs(acceleration.max(axis=1)),
        "peak_deceleration": np.abs(acceleration.min(axis=1)),
        "path_ratio": np.abs(np.diff(path[:, _PROFILE])).sum(axis=1) / amplitude[:, 0],
    }
    percents = (100 * _PHASES[_PROFILE]).round().astype(int)
    return {
        "direction_cos": heading[:, 0].real,
        "direction_sin": heading[:, 0].imag,
        "direction_cos2": (heading[:, 0] ** 2).real,
        "direction_sin2": (heading[:, 0] ** 2).imag,
        **{f"log_{name}": np.log(size + _TINY) for name, size in sizes.items()},
        "peak_time": _peak_weights(speed) @ _PHASES,
        **_named("speed_{}pct", percents, (velocity.real / peak)[:, _PROFILE]),
        **_named("bend_{}pct", percents[1:-1], (path / chord).imag[:, _PROFILE][:, 1:-1]),
        **_surroundings("before", saccades, onset, -before_ms, heading),
        **_surroundings("after", saccades, offset, after_ms, heading),
    }


def edges(saccades: Events) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Time each onset and offset, in ms from the first kept sample, as columns.

    They are where the velocity along the saccade passes a share of its peak. So they fall between
    samples, and depend little on the detector and on the noise that set its thresholds.
    """
    span, points = saccades.duration_ms, np.arange(33)
    times = (span + 2 * _SEARCH_MARGIN_MS) * (points / points[-1]) - _SEARCH_MARGIN_MS
    velocity = _velocity(saccades, times)
    weights = _peak_weights(np.abs(velocity) * ((times >= 0) & (times <= span)) + _TINY)
    top = (velocity * weights).sum(axis=1, keepdims=True)
    share = (velocity / np.where(np.abs(top) < _TINY, _TINY, top)).real
    middle = weights.round(8).argmax(axis=1, keepdims=True).clip(1, points[-2])
    slow = share < _EDGE_SHARE

    def crossing(outside: NDArray[np.intp], inwards: int) -> NDArray[np.float64]:
        pair = outside + np.array([0, inwards])
        shares, when = (np.take_along_axis(values, pair, axis=1) for values in (share, times))
        part = (_EDGE_SHARE - shares[:, :1]) / np.maximum(np.diff(shares), _TINY)
        return when[:, :1] + part.clip(0, 1) * np.diff(when)

    before = np.where(slow & (points < middle), points, 0).max(axis=1, keepdims=True)
    after = np.where(slow & (points > middle), points, points[-1]).min(axis=1, keepdims=True)
    onset = crossing(before, 1)
    return onset, np.maximum(crossing(after, -1), onset + 1)


def _surroundings(
    side: str, saccades: Events, edge: NDArray[np.float64], ms: float, heading: NDArray[Any]
) -> Columns:
    """Describe the motion for ``ms`` after an edge, or before it if negative."""
    n_steps, step_ms = int(abs(ms) // _STEP_MS), np.copysign(_STEP_MS, ms)
    delays = step_ms * np.arange(n_steps + 1)
    points = saccades.at(edge + delays)
    velocity = np.diff(points) * (1000 / step_ms)
    labels = np.abs(delays[1:]).astype(int)
    columns = _named(side + "_along_{}ms", labels, (velocity / heading).real)
    columns |= _named(side + "_across_{}ms", labels, (velocity / heading).imag)
    # Part of the wobble belongs to the screen's axes, whichever way the saccade went.
    for axis, part in (("x", np.real), ("y", np.imag)):
        shift = part(points[:, 2::2] - points[:, :1])
        if ms > 0:
            columns |= _named(f"{side}_{axis}_{{}}ms", labels[1::2], shift)
        for stop in range(4, n_steps + 1, 4):
            motion = np.abs(part(velocity[:, stop - 4 : stop])).mean(axis=1)
            columns[f"{side}_motion_{axis}_{labels[stop - 1]}ms"] = np.sqrt(motion + _TINY)
    return columns


def _velocity(saccades: Events, times: NDArray[np.float64]) -> NDArray[np.complex128]:
    half = _SPEED_WINDOW_MS / 2
    return (saccades.at(times + half) - saccades.at(times - half)) * (1000 / _SPEED_WINDOW_MS)


def _peak_weights(speed: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = (speed / speed.max(axis=1, keepdims=True)) ** _PEAK_POWER
    return weights / weights.sum(axis=1, keepdims=True)


def _named(pattern: str, labels: Iterable[int], table: NDArray[np.float64]) -> Columns:
    return {pattern.format(label): column for label, column in zip(labels, table.T, strict=True)}
