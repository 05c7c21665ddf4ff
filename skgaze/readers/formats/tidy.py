"""Tidy tables: one row per sample, with columns known by their usual names."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ..._text import listing
from ...containers import TIME_UNITS, UNITS
from .._columns import as_flags, lowered
from .._samples import SAMPLE_COLUMNS, Samples
from ..tables import (
    POSITION_UNIT,
    TIME_UNIT,
    Column,
    Table,
    TableReader,
    columns_named,
    trials_as_stimuli,
)

_GAZE = "(gaze|gaze point|gaze pos|gaze position|pos|position|eye)"
_NAME = "( (id|name|number|nr|no))?"
_EYES = {"l": "left", "r": "right", "b": "both", "binocular": "both", "combined": "both"}
_VALID = ("1", "true", "valid", "yes")
_INVALID = ("0", "false", "invalid", "no")
_SHORTEST_RUN = 3
_RISING_SHARE = 0.9
_SHORTEST_FIXATION_MS = 50


def _position(axis: str) -> tuple[str, ...]:
    return axis, f"({_GAZE} )?{axis}( (pos|position|coord|coordinate|gaze))?{POSITION_UNIT}"


def _one_eye(side: str, axis: str) -> str:
    eye = f"({side}|{side[0]})"
    return f"({eye} ({_GAZE} )?{axis}|({_GAZE} )?({axis} {eye}|{side} {axis})){POSITION_UNIT}"


class TidyReader(TableReader):
    """CSV, TSV, xlsx or parquet. Other columns that describe a whole recording become metadata."""

    numbers: ClassVar = {
        "x": _position("x"),
        "y": _position("y"),
        **{f"{side}_{axis}": _one_eye(side, axis) for side in ("left", "right") for axis in "xy"},
        "time": ("time", f"(time|time stamp){TIME_UNIT}", "ts", f"(t|sample time){TIME_UNIT}"),
    }
    text: ClassVar = {
        "observer": (
            "observer",
            f"(observer|participant|subject|subj|sub|person){_NAME}|recording session label",
        ),
        "stimulus": ("stimulus", f"(stimulus|stim){_NAME}", f"(image|picture|video|item){_NAME}"),
        "session": ("session", f"(session|ses){_NAME}"),
        "trial": ("trial", f"trial{_NAME}", "trial index"),
        "label": ("label", "event (label|type)"),
        "segment": "segment",
        "eye": "eye",
        "valid": "(is )?valid|validity",
        **{
            f"{side}_valid": f"{side} (valid|validity)|(valid|validity) {side}"
            for side in ("left", "right")
        },
    }
    required = ("x|left_x|right_x", "y|left_y|right_y")

    def _columns(self, table: Table, role: str) -> list[Column]:
        named = table.source.options.columns.get(role)
        return (columns_named(table, named) if named else []) or super()._columns(table, role)

    def _is_header(self, table: Table) -> bool:
        columns = (c for role in ("x", "left_x", "right_x") for c in self._columns(table, role))
        return super()._is_header(table) and any(table.holds_numbers(at) for at, _ in columns)

    def locate(self, table: Table) -> dict[str, Column]:
        """Find the roles' columns, and take the others along under their own names."""
        columns = super().locate(table)
        taken = {column.position for column in columns.values()}
        reserved = {*SAMPLE_COLUMNS, *self.text, "kept", ""}
        for position, name in enumerate(table.header):
            if position not in taken and name not in reserved and not name.startswith("__index"):
                columns.setdefault(name, Column(position, None))
        return columns

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Read the flags, and keep the other columns that describe a recording."""
        notes = table.source.notes
        time_unit = units.get("time") if units.get("time") in TIME_UNITS else None
        if _holds_fixations(frame, table, time_unit):
            notes.append(
                "Its rows look like fixations, not samples. Export the samples, or use the "
                "detector 'none' for the steps between fixations."
            )
        elif "time" not in frame and (unused := [name for name in table.names if "time" in name]):
            notes.append(f"No column is taken as time; set time if {listing(unused)} is one.")
        frame = trials_as_stimuli(frame, table.source)
        if "eye" in frame:
            frame["eye"] = lowered(frame["eye"], _EYES)
            if strange := sorted({*frame["eye"].cat.categories} - {*_EYES.values()}):
                notes.append(f"Which eye is meant by {listing(strange)} is unknown; write L or R.")
        for role in {"valid", "left_valid", "right_valid"} & set(frame):
            frame[role] = as_flags(frame[role], _VALID, _INVALID)
        keys = [role for role in ("observer", "stimulus", "session", "eye") if role in frame]
        for role in {*keys} - {"eye"}:
            if frame[role].isna().any():
                raise ValueError(
                    f"The {role} is empty in line {frame[role].isna().idxmax()}. Name it in every "
                    "row."
                )
        others = [name for name in frame if name not in (*SAMPLE_COLUMNS, *keys)]
        steady = _steady(frame, keys, others) | {"trial", *table.source.options.columns}
        steady |= _interleaved(frame, keys, [name for name in others if name not in steady])
        frame = frame.drop(columns=[name for name in others if name not in steady])
        for name in steady.intersection(others) - {"trial"}:
            frame[name] = _numbers_if_exact(frame[name])
        stated = sorted(
            {units[role] for role in units if role in self.numbers} & set(UNITS), key=str
        )
        if len(stated) > 1:
            raise ValueError(f"Its positions mix {listing(stated)}. Set x and y to one pair.")
        unit = next(iter(stated), None)
        return Samples(frame, unit=unit, time_unit=time_unit)


def _holds_fixations(frame: pd.DataFrame, table: Table, time_unit: str | None) -> bool:
    """Look for a duration that changes from row to row, and no clock as fast as a tracker's."""
    durations = [name for name in frame if "duration" in name.lower()]
    if not any((np.diff(frame[name].cat.codes) != 0).sum() > len(frame) / 3 for name in durations):
        return False
    if "time" not in frame or frame["time"].dtype.kind not in "iuf":
        return "time" not in frame
    scale = TIME_UNITS[table.source.options.time_unit or time_unit or "ms"]
    return bool(frame["time"].diff().median() * scale > _SHORTEST_FIXATION_MS)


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
