"""Tell the NaN that fill recordings up to one length from samples that were lost."""

import numpy as np
from numpy.typing import NDArray

from ._ragged import offsets_from

FILLED_UP = (
    "The recordings have one length, and the NaN at their ends are taken as padding, not as lost "
    "samples. They are left out."
)


def without_padding(
    positions: NDArray[np.float64], offsets: NDArray[np.int64], fewest: int
) -> tuple[NDArray[np.bool_], NDArray[np.int64]] | None:
    """Give the rows to keep and their offsets, if at least `fewest` recordings are filled up.

    A trial of fixed length may also end in a blink, so the caller says how many must end in NaN.
    """
    sizes = np.diff(offsets)
    if (
        not len(positions)
        or np.ptp(sizes)
        or np.isnan(positions[offsets[1:] - 1, 0]).sum() < fewest
    ):
        return None
    seen = ~np.isnan(positions[:, 0]).reshape(len(sizes), -1)
    # A recording with no position at all keeps its length, and is reported as lost.
    lengths = sizes - seen[:, ::-1].argmax(axis=1)
    if np.count_nonzero(lengths < sizes) < fewest:
        return None
    return (np.arange(sizes[0]) < lengths[:, None]).ravel(), offsets_from(lengths)
