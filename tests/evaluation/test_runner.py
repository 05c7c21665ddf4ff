import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skgaze as sg
from skgaze import evaluation as ev
from skgaze.exceptions import LeakageWarning, NotEnoughEvidenceError


def pipeline(detector="none"):
    steps = sg.FixationRemover(detector), sg.StepLengths(), sg.StepQuantiles()
    return make_pipeline(*steps, StandardScaler(), GaussianNB())


@pytest.fixture(scope="module")
def walks():
    """Three people whose steps differ a little in size, in six recordings each."""
    rng, sizes = np.random.default_rng(0), np.repeat([1, 1.1, 1.2], 6)
    arrays = [rng.normal(0, size, (60, 2)).cumsum(axis=0) for size in sizes]
    gaze = sg.Recordings.from_arrays(arrays, unit="deg", sampling_rate=100)
    names = {"observer": np.repeat(list("abc"), 6), "stimulus": np.tile(range(6), 3)}
    return gaze.replace(metadata=gaze.metadata.assign(**names))


def labelled(recordings):
    return ev.LabelledGaze(recordings, recordings.metadata["observer"].to_numpy())


def scored(model, recordings):
    gaze = labelled(recordings)
    return ev.train(model, gaze, sg.DisjointKFold(3).split(recordings)).score(gaze)


def test_the_scores_are_those_of_whole_pipelines_fitted_fold_by_fold(walks):
    found, y, cv = scored(ev.Model.of(pipeline()), walks), labelled(walks).y, sg.DisjointKFold(3)
    expected = cross_val_predict(pipeline(), walks, y, cv=cv, method="predict_proba")
    np.testing.assert_allclose(found.scores, expected)
    row = found.row()
    assert (row["n_probes"], row["chance"]) == (18, 1 / 3)
    assert row["rank1_low"] < row["rank1"] == (np.unique(y)[expected.argmax(1)] == y).mean() < 1


def test_folds_can_be_fitted_by_a_backend_that_gives_all_results_at_once(walks):
    options = {"cv": sg.DisjointKFold(3)}
    expected = ev.accuracy_by_noise(pipeline(), walks, [0], **options)
    with joblib.parallel_config(backend="multiprocessing"):
        found = ev.accuracy_by_noise(pipeline(), walks, [0], n_jobs=2, **options)
    assert found.equals(expected)


def test_only_the_first_steps_that_learn_nothing_leave_the_folds():
    assert len(ev.Model.of(pipeline()).steps) == 3
    assert (
        ev.Model.of(make_pipeline(sg.SaccadeSummary(), sg.StepLengths(), GaussianNB())).steps == ()
    )


def test_each_recording_is_described_once_and_each_fold_is_fitted_once(walks, monkeypatch):
    detected, fits, fit = [], [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *given: fits.append(1) or fit(*given))

    def detector(recording):
        detected.append(1)
        return np.ones(len(recording), bool)

    options = {"cv": sg.DisjointKFold(3), "train_on": "original"}
    ev.accuracy_by_noise(pipeline(detector), walks, [0.1, 0.2], **options)
    assert (len(detected), len(fits)) == (3 * 18, 3)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_trials_without_events_are_misses_unless_too_few_are_left(walks):
    def scores(n_lost):
        positions = walks.positions.copy()
        positions[: 60 * n_lost] = np.nan
        model = ev.Model.of(pipeline(), "m", skips_empty=True)
        return scored(model, walks.replace(positions=positions)).scores

    assert scores(1).isna().all(axis=1).tolist() == [True] + [False] * 17
    with pytest.raises(NotEnoughEvidenceError, match="'m': Too few steps or events: 6 of 18"):
        scores(12)


def test_a_split_that_shares_recordings_is_still_noticed(walks):
    X, _ = sg.make_trials(walks, n_stimuli=2, n_trials=6, n_blocks=2, random_state=0)
    with pytest.warns(LeakageWarning, match="same blocks"):
        ev.accuracy_by_noise(pipeline(), X, [0], cv=KFold(2, shuffle=True, random_state=0))
