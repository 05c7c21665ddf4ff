"""The Arrow files of a store. Each is a table with one row for each recording."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ._join import Columns, end_to_end
from ._plans import Plan
from ._recordings import Recordings
from ._screen import Screen
from ._stored import StoredRecordings

_OURS = "skgaze:"  # Sets our columns apart from those of the metadata.
_SEAL = b"skgaze checksum"


@contextmanager
def noticing_damage(path: Path) -> Iterator[None]:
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
    except (
        pa.ArrowException,
        zlib.error,
        OSError,
        EOFError,
        ValueError,
        LookupError,
        OverflowError,
        TypeError,
    ) as error:
        raise ValueError(
            f"The store's file {path} is damaged ({error}). Delete it, and read the source files "
            "again with the same store."
        ) from error


def write_table(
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
    header = header | describe_setup(recordings)
    header["objects"] = [name for name, dtype in metadata.dtypes.items() if dtype.name == "object"]
    text = json.dumps(header, default=np.generic.item)
    table = table.replace_schema_metadata(table.schema.metadata | {b"skgaze": text})
    if _OURS + "time" in table.column_names:  # A catalogue has the checksum of gzip.
        seal = {_SEAL: _seal(table)}
        table = table.replace_schema_metadata(table.schema.metadata | seal)
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.combine_chunks())


def read_table(source: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Give a table's description of its recordings, its further columns and its header."""
    table = pa.ipc.open_file(source).read_all()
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
    return restore_setup(header) | {"metadata": metadata}, columns, header


def read_header(source: str | bytes) -> dict[str, Any]:
    """Give the header alone, of the table at a path or in memory."""
    with pa.OSFile(source) if isinstance(source, str) else pa.BufferReader(source) as file:
        return _header(pa.ipc.open_file(file).schema)


def _header(schema: Any) -> dict[str, Any]:
    return dict(json.loads(schema.metadata[b"skgaze"]))


def _seal(table: Any) -> bytes:
    """Give a checksum of all that describes the samples. Those have their own, by recording."""
    described = table.select([name for name in table.column_names if not name.startswith(_OURS)])
    notes = sorted(item for item in table.schema.metadata.items() if item[0] != _SEAL)
    offsets = [chunk.offsets.to_pylist() for chunk in table[_OURS + "time"].chunks]
    content = table.column_names, list(map(str, described.schema.types)), described.to_pydict()
    return b"%08x" % zlib.crc32(json.dumps([content, notes, offsets], default=str).encode())


def describe_setup(holder: Any) -> dict[str, Any]:
    """Give the unit, the screen and the names of the labels, for JSON."""
    screen = holder.screen and asdict(holder.screen)
    return {"unit": holder.unit, "screen": screen, "label_names": holder.label_names}


def restore_setup(fields: dict[str, Any]) -> dict[str, Any]:
    """Undo `describe_setup`."""
    screen = fields["screen"] and Screen(**fields["screen"])
    return {"unit": fields["unit"], "screen": screen, "label_names": tuple(fields["label_names"])}


def write_samples(recordings: Recordings, header: dict[str, Any], file: BinaryIO) -> None:
    """Write each recording's samples as lists, with a checksum."""
    samples = recordings.sample_columns()
    columns = {}
    for name, values in samples.items():
        flat = pa.array(values.ravel())
        items = flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, 2)
        columns[name] = pa.LargeListArray.from_arrays(recordings.offsets, items)
    columns["checksum"] = _checksums(samples, recordings.offsets)
    write_table(file, recordings, columns, header)


def open_samples(path: Path) -> tuple[StoredRecordings, dict[str, Any]]:
    """Give the recordings of a file, whose samples stay there, and its header."""
    with noticing_damage(path), pa.memory_map(str(path)) as file:
        description, columns, header = read_table(file)
        offsets = columns["time"].chunk(0).offsets.to_numpy().copy()
        names = tuple(name for name in columns if name != "checksum")
        plan = SampleFile(str(path), np.arange(len(offsets) - 1), names)
        return StoredRecordings(plan, offsets, **description), header


@dataclass(frozen=True, eq=False)
class SampleFile(Plan):
    """Some rows of a file that `write_samples` wrote."""

    path: str
    rows: NDArray[np.intp]
    names: tuple[str, ...]

    def take(self, rows: NDArray[np.intp]) -> Plan:
        return replace(self, rows=self.rows[rows])

    def read(self) -> Columns:
        runs = np.split(self.rows, np.flatnonzero(np.diff(self.rows) != 1) + 1)
        with noticing_damage(Path(self.path)), pa.memory_map(self.path) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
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

    def identity(self) -> bytes:
        return Path(self.path).name.encode() + self.rows.tobytes()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


def _checksums(samples: Columns, offsets: NDArray[np.int64]) -> NDArray[np.uint32]:
    checksums, bounds = [0] * (len(offsets) - 1), offsets.tolist()
    for name in sorted(samples):
        for row, so_far in enumerate(checksums):
            own = samples[name][bounds[row] : bounds[row + 1]]
            checksums[row] = zlib.crc32(own.ravel().data, so_far)
    return np.array(checksums, np.uint32)
