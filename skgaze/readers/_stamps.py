"""Short marks by which a store notices that a file, or anything else, has changed."""

import glob
import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..containers import Screen, is_store


def digest(*values: Any) -> str:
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


def stamp(path: Path) -> tuple[Any, ...]:
    """Give a file's path, with its size and times if it is there."""
    try:
        status = path.stat()
    except OSError:
        return (str(path.absolute()),)
    # Copying and unpacking can keep a file's modification time, but not that of its last change.
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of_matches(folder: str, pattern: str) -> str:
    """Stamp the files that a reader looked for beside its own."""
    return digest([stamp(path) for path in sorted(Path(folder).glob(pattern))])


def stamps_in(path: Path) -> Iterator[Any]:
    """Stamp a file, or all files in a folder but hidden ones and those of stores."""
    if not path.is_dir():
        yield stamp(path)
    seen = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        skipped = Path(folder).resolve() in seen or is_store(Path(folder))
        seen.add(Path(folder).resolve())
        folders[:] = [] if skipped else _visible(folders)
        yield from (stamp(Path(folder, name)) for name in _visible(files) if not skipped)


def _visible(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def on_disk(path: Any) -> Path:
    """Give the file itself, or the archive that holds it."""
    return Path(str(path.root.filename)) if isinstance(path, zipfile.Path) else path


def place_of(looked_at: tuple[Any, str]) -> tuple[str, str]:
    """Give the folder and pattern on disk that stand for a reader's look at its neighbours."""
    folder, pattern = looked_at
    if isinstance(folder, zipfile.Path):
        folder, pattern = on_disk(folder).parent, glob.escape(on_disk(folder).name)
    return str(folder.absolute()), pattern
