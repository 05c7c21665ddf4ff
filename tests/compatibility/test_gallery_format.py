"""A gallery's file of any format opens whole, and an old one accepts nobody at a guess."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.gallery import Addition, Probes
from skgaze.gallery._file import VERSION

HERE = Path(__file__).parent
MAKER = runpy.run_path(str(HERE / "gallery_format.py"))
pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def stored(version):
    folder = HERE / f"gallery-format-{version}"
    probes = MAKER["as_probes"](np.load(folder / "probes.npy"))
    answers = json.loads((folder / "answers.json").read_text())
    return sg.Gallery.load(folder / "people.gallery"), probes, answers


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_gallery_keeps_its_people_and_ranks_them_as_it_did(version, tmp_path):
    gallery, probes, answers = stored(version)
    gallery.save(tmp_path / "again")
    for opened in (gallery, sg.Gallery.load(tmp_path / "again")):
        assert opened.classes_.tolist() == answers["names"]
        assert list(opened.evidence_.values()) == answers["evidence"]
        assert len(opened.calibration_[0]) > 10
        scores = opened.set_params(adapt_from=2).score_all(probes)
        before = np.reshape(answers["scores, adapting from 2"], scores.shape)
        assert scores.argmax(axis=1).tolist() == before.argmax(axis=1).tolist()


def test_the_current_format_gives_its_answers():
    gallery, probes, answers = stored(VERSION)
    assert gallery.additions()["update"].tolist() == answers["updates"]
    assert gallery.threshold() == pytest.approx(answers["threshold"], abs=1e-3)
    assert_allclose(
        gallery.score_all(probes).ravel(), answers["scores, adapting from 2"], atol=1e-3
    )


@pytest.mark.parametrize("remedy", ["enrol", "calibrate"])
def test_few_templates_without_a_setup_accept_nobody_until_a_remedy(remedy):
    gallery = sg.Gallery.load(HERE / "c8d64cd" / "pretrained.gallery")
    people = sg.datasets.simulate_observers(4, 2, duration_ms=10_000, random_state=5)
    gallery.set_params(false_accept_rate=0.999)  # So that any score would pass.
    with pytest.warns(DataWarning, match="sim0 is from skgaze 0.1.*accepts nobody"):
        assert set(gallery.decide(people, "sim0")["reason"]) == {"template too old"}
    getattr(gallery, remedy)(people[:4], ["sim0"] * 4 if remedy == "enrol" else list("aabb"))
    assert set(gallery.decide(people[4:], "sim0")["reason"]) <= {None, "no match"}


def test_templates_without_a_setup_accept_no_probe_from_a_poor_tracker_until_calibrated():
    gaze = sg.datasets.simulate_observers(8, 2, duration_ms=10_000, random_state=5).to_unit("deg")
    y, gallery = gaze.metadata["observer"], sg.Gallery.load(HERE / "c8d64cd" / "pretrained.gallery")
    people = {
        name: (Addition(Probes.without_setups(addition.whole.views)),)
        for name, addition in gallery._additions_of(gaze[::2], y[::2]).items()
    }
    gallery._holding(gallery._state.with_people(people)).set_params(false_accept_rate=0.999)
    slow = sg.Resampler(60).transform(gaze[1::2])
    assert set(gallery.decide(gaze[1::2], "sim0")["reason"]) == {None}
    with pytest.warns(DataWarning, match="sim0 is from skgaze 0.1.*or you calibrate"):
        assert set(gallery.decide(slow, "sim0")["reason"]) == {"template too old"}
    gallery.calibrate(gaze[1::2], y[1::2])  # That vouches only for its own tracker.
    with pytest.warns(DataWarning, match="calibrate on this set-up"):
        assert set(gallery.decide(slow, "sim0")["reason"]) == {"template too old"}
    gallery.calibrate(slow, y[1::2])
    assert "template too old" not in set(gallery.decide(slow, "sim0")["reason"])
