"""BIDS eye tracking: a ``_physio.tsv.gz`` with no header, described by JSON sidecars."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._text import listing
from ...containers import TIME_UNITS, Screen
from .._runs import carried_forward
from .._samples import Samples
from .._source import Location, Source, UnknownFormatError
from ..tables import Table, unit_named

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
        frame, names = _columns(source, sidecar)
        x_unit, time_unit = (
            unit_named(sidecar.get(names.get(role, ""), {}).get("Units")) for role in ("x", "time")
        )
        rate = sidecar.get("SamplingFrequency")
        if "time" in frame and time_unit is None and rate:
            time_unit = _time_unit(frame["time"], rate)
        if x_unit is None and source.options.unit is None:
            source.notes.append("The sidecar states no known unit of position; px is assumed.")
        entities = _entities(source.path.name)
        for role, key in (("observer", "sub"), ("session", "ses"), ("stimulus", "task")):
            frame[role] = entities.pop(key, None)
        entities.pop("recording", None)
        frame = frame.assign(**entities)
        if eye := _EYES.get(str(sidecar.get("RecordedEye")).lower()):
            frame["eye"] = eye
        if "time" in frame:
            scale = TIME_UNITS[source.options.time_unit or time_unit or "ms"] / 1000
            seconds = (frame["time"] - frame["time"].bfill().iloc[0]).to_numpy(float) * scale
        else:
            seconds = np.arange(len(frame)) / (rate or np.nan)
        if (shown := _stimuli(source, seconds + sidecar.get("StartTime", 0))) is not None:
            frame["task"], frame["stimulus"] = frame["stimulus"], shown
        display = sidecar | _merged(source, "events.json")
        display = display.get("StimulusPresentation", display)
        system = sidecar.get("SampleCoordinateSystem", _ON_SCREEN)
        if system == _ON_SCREEN:
            screen = _screen(display, source)
            return Samples(frame, x_unit, time_unit, screen, rate, _origin(display))
        if x_unit not in ("deg", "rad"):
            source.notes.append(
                f"Its coordinate system is {system}, so the positions are not those of the "
                "display, and the sidecar's screen is not applied."
            )
        return Samples(frame, x_unit, time_unit, None, rate)


def _time_unit(time: pd.Series, rate: float) -> str:
    """Choose the unit in which the timestamps keep the stated rate, though some may be shared."""
    steps = time.diff()
    interval = steps[steps > 0].median()
    units = ("ms", "s", "us", "ns")
    return min(units, key=lambda unit: abs(np.log(interval * TIME_UNITS[unit] * rate / 1000)))


def _origin(display: dict[str, Any]) -> tuple[float, float]:
    """Read ScreenOrigin. Any corner may stay as it is."""
    words = display.get("ScreenOrigin") or []
    words = {str(word).lower() for word in ([words] if isinstance(words, str) else words)}
    if not words & {"center", "centre"}:
        return 0, 0
    return 0 if words & {"left", "right"} else 0.5, 0 if words & {"top", "bottom"} else 0.5


def _columns(source: Source, sidecar: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, str]]:
    if not isinstance(sidecar.get("Columns"), list):
        raise ValueError("No sidecar _physio.json beside or above it names its Columns.")
    header = sidecar["Columns"]
    names = {role: source.options.columns.get(role, name) for role, name in _COLUMNS.items()}
    names = {role: name for role, name in names.items() if name in header}
    if not {"x", "y"} <= set(names):
        raise UnknownFormatError(
            f"Its columns are {listing(header)}, with no x_coordinate and y_coordinate."
        )
    positions = {role: header.index(name) for role, name in names.items()}
    frame = Table(source, header, "\t").load(positions, names)
    if "time" in frame:
        steps = frame["time"].diff().iloc[1:]
        if (
            frame["time"][frame["x"].notna()].hasnans
            or (steps < 0).mean() > 0.1
            or (steps == 0).mean() > 0.6
        ):
            raise ValueError(
                f"The sidecar's column order ({listing(header)}) contradicts the data: column "
                f"{header.index(names['time']) + 1} holds no rising timestamps. Correct Columns "
                "in the sidecar."
            )
    return frame, names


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
            *own, ending = file.name.split("_")
            if ending == suffix and words.issuperset(own):
                yield file


def _merged(source: Source, suffix: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for file in _inherited(source, suffix):
        try:
            merged |= json.loads(file.read_bytes())
        except (ValueError, TypeError) as error:
            raise ValueError(f"Its sidecar {file.name} is no JSON object ({error}).") from error
    return merged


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


def _screen(display: dict[str, Any], source: Source) -> Screen | None:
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
        source.notes.append("The screen's size or distance is not in metres, and is ignored.")
        return Screen(*resolution)
    return Screen(*resolution, *(round(1000 * length, 6) for length in metres))
