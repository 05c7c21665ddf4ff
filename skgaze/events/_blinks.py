"""Blinks, whether or not the tracker lost the eye during them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._motion import Motion
from ._spans import Spans

Mask = NDArray[np.bool_]

SHORTEST_LOSS_MS = 30.0  # A briefer loss is a dropout of the tracker.
LONGEST_BLINK_MS = 500.0
_REST_MS = 30.0  # Unrest belongs to a blink until the eye has been still for so long.
_SMALLEST_STROKE_DEG = 2.0
_LONGEST_TURN_MS = 120.0  # An eye that looks away and back rests for longer between.
_LEAST_RETURN = 0.6
_LEAST_STEEPNESS = 1.0  # Vertical over horizontal.


def shortest_blink(motion: Motion, losses: Spans) -> Any:
    """Give the ms that each loss must last to be a blink. One dropped frame is none."""
    return np.maximum(SHORTEST_LOSS_MS, 1.5 * motion.intervals[losses.start])


def lost_in_blinks(motion: Motion, max_blink_ms: float) -> Mask:
    """Mark the losses that last as long as a blink does, and have gaze on both sides."""
    losses = Spans.of(~motion.connected)
    lasted, seen = losses.change(motion.time), ~np.isnan(losses.change(motion.path[:, 0]))
    # The time between the valid samples on both sides is one interval more than was lost.
    if motion.legacy:
        lasted, shortest = lasted - np.median(np.diff(motion.time[:100])), SHORTEST_LOSS_MS
    else:
        lasted, shortest = lasted - motion.intervals[losses.start], shortest_blink(motion, losses)
    blinks = losses.where((lasted >= shortest) & (lasted <= max_blink_ms) & seen)
    return blinks.mask(len(motion.connected))


def find_blinks(motion: Motion, max_blink_ms: float) -> tuple[Mask, Mask]:
    """Mark the steps in blinks, and all steps that a blink or another loss disturbs."""
    n, lost = len(motion.connected), ~motion.connected
    closed = lost_in_blinks(motion, max_blink_ms)
    closed |= _lid_strokes(motion, max_blink_ms).mask(n) | _jumps(motion, max_blink_ms).mask(n)
    unrest = closed | lost | (motion.smooth[2] > motion.fast)
    pauses = Spans.of(unrest).between()
    unrest |= pauses.where(pauses.change(motion.time) < _REST_MS).mask(n)
    bouts = Spans.of(unrest)
    is_blink = bouts.total(closed) > 0
    # A loss at either end of the recording has no gaze beyond it, so it is no part of a blink.
    seen = ~np.isnan(motion.path[:, 0])
    inside = np.logical_or.accumulate(seen)[:-1] & np.logical_or.accumulate(seen[::-1])[::-1][1:]
    is_blink &= bouts.total(np.diff(motion.time) * (lost & inside)) <= 2 * max_blink_ms
    disturbed = bouts.where(bouts.total(closed | lost) > 0)
    return bouts.where(is_blink).mask(n) & inside, disturbed.mask(n)


def _lid_strokes(motion: Motion, max_blink_ms: float) -> Spans:
    """Find where gaze sweeps vertically and comes straight back, as a lid over the pupil does."""
    vertical = motion.smooth[1]
    one_way, other_way = (Spans.of(sign * vertical > motion.fast / 2) for sign in (1, -1))
    strokes = Spans(*np.concatenate([one_way, other_way], axis=1))
    strokes = strokes.where(np.argsort(strokes.start))
    heights = np.abs(strokes.change(motion.path[:, 1]))
    strokes = strokes.where(heights >= _SMALLEST_STROKE_DEG * motion.degree)
    x, y = strokes.change(motion.path).T
    out, back = y[:-1], y[1:]
    smaller, larger = np.sort(np.abs([out, back]), axis=0)
    steep = np.abs(y) >= _LEAST_STEEPNESS * np.abs(x)
    pairs = strokes.pairs()
    return pairs.where(
        (out * back < 0)
        & (smaller >= _LEAST_RETURN * larger)
        & (steep[:-1] | steep[1:])
        & (strokes.between().change(motion.time) <= _LONGEST_TURN_MS)
        & (pairs.change(motion.time) <= max_blink_ms)
    )


def _jumps(motion: Motion, max_blink_ms: float) -> Spans:
    """Find where gaze leaps away and back faster than an eye can, as to a stand-in like (0, 0)."""
    leaps = Spans.of(motion.speed > motion.impossible)
    shifts = leaps.change(motion.path)
    sizes = np.hypot(*shifts.T)
    sudden = sizes >= _LEAST_RETURN * _path_around(leaps, motion)
    returned = np.hypot(*(shifts[:-1] + shifts[1:]).T) <= (1 - _LEAST_RETURN) * sizes[:-1]
    pairs = leaps.pairs()
    lasted = pairs.change(motion.time)
    return pairs.where(
        returned & sudden[:-1] & (lasted >= SHORTEST_LOSS_MS) & (lasted <= max_blink_ms)
    )


def _path_around(leaps: Spans, motion: Motion) -> NDArray[np.float64]:
    """Measure each leap with the steps next to it, which are long if it is a saccade's peak."""
    wider = Spans(np.maximum(leaps.start - 3, 0), np.minimum(leaps.stop + 3, len(motion.speed)))
    return wider.total(np.nan_to_num(np.hypot(*np.diff(motion.path, axis=0).T)))
