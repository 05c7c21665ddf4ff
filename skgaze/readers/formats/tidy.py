"""Tidy tables: one row per sample, with columns known by their usual names."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import listing
from ..._warnings import warn
from ...containers import TIME_UNITS
from .._cells import MISSING, as_flags, as_floats, lowered
from .._gaze import FLAGS, PREFIXES, SIDES, XS, directions_to_degrees, is_direction
from .._samples import SAMPLE_COLUMNS, Samples, doubt_held_positions
from .._source import Source
from .._table import Table, bare_table, only_rows, plain_name
from .._table_reader import (
    POSITION_UNIT,
    TIME_UNIT,
    USUAL_NAMES,
    Column,
    TableReader,
    columns_named,
    matching,
    trials_as_stimuli,
)

_DIRECTION = "(dir|direction|vec|vector|forward|normal)"
_GAZE = "(gaze( (point|pos|position|dir|direction|vector|forward|angle))?|pos|position|eye)"
_RAY = f"(((eye )?gaze|eye)( ray)? {_DIRECTION}|dir|direction)"
_ANGLES = {"x": "(azimuth|yaw)", "y": "(elevation|pitch)"}
_EYES = {"l": "left", "r": "right", "b": "both", "binocular": "both", "combined": "both"}
_CLOCK_WORD = re.compile("time|ticks|clock")
_SHORTEST_FIXATION_MS = 50

_SHORTEST_RUN = 3
_RISING_SHARE = 0.9
_FEWEST_ROWS = 30
_NO_DEPTH = (
    "Its gaze is named as a direction, but has no z beside x and y, so the two are taken as they "
    "are. Export all three, to have them read as degrees."
)
_ROW_NUMBERS = (
    "Its column x counts the rows, as the row names that R saves do. If the gaze is in other "
    "columns, set x= and y=."
)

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

_MOST_KINDS = 20
_NO_KINDS = ("observer", "stimulus", "session", "trial", "eye", "segment")
_KIND = re.compile(
    r"((row|record|sample|event|data)_?)?(type|kind)|label|sensor"
    r"|(event|message|msg|marker|trigger|annotation)s?(_?(name|text|code|id|label))?"
)
_EVENT_WORD = re.compile("msg|message|event|marker|trigger|annotation")
_LOSS_WORD = re.compile("blink|los[st]|valid|missing|nois|found|unknown|undef|unclass|gap|artifact")


def _position(axis: str) -> tuple[str, ...]:
    return (
        axis,
        f"({_GAZE} )?{axis}( (pos|position|coord|coordinate|gaze))?{POSITION_UNIT}",
        f"(combined|cyclopean) {_GAZE} {axis}{POSITION_UNIT}",
        f"((combined|cyclopean) )?{_RAY} {axis}",
        # Without the word gaze, these may be the angles of the head or of a target.
        f"gaze {_ANGLES[axis]}{POSITION_UNIT}",
    )


def _one_eye(side: str, axis: str) -> tuple[str, ...]:
    eye = f"({side}|{side[0]})"
    return (
        f"({eye} ({_GAZE} )?{axis}|({_GAZE} )?({axis} {eye}|{side} {axis})){POSITION_UNIT}",
        f"{eye} {_RAY} {axis}|{_RAY} ({axis} {eye}|{eye} {axis})",
    )


def _named_like(table: Table, axis: str) -> set[int]:
    patterns = (*_position(axis), *_one_eye("left", axis), *_one_eye("right", axis))
    return {column.position for pattern in patterns for column in matching(table, pattern)}


class NamedColumnsReader(TableReader):
    """A table with the usual names. Other columns that describe a recording become metadata."""

    numbers: ClassVar = {
        "x": _position("x"),
        "y": _position("y"),
        **{f"{side}_{axis}": _one_eye(side, axis) for side in SIDES for axis in "xy"},
        "time": ("time", f"(time|time stamp){TIME_UNIT}", "ts", f"(t|sample time){TIME_UNIT}"),
    }
    text: ClassVar = {
        **USUAL_NAMES,
        "trial": ("trial", "trial( (id|name|number|nr|no))?", "trial index"),
        "label": ("label", "event (label|type)"),
        "segment": "segment",
        "eye": "eye",
    }
    required = ("x|left_x|right_x", "y|left_y|right_y")
    companions = ("README", "README.txt", "README.md", "LICENSE", "LICENSE.txt")

    def _columns(self, table: Table, role: str) -> list[Column]:
        named = table.source.options.columns.get(role)
        return (columns_named(table, named) if named else []) or super()._columns(table, role)

    def _is_header(self, table: Table) -> bool:
        columns = (c for role in ("x", "left_x", "right_x") for c in self._columns(table, role))
        return super()._is_header(table) and any(table.holds_numbers(at) for at, _ in columns)

    def locate(self, table: Table) -> dict[str, Column]:
        """Find the roles' columns, and take the others along under their own names."""
        table = _without_strays(table, _named_like(table, "x"), _named_like(table, "y"))
        columns = super().locate(table)
        taken = {column.position for column in columns.values()}
        reserved = {*SAMPLE_COLUMNS, *self.text, "kept", ""} - set(FLAGS)
        for position, name in enumerate(table.header):
            if position not in taken and name not in reserved and not name.startswith("__index"):
                columns.setdefault(name, Column(position, None))
        return columns

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Read the flags, and keep the other columns that describe a recording."""
        names = {role: table.names[at] for role, (at, _) in self.locate(table).items()}
        others = [table.header[at] for at, _ in matching(table, "gaze (point |pos |position )?x")]
        if others and names.get("x") == "x" and table.source.options.x is None:
            warn(
                "other_gaze",
                f"The gaze is taken from x and y, not from {others[0]!r}. Set x= and y= to choose.",
            )
        _doubt_row_numbers(frame, table)
        if table.block_starts and "segment" not in frame:
            frame["segment"] = np.searchsorted(table.block_starts, frame.index)
        frame = _apply_flags(_without_events(frame), table.source)
        doubt_held_positions(frame)
        has_directions = _read_directions(frame, names)
        if _holds_fixations(frame, table.source.options.time_unit or units.get("time")):
            warn(
                "fixation_rows",
                "Its rows look like fixations, not samples. Export the samples, or use the "
                "detector 'none' for the steps between fixations.",
            )
        elif "time" not in frame and (unused := list(filter(_CLOCK_WORD.search, table.names))):
            warn(
                "no_time_column",
                f"No column is taken as time; set time= if {listing(unused)} is one.",
            )
        frame = trials_as_stimuli(frame)
        if "eye" in frame:
            frame["eye"] = lowered(frame["eye"], _EYES)
            if strange := sorted({*frame["eye"].cat.categories} - {*_EYES.values()}):
                warn(
                    "eye_unknown",
                    f"Which eye is meant by {listing(strange)} is unknown; write L or R.",
                )
        keys = [role for role in ("observer", "stimulus", "session", "eye") if role in frame]
        for role in frame.filter(["observer", "stimulus", "session"]):
            if frame[role].isna().any():
                raise ValueError(
                    f"The {role} is empty in line {frame[role].isna().idxmax()}. Name it in every "
                    "row."
                )
        samples = super().interpret(frame, table, units)
        samples.frame = _with_metadata(samples.frame, keys, table.source.options.columns)
        if has_directions:
            samples.unit = "deg"
        return samples


class TidyReader(NamedColumnsReader):
    """CSV, TSV, xlsx or parquet. Two or three columns of numbers need no header."""

    def recognizes(self, source: Source) -> bool:
        """Look for a header that names the gaze, or for nothing but its numbers."""
        return super().recognizes(source) or bare_table(source) is not None

    def _table(self, source: Source) -> Table:
        if super().recognizes(source) or (table := bare_table(source)) is None:
            return super()._table(source)
        warn("no_header", f"It has no header, so its columns are taken as {listing(table.header)}.")
        return table


def _holds_fixations(frame: pd.DataFrame, time_unit: str | None) -> bool:
    """Look for a duration that changes from row to row, and no clock as fast as a tracker's."""
    durations = [name for name in frame if "duration" in name.lower()]
    if not any((np.diff(frame[name].cat.codes) != 0).sum() > len(frame) / 3 for name in durations):
        return False
    if "time" not in frame or frame["time"].dtype.kind not in "iuf":
        return "time" not in frame
    scale = TIME_UNITS.get(time_unit or "ms", 1)
    return bool(frame["time"].diff().median() * scale > _SHORTEST_FIXATION_MS)


