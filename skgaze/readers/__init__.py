"""From trackers' exports and tidy tables to recordings."""

from ._options import ReadOptions
from ._read import read, read_with_formats
from ._samples import Samples
from ._source import Source, UnknownFormatError
from ._subset import subset

__all__ = [
    "ReadOptions",
    "Samples",
    "Source",
    "UnknownFormatError",
    "read",
    "read_with_formats",
    "subset",
]
