"""Recordings in, recordings out: resampling and degrading."""

from ._degrader import Degrader
from ._faults import Faults, degrade, fingerprint
from ._resampler import Resampler
from ._signal import band_limited, interpolate, runs_of

__all__ = [
    "Degrader",
    "Faults",
    "Resampler",
    "band_limited",
    "degrade",
    "fingerprint",
    "interpolate",
    "runs_of",
]
