"""Checks for plugin authors to call in their own tests."""

from ._checks import check_detector, check_metric

__all__ = ["check_detector", "check_metric"]
