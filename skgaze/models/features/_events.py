"""The base of the steps that give one row for each event in the marked gaze."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base import RaggedTransformer
from ..._checks import check_number
from ..._pickling import Versioned
from ..._warnings import tally
from ..._watchers import GazeWatcher
from ...containers import Recording, Recordings, TrialValues, equal_axes
from ...preprocessing import ASSUMED_RATE, runs_of, unknown_rate

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

DECIMALS = 8  # Of the features. Otherwise a later scaler could blow rounding error up into one.
_LONGEST_MS = 1000


class EventFeatures(Versioned, GazeWatcher, RaggedTransformer):
    """Finds events in the marked samples, and describes each by a row of named features."""

    before_ms: float
    after_ms: float

    def _fit(self, X: Any) -> None:
        self._remember_training(X)

    def transform(self, X: Any) -> TrialValues:
        """Compute the rows, once for each recording.

        Parameters
        ----------
        X : Trials or Recordings
            The output of `FixationRemover`. An unknown rate counts as 250 Hz, with a warning.

        Returns
        -------
        TrialValues
            Item ``i`` is trial ``i``'s rows, of shape ``(n_events, n_features)``. It may be empty.
        """
        names, trials = self._feature_names(), self._as_in_training(X)
        rows, offsets = trials.recordings.collect(self._checked_rows)
        return TrialValues(rows, offsets, trials.membership, trials.metadata, names)

    def _checked_rows(self, recordings: Recordings) -> tuple[NDArray[Any], Indices]:
        step = type(self).__name__
        if recordings.kept is None:
            raise ValueError(
                f"{step} needs to know which samples are saccades. Put FixationRemover before it "
                "in the pipeline."
            )
        tally("unknown_rate", unknown_rate, int(np.isnan(recordings.sampling_rates).sum()), step)
        return self._rows(recordings)

    def _rows(self, recordings: Any) -> tuple[NDArray[Any], Indices]:
        """Give the rows of marked recordings, and where each recording's begin."""
        raise NotImplementedError

    def _margins(self) -> tuple[float, float]:
        before_ms = check_number(self.before_ms, "before_ms", 0, _LONGEST_MS, closed="both")
        return before_ms, check_number(self.after_ms, "after_ms", 0, _LONGEST_MS, closed="both")


def events_in(
    recordings: Recordings, connected: Mask, mask: Mask
) -> tuple[Indices, Indices, Floats]:
    """Give each unbroken run of marked samples: its first and last, and its samples per ms."""
    start, end = runs_of(connected & mask[1:] & mask[:-1])
    start, end = start[end > start], end[end > start]
    rates = recordings.sampling_rates[np.searchsorted(recordings.offsets, start, side="right") - 1]
    return start, end, np.nan_to_num(rates, nan=ASSUMED_RATE) / 1000


def in_degrees(positions: Floats, recording: Recording) -> Floats:
    """Scale a recording's positions to degrees, or to equal units if those are unknown."""
    degrees = recording.degrees_per_unit
    factors = equal_axes(recording.unit, recording.screen) if degrees is None else degrees
    scaled = np.empty(positions.shape)
    for axis, factor in enumerate(factors):  # Quicker than broadcasting.
        np.multiply(positions[:, axis], factor, out=scaled[:, axis])
    return scaled
