import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import genpareto
from sklearn.metrics import accuracy_score, balanced_accuracy_score

import skgaze as sg
from skgaze.study import (
    Plan,
    compare_with_paper,
    fit_mixture,
    fit_random_trials,
    location_table,
    r2_table,
    recognition_rates,
    standard_error_table,
)

PARAMETERS = ["shape", "scale", "location"]


def clusters(n_observers=4, n_trials=30, spread=0.1, seed=0):
    """Fits around a shape and a scale of each observer's own."""
    rng, who = np.random.default_rng(seed), np.tile(np.arange(n_observers), n_trials)
    shape = rng.normal(0.3 * (who % 2), spread)
    scale = rng.lognormal(who // 2 - 4, spread)
    return pd.DataFrame({"observer": who, "shape": shape, "scale": scale, "location": 0.0})


def test_fits_are_those_of_scipy():
    steps = genpareto.rvs(0.2, scale=3, size=(4, 300), random_state=0)
    walks = [np.c_[np.r_[0, row].cumsum(), np.zeros(301)] for row in steps]
    metadata = pd.DataFrame({"observer": list("aabb"), "stimulus": list("xyxy")})
    fits = fit_random_trials(sg.Recordings.from_arrays(walks, metadata=metadata), random_state=0)
    expected = [genpareto.fit(np.sort(row)[1:] - row.min(), floc=0)[0] for row in steps]
    disjoint = fits[fits["draw"] == "disjoint"].sort_values(["observer", "block"])
    assert_allclose(disjoint["shape"], expected, atol=1e-3)
    shared = fits[fits["draw"] == "shared"]
    assert sorted(shared["shape"]) == sorted(disjoint["shape"])  # No set is drawn twice.


@pytest.mark.parametrize("n_stimuli", [1003, 1100])
def test_enough_stimuli_give_the_papers_sizes(n_stimuli):
    walks = np.random.default_rng(0).normal(size=(2 * n_stimuli, 3, 2))
    metadata = pd.DataFrame({"observer": ["a", "b"] * n_stimuli})
    metadata["stimulus"] = metadata.index // 2
    recordings = sg.Recordings.from_arrays(walks, metadata=metadata)
    fits = fit_random_trials(recordings, plan=Plan(3, 2), random_state=0)
    shared = fits[(fits["draw"] == "shared") & (fits["observer"] == "a")]
    assert shared["n_stimuli"].value_counts().to_dict() == {50: 3, 100: 3, 200: 3, 250: 6, 500: 3}
    assert (fits["n_steps"] == 2 * fits["n_stimuli"]).all()


def test_tables_on_a_worked_example():
    fits = pd.DataFrame(
        {
            "observer": ["a", "a", "a", "b"],
            "r2": [0.9, 0.8, np.nan, 0.95],
            "shape": [0.1, 0.3, np.nan, 0.5],
            "scale": [2.0, 2.0, np.nan, 4.0],
            "location": [0.0, 0.2, np.nan, 0.4],
        }
    ).assign(metric="euclidean", unit="px", n_stimuli=50, n_steps=9, shape_se=0.01, scale_se=0.2)
    r2 = r2_table(fits)
    assert r2["observer"].tolist() == ["(all)", "a", "b"]
    assert_allclose(r2[50], [0.9, 0.85, 0.95])
    errors = standard_error_table(fits)[["shape", "shape_se", "shape_sd", "scale_sd"]]
    assert_allclose(errors, [[0.3, 0.01, 0.02**0.5, 0]])
    location = location_table(fits)[["median", "max", "variance", "share_of_scale"]]
    assert_allclose(location, [[0.2, 0.4, 0.04, 0.1]])


def test_published_r2_is_that_of_the_paper(shared):
    rows = [line.split() for line in (shared / "paper.txt").read_text().splitlines()]
    rows = [row for row in rows if len(row) == 9 and (row[0] == "Im." or row[0].isdigit())]
    blocks = [pd.DataFrame(rows[i + 1 : i + 5], columns=rows[i]) for i in range(0, 20, 5)]
    tables = [
        block.set_index("Im.").rename(index=int, columns={"All": "(all)"}).T.astype(float)
        for block in blocks
    ]
    metrics = ["euclidean"] * 2 + ["hyperbolic"] * 2
    r2 = pd.concat(table.assign(metric=m) for table, m in zip(tables, metrics, strict=True))
    compared = compare_with_paper(r2.reset_index(names="observer"))
    assert len(compared) == 2 * 16 * 4
    assert_allclose(compared["difference"], 0, atol=1e-12)


def test_mixture_recovers_separate_observers():
    fits = clusters(n_trials=200, spread=0.02)
    components, agreement = fit_mixture(fits, random_state=0)
    assert agreement["matched"] == agreement["adjusted_rand"] == 1
    groups = fits.groupby("observer")[["shape", "scale"]]
    assert_allclose(components[["shape", "scale"]], groups.mean(), atol=1e-6)
    assert_allclose(components[["shape_variance", "scale_variance"]], groups.var(ddof=0), rtol=0.01)


def test_mixture_matches_unrelated_names_no_better_than_shuffled_ones():
    fits = clusters(n_observers=10)
    fits["observer"] = np.random.default_rng(1).permutation(fits["observer"])
    agreement = fit_mixture(fits, random_state=0).agreement
    assert agreement["matched"] == pytest.approx(agreement["shuffled"], abs=0.04)
    assert agreement["adjusted_rand"] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("standardize", [False, True])
def test_recognition_agrees_with_the_pipeline(standardize):
    training, test = clusters(), clusters(seed=1)
    model = sg.make_gpd_pipeline(paper=True)[3:].set_params(select__k=10)
    if standardize:
        model.set_params(scale=sg.make_gpd_pipeline()["scale"])
    scores = model.fit(training[PARAMETERS], training["observer"]).decision_function(
        test[PARAMETERS]
    )
    answers = [(test["observer"] == who, scores[:, who] > 0) for who in range(4)]
    expected = {
        "recognition": np.mean([accuracy_score(*pair) for pair in answers]),
        "balanced": np.mean([balanced_accuracy_score(*pair) for pair in answers]),
        "rank1": accuracy_score(test["observer"], scores.argmax(axis=1)),
        "always_no": 0.75,
        "chance": 0.25,
    }
    rates = recognition_rates(training, test, k=10, standardize=standardize, random_state=0)
    assert len(rates) == 100
    assert 0.5 < expected["rank1"] < 1
    assert rates[list(expected)].mean().to_dict() == pytest.approx(expected, abs=0.002)


def test_only_m_trials_of_each_observer_are_trained_on(monkeypatch):
    seen, fit = [], sg.study._recognition.SVC.fit

    def spy(self, X, y):
        seen.append((X.shape, y.sum()))
        return fit(self, X, y)

    monkeypatch.setattr("sklearn.svm.SVC.fit", spy)
    recognition_rates(clusters(), k=7, m=5, n_repeats=1)
    assert seen == [((20, 7), 5)] * 4


@settings(max_examples=10)
@given(st.integers(2, 6), st.integers(0, 1000))
def test_svms_that_never_say_yes_score_the_baseline(n_observers, seed):
    fits = clusters(n_observers + 1, seed=seed).assign(shape=0.1, scale=1.0)
    rates = recognition_rates(fits, n_repeats=2, random_state=seed)
    assert_allclose(rates["recognition"], n_observers / (n_observers + 1))
    assert_allclose(rates["always_no"], rates["recognition"])
    assert_allclose(rates["balanced"], 0.5)


def test_observers_are_tested_equally_often_however_many_fits_they_have():
    fits = clusters(2).assign(shape=0.1, scale=1.0)
    fits = fits[(fits["observer"] == 0) | (fits.index < 6)]
    assert recognition_rates(fits, random_state=0)["rank1"].mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("experiment", [fit_mixture, recognition_rates])
@pytest.mark.parametrize(
    ("fits", "message"),
    [
        (clusters(1), "of 1 observer; two are needed"),
        (clusters().drop(columns="observer"), "lack the columns observer"),
        (clusters().assign(n_stimuli=range(120)), "mix several values of n_stimuli"),
    ],
)
def test_unsuitable_fits_are_refused(experiment, fits, message):
    with pytest.raises(ValueError, match=message):
        experiment(fits)


def test_test_fits_must_be_of_the_same_observers():
    with pytest.raises(ValueError, match="Only one of fits and test_fits has 3"):
        recognition_rates(clusters(4), clusters(3))
