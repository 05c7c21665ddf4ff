"""A first look at recordings: their quality by observer, and what is suspicious."""

from ._inspect import Inspection, inspect_recordings

__all__ = ["Inspection", "inspect_recordings"]
