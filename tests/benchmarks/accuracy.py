"""Print the tables of docs/accuracy.md. Each cell is one call of ``skgaze.benchmark``.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/accuracy.py``. To run a part, name the
columns, and words of the rows' titles: ``--columns Pretrained Odd --rows Tobii year``.
"""

import argparse
import os
import warnings
from functools import cache
from pathlib import Path

import pandas as pd

import skgaze as sg
from skgaze.exceptions import DataWarning

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
READ_OPTIONS = {"gazecom": {"screen": SCREEN}, "hooge2022": {"unit": "deg", "metadata": "tracker"}}
DOT, READING = "RAN", "TEX"


@cache
def load(name):
    frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
    frame = frame.filter(["observer", "session", "tracker", "stimulus", "time_ms", "x", "y"])
    options = READ_OPTIONS.get(name, {"unit": "deg"})
    return sg.Recordings.from_frame(frame, time="time_ms", **options)


def names(recordings):
    return recordings.metadata["observer"].to_numpy()


def at_odd_place(column):
    return pd.factorize(column.astype(str), sort=True)[0] % 2 == 1


def bioeye(first, later, session=2, **faults):
    """Enrol from one recording of session 1. Faults are simulated, on the probes."""
    data = load("bioeye2015")
    sittings, tasks = data.metadata["session"].astype(int), data.metadata["stimulus"]
    probes = data[(sittings == session) & (tasks == later)]
    return {
        "enrolment": data[(sittings == 1) & (tasks == first)],
        "probes": sg.Degrader(**faults).transform(probes) if faults else probes,
    }


def harpaz(later):
    data = load("harpaz2024")
    enrolment, again = (data.query(f"session == 'tobii_{run}'") for run in (1, 2))
    enrolment = enrolment[enrolment.metadata["observer"].isin(names(again))]
    return {"enrolment": enrolment, "probes": data.query(f"session == {later!r}")}


def quest_pro():
    data = load("eyenavgs")
    first, later = (data[data.metadata["session"].str.endswith(end)] for end in "AB")
    return {"enrolment": first, "probes": later, "pool": "observer"}


def by_stimulus(data):
    odd = at_odd_place(data.metadata["stimulus"])
    return {"enrolment": data[~odd], "probes": data[odd]}


def gazecom():
    """Take the observers with at least 12 recordings at 250 Hz."""
    data = load("gazecom").query("observer != 'SSK'")
    observers = data.metadata["observer"]
    return by_stimulus(data[observers.map(observers.value_counts()) >= 12])


ROWS = {
    "Tobii, another run": lambda: harpaz("tobii_2"),
    "Tobii, then camera": lambda: harpaz("camera_2"),
    "Quest Pro, other scenes": quest_pro,
    "GazeCom, one video": gazecom,
    "Hooge, one image": lambda: by_stimulus(load("hooge2022").query("tracker == 'RED250'")),
    "BioEye dot": lambda: bioeye(DOT, DOT),
    "BioEye reading": lambda: bioeye(READING, READING),
    "Dot, a year later": lambda: bioeye(DOT, DOT, 3),
    "Reading, a year later": lambda: bioeye(READING, READING, 3),
    "Dot, then reading": lambda: bioeye(DOT, READING),
    "Reading, then dot": lambda: bioeye(READING, DOT),
    "Reading, 5 s each": lambda: bioeye(READING, READING) | {"enrol_ms": 5000, "probe_ms": 5000},
    "Reading, 0.1° noise": lambda: bioeye(READING, READING) | {"noise_deg": 0.1},
    "Reading, 60 Hz": lambda: bioeye(READING, READING, sampling_rate=60),
}


@cache
def trained_on_background():
    background = load("bioeye2015_background")
    return sg.Gallery().fit(background, names(background)).remove()


def trained(title):
    is_bioeye = title.startswith(("BioEye", "Dot", "Reading"))
    return trained_on_background() if is_bioeye else sg.make_saccade_pipeline()


COLUMNS = {
    "Pretrained": lambda _: sg.Gallery.pretrained(),
    "Odd": lambda _: sg.Gallery.pretrained(),
    "Saccades": lambda _: sg.Gallery.pretrained(views="saccades"),
    "Trained": trained,
    "Noise": lambda _: sg.make_noise_pipeline(),
}
USUAL_COLUMNS = ["Pretrained", "Odd", "Trained", "Noise"]


def first_row(protocol, model, *, odd=False):
    if odd:
        enrolment = protocol["enrolment"]
        protocol = protocol | {"enrolment": enrolment[at_odd_place(enrolment.metadata["observer"])]}
    result = sg.benchmark(**protocol, models={"model": model}, built_in=False, in_both=True)
    return result.table.iloc[0]


def cell(row):
    return f"{100 * row['rank1']:.1f}, {100 * row['eer']:.1f}"


def show(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", nargs="+", choices=list(COLUMNS), default=USUAL_COLUMNS)
    parser.add_argument("--rows", nargs="+", default=[""], metavar="WORD")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    show("Enrol, then probe", "Chance", *arguments.columns)
    print("|---" * (2 + len(arguments.columns)) + "|")
    for title, make in ROWS.items():
        if any(word.lower() in title.lower() for word in arguments.rows):
            protocol = make()
            rows = [
                first_row(protocol, COLUMNS[name](title), odd=name == "Odd")
                for name in arguments.columns
            ]
            show(title, f"{100 * rows[0]['chance']:.2f}", *map(cell, rows))
    if arguments == parser.parse_args([]):
        print()
        show("GazeCom, one video", "Trained")
        print("|---|---|")
        for paper in (False, True):
            row = first_row(gazecom(), sg.make_gpd_pipeline(paper=paper))
            show(f"`make_gpd_pipeline({'paper=True' if paper else ''})`", cell(row))


if __name__ == "__main__":
    main()
