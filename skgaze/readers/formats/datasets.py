"""The files of public datasets: GazeCom's ARFF, MIT1003, GazeBase, GazeBaseVR and BioEye 2015."""

import re
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..._files import user_path
from ..._text import listing
from ..._warnings import warn
from ...containers import Recordings, Screen
from .._cells import fill_in
from .._paths import naming, sources_in
from .._samples import Samples
from .._source import ReadOptions, Source, UnknownFormatError
from .._table import Table
from .._table_reader import USUAL_NAMES, TableReader, eye_columns, gaze_columns

_ATTRIBUTE = re.compile(r"@attribute\s+'?(\w+)", re.IGNORECASE)
_METADATA = re.compile(r"%\s*@METADATA\s+(\w+)\s+([\d.]+)")
_GEOMETRY = ("width_px", "height_px", "width_mm", "height_mm", "distance_mm")
_ARFF_LABELS = ("unknown", "fixation", "saccade", "pursuit", "noise")

_MIT_SCREEN = Screen(1280, 1024)
_MIT_RATE = 240.0
_MIT_SAMPLES = 720
_MIT_IMAGE_SIZE = (1024, 768)

_GAZEBASE_SCREEN = Screen(1680, 1050, width_mm=474, height_mm=297, distance_mm=550)

_BIOEYE_RATE = 250.0
_BIOEYE_FOLDER = re.compile(r"(?P<stimulus>RAN|TEX)(_(?P<set>\w+))?", re.IGNORECASE)


class ArffReader(TableReader):
    """Time in microseconds and pixels, in ``<video>/<observer>_<video>.arff``."""

    numbers: ClassVar = {"time": "time", "x": "x", "y": "y", "valid": "confidence"}
    text: ClassVar = {"label": "handlabeller_final"}
    unit, time_unit = "px", "us"
    _labels: ClassVar = {str(code): name for code, name in enumerate(_ARFF_LABELS)}

    def recognizes(self, source: Source) -> bool:
        """Look for ARFF's declarations."""
        return any(map(_ATTRIBUTE.match, source.lines))

    def _table(self, source: Source) -> Table:
        lines = [line.strip().lower() for line in source.lines]
        if "@data" not in lines:
            raise ValueError("It is truncated: its header has no @DATA line.")
        header = [match[1] for match in map(_ATTRIBUTE.match, source.lines) if match]
        table = Table(source, header, ",", lines.index("@data") + 1, "%")
        if missing := [role for role in ("time", "x", "y") if role not in self.locate(table)]:
            kind = UnknownFormatError if "x" in missing else ValueError
            raise kind(f"It has no attribute {listing(missing)}, only {listing(header)}.")
        return table

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        return codes > 0

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Take the names from the path, and the screen from the header."""
        source, head = table.source, table.source.lines[: table.first_row]
        observer, _, video = PurePath(source.path.name).stem.partition("_")
        if video and (video == source.folder.name or "handlabeller_final" in table.names):
            fill_in(frame, observer=observer, stimulus=video)
        stated = {match[1]: float(match[2]) for match in map(_METADATA.match, head) if match}
        geometry: dict[str, Any] = {name: stated[name] for name in _GEOMETRY if name in stated}
        screen = Screen(**geometry) if set(_GEOMETRY[:2]) <= set(geometry) else None
        return replace(super().interpret(frame, table, units), screen=screen)


class Mit1003Reader:
    """``DATA/<observer>/<image>.mat``, moved from the image's pixels to the screen's.

    Parameters
    ----------
    stimuli : path, optional
        ``ALLSTIMULI.zip`` or its folder. By default it is looked for beside ``DATA``.
    """

    companions = ("*_shuff_stimnames.mat", "*_CalibrationData.mat", "*.data", "*.jpeg")

    def __init__(self, stimuli: Path | None = None) -> None:
        self.stimuli = stimuli

    def recognizes(self, source: Source) -> bool:
        """Take any Matlab file; `read` refuses those of another layout."""
        return source.head.startswith(b"MATLAB 5.0")

    def read(self, source: Source) -> Recordings:
        """Read one observer's three seconds on one image."""
        data = _eye_data(source)
        if len(data) > _MIT_SAMPLES:
            warn(
                "samples_after_image",
                f"Samples past the {_MIT_SAMPLES}th are left out: they come after the image's 3 s, "
                "and can stem from another image.",
            )
            data = data[:_MIT_SAMPLES]
        image = PurePath(source.path.name).stem
        stimuli = user_path(self.stimuli) if self.stimuli else _stimuli_beside(source)
        size = _image_sizes(stimuli, stimuli.stat().st_mtime_ns).get(image) if stimuli else None
        if size is None:
            warn(
                "image_size_assumed",
                "The image is assumed to be 1024 x 768, to place the gaze on the screen. Put "
                "ALLSTIMULI.zip beside the data for the true sizes.",
            )
        positions = data[:, :2] + (_MIT_SCREEN.size_px - (size or _MIT_IMAGE_SIZE)) / 2
        positions[~(data[:, :2] >= 0).all(axis=1)] = np.nan  # Blinks are negative.
        labels: dict[str, Any] = {}
        if data.shape[1] == 3:
            codes = np.where(np.isnan(data[:, 2]), -1, data[:, 2] != 0).astype(np.int8)
            labels = {"label_codes": codes, "label_names": ("fixation", "saccade")}
        names = {"observer": source.folder.name, "stimulus": image, "dataset": "MIT1003"}
        metadata = pd.DataFrame([names | {"sampling_rate": _MIT_RATE}])
        return Recordings(positions, None, [0, len(data)], metadata, screen=_MIT_SCREEN, **labels)


