"""Draw the pictures in this folder again: ``python docs/images/draw.py bioeye2015.parquet``."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import skgaze as sg
from skgaze import evaluation, plots

FOLDER = Path(__file__).parent
CONDITIONS = {
    "30 minutes later": (2, 0),
    "30 minutes later, 0.1° of noise": (2, 0.1),
    "A year later, 37 people": (3, 0),
}

figure, (ax,) = plots.new_figure(size=(7, 4))
plots.plot_viewing_cone(ax=ax)
figure.savefig(FOLDER / "viewing_cone.png", dpi=110)

frame = pd.read_parquet(sys.argv[1]).query("stimulus == 'TEX'")
reading = sg.Recordings.from_frame(frame, time="time_ms", session="session", unit="deg")
observers, sessions = reading.metadata["observer"], reading.metadata["session"].astype(int)


def scored(session, noise_deg):
    """Enrol the people of a later session from their first, and score the later one."""
    probes, y = reading[sessions == session], observers[sessions == session].to_numpy()
    first = (sessions == 1) & observers.isin(y)
    gallery = sg.Gallery.pretrained().enrol(reading[first], observers[first])
    if noise_deg:
        probes = sg.Degrader(noise_deg, random_state=0).fit_transform(probes)
    return y, evaluation.score_matrix(gallery, probes)


figure, (left, right) = plots.new_figure(1, 2, size=(10, 4))
y, scores = scored(2, 0)
own, values = y[:, None] == scores.columns.to_numpy(), scores.to_numpy()
bins = np.linspace(values.min(), values.max(), 60)
for name, chosen, color in (("Someone else", ~own, "0.6"), ("The same person", own, "#0072B2")):
    label = f"{name} ({chosen.sum():,} pairs)"
    left.hist(values[chosen], bins, density=True, alpha=0.8, color=color, label=label)
left.set(xlabel="Score of a reading against one from 30 minutes earlier", ylabel="Density")
left.set_title(f"{len(y)} people outside the training data")
left.annotate("Doubted scores\nare lowered to 1", (1.3, 0.55), color="0.3")
left.margins(y=0.25)  # Room for the legend.
left.legend(frameon=False)
for label, condition in CONDITIONS.items():
    plots.plot_det(*scored(*condition), label=label, ax=right)
right.set_title("Errors of verification, from a minute of reading")
figure.savefig(FOLDER / "overview.png", dpi=110)
