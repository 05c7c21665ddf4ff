"""A store's folder: the samples of each source file, and a catalogue of each reading.

Both are Arrow tables with one row for each recording.
"""

import gzip
import io
import json
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._files import real_path, write_files
from ..containers import Columns, Recordings, Screen, end_to_end, offsets_from
from ._stored import Joined, Part, Plan, StoredRecordings

VERSION = 1

_MARKER = "skgaze-store.json"
_CATALOGUE = ".arrow.gz"  # gzip has a checksum.
SAMPLES, CATALOGUES = "samples/*-*.arrow", f"[!.]*{_CATALOGUE}"
_LITTER = {"lost+found", "Thumbs.db", "desktop.ini"}

_OURS = "skgaze:"  # Sets our columns apart from those of the metadata.
_SEAL = b"skgaze checksum"
_FAULTS = (OSError, EOFError, ValueError, LookupError, OverflowError, TypeError)


def is_store(folder: Path) -> bool:
    """Tell whether a path is the folder of a store."""
    return (folder / _MARKER).is_file()


@dataclass(frozen=True)
class Entry:
    """A file of samples, or a catalogue, whose header has the size of each of its ``files``."""

    name: str
    recordings: StoredRecordings
    header: dict[str, Any]


class Store:
    """The files of a store. Keys, revisions and headers are the caller's to choose."""

    def __init__(self, folder: Path) -> None:
        self.folder = real_path(folder)
        if is_store(self.folder):
            self._check_version()
        elif self.folder.is_file():
            raise NotADirectoryError(f"A store is a folder, but {folder} is a file.")
        elif {path.name for path in self.folder.glob("[!.]*")} - _LITTER:
            raise FileExistsError(
                f"The folder {folder} holds other files, and no {_MARKER}. Choose a new or empty "
                "folder for the store."
            )

    def _check_version(self) -> None:
        try:
            version = int(json.loads((self.folder / _MARKER).read_bytes())["version"])
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(
                f"The store {self.folder} is damaged: {_MARKER} names no version. Delete the "
                "folder, and read the source files again."
            ) from error
        if version > VERSION:
            raise ValueError(
                f"The store {self.folder} has format {version}, from a newer skgaze; this one "
                f"reads up to format {VERSION}. Upgrade skgaze, or choose another folder."
            )

    def entry(self, key: str) -> Entry | None:
        """Open the samples that were last put under a key."""
        paths = self._revisions.get(key)
        return _open_samples(paths[-1]) if paths else None

    def put(self, key: str, revision: str, recordings: Recordings, header: dict[str, Any]) -> Entry:
        """Store samples in place of the key's earlier ones.

        Each revision has a name of its own, so that recordings opened earlier never change.
        """
        path = self.folder / "samples" / f"{key}-{revision}.arrow"
        self._write(path, partial(_write_samples, recordings, header))
        self.remove(earlier.name for earlier in self._revisions.get(key, []) if earlier != path)
        self._revisions[key] = [path]
        return _open_samples(path)

    def remove(self, names: Iterable[str]) -> None:
        """Delete files of samples."""
        for name in names:
            self._samples(name).unlink(missing_ok=True)

    def headers(self, pattern: str, but: Collection[str] = ()) -> dict[Path, dict[str, Any]]:
        """Give the headers of the `SAMPLES` or the `CATALOGUES`. A damaged file's is empty."""
        headers: dict[Path, dict[str, Any]] = {}
        for path in sorted(path for path in self.folder.glob(pattern) if path.name not in but):
            try:  # Another user's file, or one that was just removed, is passed over.
                with suppress(PermissionError, FileNotFoundError), _opened(path) as file:
                    headers[path] = _header(file.schema)
            except ValueError:
                headers[path] = {}
        return headers

    def remove_incomplete_catalogues(self, headers: dict[Path, dict[str, Any]]) -> None:
        """Delete the catalogues that have lost samples, since they still name the people."""
        present = {path.name for path in self.folder.glob("samples/*")}
        for path, header in headers.items():
            if not (header and present.issuperset(header["files"])):
                path.unlink(missing_ok=True)

    def has_all(self, catalogue: Entry) -> bool:
        """Tell whether all of a catalogue's files are there. One of another size is an error."""
        sizes = catalogue.header["files"]
        present = [path for path in map(self._samples, sizes) if path.exists()]
        for path in present:
            with _noticing_damage(path):
                if (size := path.stat().st_size) != sizes[path.name]:
                    raise ValueError(f"it has {size:,} bytes, not {sizes[path.name]:,}")
        return len(present) == len(sizes)

    def catalogue_keys(self) -> list[str]:
        """List the catalogues, the one that was written last at the end."""
        paths = sorted(self.folder.glob(CATALOGUES), key=lambda path: path.stat().st_mtime_ns)
        return [path.name.removesuffix(_CATALOGUE) for path in paths]

    def catalogue(self, key: str) -> Entry | None:
        """Open joined recordings, without opening any file of samples."""
        path = self.folder / f"{key}{_CATALOGUE}"
        if not path.exists():
            return None
        with _opened(path) as file:
            description, columns, header = _read_table(file)
            owners, rows, sizes = (columns[name].to_numpy() for name in ("part", "row", "size"))
            parts = tuple(map(self._restore_part, header["parts"]))
            unit, label_names = description["unit"], description["label_names"]
            plan = Joined(parts, owners, rows, unit, label_names, tuple(header["columns"]))
            recordings = StoredRecordings(plan, offsets_from(sizes), **description)
            return Entry(path.name, recordings, header)

    def put_catalogue(
        self, key: str, recordings: Recordings, names: Iterable[str], header: dict[str, Any]
    ) -> None:
        """Note how recordings are joined from this store's entries, which have these names."""
        plan = cast(Joined, cast(StoredRecordings, recordings)._plan)
        header = header | {
            "files": {name: self._samples(name).stat().st_size for name in names},
            "parts": list(map(_describe_part, plan.parts)),
            "columns": plan.columns,
        }
        columns = {"part": plan.owners, "row": plan.rows, "size": recordings.n_samples}
        table = io.BytesIO()
        _write_table(table, recordings, columns, header)
        self._write(self.folder / f"{key}{_CATALOGUE}", gzip.compress(table.getvalue(), 1))

    @cached_property
    def _revisions(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in sorted(self.folder.glob(SAMPLES)):
            found.setdefault(path.name.partition("-")[0], []).append(path)
        return found

    def _samples(self, name: str) -> Path:
        return self.folder / "samples" / Path(name).name  # No catalogue can point elsewhere.

    def _restore_part(self, fields: dict[str, Any]) -> Part:
        path, rows = str(self._samples(fields["file"])), np.array(fields["rows"], np.intp)
        return Part(SampleFile(path, rows, tuple(fields["columns"])), **_restore_setup(fields))

    def _write(self, path: Path, content: Any) -> None:
        if not is_store(self.folder):
            marker = json.dumps({"format": "skgaze store", "version": VERSION})
            write_files({self.folder / _MARKER: marker}, overwrite=True)
        write_files({path: content}, overwrite=True, private=True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a file of either kind as Arrow."""
    is_packed = path.name.endswith(_CATALOGUE)
    with _noticing_damage(path):
        unpacked = pa.BufferReader(gzip.decompress(path.read_bytes())) if is_packed else None
        with unpacked or pa.memory_map(str(path)) as file:
            yield pa.ipc.open_file(file)


def _describe_part(part: Part) -> dict[str, Any]:
    file = cast(SampleFile, part.plan)
    where = {"file": Path(file.path).name, "rows": file.rows.tolist(), "columns": file.columns}
    return where | _describe_setup(part)


@contextmanager
def _noticing_damage(path: Path) -> Iterator[None]:
    """Name the file and the remedy, whatever a damaged file makes the libraries raise."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(
            f"The store's file {path} is missing. Read the source files again with the same "
            "store. On a cluster, every worker must see the store at this path."
        ) from error
    except (MemoryError, PermissionError):
        raise
    except (pa.ArrowException, zlib.error, *_FAULTS) as error:
        raise ValueError(
            f"The store's file {path} is damaged ({error}). Delete it, and read the source files "
            "again with the same store."
        ) from error


def _write_table(
    file: BinaryIO, recordings: Recordings, columns: dict[str, Any], header: dict[str, Any]
) -> None:
    """Write the metadata beside further columns, and the rest of the description as JSON."""
    metadata = recordings.metadata
    try:
        table = pa.Table.from_pandas(metadata, preserve_index=False)
    except pa.ArrowException as error:
        raise ValueError(
            f"A store needs one type, such as text, in each column of metadata ({error})."
        ) from error
    for name, values in columns.items():
        table = table.append_column(_OURS + name, pa.array(values))
    header = header | _describe_setup(recordings)
    header["objects"] = [name for name, dtype in metadata.dtypes.items() if dtype.name == "object"]
    text = json.dumps(header, default=np.generic.item)
    table = table.replace_schema_metadata(table.schema.metadata | {b"skgaze": text})
    if _OURS + "time" in table.column_names:  # A catalogue has the checksum of gzip.
        seal = {_SEAL: _seal(table)}
        table = table.replace_schema_metadata(table.schema.metadata | seal)
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.combine_chunks())


