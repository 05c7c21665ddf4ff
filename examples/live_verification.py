"""
Verify from a live stream
=========================

Follow the evidence for one claim as the samples arrive: from the owner, from a stranger, and when
a stranger takes the owner's seat. The people are simulated, so the times say nothing about real
ones.
"""

import matplotlib.pyplot as plt
import numpy as np

import skgaze as sg

people = sg.datasets.simulate_observers(8, 1, duration_ms=60_000, n_sessions=2, random_state=0)
people = people.to_unit("deg")
staff = people.query("session == 'day0' and observer != 'sim7'")
gallery = sg.Gallery.pretrained().enrol(staff, staff.metadata["observer"])

# %%
# Three streams
# -------------
# Each is an array of ``time_ms, x, y``, and each claims to be ``sim0``.

later = people.query("session == 'day1'")
owner, stranger = (np.column_stack([later[row].time, later[row].positions]) for row in (0, 7))
seat_taken = owner[:, :1] >= 30_000
streams = {
    "The owner": owner,
    "A stranger": stranger,
    "A takeover at 30 s": np.where(seat_taken, stranger, owner),
}

# %%
# Watch
# -----
# A tracker would deliver a few samples at a time. After an acceptance the verifier goes on, since
# it was given a rate of false alarms.

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for (label, samples), style in zip(streams.items(), ("o-", "s-", ".--"), strict=True):
    verifier = gallery.live("sim0", unit="deg", false_alarms_per_hour=1)
    for piece in np.array_split(samples, 600):
        verifier.update(piece)
    print(f"{label}: {verifier.answer} at {verifier.seconds} s ({verifier.reason or 'no alarm'})")
    looks = verifier.history
    left.plot(looks["seconds"], looks["log_likelihood_ratio"], style, label=label)
    right.plot(looks["seconds"], looks["suspicion"], style)

left.axhline(0, color="black", linewidth=0.5)
left.set(xlabel="Seconds", ylabel="Log-likelihood ratio", title="Evidence for the claim")
right.axhline(1, color="black", linestyle=":")
right.set(xlabel="Seconds", ylabel="Share of the alarm's level", title="Evidence of a takeover")
left.figure.legend(loc="outside lower center", ncols=3, frameon=False)
plt.show()
