import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.utils import check_array

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREEN = sg.Screen(1000, 500, width_mm=400, height_mm=200, distance_mm=200)


def table(time, **columns):
    defaults = {"observer": "a", "stimulus": "s", "x": np.arange(len(time)), "y": 0.0}
    return pd.DataFrame({"time": time} | defaults | columns)


def test_recordings_come_in_order_of_first_appearance():
    frame = table([0, 0, 4, 4], observer=["z", "a", "z", "a"], x=[1, 2, 3, 4])
    recordings = sg.Recordings.from_frame(frame)
    assert recordings.metadata["observer"].tolist() == ["z", "a"]
    assert [recording.x.tolist() for recording in recordings] == [[1, 3], [2, 4]]


def test_a_table_survives_the_round_trip(simulated):
    again = sg.Recordings.from_frame(simulated.to_frame(), metadata="dataset")
    pd.testing.assert_frame_equal(again.to_frame(), simulated.to_frame(), check_categorical=False)


def test_the_input_is_neither_changed_nor_shared():
    frame = table([0.0, 4, 8], x=[1, np.inf, 3])
    before = frame.copy()
    recordings = sg.Recordings.from_frame(frame)
    pd.testing.assert_frame_equal(frame, before)
    frame.loc[0, "x"] = 99
    np.testing.assert_array_equal(recordings[0], [[1, 0], [np.nan, np.nan], [3, 0]])


def test_time_that_runs_backwards_is_ordered():
    recording = sg.Recordings.from_frame(table([0, 8, 4, 12]))[0]
    assert recording.x.tolist() == [0, 2, 1, 3]
    assert recording.sampling_rate == 250


def test_shuffled_rows_give_the_same_recordings(simulated):
    frame = simulated[:1].to_frame().sample(frac=1, random_state=0)
    np.testing.assert_array_equal(sg.Recordings.from_frame(frame)[0], simulated[0])


def test_two_recordings_under_one_name_are_not_interleaved():
    frame = table(np.tile(np.arange(50) * 4, 2), tracker=np.repeat(["p", "q"], 50))
    with pytest.raises(ValueError, match=r"starts again at row 50.*\(tracker\)"):
        sg.Recordings.from_frame(frame)
    assert len(sg.Recordings.from_frame(frame, metadata="tracker")) == 2


@pytest.mark.parametrize(
    ("time", "time_unit", "rate"),
    [
        ([0, 0, 1, 1, 2, 2], "ms", 2000),
        ([0, 1, 1, 2, 2, 3], "ms", 2000),
        (np.cumsum([0] + [4, 4, 4, 8] * 50), "ms", 200),
        (np.round(np.arange(601) * 1000 / 60), "ms", 60),
        ([0, 4, 8, 5008, 5012], "ms", 250),
        (np.arange(10) / 30, "s", 30),
        (2**60 + np.arange(10) * 500_001, "ns", 1e9 / 500_001),
        (pd.date_range("2020", periods=5, freq="2ms"), "ms", 500),
    ],
)
def test_the_rate_is_the_true_one(time, time_unit, rate):
    recording = sg.Recordings.from_frame(table(time), time_unit=time_unit)[0]
    assert recording.sampling_rate == pytest.approx(rate, rel=1e-9)
    assert len(recording) == len(time)


def test_a_contradicted_rate_warns_and_yields():
    frame = table([0, 4, 8, 0, 2, 4], observer=list("aaabbb"))
    with pytest.warns(DataWarning, match="1 recording contradict"):
        recordings = sg.Recordings.from_frame(frame, sampling_rate=251)
    assert recordings.metadata["sampling_rate"].tolist() == [251, 500]


def test_a_rate_stands_in_for_timestamps():
    frame = table([0, 0, 0]).drop(columns="time")
    assert sg.Recordings.from_frame(frame, sampling_rate=500)[0].time.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table([0, 4]), {"x": "gx"}, "no column 'gx' for x.*time, observer"),
        (table([0, 4], x=["1", "left"]), {}, "'x' must hold numbers, but row 1 has 'left'"),
        (table([0, 4], observer=["a", None]), {}, "'observer' has no value in 1 row"),
        (table([0, np.nan]), {}, "'time' has no value"),
        (table([0, 0.004]), {}, "250,000 Hz.*time_unit"),
        (table([0, 4]), {"unit": "mm"}, "px, deg, normalized"),
        (table([0, 4]), {"sampling_rate": -1}, "positive"),
        (table(range(9), pupil=range(9)), {"metadata": "pupil"}, "change from sample to sample"),
        (table([]), {}, "no rows"),
    ],
)
def test_bad_tables_get_an_error_that_names_the_cause(frame, options, message):
    with pytest.raises(ValueError, match=message):
        sg.Recordings.from_frame(frame, **options)


def test_subsets_by_mask_and_by_query_agree(simulated):
    wanted = "sim1"
    by_mask = simulated[simulated.metadata["observer"] == wanted]
    by_query = simulated.query("observer == @wanted")
    assert len(by_mask) == 12
    np.testing.assert_array_equal(by_mask.positions, by_query.positions)
    np.testing.assert_array_equal(by_mask[0], simulated[12])
    with pytest.raises(ValueError, match="text needs quotes"):
        simulated.query("observer == sim1")


def test_conversion_follows_the_geometry():
    np.testing.assert_allclose(SCREEN.convert([[1, 0.5]], "normalized", "deg"), [[45, 0]])
    np.testing.assert_allclose(SCREEN.convert([[-45, 0]], "deg", "px"), [[0, 250]], atol=1e-9)
    with pytest.raises(ValueError, match="width_px must be a positive number"):
        sg.Screen(0, 10)


