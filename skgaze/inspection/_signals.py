"""Signals that only pose as gaze: loss written as a position, noise, waves and random walks."""

import math

import numpy as np
from numpy.typing import NDArray

from .._text import counted
from .._warnings import warn
from ..containers import Recording, Recordings, Trials
from ..preprocessing import ASSUMED_RATE

Floats = NDArray[np.float64]

_LAG_MS = 50
# In any Gaussian noise or walk, the 98th percentile of the moves is 3.7 times their 25th.
_LEAST_JUMP = 4.5
_LEAST_MEMORY = 3.5  # One walk in two hundred shows as much by chance.
_FEWEST_MOVES, _FEWEST_MOVES_OF_A_WALK = 60, 280  # About 3 and 14 seconds.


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
    rate = np.nan_to_num(recording.sampling_rate, nan=ASSUMED_RATE)
    size = max(round(rate * _LAG_MS / 1000), 1)
    positions = recording.positions
    # Medians, since a spike is no jump.
    places = np.median(positions[: len(positions) // size * size].reshape(-1, size, 2), axis=1)
    moves = np.hypot(*(places[2:] - places[:-2]).T)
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
