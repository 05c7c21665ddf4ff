"""Say what seems wrong with gaze whose set-up is not its site's."""

import math

import numpy as np

from ..containers import Membership, Trials, degrees_per_unit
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

_SECONDS_TO_TRY = 30

FROZEN = ("the x position never changes", "the y position never changes")
# What an export can get wrong, and the matrix that puts it right.
_MISTAKES = {
    "the y axis looks reversed": [[1, 0], [0, -1]],
    "the x axis looks mirrored": [[-1, 0], [0, 1]],
    "both axes look reversed": [[-1, 0], [0, -1]],
    "the x and y axes look swapped": [[0, 1], [1, 0]],
}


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
