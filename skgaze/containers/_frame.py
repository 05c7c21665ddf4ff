"""From a tidy table, one row per sample, to flat arrays."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted, listing
from .._warnings import warn
from ._clock import (
    FAULTS,
    TIME_UNITS,
    Clock,
    checked_rates,
    clock_readings,
    in_doubt,
    milliseconds,
    recordings_rates,
    unit_by_rate,
)
from ._ragged import offsets_from, smallest_codes

_NAMING = ("observer", "stimulus")


def flat_arrays(
    frame: pd.DataFrame,
    roles: dict[str, Hashable | None],
    metadata: str | Sequence[Hashable],
    sampling_rate: float | str | None,
    time_unit: str | None,
) -> dict[str, Any]:
    """Give the arguments of `Recordings` for a table, and warn of what was mended."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame; got {type(frame).__name__}.")
    extra = [metadata] if isinstance(metadata, str) else list(metadata)
    rate_column = sampling_rate if isinstance(sampling_rate, str) else "sampling_rate"
    columns = _columns_in_use(frame, roles, [*extra, rate_column])
    wanted = [*columns.items(), *(("metadata", name) for name in extra)]
    if isinstance(sampling_rate, str):
        wanted.append(("sampling_rate", sampling_rate))
    _require_columns(frame, wanted)

    keys = {key: columns[key] for key in ("observer", "stimulus", "session") if key in columns}
    order, offsets, table = _group_rows(frame, keys, extra)
    stated: Any = sampling_rate
    if isinstance(sampling_rate, str):
        stated = _numbers(frame[sampling_rate].iloc[order[offsets[:-1]]])
    stated = np.broadcast_to(checked_rates(stated), len(table))
    positions = np.empty((len(frame), 2))
    for axis, name in enumerate("xy"):
        positions[:, axis] = _numbers(frame[columns[name]]).to_numpy(float, na_value=np.nan)[order]
    positions = lost_on_both_axes(positions)
    segments = pd.factorize(frame[columns["segment"]])[0] if "segment" in columns else None

    time = breaks = None
    if "time" in columns and frame[columns["time"]].notna().any():
        stamps = _as_stamps(frame[columns["time"]])
        time = _in_ms(stamps, time_unit or "ms", order, positions)
        is_bare = stamps.dtype.kind not in "mM" and not str(stamps.name).endswith("_ms")
        if time_unit is None and is_bare:
            _follow_stated_rates(time, offsets, stated)
        unused = frame.drop(columns=[name for _, name in wanted])
        both_eyes = "eye" in unused and _has_both_eyes(frame["eye"], order, time)
        clocks = {}
        for row in in_doubt(time, positions, offsets):
            span = slice(offsets[row], offsets[row + 1])
            explains = partial(_explains_restart, unused, segments, order[span])
            clocks[row] = Clock(time[span], positions[span], stated[row], both_eyes, explains)
        if clocks:
            taken, offsets, breaks = _settle(clocks, offsets)
            order, time, positions = order[taken], time[taken], positions[taken]
        table["sampling_rate"] = recordings_rates(time, np.isnan(positions[:, 0]), offsets, stated)
    else:
        table["sampling_rate"], breaks = stated, _returns_to_recording(order, offsets)

    arrays = {"positions": positions, "time": time, "offsets": offsets, "metadata": table}
    if "label" in columns:
        codes, names = pd.factorize(frame[columns["label"]])
        arrays["label_codes"] = smallest_codes(codes[order], len(names))
        arrays["label_names"] = tuple(map(str, names))
    if segments is not None:
        changes = np.diff(segments[order], prepend=segments[order[0]]) != 0
        breaks = changes if breaks is None else changes | breaks
    return arrays | {"breaks": breaks}


def _columns_in_use(
    frame: pd.DataFrame, roles: dict[str, Hashable | None], extra: list[Hashable]
) -> dict[str, Hashable]:
    columns = {role: name for role, name in roles.items() if name is not None}
    for role in ("time", "session", "label", "segment"):
        if role in frame and role not in roles.values():
            columns.setdefault(role, role)
    if {*frame} <= {*columns.values(), *extra}:
        # No column is left that could name them under another heading, as in a probe's table.
        for role in _NAMING:
            if columns.get(role) == role and role not in frame:
                del columns[role]
    return columns