def test_joining_converts_when_it_can_and_refuses_otherwise():
    degrees = sg.Recordings.from_arrays([[[10, 0]]], unit="deg")
    pixels = sg.Recordings.from_arrays([[[1000, 250]]], screen=SCREEN)
    np.testing.assert_allclose(sg.Recordings.concat([degrees, pixels]).positions[:, 0], [10, 45])
    with pytest.raises(ValueError, match="differ in unit or screen"):
        sg.Recordings.concat([degrees, pixels.replace(screen=None)])


def test_a_replaced_position_is_lost_unless_both_coordinates_are_finite():
    given = np.array([[1, 2], [np.nan, 2], [1, np.nan], [np.inf, 2]])
    gaze = sg.Recordings.from_arrays([np.ones((4, 2))]).replace(positions=given)
    np.testing.assert_array_equal(gaze.positions, [[1, 2], *np.full((3, 2), np.nan)])
    assert given[1, 1] == 2


def test_joining_keeps_each_samples_label():
    parts = [table([0, 4], label=["a", "b"]), table([0, 4]), table([0, 4], label=["b", None])]
    joined = sg.Recordings.concat(map(sg.Recordings.from_frame, parts))
    assert [r.labels.tolist() for r in joined] == [["a", "b"], ["", ""], ["b", ""]]


def test_validation_gets_handles_and_not_samples(simulated):
    X, _ = sg.make_trials(simulated, n_blocks=3)
    handles = check_array(X, dtype=None, ensure_all_finite=False)
    assert handles.shape == X.shape == (12, 1)
    steps = sg.StepLengths().transform
    np.testing.assert_array_equal(steps(handles[[5, 2]])[0], steps(X)[5])


def test_use_changes_neither_the_hash_nor_the_write_protection(simulated):
    X, _ = sg.make_trials(simulated, n_blocks=3, random_state=0)
    before = joblib.hash(X)
    sg.StepLengths().fit_transform(X[:4]), X.to_frame(), X.metadata, repr(X)
    assert joblib.hash(X) == before
    assert not pickle.loads(pickle.dumps(X)).recordings.positions.flags.writeable


def test_without_time_no_step_joins_two_viewings():
    frame = table([0] * 6, stimulus=list("AABBAA"), x=[1, 2, 50, 51, 501, 502])
    recordings = sg.Recordings.from_frame(frame.drop(columns="time"), sampling_rate=250)
    assert sg.StepLengths().transform(recordings)[0].tolist() == [1, 1]


def test_a_row_for_each_eye_is_noticed():
    frame = table(np.arange(10).repeat(2) * 4, eye=["left", "right"] * 10)
    with pytest.warns(DataWarning, match="a row for each eye"):
        sg.Recordings.from_frame(frame)
    assert sg.Recordings.from_frame(frame, metadata="eye").sampling_rates.tolist() == [250, 250]


def test_observers_are_all_numbers_or_all_text():
    numbered = table([0, 0], observer=np.array([1, 2], dtype=object))
    assert sg.Recordings.from_frame(numbered).metadata["observer"].dtype == np.int64
    with pytest.raises(ValueError, match="mixes text and numbers"):
        sg.Recordings.from_frame(table([0, 0], observer=[1, "b"]))


def test_a_mask_from_sorted_metadata_is_aligned(simulated):
    mask = simulated.metadata.sort_values("stimulus")["observer"] == "sim2"
    assert set(simulated[mask].metadata["observer"]) == {"sim2"}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("observer != 4", "write '4' with quotes"),
        ("observer not in [4, 5]", "write '4' with quotes"),
        ("observer[500]", "Cannot evaluate"),
        ("observer", "not a condition"),
    ],
)
def test_a_query_that_cannot_be_meant_is_refused(simulated, query, message):
    with pytest.raises(ValueError, match=message):
        simulated.query(query)


def test_a_list_of_trials_is_a_valid_x(simulated):
    X, _ = sg.make_trials(simulated, n_blocks=3)
    steps = sg.StepLengths().transform
    np.testing.assert_array_equal(steps([X[0], X[5]])[1], steps(X)[5])


@pytest.mark.parametrize("dtype", [int, float, "category", "Int64", str])
@pytest.mark.parametrize(
    ("condition", "chosen"),
    [
        ("session == '1'", [0]),
        ("'1' != session", [1, 2]),
        ("session in ['2', '10'] & observer == 'a|@b'", [1, 2]),
        ("`session` == @wanted | session.isin(['1'])", [0, 2]),
    ],
)
def test_a_query_for_text_works_on_numbers_too(dtype, condition, chosen):
    wanted = "10"  # noqa: F841
    sessions = pd.Series([1, 2, 10]).astype(dtype)
    frame = pd.DataFrame({"observer": "a|@b", "session": sessions, "x": range(3), "y": 5})
    recordings = sg.Recordings.from_frame(frame, stimulus=None)
    assert recordings.query(condition).positions[:, 0].tolist() == chosen
    if dtype is int:
        assert recordings.query("session == 2").positions[:, 0].tolist() == [1]
        assert recordings.query("session != '1' and session < 9").positions[:, 0].tolist() == [1]


@pytest.mark.parametrize("condition", ["`trial no` == '2'", "session.isin(values=['2'])"])
def test_text_meets_numbers_however_the_query_is_written(condition):
    metadata = pd.DataFrame({"trial no": [1, 2], "session": [1, 2]})
    recordings = sg.Recordings.from_arrays(np.ones((2, 3, 2)), metadata=metadata)
    assert recordings.query(condition).metadata["stimulus"].tolist() == [1]
