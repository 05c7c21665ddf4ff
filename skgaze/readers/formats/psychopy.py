"""PsychoPy: the HDF5 data store of its ioHub, and the units of its window."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._text import listing
from ..._warnings import warn
from ...containers import Screen
from .._gaze import PREFIXES, SIDES, XS, YS, is_direction
from .._samples import Samples
from .._source import Source, UnknownFormatError
from ._shared import chosen_variables, expecting, hdf5, hdf5_has, loaded, name_stimuli

_TRACKER = "data_collection/events/eyetracker"
_MESSAGES = "data_collection/events/experiment/MessageEvent"
_SESSIONS = "data_collection/session_meta_data"
_GAZE = {f"{prefix}gaze_{axis}": prefix + axis for prefix in PREFIXES for axis in "xy"}
_EYES = {21: "left", 22: "right"}
_LOST = 2  # The status has a digit for each eye: the tens for the left, the ones for the right.
_LOOKED_AT = 200
_USUAL_FIELDS = {"observer": ("participant", "subject", "observer"), "session": ("session",)}

_SAME_UNIT = {"px": "pix", "deg": "deg"}
_FIXED_SIZES = {"pix": ("px", 1.0), "deg": ("deg", 1.0), "norm": ("normalized", 0.5)}
_STATED_UNITS = {
    **{unit: unit for unit in ("pix", "deg", "norm", "height", "cm")},
    **{"pixels": "pix", "degs": "deg", "degflat": "deg", "degflatpos": "deg"},
}
_FARTHEST = 90  # No gaze on a screen lies so many degrees or centimetres from its centre.
_FAR_SHARE = 0.05


class IoHubReader:
    """Samples of one eye or both from any tracker, in the units of the PsychoPy window."""

    def recognizes(self, source: Source) -> bool:
        """Look for ioHub's groups."""
        return hdf5_has(source, "data_collection/events")

    def read(self, source: Source) -> Samples:
        """Read the samples, with their session and their messages."""
        with hdf5(source) as file, expecting("a data store of ioHub"):
            frame = _gaze(_samples(file, source))
            if source.options.stimulus_message:
                name_stimuli(frame, _messages(file, source), source.options)
            sessions = loaded(file[_SESSIONS], source) if _SESSIONS in file else []
            _describe_sessions(frame, {int(row["session_id"]): row for row in sessions}, source)
        return from_window(Samples(frame, time_unit="s"), source)


def _samples(file: Any, source: Source) -> Any:
    """Load the table of samples. There is one for each kind, and usually all others are empty."""
    tables = {
        name: table
        for name, table in file.get(_TRACKER, {}).items()
        if name.endswith("SampleEvent") and len(table)
    }
    if not tables:
        raise UnknownFormatError("It is a data store of ioHub with no eye samples.")
    tables = {name: table for name, table in tables.items() if not _is_eye_state(table)}
    if not tables:
        raise UnknownFormatError(
            "Its eye samples are a Neon's eye state, whose optical axis is not the gaze. The gaze "
            "on the screen is recorded only where the screen shows AprilTag markers."
        )
    longest = max(tables, key=lambda name: len(tables[name]))
    if others := [name for name in tables if name != longest]:
        warn("other_tables", f"Only the table {longest} is read, and not {listing(others)}.")
    return loaded(tables[longest], source)


