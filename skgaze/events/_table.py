"""A table with a row for each saccade, fixation and blink."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import check_number
from .._warnings import tally
from ..containers import Recording, Recordings, Trials, as_recordings_or_trials, origin_doubt
from ..preprocessing import angle_between, has_azimuth, unwrapped, wrapped_like
from ._detectors import LabelDetector
from ._motion import Motion, Spans, places_of, unit_of_events
from ._remover import FixationRemover, keep_everything
from ._segments import EVENTS, LONGEST_BLINK_MS, detected_events, labelled_events, labelled_times

_MEASURES = (
    *("onset_ms", "duration_ms", "amplitude", "peak_speed", "direction"),
    *("start_x", "start_y", "end_x", "end_y", "mean_x", "mean_y"),
    *("timestamp_ms", "first_sample", "last_sample"),
)


def event_table(
    recordings: Any,
    detector: Any = "adaptive",
    *,
    min_fixation_ms: float = 40.0,
    max_blink_ms: float = LONGEST_BLINK_MS,
) -> pd.DataFrame:
    """List the saccades, fixations and blinks of each recording.

    The detector finds the saccades. A blink is a short loss of the eye, or a vertical sweep that
    comes straight back, together with the unrest around it; what the detector marked there is no
    saccade. The quiet time between is fixation, which includes smooth pursuit. Longer losses get
    no row, and neither does a saccade that a loss or an end of the recording cuts short.

    Parameters
    ----------
    recordings : Recordings, Trials or list of arrays of shape (n, 2)
        Gaze samples, in memory or on disk.
    detector : str or callable, default="adaptive"
        As for `FixationRemover`. With ``"labels"`` the fixations and blinks follow the data's
        labels too, and each event lasts for all of its samples.
    min_fixation_ms : float, default=40
        A shorter rest gets no row, unless it is labelled as a fixation.
    max_blink_ms : float, default=500
        A longer loss or sweep is not a blink.

    Returns
    -------
    DataFrame
        One row per event, in order of recording and time, with these columns:

        - The recording's metadata, and its position in the input as ``recording``. A metadata
          column with one of the names below gets the prefix ``recording_``.
        - ``event``: ``"saccade"``, ``"fixation"`` or ``"blink"``.
        - ``onset_ms``, counted from the recording's first sample, and ``duration_ms``.
        - ``amplitude``, the angle between the lines of sight at start and end, and
          ``peak_speed``, per second. NaN for blinks.
        - ``direction``: 0 along the data's x axis and 90 along its y axis, from -180 to 180.
        - ``start_x``, ``start_y``, ``end_x``, ``end_y``, ``mean_x`` and ``mean_y``.
        - ``timestamp_ms``: the onset on the data's own clock.
        - ``first_sample`` and ``last_sample``: indices into the recording.
        - ``unit`` of positions and lengths: ``"deg"`` wherever degrees are known.

        Times and speeds are NaN if the data has neither timestamps nor a sampling rate.

    See Also
    --------
    fit_main_sequence : Relate the saccades' peak speed to their amplitude.
    SaccadeAmplitudes : The same saccades' amplitudes, as a step of a pipeline.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> x = np.r_[np.zeros(40), 1, 3, 5, 7, np.full(40, 8)]
    >>> gaze = sg.Recordings.from_arrays([np.c_[x, 0 * x]], unit="deg", sampling_rate=250)
    >>> sg.event_table(gaze)[["event", "onset_ms", "duration_ms", "amplitude", "peak_speed"]]
          event  onset_ms  duration_ms  amplitude  peak_speed
    0  fixation       0.0        156.0        0.0         0.0
    1   saccade     156.0         24.0        8.0       500.0
    2  fixation     180.0        152.0        0.0         0.0
    """
    check_number(min_fixation_ms, "min_fixation_ms", 0, np.inf, closed="both")
    check_number(max_blink_ms, "max_blink_ms", 0, np.inf, closed="both")
    gaze = as_recordings_or_trials(recordings)
    if isinstance(gaze, Trials):
        gaze = gaze.compact().recordings
    remover = FixationRemover(detector).fit(gaze)
    chosen = remover.detector_
    if chosen is keep_everything:
        raise ValueError(
            "The detector 'none' marks every sample, so it tells no events apart. Use 'adaptive', "
            "or 'labels' for data that comes with events."
        )
    divide = partial(detected_events, max_blink_ms=max_blink_ms, min_fixation_ms=min_fixation_ms)
    if by_labels := isinstance(chosen, LabelDetector):
        divide = partial(labelled_events, max_blink_ms=max_blink_ms)
    motion_of = partial(Motion, max_gap_ms=getattr(chosen, "max_gap_ms", None))
    describe = partial(_describe_all, divide, motion_of, by_labels)
    marked: Any = remover.transform(gaze)
    values, offsets = marked.collect(describe)

    rows = np.arange(len(gaze)).repeat(np.diff(offsets))
    events = pd.DataFrame(values[:, 1:], columns=_MEASURES)
    events = events.astype({"first_sample": np.int64, "last_sample": np.int64})
    events.insert(0, "event", np.array(EVENTS)[values[:, 0].astype(int)])
    events.insert(0, "recording", rows)
    events["unit"] = unit_of_events(gaze.unit, gaze.screen)
    metadata = gaze.metadata.rename(columns={name: f"recording_{name}" for name in events})
    return pd.concat([metadata.take(rows).reset_index(drop=True), events], axis=1)


def _describe_all(
    divide: Any, motion_of: Any, by_labels: bool, recordings: Recordings
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    if recordings.screen and recordings.screen.has_geometry:
        doubt = origin_doubt(recordings.positions, recordings.unit, recordings.screen)
        tally("doubtful_origin", _as_written, doubt is not None, doubt or "")
    parts = [np.empty((0, 1 + len(_MEASURES)))]
    for recording in recordings:
        if len(recording) < 2:
            parts.append(parts[0])
        else:
            motion = motion_of(recording)
            parts.append(_describe(recording, motion, divide(recording, motion), by_labels))
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])


def _as_written(count: int, message: str) -> str:
    return message


def _describe(
    recording: Recording, motion: Motion, events: dict[str, Spans], by_labels: bool
) -> NDArray[np.float64]:
    """Give a row for each event: its index into EVENTS, and then the measures."""
    kinds = np.concatenate([np.full(len(events[name].start), i) for i, name in enumerate(EVENTS)])
    spans = Spans(*np.concatenate([events[name] for name in EVENTS], axis=1))
    order = np.argsort(spans.start, kind="stable")
    kinds, spans = kinds[order], spans.where(order)
    is_saccade, is_blink = (kinds == EVENTS.index(name) for name in ("saccade", "blink"))

    time, flight = recording.time, spans
    onset, end = time[spans.start], time[spans.stop]
    if by_labels:
        onset, end = labelled_times(recording, motion, spans, is_blink)
        # A saccade of one sample is measured from the sample before it to the one after.
        alone, joined = is_saccade & (spans.start == spans.stop), np.pad(motion.connected, 1)
        before, after = alone & joined[spans.start], alone & joined[spans.stop + 1]
        flight = Spans(spans.start - before, spans.stop + after)

    places, unit, screen = places_of(recording), recording.unit, recording.screen
    x, y = flight.change(motion.path if has_azimuth(unit, screen) else places).T
    amplitude = np.hypot(x, y)
    if recording.degrees_per_unit is not None:
        amplitude = angle_between(places[flight.start], places[flight.stop], screen)
    speed = np.where(flight.stop > flight.start, flight.highest(motion.speed), np.nan)
    speed *= np.nan if np.isnan(recording.sampling_rate) else 1
    of_eye = np.where(is_blink, np.nan, 1)  # There the lid moves the signal.
    mean_x, mean_y = _mean_places(recording, places, spans)
    measures = {
        "onset_ms": onset - time[0],
        "duration_ms": end - onset,
        "amplitude": of_eye * amplitude,
        "peak_speed": of_eye * speed,
        "direction": of_eye * np.degrees(np.arctan2(y, x)),
        "start_x": places[flight.start, 0],
        "start_y": places[flight.start, 1],
        "end_x": places[flight.stop, 0],
        "end_y": places[flight.stop, 1],
        "mean_x": of_eye * mean_x,
        "mean_y": of_eye * mean_y,
        "timestamp_ms": onset,
        "first_sample": spans.start,
        "last_sample": spans.stop,
    }
    return np.column_stack([kinds, *(measures[name] for name in _MEASURES)])


def _mean_places(
    recording: Recording, places: NDArray[np.float64], spans: Spans
) -> list[NDArray[np.float64]]:
    continuous, seen = unwrapped(recording), ~np.isnan(recording.x)
    axes = (places if continuous is recording else continuous.positions).T
    samples = Spans(spans.start, spans.stop + 1)
    n_seen = np.maximum(samples.total(seen), 1)
    x, y = (samples.total(np.where(seen, axis, 0)) / n_seen for axis in axes)
    return [x if continuous is recording else wrapped_like(recording, x), y]
