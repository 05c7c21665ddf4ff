"""Say what seems wrong with gaze that fails, or whose set-up is not its site's."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..containers import Membership, Recordings, Trials, degrees_per_unit
from ..preprocessing import ASSUMED_RATE
from ._embedders import Floats
from ._setups import (
    AXIS_LAG,
    HEADINGS,
    JERK,
    LOSS,
    MOVEMENT,
    NOISE,
    RATE,
    REPEATS,
    SKEW,
    Spread,
    network_vectors,
    setups_of,
)

_STARTS_TO_TRY, _SECONDS_TO_SCORE = 5, 120
MOST_LEFT_BY_A_CORRECTION = 0.61  # From scripts/fit_constants.py.

# What an export can get wrong, and the matrix that puts it right.
_MISTAKES = {
    "the y axis looks reversed": [[1, 0], [0, -1]],
    "the x axis looks mirrored": [[-1, 0], [0, 1]],
    "both axes look reversed": [[-1, 0], [0, -1]],
    "the x and y axes look swapped": [[0, 1], [1, 0]],
}


def likely_mistake(gaze: Recordings, usual: Spread, most_s: float = 30) -> str | None:
    """Say what an export seems to have got wrong in this gaze, if anything."""
    words, left = best_correction(gaze, usual, most_s)
    return words if left < MOST_LEFT_BY_A_CORRECTION else None


def best_correction(gaze: Recordings, usual: Spread, most_s: float) -> tuple[str | None, float]:
    """Undo each mistake in turn. Name the best try, and give the share of the offset it leaves."""
    if (start := _start_of(gaze, most_s)) is None:
        return None, 1
    given = _measured(_transformed(start, [np.eye(2)]))
    if has_frozen_axis(given[0][0]):
        return frozen_axis(start), 0
    tries: dict[str, Any] = dict(_MISTAKES)
    if abs(math.log(gain := np.exp(given[0][0, MOVEMENT] - usual.centre[MOVEMENT]))) > 0.4:
        words = f"the angles look {gain:.2g} times as large (a wrong unit, screen size or distance)"
        tries[words] = np.eye(2) / gain
    offsets = usual.offsets(*_measured(_transformed(start, tries.values())))
    return list(tries)[offsets.argmin()], offsets.min() / (usual.offsets(*given).item() or np.nan)


def mistake_behind_a_failure(
    gaze: Recordings, scores_of: Callable[[Trials], Floats], threshold: float
) -> str | None:
    """Say which mistake must be undone for a probe to reach a threshold, if any.

    Where people look in all directions alike, a reversed axis shows in no set-up, but in this.
    """
    if (start := _start_of(gaze, _SECONDS_TO_SCORE)) is None:
        return None
    scores = scores_of(_transformed(start, _MISTAKES.values(), gaze.unit))
    return list(_MISTAKES)[scores.argmax()] if scores.max() >= threshold else None


def _start_of(gaze: Recordings, most_s: float) -> Recordings | None:
    """Cut about so many seconds from the recordings' starts, if they can be had in degrees."""
    if degrees_per_unit(gaze.unit, gaze.screen) is None:
        return None
    rate = np.nan_to_num(gaze.sampling_rates, nan=ASSUMED_RATE)
    seconds = np.minimum(gaze.n_samples / rate, most_s / min(len(gaze), _STARTS_TO_TRY))
    rows = np.flatnonzero(np.cumsum(seconds) - seconds / 2 < most_s)
    sizes = (seconds * rate).round().astype(np.intp)
    start = gaze.cut(rows, 0 * rows, sizes[rows]).load().to_unit("deg")
    return None if np.isnan(start.positions).all() else start


def _transformed(gaze: Recordings, matrices: Iterable[Any], unit: str = "deg") -> Trials:
    """Make one trial, in this unit, for each matrix on the angles."""
    versions = Recordings.concat(gaze.replace(positions=gaze.positions @ m) for m in matrices)
    rows = np.arange(len(versions) + 1)
    return Trials(versions.to_unit(unit), Membership(rows[:: len(gaze)], rows[:-1]))


def _measured(trials: Trials) -> tuple[Floats, Floats]:
    return setups_of(trials, network_vectors(trials))


def has_frozen_axis(setup: Floats) -> bool:
    """Tell whether every sample repeats the last on one axis."""
    return math.isclose(setup[REPEATS], 1)


def frozen_axis(gaze: Recordings) -> str:
    """Say which axis that is."""
    moves = np.abs(np.diff(gaze.positions, axis=0)) > 0
    return f"the {'xy'[moves.sum(axis=0).argmin()]} position never changes"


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
        f"{usual.centre[REPEATS] ** 2:.0%} (rounded or clipped positions)",
        AXIS_LAG: f"{'y' if setup[AXIS_LAG] > usual.centre[AXIS_LAG] else 'x'} lags the other axis",
    }
    words |= dict.fromkeys(HEADINGS, "the saccades head otherwise (another task, or turned axes)")
    words |= dict.fromkeys([SKEW, JERK], "the saccades run otherwise (a filter, or a wrong order)")
    # Half a logarithm is plain to see, as are four times the usual differences between people.
    is_plain = np.abs(setup - usual.centre) > np.minimum(4 * usual.units.scales, 0.5)
    plain = dict.fromkeys(text for place, text in words.items() if is_plain[place])
    return "; ".join(plain) or "the gaze moves otherwise, as with another tracker or task"
