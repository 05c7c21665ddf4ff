"""Run the paper's experiments, and those on what it left untested."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from .._progress import progress_bar
from .._random import Seed, generator
from .._warnings import once_per_cause, silenced, warn
from ..containers import Recordings, Trials, TrialValues
from ..datasets import simulate_observers
from ..evaluation import cross_val_score_matrix
from ..events import FixationRemover
from ..model_selection import make_trials
from ..plugins import describe
from ..steps import (
    HyperbolicMetric,
    SaccadeAmplitudes,
    StepLengths,
    compare_distributions,
    fit_intervals,
    make_gpd_pipeline,
    shape_by_threshold,
)
from ._fits import (
    EXAMPLE_SIZE,
    METRIC_SIZE,
    PAPER_OBSERVERS,
    PAPER_STIMULI,
    Examples,
    Plan,
    Work,
    check_fits,
    choose_examples,
    count_stimuli,
    fit_steps,
    halves,
    measure_steps,
    pooled,
    scaled_size,
    warn_about_fits,
)
from ._recognition import outcomes_of, recognition_tables
from ._summaries import summary_tables

AMPLITUDES = "amplitudes"
# The tables that need samples, with their columns of text.
FURTHER_TABLES = {
    "families": ("lengths", "observer", "family", "resampled"),
    "shape_by_threshold": ("lengths", "observer"),
    "shape_by_detector": ("detector", "observer"),
    "families_by_phase": ("phase", "observer", "family", "resampled"),
    "default_chain": ("metric", "observer"),
}
_DETECTORS = ("judd", "adaptive", "ivt", "labels")
_SHAPE = ["observer", "n_recordings", "n_steps", "shape", "shape_se", "shape_low", "shape_high"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `run_study`.

    Attributes
    ----------
    fits : DataFrame
        The result of `fit_random_trials`. `run_study` takes it again.
    tables : dict of DataFrame
        ``"r2"``, ``"standard_errors"``, ``"location"``, ``"mixture"``, ``"mixture_components"``,
        ``"recognition"`` and ``"recognition_by_observer"``; on MIT1003 also ``"published_r2"``. A
        study of samples also has ``"families"``, ``"shape_by_threshold"``,
        ``"shape_by_detector"``, ``"families_by_phase"`` and ``"default_chain"``.
    examples : Examples or None
        Scanpaths and one trial's steps. None if the study began from fits.
    notes : list of str
        What was scaled, assumed or left out.
    plan : Plan
        The sizes of the experiments.
    detector : str, callable or None
        What removed the fixations. None if the study began from fits.

    See Also
    --------
    run_study : Make one.
    conclusions : Set it beside the paper's findings.
    """

    fits: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    examples: Examples | None
    notes: list[str]
    plan: Plan
    detector: Any


