import pandas as pd
import pytest

import skgaze as sg


def pro_lab(unit=" [ms]", scale=1):
    header = [f"Recording timestamp{unit}", "Sensor", "Participant name", "Recording name"]
    header += ["Recording resolution height", "Recording resolution width", "Event"]
    header += [f"Gaze point {eye}{axis}" for eye in ("", "left ", "right ") for axis in "XY"]
    header += ["Validity left", "Validity right", "Presented Stimulus name", "Eye movement type"]
    rows = [
        (0, "", "RecordingStart", "", "", "", "", "", ""),
        (4, "Eye Tracker", "", "500,5", 490, 511, "Valid", "Valid", "Fixation"),
        (8, "Eye Tracker", "", "501,5", 491, 512, "Valid", "Valid", "Fixation"),
        (9, "Mouse", "", "", "", "", "", "", "Fixation"),
        (12, "Eye Tracker", "", 513, "", 513, "Invalid", "Valid", "Saccade"),
        (16, "Eye Tracker", "", "", "", "", "Invalid", "Invalid", "EyesNotFound"),
    ]
    return [header] + [
        [
            *(time * scale, sensor, "007", "Rec 1", 1080, 1920, event),
            *(value for x in gaze for value in (x, x and 300)),
            *(left, right, "beach", label),
        ]
        for time, sensor, event, *gaze, left, right, label in rows
    ]


@pytest.mark.parametrize(
    ("unit", "scale"),
    [(" [ms]", 1), (" [\u03bcs]", 1000), (" [\u00b5s]", 1000), ("", 1), ("", 1000)],
)
def test_pro_lab_gives_the_same_samples_in_any_time_unit(write, xs, steps, names, unit, scale):
    recordings = sg.read(write("a.tsv", pro_lab(unit, scale), encoding="utf-8-sig"))
    assert (xs(recordings), recordings.time.tolist()) == ([500.5, 501.5, 513, None], [4, 8, 12, 16])
    assert steps(recordings) == [1]  # None where the left eye drops out.
    assert names(recordings, "observer", "session", "stimulus") == [("007", "Rec 1", "beach")]
    assert recordings.screen == sg.Screen(1920, 1080)
    assert recordings[0].labels.tolist() == ["fixation", "fixation", "saccade", ""]


def test_a_header_may_promise_more_columns_than_the_rows_have(write, xs):
    header, *rows = pro_lab()
    path = write("a.tsv", [[*header, *(f"AOI hit [{n}]" for n in range(40))], *rows])
    assert xs(sg.read(path)) == [500.5, 501.5, 513, None]


def test_one_eye_of_pro_lab_has_its_own_steps(write, xs, steps):
    recordings = sg.read(write("a.tsv", pro_lab()), eye="right")
    assert (xs(recordings), steps(recordings)) == ([511, 512, 513, None], [1, 1])


def test_pro_lab_is_read_from_a_workbook(tmp_path, xs):
    pytest.importorskip("openpyxl")
    header, *rows = pro_lab()
    table = pd.DataFrame(rows, columns=header).replace({"500,5": 500.5, "501,5": 501.5})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert xs(sg.read(tmp_path / "a.xlsx")) == [500.5, 501.5, 513, None]


def test_studio_2_has_a_preamble_and_validity_codes(write, xs, names):
    header = "Timestamp GazePointXLeft GazePointYLeft ValidityLeft ValidityRight GazePointX"
    lines = [
        *("Participant:\t\t03", "Recording resolution:\t1280 x 1024", ""),
        [*header.split(), "GazePointY", "Event", "StimuliName"],
        [20, "617,7", "261,5", 0, 0, 640, 269, "", "a.bmp"],
        [25, "", "", "", "", "", "", "KeyPress", ""],
        [40, -1280, -1024, 4, 0, 660, 270, "", "a.bmp"],
        [60, "600,0", "260,0", 2, 2, 600, 260, "", "a.bmp"],
        [80, -1280, -1024, 4, 4, 0, 0, "", "a.bmp"],
    ]
    recordings = sg.read(write("a.tsv", lines))
    assert xs(recordings) == [640, 660, None, None]
    assert xs(sg.read(write("a.tsv", lines), eye="left")) == [617.7, None, None, None]
    assert names(recordings, "observer", "stimulus", "sampling_rate") == [("03", "a.bmp", 50)]
    assert recordings.screen == sg.Screen(1280, 1024)


