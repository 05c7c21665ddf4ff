import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import skgaze as sg

OBSERVERS = pd.Categorical(list("abcabc"))
SHAPES = pd.DataFrame({"observer": OBSERVERS, "detector": np.repeat(["judd", "ivt"], 3)}).assign(
    shape=[0.7, 0.5, 0.6, -0.1, 0.0, -0.3],
    shape_low=lambda table: table["shape"] - 0.1,
    shape_high=lambda table: table["shape"] + 0.2,
    scale=np.arange(6.0, 0, -1),
)


def axes(n=1):
    return sg.plots.new_figure(1, n)[1]


def test_shapes_stand_over_their_detector_with_intervals_and_medians():
    ax = sg.plots.plot_shape_by_detector(SHAPES, ax=axes()[0])
    dots, medians, bars = ax.collections
    assert [text.get_text() for text in ax.get_xticklabels()] == ["judd", "ivt"]
    assert_array_equal(dots.get_offsets()[:, 0].round(), [0, 0, 0, 1, 1, 1])
    assert_allclose(np.array(medians.get_segments())[:, 0, 1], [0.6, -0.1])
    assert_allclose(np.array(bars.get_segments())[:, :, 1], SHAPES[["shape_low", "shape_high"]])


def test_an_observer_keeps_its_colour_in_another_plot_of_fewer_observers():
    left, right = axes(2)
    sg.plots.plot_shape_by_detector(SHAPES, ax=left)
    sg.plots.plot_parameters(SHAPES[SHAPES["observer"] == "c"], ax=right)
    colors = left.collections[0].get_facecolors()[:, :3]
    assert len(np.unique(colors, axis=0)) == 3
    assert_allclose(right.collections[0].get_facecolors()[:, :3], colors[[2, 5]])


def test_families_are_drawn_per_step():
    steps = np.random.default_rng(0).gamma(3, size=(2, 201))
    table = sg.compare_distributions(list(steps), families=["gpd", "gamma"], n_resamples=0)
    dots = sg.plots.plot_families(table, ax=axes()[0]).collections[0]
    assert_allclose(dots.get_offsets()[:, 1], table["delta_aic"] / 200)


def test_recognition_has_error_bars():
    table = pd.DataFrame({"draw": ["shared", "disjoint"], "rank1": [0.6, 0.4], "rank1_se": 0.05})
    table = table.assign(experiment="k", k=20, standardized=False, chance=0.1)
    ax = sg.plots.plot_recognition(table, "k", score="rank1", ax=axes()[0])
    bars = [container.lines[2][0].get_segments()[0][:, 1] for container in ax.containers]
    assert_allclose(bars, [[0.55, 0.65], [0.35, 0.45]])
