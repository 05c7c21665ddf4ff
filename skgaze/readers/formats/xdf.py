"""XDF, which LabRecorder writes for the streams of the Lab Streaming Layer."""

import logging
import re
import struct
import sys
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import listing
from ..._warnings import warn
from ...containers import UNITS
from .._cells import fill_in
from .._gaze import SIDES, directions_to_degrees, is_direction
from .._samples import Samples
from .._source import Source, UnknownFormatError
from .._table import plain_name
from .._table_reader import unit_named
from ._shared import library, name_stimuli, refuse_columns

Stream = dict[str, Any]

_GAZE_TYPE = re.compile("gaze|eye_?track(er|ing)")
# LabRecorder's default name for a file.
_FILE_NAME = re.compile(
    r"sub-(?P<observer>[^_]+)_ses-(?P<session>[^_]+)_task-(?P<stimulus>[^_]+)", re.IGNORECASE
)

_TYPE = re.compile(r"(?P<kind>screen|direction)_?(?P<axis>[xyz])")
_LABEL = re.compile(
    r"((?P<eye>left|right)_?(eye)?_?)?(gaze|norm_pos|screen)?_?(?P<direction>dir(ection)?)?_?"
    r"(?P<axis>[xyz])(_(?P<end>left|right))?"
)
_OTHER_TYPE = re.compile(r"(pupil|reflex|head|radius|diameter)_?[xyz]")
_EYE_CAMERA = re.compile(r"eye_?(\d|cam|camera|image)?")
_CONFIDENCE = re.compile(r"((?P<eye>left|right)_?(eye)?_?)?confidence(_(?P<end>left|right))?")
_UNIT_WORDS = {"screencoords": "normalized"}  # Of the connector for Tobii Pro.


class Channel(NamedTuple):
    """A channel's place in its stream, and its meaning as far as it is known."""

    column: int
    label: str
    unit: str
    prefix: str  # As in the columns of `Samples`: left_, right_ or nothing.
    kind: str  # screen, labelled, direction, confidence, eye camera or other.
    axis: str


class XdfReader:
    """The streams of type Gaze, with the markers of the other streams as messages."""

    def recognizes(self, source: Source) -> bool:
        """Look for the signature."""
        return source.head.startswith(b"XDF:")

    def read(self, source: Source) -> Samples:
        """Read the gaze on the recorder's clock."""
        refuse_columns(source, ("x", "y"))
        streams = _load(source)
        ranks = [_rank(stream, source) for stream in streams]
        if not any(ranks):
            raise UnknownFormatError(_why_none(streams, source))
        chosen = [stream for stream, rank in zip(streams, ranks, strict=True) if rank == max(ranks)]
        if not all(stream.get("footer") for stream in chosen):
            warn("cut_short", "Its gaze stream has no footer, so the file may be cut short.")
        frames, units = zip(*(_gaze(stream, source) for stream in chosen), strict=True)
        if len(chosen) > 1:
            names = listing(repr(_field(stream["info"], "name")) for stream in chosen)
            if len({(unit, *frame) for frame, unit in zip(frames, units, strict=True)}) > 1:
                raise ValueError(
                    f"Its gaze streams {names} differ in unit or channels. Choose one by setting "
                    "x= and y= to the labels of two of its channels."
                )
            warn(
                "several_streams",
                f"It has the gaze streams {names}, which count as one observer's. The metadata "
                "column stream tells them apart.",
            )
            for number, frame in enumerate(frames, 1):
                frame["stream"] = number
        for frame in frames:
            if named := _FILE_NAME.match(source.path.name):
                fill_in(frame, **named.groupdict())
            if source.options.stimulus_message:
                name_stimuli(frame, _markers(streams), source.options)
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
        warn(
            "damaged_parts",
            f"Parts of it are damaged, and their samples are missing ({errors[0]}).",
        )
    elif said:
        warn("pyxdf", f"pyxdf warns: {listing(said, 3)}")
    return streams


def _field(element: Any, name: str) -> Any:
    """Give the first child of an XML element, as pyxdf nests them, or an empty text."""
    return (element.get(name) or [""])[0] or "" if isinstance(element, dict) else ""


def _channels(stream: Stream) -> list[Channel]:
    elements = (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel", [])
    return [_described(column, element) for column, element in enumerate(elements)]


def _rank(stream: Stream, source: Source) -> int:
    """Rank a stream: 0 has no gaze, and of the others only those of the highest rank are read."""
    x, y = source.options.x, source.options.y
    kinds = {channel.kind for channel in _gaze_channels(_channels(stream), x, y).values()}
    if not kinds:
        return 0
    is_gaze = _GAZE_TYPE.fullmatch(plain_name(_field(stream["info"], "type")))
    if "eye camera" in kinds or not is_gaze:
        return 1 if x else 0
    return 2 if "direction" in kinds else 3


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
        "set x= and y= to the labels of two channels."
    )


