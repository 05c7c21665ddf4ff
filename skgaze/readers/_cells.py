"""From a table's cells to numbers and text."""

import re
from typing import Any

import numpy as np
import pandas as pd

MISSING = ("", ".", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>")
MISSING_SPELLINGS = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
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
    usual = "," if separator == ";" else "."
    for column in columns:
        doubtful = column[column.str.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}")]
        # Thousands are marked on large values only, and decimals mostly on all.
        if len(doubtful) and not column.str.fullmatch(r"[-+]?[1-9]\d*").any():
            return doubtful.iloc[0][-4]
        if len(doubtful) and doubtful.iloc[0][-4] != usual:
            raise ValueError(
                f"Line {doubtful.index[0]} has {doubtful.iloc[0]!r} in column {column.name!r}, "
                "which may be a fraction or thousands. Set decimal to '.' or ','."
            )
    return usual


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
        values = pd.to_numeric(plain.astype(object).where(plain.notna()), errors="coerce")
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
    column = column.astype("category")
    names = [
        str(int(name) if isinstance(name, float) and name.is_integer() else name).strip() or None
        for name in column.cat.categories
    ]
    return relabel(column, names)


def lowered(column: pd.Series, renamed: dict[str, str | None] | None = None) -> pd.Series:
    """Put a text column in lower case, and translate some of its values."""
    names = [name.lower() for name in column.cat.categories]
    return relabel(column, [(renamed or {}).get(name, name) for name in names])
