"""Labels and scores, as the classifiers of trials share them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp
from sklearn.utils import column_or_1d

from .._text import counted
from ..containers import Membership


def check_labels(y: ArrayLike, n_trials: int, name: str = "y") -> NDArray[Any]:
    """Coerce labels to an array with one for each trial."""
    if y is None:
        raise ValueError(f"{name} is None; pass each trial's observer, as make_trials gives it.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_trials:
        raise ValueError(
            f"{name} has {counted(len(labels), 'label')} for {counted(n_trials, 'trial')}; pass "
            "one observer for each trial."
        )
    if pd.isna(labels).any():
        raise ValueError(f"{name} has missing labels; name an observer for each trial.")
    if labels.dtype.kind == "f" and (labels != labels.round()).any():
        raise ValueError(f"{name} is continuous; pass each trial's observer, by name or number.")
    return labels


def encode_labels(y: ArrayLike, n_trials: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Give the sorted classes, and each trial's index into them."""
    return np.unique(check_labels(y, n_trials), return_inverse=True)


def labelled_recordings(
    membership: Membership, codes: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """List each pair of a class and a recording once, in that order, as two arrays."""
    width = int(membership.indices.max()) + 1
    return np.divmod(np.unique(codes.repeat(membership.sizes) * width + membership.indices), width)


def log_odds(evidence: NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute ``logit(softmax(evidence))`` by row, exactly even where the softmax rounds to one."""
    best = np.arange(evidence.shape[1]) == evidence.argmax(axis=1, keepdims=True)
    log_shares = evidence - logsumexp(evidence, axis=1, keepdims=True)
    others = np.where(best, -np.inf, log_shares)
    log_rest = np.where(best, logsumexp(others, axis=1, keepdims=True), np.log1p(-np.exp(others)))
    return log_shares - log_rest


def two_class_form(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give scikit-learn's single column for two classes: positive where the second wins."""
    return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores
