"""The gallery that comes with skgaze, and ones that a lab trains, mostly on real people."""

import json
import warnings
from copy import copy, deepcopy
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance

import skgaze as sg
from skgaze.evaluation import equal_error_rate, rank_k_accuracy, score_matrix
from skgaze.exceptions import DataWarning
from skgaze.gallery._setups import LOSS, N_PLAIN
from skgaze.inspection import fingerprint_of_checksums

FILE = resources.files("skgaze.gallery") / "pretrained.npz"
WEIGHTS = resources.files("skgaze.models.network") / "weights-1.npz"
pytestmark = pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")


def names(recordings):
    return recordings.metadata["observer"].to_numpy()


def enrolled(recordings):
    return sg.Gallery.pretrained().enrol(recordings, names(recordings))


def test_it_is_small_and_holds_nobody():
    assert len(FILE.read_bytes()) + len(WEIGHTS.read_bytes()) <= 6e6
    with np.load(FILE) as archive:
        header = json.loads(archive["header"].tobytes())
        assert not [name for name in archive.files if name.startswith(("templates", "calibration"))]
        assert archive["training/templates"].size == 0
        # Of each recording it holds a header with a checksum, and no sample.
        assert archive["training/gaze"].size == fingerprint_of_checksums(range(1, 307)).size
    assert not any(header[key] for key in ("people", "training_people", "calibration_people"))
    assert (
        sg.Gallery.pretrained(false_accept_rate=0.001).threshold()
        > sg.Gallery.pretrained().threshold()
    )


def test_with_nobody_enrolled_only_a_claim_has_a_threshold(office):
    gallery = sg.Gallery.pretrained()
    assert gallery.threshold() == office.threshold()
    with pytest.raises(ValueError, match="Nobody is enrolled"):
        gallery.threshold(per="search")


def test_it_verifies_simulated_colleagues_on_another_day(office, second_day):
    X, y = second_day
    assert office.predict(X[:4]).tolist() == y[:4].tolist()
    assert office.verify(X, "sim1").tolist() == (y == "sim1").tolist()


@pytest.mark.parametrize(
    ("views", "rate", "too_slow"),
    [((), 60, False), ((), 30, False), ((), 15, True), (("saccades",), 30, True)],
)
def test_a_tracker_is_called_too_slow_only_if_no_view_suits_it(first_day, views, rate, too_slow):
    slow = sg.Resampler(rate).transform(first_day)
    with warnings.catch_warnings(record=True, action="always") as caught:
        gallery = sg.Gallery.pretrained(*views, min_saccades=1).enrol(slow, names(slow))
        gallery.score_all(slow)
    said = " ".join(str(warning.message) for warning in caught)
    assert ("below 100 Hz" in said, "Expect poor results" in said) == (too_slow, too_slow)


def test_with_one_person_enrolled_the_rate_is_called_a_guess(office, second_day):
    with pytest.warns(DataWarning, match="is a guess. Enrol a second person"):
        assert office.remove(["sim1", "sim2", "sim3"]).verify(second_day[0], "sim0")[0]


@pytest.fixture(scope="module")
def bioeye(shared):
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet")
    return sg.Recordings.from_frame(frame[frame["stimulus"] == "TEX"], time="time_ms", unit="deg")


@pytest.fixture(scope="module")
def sittings(bioeye):
    return [bioeye[bioeye.metadata["session"].astype(int) == number] for number in (1, 2)]


@pytest.fixture(scope="module")
def background(shared):
    return sg.read(shared / "data" / "bioeye2015_background.parquet", unit="deg")


def test_its_training_people_cannot_calibrate_it(background):
    with pytest.raises(ValueError, match="The model was trained on a, b, c"):
        sg.Gallery.pretrained().calibrate(background[:6], list("aabbcc"))


