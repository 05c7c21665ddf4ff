"""The fits on real trials of about 5,000 steps."""

import shutil
import subprocess
import time
import timeit

import joblib
import numpy as np
import pytest
from scipy.stats import genpareto

import skgaze as sg
from skgaze.steps._gpd import fit_all
from skgaze.steps._likelihood import N_PASSES, ORDER, _expand

EVD = """
suppressMessages(library(evd))
trials <- lapply(strsplit(readLines(commandArgs(TRUE)[1]), " "), as.numeric)
cat(system.time(for (x in trials) fpot(x, threshold = 0, std.err = FALSE))[["elapsed"]])
"""

FIT = """
import time, timeit
import joblib
import skgaze as sg
steps, fitter = joblib.load(sys.argv[1]), sg.GPDFitter()
result["fits"] = fitter.transform(steps).tolist()
times = timeit.repeat(lambda: fitter.transform(steps), timer=time.process_time, number=1, repeat=50)
result["seconds"] = min(times) / len(steps)
"""


@pytest.fixture(scope="module", params=[("adaptive", 10), ("judd", 7)], ids=lambda case: case[0])
def case(request, gazecom45):
    detector, n_stimuli = request.param
    X, _ = sg.make_trials(gazecom45, n_stimuli, 400, disjoint=None, random_state=0)
    steps = sg.StepLengths().transform(sg.FixationRemover(detector).transform(X))
    return steps[abs(steps.sizes - 5000) < 1000][:8000], f"GPD fit, {detector} steps"


@pytest.fixture
def steps(case, benchmark):
    steps, benchmark.group = case
    return steps


@pytest.fixture
def some(steps, benchmark):
    """Trials of all observers, shifted to zero as the peers need them."""
    excesses = [(x - x.min())[x > x.min()] for x in steps[: 37 * 60 : 37]]
    benchmark.extra_info.update(peer=True, items=len(excesses))
    return excesses


@pytest.mark.parametrize("threads", [1, 2])
def test_threads(benchmark, steps, threads):
    benchmark.extra_info.update(items=len(steps), baseline=threads == 1)
    transform = sg.GPDFitter(n_jobs=threads).transform
    fits = benchmark.pedantic(transform, [steps], rounds=25, warmup_rounds=1)
    assert np.isfinite(fits).all()


def test_list_of_arrays(benchmark, steps):
    benchmark.extra_info["items"] = 500
    assert len(benchmark(sg.GPDFitter().transform, list(steps[:500]))) == 500


def test_with_r2(benchmark, steps):
    benchmark.extra_info["items"] = len(steps)
    assert benchmark.pedantic(sg.fit_table, [steps], rounds=3, warmup_rounds=1)["r2"].min() > 0.5


def test_one_exact_pass(benchmark, steps):
    """The limit: the pass that every fit makes, on as many steps as a mean trial has."""
    values = np.resize(steps[0], round(steps.sizes.mean()) * 200)
    benchmark.extra_info["items"] = 200
    benchmark(_expand, values / values.max(), 5.0, len(values), np.empty(ORDER + 1))
    assert fit_all(steps, None, 10, 1)[:, N_PASSES].mean() < 1.2


def test_scipy(benchmark, some):
    fits = benchmark.pedantic(lambda: [genpareto.fit(x, floc=0) for x in some], rounds=3)
    assert np.isfinite(fits).all()


def test_against_the_release(case, released, current, report, tmp_path):
    steps, group = case
    joblib.dump(list(steps[:500]), tmp_path / "steps")
    # In turns, so that a busy spell of the machine does not fall on one version alone.
    runs = [code.run(FIT, tmp_path / "steps") for code in (released, current) * 4]
    before, now = (min(runs[first::2], key=lambda run: run["seconds"]) for first in (0, 1))
    report(f"{group}, from a list", "released", before["seconds"], peer=True)
    report(f"{group}, from a list", "now", now["seconds"])
    np.testing.assert_allclose(now["fits"], before["fits"], rtol=1e-6)


def test_r_evd(benchmark, some, tmp_path):
    if not shutil.which("Rscript") or subprocess.call(["Rscript", "-e", "library(evd)"]):
        pytest.skip("R's evd is not installed (Debian: r-cran-evd)")
    (tmp_path / "trials").write_text("".join(" ".join(map(str, x)) + "\n" for x in some))
    command = ["Rscript", "-e", EVD, tmp_path / "trials"]
    benchmark.extra_info["seconds"] = float(benchmark.pedantic(subprocess.check_output, [command]))
    assert benchmark.extra_info["seconds"] > 0


@pytest.mark.parametrize("name", ["gpd", "exponential", "weibull", "gamma", "lognormal"])
def test_each_family_against_scipy(case, report, name):
    steps, group = case
    excesses = [(x - x.min())[x > x.min()] for x in steps[: 37 * 20 : 37]]
    fitter = sg.DistributionFitter(name, location=0.0).fit(excesses)
    law = fitter.family_.distribution
    programs = {
        "scipy": lambda: [law.fit(x, floc=0) for x in excesses],
        "skgaze": lambda: fitter.transform(excesses),
    }
    for program, run in programs.items():
        times = timeit.repeat(run, timer=time.process_time, number=1, repeat=7)
        seconds = min(times) / len(excesses)
        report(f"{name}: {group.removeprefix('GPD ')}", program, seconds, peer=program == "scipy")
    for x, ours, (*shapes, _, scale) in zip(
        excesses, programs["skgaze"](), programs["scipy"](), strict=True
    ):
        theirs = law.logpdf(x, *shapes, scale=scale).sum()
        assert law.logpdf(x, *ours[:-2], scale=ours[-2]).sum() >= theirs - 1e-8 * len(x)
