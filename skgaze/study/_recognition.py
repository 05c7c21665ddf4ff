"""The paper's recognition protocol, with one SVM per observer, and its four experiments."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from .._random import Seed, generator
from .._text import listing
from ..steps import PARAMETERS, HellingerSampler, check_parameters
from ._fits import (
    METRIC_SIZE,
    RECOGNITION_SIZES,
    SWEEP_SIZE,
    Plan,
    Work,
    fitted_rows,
    scaled,
    scaled_size,
)

Floats = NDArray[np.float64]
_Row = dict[str, Any]

_BATCH = 4096  # All 200 samples of the paper's 150,000 fits would take 240 MB.
_RESULTS = (
    *("n_observers", "recognition", "recognition_sd", "always_no"),
    *("balanced", "rank1", "chance", "recognition_se", "rank1_se"),
)


def recognition_rates(
    fits: pd.DataFrame,
    test_fits: pd.DataFrame | None = None,
    *,
    k: int = 20,
    m: int = 50,
    standardize: bool = False,
    n_vectors: int = 5000,
    n_repeats: int = 100,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Train on a few trials, and classify random vectors, as the paper does.

    The grid and the `k` density samples of highest variance are learned from all of `fits`. The
    same `m` random trials of every observer train a linear SVM with C = 1 for each observer. A
    repeat then classifies `n_vectors` vectors of random observers and random trials.

    Parameters
    ----------
    fits : DataFrame
        With ``observer``, ``shape``, ``scale`` and ``location``, for one metric and trial size.
        Rows that are NaN are skipped.
    test_fits : DataFrame, optional
        The fits to classify, of the same observers. By default `fits`, as in the paper, so that
        training and test trials share recordings and can be the same trial.
    k, m, n_vectors, n_repeats : int
        As for `Plan`. An observer with fewer than `m` trials is trained on all.
    standardize : bool, default=False
        Scale the samples to unit variance, which the paper does not.
    random_state : int, RandomState or Generator, optional
        Seeds the choice of trials.

    Returns
    -------
    DataFrame
        One row per repeat. ``recognition`` is the paper's rate: the mean accuracy of the SVMs'
        yes or no. ``always_no`` is that rate for SVMs that never say yes, and ``balanced`` the
        mean of the rates of correct yes and of correct no. ``rank1`` is the share of vectors whose
        own SVM scores highest, against a ``chance`` of one in ``n_observers``.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze.study import recognition_rates
    >>> fits = pd.DataFrame({"observer": list("abc") * 20, "shape": 0.1, "location": 0.0})
    >>> fits["scale"] = [1.0, 2.0, 4.0] * 20
    >>> rates = recognition_rates(fits, standardize=True, random_state=0)
    >>> rates[["always_no", "rank1"]].mean().round(2).tolist()
    [0.67, 1.0]
    """
    plan = Plan(k=k, m=m, n_vectors=n_vectors, n_repeats=n_repeats)
    tests = fits if test_fits is None else test_fits
    return _recognize(fits, tests, plan, standardize, random_state)[0]


