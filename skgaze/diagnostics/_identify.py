"""From recordings to an audited result."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from .._random import Seed, generator
from .._text import counted, listing
from ..containers import Recordings
from ..evaluation import (
    confidence_interval,
    d_prime,
    equal_error_rate,
    rank_k_accuracy,
)
from ..exceptions import DataWarning
from ._audit import cautions, luck_limit
from ._models import NotEnoughDataError, model_runs
from ._probes import at_common_rate, draw_probes, without_empty
from ._result import Identification

_FEWEST_SAMPLES = 50  # Shorter recordings without a rate look like lists of fixations.
_RESAMPLES = 400


def identify(
    recordings: Recordings,
    *,
    detector: Any = "adaptive",
    metric: Any = "euclidean",
    disjoint: str | None = None,
    n_folds: int | None = None,
    n_stimuli: int | None = None,
    audit: bool = True,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    progress: bool = False,
) -> Identification:
    """Measure how well the observers of a dataset can be told apart, and audit the result.

    `make_saccade_pipeline` and `make_gpd_pipeline` are cross-validated on the same probes, which
    do not overlap. Recordings at different rates are resampled to the lowest first.

    Parameters
    ----------
    recordings : Recordings
        The data.
    detector : str or callable, default="adaptive"
        The saccade detector. With ``"none"`` only the paper's chain runs.
    metric : str or callable, default="euclidean"
        The metric of the paper's chain.
    disjoint : {"stimulus", "session", "window"}, optional
        What training and test data may not share. By default the first of these of which most
        observers have several; windows are cut as needed.
    n_folds : int, optional
        By default six, or fewer if most observers have too few stimuli.
    n_stimuli : int, optional
        Stimuli per probe. By default about a minute's worth, and at most a fold's.
    audit : bool, default=True
        Also score fixation noise alone, and shuffled labels.
    n_jobs : int, optional
        The number of folds to fit at once.
    random_state : int, RandomState or Generator, default=0
        Seeds the probes, the shuffle and the intervals.
    progress : bool, default=False
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Identification
        The figures and scores. Warnings about the data are collected in its ``notes``.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(4, 12, random_state=0)
    >>> result = sg.identify(recordings, audit=False)
    >>> result.chance, result.rank1 > 0.9
    (0.25, True)
    """
    if not isinstance(recordings, Recordings):
        raise TypeError(
            f"identify needs Recordings; got {type(recordings).__name__}. Use skgaze.read or "
            "skgaze.Recordings.from_frame."
        )
    _check(recordings, detector)
    rng = generator(random_state)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        usable, left_out = without_empty(recordings)
        probes = draw_probes(at_common_rate(usable), disjoint, n_folds, n_stimuli, rng)
        interval_seed = int(rng.integers(2**32))  # Drawn first, so the audit does not move it.
        jobs = model_runs(probes, detector, metric, audit, n_jobs, rng)
        bar = tqdm(jobs.items(), unit="model", leave=False, disable=None if progress else True)
        outcomes = {}
        for name, job in bar:
            bar.set_description(name)
            try:
                outcomes[name] = job()
            except NotEnoughDataError as error:
                if not outcomes:
                    raise
                left_out.append(f"The model '{name}': {error}")
    main = next(iter(outcomes))
    # Resampling observers would miss the variation between shuffles.
    figures = {
        name: _figures(y, scores, None if name == "shuffled" else interval_seed)
        for name, (y, scores) in outcomes.items()
    }
    metadata = probes.X.metadata
    return Identification(
        figures=pd.DataFrame(figures).T,
        y_true=probes.y,
        scores=outcomes[main][1],
        n_recordings=len(metadata),
        n_folds=probes.n_folds,
        disjoint=probes.disjoint,
        probe_seconds=float(np.median(probes.X.durations_ms)) / 1000,
        simulated="dataset" in metadata and bool((metadata["dataset"] == "simulated").any()),
        shuffled_limit=luck_limit(outcomes["shuffled"][0]) if "shuffled" in outcomes else np.nan,
        cautions=cautions(usable, probes.disjoint),
        left_out=left_out + probes.left_out,
        notes=list(dict.fromkeys(str(warning.message) for warning in caught)),
    )


def _check(recordings: Recordings, detector: Any) -> None:
    observers = recordings.metadata["observer"].unique()
    if len(observers) < 2:
        raise ValueError(
            f"Telling people apart needs at least two observers; the data has "
            f"{counted(len(observers), 'observer')} ({listing(observers)}). Give more files, or "
            "say where the observer is named (--observer or --pattern)."
        )
    untimed = np.isnan(recordings.sampling_rates).all()
    if untimed and detector != "none" and np.median(recordings.n_samples) < _FEWEST_SAMPLES:
        raise ValueError(
            "The recordings have no time and few samples, so saccades cannot be detected. If the "
            "rows are fixations, use the detector 'none' (--detector none); otherwise name the "
            "time column or the rate."
        )


def _figures(y: NDArray[Any], scores: pd.DataFrame, seed: int | None) -> dict[str, float]:
    figures = {}
    for name, measure in (("rank1", rank_k_accuracy), ("eer", equal_error_rate)):
        figures[name] = measure(y, scores)
        interval = (np.nan, np.nan)
        if seed is not None:
            interval = confidence_interval(
                measure, y, scores, n_resamples=_RESAMPLES, random_state=seed
            )
        figures[f"{name}_low"], figures[f"{name}_high"] = interval
    return figures | {"d_prime": d_prime(y, scores)}
