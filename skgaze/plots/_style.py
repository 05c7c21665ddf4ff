"""What all figures share: colours, safe text, curves, legends, names, and saving."""

import io
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is too pale on white.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#333333")
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK = COLORS
GREY = "#8C8C8C"
# From Paul Tol's muted palette, so that each of the paper's 15 observers has its own.
_MORE_COLORS = (
    "#332288",
    "#999933",
    "#882255",
    "#44AA99",
    "#AA4499",
    "#117733",
    "#CC6677",
    "#DDCC77",
)

# The usual fonts of Linux, Windows and macOS for names in scripts such as Chinese. matplotlib takes
# each character from the first that has it, and warns if none has.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Noto Sans Devanagari", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    "Arial Unicode MS",
)
_LONGEST_NAME = 28
_LETTER_WIDTH, _LINE_HEIGHT = 0.72, 1.35  # In font sizes, with room for capitals.
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_GUIDE = "skgaze-guide"
_BELOW_AXES = 4.7  # In font sizes, which leaves room for the ticks and the label.
_DPI = 144


def new_figure(
    n_rows: int = 1, n_columns: int = 1, *, size: tuple[float, float] = (7, 4.5), **options: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure that pyplot does not know of, so that it needs no display and no closing.

    Parameters
    ----------
    n_rows, n_columns : int, default=1
        The grid of axes.
    size : (float, float), default=(7, 4.5)
        Width and height in inches.
    **options : dict
        For `matplotlib.figure.Figure.subplots`, such as ``sharex``.

    Returns
    -------
    figure : Figure
        The figure.
    axes : list of Axes
        Its axes, row by row.
    """
    figure = Figure(figsize=size, layout="constrained")
    return figure, list(figure.subplots(n_rows, n_columns, squeeze=False, **options).flat)


def styled(ax: Axes | None) -> Axes:
    """Give the axes the common look; None makes new ones with pyplot."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finished(ax: Axes, *, legend: Any = False, **properties: Any) -> Axes:
    """End a plot: set its properties, add a legend (True, or its place), and choose the fonts."""
    ax.set(**properties)
    if legend:
        ax.legend(loc="best" if legend is True else legend, frameon=False)
    add_fonts(ax)
    return ax


def plain(text: object) -> str:
    """Keep matplotlib from reading a user's text as a formula."""
    return str(text).replace("$", r"\$")


def short(name: object) -> str:
    """Make a user's name for something fit a label, as plain text."""
    text, half = str(name), _LONGEST_NAME // 2
    return plain(text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}")


def with_unit(label: str, unit: str) -> str:
    """Label an axis with its unit, if that is known."""
    return f"{label} ({plain(unit)})" if unit else label


def add_fonts(artist: Artist) -> None:
    """Let the texts in a figure or axes fall back on the installed fonts for other scripts."""
    known = set(font_manager.get_font_names())
    installed = [family for family in _FALLBACK_FONTS if family in known]
    for text in artist.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *installed])))


def observer_colors(observers: pd.Series) -> dict[Any, str]:
    """Colour the observers in order of name.

    A categorical column gives all its categories, so a subset of its rows keeps its colours.
    """
    names = sorted(observers.astype("category").cat.categories, key=str)
    return dict(zip(names, cycle((*COLORS, *_MORE_COLORS)), strict=False))


def with_one_entry(ax: Axes, label: str | None, style: str, **properties: Any) -> Axes:
    """Finish a plot in many colours, which has one entry in the legend if it has a label."""
    if label is not None:
        ax.plot([], [], style, color=INK, label=plain(label))
    return finished(ax, legend=label is not None, **properties)


def draw_curve(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    label: str | None,
    keywords: dict[str, Any],
    **defaults: Any,
) -> Line2D:
    """Draw a model's line in the next colour, unless the user's keywords say otherwise."""
    earlier = sum(line.get_gid() != _GUIDE for line in ax.lines)
    color = COLORS[earlier % len(COLORS)]
    look: dict[str, Any] = {"color": color, "label": label and plain(label), "zorder": 3}
    return ax.plot(x, y, **look | defaults | normalize_kwargs(keywords, Line2D))[0]


def draw_band(ax: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, line: Line2D) -> None:
    """Shade a line's interval."""
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def guide_line(ax: Axes, x: ArrayLike, y: ArrayLike, label: str) -> Line2D:
    """Draw the dotted line that all models share, unless it is there."""
    drawn = [line for line in ax.lines if line.get_gid() == _GUIDE]
    return (drawn or ax.plot(x, y, ":", color=GREY, label=label, gid=_GUIDE))[0]


def with_clear_legend(ax: Axes, **properties: Any) -> Axes:
    """Finish a plot of curves. If no place for the legend is free, it goes under the axes."""
    look: dict[str, Any] = {"frameon": False, "fontsize": "small"}
    legend = ax.legend(loc="best", **look)
    legend.set_in_layout(False)
    settle_layout(finished(ax, **properties))
    box = legend.get_window_extent()
    paths = [line.get_path() for line in ax.lines]
    paths += [path for band in ax.collections for path in band.get_paths()]
    crossed = any(ax.transData.transform_path(path).intersects_bbox(box, False) for path in paths)
    if crossed or box.width > ax.bbox.width or box.height > ax.bbox.height:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=_BELOW_AXES, **look)
    return finished(ax)


def settle_layout(ax: Axes) -> None:
    """Give the axes their final size now, for what is placed by measuring."""
    figure: Any = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)


def name_points(ax: Axes, names: Sequence[object], points: NDArray[np.float64]) -> None:
    """Give each name the nearest free place on a spiral round its point. Set the limits first."""
    size, texts = (9 if len(names) <= 20 else 7.5), [short(name) for name in names]
    extent = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    anchors = (ax.transData - ax.transAxes).transform(points) * extent
    turns = np.arange(1, 3000)
    spiral = 3 * np.sqrt(turns) * np.exp(1j * _GOLDEN_ANGLE * turns)
    shifts = np.column_stack([spiral.real, spiral.imag])
    centers, halves = anchors.copy(), np.full_like(anchors, 3.0)  # The points stay visible too.
    for text, point, anchor in zip(texts, points, anchors, strict=True):
        half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) * size / 2
        places = anchor + shifts
        clashes = (np.abs(places[:, None] - centers) < half + halves).all(axis=2).sum(axis=1)
        outside = ((places < half) | (places > extent - half)).any(axis=1)
        best = np.argmin(clashes + len(centers) * outside)
        centers, halves = np.vstack([centers, places[best]]), np.vstack([halves, half])
        label = ax.annotate(
            text,
            tuple(point),
            tuple(shifts[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=size,
            zorder=5,
            bbox={"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.85, "linewidth": 0},
            arrowprops={"arrowstyle": "-", "color": INK, "lw": 0.5, "shrinkA": 0, "shrinkB": 0},
        )
        label.set_in_layout(False)


def image_bytes(figure: Figure, kind: str) -> bytes:
    """Draw a figure as "png", "svg" or "pdf", with the same bytes each time."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    add_fonts(figure)
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "skgaze", "pdf.fonttype": 42}):  # Publishers accept type 42.
        figure.savefig(buffer, format=kind, dpi=_DPI, metadata=undated.get(kind))
    return buffer.getvalue()
