"""Find a table's header in delimited text or parquet, and load its columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any

import pandas as pd

from ..containers import as_name
from . import _cells
from ._cells import BRACKETED, MISSING, NUMBER, as_numbers, relabel, unguarded
from ._source import Source, check_size

_SEPARATORS = "\t;,|"
_CELLS_PER_CHUNK = 2**20
_NO_SAMPLES = "It has a header but no gaze samples."
_FILLED_WHEN_LOST = {"time", "observer", "stimulus", "session", "trial", "valid"}
_FIGURES = re.compile(r"-?\d[\d.]*")
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\W*", re.IGNORECASE)


def plain_name(name: str) -> str:
    """Reduce a column's name to lower-case words joined by underscores."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return "_".join(re.findall(r"[^\W_]+", name.replace("\u03bc", "u").replace("°", " deg")))


def split(line: str, separator: str) -> list[str]:
    """Split one line into stripped cells."""
    line = line.strip().replace("\t", " ") if separator == " " else line
    rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def refuse_cut_line(ending: str, separator: str | None) -> None:
    """Refuse text that stops inside a row: with no line end, and fewer cells than before."""
    *_, before, last = ["", *ending.split("\n")]
    if last.strip() and len(last.split(separator)) < len(before.rstrip().split(separator)):
        raise ValueError(f"It is truncated: the last line stops short, at {last[-40:]!r}.")


def only_rows(frame: pd.DataFrame, wanted: pd.Series) -> pd.DataFrame:
    """Leave out the rows that are not samples."""
    if not wanted.any():
        raise ValueError(_NO_SAMPLES)
    return frame if wanted.all() else frame[wanted].copy()


def _is_settled(column: pd.Series, decimal: str | None) -> bool:
    """Tell whether pandas' reading of a column of numbers stands, with no look at the text."""
    if column.dtype.kind != "f":
        return column.dtype.kind in "iu"
    if column.max() > _cells.LARGEST_EXACT:
        return False
    # Many whole numbers beside fractions, as in 996 and 1.004, may be grouped thousands.
    return decimal is not None or not 0.05 < (column.dropna() % 1 == 0).mean() < 1


class _Watched(io.TextIOBase):
    """A text stream without its comments, which remembers how it ended."""

    def __init__(self, stream: IO[str], comment: str | None) -> None:
        self.stream = stream
        self.comment = comment
        self.ending = ""

    def read(self, size: int | None = -1) -> str:
        text = self.stream.read(size or -1) + self.stream.readline()
        self.ending = (self.ending + text[-20_000:])[-20_000:]
        return re.sub(f'"?{re.escape(self.comment)}.*', "", text) if self.comment else text


