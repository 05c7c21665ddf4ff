"""
Search on a Dask cluster
========================

The same search, on workers in other processes. It needs ``pip install '.[dask]'``. For many
machines, give ``Client`` your scheduler's address; each worker needs skgaze installed.
"""

import sys

import joblib
from distributed import Client
from sklearn.model_selection import GridSearchCV

import skgaze as sg

if __name__ == "__main__":  # Local workers import this file.
    if len(sys.argv) > 1:
        recordings = sg.read(sys.argv[1])
    else:
        print("These observers are simulated.")
        recordings = sg.datasets.simulate_observers(random_state=0)
    X, y = sg.make_trials(recordings)

    sg.register_metric("manhattan", lambda start, end: abs(end - start).sum(axis=1))
    grid = {"lengths__metric": ["euclidean", "manhattan"], "svc__estimator__C": [1, 10]}
    search = GridSearchCV(sg.make_gpd_pipeline(), grid, cv=sg.DisjointKFold(5))

    # With scatter, each worker gets the samples once, and a worker that dies loses nothing.
    with (
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None),
        joblib.parallel_config(backend="dask", scatter=[X]),
    ):
        search.fit(X, y)
    print(search.best_params_, f"{search.best_score_:.0%} (chance {1 / len(set(y)):.0%})")
