"""Gaze dictionaries of the Tobii Pro SDK, saved as a table."""

from typing import ClassVar

import pandas as pd

from ..._columns import as_vectors
from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source
from ...tables import Table, TableReader
from ..tidy import TidyReader


class TobiiSdkReader(TableReader):
    """Each eye in fractions of the display: as one cell ``(x, y)``, or as two columns."""

    numbers: ClassVar = {
        "time": ("device time stamp", "system time stamp"),
        **{
            f"{side}_{axis}": f"{side} gaze point on display area {axis}"
            for side in SIDES
            for axis in "xy"
        },
    }
    text: ClassVar = {
        **{f"{side}_point": f"{side} gaze point on display area" for side in SIDES},
        **{f"{side}_valid": f"{side} gaze point valid(ity)?" for side in SIDES},
        **{role: TidyReader.text[role] for role in ("observer", "stimulus", "session", "trial")},
    }
    required = ("time", "left_x|right_x|left_point|right_point")
    unit = "normalized"
    time_unit = "us"

    def recognizes(self, source: Source) -> bool:
        """Leave columns of the user's choice, which may hold pixels, to the tidy reader."""
        return source.options.x is None and super().recognizes(source)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take the pairs apart."""
        for side in SIDES:
            if f"{side}_point" in frame:
                frame[[f"{side}_x", f"{side}_y"]] = as_vectors(frame.pop(f"{side}_point"), 2)
        return super().interpret(frame, table, units)
