"""On simulated steps. tests/benchmarks/distribution_calibration.py has larger runs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import skgaze as sg
from skgaze.exceptions import DataWarning

TRUTHS = {
    "gpd": stats.genpareto(0.3),
    "exponential": stats.expon(),
    "weibull": stats.weibull_min(1.6),
    "gamma": stats.gamma(3),
    "lognormal": stats.lognorm(0.8),
}


def correlated(law, n_trials, n_recordings=15, n_steps=40):
    """Steps that follow the law exactly, with a shift that each recording's steps share."""
    rng = np.random.default_rng(0)
    z = 0.5 * rng.normal(size=(n_trials, n_recordings, 1))
    z = z + 0.75**0.5 * rng.normal(size=(n_trials, n_recordings, n_steps))
    return [list(trial) for trial in law.ppf(stats.norm.cdf(z))]


def test_the_true_family_is_picked():
    steps = [law.rvs(5000, random_state=1) for law in TRUTHS.values()]
    table = sg.compare_distributions(steps, list(TRUTHS), n_resamples=0)
    assert table.loc[table["best"], "family"].tolist() == list(TRUTHS)
    assert table.loc[table["best"], "observer"].tolist() == list(TRUTHS)


def test_likelihood_aic_and_distance_are_scipys():
    x = TRUTHS["gamma"].rvs(400, random_state=0)
    table = sg.compare_distributions([x], families=["gamma", "expon"], location=0.0, n_resamples=0)
    for row, law in zip(table.itertuples(), (stats.gamma, stats.expon), strict=True):
        fit = law(*law.fit(x, floc=0))
        assert row.log_likelihood == pytest.approx(fit.logpdf(x).sum())
        assert row.aic == pytest.approx(2 * (law.numargs + 1) - 2 * fit.logpdf(x).sum())
        assert row.ks == pytest.approx(stats.kstest(x, fit.cdf).statistic)
    assert_allclose(table["delta_aic"], table["aic"] - table["aic"][0])


@pytest.mark.parametrize("name", ["gpd", "weibull"])
def test_the_true_family_is_rejected_at_the_stated_level(name):
    steps = list(TRUTHS[name].rvs((200, 100), random_state=0))
    p = sg.compare_distributions(steps, families=name, n_resamples=9, random_state=0)["p_value"]
    assert 0.12 <= (p <= 0.2).mean() <= 0.28  # A test with known parameters rejects almost none.


def test_dependent_steps_are_rejected_too_often_only_if_the_recordings_are_hidden():
    trials = correlated(TRUTHS["exponential"], 100, n_steps=150)
    options = {"families": "exponential", "n_resamples": 19, "random_state": 0}
    known = sg.compare_distributions(trials, **options)
    hidden = sg.compare_distributions(list(map(np.concatenate, trials)), **options)
    assert (set(known["resampled"]), set(hidden["resampled"])) == ({"recordings"}, {"steps"})
    assert (known["p_value"] <= 0.05).mean() <= 0.1 < (hidden["p_value"] <= 0.05).mean()
    wrong = sg.compare_distributions(correlated(TRUTHS["gamma"], 5), **options)
    assert (wrong["p_value"] == 0.05).all()


def test_intervals_cover_where_the_plain_errors_do_not():
    trials = correlated(TRUTHS["gpd"], 150)
    table = sg.fit_intervals(trials, n_resamples=30, random_state=0)
    assert ((table["shape_low"] < 0.3) & (table["shape_high"] > 0.3)).mean() >= 0.9
    assert ((table["scale_low"] < 1) & (table["scale_high"] > 1)).mean() >= 0.9
    assert table["scale_se"].mean() == pytest.approx(table["scale"].std(), rel=0.2)
    plain = sg.fit_table(list(map(np.concatenate, trials)))
    assert_allclose(table[["shape", "scale"]], plain[["shape", "scale"]], atol=1e-6)
    assert (abs(plain["scale"] - 1) < 1.96 * plain["scale_se"]).mean() < 0.75


