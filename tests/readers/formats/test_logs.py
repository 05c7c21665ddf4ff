"""The logs of PyGaze and psychopy_tobii_controller, and the units of a PsychoPy window."""

import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

EYES = "GazePointXLeft GazePointYLeft {}ValidityLeft GazePointXRight GazePointYRight ValidityRight"


def session(first_x, image, embedded):
    """Three samples, of which the last has lost the left eye, and two events."""
    header = f"TimeStamp {EYES.format('PupilLeft ')} GazePointX GazePointY".split()
    rows = [
        [time, *([x, 200, 3, 1] if seen else ["nan", "nan", "nan", 0]), x, 200, 1, x, 200]
        for time, x, seen in ((0, first_x, 1), (10, first_x + 5, 1), (20, first_x + 90, 0))
    ]
    if embedded:
        before = [-200, *["nan"] * 3, 0, "nan", "nan", 0, "nan", "nan", "begin"]
        among = [4, *rows[0][1:], f"show {image}"]
        lines = [[*header, "Event"], before, [*rows[0], ""], among, [*rows[1], ""], [*rows[2], ""]]
    else:
        lines = [header, *rows, "TimeStamp\tEvent", "-200\tbegin", f"4\tshow {image}"]
    return ["Session Start", *lines, "Session End", ""]


@pytest.mark.parametrize("embedded", [True, False])
def test_each_session_is_a_trial_and_events_are_no_samples(write, xs, steps, names, embedded):
    sessions = [*session(100, "owl", embedded), *session(-300, "fox", embedded)]
    path = write("a.tsv", ["Recording resolution:\t1000 x 600", "", *sessions])
    recordings = sg.read(path)
    assert (xs(recordings), steps(recordings)) == ([600, 605, 690, 200, 205, 290], [5, 5])
    assert (recordings.screen, recordings.positions[0, 1]) == (sg.Screen(1000, 600), 100)
    assert names(recordings, "stimulus") == [("1",), ("2",)]
    named = sg.read(path, stimulus_message="show (.*)")
    assert names(named, "stimulus", "trial") == [("owl", "1"), ("fox", "2")]
    assert xs(sg.read(path, eye="left"))[:3] == [600, 605, None]


@pytest.mark.parametrize(
    ("options", "scale", "unit", "second"),
    [
        ({"window_unit": "height"}, 1 / 600, "px", [510, 150]),
        ({"window_unit": "cm", "screen_mm": (500, 300)}, 1 / 20, "px", [510, 150]),
        ({"window_unit": "norm"}, 1 / 500, "normalized", [0.51, 0.35]),
        ({"window_unit": "deg"}, 1 / 50, "deg", [0.2, -3]),
        ({"unit": "deg"}, 1 / 50, "deg", [0.2, -3]),
        ({"unit": "px"}, 1 / 10, "px", [501, 285]),
    ],
)
def test_a_windows_unit_is_asked_for_unless_it_is_plainly_pixels(
    sample, options, scale, unit, second
):
    path = sample("tobii-controller", scale=scale)
    with pytest.raises(ValueError, match="Set window_unit"):
        sg.read(path)
    recordings = sg.read(path, **options)
    assert (recordings.unit, recordings.positions[1].tolist()) == (unit, pytest.approx(second))


def test_pygazes_older_log_has_grades_a_clock_for_each_header_and_pixels_only_by_eye(
    write, xs, steps
):
    header = f"TimeStamp {EYES.format('')} GazePointX GazePointY Event".split()
    rows = [
        [10 * t, x, 9, code, x, 9, code, 2 * x / 800, 18 / 600, ""]
        for t, x, code in ((0, 5, 0), (1, 7, 0), (2, 9, 4))
    ]
    block = [header, *rows, [15, *[""] * 8, "key"]]
    recordings = sg.read(write("a.tsv", ["pygaze initiation report start", *block, *block]))
    assert (xs(recordings), steps(recordings)) == ([5, 7, None] * 2, [2, 2])


def eyetribe(*rows):
    header = ["timestamp", "time", "state", "rawx", "rawy", "avgx", "avgy", "Lrawx", "Lrawy"]
    return [header] + [
        ["MSG", "2024-01-01 10:00:00.0", 10 * t, row]
        if isinstance(row, str)
        else ["2024-01-01 10:00:00.0", 10 * t, 7, row, 9, row + 50, 9, row, 9]
        for t, row in enumerate(rows, 1)
    ]