def run_study(
    data: Recordings | pd.DataFrame,
    *,
    detector: Any = "judd",
    metrics: Sequence[str] | Mapping[str, Any] | None = None,
    radius: float | None = None,
    center: tuple[float, float] | None = None,
    plan: Plan | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Study:
    """Run the paper's experiments on goodness of fit, clusters and recognition.

    Further ones test the GPD against other families, also within each phase of a saccade, and set
    the default chain of `skgaze.make_gpd_pipeline` beside the paper's.

    Parameters
    ----------
    data : Recordings or DataFrame
        Gaze samples, or the ``fits`` of an earlier study, which are then not fitted again. Cut
        recordings of a single stimulus with `skgaze.make_windows` first.
    detector : str or callable, default="judd"
        For `FixationRemover`. The default is the paper's, and the default chain then keeps its own.
    metrics : list of str, or mapping of label to metric, optional
        By default Euclidean, and hyperbolic if there is a screen or a `radius`. The sweeps use
        the first.
    radius : float, optional
        The radius of the disk of ``"hyperbolic"``, in the unit of the positions.
    center : (float, float), optional
        Its centre.
    plan : Plan, optional
        The sizes of the experiments; by default the paper's. See `Plan.quick`.
    random_state : int, RandomState or Generator, optional
        Seeds everything. With the same integer, a study of the fits gives the same tables.
    n_jobs : int, optional
        The number of workers of joblib's active backend. The result does not depend on it.
    progress : bool, default=False
        Show bars on a terminal.

    Returns
    -------
    Study
        The fits, the tables and the notes.

    See Also
    --------
    conclusions : Set the result beside the paper's findings.
    skgaze.reports.write_study : Save the tables, the figures and a report.

    References
    ----------
    Reiner Lenz, "Saccadic Eye Movements and the Generalized Pareto Distribution",
    arXiv:1406.6201, 2014.

    Examples
    --------
    >>> import skgaze as sg
    >>> from skgaze.study import Plan, run_study
    >>> recordings = sg.datasets.simulate_observers(3, 40, random_state=0)
    >>> study = run_study(recordings, metrics=["euclidean"], plan=Plan.quick(), random_state=0)
    >>> study.tables["r2"].columns.tolist()
    ['metric', 'observer', 2, 4, 8, 20]
    """
    if not isinstance(data, Recordings | pd.DataFrame):
        raise TypeError(
            f"run_study needs Recordings or a table of fits; got {type(data).__name__}. Open files "
            "with skgaze.read or skgaze.reports.read_fits."
        )
    draw_seed, seed = generator(random_state).integers(2**31, size=2).tolist()
    on_fits = Work(plan or Plan(), seed, n_jobs, progress)
    on_samples, notes = on_fits._replace(seed=draw_seed), list[str]()
    if isinstance(data, Recordings):
        with once_per_cause() as notes:
            chosen = _choose_metrics(data, metrics, radius, center)
            marked = FixationRemover(detector).fit_transform(data)
            steps = measure_steps(marked, chosen)
        fits = fit_steps(marked, steps, on_samples)
        examples = choose_examples(marked, steps, draw_seed)
    else:
        fits, examples, detector = data, None, None
    check_fits(fits)
    with once_per_cause() as later_notes:
        warn_about_fits(fits, on_fits.plan)
        tables = summary_tables(fits, on_fits) | recognition_tables(fits, on_fits)
        if isinstance(data, Recordings):
            tables |= _distribution_tables(marked, steps, detector, on_samples)
        if isinstance(data, Recordings) and detector != "none":  # Fixation centres have no phases.
            try:
                tables |= _grouped_tables(data, chosen, detector, on_samples)
            except ValueError as error:  # The paper's experiments need less, and still stand.
                warn("no_default_chain", f"The phases and the default chain are left out. {error}")
    return Study(fits, tables, examples, notes + later_notes, on_fits.plan, detector)


def simulate_paper_data(*, quick: bool = False, random_state: Seed = None) -> Recordings:
    """Simulate a dataset of MIT1003's size: 15 observers, 1,003 images, 3 s at 240 Hz.

    Parameters
    ----------
    quick : bool, default=False
        Simulate 8 observers and 200 images instead.
    random_state : int, RandomState or Generator, optional
        Seeds the simulation.

    Returns
    -------
    Recordings
        Simulated recordings.
    """
    size = (8, 200) if quick else (PAPER_OBSERVERS, PAPER_STIMULI)
    return simulate_observers(*size, duration_ms=3000, sampling_rate=240, random_state=random_state)


def _choose_metrics(
    recordings: Recordings,
    metrics: Sequence[str] | Mapping[str, Any] | None,
    radius: float | None,
    center: tuple[float, float] | None,
) -> dict[str, Any]:
    if isinstance(metrics, Mapping) and metrics:
        chosen = dict(metrics)
    elif metrics:
        names = [metrics] if isinstance(metrics, str) else metrics
        if not all(isinstance(name, str) for name in names):
            raise TypeError("metrics must list names; give callables as {'label': metric}.")
        chosen = {name: name for name in names}
    elif recordings.screen is None and radius is None:
        warn("no_disk", "The hyperbolic metric is left out: it needs a screen or a radius.")
        chosen = {"euclidean": "euclidean"}
    else:
        chosen = {"euclidean": "euclidean", "hyperbolic": "hyperbolic"}
    if radius is not None or center is not None:
        if "hyperbolic" not in chosen:
            raise ValueError("radius and center belong to the hyperbolic metric, which is not run.")
        chosen["hyperbolic"] = HyperbolicMetric(radius, center)
    return chosen


@silenced()  # A trial that cannot be fitted is NaN, and the conclusions count the rest.
def _distribution_tables(
    marked: Recordings, steps: Mapping[str, TrialValues], detector: Any, work: Work
) -> dict[str, pd.DataFrame]:
    """Test the GPD against other families, above thresholds and with other detectors."""
    X, y = _one_trial_each(marked, work.seed)
    lengths = {name: pooled(values, X) for name, values in steps.items()}
    X, first = X.compact(), next(iter(steps))
    if detector != "none":
        lengths[AMPLITUDES] = SaccadeAmplitudes().fit_transform(X)
    thresholds = shape_by_threshold(lengths[first], y, **work.resampling)
    shapes = {
        name: fit_intervals(values, y, n_jobs=work.n_jobs, **work.resampling)[_SHAPE]
        for name, values in _steps_by_detector(X, detector)
    }
    return {
        "families": _stacked(_families(lengths, y, work), "lengths"),
        "shape_by_threshold": _stacked({first: thresholds}, "lengths"),
        "shape_by_detector": _stacked(shapes, "detector"),
    }


def _families(steps: Mapping[str, TrialValues], y: Any, work: Work) -> dict[str, pd.DataFrame]:
    return {
        name: compare_distributions(values, y, n_jobs=work.n_jobs, **work.resampling)
        for name, values in progress_bar(work.progress, steps.items(), desc="Families")
    }


def _one_trial_each(marked: Recordings, seed: int) -> tuple[Trials, Any]:
    """Draw one trial of each observer. It is not scaled, since resampling needs recordings."""
    size = min(EXAMPLE_SIZE, count_stimuli(marked))
    X, y = make_trials(marked, size, 1, disjoint=None, random_state=seed)
    return X, y.astype(str)


def _steps_by_detector(X: Trials, first: Any) -> Iterator[tuple[str, TrialValues]]:
    yield first if isinstance(first, str) else describe(first), StepLengths().fit_transform(X)
    for name in () if first == "none" else _DETECTORS:  # Fixation centres hold nothing to detect.
        if name != first:
            try:
                marked = FixationRemover(name).fit_transform(X)
            except ValueError:  # It needs degrees or labels, which this data lacks.
                continue
            yield name, StepLengths().fit_transform(marked)


@silenced()
def _grouped_tables(
    recordings: Recordings, metrics: Mapping[str, Any], detector: Any, work: Work
) -> dict[str, pd.DataFrame]:
    """Test the GPD within each phase, and run the default chain with each metric."""
    # The default chain has a detector of its own in place of the paper's.
    chain = make_gpd_pipeline(detector=None if detector == "judd" else detector, n_jobs=work.n_jobs)
    marked = chain["fixations"].fit_transform(recordings)
    X, y = _one_trial_each(marked, work.seed)
    steps = StepLengths(next(iter(metrics.values())), by="phase").fit_transform(X)
    phases = _families({phase: steps.group(phase) for phase in steps.groups}, y, work)
    rates = {
        name: _recognition_by(clone(chain[1:]).set_params(lengths__metric=metric), marked, work)
        for name, metric in progress_bar(work.progress, metrics.items(), desc="Default chain")
    }
    return {
        "families_by_phase": _stacked(phases, "phase"),
        "default_chain": _stacked(rates, "metric"),
    }


def _recognition_by(chain: Any, marked: Recordings, work: Work) -> pd.DataFrame:
    """Train on M trials of each half of the stimuli, and test on those of the other half."""
    n_available = count_stimuli(marked)
    size = scaled_size(METRIC_SIZE, n_available)
    n_trials = 2 * min(work.plan.m, math.comb(n_available // 2, size))
    X, y = make_trials(marked, size, n_trials, random_state=work.seed, **halves(marked))
    steps, y, half = chain["lengths"].fit_transform(X), y.astype(str), np.asarray(X.blocks)
    measured = steps.sizes > 0
    observers = np.intersect1d(y[measured & (half == 0)], y[measured & (half == 1)])
    if len(observers) < 2:
        raise ValueError("They need two observers with saccades in both halves of the stimuli.")
    kept = measured & np.isin(y, observers)
    fits, y, half = chain["gpd"].fit_transform(steps[kept]), y[kept], half[kept]
    scores = cross_val_score_matrix(chain[2:], fits, y, cv=PredefinedSplit(half))
    outcomes = pd.DataFrame(outcomes_of(scores.to_numpy(), scores.columns.get_indexer(y)))
    by_observer = outcomes.groupby([y, half]).mean().groupby(level=0).mean()
    by_observer = by_observer.reset_index(names="observer")
    by_observer.insert(0, "n_stimuli", size)
    return by_observer


def _stacked(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    table = pd.concat(tables, names=[key]).reset_index(key).reset_index(drop=True)
    return table.drop(columns="trial", errors="ignore")
