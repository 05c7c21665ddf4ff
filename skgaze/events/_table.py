"""A table with a row for each saccade, fixation and blink."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..containers import Recording, Recordings, Trials, as_recordings_or_trials
from ._blinks import LONGEST_BLINK_MS
from ._labels import LabelDetector
from ._motion import Motion, unit_of_events
from ._plugin import keep_everything
from ._remover import FixationRemover
from ._segments import EVENTS, detected_events, labelled_events
from ._spans import Spans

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
    no row, and neither does a saccade that a loss cuts short.

    Parameters
    ----------
    recordings : Recordings, Trials or list of arrays of shape (n, 2)
        Gaze samples, in memory or on disk.
    detector : str or callable, default="adaptive"
        As for `FixationRemover`. With ``"labels"`` the fixations and blinks follow the data's
        labels too.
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
        - ``amplitude``, from start to end, and ``peak_speed``, per second. NaN for blinks.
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
    check_scalar(min_fixation_ms, "min_fixation_ms", Real, min_val=0)
    check_scalar(max_blink_ms, "max_blink_ms", Real, min_val=0)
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
    if isinstance(chosen, LabelDetector):
        divide = partial(labelled_events, max_blink_ms=max_blink_ms)
    describe = partial(_describe_all, divide, getattr(chosen, "max_gap_ms", None))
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
    divide: Any, max_gap_ms: float | None, recordings: Recordings
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    parts = [np.empty((0, 1 + len(_MEASURES)))]
    for recording in recordings:
        if len(recording) < 2:
            parts.append(parts[0])
        else:
            motion = Motion(recording, max_gap_ms)
            parts.append(_describe(recording, motion, divide(recording, motion)))
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])


def _describe(
    recording: Recording, motion: Motion, events: dict[str, Spans]
) -> NDArray[np.float64]:
    """Give a row for each event: its index into EVENTS, and then the measures."""
    kinds = np.concatenate([np.full(len(events[name].start), i) for i, name in enumerate(EVENTS)])
    spans = Spans(*np.concatenate([events[name] for name in EVENTS], axis=1))
    order = np.argsort(spans.start, kind="stable")
    kinds, spans = kinds[order], spans.where(order)

    positions, time = motion.positions, recording.time
    samples, seen = Spans(spans.start, spans.stop + 1), ~np.isnan(positions[:, 0])
    n_seen = np.maximum(samples.total(seen), 1)
    x, y = spans.change(positions).T
    speed = spans.highest(motion.speed) * (np.nan if np.isnan(recording.sampling_rate) else 1)
    of_eye = np.where(kinds == EVENTS.index("blink"), np.nan, 1)  # There the lid moves the signal.
    columns = (
        *(kinds, time[spans.start] - time[0], spans.change(time)),
        *(of_eye * value for value in (np.hypot(x, y), speed, np.degrees(np.arctan2(y, x)))),
        *(positions[spans.start], positions[spans.stop]),
        *(of_eye * samples.total(axis) / n_seen for axis in np.nan_to_num(positions).T),
        *(time[spans.start], spans.start, spans.stop),
    )
    return np.column_stack(columns)