def _with_metadata(frame: pd.DataFrame, keys: list[str], named: Collection[str]) -> pd.DataFrame:
    """Keep the samples' columns, the named ones, and those that describe a whole recording."""
    others = [name for name in frame if name not in (*SAMPLE_COLUMNS, *keys)]
    steady = _steady(frame, keys, others) | {"trial", *named}
    steady |= _interleaved(frame, keys, [name for name in others if name not in steady])
    frame = frame.drop(columns=[name for name in others if name not in steady])
    for name in steady.intersection(others) - {"trial"}:
        frame[name] = _numbers_if_exact(frame[name])
    return frame


def _steady(frame: pd.DataFrame, keys: list[str], others: list[str]) -> set[str]:
    """Find the columns that change only where a key changes or the clock starts again."""
    if not others:
        return set()
    codes = {name: frame[name].cat.codes.to_numpy() for name in (*keys, *others)}
    order: slice | np.ndarray = slice(None)
    boundary = np.zeros(len(frame) - 1, bool)
    for name in keys:
        boundary |= np.diff(codes[name]) != 0
    if keys and boundary.mean() > 1 / _SHORTEST_RUN:  # Observers or eyes take turns row by row.
        order = np.lexsort([codes[name] for name in keys])
        boundary = np.any([np.diff(codes[name][order]) != 0 for name in keys], axis=0)
    if "time" in frame:
        time = frame["time"].iloc[order]
        restarts = (time < time.shift()).to_numpy()[1:]
        if restarts.mean() < 1 / _SHORTEST_RUN:  # Otherwise the rows are in no order.
            boundary |= restarts
    return {
        name
        for name in others
        if codes[name].max() >= 0 and not np.diff(codes[name][order])[~boundary].any()
    }


