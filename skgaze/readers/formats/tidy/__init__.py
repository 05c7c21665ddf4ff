"""Tidy tables: one row per sample, with columns known by their usual names."""

from ._reader import TidyReader

__all__ = ["TidyReader"]
