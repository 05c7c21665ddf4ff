"""Which features carry identity: those that repeat, and those that a model cannot do without."""

import copy
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtri
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import _safe_indexing, check_scalar

from .._checks import check_number
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import once_per_cause, silenced, warn
from ..containers import Recordings, TrialValues, read_only
from ..events import FixationRemover
from ..model_selection import block_keys, pooled_by
from ..models.features import SaccadeFeatures, matching_features, row_names
from ..steps import Fits
from ._claims import Floats
from ._cross_validation import folds_of, sign_of
from ._measures import Measure, d_prime
from ._runner import LabelledGaze, Model, score_matrix, train

By = Literal["group", "fit", "feature"] | Mapping[str, str | Sequence[str]]

_FEWEST_PEOPLE = 3
_NAMING_COLUMNS = ("observer", "session", "stimulus", "recording", "trial", "window")


def feature_reliability(
    recordings: Recordings | pd.DataFrame,
    features: Any = None,
    *,
    between: str = "session",
    confidence_level: float = 0.95,
) -> pd.DataFrame:
    """Measure the test-retest reliability of each feature, as an intraclass correlation (ICC).

    The ICC is the share of a feature's variance that lies between people. Near 1, each person
    repeats their own value; near 0, the feature says nothing lasting about them. It is the form
    for absolute agreement of single measurements, ICC(2,1), so a shift that all people share
    between sessions lowers it. People who lack a session are left out, with a warning.

    One person far from all others would give any feature an ICC near 1. So a value more than 1.5
    interquartile ranges outside the quartiles counts as the farthest value within that reach, and
    the interval also holds the ICC without any one person.

    Parameters
    ----------
    recordings : Recordings or DataFrame
        People in two or more sessions. Select the sessions to compare with ``query``. A table
        has the columns ``observer`` and `between`, and its measurements are the features. Where
        a person has several rows in a session, as in `skgaze.event_table`, the median counts.
    features : transformer, DataFrame or array-like of shape (n_recordings, n_features), optional
        A transformer that turns gaze into features; it is cloned, and fitted without labels. By
        default `FixationRemover` and then `SaccadeFeatures`. Or the features themselves, with a
        row for each recording.
    between : str, default="session"
        The metadata column that names the repeats.
    confidence_level : float, default=0.95
        How often such an interval should hold the true value.

    Returns
    -------
    DataFrame
        Indexed by feature, the most reliable first: ``icc``, its interval ``low`` and ``high``,
        and ``n_observers``. A feature that is the same for most people gets NaN.

    See Also
    --------
    feature_importance : What a trained model makes of each feature.

    References
    ----------
    Shrout, P. E. and Fleiss, J. L. (1979). Intraclass correlations: uses in assessing rater
    reliability. Psychological Bulletin 86.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(8, 6, n_sessions=2, random_state=0)
    >>> table = sg.evaluation.feature_reliability(recordings)
    >>> bool(table.loc["log_duration", "icc"] > 0.5)
    True
    """
    check_number(confidence_level, "confidence_level", 0, 1)
    keys, table = _keys_and_features(recordings, features, between)
    people, names = pd.factorize(keys["observer"], sort=True)
    repeats = block_keys(keys, between)
    n_repeats = int(repeats.max()) + 1
    if n_repeats < 2:
        raise ValueError(f"Reliability needs at least two values of {between} for each person.")
    cells = people * n_repeats + repeats
    if table is None:
        table = _computed_by_cell(features, recordings, cells)
    else:
        table = table.groupby(cells).median()
    values = table.reindex(range(len(names) * n_repeats)).to_numpy(float, na_value=np.nan)
    values = values.T.reshape(-1, len(names), n_repeats)
    complete = np.isfinite(values).all(axis=2)  # By feature and person.
    n_observers = complete.sum(axis=1)
    if n_observers.max() < _FEWEST_PEOPLE:
        raise ValueError(
            f"Only {counted(n_observers.max(), 'observer')} of {len(names)} can be measured in all "
            f"{n_repeats} values of {between}, and at least {_FEWEST_PEOPLE} are needed. Select "
            "the values to compare with recordings.query(...)."
        )
    if len(absent := names[~complete.any(axis=0)]):
        warn(
            "incomplete_repeats",
            f"{counted(len(absent), 'observer')} without features in all {n_repeats} values "
            f"of {between} are left out: {listing(absent)}.",
        )
    rows = [
        _reliability(feature[measured], confidence_level)
        for feature, measured in zip(values, complete, strict=True)
    ]
    result = pd.DataFrame(rows, pd.Index(table.columns, name="feature"), ["icc", "low", "high"])
    return result.assign(n_observers=n_observers).sort_values("icc", ascending=False, kind="stable")


