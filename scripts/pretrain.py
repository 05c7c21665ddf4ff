"""Make the pretrained gallery from the background people of BioEye 2015.

Run it as ``python scripts/pretrain.py bioeye2015_background.parquet``, with the extra ``train``
installed. It replaces three files in the package: the network's weights, the saccade view and the
axes of set-ups. ``--keep-network`` leaves the first as it is.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.linalg import eigh, solve_triangular

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "benchmarks"))

from mistakes import MISTAKES, moved, with_random_fault

import skgaze as sg
from skgaze.exceptions import DataWarning
from skgaze.gallery._gallery import PRETRAINED_FILE
from skgaze.gallery._judge import Training
from skgaze.gallery._setups import AXES_FILE, N_AXES
from skgaze.inspection import fingerprint_of_checksums
from skgaze.models._storage import kernel_root
from skgaze.models.network._estimator import WEIGHTS_FILE
from skgaze.preprocessing import fingerprint

PACKAGE = Path(sg.__file__).parent
N_STEPS = 12_000
SACCADES_IN_A_LANDMARK = 8
N_TRACKERS, PEOPLE_ON_A_TRACKER, WINDOW_MS = 150, 10, 16_000
USUAL_MISTAKES = ("y reversed", "x mirrored", "axes swapped", "angles doubled", "angles halved")
N_FAULTS = 9  # On each tracker.


def halved(array):
    """Round to the values that a file can hold in 16 bits."""
    return array.astype(np.float16).astype(array.dtype)


def train_network(recordings):
    """Train the network on the whole signal from random weights, and store them."""
    network = sg.VelocityNetwork(None, n_steps=N_STEPS)
    weights = network.fit(recordings, recordings.metadata["observer"]).weights_
    np.savez(
        PACKAGE / "models" / "network" / WEIGHTS_FILE,
        **{k: v.astype(np.float16) for k, v in weights.items()},
    )


def make_gallery(recordings):
    """Train the saccade view. Of its people it holds only a checksum of each recording."""
    embedding = sg.make_saccade_pipeline()
    embedding.set_params(pool__estimator__discriminant__n_averaged=SACCADES_IN_A_LANDMARK)
    gallery = sg.Gallery(embedding).fit(recordings, recordings.metadata["observer"]).remove()
    discriminant = gallery.embedding_["pool"].estimator_["discriminant"]
    root = kernel_root(discriminant)
    discriminant.whitening_ = solve_triangular(root, halved(root @ discriminant.whitening_))
    (cohort,) = gallery.scorer_.cohorts_
    gallery.scorer_.cohorts_ = [cohort._replace(axes=halved(cohort.axes))]
    checksums = fingerprint_of_checksums(sorted(map(fingerprint, recordings)))
    gallery._state.training = Training(gallery._state.training.salt, gaze=checksums)
    return gallery


def on_a_random_tracker(gaze, rng):
    """Degrade all the recordings in one way, which is drawn at random."""

    def sometimes(share, low, high, otherwise=0.0):
        drawn = float(np.exp(rng.uniform(np.log(low), np.log(high))))
        return drawn if rng.random() < share else otherwise

    noise, wandering = sometimes(0.7, 0.02, 0.4), sometimes(0.4, 0.03, 0.4)
    aspect = sometimes(0.7, 0.7, 2, 1)  # Of the vertical noise to the horizontal.
    degrader = sg.Degrader(
        gain=sometimes(0.6, 0.5, 2, 1),
        vertical_gain=sometimes(0.3, 0.5, 2, 1) / aspect,
        noise_deg=(noise / 2, noise),
        colored_noise_deg=(wandering / 2, wandering),
        smoothing_ms=sometimes(0.3, 8, 60),
        sampling_rate=rng.choice([30, 60, 60, 120, 250, 250]),
        lost_share=(0, sometimes(0.4, 0.01, 0.2)),
        loss_ms=sometimes(1, 20, 300),
        random_state=int(rng.integers(1 << 30)),
    )
    return moved(degrader.transform(gaze), [[1, 0], [0, aspect]])


def setup_axes(recordings):
    """Find the directions in which set-ups move the network's vectors most, against people."""
    windows, rng = sg.make_windows(recordings, WINDOW_MS), np.random.default_rng(0)
    vectors, network = [], sg.VelocityNetwork()
    for tracker in range(N_TRACKERS):
        task = windows.metadata["stimulus"].astype(str).str.contains(["RAN", "TEX"][tracker % 2])
        gaze = windows[
            np.sort(rng.choice(np.flatnonzero(task), PEOPLE_ON_A_TRACKER, replace=False))
        ]
        usual = on_a_random_tracker(gaze, rng)
        others = [
            *(MISTAKES[name](usual) for name in USUAL_MISTAKES),
            on_a_random_tracker(gaze, rng),
        ]
        others += [with_random_fault(usual, rng) for _ in range(N_FAULTS)]
        vectors.append([network.transform(setup) for setup in (usual, *others)])
    means, width = np.mean(vectors, axis=2), len(vectors[0][0][0])
    people = np.cov((vectors - means[:, :, None])[:, :-N_FAULTS].reshape(-1, width).T)
    # Slight changes are the ones that go unnoticed, so each counts as much as a gross one.
    changes = (means[:, 1:] - means[:, :1]).reshape(-1, width)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True).clip(1e-9)
    trackers = np.cov(means[:, 0].T)
    setups = changes.T @ changes / len(changes) + trackers / np.trace(trackers) / 5
    axes = eigh(setups, people + 0.03 * np.trace(people) / width * np.eye(width))[1]
    axes = axes[:, ::-1][:, :N_AXES]
    return (axes / np.sqrt(np.diag(axes.T @ people @ axes))).astype(np.float32)


def main():
    """Train and save."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("background", type=Path)
    parser.add_argument("--keep-network", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    recordings = sg.read(options.background, unit="deg")
    if not options.keep_network:
        train_network(recordings)
    np.save(PACKAGE / "gallery" / AXES_FILE, setup_axes(recordings))
    target = PACKAGE / "gallery" / PRETRAINED_FILE
    make_gallery(recordings).save(target)
    target.chmod(0o644)
    print(f"Wrote {target} ({target.stat().st_size / 1e6:.2f} MB).")


if __name__ == "__main__":
    main()
