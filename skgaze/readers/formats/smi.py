"""SMI's text exports: from the IDF Converter, and BeGaze's raw data."""

import re
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from ...containers import Screen
from .._cells import carried_forward, fill_in, lowered, relabel
from .._gaze import LABELS, SIDES, XS
from .._samples import Samples
from .._source import Source
from .._table import Table, only_rows
from .._table_reader import TIME_UNIT, TableReader, eye_columns, gaze_columns, has_gaze
from ._shared import no_message

_MESSAGE = "# Message:"
_LABELS: dict[str, str | None] = {"visual intake": "fixation", "-": None}
_NOT_SAMPLES = ("user event", "separator", "left click", "right click", "key pressed", "annotation")


class IdfReader(TableReader):
    """Rows of the types SMP and MSG, below ``##`` lines that describe the set-up."""

    numbers: ClassVar = {
        "time": "time",
        **gaze_columns("b por {axis}( px)?"),
        **eye_columns("{side[0]} por {axis}( px)?"),
        **{f"{side}_valid": f"{side[0]} validity" for side in SIDES},
    }
    text: ClassVar = {
        "type": "type",
        "trial": "trial",
        "stimulus": "stimulus",
        "label": "b event info",
        **{f"{side}_label": f"{side[0]} event info" for side in SIDES},
    }
    required = ("time", "type", "x|left_x|right_x")
    unit, time_unit = "px", "us"
    _labels = _LABELS

    def _table(self, source: Source) -> Table:
        # A message's text follows Time, Type and Trial, in a column that is named for numbers.
        return replace(super()._table(source), comment=_MESSAGE)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Name the stimuli, keep the samples, and take the set-up from the header."""
        source, header = table.source, table.preamble
        if source.options.stimulus_message:
            frame["stimulus"] = _stimuli(frame.index, source)
        if "trial" in frame:  # A file that has been through a data frame writes trial 1 as 1.0.
            frame["trial"] = relabel(frame["trial"], lambda name: re.sub(r"[.,]0+$", "", name))
        frame = only_rows(frame, has_gaze(frame) | (lowered(frame.pop("type")) == "smp"))
        _read_validity(frame)
        _merge_equal_eyes(frame, source.options.eye)
        fill_in(frame, observer=header.get("subject"))
        rate = next(iter(_numbers(header, "sample_rate")), None)
        samples = super().interpret(frame, table, units)
        return replace(samples, screen=_screen(header), sampling_rate=rate)


class BeGazeReader(TableReader):
    """BeGaze 3's raw data, with rows of user events among the samples."""

    numbers: ClassVar = {
        "time": f"recording time{TIME_UNIT}",
        **gaze_columns("point of regard binocular {axis}( px)?"),
        **eye_columns("point of regard {side} {axis}( px)?"),
    }
    text: ClassVar = {
        "observer": "participant",
        "stimulus": "stimulus",
        "trial": "trial",
        "group": "category group",
        "label": "category binocular",
        **{f"{side}_label": f"category {side}" for side in SIDES},
    }
    unit = "px"
    sample_rows: ClassVar = {"group": ("eye",)}
    _labels = _LABELS

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Leave out the rows of user events."""
        for name in frame.filter(LABELS):
            frame = only_rows(frame, ~lowered(frame[name]).isin(_NOT_SAMPLES))
        return super().interpret(frame, table, units)


def _stimuli(line_numbers: pd.Index, source: Source) -> pd.Categorical:
    options, changes = source.options, {}
    with source.text() as lines:
        for number, line in enumerate(lines, 1):
            _, is_message, message = line.partition(_MESSAGE)
            if is_message and (name := options.stimulus_in(message.strip(' \t\n,;"'))):
                changes[int(line_numbers.searchsorted(number))] = name
    if not changes:
        raise ValueError(no_message(options))
    return carried_forward(changes, len(line_numbers))


def _read_validity(frame: pd.DataFrame) -> None:
    """Take 1 as valid, unless the tracker leaves the flags at 0 while it sees the eye."""
    flags = [f"{side}_valid" for side in SIDES if f"{side}_valid" in frame]
    valid = frame[flags] == 1
    seen = (frame.filter(XS).fillna(0) != 0).any(axis=1)
    if valid[seen].any(axis=1).mean() < 0.5:
        for flag in flags:
            del frame[flag]
    else:
        frame[flags] = valid


def _merge_equal_eyes(frame: pd.DataFrame, eye: str) -> None:
    """With averaging on, both eyes' columns hold the combined gaze."""
    if "x" in frame or not {"left_x", "right_x"} <= set(frame):
        return
    if all(frame[f"left_{axis}"].equals(frame[f"right_{axis}"]) for axis in "xy"):
        for axis in "xy":
            frame[axis] = frame.pop(f"left_{axis}")
            del frame[f"right_{axis}"]
        flags = [f"{side}_valid" for side in SIDES if eye in (side, "auto")]
        if set(flags) <= set(frame):
            frame["valid"] = frame[flags].any(axis=1)


def _numbers(header: dict[str, str], name: str) -> list[float]:
    """Give a header line's numbers, or none if one is zero, which stands for unknown."""
    numbers = [float(n.replace(",", ".")) for n in re.findall(r"\d+[.,]?\d*", header.get(name, ""))]
    return numbers if all(numbers) else []


def _screen(header: dict[str, str]) -> Screen | None:
    pixels = _numbers(header, "calibration_area")
    if len(pixels) != 2:
        return None
    size = _numbers(header, "stimulus_dimension_mm")
    width_mm, height_mm = size if len(size) == 2 else (None, None)
    distance = next(iter(_numbers(header, "head_distance_mm")), None)
    return Screen(int(pixels[0]), int(pixels[1]), width_mm, height_mm, distance)
