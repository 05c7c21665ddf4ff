"""
Register a metric
=================

Write a distance, check it, and put its name in a grid search that runs in other processes.
"""

import sys

import numpy as np
from sklearn.model_selection import GridSearchCV

import skgaze as sg


def stretched(start, end, vertical=1.0):
    return np.linalg.norm((end - start) * [1, vertical], axis=1)


sg.testing.check_metric(stretched)
sg.register_metric("stretched", stretched)

# %%
# The function's keyword is a parameter like any other.

if len(sys.argv) > 1:
    recordings = sg.read(sys.argv[1])
else:
    print("These observers are simulated.")
    recordings = sg.datasets.simulate_observers(random_state=0)
X, y = sg.make_trials(recordings)

grid = [
    {"lengths__metric": ["euclidean"]},
    {"lengths__metric": ["stretched"], "lengths__metric__vertical": [0.5, 2]},
]
search = GridSearchCV(sg.make_gpd_pipeline(), grid, cv=sg.DisjointKFold(5), n_jobs=2).fit(X, y)
results = search.cv_results_
for settings, score in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"{score:.0%} (chance {1 / len(set(y)):.0%}) with {settings}")
