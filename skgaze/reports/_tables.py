"""Tables as CSV, Markdown, LaTeX or a file of events. Users' text stays text in each."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .._files import check_writable, user_path, write_files
from .._text import counted, listing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_BIDS_NAMES = {"onset_ms": "onset", "duration_ms": "duration", "event": "trial_type"}
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$#{}]")
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the line break that ends a row, LaTeX would take [ or * for that break's argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{DEGREE SIGN}": r"\textdegree{}",
    }
)


def guarded(value: object) -> str:
    """Write a value as text that no spreadsheet runs as a formula."""
    text = str(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write a table without its index, with all digits of its numbers, and its text `guarded`."""
    columns = [
        pa.array(column)
        if pd.api.types.is_numeric_dtype(column)
        else pa.array(column.astype("category").map(guarded, na_action="ignore"))
        for _, column in table.items()
    ]
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(guarded, table))), file)


def read_csv(path: str | Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read what `write_csv` wrote. `text_columns` become categories, so ``001`` and ``NA`` stay."""
    types = dict.fromkeys(text_columns, pa.dictionary(pa.int32(), pa.string()))
    table = pyarrow.csv.read_csv(
        user_path(path),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(column_types=types),
    ).to_pandas()
    for name in types.keys() & set(table):
        column = table[name].map(lambda text: text.removeprefix("'")).astype("category")
        table[name] = column.cat.reorder_categories(sorted(column.cat.categories))
    return table


def as_markdown(table: pd.DataFrame) -> str:
    """Write a table, without its index, as GitHub's Markdown has it."""
    header, *body = (
        [_MARKDOWN_SPECIALS.sub(r"\\\g<0>", cell) for cell in row] for row in _rows(table)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def as_latex(table: pd.DataFrame) -> str:
    """Write a table, without its index, as a ``tabular`` that needs no package."""
    header, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in _rows(table))
    opening = rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )


def _latex_cell(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_LATEX))


def _rows(table: pd.DataFrame) -> list[list[str]]:
    """Give the header and the rows, with each cell on one line."""
    return [[" ".join(str(cell).split()) for cell in row] for row in (table, *table.to_numpy())]


def _write_parquet(events: pd.DataFrame, file: BinaryIO) -> None:
    mixed = [name for name, column in events.items() if column.dtype == object]
    events.astype(dict.fromkeys(mixed, "string")).to_parquet(file, index=False)


def _write_bids(events: pd.DataFrame, file: BinaryIO) -> None:
    """Put first what BIDS asks for, with times in seconds, and write n/a for what is missing."""
    if missing := [name for name in _BIDS_NAMES if name not in events]:
        raise ValueError(f"The events lack the columns {listing(missing)}; see event_table.")
    first = events[list(_BIDS_NAMES)].rename(columns=_BIDS_NAMES)
    first[["onset", "duration"]] = (first[["onset", "duration"]] / 1000).round(9)
    rest = events.drop(columns=list(_BIDS_NAMES))
    rest = rest.rename(columns={name: f"recording_{name}" for name in first})
    for name in rest.select_dtypes(exclude=["number", "bool"]):
        rest[name] = rest[name].astype("category").map(guarded, na_action="ignore")
    table = pd.concat([first, rest], axis=1).rename(columns=guarded)
    table.to_csv(file, sep="\t", na_rep="n/a", index=False, lineterminator="\n")


_WRITERS = {".csv": write_csv, ".parquet": _write_parquet, ".tsv": _write_bids}


def check_events_file(path: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a path that `write_events` would refuse, before the events are found."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise ValueError(f"The name of the events' file must end in {listing(_WRITERS)}: {path}")
    check_writable([path], overwrite=overwrite)


def write_events(events: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> Path:
    """Save events in the format that the file's name asks for.

    Parameters
    ----------
    events : DataFrame
        The result of `skgaze.event_table`.
    path : str or Path
        A ``.csv``, ``.parquet`` or ``.tsv`` file. TSV follows the ``events.tsv`` of BIDS: it begins
        with ``onset`` and ``duration`` in seconds and ``trial_type``, and missing values are
        ``n/a``. In CSV and TSV, text that a spreadsheet would run gets a leading apostrophe.
    overwrite : bool, default=False
        Replace the file if it exists.

    Returns
    -------
    Path
        The file, which appears only once it is complete.

    See Also
    --------
    skgaze.event_table : Find the events.

    Examples
    --------
    >>> import tempfile
    >>> import skgaze as sg
    >>> events = sg.event_table(sg.datasets.simulate_observers(2, 1, random_state=0))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.reports.write_events(events, f"{folder}/events.tsv").read_text().split()[:3]
    ['onset', 'duration', 'trial_type']
    """
    check_events_file(path, overwrite=overwrite)
    path = user_path(path)
    write_files({path: partial(_WRITERS[path.suffix.lower()], events)}, overwrite=overwrite)
    return path


def summarize_events(events: pd.DataFrame, n_recordings: int) -> str:
    """Count each kind of event in a table of `skgaze.event_table`, and give its medians."""
    lines = [f"{counted(len(events), 'event')} in {counted(n_recordings, 'recording')}."]
    for kind in ("saccade", "fixation", "blink"):
        rows = events[events["event"] == kind]
        medians = []
        if rows["duration_ms"].notna().any():
            medians.append(f"duration {rows['duration_ms'].median():.0f} ms")
        if kind == "saccade" and len(rows):
            unit = rows["unit"].iloc[0]
            medians.append(f"amplitude {rows['amplitude'].median():.3g} {unit}")
            if rows["peak_speed"].notna().any():
                medians.append(f"peak speed {rows['peak_speed'].median():.4g} {unit}/s")
        lines.append(f"  {counted(len(rows), kind)}{': median ' * bool(medians)}{listing(medians)}")
    return "\n".join(lines)
