"""A gallery's file of any format opens whole, and an old one accepts nobody at a guess."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skgaze as sg
from skgaze import _migrations
from skgaze.exceptions import DataWarning
from skgaze.gallery import Addition, Calibration, Probes
from skgaze.gallery._file import VERSION

HERE = Path(__file__).parent
MAKER = runpy.run_path(str(HERE / "gallery_format.py"))
SLOWED = sg.Resampler(50).transform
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


@pytest.mark.parametrize(
    ("n_pairs", "correction", "is_raw"),
    [(12 * 10, [1, 0], True), (12 * 11, [1, 0], False), (12 * 11 - 11, [1.2, 0], False)],
    ids=["ten enrolled", "eleven enrolled", "eleven, who calibrated"],
)
def test_the_counts_of_an_old_calibration_tell_whether_it_was_adapted(n_pairs, correction, is_raw):
    kept = {"quantiles": [0] * 141, "spread": 1, "n_independent": 1, "n_people": 12}
    kept |= {"n_pairs": n_pairs, "correction": correction}
    (findings,) = _migrations._findings(kept, [sg.PrecomputedEmbedder()], adapt_from=11)
    assert findings.is_raw == is_raw
    assert findings.quantiles[40] == pytest.approx(0 if is_raw else 2.326, abs=1e-3)  # At 1%.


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
        assert set(gallery.decide(people, "sim0")["reason"]) == {"no safe threshold"}
    getattr(gallery, remedy)(people[:4], ["sim0"] * 4 if remedy == "enrol" else list("aabb"))
    assert set(gallery.decide(people[4:], "sim0")["reason"]) <= {None, "no match"}


def of_first_release(enrolment, calibration=None):
    """Give a gallery as 0.1 stored it, with no set-ups. Once calibrated, it trusted no constant."""
    gallery = sg.Gallery.load(HERE / "c8d64cd" / "pretrained.gallery")
    people = {
        name: (Addition(Probes.without_setups(addition.whole.views)),)
        for name, addition in gallery._additions_of(enrolment, names(enrolment)).items()
    }
    state = gallery._state.with_people(people)
    if calibration is not None:
        probes = Probes.without_setups(gallery._judge().embed(calibration).views)
        state.calibration = Calibration(probes, names(calibration))
        state.calibrator = sg.TailCalibrator()
    return gallery._holding(state)


def names(gaze):
    return gaze.metadata["observer"].to_numpy(str)


def is_refused(gallery, gaze):
    return gallery.decide(gaze, gallery.classes_[0])["reason"] == "no safe threshold"


@pytest.fixture(scope="module")
def readers(shared):
    """Two sessions of 22 people of BioEye, who read for a minute."""
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet").query("stimulus == 'TEX'")
    frame = frame[frame["observer"].astype(str) < "049"].astype({"observer": str})
    sessions = (frame[frame["session"] == session] for session in (1, 2))
    return [sg.Recordings.from_frame(rows, time="time_ms", unit="deg") for rows in sessions]


def test_an_old_calibration_vouches_for_a_poor_tracker_only_if_it_was_made_on_one(readers):
    first, later = readers
    assert is_refused(of_first_release(SLOWED(first[:8]), later[8:]), SLOWED(later[:8])).all()
    assert not is_refused(of_first_release(first[:8], later[8:]), later[:8]).any()
    for size, refused in ((8, False), (3, True)):
        gallery = of_first_release(SLOWED(first[:size]), SLOWED(later[8:]))
        assert set(is_refused(gallery, SLOWED(later[:8]))) == {refused}


def test_a_calibration_vouches_only_for_the_rates_that_it_holds(readers):
    (first, later), at = (
        readers,
        lambda rate, gaze: sg.Degrader(sampling_rate=rate, noise_deg=0.2, random_state=0).transform(
            gaze
        ),
    )
    gallery = of_first_release(at(60, first[:1])).calibrate(at(90, later[8:]), names(later[8:]))
    assert is_refused(gallery, at(60, later[:8])).all()
    assert not is_refused(gallery, at(90, later[:8])).any()


def test_a_newcomer_among_old_templates_ranks_first_and_raises_nobodys_threshold(readers):
    first, later = readers
    for row in range(15, 22):
        gallery = of_first_release(first[:15], later[:15]).set_params(false_accept_rate=0.05)
        before = gallery.threshold()
        gallery.enrol(first[[row]], names(first)[row])
        assert gallery.predict(later[[row]]) == names(first)[row]
        with pytest.warns(DataWarning, match="cannot lower the threshold"):
            found = gallery.decide(later[[0, row]], names(first)[[0, row]])
        assert found["threshold"].tolist() == [pytest.approx(before, abs=0.1), gallery.threshold()]
        assert before + 0.1 < gallery.threshold()


def test_old_templates_on_a_poor_tracker_do_not_lower_the_threshold_of_new_ones(readers):
    first, later = readers
    gallery = of_first_release(SLOWED(first[:8]), SLOWED(later[:8]))
    gallery.enrol(first[8:14], names(first[8:14])).calibrate(later[14:], names(later[14:]))
    found = gallery.decide(later[8:14], names(first[8:14]))["threshold"]
    assert found.min() >= sg.Gallery.pretrained().threshold()


@pytest.mark.parametrize("order", [1, -1])
def test_probes_from_another_tracker_do_not_calibrate_old_templates(readers, order):
    (first, later), (enrolled, probed) = readers, (SLOWED, lambda gaze: gaze)[::order]
    gallery = of_first_release(enrolled(first[:8]))
    with pytest.raises(ValueError, match="another tracker"):
        gallery.calibrate(probed(later[8:]), names(later[8:]))
    assert gallery.calibrate(enrolled(later[8:]), names(later[8:])).calibration_ is not None


def test_a_threshold_of_ones_own_decides_where_an_old_gallery_promises_no_rate(readers):
    gallery = of_first_release(SLOWED(readers[0][:8]))
    gallery._holding(replace(gallery._state, calibrator=sg.TailCalibrator()))
    assert gallery.verify(SLOWED(readers[1][:8]), gallery.classes_, threshold=-100).all()


def test_an_old_gallery_has_the_usual_threshold_once_its_people_are_enrolled_anew(readers):
    gallery = of_first_release(gaze := readers[0][:6]).enrol(gaze, names(gaze))
    assert gallery.threshold() == sg.Gallery.pretrained().threshold()


def test_templates_without_a_setup_accept_no_probe_from_a_poor_tracker_until_calibrated():
    gaze = sg.datasets.simulate_observers(8, 2, duration_ms=10_000, random_state=5).to_unit("deg")
    y, gallery = names(gaze), of_first_release(gaze[::2]).set_params(false_accept_rate=0.999)
    slow = sg.Resampler(60).transform(gaze[1::2])
    assert set(gallery.decide(gaze[1::2], "sim0")["reason"]) == {None}
    with pytest.warns(DataWarning, match="sim0 is from skgaze 0.1.*or you calibrate"):
        assert set(gallery.decide(slow, "sim0")["reason"]) == {"no safe threshold"}
    gallery.calibrate(gaze[1::2], y[1::2])  # That vouches only for its own tracker.
    with pytest.warns(DataWarning, match="calibrate on this set-up"):
        assert set(gallery.decide(slow, "sim0")["reason"]) == {"no safe threshold"}
    gallery = of_first_release(sg.Resampler(60).transform(gaze[::2])).calibrate(slow, y[1::2])
    assert "no safe threshold" not in set(gallery.decide(slow, "sim0")["reason"])
