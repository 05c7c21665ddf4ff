"""Tuning on a lab's own people. Where the outcome matters, given weights stand in for training."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import skgaze as sg
from skgaze.evaluation import equal_error_rate
from skgaze.exceptions import DataWarning
from skgaze.gallery import _tuning

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")

SHIPPED = sg.VelocityNetwork().fit(None).weights_
# These weights see only chance patterns.
SPOILT = {name: np.random.default_rng(0).permuted(array) for name, array in SHIPPED.items()}


def names(recordings):
    return recordings.metadata["observer"].to_numpy()


def weights_of(gallery):
    return gallery.embedders_[-1].transformer_.weights_["projection"]


@pytest.fixture(scope="module")
def lab():
    """Twelve simulated people at 30 Hz, with three recordings of 20 s on each of two days."""
    settings = {"n_sessions": 2, "duration_ms": 20_500, "sampling_rate": 30, "random_state": 0}
    return sg.datasets.simulate_observers(12, 3, **settings).to_unit("deg")


@pytest.fixture
def training(monkeypatch):
    """Make training give ``training.weights``, and note whom it saw."""
    training = SimpleNamespace(weights=SHIPPED)

    def trained(network, start, trials, y):
        training.people, training.n_steps = set(y), network.n_steps
        return training.weights, []

    monkeypatch.setattr(sg.VelocityNetwork, "_trained", trained)
    monkeypatch.setattr("skgaze.gallery._tuning.check_can_train", lambda device: None)
    return training


def test_better_weights_are_kept_and_the_reported_eers_are_the_held_out_peoples(
    lab, training, capsys, tmp_path
):
    start = sg.Gallery.pretrained()._with_network(SPOILT)
    tuned = start.fine_tune(lab, names(lab))
    held_out = lab[~np.isin(names(lab), list(training.people))]
    assert (len(training.people), len(set(names(held_out)))) == (8, 4)
    assert_array_equal(tuned.was_trained_on(lab, names(lab)), ~np.isin(names(lab), names(held_out)))
    assert_array_equal(weights_of(tuned), SHIPPED["projection"])
    assert_array_equal(weights_of(start), SPOILT["projection"])
    assert len(tuned.classes_) == 0
    assert tuned.adapt_from == sg.Gallery.pretrained().adapt_from

    first, later = held_out.query("session == 'day0'"), held_out.query("session == 'day1'")
    printed = capsys.readouterr().out
    tuned.save(tmp_path / "tuned.gallery")
    for gallery, when in (start, "before"), (sg.Gallery.load(tmp_path / "tuned.gallery"), "after"):
        scores = gallery.enrol(first, names(first)).score_all(later)
        eer = equal_error_rate(names(later), scores)
        assert tuned.tuning_[f"eer_{when}"] == pytest.approx(eer)
        assert f"{eer:.1%} {when}" in printed


def test_its_training_people_are_still_known_after_a_clone_and_a_fit(lab, training):
    tuned = sg.Gallery.pretrained()._with_network(SPOILT).fine_tune(lab, names(lab), verbose=False)
    for gallery in clone(clone(tuned)), tuned:
        known = gallery.fit(lab[:1], "ann").was_trained_on(lab, names(lab))
        assert set(names(lab)[known]) == training.people


def test_a_gain_in_the_last_digits_is_none(lab, training, monkeypatch):
    eers, measure = iter([0.125, 0.125 - 1e-16]), _tuning._errors
    monkeypatch.setattr(_tuning, "_errors", lambda *both: measure(*both)._replace(eer=next(eers)))
    assert not sg.Gallery.pretrained().fine_tune(lab, names(lab), verbose=False).tuning_["helped"]


def test_worse_weights_are_not_kept(lab, training):
    training.weights = SPOILT
    with pytest.warns(DataWarning, match="Tuning did not help"):
        tuned = sg.Gallery.pretrained().fine_tune(lab, names(lab), verbose=False)
    assert_array_equal(weights_of(tuned), SHIPPED["projection"])
    assert not tuned.tuning_["helped"]
    assert not tuned.was_trained_on(lab, names(lab)).any()


def test_a_gain_under_shuffled_names_is_not_believed(lab, training):
    y, reports = np.random.default_rng(0).permutation(names(lab)), []
    for start, training.weights in (SHIPPED, SPOILT), (SPOILT, SHIPPED):
        with pytest.warns(DataWarning, match="can test neither"):
            tuned = sg.Gallery.pretrained()._with_network(start).fine_tune(lab, y)
        assert_array_equal(weights_of(tuned), start["projection"])
        reports.append(tuned.tuning_)
    assert any(report["eer_after"] < report["eer_before"] for report in reports)


def test_thresholds_that_let_held_out_impostors_in_are_raised(lab, training, monkeypatch):
    lenient = sg.Gallery.pretrained()
    monkeypatch.setattr(lenient.calibrator_, "tail", (-3, 1, 100))
    tuned = lenient.fine_tune(lab, names(lab))
    assert tuned.tuning_["false_accepts"] > 0.05
    assert len(tuned.classes_) == 0
    before, after = (one.enrol(lab[:1], "new").threshold() for one in (lenient, tuned))
    assert after > before + 0.1


def test_one_recording_each_will_do_and_someone_without_gaze_is_not_held_out(lab, training):
    single = lab.query("session == 'day0' and stimulus == 'image0'")
    sg.Gallery.pretrained().fine_tune(single, names(single), n_steps=7)
    assert training.n_steps == 7
    absent = min(set(names(single)) - training.people)
    lost = (names(single) == absent).repeat(single.n_samples)
    single = single.replace(positions=np.where(lost[:, None], np.nan, single.positions))
    assert sg.Gallery.pretrained().fine_tune(single, names(single)).tuning_["n_held_out"] == 4
    assert absent in training.people


def test_what_cannot_be_tuned_is_refused_before_training(lab, training):
    few = lab.query("observer < 'sim04'")
    with pytest.raises(ValueError, match="at least 5 people"):
        sg.Gallery.pretrained().fine_tune(few, names(few))
    with pytest.raises(ValueError, match="no network to tune"):
        sg.Gallery.pretrained("saccades").fine_tune(lab, names(lab))
    with pytest.raises(ValueError, match="n_steps"):
        sg.Gallery.pretrained().fine_tune(lab, names(lab), n_steps=0)
    with pytest.raises(ValueError, match="whom the gallery was not trained on"):
        sg.Gallery.pretrained()._trained_on(lab, names(lab)).fine_tune(lab, names(lab))
    assert not hasattr(training, "people")


def test_it_trains_from_a_store_as_from_memory(lab, tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr("skgaze.models.network._training._BATCHES", [(8, 1)])
    monkeypatch.setattr("skgaze.models.network._training._MOST_HELD", 15_000)
    lab[::3].to_frame().to_parquet(tmp_path / "lab.parquet")
    stored = sg.read(tmp_path / "lab.parquet", unit="deg", store=tmp_path / "store")
    tuned = sg.Gallery.pretrained().fine_tune(stored, names(stored), n_steps=3)
    assert tuned.tuning_["n_trained"] == 8
    assert "3/3" in capsys.readouterr().err
    from_disk, from_memory = (
        sg.VelocityNetwork(n_steps=5).fit(gaze, names(gaze)).loss_curve_
        for gaze in (stored, stored.load())
    )
    assert from_disk == from_memory
    with pytest.raises(ValueError, match="cannot train on device='nowhere'"):
        sg.Gallery.pretrained().fine_tune(lab, names(lab), device="nowhere")
