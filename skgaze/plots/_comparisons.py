"""Each observer's result under several families or detectors, side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._colors import name_in_legend, observer_colors
from ._fonts import with_fonts
from ._style import GREY, INK, short, styled

_MEASURES = {
    "delta_aic": "AIC above the observer's lowest, per step",
    "ks": "largest gap between the distribution functions",
}


@with_fonts
def plot_families(
    table: pd.DataFrame,
    *,
    measure: str = "delta_aic",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how far each family is from each trial's steps, with a line at its median.

    Parameters
    ----------
    table : DataFrame
        The result of `skgaze.compare_distributions`. Dots take their observer's colour.
    measure : {"delta_aic", "ks"}, default="delta_aic"
        The AIC above the lowest, divided by the number of steps, or the Kolmogorov-Smirnov
        distance. Lower is better.
    label : str, optional
        Names the dots in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    if measure not in _MEASURES:
        raise ValueError(f"measure must be one of {', '.join(_MEASURES)}; got {measure!r}.")
    ax, values = styled(ax), table[measure] / (table["n_steps"] if measure == "delta_aic" else 1)
    _strips(ax, table, "family", values, label)
    ax.set_ylabel(_MEASURES[measure])
    return ax


@with_fonts
def plot_shape_by_detector(
    table: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each observer's GPD shape and its interval by detector, with a line at the median.

    Parameters
    ----------
    table : DataFrame
        The study's ``tables["shape_by_detector"]``, or rows of `skgaze.fit_intervals` with a
        column ``detector``.
    label : str, optional
        Names the dots in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ax = styled(ax)
    x, colors = _strips(ax, table, "detector", table["shape"], label)
    ax.vlines(x, table["shape_low"], table["shape_high"], colors=colors, linewidth=0.8)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_ylabel("shape")
    return ax


def _strips(
    ax: Axes, table: pd.DataFrame, by: str, values: pd.Series, label: str | None
) -> tuple[NDArray[np.float64], list[str]]:
    """Draw a strip of dots for each group, in which an observer always has the same place."""
    observers = table["observer" if "observer" in table else "trial"]
    color_of = observer_colors(observers)
    groups, names = pd.factorize(table[by].to_numpy())
    places = pd.Index(list(color_of)).get_indexer(observers.to_numpy())
    x = groups + 0.7 * ((places + 0.5) / len(color_of) - 0.5)
    colors = [color_of[name] for name in observers]
    ax.scatter(x, values, 16, colors, linewidths=0, zorder=3)
    middle = np.arange(len(names))
    ax.hlines(values.groupby(groups).median(), middle - 0.42, middle + 0.42, colors=INK, zorder=4)
    ax.set_xticks(middle, [short(name) for name in names])
    ax.set_xlabel(by)
    name_in_legend(ax, label, "o")
    return x, colors
