"""Samples from lines of CSV, as they arrive."""

import csv
import math
from collections.abc import Iterable, Iterator
from typing import Any

_NAMES = {
    "time": ("time", "time_ms", "time_s", "time_us", "time_ns", "t", "timestamp"),
    "x": ("x", "x_deg", "x_px", "gaze_x"),
    "y": ("y", "y_deg", "y_px", "gaze_y"),
}
_LOST = ("", "na", "n/a", "null", "none", ".")
LONGEST_LINE = 10_000
_STRAY_LINES, _SAMPLES_PER_STRAY = 100, 4  # More are no accident.


class SampleLines:
    """Reads rows of time, x and y. A header is needed only for other columns or another order."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.n_skipped = 0
        self._names = [[options[r].lower()] if options[r] else names for r, names in _NAMES.items()]
        self._time_unit = options["time_unit"]
        self._columns, self._width, self._has_header = [0, 1, 2], 3, False
        self._separator: str | None = None

    def read(self, lines: Iterable[str]) -> Iterator[list[float]]:
        """Give each line's sample, in milliseconds. Other lines are counted in `n_skipped`."""
        from ..containers import TIME_UNITS

        n_read = 0
        for line in filter(lambda line: line.strip("\r\n\t ,;"), lines):
            separator = self._separator or max("\t;, ", key=line.__contains__)
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip().lower() for cell in cells]
            if self._take_header(cells):
                self._separator = separator
            elif line.endswith("\n") and (sample := self._sample(cells)):
                n_read, self._separator = n_read + 1, separator
                yield [sample[0] * TIME_UNITS[self._time_unit or "ms"], *sample[1:]]
            elif not (n_read or self._has_header) and len(cells) > 3 and _is_data(cells):
                raise ValueError(
                    f"The lines have {len(cells)} columns, and no header names time, x and y. Send "
                    "those three alone, or name them with --time, --x and --y."
                )
            else:
                self.n_skipped += 1
            if self.n_skipped > _STRAY_LINES + n_read / _SAMPLES_PER_STRAY:
                raise ValueError(
                    f"{self.n_skipped:,} of {self.n_skipped + n_read:,} lines hold no plain "
                    f"numbers for time, x and y, such as {line.strip()[:60]!r}."
                )

    def _take_header(self, cells: list[str]) -> bool:
        found = [next((name for name in names if name in cells), None) for names in self._names]
        if not all(found):
            return False
        self._columns = [cells.index(str(name)) for name in found]
        self._width, self._has_header = len(cells), True
        stated = str(found[0]).partition("time_")[2]
        self._time_unit = self._time_unit or (stated if stated in ("s", "us", "ns") else None)
        return True

    def _sample(self, cells: list[str]) -> list[float] | None:
        if len(cells) != self._width:
            return None
        time, x, y = (_number(cells[column]) for column in self._columns)
        return None if time is None or x is None or y is None or math.isnan(time) else [time, x, y]


def _number(cell: str) -> float | None:
    try:
        return math.nan if cell in _LOST else float(cell.replace(",", "."))
    except ValueError:
        return None


def _is_data(cells: list[str]) -> bool:
    return sum(_number(cell) is not None for cell in cells if cell) >= 3
