"""Warnings that count things, and stay one per cause however the work is divided."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..exceptions import DataWarning


@dataclass
class Remarks:
    """What the work on one chunk had to say."""

    tallies: list[tuple[Callable[..., str], tuple[Any, ...]]] = field(default_factory=list)
    warned: list[tuple[str, type[Warning]]] = field(default_factory=list)


_open: ContextVar[Remarks | None] = ContextVar("remarks", default=None)


def tally(describe: Callable[..., str], count: int, *details: Any) -> None:
    """Warn with ``describe(count, *details)`` unless the count is zero.

    Within `Recordings.map_chunks` the warning waits for the last chunk. Numbers are then added
    and lists joined, while strings tell causes apart. `describe` is a module-level function.
    """
    if (remarks := _open.get()) is not None:
        remarks.tallies.append((describe, (count, *details)))
    elif count:
        warnings.warn(describe(count, *details), DataWarning, stacklevel=4)


@contextmanager
def holding_remarks() -> Iterator[Remarks]:
    """Hold back the warnings of the work on one chunk."""
    remarks = Remarks()
    caught: list[warnings.WarningMessage] = []
    with ExitStack() as stack:
        stack.callback(_open.reset, _open.set(remarks))
        if threading.current_thread() is threading.main_thread():  # Not safe on other threads.
            caught = stack.enter_context(warnings.catch_warnings(record=True))
            warnings.simplefilter("always", DataWarning)
        yield remarks
    remarks.warned = [(str(warning.message), warning.category) for warning in caught]


def release(chunks: Iterable[Remarks]) -> None:
    """Give one warning for each cause that any of the chunks met."""
    totals: dict[Any, tuple[Any, ...]] = {}
    warned: dict[tuple[str, type[Warning]], None] = {}
    for remarks in chunks:
        warned |= dict.fromkeys(remarks.warned)
        for describe, parts in remarks.tallies:
            cause = describe, *(part for part in parts if isinstance(part, str))
            totals[cause] = tuple(map(_add, totals[cause], parts)) if cause in totals else parts
    for message, category in warned:
        warnings.warn(message, category, stacklevel=4)
    for (describe, *_), parts in totals.items():
        tally(describe, *parts)


def _add(total: Any, part: Any) -> Any:
    return total if isinstance(total, str) else total + part
