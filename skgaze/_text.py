"""Wording shared by messages."""

from collections.abc import Iterable

UNSEEN_PEOPLE = (
    "To test on people whom training did not see, make protocol = "
    "skgaze.UnseenPeople(), and pass a Gallery with cv=protocol and "
    "scoring=protocol.scorer()."
)


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join the first items with commas, and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, as in '1 trial' and '2,000 trials'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
