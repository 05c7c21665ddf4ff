"""The one progress bar."""

from typing import Any

from tqdm import tqdm


def progress_bar(shown: bool, iterable: Any = None, **options: Any) -> tqdm:
    """Make a bar that appears only on a terminal, and leaves no trace."""
    return tqdm(iterable, leave=False, disable=None if shown else True, **options)
