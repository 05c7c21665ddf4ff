"""Figures, each drawn on a matplotlib ``ax``."""

from ._style import new_figure

__all__ = ["new_figure"]
