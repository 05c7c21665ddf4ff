import gzip
import json
import shutil

import pandas as pd
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.readers import read_with_formats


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


def idf(rows, extra=("L Validity", "R Validity")):
    return [
        *("## [iView]", "## Sample Rate:\t250", "## Subject:\t007"),
        *("## Calibration Area:\t1920\t1080", "## Stimulus Dimension [mm]:\t344\t194"),
        *("## Head Distance [mm]:\t700", "## "),
        ["Time", "Type", "Trial", *(f"{e} POR {a} [px]" for e in "LR" for a in "XY"), *extra],
        *(
            [4000 * t, "MSG", 1, f"# Message: {row}"]
            if isinstance(row, str)
            else [4000 * t, "SMP", 1, row[0], row[0] and 5, row[1], row[1] and 5, *row[2:]]
            for t, row in enumerate(rows)
        ),
    ]


def test_idf_has_no_step_where_the_averaged_eyes_change(write, xs, steps, names):
    rows = [(1033, 1033, 1, 1), (1034, 1034, 1, 1), (1272, 1272, 1, 0), (1270, 1270, 1, 0)]
    path = write("a.txt", idf([*rows, (0, 0, 0, 0)]))
    recordings = sg.read(path)
    assert (xs(recordings), steps(recordings)) == ([1033, 1034, 1272, 1270, None], [1, 2])
    assert steps(sg.read(path, eye="left")) == [1, 2]
    assert xs(sg.read(path, eye="right")) == [1033, 1034, None, None, None]
    assert names(recordings, "observer", "stimulus", "sampling_rate") == [("007", "1", 250)]
    assert recordings.screen == sg.Screen(1920, 1080, 344, 194, 700)


def test_idf_flags_that_are_never_set_lose_nothing(write, xs):
    assert xs(sg.read(write("a.txt", idf([(0, 800, 0, 0), (790, 801, 0, 0)])))) == [800, 801]


def test_idf_messages_name_the_stimuli(write, names):
    rows = [(1, 2), "a #1.jpg", (3, 4), (5, 6), "b.jpg", (7, 8), 'UE-click "left', "end"]
    path = write("a.txt", idf(rows, extra=()))
    recordings = sg.read(path, stimulus_message=r"(.*)\.jpg")
    assert names(recordings, "stimulus") == [("(none)",), ("a #1",), ("b",)]
    assert recordings.n_samples.tolist() == [1, 2, 1]


def test_begaze_keeps_the_rows_of_the_eye(write, xs, names):
    header = "RecordingTime [ms],Trial,Stimulus,Participant,Category Group,Category Right"
    lines = [
        f"{header},Point of Regard Right X [px],Point of Regard Right Y [px]",
        "0,Trial001,a.jpg,P1,Information,Separator,-,-",
        "0,Trial001,a.jpg,P1,Eye,Visual Intake,515.9,170.2",
        "16.6,Trial001,a.jpg,P1,Eye,Blink,0.0,0.0",
        "33.2,Trial001,a.jpg,P1,Eye,-,-,0.0",
        "49.8,Trial001,a.jpg,P1,Eye,Saccade,600,170",
    ]
    recordings = sg.read(write("a.txt", lines), eye="left")
    assert xs(recordings) == [515.9, None, None, 600]
    assert recordings[0].labels.tolist() == ["fixation", "blink", "", "saccade"]
    assert names(recordings, "observer", "stimulus", "eye") == [("P1", "a.jpg", "right")]


GAZEPOINT = (
    "MEDIA_ID,MEDIA_NAME,TIME(2023/02/22 14:26:24.897),FPOGID,FPOGV,BPOGX,BPOGY,BPOGV,LPV,RPV"
)


def test_gazepoint_is_normalized_and_its_fixation_table_is_skipped(write, xs, steps, names):
    rows = ["0,a,0,1,1,0.5,0.4,1,1,1", "0,a,0.007,1,0,0.6,0.4,1,1,1", "0,a,0.014,1,0,0.9,0.4,1,0,1"]
    rows += ["0,a,0.021,1,0,0.9,0.4,0,0,0", "1,b,0,1,1,0.2,0.4,1,1,1"]
    write("User 0_all_gaze.csv", [GAZEPOINT, *rows])
    fixations = [GAZEPOINT, "0,a,0.3,1,1,0.5,0.4,1,1,1", "0,a,0.6,2,1,0.6,0.4,1,1,1"]
    with pytest.warns(DataWarning, match="Skipped .*_fixations.csv: It is a report of fixations"):
        recordings = sg.read(write("User 0_fixations.csv", fixations).parent)
    assert (xs(recordings), steps(recordings)) == ([0.5, 0.6, 0.9, None, 0.2], [0.1])
    assert names(recordings, "observer", "stimulus") == [("User 0", "a"), ("User 0", "b")]
    assert (recordings.unit, recordings.time[1]) == ("normalized", 7)


