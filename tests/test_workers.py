"""Work in other processes: Dask workers, and interruption."""

import os
import signal
import subprocess
import sys

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import skgaze as sg
from skgaze.evaluation import d_prime, measure_scorer
from skgaze.plugins._registry import run_time


@pytest.fixture
def search(simulated, tmp_path, monkeypatch):
    """Search with a run-time metric that notes its process, and dies once if told to."""
    monkeypatch.setitem(run_time, "metric", {})

    async def copy_scattered_data(dask_scheduler):
        # Dask cannot recompute what was scattered, and this worker may hold its last copy.
        tasks = dask_scheduler.tasks.values()
        keys = [task.key for task in tasks if task.run_spec is None and task.who_has]
        await dask_scheduler.replicate(keys=keys, stimulus_id="copy")

    def taxi(start, end):
        (tmp_path / f"{os.getpid()}.pid").touch()
        try:
            (tmp_path / "die").unlink()
        except FileNotFoundError:
            return abs(end - start).sum(axis=1)
        distributed = pytest.importorskip("distributed")
        distributed.get_client().run_on_scheduler(copy_scattered_data)
        os._exit(1)

    sg.register_metric("taxi", taxi)
    X, y = sg.make_trials(
        simulated[simulated.metadata["observer"] < "sim2"], 3, 6, n_blocks=3, random_state=0
    )

    def run(on_cluster, ks=(5, 10)):
        grid = {"lengths__metric": ["euclidean", "taxi"], "select__k": ks}
        chain = sg.make_gpd_pipeline().set_params(lengths__by="axis")
        model = GridSearchCV(chain, grid, cv=sg.DisjointKFold(3), refit=False)
        model.set_params(scoring=measure_scorer(d_prime), error_score="raise")
        backend = {"backend": "dask", "scatter": [X]} if on_cluster else {}
        with joblib.parallel_config(**backend):
            return model.fit(X, y).cv_results_["mean_test_score"]

    return run


def test_dask_workers_do_the_work_and_get_the_store_once(client, search, tmp_path, monkeypatch):
    sent = []

    def counting(self):
        sent.append(1)
        return vars(self)

    monkeypatch.setattr(sg.Recordings, "__getstate__", counting, raising=False)
    remote = search(on_cluster=True)
    busy = {int(file.stem) for file in tmp_path.glob("*.pid")}
    assert busy
    assert busy <= set(client.run(os.getpid).values())  # The scheduler chooses which of them.
    for_12_tasks = len(sent)
    search(on_cluster=True, ks=[5])
    assert 0 < for_12_tasks == len(sent) - for_12_tasks  # As often as for 6 tasks.
    assert_array_equal(remote, search(on_cluster=False))


def test_a_dask_worker_that_dies_loses_no_result(client, search, tmp_path):
    expected = search(on_cluster=False)
    client.amm.stop()  # It would drop the copies again.
    (tmp_path / "die").touch()
    assert_array_equal(search(on_cluster=True), expected)
    assert not (tmp_path / "die").exists()


LONG_FIT = """
import signal, sys, numpy as np, skgaze as sg
from skgaze.steps import _gpd
signal.signal(signal.SIGINT, signal.default_int_handler)
steps = sg.StepLengths().transform([np.random.default_rng(0).pareto(2, (10**6, 2))])
fit, done = _gpd.fit_trials, []
def announcing(*arguments):
    fit(*arguments)
    done.append(len(arguments[-1]))
    print("fitting", flush=True)
_gpd.fit_trials = announcing
try:
    sg.GPDFitter(n_jobs=int(sys.argv[1])).transform(steps[[0] * 20_000])
except KeyboardInterrupt:
    print(sum(done))
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", ["1", "2"])
def test_ctrl_c_leaves_the_rest_of_a_long_fit_undone(n_jobs):
    command = [sys.executable, "-c", LONG_FIT, n_jobs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert int(process.stdout.read().split()[-1]) < 10_000
