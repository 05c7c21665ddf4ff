"""One HTML page that needs no other file."""

import base64
import io
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from .. import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 144
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def png_bytes(figure: "Figure") -> bytes:
    """Draw a figure as PNG.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure.

    Returns
    -------
    bytes
        The file's content.
    """
    return _saved(figure, format="png")


def svg_bytes(figure: "Figure") -> bytes:
    """Draw a figure as SVG, with the same bytes each time."""
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "skgaze"}):
        return _saved(figure, format="svg", metadata={"Date": None})


def pdf_bytes(figure: "Figure") -> bytes:
    """Draw a figure as PDF, with the same bytes each time, and fonts that publishers accept."""
    from matplotlib import rc_context

    with rc_context({"pdf.fonttype": 42}):
        return _saved(figure, format="pdf", metadata={"CreationDate": None})


def _saved(figure: "Figure", **options: Any) -> bytes:
    from ..plots._fonts import add_fonts

    add_fonts(figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=_DPI, **options)
    return buffer.getvalue()


class Page:
    """A self-contained HTML page, built from top to bottom. All text is escaped.

    Parameters
    ----------
    title : str
        The page's title.

    Examples
    --------
    >>> from skgaze.reports import Page
    >>> page = Page("Results")
    >>> page.paragraph("1 < 2")
    >>> "<p>1 &lt; 2</p>" in page.render()
    True
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        """Start a section.

        Parameters
        ----------
        text : str
            Its title.
        """
        self._blocks.append({"kind": "heading", "text": text})

    def paragraph(self, text: str) -> None:
        """Add running text.

        Parameters
        ----------
        text : str
            The text.
        """
        self._blocks.append({"kind": "paragraph", "text": text})

    def warning(self, text: str) -> None:
        """Add text that stands out.

        Parameters
        ----------
        text : str
            The text.
        """
        self._blocks.append({"kind": "warning", "text": text})

    def table(
        self, table: pd.DataFrame, caption: str = "", formats: str | Mapping[Any, str] = ".3g"
    ) -> None:
        """Add a table, without its index.

        Parameters
        ----------
        table : DataFrame
            The table. Missing values show as dashes.
        caption : str, default=""
            Shown above it.
        formats : str or mapping of column to str, default=".3g"
            The format of fractional numbers, such as ``".1%"``, for all columns or by column.
        """
        by_column = dict.fromkeys(table, formats) if isinstance(formats, str) else formats
        columns = [
            {
                "name": name,
                "numeric": pd.api.types.is_numeric_dtype(column),
                "cells": [_cell(value, by_column.get(name, ".3g")) for value in column],
            }
            for name, column in table.items()
        ]
        block = {"kind": "table", "text": caption, "columns": columns, "n_rows": len(table)}
        self._blocks.append(block)

    def figure(self, figure: "Figure | bytes", caption: str) -> None:
        """Embed a figure.

        Parameters
        ----------
        figure : matplotlib.figure.Figure or bytes
            The figure, or its PNG or SVG.
        caption : str
            Shown below it, and read out in its place.
        """
        image = figure if isinstance(figure, bytes) else png_bytes(figure)
        kind = "svg+xml" if image.startswith(b"<") else "png"
        source = f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
        self._blocks.append({"kind": "figure", "text": caption, "source": source})

    def conclusion(self, parts: Mapping[str, str]) -> None:
        """Add a box of statements.

        Parameters
        ----------
        parts : mapping of str to str
            Each statement, by the words that introduce it.
        """
        self._blocks.append({"kind": "conclusion", "parts": dict(parts)})

    def render(self) -> str:
        """Write the page.

        Returns
        -------
        str
            The HTML.
        """
        template = _TEMPLATES.get_template("page.html")
        return template.render(title=self.title, blocks=self._blocks, version=__version__)


def _cell(value: Any, number_format: str) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    return format(value, number_format) if isinstance(value, Real) else str(value)
