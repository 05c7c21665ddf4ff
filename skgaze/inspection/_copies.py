"""Search many recordings for copies, and name what is found."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .._text import counted, listing
from ..containers import Recordings
from ._fingerprints import SURE, Fingerprint, Record, fingerprint_of, fingerprints, match, records

# The marks of a key. One faint mark can spoil every plain run of a short recording, so that also
# asks with runs that skip a mark, and one agreeing run is enough for a closer look.
_RUNS = ((0, 1, 2, 3), (0, 2, 3, 4), (0, 1, 3, 4), (0, 1, 2, 4))
_FEW_MARKS = 18
_MOST_KEYS_ASKED = 64  # For each recording.
_NEIGHBOURS = 4
_FARTHEST_KEY_MS = 10
_SAME_LAG_MS = 200
_MOST_FAILURES = 2
_LEAST_DRIFT = 8.0
_LEAST_OVERLAP = 0.2  # Of the shorter one. Trials that merely touch are not copies.
_MOST_GROUPS = 5


def find_copies(recordings: Recordings) -> pd.DataFrame:
    """Find the recordings that are copies of each other, exact or altered.

    A copy may be shifted, rescaled, mirrored, rounded, trimmed, resampled, lightly noised or put on
    another clock. Candidates are looked up in an index of the times between fast movements, so the
    time is about linear in the data. A candidate counts only if those times agree to within a
    sample, and the two also share their drift *between* the saccades. People who follow one
    target do neither.

    An exact copy needs 20 valid samples. A trimmed one needs about two seconds in common with
    its original, and a fifth of the shorter of the two. Added noise of many times the tracker's
    own can hide a copy.

    Parameters
    ----------
    recordings : Recordings
        The data.

    Returns
    -------
    DataFrame
        The metadata of the recordings that have a copy, indexed by their position in
        `recordings`. ``original`` is the position of the longest recording of each group, and
        ``exact`` tells whether a recording's positions equal that one's.

    See Also
    --------
    skgaze.inspect_recordings : Runs this check among others.

    Examples
    --------
    >>> import skgaze as sg
    >>> gaze = [r.positions for r in sg.datasets.simulate_observers(2, 2, random_state=0)]
    >>> gaze.append((gaze[1][100:] + 30).round())
    >>> recordings = sg.Recordings.from_arrays(gaze, sampling_rate=250)
    >>> sg.find_copies(recordings)[["original", "exact"]]
       original  exact
    1         1   True
    4         1  False
    """
    if not isinstance(recordings, Recordings):
        raise TypeError(f"find_copies needs Recordings; got {type(recordings).__name__}.")
    return copies_among(recordings.metadata, fingerprints(recordings))


def find_originals(
    probes: Sequence[Fingerprint], stored: Sequence[Fingerprint]
) -> NDArray[np.intp]:
    """Give for each probe the index of a stored fingerprint whose gaze it copies, or -1.

    The search misses faint and partial copies. Where the likely original is known, add `is_copy`.
    """
    (asked, askers), (known, owners) = _records_of(probes), _records_of(stored)
    originals = np.full(len(probes), -1, np.intp)
    pairs = list(zip(known, owners, strict=True))
    by_digest = {record.digest: owner for record, owner in pairs if record.digest}
    by_checksum = {record.checksum: owner for record, owner in pairs if record.is_checksum_only}
    for record, asker in zip(asked, askers, strict=True):
        whole = by_digest.get(record.digest, by_checksum.get(record.checksum, -1))
        originals[asker] = max(originals[asker], whole)
    for row, other in _altered_copies(asked, known, lambda row, _: originals[askers[row]] >= 0):
        originals[askers[row]] = owners[other]
    return originals


def survey(recordings: Recordings) -> tuple[NDArray[np.bool_], pd.DataFrame]:
    """Find the recordings that hold no step, and the copies among the rest, in one pass."""
    has_step, found = zip(*chain(*recordings.map_chunks(_survey_chunk)), strict=True)
    empty, copies = ~np.array(has_step), copies_among(recordings.metadata, found)
    return empty, copies[~(empty[copies.index] | empty[copies["original"]])]


def _survey_chunk(chunk: Recordings) -> list[tuple[bool, Fingerprint]]:
    return [(bool(recording.connected().any()), fingerprint_of(recording)) for recording in chunk]


def copies_among(metadata: pd.DataFrame, found: Sequence[Fingerprint]) -> pd.DataFrame:
    """Give the table of `find_copies`, from each recording's metadata and fingerprint."""
    known, groups = _records_of(found)[0], DisjointSet(range(len(found)))
    firsts: dict[int, int] = {}
    twins = np.array([firsts.setdefault(r.digest or -row, row) for row, r in enumerate(known)], int)
    for row, twin in enumerate(twins.tolist()):
        groups.merge(row, twin)
    rows = list(firsts.values())
    distinct = [known[row] for row in rows]
    for a, b in _altered_copies(
        distinct, distinct, lambda a, b: groups.connected(rows[a], rows[b])
    ):
        groups.merge(rows[a], rows[b])

    originals = np.arange(len(known))
    for group in map(sorted, groups.subsets()):
        originals[group] = max(group, key=lambda row: known[row].n_samples)
    table = metadata.reset_index(drop=True)
    table = table.assign(original=originals, exact=twins == twins[originals])
    return table[table.duplicated("original", keep=False)]


