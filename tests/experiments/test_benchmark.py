import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, roc_curve
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.class_weight import compute_sample_weight

import skgaze as sg
from skgaze import evaluation as ev
from skgaze.exceptions import DataWarning, NotEnoughEvidenceError

pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def samples_of(X):
    return [trial.positions for trial in X]


def centres(X):
    return np.array([np.nan_to_num(positions).mean(axis=0) for positions in samples_of(X)])


class Nearest(BaseEstimator):
    """Scores by the distance to each person's mean position, and logs what it is given."""

    def __init__(self, log=None, blur=0):
        self.log = log
        self.blur = blur

    def fit(self, X, y):
        self._note("fit", X)
        return self._keep(X, y)

    def _keep(self, X, y):
        means = pd.DataFrame(centres(X)).groupby(np.asarray(y)).mean()
        self.classes_, self.means_ = means.index.to_numpy(), means.to_numpy()
        return self

    def _note(self, step, X):
        if self.log:
            self.log(step, samples_of(X))

    def decision_function(self, X):
        self._note("score", X)
        scores = -cdist(centres(X), self.means_)
        return scores + np.random.default_rng(0).normal(0, self.blur, scores.shape)

    def score(self, X, y):
        return -self.blur


class Enrolling(Nearest):
    def remove(self):
        return self

    def enrol(self, X, y):
        self._note("enrol", X)
        if "shy" in y:
            raise NotEnoughEvidenceError("Too little.", {"shy": 1})
        return self._keep(X, y)

    def log_likelihood_ratios(self, X):
        if self.blur:
            raise NotFittedError
        return 2 + 3 * self.decision_function(X)


class Centres(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def transform(self, X):
        return centres(X)


def gaze(people, session, n_stimuli=3):
    """Each person looks at a place of their own for 400 ms at 100 Hz, give or take."""
    arrays, rows = [], []
    for name in people:
        place = np.random.default_rng(list(name.encode())).normal(0, 2, 2)
        for stimulus in range(n_stimuli):
            rng = np.random.default_rng([*name.encode(), session, stimulus])
            arrays.append(rng.normal(rng.normal(place, 0.5), 0.01, (40, 2)))
            rows.append((name, session, stimulus))
    metadata = pd.DataFrame(rows, columns=["observer", "session", "stimulus"])
    return sg.Recordings.from_arrays(arrays, metadata=metadata, unit="deg", sampling_rate=100)


FIRST, LATER, OTHERS = gaze("abcdefgh", 1), gaze("abcdefgh", 2), gaze("wxyz", 1)


def run(enrolment=FIRST, probes=LATER, model=None, **options):
    options.setdefault("models", {"mine": model or Nearest()})
    return sg.benchmark(enrolment, probes, built_in=False, **options)


def logged(kind=Nearest, **options):
    steps = []
    return run(model=kind(lambda *step: steps.append(step)), **options), steps


@pytest.fixture(scope="module")
def result():
    return run(models={"sharp": Enrolling(), "blurred": Enrolling(blur=3)}, noise_deg=[0, 9])


def test_the_figures_are_those_of_the_distances(result):
    scores = -cdist(centres(LATER), centres(FIRST).reshape(8, 3, 2).mean(axis=1))
    own, row = np.eye(8, dtype=bool).repeat(3, axis=0), result.table.iloc[0]
    accepts, hits, _ = roc_curve(own.ravel(), scores.ravel(), drop_intermediate=False)
    weights = compute_sample_weight("balanced", own.ravel())
    np.testing.assert_allclose(result.scores["sharp"], scores)
    assert 0.5 < row["rank1"] == (scores.argmax(axis=1) == own.argmax(axis=1)).mean() < 1
    assert row["eer"] == pytest.approx(np.interp(0, accepts + hits - 1, accepts))
    assert row["frr_at_0.01"] == pytest.approx(1 - hits[accepts <= 0.01].max())
    nats = log_loss(own.ravel(), expit(2 + 3 * scores.ravel()), sample_weight=weights)
    assert row["cllr"] == pytest.approx(nats / np.log(2))
    assert (row["n_probes"], row["chance"]) == (24, 1 / 8)
    for name in ("rank1", "eer", "frr_at_0.01", "miss_at_0.1", "cllr", "min_cllr"):
        assert row[f"{name}_low"] < row[name] < row[f"{name}_high"]


def test_an_uncalibrated_model_has_only_the_minimum_cllr_and_that_is_said(result):
    assert result.table["cllr"].isna().tolist() == [False, True] * 2
    assert result.table["min_cllr"].notna().all()
    assert "only its minimum is given for blurred." in result.description
    assert "cllr" not in result.differences["measure"].tolist()


def test_models_are_compared_in_pairs_and_the_better_one_is_named(result):
    found = result.differences.set_index("measure")
    expected = ev.compare_models(ev.equal_error_rate, result.y_true, *result.scores.values())
    assert found.loc["eer"].tolist() == ["sharp", "blurred", *expected[2:]]
    assert result.comparisons["Better"].tolist()[:2] == ["sharp", "sharp"]
    twins = run(models={"a": Nearest(), "b": Nearest()})
    assert set(twins.comparisons["Better"]) == {"unclear"}


def test_the_json_is_strict_and_leads_with_the_first_model(result):
    figures = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert [figures["rank1"], figures["eer"]] == pytest.approx(
        result.table.loc[0, ["rank1", "eer"]]
    )
    assert (figures["model"], figures["probe_ms"], figures["table"][1]["cllr"]) == (
        "sharp",
        None,
        None,
    )
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert f"{100 * figures['eer']:.2f} ({100 * figures['eer_low']:.2f} to" in str(result)


def test_sweeps_change_the_probes_alone_and_one_thing_at_a_time():
    result, steps = logged(probe_ms=[300, 100], noise_deg=[0, 2], enrol_ms=500)
    assert result.table[["probe_ms", "noise_deg"]].to_numpy().tolist() == [
        [300, 0],
        [100, 0],
        [300, 2],
    ]
    assert result.table["median_duration_ms"].tolist() == [300, 100, 300]
    (_, enrolled), (_, long), (_, short), (_, noisy) = steps
    assert [len(part) for part in enrolled] == [40, 10] * 8
    np.testing.assert_array_equal(enrolled[3], FIRST[4].positions[:10])
    np.testing.assert_array_equal(short, np.array(samples_of(LATER))[:, :10])
    assert np.std(np.subtract(noisy, long)) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("pool", "probe_ms", "sizes"),
    [
        (2, np.inf, [80, 40]),
        ("session", np.inf, [120]),
        ("observer", 900, [90]),
        (2, 500, [50, 40]),
    ],
)
def test_a_probe_pools_one_persons_recordings_in_their_order(pool, probe_ms, sizes):
    by_stimulus = LATER[np.arange(24).reshape(8, 3).T.ravel()]
    result, steps = logged(probes=by_stimulus, pool=pool, probe_ms=probe_ms)
    probes = [p for p, name in zip(steps[1][1], result.y_true, strict=True) if name == "b"]
    assert [len(probe) for probe in probes] == sizes
    np.testing.assert_array_equal(probes[0], LATER[3:6].positions[: sizes[0]])
    assert any("Shorter than 500 ms" in note for note in result.notes) == (probe_ms == 500)


