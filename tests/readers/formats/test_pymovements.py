import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

pm = pytest.importorskip("pymovements")
pl = pytest.importorskip("polars")


def gaze(columns, origin="upper left", **keywords):
    experiment = pm.Experiment(1280, 720, 40, 22.5, 45, origin=origin, sampling_rate=250)
    samples = pl.DataFrame({"t": [0, 4, 8, 12], **columns})
    return pm.Gaze(samples, experiment, time_column="t", time_unit="ms", **keywords)


def test_binocular_pixels_come_with_screen_trials_and_one_eye(xs, names):
    columns = {"xl": [1.0, None, 3, 4], "xr": [5.0, 6, 7, 8], "yl": [9.0] * 4, "yr": [9.0] * 4}
    columns |= {"trial_id": [1, 1, 2, 2], "subject_id": [7] * 4}
    given = gaze(columns, pixel_columns=["xl", "yl", "xr", "yr"], trial_columns="trial_id")
    recordings = sg.from_pymovements(given)
    assert xs(recordings) == [5, 6, 3, 4]
    assert xs(sg.from_pymovements(given, eye="left")) == [1, None, 3, 4]
    assert names(recordings, "observer", "stimulus") == [("7", "1"), ("7", "2")]
    assert recordings.screen == sg.Screen(1280, 720, 400, 225, 450)


def test_a_dataset_in_degrees_is_named_by_its_metadata(xs, names):
    dataset = [gaze({"x": [0.0] * 4, "y": [0.0] * 4}, position_columns=["x", "y"]) for _ in "ab"]
    for subject, one in enumerate(dataset):
        one.metadata = {"round_id": 1, "subject_id": subject, "session_id": 2, "task_name": "TEX"}
    recordings = sg.from_pymovements(dataset)
    assert (recordings.unit, xs(recordings)) == ("deg", [0] * 8)
    assert names(recordings, "observer", "session", "stimulus", "round_id")[1] == (
        "1",
        "R1S2",
        "TEX",
        1,
    )


def test_pixels_from_the_centre_give_pymovements_own_degrees():
    columns = {"x": [0.0, 100, -300, 600], "y": [0.0, 50, -20, 300]}
    given = gaze(columns, origin="center", pixel_columns=["x", "y"])
    with pytest.warns(DataWarning, match="No observer"):
        ours = sg.from_pymovements(given).to_unit("deg").positions
    given.pix2deg()
    assert ours.ravel() == pytest.approx(given.samples["position"].explode().to_numpy())


def test_what_cannot_be_converted_is_named():
    with pytest.raises(TypeError, match=r"pymovements\.Gaze"):
        sg.from_pymovements(3)
    given = gaze({"x": [1.0] * 4, "y": [1.0] * 4}, pixel_columns=["x", "y"])
    with pytest.raises(ValueError, match="no 'who' for observer"):
        sg.from_pymovements(given, observer="who")


def long_gaze(scale, origin, **metadata):
    experiment = pm.Experiment(800, 600, 40, 30, 60, origin=origin, sampling_rate=250)
    x = [scale * (0.3 + row / 100) for row in range(40)]
    given = pm.Gaze(pl.DataFrame({"x": x, "y": x}), experiment, pixel_columns=["x", "y"])
    given.metadata = metadata
    return given


def test_pixels_that_belie_a_central_origin_stay_where_they_are(xs, names):
    with pytest.warns(DataWarning, match="declared as the screen's centre"):
        recordings = sg.from_pymovements(long_gaze(600, "center", sub_id=3, video_id="fractals"))
    assert xs(recordings)[0] == 180
    assert names(recordings, "observer", "stimulus") == [("3", "fractals")]


def test_fractions_in_the_pixel_column_are_normalized(names):
    with pytest.warns(DataWarning, match="fractions of the screen"):
        recordings = sg.from_pymovements(long_gaze(1, "upper left", sub_id=3, trial_id=8))
    assert (recordings.unit, names(recordings, "stimulus")) == ("normalized", [("8",)])


def test_several_trial_columns_name_the_stimulus_together(names):
    columns = {"x": [1.0, 2, 3, 4], "y": [1.0] * 4, "subject_id": [7] * 4}
    columns |= {"paragraph_id": [1, 2, 1, 1], "speech_id": [5, 5, 6, 6]}
    given = gaze(columns, pixel_columns=["x", "y"], trial_columns=["paragraph_id", "speech_id"])
    assert names(sg.from_pymovements(given), "stimulus") == [("1/5",), ("2/5",), ("1/6",)]