def test_no_landmark_is_a_real_saccade(background):
    embedding = sg.Gallery.pretrained().embedding_
    rows, (scale, discriminant) = embedding[:2].transform(background), embedding[2].estimator_
    real = scale.transform(pd.DataFrame(rows.values, columns=list(rows.names)))
    nearest = [distance.cdist([point], real).min() for point in discriminant.components_[::10]]
    assert min(nearest) > 0.5


@pytest.fixture(scope="module")
def readers(sittings):
    return enrolled(sittings[0])


def test_members_may_calibrate_on_another_task(shared, readers):
    chosen = readers.classes_[:12].tolist()
    filters = [("stimulus", "==", "RAN"), ("observer", "in", chosen)]
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet", filters=filters)
    dots = sg.Recordings.from_frame(frame, time="time_ms", unit="deg")
    assert only(readers, chosen).calibrate(dots, names(dots)).calibration_ is not None


def test_three_members_under_other_names_are_no_calibration(readers, sittings):
    gallery, probes = only(readers, readers.classes_[:12]), sittings[1][:20]
    with pytest.raises(ValueError, match=r"under other names: (ann|bob|cy) matches"):
        gallery.calibrate(probes, ["ann", "bob", "cy", *names(probes)[3:]])
    assert gallery.calibrate(probes, names(probes)).threshold() < 3


@pytest.mark.parametrize("wrong", [lambda y: ["ann"], lambda y: y[1::-1]], ids=["one", "swapped"])
def test_misnamed_members_who_are_too_few_to_refuse_raise_no_threshold(readers, sittings, wrong):
    gallery, probes = only(readers, readers.classes_[:12]), sittings[1][:20]
    right, given = (
        gallery.calibrate(probes, names(probes)).threshold("search"),
        names(probes).copy(),
    )
    given[: len(wrong(given))] = list(wrong(given))
    with pytest.warns(DataWarning, match="matches 001.* sets no threshold"):
        assert gallery.calibrate(probes, given).threshold("search") < right + 0.2
    assert len(gallery.enrol(sittings[0][20:21], "new").classes_) == 13


def test_members_are_not_enrolled_anew_under_each_others_names(readers, sittings):
    gallery, probes = only(readers, readers.classes_[:20]), sittings[1][:20]
    gallery.calibrate(probes, names(probes))
    with pytest.raises(ValueError, match="enrolled under other names"):
        gallery.enrol(sittings[0][:6], names(probes)[5::-1])


def test_two_readers_who_match_as_one_person_do_not_stop_a_calibration(readers, sittings):
    gallery = copy(readers).calibrate(sittings[1], names(sittings[1]))
    people, scores = gallery.calibration_scores()
    assert (scores.to_numpy()[people[:, None] != gallery.classes_] > 6).sum() == 2


def only(gallery, chosen):
    return copy(gallery).remove(np.setdiff1d(gallery.classes_, chosen))


def share_passing_as(guests, hosts, strangers):
    """Add each guest alone to the hosts. Give the share of strangers' claims on them that pass."""
    embedded, accepted = hosts._judge().embed(strangers), []
    for name in np.unique(names(guests)):
        judge = copy(hosts).enrol(guests[names(guests) == name], "guest")._judge()
        accepted.append(judge.decide(embedded, "guest", judge.thresholds(0.01, "claim")).passed)
    return np.mean(accepted)


def start(recordings, ms):
    return sg.make_windows(recordings, ms).query("window == 0")


def test_bioeye_readers_are_named_later_and_through_noise(readers, sittings):
    second = sittings[1]
    noisy = sg.Degrader(noise_deg=0.1, random_state=0).transform(second)
    for probes, rank1, eer in ((second, 0.98, 0.003), (noisy, 0.96, 0.01)):
        scores = score_matrix(readers, probes)
        assert rank_k_accuracy(names(second), scores) >= rank1
        assert equal_error_rate(names(second), scores) <= eer


