"""What gaze shows of its set-up: the tracker, the geometry, the export and the task."""

import math
from functools import cache, partial
from importlib import resources
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel
from .._text import counted
from .._warnings import silenced, warn
from ..containers import Membership, Recording, Recordings, Trials, degrees_per_unit
from ..models.network import N_LEARNED, PIECE_S, pieces_of, summed_vectors
from ._embedders import Embedded, Floats, embed, shipped_network

# A set-up is a row of seven natural logarithms, the six `marks_of_export`, and the signature: where
# the shipped network's vector lies along the axes in which simulated set-ups differ most against
# people. Stored galleries hold such rows, so their meaning must not change.
RATE, NOISE, ROUGHNESS, DRIFT, MOVEMENT, UNFAMILIARITY, TWIN_DISTANCE = range(7)
LOSS, REPEATS, HEADINGS = 7, 8, range(9, N_FEATURES := 13)
MARKS = slice(LOSS, N_FEATURES)
N_PLAIN = UNFAMILIARITY  # The features before it need no network.
OF_ENROLMENTS = slice(TWIN_DISTANCE, N_FEATURES)  # These are too slow to measure on every probe.
N_AXES, AXES_FILE = 24, "setup-axes-1.npy"
UNKNOWN = np.full(N_FEATURES + N_AXES, np.nan)

_MOST_PLACES = 768  # Their medians are good to a few percent.
_FEWEST_PLACES = 16
_LAG_MS = 50
_BEND_PER_NOISE = 2.88  # The median length of white noise's second difference, on two axes.
_FINEST = 1e-4
_SECONDS_TO_TRY = 30
_PIECES_FOR_TWINS, _TWINS_GAIN, _TWINS_PACE, _LEAST_TWIN_DISTANCE = 8, 1.25, 1.15, 0.003
_MOST_TO_LINK = 2000
_WIDEST_USUAL = 1.7  # Times the median offset. A few alike beyond it would hide each other.
_MEDIAN_SQUARE = 0.455  # Of a standard normal.
_WIDEST_SPREAD = 3  # Times the usual one, and its reciprocal the narrowest.
_PRIOR_SIZE, _PRIOR_SHAPE = 3, N_AXES / 2  # For how many people the usual spread counts.
# In any Gaussian noise or walk, the 98th percentile of the moves is 3.7 times their 25th.
_LEAST_JUMP = 4.5
_LEAST_MEMORY = 3.5  # One walk in two hundred shows as much by chance.
_FEWEST_MOVES, _FEWEST_MOVES_OF_A_WALK = 60, 280  # About 3 and 14 seconds.

FROZEN = ("the x position never changes", "the y position never changes")
# What an export can get wrong, and the matrix that puts it right.
_MISTAKES = {
    "the y axis looks reversed": [[1, 0], [0, -1]],
    "the x axis looks mirrored": [[-1, 0], [0, 1]],
    "both axes look reversed": [[-1, 0], [0, -1]],
    "the x and y axes look swapped": [[0, 1], [1, 0]],
}


def setups_of(trials: Trials, network: Embedded | None) -> tuple[Floats, Floats]:
    """Give each trial's set-up, with NaN for what is unknown, and the seconds that it rests on."""
    found = np.concatenate(trials.recordings.map_chunks(_weighed_setups))
    totals = np.asarray(trials.membership.total(found), float)
    seconds = totals[:, -1]
    features = totals[:, :-1] / np.where(seconds > 0, seconds, np.nan)[:, None]
    return with_signatures(features, network), seconds


def with_signatures(plain: Floats, network: Embedded | None) -> Floats:
    """Complete set-ups from the shipped network's vectors, where there are any.

    The unfamiliarity is the squared length of a vector outside what the network has learned.
    """
    setups = np.tile(UNKNOWN, (len(plain), 1))
    setups[:, :N_PLAIN] = plain
    if network is not None:
        known = (network.evidence > 0) & ~np.isnan(plain[:, RATE])
        setups[known, UNFAMILIARITY] = np.log((network.vectors[known, N_LEARNED:] ** 2).sum(axis=1))
        setups[known, N_FEATURES:] = network.vectors[known] @ _axes()
    return setups


def marks_of_export(gaze: Recordings) -> Floats:
    """Measure what an export or its geometry changes in one person's gaze, and the person hardly.

    These are the ``log1p`` of the losses in a second, the root of the share of repeated samples,
    and the second and fourth harmonics of the saccades' headings, which any turn or shear moves.
    """
    *sums, seconds = np.concatenate(gaze.map_chunks(_weighed_marks)).sum(axis=0)
    return np.divide(sums, seconds or np.nan)


