"""Which recordings make up each trial."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ._ragged import Frozen, offsets_from, read_only, take_runs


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

    def pools(self, n_recordings: int) -> NDArray[np.int32]:
        """Label the recordings so that those which trials link together share a label."""
        firsts = self.indices[self.indptr[:-1].repeat(self.sizes)]
        links = (np.ones(len(firsts), bool), (firsts, self.indices))
        return connected_components(coo_array(links, shape=(n_recordings, n_recordings)))[1]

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
