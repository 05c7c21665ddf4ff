"""Tobii's exports and glasses, and what other programs record through its SDK."""

from ._eprime import EPrimeReader
from ._exports import TobiiReader
from ._glasses import Glasses2Reader, Glasses3Reader
from ._logs import PyGazeTobiiReader, TobiiControllerReader
from ._sdk import TobiiSdkReader
from ._titta import TittaReader

__all__ = [
    "EPrimeReader",
    "Glasses2Reader",
    "Glasses3Reader",
    "PyGazeTobiiReader",
    "TittaReader",
    "TobiiControllerReader",
    "TobiiReader",
    "TobiiSdkReader",
]