def _recognize(
    fits: pd.DataFrame, tests: pd.DataFrame, plan: Plan, standardize: bool, seed: Seed
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the rates of each repeat, and those of each observer's vectors."""
    fits, tests, rng = fitted_rows(fits), fitted_rows(tests), generator(seed)
    labels, observers = pd.factorize(fits["observer"].to_numpy(), sort=True)
    if unpaired := set(observers) ^ set(tests["observer"].unique()):
        raise ValueError(
            f"Only one of fits and test_fits has {listing(sorted(unpaired))}; leave them out."
        )
    parameters = check_parameters(fits)
    features = _paper_features(parameters, plan.k, standardize)
    training = _training_rows(fits, labels, plan.m, rng)
    X, y = features(parameters[training]), labels[training]
    scores = _svm_scores(X, y, features(check_parameters(tests)))

    # Each vector is classified once, and the repeats look its outcome up.
    n, truth = len(observers), pd.Index(observers).get_indexer(tests["observer"].to_numpy())
    outcomes = outcomes_of(scores, truth)
    evenly = 1 / (n * np.bincount(truth)[truth])
    drawn = rng.choice(len(truth), (plan.n_repeats, plan.n_vectors), p=evenly)
    rates = pd.DataFrame({name: values[drawn].mean(axis=1) for name, values in outcomes.items()})
    rates.insert(1, "always_no", 1 - 1 / n)
    by_observer = pd.DataFrame(outcomes).groupby(truth).mean().set_axis(observers)
    return rates.assign(chance=1 / n, n_observers=n), by_observer.rename_axis("observer")


def outcomes_of(scores: Floats, truth: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
    """Rate each vector by the yes or no of all observers' SVMs, and by the highest of them."""
    n_others = scores.shape[1] - 1
    hit = scores[np.arange(len(truth)), truth] > 0
    false_alarms = (scores > 0).sum(axis=1) - hit
    return {
        "recognition": (hit + n_others - false_alarms) / (n_others + 1),
        "balanced": (hit + 1 - false_alarms / n_others) / 2,
        "rank1": scores.argmax(axis=1) == truth,
    }


def _training_rows(
    fits: pd.DataFrame, labels: NDArray[np.intp], m: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Take each observer's first m fits in one random order of the trials."""
    trials = pd.factorize(fits.get("trial", fits.groupby(labels).cumcount()))[0]
    turn = pd.Series(rng.permutation(trials.max() + 1)[trials])
    return np.flatnonzero(turn.groupby(labels).rank(method="first") <= m)


def _paper_features(fits: Floats, k: int, standardize: bool) -> Callable[[Floats], Floats]:
    """Learn the grid and its k samples of highest variance, in batches."""
    sampler, moments = HellingerSampler(method="paper").fit(fits), StandardScaler()
    for batch in gen_batches(len(fits), _BATCH):
        moments.partial_fit(sampler.transform(fits[batch]))
    chosen = np.sort(np.argsort(-moments.var_, kind="stable")[:k])

    def of_batch(rows: Floats) -> Floats:
        roots = sampler.transform(rows)
        return (moments.transform(roots) if standardize else roots)[:, chosen]

    return lambda rows: np.vstack([of_batch(rows[part]) for part in gen_batches(len(rows), _BATCH)])


def _svm_scores(X: Floats, y: NDArray[np.intp], tests: Floats) -> Floats:
    """Give each observer's SVM's score for each test vector."""
    machines = [SVC(kernel="linear").fit(X, y == observer) for observer in range(y.max() + 1)]
    weights = np.concatenate([machine.coef_ for machine in machines])
    intercepts = np.concatenate([machine.intercept_ for machine in machines])
    # Unlike a matrix product, einsum rounds alike on any number of threads.
    return np.einsum("ik,jk->ij", tests, weights) + intercepts


class _Setting(NamedTuple):
    metric: str
    n_stimuli: int
    k: int
    m: int
    standardized: bool = False
    draw: str = "shared"


def recognition_tables(fits: pd.DataFrame, work: Work) -> dict[str, pd.DataFrame]:
    """Run each setting of each experiment. One that several experiments share runs once."""
    rows = [
        (experiment, setting._replace(draw=draw))
        for experiment, setting in _experiments(fits, work.plan)
        for draw in ("shared", "disjoint")
    ]
    settings = list(dict.fromkeys(setting for _, setting in rows))
    rows_of = fits.groupby(["metric", "n_stimuli", "draw"], observed=True).indices
    needed = fits[["block", "trial", "observer", *PARAMETERS]]
    tasks = (
        (needed.take(rows_of.get((s.metric, s.n_stimuli, s.draw), [])), s, work) for s in settings
    )
    results = dict(zip(settings, work.map(_run, tasks, "Recognition", len(settings)), strict=True))
    means, by_observer = [], []
    for name, setting in rows:
        keys = {"experiment": name} | setting._asdict()
        of_all, of_each = results[setting]
        means.append(keys | of_all)
        by_observer += [keys | row for row in of_each]
    columns = ["experiment", *_Setting._fields]
    return {
        "recognition": pd.DataFrame(means, columns=[*columns, *_RESULTS]),
        "recognition_by_observer": pd.DataFrame(
            by_observer, columns=[*columns, "observer", "recognition", "balanced", "rank1"]
        ),
    }


def _experiments(fits: pd.DataFrame, plan: Plan) -> Iterator[tuple[str, _Setting]]:
    metrics, n_available = fits["metric"].unique().tolist(), int(fits["n_available"].iloc[0])
    small, large = scaled_size(SWEEP_SIZE, n_available), scaled_size(METRIC_SIZE, n_available)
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


def _run(fits: pd.DataFrame, setting: _Setting, work: Work) -> tuple[_Row, list[_Row]]:
    """Average the repeats. With disjoint stimuli, each half trains once and is tested once."""
    fits = fits.dropna()
    n_blocks = fits.groupby("observer", observed=True)["block"].transform("nunique")
    fits = fits[n_blocks == (1 if setting.draw == "shared" else 2)]
    if (n_observers := fits["observer"].nunique()) < 2:
        return {"n_observers": n_observers}, []
    blocks = [rows for _, rows in fits.groupby("block")]
    plan = replace(work.plan, k=setting.k, m=setting.m)
    runs = [
        _recognize(training, test, plan, setting.standardized, work.seed)
        for training, test in zip(blocks, reversed(blocks), strict=True)
    ]
    rates = pd.concat(of_repeats for of_repeats, _ in runs)
    by_observer = pd.concat(of_observers for _, of_observers in runs).groupby("observer").mean()
    means = rates.mean().to_dict() | by_observer.sem().add_suffix("_se").to_dict()
    means |= {"n_observers": n_observers, "recognition_sd": rates["recognition"].std()}
    return means, by_observer.reset_index().to_dict("records")
