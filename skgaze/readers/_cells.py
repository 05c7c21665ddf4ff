"""From a table's cells to numbers, flags and names. Text is kept as categories."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from .._warnings import warn
from ..containers import clock_readings

MISSING = (
    *("", ".", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>"),
    *("-1.#ind", "-1.#ind0", "-1.#inf", "1.#inf", "1.#qnan", "-nan(ind)"),  # Windows' C library.
)
MISSING_SPELLINGS = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
LARGEST_EXACT = 2**53  # Larger integers, such as nanoseconds, lose digits in a float.
NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]+([eE][-+]?\d+)?\s*")
BRACKETED = re.compile(r"\(\s*[\d.,]+\s*\)")
_GUARDED = re.compile(r"'[-=+@'\t\r\n]")
_MARKED = re.compile(r"[-+]?[\d.,]*\d[.,]\d+([eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")

_BLOCKS = (
    "It has several blocks, each below its own header. They are read as one table, without the "
    "text between them. If they are different recordings, give each a file, or name them in a "
    "column."
)
_REMARKS = "Lines that begin with # or MSG are no samples, and are left out."

_EXAMPLES = {2: "a pair such as (0.5, 0.25)", 3: "a vector such as (0.6, 0.0, 0.8)"}
_COMPONENT = r"([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan))"


def unguarded(cell: str) -> str:
    """Take off the apostrophe that keeps a spreadsheet from running text such as ``-10deg``."""
    return cell[1:] if _GUARDED.match(cell) else cell


def proven_decimal(cells: Iterable[str]) -> str | None:
    """Give the decimal mark, if some number can be read in one way only."""
    proof = next(filterfalse(_EITHER_WAY.fullmatch, filter(_MARKED.fullmatch, cells)), None)
    return max(".,", key=proof.rfind) if proof else None


def decimal_mark(columns: list[pd.Series], separator: str | None) -> str:
    """Tell the decimal mark from whole columns, and refuse to guess at ``1,234``."""
    if proven := next(filter(None, map(proven_decimal, columns)), None):
        return proven
    mark = usual = "," if separator == ";" else "."
    for column in columns:
        if len(doubtful := column[column.str.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}")]):
            mark = doubtful.iloc[0][-4]
            # Thousands are marked on large values only, and decimals mostly on all.
            if column.str.fullmatch(r"[-+]?[1-9]\d\d" if mark == usual else r"[-+]?[1-9]\d*").any():
                raise ValueError(
                    f"Line {doubtful.index[0]} has {doubtful.iloc[0]!r} in column {column.name!r}, "
                    "which may be a fraction or thousands. Set decimal= to '.' or ','."
                )
    return mark


def as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Convert stripped text to numbers, dates or times, naming the first cell that is none."""
    given = cells[~cells.str.lower().isin(MISSING)]
    values = clock_readings(given)
    if values is None:
        other = "," if decimal == "." else "."
        thousands = re.compile(rf"(?<=\d)[{other}'\s\u2019](?=\d{{3}}(?!\d))")
        plain = given.astype(object).str.replace(thousands, "", regex=True)
        plain = plain.str.translate({ord(other): "?", ord(decimal): ".", 0x2212: "-"})
        values = pd.to_numeric(plain.str.removesuffix(".0"), errors="coerce")
        exact = values.dtype.kind == "i" and values.abs().max() > LARGEST_EXACT
        values = values.astype("Int64" if exact else float)
    if len(unreadable := given[values.isna()]):
        cell = unreadable.iloc[0]
        mark = f" with the decimal mark {decimal!r}" if NUMBER.fullmatch(cell) else ""
        cause = (
            " A spreadsheet's accounting format puts negative numbers in brackets. Give the cells "
            "the format General, and save the file again."
        )
        raise ValueError(
            f"Column {cells.name!r} must hold numbers{mark}, but line {unreadable.index[0]} has "
            f"{cell!r}.{cause if BRACKETED.fullmatch(cell) else ''}"
        )
    return values.reindex(cells.index)


def sample_rows(
    cells: pd.DataFrame, frame: pd.DataFrame, header: list[str]
) -> tuple[pd.Series, list[int]]:
    """Mark the samples among the rows, and list the lines at which a titled block begins.

    `cells` holds the stripped text of the columns of numbers, and `frame` all loaded columns.
    """
    remarks = pd.Series(False, cells.index)
    if 0 in cells:
        remarks = cells[0].str.match(r"MSG\b|#(\s|#|[A-Za-z][a-z])").astype(bool)
    if remarks.any():
        warn("remark_lines", _REMARKS)
    headers = (cells == [header[column] for column in cells]).all(axis=1).astype(bool)
    if not headers.any():
        return ~remarks, []
    numeric = _numeric(cells)
    # A row with a number in each of two columns is a sample; a title may hold one number.
    sample = (numeric.sum(axis=1) > 1) | cells.isin(MISSING_SPELLINGS[1:]).any(axis=1)
    sample |= numeric.iloc[:, 0] & (cells.iloc[:, 1:] == "").all(axis=1)
    before_header = headers.astype(float).where(headers | sample).bfill().fillna(1) == 1
    titles = before_header & ~headers & (frame.fillna("") != "").any(axis=1)
    if not titles.any():
        return ~(headers | remarks), []
    warn("table_blocks", _BLOCKS)
    return ~(headers | titles | remarks), cells.index[headers].tolist()


