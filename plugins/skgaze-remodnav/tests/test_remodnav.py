import pytest
from sklearn.metrics import cohen_kappa_score

import skgaze as sg


def test_keeps_the_contract():
    sg.testing.check_detector("remodnav")


@pytest.mark.parametrize("rate", [120, 250, 1000])
def test_agrees_with_the_simulators_saccades(rate):
    gaze = sg.datasets.simulate_observers(2, 2, sampling_rate=rate, random_state=0)
    samples = sg.FixationRemover("remodnav").fit_transform(gaze).to_frame()
    assert cohen_kappa_score(samples["kept"], samples["label"] == "saccade") > 0.6


def test_wobble_can_be_kept():
    gaze = sg.datasets.simulate_observers(2, 2, sampling_rate=500, random_state=0)
    remover = sg.FixationRemover("remodnav")
    without = remover.fit_transform(gaze).kept.sum()
    assert remover.set_params(detector__keep_wobble=True).fit_transform(gaze).kept.sum() > without


def test_asks_for_the_geometry():
    gaze = sg.datasets.simulate_observers(1, 1, random_state=0).replace(screen=None)
    with pytest.raises(ValueError, match="Screen with its size"):
        sg.FixationRemover("remodnav").fit_transform(gaze)
