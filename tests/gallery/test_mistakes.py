"""What goes wrong at enrolment and at the door is named, and can be taken back."""

import warnings
from itertools import combinations
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter1d

import skgaze as sg
from skgaze.exceptions import DataWarning, LeakageWarning, MismatchWarning, NotEnoughEvidenceError
from skgaze.gallery._setups import REPEATS
from skgaze.inspection import copy_evidence, fingerprints


def of(colleagues, name, day):
    return colleagues.query(f"observer == '{name}' and session == 'day{day}'")


def test_another_persons_gaze_under_a_name_warns_and_can_be_undone(office, colleagues):
    before = office.templates_["sim0"]
    with pytest.warns(MismatchWarning, match="add to sim0 does not match"):
        office.enrol(of(colleagues, "sim4", 0), "sim0", add=True, source="the wrong file")
    assert office.additions().query("observer == 'sim0'")["source"].tolist() == [
        "session day0",
        "the wrong file",
    ]
    assert_allclose(office.undo("sim0").templates_["sim0"], before)
    assert "sim0" not in office.undo("sim0").classes_


def test_an_addition_that_is_too_short_to_test_has_not_matched(office, colleagues):
    glance = of(colleagues, "sim4", 0).cut(*np.array([[0], [0], [250]]))
    with pytest.warns(MismatchWarning, match="too short to tell"):
        office.enrol(glance, "sim0", add=True)
    assert office.additions().query("observer == 'sim0'")["matched"].tolist() == [None, False]


def test_a_persons_own_gaze_is_added_in_silence(office, colleagues):
    with warnings.catch_warnings(action="error"):
        office.enrol(of(colleagues, "sim1", 1), "sim1", add=True)


def test_the_same_file_with_another_geometry_names_the_way_to_replace(office, colleagues):
    gaze = of(colleagues, "sim0", 0)
    nearer = gaze.replace(screen=sg.Screen(1280, 1024, 376, 301, 400))
    with pytest.warns(DataWarning, match="--replace"):
        office.enrol(nearer, "sim0", add=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda gaze: gaze,
        lambda gaze: gaze.replace(positions=gaze.positions.round(2) + 3),
        sg.Degrader(noise_deg=0.02).transform,
    ],
)
def test_a_copy_of_the_enrolment_is_rejected_but_still_ranked(office, colleagues, change):
    copy = change(colleagues.query("session == 'day0'").to_unit("deg"))
    probe = sg.make_trials(copy, disjoint=None)[0][2:3]
    for claim, answer in (("sim2", "reject"), (None, "none of these")):
        row = office.decide(probe, claim).iloc[0]
        assert (row["answer"], row["reason"]) == (answer, "copy of the enrolment")
    with pytest.warns(LeakageWarning, match="very gaze that sim2 was enrolled from"):
        assert not office.verify(probe, "sim2")[0]
    assert office.predict(probe)[0] == "sim2"
    with pytest.raises(ValueError, match="copy of the gaze that sim2"):
        office.calibrate(probe, "visitor")


@pytest.mark.parametrize(
    "order",
    [
        lambda rng: np.flatnonzero(rng.random(15_000) > 0.02),
        lambda rng: rng.permutation(np.arange(15_000).reshape(-1, 125)).ravel(),
    ],
    ids=["rows dropped", "pieces shuffled"],
)
def test_a_copy_is_known_when_its_times_no_longer_agree(order):
    gaze = sg.datasets.simulate_observers(1, 2, duration_ms=60_000, random_state=0).to_unit("deg")
    rows = order(np.random.default_rng(0))
    paths = [recording.positions[rows] for recording in gaze]
    probes = sg.Recordings.from_arrays(paths, unit="deg", sampling_rate=250)
    reasons = sg.Gallery.pretrained().enrol(gaze[:1], "ann").decide(probes, "ann")["reason"]
    assert (reasons == "copy of the enrolment").tolist() == [True, False]


