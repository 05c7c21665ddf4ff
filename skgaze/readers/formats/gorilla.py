"""Webcam gaze from the Gorilla experiment builder."""

from typing import ClassVar

import pandas as pd

from ..._text import counted, listing
from ...containers import Screen
from .._columns import lowered
from .._loss import placeholders
from .._samples import Samples
from .._units import true_unit
from ..tables import Table, TableReader, matching

_NORMALIZED = "(?P<unit>normali[sz]ed)"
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
    sample_rows: ClassVar = {"type": ("prediction",)}
    unit = "px"
    time_unit = "ms"
    states_window = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Keep the predictions, and count their y from the top of the participant's window."""
        source = table.source
        _note_other_positions(frame, source.notes)
        zones = frame.filter(["observer", "zone_name", "zone_width", "zone_height"])
        frame = frame.drop(columns=zones.columns.drop("observer", errors="ignore"))
        samples = super().interpret(frame, table, units)
        frame = samples.frame
        samples.unit = true_unit(frame, samples.unit, source.options.unit, source.notes)
        # The fractions are those of the task's frame within the window.
        sizes = _sizes(zones, "screen" if samples.unit == "px" else "gorilla").loc[frame.index]
        if len(sizes.drop_duplicates()) == 1 and sizes.iloc[0].notna().all():
            samples.screen = Screen(*(round(size) for size in sizes.iloc[0]))
        own = [at for pattern in self.numbers["y"] for at, _ in matching(table, pattern)]
        if self.locate(table)["y"].position in own:
            heights = sizes["zone_height"] if samples.unit == "px" else pd.Series(1, frame.index)
            if source.options.screen is not None:
                heights = heights.fillna(source.options.screen.height_px)
            if heights.hasnans:
                source.notes.append(_UPWARDS)
            lost = placeholders(frame["x"].to_numpy(float), frame["y"].to_numpy(float), False, None)
            frame["y"] = (heights - frame["y"]).fillna(frame["y"]).mask(lost)
        return samples


def _note_other_positions(frame: pd.DataFrame, notes: list[str]) -> None:
    """Say so if rows with a position are left out. Screens and zones have none, or 0/0."""
    kinds = lowered(frame["type"])
    others = kinds[(kinds != "prediction") & frame[["x", "y"]].fillna(0).any(axis=1)]
    if len(others):
        notes.append(
            f"Only rows of the type prediction are samples, which leaves out "
            f"{counted(len(others), 'row')} with a position, of the type "
            f"{listing(map(str, others.unique()))}."
        )


def _sizes(zones: pd.DataFrame, name: str) -> pd.DataFrame:
    """Give each row the size that its participant's zone of this name last had."""
    sizes = zones.reindex(columns=["zone_width", "zone_height"]).astype(float)
    named = lowered(zones["zone_name"]) == name if "zone_name" in zones else False
    sizes = sizes[(sizes > 0).all(axis=1) & named].reindex(zones.index)
    if "observer" not in zones or zones["observer"].nunique() < 2:
        return sizes.ffill().bfill()
    people = zones["observer"].cat.codes
    return sizes.groupby(people).ffill().groupby(people).bfill()
