import numpy as np
import pandas as pd
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error")


def filled(*lengths):
    """Stack recordings of 8 rows, each of which has lost its second sample."""
    stack = np.full((len(lengths), 8, 2), np.nan)
    for rows, length in zip(stack, lengths, strict=True):
        rows[:length] = np.arange(1.0, length + 1)[:, None]
    stack[:, 1] = np.nan
    return stack


def as_table(stack):
    trials, rows = np.indices(stack.shape[:2]).reshape(2, -1)
    frame = pd.DataFrame(stack.reshape(-1, 2), columns=["x", "y"])
    return frame.assign(observer="a", stimulus=trials, time=4 * rows)


BUILDERS = {
    "list": lambda stack: sg.Recordings.from_arrays(list(stack)),
    "timed": lambda stack: sg.Recordings.from_frame(as_table(stack)),
    "untimed": lambda stack: sg.Recordings.from_frame(as_table(stack).drop(columns="time")),
}


@pytest.mark.parametrize("kind", BUILDERS)
def test_padding_is_left_out_and_loss_is_kept(kind):
    with pytest.warns(DataWarning, match="padding"):
        recordings = BUILDERS[kind](filled(8, 5, 3))
    assert recordings.n_samples.tolist() == [8, 5, 3]
    np.testing.assert_array_equal(recordings[2].x, [1, np.nan, 3])


@pytest.mark.parametrize("kind", BUILDERS)
def test_a_trial_of_fixed_length_may_end_in_a_blink(kind):
    assert BUILDERS[kind](filled(8, 8, 5)).n_samples.tolist() == [8, 8, 8]


def test_a_stack_is_padded_however_few_are_short_but_a_lost_recording_stays():
    with pytest.warns(DataWarning, match="padding"):
        assert sg.Recordings.from_arrays(filled(8, 8, 5, 0)).n_samples.tolist() == [8, 8, 5, 8]
