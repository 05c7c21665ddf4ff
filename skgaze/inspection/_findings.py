"""Signs that recordings were misread, or would mislead an identification."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted, listing
from ..containers import Recordings
from ..readers import UNNAMED

_MUCH_LOSS = 0.25
_MUCH_NOISE = 3  # Times the median observer's.
_MOSTLY_HELD = 0.7
_RATE_TOLERANCE = 0.1
_WIDEST_ANGLE = 90
_FEWEST_SAMPLES = 50  # Shorter recordings without a rate look like lists of fixations.


def check_recordings(recordings: Recordings, detector: Any, caller: str) -> None:
    """Refuse data in which nobody could be told from another."""
    if not isinstance(recordings, Recordings):
        raise TypeError(
            f"{caller} needs Recordings; got {type(recordings).__name__}. Use skgaze.read or "
            "skgaze.Recordings.from_frame."
        )
    observers = recordings.metadata["observer"].unique()
    if len(observers) < 2:
        raise ValueError(
            f"Telling people apart needs at least two observers; the data has "
            f"{counted(len(observers), 'observer')} ({listing(observers)}). Give more files, or "
            "say where the observer is named (--observer or --pattern)."
        )
    untimed = np.isnan(recordings.sampling_rates).all()
    if untimed and detector != "none" and np.median(recordings.n_samples) < _FEWEST_SAMPLES:
        raise ValueError(
            "The recordings have no time and few samples, so saccades cannot be detected. If the "
            "rows are fixations, use the detector 'none' (--detector none); otherwise name the "
            "time column or the rate."
        )


def position_findings(recordings: Recordings, points: NDArray[Any]) -> Iterator[str]:
    """Check a sample of the positions against the unit and the screen."""
    if not len(points := points[np.isfinite(points[:, 0])]):
        return
    unit, extent = recordings.unit, np.quantile(np.abs(points), 0.98)
    looks_normalized = extent < 1.5 and (points < 0).mean() < 0.2
    likely = "normalized" if looks_normalized else "deg" if extent < _WIDEST_ANGLE else "px"
    if likely != unit and (unit != "normalized" or extent > 5):
        yield (
            f"The unit is {unit}, but nearly all positions lie within {extent:.3g} of zero, which "
            f"looks like {likely}. If so, set the unit."
        )
    elif unit == "normalized" or (unit == "px" and recordings.screen):
        size = recordings.screen.size_px if unit == "px" and recordings.screen else 1
        outside = ((points < 0) | (points > size)).any(axis=1).mean()
        if outside > _MUCH_LOSS:
            yield f"{outside:.0%} of the gaze is off the screen. Check the screen and the origin."
    commonest = pd.Series(points[:, 0] + 1j * points[:, 1]).value_counts().head(1)
    for point, count in commonest[commonest > max(50, 0.05 * len(points))].items():
        yield (
            f"{count / len(points):.0%} of the samples lie exactly at {point.real:g}/"
            f"{point.imag:g}, which may stand for a lost eye. If so, empty those cells."
        )


def rate_findings(metadata: pd.DataFrame) -> Iterator[str]:
    """Look for rates that are unknown or unusual."""
    rates = metadata["sampling_rate"]
    if rates.isna().any():
        yield f"The sampling rate of {counted(rates.isna().sum(), 'recording')} is unknown."
    usual = rates.quantile(0.5, interpolation="lower")
    odd = (rates / usual - 1).abs() > _RATE_TOLERANCE
    if odd.any():
        low, high = rates[odd].min(), rates[odd].max()
        others = f"about {rates[odd].median():.0f}"
        if high / low - 1 > _RATE_TOLERANCE:
            others = f"from {low:.0f} to {high:.0f}"
        yield (
            f"The usual rate is {usual:.0f} Hz, but it is {others} Hz in "
            f"{counted(odd.sum(), 'recording')} (of {listing(metadata['observer'][odd].unique())})."
            " A classifier can tell observers apart by their rate alone."
        )


def quality_findings(rows: pd.DataFrame, observers: pd.DataFrame) -> Iterator[str]:
    """Check the counts of one set-up, by recording and by observer."""
    share = rows["n_held"].sum() / max(1, rows["n_steps"].sum())
    if share > _MOSTLY_HELD:
        yield (
            f"{share:.0%} of the samples repeat the position before, as if each fixation were "
            "replaced by its centre or the positions were rounded. Export the raw gaze if you can."
        )
    lost, noise = observers["lost"], observers["noise"].dropna()
    if (lost > _MUCH_LOSS).any():
        shares = listing(f"{name} ({share:.0%})" for name, share in lost[lost > _MUCH_LOSS].items())
        yield f"Many samples are lost for {shares}."
    noisy = noise[noise > _MUCH_NOISE * noise.median()] if noise.any() else noise[:0]
    if len(noisy):
        yield (
            f"The noise of {listing(noisy.index)} is over {_MUCH_NOISE} times the median "
            "observer's. A classifier can tell observers apart by their noise alone."
        )


def label_findings(metadata: pd.DataFrame) -> Iterator[str]:
    """Look for observers and stimuli that a split could not use."""
    n_stimuli = metadata.groupby("observer", sort=False)["stimulus"].nunique()
    if len(n_stimuli) == 1:
        yield "There is one observer, and identification needs at least two."
    elif len(alone := n_stimuli.index[n_stimuli == 1]):
        yield (
            f"Only one stimulus is named for {listing(alone)}, so they cannot be tested on "
            "stimuli that training did not see."
        )
    if n_unnamed := (metadata["stimulus"] == UNNAMED).sum():
        yield (
            f"Samples outside any stimulus make up {counted(n_unnamed, 'recording')}. The query "
            f'"stimulus != {UNNAMED!r}" leaves them out.'
        )
