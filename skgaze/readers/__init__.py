"""From trackers' exports and tidy tables to recordings."""

from ._mit1003 import Mit1003Reader
from ._options import ReadOptions
from ._pymovements import from_pymovements
from ._read import read, read_with_formats
from ._samples import UNNAMED, Samples
from ._source import Source, UnknownFormatError
from ._subset import subset

__all__ = [
    "UNNAMED",
    "Mit1003Reader",
    "ReadOptions",
    "Samples",
    "Source",
    "UnknownFormatError",
    "from_pymovements",
    "read",
    "read_with_formats",
    "subset",
]
