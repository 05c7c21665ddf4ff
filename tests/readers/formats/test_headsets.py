import pytest

import skgaze as sg

AHEAD, RIGHT_30, NONE = "0,0,1", "0.5,0,0.866025", "0,0,0"
VIVE_RIGHT_30 = "-0.5,0,0.866025"  # Its x runs to the wearer's left.


def test_varjo_gives_degrees_where_its_status_is_valid(write, xs):
    forward = [",".join(f"{of}_forward_{axis}" for axis in "xyz") for of in ("gaze", "left")]
    rows = [(2, AHEAD, 3, RIGHT_30), (2, RIGHT_30, 1, AHEAD), (1, AHEAD, 0, NONE)]
    lines = [[10**18 + 5_000_000 * t, *row] for t, row in enumerate(rows)]
    header = ["raw_timestamp", "status", forward[0], "left_status", forward[1]]
    path = write("a.csv", [header, *lines], ",")
    recordings = sg.read(path)
    assert (recordings.unit, recordings.time.tolist()) == ("deg", [0, 5, 10])
    assert xs(recordings) == [0, pytest.approx(30, abs=1e-3), None]
    assert xs(sg.read(path, eye="left")) == [pytest.approx(30, abs=1e-3), None, None]


def test_vive_takes_the_eye_with_less_loss_on_a_clock_of_ticks(write, xs):
    directions = [f"gaze_direct_{eye}.{axis}" for eye in "LR" for axis in "xyz"]
    rows = [(31, 31, AHEAD, VIVE_RIGHT_30), (8, 31, AHEAD, AHEAD), (0, 0, NONE, NONE)]
    lines = [[100_000 * t, *row] for t, row in enumerate(rows)]
    header = ["time(100ns)", "eye_valid_L", "eye_valid_R", *directions]
    recordings = sg.read(path := write("a.csv", [header, *lines], ","))
    assert xs(sg.read(path, x=directions[3], y=directions[4])) == xs(recordings)
    assert xs(sg.read(path, x=directions[0], y=directions[1])) == [0, None, None]
    assert xs(recordings) == [pytest.approx(30, abs=1e-3), 0, None]
    assert (recordings.unit, recordings.time.tolist()) == ("deg", [0, 10, 20])


@pytest.mark.parametrize(
    ("forward", "cells"),
    [
        ("{}", ["(0.500, 0.000, 0.866)", "(0.000, 0.000, 1.000)", ""]),
        ("{}", ["(0,500, 0,000, 0,866)", "(0,000, 0,000, 1,000)", ""]),
        ("{0}_x;{0}_y;{0}_z", ["0.5;0;0.866", "0;0;1", ";;"]),
    ],
)
def test_varjos_unity_log_has_a_clock_words_and_vectors(write, xs, forward, cells):
    right, ahead, none = cells
    header = ["Frame;CaptureTime;LogTime;GazeStatus", forward.format("CombinedGazeForward")]
    header += ["LeftEyeStatus", forward.format("LeftEyeForward")]
    rows = [("VALID", right, "INVALID", ahead), ("INVALID", none, "VALID", right)]
    rows += [("VALID", ahead, "VALID", ahead)]
    lines = [[t, 10**18 + 5_000_000 * t, 637 * 10**11, *row] for t, row in enumerate(rows)]
    recordings = sg.read(path := write("a.csv", [header, *lines], ";"))
    assert (recordings.unit, recordings.time.tolist()) == ("deg", [0, 5, 10])
    assert xs(recordings) == [pytest.approx(30, abs=0.01), None, 0]
    assert xs(sg.read(path, eye="left")) == [None, pytest.approx(30, abs=0.01), 0]