def _interleaved(frame: pd.DataFrame, keys: list[str], others: list[str]) -> set[str]:
    """Find a column that parts rows with the same timestamps, such as two trackers or eyes."""
    if "time" not in frame or (frame["time"] > frame["time"].shift()).mean() > _RISING_SHARE:
        return set()
    sample = [*keys, "time"]
    few = [name for name in others if len(frame[name].cat.categories) <= len(frame) / 10]
    if few and frame.duplicated(sample).mean() > 1 - _RISING_SHARE:
        for name in sorted(few, key=lambda name: len(frame[name].cat.categories)):
            if not frame.duplicated([*sample, name]).any():
                return {name}
    return set()


def _numbers_if_exact(column: pd.Series) -> pd.Series:
    """Let ``age > 20`` work as a query, while ``007`` stays text."""
    names = column.cat.categories.astype(str)
    if names.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all():
        return pd.to_numeric(column.astype(object))
    return column


def _has_position(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows in which some gaze has a position, other than 0 or -1."""
    xs = np.array([frame[name].to_numpy(float) for name in XS if name in frame])
    return np.asarray(((np.abs(xs) > 0) & (xs != -1)).any(axis=0))


def _doubt_row_numbers(frame: pd.DataFrame, table: Table) -> None:
    """Notice that a first column X, which no other could replace, only numbers the rows."""
    if table.header[0] == "X" and "x" in frame and len(frame) >= _FEWEST_ROWS:
        x = frame["x"].to_numpy(float)
        if x[0] in (0, 1) and (np.diff(x) == 1).all():
            warn("row_numbers", _ROW_NUMBERS)


def _without_strays(table: Table, xs: set[int], ys: set[int]) -> Table:
    """Hide the columns that are only named like the gaze, such as R's row number ``X``."""
    chosen = table.source.options.columns.values()
    if table.header[0] == "X" and "X" not in chosen and {*table.header} & {*"xyY"} == {*"xy"}:
        xs = xs - {0}  # R's row names, of a table from which rows were removed.
        table = replace(table, header=["", *table.header[1:]])
    paired = {
        position
        for x in xs
        if not (x == 0 and len(xs) > 1 and _counts_rows(table))
        for y in ys
        if table.names[y] in _renamed(table.names[x], "y")
        for position in (x, y)
    }
    named = {plain_name(name) for name in chosen}
    strays = {at for at in (xs | ys) - paired if paired and table.names[at] not in named}
    return replace(table, header=["" if at in strays else n for at, n in enumerate(table.header)])


def _counts_rows(table: Table) -> bool:
    cells = [row[0] for row in table.first_rows[:20] if row]
    return (
        len(cells) > 2 and all(map(str.isdecimal, cells)) and {*np.diff([*map(int, cells)])} == {1}
    )


def _renamed(name: str, axis: str) -> Iterator[str]:
    """Give the names that the same gaze could have on another axis."""
    return (name[:at] + axis + name[at + 1 :] for at, letter in enumerate(name) if letter == "x")


def _read_directions(frame: pd.DataFrame, names: dict[str, str]) -> bool:
    """Turn into degrees each gaze that is named as a direction or has the length 1. Tell if any."""
    columns = {plain_name(name): name for name in frame}
    found = False
    for prefix in PREFIXES:
        if f"{prefix}x" not in frame or f"{prefix}y" not in frame:
            continue
        name, gaze = names[f"{prefix}x"], frame[[f"{prefix}x", f"{prefix}y"]]
        named_so = bool(re.search(_DIRECTION + "(?!i[sz])", name)) and not re.search(
            "deg|rad", name
        )
        depths = [columns[z] for z in _renamed(name, "z") if z in columns]
        if not depths:
            if named_so and gaze.abs().max(axis=None) <= 1:
                warn("direction_without_depth", _NO_DEPTH)
            continue
        vectors = np.column_stack([gaze, as_floats(frame[depths[0]])]).astype(float)
        if not (named_so or is_direction(vectors)):
            continue
        del frame[depths[0]]
        frame[[prefix + axis for axis in "xyz"]] = vectors
        directions_to_degrees(frame, prefix, any_length=True)
        found = True
    if found:
        warn(
            "direction_vector",
            "Its gaze is a direction vector, and is read as azimuth and elevation.",
        )
    return found


def _kind_of_flag(name: str) -> str | None:
    """Tell how a column marks lost samples, if its name suggests that it does."""
    match = _FLAG.fullmatch(_SIDE.sub("", plain_name(name)))
    return match and next(kind for kind, word in match.groupdict().items() if word)


def _apply_flags(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Gather the validity columns into ``valid``, ``left_valid`` and ``right_valid``."""
    flags: dict[str, pd.Series] = {}
    for name in frame.select_dtypes("category"):
        kind, side = _kind_of_flag(name), _SIDE.search(plain_name(name))
        if kind is None or name in source.options.columns:
            continue
        if kind != "valid" and "loss" not in name.lower() and _describes_trials(frame, name):
            continue
        if (valid := _valid(frame[name], kind, source)) is not None:
            _doubt_flag(frame, frame.pop(name), valid, may_be_empty=kind != "valid" or bool(side))
            role = "valid" if not side else f"{SIDES[side[0].strip('_')[0] == 'r']}_valid"
            flags[role] = flags.get(role, True) & valid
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


def _doubt_flag(frame: pd.DataFrame, flag: pd.Series, valid: pd.Series, may_be_empty: bool) -> None:
    """Notice a flag in which 0 may stand for valid, as some trackers have it, or empty for lost."""
    seen = _has_position(frame)
    loses_most = (seen & ~valid).sum() > _MOST * max(seen.sum(), _FEWEST_ROWS)
    if loses_most and valid.mean() < 0.5 and len(frame) >= _FEWEST_ROWS:
        warn(
            "flag_inverted",
            f"Column {flag.name!r} marks most of the positions as lost. If its codes mean the "
            "opposite, write it as a column valid, with 1 for valid and 0 for lost.",
        )
    if not may_be_empty and valid.all() and flag.notna().any() and flag[seen].hasnans:
        warn(
            "flag_empty",
            f"Column {flag.name!r} is empty beside some positions, which are taken as valid. If "
            "they are lost, write 0 there.",
        )


def _valid(column: pd.Series, kind: str, source: Source) -> pd.Series | None:
    codes = {name.lower().removesuffix(".0") for name in column.cat.categories}
    if kind == "valid":
        if {"0", "4"} <= codes <= set("01234"):
            warn(
                "tobii_codes", f"Column {column.name!r} is read as Tobii's codes: 2 to 4 are lost."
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
            warn(
                "low_confidence",
                f"Samples are taken as lost where column {column.name!r} is below min_confidence= "
                f"({source.options.min_confidence:g}).",
            )
        return ~low
    if len(codes) > 1:
        warn(
            "flag_unknown",
            f"Column {column.name!r} may mark lost samples, but its codes are unknown, so it is "
            "not applied. To apply it, write it as a column valid of 1 and 0.",
        )
    return None


def _without_events(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows that hold an event in place of gaze, and would count as lost samples."""
    blank = ~_has_position(frame)
    if not blank.any():
        return frame
    events, named = np.zeros(len(frame), bool), []
    for name, written in frame.select_dtypes("category").items():
        is_only_in_blanks = _is_only_in(written, blank)
        if not (_KIND.fullmatch(plain_name(name)) or is_only_in_blanks or _names_kinds(written)):
            continue
        column = lowered(written)
        words = {*column.cat.categories} - {*column.array[~blank].unique()}
        if not (words := {word for word in words if not _LOSS_WORD.search(word)}):
            continue
        rows = np.flatnonzero(column.isin(words))
        kinds = column.iloc[rows]
        # Without a clock, a column of messages that no sample has must do as proof.
        if "time" in frame or not (is_only_in_blanks and _EVENT_WORD.search(name.lower())):
            # A message may also be attached to a lost sample, which keeps the tracker's pace.
            off_pace = pd.Series(_off_pace(frame, rows, blank), kinds.index)
            is_off = off_pace.groupby(kinds, observed=True).transform("mean") > 0.5
            rows = rows[is_off | kinds.isin([*filter(_EVENT_WORD.fullmatch, words)])]
        events[rows] = True
        named += [repr(name)] if len(rows) else []
    if named:
        warn(
            "event_rows",
            f"Rows with an event in column {listing(named)} and no gaze are no samples, and are "
            "left out.",
        )
    return only_rows(frame, pd.Series(~events, frame.index))


def _names_kinds(column: pd.Series) -> bool:
    """Tell a column of a few words, such as tracker and keyboard, from measures and flags."""
    words, name = column.cat.categories, plain_name(str(column.name))
    if not 1 < len(words) <= _MOST_KINDS or name in _NO_KINDS or _kind_of_flag(name):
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
    if pd.isna(usual) or not usual:
        return np.zeros(len(rows), bool)
    steps = np.append((steps / usual).to_numpy(float, na_value=np.nan), np.nan)
    nearest = np.fmin(steps[rows], steps[rows + 1])
    return ~((nearest > 0.6) & (nearest < 1.5))
