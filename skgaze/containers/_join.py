"""Put the samples of several sets end to end: in one unit, with one set of labels."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ragged import smallest_codes
from ._screen import Screen

Columns = dict[str, NDArray[Any]]

_BLANKS = {"kept": np.True_, "breaks": np.False_, "label_codes": np.int8(-1)}


def common_unit(setups: Collection[tuple[str, Screen | None]]) -> str:
    """Choose the unit in which sets of these distinct units and screens are joined."""
    units = {unit for unit, _ in setups}
    if len(setups) == 1:
        return units.pop()
    return "px" if len({screen for _, screen in setups}) == 1 and "deg" not in units else "deg"


def renumbered(columns: Columns, names: tuple[str, ...], all_names: tuple[str, ...]) -> Columns:
    """Let the codes of the labels, if there are any, count in `all_names`."""
    if "label_codes" not in columns or names == all_names:
        return columns
    codes = smallest_codes([*map(all_names.index, names), -1], len(all_names))
    return columns | {"label_codes": codes[columns["label_codes"]]}


def end_to_end(parts: list[Columns], wanted: tuple[str, ...] = ()) -> Columns:
    """Join columns, filling in those that a part lacks."""
    parts = [part for part in parts if part] or [
        {"positions": np.empty((0, 2)), "time": np.empty(0)}
    ]
    joined = {}
    for name in set(wanted).union(*parts):
        values = [
            part[name] if name in part else np.full(len(part["time"]), _BLANKS[name])
            for part in parts
        ]
        joined[name] = values[0] if len(values) == 1 else np.concatenate(values)
    return joined
