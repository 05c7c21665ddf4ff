import pytest
from sklearn.model_selection import cross_val_score

import skgaze as sg


@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
@pytest.mark.parametrize(
    "draw", [{}, {"n_stimuli": 2, "n_trials": 18}], ids=["269 trials", "overlapping trials"]
)
def test_six_folds_from_raw_samples(benchmark, gazecom45, draw):
    benchmark.group = "identification of 45 GazeCom observers"
    X, y = sg.make_trials(gazecom45, n_blocks=6, random_state=0, **draw)
    model = sg.make_saccade_pipeline()
    model[0].transform(gazecom45[:1])  # Compiles.
    scores = benchmark.pedantic(cross_val_score, (model, X, y), {"cv": sg.DisjointKFold(6)})
    assert scores.mean() > 0.95
