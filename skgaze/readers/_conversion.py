"""Convert source files into a store, and notice when they are no longer what was converted."""

import glob
import hashlib
import inspect
import json
import os
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._text import counted, listing
from ..containers import Catalogue, Recordings, Screen, Store, is_store
from ..exceptions import DataWarning
from ._options import ReadOptions
from ._source import Source


@dataclass(frozen=True)
class Outcome:
    """What a reading gave: the recordings, each file's format, and what to warn of."""

    sets: list[Recordings]  # Several only if the files cannot be joined.
    formats: dict[str, str]
    messages: list[str]
    guessed: list[str]  # The observers whose names are only those of their files.


def open_store(paths: list[Path], options: ReadOptions, store: Any) -> Outcome:
    """Open a store that is given in place of its source files."""
    folder = next(filter(is_store, paths))
    plain = ReadOptions()
    given = [o.name for o in fields(plain) if getattr(options, o.name) != getattr(plain, o.name)]
    if len(paths) > 1 or given or store is not None:
        raise ValueError(
            f"{folder} is a store, which is opened by itself and as it was converted; got "
            f"{listing(given) or 'another path or store too'}. To read differently, give the "
            "source files, with this folder as their store."
        )
    opened = Store(folder)
    keys = opened.catalogue_keys()
    catalogue = opened.catalogue(keys[-1]) if keys else None
    if catalogue is None or not opened.has_all(catalogue):
        raise ValueError(
            f"The store {folder} is incomplete. Read the source files again with this store, "
            "and the conversion goes on where it stopped."
        )
    if len(keys) > 1:
        warnings.warn(
            f"The store {folder} holds {counted(len(keys), 'reading')} of different paths or with "
            f"different options. This is the latest, of {listing(catalogue.header['paths'], 3)}.",
            DataWarning,
            stacklevel=4,
        )
    return _outcome_in(catalogue)


def _outcome_in(catalogue: Catalogue) -> Outcome:
    header = catalogue.header
    return Outcome(
        [catalogue.recordings], header["formats"], header["messages"], header.get("guessed", [])
    )


class _StoreFailure(Exception):
    """Carries a failure of the store past the code that skips a bad source file."""


@contextmanager
def _blaming_the_store() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise _StoreFailure(error) from None


class Conversion:
    """One reading of some paths, with some options, through a store."""

    def __init__(
        self, folder: Any, paths: list[Path], options: ReadOptions, readers: Mapping[str, Any]
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"store must be the path of a folder; got {folder!r}.")
        self._store = Store(Path(folder))
        self._paths = list(map(str, paths))
        self._options = _meaning(options)
        self._code = {name: _code_of(reader) for name, reader in readers.items()}
        self._key = _digest([path.absolute() for path in paths], self._options)
        # Taken first, so that a file that changes during the conversion is noticed next time.
        stamps = [list(_tree(path)) for path in paths]
        self._state = _digest(self._code, paths, options.max_size_mb, stamps)
        self._earlier = self._store.catalogue(self._key)
        self._names: list[str] = []
        self._neighbours: dict[tuple[str, str], str] = {}

    def outcome(self, read: Callable[[], Outcome]) -> Outcome:
        """Give what this reading gave before. If anything has changed, call `read`."""
        earlier = self._earlier
        if earlier and self._store.has_all(earlier) and _is_current(earlier.header, self._state):
            return _outcome_in(earlier)
        try:
            outcome = read()
        except _StoreFailure as failure:
            raise failure.args[0] from None
        if len(outcome.sets) == 1:
            self._finish(outcome)
        return outcome

    def convert(self, source: Source, reader: str, read: Callable[[], Recordings]) -> Recordings:
        """Give a file's recordings from the store. Call `read` only if they are not there yet."""
        key = _digest(Path(str(source.path)).absolute(), source.sheet, self._options)
        state = _digest(reader, self._code[reader], _stamp(_on_disk(source.path)))
        with _blaming_the_store():
            entry = self._store.entry(key)
        if entry is not None and _is_current(entry.header, state):
            source.notes.extend(entry.header["notes"])
        else:
            recordings = read()
            if not len(recordings):
                return recordings
            places = dict.fromkeys(map(_place, source.looked_at))
            neighbours = [(*place, _stamp_of_matches(*place)) for place in places]
            header = {"state": state, "neighbours": neighbours, "notes": source.notes}
            with _blaming_the_store():
                entry = self._store.put(key, _digest(state, neighbours), recordings, header)
        self._names.append(entry.name)
        for folder, pattern, stamp in entry.header["neighbours"]:
            self._neighbours.setdefault((folder, pattern), stamp)
        return entry.recordings

    def _finish(self, outcome: Outcome) -> None:
        """Note the outcome for next time, and drop what came from files that are gone."""
        header = {
            "state": self._state,
            "neighbours": [(*place, stamp) for place, stamp in self._neighbours.items()],
            "paths": self._paths,
            "formats": outcome.formats,
            "messages": outcome.messages,
            "guessed": outcome.guessed,
        }
        self._store.put_catalogue(self._key, outcome.sets[0], self._names, header)
        if self._earlier is not None:
            self._store.remove(self._earlier.files.keys() - self._names)


