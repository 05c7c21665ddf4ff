"""Enrol people whom no model was trained on, then verify and identify them."""

from ._gallery import Gallery

__all__ = ["Gallery"]
