"""The step that makes recordings look as if another tracker had made them."""

import zlib
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import RaggedTransformer
from .._checks import check_number
from .._random import Seed, generator
from ..containers import Recording, Recordings, Trials, as_recordings_or_trials, as_trials
from ._faults import Faults, degrade, fingerprint
from ._rebuild import change_each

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
    >>> from skgaze.preprocessing import Degrader
    >>> still = sg.Recordings.from_arrays([np.zeros((20_000, 2))], unit="deg", sampling_rate=250)
    >>> cheap = Degrader(noise_deg=0.3, sampling_rate=60).transform(still)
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
        ranges, seed = self._ranges(), int(generator(self.random_state).integers(2**63))
        X = as_recordings_or_trials(X)
        trials = as_trials(X)
        # The stimulus tells apart recordings that look alike, such as simulated still gaze.
        stimuli = np.array([zlib.crc32(str(name).encode()) for name in trials.metadata["stimulus"]])
        degraded = trials.recordings.apply(
            partial(_degrade_all, ranges, seed), stimuli, reshapes=self.sampling_rate is not None
        )
        return degraded if isinstance(X, Recordings) else Trials(degraded, trials.membership)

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
        return ranges


def _degrade_all(
    ranges: dict[str, tuple[float, float]], seed: int, recordings: Recordings, names: NDArray[Any]
) -> Recordings:
    def change(row: int, recording: Recording) -> Recording:
        rng = np.random.default_rng([seed, fingerprint(recording), names[row]])
        faults = Faults(**{name: rng.uniform(*ends) for name, ends in ranges.items()})
        return degrade(recording, faults, rng)

    return change_each(recordings, change)
