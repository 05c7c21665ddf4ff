"""One decision per trial from the evidence of its many saccades."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._checks import check_number
from .._pickling import Versioned
from .._text import counted, listing
from .._warnings import warn
from .._watchers import LeakWatcher
from ..containers import Membership, TrialValues, as_trial_values, offsets_from, ranges
from .features import as_rows_named, row_names, warn_of_empty

Floats = NDArray[np.float64]
_Sums = Callable[[pd.DataFrame, NDArray[Any], Floats], Floats]

_ROWS_PER_BATCH = 8192
_MOST_ORIGINALS = 250_000  # Nearly a day of gaze. With their copies, more would fill the memory.
_ORIGINAL_REPEATS = 5  # Or the copies would drown the fine detail that good trackers record.

_BALANCED_BY = ("direction_cos", "direction_sin", "log_amplitude")
# Amplitudes are in units of the training saccades' median, so they need no screen.
_SIZE_EDGES = np.log([1 / 3, 4 / 3, 3])
_HALF_WEIGHT_SIZE = 0.28
_PRIOR_COUNT = 3
_STRENGTH = 0.35  # At 1 all kinds would weigh the same, and a few rare saccades would decide.


def _can_embed(pooled: "PooledClassifier") -> bool:
    return hasattr(getattr(pooled, "estimator_", pooled.estimator), "transform")


class PooledClassifier(
    Versioned, LeakWatcher, MetaEstimatorMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Classify each saccade with any classifier, and pool the evidence by trial.

    Training uses each pair of a recording and a label once, so trials that overlap multiply
    neither the cost nor a saccade's weight. It includes the degraded copies that
    `SaccadeFeatures` made. A classifier whose ``fit`` takes ``groups`` is told which recording or
    copy each saccade is from, and one that takes ``repeats`` counts the original saccades five
    times. Beside copies, at most about 250,000 originals are used, evenly from all recordings.
    Prediction scores each recording once.

    A saccade's evidence for a class is the logarithm of its probability over the class's share
    of the training saccades, so that having given more data is no advantage. A trial's evidence
    is the sum over its saccades, divided by the root of their number: saccades of one trial are
    not independent, and a plain sum would be far too sure.

    Parameters
    ----------
    estimator : classifier
        Any classifier. It gets the rows as a DataFrame, so it can select features by name. Its
        probabilities are taken to reflect the class shares, so leave classes unweighted. Without
        ``predict_proba``, the softmax of ``decision_function`` stands in, and without that, the
        vote of ``predict``.
    outlier_share : float, default=0.01
        The share of saccades that are taken to say nothing, such as blink edges. It bounds how
        much one saccade can count against a class; above 0 and below 1.
    balance : bool, default=False
        Give less weight to tiny saccades, and to those of a direction and size that are frequent
        in their recording, so that the task matters less. A classifier whose ``fit`` takes
        ``weights`` is told them. Rows that are not from `SaccadeFeatures` all weigh the same.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    estimator_ : classifier
        The fitted clone, whose labels are indices into `classes_`.
    class_counts_ : ndarray of shape (n_classes,)
        The number of saccades that each class was trained on, without their copies.
    row_names_ : tuple of str
        The names of the features.
    usual_log_amplitude_ : float or None
        The training saccades' median, if they are balanced.

    See Also
    --------
    SaccadeFeatures : Gives the rows that this classifies.
    Gallery : Recognises people who were not among the training classes.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skgaze import PooledClassifier
    >>> trials = [[[1.0], [2.0], [3.0]], [[5.0], [6.0], [7.0]]]
    >>> model = PooledClassifier(GaussianNB()).fit(trials, ["ann", "bob"])
    >>> model.predict([[[2.0], [4.5], [3.0]]]).tolist()
    ['ann']
    """

    evidence_unit = "saccades"

    def __init__(
        self, estimator: Any, *, outlier_share: float = 0.01, balance: bool = False
    ) -> None:
        self.estimator = estimator
        self.outlier_share = outlier_share
        self.balance = balance

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the classifier on the saccades.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows, as from `SaccadeFeatures`.
        y : array-like of shape (n_trials,)
            Each trial's observer.

        Returns
        -------
        self
            The estimator.
        """
        check_number(self.outlier_share, "outlier_share", 0, 1)
        trials = as_trial_values(X, ndim=2)
        classes, codes = encode_labels(y, len(trials))
        owners, recordings = labelled_recordings(trials.membership, codes)
        counts = np.bincount(owners, np.diff(trials.offsets)[recordings], len(classes)).astype(int)
        _check_counts(classes, counts)
        self._remember_training(trials)
        self.classes_, self.class_counts_, self.row_names_ = classes, counts, row_names(trials)

        # A group is one recording or one copy of it. The originals come first.
        rows, group_sizes = _training_rows(trials, recordings)
        groups = np.arange(len(group_sizes)).repeat(group_sizes)
        labels, is_original = owners[groups % len(owners)], groups < len(owners)
        repeats = np.where(is_original & bool(trials.copies), _ORIGINAL_REPEATS, 1)
        offered = {"groups": groups, "repeats": repeats}
        self.usual_log_amplitude_: float | None = None
        if self.balance and set(_BALANCED_BY) <= set(self.row_names_):
            log_amplitudes = rows[is_original, self.row_names_.index("log_amplitude")]
            self.usual_log_amplitude_ = float(np.median(log_amplitudes))
            offered["weights"] = self._weights(rows, offsets_from(group_sizes))

        classifier = clone(self.estimator)
        prefix, last = steps_of(classifier)[-1]
        told = {name: value for name, value in offered.items() if has_fit_parameter(last, name)}
        shares = np.bincount(labels, told.get("repeats"), len(classes))
        self._shares = shares / shares.sum()
        table = pd.DataFrame(rows, columns=list(self.row_names_), copy=False)
        with config_context(enable_metadata_routing=False):  # Routing would refuse the prefix.
            self.estimator_ = classifier.fit(table, labels, **{prefix + k: told[k] for k in told})
        return self

    def decision_function(self, X: Any) -> Floats:
        """Score each trial for each class, on one scale for all trials.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        ndarray of shape (n_trials, n_classes) or (n_trials,)
            The log-odds of `predict_proba`; with two classes, those of the second alone.
        """
        return two_class_form(log_odds(self._evidence(X)))

    def predict_proba(self, X: Any) -> Floats:
        """Turn the evidence into shares that sum to one.

        They are not calibrated; ``CalibratedClassifierCV`` does that.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        ndarray of shape (n_trials, n_classes)
            The shares, equal for a trial with no saccade.
        """
        return softmax(self._evidence(X), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Name the class with the most evidence.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        ndarray of shape (n_trials,)
            The labels; the first class for a trial with no saccade.
        """
        best = self._evidence(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Any) -> Floats:
        """Average the classifier's own ``transform`` over each trial, as `Gallery` needs.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        ndarray of shape (n_trials, n_dimensions)
            The means; zero for a trial with no saccade.
        """
        return self.transform_with_evidence(X)[0]

    @available_if(_can_embed)
    def transform_with_evidence(self, X: Any) -> tuple[Floats, Floats]:
        """Give `transform`, and the number of rows behind each of its vectors.

        Parameters
        ----------
        X : TrialValues or list of 2-D arrays
            Each trial's rows.

        Returns
        -------
        vectors : ndarray of shape (n_trials, n_dimensions)
            As from `transform`.
        saccades : ndarray of shape (n_trials,)
            The counts.
        """
        totals, counts = self._totals(X, self._transform_sums)
        return totals / np.maximum(counts, 1)[:, None], counts.astype(float)

    def coordinate_variances(self) -> Floats | None:
        """Tell how each column of `transform` varies, if the classifier knows.

        Returns
        -------
        ndarray of shape (3, n_dimensions), or None
            The variance between people, that between one person's recordings, and the factor by
            which `transform` has divided both. One row's variance is the unit.
        """
        check_is_fitted(self)
        last = steps_of(self.estimator_)[-1][1]
        if not hasattr(last, "class_variances_"):
            return None
        recordings = last.group_variances_
        return np.array([last.class_variances_, recordings, 1 + last.group_weight * recordings])

    @available_if(_can_embed)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The classifier's names for them.
        """
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out()

    def _weights(self, rows: NDArray[Any], offsets: NDArray[Any]) -> Floats:
        if self.usual_log_amplitude_ is None:
            return np.ones(len(rows))
        features = rows[:, [self.row_names_.index(name) for name in _BALANCED_BY]]
        return balancing_weights(features, offsets, self.usual_log_amplitude_)

    def _transform_sums(self, rows: pd.DataFrame, offsets: NDArray[Any], weights: Floats) -> Floats:
        *earlier, (_, last) = steps_of(self.estimator_)
        if not hasattr(last, "transform_sums"):
            return _run_sums(self.estimator_.transform(rows), offsets, weights)
        for _, step in earlier:
            rows = step.transform(rows)
        if not hasattr(last, "feature_names_in_"):  # Under set_config, a step may give a table.
            rows = np.asarray(rows)
        return last.transform_sums(rows, offsets, weights)

    def _evidence(self, X: Any) -> Floats:
        totals, counts = self._totals(X, self._evidence_sums)
        return totals / np.sqrt(np.maximum(counts, 1))[:, None]

    def _evidence_sums(self, rows: pd.DataFrame, offsets: NDArray[Any], weights: Floats) -> Floats:
        seen = self.class_counts_ > 0
        ratios = np.zeros((len(rows), len(seen)))
        probabilities = _probabilities(self.estimator_, rows, np.flatnonzero(seen))
        ratios[:, seen] = probabilities / self._shares[seen]
        evidence = np.log((1 - self.outlier_share) * ratios + self.outlier_share)
        return _run_sums(evidence, offsets, weights)

    def _totals(self, X: Any, sums: _Sums) -> tuple[NDArray[Any], NDArray[Any]]:
        """Add up the sums of each trial's recordings, and count its rows."""
        check_is_fitted(self)
        self._warn_of_leak(X)
        trials = as_rows_named(X, self.row_names_)
        warn_of_empty(trials, "a neutral score")
        weights = self._weights(trials.values, trials.offsets)
        names = pd.Index(self.row_names_, dtype=object)
        return _sum_by_trial(trials, names, weights, sums), trials.sizes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


