"""The cost of intervals on simulated scores, six probes to a person."""

INTERVAL = """
import time
import numpy as np
import pandas as pd
from skgaze import evaluation

name, n_people, n_resamples = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
y = np.arange(n_people).repeat(6)
scores = np.random.default_rng(0).normal(size=(len(y), n_people))
scores[np.arange(len(y)), y] += 3
table, start = pd.DataFrame(scores, copy=False), time.process_time()
result["interval"] = evaluation.confidence_interval(
    getattr(evaluation, name), y, table, n_resamples=n_resamples, random_state=0
)
result["seconds"] = time.process_time() - start
"""


def test_an_eer_interval_for_300_people(released, current, report):
    for name, code in (("released", released), ("now", current)):
        run = code.run(INTERVAL, "equal_error_rate", "300", "1000")
        report("EER interval, 300 people", name, run["seconds"], peer=code is released)
        assert run["interval"][0] < 0.0668 < run["interval"][1]  # The normal's tail beyond 1.5.


def test_intervals_for_1000_people(current, report):
    for name in ("rank_k_accuracy", "equal_error_rate", "d_prime"):
        run = current.run(INTERVAL, name, "1000", "1000")
        report("intervals, 1,000 people", name, run["seconds"], peak_mb=run["peak_mb"])
        assert run["interval"][0] < run["interval"][1]
