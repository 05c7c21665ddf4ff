"""Embedded gaze: probes, and the additions that make up a person's template."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted, listing
from .._warnings import once_per_cause, silenced, warn
from ..containers import Membership, Recordings, Trials, as_trials, offsets_from, unwrap_handles
from ..inspection import (
    NO_FINGERPRINT,
    Fingerprint,
    fingerprints,
    fresh_share,
    is_copy,
    with_loss_marked,
)
from ..models import encode_labels, labelled_recordings
from ..preprocessing import ASSUMED_RATE
from ._embedders import SECONDS, Embedded, Embedder, Floats, embed, is_shipped_network
from ._setups import (
    MOVEMENT,
    NOISE,
    RATE,
    TWIN_DISTANCE,
    UNFAMILIARITY,
    UNKNOWN,
    network_vectors,
    pooled_setup,
    setups_of,
    twin_distance,
)

_SLOW_RATES = (25, 100)  # A tracker of 30 Hz that drops frames is still within them.
_PART_S, _SHORTEST_PART_S = 4, 2
_PEOPLE_AT_ONCE = 200  # Their parts' vectors take about 30 MB.
LEAST_FRESH_SHARE = 0.8


class Probes(NamedTuple):
    """Embedded trials, with the set-up of each and the seconds that it was measured from."""

    views: tuple[Embedded, ...]
    setups: Floats
    seconds: Floats

    @classmethod
    def of(cls, embedders: Sequence[Embedder], X: Any, *, thoroughly: bool = False) -> Self:
        """Embed what `as_input` gave.

        Part of a set-up is read from the shipped network's vectors. If those are not among the
        views, they are computed only with `thoroughly`, as the twins' distance always is.
        """
        if not isinstance(X, Trials):
            return cls.without_setups([embed(embedder, X) for embedder in embedders])
        slowest = np.fmin.reduce(X.recordings.sampling_rates, initial=np.inf)
        # A tracker is too slow only if no view suits it.
        suited = any(embedder.evidence_unit == SECONDS for embedder in embedders)
        suited &= _SLOW_RATES[0] <= slowest < _SLOW_RATES[1]
        with silenced("too_slow_for_saccades", "slower_than_training") if suited else nullcontext():
            views = tuple(embed(embedder, X) for embedder in embedders)
        shipped = (v for e, v in zip(embedders, views, strict=True) if is_shipped_network(e))
        network = next(shipped, None) or (network_vectors(X) if thoroughly else None)
        setups, seconds = setups_of(X, network)
        for row in np.flatnonzero(~np.isnan(setups[:, UNFAMILIARITY])) if thoroughly else ():
            setups[row, TWIN_DISTANCE] = twin_distance(X[row])
        return cls(views, setups, seconds)

    @classmethod
    def without_setups(cls, views: Sequence[Embedded]) -> Self:
        """Wrap views whose set-ups are not known."""
        count = len(views[0].evidence)
        return cls(tuple(views), np.tile(UNKNOWN, (count, 1)), np.zeros(count))

    @classmethod
    def concat(cls, parts: Sequence["Probes"]) -> Self:
        """Join sets of probes."""
        views = tuple(
            Embedded(*map(np.concatenate, zip(*view_of_each, strict=True)))
            for view_of_each in zip(*(part.views for part in parts), strict=True)
        )
        setups = np.concatenate([part.setups for part in parts])
        return cls(views, setups, np.concatenate([part.seconds for part in parts]))

    @property
    def size(self) -> int:
        """The number of probes."""
        return len(self.seconds)

    def take(self, rows: Any) -> Self:
        """Select probes."""
        views = tuple(view.take(rows) for view in self.views)
        return type(self)(views, self.setups[rows], self.seconds[rows])

    def emptied(self) -> Self:
        """Give one probe of the same form that holds no evidence."""
        return self.without_setups([Embedded(0 * v.vectors[:1], np.zeros(1)) for v in self.views])

    def pooled(self) -> Self:
        """Pool all probes into one, by their evidence."""
        if self.size == 1:
            return self
        views = tuple(view.pooled() for view in self.views)
        setup = pooled_setup(self.setups, self.seconds)
        return type(self)(views, setup[None], self.seconds.sum(keepdims=True))

    def counted_once(self, prints: Sequence[Fingerprint], noun: str) -> Self:
        """Take the evidence from what repeats itself in gaze with these fingerprints, and warn."""
        shares = np.array([fresh_share(fingerprint) for fingerprint in prints])
        if not (repeating := shares < LEAST_FRESH_SHARE).any():
            return self
        warn(
            "repeating_gaze",
            f"The gaze of {counted(int(repeating.sum()), noun)} repeats itself: as little as "
            f"{shares.min():.0%} of it is new. Copies are no evidence, so they count once.",
        )
        shares = np.where(repeating, shares, 1)
        return self._replace(views=tuple(Embedded(v, e * shares) for v, e in self.views))


@dataclass(frozen=True, eq=False)
class Addition:
    """One person's share of one call of ``enrol`` or ``update``."""

    whole: Probes  # One row. Its evidence is NaN if the first release stored it.
    # For each view, how its parts lie about their mean, each times the root of its evidence.
    deviations: tuple[Floats, ...] = ()
    fingerprint: Fingerprint = field(default_factory=NO_FINGERPRINT.copy)
    date: str | None = None
    source: str | None = None
    is_update: bool = False
    matched: bool | None = None  # Whether it passed as the person, if it was added to a template.

    def __post_init__(self) -> None:
        if self.source is not None:
            object.__setattr__(self, "source", str(self.source))  # It may be a path or a number.


