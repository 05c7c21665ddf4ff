"""The pretrained gallery of BioEye's 153 readers, from raw samples and on one thread."""

import pytest

ENROL = """
import joblib, pandas as pd, skgaze as sg

frame = pd.read_parquet(sys.argv[1], filters=[("stimulus", "==", "TEX")])
reading = sg.Recordings.from_frame(frame, time="time_ms", session="session", unit="deg")
first, second = (reading[reading.metadata["session"].astype(int) == n] for n in (1, 2))
gallery = sg.Gallery.pretrained(*sys.argv[3:]).enrol(first, first.metadata["observer"])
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
result["bulk"] = seconds(lambda: gallery.decision_function(probes), 2)
short = [sg.make_windows(probes[row : row + 1], 5000)[:1] for row in range(0, 150, 10)]
result["one"] = np.median([seconds(lambda: gallery.decision_function(x), 5) for x in short])
"""

WATCH = """
import time
import numpy as np, skgaze as sg

simulate = sg.datasets.simulate_observers
people = simulate(8, 1, duration_ms=60_000, sampling_rate=1000, random_state=0)
people = people.to_unit("deg")
gallery = sg.Gallery.pretrained().enrol(people, people.metadata["observer"])
rng, minute = np.random.default_rng(0), people[0].positions

def watch(verifier, number):
    # New noise, since gaze that came before is skipped.
    gaze = minute + rng.normal(0, 0.05, minute.shape)
    rows = np.column_stack([60_000 * number + np.arange(len(gaze)), gaze])
    verifier.suspicion, start = 0, time.process_time()
    for piece in np.array_split(rows, 600):
        verifier.update(piece)
    return time.process_time() - start

watch(gallery.live("sim0", unit="deg", false_alarms_per_hour=1), 0)
stranger = gallery.live("sim1", unit="deg")
result["attempt"] = watch(stranger, 0) / stranger.seconds
# This one must accept and never end.
gallery.set_params(false_accept_rate=0.3)
owner = gallery.live("sim0", unit="deg", false_alarms_per_hour=1e-300)
result["minutes"] = [watch(owner, number) / 60 for number in range(int(sys.argv[1]))]
assert owner.answer == "accept" and owner.n_ignored < 10 * owner.seconds, owner.status()
"""


@pytest.fixture(scope="module")
def runs(released, current, shared, tmp_path_factory):
    """Each version enrols the readers. They then score in turns."""
    models = {"released": [released], "both views": [current], "saccades": [current, "saccades"]}
    files = {name: tmp_path_factory.mktemp("gallery") / "joblib" for name in models}
    for name, (code, *views) in models.items():
        code.run(ENROL, shared / "data" / "bioeye2015.parquet", files[name], *views)
    turns = [{name: models[name][0].run(SCORE, files[name]) for name in models} for _ in range(3)]
    return {name: [turn[name] for turn in turns] for name in models}


def test_probes_of_60_s(runs, report):
    for name, own in runs.items():
        run = min(own, key=lambda run: run["bulk"])
        rate = run["n_samples"] / run["bulk"] / 1e6
        label = f"{name}: {rate:.1f} M samples/s, rank-1 {run['rank1']:.1%}"
        report("scoring 153 probes of 60 s", label, run["bulk"], baseline=name == "released")
        assert run["rank1"] > 0.98


def test_one_probe_of_5_s(runs, report):
    for name, own in runs.items():
        seconds = min(run["one"] for run in own)
        report("one probe of 5 s, warm", name, seconds, baseline=name == "released")


def test_a_live_stream_at_1000_hz(current, report):
    group = "one second of a stream, in pieces of 100 ms"
    for n_minutes in (5, 600):
        run = current.run(WATCH, n_minutes)
        last = sorted(run["minutes"][-3:])[1]
        report(group, f"checking, after {n_minutes} minutes", last, peak_mb=run["peak_mb"])
    report(group, "a stranger's attempt", run["attempt"])
