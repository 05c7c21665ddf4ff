"""What a reader returns, and its way to recordings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..containers import Recordings, Screen, flat_arrays
from ._columns import as_text
from ._eyes import SIDES, choose_gaze
from ._loss import placeholders
from ._options import ReadOptions
from ._time_base import unstated_time_unit, without_stopped_clock, without_stray_text
from ._units import doubts_about, true_unit

_GAZE_COLUMNS = tuple(
    prefix + name for prefix in ("", "left_", "right_") for name in ("x", "y", "valid", "label")
)
SAMPLE_COLUMNS = (*_GAZE_COLUMNS, "time", "segment", "eye")
_SPENT = {*_GAZE_COLUMNS} - {"x", "y", "label"}
UNNAMED = "(none)"
ORDER_NOTE = (
    "The stimuli are named by trial number, which may be only the order of presentation. If so, "
    "one stimulus has several names and leaks across folds: set stimulus or stimulus_message."
)


@dataclass
class Samples:
    """A file's samples as a reader returns them, before loss rules and the choice of eye.

    Parameters
    ----------
    frame : DataFrame
        One row per sample. The gaze is in ``x`` and ``y``, or by eye in ``left_x``, ``left_y``,
        ``right_x`` and ``right_y``, or in all of these. Each gaze may have a boolean ``valid``
        and a ``label``, with the same prefix. Optional: ``time``, ``observer``, ``stimulus``,
        ``session``, ``eye`` (whose gaze a row is), ``segment`` (no step crosses a change) and
        ``sampling_rate``. Any other column describes a recording, and becomes metadata.
    unit : {"px", "deg", "normalized", "rad"}, optional
        The unit of the positions, if the file says. Radians become degrees.
    time_unit : {"s", "ms", "us", "ns", "ticks"}, optional
        The unit of the timestamps, if the file says.
    screen : Screen, optional
        The display, if the file says.
    sampling_rate : float, optional
        The rate in Hz, if the file says.
    origin : (float, float), default=(0, 0)
        Where the position 0/0 lies, in fractions of the screen's width and height. With
        ``(0.5, 0.5)``, pixels are moved to count from a corner, and 0/0 is no lost sample.
    """

    frame: pd.DataFrame
    unit: str | None = None
    time_unit: str | None = None
    screen: Screen | None = None
    sampling_rate: float | None = None
    origin: tuple[float, float] = (0, 0)


def assemble(samples: Samples, options: ReadOptions, notes: list[str]) -> Recordings:
    """Mark the lost samples, choose the eye, and group the rows into recordings."""
    frame = samples.frame.copy(deep=False)
    if frame.empty:
        raise ValueError("It has no gaze samples.")
    frame = without_stopped_clock(without_stray_text(frame, notes), notes)
    unit = true_unit(frame, samples.unit, options.unit, notes) or options.unit or "px"
    screen = options.screen_for(samples.screen)
    # Where 0/0 lies inside the screen, it is a position like any other.
    centred = unit in ("deg", "rad") or all(samples.origin)
    shift = _to_corner(samples.origin, unit, screen, notes)
    for prefix in ("", *(f"{side}_" for side in SIDES)):
        if _mark_lost(frame, prefix, centred, screen) and samples.unit is None:
            notes.append(
                f"Placeholders such as {'1e8' if centred else '0/0 or -1/-1'} are taken as lost "
                f"samples, with positions in {unit}."
            )
        if f"{prefix}x" in frame and (unit == "rad" or any(shift)):
            gaze = frame[[f"{prefix}x", f"{prefix}y"]]
            frame[gaze.columns] = np.degrees(gaze) if unit == "rad" else gaze + list(shift)
    for role in {"observer", "stimulus", "session"} & set(frame):
        names = as_text(frame[role])
        if names.isna().all():
            del frame[role]
        else:
            frame[role] = _filled(names)
    keys = [name for name in frame if name not in SAMPLE_COLUMNS]
    frame = choose_gaze(frame, keys, options.eye)
    own_rates = "sampling_rate" if "sampling_rate" in frame else samples.sampling_rate
    roles = ("x", "y", "observer", "stimulus", "session")
    described = [name for name in keys if name != "sampling_rate"]
    extra = [name for name in (*described, "eye") if name in frame and name not in roles]
    arrays = flat_arrays(
        frame.drop(columns=[name for name in _SPENT if name in frame]),
        {role: role for role in roles if role in frame},
        extra,
        own_rates if options.sampling_rate is None else options.sampling_rate,
        options.time_unit or samples.time_unit or unstated_time_unit(frame, notes),
        notes,
    )
    if "observer" not in frame:
        arrays["metadata"]["observer"] = None
    if samples.unit is None:
        observers = arrays["metadata"]["observer"]
        notes += doubts_about(unit, arrays["positions"], arrays["offsets"], observers)
    return Recordings(**arrays, unit="deg" if unit == "rad" else unit, screen=screen)


def _to_corner(
    origin: tuple[float, float], unit: str, screen: Screen | None, notes: list[str]
) -> tuple[float, ...]:
    if not any(origin) or unit in ("deg", "rad"):
        return 0, 0
    if unit == "normalized":
        return origin
    if screen is None:
        notes.append("The pixels count from the centre. Set screen, to count them from a corner.")
        return 0, 0
    return tuple(screen.size_px * origin)


def _filled(names: pd.Series) -> pd.Series:
    if not names.hasnans:
        return names
    return names.cat.set_categories(names.cat.categories.union([UNNAMED])).fillna(UNNAMED)


def _mark_lost(frame: pd.DataFrame, prefix: str, centred: bool, screen: Screen | None) -> bool:
    """Put NaN where one gaze is lost, and tell whether it had placeholders."""
    columns = [f"{prefix}x", f"{prefix}y"]
    missing = [name for name in columns if name not in frame]
    if len(missing) == 1:
        raise ValueError(f"It has only one axis of the gaze; {missing[0]} is missing.")
    if missing:
        return False
    x, y = (frame[name].to_numpy(float, na_value=np.nan) for name in columns)
    marked = placeholders(x, y, centred, screen)
    lost = marked | np.isnan(x) | np.isnan(y)
    # Without a combined gaze, a flag that names no eye speaks for both.
    for flag in {f"{prefix}valid", f"{prefix}valid" if "x" in frame else "valid"} & set(frame):
        lost |= ~frame[flag].to_numpy(bool)
    if lost.any():
        for name, values in zip(columns, (x, y), strict=True):
            frame[name] = np.where(lost, np.nan, values)
    return bool(marked.any())
