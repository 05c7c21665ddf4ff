import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skgaze as sg
from skgaze import evaluation as ev
from skgaze import plots
from skgaze.exceptions import DataWarning

CV = sg.DisjointKFold(2)


def classifier_of(feature):
    def table(X):
        return np.array([[feature(trial)] for trial in X])

    return make_pipeline(FunctionTransformer(table), LinearDiscriminantAnalysis())


def two_people(n_stimuli, x_of):
    cases = [(person, stimulus) for person in (0, 1) for stimulus in range(n_stimuli)]
    rng = np.random.default_rng(0)
    arrays = [np.c_[x_of(person), x_of(person)] + rng.normal(0, 1e-3) for person, _ in cases]
    metadata = pd.DataFrame(cases, columns=["observer", "stimulus"])
    return sg.Recordings.from_arrays(arrays, metadata=metadata, unit="deg", sampling_rate=100)


def test_accuracy_under_noise_has_the_normal_distributions_errors():
    data = two_people(250, lambda person: np.full(4, person))
    model = classifier_of(lambda recording: recording.x.mean())
    table = ev.accuracy_by_noise(model, data, [0, 2], cv=CV, random_state=0)
    # The mean of four samples has half the noise, and the boundary is half a degree away.
    assert table["rank1"].tolist() == pytest.approx([1, norm.cdf(0.5)], abs=0.04)
    assert table["eer"].tolist() == pytest.approx([0, norm.sf(0.5)], abs=0.04)
    assert table[["noise_deg", "n_probes", "chance"]].to_numpy().tolist() == [
        [0, 500, 0.5],
        [2, 500, 0.5],
    ]
    for name in ("rank1", "eer"):
        assert table[f"{name}_low"][1] < table[name][1] < table[f"{name}_high"][1]


@pytest.mark.parametrize(("train_on", "expected"), [("degraded", [1, 1]), ("original", [1, 0.5])])
def test_a_lower_rate_is_learned_again_or_meets_the_old_model(train_on, expected):
    data = two_people(4, lambda person: np.full(40, 2 + person))
    model = classifier_of(lambda recording: recording.x.sum())
    table = ev.accuracy_by_rate(model, data, [100, 50], cv=CV, train_on=train_on)
    assert table["rank1"].tolist() == expected


@pytest.mark.parametrize(
    ("function", "levels", "options", "message"),
    [
        (ev.accuracy_by_rate, [500], {}, "recorded at 100 Hz"),
        (ev.accuracy_by_noise, [0, -1], {}, "noise_deg"),
        (ev.accuracy_by_noise, 0.5, {}, "must list"),
        (ev.accuracy_by_noise, [0], {"train_on": "both"}, "train_on"),
        (ev.accuracy_by_duration, [0], {}, "durations_ms"),
    ],
)
def test_impossible_curves_are_refused_before_any_training(function, levels, options, message):
    with pytest.raises(ValueError, match=message):
        function(None, two_people(2, lambda _: np.zeros(4)), levels, **options)


def test_longer_probes_identify_better_and_each_cause_warns_once(simulated):
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = ev.accuracy_by_duration(
            sg.make_saccade_pipeline(), simulated, [300, 500, 4000, 12_000], cv=sg.DisjointKFold(3)
        )
    assert table["median_duration_ms"].tolist() == [300, 500, 4000, 12_000]
    assert table["n_probes"].tolist() == [624, 384, 48, 12]
    assert table["rank1"].is_monotonic_increasing
    assert table["rank1"].iloc[0] < table["rank1"].iloc[-1]
    messages = [str(warning.message) for warning in caught]
    assert {warning.category for warning in caught} == {DataWarning}
    for cause in ("kept no sample", "No saccade", "left out: 2.5% at 300 ms, 25.0% at 12000 ms."):
        assert sum(cause in message for message in messages) == 1
    assert len(messages) == 3


