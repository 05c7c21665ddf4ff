"""Webcam gaze from web studies: Gorilla, and jsPsych's WebGazer extension."""

import json
import math
import re
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import counted, listing
from ..._warnings import warn
from ...containers import Screen
from .._cells import lowered
from .._gaze import placeholders, true_unit
from .._samples import Samples
from .._source import Source, UnknownFormatError
from .._table import Table, candidate_tables, only_rows, plain_name
from .._table_reader import TableReader, gaze_columns, matching, trials_as_stimuli
from ._shared import chosen_variables, expecting, json_lines

_PREDICTED = "({axis} pred|predicted gaze {axis})"
_ZONE = ["zone_name", "zone_width", "zone_height"]
_UPWARDS = (
    "No zone states the window's height, so y counts from the bottom, as Gorilla writes it. Set "
    "screen= to count it from the top."
)

_GAZE = "webgazer_data"
# A calibration's data may fill the start of the file, before the first trial with gaze.
_JSON_MARK = re.compile(rb'"webgazer_data"\s*:|"trial_type"\s*:\s*"webgazer-')
_USUAL_FIELDS = {
    "observer": (
        *("observer", "participant", "participant_id", "subject", "subject_id"),
        *("prolific_pid", "run_id"),
    ),
    "session": ("session",),
    "stimulus": ("stimulus",),
    "trial": ("trial_index",),
}


class GorillaReader(TableReader):
    """One file for each trial. Its rows of screens and zones are no samples, and y runs upwards."""

    numbers: ClassVar = {
        "time": ("time stamp", "(time )?elapsed"),
        **gaze_columns(_PREDICTED, f"{_PREDICTED} (?P<unit>normali[sz]ed)"),
        "zone_width": "zone (width|w)",
        "zone_height": "zone (height|h)",
    }
    text: ClassVar = {
        "type": "type",
        "observer": ("participant( private)? id", "participant public id", "subject"),
        "trial": ("spreadsheet row", "trial( number)?"),
        "screen_index": "screen index",
        "zone_name": "zone name",
    }
    required = ("time", "x", "y", "type")
    unit = "px"
    time_unit = "ms"
    states_window = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Keep the predictions, and count their y from the top of the participant's window."""
        source, is_sample = table.source, _predictions(frame)
        zones, frame = frame.filter(_ZONE), frame.drop(columns=_ZONE, errors="ignore")
        people = frame["observer"].array.codes if "observer" in frame else np.zeros(len(frame))
        samples = super().interpret(only_rows(frame, is_sample), table, units)
        frame = samples.frame
        samples.unit = true_unit(frame, samples.unit, source.options.unit)
        # The fractions are those of the task's frame within the window.
        sizes = _sizes(zones, "screen" if samples.unit == "px" else "gorilla", people)[is_sample]
        if (sizes == sizes[0]).all():
            samples.screen = Screen(*map(math.ceil, sizes[0]))
        # A column that the user has computed stays as it is.
        chosen = source.options.y
        if chosen is None or matching(replace(table, header=[chosen]), self.numbers["y"]):
            heights = sizes[:, 1] if samples.unit == "px" else np.ones(len(frame))
            frame["y"] = _downwards(frame, heights, source)
        return samples


