"""SR Research's EyeLink: ASC files from edf2asc, and the sample reports of Data Viewer."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, product
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import counted
from ..._warnings import warn
from ...containers import Screen
from .._cells import MISSING, carried_forward
from .._gaze import SIDES
from .._samples import ORDER_NOTE, UNNAMED, Samples
from .._source import Source, UnknownFormatError
from .._table import Table, refuse_cut_line
from .._table_reader import event_labels
from ._shared import chosen_variables, no_message, use_message_column
from .tidy import NamedColumnsReader

Lines = list[tuple[int, str]]  # Each with the number of samples before it.

_CHUNK_CHARACTERS = 1 << 21
_VALUE = r"(?:[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?|\.|-|(?i:nan?|n/a))"
_SAMPLE_LINE = re.compile(rf"\d[\d.,]*(?:[ \t]+{_VALUE}(?=\s|$)){{2,}}")
_OTHER_LINES = re.compile(r"(\n(?![0-9]).*(?:\n(?![0-9]).*)*)")
_REST_OF_MESSAGE = re.compile(rf"(\n(?!{_SAMPLE_LINE.pattern}).*)+")
# A later line of a message may begin with one of these words too.
_KEYWORD = re.compile(r"\n((?:MSG|START|END|PRESCALER)[ \t]+\d.*|SAMPLES[ \t]+[A-Z]{3}.*)")
_LONGEST_DELAY_MS = 5000  # By which a message may be written ahead of the samples.
_EVENT = re.compile(r"\nE(FIX|SACC|BLINK)\s+([LR])\s+([\d.]+)\s+([\d.]+)")
_ONE_EYE_FLAGS = ["".join(flags) for flags in product(".I", ".C", ".R")]
_LOST = [".", "   ."]  # As edf2asc writes it. Each further spelling would slow pandas down.
_TWO_EYE_VALUES = 7  # Time, and position and pupil of each eye.

_KEYWORD_LINE = re.compile(
    r"\*\* (CONVERTED FROM|TYPE: EDF|VERSION: EYELINK)|(MSG|START)\s+\d[\d.,]*\s"
)
_FLAGGED_SAMPLE = re.compile(
    r"\d{4,}(\.\d)?(\s+(-?\d+\.\d|\.)){3,}(\s+[.ICR]{3,5}\b.*|\s+\.{3,5}.*)?"
)
_HEADER = re.compile(r"(?i)(?!MSG)(?=.*x(\t|$))(?=.*y(\t|$))([a-z_]+\t)+[a-z_]+")
_COORDS = re.compile(r"MSG\s.*?\b(GAZE|DISPLAY)_COORDS[\s=]+((?:-?\d+(?:\.\d+)?[\s,]*){4})$")
_LABELS = {"FIX": "fixation", "SACC": "saccade", "BLINK": "blink"}

# Experiment Builder puts a time offset before the text.
_MESSAGE = re.compile(r"MSG\s+\S+\s+(?:-?\d+\s+(?=\S))?(.*)")
_TRIAL_ID = re.compile(r"TRIALID\b\s*(.*)")
_VARIABLE = re.compile(r"(?:!V\s+)?TRIAL_VAR\s+(\S+)\s*(.*)")
_VARIABLE_LIST = re.compile(r"(?:!V\s+)?TRIAL_VAR_(LABELS|DATA)\s+(.*)")
_USUAL_VARIABLES = {
    "observer": ("subject", "participant", "observer"),
    "session": ("session",),
    "stimulus": ("stimulus",),
}

_REPORT_EYES = {"": "average", "left_": "left", "right_": "right"}
_REPORT_COLUMNS = {"recording_session_label", "sample_index", "sample_message"}


class EyeLinkReader:
    """ASC text with samples, of one eye or both, with or without messages and events."""

    def recognizes(self, source: Source) -> bool:
        """Look for edf2asc's keywords, or for nothing but its sample lines."""
        lines = [line for line in source.lines if line.strip()]
        if lines and _HEADER.fullmatch(lines[0]):  # Other loggers write MSG lines too.
            return False
        if any(map(_KEYWORD_LINE.match, lines)):
            return not source.head.startswith(b"SR_RESEARCH")
        named_asc = source.path.name.lower().endswith((".asc", ".asc.gz"))
        is_sample = _SAMPLE_LINE.match if named_asc else _FLAGGED_SAMPLE.fullmatch
        return bool(lines) and all(map(is_sample, lines[:10]))

    def read(self, source: Source) -> Samples:
        """Read the samples, and give them their block, trial and event."""
        content = _AscContent()
        (time, *positions), two_eyes = content.scan(source)
        lines, n_samples = content.lines, len(time)
        if not n_samples:
            raise UnknownFormatError(
                "It has no samples: it is truncated, or holds only events. Convert the EDF file "
                "again, without edf2asc's option -e or -ns."
            )
        _undo_prescaler(positions, lines)
        screen, origin = _screen(lines)
        for axis, values in enumerate(positions):
            values -= origin[axis % 2]
        headers = [
            (row, line.split()) for row, line in lines if re.match(r"(START|SAMPLES)\s", line)
        ]
        _check_blocks(headers, lines)
        stated = (words[words.index("RATE") + 1] for _, words in headers if "RATE" in words[:-1])
        rates = {float(rate.replace(",", ".")) for rate in stated}
        # At 2000 Hz two samples share each whole millisecond. Elsewhere, that is a repeated row.
        if max(rates) > 1000 if rates else (np.diff(time[:100]) == 1).any():
            time[1:][time[1:] == time[:-1]] += 0.5
        columns = {"time": time} | _gaze(positions, two_eyes, _labels(content.events, time))
        if any((eyes := {row: _only_eye(words) for row, words in headers}).values()):
            columns["eye"] = carried_forward(eyes, n_samples)
        if headers:
            columns["segment"] = carried_forward({row: str(row) for row, _ in headers}, n_samples)
        columns |= _trial_columns(lines, n_samples, source)
        rate = rates.pop() if len(rates) == 1 else None
        return Samples(pd.DataFrame(columns, copy=False), "px", "ms", screen, rate)