def test_a_logger_that_repeats_samples_makes_no_copy_and_no_frozen_axis():
    gaze = sg.datasets.simulate_observers(6, 2, duration_ms=60_000, random_state=0).to_unit("deg")
    paths = [recording.positions[::9].repeat(9, axis=0) for recording in gaze]
    held, y = sg.Recordings.from_arrays(paths, unit="deg", sampling_rate=250), list("abcdef")
    gallery = sg.Gallery.pretrained().enrol(held[::2], y)
    repeats = gallery._judge().embed(held).setups[:, REPEATS] ** 2
    assert_allclose(repeats, 8 / 9, atol=0.01)
    found = fingerprints(held)
    evidence = [copy_evidence(one, other) for one, other in combinations(found, 2)]
    assert np.mean(np.greater(evidence, 3)) <= np.exp(-3)


def test_thirty_copies_of_a_second_count_as_less_than_two(office, colleagues):
    second = of(colleagues, "sim0", 1).to_unit("deg")[0].positions[:250]
    looped = sg.Recordings.from_arrays([np.tile(second, (30, 1))], unit="deg", sampling_rate=250)
    with pytest.warns(DataWarning, match="repeats itself"):
        counted = office.decide(looped, "sim0")["saccades"][0]
    assert counted < 2 / 30 * office._judge().embed(looped).views[0].evidence[0]


def test_two_names_for_one_person_in_one_call_are_named(colleagues):
    gaze = colleagues.query("session == 'day0' or observer == 'sim1'")
    names = gaze.metadata["observer"].where(gaze.metadata["session"] == "day0", "twin")
    with pytest.warns(DataWarning, match="sim1 matches twin"):
        sg.Gallery.pretrained().enrol(gaze, names)


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        (np.nan, ValueError, "missing"),
        (["ann", np.nan], ValueError, "missing"),
        (["ann", None], ValueError, "missing"),
        ([1, "1"], TypeError, "all text or all numbers"),
    ],
)
def test_names_that_would_turn_into_other_names_are_refused(names, error, message):
    with pytest.raises(error, match=message):
        sg.Gallery("precomputed").enrol(np.eye(2), names)


@pytest.mark.parametrize("kind", [pd.Series, pd.Index, pd.array])
def test_names_that_are_nullable_integers_stay_integers(kind):
    gallery = sg.Gallery("precomputed").enrol(np.eye(2), kind([1, 2], dtype="Int64"))
    assert list(map(str, gallery.classes_)) == ["1", "2"]


def test_names_may_be_any_objects_that_sort(first_day, second_day):
    names = [UUID(int=int(name[-1])) for name in first_day.metadata["observer"]]
    gallery, (X, _) = sg.Gallery.pretrained().enrol(first_day, names), second_day
    assert gallery.verify(X[[2, 4]], [UUID(int=2)] * 2).tolist() == [True, False]
    assert len(gallery.undo(UUID(int=2)).classes_) == 3


def test_removing_none_is_an_error_and_removes_nobody():
    gallery = sg.Gallery("precomputed").enrol(np.eye(2), ["ann", "bob"])
    with pytest.raises(ValueError, match="None is no name"):
        gallery.remove(None)
    assert len(gallery.templates_) == 2
    assert not gallery.remove().templates_


@pytest.mark.parametrize(
    ("source", "kept"),
    [("zoe_lang_and_kai.csv", False), ("ZoeLang2", False), ("lang-kai", False), ("kai.csv", True)],
)
def test_a_removed_name_goes_from_other_peoples_sources(source, kept):
    gallery = sg.Gallery("precomputed").enrol(np.eye(2), ["Zoe Lang", "kai"], source=source)
    assert (gallery.remove("Zoe Lang").additions()["source"][0] == source) == kept


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("Li", "LiAndKai"),
        ("王伟", "王伟和kai"),
        ("Zoë", "zoe\u0308_kai"),
        ("José", "jose_kai"),
        ("Müller", "mueller_kai"),
        ("Joe", "joekai"),
    ],
)
def test_a_removed_name_goes_however_it_is_spelled(name, source):
    gallery = sg.Gallery("precomputed").enrol(np.eye(2), [name, "kai"], source=source)
    assert gallery.remove(name).additions()["source"].isna().all()


