"""From the user's paths to the files in them, and what their names say."""

import csv
import json
import os
import pickle
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

import pandas as pd
import pyarrow as pa

from .._files import real_path
from ..store import is_store
from ._source import Location, ReadOptions, Source, UnknownFormatError, check_size

WORKBOOKS = (".xlsx", ".xlsm")
_BIDS_COPIES = ("derivatives", "sourcedata")
_SYSTEM_FILES = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
# What the libraries raise for a damaged file. An OSError with a number comes from the system.
_DAMAGE = (
    *(OSError, EOFError, csv.Error, json.JSONDecodeError, pickle.UnpicklingError),
    *(zipfile.BadZipFile, zlib.error, pa.ArrowInvalid),
)


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put the file's name before the cause of a failure."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{file}: It is not text in the expected encoding ({error}). Set encoding=, such as "
            "cp1252."
        ) from error
    except _DAMAGE as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise ValueError(f"{file}: It is truncated or damaged ({error}).") from error
    except ValueError as error:
        kind = UnknownFormatError if isinstance(error, UnknownFormatError) else ValueError
        raise kind(f"{file}: {str(error).strip()}") from error


class Unread(NamedTuple):
    """A file or folder that was left out, and why."""

    source: Source
    cause: str
    damaged: bool = False  # As opposed to holding no gaze.


@contextmanager
def skipping(source: Source, unread: list[Unread]) -> Iterator[None]:
    """Note a failure in `unread`, without the name that `naming` put before it, and go on."""
    try:
        yield
    except OSError as error:
        dangling = isinstance(source.path, Path) and source.path.is_symlink()
        what = "Its link leads to no file to open" if dangling else "It cannot be opened"
        unread.append(Unread(source, f"{what} ({error.strerror}).", damaged=True))
    except ValueError as error:
        cause = str(error).removeprefix(f"{source}: ")
        unread.append(Unread(source, cause, damaged=not isinstance(error, UnknownFormatError)))
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        # A malformed file can trip a reader, or its library, in a way that it does not foresee.
        cause = f"Its reader failed on it ({type(error).__name__}: {error})."
        unread.append(Unread(source, cause, damaged=True))


def sources_in(
    path: Path, options: ReadOptions, archives: ExitStack, unread: list[Unread]
) -> Iterator[Source]:
    """Give each file of a folder or zip archive and each sheet of a workbook, sorted by name.

    What cannot be opened inside `path`, or is left out on purpose, is appended to `unread`.
    """
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if child.name.startswith(_SYSTEM_FILES):
                continue
            with skipping(Source(child, options), unread):
                if is_store(child):
                    continue
                _refuse_copies(child, options)
                if child.is_symlink() and real_path(path).is_relative_to(os.path.realpath(child)):
                    raise UnknownFormatError("It is a link to a folder that holds it.")
                if child.exists() and not (child.is_dir() or child.is_file()):
                    raise UnknownFormatError("It is no regular file.")
                yield from sources_in(child, options, archives, unread)
    elif not _is_zip(path):
        yield Source(path, options)
    elif path.suffix.lower() != ".zip":
        yield from _sheets(path, options)
    else:
        with naming(path):
            archive = archives.enter_context(zipfile.ZipFile(path))
            check_size(sum(member.file_size for member in archive.infolist()), options)
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise ValueError("It is encrypted; unpack it first.")
        names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
        root = zipfile.Path(archive)
        for name in names:
            if not any(part.startswith(_SYSTEM_FILES) for part in PurePath(name).parts):
                with skipping(Source(root / name, options), unread):
                    for folder in PurePosixPath(name).parents:
                        if folder.name in _BIDS_COPIES:
                            _refuse_copies(root / str(folder), options)
                    yield from _sheets(root / name, options)


def _refuse_copies(folder: Location, options: ReadOptions) -> None:
    """Keep a BIDS data set's runs from being read twice, and so from lying in two folds."""
    if folder.name in _BIDS_COPIES and folder.name not in (options.pattern or ""):
        parent: Any = folder.parent
        beside = [entry.name for entry in parent.iterdir()]
        if any(name == "dataset_description.json" or name.startswith("sub-") for name in beside):
            raise UnknownFormatError(
                f"In BIDS, {folder.name} holds copies of the recordings. To read it instead, give "
                "its own path."
            )


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _sheets(path: Location, options: ReadOptions) -> list[Source]:
    """Turn a workbook's sheets into CSV, so that they take the path of every other table."""
    is_workbook = path.name.lower().endswith(WORKBOOKS)
    if not (is_workbook and find_spec("openpyxl") and match_path(path, options.pattern)):
        return [Source(path, options)]
    with naming(path), path.open("rb") as file:
        check_size(sum(member.file_size for member in zipfile.ZipFile(file).infolist()), options)
        try:
            with pd.ExcelFile(file, engine="openpyxl") as workbook:
                sheets = {sheet.title: _as_csv(sheet) for sheet in workbook.book.worksheets}
        except KeyError as error:
            raise ValueError(f"It is no workbook ({error}).") from error
    texts = {name: text for name, text in sheets.items() if text}
    return [
        Source(path, options, sheet=name if len(texts) > 1 else None, _sheet_text=text)
        for name, text in (texts or {"": ""}).items()
    ]


def _as_csv(sheet: Any) -> str:
    """Write the cells as they are, since pandas would read an error such as #REF! as empty."""
    sheet.reset_dimensions()  # Some programs state a wrong size.
    cells = pd.DataFrame(zip_longest(*sheet.values), dtype=object).T
    rows = cells.loc[: cells.last_valid_index()]
    return rows.to_csv(header=False, index=False, lineterminator="\n") if rows.count().any() else ""


def parts_of(path: Location) -> tuple[str, ...]:
    """Give the names on the way to a file, from the root and through an archive, not links."""
    return Path(normalize("NFC", os.path.abspath(str(path)))).parts  # noqa: PTH100


def match_path(path: Location, pattern: str | None) -> re.Match[str] | None:
    """Match the end of a path to a pattern. No pattern matches every path."""
    return compile_pattern(pattern).search("/".join(parts_of(path)))


def compile_pattern(pattern: str | None) -> re.Pattern[str]:
    """Translate ``{observer}/*_{stimulus}.asc`` to an expression for the end of a path."""
    expression, seen = "", set()
    spelled = normalize("NFC", pattern or "*").replace("\\", "/").removeprefix("./")
    for piece in re.split(r"(\{\w+\}|\*)", spelled):
        name = piece[1:-1]
        if piece == "*":
            expression += "[^/]*"
        elif piece == f"{{{name}}}" and name.isidentifier():
            field = f"(?P={name})" if name in seen else rf"(?P<{name}>[^/\s][^/]*?)"
            expression += rf"\s*{field}\s*"  # As in a table, spaces around a name do not count.
            seen.add(name)
        elif "{" in piece or "}" in piece:
            raise ValueError(f"Write the fields of pattern as {{observer}}; got {pattern!r}.")
        else:
            expression += re.escape(piece)
    return re.compile(rf"(?:^|/){expression}(?:\.gz)?$", re.IGNORECASE)


def short_names(sources: list[Source]) -> list[str]:
    """Name files by their stems, with as many folders before them as tell them apart."""
    paths: list[tuple[str, ...]] = []
    for source in sources:
        *folders, name = parts_of(source.path)
        stem = PurePath(name.removesuffix(".gz")).stem.strip()
        paths.append((*folders, stem, source.sheet) if source.sheet else (*folders, stem))
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(path[-depth:]) for path in paths]
