"""Simulated observers, and loaders for public datasets."""

from ._simulate import simulate_observers

__all__ = ["simulate_observers"]