def _records_of(found: Sequence[Fingerprint]) -> tuple[list[Record], list[int]]:
    """List all recordings of these fingerprints, and the fingerprint that each is from."""
    parts = list(map(records, found))
    return list(chain(*parts)), [owner for owner, part in enumerate(parts) for _ in part]


def _altered_copies(
    asked: list[Record], known: list[Record], is_settled: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    """Check the likely pairs that are still open, and give those that are copies."""
    failures: Counter[int] = Counter()
    for row, other in _likely_pairs(asked, known):
        if failures[row] >= _MOST_FAILURES or is_settled(row, other):
            continue
        found = match(asked[row], known[other])
        here, there = asked[row].duration_ms, known[other].duration_ms
        overlap = min(here + found.lag_ms, there) - max(found.lag_ms, 0)
        if (
            found.timing > 0
            and found.drift >= _LEAST_DRIFT
            and found.timing + found.drift >= SURE + np.log(len(asked) * len(known))
            and overlap >= _LEAST_OVERLAP * min(here, there)
        ):
            yield row, other
        else:
            failures[row] += 1


def _likely_pairs(asked: list[Record], known: list[Record]) -> list[list[int]]:
    """List the pairs in which runs of intervals agree at one lag, the likeliest first."""
    is_short = np.array([len(record.signs) <= _FEW_MARKS for record in asked], bool)
    keys, rows, starts = _keys(asked, skipping=is_short)
    index, others, other_starts = _keys(known, skipping=np.zeros(len(known), bool))
    strides = np.ceil(np.bincount(rows) / _MOST_KEYS_ASKED)[rows]
    chosen = np.flatnonzero(np.arange(len(keys)) % strides == 0)
    distances, nearest = KDTree(index, balanced_tree=False).query(
        keys[chosen], _NEIGHBOURS + 1, distance_upper_bound=_FARTHEST_KEY_MS
    )
    hit = np.isfinite(distances)
    here, there = chosen[hit.nonzero()[0]], nearest[hit]
    lags = np.rint((other_starts[there] - starts[here]) / _SAME_LAG_MS)
    hits = pd.DataFrame({"row": rows[here], "other": others[there], "lag": lags})
    votes = hits.value_counts()
    is_likely = (votes > 1) | is_short[votes.index.get_level_values("row")]
    pairs = votes[is_likely].index.to_frame(index=False)[["row", "other"]]
    return list(pairs.drop_duplicates().to_numpy().tolist())


def _keys(
    found: list[Record], skipping: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Give every run of intervals between marks, with its recording and its start, in ms."""
    times = np.concatenate([[], *(record.clocks[1] * record.period_ms for record in found)])
    rows = np.arange(len(found)).repeat([len(record.signs) for record in found])
    runs = []
    for steps in _RUNS:
        firsts = np.flatnonzero(rows[: -steps[-1]] == rows[steps[-1] :])
        runs.append(firsts[skipping[rows[firsts]] | (steps == _RUNS[0]), None] + steps)
    marks = np.concatenate(runs)
    return np.diff(times[marks]), rows[marks[:, 0]], times[marks[:, 0]]


def describe_copies(copies: pd.DataFrame, fate: str = "leak across folds") -> Iterator[str]:
    """Name the first groups of `find_copies` in a sentence, if there are any."""
    if len(copies):
        names = copies["observer"].astype(str) + " on " + copies["stimulus"].astype(str)
        if "session" in copies:
            names += " in session " + copies["session"].astype(str)
        groups = [
            " and ".join(group) if len(group) == 2 else listing(group, 3)
            for _, group in names.groupby(copies["original"])
        ]
        kind = "exact copies" if copies["exact"].all() else "copies or near-copies"
        shown = "; ".join(groups[:_MOST_GROUPS])
        n_more = len(groups) - _MOST_GROUPS
        rest = f"; and {counted(n_more, 'more group')} (--json lists all)" if n_more > 0 else ""
        yield f"Some recordings are {kind}, which {fate}: {shown}{rest}."


def copies_as_json(copies: pd.DataFrame | None) -> list[Any] | None:
    """List the recordings of each group, as plain values."""
    if copies is None:
        return None
    names = copies.filter(["observer", "stimulus", "session"])
    groups = names.groupby(copies["original"])
    return [json.loads(group.to_json(orient="records")) for _, group in groups]
