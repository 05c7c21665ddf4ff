"""Sample reports of SR Research's EyeLink Data Viewer."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from .._eyes import SIDES
from .._samples import Samples
from ..tables import Table, event_labels
from ._messages import use_message_column
from .tidy import TidyReader

_EYES = {"": "average", "left_": "left", "right_": "right"}
_OWN_COLUMNS = {"recording_session_label", "sample_index", "sample_message"}


class DataViewerReader(TidyReader):
    """A tidy table in pixels, whose trial variables become metadata."""

    numbers: ClassVar = {
        "time": ("timestamp", "time"),
        **{f"{ours}{axis}": f"{eye}_gaze_{axis}" for ours, eye in _EYES.items() for axis in "xy"},
        **{
            f"{ours}in_{event}": f"{eye}_in_{event}"
            for ours, eye in _EYES.items()
            for event in ("saccade", "blink")
        },
    }
    text: ClassVar = {**TidyReader.text, "message": "sample message"}

    def _is_header(self, table: Table) -> bool:
        own = _OWN_COLUMNS.intersection(table.names)
        own |= {"AVERAGE_GAZE_X", "LEFT_GAZE_X", "RIGHT_GAZE_X"}.intersection(table.header)
        named = any(f"{eye}_gaze_x" in table.names for eye in _EYES.values())
        return named and bool(own) and super()._is_header(table)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Label the events, and leave out an eye that was not tracked."""
        use_message_column(frame, table.source.options, table.source.notes)
        for eye in _EYES:
            saccade, blink = (
                frame.pop(name) == 1 if name in frame else None
                for name in (f"{eye}in_saccade", f"{eye}in_blink")
            )
            if saccade is not None and f"{eye}label" not in frame:
                frame[f"{eye}label"] = event_labels(~saccade, blink if blink is not None else False)
        if any(f"{side}_label" in frame for side in SIDES):
            for name in {f"{side}_label" for side in SIDES} - {*frame}:
                frame[name] = pd.Categorical.from_codes(np.full(len(frame), -1), ["fixation"])
        untracked = [eye for eye in _EYES if f"{eye}x" in frame and frame[f"{eye}x"].isna().all()]
        if any(f"{eye}x" in frame for eye in _EYES if eye not in untracked):
            spent = [eye + name for eye in untracked for name in ("x", "y", "label")]
            frame = frame.drop(columns=spent, errors="ignore")
        samples = super().interpret(frame, table, units)
        return samples if table.source.options.x else replace(samples, unit="px")
