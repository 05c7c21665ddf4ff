"""The network on the whole signal: its input, its arithmetic and its training."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.models.network._layers import LOST, channels_of, embedded, path_of

# Nine layers each sum up to 288 terms in single precision.
SINGLE = 9 * 288 * np.finfo(np.float32).eps
VELOCITY = slice(5, 7)


def recorded(time, positions):
    frame = pd.DataFrame(positions, columns=["x", "y"]).assign(observer=0, stimulus=0, time=time)
    return sg.Recordings.from_frame(frame, time="time", unit="deg")


@pytest.fixture(scope="module")
def people():
    return sg.datasets.simulate_observers(4, 4, duration_ms=8000, random_state=0).to_unit("deg")


@pytest.mark.parametrize("intervals", [[1], [4], [1000 / 30], [1000 / 72, 1000 / 72, 1000 / 36]])
def test_a_steady_pursuit_has_its_speed_at_any_rate_however_uneven(intervals):
    time = np.resize(intervals, int(2000 / np.mean(intervals))).cumsum()
    path = path_of(recorded(time, np.outer(time / 1000, [12, -5]))[0])
    channels = channels_of(path[None])[0][:-1]
    assert len(channels) == pytest.approx(np.ptp(time) / 4, abs=2)
    assert_allclose(150 * channels[:, VELOCITY], np.tile([12, -5], (len(channels), 1)), atol=0.01)
    assert not channels[:, LOST].any()


def test_a_pause_is_a_short_loss_and_a_wrap_is_no_movement():
    time = np.r_[np.arange(100) * 4.0, 1e9 + np.arange(100) * 4.0]
    azimuth = (179 + np.arange(200) / 50 + 180) % 360 - 180
    channels = channels_of(path_of(recorded(time, np.c_[azimuth, 0 * time])[0])[None])[0]
    assert 30 < channels[:, LOST].sum() < 50
    assert 150 * np.abs(channels[:, VELOCITY]).max() == pytest.approx(5, abs=0.02)


def test_a_break_hides_its_jump_and_loses_one_sample():
    time = np.arange(200) * 4.0
    gaze = recorded(time, np.c_[time / 200 + 3 * (time >= 400), 0 * time])
    channels = channels_of(path_of(gaze.replace(breaks=time == 400)[0])[None])[0]
    assert np.flatnonzero(channels[:, LOST]).tolist() == [99, 100]
    assert 150 * np.abs(channels[:, VELOCITY]).max() == pytest.approx(5, abs=0.02)


def test_evidence_is_the_tracked_time_and_frozen_gaze_has_none(people):
    whole = people[0].positions
    gaps = np.where((np.arange(len(whole)) % 1000 < 250)[:, None], np.nan, whole)
    arrays = [whole, gaps, np.ones_like(whole), np.full_like(whole, np.nan), whole[:1]]
    gaze = sg.Recordings.from_arrays(arrays, unit="deg", sampling_rate=250)
    vectors, seconds = sg.VelocityNetwork().transform_with_evidence(gaze)
    tracked = [np.isfinite(one[:, 0]).sum() / 250 for one in (whole, gaps)]
    assert_allclose(seconds, [*tracked, 0, 0, 0], atol=0.05)
    assert vectors.any(axis=1).tolist() == [True, True, False, False, False]


def test_gaze_that_stays_within_a_degree_counts_a_twentieth():
    time = np.arange(1000) * 4.0
    jitter = np.where(np.arange(1000) % 2, 0.6, -0.6)  # It averages out.
    for distance, expected in (0.8, 0.2), (1.3, 4):
        gaze = np.c_[jitter, distance * time / 4000]
        gaze[500:502] = np.nan
        _, seconds = sg.VelocityNetwork().transform_with_evidence(recorded(time, gaze))
        assert seconds == pytest.approx(expected, rel=0.02)


def test_too_much_gaze_is_read_in_excerpts_that_keep_their_person(monkeypatch):
    pytest.importorskip("torch")
    from skgaze.models.network._training import Windows

    monkeypatch.setattr("skgaze.models.network._training._MOST_HELD", 4000)
    monkeypatch.setattr("skgaze.models.network._training._EXCERPT", 1000)
    monkeypatch.setattr("skgaze.models.network._training._CLEAN_SHARE", 1)
    speeds = 2.0 ** np.arange(6)  # Each person's gaze drifts at a speed of its own.
    arrays = [np.outer(np.arange(5000) / 1000 * speed, [1, 0]) for speed in speeds]
    gaze = sg.Recordings.from_arrays(arrays, unit="deg", sampling_rate=1000)
    windows, seen = Windows(gaze, np.arange(6), np.arange(6), np.random.default_rng(0)), set()
    for _ in range(8):
        channels, classes = windows.draw(16, 250)
        people = classes // (windows.n_classes // 6)
        assert_allclose(150 * np.abs(channels[:, 100, 5]), speeds[people], rtol=0.33)
        assert sum(map(len, windows._paths)) <= 4000
        seen.update(people)
    assert len(seen) == 6


def test_it_names_simulated_people_in_a_users_pipeline_at_60_hz():
    people = sg.datasets.simulate_observers(4, 8, duration_ms=30_000, random_state=0)
    y = people.metadata["observer"].to_numpy()
    model = make_pipeline(sg.Resampler(60), sg.VelocityNetwork(), NearestCentroid())
    early = np.arange(len(y)) % 4 < 3
    assert model.fit(people[early], y[early]).score(people[~early], y[~early]) >= 0.75


def test_what_it_cannot_use_is_named(people):
    with pytest.raises(ValueError, match="needs gaze in degrees"):
        sg.VelocityNetwork().transform(sg.Recordings.from_arrays([people[0].positions]))
    with pytest.warns(DataWarning, match="made for 30 Hz or more"):
        sg.VelocityNetwork().transform(recorded(np.arange(50) * 80.0, people[0].positions[:50]))
    with pytest.raises(ValueError, match="set n_steps"):
        sg.VelocityNetwork(None).fit(people)
    with pytest.raises(ValueError, match="weights must be"):
        sg.VelocityNetwork({"offset": np.zeros(3)}).fit(people)


@pytest.mark.parametrize("n_steps", [8, 333, 1000])
def test_numpy_gives_the_vector_of_pytorch(people, n_steps):
    torch = pytest.importorskip("torch")
    from skgaze.models.network._training import Network

    weights = sg.VelocityNetwork().fit(None).weights_
    channels = channels_of(path_of(people[0])[None, : n_steps + 1])
    expected = Network(weights)(torch.from_numpy(channels))[0].detach()
    assert_allclose(embedded(channels[0], weights), expected, atol=SINGLE / 16)


def test_folding_the_batch_norms_away_changes_no_vector(people):
    torch = pytest.importorskip("torch")
    from skgaze.models.network._training import Network

    torch.manual_seed(0)
    channels = channels_of(np.array([path_of(recording)[:400] for recording in people]))
    network = Network()
    for _ in range(3):  # Moves the norms' statistics from where they start.
        network(torch.from_numpy(channels))
    expected = network.eval()(torch.from_numpy(channels))[0].detach()
    assert_allclose(embedded(channels[0], network.weights()), expected, atol=SINGLE / 11)


def test_training_is_seeded_shows_progress_and_lowers_the_loss(people, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr("skgaze.models.network._training._BATCHES", [(24, 1)])
    y = people.metadata["observer"]
    tuned = sg.VelocityNetwork(n_steps=40).fit(people, y)
    assert "40/40" in capsys.readouterr().err
    assert np.mean(tuned.loss_curve_[-8:]) < np.mean(tuned.loss_curve_[10:18])
    # Among 48 classes, guessing loses log(48), and the margin adds at most 24 * 0.15.
    assert np.mean(tuned.loss_curve_[-8:]) < np.log(48) + 3.6
    assert not np.allclose(tuned.transform(people), sg.VelocityNetwork().transform(people))
    monkeypatch.setattr("skgaze.models.network._training.PIECE_S", 1)
    first, again, other = (
        sg.VelocityNetwork(None, n_steps=2, random_state=seed, verbose=False).fit(people, y)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first.transform(people), again.transform(people))
    assert first.loss_curve_ != other.loss_curve_
    assert not capsys.readouterr().err
