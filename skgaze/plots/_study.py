"""The study's figures. Names stand in a figure, so that colour never carries them alone."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from .._text import listing
from ..steps import family_of
from ._style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    SKY,
    draw_curve,
    finished,
    name_points,
    observer_colors,
    plain,
    short,
    styled,
    with_one_entry,
    with_unit,
)

_MOST_POINTS = 20_000
_CIRCLE = np.exp(np.linspace(0, 2j * np.pi, 100))
_SENSOR, _END, _R = 2.0, 3.4, 0.6
_MEASURES = {
    "delta_aic": "AIC above the lowest, per step",
    "ks": "largest gap in distribution",
}
_X_LABELS = {
    "k": "density samples, K",
    "m": "training trials per observer, M",
    "n_stimuli": "stimuli per trial",
    "metric": "metric",
}
# Each score's label, and the column and label of what it would be without any skill.
_SCORES = {
    "recognition": ("the paper's recognition rate", "always_no", "always no"),
    "rank1": ("rank-1 accuracy", "chance", "chance"),
}
_DRAWS = {"shared": (BLUE, "o", -1), "disjoint": (ORANGE, "s", 1)}


def plot_viewing_cone(*, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a pinhole's field of view, with rays at equal hyperbolic angles (the paper's Figure 1).

    Parameters
    ----------
    label : str, optional
        Names the cone in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ax, spread = styled(ax), _END / _SENSOR
    ax.fill([0, _END, _END], [0, spread, -spread], color=SKY, alpha=0.15, linewidth=0)
    for r in np.tanh(np.arange(-9, 10) / 4):
        ax.plot([0, _END], [0, r * spread], color=GREY, linewidth=0.5)
    draw_curve(ax, [_END, 0, _END], [spread, 0, -spread], label, {}, color=BLUE, linewidth=2)
    ax.plot([_SENSOR, _SENSOR], [-1, 1], color=INK, linewidth=3, solid_capstyle="butt")
    ax.plot([0, _END], [0, _R * spread], color=RED, linewidth=2)
    ax.scatter([0, _SENSOR], [0, _R], color=[INK, RED], zorder=3)
    ax.text(-0.08, 0, "pinhole", ha="right", va="center")
    ax.text(_SENSOR, 1.1, "sensor, r = 1", ha="right")
    ax.text(_SENSOR, -1.1, "r = \N{MINUS SIGN}1", ha="right", va="top")
    for r, text, color in (
        (1, "edge of view: infinite angle", BLUE),
        (_R, "line of sight through r:\nangle artanh(r)", RED),
        (0, "straight ahead: angle 0", INK),
        (-0.6, "equal steps of angle\ncrowd towards the edge", INK),
    ):
        ax.text(_END + 0.08, r * spread, text, color=color, va="center")
    ax.set_axis_off()
    return finished(ax, legend=label and "upper left", xlim=(-0.75, _END + 2.1), aspect="equal")


def plot_r2_ecdf(fits: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each observer's distribution of the adjusted R² (the paper's Figure 8).

    Parameters
    ----------
    fits : DataFrame
        With ``observer`` and ``r2``, for one metric and trial size. The worst 1% of the fits may
        lie beyond the axis.
    label : str, optional
        Names these fits in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    colors = observer_colors(fits["observer"])
    ax, fits = styled(ax), fits.dropna(subset="r2")
    groups = fits.groupby("observer", observed=True)["r2"]
    names = groups.median().sort_values().index
    heights = 0.1 + 0.8 * (np.arange(len(names)) * 0.382 % 1)  # Neighbours get distant heights.
    points = np.empty((len(names), 2))
    for row, (name, height) in enumerate(zip(names, heights, strict=True)):
        values, color = groups.get_group(name), colors[name]
        ax.ecdf(values, color=color, linewidth=1.2)
        points[row] = np.quantile(values, height, method="inverted_cdf"), height
        ax.plot(*points[row], "o", color=color, markersize=4, zorder=4)
    ax.set(xlabel="adjusted R²", ylabel="share of trials", ylim=(0, 1))
    ax.set_xlim(_limits([fits["r2"].quantile(0.01), fits["r2"].max(), *points[:, 0]]))
    ax.ticklabel_format(useOffset=False)
    name_points(ax, names, points)
    return with_one_entry(ax, label, "-")


def plot_parameters(
    fits: pd.DataFrame,
    components: pd.DataFrame | None = None,
    *,
    unit: str = "",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw shape against scale, with each name at its median (the paper's Figures 9 and 10).

    Parameters
    ----------
    fits : DataFrame
        With ``observer``, ``shape`` and ``scale``, for one metric and trial size. At most 20,000
        rows are drawn, and the outer 0.5% may lie beyond each end of an axis. Of another
        family's fits, the first shape is drawn, or the location if it has no shape.
    components : DataFrame, optional
        From `skgaze.study.fit_mixture`. Each is drawn as its contour at two standard deviations.
    unit : str, default=""
        The unit of the scale.
    label, ax
        As for `plot_r2_ecdf`.

    Returns
    -------
    Axes
        The axes.
    """
    across = next(name for name in family_of(fits).parameters if name != "scale")
    if missing := [name for name in ("observer", across, "scale") if name not in fits]:
        raise ValueError(
            f"The fits lack the columns {listing(missing)}. Pass one fit to a row, as from "
            "fit_table with y, or draw fits in groups with plot_densities."
        )
    ax, columns, color_of = styled(ax), [across, "scale"], observer_colors(fits["observer"])
    fits = fits.dropna(subset=columns)
    medians = fits.groupby("observer", observed=True)[columns].median().sort_values("scale")
    shown = fits.sample(min(len(fits), _MOST_POINTS), random_state=0)
    size, dots = np.clip(10_000 / len(shown), 3, 14), [color_of[name] for name in shown["observer"]]
    ax.scatter(shown[across], shown["scale"], size, dots, alpha=0.5, linewidths=0, rasterized=True)
    for row in () if components is None else components.itertuples():
        covariance = [[row.shape_variance, row.covariance], [row.covariance, row.scale_variance]]
        contour = 2 * np.linalg.cholesky(covariance) @ [_CIRCLE.real, _CIRCLE.imag]
        outline = contour.T + np.array([row.shape, row.scale])
        ax.add_patch(Polygon(outline, fill=False, color=INK, linewidth=0.6, alpha=0.6))
    colors = [color_of[name] for name in medians.index]
    ax.scatter(medians[across], medians["scale"], 22, colors, edgecolors="black", lw=0.7, zorder=4)
    shown_range = pd.concat([fits[columns].quantile([0.005, 0.995]), medians])
    xlim, ylim = _limits(shown_range[across]), _limits(shown_range["scale"])
    ax.set(xlabel=across, ylabel=with_unit("scale", unit), xlim=xlim, ylim=ylim)
    name_points(ax, medians.index, medians.to_numpy())
    return with_one_entry(ax, label, "o")