def _read_table(file: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Give a table's description of its recordings, its further columns and its header."""
    table = file.read_all()
    table.validate(full=True)
    header = _header(table.schema)
    if _SEAL in table.schema.metadata and table.schema.metadata[_SEAL] != _seal(table):
        raise ValueError("the metadata does not match its checksum")
    ours = [name for name in table.column_names if name.startswith(_OURS)]
    # Taking the rows copies them, so that the metadata does not keep a mapped file open.
    metadata = table.drop_columns(ours).take(np.arange(len(table))).to_pandas(use_threads=False)
    for name in header["objects"]:
        metadata[name] = metadata[name].astype(object)
    columns = {name.removeprefix(_OURS): table[name] for name in ours}
    return _restore_setup(header) | {"metadata": metadata}, columns, header


def _header(schema: Any) -> dict[str, Any]:
    return dict(json.loads(schema.metadata[b"skgaze"]))


def _seal(table: Any) -> bytes:
    """Give a checksum of all that describes the samples. Those have their own, by recording."""
    described = table.select([name for name in table.column_names if not name.startswith(_OURS)])
    notes = sorted(item for item in table.schema.metadata.items() if item[0] != _SEAL)
    offsets = [chunk.offsets.to_pylist() for chunk in table[_OURS + "time"].chunks]
    content = table.column_names, list(map(str, described.schema.types)), described.to_pydict()
    return b"%08x" % zlib.crc32(json.dumps([content, notes, offsets], default=str).encode())


def _describe_setup(holder: Any) -> dict[str, Any]:
    """Give the unit, the screen and the names of the labels, for JSON."""
    screen = holder.screen and asdict(holder.screen)
    return {"unit": holder.unit, "screen": screen, "label_names": holder.label_names}


def _restore_setup(fields: dict[str, Any]) -> dict[str, Any]:
    """Undo `_describe_setup`."""
    screen = fields["screen"] and Screen(**fields["screen"])
    return {"unit": fields["unit"], "screen": screen, "label_names": tuple(fields["label_names"])}


def _write_samples(recordings: Recordings, header: dict[str, Any], file: BinaryIO) -> None:
    """Write each recording's samples as lists, with a checksum."""
    samples = recordings.sample_columns()
    columns = {}
    for name, values in samples.items():
        flat = pa.array(values.ravel())
        items = flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, 2)
        columns[name] = pa.LargeListArray.from_arrays(recordings.offsets, items)
    columns["checksum"] = _checksums(samples, recordings.offsets)
    _write_table(file, recordings, columns, header)


