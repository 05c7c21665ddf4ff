"""CMC and confusion plots of a score matrix, and curves of accuracy."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from ..evaluation import cmc_curve, read_claims
from ._style import (
    draw_band,
    draw_curve,
    finished,
    guide_line,
    plain,
    short,
    styled,
    with_clear_legend,
)

_MOST_NAMES = 60
_MOST_MARKERS = 30


def plot_cmc(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    label: str = "Model",
    ax: Axes | None = None,
    **keywords: Any,
) -> Axes:
    """Draw rank-k accuracy against k, beside chance.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As from `skgaze.evaluation.score_matrix`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.cmc_curve : The values that this plots.
    plot_det : The errors of verification.
    """
    ax, curve = styled(ax), cmc_curve(y_true, scores)
    guide_line(ax, curve.index, curve.index / len(curve), "Chance")
    marker = "." if len(curve) <= _MOST_MARKERS else ""
    draw_curve(ax, curve.index, curve, label, keywords, marker=marker)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ylabel = "Probes identified within rank k"
    return with_clear_legend(ax, xlabel="Rank k", ylabel=ylabel, ylim=(0, 1.03))


def plot_confusion(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **keywords: Any,
) -> Axes:
    """Draw whom each observer's probes were taken for.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As from `skgaze.evaluation.score_matrix`. A probe with no score is taken for nobody.
    label : str, optional
        The title.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.imshow`, such as ``cmap``.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax, claims = styled(ax), read_claims(y_true, scores, pairs=False)
    labels, table = claims.labels, claims.table
    best = table.eq(table.max(axis="columns"), axis="index")
    shares = best.div(best.sum(axis="columns").clip(lower=1), axis="index")
    confusion = shares.groupby(labels).mean()
    look: dict[str, Any] = {"cmap": "Blues", "norm": Normalize(0, 1)}
    if keywords.keys() & {"vmin", "vmax"}:
        del look["norm"]
    image = ax.imshow(confusion, **look | keywords)
    ax.figure.colorbar(
        image, ax=ax, shrink=0.7, format=PercentFormatter(1), label="Share of the observer's probes"
    )
    for axis, names, angle in ((ax.xaxis, confusion.columns, 90), (ax.yaxis, confusion.index, 0)):
        ticks = range(0, len(names), -(-len(names) // _MOST_NAMES))
        size = 10 if len(names) <= 20 else 7
        axis.set_ticks(ticks, [short(names[i]) for i in ticks], rotation=angle, fontsize=size)
    title = ax.get_title() if label is None else plain(label)
    return finished(ax, xlabel="Taken for", ylabel="Observer", title=title)


def plot_durations(
    table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None, **keywords: Any
) -> Axes:
    """Draw rank-1 accuracy against the duration of the probe, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_duration`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_duration : Measure the curve.
    """
    seconds = table["median_duration_ms"] / 1000
    ax = _draw_accuracy(styled(ax), table, seconds, label, keywords)
    return with_clear_legend(ax, xlabel="Probe duration (s)")


def plot_noise(
    table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None, **keywords: Any
) -> Axes:
    """Draw rank-1 accuracy against the noise that was added, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_noise`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_noise : Measure the curve.
    """
    ax = _draw_accuracy(styled(ax), table, table["noise_deg"], label, keywords)
    return with_clear_legend(ax, xlabel="Added noise (degrees)")


def plot_rates(
    table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None, **keywords: Any
) -> Axes:
    """Draw rank-1 accuracy against the sampling rate, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_rate`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_rate : Measure the curve.
    """
    ax = _draw_accuracy(styled(ax), table, table["sampling_rate"], label, keywords)
    rates = np.unique(np.concatenate([line.get_xdata() for line in ax.lines]))
    ax.set_xscale("log")
    ax.set_xticks(rates, [f"{rate:.4g}" for rate in rates])
    ax.set_xticks([], minor=True)
    return with_clear_legend(ax, xlabel="Sampling rate (Hz)")


def _draw_accuracy(
    ax: Axes, table: pd.DataFrame, levels: pd.Series, label: str, keywords: dict[str, Any]
) -> Axes:
    order = np.argsort(levels.to_numpy())
    table, x = table.iloc[order], levels.to_numpy()[order]
    line = draw_curve(ax, x, table["rank1"], label, keywords, marker="o")
    if "rank1_low" in table:
        draw_band(ax, x, table["rank1_low"], table["rank1_high"], line)
    guide_line(ax, x, table["chance"], "Chance")
    ax.set(ylabel="Rank-1 accuracy", ylim=(0, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