def _limits(values: ArrayLike) -> tuple[float, float]:
    low, high = np.min(values), np.max(values)
    margin = 0.06 * (high - low or 1)
    return low - margin, high + margin


def plot_recognition(
    table: pd.DataFrame,
    against: str,
    *,
    score: str = "recognition",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one recognition experiment (the paper's Figures 11 to 13, and its last experiment).

    Parameters
    ----------
    table : DataFrame
        A study's ``tables["recognition"]``. Bars reach one standard error each way.
    against : {"k", "metric", "m", "n_stimuli"}
        The experiment.
    score : {"recognition", "rank1"}, default="recognition"
        The paper's rate beside always answering "no", or rank-1 accuracy beside chance.
    label : str, optional
        Stands before the name of each draw in the legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    for name, value, known in (("against", against, _X_LABELS), ("score", score, _SCORES)):
        if value not in known:
            raise ValueError(f"{name} must be one of {', '.join(known)}; got {value!r}.")
    ax, rows = styled(ax), table[table["experiment"] == against]
    y_label, baseline, baseline_label = _SCORES[score]
    prefix = "" if label is None else f"{plain(label)}, "
    ticks = [
        short(value) + ("\nstandardized" if standardized else "")
        for value, standardized in zip(rows[against], rows["standardized"], strict=True)
    ]
    x, ticks = pd.factorize(np.array(ticks, dtype=object))
    for draw, (color, marker, side) in _DRAWS.items():
        here = (rows["draw"] == draw).to_numpy()
        place, line = x[here] + 0.05 * side, "" if against == "metric" else "-"
        values = rows[score][here]
        ax.plot(place, values, marker + line, color=color, label=f"{prefix}{draw} stimuli")
        if f"{score}_se" in rows:
            ax.errorbar(
                place, values, rows[f"{score}_se"][here], fmt="none", color=color, linewidth=1
            )
        # The draws can differ in their observers, so each has its own half of the baseline.
        ends = x[here], x[here] + 0.5 * side
        lines = ax.hlines(rows[baseline][here], *ends, colors=GREY, linewidths=1, zorder=1)
    lines.set_label(baseline_label)
    ax.set_xticks(range(len(ticks)), ticks, fontsize="small" if against == "metric" else None)
    low, high = ax.get_ylim()
    # Noise in the last digit must not fill the axis and look like an effect.
    low, high = (0, min(1, 1.2 * high)) if score == "rank1" else (low - 0.1 * abs(1 - low), 1)
    ax.set_ylim(low, high + 0.03 * (high - low))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, fontsize="small", ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return finished(ax, xlabel=_X_LABELS[against], ylabel=y_label)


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
    label, ax
        As for `plot_r2_ecdf`.

    Returns
    -------
    Axes
        The axes.
    """
    if measure not in _MEASURES:
        raise ValueError(f"measure must be one of {', '.join(_MEASURES)}; got {measure!r}.")
    ax, values = styled(ax), table[measure] / (table["n_steps"] if measure == "delta_aic" else 1)
    _strips(ax, table, "family", values)
    return with_one_entry(ax, label, "o", xlabel="family", ylabel=_MEASURES[measure])


def plot_shape_by_detector(
    table: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each observer's GPD shape and its interval by detector, with a line at the median.

    Parameters
    ----------
    table : DataFrame
        The study's ``tables["shape_by_detector"]``, or rows of `skgaze.fit_intervals` with a
        column ``detector``.
    label, ax
        As for `plot_r2_ecdf`.

    Returns
    -------
    Axes
        The axes.
    """
    ax = styled(ax)
    x, colors = _strips(ax, table, "detector", table["shape"])
    ax.vlines(x, table["shape_low"], table["shape_high"], colors=colors, linewidth=0.8)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    return with_one_entry(ax, label, "o", xlabel="detector", ylabel="shape")


def _strips(
    ax: Axes, table: pd.DataFrame, by: str, values: pd.Series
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
    return x, colors
