"""Trust the event labels that came with the data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._text import listing
from ..containers import Recording


class LabelDetector(BaseEstimator):
    """Keep the samples that the tracker or a human coder labelled; named ``"labels"``.

    Parameters
    ----------
    keep : str or list of str, default="saccade"
        The labels to keep, in any letter case.

    See Also
    --------
    FixationRemover : Apply a detector to many recordings.
    event_table : List the labelled saccades, fixations and blinks.

    Examples
    --------
    >>> import pandas as pd
    >>> import skgaze as sg
    >>> frame = pd.DataFrame({"x": [0, 5, 9], "y": 0, "label": ["Fixation", "Saccade", "PSO"]})
    >>> recording = sg.Recordings.from_frame(frame, observer=None, stimulus=None)[0]
    >>> sg.LabelDetector(keep=["saccade", "pso"])(recording)
    array([False,  True,  True])
    """

    def __init__(self, keep: str | Sequence[str] = "saccade") -> None:
        self.keep = keep

    def __call__(self, recording: Recording) -> NDArray[np.bool_]:
        """Mark the samples with one of the labels.

        Parameters
        ----------
        recording : Recording
            Samples with event labels.

        Returns
        -------
        ndarray of shape (n,)
            True at the samples to keep.
        """
        if recording.label_codes is None:
            raise ValueError(
                "The 'labels' detector needs event labels, and this data has none. Name their "
                "column with label=, or use detector='adaptive'."
            )
        wanted = {str(name).casefold() for name in np.atleast_1d(self.keep)}
        matches = [name.casefold() in wanted for name in recording.label_names]
        if not any(matches):
            raise ValueError(
                f"The data has no label {self.keep!r}; its labels are "
                f"{listing(recording.label_names, 20) or 'all blank'}. Name the ones to keep with "
                "LabelDetector(keep=...), or use detector='adaptive'."
            )
        return np.array([*matches, False])[recording.label_codes]
