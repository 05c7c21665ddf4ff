"""
Enrol on one day, probe on another
==================================

Train on some people, enrol others from their first session, and test them and strangers on later
sessions. The data is simulated, unless you give a path: ``python enrolment.py gaze.csv``. It needs
a ``session`` column, eight or more observers, and several recordings per session.

Accuracy on simulated data says nothing about people.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import skgaze as sg

if len(sys.argv) > 1:
    recordings = sg.read(sys.argv[1])
else:
    recordings = sg.datasets.simulate_observers(40, 5, n_sessions=2, random_state=0)

metadata = recordings.metadata
if "session" not in metadata or metadata["session"].nunique() < 2:
    sys.exit("This example needs a 'session' column with at least two sessions.")

# %%
# Four groups of people
# ---------------------
# One trains the model, one is enrolled, one sets the thresholds, and one stays unknown.

y = metadata["observer"].to_numpy()
group = np.unique(y, return_inverse=True)[1] % 4
training, members, impostors, strangers = (group == number for number in range(4))
session = pd.Series(pd.factorize(metadata["session"], sort=True)[0])
first = (session == session.groupby(y).transform("min")).to_numpy()

gallery = sg.Gallery(false_accept_rate=0.1).fit(recordings[training], y[training])
gallery.remove().enrol(recordings[members & first], y[members & first])
gallery.calibrate(recordings[impostors & ~first], y[impostors & ~first])

# %%
# Rank, verify and identify
# -------------------------
# Each probe is one recording from a later session.

probes, truth = recordings[members & ~first], y[members & ~first]
unknown = recordings[strangers & ~first]

print(gallery.rank(probes[:1], k=3))
print(f"Rank-1: {gallery.score(probes, truth):.0%} (chance {1 / len(gallery.classes_):.0%})")
print(f"True claims accepted: {gallery.verify(probes, truth).mean():.0%}")
print(f"Members given their name: {(gallery.identify(probes) == truth).mean():.0%}")
print(f"Strangers given a name: {pd.notna(gallery.identify(unknown)).mean():.0%}")

# %%
# Two thresholds
# --------------
# A search gives a stranger one try for each template, so it needs the higher threshold.

scores = {
    "false claims": gallery.rank(unknown)["score"],
    "a stranger's best match": gallery.rank(unknown, k=1)["score"],
    "true claims": gallery.score_claims(probes, truth),
}
_, ax = plt.subplots(layout="constrained")
for label, values in scores.items():
    ax.hist(values, bins=15, density=True, alpha=0.5, label=label)
for per, style in (("claim", ":"), ("search", "--")):
    ax.axvline(gallery.threshold(per), color="black", linestyle=style, label=f"threshold per {per}")
ax.set(xlabel="Score", ylabel="Density")
ax.legend()
plt.show()
