"""What tells the person from the set-up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from .._random import Seed, generator
from .._text import listing
from ..containers import Recordings
from ._findings import exact_copies
from ._probes import Probes, observer_rates, rates_differ_by_observer


def shuffled_within_folds(probes: Probes, random_state: Seed) -> NDArray[Any]:
    """Permute the labels in each fold, so that every fold keeps its classes."""
    rng, y = generator(random_state), probes.y.copy()
    for fold in range(probes.n_folds):
        inside = probes.X.blocks == fold
        y[inside] = rng.permutation(y[inside])
    return y


def luck_limit(y: NDArray[Any]) -> float:
    """Give the rank-1 accuracy that shuffled labels pass about once in a thousand runs."""
    commonest = np.unique(y, return_counts=True)[1].max() / len(y)
    # Hits come together: two folds that agree by luck each score from the other, and in a
    # permutation of few labels one hit makes the next likelier.
    n_independent = max(1, int(len(y) * (1 - commonest) / 2))
    return float(binom.ppf(0.999, n_independent, commonest) / n_independent)


def cautions(recordings: Recordings, disjoint: str) -> list[str]:
    """Name what, besides the person, could tell these observers apart."""
    metadata, found = recordings.metadata, []
    if "session" not in metadata or metadata.groupby("observer")["session"].nunique().max() < 2:
        found.append(
            "All of each observer's data is from one sitting, as far as the data says. The "
            "figures measure the person together with that day's calibration, seat and lighting, "
            "and do not show that anyone would be recognised on another day."
        )
    elif disjoint != "session":
        found.append(
            "Training and test data share sittings, so the set-up helps. Split by session "
            "(--disjoint session) to test recognition on another day."
        )
    if disjoint == "window":
        found.append("Training and test data are parts of the same recordings, apart in time only.")
    if rates_differ_by_observer(recordings):
        rates = observer_rates(recordings).sort_values()
        unusual = (np.log(rates / rates.median()).abs()).sort_values(ascending=False)
        names = unusual.index[unusual > unusual.max() / 2]
        found.append(
            f"The sampling rate differs by observer, from {rates.min():.0f} to {rates.max():.0f} "
            f"Hz (least usual: {listing(names)}). Resampling does not remove all traces of the "
            "equipment, so it may name them."
        )
    return [*found, *exact_copies(recordings)]
