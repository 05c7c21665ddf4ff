"""The built-in readers, offered through the public hook."""

from typing import Any

from ..plugins import hookimpl
from .formats.arff import ArffReader
from .formats.bids import BidsReader
from .formats.bioeye import BioEyeReader
from .formats.data_viewer import DataViewerReader
from .formats.eyelink import EyeLinkReader
from .formats.eyetribe import EyeTribeJsonReader, EyeTribeReader
from .formats.gazebase import GazeBaseReader, GazeBaseVrReader
from .formats.gazepoint import GazepointFixationPointReader, GazepointReader
from .formats.gorilla import GorillaReader
from .formats.headsets import VarjoReader, ViveReader
from .formats.iohub import IoHubReader
from .formats.jspsych import JsPsychReader
from .formats.mit1003 import Mit1003Reader
from .formats.pupil import PupilCloudReader, PupilCoreReader
from .formats.smi import BeGazeReader, IdfReader
from .formats.tidy import TidyReader
from .formats.tobii import (
    EPrimeReader,
    Glasses2Reader,
    Glasses3Reader,
    PyGazeTobiiReader,
    TittaReader,
    TobiiControllerReader,
    TobiiReader,
    TobiiSdkReader,
)
from .formats.xdf import XdfReader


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
        "data-viewer": DataViewerReader(),
        "gorilla": GorillaReader(),
        "tobii": TobiiReader(),
        "tobii-eprime": EPrimeReader(),
        "tobii-sdk": TobiiSdkReader(),
        "tobii-pygaze": PyGazeTobiiReader(),
        "tobii-controller": TobiiControllerReader(),
        "tobii-glasses-2": Glasses2Reader(),
        "tobii-glasses-3": Glasses3Reader(),
        "smi-idf": IdfReader(),
        "smi-begaze": BeGazeReader(),
        "gazepoint-fpog": GazepointFixationPointReader(),
        "gazepoint": GazepointReader(),
        "pupil-core": PupilCoreReader(),
        "pupil-cloud": PupilCloudReader(),
        "eyelink": EyeLinkReader(),
        "eyetribe": EyeTribeReader(),
        "eyetribe-json": EyeTribeJsonReader(),
        "jspsych": JsPsychReader(),
        "titta": TittaReader(),
        "iohub": IoHubReader(),
        "xdf": XdfReader(),
        "arff": ArffReader(),
        "bids": BidsReader(),
        "mit1003": Mit1003Reader(),
    }
