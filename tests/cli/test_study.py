import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze.cli import main
from skgaze.study import Plan


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, ["study", *arguments])


@pytest.fixture
def table(tmp_path):
    recordings = sg.datasets.simulate_observers(3, 2, random_state=0)
    recordings.to_frame().to_parquet(tmp_path / "gaze.parquet")
    return "gaze.parquet"


def test_a_file_and_then_its_fits_give_the_same_results(invoke, table, tmp_path, monkeypatch):
    monkeypatch.setattr("skgaze.plots.image_bytes", lambda figure, kind: b"")  # Slow.
    first = invoke(table, "--quick", "--seed", "3")
    assert first.exit_code == 0, first.output
    assert "hyperbolic metric is left out" in first.stderr
    assert "3 observers and 2 stimuli" in first.stdout
    report = (tmp_path / "study" / "report.html").read_text(encoding="utf-8")
    assert "judd" in report
    assert "Data: gaze.parquet. Seed: 3." in report

    second = invoke("--fits", "study/fits.csv", "--quick", "--seed", "3", "--output", "again")
    assert second.stdout.splitlines()[:-1] == first.stdout.splitlines()[:-1]
    for path in (tmp_path / "study").glob("*.csv"):
        assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()


def test_no_path_is_simulated_and_an_interruption_writes_nothing(invoke, tmp_path, monkeypatch):
    seen = {}

    def interrupted(data, plan, **options):
        seen.update(plan=plan, datasets=set(data.metadata["dataset"]))
        raise KeyboardInterrupt

    monkeypatch.setattr("skgaze.study.run_study", interrupted)
    assert invoke("--quick").exit_code == 1
    assert seen == {"plan": Plan.quick(), "datasets": {"simulated"}}
    assert not any(tmp_path.iterdir())


def test_an_earlier_study_stops_the_run_before_any_reading(invoke, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "r2.csv").write_text("earlier")
    result = invoke("missing.csv")
    assert result.exit_code == 1
    assert "--overwrite" in result.stderr
    assert (tmp_path / "study" / "r2.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fits", "gaze.parquet"], "--fits takes the place of PATH"),
        (["--metric", "taxi"], "Unknown metric 'taxi'"),
        (["--metric", "hyperbolic"], "needs a screen or a radius"),
        (["--radius", "-1"], "radius"),
        (["--output", "gaze.parquet"], "is a file, not a folder"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(invoke, table, arguments, message):
    result = invoke(table, "--quick", *arguments)
    assert isinstance(result.exception, SystemExit)
    assert message in result.stderr
