"""Recordings whose samples stay on disk, and the plans by which those are read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike, NDArray

from .._warnings import silenced
from ..containers import (
    Columns,
    Recording,
    Recordings,
    Screen,
    chunk_slices,
    end_to_end,
    offsets_from,
    read_only,
    renumbered,
    take_runs,
)


class Plan(ABC):
    """The way to the samples of some recordings: from which files, and with which changes.

    A plan is small. Selecting recordings gives a plan for those alone, and nothing is read until
    `read` is called, wherever the plan has been sent by then.
    """

    @abstractmethod
    def take(self, rows: NDArray[np.intp]) -> "Plan":
        """Select recordings."""

    @abstractmethod
    def read(self) -> Columns:
        """Give the samples, as `Recordings.sample_columns` does."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns that `read` is known to give."""


@dataclass(frozen=True, eq=False)
class Resident(Plan):
    """Recordings in memory that were joined to some on disk."""

    recordings: Recordings

    def take(self, rows: NDArray[np.intp]) -> Plan:
        return Resident(self.recordings[rows])

    def read(self) -> Columns:
        return self.recordings.sample_columns()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.recordings.sample_columns())


@dataclass(frozen=True, eq=False)
class Part:
    """A plan, with what its numbers mean."""

    plan: Plan
    unit: str
    screen: Screen | None
    label_names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Joined(Plan):
    """Recording ``i`` is number ``rows[i]`` of ``parts[owners[i]]``, in the common unit."""

    parts: tuple[Part, ...]
    owners: NDArray[np.intp]
    rows: NDArray[np.intp]
    unit: str
    label_names: tuple[str, ...]
    wanted: tuple[str, ...]  # A column that one part has is filled in for the others.

    def take(self, rows: NDArray[np.intp]) -> Plan:
        used, owners = np.unique(self.owners[rows], return_inverse=True)
        renumbered_rows, parts = np.empty(len(rows), np.intp), []
        order = np.argsort(owners, kind="stable")
        for owner, places in zip(used, np.split(order, np.bincount(owners).cumsum()), strict=False):
            part = self.parts[owner]
            parts.append(replace(part, plan=part.plan.take(self.rows[rows[places]])))
            renumbered_rows[places] = np.arange(len(places))
        return replace(self, parts=tuple(parts), owners=owners, rows=renumbered_rows)

    def read(self) -> Columns:
        runs = []
        for start, stop in pairwise(np.flatnonzero(np.diff(self.owners, prepend=-1, append=-1))):
            part = self.parts[self.owners[start]]
            columns = part.plan.take(self.rows[start:stop]).read()
            if part.screen is not None:
                positions = part.screen.convert(columns["positions"], part.unit, self.unit)
                columns["positions"] = positions
            runs.append(renumbered(columns, part.label_names, self.label_names))
        return end_to_end(runs, self.wanted)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.wanted


@dataclass(frozen=True, eq=False)
class Applied(Plan):
    """What a function makes of other recordings."""

    source: "StoredRecordings"
    function: Callable[..., Recordings]
    per_recording: tuple[NDArray[Any], ...]

    def take(self, rows: NDArray[np.intp]) -> "Applied":
        arguments = tuple(values[rows] for values in self.per_recording)
        return Applied(self.source[rows], self.function, arguments)

    def read(self) -> Columns:
        # The result may be far smaller than its source, as after resampling.
        chunks = (self.take(np.r_[rows]) for rows in chunk_slices(self.source.offsets))
        done = (self.function(c.source.load(), *c.per_recording) for c in chunks if len(c.source))
        return end_to_end([chunk.sample_columns() for chunk in done], self.columns)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.source._plan.columns


