"""The way from paths to recordings."""

import errno
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from .._text import listing
from ..containers import Recordings
from ..exceptions import DataWarning, PluginWarning
from ..plugins import available, resolve
from ._eyes import drop_other_eye
from ._files import compile_pattern, match_path, naming, short_names, sources_in
from ._options import ReadOptions
from ._remarks import remarks
from ._samples import ORDER_NOTE, Samples, assemble
from ._source import Source, UnknownFormatError
from ._unknown import why_unknown

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_OBSERVER_NOTE = (
    "No observer is named, so each file counts as one. If an observer has several files, set "
    "pattern, such as '{observer}/{stimulus}.asc'."
)


def read(path: Paths, *, eye: str = "auto", **options: Any) -> Recordings:
    r"""Read gaze samples from trackers' exports or tidy tables, choosing the format by content.

    Every sample row is kept, and a lost one is NaN. What is skipped or assumed gives a
    `~skgaze.exceptions.DataWarning`.

    Parameters
    ----------
    path : path or list of paths
        Files, folders or zip archives. A file may be gzipped.
    eye : {"auto", "left", "right"}, default="auto"
        ``"auto"`` takes the vendor's combined gaze, or else each recording's eye with less loss.
        A side takes that eye, or the only gaze there is.
    **options : dict
        The other parameters.

    Returns
    -------
    Recordings
        In the order of the files. Different units or screens are converted to one unit.

    Other Parameters
    ----------------
    pattern : str, optional
        The end of each file's path, such as ``"{observer}/{session}/*_{stimulus}.asc"``. Its
        fields become metadata, in place of the file's own. Other files are skipped.
    format : str or reader, optional
        A reader or its name, in place of the choice by content.
    x, y, time, observer, stimulus, session, label : str, optional
        Columns, where the usual names do not find them. In EyeLink files `observer`, `stimulus`
        and `session` name a ``TRIAL_VAR``.
    metadata : str or list of str, optional
        Further columns that tell recordings apart.
    stimulus_message : str, optional
        A regular expression for the EyeLink or SMI messages that name a stimulus, which is its
        first group, or else the whole match.
    unit : {"px", "deg", "normalized"}, optional
        The unit of positions in files that state none; by default pixels.
    time_unit : {"s", "ms", "us", "ns"}, optional
        The unit of timestamps; by default the file's, or else milliseconds.
    sampling_rate : float, optional
        The rate in Hz; by default the file's, or else measured.
    screen : Screen, optional
        The display, in place of the file's.
    screen_mm : (float, float), optional
        The display's width and height, to complete the file's resolution.
    distance_mm : float, optional
        The viewing distance, likewise.
    min_confidence : float, default=0.6
        Pupil Core samples below this confidence are lost.
    encoding : str, default="utf-8-sig"
        The encoding of text files. The default is UTF-8, with or without a byte order mark.
    decimal : {".", ","}, optional
        The decimal mark, where the numbers leave it open.
    max_size_mb : float, default=2000
        The largest unpacked size of an archive or a compressed file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import skgaze as sg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "001_beach.csv")
    ...     _ = file.write_text("Time (s);X;Y\n0;1,5;2\n0,004;;\n")
    ...     sg.read(folder, pattern="{observer}_{stimulus}.csv").to_frame()
      observer stimulus  time    x    y
    0      001    beach   0.0  1.5  2.0
    1      001    beach   4.0  NaN  NaN
    """
    return read_with_formats(path, eye=eye, **options)[0]


def read_with_formats(path: Paths, **options: Any) -> tuple[Recordings, dict[str, str]]:
    """Read as `read` does, and also tell the format of each file.

    Parameters
    ----------
    path : path or list of paths
        Files, folders or zip archives.
    **options : dict
        The options of `read`.

    Returns
    -------
    recordings : Recordings
        As from `read`.
    formats : dict
        The name of each file that was read, and that of its reader.
    """
    known = [option.name for option in fields(ReadOptions)]
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"read has no option {listing(unknown)}. It has {', '.join(known)}.")
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise ValueError("No path is given.")
    reading = _Reading(ReadOptions(**options))
    with ExitStack() as archives:
        for given in paths:
            reading.add(Path(given).expanduser(), archives)
    reading.set_companions_aside()
    recordings = reading.join()
    for message in reading.messages(recordings):
        warnings.warn(message, DataWarning, stacklevel=3)
    return recordings, {str(file.source): file.format for file in reading.files}


@dataclass
class _File:
    source: Source
    format: str
    recordings: Recordings


