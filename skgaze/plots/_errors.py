"""The errors of verification and of open-set search."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from ..evaluation import Claims, Sample, Searches, errors_by_person, read_claims, where_equal
from ._style import (
    BLUE,
    INK,
    ORANGE,
    draw_band,
    draw_curve,
    finished,
    guide_line,
    name_points,
    settle_layout,
    styled,
    with_clear_legend,
)

_DET_TICKS = (1e-9, 1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_DET_TOP = 0.9
_NONE_SEEN = 0.5  # Where a rate of zero is drawn, in errors.
_BAND_POINTS = 24
_SCORE_BINS = 40


def plot_det(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    label: str = "Model",
    ax: Axes | None = None,
    confidence_level: float | None = 0.95,
    observers: ArrayLike | None = None,
    **keywords: Any,
) -> Axes:
    """Draw false rejects against false accepts, on normal-deviate axes.

    Each axis reaches down to the lowest rate that the data can show, which is one error. No error
    at all is drawn as half of one, or at 1% if that is lower. The dotted line is where the two
    rates are equal.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `skgaze.evaluation.error_rates`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    confidence_level : float or None, default=0.95
        The level of the band, which holds the interval of the false rejects at each rate of false
        accepts. Where there are too few claims to bound them, it reaches the top. None draws none.
    observers : array-like of shape (n_probes,) or (n_pairs,), optional
        For the band, as in `skgaze.evaluation.confidence_interval`.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.error_rates : The values that this plots.
    plot_cmc : The accuracy of identification.
    """
    claims = read_claims(y_true, scores)
    ax, eer = styled(ax), where_equal(*claims.corners[1:])
    accepts, rejects = _corners(claims)
    left, bottom = (min(_NONE_SEEN / side.sum(), 0.01) for side in (claims.false, claims.true))
    diagonal = guide_line(ax, [], [], "_nolegend_")
    past_eer = ndtr(ndtri(max(eer, bottom)) + 0.6)
    reach = _above(np.append(diagonal.get_xdata(), [max(left, bottom), past_eer]), 0)
    diagonal.set_data(*[[reach.min(), reach.max()]] * 2)
    name = f"{label}, EER {eer:.{2 if eer < 0.01 else 1}%}"
    line = draw_curve(ax, _above(accepts, left), _above(rejects, bottom), name, keywords)
    if confidence_level is not None:
        limits = ndtr(np.linspace(ndtri(left), ndtri(_DET_TOP), _BAND_POINTS))
        low, high = Sample(claims, observers, confidence_level).reject_band(limits)
        draw_band(ax, limits, _above(low, bottom), _above(high, bottom), line)
    lowest = np.vstack([each.get_xydata() for each in ax.lines]).min(axis=0)
    ax.set(xlim=(0.8 * lowest[0], _DET_TOP), ylim=(0.8 * lowest[1], _DET_TOP))
    ax.set_xscale("function", functions=(ndtri, ndtr))
    ax.set_yscale("function", functions=(ndtri, ndtr))
    for axis, least in zip((ax.xaxis, ax.yaxis), 0.8 * lowest, strict=True):
        ticks = [tick for tick in _DET_TICKS if tick >= least]
        axis.set_ticks(ticks, list(map(_percent, ticks)))
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    return with_clear_legend(ax, xlabel="False accepts (%)", ylabel="False rejects (%)")


def _corners(claims: Claims) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give the trade-off from its best point with no false accept."""
    _, accepts, rejects = claims.corners
    first = np.count_nonzero(accepts == 0) - 1
    return accepts[first:], rejects[first:]


def _above(rates: Any, floor: float) -> NDArray[np.float64]:
    """Keep rates where the normal deviate is finite."""
    return np.clip(rates, max(floor, 1e-12), 1 - 1e-12)


def _percent(rate: float, _: Any = None) -> str:
    return np.format_float_positional(100 * rate, 3, fractional=False, trim="-")


