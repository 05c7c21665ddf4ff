"""Make the pretrained gallery from the background people of BioEye 2015.

Run it as ``python scripts/pretrain.py bioeye2015_background.parquet``. It replaces the file in the
package, unless a second argument names another.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from scipy.linalg import solve_triangular

import skgaze as sg
from skgaze.enrolment._gallery import PRETRAINED_FILE
from skgaze.enrolment._stored_embedding import kernel_root
from skgaze.enrolment._thresholds import ImpostorTail, Tails
from skgaze.exceptions import DataWarning
from skgaze.network import VelocityNetwork

N_STEPS = 27_000
N_FOLDS = 3
SACCADES_IN_A_LANDMARK = 8
TASKS = ("RAN", "TEX")
PROBE_LENGTHS_MS = (5_000, 20_000, None)


def trained(recordings):
    """Train a gallery that holds nobody's name, template or saccade, in half precision."""
    embedding = sg.make_saccade_pipeline()
    embedding.set_params(pool__estimator__discriminant__n_averaged=SACCADES_IN_A_LANDMARK)
    gallery = sg.Gallery(embedding, adapt_from=2).fit(recordings, recordings.metadata["observer"])
    gallery.remove()
    discriminant = gallery.embedding_["pool"].estimator_["discriminant"]
    root = kernel_root(discriminant)
    discriminant.whitening_ = solve_triangular(root, halved(root @ discriminant.whitening_))
    gallery._cohort = gallery._cohort._replace(axes=halved(gallery._cohort.axes))
    return gallery


def trained_network(recordings):
    """Train the network on the whole signal from random weights."""
    return VelocityNetwork(None, n_steps=N_STEPS).fit(recordings, recordings.metadata["observer"])


def halved(array):
    """Round to the values that the file can hold in 16 bits."""
    return array.astype(np.float16).astype(array.dtype)


def false_claims(gallery, recordings):
    """Give the scores of strangers' claims, by scale, task and length of probe.

    Template and probe are of one task, in which people look most alike.
    """
    scores = {}
    for task, half in product(TASKS, range(2)):
        chosen = recordings[recordings.metadata["stimulus"] == task]
        enrolled = np.arange(len(chosen)) % 2 == half
        gallery.remove().enrol(chosen[enrolled], chosen[enrolled].metadata["observer"])
        for length, (scale, adapt_from) in product(
            PROBE_LENGTHS_MS, [("plain", None), ("adapted", 2)]
        ):
            probes = sg.make_windows(chosen[~enrolled], length) if length else chosen[~enrolled]
            claims = gallery.set_params(adapt_from=adapt_from).score_all(probes)
            scores.setdefault((scale, task, length), []).append(claims.ravel())
    return scores


def calibration(recordings):
    """Score people with models that were not trained on them, and keep the heaviest tail."""
    fold = np.unique(recordings.metadata["observer"], return_inverse=True)[1] % N_FOLDS
    folds = [
        false_claims(trained(recordings[fold != number]), recordings[fold == number])
        for number in range(N_FOLDS)
    ]
    tails = {scale: [] for scale in Tails._fields}
    for case in folds[0]:
        scores = np.concatenate([part for claims in folds for part in claims[case]])
        tails[case[0]].append(ImpostorTail.of(scores))
    return Tails(**{scale: heaviest(found) for scale, found in tails.items()})


def heaviest(tails):
    """Give the tail that lies above all of these."""
    rates = max((tail.rates for tail in tails), key=min)
    scores = np.max([[tail.score_at(rate) for rate in rates] for tail in tails], axis=0)
    return ImpostorTail(rates, scores, max(tail.decay for tail in tails))


def main(source, target=Path(sg.__file__).parent / "enrolment" / PRETRAINED_FILE):
    """Train, calibrate and save."""
    warnings.simplefilter("ignore", DataWarning)
    recordings = sg.read(source, unit="deg")
    gallery = trained(recordings)
    gallery._tails = calibration(recordings)
    gallery.save(target)
    Path(target).chmod(0o644)
    size = Path(target).stat().st_size / 1e6
    print(f"Wrote {target} ({size:.2f} MB); a claim's threshold is {gallery.threshold():.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
