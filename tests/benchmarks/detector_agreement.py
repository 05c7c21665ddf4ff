"""Print each detector's per-sample saccade kappa against human coders.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/detector_agreement.py``. The defaults of
``adaptive`` were chosen on the even observers (sorted by name); the odd ones were held out.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREENS = {
    "gazecom": sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450),
    "lund2013": sg.Screen(1024, 768, width_mm=380, height_mm=300, distance_mm=670),
}


def kappa(kept, truth):
    counts = np.bincount(2 * kept + truth, minlength=4)
    return cohen_kappa_score([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts)


def agreements(name, recordings):
    labels = np.array(recordings.label_names)
    saccade, wobble = ((labels == label)[recordings.label_codes] for label in ("saccade", "pso"))
    everything = np.ones_like(saccade)
    readings = {name: (saccade, everything)}
    if wobble.any():
        readings = {
            f"{name}, wobble left out": (saccade, ~wobble),
            f"{name}, wobble is saccade": (saccade | wobble, everything),
            f"{name}, wobble is fixation": (saccade, everything),
        }
    observers = pd.factorize(recordings.metadata["observer"].astype(str), sort=True)[0]
    odd = (observers % 2 == 1).repeat(recordings.n_samples)
    runs = {detector: (detector, recordings) for detector in ("adaptive", "ivt", "judd")}
    runs["adaptive, no geometry"] = ("adaptive", recordings.replace(screen=None))
    for title, (detector, data) in runs.items():
        kept = sg.FixationRemover(detector).transform(data).kept
        for reading, (truth, used) in readings.items():
            parts = {"all": used, "tuned on": used & ~odd, "held out": used & odd}
            kappas = {part: kappa(kept[rows], truth[rows]) for part, rows in parts.items()}
            yield {"data": reading, "detector": title} | kappas


def main():
    warnings.simplefilter("ignore", DataWarning)
    rows = []
    for name, screen in SCREENS.items():
        frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
        recordings = sg.Recordings.from_frame(frame, time="time_ms", screen=screen)
        if name == "lund2013":
            recordings = recordings.query("sampling_rate > 400")
        rows += agreements(name, recordings)
    print(pd.DataFrame(rows).set_index(["data", "detector"]).sort_index().round(3).to_string())


if __name__ == "__main__":
    main()
