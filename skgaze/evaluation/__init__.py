"""The measures of biometrics, on a matrix of scores with a row per probe."""

from ._claims import as_score_table as as_score_table
from ._durations import accuracy_by_duration
from ._intervals import Comparison, compare_models, confidence_interval
from ._measures import (
    cmc_curve,
    d_prime,
    equal_error_rate,
    error_rates,
    false_reject_rate,
    rank_k_accuracy,
)
from ._scores import cross_val_score_matrix, measure_scorer, score_matrix

# The other imports above serve skgaze's own packages, and are not public.
__all__ = [
    "Comparison",
    "accuracy_by_duration",
    "cmc_curve",
    "compare_models",
    "confidence_interval",
    "cross_val_score_matrix",
    "d_prime",
    "equal_error_rate",
    "error_rates",
    "false_reject_rate",
    "measure_scorer",
    "rank_k_accuracy",
    "score_matrix",
]
