"""Recordings of Tobii Pro Glasses 2 and 3, as they lie on the memory card."""

import json
import re
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import pandas as pd

from ..._eyes import SIDES
from ..._samples import Samples
from ..._source import Source, UnknownFormatError
from .._nested import expecting, json_lines, refuse_columns

_NOWHERE = (np.nan, np.nan)
_GLASSES_3_LINE = re.compile(r'\s*\{(?=.*"type": ?"gaze")(?=.*"timestamp":)(?=.*"data": ?\{)')
_GLASSES_2_LINE = re.compile(r'\s*\{(?=.*"ts": ?\d)(?=.*"s": ?\d)(?=.*"(gidx|ac|gy|pts|vts)":)')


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
            for _, line in json_lines(source):
                if line["type"] == "gaze" or "gaze2d" in line.get("data", ()):
                    data = line["data"]
                    x, y = data.get("gaze2d") or _NOWHERE
                    seen = (bool(data.get(f"eye{side}")) for side in SIDES)
                    rows.append((line["timestamp"], x, y, *seen))
        frame = pd.DataFrame(rows, columns=["time", "x", "y", "left_valid", "right_valid"])
        frame["observer"] = _name(source.find(source.folder / "meta", "participant"), "name")
        return Samples(frame.astype(dict.fromkeys(("time", "x", "y"), float)), "normalized", "s")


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
            for _, line in json_lines(source):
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
            frame["observer"] = _name(source.find(recording, "participant.json"), "pa_info", "Name")
            frame["session"] = recording.name or None
        return Samples(frame, "normalized", "us")


def _name(found: list[Any], *keys: str) -> str | None:
    """Take the participant's name from a small file beside the recording, if it is there."""
    if not found:
        return None
    (path,) = found
    try:
        return str(reduce(getitem, keys, json.loads(path.read_bytes())))
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"Its file {path.name} names no participant ({error!r}).") from error
