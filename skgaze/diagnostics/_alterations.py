"""The main model on altered gaze: counter-measures against noise, and cheaper trackers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation import rank_k_accuracy
from ..preprocessing import Degrader, Resampler
from ._figures import figures_of
from ._models import Models, NotEnoughDataError, Settings
from ._probes import Probes

ROOM_BELOW = 0.9  # Above this rank-1 accuracy no counter-measure would change the verdict.
_COUNTER_RATES = (60, 30)
_CURVE_RATES = (250, 120, 60, 30)
_CURVE_NOISE_DEG = (0.1, 0.3, 1.0)
_SAMPLE_OBSERVERS = 30
_SAMPLE_PROBES = 60
_MOST_CURVE_FOLDS = 2


def counter_rates(probes: Probes) -> list[int]:
    """Give the rates to try. Resampling averages noise away, and leaves the saccades."""
    return _lower(_COUNTER_RATES, probes)


def countermeasures(
    probes: Probes, settings: Settings, main: pd.DataFrame | None, seed: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Score the main model at lower rates; of many observers, only if that helps on a sample."""
    sample, rows = probes.sample(_SAMPLE_OBSERVERS, seed)
    screened = main is not None and not rows.all()
    for rate in counter_rates(probes):
        try:
            if screened and not _helps(sample, settings, rate, main, rows):
                continue
            yield f"resampled:{rate}", _scores(probes.altered(Resampler(rate)), settings)
        except ValueError:  # The model cannot work at this rate, so it is no way round the noise.
            continue


def _helps(sample: Probes, settings: Settings, rate: int, main: Any, rows: Any) -> bool:
    folds = sample.first_folds(_SAMPLE_PROBES)
    tested = np.isin(sample.folds, folds)
    before = rank_k_accuracy(sample.y[tested], main.loc[rows, np.unique(sample.y)][tested])
    if before >= ROOM_BELOW:
        return False
    after = _scores(sample.altered(Resampler(rate)), settings, folds)
    return rank_k_accuracy(sample.y[tested], after) > before


def accuracy_curves(
    probes: Probes, settings: Settings, seed: int
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Train and test the main model on a sample, with added noise and at lower rates."""
    sample = probes.sample(_SAMPLE_OBSERVERS, seed)[0]
    folds = sample.first_folds(_SAMPLE_PROBES)[:_MOST_CURVE_FOLDS]
    y = sample.y[np.isin(sample.folds, folds)]
    common = {"n_probes": len(y), "chance": 1 / len(np.unique(sample.y))}

    def point(step: Any) -> dict[str, float]:
        try:
            scores = _scores(sample.altered(step) if step else sample, settings, folds)
            return common | figures_of(y, scores)
        except NotEnoughDataError:
            return common | {"rank1": 0.0}

    steps: dict[str, dict[float, Any]] = {
        "noise_deg": {0: None}
        | {level: Degrader(noise_deg=level, random_state=seed) for level in _CURVE_NOISE_DEG},
        "sampling_rate": {_usual_rate(probes): None}
        | {rate: Resampler(rate) for rate in _lower(_CURVE_RATES, probes)},
    }
    gaze, left_out = probes.X.recordings, []
    if gaze.unit != "deg" and not (gaze.screen and gaze.screen.has_geometry):
        del steps["noise_deg"]
        left_out.append("Accuracy against noise, which needs degrees or the screen's geometry.")
    if len(steps["sampling_rate"]) == 1:
        del steps["sampling_rate"]
        left_out.append("Accuracy against the sampling rate, which is too low or unknown.")
    unaltered = point(None) if steps else {}
    return {
        name: pd.DataFrame(
            {name: level} | (point(step) if step else unaltered) for level, step in levels.items()
        )
        for name, levels in steps.items()
    }, left_out


def _scores(probes: Probes, settings: Settings, folds: Any = None) -> pd.DataFrame:
    return Models(probes, settings).prepare(settings.names[0]).scores(folds=folds)


def _usual_rate(probes: Probes) -> float:
    return float(np.round(probes.X.metadata["sampling_rate"].dropna().median()))


def _lower(rates: tuple[int, ...], probes: Probes) -> list[int]:
    return [rate for rate in rates if 1.5 * rate < _usual_rate(probes)]
