"""From a tidy table, one row per sample, to flat arrays."""

import warnings
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted, listing
from ..exceptions import DataWarning
from ._ragged import offsets_from
from ._timing import TIME_UNITS, estimate_rate

_RATE_TOLERANCE = 0.1
_PLAUSIBLE_HZ = (0.5, 20_000.0)
_SHORTEST_RUN = 10  # Rows that are merely shuffled hardly ever rise for this long.


def require_columns(frame: pd.DataFrame, columns: Sequence[tuple[str, Hashable]]) -> None:
    """Check that each (argument, column) names exactly one column of a non-empty table."""
    for role, name in columns:
        if name not in frame.columns:
            raise ValueError(
                f"The table has no column {name!r} for {role}. Its columns are "
                f"{listing(frame.columns, 20)}; pass {role}= with one of them."
            )
        if (frame.columns == name).sum() > 1:
            raise ValueError(f"The table has several columns named {name!r}; rename all but one.")
    if frame.empty:
        raise ValueError("The table has no rows, so there are no gaze samples.")


def numbers(column: pd.Series) -> pd.Series:
    """Convert a column to numbers, naming the first value that is not one."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    values = pd.to_numeric(column, errors="coerce")
    unreadable = column[values.isna() & column.notna()]
    if len(unreadable):
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but row {unreadable.index[0]} has "
            f"{unreadable.iloc[0]!r}. Write lost samples as NaN, or use skgaze.read on the file."
        )
    return values


def milliseconds(column: pd.Series, time_unit: str) -> NDArray[np.float64]:
    """Convert timestamps to ms. Dates, and integers too large for a float, count from the first."""
    if time_unit not in TIME_UNITS:
        raise ValueError(f"time_unit must be one of {', '.join(TIME_UNITS)}; got {time_unit!r}.")
    if pd.api.types.is_datetime64_any_dtype(column):
        column = column - column.min()
    if pd.api.types.is_timedelta64_dtype(column):
        column, time_unit = column / pd.Timedelta(1, "ms"), "ms"
    column = numbers(column)
    if pd.api.types.is_integer_dtype(column) and column.max() > 2**53:
        column = column - column.min()
    time = column.to_numpy(float, na_value=np.nan) * TIME_UNITS[time_unit]
    _refuse_missing(column, ~np.isfinite(time))
    return time


def _refuse_missing(column: pd.Series, missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise ValueError(
            f"Column {column.name!r} has no value in {counted(missing.sum(), 'row')}, first in "
            f"row {column.index[missing][0]}. Fill or remove those rows."
        )


def group_rows(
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
    runs = pd.DataFrame(
        {
            role: frame[name].iloc[starts].infer_objects().to_numpy()
            for role, name in columns.items()
        },
        index=range(len(starts)),
    )
    for role, name in keys.items():
        if pd.api.types.infer_dtype(runs[role]).startswith("mixed-integer") and (
            runs[role].map(type).eq(str).any()
        ):
            raise ValueError(
                f"Column {name!r} mixes text and numbers; convert it with astype(str)."
            )
    for role, name in (("stimulus", "all"), ("observer", "unknown")):
        runs.insert(0, role, runs.pop(role) if role in runs else name)
    run_codes = runs.groupby(list(runs), sort=False, dropna=False).ngroup().to_numpy()
    codes = np.repeat(run_codes, np.diff(starts, append=len(frame)))
    sizes = np.bincount(codes)
    metadata = runs.drop_duplicates(ignore_index=True)
    n_keyed = len(metadata[["observer", "stimulus", *set(keys) & {"session"}]].drop_duplicates())
    if len(sizes) > 2 * n_keyed and np.median(sizes) < 3:
        raise ValueError(
            f"The metadata columns ({listing(extra)}) change from sample to sample. Keep only "
            "columns that describe a whole recording."
        )
    return np.argsort(codes, kind="stable"), offsets_from(sizes), metadata


def sort_by_time(
    frame: pd.DataFrame, order: NDArray[np.intp], time: NDArray[np.float64], offsets: NDArray[Any]
) -> None:
    """Put each recording's part of ``order`` in time order, unless its clock restarts."""
    backwards = np.flatnonzero(np.diff(time[order]) < 0) + 1
    backwards = backwards[~np.isin(backwards, offsets)]
    for recording in np.unique(np.searchsorted(offsets, backwards) - 1):
        rows = order[offsets[recording] : offsets[recording + 1]]
        _refuse_restart(frame, rows, time[rows])
        rows[:] = rows[np.argsort(time[rows], kind="stable")]