def test_strangers_and_unprobed_people_count_unless_they_are_left_out():
    enrolment, probes = gaze("abcde", 1), gaze("cdefg", 2)
    with pytest.warns(DataWarning, match="Probed but not enrolled: f, g; they count as strangers"):
        result = run(enrolment, probes)
    scores, row = result.scores["mine"], result.table.iloc[0]
    assert (scores.shape, row["chance"]) == ((15, 5), 0.2)
    assert row["rank1"] == (scores.idxmax(axis="columns") == result.y_true)[:9].mean() > 0.6
    assert "Strangers gave 6" in result.description
    assert run(enrolment, probes, in_both=True).scores["mine"].shape == (9, 3)


def test_only_a_gallery_that_is_not_fitted_trains_on_the_background():
    for kind, expected in ((Enrolling, [("fit", 12), ("enrol", 24)]), (Nearest, [("fit", 24)])):
        steps = logged(kind, background=OTHERS)[1]
        assert [(step, len(X)) for step, X in steps if step != "score"] == expected
    fitted = Enrolling().fit(OTHERS, OTHERS.metadata["observer"])
    assert run(model=fitted, background=OTHERS).training == {"mine": "given already trained"}
    assert fitted.classes_.tolist() == list("wxyz")
    with pytest.raises(ValueError, match="'mine' was trained on a, b"):
        run(model=Enrolling().fit(LATER[:6], list("aaabbb")))


def test_a_transformer_a_pipeline_and_a_search_all_enrol():
    pipeline = make_pipeline(FunctionTransformer(centres), sg.Gallery("precomputed"))
    search = GridSearchCV(Enrolling(), {"blur": [1, 0]}, cv=2)
    models = {"transformer": Centres(), "pipeline": pipeline, "search": search, "plain": Nearest()}
    result = run(models=models, background=OTHERS)
    assert list(result.training.values())[:3] == ["trained on the background people"] * 3
    pd.testing.assert_frame_equal(result.scores["search"], result.scores["plain"])
    assert (result.table["rank1"] > 0.35).all()


def test_someone_who_cannot_be_enrolled_counts_as_errors():
    people = ["a", "b", "shy"]
    with pytest.warns(DataWarning, match="Too little evidence to enrol shy"):
        result = run(gaze(people, 1), gaze(people, 2), Enrolling(), background=OTHERS)
    assert result.scores["mine"]["shy"].isna().all()
    assert result.table.loc[0, ["rank1", "n_probes"]].tolist() == [2 / 3, 9]


def test_lower_rates_are_given_only_if_the_data_shows_them_or_they_are_asked_for():
    many = [f"p{i}" for i in range(56)]
    result = run(gaze(many, 1, 1), gaze(many, 2, 1))
    assert result.table.filter(regex=r"_at_[\d.]+$").columns.tolist() == [
        "frr_at_0.01",
        "frr_at_0.001",
        "miss_at_0.1",
    ]
    assert result.notes == []
    asked = run(false_accept_rates=[1e-6, 1e-5], stranger_rates=[0.5])
    assert (
        "False rejects at 0.0001% false accepts (%)"
        in asked.summaries["Whole probes"]["Measure"].tolist()
    )
    assert [note.split("at least ")[1].split()[0] for note in asked.notes] == [
        "3,000,000",
        "300,000",
    ]


