"""Saccades by speed thresholds that follow the noise. Kernels count time in mean intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import inner_kernel, kernel
from ..containers import Recording, equal_axes, read_only
from ..preprocessing import Pace, pace_of
from ._detectors import SpeedDetector
from ._speeds import (
    SLOWEST_PURSUIT,
    Trace,
    borrowing_kernel,
    elapsed,
    fast_speed,
    flicker_size,
    measure_again,
    median_speed,
    median_speed_of,
    n_steps,
    peak_thresholds,
    slowest_peak_without_geometry,
    slowest_pursuit_without_geometry,
    step_speeds,
    trace_of,
    velocity_at,
    without_pursuit,
)

_NOISE_BLOCK_MS = 4000.0
_SETTLING_MS = 4.0  # Coders end a saccade once the eye is seen at rest, not as it gets there.

_MARGIN_PER_LOSS = 4  # A brief dropout is no blink, and spoils little around it.
_ONSET_FRACTION = 0.2
_LEAST_STRAIGHTNESS = 0.3  # Amplitude over path. A spike of noise comes back to where it began.


class _Rule(NamedTuple):
    """The parameters of `AdaptiveDetector`, in a form that kernels take."""

    noise_factor: float
    min_peak_speed: float
    edge_fraction: float
    window_ms: float
    min_duration_ms: float
    max_duration_ms: float
    wobble_ms: float
    blink_margin_ms: float
    max_speed: float


class AdaptiveDetector(SpeedDetector):
    """Find saccades by speed thresholds that follow the noise; named ``"adaptive"``.

    A saccade is a peak of smoothed speed well above the median speed around it. Its edges are
    then found with as little smoothing as the noise allows. Movement next to a blink is left out,
    and so is a saccade that lost samples interrupt. Speeds are measured against the smooth pursuit
    around them, so that the saccades within it are found.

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

    def _detect(self, recording: Recording, pace: Pace) -> NDArray[np.bool_]:
        if len(recording) < 2:
            return np.zeros(len(recording), bool)
        rate, degrees = self._rate(recording), recording.degrees_per_unit
        scale = equal_axes(recording.unit, recording.screen) if degrees is None else degrees * rate
        trace, time = trace_of(recording, pace, scale), read_only(recording.time)
        rule = _Rule(*[float(getattr(self, name)) for name in _Rule._fields])
        return _find_saccades(trace, time, float(rate), degrees is not None, rule)


def saccades_in_plane(recording: Recording) -> NDArray[np.bool_]:
    """Detect as by default, in gaze that was unrolled before, whose y is no elevation."""
    return AdaptiveDetector()._detect(recording, pace_of(recording))


@kernel
def _find_saccades(
    trace: Trace, time: NDArray[np.float64], rate: float, in_degrees: bool, rule: _Rule
) -> NDArray[np.bool_]:
    min_peak_speed, max_speed = rule.min_peak_speed, rule.max_speed
    reach = n_steps(rule.window_ms / 2, rate)
    speed = step_speeds(trace, reach)
    noise, least_noise, slowest_pursuit = median_speed(speed), 0.0, SLOWEST_PURSUIT
    if not in_degrees:
        least_noise, fast = flicker_size(trace) / (2 * reach + 1), fast_speed(speed)
        min_peak_speed = slowest_peak_without_geometry(fast, max(noise, least_noise))
        max_speed, slowest_pursuit = np.inf, slowest_pursuit_without_geometry(fast)
    trace = without_pursuit(trace, rate, slowest_pursuit)
    measure_again(trace, reach, speed)
    noise = max(median_speed(speed) if len(trace.pursuit) else noise, least_noise)
    block = max(1, n_steps(_NOISE_BLOCK_MS, rate))
    threshold, lowest = peak_thresholds(speed, block, noise, rule.noise_factor, min_peak_speed)

    sharp_reach, slow = int(np.intp(0)), rule.edge_fraction * lowest
    while sharp_reach < reach and 2 * median_speed_of(trace, sharp_reach) > slow:
        sharp_reach = min(reach, max(1, 2 * sharp_reach))

    margin, mask = n_steps(rule.blink_margin_ms, rate), np.zeros(len(time), np.bool_)
    spoiled = near_blinks(speed, threshold, time, rate / 1000, max_speed, margin)
    mark_saccades(mask, trace, (reach, sharp_reach), speed, threshold, spoiled, rate, rule)
    return mask


