"""The usual names of a tidy table's columns."""

import re
from typing import ClassVar

import numpy as np
import pandas as pd

from ...._text import listing
from ....containers import TIME_UNITS
from ..._columns import lowered
from ..._samples import SAMPLE_COLUMNS, Samples
from ..._time_base import doubt_held_positions
from ...tables import (
    POSITION_UNIT,
    TIME_UNIT,
    USUAL_NAMES,
    Column,
    Table,
    TableReader,
    columns_named,
    matching,
    trials_as_stimuli,
)
from ._events import without_events
from ._gaze import DIRECTION, doubt_row_numbers, read_directions, without_strays
from ._loss import apply_flags
from ._metadata import with_metadata

_GAZE = "(gaze( (point|pos|position|dir|direction|vector|forward|angle))?|pos|position|eye)"
_RAY = f"(((eye )?gaze|eye)( ray)? {DIRECTION}|dir|direction)"
_ANGLES = {"x": "(azimuth|yaw)", "y": "(elevation|pitch)"}
_EYES = {"l": "left", "r": "right", "b": "both", "binocular": "both", "combined": "both"}
_CLOCK_WORD = re.compile("time|ticks|clock")
_SHORTEST_FIXATION_MS = 50


def _position(axis: str) -> tuple[str, ...]:
    return (
        axis,
        f"({_GAZE} )?{axis}( (pos|position|coord|coordinate|gaze))?{POSITION_UNIT}",
        f"(combined|cyclopean) {_GAZE} {axis}{POSITION_UNIT}",
        f"((combined|cyclopean) )?{_RAY} {axis}",
        # Without the word gaze, these may be the angles of the head or of a target.
        f"gaze {_ANGLES[axis]}{POSITION_UNIT}",
    )


def _one_eye(side: str, axis: str) -> tuple[str, ...]:
    eye = f"({side}|{side[0]})"
    return (
        f"({eye} ({_GAZE} )?{axis}|({_GAZE} )?({axis} {eye}|{side} {axis})){POSITION_UNIT}",
        f"{eye} {_RAY} {axis}|{_RAY} ({axis} {eye}|{eye} {axis})",
    )


class TidyReader(TableReader):
    """CSV, TSV, xlsx or parquet. Other columns that describe a whole recording become metadata."""

    numbers: ClassVar = {
        "x": _position("x"),
        "y": _position("y"),
        **{f"{side}_{axis}": _one_eye(side, axis) for side in ("left", "right") for axis in "xy"},
        "time": ("time", f"(time|time stamp){TIME_UNIT}", "ts", f"(t|sample time){TIME_UNIT}"),
    }
    text: ClassVar = {
        **USUAL_NAMES,
        "trial": ("trial", "trial( (id|name|number|nr|no))?", "trial index"),
        "label": ("label", "event (label|type)"),
        "segment": "segment",
        "eye": "eye",
    }
    required = ("x|left_x|right_x", "y|left_y|right_y")
    companions = ("README", "README.txt", "README.md", "LICENSE", "LICENSE.txt")

    def _columns(self, table: Table, role: str) -> list[Column]:
        named = table.source.options.columns.get(role)
        return (columns_named(table, named) if named else []) or super()._columns(table, role)

    def _is_header(self, table: Table) -> bool:
        columns = (c for role in ("x", "left_x", "right_x") for c in self._columns(table, role))
        return super()._is_header(table) and any(table.holds_numbers(at) for at, _ in columns)

    def locate(self, table: Table) -> dict[str, Column]:
        """Find the roles' columns, and take the others along under their own names."""
        table = without_strays(table, self._named_like(table, "x"), self._named_like(table, "y"))
        columns = super().locate(table)
        taken = {column.position for column in columns.values()}
        flags = {"valid", "left_valid", "right_valid"}
        reserved = {*SAMPLE_COLUMNS, *self.text, "kept", ""} - flags
        for position, name in enumerate(table.header):
            if position not in taken and name not in reserved and not name.startswith("__index"):
                columns.setdefault(name, Column(position, None))
        return columns

    def _named_like(self, table: Table, axis: str) -> set[int]:
        patterns = (*_position(axis), *_one_eye("left", axis), *_one_eye("right", axis))
        return {column.position for pattern in patterns for column in matching(table, pattern)}

    def _note_other_gaze(self, table: Table, taken: str) -> None:
        others = [table.header[at] for at, _ in matching(table, "gaze (point |pos |position )?x")]
        if others and taken == "x" and "x" not in table.source.options.columns:
            table.source.notes.append(
                f"The gaze is taken from x and y, not from {others[0]!r}. Set x and y to choose."
            )

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Read the flags, and keep the other columns that describe a recording."""
        notes = table.source.notes
        names = {role: table.names[at] for role, (at, _) in self.locate(table).items()}
        self._note_other_gaze(table, names.get("x", ""))
        doubt_row_numbers(frame, table, notes)
        if table.block_starts and "segment" not in frame:
            frame["segment"] = np.searchsorted(table.block_starts, frame.index)
        frame = apply_flags(without_events(frame, notes), table.source)
        doubt_held_positions(frame, notes)
        is_direction = read_directions(frame, names, notes)
        time_unit = units.get("time") if units.get("time") in TIME_UNITS else None
        if _holds_fixations(frame, table, time_unit):
            notes.append(
                "Its rows look like fixations, not samples. Export the samples, or use the "
                "detector 'none' for the steps between fixations."
            )
        elif "time" not in frame and (unused := list(filter(_CLOCK_WORD.search, table.names))):
            notes.append(f"No column is taken as time; set time if {listing(unused)} is one.")
        frame = trials_as_stimuli(frame, table.source)
        if "eye" in frame:
            frame["eye"] = lowered(frame["eye"], _EYES)
            if strange := sorted({*frame["eye"].cat.categories} - {*_EYES.values()}):
                notes.append(f"Which eye is meant by {listing(strange)} is unknown; write L or R.")
        keys = [role for role in ("observer", "stimulus", "session", "eye") if role in frame]
        for role in {*keys} - {"eye"}:
            if frame[role].isna().any():
                raise ValueError(
                    f"The {role} is empty in line {frame[role].isna().idxmax()}. Name it in every "
                    "row."
                )
        samples = super().interpret(frame, table, units)
        samples.frame = with_metadata(samples.frame, keys, table.source.options.columns)
        if is_direction:
            samples.unit = "deg"
        return samples


def _holds_fixations(frame: pd.DataFrame, table: Table, time_unit: str | None) -> bool:
    """Look for a duration that changes from row to row, and no clock as fast as a tracker's."""
    durations = [name for name in frame if "duration" in name.lower()]
    if not any((np.diff(frame[name].cat.codes) != 0).sum() > len(frame) / 3 for name in durations):
        return False
    if "time" not in frame or frame["time"].dtype.kind not in "iuf":
        return "time" not in frame
    scale = TIME_UNITS[table.source.options.time_unit or time_unit or "ms"]
    return bool(frame["time"].diff().median() * scale > _SHORTEST_FIXATION_MS)
