"""XDF, which LabRecorder writes for the streams of the Lab Streaming Layer."""

import logging
import re
import struct
import sys
from logging.handlers import BufferingHandler
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from ..._text import listing
from .._samples import Samples
from .._source import Source, UnknownFormatError
from ..tables import plain_name
from ._messages import name_stimuli
from ._nested import library, refuse_columns
from ._xdf_channels import Channel, described, gaze_channels, gaze_frame

Stream = dict[str, Any]

_GAZE_TYPE = re.compile("gaze|eye_?track(er|ing)")
_FIELDS = ("label", "type", "eye", "unit", "coordinate_system")
# LabRecorder's default name for a file.
_FILE_NAME = re.compile(
    r"sub-(?P<observer>[^_]+)_ses-(?P<session>[^_]+)_task-(?P<stimulus>[^_]+)", re.IGNORECASE
)


class XdfReader:
    """The streams of type Gaze, with the markers of the other streams as messages."""

    def recognizes(self, source: Source) -> bool:
        """Look for the signature."""
        return source.head.startswith(b"XDF:")

    def read(self, source: Source) -> Samples:
        """Read the gaze on the recorder's clock."""
        refuse_columns(source, ("x", "y"))
        streams = _load(source)
        chosen = _gaze_streams(streams, source)
        frames, units = zip(*(_gaze(stream, source) for stream in chosen), strict=True)
        if len(chosen) > 1:
            names = listing(repr(_field(stream["info"], "name")) for stream in chosen)
            if len({(unit, *frame) for frame, unit in zip(frames, units, strict=True)}) > 1:
                raise ValueError(
                    f"Its gaze streams {names} differ in unit or channels. Choose one by setting "
                    "x and y to the labels of two of its channels."
                )
            source.notes.append(
                f"It has the gaze streams {names}, which count as one observer's. The metadata "
                "column stream tells them apart."
            )
            for number, frame in enumerate(frames, 1):
                frame["stream"] = number
        if named := _FILE_NAME.match(source.path.name):
            frames = tuple(frame.assign(**named.groupdict()) for frame in frames)
        if source.options.stimulus_message:
            for frame in frames:
                name_stimuli(frame, _markers(streams), source.options, source.notes)
        return Samples(pd.concat(frames, ignore_index=True), units[0], "s")


def _load(source: Source) -> list[Stream]:
    pyxdf = library("pyxdf", "xdf")
    # pyxdf passes over what it cannot read, and tells only its log.
    log, logger = BufferingHandler(sys.maxsize), logging.getLogger("pyxdf")
    logger.addHandler(log)
    try:
        with source.open() as file:
            # Dejittering assumes an even rate, and would close the gaps where samples are missing.
            streams, _ = pyxdf.load_xdf(file, dejitter_timestamps=False)
    except (LookupError, RuntimeError, ParseError, struct.error, MemoryError) as error:
        raise ValueError(f"It is truncated or damaged ({error!r}).") from error
    finally:
        logger.removeHandler(log)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    said = {r.getMessage(): r.levelno for r in log.buffer if r.levelno >= logging.WARNING}
    if errors := [message for message, level in said.items() if level >= logging.ERROR]:
        if not streams:
            raise ValueError(f"It is truncated or damaged ({errors[0]}).")
        source.notes.append(
            f"Parts of it are damaged, and their samples are missing ({errors[0]})."
        )
    elif said:
        source.notes.append(f"pyxdf warns: {listing(said, 3)}")
    return streams


def _field(element: Any, name: str) -> Any:
    """Give the first child of an XML element, as pyxdf nests them, or an empty text."""
    return (element.get(name) or [""])[0] or "" if isinstance(element, dict) else ""


def _channels(stream: Stream) -> list[Channel]:
    elements = (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel", [])
    return [
        described(column, {name: _field(element, name) for name in _FIELDS})
        for column, element in enumerate(elements)
    ]


def _rank(stream: Stream, source: Source) -> int:
    """Rank a stream: 0 has no gaze, and of the others only those of the highest rank are read."""
    x, y = source.options.x, source.options.y
    kinds = {channel.kind for channel in gaze_channels(_channels(stream), x, y).values()}
    if not kinds:
        return 0
    if "eye camera" in kinds or not _GAZE_TYPE.fullmatch(
        plain_name(_field(stream["info"], "type"))
    ):
        return 1 if x else 0
    return 2 if "direction" in kinds else 3


def _gaze_streams(streams: list[Stream], source: Source) -> list[Stream]:
    ranks = [_rank(stream, source) for stream in streams]
    if not any(ranks):
        raise UnknownFormatError(_why_none(streams, source))
    chosen = [stream for stream, rank in zip(streams, ranks, strict=True) if rank == max(ranks)]
    if not all(stream.get("footer") for stream in chosen):
        source.notes.append("Its gaze stream has no footer, so the file may be cut short.")
    return chosen


def _why_none(streams: list[Stream], source: Source) -> str:
    x, y = source.options.x, source.options.y
    found = [
        f"{_field(stream['info'], 'name')} ({listing([c.label for c in _channels(stream)], 12)})"
        for stream in streams
    ]
    wanted = f"with the channels {x} and {y}" if x or y else "of type Gaze with the gaze"
    if not x and any(c.kind == "eye camera" for stream in streams for c in _channels(stream)):
        wanted += ", only the pupil's place in the eye camera"
    return (
        f"It has no stream {wanted}. Its streams with samples are {listing(found) or 'none'}; "
        "set x and y to the labels of two channels."
    )


def _gaze(stream: Stream, source: Source) -> tuple[pd.DataFrame, str | None]:
    channels, values = _channels(stream), np.asarray(stream["time_series"])
    if len(channels) != values.shape[1]:
        raise ValueError(f"Its gaze describes {len(channels)} channels but has {values.shape[1]}.")
    found = gaze_channels(channels, source.options.x, source.options.y)
    frame, unit = gaze_frame(found, channels, values, source)
    return frame.assign(time=stream["time_stamps"]), unit


def _markers(streams: list[Stream]) -> pd.DataFrame:
    rows = [
        (time, " ".join(map(str, values)))
        for stream in streams
        if _field(stream["info"], "channel_format") == "string"
        or _field(stream["info"], "type").lower() == "markers"
        for time, values in zip(stream["time_stamps"], stream["time_series"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["time", "text"])
