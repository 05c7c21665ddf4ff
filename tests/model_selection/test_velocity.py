import numpy as np
import pandas as pd
import pytest

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.model_selection import velocity_windows

METADATA = pd.DataFrame({"observer": list("aab"), "stimulus": [1, 2, 1], "task": list("xyy")})


def gliding(n_samples=(20, 20, 20), rate=100, unit="deg"):
    """Recording i moves right at i + 1 units a second, and up at 5."""
    arrays = [np.arange(n)[:, None] / rate * [i + 1, -5] for i, n in enumerate(n_samples)]
    return arrays, {"metadata": METADATA, "unit": unit, "sampling_rate": rate}


def build(arrays, options):
    return sg.Recordings.from_arrays(arrays, **options)


def test_windows_hold_the_velocity_with_labels_and_groups():
    X, y, groups = velocity_windows(build(*gliding()), 100)
    expected = np.array([[1, -5], [2, -5], [3, -5.0]]).repeat(2, axis=0)[:, :, None].repeat(10, 2)
    expected[::2, :, 0] = 0
    np.testing.assert_allclose(X, expected, rtol=1e-6)
    assert X.dtype == np.float32
    assert (y.tolist(), groups.tolist()) == (list("aaaabb"), [0, 0, 1, 1, 0, 0])


def test_another_target_groups_by_person():
    _, y, groups = velocity_windows(build(*gliding()), 200, target="task")
    assert (y.tolist(), groups.tolist()) == (list("xyy"), [0, 0, 1])


def test_loss_is_filled_and_what_is_left_out_is_counted_once():
    arrays, options = gliding((20, 25, 5))
    arrays[0][2:8] = arrays[1][12:16] = np.nan
    with pytest.warns(
        DataWarning, match="20 samples .* 1 window .* Nothing remains of b"
    ) as caught:
        X, _, _ = velocity_windows(build(arrays, options), 100, fill=np.nan)
    assert len(caught) == 1
    assert np.isnan(X[:, 0]).sum(axis=1).tolist() == [0, 1, 5]


def test_pixels_become_degrees_or_get_a_warning():
    arrays, options = gliding(unit="px")
    screen = sg.Screen(1000, 1000, width_mm=500, height_mm=500, distance_mm=573)
    X, _, _ = velocity_windows(build(arrays, options | {"screen": screen}), 100)
    assert X[1, :, 1] == pytest.approx(
        [0.05, -0.25], rel=1e-3
    )  # Half a millimetre is 0.05 degrees.
    with pytest.warns(DataWarning, match="px a second"):
        velocity_windows(build(arrays, options), 100)


def test_different_rates_need_a_common_one():
    both = sg.Recordings.concat([build(*gliding([n] * 3, n)) for n in (100, 200)])
    with pytest.raises(ValueError, match="sampling_rate=100"):
        velocity_windows(both, 500)
    X, _, _ = velocity_windows(both, 500, sampling_rate=100)
    np.testing.assert_allclose(X[6:, :, 20:30], X[:6, :, 20:30], rtol=1e-3)
    with pytest.raises(ValueError, match="longest lasts 1000 ms"):
        velocity_windows(both, 5000, sampling_rate=100)


def test_each_window_names_its_recording_and_its_start():
    arrays, options = gliding((30, 0, 20))
    arrays[0][10:20] = np.nan
    with pytest.warns(DataWarning, match="1 window"):
        X, y, _, sources = velocity_windows(build(arrays, options), 100, return_sources=True)
    assert sources["recording"].tolist() == [0, 0, 2, 2]
    assert sources["start_ms"].tolist() == pytest.approx([0, 200, 0, 100])
    assert X[:, 0, -1] == pytest.approx(sources["recording"] + 1)
    assert (sources["task"].tolist(), sources["observer"].tolist()) == (list("xxyy"), y.tolist())
