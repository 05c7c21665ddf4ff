"""The ``.gazedata`` files of the E-Prime Extensions for Tobii."""

from typing import ClassVar

import pandas as pd

from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source
from ...tables import Table, TableReader, only_rows

_FIRST_DOUBTFUL_CODE = 2


class EPrimeReader(TableReader):
    """Each eye in fractions of the screen, with the attributes that the experiment logs."""

    numbers: ClassVar = {
        "time": ("tet time", "rt time micro", "rt time"),
        **{
            f"{side}_{axis}": f"({axis} gaze pos|gaze point position display {axis}) {side} eye"
            for side in SIDES
            for axis in "xy"
        },
        # The old extension grades an eye from 0, certain, to 4, lost. The new one has a flag.
        **{f"{side}_doubt": f"validity {side} eye" for side in SIDES},
    }
    text: ClassVar = {
        "observer": "subject",
        "session": "session",
        "stimulus": "stimulus",
        "trial": ("trial( id)?", "running sample"),
        **{f"{side}_valid": f"gaze point validity {side} eye" for side in SIDES},
    }
    unit = "normalized"
    time_unit = "ms"

    def recognizes(self, source: Source) -> bool:
        """Leave columns of the user's choice, such as the cursor's pixels, to the tidy reader."""
        return source.options.x is None and super().recognizes(source)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the old grades, and tell the clock's unit from its name."""
        frame = only_rows(frame, frame.filter(list(self.numbers)).notna().any(axis=1))
        for side in SIDES:
            if f"{side}_doubt" in frame:
                lost = frame.pop(f"{side}_doubt") >= _FIRST_DOUBTFUL_CODE
                frame[f"{side}_x"] = frame[f"{side}_x"].mask(lost)
        if table.names[self.locate(table)["time"].position].endswith("micro"):
            units = units | {"time": "us"}
        return super().interpret(frame, table, units)
