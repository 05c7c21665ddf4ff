"""Runs of steps. Step ``i`` leads from sample ``i`` to sample ``i + 1``.

So the run of steps from ``start`` up to ``stop`` begins at sample ``start`` and ends at sample
``stop``, and events that follow each other share a sample but no step.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Spans(NamedTuple):
    """Runs of steps, by their first and last samples."""

    start: NDArray[np.intp]
    stop: NDArray[np.intp]

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> "Spans":
        """Find the runs of a mask over the steps."""
        padded = np.concatenate([[False], mask, [False]])
        edges = np.flatnonzero(padded[1:] != padded[:-1])
        return cls(edges[::2], edges[1::2])

    def where(self, chosen: Any) -> "Spans":
        """Select some of the runs."""
        return Spans(self.start[chosen], self.stop[chosen])

    def with_samples(self, alone: NDArray[np.bool_]) -> "Spans":
        """Add a run of no steps at each marked sample."""
        return Spans(*(np.append(ends, np.flatnonzero(alone)) for ends in self))

    def between(self) -> "Spans":
        """Give what lies between each run and the next."""
        return Spans(self.stop[:-1], self.start[1:])

    def pairs(self) -> "Spans":
        """Give each run together with the next."""
        return Spans(self.start[:-1], self.stop[1:])

    def change(self, per_sample: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give the last sample's value less the first's."""
        return per_sample[self.stop] - per_sample[self.start]

    def total(self, per_step: NDArray[Any]) -> NDArray[np.float64]:
        """Sum a value over each run's steps."""
        return self.change(np.concatenate([[0], np.cumsum(per_step)]))

    def highest(self, per_step: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give the highest value among each run's steps, skipping NaN."""
        return np.fmax.reduceat(np.append(per_step, np.nan), np.column_stack(self).ravel())[::2]

    def mask(self, n_steps: int) -> NDArray[np.bool_]:
        """Mark the steps that any run covers."""
        opened, closed = (np.bincount(ends, minlength=n_steps + 1) for ends in self)
        return np.cumsum(opened - closed)[:n_steps] > 0


def both_ends(samples: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the steps between two marked samples."""
    return samples[:-1] & samples[1:]


def either_end(steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the samples that a marked step leads from or to."""
    padded = np.concatenate([[False], steps, [False]])
    return padded[:-1] | padded[1:]
