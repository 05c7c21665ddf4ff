"""The sizes of the experiments, their table of fits, and the examples that figures show."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import PurePath
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from .._progress import progress_bar
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import silenced, warn
from ..containers import Recording, Recordings, Trials, TrialValues
from ..model_selection import make_trials, stimulus_codes
from ..steps import StepLengths, fit_table

PAPER_OBSERVERS, PAPER_STIMULI = 15, 1003
TABLE_SIZES = (50, 100, 200, 500)
SWEEP_SIZE, METRIC_SIZE, EXAMPLE_SIZE = 50, 250, 200
MIXTURE_SIZES = (50, 200)
RECOGNITION_SIZES = (50, 100, 200, 250)  # Trials of 500 would fill half of the stimuli.

FIT_TEXT_COLUMNS = ("dataset", "metric", "unit", "draw", "observer")
_NUMBER_COLUMNS = (
    *("n_available", "n_stimuli", "block", "trial"),
    *("shape", "scale", "location", "n_steps", "r2", "shape_se", "scale_se"),
)
# What the paper shows, taken where the data has it.
_OBSERVERS, _FITTED_OBSERVER = ("ems", "hp", "jw", "kae"), "jw"
_STIMULI = ("i14020903", "i113347896")


@dataclass(frozen=True)
class Plan:
    """How large the experiments are. The defaults are the paper's.

    Parameters
    ----------
    n_trials : int, default=5000
        Trials per observer and size. The comparison of metrics takes twice as many.
    n_disjoint_trials : int, default=1000
        Trials per observer and size in each half of the stimuli.
    k, m : int, default=20, 50
        The number of density samples, and of training trials per observer.
    k_values, m_values : tuple of int
        Their sweeps.
    n_vectors : int, default=5000
        The random vectors that are classified in a repeat.
    n_repeats : int, default=100
        The number of repeats.
    n_resamples : int, default=99
        The resamples behind each test of fit and each interval, which the paper does not have.
        A test at the 5% level needs at least 19.

    See Also
    --------
    run_study : Run the experiments at these sizes.
    """

    n_trials: int = 5000
    n_disjoint_trials: int = 1000
    k: int = 20
    m: int = 50
    k_values: tuple[int, ...] = (2, 5, 10, 20, 50, 100)
    m_values: tuple[int, ...] = (5, 10, 20, 50, 100)
    n_vectors: int = 5000
    n_repeats: int = 100
    n_resamples: int = 99

    def __post_init__(self) -> None:
        for name, values in vars(self).items():
            for value in values if isinstance(values, Iterable) else [values]:
                check_scalar(value, name, Integral, min_val=19 if name == "n_resamples" else 1)

    @property
    def is_quick(self) -> bool:
        """Whether there are fewer trials, vectors or repeats than in the paper."""
        names = ("n_trials", "n_vectors", "n_repeats")
        return any(getattr(self, name) < getattr(Plan, name) for name in names)

    @classmethod
    def quick(cls) -> Self:
        """Make a plan for a first look, with few trials and short sweeps.

        Returns
        -------
        Plan
            The plan.
        """
        return cls(
            100, 50, m=20, k_values=(5, 20, 50), m_values=(5, 10, 20), n_repeats=10, n_resamples=19
        )


def scaled_size(paper_size: int, n_available: int) -> int:
    """Give the trial size that takes the same share of the stimuli as the paper's."""
    return max(1, round(paper_size * min(1, n_available / PAPER_STIMULI)))


def scaled(paper_sizes: Iterable[int], n_available: int) -> list[int]:
    """Scale several sizes, and give the distinct ones."""
    return sorted({scaled_size(size, n_available) for size in paper_sizes})


class Work(NamedTuple):
    """How a study's experiments are to run."""

    plan: Plan
    seed: Any
    n_jobs: int | None
    progress: bool

    @property
    def resampling(self) -> dict[str, Any]:
        """The options of each test of fit and each interval."""
        return {"n_resamples": self.plan.n_resamples, "random_state": self.seed}

    def map(self, function: Any, tasks: Iterable[Any], title: str, n_tasks: int) -> list[Any]:
        """Call a function with each task. Threads suffice, since the kernels free the GIL."""
        shown = progress_bar(self.progress, tasks, desc=title, total=n_tasks)
        return Parallel(self.n_jobs, prefer="threads")(delayed(function)(*task) for task in shown)


