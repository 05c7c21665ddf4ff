import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import skgaze as sg
from skgaze.containers import Membership

MEMBERSHIP = Membership(np.array([0, 2, 3, 5]), np.array([2, 0, 1, 0, 1]))


def test_the_table_has_each_trials_values_with_their_recordings_metadata():
    metadata = pd.DataFrame({"observer": list("abc"), "trial": [7, 8, 9]}, index=[5, 5, 6])
    values = sg.TrialValues(np.arange(6).reshape(3, 2), [0, 2, 2, 3], MEMBERSHIP, metadata, "pq")
    assert list(values.to_frame().to_dict("list").items()) == [
        ("trial", [0, 0, 0, 2, 2]),
        ("observer", list("caaaa")),
        ("recording_trial", [9, 7, 7, 7, 7]),
        ("p", [4, 0, 2, 0, 2]),
        ("q", [5, 1, 3, 1, 3]),
    ]


@pytest.mark.parametrize(("shape", "names"), [((3,), ["value"]), ((3, 2), ["x0", "x1"])])
def test_the_table_of_unnamed_values_agrees_with_the_items(shape, names):
    values = sg.TrialValues(np.random.default_rng(0).random(shape), [0, 2, 2, 3], MEMBERSHIP)[::-1]
    frame = values.to_frame()
    assert list(frame) == ["trial", *names]
    for trial, own in enumerate(values):
        assert_array_equal(
            frame.loc[frame["trial"] == trial, names].to_numpy().ravel(), own.ravel()
        )
