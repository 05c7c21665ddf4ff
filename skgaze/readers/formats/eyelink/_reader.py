"""The samples of an ASC file, with their eye, block, event and screen."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....containers import Screen
from ..._eyes import SIDES
from ..._runs import carried_forward
from ..._samples import Samples
from ..._source import Source, UnknownFormatError
from ._lines import SAMPLE_LINE, scan
from ._trials import trial_columns

_KEYWORD_LINE = re.compile(
    r"\*\* (CONVERTED FROM|TYPE: EDF|VERSION: EYELINK)|(MSG|START)\s+\d[\d.,]*\s"
)
_FLAGGED_SAMPLE = re.compile(
    r"\d{4,}(\.\d)?(\s+(-?\d+\.\d|\.)){3,}(\s+[.ICR]{3,5}\b.*|\s+\.{3,5}.*)?"
)
_HEADER = re.compile(r"(?i)(?!MSG)(?=.*x(\t|$))(?=.*y(\t|$))([a-z_]+\t)+[a-z_]+")
_COORDS = re.compile(r"MSG\s.*?\b(GAZE|DISPLAY)_COORDS[\s=]+((?:-?\d+(?:\.\d+)?[\s,]*){4})$")
_LABELS = {"FIX": "fixation", "SACC": "saccade", "BLINK": "blink"}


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
        is_sample = SAMPLE_LINE.match if named_asc else _FLAGGED_SAMPLE.fullmatch
        return bool(lines) and all(map(is_sample, lines[:10]))

    def read(self, source: Source) -> Samples:
        """Read the samples, and give them their block, trial and event."""
        content = scan(source)
        (time, *positions), two_eyes = content.columns()
        lines, n_samples = content.lines, content.n_samples
        if not n_samples:
            raise UnknownFormatError(
                "It has no samples: it is truncated, or holds only events. Convert the EDF file "
                "again, without edf2asc's option -e or -ns."
            )
        _undo_prescaler(positions, lines)
        screen, origin = _screen(lines, source)
        for axis, values in enumerate(positions):
            values -= origin[axis % 2]
        headers = [
            (row, line.split()) for row, line in lines if re.match(r"(START|SAMPLES)\s", line)
        ]
        _check_blocks(headers, lines, source)
        stated = (words[words.index("RATE") + 1] for _, words in headers if "RATE" in words[:-1])
        rates = {float(rate.replace(",", ".")) for rate in stated}
        # At 2000 Hz two samples share each whole millisecond. Elsewhere, that is a repeated row.
        if max(rates) > 1000 if rates else (np.diff(time[:100]) == 1).any():
            time[1:][time[1:] == time[:-1]] += 0.5
        eye = carried_forward({row: _only_eye(words) for row, words in headers}, n_samples)
        labels = _labels(content.events, time)
        columns = {"time": time} | _gaze(positions, two_eyes, eye, labels)
        if headers:
            columns["segment"] = carried_forward({row: str(row) for row, _ in headers}, n_samples)
        columns |= trial_columns(lines, n_samples, source)
        rate = rates.pop() if len(rates) == 1 else None
        return Samples(pd.DataFrame(columns, copy=False), "px", "ms", screen, rate)


def _undo_prescaler(positions: list[NDArray[np.float64]], lines: list[tuple[int, str]]) -> None:
    """Divide by each block's PRESCALER, with which programs write positions as integers."""
    scales = {
        row: float(line.split()[1].replace(",", ".")) if line.startswith("P") else 1
        for row, line in lines
        if line.startswith(("START", "PRESCALER"))
    }
    for start, stop in pairwise([*scales, len(positions[0])]):
        for values in positions if scales[start] not in (0, 1) else ():
            span = values[start:stop]
            span[(np.abs(span) < 1e8) & (span != -32768)] /= scales[start]  # Loss is not scaled.


def _only_eye(words: list[str]) -> str | None:
    sides = [side for side in SIDES if side.upper() in words]
    return sides[0] if len(sides) == 1 else None


