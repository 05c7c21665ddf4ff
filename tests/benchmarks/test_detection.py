import logging

import numpy as np
import pytest

import skgaze as sg

DETECT = """
import timeit
import skgaze as sg
duration_ms, n = map(int, sys.argv[1:])
gaze = sg.datasets.simulate_observers(
    2, n, duration_ms=duration_ms, sampling_rate=1000, random_state=0
)[:n]
remover = sg.FixationRemover().fit(gaze)
result["marks"] = remover.transform(gaze).kept.nonzero()[0].tolist()
result["seconds"] = min(timeit.repeat(lambda: remover.transform(gaze), number=1, repeat=200))
"""


@pytest.mark.parametrize(("seconds", "n"), [(5, 1), (60, 10)])
def test_the_default_detector_against_the_release(released, current, report, seconds, n):
    before, now = (code.run(DETECT, 1000 * seconds, n) for code in (released, current))
    group = f"detection, {n} x {seconds} s at 1000 Hz"
    report(group, "released", before["seconds"], peer=True)
    report(group, "now", now["seconds"])
    assert now["marks"] == before["marks"]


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