def lost_on_both_axes(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put NaN in both coordinates where either is not finite; in a copy, if that changes any."""
    lost = ~(np.isfinite(positions[:, 0]) & np.isfinite(positions[:, 1]))
    is_clean = np.isnan(positions[lost]).all()
    return positions if is_clean else np.where(lost[:, None], np.nan, positions)


def _require_columns(frame: pd.DataFrame, columns: Sequence[tuple[str, Hashable]]) -> None:
    """Check that each (argument, column) names exactly one column of a non-empty table."""
    for role, name in columns:
        if name not in frame.columns:
            unnamed = f", or {role}=None for a single one" if role in _NAMING else ""
            raise ValueError(
                f"The table has no column {name!r} for {role}. Its columns are "
                f"{listing(frame.columns, 20)}; pass {role}= with one of them{unnamed}."
            )
        if (frame.columns == name).sum() > 1:
            raise ValueError(f"The table has several columns named {name!r}; rename all but one.")
    if frame.empty:
        raise ValueError("The table has no rows, so there are no gaze samples.")


def _numbers(column: pd.Series) -> pd.Series:
    """Convert a column to numbers, naming the first value that is not one."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    values = pd.to_numeric(column, errors="coerce")
    unreadable = column[values.isna() & column.notna()]
    if len(unreadable):
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but row {unreadable.index[0]} has "
            f"{unreadable.iloc[0]!r}. Write lost samples as NaN."
        )
    return values