# As decorators these would be lost when scikit-learn wraps the methods for set_output.
for _method in ("transform", "fit_transform"):
    setattr(PooledClassifier, _method, available_if(_can_embed)(getattr(PooledClassifier, _method)))


def check_labels(y: ArrayLike, n_trials: int, name: str = "y") -> NDArray[Any]:
    """Coerce labels to an array with one for each trial."""
    if y is None:
        raise ValueError(f"{name} is None; pass each trial's observer, as make_trials gives it.")
    labels = column_or_1d(np.asarray(y), warn=True)  # It would make floats of nullable integers.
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


def log_odds(evidence: Floats) -> Floats:
    """Compute ``logit(softmax(evidence))`` by row, exactly even where the softmax rounds to one."""
    best = np.arange(evidence.shape[1]) == evidence.argmax(axis=1, keepdims=True)
    log_shares = evidence - logsumexp(evidence, axis=1, keepdims=True)
    others = np.where(best, -np.inf, log_shares)
    log_rest = np.where(best, logsumexp(others, axis=1, keepdims=True), np.log1p(-np.exp(others)))
    return log_shares - log_rest


def two_class_form(scores: Floats) -> Floats:
    """Give scikit-learn's single column for two classes: positive where the second wins."""
    return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores


def _training_rows(
    trials: TrialValues, recordings: NDArray[np.intp]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gather these recordings' rows, and then each copy's. Give them, and the size of each run."""
    starts, available = trials.offsets[recordings], np.diff(trials.offsets)[recordings]
    share = min(_MOST_ORIGINALS / available.sum(), 1) if trials.copies else 1
    taken = np.ceil(available * share).astype(available.dtype)
    ranks = ranges(np.zeros_like(taken), taken)
    evenly_spread = starts.repeat(taken) + ranks * available.repeat(taken) // taken.repeat(taken)
    rows, sizes = [trials.values[evenly_spread]], [taken]
    for values, offsets in trials.copies:
        # What a copy adds to a recording without saccades is noise.
        sizes.append(np.where(available > 0, np.diff(offsets)[recordings], 0))
        rows.append(values[ranges(offsets[recordings], sizes[-1])])
    return np.concatenate(rows), np.concatenate(sizes)


def balancing_weights(
    features: NDArray[np.floating], offsets: NDArray[np.intp], usual_log_amplitude: float
) -> Floats:
    """Weigh saccades by how rare their direction and size are within their own recording.

    This keeps a task's usual saccades, and the doubtful tiny ones, from dominating.
    ``features`` has the columns in `_BALANCED_BY`. Each recording's weights average one.
    """
    cos, sin, log_amplitude = features.T
    sizes, counts = log_amplitude - usual_log_amplitude, np.diff(offsets)
    recording = np.arange(len(counts)).repeat(counts)
    # Rounding keeps a saccade on a border, such as an exact diagonal, on one side of it.
    quarter = 2 * (np.round(cos + sin, 4) > 0) + (np.round(cos - sin, 4) > 0)
    kind = (recording * 4 + quarter) * (len(_SIZE_EDGES) + 1) + np.searchsorted(_SIZE_EDGES, sizes)
    weights = (np.bincount(kind)[kind] + _PRIOR_COUNT) ** -_STRENGTH
    weights /= 1 + (_HALF_WEIGHT_SIZE * np.exp(-sizes.astype(float))) ** 2
    return weights * counts[recording] / np.bincount(recording, weights)[recording]


def _check_counts(classes: NDArray[Any], counts: NDArray[np.intp]) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"Telling observers apart needs at least two, but y has one class only: {classes[0]}."
        )
    if counts.all():
        return
    lack = (
        f"The training trials of {(counts == 0).sum():,} of {counted(len(classes), 'observer')} "
        f"({listing(classes[counts == 0])}) hold no saccade (or other event)"
    )
    fix = "Give longer recordings, check their unit and rate, or try another detector."
    if np.count_nonzero(counts) < 2:
        raise ValueError(f"{lack}, which leaves fewer than two to tell apart. {fix}")
    warn("people_without_evidence", f"{lack}, so they cannot be recognised. {fix}")


def _probabilities(classifier: Any, rows: pd.DataFrame, classes: NDArray[Any]) -> NDArray[Any]:
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(rows)
    if not hasattr(classifier, "decision_function"):
        return classifier.predict(rows)[:, None] == classes
    scores = classifier.decision_function(rows)
    return softmax(np.c_[-scores / 2, scores / 2] if scores.ndim == 1 else scores, axis=1)


def steps_of(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """List the working steps of nested pipelines, each with the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return [] if estimator in (None, "passthrough") else [(prefix, estimator)]
    return [pair for name, step in estimator.steps for pair in steps_of(step, f"{prefix}{name}__")]


def _run_sums(values: ArrayLike, offsets: NDArray[Any], weights: NDArray[Any]) -> Floats:
    runs = sparse.csr_array((weights, np.arange(offsets[-1]), offsets))
    return runs @ np.asarray(values)


def _sum_by_trial(trials: TrialValues, names: pd.Index, weights: Floats, sums: _Sums) -> Floats:
    """Add up ``sums(table, offsets, weights)`` over batches of rows, and then over each trial."""
    rows, offsets, members = trials.values, trials.offsets, trials.membership
    if not len(rows):  # One made-up row tells the width of the result.
        width = sums(pd.DataFrame(0.0, [0], names), np.arange(2), np.ones(1)).shape[1]
        return np.zeros((len(trials), width))
    by_recording = None
    for start in range(0, len(rows), _ROWS_PER_BATCH):
        stop = min(start + _ROWS_PER_BATCH, len(rows))
        first, last = np.searchsorted(offsets, [start, stop - 1], side="right") - 1
        runs = offsets[first : last + 2].clip(start, stop) - start
        part = sums(
            pd.DataFrame(rows[start:stop], columns=names, copy=True), runs, weights[start:stop]
        )
        if by_recording is None:
            by_recording = np.zeros((len(offsets) - 1, part.shape[1]))
        by_recording[first : last + 1] += part
    pool = (np.ones(len(members.indices)), members.indices, members.indptr)
    return sparse.csr_array(pool, shape=(len(trials), len(offsets) - 1)) @ by_recording
