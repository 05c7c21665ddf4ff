import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skgaze as sg
from skgaze.exceptions import DataWarning

TRUTH = {"a": (600, 8, 21, 2.2), "b": (420, 4, 30, 3.0)}
COLUMNS = ["max_speed", "amplitude_constant", "duration_intercept_ms", "duration_slope_ms"]


@pytest.fixture(scope="module")
def events():
    """Simulated saccades with 10% scatter and 2% of wild speeds, between as many fixations."""
    rng, parts = np.random.default_rng(0), []
    for observer, (top, constant, intercept, slope) in TRUTH.items():
        amplitude, (u, v) = rng.uniform(0.5, 25, 500), rng.lognormal(0, 0.1, (2, 500))
        u[:10] *= 20
        saccades = pd.DataFrame({"observer": observer, "event": "saccade", "amplitude": amplitude})
        saccades["peak_speed"] = top * (1 - np.exp(-amplitude / constant)) * u
        saccades["duration_ms"] = (intercept + slope * amplitude) * v
        parts += [saccades, saccades.assign(event="fixation", peak_speed=5, duration_ms=300)]
    return pd.concat(parts, ignore_index=True).assign(unit="deg")


def test_each_observers_curves_are_recovered_in_any_unit(events):
    fits = sg.fit_main_sequence(events)
    assert fits["n_saccades"].tolist() == [500, 500]
    assert_allclose(fits[COLUMNS], list(TRUTH.values()), rtol=0.06)
    larger = events.assign(amplitude=events.amplitude * 1e3, peak_speed=events.peak_speed * 1e3)
    expected = fits[COLUMNS] * [1e3, 1e3, 1, 1e-3]
    assert_allclose(sg.fit_main_sequence(larger)[COLUMNS], expected, rtol=1e-3)


def test_too_few_saccades_and_wrong_tables_are_named(events):
    with pytest.warns(DataWarning, match="NaN for b"):
        fits = sg.fit_main_sequence(events[:1005])
    assert fits["max_speed"].isna().tolist() == [False, True]
    with pytest.raises(ValueError, match="lack the columns session"):
        sg.fit_main_sequence(events, by=["observer", "session"])
    with pytest.raises(ValueError, match="mix the units"):
        sg.fit_main_sequence(events.assign(unit=events["observer"]))


def test_the_plot_draws_the_saccades_and_the_true_curves(events):
    _, (left, right) = sg.plots.new_figure(1, 2)
    sg.plots.plot_main_sequence(events, label="free viewing", ax=left)
    sg.plots.plot_main_sequence(events, y="duration_ms", ax=right)
    assert len(left.collections[0].get_offsets()) == 1000
    x, y = left.lines[1].get_data()
    assert_allclose(y, 420 * (1 - np.exp(-x / 4)), rtol=0.05)
    x, y = right.lines[0].get_data()
    assert_allclose(y, 21 + 2.2 * x, rtol=0.05)
    assert left.get_legend_handles_labels()[1] == ["free viewing"]
