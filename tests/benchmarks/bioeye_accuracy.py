"""Print how well a gallery recognises people when the day, the task or the tracker changes.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/bioeye_accuracy.py``. It trains
``Gallery()`` on the background people of BioEye 2015, or takes ``--pretrained``. People are
enrolled from one recording of session 1, and probed with one of session 2 (153 people, chance
0.65%) or of session 3 (37 people, chance 2.7%). The defaults were chosen on the even-numbered
people, so the odd-numbered ones are also enrolled and probed alone.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import skgaze as sg
from skgaze.evaluation import equal_error_rate, rank_k_accuracy, score_matrix
from skgaze.exceptions import DataWarning

DOT, READING = "RAN", "TEX"
# The changes of tracker are simulated, on real recordings.
CHANGES = {
    "0.1° white noise": {"noise_deg": 0.1},
    "0.05° white noise": {"noise_deg": 0.05},
    "0.1° coloured noise": {"colored_noise_deg": 0.1},
    "12 ms of smoothing": {"smoothing_ms": 12},
    "20 ms of smoothing": {"smoothing_ms": 20},
    "rounding to 0.05°": {"resolution_deg": 0.05},
    "10% more gain and 3% skew": {"gain": 1.1, "skew": 0.03},
    "3% of the samples lost": {"lost_share": 0.03},
    "120 Hz": {"sampling_rate": 120},
    "60 Hz": {"sampling_rate": 60},
    "60 Hz and 0.08° white noise": {"sampling_rate": 60, "noise_deg": 0.08},
}


def load(name, before_ms=np.inf):
    frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
    return sg.Recordings.from_frame(frame[frame["time_ms"] < before_ms], time="time_ms", unit="deg")


def names(recordings):
    return recordings.metadata["observer"].to_numpy()


def sitting(recordings, session, task):
    metadata = recordings.metadata
    return recordings[(metadata["session"].astype(int) == session) & (metadata["stimulus"] == task)]


def degraded(recordings, seed=0, **faults):
    return sg.Degrader(random_state=seed, **faults).fit_transform(recordings)


def cases(whole, short):
    dot, reading = (sitting(whole, 1, task) for task in (DOT, READING))
    later_dot, later_reading = (sitting(whole, 2, task) for task in (DOT, READING))
    yield "Jumping dot, 30 minutes later", dot, later_dot
    yield "Reading, 30 minutes later", reading, later_reading
    yield "Dot, a year later", dot, sitting(whole, 3, DOT)
    yield "Reading, a year later", reading, sitting(whole, 3, READING)
    yield "Dot, then reading", dot, later_reading
    yield "Reading, then dot", reading, later_dot
    yield "Reading, first 5 s on both sides", *(sitting(short, s, READING) for s in (1, 2))
    for change, faults in CHANGES.items():
        yield f"Reading, probes with {change}", reading, degraded(later_reading, **faults)
    headset = CHANGES["60 Hz and 0.08° white noise"]
    yield (
        "Dot, both at 60 Hz with 0.08° noise",
        *(degraded(side, seed, **headset) for seed, side in enumerate([dot, later_dot])),
    )


def figures(gallery, enrolment, probes):
    enrolment = enrolment[np.isin(names(enrolment), names(probes))]
    scores = score_matrix(gallery.remove().enrol(enrolment, names(enrolment)), probes)
    return [100 * measure(names(probes), scores) for measure in (rank_k_accuracy, equal_error_rate)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pretrained", action="store_true")
    warnings.simplefilter("ignore", DataWarning)
    if parser.parse_args().pretrained:
        gallery = sg.Gallery.pretrained()
    else:
        background = load("bioeye2015_background")
        gallery = sg.Gallery().fit(background, names(background))
    whole = load("bioeye2015")
    odd = np.unique(names(whole))[1::2]
    print("| Enrol, then probe | Rank-1 % | EER % | Odd half: rank-1 % | EER % |")
    print("|---|---|---|---|---|")
    for title, enrolment, probes in cases(whole, load("bioeye2015", before_ms=5000)):
        row = figures(gallery, enrolment, probes)
        row += figures(gallery, enrolment, probes[np.isin(names(probes), odd)])
        print(f"| {title} | {' | '.join(f'{figure:.1f}' for figure in row)} |", flush=True)


if __name__ == "__main__":
    main()