@pytest.mark.parametrize("lengths_ms", [(60_000, 60_000), (60_000, 5000), (5000, 5000)])
def test_bioeye_strangers_are_accepted_at_the_rate_whatever_the_length(
    readers, sittings, lengths_ms
):
    first, second = (
        own if ms > 5000 else start(own, ms) for own, ms in zip(sittings, lengths_ms, strict=True)
    )
    gallery = only(readers, names(first[::2])) if lengths_ms[0] > 5000 else enrolled(first[::2])
    accepted = gallery.score_all(second) > gallery.threshold()
    assert 0.001 < accepted[1::2].mean() <= 0.015
    assert accepted[::2].diagonal().mean() > 0.75


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gaze: gaze.replace(positions=2 * gaze.positions),
        sg.Degrader(noise_deg=0.3, random_state=0).transform,
    ],
    ids=["doubled", "noisy"],
)
def test_a_mistaken_export_that_is_added_to_a_template_lets_no_strangers_in(
    readers, sittings, mistake
):
    hosts, later = only(readers, readers.classes_[:20]), mistake(sittings[1][:100])
    strangers, accepted = hosts._judge().embed(later[60:]), []
    for place, name in enumerate(hosts.classes_[:12]):
        gallery = copy(hosts).enrol(later[place : place + 1], name, add=True)
        accepted.append(gallery._judge().decide(strangers, name, gallery.threshold()).passed)
    assert np.mean(accepted) <= 0.03


def test_a_mistake_among_templates_with_fewer_features_lets_no_strangers_in(readers, sittings):
    hosts = deepcopy(only(readers, readers.classes_[:20]))
    for (addition,) in hosts._state.people.values():
        addition.whole.setups[:, LOSS:N_PLAIN] = np.nan  # As version 0.2 stored them.
    first, second = (run.replace(positions=run.positions.clip([-np.inf, 0])) for run in sittings)
    assert share_passing_as(first[100:112], hosts, second[112:]) <= 0.03


def test_a_clipped_axis_lets_no_strangers_in(readers, sittings):
    first, second = (run.replace(positions=run.positions.clip([-np.inf, 0])) for run in sittings)
    assert (
        share_passing_as(first[20:30], only(readers, readers.classes_[:20]), second[60:120]) <= 0.03
    )


@pytest.mark.parametrize(
    "rows_of",
    [lambda rows: (rows - 3, rows), lambda rows: (rows, rows - 8), lambda rows: (rows ^ 1,) * 2],
    ids=["x 12 ms late", "y 32 ms late", "samples swapped in pairs"],
)
def test_a_mistake_in_the_timing_of_samples_lets_no_strangers_in(readers, sittings, rows_of):
    def mistake(gaze):
        rows = np.transpose(rows_of(np.arange(len(gaze.positions))))
        positions = np.take_along_axis(gaze.positions, rows % len(rows), axis=0)
        return gaze.replace(positions=positions + 0 * positions[:, ::-1])

    guests, strangers = mistake(sittings[0][20:32]), mistake(sittings[1][32:72])
    assert share_passing_as(guests, only(readers, readers.classes_[:20]), strangers) <= 0.03


def test_probes_on_a_wrong_clock_are_no_calibration(readers, sittings):
    probes = with_slow_clock(sittings[1][:20])
    with pytest.raises(ValueError, match=r"another set-up.*125 Hz against 250 Hz"):
        only(readers, readers.classes_[:20]).calibrate(probes, names(probes))


def test_readers_who_enrolled_from_five_seconds_are_accepted_in_a_small_gallery(sittings):
    first, second = (start(run[:6], 5000) for run in sittings)
    assert enrolled(first).verify(second, names(second)).sum() >= 4