@inner_kernel
def near_blinks(
    speed: NDArray[np.float64],
    threshold: NDArray[np.float64],
    time: NDArray[np.float64],
    steps_per_ms: float,
    max_speed: float,
    margin: int,
) -> NDArray[np.bool_]:
    """Mark each loss or impossible speed, and the unrest on both sides of it.

    The lid drags the measured position before and after the pupil is lost. So the mark spreads
    until it has covered a whole margin without a fast step.
    """
    n = len(speed)
    marked = np.zeros(n, np.bool_)
    start = 0
    while start < n:
        stop = start
        while stop < n and not speed[stop] <= max_speed:
            stop += 1
        if stop > start:
            lasted = time[stop] * steps_per_ms - time[start] * steps_per_ms
            n_lost = (round(lasted) if lasted > stop - start else stop - start) - 1
            quiet = min(margin, max(1, _MARGIN_PER_LOSS * n_lost))
            i, first = start - 1, start - quiet
            while i >= max(first, 0) and not marked[i]:
                if speed[i] > threshold[i]:
                    first = i - quiet
                i -= 1
            i, end = stop, stop + quiet
            while i < min(end, n) and speed[i] <= max_speed:
                if speed[i] > threshold[i]:
                    end = i + 1 + quiet
                i += 1
            marked[max(first, 0) : end] = True
        start = stop + 1
    return marked


@borrowing_kernel
def mark_saccades(
    mask: NDArray[np.bool_],
    trace: Trace,
    reaches: tuple[int, int],
    speed: NDArray[np.float64],
    threshold: NDArray[np.float64],
    spoiled: NDArray[np.bool_],
    rate: float,
    rule: _Rule,
) -> None:
    """Mark the peaks in the ``speed`` of the first reach, to their edges by the second."""
    n, clock = len(threshold), trace.clock
    shortest, longest = n_steps(rule.min_duration_ms, rate), n_steps(rule.max_duration_ms, rate)
    wobble, settling = n_steps(rule.wobble_ms, rate), n_steps(_SETTLING_MS, rate)
    i, previous_stop, previous_peak = np.intp(0), np.intp(0), 0.0
    while i < n:
        if not speed[i] > threshold[i]:
            i += 1
            continue
        top = i
        while i < n and speed[i] > threshold[i]:
            if speed[i] > speed[top] * (1 + 1e-9):  # Rounding must not choose among equals.
                top = i
            i += 1
        start, stop = _edges(trace, reaches, top, rule.edge_fraction * threshold[top])
        i = max(i, stop)
        lasted, rested = elapsed(clock, start, stop), elapsed(clock, previous_stop, start)
        is_wobble = rested + 0.5 < wobble and speed[top] < previous_peak
        if is_wobble or lasted + 0.5 < shortest:
            continue
        previous_stop, previous_peak = stop, speed[top]
        if lasted - 0.5 > max(1, longest) or max(spoiled[start:stop]):
            continue
        if _is_straight(trace, reaches[1], max(0, start - 1), stop):  # With a spike's way out.
            while stop < n and elapsed(clock, previous_stop, stop + 1) < settling + 0.3:
                if np.isnan(speed[stop]):
                    break
                stop += 1
            mask[start : stop + 1] = True


@borrowing_kernel
def _is_straight(trace: Trace, reach: int, start: int, stop: int) -> bool:
    x = y = path = 0.0
    for i in range(start, stop):
        dx, dy, length = velocity_at(trace, i, reach)
        if not np.isnan(length):
            lasted = elapsed(trace.clock, i, i + 1)
            x, y, path = x + dx * lasted, y + dy * lasted, path + length * lasted
    return np.sqrt(x * x + y * y) >= _LEAST_STRAIGHTNESS * path


@borrowing_kernel
def _edges(trace: Trace, reaches: tuple[int, int], top: int, slow: float) -> tuple[int, int]:
    """Walk from a peak back to the onset, and on to the offset.

    Going back, only movement in the saccade's direction counts, which noise seldom imitates.
    Going on, any movement counts, since a saccade curls as it lands.
    """
    smooth, sharp = reaches
    x, y, peak = velocity_at(trace, top, smooth)
    onset_limit = max(slow, _ONSET_FRACTION * peak * (1 + 1e-9)) * peak
    start, stop = top, top + 1
    while start > 0:
        dx, dy, _ = velocity_at(trace, start - 1, sharp)
        if not dx * x + dy * y > onset_limit:
            break
        start -= 1
    while stop < len(trace.connected) and velocity_at(trace, stop, sharp)[2] > slow:
        stop += 1
    return start, stop
