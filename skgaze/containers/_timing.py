"""Sampling rates and gaps, from timestamps that jitter, repeat or come in bursts."""

import numpy as np
from numpy.typing import NDArray

TIME_UNITS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}  # in milliseconds

_GAP_MS = 25.0
_GAP_INTERVALS = 3


def estimate_rate(time: NDArray[np.float64]) -> float:
    """Estimate the rate in Hz from sorted times in ms; NaN if they span no time.

    The rate is samples per elapsed time outside gaps. The median interval is not used, since
    it is wrong for trackers that stamp in bursts or in whole milliseconds.
    """
    intervals = np.diff(time)
    ticks = np.flatnonzero(intervals > 0)
    if not len(ticks):
        return np.nan
    elapsed, samples = intervals[ticks], np.diff(ticks, prepend=-1)
    if len(ticks) > 1 and samples.max() > 1:
        # The first stamp may have been shared with samples from before the recording.
        elapsed, samples = elapsed[1:], samples[1:]
    rank = int(0.9 * (len(elapsed) - 1))
    regular = elapsed <= max(_GAP_MS, _GAP_INTERVALS * np.partition(elapsed, rank)[rank])
    return float(1000 * samples[regular].sum() / elapsed[regular].sum())


def gap_limit(rate: float, max_gap_ms: float | None) -> float:
    """Give the longest interval in ms that is not a gap."""
    if max_gap_ms is None:
        return float(np.fmax(_GAP_MS, _GAP_INTERVALS * 1000 / rate))
    if not max_gap_ms > 0:
        raise ValueError(f"max_gap_ms must be positive or None; got {max_gap_ms!r}.")
    return max_gap_ms