@pytest.mark.parametrize(
    ("plot", "column", "scale"),
    [
        (plots.plot_noise, "noise_deg", 1),
        (plots.plot_rates, "sampling_rate", 1),
        (plots.plot_durations, "median_duration_ms", 1000),
    ],
)
def test_curves_share_their_axes_and_one_line_of_chance(plot, column, scale):
    table = pd.DataFrame({column: [60 * scale, 30 * scale], "rank1": [0.9, 0.6], "chance": 0.1})
    _, (ax,) = plots.new_figure()
    plot(table, ax=ax)
    plot(table.assign(rank1_low=0.5, rank1_high=0.95), label="$x$", ax=ax)
    assert [line.get_label() for line in ax.lines] == ["Model", "Chance", r"\$x\$"]
    assert ax.lines[2].get_xydata().tolist() == [[30, 0.6], [60, 0.9]]
    assert len({line.get_color() for line in ax.lines}) == 3
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {0.5, 0.95}


def test_the_confusion_plots_label_is_its_title():
    _, (ax,) = plots.new_figure()
    assert plots.plot_confusion([0, 1], np.eye(2), label="Ours", ax=ax).get_title() == "Ours"


def test_durations_ask_for_recordings_when_they_get_trials():
    X, _ = sg.make_trials(two_people(4, lambda person: np.full(4, person)), n_blocks=2)
    with pytest.raises(TypeError, match="needs Recordings; got Trials"):
        ev.accuracy_by_duration(classifier_of(len), X, [20], cv=CV)


def positions_of(X):
    return np.array([part.positions.mean(axis=0) for part in X])


@pytest.fixture(scope="module")
def compass():
    """Seven people who each look in a direction of their own, in three sessions of 400 ms."""
    rng, cases = np.random.default_rng(0), [(who, day) for who in range(7) for day in range(3)]
    arrays = [np.full((40, 2), rng.normal([np.cos(who), np.sin(who)], 0.6)) for who, _ in cases]
    metadata = pd.DataFrame(cases, columns=["observer", "session"])
    gallery = make_pipeline(FunctionTransformer(positions_of), sg.Gallery("precomputed"))
    return gallery, sg.Recordings.from_arrays(
        arrays, metadata=metadata, unit="deg", sampling_rate=100
    )


@pytest.mark.parametrize("rotate", [False, True])
def test_curves_of_unseen_people_start_at_the_protocols_own_figures(compass, rotate):
    gallery, data = compass
    cv = sg.UnseenPeople(2, rotate=rotate)
    y, scores = cv.cross_val_score_matrix(gallery, data, data.metadata["observer"])
    expected = [len(y), ev.rank_k_accuracy(y, scores), ev.equal_error_rate(y, scores), 2 / 7]
    assert 0.3 < expected[1] < 1
    for table in (
        ev.accuracy_by_noise(gallery, data, [0], cv=cv),
        ev.accuracy_by_rate(gallery, data, [100], cv=cv),
        ev.accuracy_by_duration(gallery, data, [400], cv=cv),
    ):
        assert table.loc[0, ["n_probes", "rank1", "eer", "chance"]].tolist() == pytest.approx(
            expected
        )


def test_unseen_people_are_enrolled_from_the_original_data_if_trained_on_it(compass, monkeypatch):
    gallery, data = compass
    enrolled, enrol = [], sg.Gallery.enrol
    monkeypatch.setattr(sg.Gallery, "enrol", lambda g, X, y: enrolled.extend(X) or enrol(g, X, y))
    cv = sg.UnseenPeople(2)
    table = ev.accuracy_by_noise(gallery, data, [0, 50], cv=cv, train_on="original", random_state=0)
    np.testing.assert_allclose(np.sort(enrolled, axis=0), np.sort(positions_of(data[::3]), axis=0))
    assert table["rank1"][1] < table["rank1"][0]
    with pytest.raises(TypeError, match="cannot enrol"):
        ev.accuracy_by_noise(classifier_of(lambda r: r.x.mean() + r.y[0]), data, [1], cv=cv)
