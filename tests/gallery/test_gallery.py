import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import t
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import skgaze as sg
from skgaze.containers import as_trials
from skgaze.datasets import simulate_observers
from skgaze.exceptions import DataWarning

# The saccade model sums 200 terms in single precision, in an order that depends on the batch.
SINGLE = 200 * np.finfo(np.float32).eps


def labelled(recordings):
    return recordings, recordings.metadata["observer"].to_numpy()


@pytest.fixture(scope="module")
def people():
    return simulate_observers(20, 6, n_sessions=2, random_state=0)


@pytest.fixture(scope="module")
def trained(people):
    embedding = sg.make_saccade_pipeline()
    embedding.set_params(pool__estimator__discriminant__n_components=200)
    return sg.Gallery(embedding).fit(*labelled(people.query("observer < 'sim10'")))


@pytest.fixture(scope="module")
def newcomers(people):
    return people.query("observer >= 'sim10' and session == 'day0'")


@pytest.fixture(scope="module")
def probes(people):
    return sg.make_trials(people.query("observer >= 'sim10' and session == 'day1'"), n_blocks=2)


@pytest.fixture
def gallery(trained, newcomers):
    return copy.deepcopy(trained).remove().enrol(*labelled(newcomers))


def test_people_enrolled_on_one_simulated_day_are_found_on_another(gallery, trained, probes):
    X, y = probes
    assert gallery.score(X, y) >= 0.9
    assert_array_equal(gallery.embedding_.transform(X), trained.embedding_.transform(X))


def test_ranks_claims_and_decisions_agree(gallery, probes):
    X, y = probes
    scores, ranked = gallery.decision_function(X), gallery.rank(X, k=3)
    assert_array_equal(ranked.xs(1, level="rank")["observer"], gallery.predict(X))
    assert_allclose(ranked["score"].to_numpy().reshape(-1, 3), -np.sort(-scores)[:, :3])
    assert_allclose(gallery.score_claims(X, y), scores[y[:, None] == gallery.classes_])
    assert_allclose(gallery.score_claims(X, "sim12"), scores[:, 2])


def test_a_score_does_not_depend_on_who_else_is_enrolled(gallery, probes):
    X, _ = probes
    scores = gallery.decision_function(X)
    gallery.remove(gallery.classes_[2:])
    assert_allclose(gallery.decision_function(X), (scores[:, 1] - scores[:, 0]) / 2)
    assert_allclose(gallery.remove("sim11").score_claims(X, "sim10"), scores[:, 0])


def test_a_template_counts_each_recording_once_and_can_be_replaced(gallery, newcomers):
    before = dict(gallery.templates_)
    gallery.enrol(*sg.make_trials(newcomers, 2, 15, disjoint=None, random_state=0))
    assert_allclose(list(gallery.templates_.values()), list(before.values()), atol=SINGLE)
    gallery.enrol(newcomers.query("observer == 'sim11'"), ["sim10"] * 6)
    assert_allclose(gallery.templates_["sim10"], before["sim11"], atol=SINGLE)


def test_a_frozen_embedding_is_not_trained_again(trained, newcomers, probes):
    gallery = sg.Gallery(FrozenEstimator(trained.embedding_)).fit(*labelled(newcomers))
    assert gallery.embedding_.estimator is trained.embedding_
    assert gallery.score(*probes) >= 0.9


def test_without_a_saccade_nobody_is_accepted_or_enrolled(gallery, probes, newcomers):
    gallery.set_params(false_accept_rate=0.99).calibrate(*probes)
    lost = newcomers[:1].replace(positions=np.full((newcomers.n_samples[0], 2), np.nan))
    with pytest.warns(DataWarning):
        assert (gallery.verify(lost, "sim10")[0], gallery.identify(lost)[0]) == (False, None)
    with pytest.warns(DataWarning), pytest.raises(ValueError, match="ann hold no saccade"):
        gallery.enrol(lost, ["ann"])


def test_training_people_are_known_after_removal_by_name_and_by_gaze(gallery, people, tmp_path):
    gallery.save(tmp_path / "gallery")
    assert b"sim00" not in (tmp_path / "gallery").read_bytes()
    loaded, others = sg.Gallery.load(tmp_path / "gallery"), people[-2:]
    assert loaded.was_trained_on(others, ["sim00", "sim19"]).tolist() == [True, False]
    with pytest.raises(ValueError, match="trained on renamed"):
        loaded.calibrate(people[:3], "renamed")


