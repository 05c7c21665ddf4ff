"""The cost of ``skgaze identify`` on simulated crowds, each person with 12 recordings of 4 s."""

import pytest

SIMULATE = """
import skgaze as sg

recordings = sg.datasets.simulate_observers(int(sys.argv[2]), 12, random_state=0)
for start in range(0, len(recordings), 600):
    frame = recordings[start : start + 600].to_unit("deg").to_frame()
    frame[["observer", "stimulus", "time", "x", "y"]].to_parquet(f"{sys.argv[1]}/{start}.parquet")
"""

IDENTIFY = """
import json
from click.testing import CliRunner
from skgaze.cli import main

done = CliRunner().invoke(main, ["identify", sys.argv[1], "--unit", "deg", "--json"])
assert done.exit_code == 0, done.output
result = json.loads(done.stdout)
"""


@pytest.fixture(scope="module")
def crowd(current, tmp_path_factory):
    def write(n_people):
        path = tmp_path_factory.getbasetemp() / f"crowd{n_people}"
        if not path.exists():
            path.mkdir()
            current.run(SIMULATE, path, n_people)
        return path

    return write


def test_identify_with_300_and_1000_people(released, current, crowd, report):
    for code in (released, current):
        code.run(IDENTIFY, crowd(3))  # Compiles.
    for name, code, n_people, role in (
        ("released, 300 people", released, 300, {"peer": True}),
        ("300 people", current, 300, {"baseline": True}),
        ("1,000 people", current, 1000, {}),
    ):
        run = code.run(IDENTIFY, crowd(n_people))
        label = f"{name} (rank-1 {run['rank1']:.1%})"
        report("skgaze identify", label, run["cpu_s"], peak_mb=run["peak_mb"], **role)
        assert run["n_observers"] == n_people
        assert run["rank1"] > 0.3
