"""Divide a recording into saccades, fixations and blinks."""

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording
from ._blinks import LONGEST_BLINK_MS, SHORTEST_LOSS_MS, find_blinks, lost_in_blinks
from ._motion import Motion
from ._spans import Spans, both_ends

Mask = NDArray[np.bool_]

EVENTS = ("saccade", "fixation", "blink")


def detected_events(
    recording: Recording, motion: Motion, max_blink_ms: float, min_fixation_ms: float
) -> dict[str, Spans]:
    """Take the blinks out of what a detector marked, and call the quiet remainder fixations."""
    marked = _marked(recording, motion)
    blinks, disturbed = find_blinks(motion, max_blink_ms)
    at_rest = ~marked & (~disturbed | _harmless(disturbed, motion) & ~blinks)
    fixations = Spans.of(at_rest)
    return {
        "saccade": _whole_saccades(marked, blinks, motion),
        "fixation": fixations.where(fixations.change(motion.time) >= min_fixation_ms),
        "blink": Spans.of(blinks),
    }


def labelled_events(recording: Recording, motion: Motion, max_blink_ms: float) -> dict[str, Spans]:
    """Follow the data's own labels. A saccade that runs into a blink's loss is its edge."""
    marked, n = _marked(recording, motion), len(motion.connected)
    closed = lost_in_blinks(motion, max_blink_ms)
    movements = Spans.of(marked | closed)
    blinks = movements.where(movements.total(closed) > 0).mask(n)
    blinks |= both_ends(_labelled(recording, "blink"))
    fixating = _labelled(recording, "fixation")
    usable = motion.connected | _harmless(~motion.connected, motion)
    at_rest = (both_ends(fixating) if fixating.any() else True) & usable & ~marked & ~blinks
    masks = (marked & ~blinks, at_rest, blinks)
    return dict(zip(EVENTS, map(Spans.of, masks), strict=True))


def saccade_spans(recording: Recording, max_gap_ms: float | None, drop_blinks: bool) -> Spans:
    """Give the first and last sample of each saccade that `FixationRemover` marked."""
    if len(recording) < 2:
        return Spans.of(np.empty(0, bool))
    motion = Motion(recording, max_gap_ms)
    marked = _marked(recording, motion)
    if not drop_blinks:
        return Spans.of(marked)
    return _whole_saccades(marked, find_blinks(motion, LONGEST_BLINK_MS)[0], motion)


def _marked(recording: Recording, motion: Motion) -> Mask:
    if recording.kept is None:
        raise ValueError("No saccades are marked in this gaze. Put a FixationRemover first.")
    return both_ends(recording.kept) & motion.connected


def _labelled(recording: Recording, label: str) -> Mask:
    matches = [name.casefold() == label for name in recording.label_names]
    return np.array([*matches, False])[recording.label_codes]


def _whole_saccades(marked: Mask, blinks: Mask, motion: Motion) -> Spans:
    """Leave out the movements that are part of a blink, or that a loss cuts short in flight."""
    saccades, lost = Spans.of(marked), np.concatenate([[False], ~motion.connected, [False]])
    flying = motion.smooth[2] > motion.fast
    cut = lost[saccades.start] & flying[saccades.start]
    cut |= lost[saccades.stop + 1] & flying[saccades.stop - 1]
    return saccades.where((saccades.total(blinks) == 0) & ~cut)


def _harmless(disturbed: Mask, motion: Motion) -> Mask:
    """Mark the dropouts after which gaze is where it was, so that a fixation goes on."""
    spans = Spans.of(disturbed)
    lasted = spans.change(motion.time)
    reach = np.maximum(motion.degree, motion.fast * lasted / 1000)
    still = np.hypot(*spans.change(motion.positions).T) <= reach
    return spans.where(still & (lasted < 2 * SHORTEST_LOSS_MS)).mask(len(disturbed))
