"""Names written next to their points, moved just enough not to cover each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._style import INK, short

_LETTER_WIDTH, _LINE_HEIGHT = 0.72, 1.35  # In font sizes, with room for capitals.
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def name_points(ax: Axes, names: Sequence[object], points: NDArray[np.float64]) -> None:
    """Give each name the nearest free place on a spiral round its point. Set the limits first."""
    size, texts = (9 if len(names) <= 20 else 7.5), [short(name) for name in names]
    extent = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    anchors = (ax.transData - ax.transAxes).transform(points) * extent
    turns = np.arange(1, 3000)
    spiral = 3 * np.sqrt(turns) * np.exp(1j * _GOLDEN_ANGLE * turns)
    shifts = np.column_stack([spiral.real, spiral.imag])
    centers, halves = anchors.copy(), np.full_like(anchors, 3.0)  # The points stay visible too.
    for text, point, anchor in zip(texts, points, anchors, strict=True):
        half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) * size / 2
        places = anchor + shifts
        clashes = (np.abs(places[:, None] - centers) < half + halves).all(axis=2).sum(axis=1)
        outside = ((places < half) | (places > extent - half)).any(axis=1)
        best = np.argmin(clashes + len(centers) * outside)
        centers, halves = np.vstack([centers, places[best]]), np.vstack([halves, half])
        label = ax.annotate(
            text,
            tuple(point),
            tuple(shifts[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=size,
            zorder=5,
            bbox={"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.85, "linewidth": 0},
            arrowprops={"arrowstyle": "-", "color": INK, "lw": 0.5, "shrinkA": 0, "shrinkB": 0},
        )
        label.set_in_layout(False)
