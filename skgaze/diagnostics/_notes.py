"""Turn the warnings of a long run into notes, one for each cause."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..exceptions import DataWarning

_WORDS_OF_A_CAUSE = 8


def note(text: str) -> None:
    """Tell the user something about the run."""
    warnings.warn(text, DataWarning, stacklevel=2)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Fill a list on leaving. Folds and chunks repeat a cause with other counts and names."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        yield notes
    by_cause: dict[tuple[str, ...], str] = {}
    for text in (str(warning.message) for warning in caught):
        words = re.findall(r"[a-z]+?(?=s?\b)", re.sub(r"\(.*?\)", "", text.lower()))
        by_cause.setdefault(tuple(words[:_WORDS_OF_A_CAUSE]), text)
    notes += by_cause.values()


@contextmanager
def quietly() -> Iterator[None]:
    """Run a control, whose warnings would only repeat those of the main model."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        yield
