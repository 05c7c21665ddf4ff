"""Which of a tidy table's columns are the gaze, and whether they are a direction."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._columns import as_floats
from ..._units import directions_to_degrees, is_direction
from ...tables import Table, plain_name, split


def without_strays(table: Table, xs: set[int], ys: set[int]) -> Table:
    """Hide the columns that are only named like the gaze, such as R's row number ``X``."""
    paired = {
        position
        for x in xs
        if not (x == 0 and len(xs) > 1 and _counts_rows(table))
        for y in ys
        if table.names[y] in _renamed(table.names[x], "y")
        for position in (x, y)
    }
    named = {plain_name(name) for name in table.source.options.columns.values()}
    strays = {at for at in (xs | ys) - paired if paired and table.names[at] not in named}
    return replace(table, header=["" if at in strays else n for at, n in enumerate(table.header)])


def _counts_rows(table: Table) -> bool:
    if table.separator is None:
        return False
    rows = (split(line, table.separator) for line in table.source.lines[table.first_row :][:20])
    cells = [row[0] for row in rows if row]
    return (
        len(cells) > 2 and all(map(str.isdecimal, cells)) and {*np.diff([*map(int, cells)])} == {1}
    )


def _renamed(name: str, axis: str) -> Iterator[str]:
    """Give the names that the same gaze could have on another axis."""
    return (name[:at] + axis + name[at + 1 :] for at, letter in enumerate(name) if letter == "x")


def read_directions(frame: pd.DataFrame, names: dict[str, str], notes: list[str]) -> bool:
    """Turn into degrees each gaze whose x, y and z have the length 1, and tell if any had."""
    columns = {plain_name(name): name for name in frame}
    found = False
    for prefix in ("", "left_", "right_"):
        depths = [z for z in _renamed(names.get(f"{prefix}x", ""), "z") if z in columns]
        if depths and f"{prefix}y" in frame:
            z = as_floats(frame[columns[depths[0]]])
            if is_direction(np.column_stack([frame[[f"{prefix}x", f"{prefix}y"]], z])):
                del frame[columns[depths[0]]]
                frame[f"{prefix}z"] = z
                directions_to_degrees(frame, prefix)
                found = True
    if found:
        notes.append("Its gaze is a direction vector, and is read as azimuth and elevation.")
    return found
