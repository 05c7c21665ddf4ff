"""Steps in groups, and their fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import skgaze as sg
from skgaze.exceptions import DataWarning

PHASES = ("onset", "rise", "peak", "fall", *(f"wobble{i}" for i in range(1, 6)))
HEADINGS = {"right": (1, 0), "down": (0, 1), "left": (-1, 0), "up": (0, -1)}


def saccade(rate, heading=(1, 0), duration_ms=45):
    """One marked saccade from 100 ms on, whose speed is a triangle. Gaze drifts by 1e-6 a ms."""
    time = np.arange(0, 300, 1000 / rate)
    path = 10 * stats.triang(0.5, 100, duration_ms).cdf(time) + 1e-6 * time
    gaze = sg.Recordings.from_arrays([np.outer(path, heading)], unit="deg", sampling_rate=rate)
    return sg.FixationRemover(lambda r: abs(r.time - 100 - duration_ms / 2) < 21).transform(gaze)


def table_of(gaze, *by):
    """Give the labelled steps, each with the time of its middle as its length."""
    time = gaze[0].time

    def middle(start, end):
        order = np.abs(gaze.positions).sum(axis=1)
        return np.interp(np.abs(start).sum(axis=1), order, time) + time[1] / 2

    return sg.StepLengths(middle, by=by).fit_transform(gaze).to_frame()


@pytest.fixture(scope="module")
def marked(simulated):
    X, _ = sg.make_trials(simulated, 6, 2, disjoint=None, random_state=0)
    return sg.FixationRemover().transform(X)


def grouped(**lengths):
    """Make one trial whose steps have these lengths, by label."""
    labels = pd.Categorical(np.repeat(list(lengths), list(map(len, lengths.values()))), lengths)
    x = np.r_[0, np.concatenate(list(lengths.values())).cumsum()]
    return sg.StepLengths(by=lambda start, end: labels).transform([np.c_[x, 0 * x]])


@pytest.mark.parametrize("rate", [120, 250, 500, 1000])
def test_phases_cover_the_same_times_at_any_rate(rate):
    # The speed passes a fifth of its peak a tenth of the way in from either end.
    onset, offset = 104.5, 140.5
    bounds = [onset - 4, *np.linspace(onset, offset, 4), *(offset + np.array([6, 12, 18, 24, 32]))]
    table = table_of(saccade(rate), "phase")
    codes, slack = table["phase"].cat.codes, 0.6
    assert tuple(table["phase"].cat.categories) == PHASES
    assert (np.take(bounds, codes) - slack <= table["value"]).all()
    assert (table["value"] <= np.take(bounds, codes + 1) + slack).all()
    assert len(table) == pytest.approx((bounds[-1] - bounds[0]) * rate / 1000, abs=1)


@pytest.mark.parametrize("name", HEADINGS)
def test_a_saccade_gives_its_steps_its_direction_axis_and_duration(name):
    table = table_of(saccade(250, HEADINGS[name]), "direction", "axis", "duration", "course")
    axis = "horizontal" if name in ("left", "right") else "vertical"
    labels = table[["direction", "axis", "duration", "course"]].drop_duplicates()
    assert labels.to_numpy().tolist() == [[name, axis, "long", "forward"]]


def test_an_overshoot_goes_back_and_no_step_crosses_a_loss():
    x = np.r_[np.zeros(20), 1, 4, 7, 8.5, 8.25, 8, np.nan, np.full(20, 5)]
    gaze = sg.Recordings.from_arrays([np.c_[x, 0 * x]], unit="deg", sampling_rate=250)
    gaze = sg.FixationRemover(lambda r: (r.time >= 76) & (r.time <= 92)).transform(gaze)
    table = sg.StepLengths(by=("phase", "course")).transform(gaze).to_frame().query("value > 0")
    assert table["value"].tolist() == [1, 3, 3, 1.5, 0.25, 0.25]
    assert table["course"].tolist() == 4 * ["forward"] + 2 * ["back"]


@pytest.mark.parametrize("metric", ["euclidean", "hyperbolic", lambda a, b: abs(b - a).sum(axis=1)])
@pytest.mark.parametrize("by", ["direction", ["axis", "duration"], lambda a, b: a[:, 0] > 600])
def test_groups_share_out_the_plain_steps_of_any_metric(marked, metric, by):
    steps, plain = (sg.StepLengths(metric, by=each).transform(marked) for each in (by, None))
    parts = [steps.group(name)[3] for name in steps.groups]
    assert sum(len(part) > 0 for part in parts) > 1
    assert_array_equal(np.sort(np.concatenate(parts)), np.sort(plain[3]))


def test_nested_sequences_split_the_steps_once_each(marked):
    steps = sg.StepLengths(by=[("course", "axis"), "axis"]).transform(marked)
    assert steps.groups[1::2] == ("forward/vertical", "back/vertical", "vertical")
    sizes = [steps.group(name).sizes for name in steps.groups[1::2]]
    assert_array_equal(sizes[0] + sizes[1], sizes[2])


def test_groupings_with_the_same_labels_are_told_apart(marked):
    steps = sg.StepLengths(by=[[lambda a, b: a[:, 0] > 600], [lambda a, b: a[:, 1] > 300]])
    assert len(set(steps.transform(marked).groups)) == 4


def test_a_subset_keeps_its_labels_through_compacting_and_pickling(marked):
    steps = sg.StepLengths(by="phase").transform(marked)
    subset = pickle.loads(pickle.dumps(steps[[5]].compact()))
    assert len(subset.values) < len(steps.values)
    assert_array_equal(subset.group("peak")[0], steps.group("peak")[5])


def test_the_chunks_of_a_large_set_change_nothing(marked, monkeypatch):
    def by(start, end):  # Not every chunk has every label.
        return np.where(start[:, 0] > 950, "far", "near")

    step = sg.StepLengths(by=["phase", by])
    whole = step.transform(marked).to_frame().astype({"by": str})
    monkeypatch.setattr(
        sg.Recordings, "map_chunks", lambda r, f: [f(r[[i]]) for i in range(len(r))]
    )
    pd.testing.assert_frame_equal(step.transform(marked).to_frame().astype({"by": str}), whole)


def test_phases_without_marked_saccades_give_a_warning(simulated):
    with pytest.warns(DataWarning, match="FixationRemover"):
        sg.StepLengths(by="phase").transform(simulated[:1])


@pytest.mark.parametrize(
    ("by", "error", "message"),
    [
        ("fase", ValueError, "Unknown grouping 'fase'.*phase.*register_grouping"),
        (3, TypeError, "grouping must be a name"),
        (lambda a, b: a, ValueError, "one label per step"),
        (lambda a, b: a[:, 0], ValueError, "fractions"),
        (lambda a, b: [None] * len(a), ValueError, "no label"),
        (sg.SaccadePhases(wobble_ms=[8, 4]), ValueError, "wobble_ms must be"),
    ],
)
def test_a_bad_grouping_is_explained(marked, by, error, message):
    with pytest.raises(error, match=message):
        sg.StepLengths(by=by).fit_transform(marked)


@pytest.mark.parametrize(
    ("fitter", "law"),
    [
        (sg.GPDFitter(location=0.0), stats.genpareto),
        (sg.DistributionFitter("gamma", location=0.0), stats.gamma),
    ],
)
def test_each_group_gets_scipys_fit_under_its_name(fitter, law):
    rng = np.random.default_rng(0)
    lengths = {"a": rng.pareto(4, 300), "b": 5 * rng.gamma(1.3, size=200)}
    table = fitter.set_output(transform="pandas").transform(grouped(**lengths))
    for name, values in lengths.items():
        shape, _, scale = law.fit(values, floc=0)
        assert_allclose(table.filter(like=f"{name}__"), [[shape, scale, 0]], atol=1e-3)
    assert list(table)[-2:] == ["b__scale", "b__location"]


def test_a_thin_group_leans_on_the_coarser_fit():
    steps = grouped(full=np.arange(1.0, 21), thin=np.array([45.0, 45, 45]), empty=np.empty(0))
    fitter = sg.DistributionFitter("exponential", location=0.0, min_steps=5)
    whole = 15  # The mean of all 23 steps. Two quartiles fill the thin group up.
    thin = (135 + stats.expon(scale=whole).ppf([0.25, 0.75]).sum()) / 5
    assert_allclose(fitter.fit_transform(steps)[0, ::2], [10.5, thin, whole])


def test_an_empty_group_takes_the_fit_of_its_first_label(marked):
    def nowhere(start, end):
        return pd.Categorical(["all"] * len(start), ["all", "none"])

    fits = sg.GPDFitter().fit_transform(sg.StepLengths(by=["axis", nowhere]).transform(marked))
    coarser = sg.GPDFitter().fit_transform(sg.StepLengths(by="axis").transform(marked))
    assert fits.groups[1::2] == ("horizontal/none", "vertical/none")
    assert_allclose(np.reshape(fits, (-1, 2, 2, 3))[:, :, 1].reshape(-1, 6), coarser)


def test_batches_of_trials_change_nothing(marked, monkeypatch):
    steps = sg.StepLengths(by=("phase", "axis")).transform(marked)
    whole = sg.GPDFitter().fit_transform(steps)
    monkeypatch.setattr("skgaze.steps._summaries._CELLS_PER_BATCH", 400)
    assert_allclose(sg.GPDFitter().fit_transform(steps), whole)


def test_later_steps_are_put_in_the_groups_of_training():
    a, b = np.arange(1.0, 21), np.arange(10.0, 30)
    quantiles = sg.StepQuantiles(1).fit(grouped(a=a, b=b))
    assert quantiles.transform(grouped(b=b, a=a)).tolist() == [[10.5, 19.5]]
    with pytest.warns(DataWarning, match="groups c did not occur"):
        assert quantiles.transform(grouped(b=b, c=a)).tolist() == [[15, 19.5]]
    with pytest.raises(ValueError, match="fitted to steps grouped by"):
        quantiles.transform([a])


def test_a_trial_without_any_steps_is_named(marked):
    still = sg.FixationRemover(lambda r: r.x < -1e9)
    with pytest.warns(DataWarning, match="kept no sample"):
        steps = sg.StepLengths(by="phase").transform(still.transform(marked[:2]))
    with pytest.raises(ValueError, match=r"Trial 0 \(observer sim0.*too few steps"):
        sg.GPDFitter(location=0.0).fit_transform(steps)


def test_grouped_steps_below_a_fixed_location_are_refused():
    with pytest.raises(ValueError, match=r"Trial 0.*below location=2, down to 1"):
        sg.GPDFitter(location=2).fit_transform(grouped(a=np.arange(1.0, 21)))


def test_peoples_densities_are_drawn_by_phase_and_direction(marked):
    phases = sg.SaccadePhases(wobble_ms=[8])
    steps = sg.StepLengths(by=[(phases, "direction"), "direction"]).transform(marked)
    fits, y = sg.GPDFitter(location=0.0).transform(steps), np.repeat(list("abcd"), 2)
    figure = sg.plots.new_figure()[0]
    figure.clear()
    axes = sg.plots.plot_densities(fits, y, people=["b", "d"], figure=figure).axes
    assert [ax.get_title() for ax in axes[:5]] == list(PHASES[:5])
    assert [ax.get_ylabel() for ax in axes[::5]] == list(HEADINGS)
    x, density = axes[2 * 5 + 3].lines[1].get_data()
    shape, scale, _ = np.reshape(fits, (8, -1, 3))[6:, fits.groups.index("fall/left")].T
    assert_allclose(density, stats.genpareto.pdf(x[:, None], shape, 0, scale).mean(axis=1))
    with pytest.raises(ValueError, match="people must be some of"):
        sg.plots.plot_densities(fits, y, people=["z"])
