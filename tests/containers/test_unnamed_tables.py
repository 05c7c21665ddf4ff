import pandas as pd
import pytest

import skgaze as sg

PROBE = pd.DataFrame({"time": [0, 4], "x": [1.0, 2.0], "y": 5.0})


def test_a_probe_needs_no_observer_and_no_stimulus():
    about = sg.Recordings.from_frame(PROBE).metadata
    assert about[["observer", "stimulus"]].to_numpy().tolist() == [["unknown", "all"]]


def test_a_column_that_may_name_the_observer_is_not_passed_over():
    with pytest.raises(ValueError, match=r"no column 'observer'.*subject.*observer=None"):
        sg.Recordings.from_frame(PROBE.assign(subject=["a", "b"]))


def test_a_column_that_is_asked_for_must_be_there():
    with pytest.raises(ValueError, match="no column 'who'"):
        sg.Recordings.from_frame(PROBE, observer="who")
