"""What a poorer tracker does to one recording."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, at its first use.
from numpy.typing import NDArray

from ..containers import Recording, equal_axes
from ._resampler import resample
from ._signal import filtered

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Faults:
    """One tracker's faults, with the meanings that `Degrader` gives."""

    noise_deg: float = 0
    colored_noise_deg: float = 0
    correlation_ms: float = 20
    smoothing_ms: float = 0
    resolution_deg: float = 0
    sampling_rate: float = math.inf
    gain: float = 1
    vertical_gain: float = 1
    skew: float = 0
    lost_share: float = 0
    loss_ms: float = 0


def fingerprint(recording: Recording) -> int:
    """Give a seed that differs between recordings, but not with their unit or their origin."""
    return zlib.crc32(np.packbits(np.diff(recording.x) > 0).tobytes())


def degrade(recording: Recording, faults: Faults, rng: np.random.Generator) -> Recording:
    """Apply the faults, in the order in which they arise in a tracker."""
    if not len(recording):
        return recording
    if (faults.gain, faults.vertical_gain, faults.skew) != (1, 1, 0):
        recording = replace(recording, positions=_miscalibrated(recording, faults))
    if faults.smoothing_ms:
        taps = _moving_average(faults.smoothing_ms * _samples_per_ms(recording))
        recording = replace(recording, positions=filtered(recording, taps))
    if faults.sampling_rate < math.inf and faults.sampling_rate < 1000 * _samples_per_ms(recording):
        recording = resample(recording, faults.sampling_rate, low_pass=False)
    positions = recording.positions
    if faults.noise_deg:
        size = faults.noise_deg / _degrees_per_unit(recording)
        positions = positions + size * rng.standard_normal(positions.shape)
    if faults.colored_noise_deg:
        size = faults.colored_noise_deg / _degrees_per_unit(recording)
        memory = math.exp(-1 / (faults.correlation_ms * _samples_per_ms(recording)))
        positions = positions + size * _wandering_noise(len(positions), memory, rng)
    if faults.resolution_deg:
        step = faults.resolution_deg / _degrees_per_unit(recording)
        positions = (positions / step).round() * step
    if faults.lost_share:
        length = round(faults.loss_ms * _samples_per_ms(recording)) if faults.loss_ms else 1
        lost = _losses(len(positions), faults.lost_share, max(length, 1), rng)
        positions = np.where(lost[:, None], np.nan, positions)
        if recording.kept is not None:
            recording = replace(recording, kept=recording.kept & ~lost)
    return replace(recording, positions=positions)


def _miscalibrated(recording: Recording, faults: Faults) -> Floats:
    """Stretch and shear about the screen's centre, or about the origin if that is unknown."""
    center = np.zeros(2)
    if recording.unit == "normalized":
        center += 0.5
    elif recording.unit == "px" and recording.screen is not None:
        center += recording.screen.center_px
    width, height = equal_axes(recording.unit, recording.screen)
    matrix = faults.gain * np.array([[1, faults.skew * width / height], [0, faults.vertical_gain]])
    return (recording.positions - center) @ matrix + center


def _moving_average(width: float) -> Floats:
    """Give the taps of an average over ``width`` samples, whose outer two may count in part."""
    reach = math.ceil((width - 1) / 2) if width > 1 else 0
    taps = np.minimum((width + 1) / 2 - np.abs(np.arange(-reach, reach + 1)), 1)
    return taps / taps.sum()


def _wandering_noise(n_samples: int, memory: float, rng: np.random.Generator) -> Floats:
    """Draw a first-order autoregressive series of unit variance for each axis."""
    shocks = rng.standard_normal((n_samples, 2))
    shocks[1:] *= math.sqrt(1 - memory**2)
    return scipy.signal.lfilter([1], [1, -memory], shocks, axis=0)


def _losses(n_samples: int, share: float, length: int, rng: np.random.Generator) -> NDArray:
    # Losses may overlap, so they start more often than share / length.
    starts = rng.random(n_samples + length) < 1 - (1 - share) ** (1 / length)
    begun = starts.cumsum()
    return begun[length:] > begun[:-length]


def _samples_per_ms(recording: Recording) -> float:
    if math.isnan(recording.sampling_rate):
        raise ValueError(
            "Smoothing, coloured noise, a new rate and loss_ms need the sampling rate, which is "
            "unknown. Give time= or sampling_rate= when loading the data."
        )
    return recording.sampling_rate / 1000


def _degrees_per_unit(recording: Recording) -> Floats:
    degrees = recording.degrees_per_unit
    if degrees is None:
        raise ValueError(
            f"Noise and rounding are given in degrees, but the positions are in {recording.unit} "
            "on a screen of unknown size. Give screen= with its size and distance, or the right "
            "unit=."
        )
    return degrees