def _refuse_restart(frame: pd.DataFrame, rows: NDArray[np.intp], time: NDArray[Any]) -> None:
    """Sorting two recordings that share a name would interleave them."""
    bounds = np.concatenate([[0], np.flatnonzero(np.diff(time) < 0) + 1, [len(time)]])
    long = np.diff(bounds) >= _SHORTEST_RUN
    for run in np.flatnonzero(long[:-1] & long[1:]):
        start, middle, stop = bounds[run : run + 3]
        first, second = time[start:middle], time[middle:stop]
        overlap = min(first[-1], second[-1]) - max(first[0], second[0])
        if overlap > min(np.ptp(first), np.ptp(second)) / 2:
            before, after = frame.iloc[rows[start:middle]], frame.iloc[rows[middle:stop]]
            steady = (before.nunique() == 1) & (after.nunique() == 1)
            telling = frame.columns[steady & before.iloc[0].ne(after.iloc[0])]
            hint = f" ({listing(telling)})" if len(telling) else ""
            raise ValueError(
                f"Time starts again at row {frame.index[rows[middle]]}, so one observer and "
                f"stimulus hold several recordings. Name the column that tells them apart{hint} "
                "as session or as metadata."
            )


def returns_to_recording(
    order: NDArray[np.intp], offsets: NDArray[Any]
) -> NDArray[np.bool_] | None:
    """Mark where an untimed recording resumes after other rows, unless rows simply alternate."""
    resumes = np.diff(order, prepend=order[0]) > 1
    resumes[offsets[:-1]] = False
    return resumes if 0 < 2 * resumes.sum() <= len(order) - len(offsets) + 1 else None


def warn_of_both_eyes(eye: pd.Series, time: NDArray[np.float64]) -> None:
    """Notice a table with a row for each eye, whose steps would jump between the eyes."""
    if ((np.diff(time) == 0) & (np.diff(pd.factorize(eye)[0]) != 0)).mean() > 0.25:
        warnings.warn(
            "The table has a row for each eye, and they are taken as one gaze. Keep one eye's "
            "rows, or pass metadata='eye'.",
            DataWarning,
            stacklevel=3,
        )


def sampling_rates(
    time: NDArray[np.float64] | None, offsets: NDArray[np.int64], stated: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Give each recording its stated rate, unless that is NaN or its timestamps disagree."""
    if ((stated <= 0) | np.isinf(stated)).any():
        raise ValueError(f"sampling_rate must be a positive number of Hz; got {stated.min()}.")
    if time is None:
        return stated
    measured = np.array([estimate_rate(time[start:stop]) for start, stop in pairwise(offsets)])
    implausible = (measured < _PLAUSIBLE_HZ[0]) | (measured > _PLAUSIBLE_HZ[1])
    if (implausible & np.isnan(stated)).mean() > 0.5:
        raise ValueError(
            f"The timestamps give a sampling rate of {np.median(measured[implausible]):,.6g} Hz, "
            f"which no tracker has. Set time_unit to the right one of {', '.join(TIME_UNITS)}."
        )
    contradicted = np.abs(measured / stated - 1) > _RATE_TOLERANCE
    if contradicted.any():
        first = contradicted.argmax()
        outcome = "Check time_unit." if implausible[first] else "Their own rate is used."
        warnings.warn(
            f"The timestamps of {counted(contradicted.sum(), 'recording')} contradict the stated "
            f"sampling rate ({measured[first]:.6g} Hz against {stated[first]:.6g} Hz). {outcome}",
            DataWarning,
            stacklevel=3,
        )
    return np.where(np.isnan(stated) | (contradicted & ~implausible), measured, stated)
