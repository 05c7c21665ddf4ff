"""Samples that arrive bit by bit, read by the code that reads files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing
from .._warnings import held, release, warn
from ..containers import TIME_UNITS, Recordings, estimate_rate, unit_by_rate
from ._gaze import SIDES, drop_other_eye, placeholders
from ._samples import Samples, assemble, unstated_time_unit
from ._source import ReadOptions, Source
from ._table import Table
from .formats.tidy import TidyReader

Rows = NDArray[np.float64]  # Of time, x and y.

BLOCK_MS = 500
_LONGEST_INTERVAL_MS = 200  # A longer pause, or a jump of the clock either way, counts as this.
_FIRST_STAMPS, _MOST_FIRST_ROWS = 30, 1000
_PLAUSIBLE_HZ = (5, 10_000)
_CROWDED = 4  # A block ends at this many times its usual rows, since a clock may have stopped.
_FIRST_LINES = 50
_PATH = Path("standard input")


class Block(NamedTuple):
    """Half a second of a stream."""

    rows: Rows
    gaze_s: float  # For how long an eye was seen.
    pause_s: float  # The longest that the timestamps skipped.


class SampleStream:
    """Cuts rows into blocks, whatever pieces they come in, and reads blocks as a file is read."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self.n_ignored = options, 0
        self._pending = np.zeros((0, 3))
        self._ms_per_stamp = self._rate = self._now_ms = self._end_ms = 0.0
        self._columns: dict[tuple[str, ...], list[str]] = {}
        self._said: set[str] = set()

    def blocks(self, samples: Any) -> Iterator[Block]:
        """Take further rows, and give the blocks that they finish."""
        rows = self._as_rows(samples)
        is_lost = ~np.isfinite(rows[:, 1:]).all(axis=1)
        rows[is_lost, 1:] = np.nan
        stamped = np.isfinite(rows[:, 0]) & ~((rows[:, 0] == 0) & is_lost)
        self.n_ignored += int((~stamped & ~is_lost).sum())
        self._pending = np.concatenate([self._pending, rows[stamped]])
        if self._rate or self._learn_clock():
            while (block := self._next_block()) is not None:
                yield block

    def recordings(self, blocks: Sequence[Block]) -> Recordings:
        """Join blocks into one recording, with its clock mended and its losses marked."""
        frame = pd.DataFrame(np.concatenate([b.rows for b in blocks]), columns=["time", "x", "y"])
        with _once(self._said):
            return assemble(Samples(frame), replace(self.options, time_unit="ms"))

    def _as_rows(self, samples: Any) -> Rows:
        names = tuple(getattr(samples, "columns", ()))
        if names and all(isinstance(name, str) for name in names):
            time, x, y = self._columns.get(names) or self._find_columns(names)
            samples = np.column_stack(
                [_as_numbers(pd.Series(samples[time])), samples[x], samples[y]]
            )
        rows = np.array(samples, float, ndmin=2)
        if rows.size and (rows.ndim != 2 or rows.shape[1] != 3):
            raise ValueError(f"samples must be rows of time_ms, x and y; got shape {rows.shape}.")
        return rows.reshape(-1, 3)

    def _find_columns(self, names: tuple[str, ...]) -> list[str]:
        found = TidyReader().locate(Table(Source(_PATH), list(names)))
        if found.keys() != {"time", "x", "y"}:
            raise ValueError(
                f"A table of samples needs just the columns time, x and y; got {listing(names)}."
            )
        unit, time_unit = found["x"].unit or self.options.unit, found["time"].unit
        self.options = replace(
            self.options, unit=unit, time_unit=self.options.time_unit or time_unit
        )
        self._columns[names] = [names[found[role].position] for role in ("time", "x", "y")]
        return self._columns[names]

    def _learn_clock(self) -> bool:
        """Take the unit of time and the rate from the first rows, once there are enough."""
        first = self._pending[:_MOST_FIRST_ROWS]
        stamps = first[np.isfinite(first[:, 1]), 0]
        turns = np.flatnonzero(np.diff(stamps))
        if len(turns) < _FIRST_STAMPS and len(first) < _MOST_FIRST_ROWS:
            return False
        stamps = stamps[: turns[_FIRST_STAMPS - 1]] if len(turns) >= _FIRST_STAMPS else first[:, 0]
        unit = self.options.time_unit or unstated_time_unit(pd.DataFrame({"time": stamps}))
        self._ms_per_stamp = TIME_UNITS[unit]
        rate = estimate_rate(np.sort(stamps) * self._ms_per_stamp)
        if np.isnan(rate):
            raise ValueError("The timestamps do not advance, as if the tracker had frozen.")
        if not _PLAUSIBLE_HZ[0] <= rate <= _PLAUSIBLE_HZ[1]:
            raise ValueError(
                f"Samples come at {rate:,.7g} Hz, so their times cannot be "
                f"{'milliseconds' if unit == 'ms' else f'in {unit}'}. Set time_unit= to their unit."
            )
        self._rate = rate
        return True

    def _next_block(self) -> Block | None:
        """Put the next rows on a clock without jumps, and take them if a later row has come."""
        most = int(_CROWDED * self._rate * BLOCK_MS / 1000)
        rows = self._pending[: most + 1].copy()
        with np.errstate(over="ignore"):
            intervals = (np.diff(rows[:, 0]) * self._ms_per_stamp).round(4)
        steps = np.where(np.abs(intervals) > _LONGEST_INTERVAL_MS, _LONGEST_INTERVAL_MS, intervals)
        rows[:, 0] = np.append(self._now_ms, steps).cumsum()
        later = np.flatnonzero(rows[1:, 0] >= self._end_ms + BLOCK_MS) + 1
        if not len(later) and len(rows) <= most:
            return None
        size = later[0] if len(later) else most
        self._end_ms += BLOCK_MS
        self._pending, self._now_ms = self._pending[size:], max(rows[size, 0], self._end_ms)
        rows = rows[:size]
        x, y = rows[:, 1:].T
        centred = self.options.unit in ("deg", "rad")
        seen = np.isfinite(x) & np.isfinite(y) & ~placeholders(x, y, centred, self.options.screen)
        if not np.diff(rows[seen, 1:], axis=0).any():  # A frozen tracker sees no eye.
            rows[:, 1:], seen[:] = np.nan, False
        n_seen = len(set(rows[seen, 0].tolist()))
        self.n_ignored += int(seen.sum()) - len(np.unique(rows[seen], axis=0))
        share = n_seen / len(set(rows[:, 0].tolist()))
        tracked_ms = steps[:size][np.abs(intervals[:size]) <= _LONGEST_INTERVAL_MS / 2].sum()
        return Block(rows, share * max(tracked_ms, 0) / 1000, intervals[:size].max() / 1000)


