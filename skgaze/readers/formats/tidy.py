"""Tidy tables: one row per sample, with columns known by their usual names."""

import re
from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pandas as pd

from ..._text import listing
from ..._warnings import warn
from ...containers import TIME_UNITS
from .._cells import lowered
from .._gaze import FLAGS, SIDES
from .._samples import SAMPLE_COLUMNS, Samples, doubt_held_positions
from .._source import Source
from .._table import Table, bare_table
from .._table_reader import (
    POSITION_UNIT,
    TIME_UNIT,
    USUAL_NAMES,
    Column,
    TableReader,
    columns_named,
    matching,
    trials_as_stimuli,
)
from . import _tidy_gaze

_GAZE = "(gaze( (point|pos|position|dir|direction|vector|forward|angle))?|pos|position|eye)"
_RAY = f"(((eye )?gaze|eye)( ray)? {_tidy_gaze.DIRECTION}|dir|direction)"
_ANGLES = {"x": "(azimuth|yaw)", "y": "(elevation|pitch)"}
_EYES = {"l": "left", "r": "right", "b": "both", "binocular": "both", "combined": "both"}
_CLOCK_WORD = re.compile("time|ticks|clock")
_SHORTEST_FIXATION_MS = 50

_SHORTEST_RUN = 3
_RISING_SHARE = 0.9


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


def _named_like(table: Table, axis: str) -> set[int]:
    patterns = (*_position(axis), *_one_eye("left", axis), *_one_eye("right", axis))
    return {column.position for pattern in patterns for column in matching(table, pattern)}


