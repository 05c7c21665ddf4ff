"""Public datasets: GazeCom, and MIT1003, which the GPD method was published on."""

import os
from pathlib import Path

from ..containers import Recordings
from ..readers import Mit1003Reader, read

_URL = "http://people.csail.mit.edu/tjudd/WherePeopleLook/DATA.zip"
_SHA256 = "a4aa26a535c90325f9acdbe125ab44aae6a9a216563b8ce9fa57d8963d8db346"


def load_gazecom(path: str | os.PathLike[str]) -> Recordings:
    """Load GazeCom: 54 observers watching 18 videos of 20 s, with event labels by human coders.

    Parameters
    ----------
    path : path
        The folder or zip archive with the files ``<video>/<observer>_<video>.arff``.

    Returns
    -------
    Recordings
        In pixels, with the screen's geometry and the coders' final labels.

    See Also
    --------
    load_mit1003 : The recordings that the paper used.

    References
    ----------
    Dorr, Martinetz, Gegenfurtner and Barth (2010), for the recordings.

    Startsev, Agtzidis and Dorr (2019), for the labels.
    """
    return read(path, format="arff")


def load_mit1003(
    path: str | os.PathLike[str], *, stimuli: str | os.PathLike[str] | None = None
) -> Recordings:
    """Load MIT1003: 15 observers viewing 1,003 images for 3 s each, at 240 Hz.

    The database is by Judd, Ehinger, Durand and Torralba (2009). Each recording is cut to its
    first 720 samples, negative positions are lost, and the rest are moved from the image to the
    1280 x 1024 screen on which it was centred. This loader is tested only on files written in the
    database's documented layout.

    Parameters
    ----------
    path : path
        ``DATA.zip`` or its folder.
    stimuli : path, optional
        ``ALLSTIMULI.zip`` or its folder, for the images' sizes. By default it is looked for
        beside `path`. Without it, images are assumed to be 1024 x 768, with a warning.

    Returns
    -------
    Recordings
        In pixels. The metadata has the column ``dataset``, which is ``"MIT1003"``.

    See Also
    --------
    fetch_mit1003 : Downloads the recordings first.

    References
    ----------
    Judd, Ehinger, Durand and Torralba (2009), who made the database.
    """
    return read(path, format=Mit1003Reader(None if stimuli is None else Path(stimuli).expanduser()))


def fetch_mit1003(
    *,
    data_home: str | os.PathLike[str] | None = None,
    stimuli: str | os.PathLike[str] | None = None,
    url: str = _URL,
    sha256: str = _SHA256,
) -> Recordings:
    """Download MIT1003's recordings unless they are cached, and load them.

    Parameters
    ----------
    data_home : path, optional
        The cache; by default that of `sklearn.datasets.get_data_home`. The archive is kept as
        ``mit1003/DATA.zip``.
    stimuli : path, optional
        As in `load_mit1003`.
    url : str, optional
        A mirror of ``DATA.zip``, in place of the authors' site.
    sha256 : str, optional
        The archive's checksum. The default was reported by a third party, and has not been
        checked against a download.

    Returns
    -------
    Recordings
        As from `load_mit1003`.

    See Also
    --------
    load_mit1003 : Loads a copy that you have.

    References
    ----------
    Judd, Ehinger, Durand and Torralba (2009), who made the database.
    """
    from sklearn.datasets import fetch_file, get_data_home

    folder = Path(get_data_home(data_home), "mit1003")
    folder.mkdir(exist_ok=True)
    return load_mit1003(fetch_file(url, folder, "DATA.zip", sha256), stimuli=stimuli)
