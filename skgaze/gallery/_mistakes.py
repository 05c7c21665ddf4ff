"""Say what seems wrong with gaze whose set-up is not its site's."""

import math

import numpy as np

from ..containers import Membership, Recordings, Trials, degrees_per_unit
from ._embedders import Floats
from ._setups import (
    HEADINGS,
    LOSS,
    MOVEMENT,
    NOISE,
    RATE,
    REPEATS,
    Spread,
    network_vectors,
    setups_of,
)

_STARTS_TO_TRY = 5
MOST_LEFT_BY_A_CORRECTION = 0.56  # From scripts/fit_constants.py.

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
    if degrees_per_unit(gaze.unit, gaze.screen) is None:
        return None, 1
    rate = np.nan_to_num(gaze.sampling_rates, nan=250)
    seconds = np.minimum(gaze.n_samples / rate, most_s / min(len(gaze), _STARTS_TO_TRY))
    rows = np.flatnonzero(np.cumsum(seconds) - seconds / 2 < most_s)
    sizes = (seconds * rate).round().astype(np.intp)
    start = gaze.cut(rows, 0 * rows, sizes[rows]).load().to_unit("deg")
    if not len(seen := start.positions[~np.isnan(start.positions[:, 0])]):
        return None, 1
    if not (extents := np.ptp(seen, axis=0)).all():
        return f"the {'xy'[extents.argmin()]} position never changes", 0

    def measured(matrix: Floats) -> tuple[Floats, Floats]:
        changed = start.replace(positions=start.positions @ matrix)
        trial = Trials(changed, Membership(np.array([0, len(rows)]), np.arange(len(rows))))
        return setups_of(trial, network_vectors(trial))

    given = measured(np.eye(2))
    tries = {words: np.array(matrix, float) for words, matrix in _MISTAKES.items()}
    if abs(math.log(gain := np.exp(given[0][0, MOVEMENT] - usual.centre[MOVEMENT]))) > 0.4:
        words = f"the angles look {gain:.2g} times as large (a wrong unit, screen size or distance)"
        tries[words] = np.eye(2) / gain
    offsets = {words: usual.offsets(*measured(matrix)).item() for words, matrix in tries.items()}
    best = min(offsets, key=offsets.__getitem__)
    return best, offsets[best] / (usual.offsets(*given).item() or np.nan)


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
    }
    words |= dict.fromkeys(HEADINGS, "the saccades head otherwise (another task, or turned axes)")
    # Half a logarithm is plain to see, as are four times the usual differences between people.
    is_plain = np.abs(setup - usual.centre) > np.minimum(4 * usual.units.scales, 0.5)
    plain = dict.fromkeys(text for place, text in words.items() if is_plain[place])
    return "; ".join(plain) or "the gaze moves otherwise, as with another tracker or task"
