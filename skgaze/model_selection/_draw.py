"""Draw trials: one observer's recordings of a set of stimuli. Or shorten them later."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from .._base import RaggedTransformer
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import warn
from ..containers import Draw, Membership, Recordings, Trials, as_trials, offsets_from, ranges
from ._split import block_keys, deal, given_blocks, sorted_codes, stimulus_codes, target_codes

_DEFAULT_BLOCKS = 5  # As scikit-learn's cv=5, which then follows the blocks on complete data.


def make_trials(
    recordings: Recordings,
    n_stimuli: int | None = None,
    n_trials: int | None = None,
    *,
    disjoint: str | None = "stimulus",
    n_blocks: int | None = None,
    blocks: Any = None,
    target: str | None = None,
    random_state: Seed = None,
) -> tuple[Trials, NDArray[Any]]:
    """Draw trials, each one observer's recordings of a set of stimuli.

    The stimuli (or sessions) are dealt into blocks, and a trial stays inside one block, so that
    `DisjointKFold` can split without overlap. All observers get the same sets. One who lacks
    some stimuli gets shorter trials, one who saw none of a set gets a set of its own, and one
    who has nothing in a block gets no trial there.

    Parameters
    ----------
    recordings : Recordings
        The data.
    n_stimuli : int, optional
        Stimuli per trial, at most a block's. None pools all that an observer has in the block.
        After `make_windows` it counts windows.
    n_trials : int, optional
        Trials per observer, spread evenly over the blocks. None uses each stimulus once, so a
        block's last trial can be shorter than `n_stimuli`.
    disjoint : {"stimulus", "session", "window"} or None, default="stimulus"
        The metadata column that no two blocks share. None is the paper's draw, from all
        stimuli: its training and test trials share recordings.
    n_blocks : int, optional
        The number of blocks; by default 5, or fewer if the data or `n_trials` allow no more.
        In sorted order, stimulus ``i`` goes to block ``i % n_blocks``. Windows go in runs.
    blocks : mapping, str or array-like of shape (n_recordings,), optional
        Your own assignment in place of `n_blocks`: a mapping from stimulus (or session) to block,
        a list of stimuli for each block, a metadata column, or the block of each recording.
    target : str, optional
        The metadata column to give as y in place of the observer, such as a diagnosis or a task.
        No trial mixes its values. `DisjointKFold` then keeps people apart, and ``X.blocks``
        numbers the people.
    random_state : int, RandomState or Generator, optional
        Seeds the sets of stimuli.

    Returns
    -------
    X : Trials
        Ordered by block, then by set of stimuli, then by observer. ``X.trial_metadata`` has one
        row for each trial.
    y : ndarray of shape (n_trials_in_all,)
        Each trial's observer, or its value of `target`.

    See Also
    --------
    DisjointKFold : Splits the trials.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=3, n_stimuli=12, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_stimuli=2, n_trials=6, n_blocks=3, random_state=0)
    >>> len(X), len(X[0])
    (18, 2)
    """
    if not isinstance(recordings, Recordings):
        raise TypeError(
            f"make_trials needs Recordings; got {type(recordings).__name__}. Convert a tidy "
            "table with skgaze.Recordings.from_frame."
        )
    for name, value in {"n_stimuli": n_stimuli, "n_trials": n_trials, "n_blocks": n_blocks}.items():
        if value is not None:
            check_scalar(value, name, Integral, min_val=1)
    metadata = recordings.metadata
    observers, names = pd.factorize(metadata["observer"].to_numpy(), sort=True)
    target = None if target == "observer" else target
    if len(names) < 2 and target is None:
        raise ValueError(
            f"Telling people apart needs at least two observers; the data has "
            f"{counted(len(names), 'observer')} ({listing(names)}). Check the observer column."
        )
    # A source is what a trial may pool: one observer's recordings with one value of the target.
    labels = 0 if target is None else target_codes(metadata, target)
    sources = sorted_codes(observers * len(metadata) + labels)
    n_sources = int(sources.max()) + 1
    block_of = _assign_blocks(metadata, disjoint, n_blocks, blocks, n_trials)
    n_blocks = int(block_of.max()) + 1
    stimuli = stimulus_codes(metadata, block_of * n_sources + sources)
    _check_sizes(pd.Series(stimuli).groupby(block_of).nunique(), n_stimuli, n_trials)
    if target is None:
        _warn_of_untestable(names, observers, block_of)

    rng = generator(random_state)
    drawn: list[tuple[NDArray[np.int32], NDArray[Any]]] = []
    for block in range(n_blocks):
        share = None if n_trials is None else len(range(block, n_trials, n_blocks))
        drawn += _draw(np.flatnonzero(block_of == block), sources, stimuli, n_stimuli, share, rng)
    indices, sizes = map(np.concatenate, zip(*drawn, strict=True))
    membership = Membership(offsets_from(sizes[sizes > 0]), indices)
    firsts = indices[membership.indptr[:-1]]
    block, person = block_of[firsts], observers[firsts]
    cell = block * n_sources + sources[firsts]
    if target is not None and n_sources == len(names):
        cell = person  # The label is the person's, so any other trial of theirs gives it away.
    if target is not None and disjoint != "observer":
        disjoint, block = "observer", person
    if disjoint is not None:
        token = joblib.hash((recordings.glimpse(), recordings.offsets, block_of, sources, target))
        ids = membership.total(pd.util.hash_array(np.arange(len(recordings))))
        membership.draw = Draw(token, disjoint, block, cell, ids, target)
    y = names[person] if target is None else metadata[target].to_numpy()[firsts]
    return Trials(recordings, membership), y


def _assign_blocks(
    metadata: pd.DataFrame,
    disjoint: str | None,
    n_blocks: int | None,
    blocks: Any,
    n_trials: int | None,
) -> NDArray[Any]:
    if blocks is not None and (n_blocks is not None or disjoint is None):
        raise ValueError("blocks takes the place of n_blocks, and needs disjoint to be set.")
    if disjoint is None:
        return np.zeros(len(metadata), int)
    if blocks is not None:
        return given_blocks(metadata, blocks, disjoint)
    keys = block_keys(metadata, disjoint)
    n_keys = keys.max() + 1
    if n_blocks is None:
        n_blocks = min(_DEFAULT_BLOCKS, n_keys, n_trials or n_keys)
    if n_blocks > n_keys:
        raise ValueError(
            f"n_blocks={n_blocks}, but the data has only {counted(n_keys, 'value')} of {disjoint} "
            "to deal into blocks. Lower n_blocks=, or cut long recordings into windows."
        )
    return deal(keys, n_blocks, disjoint)


def _check_sizes(block_sizes: pd.Series, n_stimuli: int | None, n_trials: int | None) -> None:
    n_blocks, smallest = len(block_sizes), int(block_sizes.min())
    if n_stimuli is not None and n_stimuli > smallest:
        raise ValueError(
            f"n_stimuli={n_stimuli}, but the smallest of {counted(n_blocks, 'block')} has only "
            f"{counted(smallest, 'stimulus', 'stimuli')}. Lower n_stimuli= or n_blocks=."
        )
    if n_trials is None:
        return
    if n_trials < n_blocks:
        raise ValueError(
            f"n_trials={n_trials} leaves some of the {n_blocks} blocks without a trial. Raise "
            "n_trials or lower n_blocks."
        )
    distinct = sum(
        min(math.comb(size, n_stimuli or size), len(range(block, n_trials, n_blocks)))
        for block, size in enumerate(block_sizes)
    )
    if distinct < n_trials:
        warn(
            "duplicate_trials",
            f"Only {distinct} of each observer's {n_trials} trials can differ; the rest are "
            "duplicates. Lower n_trials or n_stimuli.",
        )


def _warn_of_untestable(names: NDArray[Any], observers: NDArray[Any], blocks: NDArray[Any]) -> None:
    alone = names[pd.Series(blocks).groupby(observers).nunique() == 1]
    if len(alone) and blocks.max() > 0:
        warn(
            "single_block",
            f"{counted(len(alone), 'observer')} found in a single block cannot be tested, since "
            f"nothing of theirs is left to train on: {listing(alone)}.",
        )


def _stimulus_sets(
    n_available: int, size: int | None, count: int | None, rng: np.random.Generator
) -> Iterator[NDArray[Any]]:
    """Yield sets in random order, repeating none until all have been used."""
    size = size or n_available
    if count is None:
        yield from np.split(rng.permutation(n_available), range(size, n_available, size))
        return
    possible = math.comb(n_available, size)
    seen: set[bytes] = set()
    while count:
        chosen = rng.choice(n_available, size, replace=False)
        if (key := np.sort(chosen).tobytes()) not in seen:
            seen.add(key)
            count -= 1
            yield chosen
        if len(seen) == possible:
            seen.clear()


def _draw(
    rows: NDArray[Any],
    sources: NDArray[Any],
    stimuli: NDArray[Any],
    size: int | None,
    count: int | None,
    rng: np.random.Generator,
) -> Iterator[tuple[NDArray[np.int32], NDArray[Any]]]:
    """For each set of a block's stimuli, give all sources' recordings and how many each has."""
    source, stimulus = sorted_codes(sources[rows]), sorted_codes(stimuli[rows])
    all_counts = np.zeros((source.max() + 1, stimulus.max() + 1), np.int64)
    np.add.at(all_counts, (source, stimulus), 1)
    all_starts = offsets_from(all_counts.ravel())[:-1].reshape(all_counts.shape)
    ordered = rows[np.lexsort((stimulus, source))].astype(np.int32)
    for chosen in _stimulus_sets(stimulus.max() + 1, size, count, rng):
        starts, counts = all_starts[:, chosen], all_counts[:, chosen]
        for lacking in np.flatnonzero(~counts.any(axis=1)) if count else ():  # It gets others.
            seen = rng.permutation(np.flatnonzero(all_counts[lacking]))[: len(chosen)]
            starts[lacking, : len(seen)] = all_starts[lacking, seen]
            counts[lacking, : len(seen)] = all_counts[lacking, seen]
        yield ordered[ranges(starts.ravel(), counts.ravel())], counts.sum(axis=1)


def pooled_by(recordings: Recordings, keys: NDArray[Any]) -> Trials:
    """Make a trial of the recordings with each key, in the order of the keys."""
    sizes = np.bincount(sorted_codes(keys))
    return Trials(recordings, Membership(offsets_from(sizes), np.argsort(keys, kind="stable")))


class StimulusLimiter(RaggedTransformer):
    """Keep the first stimuli of each trial, which makes the trial size tunable.

    `make_trials` lists a trial's stimuli in random order, so this is a random subset. Draw the
    trials at the largest size that you want to try.

    Parameters
    ----------
    n_stimuli : int, optional
        The most stimuli to keep. None keeps all.

    See Also
    --------
    make_trials : Draws the trials that this shortens.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=8, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_stimuli=4, n_blocks=2, random_state=0)
    >>> len(sg.StimulusLimiter(3).fit_transform(X)[0])
    3
    """

    def __init__(self, n_stimuli: int | None = None) -> None:
        self.n_stimuli = n_stimuli

    def transform(self, X: Any) -> Trials:
        """Shorten the trials.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The trials.

        Returns
        -------
        Trials
            The same trials, with at most ``n_stimuli`` stimuli each.
        """
        trials = as_trials(X)
        if self.n_stimuli is None:
            return trials
        check_scalar(self.n_stimuli, "n_stimuli", Integral, min_val=1)
        full, starts = trials.membership, trials.membership.indptr[:-1]
        stimuli = stimulus_codes(trials.metadata)[full.indices]
        turn = np.cumsum(np.diff(stimuli, prepend=-1) != 0)
        keep = turn - turn[starts].repeat(full.sizes) < self.n_stimuli
        indptr = offsets_from(np.add.reduceat(keep, starts, dtype=np.int64))
        return Trials(trials.recordings, Membership(indptr, full.indices[keep], full.draw))
