import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

import skgaze as sg
from skgaze.datasets import simulate_observers
from skgaze.exceptions import DataWarning


def small(make=sg.make_saccade_pipeline, **keywords):
    return make(**keywords).set_params(pool__estimator__discriminant__n_components=100)


def accuracy(model, recordings, y=None):
    y = recordings.metadata["observer"] if y is None else y
    return (cross_val_predict(model, recordings, y, cv=sg.DisjointKFold(2)) == y).mean()


def chance_limit(n_probes, n_observers):
    return binom.ppf(0.999, n_probes, 1 / n_observers) / n_probes


@pytest.fixture(scope="module")
def trials(simulated):
    return sg.make_trials(simulated, n_blocks=3)


@pytest.fixture(scope="module")
def fitted(trials):
    return small().fit(*trials)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("rate", [30, 60, 250, 2000])
def test_it_identifies_simulated_observers_at_any_rate(rate):
    data = simulate_observers(4, 16, sampling_rate=rate, random_state=0)
    assert accuracy(small(), data) > (0.9 if rate >= 250 else chance_limit(64, 4))


@pytest.mark.parametrize("unit", ["px", "deg", "normalized"])
def test_it_needs_no_screen_in_any_unit(simulated, unit):
    assert accuracy(small(), simulated.to_unit(unit).replace(screen=None)) > 0.9


@pytest.mark.filterwarnings("error")
def test_it_trains_on_one_short_trial_for_each_of_two_observers():
    data = simulate_observers(2, 6, random_state=0)
    train, test = data.query("stimulus == 'image0'"), data.query("stimulus != 'image0'")
    model = sg.make_saccade_pipeline().fit(train, train.metadata["observer"])
    assert model[-1].class_counts_.sum() < 36
    assert_array_equal(model.decision_function(test) > 0, test.metadata["observer"] == "sim1")


def test_it_takes_plain_arrays(simulated):
    arrays, y = [np.array(recording) for recording in simulated], simulated.metadata["observer"]
    with pytest.warns(DataWarning, match="unknown"):
        assert cross_val_score(small(), arrays, y, cv=2).mean() > 0.9


@pytest.mark.parametrize("make", [sg.make_saccade_pipeline, sg.make_noise_pipeline])
def test_each_recordings_own_offset_changes_no_score(simulated, make):
    shifts = np.random.default_rng(0).uniform(-300, 300, (len(simulated), 2))
    moved = simulated.positions + shifts.repeat(simulated.n_samples, axis=0)
    y, options = simulated.metadata["observer"], {"method": "decision_function"}
    plain, shifted = (
        cross_val_predict(small(make), data, y, cv=sg.DisjointKFold(2), **options)
        for data in (simulated, simulated.replace(positions=moved))
    )
    assert_allclose(shifted, plain, atol=1e-4)


def test_shuffled_labels_and_alike_observers_give_chance():
    data = simulate_observers(4, 40, duration_ms=2000, random_state=0)
    shuffled = np.random.default_rng(0).permutation(data.metadata["observer"])
    assert accuracy(small(), data, shuffled) <= chance_limit(160, 4)
    alike = simulate_observers(4, 40, duration_ms=2000, observer_effect=0, random_state=0)
    assert accuracy(small(), alike) <= chance_limit(160, 4)


def test_the_noise_pipeline_sees_noise_and_not_saccades():
    data = simulate_observers(4, 30, noise_deg=0, blinks_per_minute=0, random_state=0)
    observer = np.unique(data.metadata["observer"], return_inverse=True)[1].repeat(data.n_samples)
    noise = np.random.default_rng(0).normal(size=data.positions.shape)
    even, uneven = (
        data.replace(positions=data.positions + noise * size)
        for size in (0.7, 0.5 * 1.3 ** observer[:, None])
    )
    assert accuracy(small(sg.make_noise_pipeline), uneven) > 0.9
    assert accuracy(small(sg.make_noise_pipeline), even) <= chance_limit(120, 4)
    assert accuracy(small(), even) > 0.9


def test_the_names_in_x_are_never_read(trials, fitted):
    X, y = trials
    nameless = sg.Trials(
        X.recordings.replace(metadata=X.metadata.assign(observer="")), X.membership
    )
    scores = clone(fitted).fit(nameless, y).decision_function(nameless)
    assert_array_equal(scores, fitted.decision_function(X))


def test_many_overlapping_trials_train_the_same_model(simulated, fitted):
    X, y = sg.make_trials(simulated, n_stimuli=3, n_trials=12, n_blocks=3, random_state=0)
    assert_array_equal(small().fit(X, y).decision_function(X), fitted.decision_function(X))


def test_a_probe_that_is_all_lost_is_neutral(simulated, fitted):
    lost = simulated[:1].replace(positions=np.full((simulated.n_samples[0], 2), np.nan))
    with pytest.warns(DataWarning):
        assert_allclose(fitted.predict_proba(lost), 0.25)


def test_the_scaler_passes_on_every_feature(fitted):
    scale = fitted["pool"].estimator_["scale"]
    widths = {name: part.stop - part.start for name, part in scale.output_indices_.items()}
    assert widths == {"direction": 4, "size": 8, "shift": 12, "noisy": 16, "remainder": 40}


def test_pandas_output_changes_no_score(trials, fitted):
    X, y = trials
    with sklearn.config_context(transform_output="pandas"):
        scores = small().fit(X, y).decision_function(X)
    assert_allclose(scores, fitted.decision_function(X))
    table = small().set_output(transform="pandas").fit(X, y).transform(X)
    assert_allclose(table.to_numpy(), fitted.transform(X))


def test_it_is_displayed_in_a_notebook(fitted):
    for model in (fitted, sg.make_noise_pipeline(), sg.Gallery(small())):
        assert "KernelDiscriminant" in sklearn.utils.estimator_html_repr(model)


def test_a_cached_pipeline_scores_the_same(trials, fitted, tmp_path):
    X, y = trials
    for _ in range(2):
        cached = small(memory=str(tmp_path)).fit(X, y)
        assert_array_equal(cached.decision_function(X), fitted.decision_function(X))


@pytest.mark.parametrize("as_gallery", [False, True])
def test_it_is_tuned_in_workers_and_calibrated(trials, as_gallery):
    X, y = trials
    model, prefix = (sg.Gallery(small()), "embedding__") if as_gallery else (small(), "")
    grid = {
        prefix + "saccades__after_ms": [24, 48],
        prefix + "pool__estimator__discriminant__shrinkage": [0.3],
    }
    search = GridSearchCV(model, grid, cv=sg.DisjointKFold(3), n_jobs=2, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.9
    calibrated = CalibratedClassifierCV(model, cv=sg.DisjointKFold(3), ensemble=False).fit(X, y)
    assert_array_equal(calibrated.classes_[calibrated.predict_proba(X).argmax(axis=1)], y)


def test_models_load_in_a_fresh_process(trials, fitted):
    X, y = trials
    models = [fitted, small(sg.make_noise_pipeline).fit(X, y), sg.Gallery(small()).fit(X, y)]
    script = (
        "import pickle, sys; models, X = pickle.load(sys.stdin.buffer); "
        "pickle.dump([model.decision_function(X) for model in models], sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((models, X))
    )
    assert_allclose(pickle.loads(output), [model.decision_function(X) for model in models])