def _markers(streams: list[Stream]) -> pd.DataFrame:
    rows = [
        (time, " ".join(map(str, values)))
        for stream in streams
        if _field(stream["info"], "channel_format") == "string"
        or _field(stream["info"], "type").lower() == "markers"
        for time, values in zip(stream["time_stamps"], stream["time_series"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["time", "text"])


def _described(column: int, element: Any) -> Channel:
    """Tell a channel's meaning by its type, or else by its label."""
    stated, label = plain_name(_field(element, "type")), plain_name(_field(element, "label"))
    named = _LABEL.fullmatch(label) or _CONFIDENCE.fullmatch(label)
    eye = (named and (named["eye"] or named["end"])) or plain_name(_field(element, "eye"))
    kind, axis = "other", ""
    if typed := _TYPE.fullmatch(stated):
        kind, axis = typed["kind"], typed["axis"]
    elif stated == "confidence" or _CONFIDENCE.fullmatch(label):
        kind = "confidence"
    elif named and not _OTHER_TYPE.fullmatch(stated):
        kind, axis = "direction" if named["direction"] else "labelled", named["axis"]
    in_camera = _EYE_CAMERA.fullmatch(plain_name(_field(element, "coordinate_system")))
    if (in_camera and kind in ("screen", "labelled")) or re.fullmatch("pupil_?[xy]", stated):
        kind = "eye camera"
    prefix = f"{eye}_" if eye in SIDES else ""
    return Channel(column, _field(element, "label"), _field(element, "unit"), prefix, kind, axis)


def _gaze_channels(channels: list[Channel], x: str | None, y: str | None) -> dict[str, Channel]:
    """Give the channels of the gaze by their roles, such as ``left_x``. There may be none."""
    if x or y:
        by_label = {channel.label: channel for channel in reversed(channels)}
        if x not in by_label or y not in by_label:
            return {}
        first = by_label[x]
        same = (first.kind, first.prefix, "z")
        depths = [c for c in channels if (c.kind, c.prefix, c.axis) == same]
        return {"x": first, "y": by_label[y]} | ({"z": depths[0]} if depths else {})
    for kind in ("screen", "labelled", "direction"):
        found = {c.prefix + c.axis: c for c in reversed(channels) if c.kind == kind}
        if any(role.endswith("x") for role in found):
            return found
    return {}


def _gaze(stream: Stream, source: Source) -> tuple[pd.DataFrame, str | None]:
    """Give the gaze with its validity and time, and its unit if the stream states one."""
    channels, values = _channels(stream), np.asarray(stream["time_series"])
    if len(channels) != values.shape[1]:
        raise ValueError(f"Its gaze describes {len(channels)} channels but has {values.shape[1]}.")
    found = _gaze_channels(channels, source.options.x, source.options.y)
    frame = pd.DataFrame(
        {role: values[:, found[role].column] for role in sorted(found)}, dtype=float
    )
    words = set()
    for prefix in [role[:-1] for role in sorted(found) if role.endswith("x")]:
        vector = [prefix + axis for axis in "xyz" if prefix + axis in found]
        named_so = found[vector[0]].kind == "direction"
        if len(vector) == 3 and (named_so or is_direction(frame[vector].to_numpy())):
            directions_to_degrees(frame, prefix, any_length=named_so)
            words.add("deg")
            continue
        stated = {found[role].unit for role in vector[:2]}
        if named_so and not {*map(unit_named, stated)} <= {"deg", "rad"}:
            raise ValueError("Its gaze is a direction, but has no z beside x and y.")
        frame = frame.drop(columns=vector[2:])
        words |= stated - {""}
    if any(channel.kind == "eye camera" for channel in found.values()):
        warn("eye_camera", "The chosen channels are the pupil's place in the eye camera, not gaze.")
    flags = _flags(found, channels, values, source)
    return frame.assign(**flags, time=stream["time_stamps"]), _unit(words, source)


def _flags(
    found: dict[str, Channel], channels: list[Channel], values: NDArray[Any], source: Source
) -> dict[str, NDArray[np.bool_]]:
    """Apply each eye's confidence, or else that of both. A combined gaze needs one good eye."""
    sure = {}
    for channel in (channel for channel in reversed(channels) if channel.kind == "confidence"):
        scale = 100 if channel.unit.lower() in ("%", "percent") else 1
        shares = values[:, channel.column].astype(float) / scale
        if (shares > 0).any() and not (shares > 1).any():
            sure[channel.prefix] = ~(shares < source.options.min_confidence)
        else:
            warn(
                "confidence_unknown",
                f"The channel {channel.label!r} holds no confidence from 0 to 1, so it is not "
                "applied.",
            )
    flags = {f"{prefix}valid": flag for prefix, flag in sure.items() if prefix}
    for role, channel in found.items():
        if role.endswith("x"):
            either = np.any([*sure.values()], axis=0) if sure and not channel.prefix else None
            if (flag := sure.get(channel.prefix, sure.get("", either))) is not None:
                flags[f"{role[:-1]}valid"] = flag
    return flags


def _unit(words: set[str], source: Source) -> str | None:
    """Translate the channels' free text. For a word that is not known, the user decides."""
    units = {unit_named(word) or _UNIT_WORDS.get(word.lower()) for word in words}
    known = units & {*UNITS, "rad"}
    if len(known) > 1:
        raise ValueError(
            f"Its positions mix {listing(sorted(words))}. Set x= and y= to the labels of one pair."
        )
    if units != known and source.options.unit is None:
        raise ValueError(
            f"Its positions are in {listing(sorted(words))}, which is no known unit. Set unit= to "
            "px, deg, rad or normalized, or set x= and y= to the labels of other channels."
        )
    return next(iter(known), None)
