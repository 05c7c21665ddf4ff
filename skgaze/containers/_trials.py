"""Trials, as index views into recordings or their values, and the way from any X to them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._text import counted, listing
from ._ragged import Frozen, Handle, Ragged, offsets_from, ranges, read_only, take_runs
from ._recording import Recording
from ._recordings import Recordings


@dataclass(frozen=True, eq=False)
class Draw(Frozen):
    """How trials were drawn in disjoint blocks. The arrays have one entry per trial."""

    token: str  # Equal for draws from the same recordings in the same blocks.
    disjoint: str  # The metadata column that no two blocks share.
    blocks: NDArray[np.int64]
    cells: NDArray[np.int64]  # Equal for trials that were drawn from the same recordings.
    ids: NDArray[Any]  # Equal for trials of the very same recordings.
    target: str | None = None  # The metadata column that y holds, if not the observer.

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Select trials."""
        return replace(self, blocks=self.blocks[rows], cells=self.cells[rows], ids=self.ids[rows])


class Membership(Frozen):
    """Trial ``i`` pools the recordings ``indices[indptr[i]:indptr[i + 1]]``."""

    def __init__(
        self, indptr: NDArray[np.integer], indices: NDArray[np.integer], draw: Draw | None = None
    ) -> None:
        self.indptr = read_only(indptr, np.int64)
        self.indices = read_only(indices, np.int32)
        self.draw = draw

    @classmethod
    def one_each(cls, n_recordings: int) -> Self:
        """Make each recording a trial."""
        return cls(np.arange(n_recordings + 1), np.arange(n_recordings))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, trial: int) -> NDArray[np.int32]:
        return self.indices[self.indptr[trial] : self.indptr[trial + 1]]

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of recordings in each trial."""
        return np.diff(self.indptr)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Select trials."""
        indices = take_runs(self.indices, self.indptr, rows)
        return type(self)(
            offsets_from(self.sizes[rows]), indices, self.draw and self.draw.take(rows)
        )

    def compact(self, n_recordings: int) -> tuple[NDArray[np.intp], Self]:
        """Give the recordings in use, and the same trials as indices into those alone."""
        used = np.zeros(n_recordings, bool)
        used[self.indices] = True
        if used.all():
            return np.arange(n_recordings), self
        renumbered = (used.cumsum(dtype=np.int32) - 1)[self.indices]
        return np.flatnonzero(used), type(self)(self.indptr, renumbered, self.draw)

    def total(self, per_recording: NDArray[np.number]) -> NDArray[np.number]:
        """Sum one value, or one row of values, per recording over each trial."""
        return np.add.reduceat(per_recording[self.indices], self.indptr[:-1], axis=0)

    def shared(self, metadata: pd.DataFrame) -> pd.DataFrame:
        """Give each trial's row of metadata, with a missing value where its recordings differ."""
        starts = self.indptr[:-1]
        table = metadata.take(self.indices[starts]).reset_index(drop=True)
        for name, column in metadata.items():
            codes = pd.factorize(column)[0][self.indices]
            table[name] = table[name].where(
                np.minimum.reduceat(codes, starts) == np.maximum.reduceat(codes, starts)
            )
        return table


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


def as_recordings_or_trials(X: Any) -> Recordings | Trials:
    """Coerce X to gaze samples, keeping trials as trials."""
    X = _checked(X)
    if isinstance(X, Recordings | Trials):
        return X
    if isinstance(X, TrialValues):
        raise TypeError(
            "This step needs gaze samples, but got values computed from them. Put it before "
            "StepLengths or SaccadeFeatures in the pipeline."
        )
    if all(isinstance(item, Recordings) for item in X):
        indptr = offsets_from([len(item) for item in X])
        return Trials(Recordings.concat(X), Membership(indptr, np.arange(indptr[-1])))
    if all(isinstance(item, Recording) for item in X):
        return Recordings.concat(map(_single, X))
    return Recordings.from_arrays(X)


def as_trials(X: Any) -> Trials:
    """Coerce X to trials whose store holds only the recordings that they use."""
    X = as_recordings_or_trials(X)
    return X.compact() if isinstance(X, Trials) else Trials(X, Membership.one_each(len(X)))


def as_trial_values(X: Any, ndim: int = 1) -> TrialValues:
    """Coerce X to step lengths (``ndim=1``) or to rows of features (``ndim=2``) by trial."""
    X = _checked(X)
    wanted, source = (
        ("step lengths", "StepLengths") if ndim == 1 else ("rows of features", "SaccadeFeatures")
    )
    fix = f"Put {source} before it, or pass a list with one {ndim}-D array for each trial."
    if isinstance(X, Recordings | Trials):
        raise TypeError(f"This step needs {wanted}, but got gaze samples. {fix}")
    parts = [X.values] if isinstance(X, TrialValues) else [np.asarray(x, dtype=float) for x in X]
    for part in parts:
        if part.ndim != ndim:
            raise ValueError(f"This step needs {wanted}, but got shape {part.shape}. {fix}")
    if isinstance(X, TrialValues):
        return X
    offsets = offsets_from([len(part) for part in parts])
    return TrialValues(np.concatenate(parts), offsets, Membership.one_each(len(parts)))


def _checked(X: Any) -> Any:
    """Refuse what is no sequence of trials."""
    if isinstance(X, pd.DataFrame):
        raise TypeError(
            "X is a table, but this step needs one item per trial. Convert a tidy table of samples "
            "with skgaze.Recordings.from_frame(frame, ...), then draw trials with make_trials."
        )
    if isinstance(X, Recording):
        raise TypeError("X is a single Recording; pass a set of one, as in recordings[[0]].")
    if isinstance(X, str) or not hasattr(X, "__len__"):
        raise TypeError(
            f"X must be Recordings, Trials or a list of arrays; got {type(X).__name__}. "
            "Open files with skgaze.read."
        )
    if len(X) == 0:
        raise ValueError("X is empty; at least one trial is needed.")
    return unwrap_handles(X)


def unwrap_handles(X: Any) -> Any:
    """Take back the container that ``np.asarray`` turned into handles."""
    if isinstance(X, np.ndarray) and X.size and isinstance(X.flat[0], Handle):
        container = X.flat[0].container
        if any(handle.container is not container for handle in X.flat):
            raise ValueError("X mixes trials of several draws; draw them in one make_trials call.")
        return container[[handle.row for handle in X.flat]]
    return X


def _single(recording: Recording) -> Recordings:
    fields = dict(vars(recording))
    row = {"observer": "unknown", "stimulus": "all", "sampling_rate": fields.pop("sampling_rate")}
    return Recordings(offsets=[0, len(recording)], metadata=pd.DataFrame([row]), **fields)