@pytest.mark.parametrize(
    ("source", "kept"),
    [("session 1", True), ("session 1, 2", True), ("2024-01-05.csv", True), ("001_002.csv", False)],
)
def test_a_removed_number_is_not_taken_for_a_session_or_a_date(source, kept):
    gallery = sg.Gallery("precomputed").enrol(np.eye(2), ["001", "002"], source=source)
    assert (gallery.remove("001").additions()["source"][0] == source) == kept


def test_a_removed_name_goes_even_if_it_is_part_of_one_that_stays():
    gallery = sg.Gallery("precomputed")
    gallery.enrol(np.eye(3), ["anna", "kai", "Anna Meier"], source="annakai")
    assert gallery.remove("anna").additions()["source"].isna().all()


@pytest.mark.parametrize(
    "signal",
    [
        lambda rng: rng.standard_t(2, (5000, 2)).cumsum(axis=0) / 20,
        lambda rng: rng.standard_cauchy((5000, 2)).cumsum(axis=0) / 100,
        lambda rng: rng.normal(0, 2, (5000, 2)),
        lambda rng: rng.normal(0, rng.choice([0.05, 5], (5000, 1), p=[0.99, 0.01]), (5000, 2)),
        lambda rng: 8 * np.sin(np.outer(np.arange(5000), rng.uniform(0.005, 0.02, 2))),
    ],
)
def test_what_is_no_eye_movement_is_not_enrolled(signal):
    gaze = [signal(np.random.default_rng(0))]
    with pytest.raises(NotEnoughEvidenceError, match="ann do not look like eye movement"):
        sg.Gallery.pretrained().enrol(
            sg.Recordings.from_arrays(gaze, unit="deg", sampling_rate=250), "ann"
        )


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("is_alone", [True, False])
def test_a_walk_that_passes_for_gaze_accepts_no_other_walk(office, is_alone):
    """Smoothing turns its long steps into something like saccades."""
    steps = np.random.default_rng(0).standard_cauchy((11, 15_000, 2)).clip(-1000, 1000)
    paths = gaussian_filter1d(steps.cumsum(axis=1) / 100, 2, axis=1)
    walks = sg.Recordings.from_arrays(list(paths), unit="deg", sampling_rate=250)
    gallery = sg.Gallery.pretrained() if is_alone else office
    with pytest.warns(DataWarning, match="ann look more like a random signal"):
        gallery.enrol(walks[:1], "ann")
    found = gallery.decide(walks[1:], "ann")
    assert set(found["answer"]) == {"reject"}
    assert found["log_likelihood_ratio"].abs().max() < np.log(2)


def walks(count, n_samples):
    return list(np.random.default_rng(count).normal(0, 0.03, (count, n_samples, 2)).cumsum(axis=1))


@pytest.mark.parametrize(
    "other", [*walks(1, 7000), np.random.default_rng(0).random((20_000, 2)) / 9]
)
def test_a_recording_that_is_no_eye_movement_is_left_out_of_a_template(colleagues, other):
    arrays = [of(colleagues, "sim0", 0).to_unit("deg").positions, other]
    gaze = sg.Recordings.from_arrays(arrays, unit="deg", sampling_rate=250)
    with pytest.warns(DataWarning, match="Left out 1 recording of noise.*: ann on"):
        gallery = sg.Gallery.pretrained().enrol(gaze, "ann")
    assert_allclose(
        gallery.score_all(gaze), sg.Gallery.pretrained().enrol(gaze[:1], "ann").score_all(gaze)
    )


def test_a_probe_that_is_no_eye_movement_is_no_evidence(office):
    probes = sg.Recordings.from_arrays(walks(3, 10_000), unit="deg", sampling_rate=250)
    with warnings.catch_warnings(action="ignore"):
        found = office.decide(probes, "sim0", threshold=-100)
    assert set(found["answer"]) == {"not enough evidence"}


