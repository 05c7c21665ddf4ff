"""Keep a store in step with its source files: convert what changed, and drop what was withdrawn."""

import glob
import hashlib
import io
import json
import os
import re
import sys
import uuid
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cloudpickle
import numpy as np

from .._pickling import by_value_lock
from .._text import counted, listing
from .._warnings import Note, held, release, silenced, warn
from ..containers import Recordings, Screen
from ._folder import CATALOGUES, SAMPLES, Entry, Store, is_store

_PACKAGE = Path(__file__).parents[1]
_PARSERS = ("numpy", "pandas", "pyarrow", "scipy", "h5py", "pyxdf", "openpyxl")
_CLASS_ID = re.compile("[0-9a-f]{32}")  # cloudpickle draws one for each class in each process.


@dataclass(frozen=True)
class Outcome:
    """What a reading gave: the recordings, each file's format, and what to warn of."""

    sets: list[Recordings]  # Several only if the files cannot be joined.
    formats: dict[str, str]
    messages: list[Note]
    guessed: list[str]  # The observers whose names are only those of their files.

    @property
    def recordings(self) -> Recordings:
        """The one set of files that were not kept apart."""
        (joined,) = self.sets
        return joined


def open_store(folder: Path) -> Outcome:
    """Give the latest reading of a store, without a look at its source files."""
    store = Store(folder)
    keys = store.catalogue_keys()
    catalogue = store.catalogue(keys[-1]) if keys else None
    if catalogue is None or not store.has_all(catalogue):
        raise ValueError(
            f"The store {folder} is incomplete. Read the source files again with this store, "
            "and the conversion goes on where it stopped."
        )
    if len(keys) > 1:
        warn(
            "several_readings",
            f"The store {folder} holds {counted(len(keys), 'reading')} of different paths or with "
            f"different options. This is the latest, of {listing(catalogue.header['paths'], 3)}.",
        )
    return _outcome_in(catalogue)


def _outcome_in(catalogue: Entry) -> Outcome:
    header, texts = catalogue.header, catalogue.header["messages"]
    causes = header.get("causes", [f"stored_message_{number}" for number in range(len(texts))])
    messages = list(map(Note, causes, texts))
    return Outcome([catalogue.recordings], header["formats"], messages, header.get("guessed", []))


class _StoreFailure(Exception):
    """Carries a failure of the store past the code that skips a bad source file."""


@contextmanager
def _blaming_the_store() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise _StoreFailure(error) from None


class Conversion:
    """One reading of some paths through a store.

    `options` are those that decide the samples, and `max_size_mb` decides only which files fail.
    """

    def __init__(
        self,
        folder: Any,
        paths: list[Path],
        readers: Mapping[str, Any],
        options: dict[str, Any],
        max_size_mb: float,
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"store must be the path of a folder; got {folder!r}.")
        self._store = Store(Path(folder))
        self._paths = list(map(str, paths))
        self._options = options
        self._readers, self._code = readers, _stamps_of_readers(readers)
        self._roots = [path.absolute() for path in paths]
        self._key = _digest(self._roots, options)
        # Taken first, so that a file that changes during the conversion is noticed next time.
        stamps = [list(_stamps_in(path)) for path in paths]
        self._files = _digest(paths, max_size_mb, stamps)
        self._state = _digest(self._code, self._files)
        self._names: list[str] = []
        self._neighbours: dict[tuple[str, str], str] = {}

    def outcome(self, read: Callable[[], Outcome]) -> Outcome:
        """Give what this reading gave before. If anything has changed, call `read`."""
        earlier = self._store.catalogue(self._key)
        if earlier and self._store.has_all(earlier) and _is_current(earlier.header, self._state):
            _drop_withdrawn(self._store, earlier.header["files"], (), self._roots)
            return _outcome_in(earlier)
        try:
            outcome = read()
        except _StoreFailure as failure:
            raise failure.args[0] from None
        superseded: Collection[str] = ()
        if len(outcome.sets) == 1:
            self._put_catalogue(outcome)
            superseded = earlier.header["files"] if earlier else ()
        _drop_withdrawn(self._store, self._names, superseded, self._roots)
        return outcome

    def convert(self, source: Any, reader: str, read: Callable[[], Recordings]) -> Recordings:
        """Give the recordings of a `Source`. Call `read` only if the store does not hold them."""
        key = _digest(Path(str(source.path)).absolute(), source.sheet, self._options)
        file = _on_disk(source.path).absolute()
        stamp = _stamp(file)
        state = _digest(reader, self._code[reader], stamp)
        with _blaming_the_store():
            entry = self._store.entry(key)
        if entry is None or not _is_current(entry.header, state):
            with held() as notes:
                recordings = read()
            if not len(recordings):
                release(notes)
                return recordings
            places = dict.fromkeys(_place_of(*look) for look in source.looked_at)
            neighbours = [(*place, _stamp_of_matches(*place)) for place in places]
            header = {
                "state": state,
                "neighbours": neighbours,
                "notes": [(note.cause, str(note)) for note in notes],
                "source": stamp,
                "root": str(next(filter(file.is_relative_to, self._roots))),
                "disk": str(next(filter(os.path.ismount, file.resolve().parents), "")),
            }
            with _blaming_the_store():
                entry = self._store.put(key, _digest(state, neighbours), recordings, header)
        release(Note(cause, text) for cause, text in entry.header["notes"])
        self._names.append(entry.name)
        for folder, pattern, was in entry.header["neighbours"]:
            self._neighbours.setdefault((folder, pattern), was)
        return entry.recordings

    def _put_catalogue(self, outcome: Outcome) -> None:
        with silenced():
            code_after = _stamps_of_readers(self._readers)
        header = {
            "state": self._state,
            # What a reader notes as it reads, as in a log or a cache, is no edit.
            "state_after": _digest(code_after, self._files),
            "neighbours": [(*place, was) for place, was in self._neighbours.items()],
            "paths": self._paths,
            "formats": outcome.formats,
            "messages": list(map(str, outcome.messages)),
            "causes": [note.cause for note in outcome.messages],
            "guessed": outcome.guessed,
        }
        self._store.put_catalogue(self._key, outcome.recordings, self._names, header)