def test_eyetribes_messages_give_the_screen_the_trials_and_the_stimuli(write, xs, names):
    trials = ["start_trial", 1, 2, 3, 'show "\u00e9\towl', "START_TRIAL 2", "show fox", 4, 5, 6]
    path = write("a.tsv", eyetribe("display resolution: 800x600", *trials), encoding="cp1252")
    recordings = sg.read(path, stimulus_message=r"show .*?(\w+)$")
    assert names(recordings, "trial", "stimulus") == [("1", "owl"), ("2", "fox")]
    assert (xs(recordings), recordings.screen) == ([1, 2, 3, 4, 5, 6], sg.Screen(800, 600))
    assert xs(sg.read(path, x="avgx", y="avgy"))[0] == 51


def test_a_message_without_a_time_counts_from_the_next_sample(write, names):
    header, first, *rest = eyetribe("show owl", 1, 2, "show fox", 3, 4)
    path = write("a.tsv", [header, [*first[:2], "", first[3]], *rest])
    assert names(sg.read(path, stimulus_message="show (.*)"), "stimulus") == [("owl",), ("fox",)]


def test_samples_before_any_stimulus_are_kept_and_counted(write, names):
    path = write("a.tsv", eyetribe(1, 2, 3, "show owl", 4, 5, 6))
    with pytest.warns(DataWarning, match="No stimulus is named for 3 samples"):
        recordings = sg.read(path, stimulus_message="show (.*)")
    assert names(recordings, "stimulus") == [("(none)",), ("owl",)]
    with pytest.raises(ValueError, match="No message matches"):
        sg.read(path, stimulus_message="image (.*)")


@pytest.mark.parametrize(
    ("last", "cause"),
    [("1040\t\t54", "truncated"), ("#40\t\t540\t300\t1\t3.1\n", "Line 9 is a damaged")],
)
def test_a_damaged_sample_is_not_taken_for_a_message(sample, last, cause):
    path = sample("tobii-pygaze")
    path.write_text(path.read_text() + last)
    with pytest.raises(ValueError, match=cause):
        sg.read(path)


@pytest.mark.parametrize(
    ("word", "unit", "first"),
    [
        ("height", "px", [560, 180]),
        ("norm", "normalized", [0.55, 0.4]),
        ("degFlat", "deg", [0.1, -0.2]),
    ],
)
def test_an_infants_log_states_its_unit_and_attaches_events_to_samples(write, word, unit, first):
    header = "TimeStamp GazePointXLeft GazePointYLeft ValidityLeft PupilValidityLeft Event"
    rows = [(10 * t, 0.1, 0.2, 1, 1, event) for t, event in enumerate(["show owl", "", ""])]
    above = ["Recording resolution:\t1000 x 600", f"PsychoPy units:\t{word}", "Session Start"]
    path = write("a.tsv", [*above, header.split(), *rows, "35.0\tend", "Session End"])
    recordings = sg.read(path, stimulus_message="show (.*)")
    assert (recordings.unit, recordings.positions.tolist()) == (unit, [pytest.approx(first)] * 3)
    assert recordings.metadata["stimulus"].tolist() == ["owl"]
    with pytest.warns(DataWarning, match=f"states the unit {word}"):
        assert sg.read(path, window_unit="pix").positions[0, 0] == 500.1


@pytest.mark.parametrize("pupil", ["LeftPupil", "PupilLeft"])
@pytest.mark.parametrize("text", ["show 12", "12"])
def test_columns_added_to_pygazes_old_log_change_neither_events_nor_grades(write, xs, pupil, text):
    header = f"TimeStamp {EYES.format(f'{pupil} ')} Extra GazePointX GazePointY Event".split()
    rows = [[10 * t, 300 + t, 9, 3.1, 0, 310, 9, 0, 7, 0.6, 0.1, ""] for t in range(3)]
    path = write("a.tsv", ["pygaze initiation report start", header, *rows, [0, *[""] * 8, text]])
    recordings = sg.read(path, stimulus_message=r"\d+")
    assert (xs(recordings), *recordings.metadata["stimulus"]) == ([300, 301, 302], "12")


def test_the_centre_of_a_window_of_unknown_size_is_no_lost_sample(write, xs):
    header = ["TimeStamp", "GazePointXLeft", "GazePointYLeft", "PupilLeft", "ValidityLeft"]
    path = write("a.tsv", ["Session Start", header, [0, 0, 0, 3, 1], [10, 200, 100, 3, 1]])
    with pytest.warns(DataWarning, match="count from the screen's centre"):
        assert xs(sg.read(path)) == [0, 200]
