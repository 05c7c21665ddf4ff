"""One call of `read`: its files, the reader of each, and what there is to say about them."""

import errno
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._files import real_path
from .._progress import progress_bar
from .._text import listing
from .._warnings import Note, held, warn
from ..containers import Recordings
from ..exceptions import PluginWarning
from ..plugins import available, resolve
from ..store import Conversion, Outcome
from ._gaze import drop_other_eye
from ._paths import (
    WORKBOOKS,
    Unread,
    compile_pattern,
    match_path,
    naming,
    short_names,
    skipping,
    sources_in,
)
from ._samples import Samples, assemble, grouped, remarks, with_metadata
from ._source import ReadOptions, Source, UnknownFormatError
from ._table import candidate_tables

_NO_OBSERVER = Note(
    "unnamed_observers",
    "No observer is named, so each file counts as one. If an observer has several files, set "
    "pattern=, such as '{observer}/{stimulus}.asc'.",
)
_ACCOMPANIES = (
    "It accompanies an export whose gaze is read already. To read it instead, choose it by its "
    "path or by pattern=."
)
_WINDOWS_DIFFER = Note(
    "windows_differ",
    "The browser windows differ in size, so the recordings get no screen. A difference in size "
    "may pass for a difference between people.",
)

_SMALL = 50e6  # Bytes that are not worth asking about.
_MEMINFO = Path("/proc/meminfo")
_CONTAINER = Path("/sys/fs/cgroup")

_SIGNATURES = {
    b"SR_RESEARCH": (
        "It is a binary EyeLink EDF file. Install the plugin skgaze-edf, or convert it with SR "
        "Research's edf2asc."
    ),
    b"\xd0\xcf\x11\xe0": "It is an old Excel workbook. Save it as xlsx or CSV.",
    b"PK\x03\x04": "It is an archive inside an archive, or not named .zip or .xlsx. Unpack it.",
}
_REPORT_COLUMN = re.compile(
    r"(current|next)_(fix|sac)_.*|ia_(id|label)|fixation_?(id|index|duration|position|point|x).*"
    r"|event_start_trial_time.*|start_timestamp.*|fpogd|location_x"
)
_FIXATION_REPORT = (
    "It is a report of fixations or other events, and gaze samples are needed. Export the raw "
    "samples from the tracker's software. To use fixation centres, name their columns as x and y."
)


@dataclass(eq=False)
class File:
    """A file that was read."""

    source: Source
    format: str
    recordings: Recordings
    notes: list[Note]


