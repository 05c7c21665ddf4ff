"""Find a table's header in delimited text or parquet, and load its columns."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import pandas as pd

from ._cells import MISSING_SPELLINGS, as_numbers, as_text, decimal_mark, proven_decimal
from ._source import Source, check_size

_SEPARATORS = "\t;,|"
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")


def plain_name(name: str) -> str:
    """Reduce a column's name to lower-case words joined by underscores."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return "_".join(re.findall(r"[^\W_]+", name.replace("\u03bc", "u").replace("°", " deg")))


def split(line: str, separator: str) -> list[str]:
    """Split one line into stripped cells."""
    line = line.strip() if separator == " " else line
    rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def refuse_cut_line(ending: str, separator: str | None) -> None:
    """Refuse text that stops inside a row: with no line end, and fewer cells than before."""
    *_, before, last = ["", *ending.split("\n")]
    if last.strip() and len(last.split(separator)) < len(before.rstrip().split(separator)):
        raise ValueError(f"It is truncated: the last line stops short, at {last[-40:]!r}.")


class _Watched(io.TextIOBase):
    """A text stream that remembers how it ended."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream = stream
        self.ending = ""

    def read(self, size: int | None = -1) -> str:
        text = self.stream.read(size or -1)
        self.ending = (self.ending + text[-20_000:])[-20_000:]
        return text


@dataclass
class Table:
    """A header, and the way to the rows below it. Columns are known by their position."""

    source: Source
    header: list[str]
    separator: str | None = None  # None in parquet.
    first_row: int = 0
    comment: str | None = None  # After it, the rest of a row is no data.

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

    def load(self, numbers: Sequence[int], text: Sequence[int]) -> pd.DataFrame:
        """Load columns as numbers and as categorical text, indexed by line number."""
        if self.separator is None:
            return self._load_parquet(numbers, text)
        lines = self.source.lines[self.first_row :]
        rows = [split(line.partition(self.comment or "\n")[0], self.separator) for line in lines]
        self._refuse_long_rows(rows)
        width = max(map(len, [self.header, *rows]))
        cells = [row[column] for row in rows for column in numbers if column < len(row)]
        decimal = self.source.options.decimal or proven_decimal(pd.Series(cells, dtype="string"))
        frame = None
        if decimal or self.separator != ";":
            frame = self._parse(width, numbers, text, decimal or ".")
        if frame is None or not all(frame[column].dtype.kind in "iuf" for column in numbers):
            frame = self._parse_untidy(width, numbers, text)
        for column in text:
            frame[column] = as_text(frame[column])
        return frame

    def _refuse_long_rows(self, rows: list[list[str]]) -> None:
        for line, row in enumerate(rows, self.first_row + 1):
            if any(row[len(self.header) :]):
                raise ValueError(
                    f"Line {line} has {len(row)} cells for {len(self.header)} column names. A cell "
                    f"that contains the separator {self.separator!r} needs quotes."
                )

    def _parse(
        self, width: int, numbers: Sequence[int], text: Sequence[int], decimal: str = "."
    ) -> pd.DataFrame:
        wanted = sorted({*numbers, *text})
        # With usecols pandas lets overlong rows pass, so it is used only where it saves much.
        narrow = len(wanted) < width / 2
        dtype: dict[int, Any] = dict.fromkeys(text, "category")
        with self.source.text() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # The caller parses again.
            for _ in range(self.first_row):
                stream.readline()
            watched = _Watched(stream)
            frame = pd.read_csv(
                watched,
                sep=r"\s+" if self.separator == " " else self.separator,
                header=None,
                names=range(width),
                usecols=wanted if narrow else None,
                dtype=dtype,
                decimal=decimal,
                na_values=dict.fromkeys(numbers, MISSING_SPELLINGS),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                comment=self.comment,
            )
        if (self.comment or "\n") not in watched.ending.rpartition("\n")[2]:
            refuse_cut_line(watched.ending, None if self.separator == " " else self.separator)
        frame.index += self.first_row + 1
        return frame.drop(columns=frame.columns.difference(wanted))

    def _parse_untidy(
        self, width: int, numbers: Sequence[int], text: Sequence[int]
    ) -> pd.DataFrame:
        """Take the slow way, through text, for numbers that pandas does not read as they are."""
        frame = self._parse(width, [], [*numbers, *text])
        cells = {
            column: frame[column]
            .astype("string")
            .fillna("")
            .str.strip()
            .rename(self.header[column])
            for column in numbers
        }
        # Files that were joined end to end repeat their header.
        rows = ~pd.DataFrame({key: cell == cell.name for key, cell in cells.items()}).all(axis=1)
        cells = {column: cell[rows] for column, cell in cells.items()}
        decimal = self.source.options.decimal or decimal_mark(
            list(cells.values()), self.separator or ","
        )
        frame = frame[rows].copy()
        for column, cell in cells.items():
            frame[column] = as_numbers(cell, decimal)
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
                frame[column] = as_text(frame[column])
            elif frame[column].dtype.kind == "O":
                cells = frame[column].astype("string").fillna("").str.strip()
                frame[column] = as_numbers(cells.rename(self.header[column]), ".")
        return frame


def candidate_tables(source: Source) -> list[Table]:
    """List each line near the top that could be a header, with each separator that splits it."""
    return source._once(_candidate_tables)


def _candidate_tables(source: Source) -> list[Table]:
    if source.head.startswith(b"PAR1"):
        import pyarrow.parquet

        with source.open() as stream:
            try:
                schema = pyarrow.parquet.read_schema(stream)
            except pyarrow.ArrowInvalid as error:
                raise ValueError(f"It is truncated or damaged ({error})") from error
        flat = [field.name for field in schema if not pyarrow.types.is_nested(field.type)]
        return [Table(source, flat)]
    if any("\0" in line for line in source.lines):
        return []
    tables = []
    for row, line in enumerate(source.lines, 1):
        for separator in [mark for mark in _SEPARATORS if mark in line] or " ":
            header = split(line, separator)
            filled = [cell for cell in header if cell]
            n_numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
            if len(filled) > max(1, 3 * n_numbers):
                tables.append(Table(source, header, separator, row))
    return tables
