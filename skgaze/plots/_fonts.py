"""Fonts for users' names in scripts that matplotlib's own font lacks, such as Chinese."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import ParamSpec

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from ..exceptions import DataWarning

_Arguments = ParamSpec("_Arguments")
_NO_FONT = (
    "No installed font has all the characters of the names in this figure, so some show as boxes. "
    "For Chinese, Japanese or Korean, install Noto Sans CJK (on Debian or Ubuntu: "
    "apt install fonts-noto-cjk), and start Python again."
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
    """Let each text in a figure or axes fall back on an installed font that has its characters."""
    boxes: set[int] = set()
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        own = _characters(font_manager.findfont(text.get_fontproperties()))
        lacking = frozenset(ord(c) for c in text.get_text() if c.isprintable()) - own
        families, lacking = _families_with(lacking)
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
        boxes |= lacking
    if boxes:
        warnings.warn(_NO_FONT, DataWarning, stacklevel=3)
    for code in boxes:  # matplotlib would warn again for each character, when it draws.
        warnings.filterwarnings("ignore", f"Glyph {code} ", UserWarning)


@functools.cache
def _families_with(lacking: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Choose families that have these characters, and give the characters that none has."""
    families = []
    for font in _installed_fonts() if lacking else ():
        if lacking & _characters(font.fname):
            families.append(font.name)
            lacking -= _characters(font.fname)
            if not lacking:
                break
    return families, lacking


@functools.cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """List the upright fonts, with the regular sans-serif ones first."""
    manager = font_manager.fontManager
    # matplotlib keeps its list between runs, and so misses a font that was installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError):  # It cannot draw bitmap fonts.
            manager.addfont(path)
    # The Last Resort font has a box for every character.
    fonts = [font for font in manager.ttflist if "lastresort" not in _squeezed(font.name)]
    fonts.sort(key=lambda font: (font.weight != 400, "sans" not in _squeezed(font.name), font.name))
    return [font for font in fonts if font.style == "normal"]


def _squeezed(name: str) -> str:
    return name.lower().replace(" ", "")


@functools.lru_cache(maxsize=64)
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except OSError:  # It was removed after matplotlib made its list.
        return frozenset()