def test_a_probe_that_fails_on_a_wrong_clock_is_told_so(office, colleagues):
    paths = [recording.positions for recording in of(colleagues, "sim2", 1).to_unit("deg")]
    slow = sg.Recordings.from_arrays([np.concatenate(paths)], unit="deg", sampling_rate=125)
    with pytest.warns(DataWarning, match="In this probe, the rate is 125 Hz against 250 Hz"):
        assert not office.verify(slow, "sim2")[0]


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_gaze_that_is_mostly_lost_throughout_is_refused_but_not_a_long_absence(office, colleagues):
    gaze = of(colleagues, "sim4", 0)
    places = np.arange(len(gaze.time))[:, None]
    broken, absent = (
        gaze.replace(positions=np.where(is_lost, np.nan, gaze.positions))
        for is_lost in (places % 300 > 75, places > 2000)
    )
    with pytest.raises(NotEnoughEvidenceError, match="ann, over 60% of the gaze is lost"):
        office.enrol(broken, "ann")
    assert "ann" in office.enrol(absent, "ann").classes_


def pupil_sizes(rng):
    blinks = gaussian_filter1d(30.0 * (rng.random(15_000) < 0.0012), 12)
    return ((4 + 10 * gaussian_filter1d(rng.normal(size=15_000), 200)) * (1 - 0.8 * blinks))[
        :, None
    ]


def target_places(rng):
    places = rng.uniform(-12, 12, (100, 2)).repeat(rng.integers(150, 350, 100), axis=0)
    return gaussian_filter1d(places[:15_000], 3, axis=0)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("column", [pupil_sizes, target_places])
def test_a_template_from_another_column_accepts_none_of_its_kind(office, column):
    rng = np.random.default_rng(0)
    paths = [column(rng) + rng.normal(0, 0.01, (15_000, 2)) for _ in range(11)]
    signals = sg.Recordings.from_arrays(paths, unit="deg", sampling_rate=250)
    with pytest.warns(DataWarning, match="ann look more like a random signal"):
        office.enrol(signals[:1], "ann")
    assert set(office.decide(signals[1:], "ann")["reason"]) == {"no match"}


def test_an_embedder_of_ones_own_gets_a_failed_probe_again_in_its_unit(first_day, second_day):
    units = []

    class InPixels(sg.Embedder):
        def embed(self, X):
            units.append(X.recordings.unit)
            return [np.log(np.nanstd(one.positions, axis=0) / 200) for one in X], [1] * len(X)

    gallery = sg.Gallery(InPixels(), calibrator=sg.TailCalibrator(lowest_rate=0.001))
    gallery.enrol(first_day, first_day.metadata["observer"])
    units.clear()
    gallery.decide(second_day[0][:1], "sim1", threshold=100)
    assert units == ["px", "px"]


def test_loss_written_as_zero_gives_the_template_of_the_clean_gaze(colleagues):
    gaze = of(colleagues, "sim0", 0).to_unit("deg")
    lost = (np.arange(len(gaze.time)) % 500 < 30)[:, None]
    clean, zeros = (
        gaze.replace(positions=np.where(lost, fill, gaze.positions)) for fill in (np.nan, 0)
    )
    with pytest.warns(DataWarning, match="loss looks written as 0, 0"):
        found = sg.Gallery.pretrained().enrol(zeros, "ann").templates_["ann"]
    assert_allclose(found, sg.Gallery.pretrained().enrol(clean, "ann").templates_["ann"])


