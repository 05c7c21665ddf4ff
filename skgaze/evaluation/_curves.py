"""Accuracy against the probe's duration, the noise and the sampling rate."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._checks import check_number
from .._random import Seed, generator
from .._text import listing
from .._warnings import once_per_cause, silenced, warn
from .._watchers import LeakWatcher
from ..containers import Membership, Recordings, Trials
from ..model_selection import drawn_target, make_windows, trial_column
from ..preprocessing import Degrader
from ._cross_validation import UnseenPeople, folds_of
from ._runner import Fold, LabelledGaze, Model, Rows, Trained, train

TrainOn = Literal["degraded", "original"]

_SAME_RATE = 1.05
_NEARLY = 0.9  # A recording this close to the wanted duration is taken whole.
_COLUMNS = ["n_probes", "rank1", "eer", "chance", "rank1_low", "rank1_high", "eer_low", "eer_high"]


def accuracy_by_duration(
    estimator: Any,
    recordings: Recordings,
    durations_ms: Sequence[float],
    *,
    cv: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Measure how accuracy grows with the length of the probe.

    Each fold trains once, with one recording to a trial. Short probes are windows cut from the
    held-out recordings, and long ones pool several recordings of one observer. Probes do not
    overlap, and what does not fill one is left out, with a warning.

    Parameters
    ----------
    estimator : classifier
        A pipeline that takes gaze samples, such as `make_saccade_pipeline`.
    recordings : Recordings
        Data with timestamps or a sampling rate.
    durations_ms : sequence of float
        The probe durations to try.
    cv : splitter, default=DisjointKFold(5)
        How to split the recordings. With `UnseenPeople`, the estimator is a `Gallery`.
    n_jobs : int, optional
        The number of folds to fit at once.

    Returns
    -------
    DataFrame
        One row for each duration: ``duration_ms``, the probes' ``median_duration_ms``,
        ``n_probes``, ``rank1``, ``eer``, ``chance``, and the 95% intervals ``rank1_low``,
        ``rank1_high``, ``eer_low`` and ``eer_high``.

    See Also
    --------
    skgaze.plots.plot_durations : Draws the table.
    """
    if not isinstance(recordings, Recordings):
        raise TypeError(
            "accuracy_by_duration cuts its own probes, so it needs Recordings; got "
            f"{type(recordings).__name__}. Pass the recordings, and say in cv what to keep apart, "
            "as in DisjointKFold(2, disjoint='session')."
        )
    for duration in _listed(durations_ms, "durations_ms"):
        check_number(duration, "durations_ms", 0, np.inf)
    if np.isnan(recordings.durations_ms).all():
        raise ValueError("Durations need timestamps or a rate; pass time= or sampling_rate=.")
    gaze = LabelledGaze(recordings, recordings.metadata["observer"].to_numpy())
    folds, rows, unused = _folds(cv, gaze), [], {}
    _probes_lasting(max(durations_ms), recordings, [test for _, test in folds])  # Fails early.
    with once_per_cause():
        trained = _trained(Model.of(estimator), gaze, cv, folds, n_jobs)
        tested_ms = np.nansum(recordings.durations_ms[np.concatenate(trained.tests)])
        for ms in dict.fromkeys(durations_ms):
            probes, tests = _probes_lasting(ms, recordings, trained.tests)
            lengths = pd.Series(probes.X.durations_ms)
            row = trained._replace(tests=tests).score(probes).row()
            rows.append({"duration_ms": ms, "median_duration_ms": lengths.median()} | row)
            unused[ms] = 1 - lengths.sum() / tested_ms
    if shares := [f"{share:.1%} at {ms:g} ms" for ms, share in unused.items() if share > 1e-9]:
        warn(
            "unfilled_probes",
            f"Some of the held-out gaze does not fill a probe and is left out: {listing(shares)}.",
        )
    return pd.DataFrame(rows, columns=["duration_ms", "median_duration_ms", *_COLUMNS])


