"""What a tidy table's other columns say about whether a sample is lost."""

import re

import numpy as np
import pandas as pd

from ..._columns import as_flags, as_floats
from ..._eyes import SIDES
from ..._source import Source
from ...tables import plain_name
from ._gaze import has_position

_FEWEST_ROWS = 30
_MOST = 0.75
_YES = ("1", "true", "t", "yes", "y")
_NO = ("0", "false", "f", "no", "n")
_SIDE = re.compile(r"^(left|right|[lr](?=_|valid))_?|_?(left|right|(?<=_)[lr])(_?eye)?$")
_FLAG = re.compile(
    r"((gaze|eyes?|sample|data|point|is|in|has)_?)*"
    r"((?P<valid>valid|validity)|(?P<confidence>confidence|conf)"
    r"|(?P<seen>tracked|tracking|(?<=[a-z_])(found|detected|ok|available)|worn|has_?gaze"
    r"|eyes?_?open|pupil_?valid(ity)?)"
    r"|(?P<lost>(track|tracking|signal)_?(loss|lost)|lost|loss|invalid|missing|blink|blinking"
    r"|eyes?_?closed|no_?(data|gaze))"
    r"|(?P<unknown>(tracking_?|tracker_?)?(status|state|quality)|val|bad|.*valid(ity)?|.*lost"
    r"|success|excluded?|art[ei]fact|interpolated|(face|pupil)_?(found|detected)))"
    r"(_?(flag|code|gaze|sample|data|eye))?"
)
_SEEN_WORDS = (*_YES, "valid", "ok", "good", "tracked", "tracking")
_UNSEEN = ("lost", "invalid", "notvalid", "not valid", "nottracked", "not tracked", "untracked")
_LOST_WORDS = (*_NO, *_UNSEEN, "bad", "-1")


def is_flag(name: str) -> bool:
    """Tell whether a column's plain name suggests that it marks lost samples."""
    return bool(_FLAG.fullmatch(_SIDE.sub("", name)))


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
                if kind == "valid" and not side and valid.all():
                    _doubt_empty_cells(frame, name, source.notes)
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
        seen = has_position(frame)
        if (seen & ~valid).sum() > _MOST * max(seen.sum(), _FEWEST_ROWS):
            notes.append(
                f"Column {name!r} marks most of the positions as lost. If its codes mean the "
                "opposite, write it as a column valid, with 1 for valid and 0 for lost."
            )


def _doubt_empty_cells(frame: pd.DataFrame, name: str, notes: list[str]) -> None:
    """Notice a flag that is either set or empty, since empty may then stand for lost."""
    empty = frame[name].isna().to_numpy()
    if not empty.all() and (empty & has_position(frame)).any():
        notes.append(
            f"Column {name!r} is empty beside some positions, which are taken as valid. If they "
            "are lost, write 0 there."
        )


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
    in_words = kind == "unknown" and codes & {*_UNSEEN} and not codes & {*_YES, *_NO}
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
