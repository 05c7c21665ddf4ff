import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skgaze as sg
from skgaze.exceptions import LeakageWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def cohort(groups="ppcccppccccc", n_stimuli=4):
    rows = [
        (person, stimulus, group, 20.5 + person * 7 % 12, "read" if stimulus < 3 else "search")
        for person, group in enumerate(groups)
        for stimulus in range(n_stimuli)
    ]
    metadata = pd.DataFrame(rows, columns=["observer", "stimulus", "group", "age", "task"])
    return sg.Recordings.from_arrays([[[0, 0]]] * len(rows), metadata=metadata)


def held_out(X, *arguments, cv, column="observer"):
    return [X[test].to_frame()[column] for _, test in cv.split(X, *arguments)]


@settings(max_examples=9)
@given(st.permutations("pppppcccccccccc"), st.sampled_from(["stimulus", "observer", None]))
def test_a_label_of_the_person_gives_stratified_folds_of_people(groups, disjoint):
    blocks = {"n_blocks": 15} if disjoint == "observer" else {}
    X, y = sg.make_trials(cohort(groups), disjoint=disjoint, target="group", **blocks)
    assert y.tolist() == [groups[trial.metadata["observer"][0]] for trial in X]
    for folds in (held_out(X, y, cv=sg.DisjointKFold()), held_out(X, cv=sg.DisjointKFold())):
        assert sorted(person for fold in folds for person in set(fold)) == list(range(15))
        for fold in folds:
            assert sorted(groups[person] for person in set(fold)) == ["c", "c", "p"]


def test_each_fold_gets_low_and_high_values_of_a_number():
    X, y = sg.make_trials(cohort(), target="age")
    for ages in held_out(X, y, cv=sg.DisjointKFold(6), column="age"):
        assert ages.min() < 26 < ages.max()


def test_precomputed_features_get_the_same_folds():
    X, y = sg.make_trials(cohort(), target="group")
    cv, table = sg.DisjointKFold(4), np.zeros((len(X), 1))
    for ours, theirs in zip(cv.split(X, y), cv.split(table, y, X.blocks), strict=True):
        np.testing.assert_array_equal(ours[1], theirs[1])


def test_no_trial_mixes_tasks_and_either_split_works():
    X, y = sg.make_trials(cohort(), n_blocks=2, target="task")
    assert [set(trial.metadata["task"]) for trial in X] == [{task} for task in y]
    assert sorted(X.membership.indices) == list(range(48))
    assert [fold.nunique() for fold in held_out(X, y, cv=sg.DisjointKFold(3))] == [4, 4, 4]
    by_stimulus = held_out(X, y, cv=sg.DisjointKFold(2, disjoint="stimulus"), column="stimulus")
    assert sorted(s for fold in by_stimulus for s in set(fold)) == [0, 1, 2, 3]


@pytest.mark.parametrize("column", ["group", "age"])
def test_a_users_own_label_of_the_person_gets_a_warning_unless_people_are_apart(column):
    X, _ = sg.make_trials(cohort())
    y = X.trial_metadata[column]
    with pytest.warns(LeakageWarning, match="target=") as caught:
        list(sg.DisjointKFold(2).split(X, y))
    assert len(caught) == 1
    list(sg.DisjointKFold(2, disjoint="observer").split(X, y))


def test_other_names_for_the_people_and_labels_of_tasks_get_no_warning():
    X, y = sg.make_trials(cohort())
    for labels in (y, y.astype(float), 100 - y, X.trial_metadata["task"], np.zeros(len(y))):
        list(sg.DisjointKFold(2).split(X, labels))


def test_random_groups_score_high_only_where_a_warning_is_given():
    data = sg.datasets.simulate_observers(16, 8, observer_effect=2, random_state=0)
    steps = sg.FixationRemover(), sg.SaccadeFeatures(), sg.SaccadeSummary()
    model = make_pipeline(*steps, StandardScaler(), KNeighborsClassifier(1))
    scores = []
    for seed in range(8)[::-1]:  # One grouping of 16 people scores 0.7 by chance once in 20 times.
        groups = np.random.default_rng(seed).permutation(16).repeat(8) % 2
        grouped = data.replace(metadata=data.metadata.assign(group=groups))
        X, y = sg.make_trials(grouped, n_blocks=2, target="group")
        scores.append(cross_val_score(model, X, y, cv=sg.DisjointKFold(2)))
    assert np.mean(scores) < 0.65
    with pytest.warns(LeakageWarning):
        assert cross_val_score(model, X, y, cv=2).mean() > 0.8


def test_a_trials_metadata_is_what_its_recordings_share():
    X, y = sg.make_trials(cohort(), n_blocks=2)
    table = X[::-1].trial_metadata
    assert table["observer"].tolist() == y[::-1].tolist()
    assert table["stimulus"].isna().all()
    assert table["task"].fillna("mixed").tolist() == ["mixed"] * 12 + ["read"] * 12


@pytest.mark.parametrize(
    ("groups", "target", "message"),
    [
        ("pc", "diagnosis", "metadata='diagnosis'"),
        (["p", "c", None], "group", r"missing in 4 recordings \(of 2\)"),
        ("pp", "group", "single value p"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(groups, target, message):
    with pytest.raises(ValueError, match=message):
        sg.make_trials(cohort(groups), target=target)


def test_too_few_people_for_the_folds_are_refused():
    with pytest.raises(ValueError, match=r"3 groups without a shared observer.*Lower n_splits"):
        list(sg.DisjointKFold().split(*sg.make_trials(cohort("ppc"), target="group")))