def _probes_lasting(
    duration_ms: float, recordings: Recordings, tests: Sequence[Rows]
) -> tuple[LabelledGaze, list[Rows]]:
    """Cut the test recordings into windows, or pool one observer's; give each fold's new rows."""
    typical_ms, folds = np.nanmedian(recordings.durations_ms), np.arange(len(tests))
    size, held_out = max(1, round(duration_ms / typical_ms)), recordings[np.concatenate(tests)]
    metadata = held_out.metadata.assign(fold=folds.repeat([len(test) for test in tests]))
    held_out = held_out.replace(metadata=metadata)
    if duration_ms < _NEARLY * typical_ms:
        with silenced():  # What is left over is counted with what does not fill a pooled probe.
            held_out = make_windows(held_out, duration_ms)
    groups = held_out.metadata.groupby(["fold", "observer"], observed=True).indices.values()
    indices = np.concatenate([rows[: len(rows) // size * size] for rows in groups])
    if not len(indices):
        raise ValueError(
            f"No observer has {duration_ms:g} ms in one fold. Use shorter probes or fewer folds."
        )
    X = Trials(held_out, Membership(np.arange(0, len(indices) + 1, size), indices))
    y, fold = (held_out.metadata[name].to_numpy()[indices[::size]] for name in ("observer", "fold"))
    return LabelledGaze(X, y), [np.flatnonzero(fold == each) for each in folds]


def accuracy_by_noise(
    estimator: Any,
    X: Recordings | Trials,
    noise_deg: Sequence[float],
    *,
    cv: Any = None,
    train_on: TrainOn = "degraded",
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure how accuracy falls as Gaussian noise is added to the gaze.

    Parameters
    ----------
    estimator : classifier
        A pipeline that takes gaze samples, such as `make_saccade_pipeline`.
    X : Trials or Recordings
        Data in degrees, or with a screen's geometry. The labels are the observers, or the target
        that the trials were drawn with.
    noise_deg : sequence of float
        The standard deviations to add on each axis, in degrees. 0 leaves the data as it is.
    cv : splitter, default=DisjointKFold(5)
        It may test no trial twice. With `UnseenPeople`, the estimator is a `Gallery`, and
        enrolment counts as training. All levels share the folds.
    train_on : {"degraded", "original"}, default="degraded"
        Whether the model is trained again on each level's data, as with a worse tracker, or once
        on the data as it is, as when only the probes come from a worse tracker.
    n_jobs : int, optional
        The number of folds to fit at once.
    random_state : int, RandomState or Generator, optional
        Seeds the noise.

    Returns
    -------
    DataFrame
        One row for each level: ``noise_deg``, ``n_probes``, ``rank1``, ``eer``, ``chance``, and
        the 95% intervals ``rank1_low``, ``rank1_high``, ``eer_low`` and ``eer_high``.

    See Also
    --------
    skgaze.plots.plot_noise : Draws the table.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(3, 4, random_state=0)
    >>> table = sg.evaluation.accuracy_by_noise(
    ...     sg.make_gpd_pipeline(), recordings, [0, 0.05], cv=sg.DisjointKFold(2), random_state=0
    ... )
    >>> table["n_probes"].tolist()
    [12, 12]
    """
    _check_gaze(X)
    for level in _listed(noise_deg, "noise_deg"):
        check_number(level, "noise_deg", 0, np.inf, closed="left")
    seed = int(generator(random_state).integers(2**32))
    return _curve(estimator, X, "noise_deg", noise_deg, cv, train_on, n_jobs, seed)


def accuracy_by_rate(
    estimator: Any,
    X: Recordings | Trials,
    sampling_rates: Sequence[float],
    *,
    cv: Any = None,
    train_on: TrainOn = "degraded",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Measure how accuracy falls as the sampling rate is lowered, by `Degrader`.

    Parameters
    ----------
    estimator : classifier
        A pipeline that takes gaze samples, such as `make_saccade_pipeline`.
    X : Trials or Recordings
        Data with timestamps or a sampling rate. The labels are the observers, or the target that
        the trials were drawn with.
    sampling_rates : sequence of float
        The rates to try, in Hz, at most the data's own.
    cv : splitter, default=DisjointKFold(5)
        As for `accuracy_by_noise`.
    train_on : {"degraded", "original"}, default="degraded"
        Whether the model is trained again at each rate, as with a slower tracker, or once on the
        data as it is, as when only the probes come from a slower tracker.
    n_jobs : int, optional
        The number of folds to fit at once.

    Returns
    -------
    DataFrame
        One row for each ``sampling_rate``, with the other columns of `accuracy_by_noise`.

    See Also
    --------
    skgaze.plots.plot_rates : Draws the table.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(3, 4, random_state=0)
    >>> table = sg.evaluation.accuracy_by_rate(
    ...     sg.make_gpd_pipeline(), recordings, [250, 125], cv=sg.DisjointKFold(2)
    ... )
    >>> table["sampling_rate"].tolist()
    [250, 125]
    """
    _check_gaze(X)
    recorded = X.metadata["sampling_rate"].max()
    if np.isnan(recorded):
        raise ValueError("The data's own rate is unknown; pass time= or sampling_rate=.")
    for rate in _listed(sampling_rates, "sampling_rates"):
        if check_number(rate, "sampling_rates", 0, np.inf) > _SAME_RATE * recorded:
            raise ValueError(
                f"The data was recorded at {recorded:.0f} Hz, so it cannot show what {rate:g} Hz "
                "gives."
            )
    return _curve(estimator, X, "sampling_rate", sampling_rates, cv, train_on, n_jobs, 0)


def _check_gaze(X: Any) -> None:
    if not isinstance(X, Recordings | Trials):
        raise TypeError(f"X must be Trials or Recordings; got {type(X).__name__}.")


def _listed(levels: Sequence[float], name: str) -> Sequence[float]:
    if np.ndim(levels) != 1 or not len(levels):
        raise ValueError(f"{name} must list the levels to try; got {levels!r}.")
    return levels


def _curve(
    estimator: Any,
    X: Recordings | Trials,
    parameter: str,
    levels: Sequence[float],
    cv: Any,
    train_on: TrainOn,
    n_jobs: int | None,
    seed: int,
) -> pd.DataFrame:
    if train_on not in ("degraded", "original"):
        raise ValueError(f'train_on must be "degraded" or "original"; got {train_on!r}.')
    y: Any = trial_column(X, "observer") if (target := drawn_target(X)) is None else target
    original, model, rows = LabelledGaze(X, y), Model.of(estimator), []
    folds, trained = _folds(cv, original), None
    if np.bincount(np.concatenate([test for _, test in folds])).max() > 1:
        raise ValueError("cv tests some trials twice. Use folds, such as DisjointKFold.")
    with once_per_cause():
        # The steps that would notice such a leak now see all folds at once.
        watcher = LeakWatcher()
        watcher._remember_training(X[folds[0][0]])
        watcher._warn_of_leak(X[folds[0][1]])
        for level in dict.fromkeys(levels):
            degrader = Degrader(random_state=seed).set_params(**{parameter: level})
            degraded = LabelledGaze(degrader.transform(X), y)
            if train_on == "degraded" or trained is None:
                training = degraded if train_on == "degraded" else original
                trained = _trained(model, training, cv, folds, n_jobs)
            rows.append({parameter: level} | trained.score(degraded).row())
    return pd.DataFrame(rows, columns=[parameter, *_COLUMNS])


def _folds(cv: Any, gaze: LabelledGaze) -> list[Fold]:
    return list(cv.split(gaze.X, gaze.y)) if isinstance(cv, UnseenPeople) else folds_of(cv, gaze)


def _trained(
    model: Model, gaze: LabelledGaze, cv: Any, folds: list[Fold], n_jobs: int | None
) -> Trained:
    trained = train(model, gaze, folds, n_jobs)
    return cv._enrolled(trained, gaze) if isinstance(cv, UnseenPeople) else trained
