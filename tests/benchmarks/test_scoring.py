"""Scoring from raw samples against a gallery of BioEye's 153 readers, on one thread."""

import pytest

TRAIN = """
import joblib, pandas as pd, skgaze as sg

def read(name):
    frame = pd.read_parquet(f"{sys.argv[1]}/{name}.parquet")
    return sg.Recordings.from_frame(frame, time="time_ms", session="session", unit="deg")

background, reading = read("bioeye2015_background"), read("bioeye2015").query("stimulus == 'TEX'")
first, second = (reading[reading.metadata["session"].astype(int) == n] for n in (1, 2))
gallery = sg.Gallery().fit(background, background.metadata["observer"])
gallery.remove().enrol(first, first.metadata["observer"])
joblib.dump((gallery, second), sys.argv[2])
"""

SCORE = """
import time, timeit
import joblib, numpy as np, skgaze as sg

def seconds(work, repeat):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))

gallery, probes = joblib.load(sys.argv[1])
result["rank1"] = np.mean(gallery.predict(probes) == probes.metadata["observer"].to_numpy())
result["n_samples"] = probes.n_samples.sum()
result["bulk"] = seconds(lambda: gallery.decision_function(probes), 3)
short = [sg.make_windows(probes[row : row + 1], 5000)[:1] for row in range(0, 150, 10)]
result["one"] = np.median([seconds(lambda: gallery.decision_function(x), 5) for x in short])
"""


@pytest.fixture(scope="module")
def runs(released, current, shared, tmp_path_factory):
    """Each version trains its own default gallery. They then score in turns."""
    files = {code: tmp_path_factory.mktemp("gallery") / "joblib" for code in (released, current)}
    for code, file in files.items():
        code.run(TRAIN, shared / "data", file)
    runs = [code.run(SCORE, file) for _ in range(3) for code, file in files.items()]
    return {"451a2a5": runs[::2], "now": runs[1::2]}


def test_probes_of_60_s(runs, report):
    for name, own in runs.items():
        run = min(own, key=lambda run: run["bulk"])
        rate = run["n_samples"] / run["bulk"] / 1e6
        label = f"{name}: {rate:.1f} M samples/s, rank-1 {run['rank1']:.1%}"
        report("scoring 153 probes of 60 s", label, run["bulk"], peer=name != "now")
        assert run["rank1"] > 0.98


def test_one_probe_of_5_s(runs, report):
    for name, own in runs.items():
        report("one probe of 5 s, warm", name, min(run["one"] for run in own), peer=name != "now")
