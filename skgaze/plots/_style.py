"""What all figures share: colours that colour-blind readers can tell apart, and safe text."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, without its yellow, which is too pale on white.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK = COLORS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#333333",
)
GREY = "#8C8C8C"

_LONGEST_NAME = 28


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
