"""A report as one HTML page that needs no other file, and its tables as Markdown and LaTeX."""

import base64
import re
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from .. import __version__
from .._files import write_files
from .._report import Report
from ..plots import image_bytes

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)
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


def as_html(report: Report) -> str:
    """Write a report as a page. All text is escaped."""
    runs = [(kind, list(run)) for kind, run in groupby(report.blocks, lambda block: block.kind)]
    template = _TEMPLATES.get_template("page.html")
    return template.render(title=report.title, runs=runs, version=__version__, url=_data_url)


def write_page(report: Report, path: str | Path, *, overwrite: bool = False) -> None:
    """Write that page to a file."""
    write_files({path: as_html(report)}, overwrite=overwrite)


def _data_url(figure: Any) -> str:
    image = figure if isinstance(figure, bytes) else image_bytes(figure, "png")
    kind = "svg+xml" if image.startswith(b"<") else "png"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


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
