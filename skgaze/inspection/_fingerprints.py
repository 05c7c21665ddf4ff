"""Fingerprints, by which a copy of some gaze is known, however it was altered.

A fingerprint holds *marks*: the moments at which the gaze moves fastest, each with the signs of
the drift that follows it. Nobody repeats those moments to the millisecond, whereas a copy keeps
them whatever is done to its positions. No position, and no size or direction of a saccade, is
kept, so the gaze cannot be rebuilt.

Outside this package a fingerprint is a 1-D array of uint32, and ``np.concatenate`` joins several.
Galleries store them, so a change to how marks are made needs a new `_VERSION`.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.special import bdtrc, pdtrc

from ..containers import Recording, Recordings, Trials
from ..preprocessing import fingerprint as checksum_of

Fingerprint = NDArray[np.uint32]
Floats = NDArray[np.float64]

NO_FINGERPRINT: Fingerprint = np.zeros(0, np.uint32)

_VERSION = 1
_HEADER = np.dtype(
    [
        ("version", "u4"),
        ("n_marks", "u4"),
        ("n_samples", "u4"),
        ("period_ms", "f4"),
        ("digest", "u8"),
        ("checksum", "u4"),
    ]
)
# Both clocks count in sixteenths. The signs are one bit for each bend: up or down, in x and in y.
_MARK = np.dtype([("ms", "u4"), ("sample", "u4"), ("signs", "u4", (2, 2))])
_TICKS = 16

_ASSUMED_PERIOD_MS = 4.0  # Two copies without a rate agree on any.
_SHORTEST_COPY, _FEWEST_POSITIONS = 20, 5  # Less than this can agree by chance.
_SHORTEST_CHECKSUM = 100
_EDGE_MS, _NEIGHBOURHOOD_MS, _SETTLING_MS = 24, 120, 40
_BENDS = ((8, 20), (32, 12))  # Width in ms, and number. Added noise hides the finest first.
_FAST = 4  # Times the median step.

_SAME_MOMENT = 0.4  # Of the longer sampling period.
_SHORTEST_PERIOD_MS = 4.0  # The two eyes of one recording agree no more closely than this allows.
_KEPT_BY_A_COPY = 0.7  # The share of marks, since noise moves the faintest.
_MOST_MARKS_ASKED = _MOST_TRIALS_ASKED = 100
_WRONG_SHIFT = 3
_BITS_PER_COIN = 2  # Neighbouring bends overlap, so they are worth fewer independent signs.
SURE = 12.0


class Record(NamedTuple):
    """One recording's part of a fingerprint. A digest or a checksum of 0 is unknown."""

    n_samples: int
    period_ms: float
    digest: int
    checksum: int
    clocks: Floats  # Each mark's time in ms, and its place in samples.
    signs: NDArray[np.uint32]

    @property
    def duration_ms(self) -> float:
        """How long it lasts, by its samples or, where it pauses, by its last mark."""
        return self.clocks[0].max(initial=self.n_samples * self.period_ms)

    @property
    def is_checksum_only(self) -> bool:
        """Whether this comes from `fingerprint_of_checksums`."""
        return bool(self.checksum and not self.digest)


class Match(NamedTuple):
    """How well two recordings agree at their best lag. Evidence is in nats against chance."""

    timing: float = -math.inf
    drift: float = 0.0
    lag_ms: float = 0.0


def fingerprints(X: Recordings | Trials) -> list[Fingerprint]:
    """Give the fingerprint of each recording or trial, at about 5 kB for a minute of gaze."""
    if isinstance(X, Recordings):
        return list(chain(*X.map_chunks(_fingerprint_each)))
    found = fingerprints(X.recordings)
    trials = np.split(X.membership.indices, X.membership.indptr[1:])[:-1]
    return [np.concatenate([NO_FINGERPRINT, *(found[row] for row in rows)]) for rows in trials]


def fingerprint_of_checksums(checksums: Iterable[int]) -> Fingerprint:
    """Give a fingerprint for gaze of which only checksums are left. It matches whole copies."""
    headers = [(_VERSION, 0, 0, _ASSUMED_PERIOD_MS, 0, value) for value in checksums if value > 0]
    return np.array(headers, _HEADER).view(np.uint32)


