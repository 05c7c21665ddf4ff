"""Checks for plugin authors to call in their own tests."""

from .._pickling import publish
from ._checks import check_detector, check_distribution, check_grouping, check_metric, check_reader

__all__ = ["check_detector", "check_distribution", "check_grouping", "check_metric", "check_reader"]

publish(__name__)
