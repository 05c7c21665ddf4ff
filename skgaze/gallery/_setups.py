"""What gaze shows of its set-up: the tracker, the geometry, the export and the task."""

import math
from functools import cache, partial
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.constants import golden_ratio

from .._warnings import silenced
from ..containers import Recording, Recordings, Trials, degrees_per_unit
from ..models.network import N_LEARNED, PIECE_S, pieces_of, summed_vectors
from ..preprocessing import ASSUMED_RATE
from ._embedders import Embedded, Floats, embed, shipped_network

# A set-up is a row of the features that `_weighed_setup` measures, three that need the shipped
# network, and the signature: where that network's vector lies along the axes in which simulated
# set-ups differ most against people. Stored galleries hold such rows, so their meaning must stay.
RATE, NOISE, ROUGHNESS, DRIFT, MOVEMENT, LOSS, REPEATS = range(7)
HEADINGS, (AXIS_LAG, SKEW, JERK, N_PLAIN) = range(7, 11), range(11, 15)
UNFAMILIARITY, TWIN_DISTANCE, SIGNAL_ODDS, N_FEATURES = range(N_PLAIN, N_PLAIN + 4)
N_AXES, AXES_FILE, SIGNAL_ODDS_FILE = 24, "setup-axes-1.npy", "signal-odds.npy"
UNKNOWN = np.full(N_FEATURES + N_AXES, np.nan)

_FEWEST_PLACES, _MOST_PLACES = 16, 4096
_LAG_MS = 50
_BEND_PER_NOISE = 2.88  # The median length of white noise's second difference, on two axes.
_FINEST = 1e-4
_PIECES_FOR_TWINS, _TWINS_GAIN, _TWINS_PACE, _LEAST_TWIN_DISTANCE = 8, 1.25, 1.15, 0.003
_MOST_TO_LINK = 2000
_MEDIAN_SQUARE = 0.455  # Of a standard normal.


def setups_of(trials: Trials, network: Embedded | None) -> tuple[Floats, Floats]:
    """Give each trial's set-up, with NaN for what is unknown, and the seconds that it rests on."""
    found = np.concatenate(trials.recordings.map_chunks(_weighed_setups))
    totals = np.asarray(trials.membership.total(found), float)
    seconds = totals[:, -1]
    features = totals[:, :-1] / np.where(seconds > 0, seconds, np.nan)[:, None]
    return with_signatures(features, network), seconds


def _weighed_setups(recordings: Recordings) -> Floats:
    if degrees_per_unit(recordings.unit, recordings.screen) is not None:
        recordings = recordings.to_unit("deg")
    return np.array([_weighed_setup(recording) for recording in recordings])


