"""What a tidy table's other columns say about a row: that it is lost, or no sample at all."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...._text import listing
from ..._columns import as_flags, as_floats, lowered
from ..._eyes import SIDES
from ..._source import Source
from ...tables import only_rows, plain_name

_FEWEST_ROWS = 30
_MOST = 0.75
_YES = ("1", "true", "t", "yes", "y")
_NO = ("0", "false", "f", "no", "n")
_SIDE = re.compile(r"^(left|right|[lr](?=_|valid))_?|_?(left|right|(?<=_)[lr])(_?eye)?$")
_FLAG = re.compile(
    r"((gaze|eye|sample|data|point|is|in)_?)*"
    r"((?P<valid>valid|validity)|(?P<confidence>confidence|conf)"
    r"|(?P<seen>tracked|tracking|(?<=[a-z_])(found|detected|ok)|worn|pupil_?valid(ity)?)"
    r"|(?P<lost>(track|tracking|signal)_?(loss|lost)|lost|loss|invalid|missing|blink|blinking)"
    r"|(?P<unknown>(tracking_?|tracker_?)?(status|state|quality)|val|bad|.*valid(ity)?|.*lost))"
    r"(_?(flag|code))?"
)
_SEEN_WORDS = (*_YES, "valid", "ok", "good", "tracked", "tracking")
_LOST_WORDS = (*_NO, "invalid", "notvalid", "not valid", "lost", "bad", "-1")
_KIND = re.compile(
    r"((row|record|sample|event|data)_?)?(type|kind)|label|sensor"
    r"|(event|message|msg|marker|trigger|annotation)s?(_?(name|text|code|id|label))?"
)
_EVENT_WORD = re.compile("msg|message|event|marker|trigger|annotation")
_LOSS_WORD = re.compile("blink|los[st]|valid|missing|nois|found|unknown|undef|unclass|gap|artifact")


def apply_flags(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Gather the validity columns into ``valid``, ``left_valid`` and ``right_valid``."""
    flags: dict[str, pd.Series] = {}
    for name in frame.select_dtypes("category"):
        side = _SIDE.search(plain_name(name))
        match = _FLAG.fullmatch(_SIDE.sub("", plain_name(name)))
        if match and name not in source.options.columns:
            kind = next(kind for kind, word in match.groupdict().items() if word)
            if kind != "valid" and "loss" not in name.lower() and _describes_trials(frame, name):
                continue
            if (valid := _valid(frame[name], kind, source)) is not None:
                _doubt_sense(frame, valid, name, source.notes)
                role = "valid" if not side else f"{SIDES[side[0].strip('_')[0] == 'r']}_valid"
                flags[role] = flags.get(role, True) & valid
                del frame[name]
    # A gaze that is given without its eyes is lost where no eye is valid.
    eyes = [flags[f"{side}_valid"] for side in SIDES if f"{side}_valid" in flags]
    if eyes and "x" in frame:
        flags["valid"] = flags.get("valid", True) & np.any(eyes, axis=0)
    return frame.assign(**flags)


def _describes_trials(frame: pd.DataFrame, name: str) -> bool:
    """Tell whether a column changes only between trials, as the validity of a cue does."""
    keys = [key for key in ("observer", "session", "stimulus", "trial") if key in frame]
    changes = np.flatnonzero(np.diff(frame[name].cat.codes))
    for key in keys:
        codes = frame[key].cat.codes.to_numpy()
        changes = changes[codes[changes] == codes[changes + 1]]
    return not len(changes)


def _doubt_sense(frame: pd.DataFrame, valid: pd.Series, name: str, notes: list[str]) -> None:
    """Notice a flag that loses most positions, since some trackers write 0 for valid."""
    if len(frame) >= _FEWEST_ROWS and valid.mean() < 0.5:
        seen = _has_position(frame)
        if (seen & ~valid).sum() > _MOST * max(seen.sum(), _FEWEST_ROWS):
            notes.append(
                f"Column {name!r} marks most of the positions as lost. If its codes mean the "
                "opposite, write it as a column valid, with 1 for valid and 0 for lost."
            )


def _has_position(frame: pd.DataFrame) -> NDArray[np.bool_]:
    positions = [frame[name].to_numpy(float) for name in frame.filter(regex="^(left_|right_)?x$")]
    return np.asarray(np.any([np.abs(x) > 0 for x in positions], axis=0))


def _valid(column: pd.Series, kind: str, source: Source) -> pd.Series | None:
    codes = {name.lower().removesuffix(".0") for name in column.cat.categories}
    if kind == "valid":
        if {"0", "4"} <= codes <= set("01234"):
            source.notes.append(
                f"Column {column.name!r} is read as Tobii's codes: 2 to 4 are lost."
            )
            return as_flags(column, ("0", "1"), ("2", "3", "4"))
        return as_flags(column, _SEEN_WORDS, _LOST_WORDS)
    # As a status, a number could mean anything.
    in_words = kind == "unknown" and "lost" in codes and not codes & {*_YES, *_NO}
    if (kind == "seen" or in_words) and codes <= {*_SEEN_WORDS, *_LOST_WORDS}:
        return as_flags(column, _SEEN_WORDS, _LOST_WORDS)
    if kind == "lost" and codes <= {*_YES, *_NO}:
        return as_flags(column, _NO, _YES)
    values = as_floats(column)
    if kind == "confidence" and values.dropna().between(0, 1).all() and values.max() > 0:
        low = values < source.options.min_confidence
        if low.any():
            source.notes.append(
                f"Samples are taken as lost where column {column.name!r} is below min_confidence "
                f"({source.options.min_confidence:g})."
            )
        return ~low
    if len(codes) > 1:
        source.notes.append(
            f"Column {column.name!r} may mark lost samples, but its codes are unknown, so it is "
            "not applied. To apply it, write it as a column valid of 1 and 0."
        )
    return None


def without_events(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out the rows that hold an event in place of gaze, and would count as lost samples."""
    blank = ~_has_position(frame)
    if not blank.any():
        return frame
    kinds = [
        name
        for name in frame.select_dtypes("category")
        if _KIND.fullmatch(plain_name(name)) or _is_only_in(frame[name], blank)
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
