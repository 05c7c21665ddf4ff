"""REMoDNaV (Dar, Wagner and Hanke 2021) as a saccade detector for skgaze."""

from itertools import pairwise

import numpy as np
from sklearn.base import BaseEstimator

import skgaze as sg

_SMOOTHING_S = 0.019  # REMoDNaV's defaults.
_MEDIAN_FILTER_S = 0.05


class RemodnavDetector(BaseEstimator):
    """Keep the samples that REMoDNaV classifies as saccades.

    Parameters
    ----------
    noise_factor : float, default=5
        REMoDNaV's threshold, in robust standard deviations of the speed.
    keep_wobble : bool, default=False
        Also keep the post-saccadic oscillations.
    """

    def __init__(self, noise_factor: float = 5.0, *, keep_wobble: bool = False) -> None:
        self.noise_factor = noise_factor
        self.keep_wobble = keep_wobble

    def __call__(self, recording: sg.Recording) -> np.ndarray:
        """Mark the saccades of one recording."""
        scale, rate = recording.degrees_per_unit, recording.sampling_rate
        mask = np.zeros(len(recording), bool)
        if len(recording) < 2:
            return mask
        if scale is None or np.isnan(rate):
            raise ValueError(
                "The detector 'remodnav' needs a sampling rate, and positions in degrees or a "
                "Screen with its size and distance."
            )
        # REMoDNaV knows lost samples but no gaps in time, so it gets the stretches between gaps.
        valid = ~np.isnan(recording.x)
        gaps = np.flatnonzero(~recording.connected() & valid[:-1] & valid[1:]) + 1
        for start, stop in pairwise([0, *gaps, len(recording)]):
            mask[start:stop] = self._classify(recording.positions[start:stop] * scale, rate)
        return mask & valid

    def _classify(self, degrees: np.ndarray, rate: float) -> np.ndarray:
        from remodnav import EyegazeClassifier  # Slow to import, and plugins load at start-up.

        mask = np.zeros(len(degrees), bool)
        window = int(_SMOOTHING_S * rate) | 1  # The smoothing filter needs an odd length.
        valid = np.flatnonzero(~np.isnan(degrees[:, 0]))
        if len(valid) < 2 * _MEDIAN_FILTER_S * rate + 2 * window:
            return mask
        # The filter fits a polynomial to each end and fails on loss there, so the ends are padded.
        pad = 2 * window
        source = np.r_[np.full(pad, valid[0]), : len(degrees), np.full(pad, valid[-1])]
        classifier = EyegazeClassifier(1.0, rate, noise_factor=self.noise_factor)
        samples = classifier.preproc(
            np.rec.fromarrays(degrees[source].T, names="x,y"),
            savgol_length=(window + 0.5) / rate if window > 1 else 0.0,
        )[pad:-pad]
        if np.isnan(samples["med_vel"][1:]).all():
            return mask
        for event in classifier(samples):
            wobble = self.keep_wobble and event["label"].endswith(("PSO", "PS"))
            if wobble or event["label"] in ("SACC", "ISAC"):
                mask[round(event["start_time"] * rate) : round(event["end_time"] * rate)] = True
        return mask


@sg.hookimpl
def skgaze_detectors() -> dict[str, object]:
    """Name the detector."""
    return {"remodnav": RemodnavDetector()}
