import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import skgaze as sg
from skgaze.datasets import simulate_observers


def test_the_seed_decides_the_data():
    first, again, other = (simulate_observers(2, 2, random_state=s).positions for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_saccades_follow_a_main_sequence_and_blinks_lose_the_eye():
    data = simulate_observers(1, 1, duration_ms=2e5, sampling_rate=1000, random_state=0)
    frame = data.to_unit("deg").to_frame()
    events = frame.groupby((frame["label"] != frame["label"].shift()).cumsum())
    ends = events[["time", "x", "y"]].last() - events[["time", "x", "y"]].first()
    ends = ends[events["label"].first() == "saccade"]
    assert np.corrcoef(np.hypot(ends["x"], ends["y"]), ends["time"])[0, 1] > 0.8
    assert set(frame.loc[frame["x"].isna(), "label"]) == {"blink"}
    assert 15 < (events["label"].first() == "blink").sum() < 40


def test_sessions_are_named():
    metadata = simulate_observers(2, 3, n_sessions=2, random_state=0).metadata
    assert metadata.groupby(["observer", "session"]).size().tolist() == [3] * 4


@pytest.mark.parametrize("seed", [0, 1])
def test_without_an_observer_effect_only_the_papers_draw_beats_chance(seed):
    recordings = simulate_observers(10, 40, observer_effect=0, random_state=seed)
    model = sg.make_gpd_pipeline()

    X, y = sg.make_trials(recordings, n_stimuli=2, random_state=0)
    hits = (cross_val_predict(model, X, y, cv=sg.DisjointKFold()) == y).sum()
    assert binomtest(hits, len(y), 0.1).pvalue > 0.01

    X, y = sg.make_trials(recordings, n_stimuli=30, n_trials=60, disjoint=None, random_state=0)
    assert cross_val_score(model, X, y, cv=3).mean() > 0.2


def test_with_an_observer_effect_disjoint_stimuli_beat_chance():
    X, y = sg.make_trials(simulate_observers(random_state=0))
    model = sg.make_gpd_pipeline().set_params(svc=KNeighborsClassifier(3))
    assert cross_val_score(model, X, y, cv=sg.DisjointKFold()).mean() > 2 / 8