def _predictions(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the samples. Screens and zones have no position, or 0/0, and other rows are noted."""
    kinds = lowered(frame.pop("type"))
    is_sample = np.asarray(kinds == "prediction")
    x, y = (np.abs(frame[axis].to_numpy(float)) for axis in "xy")
    if (others := ~is_sample & ((x > 0) | (y > 0))).any():
        warn(
            "other_rows",
            f"Only rows of the type prediction are samples, which leaves out "
            f"{counted(others.sum(), 'row')} with a position, of the type "
            f"{listing(map(str, kinds[others].unique()))}.",
        )
    return is_sample


def _sizes(zones: pd.DataFrame, name: str, people: Any) -> NDArray[np.float64]:
    """Give each row the size that its participant's zone of this name last had, or first has."""
    if len(zones.columns) < len(_ZONE):
        return np.full((len(zones), 2), np.nan)
    sizes = zones[_ZONE[1:]].astype(float)
    stated = sizes.where((lowered(zones["zone_name"]) == name) & (sizes > 0).all(axis=1))
    return stated.groupby(people).ffill().groupby(people).bfill().to_numpy()


def _downwards(
    frame: pd.DataFrame, heights: NDArray[np.float64], source: Source
) -> NDArray[np.float64]:
    x, y = (frame[axis].to_numpy(float) for axis in "xy")
    if source.options.screen is not None:
        heights = np.nan_to_num(heights, nan=source.options.screen.height_px)
    if (unknown := np.isnan(heights)).any():
        warn("y_upwards", _UPWARDS)
    return np.where(placeholders(x, y, False, None), np.nan, np.where(unknown, y, heights - y))


class JsPsychReader:
    """One row for each trial, with its gaze as a list of pixels and times in one cell."""

    def recognizes(self, source: Source) -> bool:
        """Look for the extension's field."""
        return _is_json(source) or _table(source) is not None

    def read(self, source: Source) -> Samples:
        """Make a recording of each trial that has gaze."""
        with expecting("jsPsych's data"):
            trials = _json_trials(source) if _is_json(source) else _csv_trials(source)
            trials = trials.rename(columns=plain_name)
            gaze = [_points(cell, at) for at, cell in enumerate(trials.get(_GAZE, []), 1)]
            rows = [(point["t"], point["x"], point["y"]) for points in gaze for point in points]
        if not rows:
            raise UnknownFormatError(f"None of its trials has gaze in {_GAZE}.")
        frame = pd.DataFrame(rows, columns=["time", "x", "y"], dtype=float)
        counts = list(map(len, gaze))
        named = {role: plain_name(name) for role, name in source.options.columns.items()}
        fields = chosen_variables(trials.columns.tolist(), _USUAL_FIELDS, named, "field")
        described = {"trial": trials.index} | {role: trials[name] for role, name in fields.items()}
        for role, values in described.items():
            frame[role] = pd.Categorical(list(map(_name, values))).repeat(counts)
        frame["segment"] = trials.index.repeat(counts)
        if "stimulus" in frame and frame["stimulus"].isna().all():
            del frame["stimulus"]
        return Samples(trials_as_stimuli(frame), "px", "ms")


def _is_json(source: Source) -> bool:
    start = source.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    return start.startswith((b"[", b"{")) and bool(_JSON_MARK.search(start))


def _table(source: Source) -> Table | None:
    if not any("webgazer" in line.lower() for line in source.lines):  # Far quicker than splitting.
        return None
    tables = (table for table in candidate_tables(source) if table.separator not in (None, " "))
    return next((table for table in tables if _GAZE in table.names), None)


def _json_trials(source: Source) -> pd.DataFrame:
    with source.text() as stream:
        try:
            parts = [json.load(stream)]
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":  # A server such as JATOS puts each result on a line.
                raise
            parts = list(json_lines(source))
    lists = (part.get("trials", [part]) if isinstance(part, dict) else part for part in parts)
    return pd.DataFrame([dict(trial) for trials in lists for trial in trials], dtype=object)


def _csv_trials(source: Source) -> pd.DataFrame:
    table = _table(source)
    if table is None:
        raise ValueError(f"It has no column {_GAZE}.")
    with source.text() as stream:
        for _ in range(table.first_row - 1):
            stream.readline()
        # The header is read as a row, so that pandas refuses rows that are longer than it.
        rows = pd.read_csv(
            stream,
            sep=table.separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    rows = rows[(rows != rows.iloc[0]).any(axis=1)].set_axis(rows.iloc[0], axis=1)
    return rows.reset_index(drop=True)


def _points(cell: Any, trial: int) -> list[dict[str, float]]:
    if isinstance(cell, str) and cell.strip() not in ("", "NA", "NULL", "undefined", '"'):
        try:
            cell = json.loads(cell)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"The {_GAZE} of its trial {trial} is no JSON ({error.msg}). A spreadsheet cuts "
                "cells at 32,767 characters; read the file that jsPsych saved."
            ) from error
    return cell if isinstance(cell, list) else []


def _name(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return None if pd.isna(value) or value == "null" else str(value).strip() or None
