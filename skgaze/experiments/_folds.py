"""Choose folds and probes that suit the data, and say what had to be left out."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._random import Seed
from .._text import counted, listing
from .._warnings import warn
from ..containers import Recordings, Trials, degrees_per_unit
from ..evaluation import Fold, LabelledGaze
from ..inspection import survey
from ..model_selection import block_keys, deal, make_trials, make_windows, stimulus_codes
from ..preprocessing import Resampler

_MOST_FOLDS = 6
_PROBE_MS = 60_000
_SHORTEST_WINDOW_MS = 2000
_WINDOW_GAP_MS = 1000
_ORDER_COLUMNS = ("order", "trial")
_SAME_RATE = 1.1  # Between observers. Single recordings' measured rates scatter more:
_SAME_RATE_OF_RECORDINGS = 1.5


@dataclass(eq=False)
class Probes(LabelledGaze):
    """Trials that do not overlap, one block to a fold."""

    X: Trials
    disjoint: str
    reason: str  # For that split.
    left_out: list[str]
    copies: pd.DataFrame
    usable: pd.DataFrame  # The metadata of the recordings that hold gaze, as they were given.

    @property
    def folds(self) -> NDArray[Any]:
        """Each probe's fold."""
        return np.asarray(self.X.blocks)

    @property
    def has_degrees(self) -> bool:
        """Whether the positions are in degrees, or can be converted."""
        return degrees_per_unit(self.X.recordings.unit, self.X.recordings.screen) is not None

    @property
    def is_one_sitting(self) -> bool:
        """Whether the split could not be by session, as most observers came once."""
        metadata = self.X.metadata
        if self.disjoint == "session":
            return False
        return "session" not in metadata or _n_sessions(metadata).median() < 2

    def split(self, n_probes: float = math.inf) -> list[Fold]:
        """Give the fewest first folds that test so many probes, or else all."""
        names, sizes = np.unique(self.folds, return_counts=True)
        return [
            (np.flatnonzero(self.folds != name), np.flatnonzero(self.folds == name))
            for name in names[sizes.cumsum() - sizes < n_probes]
        ]

    def altered(self, step: Any) -> Self:
        """Pass the gaze through a preprocessing step."""
        return replace(self, X=step.fit_transform(self.X))

    def sample(self, n_observers: int, seed: int) -> tuple[Self, NDArray[np.bool_]]:
        """Keep at most so many observers, drawn at random; also tell which probes remain."""
        chosen = np.random.default_rng(seed).permutation(np.unique(self.y))[:n_observers]
        rows = np.isin(self.y, chosen)
        return replace(self, X=self.X[rows].compact(), y=self.y[rows]), rows


def observer_rates(metadata: pd.DataFrame) -> pd.Series:
    """Give each observer's median sampling rate, where it is known."""
    return metadata.groupby("observer")["sampling_rate"].median().dropna()


def rates_differ_by_observer(metadata: pd.DataFrame) -> bool:
    """Tell whether the sampling rate alone would separate some observers."""
    rates = observer_rates(metadata)
    return bool(rates.max() > _SAME_RATE * rates.min())


def _at_common_rate(recordings: Recordings) -> Recordings:
    """Resample to the lowest usual rate, if the rates differ."""
    metadata = recordings.metadata
    rates = metadata["sampling_rate"]
    scattered = rates.max() > _SAME_RATE_OF_RECORDINGS * rates.min()
    if not (scattered or rates_differ_by_observer(metadata)):
        return recordings
    lowest = min(observer_rates(metadata).min(), rates.quantile(0.05, interpolation="lower"))
    rate = float(rates[rates <= _SAME_RATE * lowest].median())
    warn(
        "mixed_rates",
        f"Sampling rates differ ({rates.min():.0f} to {rates.max():.0f} Hz), so the recordings "
        f"are resampled to {rate:.0f} Hz.",
    )
    return cast(Recordings, Resampler(rate).transform(recordings))