RENAMED = FIRST[:1].replace(metadata=FIRST[:1].metadata.assign(observer="w", session=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probes": FIRST[2:4]}, "enrolment and the probes share 2 recordings: a/2/1, b/0/1"),
        ({"probes": sg.Recordings.concat([LATER, RENAMED])}, r"w/0/2 \(a copy of a/0/1\)"),
        ({"background": RENAMED}, "enrolment and the background share 1 recording"),
        ({"background": gaze("bz", 3)}, "background people must not be among the tested, .* b\\."),
        ({"probes": OTHERS}, "Nobody is both enrolled"),
        ({"probes": LATER[:0]}, "no recording in the probes"),
        ({"enrolment": FIRST[:3]}, "at least two enrolled"),
        ({"pool": "day"}, "pool= must be a number of recordings or a column"),
        ({"pool": 0}, "pool"),
        ({"probe_ms": [100, 0]}, "probe_ms"),
        ({"noise_deg": []}, "noise_deg"),
        ({"stranger_rates": 5}, "stranger_rates"),
        ({"models": {}}, "at least one of your own"),
        ({"models": {"mine": Nearest}}, "must be a Gallery, a transformer"),
    ],
)
def test_an_unsound_benchmark_is_refused_before_any_training(options, message):
    with pytest.raises(ValueError, match=message):
        run(model=Nearest(lambda *_: pytest.fail("trained")), **options)


def test_recordings_that_are_all_lost_are_not_copies_of_each_other():
    lost = [side[:1].replace(positions=np.full((40, 2), np.nan)) for side in (FIRST, LATER)]
    sides = [sg.Recordings.concat(parts) for parts in zip((FIRST, LATER), lost, strict=True)]
    assert run(*sides).table["n_probes"].item() == 25
    with pytest.raises(ValueError, match="share 1 recording"):
        run(sides[0], sg.Recordings.concat([LATER, lost[0]]))


@pytest.fixture(scope="module")
def days():
    gaze = sg.datasets.simulate_observers(5, 2, n_sessions=2, random_state=0).to_unit("deg")
    return [gaze.query(f"session == 'day{day}'") for day in (0, 1)]


@pytest.mark.parametrize(
    "alter",
    [
        lambda positions: positions.round(2),
        lambda positions: positions + 3,
        lambda positions: positions + np.random.default_rng(0).normal(0, 0.02, positions.shape),
    ],
    ids=["rounded", "shifted", "noised"],
)
@pytest.mark.parametrize("row", [0, 9], ids=["of the enrolment", "of the background"])
def test_an_altered_copy_is_refused_as_a_probe(days, alter, row):
    first, later = days
    source = first[row : row + 1]
    names = source.metadata.assign(observer="sim1", stimulus="new")
    copy = source.replace(positions=alter(source.positions), metadata=names)
    assert len(run(first[:6], later[:6], background=first[6:]).y_true) == 6
    with pytest.raises(ValueError, match=r"share 1 recording: .*a copy of"):
        run(first[:6], sg.Recordings.concat([later[:6], copy]), background=first[6:])


def test_a_probe_that_only_ends_in_a_piece_of_the_enrolment_is_refused():
    days = sg.datasets.simulate_observers(3, 1, n_sessions=2, duration_ms=30_000, random_state=0)
    first, later = (days.query(f"session == 'day{day}'") for day in (0, 1))
    positions = later.positions.copy()
    positions[-1250:] = first[2].positions[:1250]
    with pytest.raises(ValueError, match=r"share 1 recording: sim2.*a copy of gaze in the enrol"):
        run(first, later.replace(positions=positions))
    gallery = sg.Gallery.pretrained().enrol(first, first.metadata["observer"])
    with pytest.raises(ValueError, match="copy of the gaze that sim2"):
        gallery.calibrate(later.replace(positions=positions), later.metadata["observer"])


def test_a_gallerys_training_people_are_refused_even_after_their_removal():
    def trained_on(gaze):
        return sg.Gallery(Centres()).fit(gaze, gaze.metadata["observer"]).remove()

    assert run(model=trained_on(OTHERS)).training == {"mine": "given already trained"}
    with pytest.raises(ValueError, match="'mine' was trained on b, so its results"):
        run(model=trained_on(gaze("bwxy", 3)))


def test_no_winner_is_named_on_an_interval_that_is_printed_from_zero(result):
    rows = [("min_cllr", "a", "b", 0.05, low, 0.108) for low in (0.0004, 0.0006)]
    close = replace(result, differences=pd.DataFrame(rows, columns=result.differences.columns))
    assert close.comparisons[["Difference", "Better"]].to_numpy().tolist() == [
        ["+0.050 (+0.000 to +0.108)", "unclear"],
        ["+0.050 (+0.001 to +0.108)", "b"],
    ]
