"""Trials, as index views into one store of recordings or of values computed from them."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._text import counted, listing
from ._membership import Membership
from ._ragged import Ragged, offsets_from, ranges, read_only, take_runs
from ._recordings import Recordings


class _Pooled(Ragged):
    """Rows that each pool some of the same recordings."""

    membership: Membership

    @property
    def trial_metadata(self) -> pd.DataFrame:
        """One row per trial: what its recordings agree on, and missing values where they differ."""
        metadata = getattr(self, "metadata", None)
        if metadata is None:
            raise ValueError("These trials were made from plain arrays, and have no metadata.")
        return self.membership.shared(metadata)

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
        The recordings that all trials share.
    membership : Membership
        The indices of each trial's recordings.

    See Also
    --------
    make_trials : Draw trials from recordings.
    DisjointKFold : Split trials so that no recording is on both sides.
    TrialValues : What a step computes from trials.
    """

    def __init__(self, recordings: Recordings, membership: Membership) -> None:
        self.recordings = recordings
        self.membership = membership

    @property
    def metadata(self) -> pd.DataFrame:
        """The table with one row per recording."""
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

    Attributes
    ----------
    copies : tuple of (values, offsets)
        The same for degraded copies of the recordings, which `SaccadeFeatures` adds in training.
        Subsets keep them, and `compact` does not.

    See Also
    --------
    StepLengths : Gives the lengths of each trial's steps.
    SaccadeFeatures : Gives a row of features for each saccade.
    """

    copies: tuple[tuple[NDArray[Any], NDArray[Any]], ...] = ()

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

    def to_frame(self) -> pd.DataFrame:
        """Make a tidy table with one row for each value of each trial.

        A recording that is in several trials gives its rows to each.

        Returns
        -------
        DataFrame
            ``trial``, the metadata of the value's recording, and then the columns in `names`, or
            ``value`` for one-dimensional values. A column of metadata whose name is taken gets
            the prefix ``recording_``.

        Examples
        --------
        >>> from skgaze import StepLengths
        >>> steps = StepLengths().transform([[[0, 0], [3, 4], [3, 6]], [[0, 0], [1, 0]]])
        >>> steps.to_frame()[["trial", "stimulus", "value"]]
           trial  stimulus  value
        0      0         0    5.0
        1      0         0    2.0
        2      1         1    1.0
        """
        recordings = self.membership.indices
        sizes = np.diff(self.offsets)[recordings]
        unnamed = (
            ["value"] if self.values.ndim == 1 else [f"x{i}" for i in range(self.values.shape[1])]
        )
        rows = self.values[ranges(self.offsets[recordings], sizes)]
        values = pd.DataFrame(rows, columns=list(self.names) or unnamed)
        trial = np.arange(len(self)).repeat(self.membership.sizes).repeat(sizes)
        parts = [pd.DataFrame({"trial": trial}), values]
        if self.metadata is not None:
            taken = {name: f"recording_{name}" for name in ("trial", *values)}
            metadata = self.metadata.take(recordings.repeat(sizes)).rename(columns=taken)
            parts.insert(1, metadata.reset_index(drop=True))
        return pd.concat(parts, axis=1)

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
