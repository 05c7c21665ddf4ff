"""What deserves a warning in recordings, whichever format they came from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from unicodedata import normalize

import numpy as np

from .._text import counted, listing
from ..containers import Recordings

_INSIGNIFICANT = re.compile(r"(?<![\d.])0+(?=\d)|\s|\.0*$")


def remarks(recordings: Recordings) -> Iterator[str]:
    """Report recordings with no valid sample, and names that differ only in how they are typed."""
    metadata = recordings.metadata
    blind = metadata[~np.concatenate(recordings.map_chunks(_has_gaze))]
    if len(blind):
        names = listing(f"{row.observer} on {row.stimulus}" for row in blind.itertuples())
        yield f"All samples are lost in {counted(len(blind), 'recording')}: {names}."
    for role in ("observer", "stimulus"):
        spellings = defaultdict(list)
        for name in map(str, metadata[role].unique()):
            spellings[_INSIGNIFICANT.sub("", normalize("NFKC", name).casefold())].append(repr(name))
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            yield f"These are kept apart, but may spell one {role}: {listing(alike)}."


def _has_gaze(chunk: Recordings) -> np.ndarray:
    return np.logical_or.reduceat(np.isfinite(chunk.positions[:, 0]), chunk.offsets[:-1])
