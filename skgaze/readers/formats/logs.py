"""Logs with messages between their samples: of PyGaze, psychopy_tobii_controller and EyeTribe."""

import re
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ...containers import Screen
from .._gaze import SIDES
from .._samples import Samples
from .._source import Source
from .._table import Table, plain_name, refuse_cut_line, split
from .._table_reader import TableReader, eye_columns, gaze_columns
from ._shared import expecting, json_lines, name_stimuli, refuse_columns
from .psychopy import from_window

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?")
_RESOLUTION = re.compile(r"(?:display|recording) resolution:\W*(\d+) ?x ?(\d+)", re.IGNORECASE)
_TRIAL_START = re.compile(r"start_trial\b", re.IGNORECASE)  # As OpenSesame sends it.
_WINDOW_UNIT = re.compile(r"\W*psychopy\W+units\W+(\w+)", re.IGNORECASE)
_LEFT_RAW = re.compile(r"l[\W_]*raw[\W_]*x", re.IGNORECASE)
_FRAME_LINE = re.compile(r'\s*\{(?=.*"category": ?"tracker")(?=.*"frame": ?\{)')


class Message(NamedTuple):
    """A message, with its time as it is written."""

    time: str
    text: str
    on_sample: bool = False  # Whether its row is a sample too.


class LogReader(TableReader):
    """A table format whose `sort` tells the samples from the other lines."""

    # Whether each header begins a trial, or only a stretch with a clock of its own.
    blocks_are_trials: ClassVar[bool] = False
    time_unit = "ms"

    def sort(self, cells: list[str], table: Table) -> Message | bool:
        """Give a row's message, or else whether it is a sample."""
        raise NotImplementedError

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take the screen from the opening report."""
        samples = super().interpret(frame, table, units)
        if match := next(filter(None, map(_RESOLUTION.search, table.source.lines)), None):
            samples.screen = Screen(int(match[1]), int(match[2]))
        return samples

    def _load(self, table: Table, positions: dict[str, int]) -> pd.DataFrame:
        """Load the samples as a table of their own, and give them their block and trial."""
        source = table.source
        # Messages are written in any encoding, and that must not stop the samples.
        with source.text(errors="backslashreplace") as stream:
            lines = stream.read().split("\n")
        headers, messages = self._blank_all_but_samples(lines, table)
        blanked = replace(source, _sheet_text="\n".join(lines), _memo={})
        frame = replace(table, source=blanked).load(positions, self.numbers)
        if headers:
            frame["segment"] = np.searchsorted(headers, frame.index)
        starts = [0, *headers]
        if not self.blocks_are_trials:
            starts = [line for line, said in messages.items() if _TRIAL_START.match(said.text)]
        if starts:
            frame["trial"] = np.searchsorted(starts, frame.index)
        if source.options.stimulus_message:
            said = pd.DataFrame(messages.values(), list(messages), list(Message._fields))
            said["time"] = pd.to_numeric(said["time"].str.replace(",", "."), errors="coerce")
            # EyeTribe's messages have no time until the first sample has set the clock.
            following = frame["time"].reindex(said.index, method="bfill")
            said["time"] = said["time"].fillna(following)
            said["trial"] = np.searchsorted(starts, said.index, "right")
            said["segment"] = np.searchsorted(headers, said.index)
            name_stimuli(frame, said, source.options)
        if starts:
            frame["trial"] = frame["trial"].astype(str).astype("category")
        return frame

    def _blank_all_but_samples(
        self, lines: list[str], table: Table
    ) -> tuple[list[int], dict[int, Message]]:
        """Give the numbers of the later headers' lines, and the messages by theirs."""
        headers, messages = [], {}
        separator = table.separator or ","
        for row in range(table.first_row, len(lines)):
            cells = split(lines[row], separator)
            if not any(cells):
                continue
            kind = self.sort(cells, table)
            if kind is True:
                continue
            if isinstance(kind, Message):
                if row == len(lines) - 1 and _NUMBER.fullmatch(kind.text):
                    refuse_cut_line(f"{separator.join(table.header)}\n{lines[row]}", separator)
                messages[row + 1] = kind
                if kind.on_sample:
                    continue
            elif list(map(plain_name, cells[:3])) == table.names[:3]:
                headers.append(row + 1)
            elif 2 * len([*filter(_NUMBER.fullmatch, cells)]) > len(table.header):
                raise ValueError(f"Line {row + 1} is a damaged sample: {lines[row][:60]!r}.")
            lines[row] = ""
        return headers, messages


class _TobiiLog(LogReader):
    """A header for each stretch of recording, with events among the samples or below them."""

    numbers: ClassVar = {
        "time": "time stamp",
        **gaze_columns("gaze point {axis}"),
        **eye_columns("gaze point {axis} {side}"),
        **{f"{side}_code": f"validity {side}" for side in SIDES},
    }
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
        if not _NUMBER.fullmatch(cells[0]):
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
        word = next((match[1] for match in map(_WINDOW_UNIT.match, source.lines) if match), "")
        return from_window(super().read(source), source, word)


class EyeTribeReader(LogReader):
    """PyGaze's table. The raw gaze is read, since the averaged one is smoothed over time."""

    numbers: ClassVar = {
        "time": "time",
        "valid": "state",
        **gaze_columns("raw {axis}"),
        **eye_columns("{side[0]} raw {axis}"),
    }
    required = ("time", "valid", "x", "left_x")
    unit = "px"

    def recognizes(self, source: Source) -> bool:
        """Spare EyeLink's files, which come next, the search for a header."""
        return any(map(_LEFT_RAW.search, source.lines)) and super().recognizes(source)

    def sort(self, cells: list[str], table: Table) -> Message | bool:
        """Tell samples from the rows of MSG, a date, a time and a text."""
        if cells[0].upper() != "MSG":
            return any(map(_NUMBER.fullmatch, cells))
        _, _, time, *words = [*cells, "", ""]
        return Message(time, " ".join(words).strip())

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        """Read the lowest bit. The others say that the eyes or the face are found, or lost."""
        return codes % 2 == 1


class EyeTribeJsonReader:
    """The server's replies, one on each line. Those without a frame are no samples."""

    def recognizes(self, source: Source) -> bool:
        """Look for a reply with a frame."""
        return any(map(_FRAME_LINE.match, source.lines))

    def read(self, source: Source) -> Samples:
        """Read the raw gaze of both eyes together, and of each."""
        refuse_columns(source)
        rows = []
        with expecting("a recording of the EyeTribe server"):
            for reply in json_lines(source):
                if sample := reply.get("values", {}).get("frame"):
                    eyes = (sample, sample["lefteye"], sample["righteye"])
                    gaze = (eye["raw"][axis] for eye in eyes for axis in "xy")
                    rows.append((sample["time"], sample["state"] % 2, *gaze))
        columns = ["time", "valid", "x", "y", "left_x", "left_y", "right_x", "right_y"]
        return Samples(pd.DataFrame(rows, columns=columns, dtype=float), "px", "ms")
