"""The protocol's targets. Each observer sat once, so these measure the person with the set-up."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import binom
from sklearn.model_selection import cross_val_predict

import skgaze as sg
from skgaze.evaluation import (
    cross_val_score_matrix,
    equal_error_rate,
    rank_k_accuracy,
    score_matrix,
)

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def test_gazecom_observers_are_identified(gazecom45):
    X, y = sg.make_trials(gazecom45, n_blocks=6)
    names = gazecom45.metadata["observer"].to_numpy()
    long, short = np.empty((len(X), 45)), np.empty((len(gazecom45), 45))
    folds = sg.DisjointKFold(6)
    for (train, test), (_, single) in zip(folds.split(X), folds.split(gazecom45), strict=True):
        model = sg.make_saccade_pipeline().fit(X[train], y[train])
        long[test] = model.decision_function(X[test])
        short[single] = model.decision_function(gazecom45[single])
    assert rank_k_accuracy(y, long) >= 0.99
    assert rank_k_accuracy(names, short) >= 0.96
    assert equal_error_rate(y, long) <= 0.01


def test_gazecom_observers_are_verified_without_being_trained_on(gazecom45):
    X, y = sg.make_trials(gazecom45, n_blocks=6)
    third = np.unique(y, return_inverse=True)[1] % 3
    scores = np.full((len(X), 45), np.nan)
    for unseen in range(3):
        gallery = sg.Gallery().fit(X[third != unseen], y[third != unseen])
        for block in range(6):
            enrolled = (third == unseen) & (X.blocks != block)
            probes = (third == unseen) & (X.blocks == block)
            gallery.remove().enrol(X[enrolled], y[enrolled])
            scores[probes, unseen::3] = score_matrix(gallery, X[probes])
    assert equal_error_rate(y, scores) <= 0.03


@pytest.mark.parametrize(("tracker", "target"), [("EL1000", 0.98), ("RED250", 0.95)])
def test_hooge_observers_are_identified(hooge, tracker, target):
    X, y = sg.make_trials(hooge[hooge.metadata["tracker"] == tracker], n_blocks=13)
    model = sg.make_saccade_pipeline()
    rows = model[:-1].fit_transform(X)  # In degrees these steps learn nothing, so once will do.
    scores = cross_val_score_matrix(model[-1], rows, y, cv=sg.DisjointKFold(13))
    assert rank_k_accuracy(y, scores) >= target


@pytest.fixture(scope="module")
def six_videos(gazecom45):
    stimuli = gazecom45.metadata["stimulus"]
    return gazecom45[stimuli.isin(np.unique(stimuli)[:6])]


def predict(recordings, y):
    return cross_val_predict(sg.make_saccade_pipeline(), recordings, y, cv=sg.DisjointKFold(2))


def test_offsets_change_no_prediction(six_videos):
    shifts = np.random.default_rng(0).uniform(-300, 300, (len(six_videos), 2))
    moved = six_videos.positions + shifts.repeat(six_videos.n_samples, axis=0)
    y = six_videos.metadata["observer"]
    assert_array_equal(predict(six_videos.replace(positions=moved), y), predict(six_videos, y))


def test_shuffled_labels_give_chance(six_videos):
    y = np.random.default_rng(0).permutation(six_videos.metadata["observer"])
    assert (predict(six_videos, y) == y).sum() <= binom.ppf(0.999, len(y), 1 / 45)
