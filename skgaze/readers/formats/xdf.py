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
from ...containers import UNITS
from .._eyes import SIDES
from .._samples import Samples
from .._source import Source, UnknownFormatError
from ..tables import plain_name, unit_named
from ._messages import name_stimuli
from ._nested import library, refuse_columns

Stream = dict[str, Any]

_LABEL = re.compile(
    r"((?P<eye>left|right)_?(eye)?_?)?(gaze|norm_pos|screen)?_?(?P<axis>[xy])(_(?P<end>left|right))?"
)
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


def _channels(stream: Stream) -> list[Any]:
    return (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel", [])


def _labels(stream: Stream) -> list[str]:
    return [_field(channel, "label") for channel in _channels(stream)]


def _gaze_streams(streams: list[Stream], source: Source) -> list[Stream]:
    x, y = source.options.x, source.options.y
    if x or y:
        chosen = [stream for stream in streams if {x, y} <= {*_labels(stream)}]
    else:
        chosen = [stream for stream in streams if _field(stream["info"], "type").lower() == "gaze"]
        chosen = [stream for stream in chosen if _positions(stream)]
    if not chosen:
        found = [f"{_field(s['info'], 'name')} ({listing(_labels(s), 12)})" for s in streams]
        wanted = (
            f"with the channels {x} and {y}" if x or y else "of type Gaze with screen positions"
        )
        raise UnknownFormatError(
            f"It has no stream {wanted}. Its streams with samples are {listing(found) or 'none'}; "
            "set x and y to the labels of two channels."
        )
    if not all(stream.get("footer") for stream in chosen):
        source.notes.append("Its gaze stream has no footer, so the file may be cut short.")
    return chosen


def _positions(stream: Stream) -> dict[str, int]:
    """Find each position's channel by its type and eye, or else by its label."""
    typed, labelled = [], []
    for at, channel in enumerate(_channels(stream)):
        kind, eye, label = (plain_name(_field(channel, name)) for name in ("type", "eye", "label"))
        if kind in ("screenx", "screeny"):
            typed.append((eye, kind[-1], at))
        elif match := _LABEL.fullmatch(label):
            labelled.append((match["eye"] or match["end"] or eye, match["axis"], at))
    found: dict[str, int] = {}
    for eye, axis, at in typed or labelled:
        found.setdefault(f"{eye}_{axis}" if eye in SIDES else axis, at)
    return found


def _gaze(stream: Stream, source: Source) -> tuple[pd.DataFrame, str | None]:
    options, labels = source.options, _labels(stream)
    found = _positions(stream)
    if options.x and options.y:
        found = {"x": labels.index(options.x), "y": labels.index(options.y)}
    values = np.asarray(stream["time_series"])
    if len(labels) != values.shape[1]:
        raise ValueError(f"Its gaze describes {len(labels)} channels but has {values.shape[1]}.")
    frame = pd.DataFrame({role: values[:, at].astype(float) for role, at in sorted(found.items())})
    frame["time"] = stream["time_stamps"]
    if {"confidence", "norm_pos_x"} <= {*labels}:  # Pupil Core's.
        frame["valid"] = values[:, labels.index("confidence")] >= options.min_confidence
    words = {_field(_channels(stream)[at], "unit") for at in found.values()} - {""}
    units = {unit_named(word) for word in words}
    if len(units) > 1 or not units <= {*UNITS}:
        raise ValueError(
            f"Its positions are in {listing(sorted(words))}, and one of pixels, degrees and "
            "normalized is needed. Set x and y to the labels of other channels."
        )
    return frame, next(iter(units), None)


def _markers(streams: list[Stream]) -> pd.DataFrame:
    rows = [
        (time, " ".join(map(str, values)))
        for stream in streams
        if _field(stream["info"], "channel_format") == "string"
        or _field(stream["info"], "type").lower() == "markers"
        for time, values in zip(stream["time_stamps"], stream["time_series"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["time", "text"])