def _is_current(header: dict[str, Any], state: str) -> bool:
    return state in (header["state"], header.get("state_after")) and _has_same_neighbours(header)


def _has_same_neighbours(header: dict[str, Any]) -> bool:
    return all(
        _stamp_of_matches(folder, pattern) == was for folder, pattern, was in header["neighbours"]
    )


# Stamps: short marks by which a change is noticed.


def _digest(*values: Any) -> str:
    """Give a short hash of options, paths and other plain values."""
    return hashlib.sha256(json.dumps(values, default=_plain).encode()).hexdigest()[:20]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Screen):
        return [float(field) if isinstance(field, Real) else field for field in astuple(value)]
    if callable(getattr(value, "read", value)):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return str(value)


def _stamp(path: Path) -> list[Any]:
    """Give a file's path, with its size and times if it is there."""
    try:
        status = path.stat()
    except OSError:
        return [str(path.absolute())]
    # Copying and unpacking can keep a file's modification time, but not that of its last change.
    return [str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _stamp_of_matches(folder: str, pattern: str) -> str:
    """Stamp the files that a reader looked for beside its own."""
    return _digest([_stamp(path) for path in sorted(Path(folder).glob(pattern))])


def _stamps_in(path: Path) -> Iterator[Any]:
    """Stamp a file, or all files in a folder but hidden ones and those of stores."""
    if not os.path.isdir(path):  # noqa: PTH112
        yield _stamp(path)
    seen = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        skipped = Path(folder).resolve() in seen or is_store(Path(folder))
        seen.add(Path(folder).resolve())
        folders[:] = [] if skipped else _visible(folders)
        yield from (_stamp(Path(folder, name)) for name in _visible(files) if not skipped)


def _visible(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _on_disk(path: Any) -> Path:
    """Give the file itself, or the archive that holds it."""
    return Path(str(path.root.filename)) if isinstance(path, zipfile.Path) else path


def _place_of(folder: Any, pattern: str) -> tuple[str, str]:
    """Give the folder and pattern on disk that stand for a reader's look at its neighbours."""
    if isinstance(folder, zipfile.Path):
        folder, pattern = _on_disk(folder).parent, glob.escape(_on_disk(folder).name)
    return str(folder.absolute()), pattern


def _stamps_of_readers(readers: Mapping[str, Any]) -> dict[str, str]:
    """Hash each reader's pickle, which holds the code and constants of its user or its plugin."""
    packages = {str(getattr(one, "__module__", "")).partition(".")[0] for one in readers.values()}
    with by_value_lock, ExitStack() as registered:
        by_value = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in by_value and _is_editable(name, module, packages):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return {name: _digest(_shared_code(), _pickled(one)) for name, one in readers.items()}


def _is_editable(name: str, module: Any, packages: Collection[str]) -> bool:
    """Tell the modules of these packages, or of the user, from skgaze and other libraries."""
    package, about = name.partition(".")[0], getattr(module, "__dict__", {})
    if package in ("skgaze", *sys.stdlib_module_names) or about.get("__name__") != name:
        return False
    if package in packages or not about.get("__file__"):
        return package in packages
    depth = name.count(".") + ("__path__" in about)
    return not _holds_libraries(about["__file__"].rsplit(os.sep, depth + 1)[0])


@cache
def _holds_libraries(folder: str) -> bool:
    """Go by pip's records, since a cluster or ``--user`` puts libraries outside the environment."""
    return any(Path(folder).glob("*.dist-info"))


class _SteadyPickler(cloudpickle.Pickler):
    """Leaves out of a pickle what differs from one process to the next."""

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) is str:  # As text, it would be written once for each copy in memory.
            return "" if _CLASS_ID.fullmatch(value) else sys.intern(value)
        return None


def _pickled(reader: Any) -> str:
    pickled = io.BytesIO()
    try:
        _SteadyPickler(pickled).dump(reader)
    except Exception:  # The reader is the user's, and can raise anything.
        warn(
            "unpicklable_reader",
            f"The reader {_plain(reader)} cannot be pickled, so a store cannot tell whether it has "
            "changed, and converts its files each time.",
        )
        return uuid.uuid4().hex
    return hashlib.sha256(pickled.getbuffer()).hexdigest()


@cache
def _shared_code() -> str:
    """Stamp the sources of the readers and containers, and the libraries that parse the files."""
    hashed = hashlib.sha256()
    for folder in ("readers", "containers"):
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            hashed.update(path.read_bytes())
    for library in _PARSERS:
        with suppress(PackageNotFoundError):
            hashed.update(version(library).encode())
    return hashed.hexdigest()


# Withdrawal: whoever withdraws consent loses a file, or their rows in one.


class _Origin(NamedTuple):
    """A file from which samples were converted."""

    file: Path
    root: Path  # The path that was read.
    disk: str = ""  # Where its disk was mounted, if that was noted.
    changed: bool = False


def _drop_withdrawn(
    store: Store, current: Collection[str], superseded: Collection[str], roots: list[Path]
) -> None:
    """Delete samples whose file has changed or is known to be gone, and never those out of reach.

    The `current` samples have just been read from `roots`, in place of the `superseded` ones.
    """
    catalogues, samples = store.headers(CATALOGUES), store.headers(SAMPLES, but={*current})
    origins = {path.name: _origins(path.name, samples[path], catalogues) for path in samples}
    every_origin = {origin for some in origins.values() for origin in some}
    in_reach = {*roots, *(origin.root for origin in every_origin if len(_stamp(origin.file)) > 1)}
    fates = {origin: _fate(origin, in_reach) for origin in every_origin}
    dropped: list[str] = []
    removed: set[Path] = set()
    out_of_reach: set[Path] = set()
    for name, some in origins.items():
        if unreached := [origin for origin in some if fates[origin] == "out of reach"]:
            out_of_reach |= {o.file.parent if o.root in in_reach else o.root for o in unreached}
        elif name in superseded or {fates[origin] for origin in some} != {"current"}:
            dropped.append(name)
            removed |= {origin.file for origin in some if fates[origin] == "removed"}
    try:
        store.remove(dropped)
        store.remove_incomplete_catalogues(catalogues)
    except OSError as error:
        message = f"The store {store.folder} keeps the gaze of removed or changed files: {error}."
        warn("withdrawal_failed", message)
        return
    if gone := sorted(f for f in removed if not any(map(f.is_relative_to, roots))):
        warn(
            "withdrawn",
            f"The store has dropped the gaze of files that were removed: {listing(gone, 3)}.",
        )
    if folders := sorted(out_of_reach):
        warn(
            "out_of_reach",
            f"The store {store.folder} also holds the gaze from {listing(folders, 3)}, which is "
            "out of reach. If any of it was withdrawn, delete the store and read again.",
        )


def _origins(name: str, header: dict[str, Any], catalogues: dict[Path, Any]) -> list[_Origin]:
    """List the files that some samples may have come from."""
    if "source" in header:
        file = Path(header["source"][0])
        changed = _stamp(file) != header["source"] or not _has_same_neighbours(header)
        return [_Origin(file, Path(header["root"]), header.get("disk", ""), changed)]
    # The first stores name their sources only in the catalogue, in the order of the samples.
    origins = []
    for path, catalogue in catalogues.items():
        if name in catalogue.get("files", ()):
            names, sources = list(catalogue["files"]), list(catalogue["formats"])
            for source in [sources[names.index(name)]] if len(names) == len(sources) else sources:
                file = Path(source.partition(", sheet ")[0])
                # A file in an archive is named by the archive's path and its own.
                file = next(filter(os.path.isfile, (file, *file.parents)), file)
                root = next(filter(file.is_relative_to, catalogue["paths"]), file)
                changed = max(_stamp(file)[2:], default=0) > path.stat().st_mtime_ns
                origins.append(_Origin(file.absolute(), Path(root).absolute(), changed=changed))
    return origins


def _fate(
    origin: _Origin, in_reach: Collection[Path]
) -> Literal["current", "changed", "removed", "out of reach"]:
    """Tell what became of a file. `in_reach` are the paths read that still hold a source file."""
    file = origin.file
    try:
        file.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        return "out of reach"
    else:
        return "changed" if origin.changed else "current"
    left = next(filter(os.path.lexists, (file, *file.parents)), file)
    if origin.disk and not os.path.ismount(origin.disk):
        return "out of reach"
    if any(map(left.is_relative_to, in_reach)):
        # An empty folder may be a mount point, if the disk is unknown or a link leads to it.
        is_known = _holds_files(left) or (origin.disk and not left.is_symlink())
    else:
        is_known = origin.root == file and left == file.parent and _holds_files(left)
    return "removed" if is_known else "out of reach"


def _holds_files(folder: Path) -> bool:
    try:
        return bool(_visible(path.name for path in folder.iterdir()))
    except OSError:
        return False
