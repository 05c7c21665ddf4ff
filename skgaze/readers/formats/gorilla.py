"""Webcam gaze from the Gorilla experiment builder."""

import math
import re
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import counted, listing
from ...containers import Screen
from .._columns import lowered
from .._loss import placeholders
from .._samples import Samples
from .._source import Source
from .._units import true_unit
from ..tables import Table, TableReader, only_rows, plain_name

_NORMALIZED = "(?P<unit>normali[sz]ed)"
_ZONE = ("zone_name", "zone_width", "zone_height")
_UPWARDS = (
    "No zone states the window's height, so y counts from the bottom, as Gorilla writes it. Set "
    "screen to count it from the top."
)


class GorillaReader(TableReader):
    """One file for each trial. Its rows of screens and zones are no samples, and y runs upwards."""

    numbers: ClassVar = {
        "time": ("time stamp", "(time )?elapsed"),
        **{
            axis: (
                f"{axis} pred|predicted gaze {axis}",
                f"({axis} pred|predicted gaze {axis}) {_NORMALIZED}",
            )
            for axis in "xy"
        },
        "zone_width": "zone (width|w)",
        "zone_height": "zone (height|h)",
    }
    text: ClassVar = {
        "type": "type",
        "observer": ("participant( private)? id", "participant public id", "subject"),
        "trial": ("spreadsheet row", "trial( number)?"),
        "screen_index": "screen index",
        "zone_name": "zone name",
    }
    required = ("time", "x", "y", "type")
    unit = "px"
    time_unit = "ms"
    states_window = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Keep the predictions, and count their y from the top of the participant's window."""
        source, is_sample = table.source, _predictions(frame, table.source.notes)
        zones = {name: frame.pop(name) for name in _ZONE if name in frame}
        people = frame["observer"].array.codes if "observer" in frame else np.zeros(len(frame))
        samples = super().interpret(only_rows(frame, is_sample), table, units)
        frame = samples.frame
        samples.unit = true_unit(frame, samples.unit, source.options.unit, source.notes)
        # The fractions are those of the task's frame within the window.
        sizes = _sizes(zones, "screen" if samples.unit == "px" else "gorilla", people)[is_sample]
        if (sizes == sizes[0]).all():
            samples.screen = Screen(*map(math.ceil, sizes[0]))
        if source.options.y is None or self._is_own(source.options.y):
            heights = sizes[:, 1] if samples.unit == "px" else np.ones(len(frame))
            frame["y"] = _downwards(frame, heights, source)
        return samples

    def _is_own(self, name: str) -> bool:
        """Tell Gorilla's y from a column that the user has computed."""
        patterns = (pattern.replace(" ", "_?") for pattern in self.numbers["y"])
        return any(re.fullmatch(pattern, plain_name(name)) for pattern in patterns)


def _predictions(frame: pd.DataFrame, notes: list[str]) -> NDArray[np.bool_]:
    """Mark the samples. Screens and zones have no position, or 0/0, and other rows are noted."""
    kinds = frame.pop("type")
    is_sample = _says(kinds, "prediction")
    x, y = (np.abs(frame[axis].to_numpy(float)) for axis in "xy")
    if (others := ~is_sample & ((x > 0) | (y > 0))).any():
        notes.append(
            f"Only rows of the type prediction are samples, which leaves out "
            f"{counted(others.sum(), 'row')} with a position, of the type "
            f"{listing(map(str, lowered(kinds)[others].unique()))}."
        )
    return is_sample


def _says(column: pd.Series, word: str) -> NDArray[np.bool_]:
    matches = [name.lower() == word for name in column.dtype.categories]
    return np.array([*matches, False])[column.array.codes]


def _sizes(zones: dict[str, pd.Series], name: str, people: NDArray[Any]) -> NDArray[np.float64]:
    """Give each row the size that its participant's zone of this name last had, or first has."""
    sizes = np.full((len(people), 2), np.nan)
    if len(zones) == len(_ZONE):
        stated = np.column_stack([zones[column].to_numpy(float) for column in _ZONE[1:]])
        rows = np.flatnonzero(_says(zones["zone_name"], name) & (stated > 0).all(axis=1))
        for person in np.unique(people[rows]):
            own, zone_rows = np.flatnonzero(people == person), rows[people[rows] == person]
            sizes[own] = stated[zone_rows[np.maximum(np.searchsorted(zone_rows, own) - 1, 0)]]
    return sizes


def _downwards(
    frame: pd.DataFrame, heights: NDArray[np.float64], source: Source
) -> NDArray[np.float64]:
    x, y = (frame[axis].to_numpy(float) for axis in "xy")
    if source.options.screen is not None:
        heights = np.nan_to_num(heights, nan=source.options.screen.height_px)
    if (unknown := np.isnan(heights)).any():
        source.notes.append(_UPWARDS)
    return np.where(placeholders(x, y, False, None), np.nan, np.where(unknown, y, heights - y))
