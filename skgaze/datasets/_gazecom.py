"""GazeCom, from its published annotations."""

import os

from ..containers import Recordings
from ..readers import read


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