class _AscContent:
    """The samples, the events, and each message or block mark with the samples before it.

    pandas parses the runs of samples, a chunk at a time, so that Python touches only other lines.
    """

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
    match = _SAMPLE_LINE.match(line)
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
    if match := _SAMPLE_LINE.match(line):
        values = ("." if value.lower() in MISSING else value for value in match[0].split())
        return "\t".join([*values, *line[match.end() :].split()[:1]])
    with source.text(errors="backslashreplace") as lines:
        number = next(at for at, text in enumerate(lines, 1) if text.rstrip("\n") == line)
    raise ValueError(f"Line {number} is a damaged sample: {line[:60]!r}.")


def _undo_prescaler(positions: list[NDArray[np.float64]], lines: Lines) -> None:
    """Divide by each block's PRESCALER, with which programs write positions as integers."""
    scales = {
        row: float(line.split()[1].replace(",", ".")) if line.startswith("P") else 1
        for row, line in lines
        if line.startswith(("START", "PRESCALER"))
    }
    for start, stop in pairwise([*scales, len(positions[0])]):
        if scales[start] in (0, 1):
            continue
        for values in positions:
            span = values[start:stop]
            span[(np.abs(span) < 1e8) & (span != -32768)] /= scales[start]  # Loss is not scaled.


def _only_eye(words: list[str]) -> str | None:
    sides = [side for side in SIDES if side.upper() in words]
    return sides[0] if len(sides) == 1 else None


def _check_blocks(headers: list[tuple[int, list[str]]], lines: Lines) -> None:
    for _, words in headers:
        if words[:2] in (["SAMPLES", "HREF"], ["SAMPLES", "PUPIL"]):
            raise ValueError(
                f"Its samples are {words[1]} coordinates, not gaze on the screen. Convert the EDF "
                "file again with edf2asc -sg."
            )
    marks = [line for _, line in lines if re.match(r"(START|END)\s", line)]
    if marks and marks[-1].startswith("START"):
        warn("cut_short", "The last block has no END, so the file may be cut short.")


def _gaze(
    positions: list[NDArray[np.float64]], two_eyes: NDArray[np.bool_], labels: NDArray[np.int8]
) -> dict[str, Any]:
    """Name the columns. In a block of one eye, that eye stands in for both."""
    columns: dict[str, Any] = {}
    for eye, prefix in enumerate(["left_", "right_"] if two_eyes.any() else [""]):
        columns[f"{prefix}x"], columns[f"{prefix}y"] = positions[2 * eye : 2 * eye + 2]
        if len(labels):  # Only a tracked eye has events.
            codes = np.where(two_eyes, labels[eye], labels.max(axis=0))
            columns[f"{prefix}label"] = pd.Categorical.from_codes(codes, list(_LABELS.values()))
    return columns


