"""The paper's four recognition experiments, each with shared and with disjoint stimuli."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from joblib import delayed

from ..distributions import PARAMETERS
from ._parallel import progress_bar, run_tasks
from ._plan import METRIC_SIZE, RECOGNITION_SIZES, SWEEP_SIZE, Plan, scaled
from ._recognition import recognition_rates

_RESULTS = (
    *("n_observers", "recognition", "recognition_sd", "always_no"),
    *("balanced", "rank1", "chance"),
)


class _Setting(NamedTuple):
    metric: str
    n_stimuli: int
    k: int
    m: int
    standardized: bool = False
    draw: str = "shared"


def recognition_table(
    fits: pd.DataFrame, plan: Plan, seed: int, n_jobs: int | None, progress: bool
) -> pd.DataFrame:
    """Run each setting of each experiment. One that several experiments share runs once."""
    rows = [
        (experiment, setting._replace(draw=draw))
        for experiment, setting in _experiments(fits, plan)
        for draw in ("shared", "disjoint")
    ]
    settings = list(dict.fromkeys(setting for _, setting in rows))
    rows_of = fits.groupby(["metric", "n_stimuli", "draw"], observed=True).indices
    needed = fits[["block", "trial", "observer", *PARAMETERS]]
    tasks = (
        delayed(_run)(needed.take(rows_of.get((s.metric, s.n_stimuli, s.draw), [])), s, plan, seed)
        for s in settings
    )
    with progress_bar("Recognition", len(settings), progress) as bar:
        results = dict(zip(settings, run_tasks(tasks, n_jobs, bar), strict=True))
    return pd.DataFrame(
        [{"experiment": name} | setting._asdict() | results[setting] for name, setting in rows],
        columns=["experiment", *_Setting._fields, *_RESULTS],
    )


def _experiments(fits: pd.DataFrame, plan: Plan) -> Iterator[tuple[str, _Setting]]:
    metrics, n_available = fits["metric"].unique().tolist(), int(fits["n_available"].iloc[0])
    (small,), (large,) = (scaled([size], n_available) for size in (SWEEP_SIZE, METRIC_SIZE))
    base = _Setting(metrics[0], small, plan.k, plan.m)
    for k in plan.k_values:
        yield "k", base._replace(k=k)
    for standardized in (False, True):
        for metric in metrics:
            yield "metric", base._replace(metric=metric, n_stimuli=large, standardized=standardized)
    for m in plan.m_values:
        yield "m", base._replace(m=m)
    for size in scaled(RECOGNITION_SIZES, n_available):
        yield "n_stimuli", base._replace(n_stimuli=size)


def _run(fits: pd.DataFrame, setting: _Setting, plan: Plan, seed: int) -> dict[str, Any]:
    """Average the repeats. With disjoint stimuli, each half trains once and is tested once."""
    fits = fits.dropna()
    n_blocks = fits.groupby("observer", observed=True)["block"].transform("nunique")
    fits = fits[n_blocks == (1 if setting.draw == "shared" else 2)]
    if (n_observers := fits["observer"].nunique()) < 2:
        return {"n_observers": n_observers}
    blocks = [rows for _, rows in fits.groupby("block")]
    runs = [
        recognition_rates(
            training,
            test,
            k=setting.k,
            m=setting.m,
            standardize=setting.standardized,
            n_vectors=plan.n_vectors,
            n_repeats=plan.n_repeats,
            random_state=seed,
        )
        for training, test in zip(blocks, reversed(blocks), strict=True)
    ]
    rates = pd.concat(runs)
    spread = rates["recognition"].std()
    return rates.mean().to_dict() | {"n_observers": n_observers, "recognition_sd": spread}