def _keys_and_features(
    data: Any, features: Any, between: str
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Give whose and from when each row is, and its features unless they are yet to be computed."""
    if isinstance(data, Recordings):
        keys = data.metadata
    elif hasattr(data, "columns"):
        keys = _as_frame(data)
        keys = keys.reset_index([name for name in keys.index.names if name not in (None, *keys)])
    else:
        raise TypeError(f"feature_reliability needs Recordings or a table; got {type(data)}.")
    for name in ("observer", between):
        if name not in keys or keys[name].isna().all():
            raise ValueError(
                f"Reliability needs the column {name}, but there is only {listing(keys, 20)}. Name "
                "the column of the repeats with between=, or with session= when reading the data."
            )
    if isinstance(data, Recordings) and (features is None or hasattr(features, "fit")):
        return keys, None
    if hasattr(features, "fit"):
        raise TypeError("A transformer of gaze needs Recordings; got a table.")
    table = _as_frame(data if features is None else features)
    table = table.drop(columns=[*_NAMING_COLUMNS, between], errors="ignore")
    table = table.infer_objects().select_dtypes(["number", "bool"], exclude="timedelta")
    if len(table) != len(keys) or table.empty:
        raise ValueError(
            f"The features need columns of numbers, and {counted(len(keys), 'row')}: one for each "
            f"recording. Their shape is {table.shape}."
        )
    if keys[["observer", between]].isna().any(axis=None):
        raise ValueError(f"Some rows have no observer or no {between}. Fill it in, or drop them.")
    return keys.reset_index(drop=True), table


def _as_frame(table: Any) -> pd.DataFrame:
    if hasattr(table, "to_pandas"):  # A table of polars or pyarrow.
        return table.to_pandas()
    if isinstance(table, Fits):
        names = [
            f"{group}__{parameter}" if group else parameter
            for group, family in zip(table.groups or [""], table.families, strict=True)
            for parameter in family.parameters
        ]
        return pd.DataFrame(np.asarray(table), columns=names)
    return pd.DataFrame(table)


def _computed_by_cell(features: Any, recordings: Any, cells: Any) -> pd.DataFrame:
    """Pool the recordings of each person and session, and compute one row of features for them."""
    if features is None:
        features = make_pipeline(FixationRemover(), SaccadeFeatures())
    trials = pooled_by(recordings, cells)
    # Not fit_transform, in which a step may add altered copies of the rows for training.
    features = clone(features).fit(trials)
    found = features.transform(trials)
    if (names := _column_names(features, found)) is None:
        raise TypeError(
            f"features must end in a step that gives columns, such as SaccadeFeatures or "
            f"GPDFitter; it gave {found!r}."
        )
    if isinstance(found, TrialValues):
        found = [np.median(rows, axis=0) if len(rows) else [np.nan] * len(names) for rows in found]
    return pd.DataFrame(np.asarray(found), np.unique(cells), names)


def _column_names(step: Any, output: Any) -> list[str] | None:
    """Name the features in a step's output, or give None if it holds none."""
    if isinstance(output, TrialValues):
        return list(row_names(output)) if output.values.ndim == 2 else None
    if hasattr(output, "columns"):
        return list(output.columns)
    if not isinstance(output, np.ndarray) or output.ndim != 2:
        return None
    try:
        return list(step.get_feature_names_out())
    except AttributeError:
        return [f"x{column}" for column in range(output.shape[1])]


def _reliability(values: Floats, confidence_level: float) -> tuple[float, float, float]:
    """Give one feature's ICC and its interval, from its values by person and repeat."""
    if len(values) < _FEWEST_PEOPLE:
        return np.nan, np.nan, np.nan
    everyone = _without_outliers(values[..., None])
    icc, low, high = (float(each[0]) for each in _agreement(everyone, confidence_level))
    if np.isnan(icc):
        return np.nan, np.nan, np.nan
    all_but_one = np.stack([np.delete(values, one, axis=0) for one in range(len(values))], axis=-1)
    others = _agreement(_without_outliers(all_but_one), confidence_level)[0]
    return icc, np.nanmin([low, *others]), np.nanmax([high, *others])


def _without_outliers(values: Floats) -> Floats:
    """Draw each sample's values in to the ends of a box plot's whiskers."""
    lower, upper = np.quantile(values, [0.25, 0.75], axis=(0, 1))
    reach = 1.5 * (upper - lower)
    within = (values >= lower - reach) & (values <= upper + reach)
    lowest = values.min(axis=(0, 1), where=within, initial=np.inf)
    return values.clip(lowest, values.max(axis=(0, 1), where=within, initial=-np.inf))


def _agreement(values: Floats, confidence_level: float) -> tuple[Floats, Floats, Floats]:
    """Compute ICC(2,1) and its interval from values by person, repeat and sample."""
    n, k, _ = values.shape
    values = values - values[0, 0]  # A constant then gives exact zeros, and so NaN.
    values -= values.mean(axis=(0, 1))
    of_people, of_repeats = values.mean(axis=1, keepdims=True), values.mean(axis=0, keepdims=True)
    people = k * (of_people**2).sum(axis=(0, 1)) / (n - 1)
    repeats = n * (of_repeats**2).sum(axis=(0, 1)) / (k - 1)
    error = ((values - of_people - of_repeats) ** 2).sum(axis=(0, 1)) / ((n - 1) * (k - 1))

    def icc_at(ratio: Any) -> Floats:
        rest = k * repeats + (k * n - k - n) * error
        return n * (people - ratio * error) / (ratio * rest + n * people)

    with np.errstate(divide="ignore", invalid="ignore"):
        icc = icc_at(1)
        a, b = k * icc * repeats, (n * (1 + (k - 1) * icc) - k * icc) * error
        freedom = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))  # Satterthwaite's.
        tail = (1 + confidence_level) / 2
        low, high = icc_at(fdtri(n - 1, freedom, tail)), icc_at(fdtri(n - 1, freedom, 1 - tail))
    return icc, np.fmin(low, icc), np.fmax(high, icc)


