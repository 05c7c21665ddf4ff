"""Lines of a table that are no samples: later headers, titles and remarks."""

import pandas as pd

from ._numbers import BRACKETED, MISSING_SPELLINGS, NUMBER

_BLOCKS = (
    "It has several blocks, each below its own header. They are read as one table, without the "
    "text between them. If they are different recordings, give each a file, or name them in a "
    "column."
)
_REMARKS = "Lines that begin with # or MSG are no samples, and are left out."


def sample_rows(
    cells: pd.DataFrame, frame: pd.DataFrame, header: list[str], notes: list[str]
) -> tuple[pd.Series, list[int]]:
    """Mark the samples among the rows, and list the lines at which a titled block begins.

    `cells` holds the stripped text of the columns of numbers, and `frame` all loaded columns.
    """
    remarks = pd.Series(False, cells.index)
    if 0 in cells:
        remarks = cells[0].str.match(r"MSG\b|#(\s|#|[A-Za-z][a-z])").astype(bool)
    if remarks.any():
        notes.append(_REMARKS)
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
    notes.append(_BLOCKS)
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