def draw_probes(
    recordings: Recordings,
    disjoint: str | None = None,
    n_folds: int | None = None,
    n_stimuli: int | None = None,
    *,
    random_state: Seed,
) -> Probes:
    """Split the data into probes of about a minute, unless the sizes are given."""
    empty, copies = survey(recordings)
    usable = recordings.metadata[~empty]
    left_out = _describe_empty(recordings.metadata, empty)
    originals = np.arange(len(recordings))
    originals[copies.index] = copies["original"]
    originals = (np.cumsum(~empty) - 1)[originals[~empty]]
    recordings = _at_common_rate(recordings[~empty])
    reason = "that was asked for"
    if disjoint is None:
        disjoint, reason = _choose_split(recordings.metadata, originals, n_folds, n_stimuli)
    if disjoint == "window" and "window" not in recordings.metadata:
        distinct = originals == np.arange(len(originals))
        if not distinct.all():
            left_out.append(
                f"{counted((~distinct).sum(), 'copy', 'copies')} of other recordings, whose "
                "windows would fall on both sides of a split in time."
            )
        recordings = _cut(recordings[distinct], n_folds)
        originals = np.arange(len(recordings))

    metadata = recordings.metadata
    metadata["fold"] = _assign_folds(metadata, disjoint, originals, n_folds)
    for name in {"stimulus", disjoint}:  # A copy then joins the probe of its original.
        metadata[name] = metadata[name].take(originals).set_axis(metadata.index)
    testable = metadata.groupby("observer")["fold"].transform("nunique").to_numpy() > 1
    left_out += _describe_untestable(metadata["observer"], testable, disjoint, len(copies))
    recordings = recordings.replace(metadata=metadata)[testable]
    X, y = make_trials(
        recordings,
        n_stimuli or _stimuli_per_probe(recordings),
        disjoint="fold",
        blocks="fold",
        random_state=random_state,
    )
    return Probes(X, y, disjoint, reason, left_out, copies, usable)


def _choose_split(
    metadata: pd.DataFrame, originals: NDArray[Any], n_folds: int | None, n_stimuli: int | None
) -> tuple[str, str]:
    """Give the hardest split that most observers' data allows, and the reason for it."""
    n_observers = metadata["observer"].nunique()
    lack = "the data names no sessions"
    if "session" in metadata:
        keys = _split_keys(metadata, "session", originals)
        n_repeated = int((_counts(metadata, keys) > 1).sum())
        have = f"{n_repeated:,} of {counted(n_observers, 'observer')}"
        if 2 * n_repeated < n_observers or n_repeated < 2:
            lack = f"{have} came to a second session"
        elif (n_folds or 0) > keys.max() + 1:
            lack = f"{keys.max() + 1} sessions are too few for {n_folds} folds"
        elif (n_stimuli or 0) > pd.Series(stimulus_codes(metadata)).groupby(keys).nunique().min():
            lack = f"a session has fewer than the {n_stimuli} stimuli that a probe should have"
        else:
            return "session", f"{have} have several, and a person must be known at another sitting"
    if np.median(_counts(metadata, _split_keys(metadata, "stimulus", originals))) >= 2:
        reason = ("stimulus", lack)
    else:
        reason = ("window", f"{lack}, and most observers have one stimulus")
    copied = (originals != np.arange(len(originals))).any()
    return reason[0], reason[1] + (" (copies do not count)" if copied else "")


def _assign_folds(
    metadata: pd.DataFrame, disjoint: str, originals: NDArray[Any], n_folds: int | None
) -> NDArray[Any]:
    """Give each recording's fold."""
    keys = _split_keys(metadata, disjoint, originals)
    n_keys = int(keys.max()) + 1
    if n_folds is None:
        # A session that few came to gets its own fold, or a probe would pool two sittings.
        usual = n_keys if disjoint == "session" else np.median(_counts(metadata, keys))
        n_folds = int(np.clip(usual, 2, _MOST_FOLDS))
    if n_folds > n_keys:
        copied = (originals != np.arange(len(originals))).any()
        raise ValueError(
            f"The data has only {counted(n_keys, 'value')} of {disjoint}"
            f"{', copies aside' if copied else ''}, too few for {n_folds} folds. Ask for fewer "
            "folds (--folds), or for another split (--disjoint)."
        )
    return deal(keys, n_folds, disjoint)


def _split_keys(metadata: pd.DataFrame, disjoint: str, originals: NDArray[Any]) -> NDArray[Any]:
    """Encode the sessions or stimuli. A copy has its original's, whatever it is called."""
    return np.unique(block_keys(metadata, disjoint)[originals], return_inverse=True)[1]


def _counts(metadata: pd.DataFrame, keys: NDArray[Any]) -> pd.Series:
    return pd.Series(keys).groupby(metadata["observer"].to_numpy()).nunique()


def _describe_empty(metadata: pd.DataFrame, empty: NDArray[np.bool_]) -> list[str]:
    if empty.all():
        raise ValueError("No recording has two valid samples in a row, so there is no gaze.")
    if not empty.any():
        return []
    names = listing(f"{row.observer}/{row.stimulus}" for row in metadata[empty].itertuples())
    return [f"{counted(empty.sum(), 'recording')} without two valid samples in a row: {names}."]


