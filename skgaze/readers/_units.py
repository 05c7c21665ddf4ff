"""Positions that come as directions, and what bare numbers say about their unit."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing

_LOOKED_AT = 2000
_FEWEST = 30
_WORDS = {"px": "pixels", "deg": "degrees", "normalized": "fractions of the screen"}
# The note for each pair of a unit that was assumed and one that the numbers suggest.
DOUBTS: dict[tuple[str, str | None], str] = {
    (taken, seen): f"The positions are taken as {_WORDS[taken]}, but look like {words}. If so, "
    "set unit, or state it in the columns' names, as in x_deg."
    for taken in _WORDS
    for seen, words in (_WORDS | {"deg": "degrees or radians"}).items()
    # Degrees that stay near one point look like fractions.
    if taken != seen and (taken, seen) != ("deg", "normalized")
}


def is_direction(vectors: NDArray[np.float64]) -> bool:
    """Tell whether rows of three numbers have the length 1, apart from the lost ones."""
    lengths = np.linalg.norm(vectors, axis=1)
    given = (lengths > 0) & (vectors != vectors[:, :1]).any(axis=1)
    return bool(given.any() and np.mean(np.abs(lengths[given] - 1) < 0.02) > 0.95)


def directions_to_degrees(frame: pd.DataFrame, prefix: str) -> None:
    """Replace one gaze's x, y and z by its azimuth and elevation. No direction is lost."""
    vectors = frame[[prefix + axis for axis in "xyz"]].to_numpy(float, copy=True)
    lengths = np.linalg.norm(vectors, axis=1)
    given = np.abs(lengths - 1) < 0.1
    vectors[~given] = np.nan
    # Engines differ in the axis that points ahead: z, minus z, or x.
    typical = np.median(vectors[given], axis=0) if given.any() else np.array([0, 0, 1])
    ahead = int(np.abs(typical).argmax())
    sideways, upward = np.delete(vectors, ahead, axis=1).T
    forward = vectors[:, ahead] * np.sign(typical[ahead])
    frame[f"{prefix}x"] = np.degrees(np.arctan2(sideways, forward))
    frame[f"{prefix}y"] = np.degrees(np.arctan2(upward, np.hypot(sideways, forward)))
    del frame[f"{prefix}z"]


def apparent_unit(positions: NDArray[np.float64]) -> str | None:
    """Name the unit that the size of the numbers suggests, or None where it is not plain."""
    points = positions[:: max(1, len(positions) // _LOOKED_AT)]
    points = points[~np.isnan(points[:, 0])]
    if len(points) < _FEWEST:
        return None
    extent = np.quantile(np.abs(points), 0.9)
    if extent > 100:
        return "px"
    if (points % 1 == 0).all():
        return None
    if extent < 1.2 and np.all(np.median(points, axis=0) > 0.1):
        return "normalized"
    return "deg" if extent < 45 else None


def doubts_about(
    unit: str, positions: NDArray[np.float64], offsets: NDArray[np.int64], observers: pd.Series
) -> list[str]:
    """Give a note if one file's numbers belie the assumed unit, for all observers or for some."""
    sizes = pd.Series(np.diff(offsets), observers.index)
    longest = sizes.groupby(observers, sort=False).idxmax() if observers.nunique() > 1 else {}
    seen = {
        name: apparent_unit(positions[offsets[row] : offsets[row + 1]])
        for name, row in longest.items()
    }
    odd = [name for name in seen if (unit, seen[name]) in DOUBTS]
    if odd and unit in seen.values():
        return [
            f"The positions of the observers {listing(odd, 20)} do not look like {_WORDS[unit]}, "
            "as the others' do, and a difference in unit would pass for a difference between "
            "people. Give each unit a file, and state it in the columns' names, as in x_deg."
        ]
    return [doubt] if (doubt := DOUBTS.get((unit, apparent_unit(positions)))) else []
