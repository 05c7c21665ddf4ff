"""What E-Prime, the Pro SDK, Titta and the glasses record."""

import os
import pickle

import numpy as np
import pytest

import skgaze as sg
from skgaze.readers.formats.tobii import _texts


def test_eprime_names_the_recording(sample, names):
    recordings = sg.read(sample("tobii-eprime"))
    assert names(recordings, "observer", "session", "stimulus", "trial") == [
        ("007", "2", "owl", "1")
    ]
    assert recordings.unit == "normalized"


def test_a_remark_below_eprimes_rows_is_no_observer(sample, names):
    path = sample("tobii-eprime")
    path.write_text(path.read_text() + "ended early\n")
    assert names(sg.read(path), "observer") == [("007",)]


def test_eprimes_newer_columns_have_a_flag_and_microseconds(write, xs):
    header = ["RTTime", "RTTimeMicro", "GazePointValidityLeftEye"]
    header += [f"GazePointPositionDisplay{axis}LeftEye" for axis in "XY"]
    rows = [[0, 400, 1, 0.5, 0.3], [2, 2067, 0, 0.9, 0.3], [4, 3733, 0, "-1.#IND0", "-1.#IND0"]]
    recordings = sg.read(write("a.txt", [header, *rows]))
    assert xs(recordings) == [0.5, None, None]
    assert recordings.time == pytest.approx([0.4, 2.067, 3.733])


def test_pixels_that_the_user_chooses_are_not_taken_for_fractions(write):
    header = ["TETTime", "CursorX", "CursorY", "XGazePosLeftEye", "YGazePosLeftEye"]
    path = write("a.gazedata", [header, [10, 900, 500, 0.5, 0.3], [20, 910, 500, 0.6, 0.3]])
    assert sg.read(path, x="CursorX", y="CursorY", time="TETTime").unit == "px"


def test_the_sdks_pairs_may_be_split_into_columns(write, xs):
    header = ["system_time_stamp", "right_gaze_point_valid"]
    header += [f"right_gaze_point_on_display_area_{axis}" for axis in "xy"]
    recordings = sg.read(write("a.tsv", [header, [500, True, 0.5, 0.3], [5500, False, 0.6, 0.3]]))
    assert (xs(recordings), recordings.unit) == ([0.5, None], "normalized")
    assert recordings.sampling_rates.tolist() == [200]


@pytest.mark.parametrize("cell", ["(0.5, 0.3, 9)", "(0,5,3)", "0.5"])
def test_a_cell_that_is_no_pair_is_refused(write, cell):
    header = ["device_time_stamp", "left_gaze_point_on_display_area"]
    with pytest.raises(ValueError, match=r"Line 3 has .* where a pair"):
        sg.read(write("a.tsv", [header, [500, "[0.5,0.3]"], [5500, cell]]))


def test_titta_has_both_eyes_and_messages(sample, names):
    recordings = sg.read(sample("titta"), eye="right", stimulus_message="onset_(.*)")
    np.testing.assert_allclose(recordings.positions[:, 0], [0.6, np.nan, np.nan, 0.63], rtol=1e-6)
    assert names(recordings, "stimulus") == [("t\u00fcr.png",), ("owl.png",)]
    assert recordings.n_samples.tolist() == [2, 2]


def test_tittas_pickled_messages_run_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert _texts(pickle.dumps(np.array(["go", MakesFolder()], object)))[0] == "go"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("glasses", ["tobii-glasses-2", "tobii-glasses-3"])
def test_glasses_have_no_step_where_an_eye_drops_out(sample, steps, glasses):
    path = sample(glasses, xs=(500, 510, 700, 720), one_eyed=(2, 3))
    assert steps(sg.read(path)) == [0.01, 0.02]


@pytest.mark.parametrize(
    ("glasses", "file", "content"),
    [
        ("tobii-glasses-2", "walk/participant.json", '{"pa_info": {"Name": "007"}}'),
        ("tobii-glasses-3", "walk/meta/participant", '{"name": "007"}'),
    ],
)
def test_glasses_find_the_participant(sample, write, tmp_path, names, glasses, file, content):
    sample(glasses)
    write(file, [content])
    assert names(sg.read(tmp_path), "observer") == [("007",)]


def test_a_line_of_json_that_is_cut_is_named(write):
    path = write("gazedata", ['{"type":"gaze","timestamp":1,"data":{}}', '{"type":"gaze","time'])
    with pytest.raises(ValueError, match="truncated or damaged: line 2"):
        sg.read(path)
