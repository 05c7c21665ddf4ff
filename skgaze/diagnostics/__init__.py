"""Whole questions about a dataset: whether it is sound, and how identifiable its people are."""

from ._copies import exact_copies, find_copies
from ._identify import identify
from ._inspect import Inspection, inspect_recordings
from ._result import Identification

__all__ = [
    "Identification",
    "Inspection",
    "exact_copies",
    "find_copies",
    "identify",
    "inspect_recordings",
]
