"""Data exports of Tobii Pro Lab, and of Tobii Studio 2 and 3."""

import re
from typing import ClassVar

import pandas as pd

from ..containers import Screen
from ._cells import as_flags, lowered
from ._eyes import SIDES
from ._samples import Samples
from ._table import Table, only_rows
from ._table_reader import TIME_UNIT, TableReader, has_gaze

_PIXELS = "( (dacs|adcs)? px)?"
_OWN_COLUMN = re.compile("(recording|eye_?tracker|micro_?second)_?timestamp|validity_?(left|right)")
# Studio's codes 2 to 4 mean an uncertain or a lost eye.
_VALID, _INVALID = ("valid", "0", "1"), ("invalid", "2", "3", "4")
_LONGEST_INTERVAL_MS = 200  # And the shortest, at 1200 Hz, is 833 microseconds.


class TobiiReader(TableReader):
    """One row per sample, with rows of events and other sensors among them."""

    numbers: ClassVar = {
        "time": (
            f"eye tracker timestamp{TIME_UNIT}",
            "micro second timestamp",
            f"recording timestamp{TIME_UNIT}",
            f"timestamp{TIME_UNIT}",
        ),
        **{axis: f"gaze point {axis}{_PIXELS}" for axis in "xy"},
        **{
            f"{side}_{axis}": f"gaze point ({side} {axis}|{axis} {side}){_PIXELS}"
            for side in SIDES
            for axis in "xy"
        },
        "width": "recording resolution width( px)?",
        "height": "recording resolution height( px)?",
    }
    text: ClassVar = {
        "observer": ("participant name", "participant"),
        "session": "recording name",
        "stimulus": ("presented stimulus name", "(presented )?media name", "stimuli name"),
        "label": "eye movement type|gaze event type",
        **{f"{side}_valid": f"validity {side}" for side in SIDES},
        "sensor": "sensor",
        "event": "(studio )?event",
        "resolution": "recording resolution",
    }

    def _is_header(self, table: Table) -> bool:
        # A tidy table may have a timestamp and a gaze point too.
        return super()._is_header(table) and any(map(_OWN_COLUMN.match, table.names))

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Keep the eye tracker's rows, and apply its validity codes."""
        flags = [f"{side}_valid" for side in SIDES if f"{side}_valid" in frame]
        if "sensor" in frame:
            frame = only_rows(frame, has_gaze(frame) | (lowered(frame["sensor"]) == "eye tracker"))
        elif flags:
            frame = only_rows(frame, frame[flags].notna().any(axis=1))
        elif "event" in frame:
            frame = only_rows(frame, frame["event"].isna())
        for flag in flags:
            frame[flag] = as_flags(frame[flag], _VALID, _INVALID)
        if len(flags) == len(SIDES):
            frame["valid"] = frame[flags].any(axis=1)
        if "label" in frame:
            frame["label"] = lowered(frame["label"], {"eyesnotfound": None})
        for role, name in (("observer", "participant"), ("session", "recording_name")):
            if role not in frame and name in table.preamble:
                frame[role] = table.preamble[name]
        screen = _screen(frame, table)
        spent = ["sensor", "event", "width", "height", "resolution"]
        time_unit = units["time"] or _time_unit(frame["time"])
        return Samples(frame.drop(columns=spent, errors="ignore"), "px", time_unit, screen)


def _time_unit(time: pd.Series) -> str:
    """Tell milliseconds from microseconds, which Pro Lab exports under the same heading."""
    return "us" if time.diff().median() > _LONGEST_INTERVAL_MS else "ms"


def _screen(frame: pd.DataFrame, table: Table) -> Screen | None:
    if {"width", "height"} <= set(frame):
        sizes = frame[["width", "height"]].dropna().drop_duplicates().to_numpy(int).tolist()
    else:
        stated = table.preamble.get("recording_resolution", "")
        texts = frame["resolution"].dropna().unique() if "resolution" in frame else [stated]
        sizes = [list(map(int, re.findall(r"\d+", text))) for text in texts]
    sizes = [size for size in sizes if len(size) == 2 and all(size)]
    if len(sizes) > 1:
        raise ValueError("Its recordings differ in resolution. Export them to separate files.")
    return Screen(*sizes[0]) if sizes else None
