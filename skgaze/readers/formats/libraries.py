"""From the objects of other libraries to recordings: MNE's ``Raw``, and pymovements' ``Gaze``."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._text import listing
from ..._warnings import once_per_cause, release, silenced, warn
from ...containers import Recordings, Screen, as_name
from .._cells import relabel
from .._gaze import apparent_unit
from .._samples import Samples, assemble, remarks, with_metadata
from .._source import ReadOptions
from ._shared import name_stimuli

_EYES = {-1.0: "left_", 1.0: "right_"}  # As a channel's loc[3] and loc[4] state them.
_AXES = {-1.0: "x", 1.0: "y"}
# A later one wins, since EyeLink wraps each blink in a saccade.
_EVENTS = ("fixation", "saccade", "blink")

# Patterns for the names that datasets use, in order of preference.
_USUAL_NAMES = {
    "observer": "observer subject(_?id)? participant(_?id)? sub_id pno",
    "session": "session session_id",
    "stimulus": "stimulus stimulus_id text_id video_id image_id task_name",
}
_LAST_RESORT = "trial_id trial task"
_COMPONENTS = {
    2: ("x", "y"),
    4: ("left_x", "left_y", "right_x", "right_y"),
    6: ("left_x", "left_y", "right_x", "right_y", "x", "y"),
}


def _recordings(parts: Iterable[Samples], options: ReadOptions, kind: str) -> Recordings:
    """Join the samples of several objects, and number the observers that have no name."""
    converted = []
    with once_per_cause():
        for number, samples in enumerate(parts, 1):
            gaze = assemble(samples, options)
            if gaze.metadata["observer"].isna().all():
                gaze = with_metadata(gaze, observer=str(number))
                warn(
                    "unnamed_observers",
                    f"No observer is named, so each {kind} counts as one. Set observer=.",
                )
            converted.append(gaze)
    recordings = Recordings.concat(converted)
    release(remarks(recordings))
    return recordings


def from_mne(
    raw: Any,
    *,
    observer: str | Sequence[str] | None = None,
    stimulus: str | Sequence[str] | None = None,
    session: str | Sequence[str] | None = None,
    stimulus_message: str | None = None,
    screen: Screen | None = None,
    eye: str = "auto",
) -> Recordings:
    """Convert the ``eyegaze`` channels of MNE-Python's raw data.

    Pixels stay pixels, and radians become degrees. Samples in a ``BAD_blink`` are lost, the padding
    of a ``BAD_ACQ_SKIP`` is left out, and no step crosses the boundary between joined recordings.
    Annotations named ``fixation``, ``saccade`` and ``blink`` become labels.

    Parameters
    ----------
    raw : mne.io.Raw or list of them
        Such as the result of ``mne.io.read_raw_eyelink``.
    observer, stimulus, session : str or list of str, optional
        A name, or one for each `raw`. The observer is by default ``his_id`` in the
        ``subject_info``.
    stimulus_message : str, optional
        A regular expression for the annotations that name a stimulus, as in `read`.
    screen : Screen, optional
        The display, which MNE does not keep with the data.
    eye : {"auto", "left", "right"}, default="auto"
        As in `read`.

    Returns
    -------
    Recordings
        In the order given.

    See Also
    --------
    read : Read files.
    from_pymovements : Convert pymovements' gaze.

    Examples
    --------
    >>> import mne, numpy as np, skgaze as sg
    >>> info = mne.create_info(["x", "y"], sfreq=500, ch_types="eyegaze")
    >>> raw = mne.io.RawArray(np.array([[400.0, 410], [300, 300]]), info, verbose=False)
    >>> _ = mne.preprocessing.eyetracking.set_channel_types_eyetrack(
    ...     raw, {axis: ("eyegaze", "px", "left", axis) for axis in "xy"}
    ... )
    >>> sg.from_mne(raw, observer="ada").to_frame()[["observer", "time", "x", "y"]]
      observer  time      x      y
    0      ada   0.0  400.0  300.0
    1      ada   2.0  410.0  300.0
    """
    options = ReadOptions(stimulus_message=stimulus_message, screen=screen, eye=eye)
    raws = list(raw) if isinstance(raw, list | tuple) else [raw]
    if not raws:
        raise ValueError("raw is an empty list.")
    names = pd.DataFrame()
    given: dict[str, Any] = {"observer": observer, "stimulus": stimulus, "session": session}
    for role, name in given.items():
        each = [name] * len(raws) if name is None or np.isscalar(name) else list(name)
        if len(each) != len(raws):
            raise ValueError(f"{role} has {len(each)} names for {len(raws)} Raw objects.")
        names[role] = each
    parts = map(partial(_raw_samples, options), raws, names.to_dict("records"))
    with silenced("unnamed_observers") if len(raws) == 1 else nullcontext():
        return _recordings(parts, options, "Raw")


def _raw_samples(options: ReadOptions, raw: Any, described: dict[str, Any]) -> Samples:
    if not all(hasattr(raw, name) for name in ("get_data", "annotations", "first_time")):
        raise TypeError(f"raw must be an mne.io.Raw or a list; got {type(raw).__name__}.")
    if pd.isna(described["observer"]):
        described["observer"] = (raw.info["subject_info"] or {}).get("his_id")
    channels, unit = _gaze_channels(raw)
    values = raw.get_data(picks=list(channels))
    frame = pd.DataFrame(values.T, columns=list(channels.values()))
    frame = frame.assign(time=raw.times, **described)
    rate, annotations = raw.info["sfreq"], raw.annotations
    onsets = annotations.onset - raw.first_time
    if options.stimulus_message:
        messages = {"time": onsets - 0.5 / rate, "text": list(annotations.description)}
        name_stimuli(frame, pd.DataFrame(messages), options)
    bounds = np.rint(rate * np.c_[onsets, onsets + annotations.duration]).astype(int).clip(0)
    kinds = np.array([text.lower() for text in annotations.description], dtype=object)

    def within(kind: str, chosen: Any = True) -> np.ndarray:
        inside = np.zeros(len(frame), bool)
        for start, stop in bounds[(kinds == kind) & chosen]:
            inside[start:stop] = True
        return inside

    for eye in {role[:-1] for role in channels.values()}:
        of_eye = {name for name, role in channels.items() if role[:-1] == eye}
        applies = np.array(
            [not names or bool(of_eye & {*names}) for names in annotations.ch_names], bool
        )
        frame[f"{eye}valid"] = ~within("bad_blink", applies)
        codes = np.full(len(frame), -1)
        for code, kind in enumerate(_EVENTS):
            codes[within(kind, applies)] = code
        if np.isin(kinds, _EVENTS).any():
            codes[~frame[f"{eye}valid"]] = _EVENTS.index("blink")
            frame[f"{eye}label"] = pd.Categorical.from_codes(codes, _EVENTS)
    # The annotation of a pause may begin on the last sample before it.
    padding = within("bad_acq_skip") & ~np.nan_to_num(values).any(axis=0)
    joints = np.sort(bounds[kinds == "edge boundary", 0])
    frame["segment"] = np.searchsorted(joints, frame.index, "right") + padding.cumsum()
    return Samples(frame[~padding], unit, "s", None, rate)


def _gaze_channels(raw: Any) -> tuple[dict[str, str], str]:
    """Give each gaze channel's role by its name, and their unit."""
    from mne.io.constants import FIFF

    kinds = zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    channels = [channel for channel, kind in kinds if kind == "eyegaze"]
    if not channels:
        raise ValueError(f"The Raw has no channel of type eyegaze, only {listing(raw.ch_names)}.")
    roles = {
        channel["ch_name"]: _EYES.get(channel["loc"][3], "") + _AXES.get(channel["loc"][4], "?")
        for channel in channels
    }
    units = {FIFF.FIFF_UNIT_PX: "px", FIFF.FIFF_UNIT_RAD: "rad"}
    stated = {units.get(channel["unit"], "?") for channel in channels}
    distinct = len({*roles.values()}) == len(roles) and len(stated) == 1
    if not distinct or "?" in "".join([*roles.values(), *stated]):
        raise ValueError(
            f"The channels {listing(roles)} must each state their own eye and axis, and all be in "
            "pixels or in radians. Set these with "
            "mne.preprocessing.eyetracking.set_channel_types_eyetrack."
        )
    return roles, stated.pop()


