import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import skgaze as sg
from skgaze.cli import main

SCREEN = ["--screen", "1280x1024", "--screen-mm", "380x300", "--distance-mm", "600"]


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = sg.datasets.simulate_observers(2, 2, random_state=0).to_frame()
    frame = frame[["observer", "stimulus", "time", "x", "y"]].astype({"observer": str})
    frame.loc[300:330, ["x", "y"]] = None
    frame.replace(frame["observer"][0], "=1+1").to_parquet("gaze.parquet")
    return lambda *options: CliRunner().invoke(main, ["events", "gaze.parquet", *SCREEN, *options])


def test_all_three_formats_hold_the_event_table(invoke):
    expected = sg.event_table(sg.read("gaze.parquet", screen=sg.Screen(1280, 1024, 380, 300, 600)))
    for name in ("e.csv", "e.parquet", "e.TSV"):
        result = invoke("--output", name)
        assert result.exit_code == 0, result.output
    assert f"{(expected['event'] == 'saccade').sum()} saccades: median" in result.stdout
    csv, parquet = pd.read_csv("e.csv"), pd.read_parquet("e.parquet")
    for table in (csv, parquet):
        assert table.columns.tolist() == expected.columns.tolist()
        assert_allclose(table.select_dtypes("number"), expected.select_dtypes("number"))
    bids = pd.read_csv("e.TSV", sep="\t", keep_default_na=False)
    assert bids.columns[:3].tolist() == ["onset", "duration", "trial_type"]
    assert_allclose(bids.iloc[:, :2] * 1000, expected[["onset_ms", "duration_ms"]], atol=1e-5)
    assert set(bids.query("trial_type == 'blink'")["amplitude"]) == {"n/a"}
    assert [table["observer"][0] for table in (csv, bids, parquet)] == ["'=1+1", "'=1+1", "=1+1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "e.xlsx"], "must end in .csv, .parquet, .tsv"),
        (["--output", "old.csv"], "--overwrite"),
        (["--output", "gaze.parquet", "--overwrite"], "would replace the samples"),
        (["--output", "old.csv", "--overwrite", "--detector", "labels"], "needs event labels"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(invoke, tmp_path, options, message):
    (tmp_path / "old.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = invoke(*options)
    assert isinstance(result.exception, SystemExit)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
