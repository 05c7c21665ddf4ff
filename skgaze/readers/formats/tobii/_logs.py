"""The Tobii logs of PyGaze and of psychopy_tobii_controller, which have a common ancestor."""

from dataclasses import replace
from typing import ClassVar

import pandas as pd

from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source
from ...tables import Table
from .._logs import LogReader, Message, is_number, stated_screen
from .._psychopy import from_window


def _is_old(table: Table) -> bool:
    """Tell the grades 0 to 4 from the later flag, which came with the columns of the pupil."""
    return not any(name.startswith("pupil") for name in table.names)


class _TobiiLog(LogReader):
    """A header for each stretch of recording, with events among the samples or below them."""

    numbers: ClassVar = {
        "time": "time stamp",
        **{axis: f"gaze point {axis}" for axis in "xy"},
        **{f"{side}_{axis}": f"gaze point {axis} {side}" for side in SIDES for axis in "xy"},
        **{f"{side}_code": f"validity {side}" for side in SIDES},
    }
    time_unit = "ms"
    # What stands above the first header, in lower case.
    opening: ClassVar[str]

    def recognizes(self, source: Source) -> bool:
        """Ask for the log's own opening, since Tobii Studio 2 has the same columns."""
        opened = any(line.lstrip('" ').lower().startswith(self.opening) for line in source.lines)
        return opened and super().recognizes(source)

    def sort(self, cells: list[str], table: Table) -> Message | bool:
        """Tell samples from events, whose rows are short or have an interpolated position."""
        if not is_number(cells[0]):
            return False
        event = table.names.index("event") if "event" in table.names else len(cells)
        if event < len(cells) and cells[event]:
            return Message(cells[0], cells[event])
        if not any(cells[2:]) and any(cells[1:2]):
            return Message(cells[0], cells[1])
        return True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the validity codes."""
        for side in SIDES:
            if f"{side}_code" in frame:
                code = frame.pop(f"{side}_code")
                frame[f"{side}_valid"] = code <= 1 if _is_old(table) else code == 1
        if {"left_valid", "right_valid"} <= set(frame):
            frame["valid"] = frame["left_valid"] | frame["right_valid"]
        return super().interpret(frame, table, units)


class PyGazeTobiiReader(_TobiiLog):
    """``*_TOBII_output.tsv``, in pixels from the top left."""

    opening = "pygaze initiation report"
    unit = "px"

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Leave out an old log's combined gaze, which is in fractions, or even their sum."""
        if _is_old(table) and table.source.options.x is None:
            frame = frame.drop(columns=["x", "y"], errors="ignore")
        return super().interpret(frame, table, units)


class TobiiControllerReader(_TobiiLog):
    """One block for each trial, in the units of the PsychoPy window."""

    opening = "session start"
    blocks_are_trials = True

    def read(self, source: Source) -> Samples:
        """Read the log, and count its positions from the top left."""
        samples = super().read(source)
        screen = source.options.screen or stated_screen(source.lines)
        return replace(samples, unit=from_window(samples.frame, source, screen))
