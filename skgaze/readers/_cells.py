"""From a table's cells to numbers and text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING = ("", ".", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>")
MISSING_SPELLINGS = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
LARGEST_EXACT = 2**53  # Larger integers, such as nanoseconds, lose digits in a float.
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{decimal}\d*)?"


def _grouped(decimal: str) -> str:
    """Match numbers whose thousands are set apart."""
    group = "[,' \u00a0\u202f\u2019]" if decimal == "." else "[.' \u00a0\u202f\u2019]"
    return _GROUPED.format(group=group, decimal=re.escape(decimal))


def proven_decimal(cells: pd.Series) -> str | None:
    """Give the decimal mark, if some number can be read in one way only."""
    for mark, other in (".,", ",."):
        marked = cells[cells.str.fullmatch(rf"[-+]?[\d{other}]*\d[{mark}]\d+(?:[eE][-+]?\d+)?")]
        if not marked.str.fullmatch(_grouped(other)).all():
            return mark
    return None


def decimal_mark(columns: list[pd.Series], separator: str) -> str:
    """Tell the decimal mark from whole columns, and refuse to guess at ``1,234``."""
    for column in columns:
        if mark := proven_decimal(column):
            return mark
    mark = usual = "," if separator == ";" else "."
    for column in columns:
        doubtful = column[column.str.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}")]
        if len(doubtful):
            mark = doubtful.iloc[0][-4]
            # Thousands are marked on large values only, and decimals mostly on all.
            unmarked = r"[-+]?[1-9]\d\d" if mark == usual else r"[-+]?[1-9]\d*"
            if column.str.fullmatch(unmarked).any():
                raise ValueError(
                    f"Line {doubtful.index[0]} has {doubtful.iloc[0]!r} in column {column.name!r}, "
                    "which may be a fraction or thousands. Set decimal to '.' or ','."
                )
    return mark


def as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Convert stripped text to numbers or ISO dates, naming the first cell that is neither."""
    given = cells.mask(cells.str.lower().isin(MISSING)).str.replace("\u2212", "-")
    if given.dropna().head(1).str.match(r"\d{4}-\d\d-\d\d").any():
        values = pd.to_datetime(given, format="ISO8601", errors="coerce", utc=True)
    else:
        grouped = given.str.fullmatch(_grouped(decimal), na=False)
        plain = given.mask(grouped, given[grouped].str.replace(rf"[^-\d{decimal}]", "", regex=True))
        if decimal == ",":
            plain = plain.mask(plain.str.contains(".", regex=False, na=False)).str.replace(",", ".")
        plain = plain.dropna().str.removesuffix(".0")
        values = pd.to_numeric(plain.astype(object), errors="coerce")
        exact = values.dtype.kind == "i" and values.abs().max() > LARGEST_EXACT
        values = values.astype("Int64" if exact else float).reindex(cells.index)
    unreadable = cells[values.isna() & given.notna()]
    if len(unreadable):
        raise ValueError(
            f"Column {cells.name!r} must hold numbers with the decimal mark {decimal!r}, but line "
            f"{unreadable.index[0]} has {unreadable.iloc[0]!r}."
        )
    return values


def relabel(column: pd.Series, names: Any) -> pd.Series:
    """Give each category of a column a new name, or None. Several may get the same."""
    codes, distinct = pd.factorize(np.array(names, dtype=object))
    codes = np.append(codes, -1).astype(column.cat.codes.dtype)[column.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, distinct), column.index, name=column.name)


def as_text(column: pd.Series) -> pd.Series:
    """Make a categorical column of stripped text, in which only an empty cell is missing."""
    if column.dtype != "category":
        column = pd.Series(pd.Categorical.from_codes(*pd.factorize(column)), column.index)
    names = (
        str(int(name) if isinstance(name, float) and name.is_integer() else name)
        for name in column.cat.categories
    )
    return relabel(column, [normalize("NFC", name.strip()) or None for name in names])


def as_flags(column: pd.Series, valid: Sequence[str], invalid: Sequence[str]) -> pd.Series:
    """Turn a text column of validity codes into booleans. An empty cell objects to nothing."""
    codes = relabel(column, [name.lower().removesuffix(".0") for name in column.cat.categories])
    unknown = codes.notna() & ~codes.isin([*valid, *invalid])
    if unknown.any():
        raise ValueError(
            f"Line {unknown.idxmax()} has the validity {column[unknown].iloc[0]!r}. Valid samples "
            f"have one of {', '.join(valid)}, and lost ones one of {', '.join(invalid)}."
        )
    return ~codes.isin(invalid)


def lowered(column: pd.Series, renamed: Mapping[str, str | None] | None = None) -> pd.Series:
    """Put a text column in lower case, and translate some of its values."""
    names = [name.lower() for name in column.cat.categories]
    return relabel(column, [(renamed or {}).get(name, name) for name in names])
