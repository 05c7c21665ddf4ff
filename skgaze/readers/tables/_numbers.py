"""The two things about numbers that pandas cannot know: the decimal mark, and the marks of loss."""

import re
from collections.abc import Iterable
from itertools import filterfalse

import pandas as pd

from ...containers import clock_readings

MISSING = (
    *("", ".", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>"),
    *("-1.#ind", "-1.#ind0", "-1.#inf", "1.#inf", "1.#qnan", "-nan(ind)"),  # Windows' C library.
)
MISSING_SPELLINGS = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
LARGEST_EXACT = 2**53  # Larger integers, such as nanoseconds, lose digits in a float.
NUMBER = re.compile(r"\s*[-+\u2212]?[\d.,]+([eE][-+]?\d+)?\s*")
BRACKETED = re.compile(r"\(\s*[\d.,]+\s*\)")
_MARKED = re.compile(r"[-+]?[\d.,]*\d[.,]\d+([eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


def proven_decimal(cells: Iterable[str]) -> str | None:
    """Give the decimal mark, if some number can be read in one way only."""
    proof = next(filterfalse(_EITHER_WAY.fullmatch, filter(_MARKED.fullmatch, cells)), None)
    return max(".,", key=proof.rfind) if proof else None


def decimal_mark(columns: list[pd.Series], separator: str) -> str:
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
                    "which may be a fraction or thousands. Set decimal to '.' or ','."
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
