"""The step that marks the samples outside fixations, and the built-in detectors' names."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import RaggedTransformer, change_recordings
from .._pickling import Versioned
from .._text import counted, listing
from .._warnings import tally
from ..containers import Recording, Recordings, Trials
from ..plugins import PluginUser, describe, hookimpl
from ._adaptive import AdaptiveDetector
from ._detectors import IVTDetector, JuddDetector, LabelDetector

_NameFromFirstVersion = str  # Pickles of 0.1 that 0.2 stored again look for it here.


class FixationRemover(Versioned, PluginUser, RaggedTransformer):
    """Mark the samples that are not in a fixation.

    No sample is deleted, since later steps look at the time around a saccade. Each recording is
    examined once, however many trials hold it.

    Parameters
    ----------
    detector : str or callable, default="adaptive"
        ``"adaptive"``, ``"judd"``, ``"ivt"``, ``"labels"``, ``"none"``, a registered name, or a
        callable that maps a `Recording` to a boolean array, true at the samples to keep. Its
        parameters can be set as ``detector__<name>``.

    Attributes
    ----------
    detector_ : callable
        The detector that the name stood for at the time of `fit`.

    See Also
    --------
    AdaptiveDetector, JuddDetector, IVTDetector, LabelDetector : The built-in detectors.
    event_table : List the saccades, with their times and sizes.
    StepLengths : Measure the steps between the marked samples.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> x = np.r_[np.zeros(40), 1, 3, 5, 7, np.full(40, 8)]
    >>> gaze = sg.Recordings.from_arrays([np.c_[x, 0 * x]], unit="deg", sampling_rate=250)
    >>> sg.FixationRemover().fit_transform(gaze).to_frame().query("kept")["x"].tolist()
    [0.0, 1.0, 3.0, 5.0, 7.0, 8.0, 8.0]
    """

    _kind = "detector"

    def __init__(self, detector: Any = "adaptive") -> None:
        self.detector = detector

    def _fit(self, X: Any) -> None:
        self._fit_plugin()

    def transform(self, X: Any) -> Recordings | Trials:
        """Run the detector on each recording.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Gaze samples.

        Returns
        -------
        Trials or Recordings
            Trials for trials, and recordings otherwise, with the detector's marks as ``kept``.
        """
        detect = partial(_detect_all, self._plugin())
        return change_recordings(X, lambda recordings: recordings.mark(detect))


def _detect_all(detector: Any, recordings: Recordings) -> NDArray[np.bool_]:
    kept = np.empty(len(recordings.time), bool)
    caveats_of = getattr(detector, "caveats", lambda recording: ())
    caveats: Counter[str] = Counter()
    empty = []
    for row, recording in enumerate(recordings):
        mask = _detect(detector, recording)
        kept[recordings.offsets[row] : recordings.offsets[row + 1]] = mask
        caveats.update(caveats_of(recording))
        if not np.count_nonzero(mask):
            empty.append(row)
    for caveat, count in caveats.items():
        tally(getattr(caveat, "cause", caveat), _caveat, count, caveat)
    observers = recordings.metadata["observer"].take(empty).tolist() if empty else []
    names = [describe(detector)] if empty else []  # An estimator's repr is slower than detection.
    tally("nothing_kept", _kept_nothing, len(empty), len(recordings), observers, names)
    return kept


def _caveat(count: int, caveat: str) -> str:
    return f"In {counted(count, 'recording')}, {caveat}"


def _kept_nothing(count: int, total: int, observers: list[Any], names: list[str]) -> str:
    return (
        f"The detector {names[0]} kept no sample in {count:,} of {counted(total, 'recording')} "
        f"(of {listing(dict.fromkeys(observers))}), which will give no steps. They may be short "
        "or noisy, or need another detector."
    )


def _detect(detector: Any, recording: Recording) -> NDArray[np.bool_]:
    mask = np.asarray(detector(recording))
    if mask.dtype != bool or mask.shape != (len(recording),):
        raise ValueError(
            f"The detector {describe(detector)} must return one boolean for each sample, in shape "
            f"{(len(recording),)}; it returned {mask.dtype} in shape {mask.shape}."
        )
    return mask


def keep_everything(recording: Recording) -> NDArray[np.bool_]:
    """Remove no sample."""
    return np.ones(len(recording), bool)


@hookimpl
def skgaze_detectors() -> dict[str, Any]:
    """Name the built-in detectors."""
    return {
        "adaptive": AdaptiveDetector(),
        "judd": JuddDetector(),
        "ivt": IVTDetector(),
        "labels": LabelDetector(),
        "none": keep_everything,
    }
