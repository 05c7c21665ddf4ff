"""All that is kept of a recording: where gaze rested, when it moved on, and when it was lost.

Protected gaze is drawn from this outline alone, so no sample can pass through.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

STRETCH_MS = 200.0  # Gaze that travels without a saccade is followed no finer than this.
_TRAVEL_DEG = 1.5  # A fixation drifts less.
_UNSEEN_JUMP_DEG = 0.75
_SHORTEST_BLINK_MS = 30.0
_FEWEST_SAMPLES = 2  # The mean of one sample would be that sample.
_FEWEST_IN_STRETCH = 3
_INNER, _WHOLE = np.array([1, 0]), np.array([0, 1])  # From an event's ends to a start and a stop.


@dataclass(frozen=True)
class Scanpath:
    """Rests, with a saccade or a loss between each and the next. Times are in ms.

    Attributes
    ----------
    leaves : ndarray of shape (n_rests - 1,)
        When each rest but the last ends.
    rests, times, places : ndarray of shape (n_places,) or (n_places, 2)
        The places of gaze, in degrees, each with its rest and its time. A fixation has one, and a
        rest in which gaze travels has several.
    travel_ms : float
        The time in those.
    blinks, dropouts : ndarray of shape (n_losses, 2)
        The first sample of each loss, and the first after it. Long losses count as blinks.
    """

    leaves: Floats
    rests: Indices
    times: Floats
    places: Floats
    travel_ms: float
    blinks: Indices
    dropouts: Indices

    def at(self, time: Floats, rest: Indices) -> Floats:
        """Give the place of each of these rests at its time."""
        every = np.arange(len(self.leaves) + 1)
        first, stop = np.searchsorted(self.rests, every), np.searchsorted(self.rests, every + 1)
        # Interpolating by number, and not by time, is safe where timestamps repeat.
        numbers = np.arange(len(self.times))
        number = np.clip(np.interp(time, self.times, numbers), first[rest], stop[rest] - 1)
        return np.column_stack([np.interp(number, numbers, axis) for axis in self.places.T])


def outline(time: Floats, degrees: Floats, events: Mapping[str, Indices]) -> Scanpath:
    """Reduce a recording, given the first and last sample of each of its events by kind."""
    n, saccades, fixations = len(time), events["saccade"], events["fixation"]
    # The lid drags the signal before and after the pupil is lost, and that is no gaze either.
    lost = np.isnan(degrees[:, 0]) | covered(events["blink"] + _INNER, n)
    losses = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
    lasted = time[np.minimum(losses[:, 1], n - 1)] - time[losses[:, 0]]
    brief = (lasted < _SHORTEST_BLINK_MS) & (losses[:, 0] > 0) & (losses[:, 1] < n)

    cuts = np.union1d(saccades[:, 0], np.maximum(losses[~brief, 0] - 1, 0))
    cuts = np.union1d(cuts, _unseen_jumps(fixations, cuts, degrees))
    rest = np.searchsorted(cuts, np.arange(n))
    usable = ~lost & ~covered(saccades + _INNER, n)
    fixating = usable & covered(fixations + _WHOLE, n)
    has_fixation = np.bincount(rest[fixating], minlength=len(cuts) + 1) > _FEWEST_SAMPLES
    usable &= fixating | ~has_fixation[rest]
    enough = np.bincount(rest[usable], minlength=len(cuts) + 1) >= _FEWEST_SAMPLES
    usable &= enough[rest]

    leaves = time[cuts[np.flatnonzero(enough)[:-1]]]
    places = _places((np.cumsum(enough) - 1)[rest[usable]], time[usable], degrees[usable])
    return Scanpath(leaves, *places, losses[~brief], losses[brief])


def _unseen_jumps(fixations: Indices, cuts: Indices, degrees: Floats) -> Indices:
    """Find the fixations after which gaze is elsewhere, with no saccade or blink to explain it."""
    ends, starts = fixations[:-1, 1], fixations[1:, 0]
    moved = np.hypot(*(degrees[starts] - degrees[ends]).T) > _UNSEEN_JUMP_DEG
    return ends[moved & (np.searchsorted(cuts, ends) == np.searchsorted(cuts, starts))]


def _places(rest: Indices, time: Floats, degrees: Floats) -> tuple[Any, Any, Any, float]:
    """Give each rest its centre, or the centres of its stretches if those lie far apart."""
    if not len(rest):
        return rest, time, degrees, 0.0
    sizes = np.bincount(rest)
    first = sizes.cumsum() - sizes
    lasted = time[first + sizes - 1] - time[first]

    def centres(counts: Indices) -> Floats:
        within = (np.arange(len(rest)) - first[rest]) * counts[rest] // sizes[rest]
        part = (counts.cumsum() - counts)[rest] + within
        sums = [np.bincount(part, values) for values in (time, *degrees.T)]
        return np.column_stack(sums) / np.bincount(part)[:, None]

    counts = np.minimum(np.round(lasted / STRETCH_MS), sizes // _FEWEST_IN_STRETCH)
    counts = np.maximum(counts, 1).astype(np.intp)
    places, starts = centres(counts)[:, 1:], counts.cumsum() - counts
    spread = np.maximum.reduceat(places, starts) - np.minimum.reduceat(places, starts)
    travels = np.hypot(*spread.T) > _TRAVEL_DEG
    counts = np.where(travels, counts, 1)
    found = centres(counts)
    rests = np.arange(len(sizes)).repeat(counts)
    return rests, found[:, 0], found[:, 1:], float(lasted[travels].sum())


def covered(spans: Indices, n: int) -> NDArray[np.bool_]:
    """Mark the samples from each span's start up to its stop."""
    opened, closed = (np.bincount(ends, minlength=n + 1) for ends in spans.T)
    return np.cumsum(opened - closed)[:n] > 0
