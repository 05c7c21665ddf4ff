"""ARFF files of gaze, as GazeCom's annotations are published."""

import re
from pathlib import PurePath
from typing import Any

from ..._text import listing
from ...containers import Screen
from .._columns import lowered
from .._samples import Samples
from .._source import Source, UnknownFormatError
from ..tables import Table

_ATTRIBUTE = re.compile(r"@attribute\s+'?(\w+)", re.IGNORECASE)
_METADATA = re.compile(r"%\s*@METADATA\s+(\w+)\s+([\d.]+)")
_GEOMETRY = ("width_px", "height_px", "width_mm", "height_mm", "distance_mm")
_LABELS = {"0": "unknown", "1": "fixation", "2": "saccade", "3": "pursuit", "4": "noise"}


class ArffReader:
    """Time in microseconds and pixels, in ``<video>/<observer>_<video>.arff``."""

    def recognizes(self, source: Source) -> bool:
        """Look for ARFF's declarations."""
        return any(map(_ATTRIBUTE.match, source.lines))

    def read(self, source: Source) -> Samples:
        """Read the samples with the coders' final labels, and the screen."""
        lines = [line.strip().lower() for line in source.lines]
        if "@data" not in lines:
            raise ValueError("It is truncated: its header has no @DATA line.")
        first_row = lines.index("@data") + 1
        head = source.lines[:first_row]
        header = [match[1] for match in map(_ATTRIBUTE.match, head) if match]
        names = {"time": "time", "x": "x", "y": "y"}
        optional = {"valid": "confidence", "label": "handlabeller_final"}
        names |= {role: name for role, name in optional.items() if name in header}
        names |= source.options.columns
        if missing := [name for name in names.values() if name not in header]:
            kind = ValueError if "x" in header else UnknownFormatError
            raise kind(f"It has no attribute {listing(missing)}, only {listing(header)}.")
        frame = Table(source, header, ",", first_row, "%").load(
            {role: header.index(name) for role, name in names.items()}, ("time", "x", "y", "valid")
        )
        if "valid" in frame:
            frame["valid"] = frame["valid"] > 0
        if "label" in frame:
            frame["label"] = lowered(frame["label"], _LABELS)
        observer, _, video = PurePath(source.path.name).stem.partition("_")
        if video and (video == source.folder.name or "handlabeller_final" in header):
            frame = frame.assign(**{"observer": observer, "stimulus": video} | dict(frame.items()))
        stated = {match[1]: float(match[2]) for match in map(_METADATA.match, head) if match}
        geometry: dict[str, Any] = {name: stated[name] for name in _GEOMETRY if name in stated}
        screen = Screen(**geometry) if set(_GEOMETRY[:2]) <= set(geometry) else None
        return Samples(frame, "px", "us", screen)
