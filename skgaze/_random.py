"""Seeds."""

import numpy as np
from sklearn.utils import check_random_state

Seed = int | np.random.RandomState | np.random.Generator | None


def generator(random_state: Seed) -> np.random.Generator:
    """Make a generator from anything that scikit-learn or NumPy takes as a seed."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
