"""What the plots of one curve for each model share: its look, its band and a clear legend."""

import warnings
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, ScaledTranslation
from numpy.typing import ArrayLike

from ._fonts import add_fonts
from ._style import COLORS, GREY, plain

_GUIDE = "skgaze-guide"
_PLACES = ("upper right", "lower right", "lower left", "upper left", "center right", "center left")
_MARGIN_POINTS = 3
_BELOW_AXES_INCHES = 0.55


def draw_curve(
    ax: Axes, x: ArrayLike, y: ArrayLike, label: str, keywords: dict[str, Any], **defaults: Any
) -> Line2D:
    """Draw a model's line in the next colour, unless the user's keywords say otherwise."""
    earlier = sum(line.get_gid() != _GUIDE for line in ax.lines)
    look: dict[str, Any] = {
        "color": COLORS[earlier % len(COLORS)],
        "label": plain(label),
        "zorder": 3,
    }
    return ax.plot(x, y, **look | defaults | normalize_kwargs(keywords, Line2D))[0]


def draw_band(ax: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, line: Line2D) -> None:
    """Shade a line's interval."""
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def guide_line(ax: Axes, x: ArrayLike, y: ArrayLike, label: str) -> Line2D:
    """Draw the dotted line that all models share, unless it is there."""
    drawn = [line for line in ax.lines if line.get_gid() == _GUIDE]
    return (drawn or ax.plot(x, y, ":", color=GREY, label=label, gid=_GUIDE))[0]


def clear_legend(ax: Axes) -> None:
    """Put the legend at an edge where nothing crosses it, or else under the axes."""
    with warnings.catch_warnings(action="ignore"):  # The finished plot warns of missing glyphs.
        for place in _PLACES:
            legend = ax.legend(loc=place, frameon=False, fontsize="small")  # type: ignore[call-overload]
            legend.set_in_layout(False)
            add_fonts(legend)
            if place == _PLACES[0]:
                settle_layout(ax)
            if _is_free(ax, legend.get_window_extent()):
                return
    below = ScaledTranslation(0, -_BELOW_AXES_INCHES, ax.figure.dpi_scale_trans)
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + below,
        frameon=False,
        fontsize="small",
    )


def settle_layout(ax: Axes) -> None:
    """Give the axes their final size now, for what is placed by measuring."""
    figure: Any = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)


def _is_free(ax: Axes, box: Bbox) -> bool:
    if box.width > ax.bbox.width or box.height > ax.bbox.height:
        return False
    box = box.padded(_MARGIN_POINTS * ax.figure.dpi / 72)
    shapes = [(line.get_path(), False) for line in ax.lines]
    shapes += [(path, True) for band in ax.collections for path in band.get_paths()]
    return not any(
        ax.transData.transform_path(path).intersects_bbox(box, filled) for path, filled in shapes
    ) and not any(text.get_window_extent().overlaps(box) for text in ax.texts)