def from_pymovements(
    gaze: Any,
    *,
    observer: str | None = None,
    stimulus: str | None = None,
    session: str | None = None,
    label: str | None = None,
    eye: str = "auto",
) -> Recordings:
    """Convert pymovements' gaze, with its screen, rate, trial columns and metadata.

    Parameters
    ----------
    gaze : pymovements.Gaze or list of them
        Such as ``dataset.gaze`` after ``dataset.load()``. Pixels are taken if it has them, and
        otherwise degrees.
    observer, stimulus, session : str, optional
        A column of the samples or a key of the metadata. By default the usual names, such as
        ``subject_id``, ``session_id`` and ``text_id``. Failing those, the trial columns together
        name the stimulus. With a ``round_id``, a session is named as in ``R2S1``.
    label : str, optional
        A column of event labels.
    eye : {"auto", "left", "right"}, default="auto"
        As in `read`.

    Returns
    -------
    Recordings
        In the order given.

    See Also
    --------
    read : Reads files.
    from_mne : Converts the raw data of MNE-Python.
    """
    options = ReadOptions(
        observer=observer, stimulus=stimulus, session=session, label=label, eye=eye
    )
    given = list(gaze) if isinstance(gaze, Iterable) and not hasattr(gaze, "samples") else [gaze]
    for one in given:
        if not hasattr(one, "samples"):
            raise TypeError(f"gaze must be a pymovements.Gaze or a list; got {type(one).__name__}.")
    unit, origin = _true_pixels(given)
    return _recordings((_gaze_samples(g, options, unit, origin) for g in given), options, "Gaze")