def _labels(events: list[tuple[str, ...]], time: NDArray[np.float64]) -> NDArray[np.int8]:
    """Give each eye a row with the index of each sample's event, or -1. No events give no rows."""
    labels = np.full((2 if events else 0, len(time)), -1, np.int8)
    onsets, offsets = np.array([event[2:] for event in events], float).reshape(-1, 2).T
    bounds = np.searchsorted(np.maximum.accumulate(time), [onsets, np.floor(offsets) + 1])
    code_of = {kind: code for code, kind in enumerate(_LABELS)}
    for (kind, eye, *_), start, stop in zip(events, *bounds.tolist(), strict=True):
        span = labels["LR".index(eye), start:stop]
        # EyeLink wraps each blink in a saccade, which is the lid's movement and not the eye's.
        wraps_blink = kind == "SACC" and code_of["BLINK"] in span.tobytes()
        span[:] = code_of["BLINK" if wraps_blink else kind]
    return labels


def _screen(lines: Lines) -> tuple[Screen | None, tuple[float, float]]:
    """Give the screen, and the position of its corner."""
    found = [match for _, line in lines if "_COORDS" in line and (match := _COORDS.match(line))]
    found = [match for match in found if match[1] == "GAZE"] or found
    boxes = dict.fromkeys(tuple(map(float, re.findall(r"[-\d.]+", match[2]))) for match in found)
    boxes = {box: None for box in boxes if len(box) == 4 and box[0] != box[2] and box[1] != box[3]}
    if not boxes:
        return None, (0, 0)
    if len(boxes) > 1:
        warn(
            "screen_changes", "The screen's coordinates change within the file; the first are used."
        )
    left, top, right, bottom = next(iter(boxes))
    # The last pixel is written as 1023 or as 1024, and resolutions are even.
    width, height = (2 * np.ceil(abs(size) / 2) for size in (right - left, bottom - top))
    return Screen(int(width), int(height)), (min(left, right), min(top, bottom))


@dataclass
class _Trial:
    start: int
    name: str
    end: int | None = None
    variables: dict[str, str] = field(default_factory=dict)
    stimuli: dict[int, str] = field(default_factory=dict)


def _trial_columns(lines: Lines, n_samples: int, source: Source) -> dict[str, pd.Categorical]:
    """Give each sample its stimulus and whatever else the trial's variables name."""
    options = source.options
    trials = _trials(lines, source)
    known = dict.fromkeys(name for trial in trials for name in trial.variables)
    named = {role: name.lower() for role, name in options.columns.items()}
    changes: dict[str, dict[int, str | None]] = {
        role: {trial.start: trial.variables.get(name) for trial in trials}
        for role, name in chosen_variables(known, _USUAL_VARIABLES, named, "TRIAL_VAR").items()
    }
    if options.stimulus_message:
        if not any(trial.stimuli for trial in trials):
            raise ValueError(no_message(options))
        changes["stimulus"] = {}
        for trial in trials:  # Its first names all of it, since many are sent after the onset.
            (_, first), *later = trial.stimuli.items() or [(0, None)]
            changes["stimulus"] |= {trial.start: first} | dict(later)
    names: dict[int, str | None] = {trial.start: trial.name for trial in trials}
    if "stimulus" in changes:
        changes.setdefault("trial", names)
        unnamed = [row for row, name in changes["stimulus"].items() if not name and row < n_samples]
        if unnamed:
            warn(
                "unnamed_stimuli",
                f"No stimulus is named in {counted(len(unnamed), 'trial')}; it is {UNNAMED!r}.",
            )
    elif trials:
        changes["stimulus"] = names
        if len(trials) > 1 and all(re.fullmatch(r"(?i)(trial)?\W*_?\d+", t.name) for t in trials):
            warn("trial_order", ORDER_NOTE)
    for trial, stop in zip(trials, [*(t.start for t in trials[1:]), n_samples], strict=False):
        # TRIAL_RESULT closes a trial, though not the sitting.
        if trial.end is not None and trial.start < trial.end < stop:
            for role in changes.keys() - {"observer", "session"}:
                changes[role].setdefault(trial.end, None)
    return {role: carried_forward(values, n_samples) for role, values in changes.items()}


