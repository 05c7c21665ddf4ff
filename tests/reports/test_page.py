import base64
import re
from html import unescape

import numpy as np
import pandas as pd

from skgaze.plots import new_figure
from skgaze.reports import Page

MARKUP = '<b>x</b> & "y"'


def test_text_stays_text_everywhere():
    page = Page(MARKUP)
    for add in (page.heading, page.paragraph, page.warning):
        add(MARKUP)
    page.table(pd.DataFrame({MARKUP: [MARKUP]}), MARKUP)
    page.figure(b"png", MARKUP)
    html = page.render()
    assert "<b>" not in html
    assert '"y"' not in html
    assert unescape(html).count(MARKUP) == 11


def test_cells_are_formatted_by_type_and_column():
    page = Page("Cells")
    table = pd.DataFrame({"name": ["001"], "n": 12345, "rate": 0.5, "x": 1 / 3, "gap": np.nan})
    page.table(table.assign(done=True), formats={"rate": ".1%"})
    cells = re.findall(r"<td.*?>(.*?)</td>", page.render())
    assert cells == ["001", "12,345", "50.0%", "0.333", "\N{EN DASH}", "yes"]


def test_a_figure_is_embedded_and_nothing_is_linked():
    page = Page("Figure")
    page.figure(new_figure(size=(1, 1))[0], "Empty")
    (source,) = re.findall(r'(?:src|href)="(.*?)"', page.render())
    assert base64.b64decode(source.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
