"""Checks for plugin authors to call in their own tests."""

from ._checks import check_detector, check_metric
from ._readers import check_reader

__all__ = ["check_detector", "check_metric", "check_reader"]
