"""
Verify a person with no training data
=====================================

Enrol five colleagues in the pretrained gallery from a folder of exports, save it, and check claims
on another day. The people are simulated, so the scores say nothing about real ones.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import skgaze as sg

# %%
# A folder of exports
# -------------------
# Each person has a minute of gaze, in degrees, on each of two days. The sixth is a stranger.

people = sg.datasets.simulate_observers(6, 1, duration_ms=60_000, n_sessions=2, random_state=0)
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
frame = people.to_unit("deg").to_frame()
for (name, day), table in frame.groupby(["observer", "session"], observed=True):
    (folder / day).mkdir(exist_ok=True)
    table[["time", "x", "y"]].to_csv(folder / day / f"{name}.csv", index=False)

# %%
# Enrol
# -----

staff = sg.read(folder / "day0", pattern="{observer}.csv", unit="deg").query("observer != 'sim5'")
sg.Gallery.pretrained().enrol(staff, staff.metadata["observer"]).save(folder / "lab.gallery")

# %%
# Verify
# ------
# All six claim to be ``sim0``. One second of gaze gets the third answer.

gallery = sg.Gallery.load(folder / "lab.gallery")
probes = sg.read(folder / "day1", pattern="{observer}.csv", unit="deg")
scratch.cleanup()

decisions = gallery.decide(probes, "sim0").set_index(probes.metadata["observer"].rename("truth"))
print(decisions)
print(gallery.decide(sg.make_windows(probes[:1], 1000)[:1], "sim0"))

_, ax = plt.subplots(layout="constrained")
ax.bar(decisions.index, decisions["score"])
ax.axhline(gallery.threshold(), color="black", linestyle="--", label="threshold")
ax.set(xlabel="Who it really is", ylabel="Score for the claim to be sim0")
ax.legend()
plt.show()
