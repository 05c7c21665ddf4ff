"""Gazepoint Analysis's ``all_gaze.csv``, and logs of the Open Gaze API."""

from typing import ClassVar

import pandas as pd

from ..._warnings import warn
from .._gaze import LABELS, SIDES
from .._samples import Samples
from .._source import UnknownFormatError
from .._table import Table
from .._table_reader import TableReader, event_labels, eye_columns, gaze_columns
from ._shared import use_message_column

_SHORTEST_FIXATION_S = 0.05


class GazepointReader(TableReader):
    """The best point of gaze (BPOG), in fractions of the screen."""

    numbers: ClassVar = {
        "time": r"time(_\d.*)?",
        **gaze_columns("bpog{axis}"),
        "valid": "bpogv",
        **eye_columns("{side[0]}pog{axis}"),
        **{f"{side}_valid": (f"{side[0]}pogv", f"{side[0]}pv") for side in SIDES},
        "fixating": "fpogv",
        "fixation": "fpogid",
        "blink": "bkid",
    }
    text: ClassVar = {
        "stimulus": "media name",
        "trial": "media id",
        "message": ("user", "user data"),
    }
    unit, time_unit = "normalized", "s"
    file_name = r"(?P<observer>.+)_all_gaze\."

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        return codes == 1

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Label the events, and refuse the table of fixations, which has the same columns."""
        one_row_each = "fixation" in frame and (frame.pop("fixation").diff() != 0).all()
        if one_row_each and frame["time"].diff().median() > _SHORTEST_FIXATION_S:
            raise UnknownFormatError(
                "It is a report of fixations, and gaze samples are needed. Read the file "
                "all_gaze.csv of the same export."
            )
        blink = frame.pop("blink") > 0 if "blink" in frame else False
        if "fixating" in frame:
            labels = event_labels(frame.pop("fixating") == 1, blink)
            for name in LABELS:
                frame[name] = frame.get("label", labels)
        use_message_column(frame, table.source.options)
        if "stimulus" not in frame:
            frame = frame.rename(columns={"trial": "stimulus"})
        return super().interpret(frame, table, units)


class GazepointFixationPointReader(GazepointReader):
    """Samples with only the point of the current fixation (FPOG), which Gazepoint filters."""

    numbers: ClassVar = {
        **{role: GazepointReader.numbers[role] for role in ("time", "fixation")},
        **gaze_columns("fpog{axis}"),
        "valid": "fpogv",
    }
    required = ("time", "x", "fixation|valid")
    _has_fixed_gaze = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Read as the best point of gaze is read, and say what these samples lack."""
        samples = super().interpret(frame, table, units)
        warn(
            "fixation_points_only",
            "It has only FPOGX and FPOGY, which are smoothed within fixations and invalid between "
            "them, so saccades cannot be measured. Export BPOGX and BPOGY too.",
        )
        return samples
