"""The cache of compiled kernels follows everything that is compiled into them."""

import errno
import importlib
import sys

import pytest

SOURCES = {
    "__init__": "",
    "limits": "import numpy as np\nOFFSET = 100\nTABLE = np.array([1000])",
    "inner": "from skgaze._compiled import kernel\n@kernel\ndef scale(x):\n    return 2 * x",
    "middle": (
        "from skgaze._compiled import kernel\nfrom .inner import scale\n"
        "@kernel\ndef middle(x):\n    return scale(x)\ndef unrelated():\n    return 1"
    ),
    "outer": (
        "from skgaze._compiled import kernel\nfrom . import limits\nfrom .limits import OFFSET\n"
        "from .middle import middle\n@kernel\ndef outer(x):\n    return later(x) + OFFSET\n"
        "@kernel\ndef later(x):\n    return middle(x) + limits.TABLE[0]"
    ),
}


@pytest.fixture
def run_after(tmp_path, monkeypatch):
    """Edit a file of a small package, import it anew, and give the result and the cache's hits."""
    folder = tmp_path / "kernels"
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(name=None, old="", new=""):
        if name:
            (folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))
        outer = importlib.import_module("kernels.outer").outer
        result = outer(1), sum(outer.stats.cache_hits.values())
        for module in [module for module in sys.modules if module.split(".")[0] == "kernels"]:
            del sys.modules[module]
        return result

    return run


def test_a_kernel_is_compiled_again_exactly_when_something_that_it_uses_changes(run_after):
    assert run_after() == (1102, 0)
    assert run_after() == (1102, 1)
    assert run_after("middle", "return 1", "return 22") == (1102, 1)
    assert run_after("inner", "2 * x", "3 * x") == (1103, 0)
    assert run_after("limits", "= 100", "= 200") == (1203, 0)
    assert run_after("limits", "[1000]", "[5000]") == (5103, 0)


def zeroed_machine_code(content):
    start = content.index(b"\x7fELF" if b"\x7fELF" in content else b"outer")
    return content[:start] + bytes(200) + content[start + 200 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda _: b""), ("nbc", lambda content: content[:99]), ("nbc", zeroed_machine_code)],
)
def test_a_damaged_cache_is_compiled_again_and_mended(run_after, tmp_path, suffix, damage):
    run_after()
    (victim,) = tmp_path.rglob(f"outer.outer*.{suffix}")
    victim.write_bytes(damage(victim.read_bytes()))
    assert [run_after(), run_after()] == [(1102, 0), (1102, 1)]


def test_a_kernel_runs_though_its_cache_finds_no_room(run_after, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert run_after() == (1102, 0)
