from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import det_curve

from skgaze import evaluation as ev
from skgaze import plots


def scored(separation, n_people=20, n_probes=3):
    y = np.arange(n_people * n_probes) % n_people
    noise = np.random.default_rng(0).normal(size=(len(y), n_people))
    return y, noise + separation * np.eye(n_people)[y]


def axes(**options):
    return plots.new_figure(**options)[1][0]


def test_the_det_curve_is_scikit_learns_down_to_one_false_accept():
    y, scores = scored(2, 150, 2)
    same = np.eye(150, dtype=bool)[y].ravel()
    ax = plots.plot_det(same, scores.ravel(), ax=axes(), confidence_level=None)
    accepts, rejects, _ = det_curve(same, scores.ravel())
    drawn = {tuple(point) for point in ax.lines[1].get_xydata().round(10)}
    inner = {point for point in drawn if point[0] >= 2e-5 and point[1] > 0.003 and max(point) < 1}
    assert len(inner) > 100
    assert inner <= {tuple(point) for point in np.c_[accepts, rejects].round(10)}
    assert 0.1 < ax.get_xlim()[0] * (~same).sum() < 1
    assert 0.1 < ax.get_ylim()[0] * same.sum() < 1
    assert not ax.collections


@pytest.mark.parametrize(
    ("plot", "measure", "limit"),
    [
        (plots.plot_det, ev.false_reject_rate, "false_accept_rate"),
        (plots.plot_open_set, ev.miss_rate, "stranger_rate"),
    ],
)
def test_a_band_is_the_interval_at_each_rate(plot, measure, limit):
    data = scored(2)
    ax = plot(*data, ax=axes(), confidence_level=0.8)
    band = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1].agg(["min", "max"])
    rate = band.index[len(band) // 2]
    expected = ev.confidence_interval(measure, *data, confidence_level=0.8, **{limit: rate})
    assert band.loc[rate].tolist() == pytest.approx(expected)
    x, y = ax.lines[-1].get_xydata().T
    assert y[x <= rate].min() == measure(*data, **{limit: rate})


@pytest.mark.parametrize("plot", [plots.plot_det, plots.plot_open_set, plots.plot_cmc])
@pytest.mark.parametrize("separations", [(3,), (3, 1, 0, -2)])
@pytest.mark.filterwarnings("ignore::skgaze.exceptions.DataWarning")
def test_no_legend_covers_a_curve_or_leaves_the_figure(plot, separations):
    ax = axes(size=(3.5, 3.5))
    for separation in separations:
        plot(*scored(separation), label=f"Model at {separation}", ax=ax)
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.figure.bbox.count_contains(box.corners()) == 4
    for line in ax.lines:
        points = ax.transData.transform(line.get_xydata())
        along = np.linspace(points[:-1], points[1:], 50).reshape(-1, 2)
        assert not any(box.contains(*point) and ax.bbox.contains(*point) for point in along)


@pytest.mark.parametrize(
    "plot", [plots.plot_det, plots.plot_open_set, plots.plot_cmc, plots.plot_errors_by_person]
)
def test_matplotlibs_keywords_reach_the_curve(plot):
    line = plot(*scored(2), ax=axes(), c="red", lw=4, ls="--", marker="s").lines[-1]
    look = line.get_color(), line.get_linewidth(), line.get_linestyle(), line.get_marker()
    assert look == ("red", 4, "--", "s")


def test_the_people_with_errors_are_named():
    scores = pd.DataFrame(np.eye(4), columns=["$goat$", "lamb", "sheep", "wolf"])
    scores.iloc[0, 0], scores.iloc[3, 1] = 0, 1
    ax = plots.plot_errors_by_person(scores.columns, scores, threshold=0.5, ax=axes())
    assert {text.get_text(): text.xy for text in ax.texts} == {
        r"\$goat\$": (0, 1),
        "lamb": (1 / 3, 0),
    }
    assert len(ax.lines[0].get_xdata()) == 4


@pytest.mark.parametrize("n_people", [20, 150, 800])
def test_the_rates_on_a_small_det_plot_do_not_overlap(n_people):
    ax = plots.plot_det(*scored(3, n_people, 1), ax=axes(size=(3.5, 3.5)), confidence_level=None)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) >= 5
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))