class Reading:
    """The files of one call: those read, and the reason for each that was not."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.readers = _readers(options.format)
        self.pattern = compile_pattern(options.pattern)
        self.conversion: Conversion | None = None
        self.files: list[File] = []
        self.skipped: list[Unread] = []
        self.seen: set[tuple[str, str | None]] = set()
        self.n_samples = 0  # Those held in memory.

    def outcome(self, paths: list[Path], apart: bool) -> Outcome:
        """Read and join the files. With `apart`, those that cannot be joined give several sets."""
        with ExitStack() as archives:
            for path in paths:
                self._add(path, archives)
        self._set_companions_aside()
        guessed = self._name_observers()
        self._forget_windows()
        try:
            sets = [self._join(self.files)]
        except ValueError:
            if not apart:
                raise
            sets = [self._join(files) for files in _by_setup(self.files)]
        formats = {str(file.source): file.format for file in self.files}
        return Outcome(sets, formats, list(self._messages(sets)), guessed)

    def _add(self, path: Path, archives: ExitStack) -> None:
        """Read a path. A bad file in it is set down as skipped, unless no file is good."""
        if not real_path(path).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        unread: list[Unread] = []
        sources = list(sources_in(path, self.options, archives, unread))
        alone = len(sources) == 1 and sources[0].path == path
        n_read = 0
        for source in progress_bar(True, sources, desc="Reading", unit="file", delay=1):
            with nullcontext() if alone else skipping(source, unread), naming(source):
                self._read(source, alone)
                n_read += 1
        if not n_read:
            damaged = [file for file in unread if file.damaged]
            reasons = " ".join(_by_cause(damaged or unread, 3)[:3]) or "It is empty."
            raise ValueError(reasons if damaged else f"{path} holds no gaze samples. {reasons}")
        self.skipped += unread

    def _read(self, source: Source, alone: bool) -> None:
        identity = os.path.realpath(str(source.path)), source.sheet
        if identity in self.seen:
            self.skipped.append(Unread(source, "It is given twice, and was read already."))
            return
        match = match_path(source.path, self.options.pattern)
        if match is None:
            raise UnknownFormatError(f"The pattern {self.options.pattern!r} does not match.")
        opened = replace(source, _memo={})  # What it caches must not pile up over many files.
        with held() as notes:
            name = self._choose(opened, alone)
            parse = partial(self._parse, name, opened, match.groupdict())
            if self.conversion:
                recordings = self.conversion.convert(opened, name, parse)
            else:
                _check_room(self.n_samples)
                recordings = parse()
                self.n_samples += int(recordings.offsets[-1])
        self.files.append(File(source, name, recordings, notes))
        self.seen.add(identity)

    def _parse(self, name: str, source: Source, fields: dict[str, str]) -> Recordings:
        """Run a reader, and add the `fields` of the pattern."""
        result = getattr(self.readers[name], "read", self.readers[name])(source)
        for text in source.notes:  # A plugin names no causes, so each text is one.
            warn(f"{name}: {text}", text)
        if isinstance(result, pd.DataFrame):
            result = Samples(result)
        if isinstance(result, Samples):
            result = assemble(result, self.options)
        elif not isinstance(result, Recordings):
            raise TypeError(
                f"A reader must return Samples, a DataFrame or Recordings; got "
                f"{type(result).__name__} for {source}."
            )
        elif (screen := self.options.screen_for(result.screen)) != result.screen:
            result = result.replace(screen=screen)
        return with_metadata(result, **fields)

    def _choose(self, source: Source, alone: bool) -> str:
        forced = self.options.format is not None
        if source.head.strip():
            for name, reader in self.readers.items():
                recognizes = getattr(reader, "recognizes", lambda _: forced)
                if (forced and alone) or recognizes(source):
                    return name
            if forced:
                raise UnknownFormatError(f"It is not in the format {name}.")
        raise UnknownFormatError(_why_unknown(source))

    def _set_companions_aside(self) -> None:
        """Leave out what only accompanies an export."""
        globs = self._companions(self.files)
        globs = self._companions(file for file in self.files if not _is_named(file.source, globs))
        # Beside a tracker's export, bare numbers are more likely its calibration than more gaze.
        has_export = any(file.format != "tidy" for file in self.files)
        aside = {
            file: Unread(file.source, _ACCOMPANIES)
            for file in self.files
            if _is_named(file.source, globs)
            or (has_export and any(note.cause == "no_header" for note in file.notes))
        }
        self.files = [file for file in self.files if file not in aside]
        globs = self._companions(self.files)
        self.skipped = [f for f in self.skipped if f.damaged or not _is_named(f.source, globs)]
        self.skipped += aside.values()

    def _name_observers(self) -> list[str]:
        """Name after its file the observer of each file that names none, and list these names."""
        names, guessed = short_names([file.source for file in self.files]), []
        for file, name in zip(self.files, names, strict=True):
            if file.recordings.metadata["observer"].isna().all():
                file.recordings = with_metadata(file.recordings, observer=name)
                guessed.append(name)
                if len(self.files) > 1:
                    file.notes.append(_NO_OBSERVER)
        return guessed

    def _forget_windows(self) -> None:
        """Keep the browser windows of a web study from barring the join, as screens would."""
        if len({file.recordings.screen for file in self.files}) == 1:
            return
        for file in self.files:
            screen = file.recordings.screen
            is_window = getattr(self.readers[file.format], "states_window", False)
            if is_window and screen and not screen.has_geometry:
                file.recordings = file.recordings.replace(screen=None)
                file.notes.append(_WINDOWS_DIFFER)

    def _companions(self, files: Iterable[File]) -> list[str]:
        used = [self.readers[name] for name in {file.format for file in files}]
        return [glob for reader in used for glob in getattr(reader, "companions", ())]

    def _join(self, files: list[File]) -> Recordings:
        """Put files end to end, in one unit."""
        try:
            joined = Recordings.concat(file.recordings for file in files)
        except ValueError as error:
            examples = [group[0].source for group in _by_setup(files)]
            raise ValueError(f"{listing(examples)}: {error}") from error
        return drop_other_eye(joined, self.options.eye)

    def _messages(self, sets: list[Recordings]) -> Iterator[Note]:
        """Say once, with the files concerned, what was skipped or assumed."""
        for number, text in enumerate(_by_cause(self.skipped, 20)):
            yield Note(f"skipped_files_{number}", f"Skipped {text}")
        noted = grouped(
            (said, file.source)
            for file in self.files
            for said in dict.fromkeys((note.cause, str(note)) for note in file.notes)
        )
        # Trial numbers mislead only where they are compared between observers.
        observers = {name for part in sets for name in part.metadata["observer"]}
        order_matters = len(observers) > 1 and "stimulus" not in self.pattern.groupindex
        for (cause, text), sources in noted.items():
            if cause == "unit_doubt":
                if others := [file.source for file in self.files if file.source not in sources]:
                    text += (
                        f" They are joined with {listing(others, 3)}, and a difference in unit "
                        "would pass for a difference between people."
                    )
                yield Note(cause, f"{listing(sources, 20)}: {text}")
            elif cause != "trial_order" or order_matters:
                yield Note(cause, f"{listing(sources, 3)}: {text}")
        units = grouped((file.recordings.unit, file.source) for file in self.files)
        if len(sets) == 1 and len(units) > 1 and all(cause != "unit_doubt" for cause, _ in noted):
            found = "; ".join(f"{unit} in {listing(sources, 3)}" for unit, sources in units.items())
            yield Note(
                "units_converted",
                f"The files differ in unit ({found}), and are converted to {sets[0].unit}. Check "
                "the screen: an error in it would pass for a difference between people.",
            )
        for part in sets:
            yield from remarks(part)


def _by_setup(files: list[File]) -> Iterable[list[File]]:
    """Group the files that agree in unit and screen."""
    return grouped(((f.recordings.unit, f.recordings.screen), f) for f in files).values()


def _by_cause(unread: list[Unread], limit: int) -> list[str]:
    sources = grouped((file.cause, file.source) for file in unread)
    return [f"{listing(files, limit)}: {cause}" for cause, files in sources.items()]


def _is_named(source: Source, globs: list[str]) -> bool:
    return any(fnmatch(source.path.name, glob) for glob in globs)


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
            warn(f"broken_reader_{name}", str(error), PluginWarning)
    return readers


def _check_room(n_samples: int) -> None:
    """Refuse to go on if there is no room to join the samples read so far, which copies them."""
    n_bytes = 24 * n_samples
    if n_bytes > _SMALL and n_bytes > _free_bytes():
        raise MemoryError(
            f"The {n_samples:,} samples read so far leave too little memory to go on. Keep them "
            "on disk, with store=."
        )


def _free_bytes() -> float:
    free, swap = math.inf, 0
    with suppress(OSError, KeyError):  # Other systems swap, or raise MemoryError themselves.
        machine = _figures(_MEMINFO)
        free, swap = 1024 * machine["MemAvailable"], 1024 * machine["SwapFree"]
    with suppress(OSError, KeyError, ValueError):  # The limit may be "max".
        limit = int((_CONTAINER / "memory.max").read_text())
        free = min(free, limit - _figures(_CONTAINER / "memory.stat")["anon"])
    return free + swap


def _figures(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(\w+):?\s+(\d+)", path.read_text())}


def _why_unknown(source: Source) -> str:
    """Name the likely cause, and the way out."""
    if not source.head.strip():
        return "It is empty."
    if source.head.startswith(b"PK") and source.path.name.lower().endswith(WORKBOOKS):
        return "It is a workbook, and those need the xlsx extra: pip install openpyxl."
    for signature, cause in _SIGNATURES.items():
        if source.head.startswith(signature):
            return cause
    if source.path.name.lower().endswith(".idf"):
        return "It is a binary SMI IDF file. Convert it to text with SMI's IDF Converter."
    if source.path.name.lower().endswith(".json"):
        return "It is JSON, in no known format. If it is a sidecar, name its data file."
    tables = candidate_tables(source)
    if not tables and any("\0" in line or "\ufffd" in line for line in source.lines):
        return (
            "It is in no known format, and is not text in the expected encoding. If it is text, "
            "set encoding=, such as utf-16-le or cp1252."
        )
    if any(_REPORT_COLUMN.fullmatch(name) for table in tables for name in table.names):
        return _FIXATION_REPORT
    if any({"x", "y"} <= set(table.names) for table in tables):
        return "It is in no known format: it names x and y, but has no numbers below them."
    delimited = [table for table in tables[:20] if table.separator != " "]
    if not delimited:
        return (
            "It is in no known format, and has no header that names the columns x and y. Only x "
            "and y alone, or with a column of rising timestamps, need none."
        )
    header = max(delimited, key=lambda table: sum(map(bool, table.header))).header
    named = source.options.columns
    return (
        f"It has no columns {named.get('x', 'x')!r} and {named.get('y', 'y')!r}, and is in no "
        f"tracker's known format. Its columns are {listing(header, 20)}; set x= and y= to two of "
        "them."
    )
