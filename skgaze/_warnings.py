"""The one way to warn: with a named cause, at the user's line, and once for each cause.

Holding warnings back uses a context variable and never the process's filters, so work on one
thread cannot hide the warnings of another.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from traceback import walk_stack
from typing import Any, NamedTuple

from ._text import counted
from .exceptions import DataWarning

# The packages through which a user's call reaches the code that warns.
_NOT_THE_USERS = {"skgaze", "sklearn", "joblib", "contextlib", "functools", "pandas", "numpy"}


class Tally(NamedTuple):
    """A message that waits for the counts of other chunks."""

    describe: Callable[..., str]
    parts: tuple[Any, ...]

    def __str__(self) -> str:
        return self.describe(*self.parts) if self.parts[0] else ""


class Note(NamedTuple):
    """A warning that has not been shown yet. It can be sent back from a worker."""

    cause: str
    message: str | Tally
    category: type[Warning] = DataWarning
    others: tuple[str, ...] = ()  # Later messages of the same cause.

    def __str__(self) -> str:
        more = f" ({counted(len(self.others), 'more warning')} like this followed.)"
        return f"{self.message}{more if self.others else ''}"


_holder: ContextVar[list[Note] | None] = ContextVar("holder", default=None)


def warn(cause: str, message: str, category: type[Warning] = DataWarning) -> None:
    """Warn the user. Warnings with the same `cause` are repeats, whatever their words."""
    release([Note(cause, message, category)])


def tally(cause: str, describe: Callable[..., str], count: int, *details: Any) -> None:
    """Warn with ``describe(count, *details)`` unless the count is zero.

    Within `Recordings.map_chunks` the warning waits for the last chunk. Numbers are then added
    and lists joined. `describe` is a module-level function, so that a worker can send it back.
    """
    release([Note(cause, Tally(describe, (count, *details)))])


def release(notes: Iterable[Note]) -> None:
    """Pass notes to the block that holds them, or else show them."""
    if (holder := _holder.get()) is not None:
        holder.extend(notes)
        return
    for note in filter(str, notes):
        warnings.warn(str(note), note.category, stacklevel=_users_level())


def _users_level() -> int:
    level = 1
    for level, (frame, _) in enumerate(walk_stack(sys._getframe(1)), start=1):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS:
            return level
    return level


@contextmanager
def held() -> Iterator[list[Note]]:
    """Keep the block's notes in a list, for the caller to release or to drop."""
    notes: list[Note] = []
    token = _holder.set(notes)
    try:
        yield notes
    finally:
        _holder.reset(token)


@contextmanager
def silenced(*causes: str) -> Iterator[None]:
    """Drop the block's warnings that have these causes, or all of them if none is named."""
    try:
        with held() as notes:
            yield
    finally:
        release(note for note in notes if causes and note.cause not in causes)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Hide the block's warnings, and on leaving fill a list with one text for each cause."""
    with held(), once_per_cause() as texts:
        yield texts


@contextmanager
def once_per_cause() -> Iterator[list[str]]:
    """On leaving, warn once of each cause, and fill a list with those texts."""
    texts: list[str] = []
    try:
        with held() as notes:
            yield texts
    finally:
        firsts = first_of_each(notes)
        texts += map(str, firsts)
        release(firsts)


def first_of_each(notes: Iterable[Note]) -> list[Note]:
    """Keep the first note of each cause, for work that meets the same data again and again."""
    firsts: dict[str, Note] = {}
    for note in filter(str, notes):
        first = firsts.get(note.cause, note)
        message, *others = dict.fromkeys(
            [str(first.message), *first.others, str(note.message), *note.others]
        )
        firsts[note.cause] = first._replace(message=message, others=tuple(others))
    return list(firsts.values())


def added_up(notes: list[Note]) -> list[Note]:
    """Give one note for each cause, for chunks that each hold a part of the data."""
    totals: dict[tuple[Any, ...], Tally] = {}
    for cause, message, *_ in notes:
        if isinstance(message, Tally):
            key = cause, *(part for part in message.parts if isinstance(part, str))
            parts = map(_add, totals[key].parts, message.parts) if key in totals else message.parts
            totals[key] = Tally(message.describe, tuple(parts))
    plain = first_of_each(note for note in notes if isinstance(note.message, str))
    return plain + [Note(cause, total) for (cause, *_), total in totals.items()]


def _add(total: Any, part: Any) -> Any:
    return total if isinstance(total, str) else total + part
