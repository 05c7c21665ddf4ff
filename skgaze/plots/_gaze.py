"""Gaze itself: a scanpath, the main sequence, and what protection makes of them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from ..containers import Recording
from ..events import fit_main_sequence, saccades_of
from ..experiments import model_title
from ..privacy import Protection
from ._style import (
    BLUE,
    GREY,
    INK,
    RED,
    SKY,
    finished,
    name_points,
    new_figure,
    observer_colors,
    plain,
    short,
    styled,
    with_one_entry,
    with_unit,
)

_REMOVED = "#C8C8C8"
_MOST_VECTOR_POINTS = 3000  # More would make a vector file slow to open.
_MOST_POINTS = 10_000
_COLORS = {"saccades": BLUE, "pretrained": SKY, "timing": RED}


def plot_scanpath(
    recording: Recording,
    *,
    title: object = "",
    color: str = BLUE,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the gaze path, with the removed fixations marked (the paper's Figures 2 and 3).

    Parameters
    ----------
    recording : Recording
        An item of the output of `FixationRemover`. Otherwise all samples count as kept.
    title : str, default=""
        Shown as plain text.
    color : str, optional
        The colour of the kept samples.
    label : str, optional
        Names the kept samples in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.
    """
    ax, points = styled(ax), recording.positions
    kept = np.ones(len(points), bool) if recording.kept is None else recording.kept
    cuts = np.flatnonzero(~recording.connected()) + 1
    path = np.insert(points, cuts, np.nan, axis=0).T

    ax.plot(*path, color=GREY, linewidth=0.4)
    dots: dict[str, Any] = {"markeredgewidth": 0, "rasterized": len(points) > _MOST_VECTOR_POINTS}
    ax.plot(*points[~kept].T, "o", color=_REMOVED, markersize=6, label="removed", **dots)
    x, y = np.where(np.insert(kept, cuts, False), path, np.nan)
    name = "kept" if label is None else plain(label)
    ax.plot(x, y, ".-", color=color, markersize=5, linewidth=0.8, label=name, **dots)
    ax.set(xlabel=f"x ({recording.unit})", ylabel=f"y ({recording.unit})", title=short(title))
    if recording.screen is not None:
        corners = recording.screen.convert([[0, 0], [1, 1]], "normalized", recording.unit)
        ax.set(xlim=corners[:, 0], ylim=corners[:, 1])
    ax.set_aspect("auto" if recording.unit == "normalized" else "equal")
    ax.yaxis.set_inverted(recording.unit != "deg")  # Screens count rows from the top.
    return finished(ax, legend=label is not None)