@dataclass
class Table:
    """A header, and the way to the rows below it. Columns are known by their position."""

    source: Source
    header: list[str]
    separator: str | None = None  # None in parquet.
    first_row: int = 0
    comment: str | None = None  # After it, the rest of a row is no data.
    block_starts: list[int] = field(default_factory=list)  # Line numbers, known after `load`.

    @cached_property
    def names(self) -> list[str]:
        """The header in plain names."""
        return [plain_name(name) for name in self.header]

    @cached_property
    def preamble(self) -> dict[str, str]:
        """The lines of the form ``name: value`` above the header, by plain name."""
        lines = self.source.lines[: max(0, self.first_row - 1)]
        pairs = (" ".join(split(line, self.separator or ",")).partition(":") for line in lines)
        return {plain_name(name): value.strip() for name, _, value in pairs if value.strip()}

    @cached_property
    def first_rows(self) -> list[list[str]]:
        """The cells of the lines near the top, which parquet does not have."""
        if self.separator is None:
            return []
        lines = self.source.lines[self.first_row :]
        return [split(line.partition(self.comment or "\n")[0], self.separator) for line in lines]

    def holds_numbers(self, position: int) -> bool:
        """Tell a column of numbers, or of nothing, from a line of prose or code that names it."""
        rows = [*filter(any, self.first_rows)][:10]
        cells = [row[position].lower() for row in rows if position < len(row)]
        numeric = [c for c in cells if c in MISSING or NUMBER.match(c) or BRACKETED.match(c)]
        return 2 * len(numeric) >= len(rows)

    def load(self, columns: Mapping[str, int], numeric: Collection[str]) -> pd.DataFrame:
        """Load columns under new names, as numbers or as categorical text, by line number."""
        numbers = sorted({position for name, position in columns.items() if name in numeric})
        text = sorted(set(columns.values()) - set(numbers))
        load = self._load_parquet if self.separator is None else self._load_text
        cells = load(numbers, text)
        frame = pd.DataFrame({name: cells[at] for name, at in columns.items()}, copy=False)
        filled = frame.notna().any(axis=1)
        if not filled.all() and not _FILLED_WHEN_LOST.intersection(columns):
            amid, is_blank = filled.cummax() & filled[::-1].cummax(), self._is_blank(frame.index)
            # With no column but the position, any empty row is a lost sample, bar the file's end.
            filled |= (amid | ~is_blank) if len(columns) == 2 else (amid & ~is_blank)
        return only_rows(frame, filled)

    def _is_blank(self, rows: pd.Index) -> Any:
        """Tell blank lines from rows of empty cells."""
        if self.separator is None:
            return rows.isin([])
        with self.source.text() as lines:
            return rows.isin([at for at, line in enumerate(lines, 1) if not line.strip(" \n")])

    def _load_text(self, numbers: Sequence[int], text: Sequence[int]) -> pd.DataFrame:
        rows = self.first_rows
        if not any(map(any, rows)) and len(rows) < 100:
            raise ValueError(_NO_SAMPLES)
        for line, row in enumerate(rows, self.first_row + 1):
            if any(row[len(self.header) :]):
                raise ValueError(
                    f"Line {line} has {len(row)} cells for {len(self.header)} column names. A cell "
                    f"that contains the separator {self.separator!r} needs quotes, and a column of "
                    "row names, as from R's write.table, needs a heading."
                )
        cells = (row[column] for row in rows for column in numbers if column < len(row))
        decimal = self.source.options.decimal or _cells.proven_decimal(cells)
        frame = self._parse(numbers, text, decimal or ".")
        if not all(_is_settled(frame[column], decimal) for column in numbers):
            frame = self._convert_untidy(self._parse([], [*numbers, *text], "."), numbers)
        for column in text:
            frame[column] = relabel(frame[column], lambda cell: unguarded(as_name(cell)))
        return frame

    def _check_ending(self, ending: str) -> None:
        last = ending.rstrip().rpartition("\n")[2]
        if not (self.comment and self.comment in last):
            refuse_cut_line(ending, None if self.separator == " " else self.separator)
        cells = split(last, self.separator or ",")
        has_holes = not all(cells) or len(cells) < len(self.header)
        if cells and _SUMMARY.fullmatch(cells[0]) and has_holes:
            raise ValueError(f"Its last row is a summary ({cells[0]!r}), not a sample. Delete it.")

    def _parse(self, numbers: Sequence[int], text: Sequence[int], decimal: str) -> pd.DataFrame:
        wanted, longest = sorted({*numbers, *text}), max(map(len, self.first_rows), default=0)
        width = max(len(self.header), longest)
        with self.source.text() as stream:
            for _ in range(self.first_row):
                stream.readline()
            watched = _Watched(stream, self.comment)
            chunks = pd.read_csv(
                watched,
                sep=r"\s+" if self.separator == " " else self.separator,
                header=None,
                names=range(width),
                # With usecols pandas lets overlong rows pass, so only a large saving is taken.
                usecols=wanted if 2 * len(wanted) < width == longest else None,
                dtype=dict.fromkeys(text, object),  # As "category", pandas may read 001 as 1.
                decimal=decimal,
                na_values=dict.fromkeys(numbers, _cells.MISSING_SPELLINGS),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                # pandas' own chunks would warn where they differ in type.
                low_memory=False,
                chunksize=_CELLS_PER_CHUNK // width + 1,
            )
            frame = pd.concat(chunk[wanted] for chunk in chunks)
        self._check_ending(watched.ending)
        frame.index += self.first_row + 1
        return frame

    def _convert_untidy(self, frame: pd.DataFrame, numbers: Sequence[int]) -> pd.DataFrame:
        """Take the slow way, through text, for numbers that pandas does not read as they are."""
        cells = pd.DataFrame({column: _stripped(frame[column]) for column in numbers})
        rows, self.block_starts = _cells.sample_rows(cells, frame, self.header)
        frame, cells = frame[rows].copy(), cells[rows]
        named = [cells[column].rename(self.header[column]) for column in numbers]
        decimal = self.source.options.decimal or _cells.decimal_mark(named, self.separator)
        try:
            for column, texts in zip(numbers, named, strict=True):
                frame[column] = as_numbers(texts, decimal)
        except ValueError:
            _cells.refuse_text_line(cells)
            raise
        return frame

    def _load_parquet(self, numbers: Sequence[int], text: Sequence[int]) -> pd.DataFrame:
        from pyarrow import parquet

        wanted = sorted({*numbers, *text})
        with self.source.open() as stream:
            file = parquet.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            stored = sum(group.total_byte_size for group in groups)
            check_size(max(stored, file.metadata.num_rows * len(wanted) * 8), self.source.options)
            table = file.read([self.header[column] for column in wanted])
        frame = table.to_pandas(ignore_metadata=True, strings_to_categorical=True)
        frame.columns = wanted
        for column in wanted:
            if column in text:
                frame[column] = relabel(frame[column], as_name)
            elif frame[column].dtype.kind == "O":
                cells = _stripped(frame[column]).rename(self.header[column])
                frame[column] = as_numbers(cells, ".")
        return frame


