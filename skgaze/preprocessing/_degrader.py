"""Make recordings look as if a poorer tracker had made them."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, at its first use.
from numpy.typing import NDArray

from .._base import RaggedTransformer, change_recordings
from .._checks import check_number
from .._random import Seed, generator
from ..containers import Recording, Recordings, Trials, checked_rates, equal_axes
from ._resampling import change_each, filtered, resample

Setting = float | tuple[float, float]

# Each setting's bounds, and which of them it may equal.
_BOUNDS = {
    "noise_deg": (0, np.inf, "left"),
    "colored_noise_deg": (0, np.inf, "left"),
    "correlation_ms": (0, np.inf, "neither"),
    "smoothing_ms": (0, 1000, "both"),
    "resolution_deg": (0, np.inf, "left"),
    "sampling_rate": (0, np.inf, "neither"),
    "gain": (0, np.inf, "neither"),
    "vertical_gain": (0, np.inf, "neither"),
    "skew": (-1, 1, "both"),
    "lost_share": (0, 1, "left"),
    "loss_ms": (0, np.inf, "left"),
}

Floats = NDArray[np.float64]


class Degrader(RaggedTransformer):
    """Degrade recordings in the ways in which real trackers differ.

    Use it to ask whether a result would survive a cheaper tracker. The faults are applied in this
    order: gain and skew, smoothing, rate, noise, rounding, loss. Each setting is a number, or a
    pair ``(low, high)`` from which a value is drawn evenly for each recording. The defaults
    change nothing.

    Parameters
    ----------
    noise_deg : float or pair, default=0
        The standard deviation of white Gaussian noise on each axis, in degrees.
    colored_noise_deg : float or pair, default=0
        The same for noise that wanders, as a tracker's own filters make it do.
    correlation_ms : float or pair, default=20
        The time in which the correlation of the coloured noise falls to 1/e.
    smoothing_ms : float or pair, default=0
        The width of a centred moving average.
    resolution_deg : float or pair, default=0
        Positions are rounded to multiples of this.
    sampling_rate : float or pair, optional
        A lower rate in Hz. As in a slower camera, nothing is filtered first. A
        recording that is no faster keeps its rate.
    gain : float or pair, default=1
        The factor by which a poor calibration stretches all movements.
    vertical_gain : float or pair, default=1
        A further factor for vertical movements alone.
    skew : float or pair, default=0
        The share of each horizontal movement that also shows as a vertical one.
    lost_share : float or pair, default=0
        The expected share of the samples that are lost.
    loss_ms : float or pair, default=0
        How long each loss lasts; one sample at least.
    random_state : int, RandomState, Generator or None, default=0
        With an integer, a recording gets the same faults whatever others come with it.

    See Also
    --------
    Resampler : Change the rate with as little harm as possible.
    make_saccade_pipeline : An identifier that trains on degraded copies.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> still = sg.Recordings.from_arrays([np.zeros((20_000, 2))], unit="deg", sampling_rate=250)
    >>> cheap = sg.Degrader(noise_deg=0.3, sampling_rate=60).transform(still)
    >>> cheap[0], round(float(cheap.positions.std()), 1)
    (<Recording: 4800 samples at 60 Hz, in deg>, 0.3)
    """

    def __init__(
        self,
        noise_deg: Setting = 0,
        *,
        colored_noise_deg: Setting = 0,
        correlation_ms: Setting = 20,
        smoothing_ms: Setting = 0,
        resolution_deg: Setting = 0,
        sampling_rate: Setting | None = None,
        gain: Setting = 1,
        vertical_gain: Setting = 1,
        skew: Setting = 0,
        lost_share: Setting = 0,
        loss_ms: Setting = 0,
        random_state: Seed = 0,
    ) -> None:
        self.noise_deg = noise_deg
        self.colored_noise_deg = colored_noise_deg
        self.correlation_ms = correlation_ms
        self.smoothing_ms = smoothing_ms
        self.resolution_deg = resolution_deg
        self.sampling_rate = sampling_rate
        self.gain = gain
        self.vertical_gain = vertical_gain
        self.skew = skew
        self.lost_share = lost_share
        self.loss_ms = loss_ms
        self.random_state = random_state

    def transform(self, X: Any) -> Recordings | Trials:
        """Degrade each recording once.

        Parameters
        ----------
        X : Trials or Recordings
            Gaze samples. Settings in degrees need positions in degrees, or the screen's geometry.
            Settings in time need the sampling rate.

        Returns
        -------
        Trials or Recordings
            The same kind as X, in the same unit.
        """
        return change_recordings(X, self._degraded)

    def _degraded(self, recordings: Recordings) -> Recordings:
        ranges, seed = self._ranges(), int(generator(self.random_state).integers(2**63))
        # The stimulus tells apart recordings that look alike, such as simulated still gaze.
        stimuli = [zlib.crc32(str(name).encode()) for name in recordings.metadata["stimulus"]]
        change = partial(_degrade_all, ranges, seed)
        return recordings.apply(change, np.array(stimuli), reshapes=self.sampling_rate is not None)

    def _ranges(self) -> dict[str, tuple[float, float]]:
        ranges = {}
        for name, bounds in _BOUNDS.items():
            value = getattr(self, name)
            if name == "sampling_rate" and value is None:
                continue
            ends = list(value) if isinstance(value, tuple | list) else [value, value]
            checked = [check_number(end, name, *bounds) for end in ends]
            if len(checked) != 2 or checked[0] > checked[1]:
                raise ValueError(f"{name} must be a number or a pair (low, high); got {value!r}.")
            ranges[name] = (checked[0], checked[1])
        checked_rates(ranges.get("sampling_rate"))
        return ranges


def _degrade_all(
    ranges: dict[str, tuple[float, float]], seed: int, recordings: Recordings, names: NDArray[Any]
) -> Recordings:
    def change(row: int, recording: Recording) -> Recording:
        rng = np.random.default_rng([seed, fingerprint(recording), names[row]])
        faults = Faults(**{name: rng.uniform(*ends) for name, ends in ranges.items()})
        return degrade(recording, faults, rng)

    return change_each(recordings, change)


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
