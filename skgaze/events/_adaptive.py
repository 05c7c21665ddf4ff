"""Saccades by speed thresholds that follow the noise."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..containers import Recording, equal_axes
from ._base import SpeedDetector
from ._masks import near_blinks, saccade_mask
from ._thresholds import (
    flicker_size,
    median_speed,
    median_speed_of,
    peak_thresholds,
    slowest_peak_without_geometry,
)
from ._velocity import Trace, n_steps, step_speeds

_NOISE_BLOCK_MS = 4000.0
_SETTLING_MS = 4.0  # Coders end a saccade once the eye is seen at rest, not as it gets there.


class AdaptiveDetector(SpeedDetector):
    """Find saccades by speed thresholds that follow the noise; named ``"adaptive"``.

    A saccade is a peak of smoothed speed well above the median speed around it. Its edges are
    then found with as little smoothing as the noise allows. Movement next to a blink is left out,
    and so is a saccade that lost samples interrupt.

    Without the screen's geometry the result is the same in any unit: `min_peak_speed` gives way
    to a share of the recording's own fast speeds, and `max_speed` is not applied.

    Parameters
    ----------
    noise_factor : float, default=4.0
        A peak must exceed this multiple of the median speed.
    min_peak_speed : float, default=40.0
        It must also exceed this many degrees per second.
    edge_fraction : float, default=0.5
        A saccade lasts while its speed is above this share of the threshold for peaks.
    window_ms : float, default=16.0
        The time over which velocity is averaged to find peaks.
    min_duration_ms, max_duration_ms : float, default=10.0, 150.0
        Shorter and longer movements are not saccades.
    wobble_ms : float, default=60.0
        A lower peak this soon after a saccade is its wobble, and not a new saccade.
    blink_margin_ms : float, default=80.0
        The rest that must lie between a saccade and a blink. A brief loss needs only four times
        its own length.
    max_speed : float, default=1000.0
        Anything faster, in degrees per second, is treated as a blink.
    max_gap_ms : float, optional
        The longest interval that is not a gap; see `Recording.connected`.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    event_table : List the saccades that it finds.
    IVTDetector : One fixed threshold.

    References
    ----------
    The rule is skgaze's own. For the idea of thresholds that follow the noise, see Nyström and
    Holmqvist, Behavior Research Methods 42, 2010, doi:10.3758/BRM.42.1.188.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> x = np.r_[np.zeros(40), 1, 3, 5, 7, np.full(40, 8)]
    >>> recording = sg.Recordings.from_arrays([np.c_[x, 0 * x]], sampling_rate=250)[0]
    >>> np.flatnonzero(sg.AdaptiveDetector()(recording))
    array([39, 40, 41, 42, 43, 44, 45])
    """

    def __init__(
        self,
        noise_factor: float = 4.0,
        *,
        min_peak_speed: float = 40.0,
        edge_fraction: float = 0.5,
        window_ms: float = 16.0,
        min_duration_ms: float = 10.0,
        max_duration_ms: float = 150.0,
        wobble_ms: float = 60.0,
        blink_margin_ms: float = 80.0,
        max_speed: float = 1000.0,
        max_gap_ms: float | None = None,
    ) -> None:
        self.noise_factor = noise_factor
        self.min_peak_speed = min_peak_speed
        self.edge_fraction = edge_fraction
        self.window_ms = window_ms
        self.min_duration_ms = min_duration_ms
        self.max_duration_ms = max_duration_ms
        self.wobble_ms = wobble_ms
        self.blink_margin_ms = blink_margin_ms
        self.max_speed = max_speed
        self.max_gap_ms = max_gap_ms

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the samples from each saccade's onset to its offset.

        Parameters
        ----------
        recording : Recording
            The samples.

        Returns
        -------
        ndarray of shape (n,)
            True at the samples to keep.
        """
        self._check_parameters()
        if len(recording) < 2:
            return np.zeros(len(recording), bool)
        rate, degrees = self._rate(recording), recording.degrees_per_unit
        steps_in = partial(n_steps, rate=rate)
        scale = equal_axes(recording.unit, recording.screen) if degrees is None else degrees * rate
        trace = Trace(recording.positions, recording.connected(self.max_gap_ms), *scale)

        reach = steps_in(self.window_ms / 2)
        speed = step_speeds(trace, reach)
        noise, slowest, fastest = median_speed(speed), self.min_peak_speed, self.max_speed
        if degrees is None:
            noise = max(noise, flicker_size(trace) / (2 * reach + 1))
            slowest, fastest = slowest_peak_without_geometry(speed, noise), np.inf
        block = max(1, steps_in(_NOISE_BLOCK_MS))
        threshold = peak_thresholds(speed, block, noise, float(self.noise_factor), float(slowest))

        slow, sharp_reach = self.edge_fraction * threshold.min(), 0
        while sharp_reach < reach and 2 * median_speed_of(trace, sharp_reach) > slow:
            sharp_reach = min(reach, max(1, 2 * sharp_reach))

        time, margin = recording.time, steps_in(self.blink_margin_ms)
        return saccade_mask(
            trace,
            (reach, sharp_reach),
            speed,
            threshold,
            spoiled=near_blinks(speed, threshold, time, rate / 1000, float(fastest), margin),
            edge_fraction=float(self.edge_fraction),
            shortest=steps_in(self.min_duration_ms),
            longest=max(1, steps_in(self.max_duration_ms)),
            wobble=steps_in(self.wobble_ms),
            settling=steps_in(_SETTLING_MS),
        )