def test_a_template_without_saccades_lets_no_strangers_in(readers, sittings):
    def with_dropouts(gaze):
        lost = np.random.default_rng(0).random((len(gaze.positions), 1)) < 0.3
        return gaze.replace(positions=np.where(lost, np.nan, gaze.positions))

    hosts = only(readers, readers.classes_[:20])
    guests, strangers = with_dropouts(sittings[0][20:26]), with_dropouts(sittings[1][26:56])
    assert share_passing_as(guests, hosts, strangers) <= 0.03


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gaze: gaze.replace(positions=gaze.positions @ [[0.866, 0.5], [-0.5, 0.866]]),
        sg.Degrader(lost_share=0.2, loss_ms=10, random_state=0).transform,
    ],
    ids=["turned", "dropouts"],
)
def test_a_large_gallery_guards_against_a_mistake_as_a_small_one_does(readers, sittings, mistake):
    hosts = only(readers, readers.classes_[:100])
    guests, strangers = mistake(sittings[0][100:108]), mistake(sittings[1][108:])
    assert share_passing_as(guests, hosts, strangers) <= 0.03


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda positions: positions @ [[0.866, 0.5], [-0.5, 0.866]], "saccades head otherwise"),
        (lambda positions: (positions * 2).round() / 2, "of the samples repeat the last"),
    ],
)
def test_turned_axes_and_rounded_positions_are_named(readers, sittings, mistake, words):
    hosts, guest = only(readers, readers.classes_[:20]), sittings[0][20:21]
    with pytest.warns(DataWarning, match=words):
        hosts.enrol(guest.replace(positions=mistake(guest.positions)), "guest")