def _meaning(options: ReadOptions) -> dict[str, Any]:
    """Spell the options one way, so that Python and the commands find each other's conversions."""
    values = {option.name: getattr(options, option.name) for option in fields(options)}
    del values["max_size_mb"]  # It changes no sample.
    if options.screen is not None:
        values |= {"screen": options.screen_for(None), "screen_mm": None, "distance_mm": None}
    if isinstance(options.metadata, str):
        values["metadata"] = [options.metadata]
    for name in ("sampling_rate", "screen_mm", "distance_mm", "min_confidence"):
        if values[name] is not None:
            values[name] = np.asarray(values[name], float)
    return values


def _is_current(header: dict[str, Any], state: str) -> bool:
    return header["state"] == state and all(
        _stamp_of_matches(folder, pattern) == stamp
        for folder, pattern, stamp in header["neighbours"]
    )


def _tree(path: Path) -> Iterator[Any]:
    """Stamp a file, or all files in a folder but hidden ones and those of stores."""
    if not path.is_dir():
        yield _stamp(path)
    seen = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        skipped = Path(folder).resolve() in seen or is_store(Path(folder))
        seen.add(Path(folder).resolve())
        folders[:] = [] if skipped else _visible(folders)
        yield from (_stamp(Path(folder, name)) for name in _visible(files) if not skipped)


def _visible(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _stamp(path: Path) -> tuple[Any, ...]:
    try:
        status = path.stat()
    except OSError:
        return (str(path.absolute()),)
    # Copying and unpacking can keep a file's modification time, but not that of its last change.
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _stamp_of_matches(folder: str, pattern: str) -> str:
    return _digest([_stamp(path) for path in sorted(Path(folder).glob(pattern))])


def _on_disk(path: Any) -> Path:
    return Path(str(path.root.filename)) if isinstance(path, zipfile.Path) else path


def _place(looked_at: tuple[Any, str]) -> tuple[str, str]:
    folder, pattern = looked_at
    if isinstance(folder, zipfile.Path):
        folder, pattern = _on_disk(folder).parent, glob.escape(_on_disk(folder).name)
    return str(folder.absolute()), pattern


def _code_of(reader: Any) -> str:
    """Stamp a reader with its own code and settings, so that an edit or an upgrade is noticed."""
    function = getattr(reader, "read", reader)
    settings = [*getattr(reader, "__dict__", {}).values()]
    if isinstance(function, partial):
        settings, function = [*function.args, *function.keywords.values()], function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is not None:
        settings += [code.co_code.hex(), *code.co_names, *code.co_consts]
    settings += getattr(function, "__defaults__", None) or ()
    settings += [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    return _digest(__version__, [value for value in settings if isinstance(value, str | Real)])


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=_plain).encode()).hexdigest()[:20]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Screen):
        return [None if size is None else float(size) for size in astuple(value)]
    if callable(getattr(value, "read", value)):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return str(value)
