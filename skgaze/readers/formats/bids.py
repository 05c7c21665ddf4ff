"""BIDS eye tracking: a ``_physio.tsv.gz`` with no header, described by JSON sidecars."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._text import listing
from ..._warnings import warn
from ...containers import TIME_UNITS, Screen, checked_rates, unit_by_rate
from .._cells import carried_forward
from .._gaze import PREFIXES
from .._samples import Samples
from .._source import Location, Source, UnknownFormatError
from .._table import Table
from .._table_reader import Column, columns_named, has_gaze, matching, unit_named
from ._shared import read_sidecar
from .tidy import TidyReader

_COLUMNS = {"x": "x_coordinate", "y": "y_coordinate", "time": "timestamp"}
_LEVELS = 4  # From the folder of the modality, through session and subject, to the root.
_ON_SCREEN = "gaze-on-screen"
_EYES = {"left": "left", "right": "right", "cyclopean": "both"}


class BidsReader:
    """One eye to a file. The file's name and ``events.tsv`` say who saw what."""

    companions = (
        *("*.json", "*_events.tsv", "*_physioevents.tsv*", "*_scans.tsv", "*_sessions.tsv"),
        *("participants.tsv", "README*", "CHANGES", "LICENSE*", "*.nii*", "*_beh.tsv"),
    )

    def recognizes(self, source: Source) -> bool:
        """Go by the name, since the content is bare numbers."""
        return source.path.name.endswith(("_physio.tsv.gz", "_physio.tsv"))

    def read(self, source: Source) -> Samples:
        """Read the columns that the sidecar names."""
        sidecar = _merged(source, "physio.json")
        frame, units = _columns(source, sidecar)
        x_unit = next(filter(None, map(units.get, ("x", "left_x", "right_x"))), None)
        time_unit = source.options.time_unit or units.get("time")
        rate = source.options.sampling_rate or sidecar.get("SamplingFrequency")
        checked_rates(rate)
        if "time" in frame and time_unit is None and rate:
            time_unit = unit_by_rate(frame["time"].to_numpy(float, na_value=np.nan), rate)
            if time_unit == "samples":
                frame["time"], time_unit = frame["time"] / rate, "s"
        if x_unit is None and source.options.unit is None:
            warn("unit_assumed", "The sidecar states no known unit of position; px is assumed.")
        entities = _entities(source.path.name)
        for role, key in (("observer", "sub"), ("session", "ses"), ("stimulus", "task")):
            frame[role] = entities.pop(key, None)
        entities.pop("recording", None)
        frame = frame.assign(**entities)
        if eye := _EYES.get(str(sidecar.get("RecordedEye")).lower()):
            frame["eye"] = eye
        if "time" in frame:
            scale = TIME_UNITS[time_unit or "ms"] / 1000
            seconds = (frame["time"] - frame["time"].bfill().iloc[0]).to_numpy(float) * scale
        else:
            seconds = np.arange(len(frame)) / (rate or np.nan)
        if (shown := _stimuli(source, seconds + sidecar.get("StartTime", 0))) is not None:
            frame["task"], frame["stimulus"] = frame["stimulus"], shown
        display = sidecar | _merged(source, "events.json")
        display = display.get("StimulusPresentation", display)
        system = sidecar.get("SampleCoordinateSystem", _ON_SCREEN)
        if system == _ON_SCREEN:
            return Samples(frame, x_unit, time_unit, _screen(display), rate, _origin(display))
        if x_unit not in ("deg", "rad"):
            warn(
                "off_screen_coordinates",
                f"Its coordinate system is {system}, so the positions are not those of the "
                "display, and the sidecar's screen is not applied.",
            )
        return Samples(frame, x_unit, time_unit, None, rate)


def _origin(display: dict[str, Any]) -> tuple[float, float]:
    """Read ScreenOrigin. Any corner may stay as it is."""
    words = display.get("ScreenOrigin") or []
    words = {str(word).lower() for word in ([words] if isinstance(words, str) else words)}
    if not words & {"center", "centre"}:
        return 0, 0
    return 0 if words & {"left", "right"} else 0.5, 0 if words & {"top", "bottom"} else 0.5