@dataclass(frozen=True, eq=False)
class Marked(Plan):
    """Recordings with ``kept``, which is held as one bit for each sample."""

    source: Plan
    bits: NDArray[np.uint8]
    bit_offsets: NDArray[np.int64]
    sizes: NDArray[np.int64]

    @staticmethod
    def pack(
        function: Callable[[Recordings], NDArray[np.bool_]], chunk: Recordings
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Mark a chunk, and give the bits with their offsets. Each recording starts a byte."""
        bits = [np.packbits(kept) for kept in np.split(function(chunk), chunk.offsets[1:-1])]
        return np.concatenate(bits), offsets_from((chunk.n_samples + 7) // 8)

    def take(self, rows: NDArray[np.intp]) -> Plan:
        bits, sizes = take_runs(self.bits, self.bit_offsets, rows), self.sizes[rows]
        return Marked(self.source.take(rows), bits, offsets_from((sizes + 7) // 8), sizes)

    def read(self) -> Columns:
        runs = zip(np.split(self.bits, self.bit_offsets[1:-1]), self.sizes, strict=False)
        flags = [np.unpackbits(run, count=size) for run, size in runs]
        kept = np.concatenate([self.bits[:0], *flags]).view(bool)
        return self.source.read() | {"kept": kept}

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.source.columns, "kept")


@dataclass(frozen=True, eq=False)
class Cut(Plan):
    """Recording ``i`` is ``sizes[i]`` samples from ``starts[i]`` of the source's ``rows[i]``."""

    source: Plan
    source_sizes: NDArray[np.int64]
    rows: NDArray[np.integer]
    starts: NDArray[np.integer]
    sizes: NDArray[np.integer]

    def take(self, rows: NDArray[np.intp]) -> Plan:
        used, renumbered_rows = np.unique(self.rows[rows], return_inverse=True)
        source, sizes = self.source.take(used.astype(np.intp)), self.source_sizes[used]
        return Cut(source, sizes, renumbered_rows, self.starts[rows], self.sizes[rows])

    def read(self) -> Columns:
        # Short spans may come from many long recordings, so those are read a few at a time.
        offsets, spans = offsets_from(self.source_sizes), {}
        for chunk in chunk_slices(offsets):
            chosen = np.flatnonzero((chunk.start <= self.rows) & (self.rows < chunk.stop))
            if len(chosen):
                columns = self.source.take(np.r_[chunk]).read()
                firsts = offsets[self.rows[chosen]] - offsets[chunk.start] + self.starts[chosen]
                for span, first in zip(chosen.tolist(), firsts.tolist(), strict=True):
                    samples = slice(first, first + self.sizes[span])
                    spans[span] = {name: values[samples].copy() for name, values in columns.items()}
        return end_to_end([spans[span] for span in range(len(spans))], self.columns)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.source.columns


def _loaded(name: str) -> Any:
    doc = f"All of ``{name}``, read from disk each time that it is asked for."
    return property(lambda stored: getattr(stored.load(), name), doc=doc)


class StoredRecordings(Recordings):
    r"""Recordings whose samples stay on disk, as from ``skgaze.read(path, store=folder)``.

    It serves wherever `Recordings` do. Only the metadata is in memory: steps read a chunk of
    samples at a time, and subsets and pickles refer to the store. Asking for ``positions``,
    ``time`` or ``to_frame()`` reads every sample, so take a subset first.

    Parameters
    ----------
    plan : Plan
        How to get the samples. `skgaze.read` makes it.
    offsets : ndarray of shape (n_recordings + 1,)
        Recording ``i`` is the samples from ``offsets[i]`` up to ``offsets[i + 1]``.
    metadata : DataFrame
        One row per recording.
    unit : {"px", "deg", "normalized"}
        The unit of the positions.
    screen : Screen or None
        The display.
    label_names : tuple of str
        See `Recording`.

    See Also
    --------
    Recordings.map_chunks : Compute something of your own, a chunk at a time.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import skgaze as sg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "ada.csv")
    ...     _ = file.write_text("time,x,y\n0,1,2\n4,1,3\n")
    ...     stored = sg.read(file, store=pathlib.Path(folder, "store"))
    ...     print(stored, stored.load(), sep="\n")
    <StoredRecordings: 1 recording of 1 observer, 2 samples in px>
    <Recordings: 1 recording of 1 observer, 2 samples in px>
    """

    _on_disk = True

    positions = _loaded("positions")
    time = _loaded("time")
    kept = _loaded("kept")
    breaks = _loaded("breaks")
    label_codes = _loaded("label_codes")

    def __init__(
        self,
        plan: Plan,
        offsets: ArrayLike,
        metadata: pd.DataFrame,
        unit: str,
        screen: Screen | None,
        label_names: tuple[str, ...],
    ) -> None:
        self._plan = plan
        self.offsets = read_only(offsets, np.int64)
        self._describe(metadata, unit, screen, label_names)

    def load(self) -> Recordings:
        samples: dict[str, Any] = self._plan.read()
        return Recordings(offsets=self.offsets, **self._description(), **samples)

    def sample_columns(self) -> dict[str, Any]:
        return self.load().sample_columns()

    def to_frame(self) -> pd.DataFrame:
        return self.load().to_frame()

    def replace(self, **changes: Any) -> Self:
        if not changes.keys() <= self._description().keys():  # New samples are in memory already.
            return cast(Self, self.load().replace(**changes))
        return type(self)(self._plan, self.offsets, **self._description() | changes)

    def to_unit(self, unit: str) -> Self:
        if unit == self.unit:
            return self
        _without_samples(self).to_unit(unit)  # It fails now if it would fail later.
        return self.apply(partial(Recordings.to_unit, unit=unit)).replace(unit=unit)

    def _run(self, work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterable[Any]:
        return _on_workers(work, tasks)

    def apply(
        self,
        function: Callable[..., Recordings],
        *per_recording: NDArray[Any],
        reshapes: bool = False,
    ) -> Self:
        plan = Applied(self, function, per_recording)
        if not reshapes:
            return type(self)(plan, self.offsets, **self._description())
        results = self.map_chunks(partial(_outline, function), *per_recording)
        sizes, outlines = zip(*results, strict=True)
        description = Recordings.concat(outlines)._description()
        return type(self)(plan, offsets_from(np.concatenate(sizes)), **description)

    def mark(self, function: Callable[[Recordings], NDArray[np.bool_]]) -> Self:
        bits, offsets = self.collect(partial(Marked.pack, function))
        plan = Marked(self._plan, bits, offsets, self.n_samples)
        return type(self)(plan, self.offsets, **self._description())

    def cut(
        self, rows: NDArray[np.integer], starts: NDArray[np.integer], sizes: NDArray[np.integer]
    ) -> Self:
        self._check_spans(rows, starts, sizes)
        plan = Cut(self._plan, self.n_samples, rows, starts, sizes)
        return self._with_rows(plan, sizes, rows)

    def glimpse(self) -> bytes:
        some = self[:: max(1, len(self) // 2)]
        with silenced():  # Whoever uses the samples will hear of them.
            return b"".join(some.map_chunks(Recordings.glimpse))

    def __iter__(self) -> Iterator[Recording]:
        for rows in chunk_slices(self.offsets):
            yield from self[rows].load()

    def _item(self, row: int) -> Recording:
        return self._take(np.array([row])).load()[0]

    def _slice(self, rows: slice) -> Self:
        return self._take(np.arange(rows.start, rows.stop))

    def _take(self, rows: NDArray[np.intp]) -> Self:
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        return self._with_rows(self._plan.take(rows), sizes, rows)

    @classmethod
    def _concat(cls, parts: Sequence[Recordings]) -> Self:
        joined = Recordings.concat(map(_without_samples, parts))
        plans = [
            Part(getattr(p, "_plan", None) or Resident(p), p.unit, p.screen, p.label_names)
            for p in parts
        ]
        owners = np.arange(len(parts)).repeat(list(map(len, parts)))
        rows = np.concatenate([np.arange(len(part)) for part in parts])
        wanted = tuple(sorted({name for part in plans for name in part.plan.columns}))
        plan = Joined(tuple(plans), owners, rows, joined.unit, joined.label_names, wanted)
        offsets = offsets_from(np.concatenate([part.n_samples for part in parts]))
        return cls(plan, offsets, **joined._description())

    def _with_rows(self, plan: Plan, sizes: NDArray[Any], rows: NDArray[Any]) -> Self:
        description = self._description() | {"metadata": self._metadata.take(rows)}
        return type(self)(plan, offsets_from(sizes), **description)


def _without_samples(recordings: Recordings) -> Recordings:
    offsets = np.zeros_like(recordings.offsets)
    return Recordings(np.empty((0, 2)), np.empty(0), offsets, **recordings._description())


def _outline(
    function: Callable[..., Recordings], chunk: Recordings, *more: Any
) -> tuple[NDArray[np.int64], Recordings]:
    changed = function(chunk, *more)
    return changed.n_samples, _without_samples(changed)


def _on_workers(work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterable[Any]:
    """Do as `itertools.starmap` does, on the workers."""
    # joblib's Dask backend would put a large argument on one worker, to be lost with that worker.
    calls = (partial(work, *task) for task in tasks)
    backend = get_active_backend()[0]
    if _is_dask_client(backend):
        # joblib would read the samples here whenever the cluster is down to one thread.
        options = backend.submit_kwargs | {"pure": False}
        futures = [backend.client.submit(call, **options) for call in calls]
        return (future.result() for future in futures)
    form = "generator" if backend.supports_return_generator else "list"
    return Parallel(batch_size=1, return_as=form)(delayed(call)() for call in calls)


def _is_dask_client(backend: Any) -> bool:
    if type(backend).__name__ != "DaskDistributedBackend":
        return False
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return True
    return False
