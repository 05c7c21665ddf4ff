"""Choose folds and probes that suit the data, and say what had to be left out."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._random import Seed
from .._text import counted, listing
from ..containers import Recordings, Trials
from ..exceptions import DataWarning
from ..model_selection import make_trials, make_windows, stimulus_codes
from ..preprocessing import Resampler

_MOST_FOLDS = 6
_PROBE_MS = 60_000
_SHORTEST_WINDOW_MS = 2000
_WINDOW_GAP_MS = 1000
_SAME_RATE = 1.1  # Between observers. Single recordings' measured rates scatter more:
_SAME_RATE_OF_RECORDINGS = 1.5


@dataclass(frozen=True)
class Probes:
    """Trials that do not overlap, one block to a fold."""

    X: Trials
    y: NDArray[Any]
    disjoint: str
    n_folds: int
    left_out: list[str]


def observer_rates(recordings: Recordings) -> pd.Series:
    """Give each observer's median sampling rate, where it is known."""
    return recordings.metadata.groupby("observer")["sampling_rate"].median().dropna()


def rates_differ_by_observer(recordings: Recordings) -> bool:
    """Tell whether the sampling rate alone would separate some observers."""
    rates = observer_rates(recordings)
    return bool(rates.max() > _SAME_RATE * rates.min())


def at_common_rate(recordings: Recordings) -> Recordings:
    """Resample to the lowest usual rate, if the rates differ."""
    rates = recordings.metadata["sampling_rate"]
    scattered = rates.max() > _SAME_RATE_OF_RECORDINGS * rates.min()
    if not (scattered or rates_differ_by_observer(recordings)):
        return recordings
    lowest = min(observer_rates(recordings).min(), rates.quantile(0.05, interpolation="lower"))
    rate = float(rates[rates <= _SAME_RATE * lowest].median())
    warnings.warn(
        f"Sampling rates differ ({rates.min():.0f} to {rates.max():.0f} Hz), so the recordings "
        f"are resampled to {rate:.0f} Hz.",
        DataWarning,
        stacklevel=2,
    )
    return cast(Recordings, Resampler(rate).transform(recordings))


def without_empty(recordings: Recordings) -> tuple[Recordings, list[str]]:
    """Leave out the recordings that hold no step."""
    empty = np.array([not recording.connected().any() for recording in recordings], bool)
    if empty.all():
        raise ValueError("No recording has two valid samples in a row, so there is no gaze.")
    if not empty.any():
        return recordings, []
    rows = recordings.metadata[empty]
    names = listing(f"{row.observer}/{row.stimulus}" for row in rows.itertuples())
    reason = f"{counted(empty.sum(), 'recording')} without two valid samples in a row: {names}."
    return recordings[~empty], [reason]


def draw_probes(
    recordings: Recordings,
    disjoint: str | None,
    n_folds: int | None,
    n_stimuli: int | None,
    random_state: Seed,
) -> Probes:
    """Split the data into probes of about a minute, unless the sizes are given."""
    disjoint = disjoint or _best_split(recordings.metadata)
    if disjoint == "window" and "window" not in recordings.metadata:
        recordings = _cut(recordings, n_folds)
    if n_folds is None:
        n_folds = int(np.clip(_usual_count(recordings.metadata, disjoint), 2, _MOST_FOLDS))

    with warnings.catch_warnings():  # Untestable observers are reported below.
        warnings.simplefilter("ignore", DataWarning)
        whole, y = make_trials(recordings, disjoint=disjoint, n_blocks=n_folds)
    n_blocks = pd.Series(y).value_counts().sort_index()
    testable, left_out = n_blocks.index[n_blocks > 1], []
    if len(testable) < 2:
        raise ValueError(
            f"Fewer than two observers have recordings in two folds (split by {disjoint}), so "
            "none can be tested. Check the observer and stimulus columns, or split by window."
        )
    if len(testable) < len(n_blocks):
        left_out.append(
            f"{counted(len(n_blocks) - len(testable), 'observer')} with all recordings in one "
            f"fold, and so nothing to train on: {listing(n_blocks.index[n_blocks == 1])}."
        )
    blocks = np.empty(len(recordings), int)
    blocks[whole.membership.indices] = np.repeat(np.asarray(whole.blocks), whole.membership.sizes)
    used = recordings.metadata["observer"].isin(testable).to_numpy()
    recordings, blocks = recordings[used], blocks[used]
    X, y = make_trials(
        recordings,
        n_stimuli or _stimuli_per_probe(recordings, blocks, whole),
        disjoint=disjoint,
        blocks=blocks,
        random_state=random_state,
    )
    return Probes(X, y, disjoint, len(np.unique(blocks)), left_out)


def _usual_count(metadata: pd.DataFrame, column: str) -> float:
    """Give the median number of values that an observer has in a column."""
    return metadata.groupby("observer")[column].nunique().median() if column in metadata else 0


def _best_split(metadata: pd.DataFrame) -> str:
    several = (name for name in ("stimulus", "session") if _usual_count(metadata, name) >= 2)
    return next(several, "window")


def _cut(recordings: Recordings, n_folds: int | None) -> Recordings:
    usual = recordings.metadata.assign(ms=recordings.durations_ms)["ms"].median()
    if not usual >= 2 * _SHORTEST_WINDOW_MS:
        raise ValueError(
            "Most observers have a single stimulus, and the recordings have no rate or last under "
            f"{2 * _SHORTEST_WINDOW_MS / 1000:g} s, too short to split in time. Check the "
            "stimulus and time columns."
        )
    share = usual / (n_folds or min(_MOST_FOLDS, usual // _SHORTEST_WINDOW_MS))
    gap = min(_WINDOW_GAP_MS, share / 10)
    return make_windows(recordings, min(_PROBE_MS, share - gap), gap_ms=gap)


def _stimuli_per_probe(recordings: Recordings, blocks: NDArray[Any], whole: Trials) -> int | None:
    """Cut what an observer has in a fold into equal parts of about a minute."""
    n_parts = np.round(np.median(whole.durations_ms) / _PROBE_MS)
    if not n_parts > 1:
        return None
    sizes = pd.Series(stimulus_codes(recordings.metadata)).groupby(blocks).nunique()
    return min(math.ceil(sizes.max() / n_parts), int(sizes.min()))
