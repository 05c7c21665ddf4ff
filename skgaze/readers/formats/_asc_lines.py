"""Split an EyeLink ASC file into sample numbers and the few lines between them.

pandas parses the runs of samples, a chunk at a time, so that Python touches only the other lines.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby, pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._cells import MISSING
from .._source import Source
from .._table import refuse_cut_line

Lines = list[tuple[int, str]]  # Each with the number of samples before it.

_CHUNK_CHARACTERS = 1 << 21
_VALUE = r"(?:[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?|\.|-|(?i:nan?|n/a))"
SAMPLE_LINE = re.compile(rf"\d[\d.,]*(?:[ \t]+{_VALUE}(?=\s|$)){{2,}}")
_OTHER_LINES = re.compile(r"(\n(?![0-9]).*(?:\n(?![0-9]).*)*)")
_REST_OF_MESSAGE = re.compile(rf"(\n(?!{SAMPLE_LINE.pattern}).*)+")
# A later line of a message may begin with one of these words too.
_KEYWORD = re.compile(r"\n((?:MSG|START|END|PRESCALER)[ \t]+\d.*|SAMPLES[ \t]+[A-Z]{3}.*)")
_LONGEST_DELAY_MS = 5000  # By which a message may be written ahead of the samples.
_EVENT = re.compile(r"\nE(FIX|SACC|BLINK)\s+([LR])\s+([\d.]+)\s+([\d.]+)")
_ONE_EYE_FLAGS = ["".join(flags) for flags in product(".I", ".C", ".R")]
_LOST = [".", "   ."]  # As edf2asc writes it. Each further spelling would slow pandas down.
_TWO_EYE_VALUES = 7  # Time, and position and pupil of each eye.


class AscContent:
    """The samples, the events, and each message or block mark with the samples before it."""

    def __init__(self) -> None:
        self.lines: Lines = []
        self.events: list[tuple[str, ...]] = []
        self.n_samples = 0
        self._in_message, self._may_have_two_eyes = False, True
        self._two_eyes: bool | None = None  # None until a block's first sample.

    def scan(self, source: Source) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Give the rows time, left x and y, right x and y, and which samples have two eyes."""
        parts, kinds = [np.empty((5, 0))], [np.empty(0, bool)]
        for chunk in _chunks(source):
            for kind, runs in groupby(self._runs(chunk), key=lambda run: run[0]):
                text = "".join(samples for _, samples in runs)
                try:
                    parts.append(_parse(text, kind))
                except ValueError:
                    tidy = (_tidied(line, source) for line in text.split("\n")[1:])
                    parts.append(_parse("\n".join(tidy), kind))
                kinds.append(np.full(parts[-1].shape[1], kind))
        values, two_eyes = np.concatenate(parts, axis=1), np.concatenate(kinds)
        if len(quoted := self._lines_of_messages(values[0])):
            self.lines = [(row - int(quoted.searchsorted(row)), text) for row, text in self.lines]
            values, two_eyes = np.delete(values, quoted, axis=1), np.delete(two_eyes, quoted)
        return values, two_eyes

    def _runs(self, chunk: str) -> Iterator[tuple[bool, str]]:
        """Note the other lines, and give each run of samples with whether it has two eyes."""
        pieces = ["", *_OTHER_LINES.split(f"\n{chunk}")]
        for others, samples in zip(pieces[::2], pieces[1::2], strict=True):
            self.events += _EVENT.findall(others)
            for line in _KEYWORD.findall(others):
                self.lines.append((self.n_samples, line.rstrip()))
                self._in_message |= line.startswith("MSG")
                if line.startswith(("START", "SAMPLES")):
                    self._may_have_two_eyes = "LEFT" in line and "RIGHT" in line
                    self._two_eyes = None
            if self._in_message and (rest := _REST_OF_MESSAGE.match(samples)):
                samples = samples[rest.end() :]
            if samples:
                if self._two_eyes is None:
                    first = samples.split("\n", 2)[1]
                    self._two_eyes = self._may_have_two_eyes and _has_two_eyes(first)
                self._in_message = False
                self.n_samples += samples.count("\n")
                yield self._two_eyes, samples

    def _lines_of_messages(self, time: NDArray[np.float64]) -> NDArray[np.intp]:
        """Find the rows of numbers that continue a message: outside a block, or out of its time."""
        marks = [text for _, text in self.lines if text.startswith(("START", "END"))]
        outside = bool(marks) and marks[0].startswith("START")
        quoted: list[int] = []
        for (start, text), (stop, _) in pairwise([*self.lines, (self.n_samples, "")]):
            if text.startswith(("START", "END")):
                outside = text.startswith("END")
            elif start < stop and text.startswith("MSG"):
                sent = float(re.split(r"\D+", text, maxsplit=2)[1])
                if outside:
                    quoted += range(start, stop)
                elif time[start] < sent - _LONGEST_DELAY_MS:
                    # If none is in time, it is the message that has another clock.
                    in_time = time[start:stop] >= sent - _LONGEST_DELAY_MS
                    resumed = stop < len(time) and time[stop] >= sent - _LONGEST_DELAY_MS
                    quoted += range(start, start + np.append(in_time, resumed).argmax())
        return np.array(quoted, np.intp)


def _chunks(source: Source) -> Iterator[str]:
    """Give whole lines, and refuse a file that stops inside a sample."""
    ending = ""
    # Experiment software writes messages in any encoding, and that must not stop the samples.
    with source.text(errors="backslashreplace") as stream:
        while chunk := stream.read(_CHUNK_CHARACTERS) + stream.readline():
            ending = ending[-500:] + chunk[-500:]
            *before, last = ending.split("\n")
            if last[:1].isdigit():
                earlier = ["time x y", *(line for line in before[1:] if line[:1].isdigit())]
                refuse_cut_line(f"{earlier[-1]}\n{last}", None)
            yield chunk


def _has_two_eyes(line: str) -> bool:
    """Believe a header only as far as the first sample bears it out."""
    match = SAMPLE_LINE.match(line)
    if match is None or len(match[0].split()) < _TWO_EYE_VALUES:
        return False
    # With velocities, one eye has as many values as two; the flags tell them apart.
    flags = line[match.end() :].split()
    return not (flags and flags[0] in _ONE_EYE_FLAGS)


def _parse(text: str, two_eyes: bool) -> NDArray[np.float64]:
    """Give the time and the positions. One eye stands in for both."""
    columns = [0, 1, 2, 4, 5] if two_eyes else [0, 1, 2, 1, 2]
    frame = pd.read_csv(
        io.BytesIO(text.replace(",", ".").encode()),
        sep="\t" if "\t" in text[:40] else r"\s+",  # A tab is parsed twice as fast.
        header=None,
        usecols=set(columns),
        dtype=float,
        na_values={1: _LOST, 2: _LOST, 4: [*_LOST, "", *_ONE_EYE_FLAGS], 5: [*_LOST, ""]},
        keep_default_na=False,
        quoting=csv.QUOTE_NONE,
        low_memory=False,
    )
    return np.stack([frame[column] for column in columns])


def _tidied(line: str, source: Source) -> str:
    """Rewrite a sample as edf2asc would."""
    if match := SAMPLE_LINE.match(line):
        values = ("." if value.lower() in MISSING else value for value in match[0].split())
        return "\t".join([*values, *line[match.end() :].split()[:1]])
    with source.text(errors="backslashreplace") as lines:
        number = next(at for at, text in enumerate(lines, 1) if text.rstrip("\n") == line)
    raise ValueError(f"Line {number} is a damaged sample: {line[:60]!r}.")
