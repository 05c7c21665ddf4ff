import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import skgaze as sg
from skgaze.preprocessing import Degrader

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=300, distance_mm=450)


def gaze(*arrays, **options):
    return sg.Recordings.from_arrays(arrays, **{"unit": "deg", "sampling_rate": 250} | options)


STILL = gaze(np.zeros((50_000, 2)))
WALK = gaze(np.random.default_rng(0).normal(size=(500, 2)).cumsum(axis=0))


def autocorrelation(x, lag):
    return np.corrcoef(x[lag:], x[:-lag])[0, 1]


def test_the_defaults_change_nothing(simulated):
    same = Degrader().transform(simulated)
    assert_array_equal(same.positions, simulated.positions)
    assert same.metadata.equals(simulated.metadata)


@pytest.mark.parametrize("unit", ["deg", "px", "normalized"])
def test_white_noise_has_its_size_in_degrees_in_any_unit(unit):
    still = STILL.replace(screen=SCREEN).to_unit(unit)
    noise = Degrader(0.2).transform(still).to_unit("deg").positions
    assert_allclose(noise.std(axis=0), 0.2, rtol=0.02)
    assert abs(autocorrelation(noise[:, 0], 1)) < 0.02


def test_coloured_noise_forgets_in_its_correlation_time():
    noise = Degrader(colored_noise_deg=0.2, correlation_ms=20).transform(STILL).positions
    assert_allclose(noise.std(axis=0), 0.2, rtol=0.03)
    assert autocorrelation(noise[:, 1], 5) == pytest.approx(np.exp(-1), abs=0.03)


def test_smoothing_is_a_moving_average_that_stops_at_a_loss():
    positions = WALK.positions.copy()
    positions[200] = np.nan
    smooth = Degrader(smoothing_ms=20).transform(gaze(positions)).positions
    for run in (slice(200), slice(201, None)):
        expected = ndimage.uniform_filter1d(positions[run], 5, axis=0, mode="nearest")
        assert_allclose(smooth[run], expected)
    assert np.isnan(smooth[200]).all()


def test_an_even_width_stays_centred():
    smooth = Degrader(smoothing_ms=8).transform(WALK).positions[1:-1, 0]
    assert_allclose(smooth, np.convolve(WALK.positions[:, 0], [0.25, 0.5, 0.25], "valid"))


def test_rounding_gives_the_nearest_multiple():
    assert_allclose(Degrader(resolution_deg=0.1).transform(WALK).positions, WALK.positions.round(1))


def test_gain_and_skew_keep_the_screens_centre():
    points = gaze([[640, 360], [740, 360], [640, 460]], unit="px", screen=SCREEN)
    moved = Degrader(gain=2, vertical_gain=1.5, skew=0.1).transform(points)
    assert_allclose(moved.positions, [[640, 360], [840, 380], [640, 660]])


@pytest.mark.parametrize("loss_ms", [0, 40])
def test_the_share_of_lost_samples_is_as_asked(loss_ms):
    lost = np.isnan(Degrader(lost_share=0.3, loss_ms=loss_ms).transform(STILL)[0].x)
    assert lost.mean() == pytest.approx(0.3, abs=0.02)
    runs = np.bincount(ndimage.label(lost)[0])[2:-1]
    assert runs.min() == max(1, loss_ms // 4)


def test_a_rate_is_lowered_but_never_raised():
    slower = Degrader(sampling_rate=50).transform(WALK)
    assert slower.sampling_rates.tolist() == [50]
    assert_allclose(slower.positions, WALK.positions[::5])
    assert_array_equal(Degrader(sampling_rate=500).transform(WALK).positions, WALK.positions)


def test_a_range_is_drawn_for_each_recording():
    spreads = [r.x.std() for r in Degrader((0.1, 0.5)).transform(gaze(*np.zeros((40, 2000, 2))))]
    assert 0.09 < min(spreads) < 0.15
    assert 0.45 < max(spreads) < 0.55


def test_the_seed_decides_and_other_recordings_do_not(simulated):
    noisy = Degrader(0.1).transform(simulated)
    assert_array_equal(Degrader(0.1).transform(simulated[[5]]).positions, noisy[5].positions)
    assert (Degrader(0.1, random_state=1).transform(simulated[[5]])[0].x != noisy[5].x).all()


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"noise_deg": 0.1}, gaze(np.zeros((9, 2)), unit="px"), "screen="),
        ({"smoothing_ms": 8}, gaze(np.zeros((9, 2)), sampling_rate=None), "sampling_rate="),
        ({"noise_deg": -1}, WALK, "noise_deg"),
        ({"gain": (2, 1)}, WALK, r"\(low, high\)"),
        ({"lost_share": 1}, WALK, "lost_share"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, data, message):
    with pytest.raises(ValueError, match=message):
        Degrader(**settings).transform(data)
