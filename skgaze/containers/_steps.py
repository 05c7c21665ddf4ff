"""The steps of all recordings of a store."""

import numpy as np
from numpy.typing import NDArray

from ._recordings import Recordings


def connected_samples(recordings: Recordings, max_gap_ms: float | None = None) -> NDArray[np.bool_]:
    """Give `Recording.connected` for the samples end to end. No step joins two recordings."""
    connected = np.zeros(len(recordings.time), bool)
    for first, recording in zip(recordings.offsets, recordings, strict=False):
        own = recording.connected(max_gap_ms)
        connected[first : first + len(own)] = own
    return connected[:-1]