def is_copy(probe: Fingerprint, stored: Fingerprint, n_tries: int = 1) -> bool:
    """Tell whether a probe holds some of the stored gaze, allowing for so many such tests."""
    return copy_evidence(probe, stored) >= SURE + math.log(n_tries)


def copy_evidence(probe: Fingerprint, stored: Fingerprint) -> float:
    """Give the evidence for `is_copy`. Other gaze exceeds a value x with a chance near exp(-x)."""
    asked, known = records(probe), records(stored)
    if not asked or not known:
        return -math.inf
    digests = {record.digest for record in known if record.digest}
    checksums = {record.checksum for record in known if record.is_checksum_only}
    if any(record.digest in digests or record.checksum in checksums for record in asked):
        return math.inf
    whole, joined = _end_to_end(asked), _end_to_end(known)
    # Trials that were cut from one recording each lie in it at a lag of their own.
    trials = [record for record in known if 2 * record.duration_ms < whole.duration_ms]
    tries = [(asked, joined, 1), (trials[:: 1 + len(trials) // _MOST_TRIALS_ASKED], whole, 2)]
    tries += [([whole], joined, 1)] * (len(asked) > 1)
    return max(_same_marks(whole, joined), *(_lined_up(*one) for one in tries))


def _lined_up(pieces: Sequence[Record], other: Record, fewest: int) -> float:
    """Weigh how well the best few pieces line up with the other gaze, each at its own lag."""
    found = np.unique([sum(match(piece, other)[:2]) for piece in pieces])[::-1]  # Repeats are one.
    ranks = np.arange(1, len(found) + 1)
    chances = bdtrc(ranks - 1, len(found), np.exp(-found.clip(0))) * ranks**2
    return -math.log(chances[fewest - 1 :].min(initial=1) + 1e-300)


def _same_marks(one: Record, other: Record) -> float:
    """Weigh the marks whose finest signs are equal, as in a copy whose pieces have been moved.

    How often that happens by chance shows within each side.
    """
    finest = np.uint32(2 ** _BENDS[0][1] - 1)
    here, there = (list(map(bytes, _telling(side.signs & finest))) for side in (one, other))
    if not (n_shared := len(set(here) & set(there))):
        return -math.inf
    n_repeats = sum(len(side) - len(set(side)) for side in (here, there))
    n_pairs = math.comb(len(here), 2) + math.comb(len(there), 2)
    expected = (n_repeats + 1) * len(here) * len(there) / (n_pairs + 1)
    return -math.log(pdtrc(n_shared - 1, expected) + 1e-300)


def _telling(signs: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Give a row for each mark whose signs tell it from others.

    With few signs, or all alike as in a smooth pursuit, marks are equal by chance.
    """
    marks = signs.reshape(-1, 4)
    return marks[np.bitwise_count(marks).min(axis=1) >= 3]


def fresh_share(fingerprint: Fingerprint) -> float:
    """Give the share of the gaze that does not repeat itself."""
    telling = [_telling(record.signs) for record in records(fingerprint)]
    marks = np.concatenate([np.zeros((0, 4), np.uint32), *telling])
    return len(np.unique(marks, axis=0)) / len(marks) if len(marks) else 1.0


def records(fingerprint: Fingerprint) -> list[Record]:
    """Take a fingerprint apart."""
    content, found = np.ascontiguousarray(fingerprint, np.uint32).data.cast("B"), []
    while content:
        version, n_marks, *header = np.frombuffer(content, _HEADER, 1)[0].tolist()
        if version != _VERSION:
            raise ValueError("A fingerprint is damaged, or was made by a newer skgaze.")
        marks = np.frombuffer(content, _MARK, n_marks, _HEADER.itemsize)
        clocks = np.stack([marks["ms"], marks["sample"]]) / _TICKS
        found.append(Record._make([*header, clocks, marks["signs"]]))
        content = content[_HEADER.itemsize + marks.nbytes :]
    return found


def match(one: Record, other: Record) -> Match:
    """Line up the marks, by the timestamps and by the count of samples: a copy may change one."""
    if min(len(one.signs), len(other.signs)) < 2:
        return Match()
    period = max(one.period_ms, other.period_ms, _SHORTEST_PERIOD_MS)
    by_time = _line_up(one.clocks[0], other.clocks[0], period)
    by_count = _line_up(one.clocks[1], other.clocks[1], period / one.period_ms)
    timing, here, there = max(by_time, by_count, key=lambda found: found[0])
    lag = other.clocks[0, there[0]] - one.clocks[0, here[0]]
    return Match(timing, _shared_drift(one.signs[here], other.signs[there]), lag)


def _line_up(
    here: Floats, there: Floats, period: float
) -> tuple[float, NDArray[np.intp], NDArray[np.intp]]:
    """Give the log likelihood ratio of the stretch that agrees best, and its pairs of marks."""
    tolerance = _SAME_MOMENT * period
    asked = here[:: math.ceil(len(here) / _MOST_MARKS_ASKED)]
    lags = np.sort(there - asked[:, None], axis=None)
    ends = np.searchsorted(lags, lags + 2 * tolerance, "right")
    first = int((ends - np.arange(len(lags))).argmax())
    lag = lags[(first + ends[first]) // 2]

    shifted = here + lag + period * np.array([[0], [-1], [1]])
    nearest = np.searchsorted((there[1:] + there[:-1]) / 2, shifted)
    hits = np.abs(there[nearest] - shifted) <= tolerance
    # People who follow one target agree roughly, and so also at a lag that is one sample off.
    spacing = max(np.median(np.diff(there)), period)
    # Marks on a grid, as from a logger that repeats samples, agree that often at many other lags.
    some = lags[:: 1 + len(lags) // _MOST_MARKS_ASKED]
    n_alike = np.searchsorted(lags, some + tolerance) - np.searchsorted(lags, some - tolerance) - 1
    chance = max(period / spacing, hits[1:].mean(), np.median(n_alike) / len(asked))
    chance = min(chance, _KEPT_BY_A_COPY)
    ratios = np.where(hits[0], _KEPT_BY_A_COPY / chance, (1 - _KEPT_BY_A_COPY) / (1 - chance))
    sums = np.append(0, np.log(ratios).cumsum())
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    evidence = sums[stop] - sums[: stop + 1].min()
    # The lag was chosen among all pairs of marks, and one pair agrees by that choice.
    evidence -= math.log(len(here) * len(there) / chance)
    paired = np.flatnonzero(hits[0])
    return float(evidence), paired, nearest[0, paired]


def _shared_drift(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> float:
    """Weigh how far the signs of paired marks agree, with the axes mirrored or swapped at will."""
    evidence, first_bit = 0.0, 0
    for _, n_bends in _BENDS:
        bits = np.uint32((1 << n_bends) - 1 << first_bit)
        first_bit += n_bends
        balance, count = _agreement(one & bits, other)
        # Following one smooth target, or the hum of the mains, also agrees at a wrong shift.
        balance -= _agreement(one & bits, (other & bits) >> np.uint32(_WRONG_SHIFT))[0]
        squares = balance.clip(0) ** 2 / count.clip(1) / _BITS_PER_COIN / 2
        evidence += max(squares.trace(), squares[::-1].trace())
    return evidence


def _agreement(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> tuple[Floats, Floats]:
    """For each pair of axes, count by how many the signs agree or disagree, and all signs."""
    both = one[:, :, None, :, None] & other[:, None, :, None, :]
    table = np.bitwise_count(both).sum(axis=0, dtype=float)
    return np.abs((table * [[1, -1], [-1, 1]]).sum(axis=(2, 3))), table.sum(axis=(2, 3))


def _end_to_end(parts: Sequence[Record]) -> Record:
    """Join recordings without a gap, as they were if one was split into several files."""
    lengths = np.array([(part.duration_ms, part.n_samples) for part in parts])
    starts = lengths.cumsum(axis=0) - lengths
    clocks = [part.clocks + start[:, None] for part, start in zip(parts, starts, strict=True)]
    period = max(part.period_ms for part in parts)
    return Record(0, period, 0, 0, np.hstack(clocks), np.concatenate([p.signs for p in parts]))


def _fingerprint_each(chunk: Recordings) -> list[Fingerprint]:
    return [fingerprint_of(recording) for recording in chunk]


def fingerprint_of(recording: Recording) -> Fingerprint:
    """Give one recording's header, followed by its marks."""
    period = float(np.nan_to_num(1000 / recording.sampling_rate, nan=_ASSUMED_PERIOD_MS))
    seen = recording.x[~np.isnan(recording.x)]
    marks, digest, checksum = np.zeros(0, _MARK), 0, 0
    if len(seen) >= _SHORTEST_COPY and np.count_nonzero(np.diff(seen)) >= _FEWEST_POSITIONS:
        marks = _marks(recording, period)
        content = np.where(np.isnan(recording.positions), np.inf, recording.positions).tobytes()
        digest = int.from_bytes(hashlib.sha256(content).digest()[:8])
        checksum = checksum_of(recording) if len(recording) >= _SHORTEST_CHECKSUM else 0
    header = np.array([(_VERSION, len(marks), len(recording), period, digest, checksum)], _HEADER)
    return np.concatenate([header.view(np.uint32), marks.view(np.uint32)])


def _marks(recording: Recording, period: float) -> NDArray[np.void]:
    # The last position is held over a loss. With running sums, any mean is one subtraction.
    samples, seen = np.arange(len(recording)), ~np.isnan(recording.x)
    held = np.maximum.accumulate(np.where(seen, samples, seen.argmax()))
    gaze = (_in_usual_steps(recording.x) + 1j * _in_usual_steps(recording.y))[held]
    sums = np.append(0, (gaze - gaze[0]).cumsum())

    edge = max(1, round(_EDGE_MS / period))
    speed = np.abs(sums[2 * edge :] - 2 * sums[edge:-edge] + sums[: -2 * edge])
    rounding_error = 1e-9 * speed.max(initial=0)
    # The fastest of its neighbourhood needs no threshold, which would depend on the unit.
    reach = max(1, round(_NEIGHBOURHOOD_MS / period))
    fastest = speed >= maximum_filter1d(speed, 2 * reach + 1) - rounding_error
    peaks = np.flatnonzero(fastest[1:-1] & (np.diff(speed)[:-1] > rounding_error)) + 1
    peaks = peaks[np.diff(peaks, prepend=-np.inf) > reach]
    # The top of a parabola places a peak between samples, alike at any rate.
    rise, fall = speed[peaks] - speed[peaks - 1], (speed[peaks] - speed[peaks + 1]).clip(0)
    places = peaks + edge + (rise - fall) / (rise + fall) / 2

    time = samples * period if np.isnan(recording.time).any() else recording.time
    marks = np.zeros(len(places), _MARK)
    elapsed = np.interp(places - 0.5, samples, time - time[0])
    marks["ms"] = (_TICKS * elapsed).round().clip(0, np.iinfo(np.uint32).max)
    marks["sample"] = (_TICKS * places).round()
    settled = places + _SETTLING_MS / period
    bends = np.hstack([_bends(sums, settled, max(1, ms / period), n) for ms, n in _BENDS])
    axes = np.stack([bends.real, bends.imag], axis=1)
    signs = np.stack([axes > rounding_error, axes < -rounding_error], axis=2)
    marks["signs"] = np.packbits(signs, axis=-1, bitorder="little").view("<u4")[..., 0]
    return marks


def _in_usual_steps(values: Floats) -> Floats:
    """Measure an axis in its usual step, so that the axes may be scaled apart."""
    steps = np.abs(np.diff(values))
    moving = steps[steps > 0]
    return values / np.median(moving) if len(moving) else values


def _bends(
    sums: NDArray[np.complex128], starts: Floats, width: float, n_bends: int
) -> NDArray[np.complex128]:
    """Give the second differences of the means of `width` samples; 0 in a saccade or a loss."""
    bounds = starts[:, None] + width * np.arange(n_bends + 3)
    steps = np.diff(np.interp(bounds, np.arange(len(sums)), sums), 2)
    sizes = np.abs(steps)
    unfit = (sizes > _FAST * np.sort(sizes)[:, [n_bends // 2]]) | (bounds[:, 2:] >= len(sums))
    return np.where(unfit[:, 1:] | unfit[:, :-1], 0, np.diff(steps))