def test_pupil_core_applies_confidence_and_breaks_at_one_eye(write, tmp_path, xs, steps):
    lines = [
        "gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y,base_data",
        *("10.000,0,0.9,0.30,0.5,9.99-0 10.01-1", "10.004,0,0.9,0.31,0.5,10.0-0 10.01-1"),
        *("10.008,0,0.9,0.70,0.5,10.008-1", "10.012,0,0.5,0.71,0.5,10.012-1"),
    ]
    write("gaze_positions.csv", lines)
    write("pupil_positions.csv", ["timestamp,eye_id,confidence,norm_pos_x,norm_pos_y", "1,0,1,2,3"])
    recordings = sg.read(tmp_path)
    assert (xs(recordings), steps(recordings)) == ([0.3, 0.31, 0.7, None], [0.01])
    assert xs(sg.read(tmp_path, min_confidence=0.4))[-1] == 0.71


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("r/info.json", ['{"wearer_name": "007"}']),
        ("sections.csv", ["section id,recording id,wearer name", "s,r,007"]),
    ],
)
def test_pupil_cloud_loses_blinks_and_finds_the_wearer(write, tmp_path, xs, names, name, lines):
    header = "section id,recording id,timestamp [ns],gaze x [px],gaze y [px],worn,fixation id"
    rows = [
        f"s,r,{1_685_088_813_175_076_015 + 5_000_000 * t},{600 + t},400,{flags}"
        for t, flags in enumerate(["1.0,1,", "1.0,,", "1.0,,1", "0.0,,"])
    ]
    write("r/gaze.csv", [f"{header},blink id", *rows])
    write(name, lines)
    recordings = sg.read(tmp_path)
    assert (xs(recordings), recordings.time.tolist()) == ([600, 601, None, None], [0, 5, 10, 15])
    assert recordings[0].labels[:3].tolist() == ["fixation", "saccade", "blink"]
    assert names(recordings, "observer", "session") == [("007", "r")]


@pytest.mark.parametrize(
    "header",
    [
        "RECORDING_SESSION_LABEL,CURRENT_FIX_X,CURRENT_FIX_Y",
        "Recording timestamp,Fixation point X,Fixation point Y",
        "Event Type,Location X,Location Y",
        "start timestamp [ns],fixation x [px],fixation y [px]",
    ],
)
def test_a_fixation_report_is_refused_with_the_way_out(write, header):
    with pytest.raises(ValueError, match=r"report of fixations.*Export the raw samples"):
        sg.read(write("a.csv", [header, "1,2,3"]))


SIDECAR = {
    "SamplingFrequency": 250,
    "StartTime": -0.004,
    "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"],
    "x_coordinate": {"Units": "pixel"},
}
RUN = "set/sub-007/ses-1/beh/sub-007_ses-1_task-view"


@pytest.fixture
def bids(write, tmp_path):
    write("set/dataset_description.json", ["{}"])
    write("set/task-view_physio.json", [json.dumps(SIDECAR)])
    display = {"ScreenResolution": [800, 600], "ScreenSize": [0.4, 0.3], "ScreenDistance": 0.6}
    write("set/task-view_events.json", [json.dumps({"StimulusPresentation": display})])
    write(f"{RUN}_events.tsv", ["onset\tduration\tstim_file", "0\t0.008\ta.png", "0.008\t1\tb.png"])
    for number, eye, xs in ((1, "left", [1, "n/a", 3, 4, "n/a"]), (2, "Right", [5, 6, 7, 8, 9])):
        write(f"{RUN}_recording-eye{number}_physio.json", [json.dumps({"RecordedEye": eye})])
        text = "\ufeff" + "".join(f"{t * 0.004}\t{x}\t50\t900\n" for t, x in enumerate(xs))
        path = tmp_path / f"{RUN}_recording-eye{number}_physio.tsv.gz"
        path.write_bytes(gzip.compress(text.encode()))
    return tmp_path / "set"


