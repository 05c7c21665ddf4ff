"""Galleries of precomputed vectors, on which rates can be measured with many simulated people."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import skgaze as sg
from skgaze.evaluation import equal_error_rate, score_matrix
from skgaze.exceptions import DataWarning
from skgaze.gallery import _sites
from skgaze.gallery._calibrator import likely_aliases

WIDTH = 40


def rows_of(people, n_each, rng, noise=0.5):
    y = np.arange(len(people)).repeat(n_each)
    return people[y] + rng.normal(0, noise, (len(y), WIDTH)), y


def empty_gallery(rng, **settings):
    gallery = sg.Gallery("precomputed", **settings)
    return gallery.fit(rng.normal(size=(60, WIDTH)), -1 - np.arange(60)).remove()


def test_a_template_is_the_mean_of_a_persons_rows():
    rng = np.random.default_rng(0)
    X, y = rows_of(rng.normal(size=(3, WIDTH)), 4, rng)
    gallery = empty_gallery(rng).enrol(pd.DataFrame(X[:-3]), y[:-3]).enrol(X[-3:], 2, add=True)
    assert_allclose(list(gallery.templates_.values()), X.reshape(3, 4, WIDTH).mean(axis=1))
    assert gallery.predict(X.tolist()).tolist() == y.tolist()
    with pytest.raises(ValueError, match="have 5 values, but those given to fit had 40"):
        gallery.predict(X[:, :5])


def test_any_transformer_of_tables_can_be_the_embedding(simulated):
    rng = np.random.default_rng(0)
    X, y = rows_of(rng.normal(size=(12, WIDTH)), 4, rng)
    assert sg.Gallery(PCA(10)).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) == 1
    with pytest.raises(TypeError, match='Gallery\\("precomputed"\\)'):
        sg.Gallery().fit(X, y)
    with pytest.raises(ValueError, match="must be a table"):
        sg.Gallery("precomputed").fit(simulated, simulated.metadata["observer"])


def test_two_enrolled_people_keep_their_own_scores():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5, WIDTH))
    gallery = empty_gallery(rng).enrol(X, np.arange(5))
    scores = score_matrix(gallery, X)
    assert_allclose(score_matrix(gallery.remove([2, 3, 4]), X), scores.iloc[:, :2])


def test_adapting_undoes_what_a_site_adds_to_everyone():
    rng = np.random.default_rng(0)
    people, site = rng.normal(size=(30, WIDTH)), rng.normal(0, 1.5, WIDTH)
    X, y = rows_of(people, 20, rng, noise=1)
    X += site * rng.uniform(0.7, 1.3, (len(X), 1))
    gallery = empty_gallery(rng).enrol(people + site, np.arange(30))
    adapted = gallery.score_all(X)
    plain = gallery.set_params(adapt_from=31).score_all(X)
    false = y[:, None] != np.arange(30)
    assert plain[false].mean() > 3
    assert (adapted[false].mean(), adapted[false].std()) == pytest.approx((0, 1), abs=0.25)
    assert equal_error_rate(y, adapted) < equal_error_rate(y, plain) / 2


@pytest.mark.parametrize("n_enrolled", [4, 30])
def test_calibrating_on_those_enrolled_keeps_the_rate_for_strangers(n_enrolled):
    rng, rates = np.random.default_rng(0), []
    for _ in range(600 // n_enrolled):  # The rate varies widely between small galleries.
        people = rng.normal(size=(n_enrolled, WIDTH))
        gallery = empty_gallery(rng, adapt_from=2, false_accept_rate=0.1)
        gallery.enrol(people, np.arange(n_enrolled)).calibrate(*rows_of(people, 20, rng))
        rates.append(
            np.mean(gallery.score_all(rng.normal(size=(300, WIDTH))) > gallery.threshold())
        )
    assert 0.08 < np.mean(rates) < 0.13


def test_many_probes_of_few_people_do_not_vouch_for_a_search():
    rng, rates = np.random.default_rng(0), []
    for _ in range(30):
        gallery = empty_gallery(rng).enrol(rng.normal(size=(10, WIDTH)), np.arange(10))
        X, y = rows_of(rng.normal(size=(15, WIDTH)), 20, rng, noise=0.2)
        gallery.calibrate(X, y + 100)
        with pytest.warns(DataWarning, match="99 people, but calibration has 15"):
            rates.append(pd.notna(gallery.identify(rng.normal(size=(500, WIDTH)))).mean())
    assert np.mean(rates) <= 0.015


def test_enough_people_give_a_search_its_rate():
    rng, rates = np.random.default_rng(0), []
    for _ in range(30):
        gallery = empty_gallery(rng, false_accept_rate=0.1)
        X, y = rows_of(rng.normal(size=(40, WIDTH)), 10, rng, noise=0.2)
        gallery.enrol(rng.normal(size=(10, WIDTH)), np.arange(10)).calibrate(X, y + 100)
        rates.append(pd.notna(gallery.identify(rng.normal(size=(500, WIDTH)))).mean())
    assert 0.05 < np.mean(rates) < 0.11


def test_removing_the_people_of_a_calibration_keeps_its_threshold():
    rng = np.random.default_rng(0)
    people, names = rng.normal(size=(10, WIDTH)), np.array([f"person{i}" for i in range(10)])
    X, y = rows_of(people, 30, rng, noise=1)
    gallery = empty_gallery(rng, false_accept_rate=0.05).enrol(people, names).calibrate(X, names[y])
    before = gallery.threshold()
    assert b"person3" not in pickle.dumps(gallery.remove("person3"))
    assert len(gallery.calibration_[0]) == 270
    gallery.remove().enrol(rng.normal(size=(3, WIDTH)), list("abc"))
    assert gallery.calibration_ is None
    assert gallery.threshold() == pytest.approx(before, abs=0.02)


def test_the_calibration_outlasts_its_people_even_if_nobody_is_enrolled():
    rng = np.random.default_rng(0)
    X, y = rows_of(rng.normal(size=(10, WIDTH)), 30, rng, noise=1)
    gallery = empty_gallery(rng, false_accept_rate=0.05).calibrate(X, y).remove(set(range(10)))
    gallery.enrol(X[:2], np.int64(20))
    strangers = rng.normal(size=(2000, WIDTH))
    assert gallery.verify(strangers, 20).mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(("before", "after"), [(20, 10), (8, 20)])
@pytest.mark.parametrize("anyone_stays", [True, False])
def test_the_rate_holds_when_a_calibrations_people_leave_and_adapting_starts_or_ends(
    before, after, anyone_stays, tmp_path
):
    rng = np.random.default_rng(0)
    people = rng.normal(size=(1040, WIDTH)) + 2 * rng.normal(size=WIDTH)  # They share a mean.
    (X, y), n_staying = rows_of(people, 1, rng), 5 * anyone_stays
    gallery = sg.Gallery("precomputed", false_accept_rate=0.05).enrol(X[:before], y[:before])
    gallery.calibrate(*rows_of(people[:20], 5, rng)).remove(range(n_staying, 20))
    newcomers = slice(20, 20 + after - n_staying)
    gallery.enrol(X[newcomers], y[newcomers]).save(tmp_path / "gallery")
    gallery = sg.Gallery.load(tmp_path / "gallery")
    assert 0.01 < np.mean(gallery.score_all(X[40:]) >= gallery.threshold()) < 0.1


def test_a_shared_mean_neither_speaks_for_strangers_nor_makes_them_members():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(545, WIDTH)) + 2 * rng.normal(size=WIDTH)
    gallery = sg.Gallery("precomputed").enrol(X[:5], [f"staff{i}" for i in range(5)])
    gallery.calibrate(X[5:45], [f"visitor{i}" for i in range(40)])
    assert np.mean(gallery.log_likelihood_ratios(X[45:]) > 0) < 0.1
    assert (np.diag(gallery.log_likelihood_ratios(X[:5])) > 0).all()


def test_a_threshold_that_is_no_number_accepts_nobody():
    broken = sg.TailCalibrator(tail=(0, 1, 0), lowest_rate=0.001)
    gallery = sg.Gallery("precomputed", calibrator=broken).enrol(np.eye(3), list("abc"))
    assert np.isnan(gallery.threshold())
    assert not gallery.verify(np.eye(3), "a").any()


def test_an_infinity_that_was_made_a_number_is_refused():
    with pytest.raises(ValueError, match=r"holds 1.8e\+308.*infinity"):
        sg.Gallery("precomputed").enrol(np.nan_to_num([[1, np.inf], [2, np.inf]]), "ann")


@pytest.mark.parametrize("embedding", ["precomputed", [sg.PrecomputedEmbedder()]])
def test_the_first_frame_that_is_enrolled_fixes_the_columns(embedding):
    frame = pd.DataFrame(np.eye(3), columns=list("xyz"))
    gallery = sg.Gallery(embedding).enrol(np.ones((1, 3)), "ann")
    with pytest.raises(ValueError, match="X has 2 features"):
        gallery.enrol(frame[["x", "y"]], "bob")
    with pytest.raises(ValueError, match="same order"):
        gallery.enrol(frame, list("abc")).score_all(frame[["z", "y", "x"]])
    assert gallery.predict(frame).tolist() == list("abc")


def test_few_look_alikes_in_a_long_tail_are_taken_for_wrong_names():
    rng = np.random.default_rng(0)
    scores = rng.exponential(size=(200, 100)) - 1
    scores[7, 3] = 25
    sure = likely_aliases(np.arange(200), scores).query("chance < 0.001")["name"].tolist()
    assert sure[0] == 7
    assert len(sure) < 10


def test_probes_are_scored_in_batches_with_the_same_results(monkeypatch):
    rng = np.random.default_rng(0)
    people = rng.normal(size=(10, WIDTH))
    gallery = empty_gallery(rng).enrol(people, np.arange(10))
    X, y = rows_of(people, 3, rng, noise=2)
    whole, sizes, compare = gallery.score_all(X), [], _sites.Site.compare

    def counted(site, probes, absent):
        sizes.append(probes.size)
        return compare(site, probes, absent)

    monkeypatch.setattr(_sites, "_SCORES_AT_ONCE", 70)
    monkeypatch.setattr(_sites.Site, "compare", counted)
    assert_allclose(gallery.score_all(X), whole)
    assert_allclose(gallery.score_claims(X, y), whole[np.arange(30), y])
    assert gallery.predict(X).tolist() == whole.argmax(axis=1).tolist()
    assert max(sizes) == 7
