"""The built-in readers, offered through the public hook."""

from typing import Any

from ..plugins import hookimpl
from .formats.arff import ArffReader
from .formats.bids import BidsReader
from .formats.bioeye import BioEyeReader
from .formats.eyelink import EyeLinkReader
from .formats.gazebase import GazeBaseReader, GazeBaseVrReader
from .formats.gazepoint import GazepointReader
from .formats.headsets import VarjoReader, ViveReader
from .formats.mit1003 import Mit1003Reader
from .formats.pupil import PupilCloudReader, PupilCoreReader
from .formats.smi import BeGazeReader, IdfReader
from .formats.tidy import TidyReader
from .formats.tobii import TobiiReader


@hookimpl
def skgaze_readers() -> dict[str, Any]:
    """Name the built-in formats. They are tried from the last to the first."""
    return {
        "tidy": TidyReader(),
        "gazebase": GazeBaseReader(),
        "gazebase-vr": GazeBaseVrReader(),
        "bioeye": BioEyeReader(),
        "varjo": VarjoReader(),
        "vive": ViveReader(),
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
