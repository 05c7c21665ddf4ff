"""How often the 95% intervals hold the truth, on simulated scores: ``python FILE [N_RUNS]``.

False claims score a standard normal. A true claim scores higher by a mean, plus the person's own
ease (normal, with a standard deviation of ``spread``), plus a standard normal. The true rank-1
error and EER then follow from the normal distribution, with no help from skgaze.
"""

import itertools
import sys

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, roots_hermitenorm

from skgaze import evaluation as ev

MEASURES = {"rank-1": ev.rank_k_accuracy, "EER": ev.equal_error_rate}
NODES, WEIGHTS = roots_hermitenorm(100)


def mean_for(name, error, n_people, spread):
    """Find the mean of the true claims that gives this error rate."""
    total = np.hypot(1, spread)
    if name == "EER":
        return -ndtri(error) * (1 + total)

    def excess(mean):
        return np.average(ndtr(mean + total * NODES) ** (n_people - 1), weights=WEIGHTS) - 1 + error

    return brentq(excess, 0, 20)


def simulate(rng, n_people, n_probes, spread):
    """Give the observers, where they are in the matrix, and scores in which their mean is zero."""
    y = np.arange(n_people).repeat(n_probes)
    own = np.eye(n_people)[y]
    return y, own, rng.normal(size=own.shape) + own * spread * rng.normal(size=n_people)


def summary(runs, truth):
    """Give the coverage, and the mean width over the range that holds 95% of the estimates."""
    value, low, high = np.transpose(runs)
    needed = 2 * ndtri(0.975) * value.std()
    return ((low <= truth) & (truth <= high)).mean(), (high - low).mean() / needed


def one_model(name, error, n_people, n_probes, spread, n_runs, seed=0):
    rng, measure = np.random.default_rng(seed), MEASURES[name]
    mean, runs = mean_for(name, error, n_people, spread), []
    for _ in range(n_runs):
        y, own, scores = simulate(rng, n_people, n_probes, spread)
        scores = pd.DataFrame(scores + mean * own)
        runs.append((measure(y, scores), *ev.confidence_interval(measure, y, scores)))
    return summary(runs, error if name == "EER" else 1 - error)


def two_models(name, errors, n_people, n_probes, correlation, n_runs, seed=0):
    rng, runs = np.random.default_rng(seed), []
    means = [mean_for(name, error, n_people, 1) for error in errors]
    for _ in range(n_runs):
        (y, own, first), (*_, other) = (simulate(rng, n_people, n_probes, 1) for _ in range(2))
        second = correlation * first + np.sqrt(1 - correlation**2) * other
        pair = (
            pd.DataFrame(s + mean * own) for s, mean in zip((first, second), means, strict=True)
        )
        runs.append(ev.compare_models(MEASURES[name], y, *pair)[2:])
    return summary(runs, (errors[0] - errors[1]) * (1 if name == "EER" else -1))


def table(function, n_runs, **grid):
    cells = [dict(zip(grid, cell, strict=True)) for cell in itertools.product(*grid.values())]
    figures = [function(**cell, n_runs=n_runs, seed=seed) for seed, cell in enumerate(cells)]
    return pd.DataFrame(cells).join(pd.DataFrame(figures, columns=["coverage", "width"]))


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    shared = {"name": MEASURES, "n_people": (8, 20, 45)}
    errors, pairs = (0.01, 0.03, 0.1, 0.3), ((0.01, 0.03), (0.1, 0.1), (0.2, 0.3))
    single = table(one_model, n_runs, **shared, error=errors, n_probes=(3, 12), spread=(0, 1, 2))
    paired = table(
        two_models, n_runs, **shared, errors=pairs, n_probes=[6], correlation=(0.5, 0.95)
    )
    for cells, size in ((single, "error"), (paired, "errors")):
        print(cells.round(3).to_string(index=False))
        print(cells.groupby(["name", "n_people"])["coverage"].agg(["min", "mean"]).round(3))
        print(cells.pivot_table("width", ["name", "n_people"], size, "median").round(2))