def _refuse_missing(column: pd.Series, missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise ValueError(
            f"Column {column.name!r} has no value in {counted(missing.sum(), 'row')}, first in "
            f"row {column.index[missing][0]}. Fill or remove those rows."
        )


def _group_rows(
    frame: pd.DataFrame, keys: dict[Any, Hashable], extra: Sequence[Hashable]
) -> tuple[NDArray[np.intp], NDArray[np.int64], pd.DataFrame]:
    """Find the recordings: the order of the rows, the offsets, and one metadata row for each."""
    for name in keys.values():
        _refuse_missing(frame[name], frame[name].isna().to_numpy())
    columns = keys | {name: name for name in extra if name not in (*keys, *keys.values())}
    # Rows come in long runs of one recording, so only the first of each run is grouped.
    changes = np.zeros(len(frame), bool)
    changes[0] = True
    for name in columns.values():
        changes[1:] |= np.diff(pd.factorize(frame[name])[0]) != 0
    starts = np.flatnonzero(changes)
    firsts = {role: frame[name].iloc[starts].infer_objects() for role, name in columns.items()}
    runs = pd.DataFrame({role: first.to_numpy() for role, first in firsts.items()}, starts)
    for role, name in keys.items():
        has_numbers = pd.api.types.infer_dtype(runs[role]).startswith("mixed-integer")
        if has_numbers and runs[role].map(type).eq(str).any():
            raise ValueError(
                f"Column {name!r} mixes text and numbers; convert it with astype(str)."
            )
    for role, name in (("stimulus", "all"), ("observer", "unknown")):
        runs.insert(0, role, runs.pop(role) if role in runs else name)
    if len(runs) == 1:  # As in most files, where grouping would take longer than parsing.
        return np.arange(len(frame)), offsets_from([len(frame)]), runs
    run_codes = runs.groupby(list(runs), sort=False, dropna=False).ngroup().to_numpy()
    codes = np.repeat(run_codes, np.diff(starts, append=len(frame)))
    sizes = np.bincount(codes)
    metadata = runs.take(np.unique(run_codes, return_index=True)[1]).reset_index(drop=True)
    named = ["observer", "stimulus", *set(keys) & {"session"}]
    if np.median(sizes) < 3 and len(sizes) > 2 * len(metadata[named].drop_duplicates()):
        raise ValueError(
            f"The metadata columns ({listing(extra)}) change from sample to sample. Keep only "
            "columns that describe a whole recording."
        )
    return np.argsort(codes, kind="stable"), offsets_from(sizes), metadata


def _returns_to_recording(
    order: NDArray[np.intp], offsets: NDArray[Any]
) -> NDArray[np.bool_] | None:
    """Mark where an untimed recording resumes after other rows, unless rows simply alternate."""
    resumes = np.diff(order, prepend=order[0]) > 1
    resumes[offsets[:-1]] = False
    return resumes if 0 < 2 * resumes.sum() <= len(order) - len(offsets) + 1 else None


def _as_stamps(column: pd.Series) -> pd.Series:
    """Give a column of timestamps as numbers, dates or durations."""
    if column.dtype.kind in "mM":
        return column
    readings = clock_readings(column) if column.dtype.kind == "O" else None
    return _numbers(column) if readings is None else readings.rename(column.name)


def _in_ms(
    column: pd.Series, time_unit: str, order: NDArray[np.intp], positions: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Give the time in ms. Only a lost sample may lack it."""
    time = milliseconds(column, time_unit)[order]
    missing = np.flatnonzero(~np.isfinite(time))
    time[missing] = np.nan
    needed = np.zeros(len(time), bool)
    needed[order[missing]] = ~np.isnan(positions[missing, 0])
    _refuse_missing(column, needed)
    return time


def _follow_stated_rates(
    time: NDArray[np.float64], offsets: NDArray[np.int64], stated: NDArray[np.float64]
) -> None:
    """Rescale timestamps of no stated unit, in place, if a stated rate shows them not to be ms."""
    if np.isnan(stated).any():
        return
    longest = np.diff(offsets).argmax()
    unit = unit_by_rate(time[offsets[longest] : offsets[longest + 1]], stated[longest])
    if unit == "samples":
        time *= (1000 / stated).repeat(np.diff(offsets))
        warn(
            "time_counts_samples",
            f"The timestamps rise by one, so as ms they contradict the stated sampling rate of "
            f"{stated[longest]:g} Hz. They are taken to count samples. If they do not, set "
            "time_unit='ms'.",
        )
    elif unit != "ms":
        time *= TIME_UNITS[unit]
        warn(
            "time_unit_by_rate",
            f"The timestamps are taken to be in {unit}, since as ms they contradict the stated "
            f"sampling rate of {stated[longest]:g} Hz. Set time_unit= to say what they are.",
        )


def _settle(
    clocks: dict[Any, Clock], offsets: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.bool_] | None]:
    """Mend the clocks. Give the rows to keep, their offsets and their breaks."""
    parts = [np.arange(start, stop) for start, stop in pairwise(offsets)]
    breaks = np.zeros(offsets[-1], bool)
    for row, clock in clocks.items():
        kept = clock.settle()
        clock.positions[clock.lost] = np.nan
        breaks[parts[row]] = clock.breaks
        parts[row] = parts[row][kept]
    for fault in dict.fromkeys(fault for clock in clocks.values() for fault in clock.faults):
        warn(fault, FAULTS[fault])
    taken = np.concatenate(parts)
    return taken, offsets_from(list(map(len, parts))), breaks[taken] if breaks.any() else None


def _explains_restart(
    unused: pd.DataFrame,
    segments: NDArray[np.intp] | None,
    rows: NDArray[np.intp],
    before: NDArray[np.intp],
    after: NDArray[np.intp],
) -> bool:
    """Accept a new segment. Refuse two recordings under one name, if a column tells them apart."""
    if segments is not None and segments[rows[before[-1]]] != segments[rows[after[0]]]:
        return True
    first, second = unused.iloc[rows[before]], unused.iloc[rows[after]]
    steady = (first.nunique() == 1) & (second.nunique() == 1)
    telling = [name for name in steady.index[steady] if first[name].iloc[0] != second[name].iloc[0]]
    if telling:
        raise ValueError(
            f"Time starts again at row {second.index[0]}, so one observer and stimulus hold "
            f"several recordings. Name the column that tells them apart ({listing(telling)}) as "
            "session= or as metadata=."
        )
    return False


def _has_both_eyes(eye: pd.Series, order: NDArray[np.intp], time: NDArray[np.float64]) -> bool:
    """Notice a table with a row for each eye, whose steps would jump between the eyes."""
    found = ((np.diff(time) == 0) & (np.diff(pd.factorize(eye)[0][order]) != 0)).mean() > 0.25
    if found:
        warn(
            "rows_for_each_eye",
            "The table has a row for each eye, and they are taken as one gaze. Keep one eye's "
            "rows, or pass metadata='eye'.",
        )
    return bool(found)