def plot_main_sequence(
    events: pd.DataFrame,
    fits: pd.DataFrame | None = None,
    *,
    y: str = "peak_speed",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the saccades, and each observer's main sequence over the amplitudes that it made.

    Parameters
    ----------
    events : DataFrame
        The result of `skgaze.event_table`, or some of its rows. At most 10,000 saccades are drawn,
        and the highest 0.5% may lie beyond each axis.
    fits : DataFrame, optional
        From `skgaze.fit_main_sequence`. By default they are fitted here.
    y : {"peak_speed", "duration_ms"}, default="peak_speed"
        What to draw against the amplitude.
    label : str, optional
        Names these saccades in a legend.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes.

    Examples
    --------
    >>> import skgaze as sg
    >>> events = sg.event_table(sg.datasets.simulate_observers(3, 5, random_state=0))
    >>> _, (ax,) = sg.plots.new_figure()
    >>> sg.plots.plot_main_sequence(events, ax=ax).get_ylabel()
    'peak speed (deg/s)'
    """
    if y not in ("peak_speed", "duration_ms"):
        raise ValueError(f"y must be 'peak_speed' or 'duration_ms'; got {y!r}.")
    saccades = saccades_of(events, ["observer"])
    if saccades.empty:
        raise ValueError("The events hold no saccade of known speed, so there is nothing to draw.")
    fits = fit_main_sequence(saccades) if fits is None else fits
    ax, colors = styled(ax), observer_colors(events["observer"])
    shown = saccades.sample(min(len(saccades), _MOST_POINTS), random_state=0)
    dots = [colors[name] for name in shown["observer"]]
    ax.scatter(shown["amplitude"], shown[y], 7, dots, alpha=0.3, linewidths=0, rasterized=True)

    spans = saccades.groupby("observer", observed=True)["amplitude"].quantile([0, 0.98]).unstack()
    fits = fits[fits["max_speed"].notna() & fits["observer"].isin(spans.index)]
    ends = np.empty((len(fits), 2))
    for row, fit in enumerate(fits.itertuples()):
        amplitudes = np.linspace(spans.at[fit.observer, 0], spans.at[fit.observer, 0.98], 100)
        values = _curve(fit, y, amplitudes)
        ax.plot(amplitudes, values, color=colors[fit.observer], linewidth=1.6)
        ends[row] = amplitudes[-1], values[-1]

    unit = saccades["unit"].iloc[0] if "unit" in saccades else ""
    speed = with_unit("peak speed", unit and f"{unit}/s")
    ylabel = speed if y == "peak_speed" else "duration (ms)"
    right, top = 1.1 * np.max([saccades[["amplitude", y]].quantile(0.995), *ends], axis=0)
    ax.set(xlim=(0, right), ylim=(0, top))
    name_points(ax, list(fits["observer"]), ends)
    return with_one_entry(ax, label, ".-", xlabel=with_unit("amplitude", unit), ylabel=ylabel)


def _curve(fit: Any, y: str, amplitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    if y == "duration_ms":
        return fit.duration_intercept_ms + fit.duration_slope_ms * amplitudes
    return fit.max_speed * -np.expm1(-amplitudes / fit.amplitude_constant)


def plot_protection(result: Protection, *, ax: Axes | None = None) -> Axes:
    """Draw each model's best rank-1 accuracy at each strength, above what that strength changes.

    Parameters
    ----------
    result : Protection
        As from `skgaze.assess_protection`.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.assess_protection : Measure the risk and the usefulness.
    """
    ax, results = styled(ax), result.figures
    best = result.attempts.pivot_table("rank1", "strength", "model", "max").reindex(results.index)
    models, x = [name for name in _COLORS if name in best], np.arange(len(results))
    width = 0.8 / len(models)
    for i, model in enumerate(models):
        places = x + (i - (len(models) - 1) / 2) * width
        bars = ax.bar(places, best[model], width, color=_COLORS[model], label=model_title(model))
        ax.bar_label(bars, fmt="{:.0%}", fontsize="small", padding=2)
    ax.axhline(result.chance, linestyle=":", color=GREY, label="Chance", zorder=0)
    changes = [_changes(str(name), row) for name, row in results.iloc[1:].iterrows()]
    ax.set_xticks(x, ["raw", *changes], fontsize="small")
    ax.set(ylabel="Probes named (rank-1)", ylim=(0, 1.08))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, fontsize="small", ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def _changes(strength: str, row: pd.Series) -> str:
    lines = {
        "dwell_moved": "{:z.0%} of dwell moves",
        "fixation_count": "fixations {:+z.0%}",
        "fixation_duration": "their duration {:+z.0%}",
    }
    known = [text.format(row[name]) for name, text in lines.items() if pd.notna(row[name])]
    return "\n".join([strength, *known])


def before_and_after(scanpaths: pd.DataFrame) -> Figure:
    """Draw `Protection.scanpaths`, with a panel for each strength and the raw path behind it."""
    paths = dict(list(scanpaths.groupby("strength", sort=False)))
    n_columns = min(len(paths), 3)
    n_rows = -(-len(paths) // n_columns)
    figure, axes = new_figure(n_rows, n_columns, size=(9, 2.8 * n_rows), sharex=True, sharey=True)
    for ax, (strength, path) in zip(axes, paths.items(), strict=False):
        color = INK if strength == "raw" else BLUE
        ax.plot("mean_x", "mean_y", ".-", data=paths["raw"], color=GREY, linewidth=0.6, alpha=0.5)
        ax.plot("mean_x", "mean_y", data=path, color=color, linewidth=0.7)
        areas = path["duration_ms"].clip(upper=1000) / 6
        ax.scatter(path["mean_x"], path["mean_y"], areas, color=color, alpha=0.6, linewidths=0)
        styled(ax).set(title=strength)
        ax.tick_params(labelbottom=True)
    for ax in axes[len(paths) :]:
        ax.remove()
    figure.supxlabel("x (deg)", fontsize="medium")
    figure.supylabel("y (deg)", fontsize="medium")
    return figure