@dataclass
class _Reading:
    """The files of one call: those read, and the reason for each that was not."""

    options: ReadOptions
    files: list[_File] = field(default_factory=list)
    skipped: dict[str, list[Source]] = field(default_factory=lambda: defaultdict(list))
    set_aside: list[Source] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.readers = _readers(self.options.format)
        self.pattern = compile_pattern(self.options.pattern)
        self.seen: set[tuple[str, str | None]] = set()

    def add(self, path: Path, archives: ExitStack) -> None:
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        sources = list(sources_in(path, self.options, archives))
        causes: dict[str, list[Source]] = defaultdict(list)
        alone = len(sources) == 1 and sources[0].path == path
        for source in tqdm(sources, "Reading", unit="file", disable=None, leave=False, delay=1):
            # The copy holds the cached content, which must not pile up over many files.
            opened = replace(source, _memo={})
            try:
                with naming(source):
                    self._read(source, opened, alone)
            except UnknownFormatError as error:
                if alone:
                    raise
                causes[str(error.__cause__)].append(source)
        if sum(map(len, causes.values())) == len(sources):
            reasons = " ".join(_about(files, cause) for cause, files in list(causes.items())[:3])
            raise ValueError(f"{path} holds no gaze samples. {reasons or 'It is empty.'}")
        for cause, files in causes.items():
            self.skipped[cause] += files

    def _read(self, source: Source, opened: Source, alone: bool) -> None:
        identity = os.path.realpath(str(source.path)), source.sheet
        if identity in self.seen:
            self.skipped["It is given twice, and was read already."].append(source)
            return
        match = match_path(source.path, self.options.pattern)
        if match is None:
            raise UnknownFormatError(f"The pattern {self.options.pattern!r} does not match.")
        name, reader = self._choose(opened, alone)
        result = getattr(reader, "read", reader)(opened)
        self.files.append(_File(source, name, _as_recordings(result, opened, match)))
        self.seen.add(identity)

    def _choose(self, source: Source, alone: bool) -> tuple[str, Any]:
        forced = self.options.format is not None
        if source.head.strip():
            for name, reader in self.readers.items():
                recognizes = getattr(reader, "recognizes", lambda _: forced)
                if (forced and alone) or recognizes(source):
                    return name, reader
            if forced:
                raise UnknownFormatError(f"It is not in the format {name}.")
        raise UnknownFormatError(why_unknown(source))

    def set_companions_aside(self) -> None:
        """Leave out what only accompanies an export, though it looks like gaze by itself."""
        globs = self._companions(self.files)
        globs = self._companions(file for file in self.files if not _is_named(file.source, globs))
        self.set_aside = [file.source for file in self.files if _is_named(file.source, globs)]
        self.files = [file for file in self.files if not _is_named(file.source, globs)]

    def _companions(self, files: Iterable[_File]) -> list[str]:
        used = [self.readers[name] for name in {file.format for file in files}]
        return [glob for reader in used for glob in getattr(reader, "companions", ())]

    def join(self) -> Recordings:
        parts = []
        names = short_names([file.source for file in self.files])
        for file, name in zip(self.files, names, strict=True):
            part, metadata = file.recordings, file.recordings.metadata
            if metadata["observer"].isna().all():
                part = part.replace(metadata=metadata.assign(observer=name))
                if len(self.files) > 1:
                    file.source.notes.append(_OBSERVER_NOTE)
            parts.append(part)
        try:
            return drop_other_eye(Recordings.concat(parts), self.options.eye)
        except ValueError as error:
            setups = {(f.recordings.unit, f.recordings.screen): f.source for f in self.files}
            raise ValueError(f"{listing(setups.values())}: {error}") from error

    def messages(self, recordings: Recordings) -> Iterable[str]:
        companions = self._companions(self.files)
        for cause, sources in self.skipped.items():
            if strangers := [source for source in sources if not _is_named(source, companions)]:
                yield f"Skipped {listing(strangers, 20)}: {cause}"
        if self.set_aside:
            yield (
                f"Skipped {listing(self.set_aside, 20)}: It accompanies an export whose gaze is "
                "read already. To read it instead, choose it by its path or by pattern."
            )
        noted = defaultdict(list)
        for file in self.files:
            for note in dict.fromkeys(file.source.notes):
                noted[note].append(file.source)
        # Trial numbers mislead only where they are compared between observers.
        if recordings.metadata["observer"].nunique() == 1 or "stimulus" in self.pattern.groupindex:
            noted.pop(ORDER_NOTE, None)
        for note, sources in noted.items():
            yield _about(sources, note)
        yield from remarks(recordings)


def _is_named(source: Source, globs: list[str]) -> bool:
    return any(fnmatch(source.path.name, glob) for glob in globs)


def _about(sources: list[Source], text: str) -> str:
    return f"{listing(sources, 3)}: {text}"


def _readers(choice: Any) -> dict[str, Any]:
    """Give the readers to try. The latest comes first, so that a plugin can refine a built-in."""
    if isinstance(choice, str):
        return {choice: resolve("reader", choice)}
    if choice is not None:
        if isinstance(choice, type) or not callable(getattr(choice, "read", choice)):
            raise TypeError(f"format must be a name, a reader or a function; got {choice!r}.")
        return {getattr(choice, "__name__", type(choice).__name__): choice}
    readers = {}
    for name in reversed(available("reader")):
        try:
            readers[name] = resolve("reader", name)
        except ValueError as error:
            warnings.warn(str(error), PluginWarning, stacklevel=2)
    return readers


def _as_recordings(result: Any, source: Source, match: re.Match[str]) -> Recordings:
    if isinstance(result, pd.DataFrame):
        result = Samples(result)
    if isinstance(result, Samples):
        result = assemble(result, source.options, source.notes)
    elif not isinstance(result, Recordings):
        raise TypeError(
            f"A reader must return Samples, a DataFrame or Recordings; got "
            f"{type(result).__name__} for {source}."
        )
    elif (screen := source.options.screen_for(result.screen)) != result.screen:
        result = result.replace(screen=screen)
    if match.groupdict():
        result = result.replace(metadata=result.metadata.assign(**match.groupdict()))
    return result