def _weighed_marks(recordings: Recordings) -> Floats:
    if degrees_per_unit(recordings.unit, recordings.screen) is not None:
        recordings = recordings.to_unit("deg")
    found = np.zeros((len(recordings), MARKS.stop - MARKS.start + 1))
    for marks, recording in zip(found, recordings, strict=True):
        rate, path = np.nan_to_num(recording.sampling_rate, nan=250), recording.positions @ [1, 1j]
        lag = max(round(rate * _LAG_MS / 1000), 2)
        moves, steps = path[lag:] - path[:-lag], np.diff(path)
        if len(moves := moves[~np.isnan(moves)]) < _FEWEST_PLACES or np.isnan(steps).all():
            continue
        lengths = np.abs(moves) + _FINEST
        weights = np.minimum(lengths / np.quantile(lengths, 0.97), 1) ** 2
        doubled = (moves / lengths) ** 2
        harmonics = np.array([doubled, doubled**2]) @ weights / weights.sum()
        seconds, is_lost = len(moves) / rate, np.isnan(path)
        losses = np.log1p((is_lost[1:] & ~is_lost[:-1]).sum() * rate / len(path))
        repeats = np.sqrt((steps == 0).sum() / (~np.isnan(steps)).sum())
        marks[:] = np.r_[losses, repeats, harmonics.real, harmonics.imag, 1] * seconds
    return found


def twin_distance(gaze: Recordings) -> float:
    """Measure from one person's gaze how far apart the shipped network sees people on its set-up.

    Three made-up strangers replay some pieces of it: one mirrored across its main direction, one
    with larger movements and a slower one. Give the mean logarithm of their squared distances.
    """
    # The distance varies with the stimulus, so the pieces are spread over most of the gaze.
    seconds = (gaze.n_samples / np.nan_to_num(gaze.sampling_rates, nan=250)).sum()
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
    tracked = (path for path in pieces if np.isfinite(path).sum() > path.size / 2)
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
def _axes() -> Floats:
    with (resources.files(__package__) / AXES_FILE).open("rb") as file:
        return np.load(file).astype(float)


