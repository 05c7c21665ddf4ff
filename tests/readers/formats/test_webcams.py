"""jsPsych and Gorilla."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import skgaze as sg
from skgaze.exceptions import DataWarning


def trials():
    def gaze(x):
        return [{"x": x + t, "y": 300, "t": 14 + 40 * t} for t in range(3)]

    stimuli = ['<p class="a">one,\ntwo</p>', "owl", "owl"]
    shown = [{"stimulus": s, "webgazer_data": gaze(100 * n)} for n, s in enumerate(stimuli, 1)]
    rows = [{"stimulus": "Welcome"}, *shown, {"stimulus": "fox", "webgazer_data": []}]
    return [row | {"trial_index": n, "subject_id": "007", "age": 30} for n, row in enumerate(rows)]


def as_csv(rows, separator=","):
    frame = pd.DataFrame(rows)
    frame["webgazer_data"] = frame["webgazer_data"].dropna().map(json.dumps)
    return frame.to_csv(index=False, sep=separator, lineterminator="\n")


@pytest.mark.parametrize(
    "save",
    [
        as_csv,
        lambda rows: "My study\n\n" + as_csv(rows, ";"),
        json.dumps,
        lambda rows: json.dumps({"trials": rows}, indent=2),
        lambda rows: f"{json.dumps(rows[:2])}\n{json.dumps(rows[2:])}",
    ],
)
def test_each_trial_with_gaze_is_a_recording(write, xs, names, save):
    recordings = sg.read(write("a.txt", [save(trials())]), metadata="age")
    assert names(recordings, "observer", "trial", "stimulus", "age") == [
        ("007", "1", '<p class="a">one,\ntwo</p>', "30"),
        ("007", "2", "owl", "30"),
        ("007", "3", "owl", "30"),
    ]
    assert xs(recordings)[2:4] == [102, 200]
    assert recordings.sampling_rates.tolist() == [25] * 3


def test_a_cell_that_a_spreadsheet_cut_is_named(write):
    text = as_csv(trials()).replace('}]"', '"', 1)
    with pytest.raises(ValueError, match=r"trial 2 is no JSON.*spreadsheet"):
        sg.read(write("a.csv", [text]))


def test_a_fault_in_the_json_is_named_by_its_own_line(write):
    lines = json.dumps(trials(), indent=1).split("\n")
    lines[30] += " oops"
    with pytest.raises(ValueError, match=r"damaged .*line 31 "):
        sg.read(write("a.json", lines))


def test_a_field_that_is_missing_is_named(write):
    with pytest.raises(ValueError, match="no field 'worker' for observer"):
        sg.read(write("a.json", [json.dumps(trials())]), observer="worker")


@pytest.mark.parametrize(
    ("columns", "options", "unit"),
    [
        ("x_pred,y_pred", {}, "px"),
        ("Predicted Gaze X,Predicted Gaze Y", {}, "px"),
        ("x_pred_normalised,y_pred_normalised", {}, "normalized"),
        (
            "x_pred_normalised,y_pred_normalised",
            {a: f"{a}_pred_normalised" for a in "xy"},
            "normalized",
        ),
    ],
)
def test_only_gorillas_predictions_are_samples(write, xs, names, columns, options, unit):
    rows = ["7,3,100,zone,0,0", "7,3,120,prediction,0.5,0.3", "7,3,160,prediction,0.6,0.3"]
    path = write("a.csv", [f"participant_id,spreadsheet_row,time_stamp,type,{columns}", *rows])
    recordings = sg.read(path, screen=sg.Screen(800, 600), **options)
    assert recordings.positions[0, 1] == {"px": 599.7, "normalized": 0.7}[unit]
    assert (xs(recordings), recordings.unit) == ([0.5, 0.6], unit)
    assert names(recordings, "observer", "stimulus", "sampling_rate") == [("7", "3", 25)]


def test_gorillas_other_rows_with_a_position_are_counted(write, xs):
    rows = ["100,validation,900,300", "120,prediction,500,300", "160,prediction,510,300"]
    path = write("a.csv", ["time_stamp,type,x_pred,y_pred", *rows])
    with pytest.warns(DataWarning, match="1 row with a position, of the type validation"):
        assert xs(sg.read(path, screen=sg.Screen(800, 600))) == [500, 510]


GORILLA = "participant_id,time_stamp,type,x_pred,y_pred,zone_name,zone_width,zone_height"


def in_window(person, height):
    zones = [f"100,zone,0,0,screen,1200,{height}", "100,zone,0,0,picture,50,40"]
    gaze = [f"{t},prediction,{xy},,0,0" for t, xy in ((120, "9,100"), (160, "0,0"), (200, "9,500"))]
    return [f"{person},{row}" for row in zones + gaze]


@pytest.mark.parametrize(
    "header", [GORILLA, "Participant ID,Timestamp,Type,x_pred,y_pred,Zone Name,Zone W,Zone H"]
)
def test_gorillas_y_counts_from_the_top_of_the_window_that_it_states(write, header):
    recordings = sg.read(write("a.csv", [header, *in_window(1, 700)]))
    assert recordings.screen == sg.Screen(1200, 700)
    assert_array_equal(recordings.positions[:, 1], [600, np.nan, 200])


def test_people_with_different_windows_are_read_together(write, tmp_path):
    merged = sg.read(write("all.csv", [GORILLA, *in_window(1, 700), *in_window(2, 900)]))
    write("each/a.csv", [GORILLA, *in_window(1, 700)])
    write("each/b.csv", [GORILLA, *in_window(2, 900)])
    with pytest.warns(DataWarning, match="windows differ in size"):
        joined = sg.read(tmp_path / "each")
    for recordings in (merged, joined):
        assert recordings.screen is None
        assert_array_equal(recordings.positions[:, 1], [600, np.nan, 200, 800, np.nan, 400])


def test_without_a_window_gorillas_y_is_left_with_a_warning(write):
    with pytest.warns(DataWarning, match="y counts from the bottom"):
        assert sg.read(write("a.csv", [GORILLA, *in_window(1, 0)])).positions[0, 1] == 100
