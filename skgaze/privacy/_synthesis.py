"""From a scanpath to gaze that moves as nobody's does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._blur import blur, within_factor
from ._scanpath import Floats, Scanpath, covered
from ._strengths import Strength

_NOISE_DEG = 0.02
_DURATION_MS, _MS_PER_DEG = 28.0, 2.5  # Detectors then find about the durations of real saccades.
# A saccade that is smaller or slower than this would be missed by a detector.
_SMALLEST_DEG, _SLOWEST_DEG_PER_MS = 1.0, 0.06
_GLIDE_MS = 150.0
_LARGEST_BENT_DEG = 5.0
_TINY = 1e-9


@dataclass(frozen=True)
class _Style:
    """How one recording's saccades and noise depart from the standard."""

    noise: Any = 1.0
    duration: float = 1.0
    skew: float = 1.0
    bend: Any = ((0.0, 0.0), (0.0, 0.0))

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "_Style":
        factors = within_factor(2, rng, 2), within_factor(1.15, rng), within_factor(1.3, rng)
        return cls(*factors, rng.uniform(-0.06, 0.06, (2, 2)))


def synthesize(
    path: Scanpath, time: Floats, strength: Strength, rng: np.random.Generator
) -> Floats:
    """Give a position in degrees for each time, or NaN where gaze counts as lost."""
    if not len(path.places):
        return np.full((len(time), 2), np.nan)
    path = blur(path, time, strength, rng)
    style = _Style.drawn(rng) if strength.disguised else _Style()
    gaze = _draw(path, time, style) + rng.normal(0, _NOISE_DEG * style.noise, (len(time), 2))
    gaze[covered(np.concatenate([path.blinks, path.dropouts]), len(time))] = np.nan
    return gaze


def _draw(path: Scanpath, time: Floats, style: _Style) -> Floats:
    """Join the rests by movements of minimum jerk (Flash and Hogan, J. Neurosci. 5, 1985).

    A saccade that is too small to be detected overshoots, and glides back.
    """
    rest, before = np.searchsorted(path.leaves, time), np.arange(len(path.leaves))
    gaze = path.at(time, rest)
    if not len(before):
        return gaze
    jumps = path.at(path.leaves, before + 1) - path.at(path.leaves, before)
    sizes = np.maximum(np.hypot(*jumps.T), _TINY)
    amplitudes = np.maximum(sizes, max(_SMALLEST_DEG, _SLOWEST_DEG_PER_MS * _interval(time)))
    directions = jumps / sizes[:, None]
    strokes = directions * amplitudes[:, None]
    bends = directions * np.minimum(amplitudes, _LARGEST_BENT_DEG)[:, None] @ np.array(style.bend)
    room = np.maximum(np.diff(path.leaves, append=np.inf), _TINY)
    durations = style.duration * (_DURATION_MS + _MS_PER_DEG * amplitudes)
    durations = np.minimum.reduce([durations, amplitudes / _SLOWEST_DEG_PER_MS, room])
    glides = np.clip(room - durations, _TINY, _GLIDE_MS)

    moving = np.flatnonzero(rest > 0)
    i = rest[moving] - 1
    elapsed = time[moving] - path.leaves[i]
    s = np.minimum(elapsed / durations[i], 1)[:, None] ** style.skew
    glided = np.clip((elapsed - durations[i]) / glides[i], 0, 1)[:, None]
    flown = strokes[i] * s**3 * (10 - 15 * s + 6 * s**2) + bends[i] * (4 * s * (1 - s)) ** 2
    gaze[moving] += flown - jumps[i] - (strokes - jumps)[i] * glided
    return gaze


def _interval(time: Floats) -> float:
    """Give the usual time between samples, but no more than that of the slowest trackers."""
    return min(float(np.median(np.diff(time))), 35.0)
