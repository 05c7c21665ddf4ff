"""Recordings in, recordings out: resampling and degrading."""

from ._resampler import Resampler
from ._signal import band_limited, interpolate, runs_of

__all__ = ["Resampler", "band_limited", "interpolate", "runs_of"]
