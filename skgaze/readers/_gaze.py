"""What the numbers of a gaze mean: whose eye they are, whether they are lost, and their unit."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing
from .._warnings import warn
from ..containers import Recording, Recordings, Screen

SIDES = ("left", "right")
PREFIXES = ("", "left_", "right_")  # Of the columns of the combined gaze and of each eye.
XS, YS, FLAGS, LABELS = ([p + name for p in PREFIXES] for name in ("x", "y", "valid", "label"))

_CLOSE_MS = 20
_HUGE = 1e6
_ANY_UNIT = (-32768, -9999, 9999, -999)
# Tobii Studio writes minus the screen's resolution.
_RESOLUTIONS = (
    *((800, 600), (1024, 768), (1280, 720), (1280, 800), (1280, 1024), (1366, 768)),
    *((1440, 900), (1600, 900), (1600, 1200), (1680, 1050), (1920, 1080), (1920, 1200)),
)

_LOOKED_AT = 2000
_FEWEST = 30
_WORDS = {"px": "pixels", "deg": "degrees", "normalized": "fractions of the screen"}
# No gaze lies mostly beyond these bounds, also where a unit's range starts at 0.
_LARGEST = {"normalized": 10, "deg": 360, "rad": 7}
# The note for each pair of a unit that was assumed and one that the numbers suggest.
_DOUBTS: dict[tuple[str, str | None], str] = {
    (taken, seen): f"The positions are taken as {_WORDS[taken]}, but look like {words}. If so, "
    "set unit=, or state it in the columns' names, as in x_deg."
    for taken in _WORDS
    for seen, words in (_WORDS | {"deg": "degrees or radians"}).items()
    # Degrees that stay near one point look like fractions.
    if taken != seen and (taken, seen) != ("deg", "normalized")
}


def choose_gaze(frame: pd.DataFrame, keys: list[str], eye: str) -> pd.DataFrame:
    """Reduce the gaze columns to ``x``, ``y`` and ``label``. Eyes are never averaged or spliced."""
    sides = [side for side in SIDES if f"{side}_x" in frame]
    if "x" not in frame and not sides:
        raise ValueError("The reader gave no columns x and y, nor left_x or right_x.")
    if "x" in frame and eye not in sides:
        return _combined(frame)
    if eye in sides or len(sides) == 1:
        right = np.full(len(frame), (eye if eye in sides else sides[0]) == "right")
    else:
        gain = frame["right_x"].notna().astype(np.int32) - frame["left_x"].notna()
        groups = [frame[key] for key in keys] or np.zeros(len(frame), np.int8)
        right = gain.groupby(groups, observed=True, dropna=False).transform("sum").to_numpy() > 0
    for name in ("x", "y", "label"):
        columns = [frame[f"{side}_{name}"] for side in sides if f"{side}_{name}" in frame]
        if len(columns) == len(sides):
            frame[name] = _either(columns[0], columns[-1], right)
    chosen = pd.Series(pd.Categorical.from_codes(right.astype(np.int8), SIDES), frame.index)
    frame["eye"] = _either(chosen, frame["eye"], frame["eye"].notna()) if "eye" in frame else chosen
    return frame


def _either(first: pd.Series, second: pd.Series, take_second: NDArray[np.bool_]) -> pd.Series:
    if not take_second.any():
        return first
    if isinstance(first.dtype, pd.CategoricalDtype):
        second = second.astype("category")
        names = list(dict.fromkeys([*first.cat.categories, *second.cat.categories]))
        first, second = first.cat.set_categories(names), second.cat.set_categories(names)
    return first.mask(take_second, second)


def _combined(frame: pd.DataFrame) -> pd.DataFrame:
    """Cut the steps where an eye drops out or returns, since the combined gaze jumps there."""
    parts = [frame["segment"]] if "segment" in frame else []
    for side in SIDES:
        if f"{side}_x" in frame:
            parts.append(frame[f"{side}_x"].notna())
        elif f"{side}_valid" in frame:
            parts.append(frame[f"{side}_valid"])
    if parts:
        frame["segment"] = sum(pd.factorize(part)[0] << bit for bit, part in enumerate(parts[::-1]))
    labels = [frame[f"{side}_label"] for side in SIDES if f"{side}_label" in frame]
    if labels and "label" not in frame:
        frame["label"] = _either(labels[0], labels[-1], labels[0].isna())
    return frame


def drop_other_eye(recordings: Recordings, eye: str) -> Recordings:
    """Keep one of the recordings that differ only in their eye and cover the same time."""
    metadata = recordings.metadata
    if "eye" not in metadata or metadata["eye"].nunique() < 2:
        return recordings
    eyes = metadata.pop("eye").to_numpy()
    keys = [name for name in metadata if name != "sampling_rate"]

    def merit(row: int) -> tuple[bool, bool, int, bool]:
        n_valid = int(np.isfinite(recordings[row].x).sum())
        return eyes[row] == eye, eyes[row] == "both", n_valid, eyes[row] == "left"

    keep = np.ones(len(recordings), bool)
    groups = metadata.groupby(keys, dropna=False, sort=False).ngroup()
    for rows in groups.groupby(groups).indices.values():
        for one, other in combinations(rows.tolist(), 2):
            differ = pd.notna(eyes[[one, other]]).all() and eyes[one] != eyes[other]
            if differ and _simultaneous(recordings[one], recordings[other]):
                keep[min(one, other, key=merit)] = False
    return recordings[keep]


def _simultaneous(one: Recording, other: Recording) -> bool:
    """Tell whether most samples of the shorter have one of the longer close by."""
    short, long = sorted((one.time, other.time), key=len)
    before, after = (np.searchsorted(long, short + shift) for shift in (-_CLOSE_MS, _CLOSE_MS))
    return bool(np.isnan(short[0]) or np.mean(after > before) > 0.5)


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


def is_direction(vectors: NDArray[np.float64]) -> bool:
    """Tell whether rows of three numbers have the length 1, apart from the lost ones."""
    lengths = np.linalg.norm(vectors, axis=1)
    given = (lengths > 0) & (vectors != vectors[:, :1]).any(axis=1)
    return bool(given.any() and np.mean(np.abs(lengths[given] - 1) < 0.02) > 0.95)


def directions_to_degrees(frame: pd.DataFrame, prefix: str, *, any_length: bool = False) -> None:
    """Replace one gaze's x, y and z by its azimuth and elevation. No direction is lost."""
    vectors = frame[[prefix + axis for axis in "xyz"]].to_numpy(float, copy=True)
    if any_length and not is_direction(vectors):
        # Three equal numbers, such as 0 or -1, are how a lost direction is written.
        vectors[(vectors == vectors[:, :1]).all(axis=1)] = np.nan
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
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


