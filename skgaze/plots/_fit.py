"""One trial's steps against their fitted distribution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from ..distributions import PARAMETERS, check_parameters, gpd_density, gpd_quantile
from ._style import BLUE, GREY, RED, SKY, styled, with_unit

_SHOWN_SHARE = 0.98
_MOST_QUANTILES = 1000
_MARKED_LEVELS = (0.5, 0.9, 0.99)


def _parameters(fit: Any) -> NDArray[np.float64]:
    named = isinstance(fit, Mapping) or hasattr(fit, "iloc")
    return check_parameters([[fit[name] for name in PARAMETERS] if named else fit])


def plot_histogram(steps: ArrayLike, fit: Any, *, unit: str = "", ax: Axes | None = None) -> Axes:
    """Draw the steps' histogram under the fitted density (the paper's Figures 4 and 5).

    The longest 2% of the steps lie beyond the axis, but count towards the bars' heights.

    Parameters
    ----------
    steps : array-like of shape (n_steps,)
        One trial's step lengths.
    fit : array-like of shape (3,), or Series
        Shape, scale and location: a row from `GPDFitter` or `fit_table`.
    unit : str, default=""
        The unit of the lengths.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ax, steps = styled(ax), np.asarray(steps, dtype=float)
    span = steps.min(), np.quantile(steps, _SHOWN_SHARE)
    counts, edges = np.histogram(steps, int(np.clip(np.sqrt(len(steps)), 5, 50)), span)
    ax.stairs(counts / (len(steps) * np.diff(edges)), edges, fill=True, color=SKY, label="steps")
    x = np.linspace(edges[0], edges[-1], 300)
    ax.plot(x, gpd_density(_parameters(fit), x)[0], color=RED, linewidth=2, label="fitted GPD")
    ax.set(xlabel=with_unit("step length", unit), xlim=(0, edges[-1]))
    ax.set_ylabel(with_unit("density", unit and f"1 / {unit}"))
    ax.locator_params(axis="x", nbins=6)
    ax.legend(frameon=False)
    return ax


def plot_qq(steps: ArrayLike, fit: Any, *, unit: str = "", ax: Axes | None = None) -> Axes:
    """Draw the steps' quantiles against the fit's (the paper's Figures 6 and 7).

    Parameters
    ----------
    steps : array-like of shape (n_steps,)
        One trial's step lengths. Of more than 1,000, the quantiles up to 99.9% are drawn.
    fit : array-like of shape (3,), or Series
        Shape, scale and location: a row from `GPDFitter` or `fit_table`.
    unit : str, default=""
        The unit of the lengths.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ax, ordered, parameters = styled(ax), np.sort(np.asarray(steps, dtype=float)), _parameters(fit)
    n = len(ordered)
    ranks = np.linspace(0, n, min(n, _MOST_QUANTILES), endpoint=False).astype(int)
    fitted = gpd_quantile(parameters, (ranks + 0.5) / n)[0]
    ax.plot(fitted, ordered[ranks], ".", color=BLUE, markersize=4, label="steps")
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", label="perfect fit")
    marks = gpd_quantile(parameters, _MARKED_LEVELS)[0], np.quantile(ordered, _MARKED_LEVELS)
    ax.plot(*marks, "o", color=RED, fillstyle="none", label="50%, 90%, 99%")
    ax.set(xlabel=with_unit("fitted quantile", unit), ylabel=with_unit("observed quantile", unit))
    ax.locator_params(axis="x", nbins=6)
    ax.legend(frameon=False, loc="lower right")
    return ax