def _gaze_samples(
    gaze: Any, options: ReadOptions, unit: str, origin: tuple[float, float]
) -> Samples:
    samples, experiment = gaze.samples, gaze.experiment
    column = next((name for name in ("pixel", "position") if name in samples.columns), None)
    if column is None:
        raise ValueError(
            f"The Gaze has neither pixel nor position, only {listing(samples.columns)}. Give it "
            "pixel_columns or position_columns."
        )
    frame = pd.DataFrame()
    for index, name in enumerate(_COMPONENTS[gaze.n_components]):
        frame[name] = samples[column].list.get(index, null_on_oob=True).to_numpy().astype(float)
    if "time" in samples.columns:
        frame["time"] = samples["time"].to_numpy()
    frame = frame.assign(**_descriptions(gaze, options))
    screen = _screen(experiment.screen) if experiment else None
    rate = experiment.sampling_rate if experiment else None
    if not (experiment and experiment.screen.origin == "center"):
        origin = (0, 0)
    return Samples(frame, unit if column == "pixel" else "deg", "ms", screen, rate, origin)


def _descriptions(gaze: Any, options: ReadOptions) -> dict[str, Any]:
    """Give the roles' values, and those of the other trial columns and metadata."""
    metadata = getattr(gaze, "metadata", None) or {}
    scalars = {key: value for key, value in metadata.items() if np.isscalar(value)}
    trials = list(gaze.trial_columns or [])
    known = [*gaze.samples.columns, *scalars]
    names = dict(options.columns)
    for role, pattern in _USUAL_NAMES.items():
        if role not in names and (found := _first(pattern, known, names.values())):
            names[role] = found
    # Only together do several trial columns name a stimulus, as a speech and its paragraph do.
    joint = [] if "stimulus" in names else [name for name in trials if name not in names.values()]
    if len(joint) == 1:
        names["stimulus"] = joint.pop()
    elif not joint and (found := _first(_LAST_RESORT, known, names.values())):
        names.setdefault("stimulus", found)
    for role, name in names.items():
        if name not in known:
            raise ValueError(f"The Gaze has no {name!r} for {role}; it has {listing(known, 20)}.")
    others = [name for name in (*trials, *scalars) if name not in (*names, *names.values())]
    values = {
        role: gaze.samples[name].to_numpy() if name in gaze.samples.columns else scalars[name]
        for role, name in (names | {name: name for name in others}).items()
    }
    index = range(len(gaze.samples))
    if joint:
        values["stimulus"] = _joined({name: values[name] for name in joint}, index, "/".join)
    if "round_id" in known and "session" in values and options.session is None:
        rounds = gaze.samples["round_id"].to_numpy() if "round_id" not in scalars else None
        parts = {"round": scalars.get("round_id", rounds), "session": values["session"]}
        values["session"] = _joined(parts, index, lambda both: "R{}S{}".format(*both))
    return values


def _first(pattern: str, known: list[str], taken: Collection[str]) -> str | None:
    """Find the free name that matches the earliest of a pattern's alternatives."""
    choices = pattern.split(" ")
    found = (name for choice in choices for name in known if re.fullmatch(choice, name, re.I))
    return next((name for name in found if name not in taken), None)


def _joined(columns: dict[str, Any], index: range, write: Callable[[Any], str]) -> pd.Series:
    """Make one name of several columns' values, and none where all are missing."""
    parts = pd.DataFrame(columns, index).apply(relabel, rename=as_name)
    codes = parts.groupby(list(parts), dropna=False, observed=True, sort=False).ngroup()
    rows = parts[~codes.duplicated()].astype(object).itertuples(index=False)
    names = [write([str(v) for v in row]) if pd.notna(list(row)).any() else None for row in rows]
    return relabel(codes, names.__getitem__)


def _true_pixels(given: list[Any]) -> tuple[str, tuple[float, float]]:
    """Give the unit and origin of the column ``pixel``, whose description the values may belie."""
    gazes = [gaze for gaze in given if "pixel" in gaze.samples.columns]
    looked_at = [gaze.samples["pixel"].gather_every(len(gaze.samples) // 200 + 1) for gaze in gazes]
    pairs = [row[:2] for rows in looked_at for row in rows.drop_nulls().to_list()]
    points = np.array(pairs, float).reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if apparent_unit(points) == "normalized":
        warn(
            "pixels_are_fractions",
            "The column pixel holds fractions of the screen, and is read as such.",
        )
        return "normalized", (0, 0)
    if not any(gaze.experiment and gaze.experiment.screen.origin == "center" for gaze in gazes):
        return "px", (0, 0)
    if apparent_unit(points) == "px" and (np.mean(points < 0, axis=0) < 0.1).all():
        warn(
            "origin_belied",
            "The origin is declared as the screen's centre, but hardly a position is negative, so "
            "the pixels are taken to count from a corner.",
        )
        return "px", (0, 0)
    return "px", (0.5, 0.5)


def _screen(screen: Any) -> Screen | None:
    if screen is None or not (screen.width_px and screen.height_px):
        return None
    lengths_cm = (screen.width_cm, screen.height_cm, screen.distance_cm)
    width, height, distance = (None if cm is None else round(10 * cm, 6) for cm in lengths_cm)
    return Screen(screen.width_px, screen.height_px, width, height, distance)