def _check_blocks(
    headers: list[tuple[int, list[str]]], lines: list[tuple[int, str]], source: Source
) -> None:
    for _, words in headers:
        if words[:2] in (["SAMPLES", "HREF"], ["SAMPLES", "PUPIL"]):
            raise ValueError(
                f"Its samples are {words[1]} coordinates, not gaze on the screen. Convert the EDF "
                "file again with edf2asc -sg."
            )
    marks = [line for _, line in lines if re.match(r"(START|END)\s", line)]
    if marks and marks[-1].startswith("START"):
        source.notes.append("The last block has no END, so the file may be cut short.")


def _gaze(
    positions: list[NDArray[np.float64]],
    two_eyes: NDArray[np.bool_],
    eye: pd.Categorical,
    labels: dict[str, NDArray[np.int8]],
) -> dict[str, object]:
    """Name the columns. In a block of one eye, that eye stands in for both."""
    x, y, right_x, right_y = positions
    columns: dict[str, object] = {"eye": eye} if eye.notna().any() else {}
    own = (
        np.maximum(*labels.values()) if labels else np.empty(0)
    )  # Only the tracked eye has events.
    names = list(_LABELS.values())
    if not two_eyes.any():
        if labels:
            columns["label"] = pd.Categorical.from_codes(own, names)
        return columns | {"x": x, "y": y}
    np.copyto(right_x, x, where=~two_eyes)
    np.copyto(right_y, y, where=~two_eyes)
    for side, codes in labels.items():
        columns[f"{side}_label"] = pd.Categorical.from_codes(np.where(two_eyes, codes, own), names)
    return columns | {"left_x": x, "left_y": y, "right_x": right_x, "right_y": right_y}


def _labels(
    events: list[tuple[str, str, str, str]], time: NDArray[np.float64]
) -> dict[str, NDArray[np.int8]]:
    """Give each eye's samples the index of their event, or -1; nothing if there are no events."""
    if not events:
        return {}
    kinds, eyes, onsets, offsets = zip(*events, strict=True)
    clock = np.maximum.accumulate(time)
    starts = np.searchsorted(clock, np.array(onsets, float))
    stops = np.searchsorted(clock, np.floor(np.array(offsets, float)) + 1)
    labels = {eye: np.full(len(time), -1, np.int8) for eye in "LR"}
    code_of = {kind: code for code, kind in enumerate(_LABELS)}
    for kind, eye, start, stop in zip(kinds, eyes, starts.tolist(), stops.tolist(), strict=True):
        span = labels[eye][start:stop]
        # EyeLink wraps each blink in a saccade, which is the lid's movement and not the eye's.
        wraps_blink = kind == "SACC" and code_of["BLINK"] in span.tobytes()
        span[:] = code_of["BLINK" if wraps_blink else kind]
    return dict(zip(SIDES, labels.values(), strict=True))


def _screen(
    lines: list[tuple[int, str]], source: Source
) -> tuple[Screen | None, tuple[float, float]]:
    """Give the screen, and the position of its corner."""
    found = [match for _, line in lines if "_COORDS" in line and (match := _COORDS.match(line))]
    found = [match for match in found if match[1] == "GAZE"] or found
    boxes = dict.fromkeys(tuple(map(float, re.findall(r"[-\d.]+", match[2]))) for match in found)
    boxes = {box: None for box in boxes if len(box) == 4 and box[0] != box[2] and box[1] != box[3]}
    if not boxes:
        return None, (0, 0)
    if len(boxes) > 1:
        source.notes.append("The screen's coordinates change within the file; the first are used.")
    left, top, right, bottom = next(iter(boxes))
    # The last pixel is written as 1023 or as 1024, and resolutions are even.
    width, height = (2 * np.ceil(abs(size) / 2) for size in (right - left, bottom - top))
    return Screen(int(width), int(height)), (min(left, right), min(top, bottom))
