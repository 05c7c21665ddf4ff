"""Fitted distributions: against one trial's steps, and of a few people side by side."""

from collections.abc import Mapping, Sequence
from itertools import count, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .._text import listing
from ..steps import Family, as_fits, each_fit, family_of, single_fit
from ._style import (
    BLUE,
    COLORS,
    GREY,
    INK,
    RED,
    SKY,
    add_fonts,
    draw_band,
    draw_curve,
    finished,
    observer_colors,
    plain,
    short,
    styled,
    with_unit,
)

_MOST_PEOPLE = 5
_DIRECTIONS = ("/right", "/down", "/left", "/up")
_SHOWN_SHARE = 0.98
_MOST_QUANTILES = 1000
_MARKED_LEVELS = (0.5, 0.9, 0.99)
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def _name(family: Family) -> str:
    return {"gpd": "GPD", "weibull": "Weibull"}.get(family.name, plain(family.name))


def _ordered(steps: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(steps, dtype=float)
    if values.ndim != 1 or len(values) < 2 or not np.isfinite(values).all():
        raise ValueError(
            "steps must be one trial's finite lengths, at least two, such as steps[0]; got an "
            f"array of shape {values.shape}."
        )
    return np.sort(values)


def plot_histogram(
    steps: ArrayLike, fit: Any, *, unit: str = "", label: str = "steps", ax: Axes | None = None
) -> Axes:
    """Draw the steps' histogram under the fitted density (the paper's Figures 4 and 5).

    The longest 2% of the steps lie beyond the axis, but count towards the bars' heights.

    Parameters
    ----------
    steps : array-like of shape (n_steps,)
        One trial's step lengths.
    fit : array-like of shape (n_parameters,), or Series
        A row from `GPDFitter`, `DistributionFitter`, `fit_table` or `compare_distributions`.
    unit : str, default=""
        The unit of the lengths.
    label : str, default="steps"
        Names the steps in the legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    steps, fit = _ordered(steps), single_fit(fit)
    ax, family = styled(ax), family_of(fit)
    span = steps[0], np.quantile(steps, _SHOWN_SHARE)
    counts, edges = np.histogram(steps, int(np.clip(np.sqrt(len(steps)), 5, 50)), span)
    heights = counts / (len(steps) * np.diff(edges))
    ax.stairs(heights, edges, fill=True, color=SKY, label=plain(label))
    x = np.linspace(edges[0], edges[-1], 300)
    ax.plot(x, family.density(fit, x)[0], color=RED, linewidth=2, label=f"fitted {_name(family)}")
    ax.set_ylabel(with_unit("density", unit and f"1 / {unit}"))
    ax.locator_params(axis="x", nbins=6)
    return finished(ax, legend=True, xlabel=with_unit("step length", unit), xlim=(0, edges[-1]))


def plot_qq(
    steps: ArrayLike, fit: Any, *, unit: str = "", label: str = "steps", ax: Axes | None = None
) -> Axes:
    """Draw the steps' quantiles against the fit's (the paper's Figures 6 and 7).

    Parameters
    ----------
    steps : array-like of shape (n_steps,)
        One trial's step lengths. Of more than 1,000, the quantiles up to 99.9% are drawn.
    fit : array-like of shape (n_parameters,), or Series
        A row from `GPDFitter`, `DistributionFitter`, `fit_table` or `compare_distributions`.
    unit : str, default=""
        The unit of the lengths.
    label : str, default="steps"
        Names the steps in the legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ordered, fit = _ordered(steps), single_fit(fit)
    ax, family, n = styled(ax), family_of(fit), len(ordered)
    ranks = np.linspace(0, n, min(n, _MOST_QUANTILES), endpoint=False).astype(int)
    fitted = family.quantile(fit, (ranks + 0.5) / n)[0]
    ax.plot(fitted, ordered[ranks], ".", color=BLUE, markersize=4, label=plain(label))
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", label="perfect fit")
    marks = family.quantile(fit, _MARKED_LEVELS)[0], np.quantile(ordered, _MARKED_LEVELS)
    ax.plot(*marks, "o", color=RED, fillstyle="none", label="50%, 90%, 99%")
    ax.set(xlabel=with_unit("fitted quantile", unit), ylabel=with_unit("observed quantile", unit))
    ax.locator_params(axis="x", nbins=6)
    return finished(ax, legend="lower right")


def plot_tail(
    steps: ArrayLike, fits: Any, *, unit: str = "", label: str = "steps", ax: Axes | None = None
) -> Axes:
    """Draw the share of steps beyond each length on a logarithmic axis, beside each fit's.

    An exponential tail is a straight line here. A heavier one bends up, and a lighter one down.

    Parameters
    ----------
    steps : array-like of shape (n_steps,)
        One trial's step lengths. Those equal to the smallest are left out, as in the fits.
    fits : DataFrame, list of fits, or one fit
        That trial's rows of `compare_distributions`, or fits as `plot_qq` takes them.
    unit : str, default=""
        The unit of the lengths.
    label : str, default="steps"
        Names the steps in the legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.

    Examples
    --------
    >>> from scipy.stats import gamma
    >>> import skgaze as sg
    >>> steps = gamma.rvs(3, size=500, random_state=0)
    >>> fits = sg.compare_distributions([steps], families=["gpd", "gamma"], n_resamples=0)
    >>> _, (ax,) = sg.plots.new_figure()
    >>> sg.plots.plot_tail(steps, fits, ax=ax).get_legend_handles_labels()[1]
    ['steps', 'GPD', 'gamma']
    """
    ordered, rows = _ordered(steps), [single_fit(row) for row in _rows(fits)]
    ax, ordered = styled(ax), ordered[ordered > ordered[0]]
    if not (n := len(ordered)):
        raise ValueError("The steps are all equal, so they have no tail.")
    longer = np.unique(np.geomspace(1, n, _MOST_QUANTILES).round().astype(int))
    ax.plot(ordered[n - longer], longer / n, ".", color=INK, markersize=4, label=plain(label))
    x = np.linspace(ordered[0], 1.05 * ordered[-1], 300)
    for fit, color, dashes in zip(rows, cycle(COLORS), cycle(_DASHES), strict=False):
        family = family_of(fit)
        share = family.evaluate("sf", fit, x)[0]
        ax.plot(x, share, color=color, linestyle=dashes, label=_name(family))
    ax.set(xlabel=with_unit("step length", unit), ylabel="share of steps at least as long")
    return finished(ax, legend="lower left", yscale="log", ylim=(0.5 / n, 1.2), xlim=(0, x[-1]))


def _rows(fits: Any) -> list[Any]:
    if isinstance(fits, pd.DataFrame):
        _check_one_trial(fits)
        return [fits.iloc[row] for row in range(len(fits))]
    is_one = isinstance(fits, Mapping | pd.Series) or np.isscalar(fits[0])
    return [fits] if is_one else list(fits)


def _check_one_trial(table: pd.DataFrame) -> None:
    if "trial" in table and table["trial"].nunique() > 1:
        raise ValueError("The table holds several trials. Pass one, as table.query('trial == 0').")


def plot_shape_by_threshold(
    shapes: pd.DataFrame,
    *,
    unit: str = "",
    color: str | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the GPD's shape against the threshold. It is level wherever the GPD holds.

    Parameters
    ----------
    shapes : DataFrame
        One trial's rows of `skgaze.shape_by_threshold`. Their intervals become a band.
    unit : str, default=""
        The unit of the lengths.
    color : str, optional
        By default each call on the same axes takes the next colour.
    label : str, optional
        Names the trial in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    _check_one_trial(shapes)
    ax, x = styled(ax), shapes["threshold"]
    look = {"color": color} if color else {}
    line = draw_curve(ax, x, shapes["shape"], label, look, marker="o", markersize=4)
    draw_band(ax, x, shapes["shape_low"], shapes["shape_high"], line)
    ax.set(xlabel=with_unit("threshold", unit), ylabel="shape above the threshold")
    return finished(ax, legend=label is not None)


def plot_densities(
    fits: Any,
    y: ArrayLike,
    *,
    people: Sequence[Any] | None = None,
    groups: Sequence[str] | None = None,
    unit: str = "",
    figure: Figure | None = None,
) -> Figure:
    """Draw a few people's fitted densities, with one panel for each group of steps.

    With the default chain, the phases run across and the directions down. A person's line is the
    mean of their trials' densities. Panels in one column share their axes.

    Parameters
    ----------
    fits : Fits or DataFrame of shape (n_trials, n_groups * n_parameters)
        A fitter's table, such as ``make_gpd_pipeline()[:3].transform(X)``.
    y : array-like of shape (n_trials,)
        The person of each trial.
    people : sequence, optional
        Whom to draw. By default the first five.
    groups : sequence of str, optional
        Which groups to draw. By default those that split another group by direction, or else all.
    unit : str, default=""
        The unit of the lengths.
    figure : Figure, optional
        An empty figure to draw on; by default a new one.

    Returns
    -------
    Figure
        The figure.

    Examples
    --------
    >>> import skgaze as sg
    >>> from matplotlib.figure import Figure
    >>> X, y = sg.make_trials(sg.datasets.simulate_observers(3, random_state=0))
    >>> fits = sg.make_gpd_pipeline()[:3].transform(X)
    >>> len(sg.plots.plot_densities(fits, y, figure=Figure()).axes)  # 4 directions, 9 phases.
    36
    """
    table, owners = as_fits(fits), pd.Series(np.asarray(y))
    check_consistent_length(table, owners)
    names = [name or f"fit{place}" for place, name in enumerate(table.groups)]
    parts = dict(zip(names or map("fit{}".format, count()), each_fit(table), strict=False))
    if groups is None:
        groups = [name for name in parts if name.endswith(_DIRECTIONS)] or list(parts)
    people = list(owners.unique()[:_MOST_PEOPLE] if people is None else people)
    for kind, chosen, known in ("groups", groups, parts), ("people", people, set(owners)):
        if not len(chosen) or not set(chosen) <= set(known):
            raise ValueError(f"{kind} must be some of {listing(known)}; got {chosen!r}.")
    places = {name: name.partition("/")[::2] for name in groups}
    columns, rows = (list(dict.fromkeys(labels)) for labels in zip(*places.values(), strict=True))
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=(2 + 1.5 * len(columns), 1.2 + 1.4 * len(rows)))
    figure.set_layout_engine("constrained")
    axes = figure.subplots(len(rows), len(columns), sharex="col", sharey="col", squeeze=False)
    colors = observer_colors(pd.Series(people))
    for name, (column, row) in places.items():
        ax, part = styled(axes[rows.index(row), columns.index(column)]), parts[name]
        beside = (parts[other] for other in groups if places[other][0] == column)
        x = np.linspace(*_span([other[owners.isin(people)] for other in beside]), 200)[1:]
        for person, dashes in zip(people, cycle(_DASHES), strict=False):
            density = part.family.density(part[owners == person], x).mean(axis=0)
            ax.plot(x, density, color=colors[person], linestyle=dashes, label=short(person))
        ax.set(yticks=[], xlim=(min(x[0], 0), x[-1]))
        ax.locator_params(axis="x", nbins=3)
    for ax, column in zip(axes[0], columns, strict=True):
        ax.set_title(short(column))
        ax.set_ylim(bottom=0)
    for ax, row in zip(axes[:, 0], rows, strict=True):
        ax.set_ylabel(short(row))
    figure.supxlabel(with_unit("step length", unit))
    figure.supylabel("fitted density")
    lines = next(ax.lines for ax in axes.flat if ax.lines)
    figure.legend(lines, list(map(short, people)), loc="outside right upper", frameon=False)
    add_fonts(figure)
    return figure


def _span(tables: list[Any]) -> tuple[float, float]:
    """Give the lengths between which the typical fit of each table holds most of its mass."""
    ends = [np.median(table.family.quantile(table, [1e-3, 0.95]), axis=0) for table in tables]
    return np.min(ends), 1.15 * np.max(ends)
