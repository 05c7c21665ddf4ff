"""All that is kept of a recording, how it is blurred, and the new gaze that is drawn from it.

An outline says where gaze rested, when it moved on, and when it was lost. Protected gaze is drawn
from that alone, so neither a sample nor a timestamp can pass through.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording
from ..preprocessing import ASSUMED_RATE

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

STRETCH_MS = 200.0  # Gaze that travels without a saccade is followed no finer than this.
_LONGEST_GAP_MS = 10_000.0  # A gap in the timestamps becomes lost samples, so it needs a bound.
_TRAVEL_DEG = 1.5  # A fixation drifts less.
_UNSEEN_JUMP_DEG = 0.75
_SHORTEST_BLINK_MS = 30.0
_FEWEST_SAMPLES = 2  # The mean of one sample would be that sample.
_FEWEST_IN_STRETCH = 3
_INNER, _WHOLE = np.array([1, 0]), np.array([0, 1])  # From an event's ends to a start and a stop.

_PACE_MS = 250.0
_NOISE_DEG = 0.02
_FLIGHT_MS, _MS_PER_DEG = 28.0, 2.5  # Detectors then find about the durations of real saccades.
# A saccade that is smaller or slower than this would be missed by a detector.
_SMALLEST_DEG, _SLOWEST_DEG_PER_MS = 1.0, 0.06
_LONGEST_INTERVAL_MS = 35.0  # That of the slowest trackers.
_GLIDE_MS = 150.0
_LARGEST_BENT_DEG = 5.0
_TINY = 1e-9


@dataclass(frozen=True)
class Outline:
    """Rests, each of which begins with the saccade or the loss that leads to it.

    Attributes
    ----------
    bounds : ndarray of shape (n_rests + 1,)
        When each rest begins, and when the last one ends, in ms from 0.
    rests, times, places : ndarray of shape (n_places,) or (n_places, 2)
        The places of gaze, in degrees, each with its rest and its time. A fixation has one, and a
        rest in which gaze travels has several.
    losses : ndarray of shape (n_losses, 2)
        When each blink or other loss begins and ends, in order.
    """

    bounds: Floats
    rests: Indices
    times: Floats
    places: Floats
    losses: Floats

    @property
    def leaves(self) -> Floats:
        """When each rest but the last ends."""
        return self.bounds[1:-1]

    @property
    def duration(self) -> float:
        """The length in ms."""
        return float(self.bounds[-1])

    @property
    def travel_ms(self) -> float:
        """The time in the rests in which gaze travels."""
        n_places = np.bincount(self.rests, minlength=len(self.bounds) - 1)
        return float(np.diff(self.bounds)[n_places > 1].sum())

    def at(self, time: Floats, rest: Indices) -> Floats:
        """Give the place of each of these rests at its time."""
        every = np.arange(len(self.bounds) - 1)
        first, stop = np.searchsorted(self.rests, every), np.searchsorted(self.rests, every + 1)
        # Interpolating by number, and not by time, is safe where timestamps repeat.
        numbers = np.arange(len(self.times))
        number = np.clip(np.interp(time, self.times, numbers), first[rest], stop[rest] - 1)
        return np.column_stack([np.interp(number, numbers, axis) for axis in self.places.T])

    def part(self, first: int, stop: int) -> "Outline":
        """Cut out these rests, with their places and losses."""
        start = self.bounds[first]
        places = slice(*self.rests.searchsorted([first, stop]))
        losses = slice(*self.losses[:, 0].searchsorted(self.bounds[[first, stop]]))
        return Outline(
            self.bounds[first : stop + 1] - start,
            self.rests[places] - first,
            self.times[places] - start,
            self.places[places],
            self.losses[losses] - start,
        )


def end_to_end(parts: Sequence[Outline]) -> Outline:
    """Join outlines."""
    start, n_rests, moved = 0.0, 0, []
    for part in parts:
        rests, times, losses = part.rests + n_rests, part.times + start, part.losses + start
        moved.append((part.bounds[1:] + start, rests, times, part.places, losses))
        start, n_rests = start + part.duration, n_rests + len(part.bounds) - 1
    ends, *others = map(np.concatenate, zip(*moved, strict=True))
    return Outline(np.append(0, ends), *others)


def outline(recording: Recording, events: Mapping[str, Indices]) -> Outline:
    """Reduce a recording in degrees, given the first and last sample of its events by kind."""
    n, degrees = len(recording), recording.positions
    saccades, fixations = events["saccade"], events["fixation"]
    interval = 1000 / np.nan_to_num(recording.sampling_rate, nan=ASSUMED_RATE)
    steps = np.nan_to_num(np.diff(recording.time, append=np.nan), nan=interval)
    time = np.append(0, np.minimum(steps, max(_LONGEST_GAP_MS, interval)).cumsum())

    # The lid drags the signal before and after the pupil is lost, and that is no gaze either.
    lost = np.isnan(degrees[:, 0]) | _covered(events["blink"] + _INNER, n)
    losses = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
    brief = np.diff(time[losses])[:, 0] < _SHORTEST_BLINK_MS
    brief &= (losses[:, 0] > 0) & (losses[:, 1] < n)
    gaps = np.flatnonzero(~recording.connected() & ~lost[:-1] & ~lost[1:])
    gap_times = np.column_stack([np.minimum(time[gaps] + interval, time[gaps + 1]), time[gaps + 1]])

    before_losses = np.maximum(losses[~brief, 0] - 1, 0)
    cuts = np.unique(np.concatenate([saccades[:, 0], before_losses, gaps]))
    cuts = np.union1d(cuts, _unseen_jumps(fixations, cuts, degrees))
    rest = np.searchsorted(cuts, np.arange(n))
    usable = ~lost & ~_covered(saccades + _INNER, n)
    fixating = usable & _covered(fixations + _WHOLE, n)
    has_fixation = np.bincount(rest[fixating], minlength=len(cuts) + 1) > _FEWEST_SAMPLES
    usable &= fixating | ~has_fixation[rest]
    enough = np.bincount(rest[usable], minlength=len(cuts) + 1) >= _FEWEST_SAMPLES
    usable &= enough[rest]

    leaves = time[cuts[np.flatnonzero(enough)[:-1]]]
    rest = (np.cumsum(enough) - 1)[rest[usable]]
    return Outline(
        np.concatenate([[0], leaves, time[-1:]]),
        *_places(rest, time[:n][usable], degrees[usable]),
        losses=np.sort(np.concatenate([time[losses], gap_times]), axis=0),
    )


def _unseen_jumps(fixations: Indices, cuts: Indices, degrees: Floats) -> Indices:
    """Find the fixations after which gaze is elsewhere, with no saccade or blink to explain it."""
    ends, starts = fixations[:-1, 1], fixations[1:, 0]
    moved = np.hypot(*(degrees[starts] - degrees[ends]).T) > _UNSEEN_JUMP_DEG
    return ends[moved & (np.searchsorted(cuts, ends) == np.searchsorted(cuts, starts))]


def _places(rest: Indices, time: Floats, degrees: Floats) -> tuple[Indices, Floats, Floats]:
    """Give each rest its centre, or the centres of its stretches if those lie far apart."""
    if not len(rest):
        return rest, time, degrees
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
    counts = np.where(np.hypot(*spread.T) > _TRAVEL_DEG, counts, 1)
    found = centres(counts)
    return np.arange(len(sizes)).repeat(counts), found[:, 0], found[:, 1:]


def _covered(spans: Indices, n: int) -> Mask:
    """Mark the samples from each span's start up to its stop."""
    opened, closed = (np.bincount(ends, minlength=n + 1) for ends in spans.T)
    return np.cumsum(opened - closed)[:n] > 0


