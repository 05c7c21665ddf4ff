"""The real datasets, split as the manual's tables are: keywords for ``skgaze.benchmark``."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

import skgaze as sg

SCREEN = sg.Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
READ_OPTIONS = {
    "gazecom": {"screen": SCREEN},
    "hooge2022": {"unit": "deg", "metadata": "tracker"},
    "more_labs": {"unit": "deg", "metadata": "lab"},
}
DOT, READING = "RAN", "TEX"


@cache
def load(name):
    frame = pd.read_parquet(Path(os.environ["SKGAZE_DATA"], "data", f"{name}.parquet"))
    frame = frame.filter(["observer", "session", "tracker", "lab", "stimulus", "time_ms", "x", "y"])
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


def harpaz(later, first="tobii_1"):
    data = load("harpaz2024")
    enrolment, again = (data.query(f"session == {run!r}") for run in (first, "tobii_2"))
    enrolment = enrolment[enrolment.metadata["observer"].isin(names(again))]
    return {"enrolment": enrolment, "probes": data.query(f"session == {later!r}")}


def quest_pro():
    data = load("eyenavgs")
    first, later = (data[data.metadata["session"].str.endswith(end)] for end in "AB")
    return {"enrolment": first, "probes": later, "pool": "observer"}


def by_stimulus(data):
    odd = at_odd_place(data.metadata["stimulus"])
    return {"enrolment": data[~odd], "probes": data[odd]}


def gazecom(every=None):
    """Take the observers with at least 12 recordings at 250 Hz. Probe with half of the videos.

    With `every`, probe with only one video in so many.
    """
    data = load("gazecom").query("observer != 'SSK'")
    observers = data.metadata["observer"]
    data = data[observers.map(observers.value_counts()) >= 12]
    if every is None:
        return by_stimulus(data)
    probed = pd.factorize(data.metadata["stimulus"].astype(str), sort=True)[0] % every == 0
    return {"enrolment": data[~probed], "probes": data[probed]}


def hooge(tracker):
    return by_stimulus(load("hooge2022").query(f"tracker == {tracker!r}"))


def glasses():
    data = load("hoppe2018")
    first, last = (data.query(f"session == {part!r}") for part in ("first", "last"))
    return {"enrolment": first, "probes": last}


def other_lab(lab):
    data = load("more_labs").query(f"lab == {lab!r}")
    first, last = (data.query(f"session == {part!r}") for part in ("first", "last"))
    return {"enrolment": first, "probes": last, "pool": "observer"}
