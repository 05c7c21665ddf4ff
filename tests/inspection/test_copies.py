import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import skgaze as sg
from skgaze.inspection import (
    NO_FINGERPRINT,
    find_copies,
    find_originals,
    fingerprint_of_checksums,
    fingerprints,
    fresh_share,
    is_copy,
)


@pytest.fixture(scope="module")
def gaze(simulated):
    return [recording.positions for recording in simulated[:12]]


def groups(arrays, rates=250):
    metadata = pd.DataFrame({"sampling_rate": np.broadcast_to(rates, len(arrays))}, dtype=float)
    copies = find_copies(sg.Recordings.from_arrays(arrays, metadata=metadata))
    return [group.index.tolist() for _, group in copies.groupby("original")]


def noised(positions, size, seed=0):
    return positions + np.random.default_rng(seed).normal(0, size, positions.shape)


@pytest.mark.parametrize(
    "alter",
    [
        lambda p: p + np.array([13.5, -7]),
        np.round,
        lambda p: p[137:-90],
        lambda p: p / [1280, -1024],
        lambda p: noised(p, 1),
        lambda p: np.where((np.arange(len(p)) % 300 < 15)[:, None], np.nan, p),
        lambda p: np.concatenate([noised(p[:1].repeat(200, axis=0), 1), p[:800]]),
    ],
    ids=["shifted", "rounded", "trimmed", "rescaled", "noised", "with losses", "overlapping"],
)
def test_an_altered_copy_is_found(gaze, alter):
    assert groups([*gaze, alter(gaze[3])]) == [[3, 12]]


@settings(max_examples=15)
@example(row=2, start=237, scale=1.0, shift=1.25)
@given(
    row=st.integers(0, 11),
    start=st.integers(0, 250),
    scale=st.floats(1, 50),
    shift=st.floats(-500, 500),
)
def test_alterations_may_be_combined(gaze, row, start, scale, shift):
    copy = (noised(gaze[row], 0.3)[start : start + 750] * scale + shift).round()
    assert groups([*gaze, copy]) == [[row, 12]]


def test_a_copy_is_found_at_another_rate_and_without_a_rate(gaze):
    assert groups([*gaze, gaze[5][1::2]], [250] * 12 + [125]) == [[5, 12]]
    assert groups([*gaze, gaze[5][40:] + 1], np.nan) == [[5, 12]]


def test_many_copies_form_one_group_whose_original_is_the_longest(gaze):
    arrays = [noised(gaze[0], 0.3, seed)[1 + seed :] for seed in range(20)] + gaze
    copies = find_copies(sg.Recordings.from_arrays(arrays, sampling_rate=250))
    assert copies["original"].to_dict() == dict.fromkeys(range(21), 20)
    assert copies["exact"].tolist() == [False] * 20 + [True]


def test_trials_that_merely_touch_are_no_copies():
    long = sg.datasets.simulate_observers(1, 1, duration_ms=40_000, random_state=0)[0].positions
    assert groups([long[:5300], long[4700:]]) == []
    assert groups([long[:6000], long[4000:]]) == [[0, 1]]


@pytest.mark.parametrize("task", ["jumping dot", "pursuit"])
def test_following_one_target_to_the_millisecond_is_no_copy(task):
    time, rng = np.arange(2500)[:, None] / 250, np.random.default_rng(0)
    path = 300 * np.sin(2 * np.pi * time * [0.8, 0.5])
    if task == "jumping dot":
        path = np.clip((time - np.arange(1, 10)) / 0.04, 0, 1) @ rng.normal(0, 200, (9, 2))
    arrays = [noised(path, 0.3, seed) for seed in range(8)]
    assert groups(arrays) == []
    assert groups([*arrays, arrays[2] + 5]) == [[2, 8]]


def test_short_and_lost_recordings_are_not_compared(gaze):
    lost = np.full((500, 2), np.nan)
    assert groups([gaze[0][:19], gaze[0][:19], lost, lost, np.empty((0, 2))]) == []
    assert groups([gaze[0][:20], gaze[0][:20]]) == [[0, 1]]


def prints(*arrays, rate=250):
    return fingerprints(sg.Recordings.from_arrays(arrays, sampling_rate=rate))


def resampled(positions, rate):
    places = np.arange(0.3, len(positions) - 1, 250 / rate)
    return np.column_stack([np.interp(places, range(len(positions)), axis) for axis in positions.T])


