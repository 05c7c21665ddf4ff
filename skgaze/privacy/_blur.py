"""Blur the timing, the places and the losses of a scanpath."""

from dataclasses import replace
from typing import Any

import numpy as np

from ._scanpath import Floats, Scanpath
from ._strengths import Strength

_PACE_MS = 250.0
_LONGEST_BLINK_MS = 500.0
_LONGEST_STEP_MS = 1000.0  # The random clock skips longer gaps, which hold no sample to draw.


def blur(path: Scanpath, time: Floats, strength: Strength, rng: np.random.Generator) -> Scanpath:
    """Change the scanpath as the strength asks."""
    if not strength.keeps_dropouts:
        path = replace(path, dropouts=path.dropouts[:0])
    if not strength.keeps_rhythm:
        path = _repaced(path, time, rng)
    elif strength.jitter_time:
        path = _retimed(path, time, strength.jitter_time * within_factor(1.5, rng), rng)
    centre, jitter = (
        np.median(path.places, axis=0),
        strength.jitter_deg * within_factor(1.6, rng, 2),
    )
    places = centre + (path.places - centre) * rng.lognormal(0, strength.gain, 2)
    places += rng.normal(0, strength.offset_deg, 2)
    places += rng.normal(0, jitter, (len(path.leaves) + 1, 2))[path.rests]
    return replace(path, places=places)


def within_factor(factor: float, rng: np.random.Generator, size: int | None = None) -> Any:
    """Draw from ``1 / factor`` to ``factor``, evenly in the logarithm."""
    return factor ** rng.uniform(-1, 1, size)


def _retimed(path: Scanpath, time: Floats, share: float, rng: np.random.Generator) -> Scanpath:
    """Move each saccade to a sample nearby. With a share under a half, the order stays."""
    lasted = np.diff(path.leaves, prepend=time[0], append=time[-1])
    room = share * np.minimum(np.minimum(lasted[:-1], lasted[1:]), _PACE_MS)
    room[np.isin(path.leaves, time[path.blinks[:, 0] - 1])] = 0  # These must stay in their blinks.
    moved = path.leaves + rng.uniform(-1, 1, len(room)) * room
    return replace(path, leaves=time[np.searchsorted((time[1:] + time[:-1]) / 2, moved)])


def _repaced(path: Scanpath, time: Floats, rng: np.random.Generator) -> Scanpath:
    """Look up the place of gaze at the ticks of a random clock, and bridge the blinks."""
    clock = np.minimum(np.diff(time, prepend=time[0]), _LONGEST_STEP_MS).cumsum()
    pace = _PACE_MS * within_factor(1.4, rng)
    ticks = np.cumsum(pace * rng.uniform(0.5, 1.5, int(2 * clock[-1] / pace) + 1))
    leaves = np.unique(time[np.searchsorted(clock, ticks[ticks < clock[-1]])])
    middles = (np.append(time[0], leaves) + np.append(leaves, time[-1])) / 2
    lasted = time[path.blinks[:, 1] - 1] - time[path.blinks[:, 0]]
    return replace(
        path,
        leaves=leaves,
        rests=np.arange(len(middles)),
        times=middles,
        places=path.at(middles, np.searchsorted(path.leaves, middles)),
        blinks=path.blinks[lasted > _LONGEST_BLINK_MS],
    )
