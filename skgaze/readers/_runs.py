"""From what a file says at some of its rows to a value for every sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..containers import smallest_codes


def carried_forward(changes: Mapping[int, str | None], n_samples: int) -> pd.Categorical:
    """Give each sample the value of the last change at or before it, and none before the first."""
    starts = sorted({0, *changes})
    codes, names = pd.factorize(np.array([changes.get(start) for start in starts], dtype=object))
    codes = smallest_codes(codes, len(names))
    return pd.Categorical.from_codes(codes.repeat(np.diff([*starts, n_samples])), names)