@dataclass(frozen=True)
class Blur:
    """What is changed in one person's outline, besides the replacement of saccades and noise.

    Attributes
    ----------
    disguised : bool
        Whether each recording gets a random style of saccades and noise, and its own amount of
        each jitter. What is left of the person is then harder to tell from the style.
    jitter_deg, offset_deg : float
        The standard deviation, on each axis, of the shift of a fixation and of a whole recording.
    gain : float
        That of the logarithm of the factor by which each axis of a recording is stretched.
    jitter_time : float
        How far a saccade may move in time, as a share of the shorter fixation beside it.
    bridged_ms : float
        Shorter losses are filled in.
    keeps_rhythm : bool
        Whether saccades come when they did. Otherwise a random clock sets the pace.
    """

    disguised: bool = False
    jitter_deg: float = 0
    offset_deg: float = 0
    gain: float = 0
    jitter_time: float = 0
    bridged_ms: float = 0
    keeps_rhythm: bool = True


BLURS = {
    "light": Blur(),
    "standard": Blur(True, 0.12, 0.11, jitter_time=0.28, bridged_ms=_SHORTEST_BLINK_MS),
    "strong": Blur(True, 0.6, 0.6, gain=0.06, bridged_ms=500, keeps_rhythm=False),
}


def blurred(path: Outline, blur: Blur, rng: np.random.Generator) -> Outline:
    """Change the timing, the places and the losses of an outline."""
    if not len(path.places):
        return path
    path = replace(path, losses=path.losses[np.diff(path.losses)[:, 0] >= blur.bridged_ms])
    if not blur.keeps_rhythm:
        path = _repaced(path, rng)
    elif blur.jitter_time:
        path = _retimed(path, blur.jitter_time * _within_factor(1.5, rng), rng)
    centre = np.median(path.places, axis=0)
    jitter = blur.jitter_deg * _within_factor(1.6, rng, 2)
    places = centre + (path.places - centre) * rng.lognormal(0, blur.gain, 2)
    places += rng.normal(0, blur.offset_deg, 2)
    places += rng.normal(0, jitter, (len(path.bounds) - 1, 2))[path.rests]
    return replace(path, places=places)


