"""Print how often the comparison, its test and the intervals are right on simulated steps.

Run it as ``python tests/benchmarks/distribution_calibration.py``. A trial has 20 recordings of 100
steps. Correlated steps follow the family exactly, but those of one recording share a quarter of
their variance on the normal scale.
"""

import numpy as np
import pandas as pd
from scipy import stats

import skgaze as sg

N_TRIALS, N_RECORDINGS, N_STEPS, N_RESAMPLES = 400, 20, 100, 99
TRUTHS = {
    "gpd": stats.genpareto(0.3),
    "exponential": stats.expon(),
    "weibull": stats.weibull_min(1.6),
    "gamma": stats.gamma(3),
    "lognormal": stats.lognorm(0.8),
}


def simulate(law, correlation, rng):
    shared = rng.normal(size=(N_TRIALS, N_RECORDINGS, 1)) * correlation**0.5
    own = rng.normal(size=(N_TRIALS, N_RECORDINGS, N_STEPS)) * (1 - correlation) ** 0.5
    return [list(trial) for trial in law.ppf(stats.norm.cdf(shared + own))]


def calibration(name, law, correlation, rng):
    trials = simulate(law, correlation, rng)
    pooled = [np.concatenate(trial) for trial in trials]
    options = {"n_resamples": N_RESAMPLES, "random_state": 0}
    best = sg.compare_distributions(pooled, n_resamples=0).query("best")["family"]
    row = {"correlation": correlation, "family": name, "picked": (best == name).mean()}
    for column, steps in {"rejected_by_recording": trials, "rejected_by_step": pooled}.items():
        p_values = sg.compare_distributions(steps, families=name, **options)["p_value"]
        row[column] = (p_values <= 0.05).mean()
    intervals = sg.fit_intervals(trials, family=name, **options)
    for part, truth in zip(("scale", "shape"), (1, *law.args), strict=False):
        column = intervals.columns[0] if part == "shape" else part
        covered = (intervals[f"{column}_low"] < truth) & (truth < intervals[f"{column}_high"])
        row[f"{part}_covered"] = covered.mean()
    if name == "gpd":
        plain = sg.fit_table(pooled)
        row["plain_scale_covered"] = (abs(plain["scale"] - 1) < 1.96 * plain["scale_se"]).mean()
    return row


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    rows = [calibration(*truth, rho, generator) for rho in (0, 0.25) for truth in TRUTHS.items()]
    print(pd.DataFrame(rows).round(3).to_string(index=False))