def refuse_text_line(cells: pd.DataFrame) -> None:
    """Name a line of text among the samples, for which a decimal mark is not to blame."""
    text = ~_numeric(cells).any(axis=1) & ~cells.isin(MISSING_SPELLINGS).all(axis=1)
    if text.any():
        line = text.idxmax()
        written = " ".join(filter(None, cells.loc[line]))[:60]
        if line == cells.index[0]:
            raise ValueError(
                f"Line {line} is text ({written!r}), not a sample. If it is a row of units or a "
                "second header, delete it, and put the units in the names, as in time_s or x_deg."
            )
        raise ValueError(
            f"Line {line} is text ({written!r}), not a sample. If the file holds several blocks or "
            "tables, give each a file, or put them below one header and name them in a column."
        )


def _numeric(cells: pd.DataFrame) -> pd.DataFrame:
    pattern = rf"{NUMBER.pattern}|{BRACKETED.pattern}|.*:\d\d.*"
    return cells.apply(lambda column: column.str.fullmatch(pattern))


def relabel(column: pd.Series, rename: Callable[[Any], str | None]) -> pd.Series:
    """Make a categorical column with a new name for each value. An empty name is missing."""
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    codes, values = (column.array.codes, column.cat.categories) if is_coded else column.factorize()
    names = _categorical([*(rename(value) or None for value in values.tolist()), None])
    return pd.Series(names[codes], column.index, name=column.name, copy=False)


def _categorical(names: list[str | None]) -> pd.Categorical:
    return pd.Categorical.from_codes(*pd.factorize(np.array(names, dtype=object)))  # Unsorted.


def as_floats(column: pd.Series) -> pd.Series:
    """Give the numbers in a text column, and NaN for the rest."""
    written = column.cat.categories.astype(str).str.replace(",", ".")
    values = np.append(pd.to_numeric(written.to_numpy(object), errors="coerce"), np.nan)
    return pd.Series(values[column.cat.codes], column.index)


def as_vectors(column: pd.Series, length: int) -> np.ndarray:
    """Take apart text cells such as ``(0.5, 0.25)``. An empty cell gives NaN."""
    pattern = r"(?i)^[(\[]\s*" + r"(?:\s*[,;]\s*|\s+)".join([_COMPONENT] * length) + r"\s*[)\]]$"
    cells = pd.Series(column.cat.categories, dtype=object)
    parts = cells.str.extract(pattern)
    if (odd := parts[0].isna()).any():  # With a decimal comma, it is (0,5, 0,25).
        pointed = cells[odd].str.replace(r"(?<=\d),(?=\d)", ".", regex=True)
        parts[odd] = pointed.str.extract(pattern)
        unreadable = column[column.isin(cells[parts[0].isna()])]
        if len(unreadable):
            raise ValueError(
                f"Line {unreadable.index[0]} has {unreadable.iloc[0]!r}, where "
                f"{_EXAMPLES[length]} belongs."
            )
    values = parts.to_numpy(object, na_value=np.nan).astype(float)
    return np.vstack([values, np.full(length, np.nan)])[column.cat.codes]


def as_flags(column: pd.Series, valid: Sequence[str], invalid: Sequence[str]) -> pd.Series:
    """Turn a text column of validity codes into booleans. An empty cell objects to nothing."""
    codes = relabel(column, lambda name: name.lower().removesuffix(".0"))
    unknown = codes.notna() & ~codes.isin([*valid, *invalid])
    if unknown.any():
        raise ValueError(
            f"Line {unknown.idxmax()} has the validity {column[unknown].iloc[0]!r}. Valid samples "
            f"have one of {', '.join(valid)}, and lost ones one of {', '.join(invalid)}."
        )
    return ~codes.isin(invalid)


def lowered(column: pd.Series, renamed: Mapping[str, str | None] | None = None) -> pd.Series:
    """Put a text column in lower case, and translate some values. The code 1 may be written 1.0."""
    words = renamed or {}
    return relabel(column, lambda name: words.get(name.lower().removesuffix(".0"), name.lower()))


def fill_in(frame: pd.DataFrame, **names: str | None) -> None:
    """Give the roles that have no column the names that a file's path or its preamble states."""
    for role, name in names.items():
        if name and role not in frame:
            frame[role] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [name])


def carried_forward(changes: Mapping[int, str | None], n_samples: int) -> pd.Categorical:
    """Give each sample the value of the last change at or before it, and none before the first."""
    starts = sorted({0, *changes})
    values = _categorical([changes.get(start) for start in starts])
    return values.repeat(np.diff([*starts, n_samples]))
