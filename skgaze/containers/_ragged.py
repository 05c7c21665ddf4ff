"""Rows that differ in length: how scikit-learn indexes them, and how to chunk and join them."""

import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, starmap
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._warnings import warn

SAMPLES_PER_CHUNK = 2**20  # 25 MB, and a few times that in a step's temporaries.
# The allocator keeps smaller blocks for itself when they are freed, which would double the peak.
_BYTES_GIVEN_BACK = 2**26

Runs = tuple[NDArray[Any], NDArray[Any]]

Columns = dict[str, NDArray[Any]]

_BLANKS = {"kept": np.True_, "breaks": np.False_, "label_codes": np.int8(-1)}


def read_only(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """View values as a contiguous array that cannot be written to."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def offsets_from(sizes: ArrayLike) -> NDArray[np.int64]:
    """Give the boundaries of consecutive runs of these sizes."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Concatenate ``arange(start, start + size)`` for each pair."""
    offsets = offsets_from(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def take_runs(values: NDArray[Any], offsets: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Concatenate the chosen runs of a flat array."""
    bounds = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
    return np.concatenate([values[:0], *(values[start:stop] for start, stop in bounds)])


def in_row_order(values: Any) -> NDArray[Any]:
    """Give one value per row as an array, undoing any sorting of the table that it came from."""
    if isinstance(values, pd.Series) and set(values.index) == set(range(len(values))):
        values = values.sort_index()
    return np.asarray(values)


def smallest_codes(codes: ArrayLike, n_names: int) -> NDArray[np.integer]:
    """Store indices into a list of names, or -1, in the smallest type that holds them."""
    return np.asarray(codes).astype(np.min_scalar_type(-n_names - 1))


class Frozen:
    """An object whose arrays are read-only, after unpickling too."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self.__dict__[name] = read_only(value) if isinstance(value, np.ndarray) else value

    def __sizeof__(self) -> int:
        # Dask reads this to decide that an argument is sent once, and not with each task.
        return sum(
            part.nbytes if isinstance(part, np.ndarray) else sys.getsizeof(part)
            for part in vars(self).values()
        )


class Handle:
    """One row of a container, small enough to stand in an object array."""

    __slots__ = ("container", "row")

    def __init__(self, container: "Ragged", row: int) -> None:
        self.container = container
        self.row = row


class Ragged(Frozen, ABC):
    """A column of items of varying length, indexed like an array of shape ``(n, 1)``."""

    ndim = 2

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _item(self, row: int) -> Any: ...

    @abstractmethod
    def _take(self, rows: NDArray[np.intp]) -> Self: ...

    @property
    def shape(self) -> tuple[int, int]:
        """One row for each item, and one column."""
        return len(self), 1

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            key, *columns = key
            if columns not in ([], [Ellipsis], [slice(None)]):
                raise IndexError(f"{type(self).__name__} is indexed by rows only.")
        if isinstance(key, int | np.integer):
            return self._item(range(len(self))[key])
        if isinstance(key, pd.Series) and pd.api.types.is_bool_dtype(key):
            key = in_row_order(key.fillna(False).astype(bool))
        elif not isinstance(key, slice):
            key = np.asarray(key) if np.size(key) else np.empty(0, np.intp)
        return self._take(np.arange(len(self))[key])

    def __iter__(self) -> Iterator[Any]:
        return map(self._item, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # Without handles, scikit-learn's validation would copy every trial's samples.
        if dtype is not None and np.dtype(dtype) != object:
            raise TypeError(
                f"{type(self).__name__} is not a table of numbers. Put a step that gives "
                "features, such as GPDFitter or StepQuantiles, before this estimator."
            )
        # Only the caller tells this misuse of the handles from a proper use.
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
        if "permutation_importance" in islice(callers, 4):
            warn(
                "no_columns",
                f"{type(self).__name__} has no columns, so permutation_importance shuffles whole "
                "trials and its one number says nothing about features. Use "
                "skgaze.evaluation.feature_importance.",
            )
        handles = np.empty(self.shape, dtype=object)
        handles[:, 0] = [Handle(self, row) for row in range(len(self))]
        return handles


def chunk_slices(offsets: NDArray[np.int64]) -> list[slice]:
    """Divide recordings into consecutive chunks. One that is too long is a chunk by itself."""
    bounds, n_recordings = [0], len(offsets) - 1
    while bounds[-1] < n_recordings:
        limit = offsets[bounds[-1]] + SAMPLES_PER_CHUNK
        bounds.append(max(bounds[-1] + 1, int(np.searchsorted(offsets, limit, side="right")) - 1))
    return list(starmap(slice, pairwise(bounds))) or [slice(0, 0)]


def join_runs(parts: Iterable[Runs]) -> Runs:
    """Put pairs of values and offsets end to end, in little more memory than the result takes."""
    blocks: list[Runs] = []
    pending, n_bytes = [], 0
    for part in parts:
        pending.append(part)
        n_bytes += part[0].nbytes
        if n_bytes >= _BYTES_GIVEN_BACK:
            blocks.append(_drain(pending))
            n_bytes = 0
    blocks += pending
    return _drain(blocks)


def _drain(parts: list[Runs]) -> Runs:
    """Join the parts, emptying the list to free them on the way."""
    if len(parts) == 1:
        return parts.pop()
    offsets = offsets_from(np.concatenate([np.diff(bounds) for _, bounds in parts]))
    dtype = np.result_type(*{values.dtype for values, _ in parts})
    stop = offsets[-1]
    joined = np.empty((stop, *parts[0][0].shape[1:]), dtype)
    while parts:
        values = parts.pop()[0]
        joined[stop - len(values) : stop] = values
        stop -= len(values)
    return joined, offsets


def renumbered(columns: Columns, names: tuple[str, ...], all_names: tuple[str, ...]) -> Columns:
    """Let the codes of the labels, if there are any, count in `all_names`."""
    if "label_codes" not in columns or names == all_names:
        return columns
    codes = smallest_codes([*map(all_names.index, names), -1], len(all_names))
    return columns | {"label_codes": codes[columns["label_codes"]]}


def end_to_end(parts: list[Columns], wanted: tuple[str, ...] = ()) -> Columns:
    """Join columns, filling in those that a part lacks."""
    parts = [part for part in parts if part] or [
        {"positions": np.empty((0, 2)), "time": np.empty(0)}
    ]
    joined = {}
    for name in set(wanted).union(*parts):
        values = [
            part[name] if name in part else np.full(len(part["time"]), _BLANKS[name])
            for part in parts
        ]
        joined[name] = values[0] if len(values) == 1 else np.concatenate(values)
    return joined
