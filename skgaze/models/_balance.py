"""Weights that keep a task's usual saccades, and the doubtful tiny ones, from dominating."""

import numpy as np
from numpy.typing import NDArray

NEEDED_FEATURES = ("direction_cos", "direction_sin", "log_amplitude")

# Amplitudes are in units of the training saccades' median, so they need no screen.
_SIZE_EDGES = np.log([1 / 3, 4 / 3, 3])
_HALF_WEIGHT_SIZE = 0.28
_PRIOR_COUNT = 3
_STRENGTH = 0.35  # At 1 all kinds would weigh the same, and a few rare saccades would decide.


def balancing_weights(
    features: NDArray[np.floating], offsets: NDArray[np.intp], usual_log_amplitude: float
) -> NDArray[np.float64]:
    """Weigh saccades by how rare their direction and size are within their own recording.

    ``features`` has the columns in `NEEDED_FEATURES`. Each recording's weights average one.
    """
    cos, sin, log_amplitude = features.T
    sizes, counts = log_amplitude - usual_log_amplitude, np.diff(offsets)
    recording = np.arange(len(counts)).repeat(counts)
    # Rounding keeps a saccade on a border, such as an exact diagonal, on one side of it.
    quarter = 2 * (np.round(cos + sin, 4) > 0) + (np.round(cos - sin, 4) > 0)
    kind = (recording * 4 + quarter) * (len(_SIZE_EDGES) + 1) + np.searchsorted(_SIZE_EDGES, sizes)
    weights = (np.bincount(kind)[kind] + _PRIOR_COUNT) ** -_STRENGTH
    weights /= 1 + (_HALF_WEIGHT_SIZE * np.exp(-sizes.astype(float))) ** 2
    return weights * counts[recording] / np.bincount(recording, weights)[recording]
