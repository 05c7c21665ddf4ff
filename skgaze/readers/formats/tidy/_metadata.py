"""Which of a tidy table's other columns describe a recording."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..._samples import SAMPLE_COLUMNS

_SHORTEST_RUN = 3
_RISING_SHARE = 0.9


def with_metadata(frame: pd.DataFrame, keys: list[str], named: Collection[str]) -> pd.DataFrame:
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
