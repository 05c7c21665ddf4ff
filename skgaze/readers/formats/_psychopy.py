"""From the units of a PsychoPy window, which count from its centre and upwards, to ours."""

import numpy as np
import pandas as pd

from ...containers import Screen
from .._source import Source

_SAME_UNIT = {"px": "pix", "deg": "deg"}
_STATED_UNITS = {
    **{unit: unit for unit in ("pix", "deg", "norm", "height", "cm")},
    **{"pixels": "pix", "degs": "deg", "degflat": "deg", "degflatpos": "deg"},
}
_FARTHEST = 90  # No gaze on a screen lies so many degrees or centimetres from its centre.
_FAR_SHARE = 0.05


def from_window(frame: pd.DataFrame, source: Source, screen: Screen | None, word: str = "") -> str:
    """Convert the gaze columns in place, and give their new unit. `word` is the file's unit."""
    xs, ys = (list(frame.filter(regex=f"^(left_|right_)?{axis}$")) for axis in "xy")
    options = source.options
    screen = options.screen_for(screen)
    stated = _STATED_UNITS.get(word.lower())
    unit = options.window_unit or stated or _SAME_UNIT.get(options.unit or "")
    unit = unit or _evident_unit(frame, xs, ys)
    if stated not in (None, unit):
        source.notes.append(f"It states the unit {word}, but is read in the window_unit {unit}.")
    ours, scale, centre = _conversion(unit, screen)
    if unit == "pix" and screen is None:
        source.notes.append(
            "The file states no resolution, so its pixels count from the screen's centre. Set "
            "screen to count them from the top left."
        )
    frame[xs] = centre[0] + scale[0] * frame[xs].astype(float)
    frame[ys] = centre[1] - scale[1] * frame[ys].astype(float)
    return ours


def _evident_unit(frame: pd.DataFrame, xs: list[str], ys: list[str]) -> str:
    """Tell pixels by their size. The other units look alike."""
    values = np.abs(frame[xs + ys].to_numpy(float, na_value=np.nan))
    values = values[np.isfinite(values)]
    if len(values) and np.mean(values > _FARTHEST) < _FAR_SHARE:
        raise ValueError(
            "Its positions are in the unit of the PsychoPy window, which it does not state. Set "
            "window_unit to height, norm, deg, cm or pix, as in the experiment's settings."
        )
    return "pix"


def _conversion(unit: str, screen: Screen | None) -> tuple[str, np.ndarray, np.ndarray]:
    """Give our unit, the size of the window's unit in it, and the screen's centre."""
    one = np.ones(2)
    if unit == "norm":
        return "normalized", one / 2, one / 2
    if unit == "deg" or (unit == "pix" and screen is None):
        return ("deg" if unit == "deg" else "px"), one, 0 * one
    if screen is None:
        raise ValueError(f"The window_unit {unit} needs the screen's resolution. Set screen.")
    size = screen.size_px
    if unit != "cm":
        return "px", one * (size[1] if unit == "height" else 1), size / 2
    if screen.width_mm is None:
        raise ValueError("The window_unit cm needs the screen's size. Set screen_mm.")
    return "px", one * 10 * size[0] / screen.width_mm, size / 2