def _stripped(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip()


def candidate_tables(source: Source) -> list[Table]:
    """List each line near the top that could be a header, with each separator that splits it."""
    if "tables" not in source._memo:  # Each table format asks.
        source._memo["tables"] = list(_candidate_tables(source))
    return source._memo["tables"]


def _candidate_tables(source: Source) -> Iterator[Table]:
    if source.head.startswith(b"PAR1"):
        from pyarrow import parquet, types

        with source.open() as stream:
            schema = parquet.read_schema(stream)
        yield Table(source, [column.name for column in schema if not types.is_nested(column.type)])
        return
    if any("\0" in line for line in source.lines):
        return
    seen = set()
    for row, line in enumerate(source.lines, 1):
        # Rows of samples differ in their numbers only, and the first of them settles it.
        shape = _FIGURES.sub("0", line)
        if shape in seen or line.lstrip().startswith(("{", "[{")):  # JSON splits at commas too.
            continue
        seen.add(shape)
        for separator in [mark for mark in _SEPARATORS if mark in line] or " ":
            # numpy writes a header as a comment.
            header = split(line.removeprefix("# ") if separator == " " else line, separator)
            filled = [cell for cell in header if cell]
            n_numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
            if len(filled) > max(1, 3 * n_numbers):
                below = source.lines[row : row + 5]
                unnamed = [""] if _has_row_names(len(header), below, separator) else []
                yield Table(source, [*unnamed, *map(unguarded, header)], separator, row)


def bare_table(source: Source) -> Table | None:
    """Name two or three columns of numbers that have no header: x and y, and the one that rises."""
    for separator in (*_SEPARATORS, " "):
        rows = [split(line, separator) for line in source.lines]
        numeric = [at for at, row in enumerate(rows) if len(row) > 1 and all(map(_is_value, row))]
        samples = [rows[at] for at in numeric if any(rows[at])]
        if len(samples) < 2 or 2 * len(samples) < sum(map(any, rows[numeric[0] :])):
            continue
        # A line that names the columns in unknown words is a header, and no title.
        above = {len({*row} - {"", "#"}) for row in rows[: numeric[0]]}
        is_titled = not above & {2, 3} if separator == " " else above <= {0, 1}
        header = _bare_header(samples) if is_titled else None
        return Table(source, header, separator, numeric[0]) if header else None
    return None


def _bare_header(samples: list[list[str]]) -> list[str] | None:
    if len({*map(len, samples)}) > 1:
        return None
    columns = list(zip(*samples, strict=True))
    if len(columns) > 3 and not any(columns[-1]):  # Each line ends in a separator.
        columns.pop()
    if len(columns) == 3 and (rising := [at for at in (0, 2, 1) if _rises(columns[at])]):
        header = ["x", "y"]
        header.insert(rising[0], "time")
        return header
    return None if any(map(any, columns[2:])) else ["x", "y"]


def _is_value(cell: str) -> bool:
    return cell.lower() in (*MISSING, "inf", "-inf") or bool(NUMBER.fullmatch(cell))


def _rises(cells: Sequence[str]) -> bool:
    """Tell a clock, in which a few rows may be out of turn, from a coordinate or a measure."""
    steps = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce").dropna().diff()
    return bool((steps > 0).sum() > 9 * (steps < 0).sum())


def _has_row_names(n_names: int, lines: list[str], separator: str) -> bool:
    """Recognise R's write.table, which starts each row with a name that has no heading."""
    lines = list(filter(str.strip, lines))
    rows = [split(line, separator) for line in lines]
    if not rows or any(len(row) != n_names + 1 or not row[-1] for row in rows):
        return False
    firsts = [row[0] for row in rows]
    counting = len(firsts) > 1 and firsts == [str(number + 1) for number in range(len(firsts))]
    return counting or (all(line[0] == '"' for line in lines) and len({*firsts}) == len(firsts))