@pytest.mark.parametrize("zipped", [False, True])
def test_bids_inherits_sidecars_and_takes_one_eye(bids, xs, names, zipped):
    path = shutil.make_archive(bids, "zip", bids) if zipped else bids
    recordings, formats = read_with_formats(path)
    assert set(formats.values()) == {"bids"}
    assert names(recordings, "observer", "session", "stimulus", "eye") == [
        ("007", "1", "(none)", "left"),
        ("007", "1", "a.png", "right"),
        ("007", "1", "b.png", "right"),
    ]
    assert recordings.time == pytest.approx([0, 4, 8, 12, 16])
    assert recordings.screen == sg.Screen(800, 600, 400, 300, 600)
    assert xs(sg.read(path, eye="left")) == [1, None, 3, 4, None]


def test_a_sidecar_that_contradicts_its_data_is_refused(bids, write):
    columns = ["x_coordinate", "y_coordinate", "pupil_size", "timestamp"]
    write("set/task-view_physio.json", [json.dumps(SIDECAR | {"Columns": columns})])
    with pytest.raises(ValueError, match=r"column order .* contradicts the data"):
        sg.read(bids)


def test_a_missing_sidecar_is_named(bids):
    (bids / "task-view_physio.json").unlink()
    with pytest.raises(ValueError, match=r"eye1_physio.tsv.gz: No sidecar"):
        sg.read(bids)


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


def test_pupil_core_gaze_on_a_surface_is_read_only_by_itself(write, tmp_path, xs):
    header = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y"
    write("gaze_positions.csv", [header, "10,0.9,0.3,0.5", "10.005,0.9,0.4,0.5"])
    header = "world_timestamp,gaze_timestamp,x_norm,y_norm,on_surf,confidence"
    rows = ["10,10,0.7,0.5,True,0.9", "10,10.005,0.8,0.5,True,0.1"]
    write("surfaces/gaze_positions_on_surface_a.csv", [header, *rows])
    header = "start_timestamp,duration,norm_pos_x,norm_pos_y,confidence"
    write("fixations.csv", [header, "10,100,0.3,0.5,0.9"])
    write("surfaces/fixations_on_surface_a.csv", [header, "10,100,0.3,0.5,0.9"])
    write("blinks.csv", ["id,start_timestamp,duration,confidence", "1,10,0.2,0.9"])
    with pytest.warns(DataWarning, match="Skipped .*positions_on_surface_a.csv: It accompanies"):
        assert xs(sg.read(tmp_path)) == [0.3, 0.4]
    recordings = sg.read(tmp_path / "surfaces")
    assert (xs(recordings), recordings.sampling_rates) == ([0.7, None], pytest.approx(200))


@pytest.mark.parametrize(
    ("place", "unit"), [("on surface", "normalized"), ("in reference image", "px")]
)
def test_pupil_cloud_enrichments_are_samples(write, xs, place, unit):
    header = ["section id", "recording id", "timestamp [ns]", "fixation id"]
    header += [f"gaze position {place} {axis} [{unit}]" for axis in "xy"]
    rows = [["s", "r", 0, 1, 0.5, 0.4], ["s", "r", 5_000_000, "", "", ""]]
    recordings = sg.read(write("gaze.csv", [header, *rows], ","))
    assert (xs(recordings), recordings.unit, recordings.time[1]) == ([0.5, None], unit, 5)


def test_pupil_cores_older_table_of_pupils_is_no_gaze(write):
    header = "timestamp,index,id,confidence,norm_pos_x,norm_pos_y,diameter"
    with pytest.raises(ValueError, match="no tracker's known format"):
        sg.read(write("a.csv", [header, "10,0,1,0.9,0.5,0.5,30"]))


def test_pupil_core_gaze_needs_no_base_data(write, steps):
    header = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data"
    assert steps(sg.read(write("a.csv", [header, "10,1,0.3,0.5,", "10.005,1,0.4,0.5,"]))) == [0.1]


def test_a_sidecar_given_for_its_data_file_is_named(bids):
    with pytest.raises(ValueError, match="If it is a sidecar, name its data file"):
        sg.read(bids / "task-view_physio.json")
