import numpy as np
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning


def gaze(*labels, **fields):
    return [{"label": label, **fields} for label in labels], [
        [0.1 * (column + 1) + 0.01 * row for column in range(len(labels))] for row in range(4)
    ]


def test_the_files_name_and_the_markers_describe_the_gaze(sample, names):
    path = sample("xdf", name="sub-P01_ses-S2_task-view_run-001_eeg.xdf")
    assert names(sg.read(path), "observer", "session", "stimulus", "eye") == [
        ("P01", "S2", "view", "left")
    ]
    assert names(sg.read(path, stimulus_message="show (.*)"), "stimulus") == [("owl",), ("fox",)]


def test_missing_samples_stay_a_gap(sample):
    recordings = sg.read(sample("xdf", times=(1, 1.01, 1.02, 1.5)))
    assert recordings.time == pytest.approx([1000, 1010, 1020, 1500])


def test_labels_stand_in_for_types(sample):
    path = sample("xdf", gazes=[gaze("leftEyeX", "leftEyeY", "right_x", "right_y", unit="degrees")])
    recordings = sg.read(path, eye="right")
    assert (recordings.unit, recordings.positions[0].tolist()) == ("deg", pytest.approx([0.3, 0.4]))


def test_pupils_confidence_is_applied(sample, xs):
    path = sample("xdf", gazes=[gaze("norm_pos_x", "norm_pos_y", "confidence", unit="normalized")])
    assert xs(sg.read(path, min_confidence=0.315))[:3] == [None, None, pytest.approx(0.12)]


def test_unknown_channels_are_listed_and_can_be_chosen(sample):
    path = sample("xdf", gazes=[gaze("h", "v")])
    with pytest.raises(ValueError, match=r"no stream of type Gaze.*Gaze3 \(h.* v\)"):
        sg.read(path)
    assert sg.read(path, x="v", y="h").positions[0].tolist() == [0.2, 0.1]


@pytest.mark.parametrize(
    ("gazes", "cause"),
    [
        ([gaze("x", "y", unit="mm")], "positions are in mm"),
        ([gaze("x", "y", unit="pixels"), gaze("x", "y", unit="normalized")], "differ in unit"),
    ],
)
def test_doubtful_units_are_refused(sample, gazes, cause):
    with pytest.raises(ValueError, match=cause):
        sg.read(sample("xdf", gazes=gazes))


def test_several_gaze_streams_are_kept_apart(sample, names):
    with pytest.warns(DataWarning, match="count as one observer's"):
        recordings = sg.read(sample("xdf", gazes=[gaze("x", "y")] * 2))
    assert names(recordings, "stream") == [(1,), (2,)]


def test_a_stream_that_was_never_closed_is_pointed_out(sample):
    with pytest.warns(DataWarning, match="may be cut short"):
        sg.read(sample("xdf", footer=False))


def test_damage_that_pyxdf_passes_over_is_reported(sample):
    path, junk = sample("xdf"), b"\x09junk" * 9
    path.write_bytes(path.read_bytes() + junk)
    with pytest.warns(DataWarning, match="Parts of it are damaged"):
        assert len(sg.read(path).positions) == 4
    path.write_bytes(b"XDF:" + junk)
    with pytest.raises(ValueError, match="truncated or damaged"):
        sg.read(path)


def stream(rows, *channels, **shared):
    """Each channel is its label, its type and perhaps its eye."""
    keys = ("label", "type", "eye")
    return [dict(zip(keys, channel.split(), strict=False)) | shared for channel in channels], rows


PAIR = ("norm_pos_x ScreenX", "norm_pos_y ScreenY")
LABELS = {"x": "norm_pos_x", "y": "norm_pos_y"}


@pytest.mark.parametrize(
    "pupil",
    [
        stream([[0.9, 0.9]] * 4, *PAIR, unit="normalized", coordinate_system="eye"),
        stream([[0.9, 0.9]] * 4, *PAIR, unit="normalized", coordinate_system="eye1"),
        stream([[0.9, 0.9]] * 4, "norm_pos_x PupilX", "norm_pos_y PupilY"),
    ],
)
def test_the_pupils_place_in_the_eye_camera_is_no_gaze(sample, xs, pupil):
    world = stream([[0.2, 0.3]] * 4, *PAIR, unit="normalized", coordinate_system="world")
    for options in ({}, LABELS):
        assert xs(sg.read(sample("xdf", gazes=[pupil, world]), **options)) == [0.2] * 4
    with pytest.raises(ValueError, match="only the pupil's place in the eye camera"):
        sg.read(sample("xdf", gazes=[pupil]))
    with pytest.warns(DataWarning, match="eye camera, not gaze"):
        sg.read(sample("xdf", gazes=[pupil]), **LABELS)


def test_each_eye_has_its_own_confidence_and_the_combined_gaze_needs_one(sample, xs):
    channels = [
        f"{eye}{axis} Screen{axis} {eye}" for eye in ("left", "right", "both") for axis in "XY"
    ]
    rows = [[1, 9, 2, 9, 3, 9, *sure] for sure in ((1, 1), (0, 0.9), (0.9, 0.2), (0.5, 0))]
    path = sample("xdf", gazes=[stream(rows, *channels, "a Confidence left", "b Confidence right")])
    assert xs(sg.read(path, eye="left")) == [1, None, 1, None]
    assert xs(sg.read(path, x="rightX", y="rightY")) == [2, 2, None, None]
    assert xs(sg.read(path)) == [3, 3, 3, None]


def test_a_confidence_on_an_unknown_scale_is_not_applied(sample, xs):
    rows = [[5, 9, grade] for grade in (0, 1, 2, 3)]
    with pytest.warns(DataWarning, match="'grade' holds no confidence from 0 to 1"):
        assert (
            xs(sg.read(sample("xdf", gazes=[stream(rows, *PAIR, "grade Confidence")]))) == [5] * 4
        )


def test_the_connector_for_tobii_pro_has_its_own_words(sample):
    path = sample("xdf", gazes=[gaze("left_x", "left_y", unit="screencoords")], kind="Eyetracker")
    assert sg.read(path).unit == "normalized"


def test_the_user_decides_what_an_unknown_unit_means(sample):
    path = sample("xdf", gazes=[gaze("x", "y", unit="dots")])
    with pytest.raises(ValueError, match=r"in dots.*Set unit"):
        sg.read(path)
    assert sg.read(path, unit="deg").unit == "deg"


@pytest.mark.parametrize("options", [{}, {"x": "gaze_x", "y": "gaze_y"}])
@pytest.mark.parametrize(("kind", "length"), [("Direction{}", 1), ("Direction{}", 450), ("", 1)])
def test_a_direction_is_read_as_its_angles(sample, xs, kind, length, options):
    channels = [f"gaze_{axis} {kind.format(axis.upper())}" for axis in "xyz"]
    rows = length * np.array([[0, 0, 1], [-0.5, 0, 0.75**0.5], [0, 0, 0], [0, 0.5, 0.75**0.5]])
    path = sample("xdf", gazes=[stream(rows, *channels, unit="normalized")])
    recordings = sg.read(path, **options)
    assert (recordings.unit, xs(recordings)) == ("deg", [0, pytest.approx(-30), None, 0])
    assert recordings.positions[3, 1] == pytest.approx(30)


def test_two_parts_of_a_direction_are_refused(sample):
    with pytest.raises(ValueError, match="no z"):
        sg.read(sample("xdf", gazes=[stream([[0.1, 0.2]] * 4, "a DirectionX", "b DirectionY")]))
