import skgaze as sg

HEADER = [
    *("RECORDING_SESSION_LABEL", "TRIAL_INDEX", "TIMESTAMP", "image", "group"),
    *(f"{eye}_GAZE_{axis}" for eye in ("AVERAGE", "LEFT", "RIGHT") for axis in "XY"),
    *("RIGHT_IN_SACCADE", "RIGHT_IN_BLINK"),
]


def report(*rows):
    return [HEADER] + [
        ["s1", 1, 100 + 2 * t, "owl", "young", *(v for x in gaze for v in (x, x)), saccade, blink]
        for t, (*gaze, saccade, blink) in enumerate(rows)
    ]


def test_the_average_has_no_step_where_an_eye_drops_out(write, xs, steps, names):
    rows = [(15, 10, 20, 0, 0), (15, 10, 20, 0, 0), (20, ".", 20, 1, 0), (".", ".", ".", 1, 1)]
    path = write("a.xls", report(*rows), encoding="utf-16")
    recordings = sg.read(path)
    assert (xs(recordings), steps(recordings)) == ([15, 15, 20, None], [0])
    assert names(recordings, "observer", "stimulus", "group") == [("s1", "owl", "young")]
    labels = sg.read(path, eye="right")[0].labels
    assert labels.tolist() == ["fixation", "fixation", "saccade", "blink"]


def test_the_only_tracked_eye_is_read(write, xs):
    path = write("a.txt", report((".", ".", 20, 0, 0), (".", ".", 21, 0, 0)))
    assert xs(sg.read(path)) == xs(sg.read(path, eye="left")) == [20, 21]


def test_a_message_names_the_whole_trial_of_its_own_observer(write, xs, names):
    header = [*HEADER[:3], "LEFT_GAZE_X", "LEFT_GAZE_Y", "SAMPLE_MESSAGE"]
    rows = [
        [observer, 1, 100 + 2 * t, x, x, text]
        for observer, image in (("s1", "owl"), ("s2", "fox"))
        for t, (x, text) in enumerate([(5, "."), (".", f"show {image}"), (7, "key")])
    ]
    path = write("a.txt", [header, *rows])
    recordings = sg.read(path, stimulus_message="show (.*)")
    assert names(recordings, "observer", "stimulus") == [("s1", "owl"), ("s2", "fox")]
    assert xs(recordings) == [5, None, 7] * 2