def test_readers_are_accepted_live_within_seconds_and_strangers_are_not(readers, sittings):
    gallery, later = only(readers, readers.classes_[::2]), sittings[1][:40]
    answers = []
    for place, recording in enumerate(later):
        verifier = gallery.live(gallery.classes_[place // 2], unit="deg")
        verifier.update(np.column_stack([recording.time, recording.positions]))
        answers.append((verifier.finish() == "accept", verifier.seconds))
    owners, strangers = np.array(answers[::2]), np.array(answers[1::2])
    assert owners[:, 0].all()
    assert np.median(owners[:, 1]) <= 3
    assert strangers[:, 0].sum() <= 1


@pytest.mark.parametrize(
    ("claim", "factors", "words"),
    [(None, [1, -1], "the y axis looks reversed"), ("002", 0.025, "the angles look 0.0")],
    ids=["in a search", "with too little evidence"],
)
def test_a_failed_live_attempt_says_what_seems_wrong(readers, sittings, claim, factors, words):
    verifier = only(readers, readers.classes_[:20]).live(claim, unit="deg", time_limit_s=20)
    gaze = sittings[1][1]
    with pytest.warns(DataWarning, match=words):
        assert verifier.update(np.column_stack([gaze.time, gaze.positions * factors])) == "reject"
    assert verifier.reason == ("not enough evidence" if claim else "no match")


def test_another_labs_people_are_named_and_two_of_them_keep_the_rate(gazecom45):
    early = pd.factorize(gazecom45.metadata["stimulus"], sort=True)[0] % 6 != 0
    gallery, probes = enrolled(gazecom45[early]), gazecom45[~early]
    scores = score_matrix(gallery, probes)
    assert rank_k_accuracy(names(probes), scores) >= 0.98
    assert equal_error_rate(names(probes), scores) <= 0.02
    embedded, accepted = gallery._judge().embed(probes), []
    for pair in gallery.classes_[:44].reshape(-1, 2):
        scores = only(gallery, pair)._judge().matcher.compare(embedded).values
        accepted.append(np.mean(scores[~np.isin(names(probes), pair)] > gallery.threshold()))
    assert np.mean(accepted) <= 0.015


@pytest.mark.parametrize(
    "mistake",
    [
        sg.Degrader(smoothing_ms=60).transform,
        lambda gaze: gaze.replace(positions=gaze.positions * [1, -1]),
    ],
    ids=["smoothed", "y reversed"],
)
def test_a_mistake_among_viewers_of_films_lets_no_strangers_in(gazecom45, mistake):
    early = pd.factorize(gazecom45.metadata["stimulus"], sort=True)[0] % 2 == 0
    person = pd.factorize(names(gazecom45), sort=True)[0]
    hosts = enrolled(gazecom45[early & (person < 20)])
    guests = mistake(gazecom45[early & (person >= 20) & (person < 32)])
    later = mistake(gazecom45[~early & (person >= 32)])
    strangers, _ = sg.make_trials(later, n_stimuli=3, n_trials=3, n_blocks=3, random_state=0)
    assert share_passing_as(guests, hosts, strangers) <= 0.03


def test_dropouts_in_a_long_enrolment_let_no_strangers_in(gazecom45):
    early = pd.factorize(gazecom45.metadata["stimulus"], sort=True)[0] % 6 != 0
    person = pd.factorize(names(gazecom45), sort=True)[0]
    mistake = sg.Degrader(lost_share=0.25, loss_ms=17, random_state=0).transform
    guests = mistake(gazecom45[early & (person >= 5) & (person < 15)])
    strangers = mistake(gazecom45[~early & (person >= 15)])
    assert share_passing_as(guests, enrolled(gazecom45[early & (person < 5)]), strangers) <= 0.03


@pytest.fixture(scope="module")
def tobii(shared):
    """Two runs of 60 people on a 60 Hz tracker."""
    runs = [("session", "in", ["tobii_1", "tobii_2"])]
    frame = pd.read_parquet(shared / "data" / "harpaz2024.parquet", filters=runs)
    twice = frame.groupby("observer", observed=True)["session"].nunique() == 2
    frame = frame[frame["observer"].isin(twice.index[twice][:60])]
    recordings = sg.Recordings.from_frame(frame, time="time_ms", unit="deg")
    return [recordings.query(f"session == 'tobii_{run}'") for run in (1, 2)]


def test_people_on_a_slow_tracker_are_named_and_accepted(tobii):
    first, second = tobii
    gallery = enrolled(first[::2])
    scores = gallery.score_all(second)
    assert rank_k_accuracy(names(second[::2]), scores[::2]) >= 0.9
    assert (scores[::2].diagonal() > gallery.threshold()).mean() >= 0.8
    assert (scores[1::2] > gallery.threshold()).mean() <= 0.02


def test_strangers_on_another_tracker_do_not_pass_as_its_one_member(readers, tobii):
    # At 30 Hz, someone who is alone on a set-up is seldom accepted.
    first, second = (run[tobii[0].sampling_rates > 50] for run in tobii)
    hosts, accepted, alone = only(readers, readers.classes_[:20]), [], []
    embedded = hosts._judge().embed(second)
    for place in range(20):
        with pytest.warns(DataWarning, match="set-up of guest differs.* Hz against 250 Hz"):
            gallery = copy(hosts).enrol(first[place : place + 1], "guest")
        scores = gallery._judge().matcher.compare(embedded).values
        accepted.append(scores[:, gallery.classes_ == "guest"].ravel() > gallery.threshold())
        scores = only(gallery, ["guest"])._judge().matcher.compare(embedded).values
        alone.append(scores.ravel() > gallery.threshold())
    own = np.eye(20, len(second), dtype=bool)
    for found in map(np.array, (accepted, alone)):
        assert found[~own].mean() <= 0.03
        assert found[own].mean() >= 0.4


def with_slow_clock(gaze, factor=2):
    metadata = gaze.metadata.assign(sampling_rate=gaze.sampling_rates / factor)
    return sg.Recordings(gaze.positions, factor * gaze.time, gaze.offsets, metadata, unit="deg")


def test_noise_and_a_wrong_clock_in_short_enrolments_let_no_strangers_in(tobii):
    def mistake(gaze):
        noise = sg.Degrader(colored_noise_deg=0.25, random_state=0)
        return with_slow_clock(noise.transform(gaze), 1.5)

    first, second = (run[tobii[0].sampling_rates > 45] for run in tobii)
    first = start(first, 15_000)
    guests, strangers = mistake(first[20:28]), mistake(second[28:])
    assert share_passing_as(guests, enrolled(first[:20]), strangers) <= 0.03


@pytest.mark.parametrize(
    "mistake",
    [with_slow_clock, lambda gaze: gaze.replace(positions=(2 * gaze.positions).round() / 2)],
)
def test_a_mistake_among_people_on_a_slow_tracker_lets_no_strangers_in(tobii, mistake):
    first, second = tobii
    guests, strangers = mistake(first[20:32]), mistake(second[32:])
    assert share_passing_as(guests, enrolled(first[:20]), strangers) <= 0.03


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ([[1, 0], [0, -1]], "the y axis looks reversed"),
        ([[-1, 0], [0, 1]], "the x axis looks mirrored"),
        ([[0, 1], [1, 0]], "the x and y axes look swapped"),
    ],
)
def test_a_mistaken_export_is_named_and_lets_no_strangers_in(readers, sittings, matrix, words):
    first, second = (
        own.replace(positions=own.positions @ matrix)
        for own in (sittings[0][20:24], sittings[1][:70])
    )
    hosts, accepted = only(readers, readers.classes_[:20]), []
    with pytest.warns(DataWarning, match=f"In this probe, {words}"):
        hosts.decide(second[:1], hosts.classes_[0])
    strangers = hosts._judge().embed(second[24:])
    for place in range(len(first)):
        with pytest.warns(DataWarning, match=f"set-up of guest differs.*{words}"):
            gallery = copy(hosts).enrol(first[place : place + 1], "guest")
        accepted.append(gallery._judge().decide(strangers, "guest", gallery.threshold()).passed)
    assert np.mean(accepted) <= 0.03


