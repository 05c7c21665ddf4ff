"""Gaze as lines of sight, for where one scale cannot turn positions into angles.

Degrees with a screen's geometry are the angles along each axis, as `Screen.convert` gives them.
Degrees without it are azimuth and elevation.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._compiled import inner_kernel, kernel
from ..containers import Recording, Screen, read_only

Floats = NDArray[np.float64]

# Up to these angles one scale serves, so that an offset in the calibration changes nothing.
_WIDEST_FLAT_SCREEN_DEG = 35.0  # From the centre to a corner.
_HIGHEST_FLAT_DEG = 20.0
_BLEND_DEG = 10.0
_LONGEST_STRAIGHT_STEP = 0.1  # In viewing distances.


def is_wide(screen: Screen | None) -> bool:
    """Tell whether a pixel in the screen's corner is a much smaller angle than in its centre."""
    if screen is None or not screen.has_geometry:
        return False
    reach = math.hypot(screen.width_mm, screen.height_mm) / 2 / screen.distance_mm  # type: ignore[arg-type, operator]
    return math.degrees(math.atan(reach)) > _WIDEST_FLAT_SCREEN_DEG


def has_azimuth(unit: str, screen: Screen | None) -> bool:
    """Tell whether positions are azimuth and elevation."""
    return unit == "deg" and not (screen and screen.has_geometry)


def angle_between(start: Floats, end: Floats, screen: Screen | None) -> Floats:
    """Give the degrees between two lines of sight, from degrees of shape ``(n, 2)``."""
    one, other = (_lines_of_sight(points, screen) for points in (start, end))
    apart, together = (np.sqrt(np.square(one + sign * other).sum(axis=0)) for sign in (-1, 1))
    return 2 * np.degrees(np.arctan2(apart, together))


def _lines_of_sight(points: Floats, screen: Screen | None) -> Floats:
    """Give unit vectors, as columns."""
    if screen is None or not screen.has_geometry:
        azimuth, elevation = np.radians(points).T
        level = np.cos(elevation)
        return np.array([level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)])
    u, v = _on_unit_screen(points, "deg", screen).T
    return np.array([u, v, np.ones_like(u)]) / np.sqrt(1 + u * u + v * v)


def _on_unit_screen(points: Floats, unit: str, screen: Screen) -> Floats:
    """Give positions from the centre, in units of the viewing distance."""
    if unit == "deg":
        return np.tan(np.radians(points))
    pixels, center, distance = (
        screen.convert(points, unit, "px"),
        screen.center_px,
        screen.distance_px,
    )
    return np.column_stack([(pixels[:, axis] - center[axis]) / distance[axis] for axis in (0, 1)])


def unwrapped(recording: Recording) -> Recording:
    """Let azimuth run on where it passes 180 or 360 degrees."""
    positions = read_only(recording.positions)
    if not (has_azimuth(recording.unit, recording.screen) and _extremes(positions)[0]):
        return recording
    path = _unroll_sphere(positions, np.inf)
    wraps = (np.abs(path[:, 0] - recording.x) > 180).any()
    return replace(recording, positions=read_only(path)) if wraps else recording


def wrapped_like(original: Recording, azimuth: Floats) -> Floats:
    """Undo `unwrapped`, into the range of azimuth that the original has."""
    lowest = -180 if (original.x < -90).any() else 0
    return (azimuth - lowest) % 360 + lowest


def the_short_way(start: Floats, end: Floats) -> Floats:
    """Move each end by whole turns of azimuth, to within half a turn of its start."""
    turns = np.rint((end[:, 0] - start[:, 0]) / 360)
    return end - np.outer(turns, [360, 0]) if turns.any() else end


def unrolled(recording: Recording, *, exact: bool = False) -> Recording:
    """Lay the steps end to end in a plane, each as long in degrees as the eye turned.

    Only differences between nearby samples mean anything in the result. Unless ``exact`` is set,
    gaze that one scale measures well enough is given back as it is.
    """
    unit, screen, positions = recording.unit, recording.screen, read_only(recording.positions)
    if has_azimuth(unit, screen):
        wraps, is_high = _extremes(positions)
        if not (wraps or is_high or exact):
            return recording
        path = _unroll_sphere(positions, -np.inf if exact else _HIGHEST_FLAT_DEG)
    elif screen is not None and (screen.has_geometry if exact else is_wide(screen)):
        path = _unroll_screen(_on_unit_screen(positions, unit, screen))
    else:
        return recording
    return replace(recording, positions=read_only(path), unit="deg", screen=None)


@kernel
def _extremes(positions: Floats) -> tuple[bool, bool]:
    """Tell whether azimuth reaches far enough to wrap, and whether gaze is ever high or low."""
    flat, n_behind, n_high = positions.ravel(), 0, 0
    for i in range(len(positions)):
        n_behind += abs(flat[2 * i]) > 90
        n_high += abs(flat[2 * i + 1]) > _HIGHEST_FLAT_DEG
    return n_behind > 0, n_high > 0


@kernel
def _unroll_sphere(positions: Floats, highest_flat: float) -> Floats:
    path, shift = positions.copy(), 0.0
    last_x = last_y = np.nan
    for i in range(len(positions)):
        x, y = positions[i, 0], positions[i, 1]
        if np.isnan(x):
            continue
        turn, height = x - last_x, abs(y + last_y) / 2
        if abs(turn) > 180:
            whole = 360 * np.rint(turn / 360)
            turn, shift = turn - whole, shift - whole
        if highest_flat < height <= 90:
            shift -= turn * _one_less_cosine(height) * min(1, (height - highest_flat) / _BLEND_DEG)
        path[i, 0], last_x, last_y = x + shift, x, y
    return path


@inner_kernel
def _one_less_cosine(degrees: float) -> float:
    """Sum the series, which is within 3e-5 up to a right angle and much quicker than a cosine."""
    square = math.radians(degrees) ** 2
    return square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320))))


@kernel
def _unroll_screen(points: Floats) -> Floats:
    """Sum the turns in azimuth and in elevation, each at the scale of its step's middle."""
    path, x, y = np.full_like(points, np.nan), 0.0, 0.0
    last_u = last_v = np.nan
    for i in range(len(points)):
        u, v = points[i, 0], points[i, 1]
        if np.isnan(u):
            continue
        du, dv, middle_u, middle_v = u - last_u, v - last_v, (u + last_u) / 2, (v + last_v) / 2
        if du * du + dv * dv > _LONGEST_STRAIGHT_STEP**2:
            elevations = math.atan2(last_v, math.hypot(1, last_u)), math.atan2(v, math.hypot(1, u))
            x += math.degrees(math.atan(u) - math.atan(last_u)) * math.cos(sum(elevations) / 2)
            y += math.degrees(elevations[1] - elevations[0])
        elif not np.isnan(last_u):  # The same to first order, and much quicker.
            level = 1 + middle_u**2
            square = level + middle_v**2
            scale = math.degrees(1) / math.sqrt(level * square)
            x += du * scale
            y += (dv * level - du * middle_u * middle_v) * scale / math.sqrt(square)
        path[i, 0], path[i, 1], last_u, last_v = x, y, u, v
    return path
