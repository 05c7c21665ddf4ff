"""GazeBase (Griffith, Lohr, Abdulin and Komogortsev 2021) and GazeBaseVR (Lohr and others 2023)."""

from typing import ClassVar

import pandas as pd

from ...containers import Screen
from .._columns import lowered
from .._eyes import SIDES
from .._samples import Samples
from ..tables import USUAL_NAMES, Table, TableReader

_LABELS = {"1": "fixation", "2": "saccade", "-1": "blink", "0": None, "nan": None}
_SCREEN = Screen(1680, 1050, width_mm=474, height_mm=297, distance_mm=550)


class _RoundsReader(TableReader):
    """``S_2001_S1_TEX.csv`` is round 2, subject 001, sitting 1 and the task TEX."""

    unit = "deg"
    time_unit = "ms"
    file_name = (
        r"S_(?P<round>\d)(?P<observer>\d{3})_S(?P<sitting>\d)_(\d_)?(?P<stimulus>[a-z\d]+)\."
    )

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Name the session by both round and sitting."""
        samples = super().interpret(frame.drop(columns="target"), table, units)
        frame = samples.frame
        if "sitting" in frame:
            session = f"R{frame['round'].iloc[0]}S{frame.pop('sitting').iloc[0]}"
            frame["session"] = frame.get("session", session)
            frame["round"] = int(frame["round"].iloc[0])
        return samples


class GazeBaseReader(_RoundsReader):
    """The left eye at 1000 Hz, in degrees."""

    numbers: ClassVar = {
        "time": "n",
        "x": "x",
        "y": "y",
        "valid": "val",
        "target": ("x t", "d p"),
    }
    text: ClassVar = {**USUAL_NAMES, "label": "lab"}
    required = ("time", "x", "y", "valid", "target")

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take ``val`` 0 as valid, and name the labels."""
        frame["valid"] = frame["valid"] == 0
        if "label" in frame:
            codes = {f"{code}{end}": name for code, name in _LABELS.items() for end in ("", ".0")}
            frame["label"] = lowered(frame["label"], codes)
        samples = super().interpret(frame, table, units)
        samples.screen = _SCREEN
        return samples


class GazeBaseVrReader(_RoundsReader):
    """Both eyes and their combined gaze at 250 Hz, in degrees."""

    numbers: ClassVar = {
        "time": "n",
        **{axis: axis for axis in "xy"},
        **{f"{side}_{axis}": side[0] + axis for side in SIDES for axis in "xy"},
        "target": ("x t", "clx"),
    }
    text: ClassVar = {**USUAL_NAMES}
    required = ("time", "x", "left_x", "right_x", "target")
