import pytest

import skgaze as sg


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


@pytest.mark.parametrize("written", ["1", "1.0"])
def test_an_idf_trial_is_a_whole_number(write, names, written):
    *header, first, second = idf([(5, 6, 1, 1), "a.jpg"])
    first[2] = second[2] = written
    assert names(sg.read(write("a.txt", [*header, first, second])), "stimulus") == [("1",)]


def test_a_metadata_column_that_is_named_like_a_label_keeps_its_rows_and_case(write, names):
    header = "RecordingTime [ms],task_label,Point of Regard Left X [px],Point of Regard Left Y [px]"
    rows = [f"{4 * t},{task},500,300" for t, task in enumerate(["Search"] * 2 + ["Annotation"] * 2)]
    recordings = sg.read(write("a.txt", [header, *rows]), metadata="task_label")
    assert names(recordings, "task_label") == [("Search",), ("Annotation",)]


def test_columns_that_the_user_chooses_keep_the_unit_that_they_state(write, xs):
    header = "Time,Type,L POR X [px],L POR Y [px],x [deg],y [deg]"
    path = write("a.txt", [header, "0,SMP,500,300,1.5,2", "4000,SMP,510,300,1.75,2"])
    recordings = sg.read(path, x="x [deg]", y="y [deg]")
    assert (xs(recordings), recordings.unit) == ([1.5, 1.75], "deg")