@pytest.mark.parametrize(
    ("change", "rename", "cause"),
    [
        (lambda gaze: gaze.replace(positions=35 * gaze.positions), str, "another set-up.*as large"),
        (lambda gaze: gaze, str.upper, "spelled otherwise.*SIM0 for sim0"),
        (lambda gaze: gaze, lambda name: f"0{name[-1]}", "spelled otherwise.*00 for sim0"),
        (lambda gaze: gaze, lambda name: "abcd"[int(name[-1])], "other names: . matches sim"),
        (lambda gaze: gaze, lambda _: "controls", "other names: controls matches sim"),
    ],
)
def test_data_that_does_not_fit_is_no_calibration(office, colleagues, change, rename, cause):
    gaze = change(colleagues.query("session == 'day1' and observer < 'sim4'").to_unit("deg"))
    X, y = sg.make_trials(gaze, disjoint=None)
    with pytest.raises(ValueError, match=cause):
        office.calibrate(X, list(map(rename, y)))
    assert office.calibration_ is None


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.MismatchWarning")
def test_gaze_that_is_added_after_it_calibrated_does_not_match_itself(office, second_day, tmp_path):
    X, y = second_day
    office.calibrate(X, y).save(tmp_path / "office.gallery")
    gallery = sg.Gallery.load(tmp_path / "office.gallery").enrol(X[1:3], y[1:3], add=True)
    assert_allclose(gallery.calibration_scores()[1], office.calibration_scores()[1])
    assert_allclose(gallery._judge().findings.correction, office._judge().findings.correction)
    assert gallery.score_claims(X[1:3], y[1:3]).min() > office.score_claims(X[1:3], y[1:3]).min()


@pytest.mark.parametrize("n_replaced", [2, 4])
def test_gaze_that_is_enrolled_after_it_calibrated_makes_no_true_claim(
    office, second_day, n_replaced
):
    X, y = second_day
    office.calibrate(X[:4], y[:4]).enrol(X[:n_replaced], y[:n_replaced])
    with pytest.warns(LeakageWarning, match="very gaze that sim0.* were left out"):
        people, scores = office.calibration_scores()
    assert (people.tolist(), scores.shape) == (y[n_replaced:4].tolist(), (4 - n_replaced, 4))
    findings = office._judge().findings
    assert (findings.n_pairs, findings.correction == [1, 0]) == (12, n_replaced == 4)


def test_a_calibration_keeps_up_after_one_of_its_people_withdraws(first_day, second_day):
    names, (X, y) = first_day.metadata["observer"], second_day
    gallery = sg.Gallery.pretrained().enrol(first_day[names < "sim2"], names[names < "sim2"])
    gallery.calibrate(X, y).remove("sim4")
    assert gallery._judge().findings.n_pairs == 5 * 2 - 2
    gallery.enrol(first_day[names >= "sim2"], names[names >= "sim2"])
    assert gallery._judge().findings.n_pairs == 4 * 4 - 4


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_a_copy_of_an_enrolment_does_not_pass_under_its_persons_second_name(office, colleagues):
    office.enrol(of(colleagues, "sim2", 1), "again")
    copied = sg.make_trials(colleagues.query("session == 'day0'"), disjoint=None)[0][2:3]
    assert office.decide(copied, "again", threshold=1.5)["reason"][0] == "copy of the enrolment"
    assert office.decide(copied, "sim0")["reason"][0] == "no match"
    with pytest.warns(LeakageWarning, match="that sim2 was enrolled from"):
        office.verify(copied, "again", threshold=1.5)


@pytest.mark.parametrize("source", [2024, Path("ann.csv")])
def test_a_source_that_is_no_text_is_kept_as_text(office, colleagues, source, tmp_path):
    office.enrol(of(colleagues, "sim4", 0), "ann", source=source).save(tmp_path / "office")
    assert sg.Gallery.load(tmp_path / "office").remove("sim0").additions()["source"][0] == str(
        source
    )


@pytest.mark.parametrize("embedding", ["pretrained", None])
def test_a_fit_that_fails_leaves_the_gallery_as_it_was(first_day, embedding):
    gallery = sg.Gallery(embedding).fit(first_day, first_day.metadata["observer"])
    scores = gallery.score_all(first_day[:2])
    with pytest.raises(ValueError, match="1 label for 2"):
        gallery.fit(first_day[:2], ["ann"])
    assert_allclose(gallery.score_all(first_day[:2]), scores)


def test_a_visitor_who_calibrated_is_no_stranger_to_their_own_gaze_under_a_new_name(
    office, second_day
):
    X, y = second_day
    office.calibrate(X, y).enrol(X[4:], "eve")
    assert max(office._judge().findings.quantiles) < office.score_claims(X[:4], y[:4]).min()