class LineReader:
    """Reads lines of a table as they come. Their `options` are known after the first rows."""

    def __init__(self, options: ReadOptions, where: str | None) -> None:
        self.options = options
        self._given, self._where = replace(options, encoding=ReadOptions.encoding), where
        self._first: list[str] = []
        self._n_first_rows = self._n_lines = self._n_rows = 0
        self._ms_per_stamp = 1.0
        self._observers: dict[Any, None] = {}
        self._said: set[str] = {"unnamed_observers"}

    def read(self, lines: list[str], *, last: bool = False) -> Rows:
        """Give the chosen samples of further lines."""
        if self._n_first_rows:
            return self._rows(lines) if lines else np.zeros((0, 3))
        self._first += lines
        if len(self._first) < (1 if last else _FIRST_LINES):
            return np.zeros((0, 3))
        self._first, lines = self._first[:_FIRST_LINES], self._first[_FIRST_LINES:]
        return np.concatenate([self._rows([]), self.read(lines)])

    def _rows(self, lines: list[str]) -> Rows:
        """Read the lines as a file, below the first ones, which show the layout."""
        text = "".join(self._first + lines)
        with _once(self._said), self._counting(lines):
            samples = TidyReader().read(Source(_PATH, self._given, _sheet_text=text))
            frame, stamps = samples.frame, self._stamps(samples.frame)
            # A clock is mended over many lines, so here the time only numbers the rows.
            numbered = replace(samples, frame=frame.assign(time=np.arange(len(frame))))
            gaze = assemble(numbered, replace(self._given, time_unit="ms", sampling_rate=None))
            gaze = drop_other_eye(gaze, self._given.eye)
        if not self._n_first_rows:
            self._settle(samples, gaze, stamps)
        gaze = gaze.query(self._where) if self._where else gaze
        self._refuse_two_people(gaze)
        rows = as_rows(gaze)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        rows = rows[rows[:, 0] >= self._n_first_rows]
        rows[:, 0] = stamps[rows[:, 0].round().astype(int)] * self._ms_per_stamp
        self._n_rows += len(frame) - self._n_first_rows
        self._n_first_rows = self._n_first_rows or len(frame)
        return rows

    def _stamps(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        if "time" in frame:
            stamps = _as_numbers(frame["time"])
        elif rate := self._given.sampling_rate:
            stamps = (np.arange(len(frame)) + self._n_rows - self._n_first_rows) * 1000 / rate
        else:
            raise ValueError("The lines have no timestamps. Set time= or sampling_rate=.")
        if "x" in frame and (cut := (frame["x"].isna() != frame["y"].isna()).to_numpy()).any():
            warn("cut_lines", "Lines that hold only a part of a sample are left out.")
            stamps[cut] = np.nan
        return stamps

    def _settle(self, samples: Samples, gaze: Recordings, stamps: NDArray[np.float64]) -> None:
        """Keep the units and the eye of the first lines for all the others."""
        is_number = "time" in samples.frame and samples.frame["time"].dtype.kind not in "mM"
        time_unit = (self._given.time_unit or samples.time_unit) if is_number else "ms"
        if time_unit is None and (rate := self._given.sampling_rate):
            unit = unit_by_rate(stamps, rate)
            self._ms_per_stamp, time_unit = TIME_UNITS.get(unit, 1000 / rate), "ms"
        self.options = replace(self._given, unit=gaze.unit, screen=gaze.screen, time_unit=time_unit)
        if (eye := gaze.metadata.iloc[0].get("eye")) in SIDES:
            self._given = replace(self._given, eye=eye)

    def _refuse_two_people(self, gaze: Recordings) -> None:
        is_seen = [not np.isnan(recording.x).all() for recording in gaze]
        self._observers |= dict.fromkeys(gaze.metadata["observer"][is_seen])
        if len(names := list(self._observers)) > 1:
            raise ValueError(
                f"This takes the gaze of one person, but the lines name {listing(names)}. Choose "
                f'one, as with --where "observer == {str(names[0])!r}".'
            )

    @contextmanager
    def _counting(self, lines: list[str]) -> Iterator[None]:
        """Let an error count lines from the start of the stream."""

        def renumbered(found: re.Match[str]) -> str:
            return str(int(found[0]) + self._n_lines * (int(found[0]) > len(self._first)))

        try:
            yield
        except ValueError as error:
            message = re.sub(r"(?<=[Ll]ine )\d+", renumbered, str(error))
            raise ValueError(f"{_PATH}: {message}") from error
        self._n_lines += len(lines)


def as_rows(recordings: Recordings) -> Rows:
    """Give all samples as rows. The sample after a break is lost, so that no step crosses it."""
    rows = np.column_stack([recordings.time, recordings.positions])
    if recordings.breaks is not None:
        rows[recordings.breaks, 1:] = np.nan
    return rows


def _as_numbers(stamps: pd.Series) -> NDArray[np.float64]:
    """Give timestamps as they are, and dates or times of day in milliseconds."""
    if stamps.dtype.kind == "M":
        stamps = stamps - pd.Timestamp(0, tz=stamps.dt.tz)
    if stamps.dtype.kind == "m":
        stamps = stamps / pd.Timedelta(1, "ms")
    return stamps.to_numpy(float, na_value=np.nan, copy=True)


@contextmanager
def _once(said: set[str]) -> Iterator[None]:
    """Warn of each cause once in a stream, however often its rows are read."""
    with held() as notes:
        yield
    release({note.cause: note for note in notes if note.cause not in said}.values())
    said.update(note.cause for note in notes)
