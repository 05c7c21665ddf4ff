import numpy as np
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.readers import from_mne

mne = pytest.importorskip("mne")


def make_raw(unit="px", first_samp=0):
    """Six samples at 100 Hz: x is 1 to 6 in the left eye and 11 to 16 in the right."""
    roles = {
        f"{axis}pos_{eye}": ("eyegaze", unit, eye, axis)
        for eye in ("right", "left")
        for axis in "yx"
    }
    x = np.arange(1.0, 7)
    data = np.array([np.full(6, 9), x + 10, np.full(6, 9), x, x])
    info = mne.create_info([*roles, "Cz"], 100, ["eyegaze"] * 4 + ["eeg"])
    raw = mne.io.RawArray(data, info, first_samp, verbose=False)
    return mne.preprocessing.eyetracking.set_channel_types_eyetrack(raw, roles)


@pytest.mark.parametrize("first_samp", [0, 700])
def test_a_blink_loses_only_its_eye(xs, first_samp):
    raw = make_raw(first_samp=first_samp)
    left = ["xpos_left", "ypos_left"]
    kinds = ["BAD_blink", "BAD_muscle", "saccade"]
    raw.set_annotations(
        mne.Annotations([0.01, 0, 0.04], [0.02, 0.05, 0.01], kinds, ch_names=[left, [], left])
    )
    recordings = from_mne(raw, eye="left")
    assert xs(recordings) == [1, None, None, 4, 5, 6]
    assert recordings[0].labels.tolist() == ["", "blink", "blink", "", "saccade", ""]
    assert xs(from_mne(raw)) == [11, 12, 13, 14, 15, 16]


def test_radians_become_degrees():
    recordings = from_mne(make_raw("deg"), eye="left")
    assert (recordings.unit, recordings.positions[1].tolist()) == ("deg", pytest.approx([2, 9]))


def test_no_step_crosses_a_pause_or_a_joint(xs, steps):
    raw = make_raw().set_annotations(mne.Annotations([0.01], [0.02], ["BAD_ACQ_SKIP"]))
    raw[:, 2:3] = np.nan
    recordings = from_mne(mne.concatenate_raws([raw, make_raw()]), eye="left")
    assert xs(recordings) == [1, 2, 4, 5, 6, 1, 2, 3, 4, 5, 6]
    assert steps(recordings) == [1] * 8


def test_names_come_from_the_arguments_the_info_and_the_annotations(names):
    one, other = make_raw(), make_raw()
    one.info["subject_info"] = {"his_id": "007"}
    with pytest.warns(DataWarning, match="each Raw counts as one"):
        assert names(from_mne([one, other]), "observer") == [("007",), ("2",)]
    recordings = from_mne([one, other], observer=["a", "b"], session="s", screen=sg.Screen(80, 60))
    assert names(recordings, "observer", "session") == [("a", "s"), ("b", "s")]
    assert recordings.screen == sg.Screen(80, 60)
    one.set_annotations(mne.Annotations([0, 0.02], [0, 0], ["show owl", "show fox"]))
    assert from_mne(one, stimulus_message="show (.*)").n_samples.tolist() == [2, 4]


def test_what_cannot_be_converted_is_named():
    bare = mne.io.RawArray(
        np.ones((2, 3)), mne.create_info(["a", "b"], 100, "eyegaze"), verbose=False
    )
    for raw, cause in (
        (bare, "set_channel_types_eyetrack"),
        (make_raw().pick("eeg"), "no channel"),
    ):
        with pytest.raises(ValueError, match=cause):
            from_mne(raw)
    with pytest.raises(ValueError, match="2 names for 1"):
        from_mne(bare, observer=["a", "b"])
    with pytest.raises(TypeError, match="got str"):
        from_mne("a.fif")


@pytest.mark.filterwarnings("ignore")
def test_mnes_reading_of_a_real_file_agrees_with_ours(shared):
    path = shared / "exports" / "eyelink" / "binocular_250hz.asc"
    theirs = from_mne(mne.io.read_raw_eyelink(path, verbose="error"), eye="right")
    np.testing.assert_allclose(theirs.positions, sg.read(path, eye="right").positions)
