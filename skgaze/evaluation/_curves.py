"""What the curves of accuracy share: their columns, and one warning for each cause."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from .._text import counted
from ._intervals import confidence_interval
from ._measures import equal_error_rate, rank_k_accuracy

_TELLING_WORDS = 6


def figures(y: NDArray[Any], scores: pd.DataFrame, observers: Any = None) -> dict[str, float]:
    """Compute one point of a curve."""
    point: dict[str, float] = {"n_probes": len(y)}
    bounds = {}
    for name, measure in (("rank1", rank_k_accuracy), ("eer", equal_error_rate)):
        point[name] = measure(y, scores)
        bounds[f"{name}_low"], bounds[f"{name}_high"] = confidence_interval(
            measure, y, scores, observers=observers
        )
    return point | {"chance": 1 / scores.shape[1]} | bounds


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Of the warnings that every fold and level repeats, let the first through, with a count."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        counts = Counter(map(_cause, caught))
        for warning in caught:
            if repeats := counts.pop(_cause(warning), 0):
                more = f" ({counted(repeats - 1, 'more warning')} like this followed.)"
                text = f"{warning.message}{more if repeats > 1 else ''}"
                warnings.warn(text, warning.category, stacklevel=3)


def _cause(warning: warnings.WarningMessage) -> tuple[Any, ...]:
    """Tell causes apart by their first words, since counts and names follow those."""
    words = re.findall(r"[A-Za-z]+", str(warning.message))[:_TELLING_WORDS]
    return warning.category, *(word.removesuffix("s") for word in words)
