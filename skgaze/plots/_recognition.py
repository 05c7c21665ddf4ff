"""Recognition rates beside their baselines."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ._fonts import with_fonts
from ._style import BLUE, GREY, ORANGE, plain, short, styled

_X_LABELS = {
    "k": "density samples, K",
    "m": "training trials per observer, M",
    "n_stimuli": "stimuli per trial",
    "metric": "metric",
}
# Each score's label, and the column and label of what it would be without any skill.
_SCORES = {
    "recognition": (
        "the paper's recognition rate",
        "always_no",
        "always \N{LEFT DOUBLE QUOTATION MARK}no\N{RIGHT DOUBLE QUOTATION MARK}",
    ),
    "rank1": ("rank-1 accuracy", "chance", "chance"),
}
_DRAWS = {"shared": (BLUE, "o", -1), "disjoint": (ORANGE, "s", 1)}


@with_fonts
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
        ax.plot(
            place, rows[score][here], marker + line, color=color, label=f"{prefix}{draw} stimuli"
        )
        if f"{score}_se" in rows:
            values, reach = rows[score][here], rows[f"{score}_se"][here]
            ax.errorbar(place, values, reach, fmt="none", color=color, linewidth=1)
        # The draws can differ in their observers, so each has its own half of the baseline.
        ends = x[here], x[here] + 0.5 * side
        lines = ax.hlines(rows[baseline][here], *ends, colors=GREY, linewidths=1, zorder=1)
    lines.set_label(baseline_label)
    ax.set_xticks(range(len(ticks)), ticks, fontsize="small" if against == "metric" else None)
    ax.set(xlabel=_X_LABELS[against], ylabel=y_label)
    low, high = ax.get_ylim()
    # Noise in the last digit must not fill the axis and look like an effect.
    low, high = (0, min(1, 1.2 * high)) if score == "rank1" else (low - 0.1 * abs(1 - low), 1)
    ax.set_ylim(low, high + 0.03 * (high - low))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(
        frameon=False,
        fontsize="small",
        ncols=3,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        columnspacing=1,
    )
    return ax
