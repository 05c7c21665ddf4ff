"""Trackers that are worn on the head.

Headsets log the gaze as a direction, which is read as azimuth and elevation in degrees. The glasses
of Pupil Labs and Tobii give its place in the video of their scene camera.
"""

import re
from typing import ClassVar

import numpy as np
import pandas as pd

from .._cells import as_flags, as_vectors
from .._gaze import FLAGS, PREFIXES, SIDES, directions_to_degrees
from .._samples import Samples
from .._source import Source, UnknownFormatError
from .._table import Table
from .._table_reader import (
    TIME_UNIT,
    USUAL_NAMES,
    Column,
    TableReader,
    columns_named,
    event_labels,
    eye_columns,
    gaze_columns,
)
from ._shared import expecting, json_lines, read_sidecar, refuse_columns

_OF_A_GAZE = ("x", "y", "z", "valid", "vector", "state")
_IN_UNITY = {"": "combined gaze", "left_": "left eye", "right_": "right eye"}
_MAPPED = "gaze position (on surface|in reference image) {axis} (?P<unit>px|normalized)"
_NOWHERE = (np.nan, np.nan)
_GLASSES_3_LINE = re.compile(r'\s*\{(?=.*"type": ?"gaze")(?=.*"timestamp":)(?=.*"data": ?\{)')
_GLASSES_2_LINE = re.compile(r'\s*\{(?=.*"ts": ?\d)(?=.*"s": ?\d)(?=.*"(gidx|ac|gy|pts|vts)":)')


