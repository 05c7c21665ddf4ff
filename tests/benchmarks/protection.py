"""Print the risk and the usefulness of each strength of protection, on real recordings.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/protection.py [NAME ...]``. The strengths
were chosen on other readers of BioEye 2015 (the next 60 by name), on the Tobii's even-numbered
people, and on four of GazeCom's videos.
"""

import argparse
import os
import time
import warnings
from pathlib import Path

import pandas as pd

import skgaze as sg
from skgaze.exceptions import DataWarning


def table(name, *filters):
    path = Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet")
    return pd.read_parquet(path, filters=list(filters) or None)


def two_sittings(frame, people, enrolled, probed):
    # Of a large set the first session by name is tested.
    sessions = frame["session"].map({probed: "probe", enrolled: "template"})
    frame = frame.assign(session=sessions)[frame["observer"].isin(people)]
    return sg.Recordings.from_frame(frame, time="time_ms", unit="deg")


def bioeye():
    """Reading; the first 60 people by name; enrolled in session 1 and probed in session 2."""
    frame = table("bioeye2015", ("stimulus", "==", "TEX"), ("session", "<", 3))
    return two_sittings(frame, sorted(frame["observer"].unique())[:60], 1, 2)


def tobii():
    """A jumping target at 60 Hz; the odd-numbered people with two runs; run 1, then run 2."""
    frame = table("harpaz2024", ("session", "in", ["tobii_1", "tobii_2"]))
    people = sorted(frame["observer"][frame["session"] == "tobii_2"].unique())[1::2]
    return two_sittings(frame, people, "tobii_1", "tobii_2")


def gazecom():
    """Videos; the 45 observers of the protocol; two of six folds by stimulus, in one sitting."""
    screen = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
    recordings = sg.Recordings.from_frame(table("gazecom"), time="time_ms", screen=screen)
    observers = recordings.metadata["observer"]
    return recordings[(observers.map(observers.value_counts()) >= 12) & (observers != "SSK")]


def speed():
    """Processor time of Deidentifier, on one simulated recording of growing length."""
    for minutes in (1, 1, 8, 64):  # The first run also loads the kernels.
        gaze = sg.datasets.simulate_observers(1, 1, duration_ms=60_000 * minutes, random_state=0)
        start = time.process_time()
        sg.Deidentifier().fit_transform(gaze)
        n_samples, seconds = gaze.n_samples.sum(), time.process_time() - start
        print(f"{n_samples:,} samples: {1e6 * seconds / n_samples:.2f} s for each million")


def main():
    known = {function.__name__: function for function in (bioeye, tobii, gazecom, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    warnings.simplefilter("ignore", DataWarning)
    for name in parser.parse_args().names or known:
        print(f"\n# {name}: {known[name].__doc__}", flush=True)
        if (recordings := known[name]()) is not None:
            print(sg.assess_protection(recordings, progress=True), flush=True)


if __name__ == "__main__":
    main()
