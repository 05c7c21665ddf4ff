"""Run snippets against the release and this tree, and print the ratios after the run."""

import io
import json
import os
import subprocess
import sys
import tarfile
import textwrap
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

from skgaze.exceptions import DataWarning

RELEASE = "c8d64cd"
ROOT = Path(__file__).resolve().parents[2]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_BEFORE = "import sys\nresult = {}\n"
# ru_maxrss starts from the parent's size, so Linux's own figure for this program comes first.
_AFTER = """
import json as _json, pathlib as _pathlib, re as _re, resource as _resource, time as _time
_status = _pathlib.Path("/proc/self/status")
_peak = _re.search(r"VmHWM:\\s*(\\d+)", _status.read_text()) if _status.exists() else None
_peak = int(_peak[1]) if _peak else _resource.getrusage(_resource.RUSAGE_SELF).ru_maxrss
_peak *= 1 if sys.platform == "darwin" else 1024
print()
print(_json.dumps({"cpu_s": _time.process_time(), "peak_mb": _peak / 1e6} | result, default=float))
"""

_groups = defaultdict(list)


@dataclass(frozen=True)
class Version:
    """A folder that holds the package ``skgaze``."""

    folder: Path

    def run(self, snippet, *arguments, timeout=None):
        """Run Python source in a new process on one thread, with `arguments` in ``sys.argv[1:]``.

        Returns the dict ``result`` that the snippet fills, with the process's ``cpu_s`` and
        ``peak_mb``.
        """
        source = _BEFORE + textwrap.dedent(snippet) + _AFTER
        done = subprocess.run(
            [sys.executable, "-P", "-c", source, *map(str, arguments)],
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def current():
    return Version(ROOT)


@pytest.fixture(scope="session")
def released():
    """Unpack the release from git's history under build/, where its compiled kernels last."""
    folder = ROOT / "build" / RELEASE
    if not (folder / "complete").exists():
        command = ["git", "-C", ROOT, "archive", RELEASE, "skgaze"]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)
            files.extractall(folder)
        (folder / "complete").touch()
    return Version(folder)


@pytest.fixture
def report():
    """List a time that the test measured itself. Others are compared with a ``peer=True``."""

    def add(group, name, seconds, **info):
        _groups[group].append((name, seconds, info))

    return add


@pytest.fixture(autouse=True)
def _record(request):
    timed = "benchmark" in request.fixturenames
    benchmark = request.getfixturevalue("benchmark") if timed else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        yield
    if timed and benchmark.stats:
        info = benchmark.extra_info
        seconds = info.get("seconds", benchmark.stats["median"]) / info.get("items", 1)
        _groups[benchmark.group].append((request.node.name, seconds, info))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios of medians, per item")
    for group, rows in _groups.items():
        terminalreporter.write_line(f"\n{group}", bold=True)
        for name, seconds, info in rows:
            notes = [f"peak {info['peak_mb']:,.0f} MB"] if "peak_mb" in info else []
            for other, theirs, role in rows:
                if role.get("peer") and not info.get("peer"):
                    notes.append(f"{theirs / seconds:,.1f} times as fast as {other}")
                if role.get("baseline") and other != name:
                    notes.append(f"{seconds / theirs:.2f} times the time of {other}")
            terminalreporter.write_line(f"  {name:58}{seconds * 1e3:12,.4f} ms  {'; '.join(notes)}")
