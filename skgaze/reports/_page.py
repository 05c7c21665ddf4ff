"""A report as one HTML page that needs no other file, alone or in a folder with its figures."""

import base64
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes

from .. import __version__, plots
from .._files import Content, user_path, write_files
from .._report import Report

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


class Page(Report):
    """A report on which figures are drawn."""

    def axes(self, caption: str, *grid: int, name: str = "", **options: Any) -> list[Axes]:
        """Add an empty figure, as `new_figure` makes it. `name` is the stem of its files."""
        figure, axes = plots.new_figure(*grid, **options)
        figure.set_label(name)
        self.figure(figure, caption)
        return axes


def write_folder(
    folder: str | Path,
    report: Report,
    contents: dict[str, Content],
    *,
    image_kind: str,
    all_names: Iterable[str],
    overwrite: bool,
) -> Path:
    """Write these files, ``report.html``, and each figure as SVG and as one more kind of image.

    `all_names` are those that such a folder can hold. An earlier result leaves none behind.
    """
    folder = user_path(folder)
    for place, block in enumerate(report.blocks):
        if block.kind == "figure":
            figure, stem = block.content, block.content.get_label()
            contents[f"{stem}.{image_kind}"] = plots.image_bytes(figure, image_kind)
            figure.set_layout_engine("none")  # It is laid out now.
            contents[f"{stem}.svg"] = svg = plots.image_bytes(figure, "svg")
            report.blocks[place] = block._replace(content=svg)
    contents["report.html"] = as_html(report)
    write_files({folder / name: each for name, each in contents.items()}, overwrite=overwrite)
    for stale in set(all_names) - contents.keys() if overwrite else ():
        (folder / stale).unlink(missing_ok=True)
    return folder / "report.html"


def as_html(report: Report) -> str:
    """Write a report as a page. All text is escaped."""
    runs = [(kind, list(run)) for kind, run in groupby(report.blocks, lambda block: block.kind)]
    template = _TEMPLATES.get_template("page.html")
    return template.render(title=report.title, runs=runs, version=__version__, url=_data_url)


def _data_url(figure: Any) -> str:
    image = figure if isinstance(figure, bytes) else plots.image_bytes(figure, "png")
    kind = "svg+xml" if image.startswith(b"<") else "png"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
