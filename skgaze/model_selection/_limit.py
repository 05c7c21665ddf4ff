"""Shorten trials inside a pipeline."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._base import RaggedTransformer
from ..containers import Membership, Trials, as_trials, offsets_from
from ._blocks import stimulus_codes


class StimulusLimiter(RaggedTransformer):
    """Keep the first stimuli of each trial, which makes the trial size tunable.

    `make_trials` lists a trial's stimuli in random order, so this is a random subset. Draw the
    trials at the largest size that you want to try.

    Parameters
    ----------
    n_stimuli : int, optional
        The most stimuli to keep. None keeps all.

    See Also
    --------
    make_trials : Draws the trials that this shortens.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=8, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_stimuli=4, n_blocks=2, random_state=0)
    >>> len(sg.StimulusLimiter(3).fit_transform(X)[0])
    3
    """

    def __init__(self, n_stimuli: int | None = None) -> None:
        self.n_stimuli = n_stimuli

    def transform(self, X: Any) -> Trials:
        """Shorten the trials.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The trials.

        Returns
        -------
        Trials
            The same trials, with at most ``n_stimuli`` stimuli each.
        """
        trials = as_trials(X)
        if self.n_stimuli is None:
            return trials
        check_scalar(self.n_stimuli, "n_stimuli", Integral, min_val=1)
        full, starts = trials.membership, trials.membership.indptr[:-1]
        stimuli = stimulus_codes(trials.metadata)[full.indices]
        turn = np.cumsum(np.diff(stimuli, prepend=-1) != 0)
        keep = turn - turn[starts].repeat(full.sizes) < self.n_stimuli
        indptr = offsets_from(np.add.reduceat(keep, starts, dtype=np.int64))
        return Trials(trials.recordings, Membership(indptr, full.indices[keep], full.draw))
