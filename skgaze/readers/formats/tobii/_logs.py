"""The Tobii logs of PyGaze and of psychopy_tobii_controller, which have a common ancestor."""

import re
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source
from ...tables import Table
from .._logs import LogReader, Message, is_number, stated_screen
from .._psychopy import from_window

_WINDOW_UNIT = re.compile(r"\W*psychopy\W+units\W+(\w+)", re.IGNORECASE)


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
        starts = (line.lstrip('" ').lower() for line in source.lines)
        return super().recognizes(source) and any(s.startswith(self.opening) for s in starts)

    def is_old(self, frame: pd.DataFrame, table: Table) -> bool:
        """Tell the grades 0 to 4 from the later flag, which came with the columns of the pupil."""
        graded = bool((frame.filter(regex="_code$") > 1).any(axis=None))
        return graded or not any(name.startswith("pupil") for name in table.names)

    def sort(self, cells: list[str], table: Table) -> Message | bool:
        """Tell samples from events, whose rows are short or have an interpolated position."""
        if not is_number(cells[0]):
            return False
        event = table.names.index("event") if "event" in table.names else len(cells)
        if event < len(cells) and cells[event]:
            # psychopy_tobii_infant attaches an event to a real sample.
            attached = event > 1 and "pupilvalidityleft" in table.names and any(cells[1:event])
            return Message(cells[0], cells[event], attached)
        # Where a laboratory has added columns, an event's text lies under another name.
        if cells.count("") == len(cells) - 2:
            return Message(cells[0], "".join(cells[1:]))
        return True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the validity codes."""
        old = self.is_old(frame, table)
        for side in SIDES:
            if f"{side}_code" in frame:
                code = frame.pop(f"{side}_code")
                frame[f"{side}_valid"] = code <= 1 if old else code == 1
        if {"left_valid", "right_valid"} <= set(frame):
            frame["valid"] = frame["left_valid"] | frame["right_valid"]
        return super().interpret(frame, table, units)


class PyGazeTobiiReader(_TobiiLog):
    """``*_TOBII_output.tsv``, in pixels from the top left."""

    opening = "pygaze initiation report"
    unit = "px"

    def is_old(self, frame: pd.DataFrame, table: Table) -> bool:
        """Go by the place of the events too, since laboratories have added pupils to old logs."""
        names = table.names
        behind = "event" in names and "validityleft" in names[: names.index("event")]
        return behind or super().is_old(frame, table)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Leave out an old log's combined gaze, which is in fractions, or even their sum."""
        if self.is_old(frame, table) and table.source.options.x is None:
            frame = frame.drop(columns=["x", "y"], errors="ignore")
        return super().interpret(frame, table, units)


class TobiiControllerReader(_TobiiLog):
    """One block for each trial, in the window's unit, which psychopy_tobii_infant states."""

    opening = "session start"
    blocks_are_trials = True

    def read(self, source: Source) -> Samples:
        """Read the log, and count its positions from the top left."""
        samples = super().read(source)
        screen = source.options.screen or stated_screen(source.lines)
        word = next((match[1] for match in map(_WINDOW_UNIT.match, source.lines) if match), "")
        return replace(samples, unit=from_window(samples.frame, source, screen, word))
