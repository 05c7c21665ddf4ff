"""Set-ups are measured, kept apart and named."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import skgaze as sg
from skgaze.containers import as_trials
from skgaze.exceptions import DataWarning
from skgaze.gallery._mistakes import differences
from skgaze.gallery._setups import (
    AXIS_LAG,
    JERK,
    LOSS,
    MOVEMENT,
    N_PLAIN,
    NOISE,
    RATE,
    UNKNOWN,
    Spread,
    linked,
    setups_of,
    twin_distance,
)
from skgaze.gallery._sites import _site_labels


def test_rate_noise_and_movement_are_those_of_a_known_signal():
    noise = np.random.default_rng(0).normal(0, 0.07, (20_000, 2))
    pursuit = np.outer(np.arange(20_000) / 120, [3, 4])
    gaze = sg.Recordings.from_arrays([noise, pursuit], unit="deg", sampling_rate=120)
    setups, seconds = setups_of(as_trials(gaze), None)
    assert_allclose(np.exp(setups[0, [RATE, NOISE]]), [120, 0.07], rtol=0.08)
    assert np.exp(setups[1, MOVEMENT]) == pytest.approx(5 * 0.05)
    assert_allclose(seconds, 20_000 / 120)


def test_twins_lie_nearer_on_a_tracker_that_hides_the_eye(first_day):
    gaze = first_day.query("observer == 'sim0'").to_unit("deg")
    poor = sg.Degrader(noise_deg=1, sampling_rate=30, random_state=0).transform(gaze)
    assert twin_distance(poor) < twin_distance(gaze) - np.log(1.5)
    assert np.isnan(twin_distance(gaze.replace(positions=np.nan * gaze.positions)))


def test_twins_lie_nearer_in_gaze_that_is_mostly_lost(first_day):
    gaze = first_day.query("observer == 'sim0'").to_unit("deg")
    is_lost = np.arange(len(gaze.time))[:, None] % 333 > 60
    broken = gaze.replace(positions=np.where(is_lost, np.nan, gaze.positions))
    assert twin_distance(broken) < twin_distance(gaze) - np.log(1.5)


@pytest.mark.parametrize("count", [30, 3000])
def test_far_setups_are_not_linked(count):
    truth, units = np.r_[np.zeros(count, int), 1, 1, 1, 2, 2, 2], sg.SiteScorer()._units
    setups = np.random.default_rng(0).normal(4 * truth[:, None], 1, (len(truth), len(UNKNOWN)))
    links = linked(setups * units.scales, np.full(len(truth), 60), units, gap=6)
    assert ((links[:, None] == links[-7:]) == (truth[:, None] == truth[-7:])).all()


@pytest.mark.parametrize("n_guests", [1, 6])
def test_guests_do_not_hide_each_other_and_the_sites_own_people_lie_within_two(n_guests):
    units, is_guest = sg.SiteScorer()._units, np.arange(20 + n_guests) >= 20
    sites = np.random.default_rng(0).normal(0, 1, (50, len(is_guest), len(UNKNOWN)))
    sites[:, is_guest, ::5] += 4  # That adds 16 / 5 to the mean square.
    sites, seconds = sites * units.scales, np.full(len(is_guest), 60)
    offsets = np.array([Spread.of(s, seconds, units).offsets(s, seconds, own=True) for s in sites])
    assert offsets[0, is_guest].min() > 2 > offsets[0, ~is_guest].max()
    assert 1 < np.median(offsets[:, ~is_guest]) < 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (sg.Degrader(0.3, random_state=0).transform, "the noise is 0.3"),
        (sg.Resampler(60).transform, "the rate is 60 Hz against 250 Hz"),
        (lambda gaze: gaze.replace(screen=sg.Screen(1280, 1024, 376, 301, 57)), "or distance"),
    ],
)
def test_enrolling_on_another_setup_says_what_differs_and_keeps_the_others_ranked(
    office, colleagues, second_day, change, words
):
    before = office.predict(second_day[0][:4]).tolist()
    with pytest.warns(DataWarning, match=f"set-up of sim4 differs.*{words}"):
        office.enrol(change(colleagues.query("observer == 'sim4' and session == 'day0'")), "sim4")
    assert office.predict(second_day[0][:4]).tolist() == before


def test_not_adapting_on_another_setup_warns_that_the_rate_may_not_hold(first_day, second_day):
    noisy = sg.Degrader(0.3, random_state=0).transform(first_day)
    gallery = sg.Gallery.pretrained(adapt_from=None).enrol(noisy, noisy.metadata["observer"])
    with pytest.warns(DataWarning, match="false_accept_rate may not hold"):
        gallery.verify(second_day[0], "sim0")


def zigzag(heading, n_samples=6000):
    """Give gaze that jumps 5° to and fro along one heading, and rests exactly in between."""
    along = 5.0 * (np.arange(n_samples) // 100 % 2)
    return np.outer(along, [np.cos(heading), np.sin(heading)])


@pytest.mark.parametrize("heading", np.random.default_rng(0).uniform(0, np.pi, 5))
def test_the_marks_of_an_export_are_those_of_a_known_signal(heading):
    positions = zigzag(heading)
    positions[4500:] = np.nan
    gaze = sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=250)
    marks = setups_of(as_trials(gaze), None)[0][0, LOSS:AXIS_LAG]
    # The eye is lost once in 24 s. Of the 4,488 steps with gaze 50 ms later, 44 are jumps.
    assert_allclose(marks[:2], [np.log1p(1 / 24), np.sqrt(1 - 44 / 4488)])
    angles = heading * np.array([2, 4])
    assert_allclose(marks[2:], [*np.cos(angles), *np.sin(angles)], atol=1e-3)


def course_of(positions):
    gaze = sg.Recordings.from_arrays([positions], unit="deg", sampling_rate=250)
    return setups_of(as_trials(gaze), None)[0][0, AXIS_LAG:N_PLAIN]


def test_the_course_of_saccades_shows_a_late_axis_a_reversal_and_a_wrong_order():
    # The gaze jumps, then nears its goal by a fifth of the rest at each sample.
    gaze = lfilter([0.2], [1, -0.8], zigzag(0.6, 4000), axis=0)
    lag, skew, jerk = course_of(gaze)
    assert lag == pytest.approx(0, abs=0.01)
    assert skew > 0.3
    assert course_of(gaze[::-1])[1] == pytest.approx(-skew, abs=0.01)
    y_late = np.column_stack([gaze[3:, 0], gaze[:-3, 1]])
    assert course_of(y_late)[0] == pytest.approx(-course_of(y_late[:, ::-1])[0])
    assert course_of(y_late)[0] > 0.5
    assert course_of(gaze[np.arange(4000) ^ 1])[2] > jerk + 1


@pytest.mark.parametrize(("place", "words"), [(AXIS_LAG, "y lags"), (JERK, "saccades run other")])
def test_another_course_of_saccades_is_named(place, words):
    usual = Spread.of(np.zeros((5, len(UNKNOWN))), np.full(5, 60), sg.SiteScorer()._units)
    assert words in differences(np.eye(len(UNKNOWN))[place], usual)


def test_a_distance_is_whitened_by_the_templates_own_scatter(office, second_day):
    judge = office._judge()
    probes, view = judge.embed(second_day[0]).views[1], judge.matcher.sites[0].views[1]
    squares, _, scatter = view.distances(probes, even_evidence=2)
    for place, (template, (parts,)) in enumerate(
        zip(view.templates[0], view.deviations, strict=True)
    ):
        parts = parts.astype(float)
        usual = (parts**2).sum() / (len(parts) - 1)
        inverse = np.linalg.inv(np.eye(len(template)) + parts.T @ parts / usual)
        expected = cdist(probes.vectors, [template], "mahalanobis", VI=inverse)[:, 0] ** 2
        # The unit is the scatter plus twice the squared length, and the axes have single precision.
        unit = 2 * template @ template / (1 - np.exp(scatter[place]))
        assert_allclose(np.exp(squares[:, place]) * unit, expected, rtol=1e-4)


def test_an_offset_counts_as_far_as_a_probe_shares_it():
    spread = Spread(np.ones(2), np.array([1, 2]), sg.SiteScorer()._units)
    known = np.array([[5, -5]])  # It lies 4 and 3 widths off, so the squares are 16 and 9.
    asked = np.array([[9, -9], [np.nan, np.nan], [3, -5], [5, 7], [1, 1]])
    squares = np.array([[16, 9], [16, 9], [4, 9], [16, 0], [0, 0]])
    found = spread.shared_offsets(asked, known, seconds=np.array([np.inf]))
    assert_allclose(found[:, 0], np.sqrt((squares**2).mean(axis=1)))


def test_in_a_pair_no_probe_counts_as_farther_out(colleagues, second_day):
    slow = sg.Resampler(60).transform(second_day[0])
    for last, expected in (("sim1", False), ("sim3", True)):
        gaze = colleagues.query(f"session == 'day0' and observer <= '{last}'")
        judge = sg.Gallery.pretrained().enrol(gaze, gaze.metadata["observer"])._judge()
        (site,), probes = judge.matcher.sites, judge.embed(slow)
        assert site.signs(probes, site.pairs(probes)).farther.any() == expected


def test_a_feature_that_old_templates_lack_is_judged_by_those_who_have_it():
    units, seconds = sg.SiteScorer()._units, np.full(30, 60)
    setups = np.random.default_rng(0).normal(0, units.scales, (30, len(UNKNOWN)))
    setups[6:, LOSS:N_PLAIN] = np.nan
    mixed, new = (Spread.of(setups[:count], seconds[:count], units) for count in (30, 6))
    assert_allclose(mixed.centre, np.nanmedian(setups, axis=0))
    assert_allclose(mixed.widths[LOSS:N_PLAIN], new.widths[LOSS:N_PLAIN])


@pytest.mark.parametrize(("n_guests", "sizes"), [(3, [43]), (30, [40, 30])])
def test_a_large_group_is_a_site_of_its_own_where_a_small_one_joins(n_guests, sizes):
    scorer, owners = sg.SiteScorer(), np.arange(40 + n_guests)
    setups = np.random.default_rng(0).normal(0, 0.7, (len(owners), len(UNKNOWN)))
    setups[40:] += 1.5  # That is just short of another set-up for one person.
    labels = _site_labels(scorer, setups * scorer._units.scales, np.full(len(owners), 60), owners)
    assert np.bincount(labels).tolist() == sizes


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_a_calibration_lowers_no_threshold_for_someone_who_nearly_has_another_setup():
    gaze = sg.datasets.simulate_observers(30, 4, duration_ms=8000, random_state=0).to_unit("deg")
    y, doubled = gaze.metadata["observer"], gaze.replace(positions=2 * gaze.positions)
    gallery = sg.Gallery(sg.VelocityNetwork()).enrol(gaze[:48], y[:48]).calibrate(gaze[52:], y[52:])
    gallery.enrol(doubled[48:52], "guest")
    assert not gallery._judge().matcher.sites[0].standing.is_far.any()
    host, guest = gallery.decide(gaze[-2:], [y[0], "guest"])["threshold"]
    assert host < guest == pytest.approx(sg.Gallery.pretrained().threshold())


def test_the_network_keeps_a_margin_where_no_saccades_aid_its_lone_test(first_day, second_day):
    gallery = sg.Gallery(sg.VelocityNetwork()).enrol(first_day[:8], "sim0")
    with pytest.warns(DataWarning, match="the test is strict"):
        found = gallery.decide(second_day[0], "sim0", threshold=2)
    assert (found["score_network"] - found["score"]).between(0.3, 1).all()


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_a_lone_template_of_two_tasks_keeps_strangers_out_with_the_saccades_alone(shared):
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet", filters=[("session", "<", 3)])
    names = sorted(frame["observer"].unique())[:24]
    frame = frame[frame["observer"].isin(names)]
    gaze = sg.Recordings.from_frame(frame, time="time_ms", session="session", unit="deg")
    y = gaze.metadata["observer"]
    strangers = gaze[y.isin(names[6:]) & (gaze.metadata["stimulus"] == "TEX")]
    galleries = (sg.Gallery.pretrained("saccades").enrol(gaze[y == n], "ann") for n in names[:6])
    assert np.mean([gallery.verify(strangers, "ann") for gallery in galleries]) <= 0.03
