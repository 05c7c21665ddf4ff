"""Numbers that pandas does not read as they are."""

import re

import pandas as pd

from .._columns import LARGEST_EXACT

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
