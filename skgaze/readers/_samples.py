"""What a reader returns, and its way to recordings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from .._text import counted, listing
from .._warnings import Note, warn
from ..containers import TIME_UNITS, Recordings, Screen, as_name
from ._cells import relabel
from ._gaze import FLAGS, LABELS, PREFIXES, XS, YS, choose_gaze, doubt_unit, placeholders, true_unit
from ._source import ReadOptions

SAMPLE_COLUMNS = (*XS, *YS, *FLAGS, *LABELS, "time", "segment", "eye")
_ROLES = ["time", "x", "y", "label", "segment"]
_NAMING = ["observer", "stimulus", "session"]
UNNAMED = "(none)"
ORDER_NOTE = (
    "The stimuli are named by trial number, which may be only the order of presentation. If so, "
    "one stimulus has several names and leaks across folds: set stimulus= or stimulus_message=."
)

_FEWEST_ROWS = 30
_LOOKED_AT = 2000
_USUAL_HZ = (3.0, 4000.0)
_UNIX_MS = (1e12, 4e12)  # From the year 2001 to 2096.
_HELD = (
    "Every position is repeated under later timestamps, as when a program polls faster than the "
    "tracker. The rate is then the program's, and speeds are wrong. If so, keep only the first "
    "row of each position."
)

_INSIGNIFICANT = re.compile(r"(?<![\d.])0+(?=\d)|\s|\.0*$")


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


def assemble(samples: Samples, options: ReadOptions) -> Recordings:
    """Mark the lost samples, choose the eye, and group the rows into recordings."""
    frame = samples.frame.copy(deep=False)
    if frame.empty:
        raise ValueError("It has no gaze samples.")
    frame = _without_stopped_clock(_without_stray_text(frame))
    unit = true_unit(frame, samples.unit, options.unit) or options.unit or "px"
    screen = options.screen_for(samples.screen)
    # Where 0/0 lies inside the screen, it is a position like any other.
    centred = unit in ("deg", "rad") or all(samples.origin)
    shift = _to_corner(samples.origin, unit, screen)
    for prefix in PREFIXES:
        if _mark_lost(frame, prefix, centred, screen) and samples.unit is None:
            warn(
                "placeholders",
                f"Placeholders such as {'1e8' if centred else '0/0 or -1/-1'} are taken as lost "
                f"samples, with positions in {unit}.",
            )
        if f"{prefix}x" in frame and (unit == "rad" or any(shift)):
            gaze = frame[[f"{prefix}x", f"{prefix}y"]]
            frame[gaze.columns] = np.degrees(gaze) if unit == "rad" else gaze + list(shift)
    for role in frame.filter(_NAMING):
        names = relabel(frame[role], as_name)
        if names.isna().all():
            del frame[role]
        else:
            categories = names.cat.categories.union([UNNAMED])
            frame[role] = names.cat.set_categories(categories).fillna(UNNAMED)
    keys = [name for name in frame if name not in SAMPLE_COLUMNS]
    frame = choose_gaze(frame, keys, options.eye)
    stated = "sampling_rate" if "sampling_rate" in frame else samples.sampling_rate
    rate = stated if options.sampling_rate is None else options.sampling_rate
    # A stated rate tells the unit of time better than the size of the numbers does.
    time_unit = options.time_unit or samples.time_unit
    if time_unit is None and rate is None:
        time_unit = unstated_time_unit(frame)
    frame = frame.filter([*keys, "eye", *_ROLES])
    gaze = Recordings.from_frame(
        frame,
        metadata=[name for name in frame if name not in (*_NAMING, *_ROLES, "sampling_rate")],
        unit="deg" if unit == "rad" else unit,
        screen=screen,
        sampling_rate=rate,
        time_unit=time_unit,
    )
    if samples.unit is None:
        doubt_unit(gaze, unit)
    return gaze if "observer" in frame else with_metadata(gaze, observer=None)


def with_metadata(gaze: Recordings, /, **values: str | None) -> Recordings:
    """Give all recordings these values."""
    return gaze.replace(metadata=gaze.metadata.assign(**values)) if values else gaze


def _to_corner(origin: tuple[float, float], unit: str, screen: Screen | None) -> tuple[float, ...]:
    if not any(origin) or unit in ("deg", "rad"):
        return 0, 0
    if unit == "normalized":
        return origin
    if screen is None:
        warn(
            "centred_pixels",
            "The pixels count from the screen's centre. Set screen=, to count them from a corner.",
        )
        return 0, 0
    return tuple(screen.size_px * origin)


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


def unstated_time_unit(frame: pd.DataFrame) -> str:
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
    if len(stamps) >= _FEWEST_ROWS and stamps.iloc[0] in (0, 1) and (steps[1:] == 1).all():
        warn(
            "time_may_count",
            "The timestamps rise by one, and are taken as ms, which gives 1,000 Hz. If they count "
            "samples, set sampling_rate=. If not, set time_unit='ms'.",
        )
    if not usual or usual[0] == "ms" or 1e17 < start < 1e18:  # The last are ticks.
        return "ms"
    for unit in usual:
        if _UNIX_MS[0] < start * TIME_UNITS[unit] < _UNIX_MS[1]:
            warn("unix_time", f"The timestamps are taken as Unix time in {unit}.")
            return unit
    if len(stamps) >= _FEWEST_ROWS and (steps == 0).mean() < 0.25:
        warn(
            "time_unit_doubt",
            f"The timestamps are taken as ms, which gives {rates['ms']:,.5g} Hz. In {usual[0]} "
            f"they would give {rates[usual[0]]:,.5g} Hz. Set time_unit= to say which is right.",
        )
    return "ms"


def _without_stopped_clock(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out timestamps that change once at most, and so give no rate."""
    if "time" not in frame or len(frame) < _FEWEST_ROWS:
        return frame
    if len({*frame["time"].iloc[:_FEWEST_ROWS]}) > 2 or frame["time"].nunique() not in (1, 2):
        return frame
    warn(
        "stopped_clock",
        "Nearly all its timestamps are the same, as when a spreadsheet has rounded them, so "
        "they are not used. Read the original file, or set sampling_rate=.",
    )
    return frame.drop(columns="time")