@pytest.mark.parametrize(
    ("alter", "rate"),
    [
        (lambda p: p[300:-200], 250),
        (lambda p: (p[:, ::-1] * [0.03, -0.03] + 7).round(2), 250),
        (lambda p: noised(p, 1), 250),
        (lambda p: p, 265),
        (lambda p: resampled(p, 120), 120),
        (lambda p: resampled(p, 1000), 1000),
    ],
    ids=["a part", "other axes and unit", "noised", "a fast clock", "120 Hz", "1000 Hz"],
)
def test_stored_fingerprints_know_a_copy_and_nothing_else(gaze, alter, rate):
    stored, [probe] = prints(*gaze), prints(alter(gaze[3]), rate=rate)
    assert [row for row, one in enumerate(stored) if is_copy(probe, one)] == [3]
    assert is_copy(probe, np.concatenate(stored))
    assert not is_copy(probe, NO_FINGERPRINT)


@pytest.mark.parametrize("split_side", [0, 1])
def test_a_copy_is_known_when_either_side_is_split_into_short_files(gaze, split_side):
    whole, other = np.concatenate(gaze[:6]), np.concatenate(gaze[6:])
    pieces = np.array_split(noised(whole, 0.5), len(whole) // 100)
    [one, two, *parts] = fingerprints(
        sg.Recordings.from_arrays([whole, other, *pieces], sampling_rate=250)
    )
    order = slice(None, None, 1 - 2 * split_side)
    assert is_copy(*[np.concatenate(parts), one][order])
    assert not is_copy(*[np.concatenate(parts), two][order])


@pytest.mark.parametrize("split_side", [0, 1])
def test_a_copy_is_known_when_either_side_is_cut_into_trials_with_pauses(gaze, split_side):
    whole, other = np.concatenate(gaze[:6]), np.concatenate(gaze[6:])
    trials = [noised(whole, 1)[start : start + 200] for start in range(0, len(whole) - 200, 330)]
    (one, two), cut = prints(whole, other), np.concatenate(prints(*trials))
    order = slice(None, None, 1 - 2 * split_side)
    assert is_copy(*[cut, one][order])
    assert not is_copy(*[cut, two][order])


def test_originals_are_found_in_joined_fingerprints(gaze):
    each = prints(*gaze)
    stored = [NO_FINGERPRINT, np.concatenate(each[:4]), np.concatenate(each[4:8])]
    probes = [*prints(noised(gaze[5], 0.5)[100:], gaze[9], gaze[0]), NO_FINGERPRINT]
    assert find_originals(probes, stored).tolist() == [2, -1, 1, -1]
    assert find_originals(probes, []).tolist() == [-1] * 4
    assert find_originals([], stored).tolist() == []


def test_a_trial_joins_the_fingerprints_of_its_recordings(simulated):
    trials, _ = sg.make_trials(simulated[:24], n_stimuli=2, n_trials=2, disjoint=None)
    for found, trial in zip(fingerprints(trials), trials, strict=True):
        np.testing.assert_array_equal(found, np.concatenate(fingerprints(trial)))


def test_a_checksum_of_an_old_gallery_knows_a_whole_copy(gaze):
    stored = fingerprint_of_checksums([-1, zlib.crc32(np.packbits(np.diff(gaze[2][:, 0]) > 0))])
    probes = prints(gaze[2] * 2 + 5, gaze[1], gaze[2][:50])
    assert [is_copy(probe, stored) for probe in probes] == [True, False, False]
    assert find_originals(probes, [stored]).tolist() == [0, -1, -1]


def test_a_fingerprint_holds_neither_the_size_nor_the_place_of_the_gaze(gaze):
    small, large = prints(gaze[0], 8 * gaze[0] + 1024)
    header = 7
    np.testing.assert_array_equal(small[header:], large[header:])
    assert header < small.size < len(gaze[0]) / 8


@pytest.mark.parametrize("n_times", [1, 2, 5])
def test_gaze_that_is_played_again_counts_once(gaze, n_times):
    [looped] = prints(np.concatenate([gaze[0] + 10 * turn for turn in range(n_times)]))
    assert fresh_share(looped) == pytest.approx(1 / n_times, abs=0.1)


def test_people_who_follow_the_same_dot_are_no_copies(shared):
    frame = pd.read_parquet(shared / "data" / "bioeye2015.parquet", filters=[("time_ms", "<", 2e4)])
    recordings = sg.Recordings.from_frame(frame, time="time_ms", unit="deg")
    arrays = [recording.positions for recording in recordings]
    assert groups([*arrays, noised(arrays[7][500:], 0.05).round(1)]) == [[7, len(arrays)]]


def test_the_other_eye_of_a_recording_is_a_copy(shared):
    file = shared / "exports" / "eyelink" / "samples_only_500hz.asc"
    left, right = (np.concatenate(fingerprints(sg.read(file, eye=e))) for e in ("left", "right"))
    assert is_copy(left, right)
