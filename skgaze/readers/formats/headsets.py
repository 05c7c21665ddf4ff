"""Headsets that log the gaze as a direction, which is read as azimuth and elevation in degrees."""

from typing import ClassVar

import pandas as pd

from .._eyes import SIDES
from .._samples import Samples
from .._units import directions_to_degrees
from ..tables import TIME_UNIT, USUAL_NAMES, Table, TableReader

_PREFIXES = ("", "left_", "right_")


class _DirectionReader(TableReader):
    text: ClassVar = {**USUAL_NAMES}
    unit = "deg"

    def is_valid(self, code: pd.Series) -> pd.Series:
        """Read the headset's status codes."""
        raise NotImplementedError

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the codes, and convert each direction."""
        for prefix in _PREFIXES:
            if f"{prefix}valid" in frame:
                frame[f"{prefix}valid"] = self.is_valid(frame[f"{prefix}valid"])
            if f"{prefix}x" in frame and f"{prefix}z" in frame:
                directions_to_degrees(frame, prefix)
        return super().interpret(frame, table, units)

    def _is_header(self, table: Table) -> bool:
        # Other columns that the user names, such as those of the video, are no direction.
        return "x" not in table.source.options.columns and super()._is_header(table)


class VarjoReader(_DirectionReader):
    """The gaze log of Varjo Base."""

    numbers: ClassVar = {
        "time": "raw timestamp",
        **{
            prefix + axis: f"{prefix or 'gaze_'}forward {axis}"
            for prefix in _PREFIXES
            for axis in "xyz"
        },
        **{f"{prefix}valid": f"{prefix}status" for prefix in _PREFIXES},
    }
    required = ("time", "x", "y", "z")
    time_unit = "ns"

    def is_valid(self, code: pd.Series) -> pd.Series:
        """Lose the status 0, for no eye, and 1, for an eye that is seen but not tracked."""
        return code >= 2


class ViveReader(_DirectionReader):
    """A log of the HTC Vive Pro Eye, with a direction for each eye."""

    numbers: ClassVar = {
        "time": (f"time{TIME_UNIT}", f"time stamp{TIME_UNIT}"),
        **{
            f"{side}_{axis}": f"gaze direct(ion)? {side[0]} {axis}"
            for side in SIDES
            for axis in "xyz"
        },
        **{f"{side}_valid": f"eye valid {side[0]}" for side in SIDES},
    }
    required = ("time", "left_z|right_z", "left_valid|right_valid")

    def is_valid(self, code: pd.Series) -> pd.Series:
        """Take only 31, in which every validity bit is set."""
        return code == 31
