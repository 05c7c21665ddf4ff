"""Draw trials from recordings, and split them so that nothing is on both sides."""

from .._pickling import publish
from ._draw import StimulusLimiter, make_trials, pooled_by
from ._split import (
    BaseDisjointSplit,
    DisjointKFold,
    block_keys,
    deal,
    drawn_target,
    inseparable_parts,
    stimulus_codes,
    trial_column,
)
from ._windows import make_windows, velocity_windows

publish(__name__)
