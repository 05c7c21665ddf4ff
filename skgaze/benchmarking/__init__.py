"""Enrol from some recordings, probe with others, and compare models as a paper does."""

from ._result import Benchmark
from ._run import benchmark

__all__ = ["Benchmark", "benchmark"]
