"""Draw trials from recordings, and split them so that nothing is on both sides."""

from ._blocks import block_keys as block_keys
from ._blocks import deal as deal
from ._blocks import stimulus_codes
from ._draw import make_trials
from ._limit import StimulusLimiter
from ._split import DisjointKFold
from ._windows import make_windows

__all__ = ["DisjointKFold", "StimulusLimiter", "make_trials", "make_windows", "stimulus_codes"]
