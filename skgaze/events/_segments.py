"""Divide a recording into saccades, fixations and blinks."""

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording
from ._blinks import LONGEST_BLINK_MS, find_blinks, lost_in_blinks, shortest_blink
from ._motion import Motion
from ._spans import Spans, both_ends, either_end

Mask = NDArray[np.bool_]
Times = tuple[NDArray[np.float64], NDArray[np.float64]]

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
    n, kept, closed = len(motion.connected), _kept(recording), lost_in_blinks(motion, max_blink_ms)
    seen, losses = ~np.isnan(recording.x), Spans.of(~motion.connected)
    is_brief = losses.change(motion.time) < 2 * shortest_blink(motion, losses)
    dropouts = losses.where(is_brief & (kept & seen)[losses.start] & (kept & seen)[losses.stop])
    marked = both_ends(kept) & (motion.connected | dropouts.mask(n))
    movements = Spans.of(marked | closed)
    shut, fixating = _labelled(recording, "blink"), _labelled(recording, "fixation")
    blinks = movements.where(movements.total(closed) > 0).mask(n) | both_ends(shut)
    usable = motion.connected | _harmless(~motion.connected, motion)
    resting = fixating if fixating.any() else ~kept & ~shut
    at_rest = both_ends(resting) & usable & ~marked & ~blinks
    taken = either_end(marked | blinks | at_rest)
    saccades = Spans.of(marked & ~blinks).with_samples(kept & seen & ~taken)
    return {
        "saccade": saccades.where(~_cut_short(saccades, motion)),
        "fixation": Spans.of(at_rest).with_samples(fixating & seen & ~kept & ~taken),
        "blink": Spans.of(blinks).with_samples(shut & ~kept & ~taken),
    }


def labelled_times(recording: Recording, motion: Motion, spans: Spans, is_blink: Mask) -> Times:
    """Give the start and the end of labelled events, which last for all of their samples."""
    time, intervals = recording.time, np.append(motion.intervals, motion.intervals[-1])
    steps = np.diff(time, append=np.inf)
    ends = time + np.where(np.append(motion.connected, False), steps, np.minimum(steps, intervals))
    # The samples that bound a loss are no part of the blink, unless their labels say so.
    own = _kept(recording) | _labelled(recording, "blink")
    starts_late, ends_early = (is_blink & ~own[samples] for samples in spans)
    return (
        np.where(starts_late, ends[spans.start], time[spans.start]),
        np.where(ends_early, time[spans.stop], ends[spans.stop]),
    )


def saccade_spans(
    recording: Recording, max_gap_ms: float | None, drop_blinks: bool, legacy: bool
) -> Spans:
    """Give the first and last sample of each saccade that `FixationRemover` marked."""
    if len(recording) < 2:
        return Spans.of(np.empty(0, bool))
    motion = Motion(recording, max_gap_ms, legacy=legacy)
    marked = _marked(recording, motion)
    if not drop_blinks:
        return Spans.of(marked)
    return _whole_saccades(marked, find_blinks(motion, LONGEST_BLINK_MS)[0], motion)


def _kept(recording: Recording) -> Mask:
    if recording.kept is None:
        raise ValueError("No saccades are marked in this gaze. Put a FixationRemover first.")
    return recording.kept


def _marked(recording: Recording, motion: Motion) -> Mask:
    """Mark the steps of saccades. A saccade of one sample has the steps to it and from it."""
    kept = _kept(recording)
    marked = both_ends(kept)
    if not motion.legacy:
        alone = kept & ~either_end(marked)
        marked |= alone[:-1] | alone[1:]
    return marked & motion.connected


def _labelled(recording: Recording, label: str) -> Mask:
    matches = [name.casefold() == label for name in recording.label_names]
    return np.array([*matches, False])[recording.label_codes]


def _whole_saccades(marked: Mask, blinks: Mask, motion: Motion) -> Spans:
    """Leave out the movements that are part of a blink, or that are cut short."""
    saccades = Spans.of(marked)
    return saccades.where((saccades.total(blinks) == 0) & ~_cut_short(saccades, motion))


def _cut_short(saccades: Spans, motion: Motion) -> Mask:
    """Tell which saccades are in flight at a loss, or at either end of the recording."""
    # Padded, both are indexed by sample for the step that leads to it.
    lost = np.concatenate([[not motion.legacy], ~motion.connected, [not motion.legacy]])
    flying = np.concatenate([[False], motion.smooth[2] > motion.fast, [False]])
    start, stop = saccades
    return (lost[start] & flying[start + 1]) | (lost[stop + 1] & flying[stop])


def _harmless(disturbed: Mask, motion: Motion) -> Mask:
    """Mark the dropouts after which gaze is where it was, so that a fixation goes on."""
    spans = Spans.of(disturbed)
    lasted = spans.change(motion.time)
    reach = np.maximum(motion.degree, motion.fast * lasted / 1000)
    still = np.hypot(*spans.change(motion.path).T) <= reach
    return spans.where(still & (lasted < 2 * shortest_blink(motion, spans))).mask(len(disturbed))
