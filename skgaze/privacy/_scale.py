"""Degrees and milliseconds, also for data that does not say how large or fast it is."""

import numpy as np

from ..containers import Recording, Recordings
from ._scanpath import Floats

ASSUMED_PX_PER_DEG = 35.0
_ASSUMED_SIZE_PX = (1600.0, 900.0)
_ASSUMED_RATE = 250.0


def times_of(recording: Recording) -> Floats:
    """Give the timestamps, at the rate that the detectors assume if there are none."""
    if np.isnan(recording.time[:1]).any():
        return np.arange(len(recording), dtype=np.float64) * (1000 / _ASSUMED_RATE)
    return recording.time


def in_degrees(chunk: Recordings) -> Recordings:
    """Convert to degrees, as on a usual desktop screen if the geometry is unknown."""
    scale = _assumed_scale(chunk)
    if scale is None:
        return chunk.to_unit("deg")
    return chunk.replace(positions=chunk.positions * scale, unit="deg")


def from_degrees(degrees: Floats, chunk: Recordings) -> Floats:
    """Undo `in_degrees` for positions that are to replace this chunk's."""
    scale = _assumed_scale(chunk)
    if scale is not None:
        return degrees / scale
    return degrees if chunk.screen is None else chunk.screen.convert(degrees, "deg", chunk.unit)


def _assumed_scale(chunk: Recordings) -> Floats | None:
    screen = chunk.screen
    if chunk.unit == "deg" or (screen is not None and screen.has_geometry):
        return None
    size = np.array(_ASSUMED_SIZE_PX) if screen is None else screen.size_px
    return (size if chunk.unit == "normalized" else np.ones(2)) / ASSUMED_PX_PER_DEG