def true_unit(frame: pd.DataFrame, stated: str | None, given: str | None) -> str | None:
    """Give the unit that a file states, unless its numbers belie it. Then the user's decides."""
    if stated is None or stated == given:
        return stated
    points = _some_positions(frame)
    belied = _belies(points, stated)
    if given is None:
        if belied and stated == "normalized" and np.quantile(np.abs(points), 0.9) > 100:
            warn(
                "fractions_are_pixels",
                "The positions are stated to be fractions of the screen, but run into the "
                "hundreds, so they are read as pixels. If they are something else, set unit=.",
            )
            return "px"
        if belied:
            warn(
                "unit_belied",
                f"The positions are stated to be in {stated}, but the size of the numbers does not "
                "fit that. Set unit= to say what they are.",
            )
        return stated
    # Fractions near an edge look like degrees, and degrees near one point like fractions.
    if belied or ({stated, given} == {"px", "deg"} and apparent_unit(points) == given):
        return given
    warn(
        "unit_not_applied",
        f"The positions are stated to be in {stated}, so the unit {given} is not applied.",
    )
    return stated


def _belies(points: NDArray[np.float64], unit: str) -> bool:
    if unit == "px" or not len(points):
        return apparent_unit(points) == "normalized"
    small, large = np.sort(np.median(np.abs(points), axis=0))
    return bool(small > _LARGEST[unit] or large > max(100, _LARGEST[unit]))


def _some_positions(frame: pd.DataFrame) -> NDArray[np.float64]:
    """Give evenly spread valid positions of each gaze."""
    some, found = frame.iloc[:: max(1, len(frame) // _LOOKED_AT)], [np.empty((0, 2))]
    for x, y, flag in zip(XS, YS, FLAGS, strict=True):
        if x in some and y in some:
            points = np.column_stack([some[c].to_numpy(float, na_value=np.nan) for c in (x, y)])
            valid = np.asarray(some.get(flag, some.get("valid", True)), bool)
            lost = np.isnan(points).any(axis=1) | placeholders(
                points[:, 0], points[:, 1], False, None
            )
            found.append(points[valid & ~lost])
    return np.concatenate(found)


def doubt_unit(gaze: Recordings, unit: str) -> None:
    """Warn if one file's numbers belie the assumed unit, for all observers or for some."""
    sizes, observers = pd.Series(gaze.n_samples), gaze.metadata["observer"]
    longest = sizes.groupby(observers, sort=False).idxmax() if observers.nunique() > 1 else {}
    seen = {name: apparent_unit(gaze[row].positions) for name, row in longest.items()}
    odd = [name for name in seen if (unit, seen[name]) in _DOUBTS]
    if odd and unit in seen.values():
        warn(
            "observers_differ_in_unit",
            f"The positions of the observers {listing(odd, 20)} do not look like {_WORDS[unit]}, "
            "as the others' do, and a difference in unit would pass for a difference between "
            "people. Give each unit a file, and state it in the columns' names, as in x_deg.",
        )
    elif doubt := _DOUBTS.get((unit, apparent_unit(gaze.positions))):
        warn("unit_doubt", doubt)
