import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from skgaze import plots
from skgaze.plots import _style

NAMES = ["王", "さ"]


@pytest.fixture(autouse=True)
def only_matplotlibs_fonts(monkeypatch):
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)


def write_font(path, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder([".notdef", "triangle"])
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(dict.fromkeys([".notdef", "triangle"], pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "triangle"], (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Microsoft YaHei", "styleName": "Regular"})
    font.setupOS2(usWeightClass=400)
    font.setupPost()
    font.save(path)
    return str(path)


def plot_names(names, ax):
    ax.plot([0, 1], label=names[0])
    ax.set_xticks([0, 1], names)
    ax.set_title(names[1])
    return _style.finished(ax, legend=True)


def messages_from_drawing(names):
    figure, (ax,) = plots.new_figure(size=(2, 2))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        plot_names(names, ax)
        figure.savefig(io.BytesIO(), format="png")
    assert [label.get_text() for label in ax.get_xticklabels()] == names
    return [str(w.message) for w in caught if issubclass(w.category, UserWarning)]


def test_an_installed_font_draws_the_names(tmp_path):
    font_manager.fontManager.addfont(write_font(tmp_path / "triangles.ttf", NAMES))
    assert messages_from_drawing(NAMES) == []


def test_without_a_font_each_missing_character_is_named():
    messages = " ".join(messages_from_drawing(NAMES))
    assert all(f"Glyph {ord(name)} " in messages for name in NAMES)


def test_names_that_the_usual_font_has_need_nothing(caplog):
    assert messages_from_drawing(["Åsa", "Жанна"]) == []
    assert caplog.messages == []
