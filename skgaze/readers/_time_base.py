"""What bare timestamps say about their unit, and rows that are no part of the time base."""

import numpy as np
import pandas as pd

from .._text import listing
from ..containers import TIME_UNITS

_FEWEST = 30
_LOOKED_AT = 2000
_USUAL_HZ = (3.0, 4000.0)
_UNIX_MS = (1e12, 4e12)  # From the year 2001 to 2096.
_HELD = (
    "Every position is repeated under later timestamps, as when a program polls faster than the "
    "tracker. The rate is then the program's, and speeds are wrong. If so, keep only the first "
    "row of each position."
)


def unstated_time_unit(frame: pd.DataFrame, notes: list[str]) -> str:
    """Take bare timestamps as ms, unless only Unix time in another unit gives a usual rate."""
    if "time" not in frame or frame["time"].dtype.kind not in "iuf":
        return "ms"
    stamps = frame["time"].iloc[:_LOOKED_AT].dropna()
    steps = stamps.diff().to_numpy(float, na_value=np.nan)
    if not (steps > 0).any():
        return "ms"
    interval, start = np.median(steps[steps > 0]), float(stamps.median())
    rates = {unit: 1000 / (interval * TIME_UNITS[unit]) for unit in ("ms", "s", "us", "ns")}
    usual = [unit for unit, rate in rates.items() if _USUAL_HZ[0] < rate < _USUAL_HZ[1]]
    if not usual or usual[0] == "ms" or 1e17 < start < 1e18:  # The last are ticks.
        return "ms"
    for unit in usual:
        if _UNIX_MS[0] < start * TIME_UNITS[unit] < _UNIX_MS[1]:
            notes.append(f"The timestamps are taken as Unix time in {unit}.")
            return unit
    if len(stamps) >= _FEWEST and (steps == 0).mean() < 0.25:
        notes.append(
            f"The timestamps are taken as ms, which gives {rates['ms']:,.5g} Hz. In {usual[0]} "
            f"they would give {rates[usual[0]]:,.5g} Hz. Set time_unit to say which is right."
        )
    return "ms"


def without_stopped_clock(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out timestamps that never change, and so say nothing."""
    if "time" not in frame or len(frame) < _FEWEST:
        return frame
    if len({*frame["time"].iloc[:_FEWEST]}) != 1 or frame["time"].nunique() != 1:
        return frame
    notes.append(
        "All its timestamps are the same, as when a spreadsheet has rounded them, so they are "
        "not used. Read the original file, or set sampling_rate."
    )
    return frame.drop(columns="time")


def without_stray_text(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out a last line with a name and no numbers, which would be a recording of its own."""
    if "time" not in frame or len(frame) < 2 or pd.notna(frame["time"].iloc[-1]):
        return frame
    gaze = frame.filter(regex="^(left_|right_)?[xy]$").iloc[-1]
    names = frame.filter(["observer", "stimulus", "session"]).iloc[-2:].astype(object)
    if gaze.notna().any() or names.iloc[0].equals(names.iloc[1]):
        return frame
    notes.append(f"Its last row ({listing(names.iloc[1].dropna())}) is no sample, and is left out.")
    return frame.iloc[:-1].copy()


def doubt_held_positions(frame: pd.DataFrame, notes: list[str]) -> None:
    """Notice rows that repeat every position, though their timestamps go on."""
    if "time" in frame and "x" in frame and "y" in frame:
        start = frame[["time", "x", "y"]].iloc[:_LOOKED_AT].dropna()
        moves = np.flatnonzero(np.diff(start[["x", "y"]].to_numpy(float), axis=0).any(axis=1))
        holds = np.diff(moves)
        # A fixation's centre is held for longer, and a coarse position not every time.
        held = len(holds) >= _FEWEST and 1 < holds.min() <= np.median(holds) <= 5
        if held and start["time"].is_unique:
            notes.append(_HELD)