def _open_samples(path: Path) -> Entry:
    """Open a file, whose samples stay there."""
    with _opened(path) as file:
        description, columns, header = _read_table(file)
        offsets = columns["time"].chunk(0).offsets.to_numpy().copy()
        names = tuple(name for name in columns if name != "checksum")
        plan = SampleFile(str(path), np.arange(len(offsets) - 1), names)
        return Entry(path.name, StoredRecordings(plan, offsets, **description), header)


@dataclass(frozen=True, eq=False)
class SampleFile(Plan):
    """Some rows of a file that `_write_samples` wrote."""

    path: str
    rows: NDArray[np.intp]
    names: tuple[str, ...]

    def take(self, rows: NDArray[np.intp]) -> Plan:
        return replace(self, rows=self.rows[rows])

    def read(self) -> Columns:
        runs = np.split(self.rows, np.flatnonzero(np.diff(self.rows) != 1) + 1)
        with _opened(Path(self.path)) as file:
            batch = file.get_batch(0)
            batch.validate()
            parts = [self._samples(batch.slice(run[0], len(run))) for run in runs if len(run)]
            # A view would keep the file open, and see any later change to it.
            return {
                name: values.copy() if len(parts) == 1 else values
                for name, values in end_to_end(parts, self.names).items()
            }

    def _samples(self, batch: Any) -> Columns:
        samples = {}
        for name in self.names:
            lists = batch[_OURS + name]
            lists.validate(full=True)
            flat = lists.flatten()
            pairs = name == "positions"
            values = (flat.flatten() if pairs else flat).to_numpy(zero_copy_only=False)
            samples[name] = values.reshape(-1, 2) if pairs else values
        offsets = batch[_OURS + "time"].offsets.to_numpy()
        if not np.array_equal(_checksums(samples, offsets - offsets[0]), batch[_OURS + "checksum"]):
            raise ValueError("the samples do not match their checksum")
        return samples

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


def _checksums(samples: Columns, offsets: NDArray[np.int64]) -> NDArray[np.uint32]:
    checksums, bounds = [0] * (len(offsets) - 1), offsets.tolist()
    for name in sorted(samples):
        for row, so_far in enumerate(checksums):
            values = samples[name][bounds[row] : bounds[row + 1]]
            checksums[row] = zlib.crc32(values.ravel().data, so_far)
    return np.array(checksums, np.uint32)