def _columns(source: Source, sidecar: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Load the gaze and the time, and give the unit that is stated for each."""
    if not isinstance(sidecar.get("Columns"), list):
        raise ValueError("No sidecar _physio.json beside or above it names its Columns.")
    header = list(map(str, sidecar["Columns"]))
    table = Table(source, header, "\t")
    # An accelerometer has an x and a y too, but also a z.
    may_be_gaze = "z" not in table.names or sidecar.get("PhysioType") == "eyetrack"
    found: dict[str, Column] = {}
    for role, usual in TidyReader.numbers.items():
        name = source.options.columns.get(role, _COLUMNS.get(role))
        columns = columns_named(table, name) if name else []
        if not columns and may_be_gaze and not {role, role[-1]} & source.options.columns.keys():
            columns = matching(table, usual)
        if columns:
            found[role] = columns[0]
    if not any({f"{eye}x", f"{eye}y"} <= found.keys() for eye in PREFIXES):
        raise UnknownFormatError(
            f"Its columns are {listing(header)}, with no x_coordinate and y_coordinate. If two of "
            "them are the gaze, set x= and y=."
        )
    frame = table.load({role: column.position for role, column in found.items()}, found)
    if "time" in frame:
        steps = frame["time"].diff().iloc[1:]
        if (
            frame["time"][has_gaze(frame)].hasnans
            or (steps < 0).mean() > 0.1
            or (len(steps) > 1 and not (steps > 0).any())
        ):
            raise ValueError(
                f"The sidecar's column order ({listing(header)}) contradicts the data: column "
                f"{found['time'].position + 1} holds no rising timestamps. Correct Columns "
                "in the sidecar."
            )
    units = {
        role: unit_named(sidecar.get(header[position], {}).get("Units")) or unit
        for role, (position, unit) in found.items()
    }
    return frame, units


def _entities(name: str) -> dict[str, str]:
    pairs = (part.partition("-") for part in name.split("_")[:-1])
    return {key: value for key, dash, value in pairs if dash}


def _inherited(source: Source, suffix: str) -> Iterator[Location]:
    """Give the files that apply by BIDS's inheritance, the most specific last."""
    words = set(source.path.name.split("_")[:-1])
    folders = [source.folder]
    while len(folders) < _LEVELS and not (folders[0] / "dataset_description.json").is_file():
        if not getattr(folders[0], "at", True):  # The top of an archive.
            break
        folders.insert(0, folders[0].parent)
    for folder in folders:
        for file in sorted(source.find(folder, f"*{suffix}"), key=lambda file: len(file.name)):
            *entities, ending = file.name.split("_")
            if ending == suffix and words.issuperset(entities):
                yield file


def _merged(source: Source, suffix: str) -> dict[str, Any]:
    files = _inherited(source, suffix)
    return {key: value for file in files for key, value in read_sidecar(file).items()}


def _stimuli(source: Source, seconds: np.ndarray) -> pd.Categorical | None:
    """Name the stimulus from each event's onset, for its duration or until the next."""
    column = source.options.stimulus or "stim_file"
    events = pd.DataFrame()
    for file in _inherited(source, "events.tsv"):
        with Source(file, source.options).text() as text:
            events = pd.read_csv(text, sep="\t", dtype=str, keep_default_na=False, na_values="n/a")
    if not {"onset", column} <= set(events):
        if source.options.stimulus:
            raise ValueError(f"No events.tsv gives it the columns onset and {column!r}.")
        return None
    events = events.dropna(subset=["onset", column])
    onsets = events["onset"].astype(float)
    durations = events.get("duration", pd.Series(np.nan, events.index)).astype(float)
    clock = np.fmax.accumulate(seconds).round(6)
    ends = np.searchsorted(clock, (onsets + durations)[durations > 0].round(6))
    changes = dict.fromkeys(ends.tolist()) | dict(
        zip(np.searchsorted(clock, onsets.round(6)).tolist(), events[column], strict=True)
    )
    return carried_forward(changes, len(seconds)) if changes else None


def _screen(display: dict[str, Any]) -> Screen | None:
    resolution, size, distance = (
        display.get(f"Screen{name}") for name in ("Resolution", "Size", "Distance")
    )
    if not (isinstance(resolution, list) and len(resolution) == 2):
        return None
    if isinstance(distance, list):  # The eye's offset in three dimensions.
        distance = distance[-1]
    metres: list[Any] = [*size, distance] if isinstance(size, list) and len(size) == 2 else [None]
    if not all(isinstance(length, int | float) for length in metres):
        return Screen(*resolution)
    if max(metres) > 20:
        warn(
            "screen_not_in_metres",
            "The screen's size or distance is not in metres, and is ignored.",
        )
        return Screen(*resolution)
    return Screen(*resolution, *(round(1000 * length, 6) for length in metres))
