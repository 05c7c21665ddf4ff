"""Read from X which trials cannot be separated, and what else it knows of each trial."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..containers import Membership, Recordings, Trials, TrialValues
from ._blocks import block_keys


def trial_column(X: Any, name: str) -> NDArray[Any] | None:
    """Give a metadata column's value for each trial, or None if X has no metadata."""
    trials = _membership(X)
    if trials is None:
        return None
    return X.metadata[name].to_numpy()[trials.indices[trials.indptr[:-1]]]


def drawn_target(X: Any) -> NDArray[Any] | None:
    """Give each trial's label, if the trials were drawn with ``target=``."""
    trials = _membership(X)
    target = None if trials is None or trials.draw is None else trials.draw.target
    return None if target is None else trial_column(X, target)


def inseparable_parts(X: Any, wanted: str | None, groups: Any = None) -> tuple[NDArray[Any], str]:
    """Label the sets of trials that cannot be separated, and name what they share."""
    disjoint, links = wanted or "stimulus", []
    if (trials := _membership(X)) is not None:
        if trials.draw and wanted in (None, trials.draw.disjoint):
            disjoint = trials.draw.disjoint
            links.append((np.arange(len(X)), trials.draw.blocks))
        else:
            keys = block_keys(X.metadata, disjoint)[trials.indices]
            links.append((np.arange(len(X)).repeat(trials.sizes), keys))
    if groups is not None:
        links.append((np.arange(len(groups)), sorted_codes(groups)))
    if not links:
        raise ValueError(
            f"DisjointKFold cannot see what the rows of a {type(X).__name__} share. Pass the "
            "Trials from make_trials as X, or groups=trials.blocks with precomputed features."
        )
    return _connected(links), disjoint


def sorted_codes(values: Any) -> NDArray[np.intp]:
    """Encode values by their place in sorted order."""
    return pd.factorize(np.ravel(values), sort=True, use_na_sentinel=False)[0]


def _membership(X: Any) -> Membership | None:
    if isinstance(X, Recordings):
        return Membership.one_each(len(X))
    return X.membership if isinstance(X, Trials | TrialValues) and X.metadata is not None else None


def _connected(links: list[tuple[NDArray[Any], NDArray[Any]]]) -> NDArray[Any]:
    """Join trials that share a key in any (trial, key) list; number the sets by lowest key."""
    first_nodes = np.cumsum([0, *(keys.max() + 1 for _, keys in links)])
    n_keys = first_nodes[-1]
    trials = np.concatenate([trial for trial, _ in links]) + n_keys
    keys = np.concatenate([keys + first_nodes[i] for i, (_, keys) in enumerate(links)])
    graph = coo_array((np.ones(len(keys), bool), (keys, trials)), shape=(trials.max() + 1,) * 2)
    return np.unique(connected_components(graph)[1][n_keys:], return_inverse=True)[1]
