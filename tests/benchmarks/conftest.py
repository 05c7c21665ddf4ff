"""After the run, print each benchmark against its group's peer or baseline."""

import warnings
from collections import defaultdict

import pytest

from skgaze.exceptions import DataWarning

_groups = defaultdict(list)


@pytest.fixture(autouse=True)
def _record(request, benchmark):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        yield
    if benchmark.stats:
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
