"""Which channels of an XDF stream are the gaze, and what its description says about them."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._text import listing
from ...containers import UNITS
from .._eyes import SIDES
from .._source import Source
from .._units import directions_to_degrees, is_direction
from ..tables import plain_name, unit_named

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


def described(column: int, fields: dict[str, str]) -> Channel:
    """Tell a channel's meaning by its type, or else by its label."""
    stated, label = plain_name(fields["type"]), plain_name(fields["label"])
    named = _LABEL.fullmatch(label) or _CONFIDENCE.fullmatch(label)
    eye = (named and (named["eye"] or named["end"])) or plain_name(fields["eye"])
    kind, axis = "other", ""
    if typed := _TYPE.fullmatch(stated):
        kind, axis = typed["kind"], typed["axis"]
    elif stated == "confidence" or _CONFIDENCE.fullmatch(label):
        kind = "confidence"
    elif named and not _OTHER_TYPE.fullmatch(stated):
        kind, axis = "direction" if named["direction"] else "labelled", named["axis"]
    in_camera = _EYE_CAMERA.fullmatch(plain_name(fields["coordinate_system"]))
    if (in_camera and kind in ("screen", "labelled")) or re.fullmatch("pupil_?[xy]", stated):
        kind = "eye camera"
    prefix = f"{eye}_" if eye in SIDES else ""
    return Channel(column, fields["label"], fields["unit"], prefix, kind, axis)


def gaze_channels(channels: list[Channel], x: str | None, y: str | None) -> dict[str, Channel]:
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


def gaze_frame(
    found: dict[str, Channel], channels: list[Channel], values: NDArray[Any], source: Source
) -> tuple[pd.DataFrame, str | None]:
    """Give the gaze with its validity, and its unit if the stream states one."""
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
        own = {found[role].unit for role in vector[:2]}
        if named_so and not {*map(unit_named, own)} <= {"deg", "rad"}:
            raise ValueError("Its gaze is a direction, but has no z beside x and y.")
        frame = frame.drop(columns=vector[2:])
        words |= own - {""}
    if any(channel.kind == "eye camera" for channel in found.values()):
        source.notes.append(
            "The chosen channels are the pupil's place in the eye camera, not gaze."
        )
    return frame.assign(**_flags(found, channels, values, source)), _unit(words, source)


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
            source.notes.append(
                f"The channel {channel.label!r} holds no confidence from 0 to 1, so it is not "
                "applied."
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
            f"Its positions mix {listing(sorted(words))}. Set x and y to the labels of one pair."
        )
    if units != known and source.options.unit is None:
        raise ValueError(
            f"Its positions are in {listing(sorted(words))}, which is no known unit. Set unit to "
            "px, deg, rad or normalized, or set x and y to the labels of other channels."
        )
    return next(iter(known), None)