def _trials(lines: Lines, source: Source) -> list[_Trial]:
    """Begin a trial at each TRIALID, or, in a file that has none, at each START."""
    messages = [(row, _MESSAGE.fullmatch(line), line) for row, line in lines]
    has_ids = any(match and _TRIAL_ID.match(match[1]) for _, match, _ in messages)
    trials: list[_Trial] = []
    before = _Trial(0, "1")
    block_start, announced = 0, False
    labels: list[str] = []
    for row, match, line in messages:
        text = match[1] if match else ""
        if line.startswith("START"):
            block_start = row
            if not has_ids:
                trials.append(_Trial(row, str(len(trials) + 1)))
        elif re.match(r"END\s", line):
            block_start, announced = row, False
        elif trial_id := _TRIAL_ID.match(text):
            # A TRIALID sent just after START also owns the samples since then.
            name = trial_id[1] or str(len(trials) + 1)
            trials.append(_Trial(row if announced else block_start, name))
            announced = True
        trial = trials[-1] if trials else before
        if has_ids and trial.end is None and re.match(r"TRIAL_RESULT\b", text):
            trial.end = row
        if variable := _VARIABLE.match(text):
            trial.variables[variable[1].lower()] = variable[2]
        elif listed := _VARIABLE_LIST.match(text):  # The older form: names once, then values.
            if listed[1] == "LABELS":
                labels = listed[2].lower().split()
            else:
                trial.variables.update(zip(labels, listed[2].split(), strict=False))
        if match and (stimulus := source.options.stimulus_in(text)):
            trial.stimuli[row] = stimulus
    for trial in trials:
        trial.variables = before.variables | trial.variables
    if not has_ids and before.stimuli and len(trials) > 1:
        # The messages precede their blocks, so each was filed one trial early.
        stimuli = [before.stimuli, *(trial.stimuli for trial in trials)]
        for trial, announced_before in zip(trials, stimuli, strict=False):
            trial.stimuli = announced_before
    elif trials and not trials[0].stimuli:
        trials[0].stimuli = before.stimuli
    return trials or ([before] if before.stimuli or before.variables else [])


class DataViewerReader(NamedColumnsReader):
    """A tidy table in pixels, whose trial variables become metadata."""

    numbers: ClassVar = {
        "time": ("timestamp", "time"),
        **{
            f"{ours}{axis}": f"{eye}_gaze_{axis}"
            for ours, eye in _REPORT_EYES.items()
            for axis in "xy"
        },
        **{
            f"{ours}in_{event}": f"{eye}_in_{event}"
            for ours, eye in _REPORT_EYES.items()
            for event in ("saccade", "blink")
        },
    }
    text: ClassVar = {**NamedColumnsReader.text, "message": "sample message"}

    def _is_header(self, table: Table) -> bool:
        telling = _REPORT_COLUMNS.intersection(table.names)
        telling |= {"AVERAGE_GAZE_X", "LEFT_GAZE_X", "RIGHT_GAZE_X"}.intersection(table.header)
        named = any(f"{eye}_gaze_x" in table.names for eye in _REPORT_EYES.values())
        return named and bool(telling) and super()._is_header(table)

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Label the events, and leave out an eye that was not tracked."""
        use_message_column(frame, table.source.options)
        for eye in _REPORT_EYES:
            blink = frame.pop(f"{eye}in_blink") == 1 if f"{eye}in_blink" in frame else False
            if f"{eye}in_saccade" in frame:
                labels = event_labels(~(frame.pop(f"{eye}in_saccade") == 1), blink)
                frame[f"{eye}label"] = frame.get(f"{eye}label", labels)
        if any(f"{side}_label" in frame for side in SIDES):
            for name in {f"{side}_label" for side in SIDES} - {*frame}:
                frame[name] = pd.Categorical.from_codes(np.full(len(frame), -1), ["fixation"])
        untracked = [
            eye for eye in _REPORT_EYES if f"{eye}x" in frame and frame[f"{eye}x"].isna().all()
        ]
        if any(f"{eye}x" in frame for eye in _REPORT_EYES if eye not in untracked):
            spent = [eye + name for eye in untracked for name in ("x", "y", "label")]
            frame = frame.drop(columns=spent, errors="ignore")
        samples = super().interpret(frame, table, units)
        return samples if table.source.options.x else replace(samples, unit="px")