def feature_importance(
    estimator: Pipeline,
    X: Any,
    y: ArrayLike,
    *,
    by: By = "group",
    measure: Measure = d_prime,
    greater_is_better: bool | None = None,
    cv: Any = None,
    n_repeats: int = 3,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure how much worse a pipeline gets on held-out data when features are shuffled.

    Each fold trains once and computes its test features once. The chosen columns are then
    shuffled together among all the fold's saccades or trials, which unties them from the person.
    Features that resemble each other stand in for one another, so each alone can seem unimportant;
    groups suffer less from this.

    Parameters
    ----------
    estimator : Pipeline
        Such as `make_gpd_pipeline`, `make_saccade_pipeline` or `make_noise_pipeline` gives. The
        features are those of its first step that gives columns.
    X, y, cv, n_jobs
        As for `cross_val_score_matrix`.
    by : {"group", "fit", "feature"} or mapping, default="group"
        What to shuffle at once. For fits to groups of steps, ``"group"`` takes all the fits of a
        phase or of a direction, and ``"fit"`` each fit alone. Other features are grouped by the
        first word of their names. ``"feature"`` takes each column alone. A mapping gives each
        group's name a list of features or a regular expression.
    measure : callable, default=d_prime
        ``(y_true, scores) -> float``, on the scores of all folds. Unlike accuracy, d' still
        changes when every probe is named correctly.
    greater_is_better : bool, optional
        As for `measure_scorer`.
    n_repeats : int, default=3
        The number of shuffles of each group.
    random_state : int, RandomState or Generator, optional
        Seeds the shuffles.

    Returns
    -------
    DataFrame
        Indexed by feature or group, the most important first. ``importance`` is the mean
        worsening of the measure from its ``baseline``, ``std`` is its standard deviation over the
        shuffles, and ``n_features`` is the size of the group.

    See Also
    --------
    feature_reliability : How well each feature repeats, without any model.
    skgaze.FeatureFilter : Trains without some features.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(3, 6, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_blocks=2)
    >>> table = sg.evaluation.feature_importance(
    ...     sg.make_saccade_pipeline(), X, y, by={"wobble": "^after_", "bend": "^bend_"},
    ...     cv=sg.DisjointKFold(2), n_repeats=1, random_state=0,
    ... )
    >>> table.index[0]
    'wobble'
    """
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    if not isinstance(by, Mapping) and by not in ("group", "fit", "feature"):
        raise ValueError(f'by must be "group", "fit", "feature" or a mapping; got {by!r}.')
    if not isinstance(estimator, Pipeline):
        raise TypeError(f"estimator must be a Pipeline; got {type(estimator).__name__}.")
    rng, sign = generator(random_state), sign_of(measure, greater_is_better)
    gaze = LabelledGaze(X, np.ravel(y))
    with once_per_cause(), silenced("reversed_scores"):
        trained = train(Model(estimator), gaze, folds_of(cv, gaze), n_jobs)
        y_true = gaze.y[np.concatenate(trained.tests)]
        held_out = (_safe_indexing(X, test) for test in trained.tests)
        halves = list(map(_at_features, trained.estimators, held_out))

        def measured(chosen: Sequence[str]) -> float:
            parts = [
                score_matrix(rest, _shuffled(features, np.isin(names, chosen), rng))
                for features, names, rest in halves
            ]
            return measure(y_true, pd.concat(parts))

        groups = _groups(list(dict.fromkeys(name for _, names, _ in halves for name in names)), by)
        baseline = measured([])
        after = np.array([[measured(names) for _ in range(n_repeats)] for names in groups.values()])
    table = pd.DataFrame(
        {
            "importance": sign * (baseline - after.mean(axis=1)),
            "std": after.std(axis=1),
            "n_features": [len(names) for names in groups.values()],
            "baseline": baseline,
        },
        index=pd.Index(list(groups), name="feature" if by == "feature" else "group"),
    )
    return table.sort_values("importance", ascending=False, kind="stable")


def _at_features(model: Pipeline, X: Any) -> tuple[Any, list[str], Pipeline]:
    """Run a pipeline until it gives features; give those, their names and the steps that remain."""
    for position, (_, step) in enumerate(model.steps[:-1], start=1):
        if step not in (None, "passthrough"):
            X = step.transform(X)
            if names := _column_names(step, X):
                return X.compact() if isinstance(X, TrialValues) else X, names, model[position:]
    raise TypeError(
        "No step before this pipeline's last gives columns of features, as SaccadeFeatures and "
        "GPDFitter do."
    )


def _groups(names: Sequence[str], by: By) -> dict[str, list[str]]:
    if isinstance(by, Mapping):
        return {group: matching_features(names, wanted) for group, wanted in by.items()}
    groups: dict[str, list[str]] = {}
    for name in names:
        for group in _groups_of(str(name), by):
            groups.setdefault(group, []).append(name)
    return groups


def _groups_of(name: str, by: str) -> list[str]:
    """Read groups from a name such as "rise/left__shape" or "peak_speed"."""
    fit = name.rpartition("__")[0]
    if by == "feature":
        return [name]
    if not fit:
        return [name.partition("_")[0]]
    return [fit] if by == "fit" else list(dict.fromkeys(re.split("/|__", fit)))


def _shuffled(features: Any, columns: Any, rng: np.random.Generator) -> Any:
    """Copy features, with the marked columns' rows in a new order."""
    if isinstance(features, TrialValues):
        shuffled = copy.copy(features)
        shuffled.values = read_only(_shuffled(features.values, columns, rng))
        return shuffled
    shuffled, order = features.copy(), rng.permutation(len(features))
    cells = shuffled.iloc if isinstance(shuffled, pd.DataFrame) else shuffled
    cells[:, columns] = np.asarray(features)[:, columns][order]
    return shuffled
