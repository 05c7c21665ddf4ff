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