class _DirectionReader(TableReader):
    text: ClassVar = USUAL_NAMES
    unit = "deg"
    rightwards: ClassVar[int] = 1  # The sign of x to the wearer's right.

    def locate(self, table: Table) -> dict[str, Column]:
        """Where the user names the x and y of one direction, take its z and its status along."""
        columns = super().locate(table)
        if (chosen := self._chosen(table)) is None:
            return columns
        along = {name: columns.get(chosen + name) for name in ("z", "valid", "state")}
        gazes = {prefix + name for prefix in PREFIXES for name in _OF_A_GAZE} - {"x", "y"}
        others = {role: column for role, column in columns.items() if role not in gazes}
        return others | {role: column for role, column in along.items() if column}

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Convert each direction."""
        for prefix in PREFIXES:
            if f"{prefix}x" in frame and f"{prefix}z" in frame:
                directions_to_degrees(frame, prefix)
                frame[f"{prefix}x"] *= self.rightwards
        return super().interpret(frame, table, units)

    def _chosen(self, table: Table) -> str | None:
        named = table.source.options.x
        places = [column.position for column in columns_named(table, named)] if named else []
        for prefix in PREFIXES:
            if any(column.position in places for column in self._columns(table, f"{prefix}x")):
                return prefix
        return None

    def _is_header(self, table: Table) -> bool:
        # Other columns that the user names, such as those of the video, are no direction.
        return super()._is_header(table) and (
            table.source.options.x is None or self._chosen(table) is not None
        )


class VarjoReader(_DirectionReader):
    """The gaze log of Varjo Base, or of the example in Varjo's plugin for Unity."""

    numbers: ClassVar = {
        "time": ("raw timestamp", "capture time"),
        **{
            prefix + axis: f"({prefix or 'gaze_'}|{gaze} )forward {axis}"
            for prefix, gaze in _IN_UNITY.items()
            for axis in "xyz"
        },
        **{f"{prefix}valid": f"{prefix}status" for prefix in PREFIXES},
    }
    text: ClassVar = {
        **USUAL_NAMES,
        **{f"{prefix}vector": f"{gaze} forward" for prefix, gaze in _IN_UNITY.items()},
        **{
            f"{prefix}state": f"{gaze.removeprefix('combined ')} status"
            for prefix, gaze in _IN_UNITY.items()
        },
    }
    required = ("time", "|".join(p + name for p in PREFIXES for name in ("z", "vector")))
    time_unit = "ns"

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        """Lose the status 0, for no eye, and 1, for an eye that is seen but not tracked."""
        return codes >= 2

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take Unity's cells ``(x, y, z)`` apart, and put its words as Varjo Base's codes."""
        for prefix in PREFIXES:
            if f"{prefix}vector" in frame:
                cells = frame.pop(f"{prefix}vector")
                if f"{prefix}z" not in frame:
                    frame[[prefix + axis for axis in "xyz"]] = as_vectors(cells, 3)
            if f"{prefix}state" in frame:
                seen = ("valid", "tracked", "compensated", "2", "3")
                lost = ("invalid", "adjust", "visible", "0", "1")
                frame[f"{prefix}valid"] = 2 * as_flags(frame.pop(f"{prefix}state"), seen, lost)
        return super().interpret(frame, table, units)


class ViveReader(_DirectionReader):
    """A log of the HTC Vive Pro Eye, with a direction for each eye."""

    numbers: ClassVar = {
        "time": (f"time{TIME_UNIT}", f"time stamp{TIME_UNIT}"),
        **eye_columns("gaze direct(ion)? {side[0]} {axis}", "xyz"),
        **{f"{side}_valid": f"eye valid {side[0]}" for side in SIDES},
        **dict.fromkeys(("x", "y", "z", "valid"), ()),  # Those of an eye that the user names.
    }
    required = ("time", "left_z|right_z", "left_valid|right_valid")
    rightwards = -1  # SRanipal's axes are right-handed, with y upwards and z ahead.

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        """Take only 31, in which every validity bit is set."""
        return codes == 31


class PupilCoreReader(TableReader):
    """``gaze_positions.csv``: fractions of the scene camera's image, from its bottom left.

    The same gaze in fractions of a surface is read where it comes without that file.
    """

    numbers: ClassVar = {
        "time": ("gaze timestamp", "timestamp", "world timestamp"),
        **gaze_columns("norm pos {axis}", "{axis} norm"),
        "confidence": "confidence",
    }
    text: ClassVar = {"pupils": "base data"}
    required = ("time", "x", "confidence")
    _signature = "norm_pos_x|on_surf|on_srf"
    companions = (
        *("pupil_positions.csv", "export_info.csv", "*_timestamps.*", "*.mp4", "annotations.csv"),
        *("fixations.csv", "fixation_report.csv", "blinks.csv", "blink_detection_report.csv"),
        *("*_on_surface_*.csv", "surface_*.csv", "surf_positions_*.csv", "marker_detections.csv"),
        "heatmap_*.png",
    )

    def _is_header(self, table: Table) -> bool:
        # The tables of pupils and of fixations have the same columns, and these besides.
        others = {"eye_id", "diameter", "duration"}.intersection(table.names)
        return super()._is_header(table) and not others

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the confidence limit, and tell which eyes each sample was mapped from."""
        frame["valid"] = frame.pop("confidence") >= table.source.options.min_confidence
        if "pupils" in frame:
            pupils = frame.pop("pupils")
            for side, eye_id in zip(SIDES, "10", strict=True):
                frame[f"{side}_valid"] = pupils.str.contains(rf"\d-{eye_id}\b", na=False)
        return Samples(frame, "normalized", "s")


