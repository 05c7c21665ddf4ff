"""The built-in readers, offered through the public hook."""

from typing import Any

from ..plugins import hookimpl
from .formats import (
    bids,
    datasets,
    eyelink,
    gazepoint,
    logs,
    psychopy,
    smi,
    tidy,
    tobii,
    wearables,
    webcams,
    xdf,
)


@hookimpl
def skgaze_readers() -> dict[str, Any]:
    """Name the built-in formats. They are tried from the last to the first."""
    return {
        "tidy": tidy.TidyReader(),
        "gazebase": datasets.GazeBaseReader(),
        "gazebase-vr": datasets.GazeBaseVrReader(),
        "bioeye": datasets.BioEyeReader(),
        "varjo": wearables.VarjoReader(),
        "vive": wearables.ViveReader(),
        "data-viewer": eyelink.DataViewerReader(),
        "gorilla": webcams.GorillaReader(),
        "tobii": tobii.TobiiReader(),
        "tobii-eprime": tobii.EPrimeReader(),
        "tobii-sdk": tobii.TobiiSdkReader(),
        "tobii-pygaze": logs.PyGazeTobiiReader(),
        "tobii-controller": logs.TobiiControllerReader(),
        "tobii-glasses-2": wearables.Glasses2Reader(),
        "tobii-glasses-3": wearables.Glasses3Reader(),
        "smi-idf": smi.IdfReader(),
        "smi-begaze": smi.BeGazeReader(),
        "gazepoint-fpog": gazepoint.GazepointFixationPointReader(),
        "gazepoint": gazepoint.GazepointReader(),
        "pupil-core": wearables.PupilCoreReader(),
        "pupil-cloud": wearables.PupilCloudReader(),
        "eyelink": eyelink.EyeLinkReader(),
        "eyetribe": logs.EyeTribeReader(),
        "eyetribe-json": logs.EyeTribeJsonReader(),
        "jspsych": webcams.JsPsychReader(),
        "titta": tobii.TittaReader(),
        "iohub": psychopy.IoHubReader(),
        "xdf": xdf.XdfReader(),
        "arff": datasets.ArffReader(),
        "bids": bids.BidsReader(),
        "mit1003": datasets.Mit1003Reader(),
    }
