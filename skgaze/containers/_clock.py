"""Put each recording's rows in order of time, whatever went wrong with its clock.

Sorting is right only for rows that arrived out of turn. Everywhere else the order of the rows is
true and the stamps are wrong, so the stamps give way.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._timing import estimate_rate, gap_limit, rate_of_steps

_SHUFFLED_SHARE = 0.1
_LONGEST_STRAY = 5
_NEARLY_ALL = 0.9

# What each fault is called in a warning.
PADDING = "Rows with neither time nor position end a recording. They are padding, and are left out."
UNSTAMPED = (
    "Some lost samples have no timestamp, or 0. They keep their place among the rows, and their "
    "time is interpolated."
)
REPEATED = "Rows that repeat the timestamp and position of an earlier row are left out."
TWO_STREAMS = (
    "Each timestamp is repeated with another position, as when two gaze streams share a file. The "
    "first row of each is kept. If a column tells the streams apart, name it as metadata."
)
SHARED_STAMPS = (
    "Each timestamp is repeated with another position. The rows are taken as one gaze with a "
    "coarse clock. If they are two streams, name the column that tells them apart as metadata."
)
STRAY = (
    "A few rows have a stale timestamp, far out of order. They keep their place among the rows, "
    "with an interpolated time, and no step leads to or from them."
)
SET_BACK = (
    "The clock is set back, or starts again, within a recording. The rows keep their order, the "
    "later times are moved to follow the earlier, and no step crosses the jump."
)

Rows = NDArray[np.intp]
Times = NDArray[np.float64]
Mask = NDArray[np.bool_]


def in_doubt(time: Times, positions: NDArray[np.float64], offsets: NDArray[np.int64]) -> Rows:
    """List the recordings whose time does not simply rise."""
    doubtful = np.empty(len(time), bool)
    np.logical_not(time[1:] > time[:-1], out=doubtful[1:])
    starts = offsets[:-1]
    doubtful[starts] = np.isnan(time[starts]) | ((time[starts] <= 0) & _blank(positions[starts]))
    return np.unique(np.searchsorted(offsets, np.flatnonzero(doubtful), "right") - 1)


@dataclass
class Clock:
    """One recording's rows. `settle` mends `time`, and marks `lost` and `breaks`, in place."""

    time: Times
    positions: NDArray[np.float64]
    stated_rate: float = np.nan
    two_streams_known: bool = False
    # Told the rows on both sides of a restart; says whether the table announces it.
    explains: Callable[[Rows, Rows], bool] = lambda before, after: False
    faults: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lost = np.isnan(self.positions[:, 0])
        self.breaks = np.zeros(len(self.time), bool)

    def settle(self) -> Rows:
        """Give the rows to keep, in order."""
        rows = self._without_replays(self._without_padding(np.arange(len(self.time))))
        unstamped = self._unstamped(rows)
        stamped = rows[~unstamped]
        descents = np.count_nonzero(np.diff(self.time[stamped]) < 0)
        if descents > max(1, _SHUFFLED_SHARE * len(stamped)):
            unstamped = np.isnan(self.time[rows])
        elif descents:
            unstamped[~unstamped] = self._strays(stamped)
            self._undo_setbacks(rows[~unstamped])
        self._interpolate(rows[unstamped], rows[~unstamped])
        return self._without_repeats(rows[np.argsort(self.time[rows], kind="stable")])

    def changed(self, kept: Rows) -> bool:
        """Tell whether `settle` did more than look."""
        return bool(self.faults or self.breaks.any() or (np.diff(kept) != 1).any())

    def _without_padding(self, rows: Rows) -> Rows:
        timed = np.flatnonzero(~np.isnan(self.time))
        if not len(timed) or timed[-1] == rows[-1]:
            return rows
        self.faults.append(PADDING)
        return rows[: timed[-1] + 1]

    def _without_replays(self, rows: Rows) -> Rows:
        """Leave out stretches that were written again, as by a logger that rereads its buffer."""
        time = self.time[rows]
        latest = np.fmax.accumulate(time)
        behind = (time < latest) & ~self.lost[rows]
        if behind.sum() < 2 or len(np.unique(self.positions[rows[behind], 0])) < 2:
            return rows
        samples = pd.DataFrame(np.column_stack([time, self.positions[rows]]))
        # Lost rows that are stamped 0 are all alike, and yet no copies.
        again = samples.duplicated().to_numpy() & ((time > 0) | ~_blank(self.positions[rows]))
        turn = int(behind.argmax())
        if again[behind].mean() <= _NEARLY_ALL or self.explains(rows[:turn], rows[turn:][:1]):
            return rows
        self.faults.append(REPEATED)
        return rows[~again]

    def _unstamped(self, rows: Rows) -> Mask:
        """Find the lost rows whose stamp was left empty or zeroed with the rest of the row."""
        time = self.time[rows]
        zeroed = (time <= 0) & _blank(self.positions[rows])
        stamped = np.flatnonzero(~zeroed & ~np.isnan(time))
        unstamped = np.isnan(time)
        if zeroed.any() and len(stamped):
            behind = time < np.fmax.accumulate(np.where(zeroed, -np.inf, time))
            # At the start, 0 is a true time if the clock goes on from there.
            first, interval = stamped[0], self._interval(stamped)
            if first and (time[first] - time[first - 1] > gap_limit(1000 / interval, None)):
                behind[:first] = True
            unstamped |= zeroed & behind
        if unstamped.any():
            self.faults.append(UNSTAMPED)
            self.lost[rows[unstamped]] = True
        return unstamped

    def _interval(self, rows: Rows) -> float:
        """Give the usual time from one row to the next, whichever rows are passed over."""
        steps = np.diff(self.time[rows]) / np.diff(rows)
        return float(np.nan_to_num(1000 / rate_of_steps(steps[steps >= 0]), nan=1.0))

    def _strays(self, rows: Rows) -> Mask:
        """Find the short runs whose stamps belong to another stretch of time."""
        time, interval = self.time[rows], self._interval(rows)
        steps = np.diff(time)
        jumps = np.flatnonzero(np.abs(steps) > gap_limit(1000 / interval, None)) + 1
        edges = np.concatenate([[0], jumps, [len(time)]])
        sizes = np.diff(edges)
        strays = np.zeros(len(time), bool)
        for run in np.flatnonzero((sizes <= _LONGEST_STRAY) & (2 * sizes < len(time))):
            start, stop = edges[run : run + 2]
            before = time[start - 1] if start else -np.inf
            after = time[stop] if stop < len(time) else np.inf
            if before <= after and not before <= time[start] <= after:
                strays[start:stop] = True
        others = np.sort(time[~strays])
        if strays.any() and len(others) > 1:
            # One that fills a hole among the others only arrived out of turn.
            places = np.searchsorted(others, time[strays])
            holes = np.diff(others, prepend=others[0], append=others[-1])[places] / interval
            strays[strays] = (holes < 1.5) | (holes > _LONGEST_STRAY + 1.5)
        if strays.any():
            self.faults.append(STRAY)
            self.breaks[rows[strays | np.roll(strays, 1)]] = True
        return strays

    def _undo_setbacks(self, rows: Rows) -> None:
        """Find where sorting would interleave two stretches, or swap them across a gap."""
        time, interval = self.time[rows], self._interval(rows)
        limit = gap_limit(1000 / interval, None)
        edges = np.concatenate([[0], np.flatnonzero(np.diff(time) < 0) + 1, [len(time)]])
        ordered = np.sort(time)
        gaps = ordered[1:][np.diff(ordered) > limit]
        shifts = np.zeros(len(time))
        for start, middle, stop in zip(edges, edges[1:], edges[2:], strict=False):
            left, landed = time[middle - 1], time[middle]
            low, high = max(time[start], landed), min(left, time[stop - 1])
            shared = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low)
            crowded = shared > max(3, 1.5 * ((high - low) / interval + 1))
            if crowded or np.ptp(np.searchsorted(gaps, [landed, left], "right")):
                shifts[middle] = left - landed + interval
                self.breaks[rows[middle]] = True
                if not self.explains(rows[start:middle], rows[middle:stop]):
                    self.faults.append(SET_BACK)
        self.time[rows] += shifts.cumsum()

    def _interpolate(self, rows: Rows, stamped: Rows) -> None:
        if len(rows) and len(stamped):
            beyond = rows - rows.clip(stamped[0], stamped[-1])
            within = np.interp(rows, stamped, self.time[stamped])
            self.time[rows] = within + beyond * self._interval(stamped)

    def _without_repeats(self, rows: Rows) -> Rows:
        """Tell rows that were written twice from samples that share a coarse stamp."""
        again = np.flatnonzero(np.diff(self.time[rows]) == 0) + 1
        if not len(again) or self.two_streams_known:
            return rows
        later, earlier = rows[again], rows[again - 1]
        seen = ~(self.lost[later] & self.lost[earlier])
        same = (self.positions[later] == self.positions[earlier]).all(axis=1)
        as_stated = abs(estimate_rate(self.time[rows]) / self.stated_rate - 1) < 0.1
        if as_stated and len(again) > len(rows) / 3:
            return rows
        if seen.any() and same[seen].mean() > _NEARLY_ALL:
            self.faults.append(REPEATED)
            return np.delete(rows, again[same | ~seen])
        stamps, counts = np.unique(self.time[rows], return_counts=True)
        always = len(stamps) > 10 and np.mean(counts == max(2, np.median(counts))) > _NEARLY_ALL
        if not always or np.median(np.diff(stamps)) < 1.5:  # Or whole milliseconds at 2000 Hz.
            return rows
        if np.allclose(np.diff(stamps), np.diff(stamps).round(), rtol=0, atol=1e-3):
            self.faults.append(SHARED_STAMPS)
            return rows
        self.faults.append(TWO_STREAMS)
        return np.delete(rows, again)


def _blank(positions: NDArray[np.float64]) -> Mask:
    return np.isnan(positions[:, 0]) | ~positions.any(axis=1)