class NamedColumnsReader(TableReader):
    """A table with the usual names. Other columns that describe a recording become metadata."""

    numbers: ClassVar = {
        "x": _position("x"),
        "y": _position("y"),
        **{f"{side}_{axis}": _one_eye(side, axis) for side in SIDES for axis in "xy"},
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
        table = _tidy_gaze.without_strays(table, _named_like(table, "x"), _named_like(table, "y"))
        columns = super().locate(table)
        taken = {column.position for column in columns.values()}
        reserved = {*SAMPLE_COLUMNS, *self.text, "kept", ""} - set(FLAGS)
        for position, name in enumerate(table.header):
            if position not in taken and name not in reserved and not name.startswith("__index"):
                columns.setdefault(name, Column(position, None))
        return columns

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Read the flags, and keep the other columns that describe a recording."""
        names = {role: table.names[at] for role, (at, _) in self.locate(table).items()}
        others = [table.header[at] for at, _ in matching(table, "gaze (point |pos |position )?x")]
        if others and names.get("x") == "x" and table.source.options.x is None:
            warn(
                "other_gaze",
                f"The gaze is taken from x and y, not from {others[0]!r}. Set x= and y= to choose.",
            )
        _tidy_gaze.doubt_row_numbers(frame, table)
        if table.block_starts and "segment" not in frame:
            frame["segment"] = np.searchsorted(table.block_starts, frame.index)
        frame = _tidy_gaze.apply_flags(_tidy_gaze.without_events(frame), table.source)
        doubt_held_positions(frame)
        is_direction = _tidy_gaze.read_directions(frame, names)
        if _holds_fixations(frame, table.source.options.time_unit or units.get("time")):
            warn(
                "fixation_rows",
                "Its rows look like fixations, not samples. Export the samples, or use the "
                "detector 'none' for the steps between fixations.",
            )
        elif "time" not in frame and (unused := list(filter(_CLOCK_WORD.search, table.names))):
            warn(
                "no_time_column",
                f"No column is taken as time; set time= if {listing(unused)} is one.",
            )
        frame = trials_as_stimuli(frame)
        if "eye" in frame:
            frame["eye"] = lowered(frame["eye"], _EYES)
            if strange := sorted({*frame["eye"].cat.categories} - {*_EYES.values()}):
                warn(
                    "eye_unknown",
                    f"Which eye is meant by {listing(strange)} is unknown; write L or R.",
                )
        keys = [role for role in ("observer", "stimulus", "session", "eye") if role in frame]
        for role in {*keys} - {"eye"}:
            if frame[role].isna().any():
                raise ValueError(
                    f"The {role} is empty in line {frame[role].isna().idxmax()}. Name it in every "
                    "row."
                )
        samples = super().interpret(frame, table, units)
        samples.frame = _with_metadata(samples.frame, keys, table.source.options.columns)
        if is_direction:
            samples.unit = "deg"
        return samples


class TidyReader(NamedColumnsReader):
    """CSV, TSV, xlsx or parquet. Two or three columns of numbers need no header."""

    def recognizes(self, source: Source) -> bool:
        """Look for a header that names the gaze, or for nothing but its numbers."""
        return super().recognizes(source) or bare_table(source) is not None

    def _table(self, source: Source) -> Table:
        if super().recognizes(source) or (table := bare_table(source)) is None:
            return super()._table(source)
        warn("no_header", f"It has no header, so its columns are taken as {listing(table.header)}.")
        return table


def _holds_fixations(frame: pd.DataFrame, time_unit: str | None) -> bool:
    """Look for a duration that changes from row to row, and no clock as fast as a tracker's."""
    durations = [name for name in frame if "duration" in name.lower()]
    if not any((np.diff(frame[name].cat.codes) != 0).sum() > len(frame) / 3 for name in durations):
        return False
    if "time" not in frame or frame["time"].dtype.kind not in "iuf":
        return "time" not in frame
    scale = TIME_UNITS.get(time_unit or "ms", 1)
    return bool(frame["time"].diff().median() * scale > _SHORTEST_FIXATION_MS)


def _with_metadata(frame: pd.DataFrame, keys: list[str], named: Collection[str]) -> pd.DataFrame:
    """Keep the samples' columns, the named ones, and those that describe a whole recording."""
    others = [name for name in frame if name not in (*SAMPLE_COLUMNS, *keys)]
    steady = _steady(frame, keys, others) | {"trial", *named}
    steady |= _interleaved(frame, keys, [name for name in others if name not in steady])
    frame = frame.drop(columns=[name for name in others if name not in steady])
    for name in steady.intersection(others) - {"trial"}:
        frame[name] = _numbers_if_exact(frame[name])
    return frame


def _steady(frame: pd.DataFrame, keys: list[str], others: list[str]) -> set[str]:
    """Find the columns that change only where a key changes or the clock starts again."""
    if not others:
        return set()
    codes = {name: frame[name].cat.codes.to_numpy() for name in (*keys, *others)}
    order: slice | np.ndarray = slice(None)
    boundary = np.zeros(len(frame) - 1, bool)
    for name in keys:
        boundary |= np.diff(codes[name]) != 0
    if keys and boundary.mean() > 1 / _SHORTEST_RUN:  # Observers or eyes take turns row by row.
        order = np.lexsort([codes[name] for name in keys])
        boundary = np.any([np.diff(codes[name][order]) != 0 for name in keys], axis=0)
    if "time" in frame:
        time = frame["time"].iloc[order]
        restarts = (time < time.shift()).to_numpy()[1:]
        if restarts.mean() < 1 / _SHORTEST_RUN:  # Otherwise the rows are in no order.
            boundary |= restarts
    return {
        name
        for name in others
        if codes[name].max() >= 0 and not np.diff(codes[name][order])[~boundary].any()
    }


def _interleaved(frame: pd.DataFrame, keys: list[str], others: list[str]) -> set[str]:
    """Find a column that parts rows with the same timestamps, such as two trackers or eyes."""
    if "time" not in frame or (frame["time"] > frame["time"].shift()).mean() > _RISING_SHARE:
        return set()
    sample = [*keys, "time"]
    few = [name for name in others if len(frame[name].cat.categories) <= len(frame) / 10]
    if few and frame.duplicated(sample).mean() > 1 - _RISING_SHARE:
        for name in sorted(few, key=lambda name: len(frame[name].cat.categories)):
            if not frame.duplicated([*sample, name]).any():
                return {name}
    return set()


def _numbers_if_exact(column: pd.Series) -> pd.Series:
    """Let ``age > 20`` work as a query, while ``007`` stays text."""
    names = column.cat.categories.astype(str)
    if names.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all():
        return pd.to_numeric(column.astype(object))
    return column
