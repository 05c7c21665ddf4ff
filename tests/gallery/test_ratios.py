"""Likelihood ratios, thresholds of the user's own, and calibration that blends."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import skgaze as sg
from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning
from skgaze.gallery._sites import Matcher


def test_ratios_are_laid_out_as_scores_and_shown_by_decide(office, second_day):
    X, y = second_day
    ratios = office.log_likelihood_ratios(X)
    own = y[:, None] == office.classes_
    assert ratios[own].min() > 0 > ratios[~own].mean()
    assert_allclose(office.decide(X, "sim2")["log_likelihood_ratio"], ratios[:, 2])


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_less_gaze_is_weaker_evidence_and_none_is_none(office, colleagues, second_day):
    gaze = colleagues.query("session == 'day1' and observer == 'sim4'")
    whole = office.log_likelihood_ratios(second_day[0][4:])
    glances = office.log_likelihood_ratios(sg.make_windows(gaze, 500))
    lost = gaze[:1].replace(positions=np.full((gaze.n_samples[0], 2), np.nan))
    assert not office.log_likelihood_ratios(lost).any()
    assert whole.mean() < glances.mean() < 0


def test_a_threshold_of_ones_own_replaces_the_rate(office, second_day):
    X, _ = second_day
    scores = office.score_claims(X, "sim0")
    for limit in scores:
        assert office.verify(X, "sim0", threshold=limit).tolist() == (scores >= limit).tolist()
    assert not any(office.identify(X, threshold=1000))
    with pytest.raises(ValueError, match="threshold"):
        office.verify(X, "sim0", threshold=np.nan)


def vouched(rng, n_people, **settings):
    calibrator = sg.TailCalibrator(**{"tail": (0.5, 2, 7), "lowest_rate": 0.001} | settings)
    people = rng.normal(size=(n_people, 40))
    gallery = sg.Gallery("precomputed", calibrator=calibrator)
    return gallery.enrol(people, np.arange(n_people)), people


def test_the_usual_thresholds_are_quantiles_of_students_t():
    gallery, _ = vouched(np.random.default_rng(0), 8)
    assert stats.t.sf(gallery.threshold(), 7, 0.5, 2) == pytest.approx(0.01)
    assert stats.t.cdf(gallery.threshold("search"), 7, 0.5, 2) ** 8 == pytest.approx(0.99)
    with pytest.warns(DataWarning, match="vouches for 0.001 or more.*extrapolated"):
        gallery.set_params(false_accept_rate=1e-5).threshold()


def test_calibration_counts_by_how_many_people_it_has_seen():
    rng, moved = np.random.default_rng(0), []
    for n_people in (3, 12, 80):
        gallery, people = vouched(rng, n_people, tail=(0, 0.2, 1e9))
        usual = gallery.threshold()
        gallery.calibrate(people + rng.normal(0, 0.5, people.shape), np.arange(n_people))
        moved.append((usual - gallery.threshold()) / (usual - stats.norm.isf(0.01)))
        assert gallery.identify(people[:1]).shape == (1,)  # No calibration is too small for it.
    assert 0 <= moved[0] < 0.4 < moved[1] < 0.85 < moved[2] < 1.1


class Given(Matcher):
    """Takes a probe's vector as its scores, so that thresholds can be worked out by hand."""

    def false_scores(self, probes, columns):
        return probes.views[0].vectors


def threshold_after(monkeypatch, scores, people, **settings):
    monkeypatch.setattr("skgaze.gallery._judge.Matcher", Given)
    calibrator = sg.TailCalibrator(tail=(0, 1, 1e9), **settings)
    gallery = sg.Gallery("precomputed", calibrator=calibrator, false_accept_rate=0.1)
    gallery.enrol(np.eye(scores.shape[1]) / 100, -1 - np.arange(scores.shape[1]))
    return gallery.calibrate(scores, people).threshold()


@pytest.mark.parametrize(("spread", "share"), [(2, 0.8**0.5), (0.5, 0)])
def test_a_calibration_raises_a_trusted_threshold_and_never_lowers_it(monkeypatch, spread, share):
    # 400 pairs against a prior of 10 people, or 100 pairs, weigh 0.8.
    scores = spread * stats.norm.ppf((np.arange(400) + 0.5) / 400)
    scores = np.random.default_rng(0).permutation(scores).reshape(100, 4)
    found = threshold_after(monkeypatch, scores, np.arange(100), lowest_rate=0.001, prior_people=10)
    usual = stats.norm.isf(0.1)
    # Neighbouring scores lie 0.014 spreads apart there.
    assert found == pytest.approx(usual + share * (spread - 1) * usual, abs=0.03 * spread)


def test_people_weigh_alike_in_a_calibration_however_many_probes_they_gave(monkeypatch):
    people = np.r_[np.zeros(900, int), np.arange(100)]
    found = threshold_after(monkeypatch, (people[:, None] + 1) / 100, people)
    # A tenth of the people score above 0.9, but a tenth of the probes above 0.01.
    assert 0.9 <= found <= 0.93


def test_calibration_mends_the_ratios():
    rng = np.random.default_rng(0)
    gallery, people = vouched(rng, 60, crossing=(1.5, 0))
    y = np.arange(60).repeat(5)
    first, later = people[y] + rng.normal(0, 1.5, (2, len(y), 40))
    before = cllr(y, gallery.log_likelihood_ratios(later))
    ratios = gallery.calibrate(first, y).log_likelihood_ratios(later)
    assert cllr(y, ratios) < 1.25 * min_cllr(y, ratios) + 0.02 < before