def _within_factor(factor: float, rng: np.random.Generator, size: int | None = None) -> Any:
    """Draw from ``1 / factor`` to ``factor``, evenly in the logarithm."""
    return factor ** rng.uniform(-1, 1, size)


def _retimed(path: Outline, share: float, rng: np.random.Generator) -> Outline:
    """Move each saccade a little. With a share under a half, the order stays."""
    lasted = np.diff(path.bounds)
    room = np.pad(share * np.minimum(np.minimum(lasted[:-1], lasted[1:]), _PACE_MS), 1)
    # A move that a blink hides must stay in that blink.
    room[np.searchsorted(path.bounds, path.losses[:, 0], "right") - 1] = 0
    return replace(path, bounds=path.bounds + rng.uniform(-1, 1, len(room)) * room)


def _repaced(path: Outline, rng: np.random.Generator) -> Outline:
    """Look up the place of gaze at the ticks of a random clock."""
    pace = _PACE_MS * _within_factor(1.4, rng)
    ticks = np.cumsum(pace * rng.uniform(0.5, 1.5, int(2 * path.duration / pace) + 1))
    bounds = np.concatenate([[0], ticks[ticks < path.duration], [path.duration]])
    middles = (bounds[:-1] + bounds[1:]) / 2
    places = path.at(middles, np.searchsorted(path.leaves, middles))
    return Outline(bounds, np.arange(len(middles)), middles, places, path.losses)


@dataclass(frozen=True)
class _Style:
    """How one recording's saccades and noise depart from the standard."""

    noise: Any = 1.0
    flight: float = 1.0
    skew: float = 1.0
    bend: Any = ((0.0, 0.0), (0.0, 0.0))

    @classmethod
    def random(cls, rng: np.random.Generator) -> "_Style":
        return cls(
            noise=_within_factor(2, rng, 2),
            flight=_within_factor(1.15, rng),
            skew=_within_factor(1.3, rng),
            bend=rng.uniform(-0.06, 0.06, (2, 2)),
        )


def drawn(path: Outline, rate: float, disguised: bool, rng: np.random.Generator) -> Floats:
    """Give a position in degrees for each tick of a regular clock, or NaN where gaze is lost."""
    interval = 1000 / rate
    n = int(np.round(path.duration / interval))
    if not len(path.places):
        return np.full((n, 2), np.nan)
    # A saccade that began between two ticks would show the raw clock in its first samples.
    path = replace(path, bounds=np.round(path.bounds / interval) * interval)
    style = _Style.random(rng) if disguised else _Style()
    gaze = _joined(path, np.arange(n, dtype=np.float64) * interval, interval, style)
    gaze += rng.normal(0, _NOISE_DEG * style.noise, (n, 2))
    losses = np.round(path.losses / interval).astype(np.intp)
    gaze[_covered(losses.clip(0, n), n)] = np.nan
    return gaze


def _joined(path: Outline, time: Floats, interval: float, style: _Style) -> Floats:
    """Join the rests by movements of minimum jerk (Flash and Hogan, J. Neurosci. 5, 1985).

    A saccade that is too small to be detected overshoots, and glides back.
    """
    rest, before = np.searchsorted(path.leaves, time), np.arange(len(path.leaves))
    gaze = path.at(time, rest)
    if not len(before):
        return gaze
    jumps = path.at(path.leaves, before + 1) - path.at(path.leaves, before)
    sizes = np.maximum(np.hypot(*jumps.T), _TINY)
    smallest = max(_SMALLEST_DEG, _SLOWEST_DEG_PER_MS * min(interval, _LONGEST_INTERVAL_MS))
    amplitudes = np.maximum(sizes, smallest)
    directions = jumps / sizes[:, None]
    strokes = directions * amplitudes[:, None]
    bends = directions * np.minimum(amplitudes, _LARGEST_BENT_DEG)[:, None] @ np.array(style.bend)
    room = np.maximum(np.diff(path.leaves, append=np.inf), _TINY)
    flights = style.flight * (_FLIGHT_MS + _MS_PER_DEG * amplitudes)
    flights = np.minimum.reduce([flights, amplitudes / _SLOWEST_DEG_PER_MS, room])
    glides = np.clip(room - flights, _TINY, _GLIDE_MS)

    moving = np.flatnonzero(rest > 0)
    i = rest[moving] - 1
    elapsed = time[moving] - path.leaves[i]
    s = np.minimum(elapsed / flights[i], 1)[:, None] ** style.skew
    glided = np.clip((elapsed - flights[i]) / glides[i], 0, 1)[:, None]
    flown = strokes[i] * s**3 * (10 - 15 * s + 6 * s**2) + bends[i] * (4 * s * (1 - s)) ** 2
    gaze[moving] += flown - jumps[i] - (strokes - jumps)[i] * glided
    return gaze
