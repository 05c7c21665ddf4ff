"""Recordings in, recordings out: resampling, degrading, and the scales of time and angle."""

from .._pickling import publish
from ._angles import (
    angle_between,
    has_azimuth,
    is_wide,
    the_short_way,
    unrolled,
    unwrapped,
    wrapped_like,
)
from ._degrader import Degrader, Faults, degrade, fingerprint
from ._pace import ASSUMED_RATE, EVEN, Pace, pace_of, unknown_rate
from ._resampling import Resampler, band_limited, change_each, interpolate, resample, runs_of

publish(__name__)
