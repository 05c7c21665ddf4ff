"""Tobii's screen trackers: the exports of Pro Lab and Studio, the Pro SDK, E-Prime and Titta."""

import io
import pickle
import re
from typing import Any, ClassVar

import pandas as pd

from ...containers import Screen
from .._cells import as_vectors, fill_in, lowered
from .._gaze import FLAGS, SIDES
from .._samples import Samples
from .._source import Source, UnknownFormatError
from .._table import Table, only_rows
from .._table_reader import TIME_UNIT, Column, TableReader, eye_columns, has_gaze
from ._shared import expecting, hdf5, hdf5_has, loaded, name_stimuli, refuse_columns
from .tidy import TidyReader

# Pixels of the display come first. Glasses have only those of their scene video, the media.
_SYSTEMS = ("( (dacs|adcs)? px)?", " mcs px", " mcs norm")
_GAZE = {
    "x": "gaze point x",
    "y": "gaze point y",
    **eye_columns("gaze point ({side} {axis}|{axis} {side})"),
}
# A value in one of these marks a row that another source than the eye tracker wrote.
_OTHER_ROWS: dict[str, str | tuple[str, ...]] = {
    "event": "(studio )?event",
    "mouse_event": "mouse event",
    "key_event": "key press event",
    "mouse": "mouse position x( (dacs )?px)?",
    "gyroscope": "gyro x(_.*)?",
    "accelerometer": "accelerometer x(_.*)?",
}
_LONGEST_INTERVAL_MS = 200  # And the shortest, at 1200 Hz, is 833 microseconds.
_FIRST_DOUBTFUL_CODE = 2

_TITTA_CLOCK = "system_time_stamp"  # The one that the messages are on.
_TITTA_GAZE = eye_columns("{side}_gaze_point_on_display_area_{axis}")
_TITTA_COLUMNS = {
    "time": _TITTA_CLOCK,
    **_TITTA_GAZE,
    **{f"{side}_valid": f"{side}_gaze_point_valid" for side in SIDES},
}


class TobiiReader(TableReader):
    """One row per sample, with rows of events and other sensors among them."""

    numbers: ClassVar = {
        "time": tuple(f"{of}timestamp{TIME_UNIT}" for of in ("recording ", "", "computer ")),
        "clock": (f"eye tracker timestamp{TIME_UNIT}", "micro second timestamp"),
        **{role: tuple(name + system for system in _SYSTEMS) for role, name in _GAZE.items()},
        "width": "recording resolution width( px)?",
        "height": "recording resolution height( px)?",
    }
    text: ClassVar = {
        "observer": ("participant name", "participant"),
        "session": "recording name",
        "stimulus": ("presented stimulus name", "(presented )?media name", "stimuli name"),
        "label": "eye movement type|gaze event type",
        **{f"{side}_valid": f"validity {side}" for side in SIDES},
        "sensor": "sensor",
        "resolution": "recording resolution",
        **_OTHER_ROWS,
    }
    required = ("time|clock", "x|left_x|right_x")
    unit = "px"
    # Studio's codes 2 to 4 mean an uncertain or a lost eye.
    valid_codes, lost_codes = ("valid", "0", "1"), ("invalid", "2", "3", "4")
    _labels: ClassVar = {"eyesnotfound": None}
    _signature = "((recording|eye tracker|micro second) timestamp|validity (left|right)).*"

    def read(self, source: Source) -> Samples:
        """Turn to the media's columns if the display's are empty, as Studio leaves them."""
        samples = super().read(source)
        is_empty = source.options.x is None and not has_gaze(samples.frame).any()
        if is_empty and _MediaReader().recognizes(source):
            return TableReader.read(_MediaReader(), source)
        return samples

    def locate(self, table: Table) -> dict[str, Column]:
        """Keep the positions of one coordinate system, and the columns that tell the samples."""
        columns = super().locate(table)
        names = {role: table.names[columns[role].position] for role in _GAZE if role in columns}
        ranks = {role: ("mcs" in name, "norm" in name) for role, name in names.items()}
        for role, name in names.items():
            if ranks[role] != min(ranks.values()):
                del columns[role]
            elif "norm" in name:
                columns[role] = columns[role]._replace(unit="normalized")
        if {"sensor", "left_valid", "right_valid"} & set(columns):
            return {role: column for role, column in columns.items() if role not in _OTHER_ROWS}
        return columns

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Keep the eye tracker's rows, and apply its validity codes."""
        flags = list(frame.filter(FLAGS))
        if "sensor" in frame:
            tracked = lowered(frame["sensor"]) == "eye tracker"
        elif flags:
            tracked = frame[flags].notna().any(axis=1)
        else:
            tracked = frame.filter(list(_OTHER_ROWS)).isna().all(axis=1)
        frame = only_rows(frame, tracked | has_gaze(frame))
        stated = table.preamble
        fill_in(frame, observer=stated.get("participant"), session=stated.get("recording_name"))
        # The tracker's own clock is finer, if every sample has it.
        is_whole = "clock" in frame and not frame["clock"].hasnans and not table.source.options.time
        if is_whole or "time" not in frame:
            frame["time"], units = frame["clock"], units | {"time": units["clock"]}
        spent = ["clock", "sensor", "width", "height", "resolution", *_OTHER_ROWS]
        samples = super().interpret(frame.drop(columns=spent, errors="ignore"), table, units)
        if len(flags) == len(SIDES):
            samples.frame["valid"] = samples.frame[flags].any(axis=1)
        if samples.unit != "normalized":  # Fractions are those of the media.
            samples.screen = _screen(frame, table)
        if samples.time_unit is None:  # Pro Lab exports ms and microseconds under one heading.
            is_fine = frame["time"].diff().median() > _LONGEST_INTERVAL_MS
            samples.time_unit = "us" if is_fine else "ms"
        return samples


