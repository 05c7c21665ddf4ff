"""Fitted steps notice test data that overlaps, or does not suit, their training data."""

import warnings

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import skgaze as sg
from skgaze.exceptions import DataWarning, LeakageWarning

MODELS = [sg.make_gpd_pipeline(), sg.make_saccade_pipeline()]
pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at the boundary")


@pytest.fixture(scope="module", params=MODELS, ids=["gpd", "saccades"])
def model(request, simulated):
    return clone(request.param).fit(simulated, simulated.metadata["observer"])


@pytest.mark.parametrize("unit", ["px", "deg", "normalized"])
def test_another_unit_is_converted(model, simulated, unit):
    marked = model[0].transform(simulated)
    expected = model[1:].decision_function(marked)
    assert_allclose(model[1:].decision_function(marked.to_unit(unit)), expected, atol=1e-4)


@pytest.mark.parametrize("screen", [None, sg.Screen(1280, 1024)])
def test_gaze_without_geometry_gets_the_training_screen(model, simulated, screen):
    marked = model[0].transform(simulated)
    with pytest.warns(DataWarning, match="the training data's is used"):
        scores = model[1:].decision_function(marked.replace(screen=screen))
    assert_allclose(scores, model[1:].decision_function(marked))


def test_geometry_that_training_lacked_is_not_used(simulated):
    marked = sg.FixationRemover().transform(simulated)
    step = sg.SaccadeFeatures().fit(marked.replace(screen=None))
    assert_allclose(
        step.transform(marked).values, step.transform(marked.replace(screen=None)).values
    )


def test_what_cannot_be_converted_is_refused(model, simulated):
    with pytest.raises(ValueError, match="trained on positions in px, but these are in normalized"):
        model.predict(simulated.to_unit("normalized").replace(screen=None))
    with pytest.raises(ValueError, match="from another screen"):
        model.predict(simulated.replace(screen=sg.Screen(800, 600)))


@pytest.mark.parametrize(
    "chain", [MODELS[0], clone(MODELS[1]).set_params(saccades__n_copies=0)], ids=["gpd", "saccades"]
)
def test_another_rate_gets_a_warning(chain, simulated):
    model = clone(chain).fit(simulated, simulated.metadata["observer"])
    with pytest.warns(DataWarning, match="trained at 250 to 250 Hz, but this gaze is at 500"):
        model.predict(sg.Resampler(500).transform(simulated[:2]))


@pytest.mark.filterwarnings("error:The model was trained")
def test_degraded_copies_widen_the_rates_that_a_model_knows(simulated):
    model = clone(MODELS[1]).fit(simulated, simulated.metadata["observer"])
    for rate in (60, 500):
        model.predict(sg.Resampler(rate).transform(simulated[:2]))
    with pytest.warns(DataWarning, match="trained at 55 Hz or more, but this gaze is at 30"):
        model.predict(sg.Resampler(30).transform(simulated[:2]))


@pytest.mark.parametrize("chain", MODELS, ids=["gpd", "saccades"])
def test_a_leak_is_seen_in_precomputed_values_and_across_draws(chain, simulated):
    def draw(recordings, seed):
        X, y = sg.make_trials(recordings, 2, 6, n_blocks=2, random_state=seed)
        return chain[:2].transform(X), y

    rest = clone(chain[2:]).fit(*draw(simulated, 0))
    with pytest.warns(LeakageWarning):
        rest.predict(draw(simulated, 1)[0])
    with warnings.catch_warnings():
        warnings.simplefilter("error", LeakageWarning)
        rest.predict(draw(simulated, 0)[0])
        rest.predict(draw(sg.datasets.simulate_observers(4, 12, random_state=1), 1)[0])
