"""The Matlab files of MIT1003 (Judd, Ehinger, Durand and Torralba 2009)."""

import zipfile
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from ...containers import Recordings, Screen
from .._files import naming, sources_in
from .._options import ReadOptions
from .._source import Source, UnknownFormatError

_SCREEN = Screen(1280, 1024)
_RATE = 240.0
_N_SAMPLES = 720
_USUAL_SIZE = (1024, 768)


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
        """Take any Matlab file; `read` refuses those of another layout.

        Parameters
        ----------
        source : Source
            The file.

        Returns
        -------
        bool
            Whether it is a Matlab file.
        """
        return source.head.startswith(b"MATLAB 5.0")

    def read(self, source: Source) -> Recordings:
        """Read one observer's three seconds on one image.

        Parameters
        ----------
        source : Source
            The file.

        Returns
        -------
        Recordings
            One recording.
        """
        data = _eye_data(source)
        if len(data) > _N_SAMPLES:
            source.notes.append(
                f"Samples past the {_N_SAMPLES}th are left out: they come after the image's 3 s, "
                "and can stem from another image."
            )
            data = data[:_N_SAMPLES]
        image = PurePath(source.path.name).stem
        stimuli = self.stimuli or _stimuli_beside(source)
        size = _image_sizes(stimuli, stimuli.stat().st_mtime_ns).get(image) if stimuli else None
        if size is None:
            source.notes.append(
                "The image is assumed to be 1024 x 768, to place the gaze on the screen. Put "
                "ALLSTIMULI.zip beside the data for the true sizes."
            )
        positions = data[:, :2] + (_SCREEN.size_px - (size or _USUAL_SIZE)) / 2
        positions[~(data[:, :2] >= 0).all(axis=1)] = np.nan  # Blinks are negative.
        labels: dict[str, Any] = {}
        if data.shape[1] == 3:
            codes = np.where(np.isnan(data[:, 2]), -1, data[:, 2] != 0).astype(np.int8)
            labels = {"label_codes": codes, "label_names": ("fixation", "saccade")}
        names = {"observer": source.folder.name, "stimulus": image, "dataset": "MIT1003"}
        metadata = pd.DataFrame([names | {"sampling_rate": _RATE}])
        return Recordings(positions, None, [0, len(data)], metadata, screen=_SCREEN, **labels)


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
