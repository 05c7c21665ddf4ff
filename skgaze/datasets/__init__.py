"""Simulated observers, and loaders for public datasets."""

from .._pickling import publish
from ._loaders import fetch_mit1003, load_gazecom, load_mit1003
from ._simulate import simulate_observers

__all__ = ["fetch_mit1003", "load_gazecom", "load_mit1003", "simulate_observers"]

publish(__name__)