def _describe_untestable(
    observers: pd.Series, testable: NDArray[np.bool_], disjoint: str, n_copies: int
) -> list[str]:
    if observers[testable].nunique() < 2:
        cause = f" {n_copies:,} recordings are copies of each other, and stay in one fold."
        raise ValueError(
            f"Fewer than two observers have recordings in two folds (split by {disjoint}), so "
            f"none can be tested.{cause if n_copies else ''} Check the observer and stimulus "
            "columns, or split by window."
        )
    if testable.all():
        return []
    names = np.sort(observers[~testable].unique())
    return [
        f"{counted(len(names), 'observer')} with all recordings in one fold, and so nothing to "
        f"train on: {listing(names)}."
    ]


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


def _stimuli_per_probe(recordings: Recordings) -> int | None:
    """Cut what an observer has in a fold into equal parts of about a minute."""
    table = recordings.metadata.assign(ms=recordings.durations_ms)
    n_parts = np.round(table.groupby(["observer", "fold"])["ms"].sum().median() / _PROBE_MS)
    if not n_parts > 1:
        return None
    sizes = pd.Series(stimulus_codes(table)).groupby(table["fold"]).nunique()
    return min(math.ceil(sizes.max() / n_parts), int(sizes.min()))


def first_and_last_third(probes: Probes) -> tuple[Probes, Fold, str] | None:
    """Split each sitting in time. Also say what gave the order; without one, give None."""
    recordings = probes.X.recordings
    table = recordings.metadata
    place, source = _places(recordings)
    n = table.groupby("observer")["observer"].transform("size")
    third = np.maximum(n // 3, 1)
    early, late = place < third, place >= n - third
    # A copy has its original's name, and neither it nor a second viewing may be on both sides.
    seen = early.groupby([table["observer"], table[probes.disjoint]]).transform("any")
    late &= ~seen
    ordered = late.groupby(table["observer"]).transform("any")
    n_observers = table["observer"][ordered].nunique()
    if n_observers < max(2, table["observer"].nunique() / 2):
        return None
    chosen = (ordered & (early | late)).to_numpy()
    # Naming the stimuli by their place deals everyone's recordings into probes alike.
    table = table.assign(fold=late.astype(int), stimulus=place.where(early, place - n))
    recordings = recordings.replace(metadata=table)[chosen]
    fewest = table[chosen].groupby("fold")["stimulus"].nunique().min()
    n_stimuli = int(min(np.median(probes.X.membership.sizes), fewest))
    X, y = make_trials(recordings, n_stimuli, disjoint="fold", blocks="fold", random_state=0)
    is_late = X.trial_metadata["fold"].to_numpy() == 1
    return replace(probes, X=X, y=y), (np.flatnonzero(~is_late), np.flatnonzero(is_late)), source


def _places(recordings: Recordings) -> tuple[pd.Series, str]:
    """Rank each observer's recordings in time, by what orders the most; NaN where unknown."""
    table = recordings.metadata
    observers = table["observer"]
    window = table.get("window", 0)
    spans = {"the timestamps": np.concatenate(recordings.map_chunks(_spans))}
    for column in table:
        if str(column).lower() in _ORDER_COLUMNS:
            numbers = pd.to_numeric(table[column].astype(object), errors="coerce")
            numbers = numbers * (np.max(window) + 1) + window
            spans[f"the column {column!r}"] = np.column_stack([numbers, numbers + 0.5])
    places = {source: _in_turn(observers, *ends.T) for source, ends in spans.items()}
    source = max(places, key=lambda name: places[name].count())
    one_sitting = "session" not in table or observers.map(_n_sessions(table)).to_numpy() == 1
    return places[source].where(one_sitting & places[source].notna()), source


def _spans(chunk: Recordings) -> NDArray[np.float64]:
    return np.column_stack([chunk.time[chunk.offsets[:-1]], chunk.time[chunk.offsets[1:] - 1]])


def _in_turn(observers: pd.Series, start: NDArray[Any], stop: NDArray[Any]) -> pd.Series:
    """Rank the recordings of those observers whose recordings never overlap."""
    table = pd.DataFrame({"observer": observers, "start": start, "stop": stop}).sort_values("start")
    groups = table.groupby("observer")
    follows = table["start"] >= groups["stop"].shift(fill_value=-np.inf)
    return groups.cumcount().where(follows.groupby(table["observer"]).transform("all")).sort_index()


def _n_sessions(metadata: pd.DataFrame) -> pd.Series:
    return metadata.groupby("observer")["session"].nunique()
