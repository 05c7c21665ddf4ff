"""Logs: tables with messages, reports and further headers between their rows."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ...containers import Screen
from .._samples import Samples
from .._source import Source
from ..tables import Table, TableReader, plain_name, refuse_cut_line, split
from ._messages import name_stimuli

_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?")
_RESOLUTION = re.compile(r"(?:display|recording) resolution:\W*(\d+) ?x ?(\d+)", re.IGNORECASE)
_TRIAL_START = re.compile(r"start_trial\b", re.IGNORECASE)  # As OpenSesame sends it.


class Message(NamedTuple):
    """A message, with its time as it is written."""

    time: str
    text: str
    on_sample: bool = False  # Whether its row is a sample too.


def is_number(cell: str) -> bool:
    """Tell a timestamp from the first word of a report."""
    return bool(_NUMBER.fullmatch(cell))


def stated_screen(lines: Iterable[str]) -> Screen | None:
    """Find the resolution in a log's opening report."""
    match = next(filter(None, map(_RESOLUTION.search, lines)), None)
    return Screen(int(match[1]), int(match[2])) if match else None


class LogReader(TableReader):
    """A table format whose `sort` tells the samples from the other lines."""

    # Whether each header begins a trial, or only a stretch with a clock of its own.
    blocks_are_trials: ClassVar[bool] = False

    def sort(self, cells: list[str], table: Table) -> Message | bool:
        """Give a row's message, or else whether it is a sample."""
        raise NotImplementedError

    def read(self, source: Source) -> Samples:
        """Load the samples as a table of their own, and give them their block and trial."""
        table = self._table(source)
        # Messages are written in any encoding, and that must not stop the samples.
        with source.text(errors="backslashreplace") as stream:
            lines = stream.read().split("\n")
        headers, messages = self._blank_all_but_samples(lines, table)
        blanked = replace(source, _sheet_text="\n".join(lines), _memo={})
        columns = self.locate(table)
        positions = {role: column.position for role, column in columns.items()}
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
            name_stimuli(frame, said, source.options, source.notes)
        if starts:
            frame["trial"] = frame["trial"].astype(str).astype("category")
        samples = self.interpret(frame, table, {role: unit for role, (_, unit) in columns.items()})
        return replace(samples, screen=stated_screen(source.lines))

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
                if row == len(lines) - 1 and is_number(kind.text):
                    refuse_cut_line(f"{separator.join(table.header)}\n{lines[row]}", separator)
                messages[row + 1] = kind
                if kind.on_sample:
                    continue
            elif list(map(plain_name, cells[:3])) == table.names[:3]:
                headers.append(row + 1)
            elif 2 * sum(map(is_number, cells)) > len(table.header):
                raise ValueError(f"Line {row + 1} is a damaged sample: {lines[row][:60]!r}.")
            lines[row] = ""
        return headers, messages