def fit_random_trials(
    recordings: Recordings,
    metrics: Mapping[str, Any] | None = None,
    *,
    plan: Plan | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Draw the trials of all the paper's experiments, and fit each.

    With fewer stimuli than the paper's 1,003, trials shrink in proportion, and no set of stimuli
    is drawn twice.

    Parameters
    ----------
    recordings : Recordings
        The output of `FixationRemover`. Otherwise all samples count.
    metrics : mapping of str to metric, optional
        A label for each metric, given as to `StepLengths`. By default Euclidean alone.
    plan, random_state, n_jobs, progress
        As for `run_study`.

    Returns
    -------
    DataFrame
        One row per metric, trial and observer, with the columns of `fit_table` and these:
        ``metric`` and the ``unit`` of its lengths; ``draw``, which is ``"shared"`` for the paper's
        draw from all stimuli and ``"disjoint"`` for trials within one half (``block``) of them;
        ``n_stimuli`` per trial; ``trial``; and the data's ``dataset`` and ``n_available`` stimuli.
    """
    steps = measure_steps(recordings, metrics or {"euclidean": "euclidean"})
    return fit_steps(recordings, steps, Work(plan or Plan(), random_state, n_jobs, progress))


def measure_steps(recordings: Recordings, metrics: Mapping[str, Any]) -> dict[str, TrialValues]:
    """Measure each recording once, here, so that no worker needs a metric or a sample."""
    return {name: StepLengths(metric).fit_transform(recordings) for name, metric in metrics.items()}


def count_stimuli(recordings: Recordings) -> int:
    """Count what trials are drawn from: the stimuli, or their windows."""
    n_available = len(np.unique(stimulus_codes(recordings.metadata)))
    if n_available < 2:
        raise ValueError(
            "The study draws random sets of stimuli, and the data has only one. Check the stimulus "
            "column, or cut long recordings into windows."
        )
    return n_available


def pooled(steps: TrialValues, trials: Trials) -> TrialValues:
    """Pool the steps of single recordings by trial."""
    return TrialValues(steps.values, steps.offsets, trials.membership)


def fit_steps(recordings: Recordings, steps: Mapping[str, TrialValues], work: Work) -> pd.DataFrame:
    """Fit the trials of each draw, with one task for each observer and metric."""
    metadata, n_available = recordings.metadata, count_stimuli(recordings)
    dataset = listing(metadata["dataset"].dropna().unique()) if "dataset" in metadata else ""
    units = {"euclidean": recordings.unit, "hyperbolic": "disk radii"}  # A user's is unknown.
    draws, rng = _draws(work.plan, n_available), generator(work.seed)

    def tasks_of(draw: str, size: int) -> Iterator[tuple[TrialValues, dict[str, Any]]]:
        split = halves(recordings) if draw == "disjoint" else {"disjoint": None}
        with silenced():
            X, y = make_trials(recordings, size, draws[draw, size], random_state=rng, **split)
        labels = {"dataset": dataset, "n_available": n_available, "draw": draw, "n_stimuli": size}
        for observer, rows in pd.Series(y).groupby(y.astype(str)).indices.items():
            trials = X[rows]
            blocks = np.zeros(len(trials), int) if trials.blocks is None else trials.blocks
            turns = np.arange(len(blocks)) - np.searchsorted(blocks, blocks)
            for metric, values in steps.items():
                keys = labels | {"metric": metric, "unit": units.get(metric, "")}
                keys |= {"block": blocks, "trial": turns, "observer": observer}
                yield pooled(values, trials).compact(), keys  # No task carries the whole store.

    tasks = (task for draw, size in draws for task in tasks_of(draw, size))
    n_tasks = len(draws) * len(steps) * metadata["observer"].nunique()
    fits = pd.concat(work.map(_fit, tasks, "Fitting", n_tasks), ignore_index=True)
    return fits.astype(dict.fromkeys(FIT_TEXT_COLUMNS, "category"))


def _fit(steps: TrialValues, keys: dict[str, Any]) -> pd.DataFrame:
    with silenced():
        return pd.DataFrame(keys | dict(fit_table(steps, n_jobs=1)))


def halves(recordings: Recordings) -> dict[str, Any]:
    """Give the options of `make_trials` that draw each trial in one half of the stimuli."""
    several = recordings.metadata["stimulus"].nunique() > 1
    return {"disjoint": "stimulus" if several else "window", "n_blocks": 2}


def _draws(plan: Plan, n_available: int) -> dict[tuple[str, int], int]:
    """Give the number of trials per observer for each kind of draw and each size."""
    wanted = dict.fromkeys(scaled(TABLE_SIZES, n_available), plan.n_trials)
    wanted[scaled_size(METRIC_SIZE, n_available)] = 2 * plan.n_trials
    draws = {
        ("shared", size): min(wanted[size], math.comb(n_available, size)) for size in sorted(wanted)
    }
    for size in scaled(RECOGNITION_SIZES, n_available):
        draws["disjoint", size] = 2 * min(plan.n_disjoint_trials, math.comb(n_available // 2, size))
    return draws


def fitted_rows(fits: pd.DataFrame) -> pd.DataFrame:
    """Drop the trials that have no fit, and refuse rows that cannot be compared."""
    if missing := [name for name in ("observer", "shape", "scale") if name not in fits]:
        raise ValueError(f"The fits lack the columns {listing(missing)}; see skgaze.fit_table.")
    if mixed := [name for name in ("metric", "n_stimuli") if len(set(fits.get(name, ()))) > 1]:
        raise ValueError(f"The fits mix several values of {listing(mixed)}; select one of each.")
    fits = fits[fits["shape"].notna()]
    if (n_observers := fits["observer"].nunique()) < 2:
        raise ValueError(f"The fits are of {counted(n_observers, 'observer')}; two are needed.")
    return fits


def check_fits(fits: pd.DataFrame) -> None:
    """Refuse a table that `fit_random_trials` did not make, or that has nothing to study."""
    if missing := [name for name in (*FIT_TEXT_COLUMNS, *_NUMBER_COLUMNS) if name not in fits]:
        raise ValueError(
            f"This is no table of fits: it lacks the columns {listing(missing)}. Pass the fits of "
            "an earlier study, or the recordings in their place."
        )
    if len(fits) and (text := list(fits[list(_NUMBER_COLUMNS)].select_dtypes(exclude="number"))):
        raise ValueError(f"The table of fits has text among the numbers of {listing(text)}.")
    fitted = fits.loc[fits["shape"].notna() & (fits["draw"] == "shared"), ["metric", "observer"]]
    n_observers = fitted.drop_duplicates()["metric"].value_counts()
    for metric in fits["metric"].unique() if len(fits) else ["any"]:
        if n_observers.get(metric, 0) < 2:
            raise ValueError(
                f"The {metric} steps of only {counted(n_observers.get(metric, 0), 'observer')} can "
                "be fitted, and the study needs two. Check that the detector suits the data "
                "('none' for fixation centres), and that the metric covers the positions."
            )


def warn_about_fits(fits: pd.DataFrame, plan: Plan) -> None:
    """Say how the table of fits falls short of the paper's."""
    n_available = int(fits["n_available"].iloc[0])
    if n_available < PAPER_STIMULI:
        sizes = sorted([*TABLE_SIZES, METRIC_SIZE])
        warn(
            "scaled_trials",
            f"The data has {n_available:,} stimuli and the paper had {PAPER_STIMULI:,}, so its "
            f"trials of {listing(sizes)} stimuli are scaled to "
            f"{listing(scaled_size(size, n_available) for size in sizes)}.",
        )
    shared = fits["draw"] == "shared"
    n_trials = fits.loc[shared, "trial"].groupby(fits["n_stimuli"]).max() + 1
    if len(few := n_trials[n_trials < plan.n_trials]):
        counts = listing(f"{count:,} of size {size}" for size, count in few.items())
        warn(
            "few_distinct_trials",
            f"There are fewer distinct trials than the {plan.n_trials:,} asked for: {counts}. "
            "Each half of the stimuli gives fewer still. Where M exceeds their number, all are "
            "trained on, and the paper's protocol then tests on its training trials.",
        )
    failed = fits["shape"].isna()
    if failed.any():
        warn(
            "trials_left_out",
            f"{failed.sum():,} of {counted(len(fits), 'trial')} have too few distinct steps to be "
            f"fitted and are left out (of {listing(fits.loc[failed, 'observer'].unique())}).",
        )
    if n_bounded := (fits["shape"] == -1).sum():
        warn(
            "fits_at_boundary",
            f"In {n_bounded:,} of {counted(len(fits), 'trial')} the fit stopped at the boundary "
            "shape = -1. They are kept.",
        )
    settings = ["metric", "draw", "n_stimuli", "block"]
    fitted = fits.loc[~failed, [*settings, "observer"]].drop_duplicates()
    n_settings, counts = len(fitted.drop_duplicates(settings)), fitted["observer"].value_counts()
    if absent := [name for name in fits["observer"].unique() if counts.get(name, 0) < n_settings]:
        warn(
            "observers_left_out",
            f"Left out of some experiments, for want of a fitted trial of that size or in both "
            f"halves of the stimuli: {counted(len(absent), 'observer')} ({listing(absent)}). Each "
            "result gives its own number of observers.",
        )


class Examples(NamedTuple):
    """The data behind the paper's Figures 2 to 7.

    Attributes
    ----------
    scanpaths : dict
        For two stimuli, the `Recording` of each of four observers.
    fits : DataFrame
        One trial of one observer, with a row for each metric that can fit it.
    steps : dict
        That trial's step lengths, by metric.
    """

    scanpaths: dict[Any, dict[Any, Recording]]
    fits: pd.DataFrame
    steps: dict[str, NDArray[np.float64]]


def choose_examples(
    recordings: Recordings, steps: Mapping[str, TrialValues], seed: int
) -> Examples:
    """Take the paper's examples, or else the most seen stimuli and a fit of median quality."""
    size = scaled_size(EXAMPLE_SIZE, count_stimuli(recordings))
    with silenced():
        X, y = make_trials(recordings, size, 1, disjoint=None, random_state=seed)
        tables = {name: fit_table(pooled(values, X), y) for name, values in steps.items()}
    ranked = next(iter(tables.values())).dropna(subset="r2").sort_values("r2")
    papers = ranked.index[ranked["observer"] == _FITTED_OBSERVER]
    row = papers[:1] if len(papers) else ranked.index[len(ranked) // 2 :][:1]
    fits = pd.concat(
        table.loc[row].assign(metric=name, n_stimuli=size) for name, table in tables.items()
    ).dropna(subset="r2")
    values = {name: pooled(steps[name], X)[row] for row, name in fits["metric"].items()}
    return Examples(_scanpaths(recordings), fits.reset_index(drop=True), values)


def _scanpaths(recordings: Recordings) -> dict[Any, dict[Any, Recording]]:
    seen = recordings.metadata.drop_duplicates(["stimulus", "observer"])
    stimuli = _ranked(seen["stimulus"], _STIMULI)[:2]
    seen = seen[seen["stimulus"].isin(stimuli)]
    order = _ranked(seen["observer"], _OBSERVERS)
    scanpaths = {}
    for stimulus in stimuli:
        row_of = {name: row for row, name in seen["observer"][seen["stimulus"] == stimulus].items()}
        observers = [name for name in order if name in row_of][:4]
        # A subset is a copy, so the result does not keep all recordings in memory.
        subset = recordings[[row_of[name] for name in observers]]
        scanpaths[stimulus] = dict(zip(observers, subset, strict=True))
    return scanpaths


def _ranked(names: pd.Series, preferred: Iterable[str]) -> list[Any]:
    counts = names.value_counts()
    return sorted(
        names.unique(), key=lambda n: (PurePath(str(n)).stem not in preferred, -counts[n])
    )