def test_studio_3_is_read_in_screen_pixels_and_by_the_trackers_clock(write, xs, names):
    header = ["ParticipantName", "RecordingResolution", "MediaName", "RecordingTimestamp"]
    header += ["EyeTrackerTimestamp", "GazePointX (MCSpx)", "GazePointY (MCSpx)"]
    header += ["GazePointX (ADCSpx)", "GazePointY (ADCSpx)", "ValidityLeft", "ValidityRight"]
    rows = [
        ["P1", "1920 x 1080", media, 3 * t, 10**15 + 3333 * t, 1, 1, 100 + t, 50, 0, 0]
        for t, media in enumerate(["", "", "a.png", "a.png"])
    ]
    recordings = sg.read(write("a.tsv", [header, *rows]))
    assert xs(recordings) == [100, 101, 102, 103]
    assert names(recordings, "stimulus") == [("(none)",), ("a.png",)]
    assert recordings.sampling_rates == pytest.approx(300, rel=1e-3)


@pytest.mark.parametrize(
    ("system", "unit", "screen"),
    [
        (" [MCS px]", "px", sg.Screen(800, 600)),
        (" (MCSpx)", "px", sg.Screen(800, 600)),
        (" (MCSnorm)", "normalized", None),
    ],
)
def test_tobii_falls_back_on_the_coordinates_of_the_media(write, xs, system, unit, screen):
    header = ["Recording timestamp", "Recording resolution"]
    header += [f"Gaze point {axis}{system}" for axis in "XY"]
    recordings = sg.read(write("a.tsv", [header, [0, "800x600", 0.5, 1], [10, "800x600", 0.6, 1]]))
    assert (xs(recordings), recordings.unit, recordings.screen) == ([0.5, 0.6], unit, screen)


def test_empty_columns_of_the_display_give_way_to_those_of_the_media(write, xs):
    header = ["RecordingTimestamp"]
    header += [f"GazePoint{axis} ({system}px)" for system in ("ADCS", "MCS") for axis in "XY"]
    path = write("a.tsv", [header, [0, "", "", 400, 300], [33, "", "", 410, 300]])
    assert xs(sg.read(path)) == [400, 410]


def test_tobii_keeps_to_one_coordinate_system(write, xs):
    header = ["Recording timestamp", "Gaze point X (MCSnorm)", "Gaze point Y (MCSnorm)"]
    header += ["Gaze point left X", "Gaze point left Y"]
    path = write("a.tsv", [header, [0, 0.5, 0.5, 400, 300], [10, 0.6, 0.5, 480, 300]])
    recordings, named = sg.read(path), sg.read(path, x=header[1], y=header[2])
    assert (xs(recordings), recordings.unit) == ([400, 480], "px")
    assert (xs(named), named.unit) == ([0.5, 0.6], "normalized")


@pytest.mark.parametrize(
    "other", ["Gyro X", "Accelerometer X [m/s\u00b2]", "Mouse position X", "KeyPressEvent", "Event"]
)
def test_tobii_rows_of_other_sensors_are_told_without_flags(write, xs, other):
    header = ["Recording timestamp", "Gaze point X", "Gaze point Y", other]
    rows = [[0, 1, 5, ""], [3, "", "", 7], [20, 2, 5, 7], [40, "", "", ""]]
    recordings = sg.read(write("a.tsv", [header, *rows]))
    assert (xs(recordings), recordings.sampling_rates.tolist()) == ([1, 2, None], [50])


@pytest.mark.parametrize(
    ("clock", "options", "times"),
    [
        ([0, 8333], {}, [0, 8.333]),
        ([0, ""], {}, [0, 8]),
        (["", ""], {}, [0, 8]),
        ([0, 8333], {"time": "Recording timestamp"}, [0, 8]),
    ],
)
def test_tobii_takes_the_trackers_clock_where_it_is_complete(write, clock, options, times):
    header = ["Recording timestamp", "Eyetracker timestamp", "Gaze point X", "Gaze point Y"]
    path = write("a.tsv", [header, [0, clock[0], 1, 5], [8, clock[1], 2, 5]])
    assert sg.read(path, **options).time == pytest.approx(times)
