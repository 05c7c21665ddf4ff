"""Cross-validation that reads the overlap between trials from X."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_scalar

from .._text import counted
from ..containers import Membership, Recordings, Trials, TrialValues, unwrap_handles
from ._blocks import block_keys, deal


class DisjointKFold(BaseCrossValidator):
    """K-fold splits with no recording, and no stimulus or session, on both sides.

    The overlap is read from ``X``, so no ``groups`` are needed, in nested cross-validation
    either. Block ``i`` of `make_trials` is tested in fold ``i % n_splits``; for plain
    `Recordings`, so is stimulus ``i`` in sorted order. For a table of precomputed features,
    pass ``groups=X.blocks``.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at most the number of blocks.
    disjoint : {"stimulus", "session", "observer", "window"}, optional
        The metadata column to keep apart. By default the one that the trials were drawn by,
        and otherwise the stimulus.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=4, random_state=0)
    >>> for train, test in sg.DisjointKFold(2).split(recordings):
    ...     print(sorted(set(recordings[test].metadata["stimulus"])))
    ['image0', 'image2']
    ['image1', 'image3']
    """

    # With metadata routing on, this asks for `groups` as scikit-learn's group splitters do.
    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 5, *, disjoint: str | None = None) -> None:
        self.n_splits = check_scalar(n_splits, "n_splits", Integral, min_val=2)
        self.disjoint = disjoint

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of folds.

        Parameters
        ----------
        X, y, groups : object
            Ignored.

        Returns
        -------
        int
            ``n_splits``.
        """
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Generate the indices of the training and the test trials.

        Parameters
        ----------
        X : Trials, Recordings, TrialValues or array-like
            The trials.
        y : array-like, optional
            Ignored.
        groups : array-like of shape (n_trials,), optional
            Trials of one group stay together. Needed if `X` is a plain table.

        Yields
        ------
        train, test : ndarray
            The indices of one fold.
        """
        check_consistent_length(X, y, groups)
        parts, disjoint = self._parts(unwrap_handles(X), groups)
        n_parts = parts.max() + 1
        if n_parts < self.n_splits:
            raise ValueError(
                f"These trials fall into {counted(n_parts, 'group')} without a shared "
                f"{disjoint}, too few for {self.n_splits} folds. Lower n_splits, or draw them in "
                f"blocks: make_trials(..., disjoint={disjoint!r}, n_blocks={self.n_splits})."
            )
        folds = deal(parts, self.n_splits, disjoint)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _parts(self, X: Any, groups: Any) -> tuple[NDArray[Any], str]:
        """Label the sets of trials that cannot be separated."""
        disjoint, links = self.disjoint or "stimulus", []
        if isinstance(X, Recordings | Trials | TrialValues) and X.metadata is not None:
            trials = Membership.one_each(len(X)) if isinstance(X, Recordings) else X.membership
            if trials.draw and self.disjoint in (None, trials.draw.disjoint):
                disjoint = trials.draw.disjoint
                links.append((np.arange(len(X)), trials.draw.blocks))
            else:
                keys = block_keys(X.metadata, disjoint)[trials.indices]
                links.append((np.arange(len(X)).repeat(trials.sizes), keys))
        if groups is not None:
            codes = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)[0]
            links.append((np.arange(len(codes)), codes))
        if not links:
            raise ValueError(
                f"DisjointKFold cannot see what the rows of a {type(X).__name__} share. Pass the "
                "Trials from make_trials as X, or groups=trials.blocks with precomputed features."
            )
        return _connected(links), disjoint


def _connected(links: list[tuple[NDArray[Any], NDArray[Any]]]) -> NDArray[Any]:
    """Join trials that share a key in any (trial, key) list; number the sets by lowest key."""
    first_nodes = np.cumsum([0, *(keys.max() + 1 for _, keys in links)])
    n_keys = first_nodes[-1]
    trials = np.concatenate([trial for trial, _ in links]) + n_keys
    keys = np.concatenate([keys + first_nodes[i] for i, (_, keys) in enumerate(links)])
    graph = coo_array((np.ones(len(keys), bool), (keys, trials)), shape=(trials.max() + 1,) * 2)
    return np.unique(connected_components(graph)[1][n_keys:], return_inverse=True)[1]
