"""Many recordings in flat arrays."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import starmap
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._text import counted
from .._warnings import Note, added_up, held, release, warn
from ._clock import checked_rates
from ._frame import flat_arrays, lost_on_both_axes
from ._query import matching_rows
from ._ragged import (
    Ragged,
    chunk_slices,
    end_to_end,
    join_runs,
    offsets_from,
    ranges,
    read_only,
    renumbered,
    take_runs,
)
from ._recording import Recording
from ._screen import Screen, check_unit, describe_screen

_SAMPLE_COLUMNS = ("positions", "time", "kept", "breaks", "label_codes")


class Recordings(Ragged):
    """Gaze recordings: the samples in flat read-only arrays, and a table of metadata.

    Build one with `from_frame`, `from_arrays` or `skgaze.read`. It is a valid ``X``, with one
    recording to a trial. An integer index gives a `Recording`; a mask, a slice or a list of
    indices gives a subset. The constructor takes arrays that are already clean, without a copy.

    Parameters
    ----------
    positions : ndarray of shape (n_samples, 2)
        Gaze positions; both are NaN where the sample is lost.
    time : ndarray of shape (n_samples,) or None
        Milliseconds, in order within each recording. None derives them from the rates.
    offsets : ndarray of shape (n_recordings + 1,)
        Recording ``i`` is the samples from ``offsets[i]`` up to ``offsets[i + 1]``.
    metadata : DataFrame
        One row per recording, with at least ``observer``, ``stimulus`` and ``sampling_rate``.
    unit : {"px", "deg", "normalized"}, default="px"
        The unit of the positions.
    screen : Screen, optional
        The display.
    kept, breaks, label_codes : ndarray of shape (n_samples,), optional
        See `Recording`.
    label_names : tuple of str, default=()
        See `Recording`.

    See Also
    --------
    read : Read recordings from a tracker's files.
    StoredRecordings : Recordings whose samples stay on disk.
    make_trials : Pool recordings into trials.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze import Recordings
    >>> frame = pd.DataFrame({"observer": list("aaabbb"), "stimulus": "beach",
    ...                       "t": [0, 4, 8, 0, 2, 4], "x": range(6), "y": 300})
    >>> Recordings.from_frame(frame, time="t").metadata
      observer stimulus  sampling_rate
    0        a    beach          250.0
    1        b    beach          500.0
    """

    _on_disk = False

    def __init__(
        self,
        positions: ArrayLike,
        time: ArrayLike | None,
        offsets: ArrayLike,
        metadata: pd.DataFrame,
        *,
        unit: str = "px",
        screen: Screen | None = None,
        kept: ArrayLike | None = None,
        breaks: ArrayLike | None = None,
        label_codes: ArrayLike | None = None,
        label_names: tuple[str, ...] = (),
    ) -> None:
        self._describe(metadata, unit, screen, label_names)
        self.positions = read_only(positions, np.float64)
        self.offsets = read_only(offsets, np.int64)
        if time is None:
            sizes = self.n_samples
            time = ranges(np.zeros_like(sizes), sizes) * (1000 / self.sampling_rates).repeat(sizes)
        self.time = read_only(time, np.float64)
        self.kept = None if kept is None else read_only(kept, np.bool_)
        self.breaks = None if breaks is None else read_only(breaks, np.bool_)
        self.label_codes = None if label_codes is None else read_only(label_codes)

    def _describe(
        self, metadata: pd.DataFrame, unit: str, screen: Screen | None, label_names: tuple[str, ...]
    ) -> None:
        check_unit(unit)
        if screen is not None and not isinstance(screen, Screen):
            raise TypeError(f"screen must be a skgaze.Screen or None; got {screen!r}.")
        self.sampling_rates = read_only(metadata["sampling_rate"].to_numpy(float, copy=True))
        self.unit = unit
        self.screen = screen
        self.label_names = label_names
        self._metadata = metadata.reset_index(drop=True)

    def _description(self) -> dict[str, Any]:
        setup = {"unit": self.unit, "screen": self.screen, "label_names": self.label_names}
        return setup | {"metadata": self._metadata}

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        x: Hashable = "x",
        y: Hashable = "y",
        time: Hashable | None = None,
        observer: Hashable | None = "observer",
        stimulus: Hashable | None = "stimulus",
        session: Hashable | None = None,
        label: Hashable | None = None,
        segment: Hashable | None = None,
        metadata: str | Sequence[Hashable] = (),
        unit: str = "px",
        screen: Screen | None = None,
        sampling_rate: float | str | None = None,
        time_unit: str | None = None,
    ) -> Self:
        """Build recordings from a tidy table with one row per sample.

        Rows that agree in observer, stimulus, session and metadata form one recording, in time
        order. A faulty clock is mended as in `skgaze.read`, with a warning. `time`, `session`,
        `label` and `segment` default to the column of that very name, if there is one.

        Parameters
        ----------
        frame : DataFrame
            The samples. It is not modified.
        x, y : str, default="x", "y"
            The columns of the position. A sample is lost where either is not finite.
        time : str, optional
            The column of the timestamps.
        observer, stimulus : str or None, default="observer", "stimulus"
            The columns that say who looked at what. None stands for a single one. A table with
            no other columns than those named here, such as a probe's, needs neither.
        session : str, optional
            The column that names the sitting.
        label : str, optional
            The column of event labels, for the ``"labels"`` detector.
        segment : str, optional
            A column whose changes no step may cross, such as the eye in use.
        metadata : str or list of str, default=()
            Further columns that describe a recording.
        unit : {"px", "deg", "normalized"}, default="px"
            The unit of the positions.
        screen : Screen, optional
            The display.
        sampling_rate : float or str, optional
            The rate, from 0.5 to 20,000 Hz, or its column. By default it is estimated for each
            recording. Where the timestamps differ from it by over 10%, they win, with a warning.
        time_unit : {"s", "ms", "us", "ns", "ticks"}, optional
            The unit of the timestamps. By default it is ms, unless `sampling_rate` shows that they
            have another unit, or count samples.

        Returns
        -------
        Recordings
            In order of first appearance.
        """
        roles = {"x": x, "y": y, "observer": observer, "stimulus": stimulus}
        roles |= {"time": time, "session": session, "label": label, "segment": segment}
        arrays = flat_arrays(frame, roles, metadata, sampling_rate, time_unit)
        gaze = cls(**arrays, unit=unit, screen=screen)
        if arrays["time"] is None:
            return gaze._unpadded((len(gaze) + 1) // 2) if len(gaze) > 1 else gaze
        # Timed trials of one length are common, so it takes more of them to prove padding.
        return gaze._unpadded(len(gaze) // 2 + 1) if len(gaze) > 2 else gaze

    @classmethod
    def from_arrays(
        cls,
        arrays: Iterable[ArrayLike],
        *,
        metadata: pd.DataFrame | None = None,
        unit: str = "px",
        screen: Screen | None = None,
        sampling_rate: float | None = None,
    ) -> Self:
        """Build recordings from evenly sampled positions.

        Parameters
        ----------
        arrays : list of array-like of shape (n, 2)
            The positions of each recording. NaN at the ends are padding, and are left out with a
            warning, in a 3-D array, or if the arrays have one length and half of them end so.
        metadata : DataFrame, optional
            One row per recording. Without a ``stimulus`` column each has a stimulus of its own.
        unit : {"px", "deg", "normalized"}, default="px"
            The unit of the positions.
        screen : Screen, optional
            The display.
        sampling_rate : float, optional
            The rate in Hz.

        Returns
        -------
        Recordings
            In the order given.
        """
        parts = [np.asarray(array, dtype=float) for array in arrays]
        for row, part in enumerate(parts):
            if part.ndim != 2 or part.shape[1] != 2:
                raise ValueError(
                    f"Recording {row} has shape {part.shape}. Pass a list with one (n, 2) array "
                    "of positions for each recording."
                )
        table = pd.DataFrame(
            {"observer": "unknown", "stimulus": range(len(parts)), "sampling_rate": np.nan}
        )
        if metadata is not None:
            if len(metadata) != len(parts):
                raise ValueError(f"metadata has {len(metadata)} rows for {len(parts)} recordings.")
            table[list(metadata)] = metadata.reset_index(drop=True)
        offsets = offsets_from([len(part) for part in parts])
        if sampling_rate is not None:
            table["sampling_rate"] = sampling_rate
        table["sampling_rate"] = checked_rates(table["sampling_rate"])
        positions = lost_on_both_axes(np.concatenate([np.empty((0, 2)), *parts]))
        gaze = cls(positions, None, offsets, table, unit=unit, screen=screen)
        if getattr(arrays, "ndim", None) == 3:
            return gaze._unpadded(1)
        return gaze._unpadded((len(gaze) + 1) // 2) if len(gaze) > 1 else gaze

    def _unpadded(self, fewest: int) -> Any:
        """Cut off the NaN that fill recordings up to one length, if at least `fewest` end so."""
        sizes, x = self.n_samples, self.positions[:, 0]
        if not len(x) or np.ptp(sizes):
            return self
        # A recording with no position at all keeps its length, and is reported as lost.
        padding = np.isnan(x).reshape(len(self), -1)[:, ::-1].argmin(axis=1)
        if np.count_nonzero(padding) < fewest:
            return self
        warn(
            "padding",
            "The recordings have one length, and the NaN at their ends are taken as padding, not "
            "as lost samples. They are left out.",
        )
        return self.cut(np.arange(len(self)), np.zeros_like(sizes), sizes - padding)

    @classmethod
    def concat(cls, parts: Iterable["Recordings"]) -> "Recordings":
        """Join sets of recordings, converting them if their units or screens differ.

        Parameters
        ----------
        parts : list of Recordings
            Sets on one screen are joined in pixels, and other mixtures in degrees. A mixture
            that lacks the geometry for this is refused.

        Returns
        -------
        Recordings
            All recordings, in the order given.
        """
        parts = list(parts)
        kind = next((type(part) for part in parts if part._on_disk), Recordings)
        return kind._concat(parts)

    @classmethod
    def _concat(cls, parts: Sequence["Recordings"]) -> "Recordings":
        parts = _in_one_unit(parts)
        if len(parts) == 1:
            return parts[0]
        names = tuple(dict.fromkeys(name for part in parts for name in part.label_names))
        return parts[0].replace(
            offsets=offsets_from(np.concatenate([part.n_samples for part in parts])),
            metadata=pd.concat([part.metadata for part in parts]),
            screen=parts[0].screen if len({part.screen for part in parts}) == 1 else None,
            label_names=names,
            **end_to_end([renumbered(p.sample_columns(), p.label_names, names) for p in parts]),
        )

    @property
    def metadata(self) -> pd.DataFrame:
        """A copy of the table with one row per recording."""
        return self._metadata.copy()

    @property
    def n_samples(self) -> NDArray[np.int64]:
        """The number of samples in each recording, lost ones included."""
        return np.diff(self.offsets)

    @property
    def durations_ms(self) -> NDArray[np.float64]:
        """The recorded time of each recording, without its gaps; NaN if the rate is unknown."""
        return self.n_samples * 1000 / self.sampling_rates

    def query(self, expression: str) -> Self:
        """Select the recordings whose metadata satisfies a condition.

        Parameters
        ----------
        expression : str
            A condition in the syntax of `pandas.DataFrame.query`, such as ``"observer != 'a'"``.
            A column of numbers may be compared with text, so ``"session == '1'"`` works whether
            the recordings came from `skgaze.read` or from a table of integers.

        Returns
        -------
        Recordings
            The matching recordings.
        """
        return self._take(matching_rows(self.metadata, expression))

    def replace(self, **changes: Any) -> Self:
        """Make a copy with other constructor arguments, sharing the unchanged arrays.

        Parameters
        ----------
        **changes : dict
            Such as ``screen=`` or ``metadata=``. In ``positions=``, a sample is lost unless both
            of its coordinates are finite.

        Returns
        -------
        Recordings
            The changed copy.
        """
        if "positions" in changes:
            changes["positions"] = lost_on_both_axes(np.asarray(changes["positions"], np.float64))
        arguments = {"offsets": self.offsets, **self._description(), **self.sample_columns()}
        return type(self)(**arguments | changes)

    def to_unit(self, unit: str) -> Self:
        """Convert the positions, by the screen's geometry.

        Parameters
        ----------
        unit : {"px", "deg", "normalized"}
            The wanted unit.

        Returns
        -------
        Recordings
            The converted recordings.
        """
        if unit == self.unit:
            return self
        if self.screen is None:
            raise ValueError(f"Converting {self.unit} to {unit} needs a screen. Set screen=.")
        return self.replace(
            positions=self.screen.convert(self.positions, self.unit, unit), unit=unit
        )

    def to_frame(self) -> pd.DataFrame:
        """Make a tidy table with one row per sample.

        Returns
        -------
        DataFrame
            ``observer``, ``stimulus``, other metadata but the rate, ``time`` in ms, ``x`` and
            ``y`` (NaN where lost), and, where the data has them, ``label``, ``segment`` and
            ``kept``.
        """
        rows = np.arange(len(self)).repeat(self.n_samples)
        frame = self._metadata.drop(columns="sampling_rate").take(rows).reset_index(drop=True)
        frame = frame.assign(time=self.time, x=self.positions[:, 0], y=self.positions[:, 1])
        if self.label_codes is not None:
            frame["label"] = pd.Categorical.from_codes(self.label_codes.copy(), self.label_names)
        if self.breaks is not None:
            frame["segment"] = self.breaks.cumsum()
        if self.kept is not None:
            frame["kept"] = self.kept
        return frame

    def load(self) -> "Recordings":
        """Bring the samples into memory, if they are on disk.

        Returns
        -------
        Recordings
            The same recordings, in memory.
        """
        return self

    def map_chunks(self, function: Callable[..., Any], *per_recording: NDArray[Any]) -> list[Any]:
        """Call a function on consecutive chunks of whole recordings, about a million samples each.

        Recordings on disk go through joblib, so under `joblib.parallel_config` each worker reads
        its own chunks. A warning that several chunks give is given once.

        Parameters
        ----------
        function : callable
            It takes a chunk, as `Recordings` in memory, and returns something small.
        *per_recording : ndarray of shape (n_recordings, ...)
            Further arguments, of which the function gets the chunk's rows.

        Returns
        -------
        list
            One result for each chunk, in order. There is at least one.

        Examples
        --------
        >>> import numpy as np
        >>> from skgaze import Recordings
        >>> recordings = Recordings.from_arrays([[[0, 0], [np.nan, 1]], [[2, 2]]])
        >>> int(sum(recordings.map_chunks(lambda chunk: np.isnan(chunk.positions[:, 0]).sum())))
        1
        """
        return list(self._results(function, per_recording))

    def _results(
        self, function: Callable[..., Any], per_recording: Sequence[NDArray[Any]]
    ) -> Iterator[Any]:
        chunks = chunk_slices(self.offsets)
        if len(chunks) == 1 and not self._on_disk:
            yield function(self, *per_recording)
            return
        tasks = ((function, self._slice(c), *(each[c] for each in per_recording)) for c in chunks)
        all_notes = []
        for result, notes in self._run(_work, tasks):
            all_notes += notes
            yield result
        release(added_up(all_notes))

    def _run(self, work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterable[Any]:
        return starmap(work, tasks)

    def collect(
        self, function: Callable[..., Any], *per_recording: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Compute any number of values for each recording, as `map_chunks` does, and join them.

        Parameters
        ----------
        function : callable
            It takes a chunk, and returns that chunk's values and offsets.
        *per_recording : ndarray of shape (n_recordings, ...)
            Further arguments, of which the function gets the chunk's rows.

        Returns
        -------
        values : ndarray of shape (n_values, ...)
            The values of all recordings, end to end.
        offsets : ndarray of shape (n_recordings + 1,)
            Recording ``i`` has the values from ``offsets[i]`` up to ``offsets[i + 1]``.
        """
        return join_runs(self._results(function, per_recording))

    def apply(
        self,
        function: Callable[..., "Recordings"],
        *per_recording: NDArray[Any],
        reshapes: bool = False,
    ) -> "Recordings":
        """Change the samples: at once in memory, and whenever they are read if they are on disk.

        Parameters
        ----------
        function : callable
            It maps `Recordings` in memory to as many `Recordings`. What it makes of one must
            depend neither on the others nor on when it is called.
        *per_recording : ndarray of shape (n_recordings, ...)
            Further arguments, such as seeds, of which the function gets the matching rows.
        reshapes : bool, default=False
            Whether the function changes the numbers of samples, the metadata, the unit or the
            screen. On disk it is then run once at the start, to learn them.

        Returns
        -------
        Recordings
            The changed recordings, on disk if these are.
        """
        return function(self, *per_recording)

    def mark(self, function: Callable[["Recordings"], NDArray[np.bool_]]) -> "Recordings":
        """Compute ``kept`` now, in chunks. Recordings on disk hold it as one bit for each sample.

        Parameters
        ----------
        function : callable
            It takes a chunk, and returns one boolean for each of its samples.

        Returns
        -------
        Recordings
            The marked recordings, on disk if these are.
        """
        masks = self.map_chunks(function)
        return self.replace(kept=masks[0] if len(masks) == 1 else np.concatenate(masks))

    def cut(
        self, rows: NDArray[np.integer], starts: NDArray[np.integer], sizes: NDArray[np.integer]
    ) -> "Recordings":
        """Make a recording of each span of samples.

        Parameters
        ----------
        rows, starts, sizes : ndarray of shape (n_spans,)
            Each span's recording, its first sample within that recording, and its length.

        Returns
        -------
        Recordings
            The spans, with the metadata of their recordings; on disk if these are.
        """
        self._check_spans(rows, starts, sizes)
        samples = ranges(self.offsets[rows] + starts, sizes)
        return self._subset(rows, sizes, lambda values: values[samples])

    def _check_spans(self, rows: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any]) -> None:
        if ((starts < 0) | (sizes < 0) | (starts + sizes > self.n_samples[rows])).any():
            raise ValueError("Each span must lie within its recording.")

    def glimpse(self) -> bytes:
        """Give a few bytes that tell these samples from others, without a pass over them.

        Returns
        -------
        bytes
            Equal for the same recordings.
        """
        return self.positions[:: len(self.time) // 1000 + 1].tobytes()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {counted(len(self), 'recording')} of "
            f"{counted(self._metadata['observer'].nunique(), 'observer')}, "
            f"{counted(self.offsets[-1], 'sample')} in {self.unit}>"
        )

    def sample_columns(self) -> dict[str, Any]:
        """Collect the arrays that have one entry per sample.

        Returns
        -------
        dict
            The arrays, by the names that `replace` takes.
        """
        columns = {name: getattr(self, name) for name in _SAMPLE_COLUMNS}
        return {name: values for name, values in columns.items() if values is not None}

    def _item(self, row: int) -> Recording:
        span = slice(self.offsets[row], self.offsets[row + 1])
        fields = {name: values[span] for name, values in self.sample_columns().items()}
        fields |= {"unit": self.unit, "screen": self.screen, "label_names": self.label_names}
        return Recording(sampling_rate=float(self.sampling_rates[row]), **fields)

    def _slice(self, rows: slice) -> Self:
        """Select consecutive recordings without a copy of their samples."""
        span = slice(self.offsets[rows.start], self.offsets[rows.stop])
        return self._subset(rows, self.n_samples[rows], lambda values: values[span])

    def _take(self, rows: NDArray[np.intp]) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        select = partial(take_runs, offsets=self.offsets, rows=rows)
        return self._subset(rows, self.n_samples[rows], select)

    def _subset(self, rows: Any, sizes: NDArray[Any], select: Callable[[Any], Any]) -> Self:
        """Give these rows of the metadata, with what `select` takes from each array of samples."""
        columns = {name: select(values) for name, values in self.sample_columns().items()}
        metadata = self._metadata.iloc[rows]
        return self.replace(offsets=offsets_from(sizes), metadata=metadata, **columns)