def _weighed_setups(recordings: Recordings) -> Floats:
    screen, unit = recordings.screen, recordings.unit
    in_degrees = screen is not None and degrees_per_unit(unit, screen) is not None
    rates, found = np.nan_to_num(recordings.sampling_rates, nan=250), []
    for start, size, rate in zip(recordings.offsets, recordings.n_samples, rates, strict=False):
        lag = max(round(rate * _LAG_MS / 1000), 2)
        # An odd stride, since a tracker may repeat every other sample.
        places = np.arange(start, start + size - lag, size // _MOST_PLACES | 1)
        points = recordings.positions.take((places[:, None] + (0, 1, 2, lag)).ravel(), axis=0)
        if screen is not None and in_degrees:
            points = screen.convert(points, unit, "deg")
        found.append(_weighed_setup(points.reshape(-1, 4, 2), rate, size / rate))
    return np.array(found)


@kernel
def _weighed_setup(points: Floats, rate: float, seconds: float) -> Floats:
    """Measure runs of three samples and one 50 ms on. Give the set-up times its seconds."""
    lengths, count = np.empty((3, len(points))), 0
    for run in points:
        x, y = run[1, 0] - run[0, 0], run[1, 1] - run[0, 1]
        lengths[0, count] = x**2 + y**2
        lengths[1, count] = (run[2, 0] - run[1, 0] - x) ** 2 + (run[2, 1] - run[1, 1] - y) ** 2
        lengths[2, count] = (run[3, 0] - run[0, 0]) ** 2 + (run[3, 1] - run[0, 1]) ** 2
        count += not np.isnan(lengths[1, count] + lengths[2, count])
    found = np.zeros(N_PLAIN + 1)
    if count >= _FEWEST_PLACES:
        step, bend = _log_length(lengths[0, :count], 0.5), _log_length(lengths[1, :count], 0.5)
        found[RATE], found[NOISE] = math.log(rate), bend - math.log(_BEND_PER_NOISE)
        found[ROUGHNESS], found[DRIFT] = bend - step, _log_length(lengths[2, :count], 0.5) - step
        found[MOVEMENT], found[-1] = _log_length(lengths[2, :count], 0.97), 1
    return found * (seconds * count / max(len(points), 1))


@kernel
def _log_length(squares: Floats, quantile: float) -> float:
    """Select a quantile in place, by Hoare's method, which compiles far sooner than NumPy's."""
    wanted, low, high = int(quantile * (len(squares) - 1) + 0.5), 0, len(squares) - 1
    while low < high:
        pivot, left, right = squares[wanted], low, high
        while left <= right:
            while squares[left] < pivot:
                left += 1
            while squares[right] > pivot:
                right -= 1
            if left <= right:
                squares[left], squares[right] = squares[right], squares[left]
                left, right = left + 1, right - 1
        low, high = left if right < wanted else low, right if wanted < left else high
    return math.log(squares[wanted] + _FINEST**2) / 2


def pooled_setup(setups: Floats, seconds: Floats) -> Floats:
    """Pool what is known of some set-ups."""
    weights = seconds @ ~np.isnan(setups)
    return seconds @ np.nan_to_num(setups) / np.where(weights > 0, weights, np.nan)


class Units(NamedTuple):
    """The constants by which set-ups are compared. `SiteScorer` says what each means."""

    scales: Floats
    measuring_s: float

    def points(self, setups: Floats) -> Floats:
        """Scale set-ups, and put what is unknown of one at the mean of the others."""
        usual = np.nan_to_num(pooled_setup(setups, np.ones(len(setups))))
        return np.where(np.isnan(setups), usual, setups) / self.scales

    def noise(self, seconds: Floats) -> Floats:
        """Give how much more a set-up varies for being measured from so little gaze."""
        return 1 + self.measuring_s / np.maximum(seconds, 1)


class Spread:
    """How the set-ups of one site's people lie about their centre.

    An offset is the mean squared Mahalanobis distance from it, so 1 to 2 for most of them. Their
    covariance is drawn towards a sphere, and those who lie far out do not shape it. An outlier is
    the largest squared deviation in a single feature, which an offset would average away.
    """

    def __init__(self, setups: Floats, seconds: Floats, units: Units) -> None:
        self.units, self._usual_noise = units, float(np.median(units.noise(seconds)))
        points = units.points(setups)
        self._median = np.median(points, axis=0)
        squares = (points - self._median) ** 2
        # A site that mixes set-ups cannot widen this spread far, nor can a uniform one narrow it.
        variances = np.median(squares[:, :N_FEATURES], axis=0) / self._usual_noise / _MEDIAN_SQUARE
        variances = variances.clip(1 / _WIDEST_SPREAD**2, _WIDEST_SPREAD**2)
        variances = (variances + (1 - variances) / len(points)) * self._usual_noise
        self._deviations = (points - self._median)[:, :N_FEATURES]
        self._weights = 1 / variances / self._excess_noise(seconds)[:, None]
        self.outliers = (self._weights * self._deviations**2).max(axis=1)
        distances = squares.sum(axis=1)
        core = distances <= np.quantile(distances, 0.6, method="higher")
        self._fit(setups, seconds, points, core)
        usual = self.own_offsets < _WIDEST_USUAL * np.median(self.own_offsets)
        self._fit(setups, seconds, points, core | usual)

    def _fit(
        self, setups: Floats, seconds: Floats, points: Floats, kept: NDArray[np.bool_]
    ) -> None:
        count = int(kept.sum())
        self.centre = pooled_setup(setups[kept], np.sign(seconds[kept]))
        self._known = ~np.isnan(self.centre)
        self._known[MARKS] = False  # Probes have none.
        gaps = (points - points[kept].mean(axis=0))[:, self._known]
        scatter, width = gaps[kept].T @ gaps[kept], max(gaps.shape[1], 1)
        # The sphere's size is itself learned from the site, sooner than its shape.
        size = (np.trace(scatter) / width + _PRIOR_SIZE * self._usual_noise) / (
            count - 1 + _PRIOR_SIZE
        )
        inverse = np.linalg.inv(scatter + _PRIOR_SHAPE * size * np.eye(len(scatter)))
        freedom = count - 1 + _PRIOR_SHAPE
        self._precision = inverse * freedom / (1 + 1 / count)
        squares = np.einsum("ij,ij->i", gaps @ inverse, gaps)
        # For those who shaped the spread, as if they had not (Sherman and Morrison, 1950).
        pull = squares * count / max(count - 1, 1)
        left_out = (freedom - 1) * pull / (1 - pull * kept)
        found = np.where(kept, left_out, squares * freedom / (1 + 1 / count))
        self.own_offsets = found / width / self._excess_noise(seconds)

    def offsets(self, setups: Floats, seconds: Floats) -> Floats:
        """Give the offsets of other gaze; 0 where its set-up is unknown."""
        gaps = ((setups - self.centre) / self.units.scales)[:, self._known]
        known, gaps = (~np.isnan(gaps)).sum(axis=1), np.nan_to_num(gaps)
        squares = np.einsum("ij,ij->i", gaps @ self._precision, gaps)
        return squares / known.clip(1) / self._excess_noise(seconds)

    def shared_outliers(self, setups: Floats) -> Floats:
        """Give each member's outlier as far as each probe shares it, or may share it unseen."""
        asked = (setups / self.units.scales - self._median)[:, :N_FEATURES]
        unseen = np.isnan(asked).all(axis=0)
        alone = (self._weights * self._deviations**2)[:, unseen].max(axis=1, initial=0)
        found = np.broadcast_to(alone, (len(setups), len(alone)))
        for feature in np.flatnonzero(~unseen):
            own, weights = self._deviations[:, feature], self._weights[:, feature]
            found = np.maximum(found, np.fmin(np.outer(asked[:, feature], own), own**2) * weights)
        return found

    def _excess_noise(self, seconds: Floats) -> Floats:
        return np.maximum(self.units.noise(seconds) / self._usual_noise, 1)


def linked(setups: Floats, seconds: Floats, units: Units, gap: float) -> NDArray[np.intp]:
    """Group known set-ups whose mean squared difference is, on average, below the gap."""
    if len(setups) < 2:
        return np.zeros(len(setups), np.intp)
    width = int((~np.isnan(setups)).any(axis=0).sum())
    # Without a signature, the few features differ more by chance.
    radius = math.sqrt(gap * math.sqrt(width * len(UNKNOWN)) * np.median(units.noise(seconds)))
    points = units.points(setups)
    if np.linalg.norm(np.ptp(points, axis=0)) <= radius:
        return np.zeros(len(points), np.intp)
    from scipy.cluster import hierarchy, vq

    # Linking takes the square of the number in memory, so the rest join their nearest.
    some = points[:: 1 + len(points) // _MOST_TO_LINK]
    groups = hierarchy.fcluster(hierarchy.average(some), radius, "distance")
    return groups[vq.vq(points, some)[0]].astype(np.intp)


def likely_mistake(gaze: Trials, usual: Spread) -> str | None:
    """Try what an export can get wrong on one trial, and say what brings it to the usual set-up."""
    recordings = gaze.compact().recordings
    if degrees_per_unit(recordings.unit, recordings.screen) is None:
        return None
    rate = np.nan_to_num(recordings.sampling_rates, nan=250)
    earlier_s = np.cumsum(recordings.n_samples / rate) - recordings.n_samples / rate
    sizes = np.minimum(recordings.n_samples, (_SECONDS_TO_TRY - earlier_s) * rate).astype(np.intp)
    rows = np.flatnonzero(sizes > 0)
    start = recordings.cut(rows, 0 * rows, sizes[rows]).load().to_unit("deg")
    extents = np.ptp(start.positions[~np.isnan(start.positions[:, 0])], axis=0)
    if not extents.all():
        return FROZEN[extents.argmin()]

    def measured(matrix: Floats) -> tuple[Floats, Floats]:
        changed = start.replace(positions=start.positions @ matrix)
        trial = Trials(changed, Membership(np.array([0, len(rows)]), np.arange(len(rows))))
        return setups_of(trial, network_vectors(trial))

    given = measured(np.eye(2))
    trials = {words: np.array(matrix, float) for words, matrix in _MISTAKES.items()}
    if abs(math.log(gain := np.exp(given[0][0, MOVEMENT] - usual.centre[MOVEMENT]))) > 0.4:
        words = f"the angles look {gain:.2g} times as large (a wrong unit, screen size or distance)"
        trials[words] = np.eye(2) / gain
    offsets = {words: usual.offsets(*measured(matrix)).item() for words, matrix in trials.items()}
    best = min(offsets, key=offsets.__getitem__)
    return best if offsets[best] < usual.offsets(*given).item() * 2 / 3 else None


def differences(setup: Floats, usual: Spread) -> str:
    """Say in what a set-up differs plainly from the usual one."""
    found, other = np.exp(setup), np.exp(usual.centre)
    words = {
        RATE: f"the rate is {found[RATE]:.0f} Hz against {other[RATE]:.0f} Hz",
        NOISE: f"the noise is {found[NOISE]:.2g}° against {other[NOISE]:.2g}°",
        MOVEMENT: f"large steps are {found[MOVEMENT]:.3g}° against {other[MOVEMENT]:.3g}° (another "
        "task, or a wrong unit, screen size or distance)",
        LOSS: f"the eye is lost {found[LOSS] - 1:.2g} times a second against {other[LOSS] - 1:.2g}",
        REPEATS: f"{setup[REPEATS] ** 2:.0%} of the samples repeat the last one against "
        f"{usual.centre[REPEATS] ** 2:.0%} (rounded positions)",
    }
    words |= dict.fromkeys(HEADINGS, "the saccades head otherwise (another task, or turned axes)")
    # Half a logarithm is plain to see, as are four times the usual differences between people.
    is_plain = np.abs(setup - usual.centre) > np.minimum(4 * usual.units.scales, 0.5)
    plain = dict.fromkeys(text for place, text in words.items() if is_plain[place])
    return "; ".join(plain) or "the gaze moves otherwise, as with another tracker or task"


def with_loss_marked(trials: Trials) -> Trials:
    """Take samples at exactly 0, 0 as lost where the gaze leaps there and back, and warn."""
    recordings = trials.recordings
    if not (flawed := np.concatenate(recordings.map_chunks(_write_loss_as_zero))).any():
        return trials
    warn(
        "loss_as_zero",
        f"In {counted(int(flawed.sum()), 'recording')}, loss looks written as 0, 0. Those samples "
        "were taken as lost.",
    )
    return Trials(recordings.apply(_without_zeros, flawed), trials.membership)


def _write_loss_as_zero(recordings: Recordings) -> NDArray[np.bool_]:
    if (recordings.positions[:, 0] != 0).all():
        return np.zeros(len(recordings), bool)
    return np.array([_leaps_to_zero(recording.positions) for recording in recordings])


def _leaps_to_zero(positions: Floats) -> bool:
    at_zero, lengths = ~np.asarray(positions.any(axis=1)), np.hypot(*np.diff(positions, axis=0).T)
    seen = ~np.isnan(lengths)
    leaps = lengths[seen & (at_zero[1:] != at_zero[:-1])]
    others = lengths[seen & ~at_zero[1:] & ~at_zero[:-1] & (lengths > 0)]
    return len(leaps) > 1 and len(others) > 1 and np.median(leaps) > 5 * np.median(others)


def _without_zeros(recordings: Recordings, flawed: NDArray[np.bool_]) -> Recordings:
    lost = flawed.repeat(recordings.n_samples) & ~recordings.positions.any(axis=1)
    return recordings.replace(positions=np.where(lost[:, None], np.nan, recordings.positions))


def moves_like_an_eye(trials: Trials) -> NDArray[np.bool_]:
    """Tell which trials are not mostly noise, a wave or a random walk."""
    seconds = np.concatenate(trials.recordings.map_chunks(_seconds_for_an_eye))
    return np.asarray(trials.membership.total(seconds[:, None]), float)[:, 0] >= 0


def _seconds_for_an_eye(recordings: Recordings) -> Floats:
    return np.array([len(recording) * _verdict(recording) for recording in recordings], float)


def _verdict(recording: Recording) -> int:
    """Give 1 for eye movement, -1 for something else, and 0 where there is too little to tell."""
    size = max(round(np.nan_to_num(recording.sampling_rate, nan=250) * _LAG_MS / 1000), 1)
    positions = recording.positions
    means = positions[: len(positions) // size * size].reshape(-1, size, 2).mean(axis=1)
    moves = np.hypot(*(means[2:] - means[:-2]).T)
    if len(moves := moves[moves > 0]) < _FEWEST_MOVES:
        return 0
    rest, jump = np.quantile(moves, [0.25, 0.98])
    if jump < _LEAST_JUMP * rest:
        return -1
    # A saccade spans samples, noise turns back, and so does gaze. Only a walk forgets every step.
    strides = {1, size, 2 * size, 5 * size, 10 * size}
    if max(_memory(positions[::stride]) for stride in strides) > _LEAST_MEMORY:
        return 1
    return -1 if len(moves) >= _FEWEST_MOVES_OF_A_WALK else 0


def _memory(positions: Floats) -> float:
    """Give how far a step's length or heading follows the last one's, in standard errors."""
    steps = np.diff(positions, axis=0) @ [1, 1j]
    if len(steps := steps[np.abs(steps) > 0]) < 2:
        return 0
    lengths = np.abs(steps)
    headings, is_long = steps / lengths, np.sign(lengths - np.median(lengths))
    follows = (headings[1:] * headings[:-1].conj()).real * math.sqrt(2), is_long[1:] * is_long[:-1]
    return float(np.abs(np.mean(follows, axis=1)).max() * math.sqrt(len(steps)))
