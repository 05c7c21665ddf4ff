"""The measures of biometrics, on a matrix of scores with a row per probe."""

from .._pickling import publish
from ._claims import Claims, Searches, cases_needed, read_claims
from ._cross_validation import (
    UnseenPeople,
    _score,
    cross_val_score_matrix,
    measure_scorer,
    training_people,
    with_enrolled,
)
from ._curves import accuracy_by_duration, accuracy_by_noise, accuracy_by_rate
from ._estimates import Sample
from ._features import feature_importance, feature_reliability
from ._intervals import (
    Comparison,
    compare_models,
    confidence_interval,
    error_rates_at,
    permutation_test_by_person,
)
from ._measures import (
    cllr,
    cmc_curve,
    d_prime,
    equal_error_rate,
    equal_error_threshold,
    error_rates,
    errors_by_person,
    false_reject_rate,
    min_cllr,
    miss_rate,
    open_set_curve,
    rank_k_accuracy,
    where_equal,
)
from ._runner import (
    MEASURES,
    WAYS_TO_SCORE,
    Fold,
    LabelledGaze,
    Model,
    Scored,
    last_step,
    score_matrix,
    split_off_last,
    train,
)

# The other imports above serve skgaze's own packages, and are not public.
__all__ = [
    "Comparison",
    "UnseenPeople",
    "accuracy_by_duration",
    "accuracy_by_noise",
    "accuracy_by_rate",
    "cllr",
    "cmc_curve",
    "compare_models",
    "confidence_interval",
    "cross_val_score_matrix",
    "d_prime",
    "equal_error_rate",
    "equal_error_threshold",
    "error_rates",
    "error_rates_at",
    "errors_by_person",
    "false_reject_rate",
    "feature_importance",
    "feature_reliability",
    "measure_scorer",
    "min_cllr",
    "miss_rate",
    "open_set_curve",
    "permutation_test_by_person",
    "rank_k_accuracy",
    "score_matrix",
]

publish(__name__)
