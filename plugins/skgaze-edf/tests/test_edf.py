"""The real recordings here are those that eyelinkio installs for its own tests."""

from pathlib import Path

import eyelinkio
import numpy as np
import pytest

import skgaze as sg

DATA = Path(eyelinkio.__file__).parent / "tests" / "data"

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def test_keeps_the_contract():
    sg.testing.check_reader("edf", DATA / "test_raw.edf")


def test_gives_the_samples_of_eyelinkio_on_the_trackers_clock(capfd):
    recordings = sg.read(DATA / "test_raw.edf")
    assert capfd.readouterr().out == ""
    reference = eyelinkio.read_edf(DATA / "test_raw.edf")
    np.testing.assert_allclose(recordings.positions, reference["samples"][:2].T, atol=0.051)
    assert recordings.screen == sg.Screen(*reference["info"]["screen_coords"].tolist())
    assert set(recordings.sampling_rates) == {1000}
    assert set(recordings.metadata["eye"]) == {"left"}
    assert np.diff(recordings.time).max() > 1000  # A pause, which eyelinkio's times leave out.
    labels = recordings.to_frame()["label"]
    onsets = (labels == "fixation") & (labels.shift() != "fixation")
    assert onsets.sum() == len(reference["discrete"]["fixations"])


def test_gives_the_chosen_eye_of_a_binocular_file():
    recordings = sg.read(DATA / "test_raw_binocular.edf", eye="right")
    reference = eyelinkio.read_edf(DATA / "test_raw_binocular.edf")
    rows = [reference["info"]["sample_fields"].index(f"{axis}pos_right") for axis in "xy"]
    np.testing.assert_allclose(recordings.positions, reference["samples"][rows].T, atol=0.051)


def test_a_damaged_file_is_refused_by_name(tmp_path):
    path = tmp_path / "p\u00e4r.edf"
    path.write_bytes((DATA / "test_raw.edf").read_bytes()[:100])
    with pytest.raises(ValueError, match=r"r\.edf: SR Research's library cannot read it"):
        sg.read(path)
