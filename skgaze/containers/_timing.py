"""Milliseconds, sampling rates and gaps, from timestamps as trackers write them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TIME_UNITS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6, "ticks": 1e-4}  # in milliseconds

_GAP_MS = 25.0
_GAP_INTERVALS = 3
_DAY_MS = 86_400_000.0
# Ticks of 100 ns in our decades: Windows counts them from the year 1601, and .NET from the year 1.
_TICK_RANGES = ((1.25e17, 1.45e17), (6.3e17, 6.5e17))
# A date is passed over, since 01/02 could be January or February, and so is a time zone.
_TIME_OF_DAY = (
    r"(?i)^(?:[\d./-]{6,10}[ T]|\d\d?[ -][a-z]{3}[ -]\d{4} |0 days )?"
    r"(?:(\d\d?):)?(\d\d?:\d\d?)(?:([.,:])(\d+))?"
    r" ?(?:([AP])M|Z|[-+]\d\d:?\d\d)?$"
)


def clock_readings(cells: pd.Series) -> pd.Series | None:
    """Read text as ISO dates or as times of day, if its first cell is one. The rest become NaT."""
    first = cells[~cells.isin(["0"])].dropna().head(1).astype(str)
    if first.str.match(r"\d{4}-\d\d-\d\d(?!.*(:\d\d:\d\d[,:]|[AP]M))").any():
        return pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if not first.str.match(_TIME_OF_DAY).any():
        return None
    parts = cells.astype("string").str.extract(_TIME_OF_DAY)
    hours, rest, mark, fraction, half = (part for _, part in parts.items())
    if (mark == ":").any() and fraction.str.len().max() == 3:
        fraction = fraction.str.zfill(3)  # After a colon, 9:41:7:8 is 8 ms and not 800.
    hours, half = hours.fillna("0").astype(int), half.fillna("").str.upper()
    hours = hours.where(half == "", hours % 12 + 12 * (half == "P").astype(int))
    written = hours.astype("string") + ":" + rest + "." + fraction.fillna("0").str[:9]
    # A lost row may be zeroed, with its time.
    return pd.to_timedelta(written.mask(cells.isin(["0"]), "0:00:00"), errors="coerce")


def milliseconds(column: pd.Series, time_unit: str) -> NDArray[np.float64]:
    """Convert timestamps to ms. Dates, and numbers too large for a float, count from the first."""
    if time_unit not in TIME_UNITS:
        raise ValueError(f"time_unit must be one of {', '.join(TIME_UNITS)}; got {time_unit!r}.")
    if pd.api.types.is_datetime64_any_dtype(column):
        return ((column - column.min()) / pd.Timedelta(1, "ms")).to_numpy(float, copy=True)
    if pd.api.types.is_timedelta64_dtype(column):
        return _past_midnight((column / pd.Timedelta(1, "ms")).to_numpy(float, copy=True))
    if pd.notna(latest := column.max()) and 2**53 < latest < np.inf:
        if time_unit == "ms" and any(low < latest < high for low, high in _TICK_RANGES):
            time_unit = "ticks"
        signed = column.astype("int64") if column.dtype == "uint64" else column
        column = signed - signed[signed > 0].min()
    return column.to_numpy(float, na_value=np.nan) * TIME_UNITS[time_unit]


def _past_midnight(time: NDArray[np.float64]) -> NDArray[np.float64]:
    stamped = np.flatnonzero(time > 0)
    steps = np.diff(time[stamped]) / _DAY_MS
    days = np.where(np.abs(np.abs(steps) - 1) < 0.001, -np.sign(steps), 0).cumsum()
    time[stamped[1:]] += _DAY_MS * days
    before = stamped[1:][days > 0] - 1
    time[before[time[before] == 0]] = _DAY_MS  # A sample at midnight sharp.
    return time


def estimate_rate(time: NDArray[np.float64], lost: NDArray[np.bool_] | None = None) -> float:
    """Estimate the rate in Hz from sorted times in ms; NaN if they span no time.

    The rate is samples per elapsed time outside gaps. The median interval is not used, since
    it is wrong for trackers that stamp in bursts or in whole milliseconds. Some trackers slow
    down while they look for the eye, so `lost` samples count only where they keep the pace.
    """
    intervals = np.diff(time)
    rate = rate_of_steps(intervals)
    if lost is None or not lost.any():
        return rate
    blind = lost[1:] | lost[:-1]
    if len(blind) - blind.sum() < 10 or abs(intervals[blind].mean() * rate / 1000 - 1) < 0.1:
        return rate
    seen = rate_of_steps(intervals[~blind])
    return seen if abs(seen / rate - 1) > 0.02 else rate


def rate_of_steps(intervals: NDArray[np.float64]) -> float:
    """Estimate the rate in Hz from the intervals in ms between samples."""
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
        return float(max(_GAP_MS, _GAP_INTERVALS * 1000 / rate))  # The first, if the rate is NaN.
    if not max_gap_ms > 0:
        raise ValueError(f"max_gap_ms must be positive or None; got {max_gap_ms!r}.")
    return max_gap_ms
