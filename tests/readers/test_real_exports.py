"""Real exports, against facts that were counted without this library."""

import shutil

import numpy as np
import pandas as pd
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


@pytest.fixture
def _no_unexpected_warning():
    """Real files have their oddities."""


def assert_facts(path, facts):
    by_eye = facts.file.startswith(("eyelink", "bids"))
    recordings = sg.read(path, eye="left" if by_eye else "auto")
    positions = recordings.positions[np.argsort(recordings.time, kind="stable")]
    lost = np.isnan(positions[:, 0])
    assert (len(positions), lost.sum()) == (facts.samples, facts.lost), facts.file
    first = [float(value) for value in facts.first_valid_xy.split(",")]
    assert positions[~lost][0] == pytest.approx(first), facts.file
    assert recordings.sampling_rates == pytest.approx(facts.mean_rate_hz, rel=0.005), facts.file
    if count := facts.trials.split()[0].strip("no0"):
        assert len(recordings.query("stimulus != '(none)'")) == int(count), facts.file


@pytest.mark.parametrize("vendor", ["eyelink", "tobii", "smi", "gazepoint", "pupil", "bids/sub"])
def test_each_export_gives_its_facts(shared, vendor):
    expected = pd.read_csv(shared / "exports" / "expected.tsv", sep="\t")
    rows = list(expected[expected["file"].str.startswith(vendor)].itertuples())
    assert rows
    for facts in rows:
        assert_facts(shared / "exports" / facts.file, facts)


def test_the_contradictory_sidecar_is_refused_until_it_is_corrected(shared, tmp_path):
    expected = pd.read_csv(shared / "exports" / "expected.tsv", sep="\t")
    (facts,) = expected[expected["file"].str.startswith("bids/satf")].itertuples()
    path = shared / "exports" / facts.file
    with pytest.raises(ValueError, match="contradicts the data"):
        sg.read(path)
    (tmp_path / "physio.json").write_text(
        '{"Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil"]}'
    )
    assert_facts(shutil.copy(path, tmp_path), facts)


def test_the_tidy_datasets_need_no_option(shared, gazecom):
    recordings = sg.read(shared / "data" / "gazecom.parquet")
    np.testing.assert_array_equal(recordings.positions, gazecom.positions)
    np.testing.assert_array_equal(recordings.label_codes, gazecom.label_codes)
    hooge = sg.read(shared / "data" / "hooge2022.parquet", unit="deg")
    assert set(hooge.query("tracker == 'EL1000'").sampling_rates.round()) == {1000}
    with pytest.warns(DataWarning, match="look like fixations"):
        assert len(sg.read(shared / "data" / "mit1003_fixations.parquet").time) == 104_171
