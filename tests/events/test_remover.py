import numpy as np
import pytest
from numpy.testing import assert_array_equal

import skgaze as sg
from skgaze.containers import Membership
from skgaze.exceptions import DataWarning


@pytest.fixture
def recordings(trace):
    traces = [trace(seed=seed) for seed in range(4)]
    return sg.Recordings.from_arrays(traces, unit="deg", sampling_rate=250)


def test_marks_samples_and_keeps_the_rest(recordings):
    marked = sg.FixationRemover(lambda recording: recording.x > 0).fit_transform(recordings)
    frame = marked.to_frame()
    assert_array_equal(frame[["x", "y"]], recordings.positions)
    assert_array_equal(frame["kept"], frame["x"] > 0)
    assert recordings.kept is None


def test_none_keeps_everything(recordings):
    assert sg.FixationRemover("none").fit_transform(recordings).kept.all()


def test_examines_each_recording_in_use_once(recordings):
    seen = []

    def spy(recording):
        seen.append(recording.x[0])
        return np.ones(len(recording), bool)

    trials = sg.Trials(recordings, Membership(np.array([0, 2, 4]), np.array([1, 3, 3, 1])))
    marked = sg.FixationRemover(spy).transform(trials)
    assert seen == [recordings[1].x[0], recordings[3].x[0]]
    assert_array_equal(marked[1].positions, trials[1].positions)


def test_a_named_detector_is_tunable_and_the_default_stays(recordings):
    strict = sg.FixationRemover().set_params(detector__min_peak_speed=250)
    default = sg.FixationRemover()
    assert 0 < strict.transform(recordings).kept.sum() < default.transform(recordings).kept.sum()


@pytest.mark.parametrize(
    "result", [lambda r: np.ones(len(r)), lambda r: np.ones(len(r) - 1, bool), lambda r: None]
)
def test_a_wrong_mask_names_the_detector(recordings, result):
    def sloppy(recording):
        return result(recording)

    with pytest.raises(ValueError, match="'sloppy' must return one boolean for each sample"):
        sg.FixationRemover(sloppy).fit_transform(recordings)


@pytest.mark.parametrize(
    ("detector", "rate", "unit", "message"),
    [
        ("adaptive", None, "deg", "In 3 recordings, the sampling rate is unknown, so 250 Hz"),
        ("judd", None, "deg", "so 240 Hz is assumed"),
        ("judd", 250, "px", "a degree is taken to be 34 pixels"),
        ("adaptive", 60, "deg", "In 3 recordings, the sampling rate is below 100 Hz"),
    ],
)
def test_each_caveat_is_one_warning(trace, detector, rate, unit, message):
    traces = [trace(rate or 250) * (34 if unit == "px" else 1)] * 3
    recordings = sg.Recordings.from_arrays(traces, unit=unit, sampling_rate=rate)
    with pytest.warns(DataWarning, match=message) as caught:
        sg.FixationRemover(detector).fit_transform(recordings)
    assert len(caught) == 1


def test_recordings_that_keep_nothing_are_counted(trace):
    traces = [trace(), trace(onsets_ms=[]), np.empty((0, 2))]
    recordings = sg.Recordings.from_arrays(traces, sampling_rate=250)
    with pytest.warns(DataWarning, match="kept no sample in 2 of 3 recordings") as caught:
        assert len(sg.FixationRemover().fit_transform(recordings)) == 3
    assert len(caught) == 1
