"""Recordings in, recordings out: resampling and degrading."""

from ._degrader import Degrader
from ._faults import Faults, degrade, fingerprint
from ._rebuild import change_each
from ._resampler import Resampler, resample
from ._signal import band_limited, interpolate, runs_of

__all__ = [
    "Degrader",
    "Faults",
    "Resampler",
    "band_limited",
    "change_each",
    "degrade",
    "fingerprint",
    "interpolate",
    "resample",
    "runs_of",
]
