"""The shape of saccades, compiled. Positions are complex numbers, x + iy."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ..._compiled import kernel
from ._events import Floats, Indices

Points = NDArray[np.complex128]

# The helpers get no entry from Python, which would take most of their time to compile. Counting
# references to a path's arrays at each call would cost more than the arithmetic.
_helper = register_jitable(_nrt=False, error_model="numpy", fastmath=False, forceinline=True)

_TINY = 1e-6  # Keeps the features finite where the gaze stands still.
_STEP_MS = 4
_SPEED_WINDOW_MS = 8.0
_EDGE_SHARE = 0.2  # Of the peak velocity, at the onset and at the offset.
_SEARCH_MARGIN_MS = 8.0
_SEARCH_STEPS = 32
_PHASE_STEPS = 24
_PROFILE_STRIDE = 3
_SIZES = "amplitude duration peak_speed mean_speed peak_acceleration peak_deceleration path_ratio"


class Path(NamedTuple):
    """The gaze around one saccade."""

    points: Points
    start: int  # The saccade's first sample.
    first: int  # The first sample of its unbroken run, and the last.
    last: int
    samples_per_ms: float
    clock: Floats  # The samples' times in ms; empty if they are even.


@lru_cache(maxsize=16)
def saccade_feature_names(before_ms: float, after_ms: float) -> tuple[str, ...]:
    """Name the columns of `describe_saccades`, in the order in which it fills them."""
    percents = np.linspace(0, 100, _PHASE_STEPS // _PROFILE_STRIDE + 1).round().astype(int)
    names = [f"direction_{wave}" for wave in ("cos", "sin", "cos2", "sin2")]
    names += [f"log_{size}" for size in _SIZES.split()] + ["peak_time"]
    names += [f"speed_{percent}pct" for percent in percents]
    names += [f"bend_{percent}pct" for percent in percents[1:-1]]
    for side, ms in (("before", before_ms), ("after", after_ms)):
        delays = range(_STEP_MS, int(ms) + 1, _STEP_MS)
        names += [f"{side}_{part}_{delay}ms" for part in ("along", "across") for delay in delays]
        for axis in "xy":
            names += [f"after_{axis}_{delay}ms" for delay in delays[1::2] if side == "after"]
            names += [f"{side}_motion_{axis}_{delay}ms" for delay in delays[3::4]]
    return tuple(names)


@kernel
def describe_saccades(
    points: Points,
    clock: Floats,
    saccades: tuple[Indices, Indices, Indices, Indices, Floats],
    before_ms: float,
    after_ms: float,
    rows: Floats,
) -> None:
    """Fill a row of the features that `SaccadeFeatures` lists for each saccade."""
    start, end, first, last, samples_per_ms = saccades
    n_before, n_after = int(before_ms // _STEP_MS), int(after_ms // _STEP_MS)
    scratch = np.empty(max(_SEARCH_STEPS, n_before, n_after) + 1, np.complex128)
    reals = np.empty(_SEARCH_STEPS + 1)
    for i in range(len(rows)):
        if len(clock) > 0 and not math.isnan(clock[start[i]]):
            times, span = clock, clock[end[i]] - clock[start[i]]
        else:
            times, span = clock[:0], (end[i] - start[i]) / samples_per_ms[i]
        path, row = Path(points, start[i], first[i], last[i], samples_per_ms[i], times), rows[i]
        onset, offset = _edges(path, span, scratch, reals)
        heading, column = _flight(path, onset, offset - onset, row, scratch, reals)
        column = _surroundings(path, onset, -1, n_before, heading, row, column, scratch)
        _surroundings(path, offset, 1, n_after, heading, row, column, scratch)


@_helper
def _at(path: Path, ms: float) -> complex:
    """Read the gaze as `preprocessing.interpolate` does, at a time from the first sample."""
    points, start, first, last, samples_per_ms, clock = path
    # Counted from the saccade, so that rounding does not depend on its place in a chunk.
    at = min(max(ms * samples_per_ms, first - start), last - start)
    whole = math.floor(at)
    index, share, weight_before, weight_beyond = start + whole, at - whole, 1.0, 1.0
    if len(clock):
        while index > first and clock[index] - clock[start] > ms:
            index -= 1
        while index < last and clock[index + 1] - clock[start] <= ms:
            index += 1
        share = 0.0
        if index < last:
            interval = clock[index + 1] - clock[index]
            share = max(ms - (clock[index] - clock[start]), 0.0) / interval
            if index > first:
                weight_before = 2 * interval / (clock[index + 1] - clock[index - 1])
            if index + 1 < last:
                weight_beyond = 2 * interval / (clock[index + 2] - clock[index])
    origin = points[index]
    before = points[max(index - 1, first)] - origin
    after = points[min(index + 1, last)] - origin
    beyond = points[min(index + 2, last)] - origin
    if len(clock):  # Neighbours that give the same slopes at even times.
        before, beyond = after - (after - before) * weight_before, beyond * weight_beyond
    x = _cubic(share, before.real, after.real, beyond.real)
    return origin + complex(x, _cubic(share, before.imag, after.imag, beyond.imag))


@_helper
def _cubic(share: float, before: float, after: float, beyond: float) -> float:
    square, cubic = 2 * before + 4 * after - beyond, beyond - before - 3 * after
    return share / 2 * (after - before + share * (square + share * cubic))


@_helper
def _velocity(path: Path, ms: float) -> complex:
    half = _SPEED_WINDOW_MS / 2
    return (_at(path, ms + half) - _at(path, ms - half)) * (1000 / _SPEED_WINDOW_MS)


@_helper
def _length(z: complex) -> float:
    return math.sqrt(z.real * z.real + z.imag * z.imag)  # abs() guards against overflow, slowly.


@_helper
def _to_peak_weights(speeds: Floats) -> None:
    """Turn speeds into weights that find a peak between samples, with no ties to break."""
    peak, total = max(speeds), 0.0
    for i in range(len(speeds)):
        speeds[i] = (speeds[i] / peak) ** 8
        total += speeds[i]
    for i in range(len(speeds)):
        speeds[i] /= total


@_helper
def _edges(path: Path, span: float, velocities: Points, weights: Floats) -> tuple[float, float]:
    """Time the onset and the offset, in ms from the first kept sample.

    They are where the velocity along the saccade passes a share of its peak. So they fall between
    samples, and depend little on the detector and on the noise that set its thresholds.
    """
    step = (span + 2 * _SEARCH_MARGIN_MS) / _SEARCH_STEPS
    for i in range(_SEARCH_STEPS + 1):
        ms = step * i - _SEARCH_MARGIN_MS
        velocities[i] = _velocity(path, ms)
        weights[i] = (_length(velocities[i]) if 0 <= ms <= span else 0.0) + _TINY
    _to_peak_weights(weights)
    top, middle = 0j, 0
    for i in range(_SEARCH_STEPS + 1):
        top += velocities[i] * weights[i]
        if np.rint(weights[i] * 1e8) > np.rint(weights[middle] * 1e8):
            middle = i
    inverse, shares = 1 / (top if _length(top) >= _TINY else _TINY + 0j), weights
    for i in range(_SEARCH_STEPS + 1):
        shares[i] = (velocities[i] * inverse).real
    middle = min(max(middle, 1), _SEARCH_STEPS - 1)
    onset = step * _crossing(shares, middle, -1) - _SEARCH_MARGIN_MS
    return onset, max(step * _crossing(shares, middle, 1) - _SEARCH_MARGIN_MS, onset + 1)


@_helper
def _crossing(shares: Floats, middle: int, outwards: int) -> float:
    outside = middle + outwards
    while 0 < outside < _SEARCH_STEPS and not shares[outside] < _EDGE_SHARE:
        outside += outwards
    rise = max(shares[outside - outwards] - shares[outside], _TINY)
    return outside - outwards * min(max((_EDGE_SHARE - shares[outside]) / rise, 0), 1)


@_helper
def _flight(
    path: Path, onset: float, duration: float, row: Floats, velocities: Points, speeds: Floats
) -> tuple[complex, int]:
    """Describe the saccade itself. Give its direction, and the first column left to fill."""
    origin, step = _at(path, onset), duration / _PHASE_STEPS
    chord = _at(path, onset + duration) - origin
    if _length(chord) < _TINY:
        chord = _TINY + 0j
    amplitude = _length(chord)
    heading = chord / amplitude
    speeds, fastest_rise, fastest_fall = speeds[: _PHASE_STEPS + 1], -np.inf, np.inf
    for i in range(_PHASE_STEPS + 1):
        velocities[i] = _velocity(path, onset + step * i) * heading.conjugate()
        speeds[i] = _length(velocities[i]) + _TINY
        if i:
            rise = (velocities[i] - velocities[i - 1]).real / step * 1000
            fastest_rise, fastest_fall = max(fastest_rise, rise), min(fastest_fall, rise)
    peak, mean = max(speeds), sum(speeds) / len(speeds)
    _to_peak_weights(speeds)

    n_points = _PHASE_STEPS // _PROFILE_STRIDE + 1
    profile, bends = row[12 : 12 + n_points], row[12 + n_points :]
    travelled, previous = 0.0, 0j
    for i in range(n_points):
        point = _at(path, onset + step * i * _PROFILE_STRIDE) - origin
        travelled, previous = travelled + _length(point - previous), point
        profile[i] = velocities[i * _PROFILE_STRIDE].real / peak
        if 0 < i < n_points - 1:
            bends[i - 1] = (point * heading.conjugate()).imag / amplitude

    twice = heading * heading
    row[0], row[1], row[2], row[3] = heading.real, heading.imag, twice.real, twice.imag
    sizes = amplitude, duration, peak, mean, fastest_rise, fastest_fall, travelled / amplitude
    for i, size in enumerate(sizes):
        row[4 + i] = math.log(abs(size) + _TINY)
    row[11] = 0
    for i, weight in enumerate(speeds):
        row[11] += weight * i / _PHASE_STEPS
    return heading, 10 + 2 * n_points


@_helper
def _surroundings(
    path: Path,
    edge: float,
    outwards: int,
    n_steps: int,
    heading: complex,
    row: Floats,
    column: int,
    points: Points,
) -> int:
    """Describe the motion after an edge, or before it. Give the first column left to fill."""
    per_second = outwards * 1000 / _STEP_MS
    for i in range(n_steps + 1):
        points[i] = _at(path, edge + outwards * _STEP_MS * i)
    for i in range(n_steps):
        velocity = (points[i + 1] - points[i]) * heading.conjugate() * per_second
        row[column + i], row[column + n_steps + i] = velocity.real, velocity.imag
    column += 2 * n_steps
    # Part of the wobble belongs to the screen's axes, whichever way the saccade went.
    for axis in (1 + 0j, -1j):
        for i in range(2, n_steps + 1 if outwards > 0 else 0, 2):
            row[column] = ((points[i] - points[0]) * axis).real
            column += 1
        for stop in range(4, n_steps + 1, 4):
            motion = 0.0
            for i in range(stop - 4, stop):
                motion += abs(((points[i + 1] - points[i]) * axis).real * per_second) / 4
            row[column] = math.sqrt(motion + _TINY)
            column += 1
    return column