def _without_stray_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last line with a name and no numbers, which would be a recording of its own."""
    if "time" not in frame or len(frame) < 2 or pd.notna(frame["time"].iloc[-1]):
        return frame
    gaze = frame.filter(XS + YS).iloc[-1]
    names = frame.filter(_NAMING).iloc[-2:].astype(object)
    if gaze.notna().any() or names.iloc[0].equals(names.iloc[1]):
        return frame
    warn(
        "stray_last_row",
        f"Its last row ({listing(names.iloc[1].dropna())}) is no sample, and is left out.",
    )
    return frame.iloc[:-1].copy()


def doubt_held_positions(frame: pd.DataFrame) -> None:
    """Notice rows that repeat every position, though their timestamps go on."""
    if "time" in frame and "x" in frame and "y" in frame:
        start = frame[["time", "x", "y"]].iloc[:_LOOKED_AT].dropna()
        moves = np.flatnonzero(np.diff(start[["x", "y"]].to_numpy(float), axis=0).any(axis=1))
        holds = np.diff(moves)
        # A fixation's centre is held for longer, and a coarse position not every time.
        held = len(holds) >= _FEWEST_ROWS and 1 < holds.min() <= np.median(holds) <= 5
        if held and start["time"].is_unique:
            warn("held_positions", _HELD)


def remarks(recordings: Recordings) -> Iterator[Note]:
    """Report recordings with no valid sample, and names that differ only in how they are typed."""
    metadata = recordings.metadata
    blind = metadata[~np.concatenate(recordings.map_chunks(_has_gaze))]
    if len(blind):
        names = listing(f"{row.observer} on {row.stimulus}" for row in blind.itertuples())
        yield Note(
            "all_lost", f"All samples are lost in {counted(len(blind), 'recording')}: {names}."
        )
    for role in ("observer", "stimulus"):
        spellings = grouped(
            (_INSIGNIFICANT.sub("", normalize("NFKC", name).casefold()), repr(name))
            for name in map(str, metadata[role].unique())
        )
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            yield Note(
                f"{role}_spelling",
                f"These are kept apart, but may spell one {role}: {listing(alike)}.",
            )


def _has_gaze(chunk: Recordings) -> np.ndarray:
    return np.logical_or.reduceat(np.isfinite(chunk.positions[:, 0]), chunk.offsets[:-1])


def grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    """List the values of each key, in order of appearance."""
    groups: dict[Any, list[Any]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
