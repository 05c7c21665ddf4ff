"""The warnings of a long run: one for each cause, and their text for a report."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._text import counted

_TELLING_WORDS = 6


@contextmanager
def each_warning_once(*, verbatim: bool = False) -> Iterator[list[str]]:
    """Of the warnings that every fold and level repeats, let the first through, with a count.

    With ``verbatim``, only the very same text is a repeat. On leaving, the list that this gives
    holds the texts.
    """
    notes: list[str] = []
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield notes
    finally:
        cause = _text if verbatim else _cause
        counts = Counter(map(cause, caught))
        for warning in caught:
            if repeats := counts.pop(cause(warning), 0):
                more = f" ({counted(repeats - 1, 'more warning')} like this followed.)"
                text = f"{warning.message}{more if repeats > 1 and not verbatim else ''}"
                notes.append(text)
                warnings.warn(text, warning.category, stacklevel=4)


def _text(warning: warnings.WarningMessage) -> tuple[Any, ...]:
    return warning.category, str(warning.message)


def _cause(warning: warnings.WarningMessage) -> tuple[Any, ...]:
    """Tell causes apart by their first words, since counts and names follow those."""
    words = re.findall(r"[A-Za-z]+", str(warning.message))[:_TELLING_WORDS]
    return warning.category, *(word.removesuffix("s") for word in words)