def test_bad_use_names_the_fix(gallery, probes):
    X, y = probes
    with pytest.raises(NotFittedError, match="Call 'fit'"):
        sg.Gallery().enrol(X, y)
    with pytest.raises(NotFittedError, match="Call calibrate"):
        gallery.verify(X, y)
    with pytest.warns(DataWarning, match="about 99 people.*extrapolated. Calibrate on more"):
        gallery.calibrate(X, y).identify(X)
    with pytest.raises(ValueError, match="Not enrolled: ann"):
        gallery.score_claims(X, "ann")
    with pytest.raises(ValueError, match="2 labels for 20 trials"):
        gallery.score_claims(X, y[:2])
    with pytest.raises(TypeError, match="all text or all numbers"):
        gallery.enrol(X[:1], [1])
    for rate in (1, np.nan):
        with pytest.raises(ValueError, match="false_accept_rate"):
            gallery.set_params(false_accept_rate=rate).threshold()
    with pytest.raises(ValueError, match="Nobody is enrolled"):
        gallery.remove().predict(X)
    with pytest.raises(TypeError, match="transform method"):
        sg.Gallery(sg.make_gpd_pipeline()).fit(X, y)


class Samples(BaseEstimator):
    """Reads a one-recording trial's samples as its vector, so that probes are cheap."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return as_trials(X).recordings.positions.reshape(len(X), -1)


@pytest.mark.parametrize("impostors_are_enrolled", [False, True])
def test_false_accepts_meet_the_rate_per_claim_and_per_search(impostors_are_enrolled):
    rng, names, rates = np.random.default_rng(0), np.arange(600) % 20, []
    for _ in range(10):  # One calibration on twenty people misses the rate by about 0.02.
        cohort, enrolled, strangers, known = (
            rng.normal(size=(n, 20, 2)) for n in (30, 20, 600, 600)
        )
        gallery = sg.Gallery(Samples(), false_accept_rate=0.05).fit(cohort, -1 - np.arange(30))
        gallery.remove().enrol(enrolled, np.arange(20))
        if impostors_are_enrolled:  # They score high, against their own templates alone.
            known += enrolled[names]
        gallery.calibrate(known, names + (0 if impostors_are_enrolled else 100))
        named = [name is not None for name in gallery.identify(strangers)]
        rates.append([gallery.verify(strangers, names).mean(), np.mean(named)])

    assert np.mean(rates, axis=0) == pytest.approx([0.05, 0.05], abs=0.017)
    # One claim's threshold would let most strangers in, as they get twenty tries.
    assert (gallery.decision_function(strangers).max(axis=1) > gallery.threshold()).mean() > 0.5
    assert gallery.identify(enrolled + rng.normal(0, 0.1, enrolled.shape)).tolist() == list(
        range(20)
    )

    crowded = gallery.threshold("search")
    assert gallery.remove(np.arange(5, 20)).threshold("search") < crowded


def test_false_accepts_of_held_out_simulated_people_are_near_the_rate(gallery):
    others = simulate_observers(400, 1, random_state=1)
    X, y = labelled(others)
    scores = gallery.calibrate(X[:200], y[:200]).decision_function(X[200:])
    # Between these rates lie the scores that were lowered to 1, which no threshold divides.
    for rate, tolerance in ((0.02, 0.01), (0.2, 0.035)):
        accepted = scores > gallery.set_params(false_accept_rate=rate).threshold("claim")
        assert accepted.mean() == pytest.approx(rate, abs=tolerance)
    assert (scores > gallery.set_params(false_accept_rate=0.1).threshold("claim")).mean() <= 0.1
    named = [name is not None for name in gallery.identify(X[200:])]
    assert np.mean(named) == pytest.approx(0.1, abs=0.07)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("withdrawn", [[], ["0"]])
def test_guests_whose_setup_no_calibration_holds_never_lower_the_threshold(gallery, withdrawn):
    visitors = simulate_observers(60, 1, random_state=1)
    gallery.set_params(false_accept_rate=0.02).calibrate(visitors, list(map(str, range(60))))
    before, guests = gallery.threshold(), simulate_observers(10, 6, random_state=2)
    gallery.remove(withdrawn).enrol(*labelled(sg.Resampler(60).transform(guests)))
    assert gallery.threshold() >= max(before, t.isf(0.02, *np.roll(gallery.calibrator_.tail, 1)))


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_a_training_setup_of_version_0_2_vouches_for_no_new_template(gallery):
    gallery = gallery.remove()
    gallery.scorer_.home_[:, 5:] = np.nan
    gaze = simulate_observers(24, 6, random_state=1).to_unit("deg")
    X, y = sg.make_trials(gaze.replace(positions=-gaze.positions[:, ::-1]), disjoint=None)
    gallery.enrol(X[:4], y[:4])
    assert gallery._judge().matcher.sites[0].is_strict
    assert (
        np.mean(gallery.score_all(X[4:]) > t.isf(0.01, *np.roll(gallery.calibrator_.tail, 1)))
        <= 0.03
    )
