"""One colour for an observer in every figure."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ._style import COLORS, INK, plain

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


def observer_colors(observers: pd.Series) -> dict[Any, str]:
    """Colour the observers in order of name.

    A categorical column gives all its categories, so a subset of its rows keeps its colours.
    """
    names = sorted(observers.astype("category").cat.categories, key=str)
    return dict(zip(names, cycle((*COLORS, *_MORE_COLORS)), strict=False))


def name_in_legend(ax: Axes, label: str | None, style: str) -> None:
    """Give what was drawn in many colours one entry in the legend."""
    if label is not None:
        ax.plot([], [], style, color=INK, label=plain(label))
        ax.legend(frameon=False)
