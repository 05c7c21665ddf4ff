"""CMC, DET and confusion plots of a score matrix, and curves of accuracy."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..evaluation import Claims, as_score_table, cmc_curve, where_equal
from ._fonts import with_fonts
from ._style import COLORS, GREY, plain, short, styled

_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_DET_RANGE = (0.0005, 0.9)
_MOST_NAMES = 60


@with_fonts
def plot_cmc(
    y_true: ArrayLike, scores: ArrayLike, *, label: str = "Model", ax: Axes | None = None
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
    if not ax.lines:
        ax.plot(curve.index, curve.index / len(curve), ":", color=GREY, label="Chance")
    ax.plot(curve.index, curve, marker=".", color=_next_color(ax), label=plain(label))
    ax.set(xlabel="Rank k", ylabel="Probes identified within rank k", ylim=(0, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", frameon=False)
    return ax


@with_fonts
def plot_det(
    y_true: ArrayLike, scores: ArrayLike, *, label: str = "Model", ax: Axes | None = None
) -> Axes:
    """Draw false rejects against false accepts, on normal-deviate axes.

    Rates below 0.05% are drawn on the edge.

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

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.error_rates : The values that this plots.
    plot_cmc : The accuracy of identification.
    """
    ax = styled(ax)
    _, accepts, rejects = Claims.of(y_true, scores).trade_off()
    if not ax.lines:
        ax.plot(_DET_RANGE, _DET_RANGE, ":", color=GREY, label="Equal errors")
    name = f"{plain(label)}, EER {where_equal(accepts, rejects):.1%}"
    ax.plot(
        *np.clip([accepts, rejects], *_DET_RANGE),
        color=_next_color(ax),
        label=name,
        clip_on=False,
        zorder=3,
    )
    ax.set(xlim=_DET_RANGE, ylim=_DET_RANGE, xlabel="False accepts", ylabel="False rejects")
    ax.set_xscale("function", functions=(ndtri, ndtr))
    ax.set_yscale("function", functions=(ndtri, ndtr))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(_DET_TICKS, [f"{100 * tick:g}%" for tick in _DET_TICKS])
    ax.legend(loc="upper right")
    return ax


@with_fonts
def plot_confusion(
    y_true: ArrayLike, scores: ArrayLike, *, label: str | None = None, ax: Axes | None = None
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

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax, table = styled(ax), as_score_table(y_true, scores)
    best = table.eq(table.max(axis="columns"), axis="index")
    shares = best.div(best.sum(axis="columns").clip(lower=1), axis="index")
    confusion = shares.groupby(np.asarray(y_true)).mean()
    image = ax.imshow(confusion, cmap="Blues", vmin=0, vmax=1)
    ax.figure.colorbar(
        image, ax=ax, shrink=0.7, format=PercentFormatter(1), label="Share of the observer's probes"
    )
    for axis, names, angle in ((ax.xaxis, confusion.columns, 90), (ax.yaxis, confusion.index, 0)):
        ticks = range(0, len(names), -(-len(names) // _MOST_NAMES))
        size = 10 if len(names) <= 20 else 7
        axis.set_ticks(ticks, [short(names[i]) for i in ticks], rotation=angle, fontsize=size)
    ax.set(xlabel="Taken for", ylabel="Observer")
    if label is not None:
        ax.set_title(plain(label))
    return ax


@with_fonts
def plot_durations(table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None) -> Axes:
    """Draw rank-1 accuracy against the duration of the probe, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_duration`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_duration : Measure the curve.
    """
    return _plot_accuracy(
        table, table["median_duration_ms"] / 1000, "Probe duration (s)", label, ax
    )


@with_fonts
def plot_noise(table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None) -> Axes:
    """Draw rank-1 accuracy against the noise that was added, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_noise`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_noise : Measure the curve.
    """
    return _plot_accuracy(table, table["noise_deg"], "Added noise (degrees)", label, ax)


@with_fonts
def plot_rates(table: pd.DataFrame, *, label: str = "Model", ax: Axes | None = None) -> Axes:
    """Draw rank-1 accuracy against the sampling rate, with its interval, beside chance.

    Parameters
    ----------
    table : DataFrame
        As from `skgaze.evaluation.accuracy_by_rate`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.accuracy_by_rate : Measure the curve.
    """
    ax = _plot_accuracy(table, table["sampling_rate"], "Sampling rate (Hz)", label, ax)
    rates = np.unique(np.concatenate([line.get_xdata() for line in ax.lines]))
    ax.set_xscale("log")
    ax.set_xticks(rates, [f"{rate:.4g}" for rate in rates])
    ax.set_xticks([], minor=True)
    return ax


def _plot_accuracy(
    table: pd.DataFrame, levels: pd.Series, name: str, label: str, ax: Axes | None
) -> Axes:
    ax, order = styled(ax), np.argsort(levels.to_numpy())
    table, x, first = table.iloc[order], levels.to_numpy()[order], not ax.lines
    color = COLORS[0] if first else _next_color(ax)
    ax.plot(x, table["rank1"], marker="o", color=color, label=plain(label))
    if "rank1_low" in table:
        ax.fill_between(x, table["rank1_low"], table["rank1_high"], color=color, alpha=0.15, lw=0)
    if first:
        ax.plot(x, table["chance"], ":", color=GREY, label="Chance")
    ax.set(xlabel=name, ylabel="Rank-1 accuracy", ylim=(0, 1.03))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False)
    return ax


def _next_color(ax: Axes) -> str:
    return COLORS[(len(ax.lines) - 1) % len(COLORS)]
