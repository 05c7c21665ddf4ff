"""The built-in readers, offered through the public hook."""

from typing import Any

from ..plugins import hookimpl
from ._arff import ArffReader
from ._bids import BidsReader
from ._eyelink import EyeLinkReader
from ._gazepoint import GazepointReader
from ._mit1003 import Mit1003Reader
from ._pupil import PupilCloudReader, PupilCoreReader
from ._smi import BeGazeReader, IdfReader
from ._tidy import TidyReader
from ._tobii import TobiiReader


@hookimpl
def skgaze_readers() -> dict[str, Any]:
    """Name the built-in formats. They are tried from the last to the first."""
    return {
        "tidy": TidyReader(),
        "tobii": TobiiReader(),
        "smi-idf": IdfReader(),
        "smi-begaze": BeGazeReader(),
        "gazepoint": GazepointReader(),
        "pupil-core": PupilCoreReader(),
        "pupil-cloud": PupilCloudReader(),
        "eyelink": EyeLinkReader(),
        "arff": ArffReader(),
        "bids": BidsReader(),
        "mit1003": Mit1003Reader(),
    }
