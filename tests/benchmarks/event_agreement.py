"""Print how the event table's saccades agree with those of human coders.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/event_agreement.py``. The detector and
the table's rules were chosen on the even observers (sorted by name); the odd ones were held out.
REMoDNaV is slow, so the detectors are compared on a subset of the held-out recordings.
"""

import logging
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREENS = {
    "gazecom": sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450),
    "lund2013": sg.Screen(1024, 768, width_mm=380, height_mm=300, distance_mm=670),
}
SUBSET_STRIDE = {"gazecom": 10, "lund2013": 1}
LEAST_OVERLAP = 0.2  # Intersection over union.


def saccades(recordings, detector):
    return sg.event_table(recordings, detector).query("event == 'saccade'")


def f1(found, coded):
    """Pair saccades one to one, the best overlap first, and score the pairs."""
    columns = ["recording", "first_sample", "last_sample"]
    pairs = found[columns].reset_index().merge(coded[columns].reset_index(), on="recording")
    firsts, lasts = (pairs.filter(like=name).to_numpy() for name in columns[1:])
    shared, union = lasts.min(1) - firsts.max(1) + 1, lasts.max(1) - firsts.min(1) + 1
    pairs = pairs.assign(overlap=shared / union).query(f"overlap >= {LEAST_OVERLAP}")
    pairs = pairs.sort_values("overlap", ascending=False)
    hits = len(pairs.drop_duplicates("index_x").drop_duplicates("index_y"))
    return 2 * hits / (len(found) + len(coded))


def agreement(found, coded):
    measures = ["amplitude", "peak_speed", "duration_ms"]
    errors = found[measures].median() / coded[measures].median() - 1
    return {"coded": len(coded), "count": len(found) / len(coded) - 1, **errors} | {
        "f1": f1(found, coded)
    }


def agreements(name, recordings):
    observers = pd.factorize(recordings.metadata["observer"].astype(str), sort=True)[0]
    held_out = observers % 2 == 1
    found, coded = saccades(recordings, "adaptive"), saccades(recordings, "labels")
    for part, rows in {"all": observers >= 0, "tuned on": ~held_out, "held out": held_out}.items():
        tables = (table[rows[table["recording"]]] for table in (found, coded))
        yield {"data": name, "part": part, "detector": "adaptive"} | agreement(*tables)
    subset = recordings[np.flatnonzero(held_out)[:: SUBSET_STRIDE[name]]]
    coded = saccades(subset, "labels")
    for detector in ("adaptive", "remodnav", "ivt", "judd"):
        labels = {"data": name, "part": f"{len(subset)} held out", "detector": detector}
        yield labels | agreement(saccades(subset, detector), coded)


def main():
    warnings.simplefilter("ignore", DataWarning)
    logging.getLogger("remodnav").setLevel(logging.ERROR)
    rows = []
    for name, screen in SCREENS.items():
        frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
        rows += agreements(name, sg.Recordings.from_frame(frame, time="time_ms", screen=screen))
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