def _eye_data(source: Source) -> np.ndarray:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    with source.open() as file:
        try:
            content = loadmat(file)
        except (MatReadError, IndexError, TypeError) as error:
            raise ValueError(f"It is truncated or damaged ({error}).") from error
    try:
        # The variable is named after the image, but Matlab cuts names at 63 characters.
        (struct,) = (value for name, value in content.items() if not name.startswith("__"))
        data = np.array(struct.flat[0]["DATA"].flat[0]["eyeData"], dtype=float)
    except (ValueError, IndexError, TypeError) as error:
        raise UnknownFormatError(
            "It is a Matlab file without MIT1003's DATA(1).eyeData. Save the samples as a table."
        ) from error
    if not data.size:
        raise UnknownFormatError("Its eyeData is empty.")
    if data.ndim != 2 or data.shape[1] not in (2, 3):
        raise ValueError(
            f"Its eyeData has the shape {data.shape}; two or three columns are needed."
        )
    return data


def _stimuli_beside(source: Source) -> Path | None:
    path = source.path
    data = Path(str(path.root.filename)) if isinstance(path, zipfile.Path) else source.folder.parent
    places = [data.absolute().parent / name for name in ("ALLSTIMULI", "ALLSTIMULI.zip")]
    source.looked_at += [(place.parent, place.name) for place in places]
    return next(filter(Path.exists, places), None)


@lru_cache(maxsize=1)
def _image_sizes(stimuli: Path, modified: int) -> dict[str, tuple[int, int]]:
    from PIL import Image

    sizes = {}
    with ExitStack() as archives:
        for source in sources_in(stimuli, ReadOptions(), archives, []):
            name = PurePath(source.path.name)
            if name.suffix.lower() in (".jpeg", ".jpg", ".png"):
                with naming(source), source.open() as file, Image.open(file) as image:
                    sizes[name.stem] = image.size
    return sizes


class _RoundsReader(TableReader):
    """``S_2001_S1_TEX.csv`` is round 2, subject 001, sitting 1 and the task TEX."""

    unit = "deg"
    time_unit = "ms"
    file_name = (
        r"S_(?P<round>\d)(?P<observer>\d{3})_S(?P<sitting>\d)_(\d_)?(?P<stimulus>[a-z\d]+)\."
    )

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Name the session by both round and sitting."""
        samples = super().interpret(frame.drop(columns="target"), table, units)
        frame = samples.frame
        if "sitting" in frame:
            session = f"R{frame['round'].iloc[0]}S{frame.pop('sitting').iloc[0]}"
            fill_in(frame, session=session)
            frame["round"] = int(frame["round"].iloc[0])
        return samples


class GazeBaseReader(_RoundsReader):
    """The left eye at 1000 Hz, in degrees."""

    numbers: ClassVar = {"time": "n", "x": "x", "y": "y", "valid": "val", "target": ("x t", "d p")}
    text: ClassVar = {**USUAL_NAMES, "label": "lab"}
    required = ("time", "x", "y", "valid", "target")
    _labels: ClassVar = {"1": "fixation", "2": "saccade", "-1": "blink", "0": None, "nan": None}

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        return codes == 0

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Add the screen, which the files do not state."""
        return replace(super().interpret(frame, table, units), screen=_GAZEBASE_SCREEN)


class GazeBaseVrReader(_RoundsReader):
    """Both eyes and their combined gaze at 250 Hz, in degrees."""

    numbers: ClassVar = {
        "time": "n",
        **gaze_columns("{axis}"),
        **eye_columns("{side[0]}{axis}"),
        "target": ("x t", "clx"),
    }
    text: ClassVar = USUAL_NAMES
    required = ("time", "x", "left_x", "right_x", "target")


class BioEyeReader(TableReader):
    """``RAN_30min_dv/ID_003_2.txt`` is observer 003 in session 2, following a jumping dot.

    A probe of the evaluation sets, such as ``ID_xxx_17.txt``, names no observer and no session.
    """

    numbers: ClassVar = {"time": "sample", "x": "x degree", "y": "y degree"}
    text: ClassVar = {"valid": "validity"}
    required = ("time", "x", "y", "valid")
    unit = "deg"
    time_unit = "ms"
    file_name = r"ID_(?P<observer>\d+)_(?P<session>\d+)\."
    companions = ("Copyright.txt",)

    def _table(self, source: Source) -> Table:
        table = super()._table(source)
        # The header has tabs, and the rows are aligned with spaces.
        return replace(table, separator=" ") if table.separator == "\t" else table

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Turn the samples' numbers into time, and take the task from the folder."""
        source = table.source
        frame["time"] = frame["time"] * 1000 / (source.options.sampling_rate or _BIOEYE_RATE)
        if folder := _BIOEYE_FOLDER.fullmatch(source.folder.name):
            fill_in(frame, **folder.groupdict())
        return super().interpret(frame, table, units)
