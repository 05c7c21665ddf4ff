"""The Python in the README and the manual runs, and the reference is complete."""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- needs your files -->\n)^```python\n(.*?)^```", re.M | re.S)
PUBLIC = ["", ".datasets", ".evaluation", ".exceptions", ".plots", ".readers", ".reports"]
PUBLIC += [".study", ".testing"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_code_runs(page, tmp_path):
    """Run a page's blocks in order, as one script."""
    (tmp_path / "page.py").write_text("\n".join(BLOCK.findall(page.read_text())))
    assert subprocess.run([sys.executable, "page.py"], cwd=tmp_path).returncode == 0


def test_the_reference_lists_exactly_the_public_names():
    """Compare api.rst with each namespace's __all__."""
    listed = set(re.findall(r"^   ~?(skgaze\.[\w.]+)$", (DOCS / "api.rst").read_text(), re.M))
    modules = [import_module(f"skgaze{name}") for name in PUBLIC]
    assert listed == {
        f"{module.__name__}.{name}"
        for module in modules
        for name in module.__all__
        if not inspect.ismodule(getattr(module, name))
    }
