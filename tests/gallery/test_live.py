"""Verifying from a stream, on simulated people."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pandas as pd
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.gallery import _live


def stream(recordings):
    positions = recordings.to_unit("deg").positions
    return np.column_stack([4.0 * np.arange(len(positions)), positions])


def held(position, seconds, start_ms=1e5):
    times = start_ms + 4.0 * np.arange(250 * seconds)
    return np.column_stack([times, np.full((len(times), 2), position)])


@pytest.fixture(scope="module")
def office(first_day):
    return sg.Gallery.pretrained().enrol(first_day, first_day.metadata["observer"])


@pytest.fixture(scope="module")
def owner(colleagues):
    return stream(colleagues.query("session == 'day1' and observer == 'sim2'"))


@pytest.fixture(scope="module")
def stranger(colleagues):
    return stream(colleagues.query("session == 'day1' and observer == 'sim4'"))


@pytest.fixture
def clock(monkeypatch):
    """A wall clock that moves only when a test sets ``clock[0]``."""
    now = [0.0]
    monkeypatch.setattr(_live, "monotonic", lambda: now[0])
    return now


def fed(verifier, *pieces):
    for piece in pieces:
        verifier.update(piece)
    return verifier


def attempt(office, *pieces, **settings):
    return fed(office.live("sim2", **{"unit": "deg"} | settings), *pieces)


def fix_ratios(monkeypatch, ratio):
    monkeypatch.setattr(_live.Judge, "log_ratios", lambda *_: np.array([ratio]))


def test_the_owner_is_accepted_and_a_stranger_is_rejected(office, owner, stranger):
    verifier = attempt(office, owner[:100])
    assert verifier.answer == "wait"
    assert verifier.update(owner[100:]) == "accept"
    assert verifier.score > verifier.threshold > office.threshold()
    verifier = attempt(office, stranger, time_limit_s=6)
    assert (verifier.answer, verifier.reason, verifier.seconds) == ("reject", "no match", 6)
    assert verifier.update(owner) == "reject"


def test_without_a_claim_it_names_the_person_or_nobody(office, owner, stranger):
    found = [fed(office.live(unit="deg", time_limit_s=20), rows) for rows in (owner, stranger)]
    assert [(one.answer, one.observer) for one in found] == [("accept", "sim2"), ("reject", None)]


def test_its_score_is_the_gallerys(office, stranger):
    gaze = sg.Recordings.from_arrays([stranger[:1000, 1:]], unit="deg", sampling_rate=250)
    score = attempt(office, stranger, time_limit_s=4).score
    assert score == pytest.approx(office.score_claims(gaze, "sim2")[0], abs=1e-3)


@pytest.mark.parametrize("limit_s", [2, 6])
def test_a_longer_attempt_costs_further_tries(office, stranger, monkeypatch, limit_s):
    thresholds = attempt(office, stranger, time_limit_s=limit_s).history["threshold"]
    tries = 1 + _live.TRIES_PER_LOG_LENGTH * math.log(limit_s / 0.9)
    monkeypatch.setattr(office, "false_accept_rate", 0.01 / tries)
    assert thresholds.unique().tolist() == pytest.approx([office.threshold()])


def test_a_hopeless_attempt_ends_early_and_a_poor_one_does_not(office, stranger, monkeypatch):
    fix_ratios(monkeypatch, -5.5)
    hopeless = attempt(office, stranger, time_limit_s=14)
    assert hopeless.reason == "no match"
    assert 8 <= hopeless.seconds <= 11  # The first look after 8 s, and looks are 20% apart.
    fix_ratios(monkeypatch, -4.5)
    assert attempt(office, stranger, time_limit_s=14).seconds == 14


@pytest.mark.parametrize(("per_hour", "n_checks"), [(50, 2), (2, 4), (0.1, 5)])
def test_rarer_false_alarms_need_more_evidence(office, owner, monkeypatch, per_hour, n_checks):
    # Each check adds 2 nats, and the alarm is at log(1,800 / per_hour): 3.6, 6.8 or 9.8.
    fix_ratios(monkeypatch, -2 - _live.CHECK_CONSTANTS[0])
    verifier = attempt(office, owner, false_alarms_per_hour=per_hour)
    looks = verifier.history
    accepted_at = looks["seconds"][looks["answer"] == "accept"].min()
    assert (verifier.reason, verifier.seconds - accepted_at) == ("takeover", 2 * n_checks)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_answer_does_not_depend_on_the_pieces(office, stranger, seed):
    rng, samples = np.random.default_rng(seed), stranger[:1300].copy()
    samples[:, 0] += rng.uniform(0, 5, len(samples))
    samples = np.insert(samples, 900, samples[880:900], axis=0)
    cuts = np.sort(rng.integers(len(samples), size=10 ** (seed + 1)))
    whole, cut = attempt(office, samples).history, attempt(office, *np.split(samples, cuts)).history
    assert len(whole) > 5
    pd.testing.assert_frame_equal(whole, cut, check_exact=True)


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize("new_times", [False, True])
def test_a_repeated_piece_is_no_evidence(office, owner, new_times):
    pieces = (owner[:250] + np.array([1000 * turn * new_times, 0, 0]) for turn in range(12))
    verifier = attempt(office, *pieces)
    assert (verifier.finish(), verifier.reason) == ("reject", "not enough evidence")
    assert verifier.n_ignored > 0.6 * 11 * 250


def test_loss_pauses_and_jumps_of_the_clock_are_no_evidence(office, owner):
    verifier = attempt(office, held(np.nan, 10), [], [np.nan, 1, 1], [np.inf, np.inf, 0])
    fed(verifier, *([time, 3, 4] for time in (1e12, -1e300, 1e300, 7)))
    assert (verifier.answer, verifier.saccades) == ("wait", 0)
    assert verifier.seconds <= 11
    assert verifier.update(owner) == "accept"


def test_a_takeover_is_reported_and_the_owner_is_left_alone(office, owner, stranger):
    verifier = attempt(office, owner, false_alarms_per_hour=1)
    assert (verifier.answer, verifier.is_over) == ("accept", False)
    seated = verifier.seconds
    assert (verifier.update(stranger), verifier.reason) == ("reject", "takeover")
    assert 2 < verifier.seconds - seated < 30


@pytest.mark.parametrize(
    "absence",
    [held(np.nan, 11, 16e3), held(1.0, 11, 16e3), held(np.nan, 1, 27e3), held(1e8, 11, 16e3)],
    ids=["empty seat", "frozen tracker", "nothing sent", "placeholders"],
)
@pytest.mark.filterwarnings("ignore:Placeholders")
def test_an_acceptance_lapses_without_gaze(office, colleagues, absence):
    # At this rate, either half of this person's gaze is well enough to be accepted.
    office = copy(office).set_params(false_accept_rate=0.05)
    owner = stream(colleagues.query("session == 'day1' and observer == 'sim3'"))
    verifier = fed(office.live("sim3", unit="deg", false_alarms_per_hour=1), owner[:4000])
    assert verifier.answer == "accept"
    assert (verifier.update(absence), verifier.reason, verifier.gaze) == ("wait", "no gaze", None)
    assert verifier.update(owner[4000:] + np.array([12e3, 0, 0])) == "accept"
    assert (verifier.update(held(np.nan, 75)), verifier.reason) == ("reject", "not enough evidence")


@pytest.mark.parametrize("shape", [np.asarray, lambda steps: steps.cumsum(axis=0)])
def test_noise_or_a_walk_is_not_accepted_however_it_scores(office, owner, monkeypatch, shape):
    rows = held(0.0, 20, 16e3)
    rows[:, 1:] = shape(np.random.default_rng(0).normal(0, 0.05, (len(rows), 2)))
    fix_ratios(monkeypatch, 3.0)
    seated = attempt(office, owner[:4000], false_alarms_per_hour=1)
    assert (seated.answer, seated.update(rows), seated.reason) == ("accept", "wait", "no gaze")
    monkeypatch.setattr(_live.Judge, "thresholds", lambda *_: math.inf)
    waiting = attempt(office, rows[:4000])
    monkeypatch.setattr(_live.Judge, "thresholds", lambda *_: -math.inf)
    assert waiting.update(rows[4000:]) == "wait"


def test_a_loop_of_the_owners_gaze_keeps_no_acceptance_alive(office, owner):
    turns = (owner[:3000] + np.array([12_000 * turn, 0, 0]) for turn in range(4))
    verifier = attempt(office, *turns, false_alarms_per_hour=1, time_limit_s=15)
    assert "accept" in set(verifier.history["answer"])
    assert (verifier.answer, verifier.reason) == ("reject", "not enough evidence")


def test_the_wall_clock_ends_a_stalled_attempt_and_an_acceptance(office, owner, clock):
    waiting = attempt(office, owner[:50], time_limit_s=20)
    seated = attempt(office, owner[:4000], false_alarms_per_hour=1)
    for clock[0], answers in (
        (9, ["wait", "accept"]),
        (11, ["wait"] * 2),
        (21, ["reject", "wait"]),
    ):
        assert [waiting.update([]), seated.update([])] == answers


def test_an_acceptance_has_lapsed_when_a_stalled_stream_is_finished(office, owner, clock):
    seated = attempt(office, owner[:4000], false_alarms_per_hour=1)
    assert seated.answer == "accept"
    clock[0] = 11
    assert seated.finish() == "reject"


def test_lost_samples_are_not_counted_as_ignored_however_they_are_written(office, owner):
    rows = owner.copy()
    rows[0, 1:], rows[100:110, 2] = np.nan, np.inf
    with warnings.catch_warnings(action="error"):
        verifier = attempt(office, rows)
    assert (verifier.answer, verifier.n_ignored) == ("accept", 0)


def test_an_attempt_ends_when_the_clock_stops(office, owner):
    verifier = attempt(office, owner[:100], np.tile(owner[100], (10_000, 1)), time_limit_s=3)
    assert (verifier.answer, verifier.reason) == ("reject", "not enough evidence")


@pytest.mark.parametrize(
    "alter",
    [
        lambda rows: rows,
        lambda rows: rows[2345:].round(1) + np.array([777, 3, -2]),
        lambda rows: rows + np.random.default_rng(0).normal(0, [0, 0.05, 0.05], rows.shape),
        lambda rows: rows[::2],
    ],
    ids=["as it is", "a rounded part", "noised", "at half the rate"],
)
@pytest.mark.parametrize("claim", ["sim2", None])
def test_a_replay_of_the_enrolment_is_rejected(office, first_day, alter, claim):
    replay = alter(stream(first_day.query("observer == 'sim2'")))
    verifier = fed(office.live(claim, unit="deg"), replay)
    assert (verifier.answer, verifier.reason) == ("reject", "copy of the enrolment")


def test_a_replay_that_follows_an_acceptance_is_rejected(office, first_day, owner):
    replay = stream(first_day.query("observer == 'sim2'"))
    verifier = attempt(office, owner[:4000], replay, false_alarms_per_hour=1)
    assert verifier.reason == "copy of the enrolment"


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_a_replay_of_the_enrolment_under_a_second_name_is_rejected(first_day, colleagues, owner):
    gallery = sg.Gallery.pretrained().enrol(first_day, first_day.metadata["observer"])
    later = colleagues.query("session == 'day1' and observer == 'sim2'")
    gallery.enrol(later[4:], "again").set_params(false_accept_rate=0.1)
    enrolled = first_day.query("observer == 'sim2'")
    verifier = gallery.live("again", unit="deg", false_alarms_per_hour=1)
    assert verifier.update(owner[:4000]) == "accept"
    assert verifier.is_enrolment(enrolled)
    verifier.update(stream(enrolled))
    assert verifier.reason == "copy of the enrolment"


def test_the_accepted_gaze_stops_where_a_check_speaks_against_it(office, owner, stranger):
    verifier = attempt(office, owner[:4000], stranger[:1250], false_alarms_per_hour=1e-6)
    assert 14_000 <= verifier.gaze.durations_ms[0] <= 18_000
    np.testing.assert_array_equal(verifier.gaze.positions[:3500], owner[:3500, 1:])


def test_a_stranger_who_raises_no_suspicion_is_not_in_the_accepted_gaze(
    office, owner, stranger, monkeypatch
):
    monkeypatch.setattr(_live, "evidence_against", lambda *_: 0)
    verifier = attempt(office, owner[:4000], stranger[:3000], false_alarms_per_hour=1)
    assert (verifier.answer, verifier.suspicion) == ("accept", 0)
    assert 10_000 <= verifier.gaze.durations_ms[0] <= 18_000


def swapped(rows):
    rows, at = rows.copy(), np.arange(40, len(rows) - 1, 50)
    rows[at], rows[at + 1] = rows[at + 1], rows[at]
    return rows


def table(rows, *names):
    return pd.DataFrame(rows, columns=names).iloc[:, ::-1]


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (swapped, {}),
        (lambda rows: rows.repeat(2, axis=0), {}),
        *(
            (lambda rows, code=code: np.nan_to_num(rows, nan=code), {})
            for code in (0, -32768, 3e38)
        ),
        (lambda rows: rows * [1000, 1, 1], {"time_unit": "us"}),
        (lambda rows: rows * [1e6, 1, 1] + [1.7e18, 0, 0], {}),
        (lambda rows: table(rows, "time", "x", "y"), {}),
        (lambda rows: table(rows / [1000, 1, 1], "Time (s)", "Gaze X", "Gaze Y"), {}),
    ],
    ids=["swaps", "doubled", "0", "-32768", "3e38", "us", "Unix ns", "a table", "a table in s"],
)
def test_a_stream_is_read_as_a_file_is(office, colleagues, change, settings):
    positions = colleagues.query("session == 'day1' and observer == 'sim4'").positions[:1100].copy()
    positions[25::50] = np.nan
    rows = np.column_stack([4.0 * np.arange(1100) + 1, positions])
    settings |= {"unit": "px", "screen": colleagues.screen, "time_limit_s": 4}
    clean = attempt(office, rows, **settings | {"time_unit": "ms"})
    assert attempt(office, change(rows), **settings).score == pytest.approx(clean.score, abs=0.05)


def test_what_was_mended_is_said_once(office, stranger):
    with pytest.warns(DataWarning, match="Placeholders") as caught:
        attempt(office, np.nan_to_num(stranger, nan=1e8), time_limit_s=8)
    assert len(caught) == 1


def test_verifiers_in_threads_leave_warnings_alone(office, stranger):
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda _: attempt(office, stranger[:600]).score, range(4))
        assert len(set(found)) == 1
    assert warnings.filters == filters


def test_what_is_wrong_is_said_at_once(office, owner):
    with pytest.raises(ValueError, match="Not enrolled: ann"):
        office.live("ann", unit="deg")
    with pytest.raises(ValueError, match="positions in deg"):
        office.live("sim0")
    for samples, message in (
        (np.zeros((5, 2)), "rows of time_ms, x and y"),
        (table(owner, "when", "x", "y"), "just the columns time, x and y"),
        (np.tile(owner[9], (1000, 1)), "do not advance"),
        (owner * [0.001, 1, 1], "250,000 Hz, so their times cannot be milliseconds"),
        (owner * [1000, 1, 1], "0.25 Hz, so their times cannot be milliseconds"),
    ):
        with pytest.raises(ValueError, match=message), warnings.catch_warnings(action="ignore"):
            attempt(office, samples)


def test_gaze_after_the_last_look_counts_when_the_stream_ends():
    gaze = sg.datasets.simulate_observers(3, 1, duration_ms=40_000, n_sessions=2, random_state=0)
    first, later = gaze.query("session == 'day0'"), gaze.query("session == 'day1'")[2]
    gallery = sg.Gallery.pretrained(false_accept_rate=0.001).enrol(first[::2], ["ann", "bob"])
    verifier = gallery.live("bob", screen=gaze.screen)
    assert verifier.update(np.column_stack([later.time, later.positions])[:3000]) == "wait"
    looked_at = verifier.history["seconds"].iloc[-1]
    verifier.finish()
    assert looked_at < verifier.history["seconds"].iloc[-1] == verifier.seconds


def test_ghosts_that_a_tracker_sees_in_an_empty_seat_keep_no_acceptance(office, owner, monkeypatch):
    rows, rng = held(0.0, 24, 16e3), np.random.default_rng(0)
    places = rng.uniform(-15, 15, (200, 2)).repeat(rng.integers(30, 90, 200), axis=0)
    rows[:, 1:] = rng.normal(places[: len(rows)], 0.3)
    monkeypatch.setattr(_live, "evidence_against", lambda *_: 0)
    seated = attempt(office, owner[:4000], false_alarms_per_hour=1)
    assert (seated.answer, seated.update(rows), seated.reason) == ("accept", "wait", "no gaze")


def test_stray_samples_from_an_empty_seat_keep_no_acceptance(office, owner, monkeypatch):
    rows = held(np.nan, 12, 16e3)
    strays = np.arange(len(rows)) % 2000 >= 1800
    rows[strays, 1:] = np.random.default_rng(0).normal(0, 0.03, (strays.sum(), 2))
    fix_ratios(monkeypatch, 3.0)
    seated = attempt(office, owner[:4000], false_alarms_per_hour=1)
    assert (seated.answer, seated.update(rows), seated.reason) == ("accept", "wait", "no gaze")
