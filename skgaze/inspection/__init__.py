"""A first look at recordings: their quality by observer, and what is suspicious."""

from ._findings import exact_copies
from ._inspect import Inspection, inspect_recordings

__all__ = ["Inspection", "exact_copies", "inspect_recordings"]