def _weighed_setup(recording: Recording) -> Floats:
    """Measure runs of samples over 50 ms. Give the features and a 1, times the seconds.

    The first five are logarithms. Then come the ``log1p`` of the losses in a second, the root of
    the share of repeated samples on the axis that has more, and the second and fourth harmonics of
    the saccades' headings, which any turn or shear moves. The last three are their `_dynamics`.
    """
    rate = ASSUMED_RATE if math.isnan(recording.sampling_rate) else recording.sampling_rate
    path, lag = recording.positions @ [1, 1j], max(round(rate * _LAG_MS / 1000), 2)
    stride = len(path) // _MOST_PLACES | 1
    places = np.arange(0, len(path) - lag - stride + 1, stride)
    # Regular strides could fall in step with samples that a logger repeats.
    places += (np.arange(len(places)) * golden_ratio % 1 * stride).astype(int)
    quarter = max(lag // 4, 1)
    runs = path[np.add.outer((1, 2, quarter, 2 * quarter, lag), places)] - path[places]
    steps, doubles, quarters, halves, moves = runs[:, ~np.isnan(runs).any(axis=0)]
    if len(moves) < _FEWEST_PLACES:
        return np.zeros(N_PLAIN + 1)
    lengths = np.hypot(np.abs([steps, doubles - 2 * steps, moves]), _FINEST)
    ordered = np.sort(lengths)
    (step, bend, move), large = ordered[:, len(moves) // 2], ordered[2, int(0.97 * len(moves))]
    logarithms = np.log([rate, bend / _BEND_PER_NOISE, bend / step, move / step, large])
    is_lost = np.isnan(path)
    losses = np.count_nonzero(is_lost[1:] > is_lost[:-1]) * rate / len(path)
    weights, doubled = np.minimum(lengths[2] / large, 1) ** 2, (moves / lengths[2]) ** 2
    harmonics = np.array([doubled, doubled**2]) @ weights / weights.sum()
    repeats = np.mean([steps.real == 0, steps.imag == 0], axis=1).max()
    marks = np.log1p(losses), np.sqrt(repeats), *harmonics.real, *harmonics.imag
    dynamics = _dynamics(steps, doubles - steps, quarters, halves - quarters, weights, large)
    seconds = len(path) / rate * len(moves) / len(places)
    return np.array([*logarithms, *marks, *dynamics, 1]) * seconds


def _dynamics(
    step: Any, next_step: Any, quarter: Any, next_quarter: Any, weights: Floats, large: float
) -> tuple[Any, Any, float]:
    """Measure what a filter, a delay or samples out of order do to the course of a saccade.

    Give how much more x leads y than y leads x, the skew of the changes in speed, and the logarithm
    of how much a step differs from the last in a saccade.
    """

    def size(moves: Any) -> Floats:
        return np.hypot(np.abs(moves), _FINEST).clip(max=large / 2)  # A spike counts as a saccade.

    x_first = size(quarter.real) @ size(next_quarter.imag)
    y_first = size(quarter.imag) @ size(next_quarter.real)
    cubes = (size(next_quarter) - size(quarter)) ** 3
    jerk = weights @ size(next_step - step) / (weights @ (size(step) + size(next_step)))
    lag, skew = (x_first - y_first) / (x_first + y_first), cubes.sum() / (np.abs(cubes).sum() or 1)
    return lag, skew, math.log(jerk)


def with_signatures(plain: Floats, network: Embedded | None) -> Floats:
    """Complete set-ups from the shipped network's vectors, where there are any.

    The unfamiliarity is the squared length of a vector outside what the network has learned. The
    log odds that it is of noise, or of a column such as the pupil's, are each linear in it, and the
    higher count.
    """
    setups = np.tile(UNKNOWN, (len(plain), 1))
    setups[:, : plain.shape[1]] = plain
    if network is not None:
        known = (network.evidence > 0) & ~np.isnan(plain[:, RATE])
        vectors, odds = network.vectors[known], _shipped(SIGNAL_ODDS_FILE)
        setups[known, UNFAMILIARITY] = np.log((vectors[:, N_LEARNED:] ** 2).sum(axis=1))
        setups[known, SIGNAL_ODDS] = (odds[0] + vectors @ odds[1:]).max(axis=1)
        setups[known, N_FEATURES:] = vectors @ _shipped(AXES_FILE)
    return setups


def has_signature(setups: Floats) -> NDArray[np.bool_]:
    """Tell which set-ups the shipped network has seen."""
    return ~np.isnan(setups[:, N_FEATURES])


def shows_more(setups: Floats, others: Floats) -> NDArray[np.bool_]:
    """Tell which set-ups have features in which the others cannot vouch for them.

    Version 0.2 measured only five, in which swapped axes look like any others.
    """
    return np.any((~np.isnan(setups) & np.isnan(others))[:, :N_PLAIN], axis=1)


def tracked_share(gaze: Recordings) -> float:
    """Give how much of its piece is tracked around the average sample. Absences do not count."""
    pieces = (np.isfinite(path) for recording in gaze for path in pieces_of(recording))
    counts, sizes = np.array([(seen.sum(), seen.size) for seen in pieces]).T
    return float((counts**2 / sizes).sum() / counts.sum())


def twin_distance(gaze: Recordings) -> float:
    """Measure from one person's gaze how far apart the shipped network sees people on its set-up.

    Three made-up strangers replay some pieces of it: one mirrored across its main direction, one
    with larger movements and a slower one. Give the mean logarithm of their squared distances.
    """
    # The distance varies with the stimulus, so the pieces are spread over most of the gaze.
    seconds = (gaze.n_samples / np.nan_to_num(gaze.sampling_rates, nan=ASSUMED_RATE)).sum()
    stride = max(int(seconds / (1.5 * _PIECES_FOR_TWINS * PIECE_S)), 1)
    sums = np.sum(gaze.map_chunks(partial(_summed_twins, stride=stride)), axis=0)
    if not sums.any():
        return math.nan
    vectors = sums[:, :-1] / sums[:, -1:].clip(1e-9)
    distances = ((vectors[1:] - vectors[0]) ** 2).sum(axis=1)
    return float(np.log(distances + _LEAST_TWIN_DISTANCE).mean())


def _summed_twins(gaze: Recordings, stride: int) -> Floats:
    """Give the `summed_vectors` of some pieces as they are, and as each twin replays them."""
    weights = shipped_network().transformer_.weights_
    pieces = (path for recording in gaze for path in pieces_of(recording))
    # Broken pieces count too, since loss draws people together.
    tracked = (path for path in pieces if np.isfinite(path).any())
    if not (paths := list(islice(tracked, 0, stride * _PIECES_FOR_TWINS, stride))):
        return np.array([summed_vectors([], weights)] * 4)
    moves = np.concatenate([np.diff(path[::25], axis=0) for path in paths])
    mirror = np.ones(2, np.float32)
    mirror[np.nansum(moves.clip(-8, 8) ** 2, axis=0).argmin()] = -1
    versions = [
        paths,
        [path * mirror for path in paths],
        [path * _TWINS_GAIN for path in paths],
        [_slowed(path) for path in paths],
    ]
    return np.array([summed_vectors(version, weights) for version in versions])


def _slowed(path: NDArray[np.float32]) -> NDArray[np.float32]:
    places = np.arange(0, len(path) - 1, 1 / _TWINS_PACE)
    axes = [np.interp(places, np.arange(len(path)), axis) for axis in path.T]
    return np.column_stack(axes).astype(np.float32)


def network_vectors(trials: Trials) -> Embedded | None:
    """Embed with the shipped network, if the gaze can be had in degrees."""
    if degrees_per_unit(trials.recordings.unit, trials.recordings.screen) is None:
        return None
    with silenced():
        return embed(shipped_network(), trials)


@cache
def _shipped(name: str) -> Floats:
    with (resources.files(__package__) / name).open("rb") as file:
        return np.load(file).astype(float)


def pooled_setup(setups: Floats, seconds: Floats) -> Floats:
    """Pool what is known of some set-ups."""
    weights = seconds @ ~np.isnan(setups)
    return seconds @ np.nan_to_num(setups) / np.where(weights > 0, weights, np.nan)


class Units(NamedTuple):
    """The constants by which set-ups are compared. `SiteScorer` says what each means."""

    scales: Floats
    measuring_s: float
    widest_spread: float

    def noise(self, seconds: Floats) -> Floats:
        """Give how much more a set-up varies for being measured from so little gaze."""
        return 1 + self.measuring_s / np.maximum(seconds, 1)


class Spread(NamedTuple):
    """How the set-ups of some people lie about their median, feature by feature.

    A deviation is a squared distance from it, in their own spread. The mean one is the offset,
    which is near 1 for most people. The largest is the outlier, which an offset averages away.
    """

    centre: Floats
    widths: Floats  # Without the error of measuring.
    units: Units
    usual_noise: float = 1
    size: float = math.inf

    @classmethod
    def of(cls, setups: Floats, seconds: Floats, units: Units) -> Self:
        """Measure the spread by medians, which a few from another set-up hardly move."""
        centre, noise = _median(setups), float(np.median(units.noise(seconds)))
        variances = _median(((setups - centre) / units.scales) ** 2) / noise / _MEDIAN_SQUARE
        # A site that mixes set-ups cannot widen its spread far, nor can a uniform one narrow it.
        variances = variances.clip(units.widest_spread**-2, units.widest_spread**2)
        few = 1 / (~np.isnan(setups)).sum(axis=0).clip(1)
        few[RATE] = 0  # Few people show little of a spread, but a rate is set and does not vary.
        variances += (1 - variances) * few
        return cls(centre, units.scales * np.sqrt(variances), units, noise, len(setups))

    def deviations(self, setups: Floats, seconds: Floats) -> Floats:
        """Give each set-up's deviations; NaN where a feature is unknown."""
        return ((setups - self.centre) / self.widths) ** 2 / self._noise(seconds)[:, None]

    def offsets(self, setups: Floats, seconds: Floats, *, own: bool = False) -> Floats:
        """Give the offsets; 0 where unknown."""
        found = self.deviations(setups, seconds)
        means = np.nansum(found, axis=1) / (~np.isnan(found)).sum(axis=1).clip(1)
        return means / self._bias(own=own)

    def shared_offsets(
        self, asked: Floats, members: Floats, seconds: Floats, features: Any = slice(None)
    ) -> Floats:
        """Give the offset that each asked set-up shares with each member's, or may share unseen.

        This is the deviations' root mean square, so that one in a single feature still counts.
        What is shared errs no more than the better measured side, so give each pair's most seconds.
        """
        theirs, own = (((s - self.centre) / self.widths)[:, features] for s in (asked, members))
        counts, own = (~np.isnan(own)).sum(axis=1).clip(1), np.nan_to_num(own)
        squares = sum(
            (np.fmin(np.outer(probes, np.sign(templates)), np.abs(templates)).clip(0) ** 2) ** 2
            for probes, templates in zip(theirs.T, own.T, strict=True)
        )
        return np.sqrt(squares / counts) / self._noise(seconds) / self._bias(own=True)

    def _noise(self, seconds: Floats) -> Floats:
        return np.maximum(self.units.noise(seconds), self.usual_noise)

    def _bias(self, *, own: bool) -> float:
        """Give the factor on an offset from a centre that errs towards its own people."""
        return max(1 + (-1 if own else 1) / self.size, 0.5)


def _median(rows: Floats) -> Floats:
    """Do as ``nanmedian`` does, but without a warning for a column of which nothing is known."""
    counts = (~np.isnan(rows)).sum(axis=0)
    middle = np.array([(counts - 1) // 2, counts // 2])
    return np.take_along_axis(np.sort(rows, axis=0), middle, axis=0).mean(axis=0)


def linked(setups: Floats, seconds: Floats, units: Units, gap: float) -> NDArray[np.intp]:
    """Group known set-ups whose mean squared difference is, on average, below the gap."""
    if len(setups) < 2:
        return np.zeros(len(setups), np.intp)
    width = int((~np.isnan(setups)).any(axis=0).sum())
    # Without a signature, the few features differ more by chance.
    radius = math.sqrt(gap * math.sqrt(width * len(UNKNOWN)) * np.median(units.noise(seconds)))
    points = np.nan_to_num((setups - _median(setups)) / units.scales)
    if np.linalg.norm(np.ptp(points, axis=0)) <= radius:
        return np.zeros(len(points), np.intp)
    from scipy.cluster import hierarchy, vq

    # Linking takes the square of the number in memory, so the rest join their nearest.
    some = points[:: 1 + len(points) // _MOST_TO_LINK]
    groups = hierarchy.fcluster(hierarchy.average(some), radius, "distance")
    return groups[vq.vq(points, some)[0]].astype(np.intp)
