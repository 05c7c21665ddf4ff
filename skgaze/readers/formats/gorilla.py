"""Webcam gaze from the Gorilla experiment builder."""

from typing import ClassVar

from ..tables import TableReader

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
