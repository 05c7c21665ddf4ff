from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
each_detector = pytest.mark.parametrize(
    "detector", [sg.AdaptiveDetector(), sg.JuddDetector(), sg.IVTDetector()], ids=repr
)


@each_detector
@pytest.mark.parametrize("n_samples", [0, 1, 2, 3, 50])
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_short_still_or_lost_recordings_keep_nothing(record, detector, n_samples, value):
    mask = detector(record(np.full((n_samples, 2), value)))
    assert_array_equal(mask, np.zeros(n_samples, bool), strict=True)


@each_detector
@pytest.mark.parametrize("cut", ["gap", "break", "loss"])
def test_a_jump_across_a_cut_is_no_saccade(trace, record, detector, cut):
    positions = trace(noise=0.005, onsets_ms=[])
    positions[700:] += 2
    after = np.arange(len(positions)) >= 700
    if cut == "loss":
        positions[700] = np.nan
    recording = record(positions)
    if cut == "gap":
        recording = replace(recording, time=recording.time + 100 * after)
    if cut == "break":
        recording = replace(recording, breaks=np.diff(after, prepend=False))
    assert not detector(recording).any()


@each_detector
@given(seed=st.integers(0, 1000), offset=st.tuples(st.floats(-2e3, 2e3), st.floats(-2e3, 2e3)))
def test_an_offset_changes_nothing(trace, record, detector, seed, offset):
    positions = np.round(trace(seed=seed) * 25, 1)
    masks = [detector(record(positions + o, unit="px", screen=SCREEN)) for o in (0, offset)]
    assert masks[0].any()
    assert_array_equal(*masks)


@each_detector
def test_pixels_and_normalized_positions_agree(trace, record, detector):
    pixels = trace() * 25
    normalized = record(pixels / SCREEN.size_px, unit="normalized", screen=SCREEN)
    assert_array_equal(detector(normalized), detector(record(pixels, unit="px", screen=SCREEN)))


@pytest.mark.parametrize("detector", [sg.AdaptiveDetector(), sg.IVTDetector()], ids=repr)
@given(seed=st.integers(0, 1000), rate=st.sampled_from([30, 250, 1000]))
def test_no_lost_sample_is_kept(trace, record, detector, seed, rate):
    positions = trace(rate, seed=seed)
    lost = np.random.default_rng(seed).random(len(positions)) < 0.02
    positions[lost] = np.nan
    assert not detector(record(positions, rate))[lost].any()


@each_detector
@pytest.mark.parametrize("value", [-1, "5", np.nan])
def test_a_bad_parameter_is_named(trace, record, detector, value):
    name = next(name for name in detector.get_params() if name != "max_gap_ms")
    with pytest.raises(ValueError, match=f"{name} must be a number"):
        type(detector)(**{name: value})(record(trace()))


def test_ivt_is_a_threshold_on_each_step(trace, record):
    positions = trace(noise=0.05)
    fast = np.linalg.norm(np.diff(positions, axis=0), axis=1) * 250 > 30
    expected = np.r_[fast, False] | np.r_[False, fast]
    assert_array_equal(sg.IVTDetector(30, window_ms=0)(record(positions)), expected)


def test_ivt_needs_degrees(trace, record):
    with pytest.raises(ValueError, match=r"needs degrees.*adaptive"):
        sg.IVTDetector()(record(trace(), unit="px"))


def test_judd_gives_the_labels_of_the_original_routine(shared):
    reference = pd.read_parquet(shared / "reference" / "judd_labels.parquet")
    traces = [rows[["x", "y"]].to_numpy() for _, rows in reference.groupby("trace", sort=False)]
    with pytest.warns(DataWarning):
        marked = sg.FixationRemover("judd").fit_transform(traces)
    assert_array_equal(marked.kept, reference["label"] != 0)


@pytest.mark.parametrize("rate", [120, 500, 1000, 2000])
def test_judd_keeps_its_timing_at_other_rates(trace, record, events, rate):
    onsets = range(200, 6000, 400)  # None so late that the rule extends it to the end.
    found, original = (
        events(sg.JuddDetector()(record(trace(hz, 0, onsets), hz)), hz) for hz in (rate, 240)
    )
    assert len(original[0]) == 15
    assert_allclose(found, original, atol=9)


def test_judd_takes_34_pixels_for_a_degree(trace, record):
    positions = trace(240) / 8  # Small enough for the threshold to matter.
    detect = sg.JuddDetector()
    assert_array_equal(detect(record(positions * 34, 240, "px")), detect(record(positions, 240)))
    with pytest.raises(ValueError, match="normalized positions without a screen"):
        detect(record(positions, unit="normalized"))


@pytest.mark.parametrize(("pause_ms", "n_saccades"), [(70, 1), (120, 2)])
def test_judd_merges_close_saccades(trace, record, events, pause_ms, n_saccades):
    positions = trace(240, noise=0, onsets_ms=[1000, 1040 + pause_ms])
    assert len(events(sg.JuddDetector()(record(positions, 240)))[0]) == n_saccades


def test_labels_are_matched_in_any_case():
    frame = pd.DataFrame({"x": 0, "y": 0, "label": ["SACCADE", None, "fixation", "Saccade"]})
    recording = sg.Recordings.from_frame(frame, observer=None, stimulus=None)[0]
    assert sg.LabelDetector()(recording).tolist() == [True, False, False, True]
    assert sg.LabelDetector("Fixation")(recording).tolist() == [False, False, True, False]
    with pytest.raises(ValueError, match="no label 'sacc'; its labels are SACCADE, fixation"):
        sg.LabelDetector("sacc")(recording)


def test_labels_must_exist(trace, record):
    with pytest.raises(ValueError, match="this data has none"):
        sg.LabelDetector()(record(trace()))
