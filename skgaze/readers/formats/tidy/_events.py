"""The rows of a tidy table that hold an event, and no sample."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...._text import listing
from ..._columns import lowered
from ...tables import MISSING, only_rows, plain_name
from ._gaze import has_position
from ._loss import is_flag

_MOST_KINDS = 20
_NO_KINDS = ("observer", "stimulus", "session", "trial", "eye", "segment")
_KIND = re.compile(
    r"((row|record|sample|event|data)_?)?(type|kind)|label|sensor"
    r"|(event|message|msg|marker|trigger|annotation)s?(_?(name|text|code|id|label))?"
)
_EVENT_WORD = re.compile("msg|message|event|marker|trigger|annotation")
_LOSS_WORD = re.compile("blink|los[st]|valid|missing|nois|found|unknown|undef|unclass|gap|artifact")


def without_events(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out the rows that hold an event in place of gaze, and would count as lost samples."""
    blank = ~has_position(frame)
    if not blank.any():
        return frame
    kinds = [
        name
        for name in frame.select_dtypes("category")
        if _KIND.fullmatch(plain_name(name))
        or _is_only_in(frame[name], blank)
        or _could_name_kinds(frame[name])
    ]
    events = np.zeros(len(frame), bool)
    named = []
    for name in kinds:
        column = lowered(frame[name])
        codes = column.cat.codes.to_numpy()
        with_gaze = np.bincount(codes[~blank] + 1, minlength=len(column.cat.categories) + 1)[1:]
        candidates = np.flatnonzero(with_gaze == 0)
        words = column.cat.categories[candidates]
        rows = np.flatnonzero(np.isin(codes, candidates[[not _LOSS_WORD.search(w) for w in words]]))
        if len(rows):
            # A message may also be attached to a lost sample, which keeps the tracker's pace.
            off_pace = (
                pd.Series(_off_pace(frame, rows, blank)).groupby(codes[rows]).transform("mean")
            )
            is_type = np.array([bool(_EVENT_WORD.fullmatch(w)) for w in column.cat.categories])
            # Without a clock, a column of messages that no sample has must do as proof.
            is_type |= (
                "time" not in frame
                and _is_only_in(column, blank)
                and bool(_EVENT_WORD.search(name.lower()))
            )
            rows = rows[(off_pace.to_numpy() > 0.5) | is_type[codes[rows]]]
            events[rows] = True
            named += [repr(name)] if len(rows) else []
    if named:
        notes.append(
            f"Rows with an event in column {listing(named)} and no gaze are no samples, and are "
            "left out."
        )
    return only_rows(frame, pd.Series(~events, frame.index))


def _could_name_kinds(column: pd.Series) -> bool:
    """Tell a column of a few words, such as tracker and keyboard, from measures and flags."""
    words, name = column.cat.categories, plain_name(str(column.name))
    if not 1 < len(words) <= _MOST_KINDS or name in _NO_KINDS or is_flag(name):
        return False
    return all(word[0].isalpha() and word.lower() not in (*MISSING, "false") for word in words)


def _is_only_in(column: pd.Series, rows: NDArray[np.bool_]) -> bool:
    """Tell whether a column, which is no flag of loss, is empty outside these rows."""
    filled = column.notna().to_numpy()
    if not filled.any() or (filled & ~rows).any():
        return False
    return not _LOSS_WORD.search(str(column.name).lower())


def _off_pace(
    frame: pd.DataFrame, rows: NDArray[np.intp], blank: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark the rows that crowd a neighbour, or stand alone in a gap."""
    if "time" not in frame:
        return np.zeros(len(rows), bool)
    steps = frame["time"].diff().abs()
    usual = steps[~blank & ~np.roll(blank, 1)].median()
    if not steps.notna().any() or pd.isna(usual) or not usual:
        return np.zeros(len(rows), bool)
    steps = np.append((steps / usual).to_numpy(float, na_value=np.nan), np.nan)
    nearest = np.fmin(steps[rows], steps[rows + 1])
    return ~((nearest > 0.6) & (nearest < 1.5))
