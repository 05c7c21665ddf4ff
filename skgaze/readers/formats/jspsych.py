"""Data of jsPsych's WebGazer extension, saved as CSV or as JSON."""

import json
import re
from typing import Any

import pandas as pd

from ..._text import listing
from .._samples import Samples
from .._source import Source, UnknownFormatError
from ..tables import Table, candidate_tables, plain_name, trials_as_stimuli
from ._nested import expecting, json_lines, refuse_columns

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


class JsPsychReader:
    """One row for each trial, with its gaze as a list of pixels and times in one cell."""

    def recognizes(self, source: Source) -> bool:
        """Look for the extension's field."""
        return _is_json(source) or _table(source) is not None

    def read(self, source: Source) -> Samples:
        """Make a recording of each trial that has gaze."""
        refuse_columns(source, source.options.columns.keys() - {"x", "y", "time", "label"})
        with expecting("jsPsych's data"):
            trials = _json_trials(source) if _is_json(source) else _csv_trials(source)
            trials = trials.rename(columns=plain_name)
            gaze = [_points(cell, at) for at, cell in enumerate(trials.get(_GAZE, []), 1)]
            rows = [(point["t"], point["x"], point["y"]) for points in gaze for point in points]
        if not rows:
            raise UnknownFormatError(f"None of its trials has gaze in {_GAZE}.")
        frame = pd.DataFrame(rows, columns=["time", "x", "y"], dtype=float)
        counts = list(map(len, gaze))
        for role, names in _descriptions(trials, source).items():
            frame[role] = pd.Categorical(names).repeat(counts)
        frame["segment"] = trials.index.repeat(counts)
        if "stimulus" in frame and frame["stimulus"].isna().all():
            del frame["stimulus"]
        return Samples(trials_as_stimuli(frame, source), "px", "ms")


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
                raise ValueError(f"It is truncated or damaged ({error}).") from error
            parts = [part for _, part in json_lines(source)]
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


def _descriptions(trials: pd.DataFrame, source: Source) -> dict[str, list[str | None]]:
    """Give each trial's observer, stimulus and whatever else is asked for."""
    usual = _USUAL_FIELDS.items()
    wanted = {role: name for role, names in usual for name in reversed(names) if name in trials}
    wanted |= {role: plain_name(name) for role, name in source.options.columns.items()}
    for role, name in wanted.items():
        if name not in trials:
            raise ValueError(f"It has no field {name!r} for {role}; it has {listing(trials, 20)}.")
    described = {role: list(map(_name, trials[name])) for role, name in wanted.items()}
    return {"trial": list(map(_name, trials.index)), **described}


def _name(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return None if pd.isna(value) or value == "null" else str(value).strip() or None