class PupilCloudReader(TableReader):
    """``gaze.csv``: pixels of the scene camera, or an enrichment's surface or image."""

    numbers: ClassVar = {
        "time": f"timestamp{TIME_UNIT}",
        **gaze_columns("gaze {axis}( px)?", _MAPPED),
        **eye_columns("gaze mono {side} {axis}( px)?"),
        "worn": "worn",
        "fixation": "fixation id",
        "blink": "blink id",
    }
    text: ClassVar = {"session": "recording id", "segment": "section id"}
    required = ("time", "x")
    companions = (
        *("info.json", "scene_camera.json", "*.mp4", "enrichment_info.txt", "sections.csv"),
        *("blinks.csv", "events.csv", "fixations.csv", "saccades.csv", "imu.csv", "template.csv"),
        *("world_timestamps.csv", "3d_eye_states.csv", "surface_positions.csv"),
        *("gaze_positions_on_surface_*.csv", "fixations_on_surface_*.csv", "export_info.csv"),
    )
    _signature = "worn|section id|blink_id|azimuth_deg|gaze_position_(on|in)_.*"

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Lose the samples in blinks and off the head, and look up the wearer."""
        blink = frame.pop("blink").notna() if "blink" in frame else np.zeros(len(frame), bool)
        valid = ~blink & (frame.pop("worn") == 1 if "worn" in frame else True)
        fixating = frame.pop("fixation").notna() if "fixation" in frame else None
        for prefix in PREFIXES:
            if f"{prefix}x" in frame:
                frame[f"{prefix}valid"] = valid
                if fixating is not None:
                    frame[f"{prefix}label"] = frame.get("label", event_labels(fixating, blink))
        if "observer" not in frame:
            frame["observer"] = _wearers(frame, table.source)
        return Samples(frame, units["x"] or "px", units["time"] or "ns")


def _wearers(frame: pd.DataFrame, source: Source) -> pd.Series | str | None:
    """Ask a recording's ``info.json``, or the ``sections.csv`` of a project or enrichment."""
    folder = source.folder
    for path in source.find(folder, "info.json"):
        info = read_sidecar(path)
        return info.get("wearer_name") or info.get("wearer_id")
    for path in source.find(folder, "sections.csv") or source.find(folder.parent, "sections.csv"):
        if "session" in frame:
            with Source(path, source.options).text() as text:
                sections = pd.read_csv(text, dtype=str, keep_default_na=False)
            if {"recording id", "wearer name"} <= set(sections):
                wearers = dict(zip(sections["recording id"], sections["wearer name"], strict=True))
                return frame["session"].map(wearers)
    return None


class Glasses3Reader:
    """``gazedata.gz``: one object for each sample, with the gaze in fractions of the video."""

    companions = ("imudata*", "eventdata*", "*.g3", "*.mp4", "*.jpg", "participant", "Ru*Version")

    def recognizes(self, source: Source) -> bool:
        """Look for a line of gaze."""
        return any(map(_GLASSES_3_LINE.match, source.lines))

    def read(self, source: Source) -> Samples:
        """Read the gaze, and which eyes it was mapped from."""
        refuse_columns(source)
        rows = []
        with expecting("a recording of Glasses 3"):
            for line in json_lines(source):
                if line["type"] == "gaze" or "gaze2d" in line.get("data", ()):
                    data = line["data"]
                    x, y = data.get("gaze2d") or _NOWHERE
                    seen = (bool(data.get(f"eye{side}")) for side in SIDES)
                    rows.append((line["timestamp"], x, y, *seen))
        frame = pd.DataFrame(rows, columns=["time", "x", "y", *FLAGS[1:]], dtype=float)
        for path in source.find(source.folder / "meta", "participant"):
            frame["observer"] = read_sidecar(path).get("name")
        return Samples(frame, "normalized", "s")


class Glasses2Reader:
    """``livedata.json.gz``: one object for each measure of each sample, and for other sensors."""

    companions = (
        *("et.tslv*", "mems.tslv*", "*.mp4", "md5sums", "sysinfo.json", "segment.json"),
        *("recording.json", "participant.json", "calibration.json", "project.json"),
    )

    def recognizes(self, source: Source) -> bool:
        """Look for a line with a timestamp, a status and one of the measures."""
        return any(map(_GLASSES_2_LINE.match, source.lines))

    def read(self, source: Source) -> Samples:
        """Read the gaze positions, whose status is 0 unless they are lost."""
        refuse_columns(source)
        rows = []
        lost: dict[str, set[int]] = {side: set() for side in SIDES}
        with expecting("a recording of Glasses 2"):
            for line in json_lines(source):
                if "gp" in line:
                    x, y = line["gp"] if line["s"] == 0 else _NOWHERE
                    rows.append((line["ts"], x, y))
                elif "gd" in line and line["s"] != 0:
                    lost[line["eye"]].add(line["ts"])
        if not rows:
            raise UnknownFormatError("It is a recording of Glasses 2 with no gaze positions.")
        frame = pd.DataFrame(rows, columns=["time", "x", "y"], dtype=float)
        for side in SIDES:
            frame[f"{side}_valid"] = ~frame["time"].isin(lost[side])
        if source.folder.parent.name == "segments":
            recording = source.folder.parent.parent
            for path in source.find(recording, "participant.json"):
                frame["observer"] = read_sidecar(path).get("pa_info", {}).get("Name")
            frame["session"] = recording.name or None
        return Samples(frame, "normalized", "us")
