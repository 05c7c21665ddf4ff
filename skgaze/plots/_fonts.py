"""Fonts for users' names in scripts that matplotlib's own font lacks, such as Chinese."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

_Arguments = ParamSpec("_Arguments")
# The usual fonts of Linux, Windows and macOS. matplotlib takes each character from the first that
# has it, and warns if none has.
_FALLBACKS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Noto Sans Devanagari", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    "Arial Unicode MS",
)


def with_fonts(plot: Callable[_Arguments, Axes]) -> Callable[_Arguments, Axes]:
    """Make a plotting function finish with `add_fonts`."""

    @functools.wraps(plot)
    def plot_with_fonts(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Axes:
        ax = plot(*args, **kwargs)
        add_fonts(ax)
        return ax

    return plot_with_fonts


def add_fonts(artist: Artist) -> None:
    """Let the texts in a figure or axes fall back on the installed fonts for other scripts."""
    known = set(font_manager.get_font_names())
    installed = [family for family in _FALLBACKS if family in known]
    for text in artist.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *installed])))
