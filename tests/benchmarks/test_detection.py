import logging

import numpy as np
import pytest

import skgaze as sg


@pytest.fixture(scope="module")
def recordings(gazecom45):
    """Twenty recordings of 20 s. REMoDNaV fails on one that is lost near either end."""
    usable = [not np.isnan([r.x[:50], r.x[-50:]]).any() for r in gazecom45]
    return gazecom45[usable][::30][:20]


@pytest.mark.parametrize("detector", ["adaptive", "judd", "ivt"])
def test_detector(benchmark, recordings, detector):
    benchmark.group = "saccade detection"
    remover = sg.FixationRemover(detector)
    remover.transform(recordings)  # Compiles.
    assert 0.05 < benchmark(remover.transform, recordings).kept.mean() < 0.3


@pytest.mark.filterwarnings("ignore")
def test_remodnav(benchmark, recordings, caplog):
    remodnav = pytest.importorskip("remodnav")
    caplog.set_level(logging.ERROR, "remodnav")
    benchmark.group = "saccade detection"
    benchmark.extra_info["peer"] = True

    def classify(recording):
        classifier = remodnav.EyegazeClassifier(recording.degrees_per_unit[0], 250)
        samples = np.rec.fromarrays([recording.x, recording.y], names="x,y")
        return classifier(classifier.preproc(samples, savgol_length=0.02))

    events = benchmark.pedantic(lambda: [classify(r) for r in recordings], rounds=2)
    assert all(any(event["label"] == "SACC" for event in found) for found in events)
