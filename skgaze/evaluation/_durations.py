"""Accuracy against the duration of the probe."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import counted
from ..containers import Membership, Recordings, Trials, offsets_from
from ..exceptions import DataWarning
from ..model_selection import make_windows
from ._measures import equal_error_rate, rank_k_accuracy
from ._scores import fit_folds, score_matrix

_NEARLY = 0.9  # A recording this close to the wanted duration is taken whole.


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
        How to split the recordings.
    n_jobs : int, optional
        The number of folds to fit at once.

    Returns
    -------
    DataFrame
        One row for each duration: ``duration_ms``, the probes' ``median_duration_ms``,
        ``n_probes``, ``rank1``, ``eer`` and ``chance``.
    """
    if np.isnan(recordings.durations_ms).all():
        raise ValueError("Durations need timestamps or a rate; pass time= or sampling_rate=.")
    observers = recordings.metadata["observer"].to_numpy()
    typical = float(np.nanmedian(recordings.durations_ms))
    folds = fit_folds(estimator, recordings, observers, cv, None, n_jobs)
    rows = []
    for duration in durations_ms:
        truth, scores, lengths = [], [], []
        for model, test in folds:
            probes, y = _probes(recordings[test], duration, typical)
            if len(probes):
                truth.append(y)
                scores.append(score_matrix(model, probes))
                lengths.append(probes.durations_ms)
        if not truth:
            raise ValueError(
                f"No observer has {duration:g} ms in one fold. Use shorter probes or fewer folds."
            )
        y, table = np.concatenate(truth), pd.concat(scores)
        rows.append(
            {
                "duration_ms": duration,
                "median_duration_ms": np.median(np.concatenate(lengths)),
                "n_probes": len(y),
                "rank1": rank_k_accuracy(y, table),
                "eer": equal_error_rate(y, table),
                "chance": 1 / table.shape[1],
            }
        )
    return pd.DataFrame(rows)


def _probes(held_out: Recordings, duration: float, typical: float) -> tuple[Trials, NDArray[Any]]:
    size = max(1, round(duration / typical))
    if duration < _NEARLY * typical:
        held_out = make_windows(held_out, duration)
    observers = held_out.metadata["observer"]
    groups = observers.groupby(observers).indices.values()
    indices = np.concatenate([rows[: len(rows) // size * size] for rows in groups])
    if len(indices) < len(held_out):
        warnings.warn(
            f"{counted(len(held_out) - len(indices), 'recording')} of one fold do not fill a "
            f"probe of {duration:g} ms and are left out.",
            DataWarning,
            stacklevel=3,
        )
    membership = Membership(offsets_from(np.full(len(indices) // size, size)), indices)
    return Trials(held_out, membership), observers.to_numpy()[indices[::size]]