def _is_eye_state(table: Any) -> bool:
    """Recognise the optical axis, which Neon's plugin writes into the fields of the gaze."""
    rows = table[:: len(table) // _LOOKED_AT + 1]
    vectors = (
        np.column_stack([rows[f"{side}_gaze_{axis}"] for axis in "xyz"]).astype(float)
        for side in SIDES
        if f"{side}_gaze_z" in rows.dtype.names
    )
    return any(vector[:, 2].any() and is_direction(vector) for vector in vectors)


def _gaze(rows: Any) -> pd.DataFrame:
    fields = rows.dtype.names
    frame = pd.DataFrame({"time": rows["time"], "session": rows["session_id"].astype(int)})
    left, right = np.divmod(rows["status"], 10)
    lost = {"left": left >= _LOST, "right": right >= _LOST}
    for name in _GAZE.keys() & set(fields):
        is_lost = lost.get(name.partition("_")[0], lost["left"] | lost["right"])
        frame[_GAZE[name]] = np.where(is_lost, np.nan, rows[name].astype(float))
    if "eye" in fields and np.isin(rows["eye"], list(_EYES)).all():
        frame["eye"] = pd.Categorical(pd.Series(rows["eye"]).map(_EYES), SIDES)
    return frame


def _messages(file: Any, source: Source) -> pd.DataFrame:
    rows = loaded(file[_MESSAGES], source)
    texts = [text.decode(errors="backslashreplace") for text in rows["text"]]
    return pd.DataFrame({"time": rows["time"], "text": texts, "session": rows["session_id"]})


def _fields(session: Any) -> dict[str, Any]:
    """Give a session's code and name, and the variables that the experiment stored with it."""
    try:
        variables = json.loads(session["user_variables"])
    except ValueError:  # Empty, or cut at the column's width.
        variables = {}
    naming = {name: session[name].decode(errors="backslashreplace") for name in ("code", "name")}
    return naming | (variables if isinstance(variables, dict) else {})


def _describe_sessions(frame: pd.DataFrame, sessions: dict[int, Any], source: Source) -> None:
    """Replace each sample's session number by what the file says of that session."""
    numbers = frame["session"]
    fields = {n: _fields(sessions[n]) if n in sessions else {} for n in numbers.unique().tolist()}
    known = dict.fromkeys(name for session in fields.values() for name in session)
    chosen = chosen_variables(known, _USUAL_FIELDS, source.options.columns, "field")
    for role, name in chosen.items():
        frame[role] = numbers.map({n: str(session.get(name, "")) for n, session in fields.items()})
    if len(fields) > 1:
        frame["session_id"] = numbers  # Each has a clock of its own, whatever it is named.
        if "observer" not in frame:
            warn(
                "sessions_pooled",
                "Its sessions name no participant, so they count as one observer's. If they are "
                "several people's, set observer= to code.",
            )


def from_window(samples: Samples, source: Source, word: str = "") -> Samples:
    """Convert from a window's unit, with y upwards from its centre. `word` is the file's unit."""
    frame, options = samples.frame, source.options
    xs, ys = list(frame.filter(XS)), list(frame.filter(YS))
    stated = _STATED_UNITS.get(word.lower())
    unit = options.window_unit or stated or _SAME_UNIT.get(options.unit or "")
    if unit is None:  # Pixels are known by their size. The other units look alike.
        values = frame[xs + ys].abs()
        if (values > _FARTHEST).to_numpy().sum() < _FAR_SHARE * values.count().sum():
            raise ValueError(
                "Its positions are in the unit of the PsychoPy window, which it does not state. "
                "Set window_unit= to height, norm, deg, cm or pix, as in the experiment's settings."
            )
    if stated not in (None, unit):
        warn(
            "window_unit_overruled",
            f"It states the unit {word}, but is read in the window_unit {unit}.",
        )
    ours, scale = _conversion(unit or "pix", options.screen_for(samples.screen))
    frame[xs], frame[ys] = scale * frame[xs], -scale * frame[ys]
    return replace(samples, unit=ours, origin=(0.5, 0.5))


def _conversion(unit: str, screen: Screen | None) -> tuple[str, float]:
    """Give our unit, and the size of the window's unit in it."""
    if unit in _FIXED_SIZES:
        return _FIXED_SIZES[unit]
    if screen is None:
        raise ValueError(f"The window_unit {unit} needs the screen's resolution. Set screen=.")
    if unit == "height":
        return "px", screen.height_px
    if screen.width_mm is None:
        raise ValueError("The window_unit cm needs the screen's size. Set screen_mm=.")
    return "px", 10 * screen.width_px / screen.width_mm
