"""What several formats share: messages, named variables, JSON, HDF5 and optional libraries."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..._text import counted, listing
from ..._warnings import warn
from .._cells import carried_forward
from .._samples import UNNAMED
from .._source import Location, ReadOptions, Source, UnknownFormatError, check_size

# Columns within whose values the clock only rises.
_STRETCHES = ("observer", "session", "trial", "segment")
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def name_stimuli(frame: pd.DataFrame, messages: pd.DataFrame, options: ReadOptions) -> None:
    """Set the column ``stimulus`` by the option ``stimulus_message``.

    `messages` has the columns ``time`` and ``text``, and may have the `_STRETCHES` that
    `frame` has. A stimulus lasts until the next, or the end of its stretch. A trial's first names
    all of it, since many are sent after the onset.
    """
    names = [options.stimulus_in(text) for text in messages["text"]]
    messages = messages.assign(name=pd.Series(names, messages.index, object))
    messages = messages.dropna(subset=["name", "time"]).sort_values("time", kind="stable")
    if messages.empty:
        raise ValueError(no_message(options))
    keys = [key for key in _STRETCHES if key in frame and key in messages]
    stretches = frame[keys].to_numpy()
    starts = np.flatnonzero(np.r_[True, (stretches[1:] != stretches[:-1]).any(axis=1)]).tolist()
    time = frame["time"].to_numpy(float, na_value=-np.inf)
    changes: dict[int, str | None] = {}
    for start, stop in zip(starts, [*starts[1:], len(frame)], strict=True):
        sent = messages[(messages[keys].to_numpy() == stretches[start]).all(axis=1)]
        rows = start + np.searchsorted(np.maximum.accumulate(time[start:stop]), sent["time"])
        changes[start] = sent["name"].iloc[0] if "trial" in keys and len(sent) else None
        named = zip(rows.tolist(), sent["name"], strict=True)
        changes |= {row: name for row, name in named if row < stop}
    frame["stimulus"] = carried_forward(changes, len(frame))
    if n_unnamed := int(frame["stimulus"].isna().sum()):
        warn(
            "unnamed_stimuli",
            f"No stimulus is named for {counted(n_unnamed, 'sample')}; it is {UNNAMED!r}.",
        )


def use_message_column(frame: pd.DataFrame, options: ReadOptions) -> None:
    """Use up the column ``message``, which holds what was sent at each sample."""
    texts = frame.pop("message") if "message" in frame else None
    if texts is None or not options.stimulus_message:
        return
    matching = [text for text in texts.cat.categories if options.stimulus_in(text)]
    if not matching:
        warn("no_stimulus_message", no_message(options))
        return
    stretches = {key: pd.factorize(frame[key])[0] for key in _STRETCHES if key in frame}
    rows = pd.DataFrame({"time": np.arange(len(frame)), **stretches}, frame.index)
    name_stimuli(rows, rows.assign(text=texts)[texts.isin(matching)], options)
    frame["stimulus"] = rows["stimulus"].astype(object).fillna(UNNAMED).astype("category")


def no_message(options: ReadOptions) -> str:
    """Say that the option ``stimulus_message`` finds nothing."""
    return f"No message matches stimulus_message={options.stimulus_message!r}."


def library(name: str, extra: str) -> ModuleType:
    """Import the library of a format, or name the extra that brings it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise UnknownFormatError(
            f"Its format needs the {extra} extra: pip install 'skgaze[{extra}]'."
        ) from error


def refuse_columns(source: Source, allowed: Collection[str] = ()) -> None:
    """Refuse the options that name a column, where the format leaves no choice."""
    if named := [role for role in source.options.columns if role not in allowed]:
        raise ValueError(
            f"Its format has no column to choose for {listing(named)}. Take observers, sessions "
            "and stimuli from the path with pattern=."
        )


def chosen_variables(
    known: Collection[str], usual: Mapping[str, Sequence[str]], named: Mapping[str, str], kind: str
) -> dict[str, str]:
    """Give each role the variable that the user `named`, or else the first `usual` one known."""
    chosen = {role: name for role, names in usual.items() for name in names[::-1] if name in known}
    for role, name in named.items():
        if name not in known or role in ("x", "y", "time", "label"):
            raise ValueError(
                f"It has no {kind} {name!r} for {role}. It has {listing(known, 20) or 'none'}."
            )
    return chosen | dict(named)


def read_sidecar(path: Location) -> dict[str, Any]:
    """Read a small file of JSON that lies beside the gaze."""
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise ValueError(f"Its sidecar {path.name} is no JSON object ({error}).") from error


def json_lines(source: Source) -> Iterator[Any]:
    """Give the value on each line that is not empty."""
    with source.text() as stream:
        for number, line in enumerate(stream, 1):
            if line.strip():
                try:
                    yield json.loads(line)
                except json.JSONDecodeError as error:
                    raise ValueError(
                        f"It is truncated or damaged: line {number} is no JSON ({error.msg})."
                    ) from error


@contextmanager
def expecting(what: str) -> Iterator[None]:
    """Report a missing or misshapen part of a nested file as damage."""
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"It is not laid out as {what} ({error!r}).") from error


@contextmanager
def hdf5(source: Source) -> Iterator[Any]:
    """Open an HDF5 file with h5py, which unlike PyTables runs no code that the file holds."""
    h5py = library("h5py", "hdf5")
    with source.open() as stream, h5py.File(stream, "r") as file:
        yield file


def hdf5_has(source: Source, node: str) -> bool:
    """Tell whether a file is HDF5 and has this group or dataset."""
    if not source.head.startswith(_HDF5_SIGNATURE):
        return False
    with hdf5(source) as file:
        return node in file


def loaded(dataset: Any, source: Source) -> Any:
    """Load an HDF5 dataset, which may be compressed, unless it is over the size limit."""
    check_size(dataset.size * dataset.dtype.itemsize, source.options)
    return dataset[()]
