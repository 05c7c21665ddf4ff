"""Trials, as index views into one store of recordings or of values computed from them."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._text import counted, listing
from ._membership import Membership
from ._ragged import Ragged, offsets_from, read_only, take_runs
from ._recordings import Recordings


class _Pooled(Ragged):
    """Rows that each pool some recordings of a shared store."""

    membership: Membership

    @property
    def blocks(self) -> NDArray[np.int64] | None:
        """Each trial's block, to pass as ``groups`` with precomputed features."""
        draw = self.membership.draw
        return None if draw is None else draw.blocks.copy()

    def __len__(self) -> int:
        return len(self.membership)

    def _take(self, rows: NDArray[np.intp]) -> Self:
        subset = copy.copy(self)
        subset.membership = self.membership.take(rows)
        return subset


class Trials(_Pooled):
    """Trials of gaze data, each a set of recordings; made by `make_trials`.

    A trial holds indices only, so overlapping trials cost next to no memory. An integer index
    gives that trial's `Recordings`; a mask, a slice or a list of indices gives a subset.

    Parameters
    ----------
    recordings : Recordings
        The store that all trials share.
    membership : Membership
        The indices of each trial's recordings.
    """

    def __init__(self, recordings: Recordings, membership: Membership) -> None:
        self.recordings = recordings
        self.membership = membership

    @property
    def metadata(self) -> pd.DataFrame:
        """The table with one row per recording of the store."""
        return self.recordings.metadata

    @property
    def durations_ms(self) -> NDArray[np.number]:
        """The recorded time in each trial."""
        return self.membership.total(self.recordings.durations_ms)

    def compact(self) -> Self:
        """Drop the recordings that no trial uses.

        Returns
        -------
        Trials
            The same trials over a smaller store.
        """
        used, membership = self.membership.compact(len(self.recordings))
        return type(self)(self.recordings[used], membership)

    def to_frame(self) -> pd.DataFrame:
        """Make a tidy table of the recordings in use, each once.

        Returns
        -------
        DataFrame
            As `Recordings.to_frame`.
        """
        return self.compact().recordings.to_frame()

    def __repr__(self) -> str:
        return f"<Trials: {counted(len(self), 'trial')} from {self.recordings!r}>"

    def _item(self, row: int) -> Recordings:
        return self.recordings[self.membership[row]]


class TrialValues(_Pooled):
    """Values computed once per recording, such as step lengths, and pooled by trial.

    An integer index gives that trial's values as one array; a mask, a slice or a list of
    indices gives a subset.

    Parameters
    ----------
    values : ndarray of shape (n_values,) or (n_values, n_columns)
        The values of all recordings, end to end.
    offsets : ndarray of shape (n_recordings + 1,)
        Recording ``i`` has the values from ``offsets[i]`` up to ``offsets[i + 1]``.
    membership : Membership
        The indices of each trial's recordings.
    metadata : DataFrame, optional
        One row per recording, for splitters and messages.
    names : sequence of str, default=()
        The names of the columns of two-dimensional values.
    """

    def __init__(
        self,
        values: ArrayLike,
        offsets: ArrayLike,
        membership: Membership,
        metadata: pd.DataFrame | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.values = read_only(values)
        self.offsets = read_only(offsets, np.int64)
        self.membership = membership
        self.metadata = metadata
        self.names = tuple(names)

    @property
    def sizes(self) -> NDArray[Any]:
        """The number of values in each trial."""
        return self.membership.total(np.diff(self.offsets))

    def compact(self) -> Self:
        """Drop the values of the recordings that no trial uses.

        Returns
        -------
        TrialValues
            The same trials over a smaller store.
        """
        used, membership = self.membership.compact(len(self.offsets) - 1)
        if membership is self.membership:
            return self
        return type(self)(
            take_runs(self.values, self.offsets, used),
            offsets_from(np.diff(self.offsets)[used]),
            membership,
            None if self.metadata is None else self.metadata.take(used).reset_index(drop=True),
            self.names,
        )

    def describe(self, trial: int) -> str:
        """Name a trial for a message.

        Parameters
        ----------
        trial : int
            Its index.

        Returns
        -------
        str
            The index, with the observer and the stimuli if they are known.
        """
        if self.metadata is None:
            return f"Trial {trial}"
        rows = self.metadata.take(self.membership[trial])
        observer, stimuli = rows["observer"].iloc[0], listing(rows["stimulus"], 3)
        return f"Trial {trial} (observer {observer}; stimuli {stimuli})"

    def __repr__(self) -> str:
        stored = counted(len(self.values), "stored value")
        return f"<TrialValues: {counted(len(self), 'trial')} over {stored}>"

    def _item(self, row: int) -> NDArray[Any]:
        return take_runs(self.values, self.offsets, self.membership[row])