Person = tuple[Addition, ...]


def template_of(person: Sequence[Addition]) -> Probes:
    """Pool a person's additions into one row."""
    if len(person) == 1:
        return person[0].whole
    return Probes.concat([addition.whole for addition in person]).pooled()


def fingerprint_of(person: Sequence[Addition]) -> Fingerprint:
    """Join the fingerprints of a person's additions."""
    return np.concatenate([NO_FINGERPRINT, *(addition.fingerprint for addition in person)])


def history_of(people: Mapping[Any, Person]) -> pd.DataFrame:
    """Lay the additions out as `Gallery.additions` gives them."""
    rows = [
        (
            name,
            addition.date,
            addition.source,
            addition.whole.views[0].evidence.item(),
            *np.exp(addition.whole.setups[0, [RATE, NOISE, MOVEMENT]]),
            addition.is_update,
            addition.matched,
        )
        for name, person in people.items()
        for addition in person
    ]
    columns = "observer date source saccades sampling_rate noise large_step update matched"
    table = pd.DataFrame(rows, columns=columns.split())
    return table.assign(date=pd.to_datetime(table["date"], utc=True))


def as_input(embedders: Sequence[Embedder], X: Any) -> Any:
    """Coerce X to trials, unless the embedders take a table."""
    if embedders[0].takes_gaze:
        understands_loss = any(embedder.evidence_unit for embedder in embedders)
        return with_loss_marked(as_trials(X)) if understands_loss else as_trials(X)
    if isinstance(unwrap_handles(X), Recordings | Trials):
        raise ValueError(
            'With embedding="precomputed", X must be a table with one vector for each trial; got '
            f"{type(X).__name__}."
        )
    return X


def encode_names(y: Any, n_trials: int) -> tuple[list[Any], NDArray[np.intp]]:
    """Give the sorted names, and each trial's index into them. One name may stand for all."""
    if y is None:
        raise ValueError("Gallery requires y to be passed, but the target y is None.")
    labels: Any = [y] * n_trials if np.isscalar(y) else y
    # NumPy would turn these into text, as "nan" and "1".
    given = np.array(labels, object).ravel()
    if pd.isna(given).any():
        raise ValueError("y has missing labels (None or NaN); name an observer for each trial.")
    if len({isinstance(name, str) for name in given}) > 1:
        raise TypeError("The enrolled names must be all text or all numbers; convert y.")
    if np.isinf([name for name in given if isinstance(name, float)]).any():
        raise ValueError("y contains infinity; name an observer for each trial.")
    names, codes = encode_labels(labels, n_trials)
    return names.tolist(), codes


