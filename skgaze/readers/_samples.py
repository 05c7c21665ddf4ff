"""What a reader returns, and its way to recordings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..containers import Recordings, Screen
from ._columns import LARGEST_EXACT, as_text
from ._eyes import SIDES, choose_gaze
from ._loss import placeholders
from ._options import ReadOptions

_GAZE_COLUMNS = tuple(
    prefix + name for prefix in ("", "left_", "right_") for name in ("x", "y", "valid", "label")
)
SAMPLE_COLUMNS = (*_GAZE_COLUMNS, "time", "segment", "eye")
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
    unit : {"px", "deg", "normalized"}, optional
        The unit of the positions, if the file says.
    time_unit : {"s", "ms", "us", "ns"}, optional
        The unit of the timestamps, if the file says.
    screen : Screen, optional
        The display, if the file says.
    sampling_rate : float, optional
        The rate in Hz, if the file says.
    """

    frame: pd.DataFrame
    unit: str | None = None
    time_unit: str | None = None
    screen: Screen | None = None
    sampling_rate: float | None = None


def assemble(samples: Samples, options: ReadOptions, notes: list[str]) -> Recordings:
    """Mark the lost samples, choose the eye, and group the rows into recordings."""
    frame = samples.frame.copy(deep=False)
    if frame.empty:
        raise ValueError("It has no gaze samples.")
    unit = samples.unit or options.unit or "px"
    if options.unit not in (None, unit):
        notes.append(
            f"The positions are stated to be in {unit}, so the unit {options.unit} is not applied. "
            "Recordings.to_unit converts."
        )
    screen = options.screen_for(samples.screen)
    for prefix in ("", *(f"{side}_" for side in SIDES)):
        if _mark_lost(frame, prefix, unit, screen) and samples.unit is None:
            notes.append(
                f"Placeholders such as {'1e8' if unit == 'deg' else '0/0 or -1/-1'} are taken as "
                f"lost samples, with positions in {unit}."
            )
    for role in {"observer", "stimulus", "session"} & set(frame):
        names = as_text(frame[role])
        if names.isna().all():
            del frame[role]
        else:
            frame[role] = _filled(names)
    keys = [name for name in frame if name not in SAMPLE_COLUMNS]
    frame = choose_gaze(frame, keys, options.eye)
    if "time" in frame and frame["time"].dtype.kind == "f" and frame["time"].max() > LARGEST_EXACT:
        frame["time"] -= frame["time"].min()  # As from_frame does with integers.
    own_rates = "sampling_rate" if "sampling_rate" in frame else samples.sampling_rate
    roles = ("observer", "stimulus", "session", "sampling_rate")
    recordings = Recordings.from_frame(
        frame,
        observer="observer" if "observer" in frame else None,
        stimulus="stimulus" if "stimulus" in frame else None,
        metadata=[name for name in (*keys, "eye") if name in frame and name not in roles],
        unit=unit,
        screen=screen,
        sampling_rate=own_rates if options.sampling_rate is None else options.sampling_rate,
        time_unit=options.time_unit or samples.time_unit or "ms",
    )
    if "observer" in frame:
        return recordings
    return recordings.replace(metadata=recordings.metadata.assign(observer=None))


def _filled(names: pd.Series) -> pd.Series:
    if not names.hasnans:
        return names
    return names.cat.set_categories(names.cat.categories.union([UNNAMED])).fillna(UNNAMED)


def _mark_lost(frame: pd.DataFrame, prefix: str, unit: str, screen: Screen | None) -> bool:
    """Put NaN where one gaze is lost, and tell whether it had placeholders."""
    columns = [f"{prefix}x", f"{prefix}y"]
    missing = [name for name in columns if name not in frame]
    if len(missing) == 1:
        raise ValueError(f"It has only one axis of the gaze; {missing[0]} is missing.")
    if missing:
        return False
    x, y = (frame[name].to_numpy(float, na_value=np.nan) for name in columns)
    marked = placeholders(x, y, unit, screen)
    lost = marked | np.isnan(x) | np.isnan(y)
    if f"{prefix}valid" in frame:
        lost |= ~frame[f"{prefix}valid"].to_numpy(bool)
    if lost.any():
        for name, values in zip(columns, (x, y), strict=True):
            frame[name] = np.where(lost, np.nan, values)
    return bool(marked.any())
