"""Saccades by speed thresholds that follow the noise."""

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel
from ..containers import Recording
from ._base import SpeedDetector
from ._velocity import reach, step_velocities


class AdaptiveDetector(SpeedDetector):
    """Find saccades by speed thresholds that follow the noise; named ``"adaptive"``."""

    def __init__(
        self,
        peak_factor=6.0,
        *,
        edge_factor=2.0,
        edge_fraction=0.05,
        window_ms=8.0,
        min_peak_speed=40.0,
        wobble_ms=40.0,
        blink_margin_ms=50.0,
        max_gap_ms=None,
    ):
        self.peak_factor = peak_factor
        self.edge_factor = edge_factor
        self.edge_fraction = edge_fraction
        self.window_ms = window_ms
        self.min_peak_speed = min_peak_speed
        self.wobble_ms = wobble_ms
        self.blink_margin_ms = blink_margin_ms
        self.max_gap_ms = max_gap_ms

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the samples from each saccade's onset to its offset."""
        self._check_parameters()
        degrees, rate = recording.degrees_per_unit, self._rate(recording)
        connected = recording.connected(self.max_gap_ms)
        if not connected.any():
            return np.zeros(len(recording), bool)
        scale = np.ones(2) if degrees is None else degrees * rate
        velocity = step_velocities(
            recording.positions, connected, scale, reach(self.window_ms, rate)
        )
        noise = np.median(velocity[2][connected])
        peak = max(self.peak_factor * noise, 0 if degrees is None else self.min_peak_speed)
        return _saccades(
            velocity,
            peak,
            self.edge_factor * noise,
            self.edge_fraction,
            round(self.wobble_ms * rate / 1000),
            round(self.blink_margin_ms * rate / 1000),
        )


@kernel
def _saccades(velocity, peak_limit, edge_limit, edge_fraction, wobble, margin):
    x, y, speed = velocity[0], velocity[1], velocity[2]
    n = len(speed)
    mask = np.zeros(n + 1, np.bool_)
    i, previous, previous_peak = 0, -n - wobble, 0.0
    while i < n:
        if not speed[i] > peak_limit:
            i += 1
            continue
        top = i
        while i < n and speed[i] > peak_limit:
            if speed[i] > speed[top]:
                top = i
            i += 1
        limit = max(edge_limit, edge_fraction * speed[top]) * speed[top]
        first = last = top
        while first > 0 and x[first - 1] * x[top] + y[first - 1] * y[top] > limit:
            first -= 1
        while last < n - 1 and x[last + 1] * x[top] + y[last + 1] * y[top] > limit:
            last += 1
        i = max(i, last + 1)
        if first - previous <= wobble and speed[top] < previous_peak:
            continue
        previous, previous_peak = last, speed[top]
        if not np.isnan(speed[max(0, first - margin) : last + margin + 1]).any():
            mask[first : last + 2] = True
    return mask