@pytest.mark.parametrize("function", [sg.compare_distributions, sg.fit_intervals])
def test_threads_change_nothing_and_a_short_trial_is_nan(function):
    trials = [*correlated(TRUTHS["gpd"], 3), [np.arange(3.0)]]
    with pytest.warns(DataWarning, match="Trial 3 cannot be fitted"):
        one, two = (function(trials, n_resamples=9, random_state=0, n_jobs=n) for n in (1, 2))
    assert_frame_equal(one, two, check_exact=True)
    assert one["scale"].isna().mean() == 0.25


def test_intervals_cover_a_density_that_rises_from_nothing():
    trials = correlated(TRUTHS["lognormal"], 600)  # Its spread is skewed: Student's t covers 89%.
    options = {"family": "lognormal", "n_resamples": 39, "random_state": 0}
    table = sg.fit_intervals(trials, **options)
    assert ((table["s_low"] < 0.8) & (table["s_high"] > 0.8)).mean() >= 0.9
    with pytest.warns(DataWarning, match="In 1 of 1 trial the location is the smallest step"):
        shifted = sg.fit_intervals([[x + 5 for x in trials[0]]], **options)
    assert shifted["location"][0] == np.min(trials[0]) + 5


def test_one_recording_has_no_interval():
    with pytest.warns(DataWarning, match="cannot be resampled"):
        table = sg.fit_intervals([TRUTHS["gpd"].rvs(100, random_state=0)])
    assert table[["shape", "shape_se"]].isna().iloc[0].tolist() == [False, True]


def test_the_shape_is_level_for_a_gpd_and_drifts_for_a_gamma():
    rng = np.random.default_rng(0)
    trials = [list(TRUTHS[name].rvs((20, 500), random_state=rng)) for name in ("gpd", "gamma")]
    table = sg.shape_by_threshold(trials, quantiles=[0, 0.5, 0.9], n_resamples=20, random_state=0)
    assert table["shape_low"][:3].max() < 0.3 < table["shape_high"][:3].min()
    x, row = np.concatenate(trials[1]), table.iloc[4]
    expected = stats.genpareto.fit(x[x > row["threshold"]], floc=row["threshold"])[0]
    assert row["shape"] == pytest.approx(expected, abs=1e-3)
    assert table["shape_high"][3] < table["shape_low"][5]


@pytest.mark.parametrize("family", [stats.exponweib, sg.Family(stats.gamma, name="unregistered")])
def test_the_plots_draw_a_row_of_any_family(family, tmp_path):
    x = TRUTHS["gamma"].rvs(200, random_state=0)
    table = sg.compare_distributions([x], families=["expon", family], location=0.0, n_resamples=0)
    (fit,) = sg.DistributionFitter(family, location=0.0).fit_transform([x])
    law = getattr(family, "distribution", family)(*fit[:-2], scale=fit[-2])
    _, (qq, histogram, tail) = sg.plots.new_figure(1, 3)
    fitted = sg.plots.plot_qq(x, table.iloc[1], ax=qq).lines[0].get_xdata()
    assert_allclose(fitted, law.ppf((np.arange(200) + 0.5) / 200), rtol=1e-3)
    at, density = sg.plots.plot_histogram(x, fit, ax=histogram).lines[0].get_data()
    assert_allclose(density, law.pdf(at))
    observed, exponential, own = sg.plots.plot_tail(x, table.query("trial == 0"), ax=tail).lines
    assert_allclose(own.get_ydata(), law.sf(own.get_xdata()), rtol=1e-2)
    assert_allclose(exponential.get_ydata(), np.exp(-exponential.get_xdata() / x.mean()))
    assert_allclose(observed.get_ydata(), [(x >= at).sum() / 199 for at in observed.get_xdata()])
    table.to_parquet(tmp_path / "table")
    assert_frame_equal(pd.read_parquet(tmp_path / "table"), table, check_dtype=False)
    with pytest.raises(ValueError, match="several trials"):
        sg.plots.plot_tail(x, table.assign(trial=[0, 1]))