def in_the_second_half(gaze, matrix):
    is_late = np.concatenate([np.arange(size) > size / 2 for size in gaze.n_samples])[:, None]
    return gaze.replace(positions=np.where(is_late, gaze.positions @ matrix, gaze.positions))


@pytest.mark.parametrize(
    "faintly",
    [
        lambda gaze, matrix: start(gaze.replace(positions=gaze.positions @ matrix), 3000),
        in_the_second_half,
    ],
    ids=["in 3 s", "in half"],
)
def test_a_mistake_that_an_enrolment_shows_faintly_lets_no_strangers_in(readers, sittings, faintly):
    hosts, shares = only(readers, readers.classes_[:20]), []
    for matrix in ([[-1, 0], [0, 1]], [[0, 1], [1, 0]], [[2, 0], [0, 2]]):
        guests, strangers = faintly(sittings[0][20:32], matrix), sittings[1][32:70]
        strangers = strangers.replace(positions=strangers.positions @ matrix)
        shares.append(share_passing_as(guests, hosts, strangers))
    assert np.mean(shares) <= 0.03


def test_a_reversed_probe_is_named_where_people_look_in_all_directions_alike(tobii):
    """Its set-up is then the usual one, so only its match after a correction shows the mistake."""
    first, second = (run[:20] for run in tobii)
    gallery, owners = enrolled(first), names(second)

    def n_named(probes, claims):
        with warnings.catch_warnings(record=True, action="always") as caught:
            for row, claim in enumerate(claims):
                gallery.decide(probes[[row]], claim)
        return sum("y axis looks reversed" in str(one.message) for one in caught)

    assert n_named(second.replace(positions=second.positions * [1, -1]), owners) >= 8
    assert n_named(second, owners) == n_named(second, np.roll(owners, 1)) == 0


class OwnEmbedder(sg.Embedder):
    """Stands for a lab's own model, of whose scatter within a person the gallery knows nothing."""

    def embed(self, X):
        return sg.VelocityNetwork().transform_with_evidence(X)


@pytest.fixture(scope="module", params=[None, OwnEmbedder()], ids=["saccades", "own embedder"])
def own_model(request, background):
    readers = background.query("stimulus == 'TEX'")[:80]
    return sg.Gallery(request.param).fit(readers, names(readers)).remove()


