"""SR Research EyeLink files, converted to text by edf2asc."""

from ._reader import EyeLinkReader

__all__ = ["EyeLinkReader"]
