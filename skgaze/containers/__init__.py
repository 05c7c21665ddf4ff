"""Gaze data in forms that scikit-learn can index, split and send to workers."""

from .._pickling import publish
from ._clock import TIME_UNITS, checked_rates, clock_readings, estimate_rate, unit_by_rate
from ._query import as_name
from ._ragged import (
    Columns,
    Ragged,
    chunk_slices,
    end_to_end,
    in_row_order,
    join_runs,
    offsets_from,
    ranges,
    read_only,
    renumbered,
    smallest_codes,
    take_runs,
)
from ._recording import Recording
from ._recordings import Recordings, connected_samples
from ._screen import UNITS, Screen, degrees_per_unit, equal_axes, origin_doubt
from ._trials import (
    Draw,
    Membership,
    Trials,
    TrialValues,
    as_recordings_or_trials,
    as_trial_values,
    as_trials,
    unwrap_handles,
)

publish(__name__)