def rows_by_code(codes: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """List the rows that have the code 0, those that have 1, and so on."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


class Gathered(NamedTuple):
    """Each person's recordings as one trial."""

    names: list[Any]
    trials: Trials
    fingerprints: list[Fingerprint]
    n_left_out: int


def gathered(X: Trials, y: Any, earlier: Mapping[Any, Person] | None = None) -> Gathered:
    """Pool each person's recordings. With `earlier`, leave out those that they gave before."""
    names, codes = encode_names(y, len(X))
    owners, recordings = labelled_recordings(X.membership, codes)
    prints = fingerprints(X.recordings)
    kept: dict[Any, list[int]] = {}
    for name, places in zip(names, rows_by_code(owners), strict=False):
        held = fingerprint_of((earlier or {}).get(name, ()))
        for row in recordings[places].tolist():
            if earlier is None or not (len(held) and is_copy(prints[row], held)):
                kept.setdefault(name, []).append(row)
                held = np.concatenate([held, prints[row]])
    members = np.array([row for rows in kept.values() for row in rows], np.intp)
    offsets = offsets_from(np.array([len(rows) for rows in kept.values()], np.intp))
    joined = [np.concatenate([prints[row] for row in rows]) for rows in kept.values()]
    trials = Trials(X.recordings, Membership(offsets, members)) if kept else X
    return Gathered(list(kept), trials, joined, len(recordings) - len(members))


def additions_from_gaze(
    embedders: Sequence[Embedder], people: Gathered, source: str | None = None
) -> dict[Any, Addition]:
    """Make each person's addition."""
    additions, date = {}, _now()
    with once_per_cause():
        for start in range(0, len(people.names), _PEOPLE_AT_ONCE):
            some = slice(start, start + _PEOPLE_AT_ONCE)
            trials, prints = people.trials[some].compact(), people.fingerprints[some]
            wholes = Probes.of(embedders, trials, thoroughly=True).counted_once(prints, "enrolment")
            metadata = trials.metadata
            for row, deviations in enumerate(_deviations(embedders, trials)):
                origin = source or _sessions(metadata, trials.membership[row])
                addition = Addition(wholes.take([row]), deviations, prints[row], date, origin)
                additions[people.names[start + row]] = addition
    return additions


def additions_from_rows(rows: Probes, y: Any, source: str | None = None) -> dict[Any, Addition]:
    """Make each person's addition from vectors that came in a table."""
    (names, codes), date = encode_names(y, rows.size), _now()
    return {
        name: Addition(rows.take(places).pooled(), date=date, source=source)
        for name, places in zip(names, rows_by_code(codes), strict=True)
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _sessions(metadata: pd.DataFrame, rows: NDArray[Any]) -> str:
    column = "session" if "session" in metadata else "stimulus"
    return f"{column} {listing(dict.fromkeys(metadata[column].take(rows)), 3)}"


def _deviations(embedders: Sequence[Embedder], people: Trials) -> Iterator[tuple[Floats, ...]]:
    """Embed parts of each person's gaze, to learn how their vectors scatter."""
    most = max(embedder.n_parts for embedder in embedders)
    if not most:
        yield from [()] * len(people)
        return
    parts, owners = _parts_of(people, most)
    with silenced():  # The whole recordings have given every warning that is due.
        views = [embed(embedder, parts) if embedder.n_parts else None for embedder in embedders]
    for rows in rows_by_code(owners):
        yield tuple(
            _about_their_mean(view.take(rows), embedder.n_parts) if view else np.zeros((0, 0))
            for embedder, view in zip(embedders, views, strict=True)
        )


def _parts_of(people: Trials, most: int) -> tuple[Trials, NDArray[np.intp]]:
    """Cut each person's gaze into consecutive parts. Give them, and the person of each."""
    recordings = people.recordings
    durations = recordings.n_samples / np.nan_to_num(recordings.sampling_rates, nan=ASSUMED_RATE)
    spans: list[tuple[int, int, int]] = []  # A recording, a first sample and a length.
    spans_per_part: list[int] = []
    owners: list[int] = []
    for person in range(len(people)):
        rows, n_earlier = people.membership[person], len(spans)
        total = durations[rows].sum()
        part_s = max(total / most, np.clip(total / 2, _SHORTEST_PART_S, _PART_S))
        for row in rows:
            count = max(round(durations[row] / part_s), 1)
            edges = recordings.n_samples[row] * np.arange(count + 1) // count
            spans += zip([row] * count, edges[:-1], np.diff(edges), strict=True)
        n_spans = len(spans) - n_earlier
        groups = np.array_split(np.arange(n_spans), min(n_spans, most))
        spans_per_part += map(len, groups)
        owners += [person] * len(groups)
    parts = Membership(offsets_from(np.array(spans_per_part)), np.arange(len(spans)))
    return Trials(recordings.cut(*np.array(spans).T), parts), np.array(owners)


def _about_their_mean(parts: Embedded, most: int) -> Floats:
    rows = np.flatnonzero(parts.evidence)
    if len(rows) < 2:
        return np.zeros((0, parts.vectors.shape[1]))
    mean = parts.pooled().vectors
    groups = [parts.take(group).pooled() for group in np.array_split(rows, min(len(rows), most))]
    deviations = np.concatenate([(g.vectors - mean) * np.sqrt(g.evidence) for g in groups])
    # Three digits serve a covariance, and take a quarter of the room.
    fits = 1e-2 < np.abs(deviations).max() < 6e4
    return deviations.astype(np.float16 if fits else np.float32)
