"""From trackers' exports and tidy tables to recordings."""

from .._pickling import publish
from ..store import Outcome
from ._read import read, read_files, subset
from ._samples import UNNAMED, Samples
from ._source import ReadOptions, Source, UnknownFormatError
from ._streams import BLOCK_MS, Block, LineReader, SampleStream, as_rows
from ._table_reader import TableReader
from .formats.datasets import Mit1003Reader
from .formats.libraries import from_mne, from_pymovements

# The other imports above serve skgaze's own packages, and are not public.
__all__ = [
    "ReadOptions",
    "Samples",
    "Source",
    "TableReader",
    "UnknownFormatError",
]

publish(__name__)