class _MediaReader(TobiiReader):
    numbers: ClassVar = TobiiReader.numbers | {
        role: tuple(name + system for system in _SYSTEMS[1:]) for role, name in _GAZE.items()
    }


def _screen(frame: pd.DataFrame, table: Table) -> Screen | None:
    if {"width", "height"} <= set(frame):
        sizes = frame[["width", "height"]].dropna().drop_duplicates().to_numpy(int).tolist()
    else:
        stated = table.preamble.get("recording_resolution", "")
        texts = frame["resolution"].dropna().unique() if "resolution" in frame else [stated]
        sizes = [list(map(int, re.findall(r"\d+", text))) for text in texts]
    sizes = [size for size in sizes if len(size) == 2 and all(size)]
    if len(sizes) > 1:
        raise ValueError("Its recordings differ in resolution. Export them to separate files.")
    return Screen(*sizes[0]) if sizes else None


class TobiiSdkReader(TableReader):
    """Each eye in fractions of the display: as one cell ``(x, y)``, or as two columns."""

    numbers: ClassVar = {
        "time": ("device time stamp", "system time stamp"),
        **eye_columns("{side} gaze point on display area {axis}"),
    }
    text: ClassVar = {
        **{f"{side}_point": f"{side} gaze point on display area" for side in SIDES},
        **{f"{side}_valid": f"{side} gaze point valid(ity)?" for side in SIDES},
        **{role: TidyReader.text[role] for role in ("observer", "stimulus", "session", "trial")},
    }
    required = ("time", "left_x|right_x|left_point|right_point")
    unit = "normalized"
    time_unit = "us"
    _has_fixed_gaze = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take the pairs apart."""
        for side in SIDES:
            if f"{side}_point" in frame:
                frame[[f"{side}_x", f"{side}_y"]] = as_vectors(frame.pop(f"{side}_point"), 2)
        return super().interpret(frame, table, units)


class EPrimeReader(TableReader):
    """Each eye in fractions of the screen, with the attributes that the experiment logs."""

    numbers: ClassVar = {
        "time": ("tet time", "rt time micro", "rt time"),
        **eye_columns("({axis} gaze pos|gaze point position display {axis}) {side} eye"),
        # The old extension grades an eye from 0, certain, to 4, lost. The new one has a flag.
        **{f"{side}_doubt": f"validity {side} eye" for side in SIDES},
    }
    text: ClassVar = {
        "observer": "subject",
        "session": "session",
        "stimulus": "stimulus",
        "trial": ("trial( id)?", "running sample"),
        **{f"{side}_valid": f"gaze point validity {side} eye" for side in SIDES},
    }
    unit = "normalized"
    time_unit = "ms"
    _has_fixed_gaze = True

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Apply the old grades, and tell the clock's unit from its name."""
        frame = only_rows(frame, frame.filter(list(self.numbers)).notna().any(axis=1))
        for side in SIDES:
            if f"{side}_doubt" in frame:
                lost = frame.pop(f"{side}_doubt") >= _FIRST_DOUBTFUL_CODE
                frame[f"{side}_x"] = frame[f"{side}_x"].mask(lost)
        if table.names[self.locate(table)["time"].position].endswith("micro"):
            units = units | {"time": "us"}
        return super().interpret(frame, table, units)


class TittaReader:
    """The frame ``gaze``, in fractions of the display, and the messages in ``msg``."""

    def recognizes(self, source: Source) -> bool:
        """Look for a pandas frame named gaze."""
        return hdf5_has(source, "gaze/block0_items")

    def read(self, source: Source) -> Samples:
        """Read both eyes, with their flags."""
        refuse_columns(source)
        with hdf5(source) as file, expecting("a file of Titta"):
            frame = _frame(file["gaze"], _TITTA_COLUMNS, source)
            if "time" not in frame or not _TITTA_GAZE.keys() & set(frame):
                raise UnknownFormatError("Its frame 'gaze' lacks Titta's columns, or is empty.")
            if source.options.stimulus_message:
                messages = _frame(file["msg"], {"time": _TITTA_CLOCK, "text": "msg"}, source)
                messages = messages.reindex(columns=["time", "text"])
                name_stimuli(frame, messages, source.options)
        return Samples(frame, "normalized", "us")


def _frame(group: Any, wanted: dict[str, str], source: Source) -> pd.DataFrame:
    """Load some columns of a frame in pandas' fixed format, which has a block for each type."""
    roles = {name: role for role, name in wanted.items()}
    columns: dict[str, Any] = {}
    for block in range(group.attrs["nblocks"]):
        names = [name.decode() for name in group[f"block{block}_items"]]
        dataset = group[f"block{block}_values"]
        # pandas stores an empty block as a dummy, with its true shape in an attribute.
        if roles.keys() & set(names) and "shape" not in dataset.attrs:
            values = loaded(dataset, source)
            if values.dtype == object:
                values = pd.Series(_texts(values[0].tobytes())).to_numpy().reshape(-1, len(names))
            columns |= {
                roles[name]: values[:, at] for at, name in enumerate(names) if name in roles
            }
    return pd.DataFrame(columns)


class _Inert:
    """Stands in for every class and function that a pickle names, so that none of them runs."""

    def __init__(self, *arguments: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def _texts(pickled: bytes) -> list[str]:
    """Give the items of a pickled array of objects, which end its state."""
    return list(map(str, _InertUnpickler(io.BytesIO(pickled)).load().state[-1]))