def test_a_frozen_axis_is_not_enrolled_beside_whole_gaze(office, colleagues):
    gaze = colleagues.query("session == 'day1'").to_unit("deg")
    names = "new " + gaze.metadata["observer"].astype(str)
    with pytest.raises(
        NotEnoughEvidenceError, match="sim4, the y position never changes"
    ) as caught:
        office.enrol(gaze.replace(positions=gaze.positions * [1, 0]), names)
    assert (len(caught.value.needed), len(office.classes_)) == (5, 4)


def with_every_third_lost(gaze):
    lost = np.arange(len(gaze.time))[:, None] % 3 == 0
    return gaze.replace(positions=np.where(lost, np.nan, gaze.positions))


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("name", ["sim0", "sim4"])
def test_gaze_that_shows_no_setup_is_neither_enrolled_nor_added(office, colleagues, name):
    with pytest.raises(NotEnoughEvidenceError, match=f"{name}, too little gaze is unbroken"):
        office.enrol(with_every_third_lost(of(colleagues, name, 1)), name, add=True)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize(
    ("change", "n_people"),
    [
        (with_every_third_lost, 1),
        (with_every_third_lost, 3),
        (lambda gaze: sg.make_windows(gaze, 2500).query("window == 0"), 1),
    ],
)
def test_a_held_template_without_a_setup_or_a_scatter_accepts_nobody(colleagues, change, n_people):
    gallery, gaze = sg.Gallery.pretrained(), change(colleagues)
    names, firsts = np.unique(gaze.metadata["observer"], return_index=True)
    additions = gallery._additions_of(gaze[firsts[:n_people]], names[:n_people])
    gallery._holding(gallery._state.with_people({name: (one,) for name, one in additions.items()}))
    assert gallery.score_all(gaze).max() < 1.1


def test_someone_enrolled_earlier_is_named_once_most_are_on_another_setup(colleagues, first_day):
    gallery = sg.Gallery.pretrained().enrol(
        sg.Resampler(60).transform(of(colleagues, "sim4", 0)), "ann"
    )
    with pytest.warns(DataWarning, match="set-up of ann differs.*60 Hz against 250 Hz"):
        gallery.enrol(first_day, first_day.metadata["observer"])


def test_one_recording_under_several_names_is_no_calibration(office, colleagues):
    with pytest.raises(ValueError, match="same gaze under several names"):
        office.calibrate(sg.containers.as_trials(of(colleagues, "sim4", 1))[[0] * 5], list("abcde"))


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_probes_that_are_all_too_short_are_no_calibration(office, colleagues):
    glances = sg.make_windows(of(colleagues, "sim4", 1), 500)
    with pytest.raises(ValueError, match="None of these probes holds the 6 saccades"):
        office.calibrate(glances, "sim4")


def test_people_are_not_enrolled_under_other_names_than_their_calibrations(first_day, second_day):
    X, y = second_day
    gallery = sg.Gallery.pretrained().calibrate(X, [name.upper() for name in y])
    with pytest.raises(ValueError, match=r"spelled otherwise.*SIM0 for sim0"):
        gallery.enrol(first_day, first_day.metadata["observer"])
    assert not gallery.templates_


def test_a_template_that_many_match_raises_the_threshold_and_is_no_wrong_name():
    rng = np.random.default_rng(0)
    people, visitors = rng.normal(size=(2, 20, 200))
    visitors[:8] += people[0]
    gallery = sg.Gallery("precomputed", calibrator=sg.TailCalibrator(lowest_rate=0.001))
    before = gallery.enrol(people, np.arange(20)).threshold()
    assert gallery.calibrate(visitors, 100 + np.arange(20)).threshold() > before + 0.5


@pytest.mark.parametrize(
    ("trained", "asked"),
    [("Ann", "ann"), (267, "267"), ("267", 267.0), ("001", 1), ("p1", "P1 ")],
)
def test_a_training_person_is_known_however_the_name_is_written(trained, asked):
    other = "bob" if isinstance(trained, str) else 1
    gallery = sg.Gallery("precomputed").fit(np.eye(2), [trained, other]).remove()
    assert gallery.was_trained_on(np.ones((1, 2)), asked).all()
