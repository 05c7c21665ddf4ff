"""Change recordings one by one, and join them again."""

from collections.abc import Callable

import numpy as np

from ..containers import Recording, Recordings, offsets_from


def change_each(
    recordings: Recordings, change: Callable[[int, Recording], Recording]
) -> Recordings:
    """Replace recording ``i`` by ``change(i, recording)``, whose length and rate may differ."""
    if recordings.breaks is None:
        recordings = recordings.replace(breaks=np.zeros(len(recordings.time), bool))
    parts = [change(row, recording) for row, recording in enumerate(recordings)]
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in recordings.sample_columns()
    }
    return recordings.replace(
        offsets=offsets_from([len(part) for part in parts]),
        metadata=recordings.metadata.assign(sampling_rate=[part.sampling_rate for part in parts]),
        **columns | {"breaks": columns["breaks"] if columns["breaks"].any() else None},
    )
