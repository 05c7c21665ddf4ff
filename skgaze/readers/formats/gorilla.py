"""Webcam gaze from the Gorilla experiment builder."""

from typing import ClassVar

import pandas as pd

from ..._text import counted, listing
from .._columns import lowered
from .._samples import Samples
from ..tables import Table, TableReader

_NORMALIZED = "(?P<unit>normali[sz]ed)"


class GorillaReader(TableReader):
    """One file for each trial. Its rows of screens and zones are no samples."""

    numbers: ClassVar = {
        "time": ("time stamp", "(time )?elapsed"),
        **{
            axis: (
                f"{axis} pred|predicted gaze {axis}",
                f"({axis} pred|predicted gaze {axis}) {_NORMALIZED}",
            )
            for axis in "xy"
        },
    }
    text: ClassVar = {
        "type": "type",
        "observer": ("participant( private)? id", "participant public id", "subject"),
        "trial": ("spreadsheet row", "trial( number)?"),
        "screen_index": "screen index",
    }
    required = ("time", "x", "y", "type")
    sample_rows: ClassVar = {"type": ("prediction",)}
    unit = "px"
    time_unit = "ms"

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Say so if rows with a position are left out. Screens and zones have none, or 0/0."""
        kinds = lowered(frame["type"])
        others = kinds[(kinds != "prediction") & frame[["x", "y"]].fillna(0).any(axis=1)]
        if len(others):
            table.source.notes.append(
                f"Only rows of the type prediction are samples, which leaves out "
                f"{counted(len(others), 'row')} with a position, of the type "
                f"{listing(map(str, others.unique()))}."
            )
        return super().interpret(frame, table, units)
