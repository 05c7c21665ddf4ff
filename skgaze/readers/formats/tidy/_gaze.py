"""Which of a tidy table's columns are the gaze, and whether they are a direction."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._columns import as_floats
from ..._units import directions_to_degrees, is_direction
from ...tables import Table, plain_name, split

DIRECTION = "(dir|direction|vec|vector|forward|normal)"
_FEWEST_ROWS = 30
_NO_DEPTH = (
    "Its gaze is named as a direction, but has no z beside x and y, so the two are taken as they "
    "are. Export all three, to have them read as degrees."
)
_ROW_NUMBERS = (
    "Its column x counts the rows, as the row names that R saves do. If the gaze is in other "
    "columns, set x and y."
)


def has_position(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows in which some gaze has a position, other than 0 or -1."""
    xs = [frame[name].to_numpy(float) for name in frame.filter(regex="^(left_|right_)?x$")]
    return np.asarray(np.any([(np.abs(x) > 0) & (x != -1) for x in xs], axis=0))


def doubt_row_numbers(frame: pd.DataFrame, table: Table, notes: list[str]) -> None:
    """Notice that a first column X, which no other could replace, only numbers the rows."""
    if table.header[0] == "X" and "x" in frame and len(frame) >= _FEWEST_ROWS:
        x = frame["x"].to_numpy(float)
        if x[0] in (0, 1) and (np.diff(x) == 1).all():
            notes.append(_ROW_NUMBERS)


def without_strays(table: Table, xs: set[int], ys: set[int]) -> Table:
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
    """Turn into degrees each gaze that is named as a direction or has the length 1. Tell if any."""
    columns = {plain_name(name): name for name in frame}
    found = False
    for prefix in ("", "left_", "right_"):
        if f"{prefix}x" not in frame or f"{prefix}y" not in frame:
            continue
        name, gaze = names[f"{prefix}x"], frame[[f"{prefix}x", f"{prefix}y"]]
        named_so = bool(re.search(DIRECTION + "(?!i[sz])", name)) and not re.search("deg|rad", name)
        depths = [columns[z] for z in _renamed(name, "z") if z in columns]
        if not depths:
            if named_so and gaze.abs().max(axis=None) <= 1:
                notes.append(_NO_DEPTH)
            continue
        vectors = np.column_stack([gaze, as_floats(frame[depths[0]])]).astype(float)
        if not (named_so or is_direction(vectors)):
            continue
        del frame[depths[0]]
        frame[[prefix + axis for axis in "xyz"]] = vectors
        directions_to_degrees(frame, prefix, any_length=True)
        found = True
    if found:
        notes.append("Its gaze is a direction vector, and is read as azimuth and elevation.")
    return found
