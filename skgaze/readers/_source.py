"""One file as a reader sees it, with what the user says about it."""

import codecs
import gzip
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ..containers import TIME_UNITS, UNITS, Screen, checked_rates

COLUMN_ROLES = ("x", "y", "time", "observer", "stimulus", "session", "label")
_CHOICES = {
    "eye": ("auto", "left", "right"),
    "unit": (*UNITS, "rad"),
    "time_unit": tuple(TIME_UNITS),
    "window_unit": ("pix", "deg", "norm", "height", "cm"),
    "decimal": (".", ","),
}

Location = Path | zipfile.Path

_HEAD_BYTES = 1 << 17
_HEAD_LINES = 300
_GZIP_BEST_RATIO = 1032


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `skgaze.read`, checked, as a reader finds them in its `Source`."""

    eye: str = "auto"
    format: Any = None
    pattern: str | None = None
    x: str | None = None
    y: str | None = None
    time: str | None = None
    observer: str | None = None
    stimulus: str | None = None
    session: str | None = None
    label: str | None = None
    metadata: str | Sequence[str] = ()
    stimulus_message: str | None = None
    unit: str | None = None
    window_unit: str | None = None
    time_unit: str | None = None
    sampling_rate: float | None = None
    screen: Screen | None = None
    screen_mm: tuple[float, float] | None = None
    distance_mm: float | None = None
    min_confidence: float = 0.6
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    max_size_mb: float = 2000

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
        checked_rates(self.sampling_rate)
        if not self.max_size_mb > 0:
            raise ValueError(f"max_size_mb must be positive; got {self.max_size_mb!r}.")
        if self.screen is not None and not isinstance(self.screen, Screen):
            raise TypeError(f"screen must be a skgaze.Screen or None; got {self.screen!r}.")
        try:
            codecs.lookup(self.encoding)
            re.compile(self.stimulus_message or "")
        except LookupError as error:
            raise ValueError(f"There is no encoding {self.encoding!r}; try cp1252.") from error
        except re.error as error:
            raise ValueError(f"stimulus_message is no regular expression: {error}.") from error

    @property
    def columns(self) -> dict[str, str]:
        """The columns that the user named, by their role."""
        extra = [self.metadata] if isinstance(self.metadata, str) else self.metadata
        named = {role: getattr(self, role) for role in COLUMN_ROLES}
        return {name: name for name in extra} | {
            role: name for role, name in named.items() if name is not None
        }

    def stimulus_in(self, message: str) -> str | None:
        """Give the stimulus that a message names by ``stimulus_message``.

        Parameters
        ----------
        message : str
            The text of one of the tracker's messages.

        Returns
        -------
        str or None
            The expression's first group, or else its whole match. None if it does not match, or
            if the option is not set.
        """
        match = re.search(self.stimulus_message, message) if self.stimulus_message else None
        return match[min(1, match.re.groups)] if match else None

    def screen_for(self, found: Screen | None) -> Screen | None:
        """Complete or replace a file's screen with what the user gave.

        Parameters
        ----------
        found : Screen or None
            The screen that the file states.

        Returns
        -------
        Screen or None
            The option ``screen``, or else `found`, with ``screen_mm`` and ``distance_mm`` applied.
        """
        screen = self.screen or found
        sizes: dict[str, Any] = {}
        if self.screen_mm is not None:
            sizes["width_mm"], sizes["height_mm"] = self.screen_mm
        if self.distance_mm is not None:
            sizes["distance_mm"] = self.distance_mm
        if not sizes:
            return screen
        if screen is None:
            raise ValueError(
                "The screen's size or distance is given, but not its resolution; give screen= too."
            )
        return replace(screen, **sizes)


class UnknownFormatError(ValueError):
    """A file holds no gaze samples in a known format. In a folder it is skipped, with a warning."""


def check_size(n_bytes: float, options: ReadOptions) -> None:
    """Refuse what unpacks to more than the limit."""
    if n_bytes > options.max_size_mb * 1e6:
        raise ValueError(
            f"It unpacks to more than the limit of {options.max_size_mb:g} MB. Raise max_size_mb= "
            "if the memory allows."
        )


@dataclass(eq=False)
class Source:
    """A file to read: on disk, in a zip archive, gzipped, or a workbook's sheet as CSV.

    Attributes
    ----------
    path : pathlib.Path or zipfile.Path
        Where it lies, for its name and its neighbours. Get its content from `open` or `text`.
    options : ReadOptions
        What was passed to `skgaze.read`.
    sheet : str or None
        The sheet's name, in a workbook that has several.
    notes : list of str
        Append what was assumed or left out; `skgaze.read` warns once for each distinct note.
    """

    path: Location
    options: ReadOptions = field(default_factory=ReadOptions)
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)
    _sheet_text: str | None = field(default=None, repr=False)
    _memo: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    looked_at: list[tuple[Any, str]] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet}" if self.sheet else str(self.path)

    @property
    def folder(self) -> Any:
        """The folder that holds the file, on disk or in its archive."""
        return self.path.absolute().parent if isinstance(self.path, Path) else self.path.parent

    def find(self, folder: Any, pattern: str) -> list[Any]:
        """List other files that the reader needs, so that a store notices when one changes.

        Parameters
        ----------
        folder : pathlib.Path or zipfile.Path
            Where to look, such as `folder` or its parent.
        pattern : str
            A name, or a pattern such as ``"*.json"``.

        Returns
        -------
        list of paths
            The matching files, sorted by name.
        """
        self.looked_at.append((folder, pattern))
        if not any(mark in pattern for mark in "*?["):
            return [folder / pattern] if (folder / pattern).is_file() else []
        return sorted((p for p in folder.iterdir() if fnmatchcase(p.name, pattern)), key=str)

    @property
    def _encoding(self) -> str:
        chosen = self.options.encoding
        return json.detect_encoding(self.head) if chosen == ReadOptions.encoding else chosen

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the content as bytes, in a ``with`` statement, unless it is over the size limit."""
        check_size(self._unzipped_size, self.options)
        with self._open() as file:
            yield file

    @contextmanager
    def _open(self) -> Iterator[Any]:
        if self._sheet_text is not None:
            yield io.BytesIO(self._sheet_text.encode(self.options.encoding))
            return
        with self.path.open("rb") as file:
            is_gzip = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if is_gzip else file

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """Open the content as text in the user's encoding, in a ``with`` statement.

        Parameters
        ----------
        errors : str, default="strict"
            What to do with bytes that are not in the encoding, as in the built-in ``open``.

        Yields
        ------
        text stream
            The unpacked content, with any line end as a line feed.
        """
        with self.open() as file, io.TextIOWrapper(file, self._encoding, errors) as text:
            yield text

    @cached_property
    def head(self) -> bytes:
        """The first 128 KiB."""
        with self._open() as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def lines(self) -> list[str]:
        """The first lines, up to 300, without their line ends."""
        text = io.TextIOWrapper(io.BytesIO(self.head), self._encoding, "replace").read()
        lines = text.split("\n")
        cut_short = len(self.head) == _HEAD_BYTES or not lines[-1]
        return lines[: min(_HEAD_LINES, len(lines) - cut_short)]

    @cached_property
    def _unzipped_size(self) -> int:
        """Unpack gzip as far as the limit, since the size in its trailer wraps at 4 GB."""
        limit = int(min(self.options.max_size_mb * 1e6, sys.maxsize - 1))
        with self._open() as file:
            if not isinstance(file, gzip.GzipFile):
                return 0
            on_disk = self.path.stat().st_size if isinstance(self.path, Path) else limit
            return file.seek(limit + 1) if on_disk * _GZIP_BEST_RATIO > limit else 0