@pytest.mark.parametrize("n_hosts", [5, 20], ids=["by the cohort", "at a site"])
def test_a_model_that_a_lab_trained_is_guarded_too(own_model, sittings, n_hosts):
    first, second = sittings
    hosts = copy(own_model).enrol(first[:n_hosts], names(first[:n_hosts]))
    hosts.calibrate(second[70:], names(second[70:]))
    assert hosts.verify(second[:n_hosts], names(second[:n_hosts])).mean() >= 0.8
    for mistake in (
        lambda gaze: gaze.replace(positions=gaze.positions * [-1, 1]),
        lambda gaze: gaze.replace(positions=gaze.positions * [1, -1]),
        sg.Degrader(noise_deg=0.3, random_state=0).transform,
    ):
        assert share_passing_as(mistake(first[20:30]), hosts, mistake(second[30:70])) <= 0.03


@pytest.mark.parametrize(
    "views",
    [None, [{"doubt": (-2, 3, 0, 0, 0, 10, 0, 0, 0)}]],
    ids=["as fitted", "all strangers lowered"],
)
def test_a_model_for_pixels_without_a_screen_is_guarded_too(background, sittings, views):
    def in_pixels(gaze, x=1):
        return gaze.replace(positions=35 * gaze.positions * [x, 1] + 500, unit="px")

    readers, (first, second) = background.query("stimulus == 'TEX'")[:80], sittings
    hosts = sg.Gallery(scorer=sg.SiteScorer(views=views)).fit(in_pixels(readers), names(readers))
    hosts.remove().enrol(in_pixels(first[:20]), names(first[:20]))
    hosts.calibrate(in_pixels(second[70:]), names(second[70:]))
    assert views or hosts.verify(in_pixels(second[:20]), names(second[:20])).mean() >= 0.8
    guests, strangers = in_pixels(first[20:30], -1), in_pixels(second[30:70], -1)
    assert share_passing_as(guests, hosts, strangers) <= 0.03


def test_a_calibration_from_another_setup_sets_no_low_threshold(own_model, sittings):
    first, later = sittings[0][:20], sittings[1][20:80]
    gallery = copy(own_model).calibrate(later.replace(positions=35 * later.positions), names(later))
    assert gallery.enrol(first, names(first)).threshold() > 2.33  # That of a standard normal.


def test_a_few_training_people_from_two_trackers_are_all_named(sittings, tobii):
    def joined(readers, others):
        paths = [*(one.positions for one in readers[:7]), *(one.positions for one in others[:3])]
        rates = [*readers.sampling_rates[:7], *others.sampling_rates[:3]]
        return sg.Recordings.from_arrays(paths, unit="deg", sampling_rate=rates)

    first, second = map(joined, sittings, tobii)
    assert sg.Gallery().fit(first, range(10)).predict(second).tolist() == list(range(10))


def test_good_probes_from_a_weak_tracker_are_not_refused_as_a_calibration(shared):
    gaze = sg.read(shared / "data" / "eyenavgs.parquet", unit="deg")
    is_first = gaze.metadata["session"].str.endswith("A").to_numpy()
    everyone, later = enrolled(gaze[is_first]), sg.make_windows(gaze[~is_first], 20_000)
    refusals = []
    for few in np.random.default_rng(0).choice(everyone.classes_, (20, 7)):
        probes = later[np.isin(names(later), few)]
        try:
            only(everyone, few).calibrate(probes, names(probes))
        except ValueError as error:
            refusals.append(str(error))
    assert not refusals


def test_a_gallery_with_a_tuned_network_is_guarded_too(sittings):
    weights = sg.VelocityNetwork().fit(None).weights_
    tuned = sg.Gallery.pretrained()._with_network({n: w * 1.001 for n, w in weights.items()})
    first, second = (sg.Degrader(0.3, random_state=0).transform(run[30:60]) for run in sittings)
    hosts = tuned.enrol(sittings[0][:20], names(sittings[0][:20]))
    assert share_passing_as(first[:15], hosts, second[15:]) <= 0.03