def test_the_shapes_are_drawn_with_their_band():
    shapes = pd.DataFrame({"threshold": [0, 1], "shape": [0.5, 0.2]})
    shapes = shapes.assign(shape_low=[0.4, 0], shape_high=[0.6, 0.3])
    ax = sg.plots.plot_shape_by_threshold(shapes, label="a", ax=sg.plots.new_figure()[1][0])
    assert_allclose(ax.lines[0].get_xydata(), shapes.iloc[:, :2])
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {0, 0.3, 0.4, 0.6}


@pytest.mark.parametrize(
    "analyse", [sg.compare_distributions, sg.fit_intervals, sg.shape_by_threshold]
)
def test_rounded_steps_are_reported(analyse):
    exact = np.random.default_rng(0).exponential(5, (4, 500))
    trials = [list(steps) for steps in (exact, exact.round(3), exact.round(), exact.round() * 0.1)]
    with pytest.warns(DataWarning, match="In 2 of 4 trials many steps are tied.*rounded"):
        analyse(trials, n_resamples=2)


@pytest.mark.parametrize(
    ("shape", "ratios", "expected"), [(1.2, (1.1, 1.35), 0.5), (1.5, (1.5, 2), 0)]
)
def test_resampled_misfits_are_widened_for_the_number_of_recordings(
    shape, ratios, expected, monkeypatch
):
    """Half of all resamples of two recordings hold one of them twice, and the rest hold both.

    The means are equal, so the fit never changes. Widened by the root of 2 / (2 - 1), half the
    gap between the two laws exceeds the misfit in the first case and not in the second.
    """
    laws = [stats.gamma(a, scale=1 / a) for a in (5, shape)]
    one, other = (law.cdf(x := np.linspace(0, 8, 4000)) for law in laws)
    ratio = np.abs((one + other) / 2 - stats.expon.cdf(x)).max() / np.abs((one - other) / 2).max()
    assert ratios[0] < ratio < ratios[1]
    trial = [law.ppf((np.arange(1000) + 0.5) / 1000) for law in laws]
    monkeypatch.setattr("skgaze.steps._comparison.FEWEST_RECORDINGS", 2)
    options = {"families": "exponential", "location": 0.0, "n_resamples": 399, "random_state": 0}
    p = sg.compare_distributions([trial], **options)["p_value"].item()
    assert p == pytest.approx(expected, abs=0.08)


def test_the_interval_of_a_skewed_mean_is_the_textbooks_bootstrap_t():
    """The scale is the mean of the recordings' means, and so large that its log is linear."""
    means = 1000 + stats.lognorm(1.2).ppf((np.arange(25) + 0.5) / 25)
    drawn = np.random.default_rng(1).choice(means, (50_000, 25))
    t = (drawn.mean(axis=1) - means.mean()) / stats.sem(drawn, axis=1)
    reach = -np.quantile(t, 0.05) * stats.sem(means)
    assert reach > 1.5 * stats.t.ppf(0.95, 24) * stats.sem(means)
    trial = [mean * np.array([0.5, 1.5]) for mean in means]
    options = {"family": "exponential", "location": 0.0, "n_resamples": 1999, "random_state": 0}
    table = sg.fit_intervals([trial], confidence_level=0.9, **options)
    assert table["scale_high"].item() - means.mean() == pytest.approx(reach, rel=0.12)


@pytest.mark.parametrize("analyse", [sg.fit_intervals, sg.shape_by_threshold])
def test_level_is_the_earlier_name_of_confidence_level(analyse):
    trials, options = correlated(TRUTHS["gpd"], 1), {"n_resamples": 5, "random_state": 0}
    narrow = analyse(trials, confidence_level=0.5, **options)
    assert_frame_equal(analyse(trials, level=0.5, **options), narrow)
    assert narrow["shape_high"][0] < analyse(trials, **options)["shape_high"][0]
    with pytest.raises(ValueError, match="mean the same"):
        analyse(trials, level=0.5, confidence_level=0.9)
