"""Print the tables of docs/accuracy.md. Each cell is one call of ``skgaze.benchmark``.

Run it as ``SKGAZE_DATA=<folder> python tests/benchmarks/accuracy.py``. To run a part, name the
columns, and words of the rows' titles: ``--columns Pretrained Odd --rows Tobii year``.
"""

import argparse
import warnings
from functools import cache

from protocols import (
    DOT,
    READING,
    at_odd_place,
    bioeye,
    gazecom,
    harpaz,
    hooge,
    load,
    names,
    other_lab,
    quest_pro,
)

import skgaze as sg
from skgaze.exceptions import DataWarning

ROWS = {
    "Tobii, another run": lambda: harpaz("tobii_2"),
    "Tobii, then camera": lambda: harpaz("camera_2"),
    "Quest Pro, other scenes": quest_pro,
    "GazeCom, one video": gazecom,
    "Hooge, one image": lambda: hooge("RED250"),
    "SMI REDn, the sitting's end": lambda: other_lab("macdonald"),
    "EyeT4Empathy, the sitting's end": lambda: other_lab("empathy"),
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
