"""The viewing cone, which motivates the hyperbolic metric."""

import numpy as np
from matplotlib.axes import Axes

from ._fonts import with_fonts
from ._style import BLUE, GREY, INK, RED, SKY, plain, styled

_SENSOR, _END, _R = 2.0, 3.4, 0.6


@with_fonts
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
    (edge,) = ax.plot([_END, 0, _END], [spread, 0, -spread], color=BLUE, linewidth=2)
    if label is not None:
        edge.set_label(plain(label))
        ax.legend(frameon=False, loc="upper left")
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
    ax.set(xlim=(-0.75, _END + 2.1), aspect="equal")
    ax.set_axis_off()
    return ax
