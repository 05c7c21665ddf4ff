import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import skgaze as sg
from skgaze import evaluation as ev
from skgaze.exceptions import DataWarning, LeakageWarning


class Notary(BaseEstimator):
    """A gallery whose score says what it was given: 100 for each session enrolled from."""

    def fit(self, X, y):
        return self.remove().enrol(X, y)

    def remove(self):
        self.classes_ = []
        return self

    def enrol(self, X, y):
        assert not len(self.classes_), "the training people are still enrolled"
        self.classes_ = np.unique(y)
        self.sessions_ = X.metadata.groupby(y)["session"].sum().to_numpy()
        return self

    def score_all(self, X):
        return 100 * self.sessions_ + X.metadata["session"].to_numpy()[:, None]


def stubs(sessions):
    rows = [(name, "dot", int(day)) for name, days in sessions.items() for day in days]
    metadata = pd.DataFrame(rows, columns=["observer", "stimulus", "session"])
    recordings = sg.Recordings.from_arrays([[[0, 0]]] * len(rows), metadata=metadata)
    return recordings, metadata["observer"].to_numpy()


@pytest.fixture(scope="module")
def two_days():
    data = sg.datasets.simulate_observers(8, 4, n_sessions=2, random_state=0)
    return sg.make_trials(data, disjoint="session")


def test_each_person_is_enrolled_from_their_first_session_and_probed_with_the_rest():
    X, y = stubs({"a": "421", "b": "12", "c": "24", "d": "1"})
    probed, scores = ev.UnseenPeople(2).cross_val_score_matrix(Notary(), X, y)
    assert probed.tolist() == list("aabc")
    assert scores.index.tolist() == [0, 1, 4, 6]
    expected = [[104, 0, 204, 0], [102, 0, 202, 0], [0, 102, 0, 102], [104, 0, 204, 0]]
    assert scores.fillna(0).to_numpy().tolist() == expected


def test_rotation_probes_each_part_after_enrolment_from_the_others():
    X, y = stubs({"a": "124", "b": "124", "c": "1"})
    gallery = Notary().fit(*stubs({"z": "1"}))
    probed, scores = ev.UnseenPeople(rotate=True).score_matrix(gallery, X, y)
    assert probed.tolist() == list("aaabbb")
    assert scores["a"].tolist() == [601, 502, 304] * 2
    assert set(scores["c"] // 100) == {1}
    assert gallery.classes_.tolist() == ["z"]


def test_the_protocol_equals_enrolment_by_hand_in_a_search(two_days):
    X, y = two_days
    protocol = ev.UnseenPeople(2)
    scoring = {"rank1": protocol.scorer(), "eer": protocol.scorer(ev.equal_error_rate)}
    grid = {"embedding__saccades__after_ms": [32]}
    search = GridSearchCV(
        sg.Gallery(sg.make_saccade_pipeline()), grid, cv=protocol, scoring=scoring, refit=False
    )
    results = search.fit(X, y).cv_results_

    unseen, first = np.isin(y, ["sim0", "sim2", "sim4", "sim6"]), X.blocks == 0
    gallery = sg.Gallery(sg.make_saccade_pipeline().set_params(saccades__after_ms=32))
    gallery.fit(X[~unseen], y[~unseen]).remove().enrol(X[unseen & first], y[unseen & first])
    probes, truth = X[unseen & ~first], y[unseen & ~first]
    assert results["split0_test_rank1"][0] == gallery.score(probes, truth)
    eer = ev.equal_error_rate(truth, gallery.decision_function(probes))
    assert results["split0_test_eer"][0] == pytest.approx(-eer)
    assert results["mean_test_rank1"][0] > 0.5  # Chance is 0.25.


def test_folds_of_people_without_the_protocol_are_refused_by_its_name(two_days):
    mistaken = {"cv": sg.DisjointKFold(2, disjoint="observer")}
    for run in (
        lambda: cross_val_score(sg.Gallery(), *two_days, **mistaken, error_score="raise"),
        lambda: ev.cross_val_score_matrix(sg.Gallery(), *two_days, **mistaken),
    ):
        with (
            pytest.warns(DataWarning, match="UnseenPeople"),
            pytest.raises(ValueError, match="UnseenPeople"),
        ):
            run()


def test_people_whom_training_saw_get_a_warning():
    X, y = stubs({"a": "12", "b": "12"})
    with pytest.warns(LeakageWarning, match="already knows a, b"):
        ev.UnseenPeople().score_matrix(Notary().fit(X, y), X, y)


def test_training_people_are_known_after_they_were_removed(two_days):
    with pytest.warns(LeakageWarning, match="already knows sim"):
        ev.UnseenPeople().score_matrix(sg.Gallery().fit(*two_days).remove(), *two_days)


def test_data_that_cannot_follow_the_protocol_is_refused():
    X, y = stubs(dict.fromkeys("abcd", "12"))
    with pytest.raises(ValueError, match="at least 6 people"):
        list(ev.UnseenPeople(3).split(X, y))
    with pytest.raises(ValueError, match=r"make_trials\(\.\.\., disjoint='session'"):
        list(ev.UnseenPeople(2, disjoint="session").split(*sg.make_trials(X)))
    with pytest.raises(TypeError, match=r"Gallery\(pipeline\)"):
        ev.UnseenPeople().score_matrix(BaseEstimator(), X, y)
    with pytest.raises(TypeError, match="Trials or Recordings; got ndarray"):
        list(ev.UnseenPeople(2).split(np.zeros((8, 2)), y))


@pytest.mark.filterwarnings("error")
def test_people_of_one_session_are_split_by_stimulus_and_get_no_warning():
    X, y = stubs({"a": "11", "b": "11"})
    X = X.replace(metadata=X.metadata.assign(stimulus=["dot", "text"] * 2))
    model = make_pipeline(Notary().fit(*stubs({"z": "1"})))
    scores = ev.UnseenPeople().score_matrix(model, X, y)[1]
    assert scores.index.tolist() == [1, 3]


def test_a_pipeline_of_a_gallery_alone_is_scored_as_the_gallery():
    X = np.random.default_rng(0).normal(size=(2, 8))
    gallery = sg.Gallery("precomputed").fit(X, ["a", "b"])
    assert (
        ev.score_matrix(make_pipeline(gallery), X).to_numpy().tolist()
        == gallery.score_all(X).tolist()
    )


def test_folds_that_each_hold_one_new_person_are_not_refused():
    X = np.random.default_rng(0).normal(size=(6, 8))
    scores = ev.cross_val_score_matrix(sg.Gallery("precomputed"), X, list("abcabd"), cv=KFold(2))
    assert scores.notna().sum().to_dict() == {"a": 6, "b": 6, "c": 3, "d": 3}