def plot_open_set(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    label: str = "Model",
    ax: Axes | None = None,
    confidence_level: float | None = 0.95,
    **keywords: Any,
) -> Axes:
    """Draw the members missed against the strangers named, down to half of one stranger.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As for `skgaze.evaluation.open_set_curve`.
    label : str, default="Model"
        The curve's name. Several curves can share one `ax`.
    ax : Axes, optional
        Where to draw.
    confidence_level : float or None, default=0.95
        The level of the band. None draws no band.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``linestyle``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.open_set_curve : The values that this plots.
    """
    searches = Searches(read_claims(y_true, scores))
    named, missed = _corners(searches)
    ax, left = styled(ax), _NONE_SEEN / searches.false.sum()
    line = draw_curve(ax, named.clip(left), missed, label, keywords)
    if confidence_level is not None:
        limits = np.geomspace(left, 1, _BAND_POINTS)
        low, high = Sample(searches, y_true, confidence_level).reject_band(limits)
        draw_band(ax, limits, low, high, line)
    ax.set_xscale("log")
    top = max(ax.dataLim.ymax, 0.05)
    ax.set(xlim=(ax.dataLim.xmin, 1), ylim=(-0.02 * top, 1.03 * top))
    if ax.get_xlim()[0] > 0.01:  # Too few powers of ten to read the axis by.
        ax.set_xticks([tick for tick in (0.02, 0.05, 0.1, 0.2, 0.5, 1) if tick >= ax.get_xlim()[0]])
        ax.xaxis.set_minor_locator(NullLocator())
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)
    return with_clear_legend(ax, xlabel="Strangers named (%)", ylabel="Members missed (%)")


def plot_errors_by_person(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    threshold: float | None = None,
    n_names: int = 6,
    label: str | None = None,
    ax: Axes | None = None,
    **keywords: Any,
) -> Axes:
    """Draw each person's false rejects against the false accepts of others in their name.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,)
        The observer of each probe.
    scores : DataFrame or array-like of shape (n_probes, n_observers)
        As from `skgaze.evaluation.score_matrix`. People who are enrolled and probed get a point.
    threshold : float, optional
        The lowest score to accept; by default that of the equal error rate.
    n_names : int, default=6
        How many of the people with the most errors are named.
    label : str, optional
        The points' name in a legend.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``color`` or ``marker``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.errors_by_person : The values that this plots.
    """
    table = errors_by_person(y_true, scores, threshold=threshold)
    rates = table[["false_accept_rate", "false_reject_rate"]].dropna()
    ax, look = styled(ax), {"linestyle": "", "marker": "o", "alpha": 0.6, "markeredgewidth": 0}
    draw_curve(ax, rates.iloc[:, 0], rates.iloc[:, 1], label, keywords, **look)
    right, top = np.vstack([line.get_xydata() for line in ax.lines]).max(axis=0, initial=0.01)
    ax.set(xlim=(-0.05 * right, 1.1 * right), ylim=(-0.05 * top, 1.1 * top))
    ax.set(xlabel="Others accepted as this person (%)", ylabel="This person rejected (%)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)
    badness = (rates / rates.max().clip(lower=1e-12)).sum(axis="columns")
    worst = badness[badness > 0].nlargest(n_names).index
    settle_layout(ax)
    name_points(ax, list(worst), rates.loc[worst].to_numpy())
    return finished(ax, legend=label is not None)


def plot_scores(
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    threshold: float | None = None,
    ax: Axes | None = None,
    **keywords: Any,
) -> Axes:
    """Draw the scores of false and of true claims as two histograms.

    Parameters
    ----------
    y_true : array-like of shape (n_probes,) or (n_pairs,)
        The observer of each probe, who may be a stranger, or whether each pair is of one person.
    scores : DataFrame or array-like of shape (n_probes, n_observers) or (n_pairs,)
        As for `skgaze.evaluation.error_rates`.
    threshold : float, optional
        A score to mark.
    ax : Axes, optional
        Where to draw.
    **keywords : dict
        For `matplotlib.axes.Axes.plot`, such as ``linewidth``.

    Returns
    -------
    Axes
        The axes drawn on.

    See Also
    --------
    skgaze.evaluation.error_rates_at : The errors at a threshold.
    """
    claims, ax = read_claims(y_true, scores), styled(ax)
    finite = np.isfinite(claims.scores)
    edges = np.histogram_bin_edges(claims.scores[finite], _SCORE_BINS)
    for name, side, color in (("False", claims.false, ORANGE), ("True", claims.true, BLUE)):
        if len(values := claims.scores[side & finite]):
            shares = np.pad(np.histogram(values, edges)[0].repeat(2) / len(values), 1)
            label = f"{name} claims ({len(values):,})"
            draw_curve(ax, edges.repeat(2), shares, label, keywords, color=color)
    if threshold is not None:
        top = ax.get_ylim()[1]
        ax.plot([threshold] * 2, [0, top], "--", color=INK, label=f"Threshold, {threshold:.2f}")
    ax.yaxis.set_major_formatter(_percent)
    return with_clear_legend(ax, xlabel="Score", ylabel="Share of the claims (%)", ylim=(0, None))
