"""The positions that trackers write in place of a lost sample."""

import numpy as np
from numpy.typing import NDArray

from ..containers import Screen

_HUGE = 1e6
_ANY_UNIT = (-32768, -9999, 9999, -999)
# Tobii Studio writes minus the screen's resolution.
_RESOLUTIONS = (
    *((800, 600), (1024, 768), (1280, 720), (1280, 800), (1280, 1024), (1366, 768)),
    *((1440, 900), (1600, 900), (1600, 1200), (1680, 1050), (1920, 1080), (1920, 1200)),
)


def placeholders(
    x: NDArray[np.float64], y: NDArray[np.float64], centred: bool, screen: Screen | None
) -> NDArray[np.bool_]:
    """Mark the numbers that stand for no position. If `centred`, 0/0 is the screen's centre."""
    marked = (np.abs(x) >= _HUGE) | (np.abs(y) >= _HUGE)
    rows = np.flatnonzero((x == y) | ((x < 0) & (y < 0)))
    pairs = [(value, value) for value in _ANY_UNIT]
    if not centred:
        sizes = [*_RESOLUTIONS, *([tuple(screen.size_px)] if screen else [])]
        pairs += [(0, 0), (-1, -1), *((-width, -height) for width, height in sizes)]
    marked[rows] |= np.isin(x[rows] + 1j * y[rows], [complex(*pair) for pair in pairs])
    return marked