def _work(function: Callable[..., Any], chunk: Recordings, *more: Any) -> tuple[Any, list[Note]]:
    with held() as notes:
        return function(chunk.load(), *more), notes


def _in_one_unit(parts: Sequence[Recordings]) -> list[Recordings]:
    if not parts:
        raise ValueError("There are no recordings to join.")
    setups = dict.fromkeys((part.unit, part.screen) for part in parts)
    if len(setups) == 1:
        return list(parts)
    on_one_screen = len({part.screen for part in parts}) == 1
    common = "px" if on_one_screen and all(part.unit != "deg" for part in parts) else "deg"
    try:
        return [part.to_unit(common) for part in parts]
    except ValueError as error:
        found = "; ".join(f"{unit} on {describe_screen(screen)}" for unit, screen in setups)
        raise ValueError(
            f"The recordings differ in unit or screen ({found}) and cannot be converted to "
            f"one unit. {error}"
        ) from error


def connected_samples(recordings: Recordings, max_gap_ms: float | None = None) -> NDArray[np.bool_]:
    """Give `Recording.connected` for the samples end to end. No step joins two recordings."""
    connected = np.zeros(len(recordings.time), bool)
    for first, recording in zip(recordings.offsets, recordings, strict=False):
        steps = recording.connected(max_gap_ms)
        connected[first : first + len(steps)] = steps
    return connected[:-1]
