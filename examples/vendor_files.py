"""
From a tracker's files to a result
==================================

Read a folder of EyeLink files, check what they hold, and identify the observers. The files are
written here from simulated gaze. To use your own, pass their path on the command line.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.model_selection import cross_val_score

import skgaze as sg

# %%
# One ASC file for each simulated observer. As in a real experiment, each sees the images in
# another order, so ``TRIALID`` does not tell which image it was. A ``TRIAL_VAR`` does.


def write_eyelink_files(folder):
    simulated = sg.datasets.simulate_observers(n_observers=5, n_stimuli=12, random_state=0)
    metadata, screen = simulated.metadata, simulated.screen
    shuffled = metadata.sample(frac=1, random_state=0)
    for observer, trials in shuffled.groupby("observer"):
        lines = [f"MSG\t0 DISPLAY_COORDS 0 0 {screen.width_px - 1} {screen.height_px - 1}"]
        for number, (row, image) in enumerate(trials["stimulus"].items(), 1):
            recording, start = simulated[row], 10_000 * number
            lines += [f"MSG\t{start} TRIALID {number}", f"START\t{start}\tLEFT\tSAMPLES"]
            for time, (x, y) in zip(start + recording.time, recording.positions, strict=True):
                position = ".\t." if np.isnan(x) else f"{x:.1f}\t{y:.1f}"
                lines.append(f"{time:.0f}\t{position}\t900.0\t...")
            lines += [f"END\t{time:.0f}", f"MSG\t{time:.0f} !V TRIAL_VAR image {image}"]
        Path(folder, f"{observer}.asc").write_text("\n".join(lines) + "\n")


# %%
# The format is found from the content. The path names the observer.

if len(sys.argv) > 1:
    recordings = sg.read(sys.argv[1])
else:
    print("These observers are simulated.\n")
    with tempfile.TemporaryDirectory() as folder:
        write_eyelink_files(folder)
        recordings = sg.read(folder, pattern="{observer}.asc", stimulus="image")

# %%
# Look before fitting. ``skgaze inspect PATH`` prints the same report.

print(sg.inspect_recordings(recordings))

# %%
# Train and test on different images.

X, y = sg.make_trials(
    recordings, n_stimuli=2, n_trials=9, disjoint="stimulus", n_blocks=3, random_state=0
)
scores = cross_val_score(sg.make_saccade_pipeline(), X, y, cv=sg.DisjointKFold(3))
print(f"\nRank-1 accuracy: {scores.mean():.0%} (chance: {1 / len(set(y)):.0%})")
