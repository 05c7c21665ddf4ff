"""How much of what analyses use has survived."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from ..containers import Recordings, degrees_per_unit
from ..events import event_table
from ._scale import in_degrees

_HEAT_SIGMA_DEG = 1.0
_CELL_DEG = 0.5
_MOST_CELLS = 400
_PLACE = ["mean_x", "mean_y"]


def events_in_degrees(recordings: Recordings, detector: Any) -> pd.DataFrame:
    """List the events, on the scale that `Deidentifier` assumes if the geometry is unknown."""
    if degrees_per_unit(recordings.unit, recordings.screen) is None:
        recordings = recordings.apply(in_degrees).replace(unit="deg")
    return event_table(recordings, detector)


def usefulness(raw: pd.DataFrame, protected: pd.DataFrame) -> dict[str, float]:
    """Compare two event tables of the same recordings. Changes are shares of the raw figure."""
    changes = _totals(protected) / _totals(raw).replace(0, np.nan) - 1
    before, after = (table[table["event"] == "fixation"] for table in (raw, protected))
    return changes.to_dict() | {
        "fixation_shift_deg": _median_shift(before, after),
        "heat_map_correlation": _heat_map_correlation(before, after),
    }


def _totals(events: pd.DataFrame) -> pd.Series:
    saccades, fixations = (events[events["event"] == kind] for kind in ("saccade", "fixation"))
    totals = {
        "saccade_count": len(saccades),
        "fixation_count": len(fixations),
        "blink_count": (events["event"] == "blink").sum(),
        "fixation_duration": fixations["duration_ms"].median(),
        "amplitude": saccades["amplitude"].median(),
    }
    return pd.Series(totals, dtype=float)


def _median_shift(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """Pair each raw fixation with the last protected one that began by its middle."""
    middles = before.assign(at=(before["first_sample"] + before["last_sample"]) // 2)
    sides = (
        table[["recording", "at", *_PLACE]].sort_values("at")
        for table in (middles, after.assign(at=after["first_sample"]))
    )
    pairs = pd.merge_asof(*sides, on="at", by="recording", suffixes=("", "_new"))
    return float(np.hypot(*(pairs[axis] - pairs[f"{axis}_new"] for axis in _PLACE)).median())


def _heat_map_correlation(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """Give the median over the stimuli, of maps that pool the observers' time."""
    others = dict(list(after.groupby("stimulus", observed=True)))
    correlations = []
    for stimulus, own in before.groupby("stimulus", observed=True):
        # Stray fixations must not add empty cells, on which any two maps agree.
        low, high = own[_PLACE].quantile([0.005, 0.995]).to_numpy() + np.array([[-2], [2]])
        cells = np.minimum(np.ceil((high - low) / _CELL_DEG), _MOST_CELLS).astype(int)
        maps = [_heat_map(part, low, high, cells) for part in (own, others.get(stimulus, own[:0]))]
        correlations.append(np.corrcoef(maps)[0, 1] if maps[0].any() and maps[1].any() else 0.0)
    return float(pd.Series(correlations, dtype=float).median())


def _heat_map(fixations: pd.DataFrame, low: Any, high: Any, cells: Any) -> Any:
    weights = fixations["last_sample"] - fixations["first_sample"]
    counts = np.histogramdd(
        fixations[_PLACE].to_numpy(), cells, list(zip(low, high, strict=True)), weights=weights
    )[0]
    return gaussian_filter(counts, _HEAT_SIGMA_DEG * cells / (high - low), mode="constant").ravel()
