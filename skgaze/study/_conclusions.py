"""Judge each claim of the paper by a study's tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import binom

from .._text import counted, listing
from ._run import AMPLITUDES, Study
from ._summaries import ALL

Tables = Mapping[str, pd.DataFrame]

AGREES, IN_PART, DISAGREES, UNDECIDED = "agrees", "agrees in part", "disagrees", "undecided"
LEVEL = 0.05
_LOWEST_PUBLISHED_R2 = 0.9824
_NEAR_ZERO = 0.05  # Of the scale.
_WELL_MATCHED, _ABOVE_SHUFFLED = 0.8, 0.1
_VERY_HIGH = 0.9
_GREAT_GAIN, _SLIGHT_GAIN = 0.1, 0.05
_SVMS = "SVMs that tell one observer from the rest have very high recognition rates."
_METRICS = "Euclidean steps give slightly better recognition than hyperbolic ones."


def conclusions(study: Study) -> pd.DataFrame:
    """Say for each experiment what the paper found, what the data shows, and whether they agree.

    The sentences and verdicts are computed from the study's tables. Two settings are compared by
    the 95% interval of the observers' differences. Recognition is judged by rank-1 accuracy on
    disjoint stimuli, and a rate that always answering "no" would reach supports nothing.

    Parameters
    ----------
    study : Study
        The result of `run_study`. A claim whose table it lacks gets no row.

    Returns
    -------
    DataFrame
        Indexed by ``experiment``: the ``claim`` in short, the sentences ``paper`` and ``here``,
        the ``verdict`` (``"agrees"``, ``"agrees in part"``, ``"disagrees"`` or ``"undecided"``)
        and its ``reason``.

    Examples
    --------
    >>> import skgaze as sg
    >>> from skgaze.study import Plan, conclusions, run_study
    >>> recordings = sg.datasets.simulate_observers(3, 10, random_state=0)
    >>> study = run_study(recordings, metrics=["euclidean"], plan=Plan.quick(), random_state=0)
    >>> conclusions(study).loc["location", ["claim", "verdict"]].tolist()
    ['The location is near zero', 'agrees']
    """
    rows = {
        name: (claim, *judge(study.tables))
        for name, (claim, table, judge) in _CLAIMS.items()
        if table in study.tables
    }
    found = pd.DataFrame.from_dict(rows, orient="index", columns=["claim", *Conclusion._fields])
    return found.rename_axis("experiment")


class Conclusion(NamedTuple):
    """One claim of the paper, beside the data."""

    paper: str
    here: str
    verdict: str
    reason: str


class Gain(NamedTuple):
    """The mean of the observers' differences, with its 95% interval by Student's t."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, differences: pd.Series) -> "Gain":
        """Summarise the differences. With fewer than two the interval is NaN."""
        mean, n = differences.mean(), differences.count()
        reach = stdtrit(n - 1, 0.975) * differences.sem() if n > 1 else np.nan
        return cls(mean, mean - reach, mean + reach)

    @classmethod
    def of_rates(cls, rates: pd.Series) -> "Gain":
        """Do the same for rates. If nobody errs, take the binomial bound, which has a width."""
        found = cls.of(rates)
        return found._replace(low=0.025 ** (1 / len(rates))) if found.mean == 1 else found

    def range_of_rate(self) -> str:
        """Write the interval of a rate."""
        return f"{max(self.low, 0):.0%} to {min(self.high, 1):.0%}"

    def in_points(self) -> str:
        """Write a difference of rates."""
        mean, low, high = (100 * value for value in self)
        return f"{mean:+z.1f} points (95% interval {low:+z.1f} to {high:+z.1f})"

    def by_sign(self) -> tuple[str, str]:
        """Judge the claim that the gain is positive."""
        if self.low > 0:
            return AGREES, "The difference is as the paper says."
        if self.high < 0:
            return DISAGREES, "The difference goes the other way."
        return UNDECIDED, "The interval of the difference includes zero."


def _r2_by_observer(tables: Tables) -> pd.DataFrame:
    """Give a column for each metric, with the mean over the sizes of trials."""
    table = tables["r2"].astype({"metric": str}).set_index(["observer", "metric"])
    return table.mean(axis=1).unstack().drop(ALL)


def _r2(tables: Tables) -> Conclusion:
    """Compare the mean R² with the lowest that the paper has for one observer."""
    paper = (
        "The GPD fits very well: the mean adjusted R² is 0.991 for Euclidean and 0.996 for "
        f"hyperbolic steps, and at least {_LOWEST_PUBLISHED_R2:.3f} for each observer."
    )
    by_observer = _r2_by_observer(tables)
    means = by_observer.mean()
    here = (
        f"The mean is {listing(f'{value:.3f} ({name})' for name, value in means.items())}. Single "
        f"observers have from {by_observer.min(axis=None):.3f} to {by_observer.max(axis=None):.3f}."
    )
    reached = means >= _LOWEST_PUBLISHED_R2
    if reached.all():
        return Conclusion(paper, here, AGREES, "R² is in the paper's range, but it is no test.")
    below = f"For {' and '.join(means.index[~reached])} steps the mean is below the paper's range."
    return Conclusion(paper, here, _by_count(list(reached)), below)


def _r2_by_metric(tables: Tables) -> Conclusion:
    """Compare each observer's R² under the two metrics."""
    paper = "Hyperbolic steps fit slightly better than Euclidean ones, by 0.005 in R²."
    by_observer = _r2_by_observer(tables)
    if not {"euclidean", "hyperbolic"} <= set(by_observer):
        return Conclusion(paper, "Not both metrics were run.", UNDECIDED, "This needs both.")
    differences = (by_observer["hyperbolic"] - by_observer["euclidean"]).dropna()
    gain = Gain.of(differences)
    here = (
        f"Hyperbolic steps fit better for {(differences > 0).sum()} of "
        f"{counted(len(differences), 'observer')}. The mean difference is {gain.mean:+.2g} (95% "
        f"interval {gain.low:+.2g} to {gain.high:+.2g})."
    )
    return Conclusion(paper, here, *gain.by_sign())


def family_counts(families: pd.DataFrame, by: str = "lengths") -> pd.DataFrame:
    """Count, for each kind of step and family, where it has the lowest AIC and is rejected."""
    fitted = families.dropna(subset="aic")
    fitted = fitted.assign(lowest=fitted["delta_aic"] == 0, rejected=fitted["p_value"] <= LEVEL)
    return fitted.groupby([by, "family"], sort=False, observed=True).agg(
        observers=("aic", "size"),
        lowest_aic=("lowest", "sum"),
        rejected=("rejected", "sum"),
        median_gap=("ks", "median"),
    )


def _families(tables: Tables) -> Conclusion:
    """Ask whether the test rejects the GPD more often than its level, and whether it is best."""
    paper = "Saccadic steps follow a GPD. No other family was tried, and no test was made."
    table = tables["families"]
    counts, first = family_counts(table), table["lengths"].iloc[0]
    if (first, "gpd") not in counts.index:
        return Conclusion(paper, "No trial has enough steps.", UNDECIDED, "Nothing was tested.")
    here = _family_sentence(f"{first} steps", counts.loc[first])
    if (AMPLITUDES, "gpd") in counts.index:
        here += " " + _family_sentence("whole saccades' amplitudes", counts.loc[AMPLITUDES])
    tests = table[(table["lengths"] == first) & (table["family"] == "gpd")]
    if n_plain := (tests["resampled"] == "steps").sum():
        here += (
            f" For {counted(n_plain, 'observer')} with fewer than ten recordings the test takes "
            "the steps as independent, and rejects too often if they are not."
        )
    passes, leads = _gpd_holds(counts.loc[first])
    reason = (
        f"The GPD is rejected {'no more' if passes else 'more'} often than the test's level "
        f"explains, {'and' if passes == leads else 'but'} it {'is' if leads else 'is not'} the "
        "best of the families for most observers."
    )
    return Conclusion(paper, here, _by_count([passes, leads]), reason)


def _gpd_holds(counts: pd.DataFrame) -> list[bool]:
    """Tell whether it is rejected no more often than the level explains, and is best for most."""
    n_observers, n_rejected = counts.loc["gpd", ["observers", "rejected"]]
    # The exponential is the GPD of shape zero, so its wins are the GPD's too.
    wins = counts["lowest_aic"].filter(["gpd", "exponential"]).sum()
    return [n_rejected <= binom.ppf(1 - LEVEL, n_observers, LEVEL), wins > n_observers / 2]


def _by_count(holds: list[bool]) -> str:
    return AGREES if all(holds) else IN_PART if any(holds) else DISAGREES


def _phases(tables: Tables) -> Conclusion:
    """Ask in which phases the GPD passes the test and is also the best family."""
    paper = "It pools all steps, but suspects that the start and the end of a saccade matter."
    counts = family_counts(tables["families_by_phase"], "phase")
    phases = {phase: counts.loc[phase] for phase, family in counts.index if family == "gpd"}
    if not phases:
        return Conclusion(paper, "No phase has enough steps.", UNDECIDED, "Nothing was tested.")
    shares = [rows.at["gpd", "rejected"] / rows.at["gpd", "observers"] for rows in phases.values()]
    wins = counts["lowest_aic"].groupby("family", observed=True).sum()
    here = (
        f"In each phase the test rejects the GPD for {min(shares):.0%} "
        f"to {max(shares):.0%} of the observers. The lowest AIC goes most often to {wins.idxmax()} "
        f"({wins.max()} of {wins.sum()} times)."
    )
    holds = {phase: all(_gpd_holds(rows)) for phase, rows in phases.items()}
    where = listing(filter(holds.get, holds)) or "no phase"
    reason = f"In {where} the GPD both passes the test and is best for most observers."
    return Conclusion(paper, here, _by_count(list(holds.values())), reason)


def _family_sentence(lengths: str, counts: pd.DataFrame) -> str:
    wins = counts["lowest_aic"].sort_values(ascending=False, kind="stable")
    return (
        f"On {lengths}, a test at the {LEVEL:.0%} level rejects the GPD for "
        f"{counts.at['gpd', 'rejected']} of {counted(counts.at['gpd', 'observers'], 'observer')}; "
        f"the lowest AIC goes to {listing(f'{name} for {n}' for name, n in wins.items() if n)}."
    )


def _detectors(tables: Tables) -> Conclusion:
    """Ask whether the median shape is positive whichever detector finds the saccades."""
    paper = (
        "With one detector, judd, the paper singles out one observer of 15 for a negative shape. A "
        "positive shape is a heavy tail, and a negative one a longest possible step."
    )
    shapes = tables["shape_by_detector"].groupby("detector", sort=False, observed=True)["shape"]
    medians = shapes.median().dropna()
    if medians.empty:
        return Conclusion(paper, "No trial has enough steps.", UNDECIDED, "Nothing was fitted.")
    shapes_found = listing(f"{shape:+.2f} with {name}" for name, shape in medians.items())
    here, positive = f"The median shape is {shapes_found}.", medians > 0
    if positive.all():
        return Conclusion(paper, here, AGREES, "It is positive with each detector that was run.")
    if positive.any():
        reason = "Its sign depends on the detector, so it is no property of the eye alone."
        return Conclusion(paper, here, IN_PART, reason)
    return Conclusion(paper, here, DISAGREES, "No detector that was run gives a positive one.")


def _location(tables: Tables) -> Conclusion:
    """Compare the location with the scale."""
    paper = "The location, which is the smallest step, is very small and hardly varies."
    share = tables["location"]["share_of_scale"].max()
    here = f"Over all settings, the largest median location is {share:.1%} of the scale."
    if share <= _NEAR_ZERO:
        return Conclusion(paper, here, AGREES, f"It is within {_NEAR_ZERO:.0%} of the scale.")
    return Conclusion(paper, here, DISAGREES, f"It exceeds {_NEAR_ZERO:.0%} of the scale.")


def _clusters(tables: Tables) -> Conclusion:
    """Ask how many fits the mixture gives to their own observer, with the paper's metric."""
    paper = (
        "A mixture of 15 Gaussians over shape and scale describes the 15 observers well, and they "
        "separate further with more stimuli in a trial."
    )
    table = tables["mixture"]
    metric = "hyperbolic" if "hyperbolic" in set(table["metric"]) else table["metric"].iloc[0]
    rows = table[table["metric"] == metric].sort_values("n_stimuli")
    shares = (
        f"{row.matched:.0%} at {counted(row.n_stimuli, 'stimulus', 'stimuli')} per trial"
        for row in rows.itertuples()
    )
    last = rows.iloc[-1]
    here = (
        f"Of the {metric} fits, the share in their own observer's component is "
        f"{' and '.join(shares)}. With shuffled names it is {last['shuffled']:.0%}."
    )
    if last["matched"] < last["shuffled"] + _ABOVE_SHUFFLED:
        return Conclusion(paper, here, DISAGREES, "Shuffled names match almost as well.")
    if last["matched"] < _WELL_MATCHED:
        reason = f"Observers differ, but fewer than {_WELL_MATCHED:.0%} of the fits are matched."
        return Conclusion(paper, here, IN_PART, reason)
    reason = "Most fits are matched, though trials that share recordings make that easier."
    return Conclusion(paper, here, AGREES, reason)


def _disjoint(tables: Tables, experiment: str, standardized: bool = False) -> pd.DataFrame:
    """Give each observer's rates on disjoint stimuli, in each setting of an experiment."""
    rows = tables["recognition_by_observer"]
    chosen = (rows["experiment"] == experiment) & (rows["standardized"] == standardized)
    return rows[chosen & (rows["draw"] == "disjoint")]


def _rank1(tables: Tables, experiment: str, standardized: bool = False) -> pd.DataFrame:
    return _by_setting(_disjoint(tables, experiment, standardized), experiment)


def _by_setting(rows: pd.DataFrame, setting: str) -> pd.DataFrame:
    """Give the rank-1 accuracy with a row for each observer and a column for each setting."""
    return rows.groupby(["observer", setting], observed=True)["rank1"].mean().unstack()


def _not_run(paper: str, needs: str) -> Conclusion:
    return Conclusion(paper, "The comparison was not run.", UNDECIDED, f"It needs {needs}.")


def _level(tables: Tables) -> Conclusion:
    """Judge the paper's chain at the largest trials."""
    if (rows := _disjoint(tables, "n_stimuli")).empty:
        return _not_run(_SVMS, "two observers with fits in both halves of the stimuli")
    return _how_high(rows[rows["n_stimuli"] == rows["n_stimuli"].max()])


def _how_high(rows: pd.DataFrame) -> Conclusion:
    """Judge the observers' rates in one setting, beside always answering no and beside chance."""
    chance = 1 / len(rows)
    rank1 = Gain.of_rates(rows["rank1"])
    over_no = Gain.of((rows["recognition"] - (1 - chance)).round(9))
    here = (
        f"With disjoint stimuli, {rows['n_stimuli'].iloc[0]} to a trial, the paper's rate is "
        f"{rows['recognition'].mean():.1%}, and always answering no scores {1 - chance:.1%}. The "
        f"balanced accuracy is {rows['balanced'].mean():.0%}. Rank-1 accuracy is "
        f"{rank1.mean:.0%} (95% interval {rank1.range_of_rate()}), where chance is {chance:.1%}."
    )
    unsupported = DISAGREES if rank1.high < _VERY_HIGH or over_no.high <= 0 else UNDECIDED
    if not over_no.low > 0:
        reason = "The rate is not clearly above that of always answering no."
        return Conclusion(_SVMS, here, unsupported, reason)
    if not rank1.low > chance or rank1.mean < 1 / 2:
        reason = "Most trials are not clearly given to their own observer."
        return Conclusion(_SVMS, here, unsupported, reason)
    if rank1.mean < _VERY_HIGH:
        reason = f"Most trials get their observer's name, but fewer than {_VERY_HIGH:.0%}."
        return Conclusion(_SVMS, here, IN_PART, reason)
    return Conclusion(_SVMS, here, AGREES, f"Rank-1 accuracy is at least {_VERY_HIGH:.0%}.")


def chain_table(tables: Tables) -> pd.DataFrame:
    """Set the default chain's rates on disjoint stimuli beside those of the paper's chain."""
    chains = {"paper's": _disjoint(tables, "metric"), "default": tables["default_chain"]}
    rows = pd.concat(chains, names=["chain"])
    table = rows.groupby(["chain", "metric"], sort=False, observed=True).agg(
        n_observers=("rank1", "size"),
        recognition=("recognition", "mean"),
        always_no=("rank1", lambda rates: 1 - 1 / len(rates)),
        balanced=("balanced", "mean"),
        rank1=("rank1", "mean"),
        interval=("rank1", lambda rates: Gain.of_rates(rates).range_of_rate()),
    )
    return table.assign(chance=1 / table["n_observers"]).reset_index()


def _default_level(tables: Tables) -> Conclusion:
    """Judge the default chain as the paper's is judged, and give its lead."""
    rows = tables["default_chain"]
    metric = rows["metric"].iloc[0]
    found, papers = _how_high(rows[rows["metric"] == metric]), _rank1(tables, "metric")
    if metric not in papers:
        return found
    lead = Gain.of(_by_setting(rows, "metric")[metric] - papers[metric])
    return found._replace(here=f"{found.here} Against the paper's chain it is {lead.in_points()}.")


def _default_by_metric(tables: Tables) -> Conclusion:
    """Compare the metrics in the default chain."""
    rank1 = _by_setting(tables["default_chain"], "metric")
    if not {"euclidean", "hyperbolic"} <= set(rank1):
        return _not_run(_METRICS, "both metrics")
    here, gain = _contrast(rank1, "euclidean", "hyperbolic", "{} steps")
    return Conclusion(_METRICS, here, *gain.by_sign())


def _contrast(rank1: pd.DataFrame, one: object, other: object, form: str) -> tuple[str, Gain]:
    gain, means = Gain.of(rank1[one] - rank1[other]), rank1.mean()
    here = (
        f"Rank-1 accuracy on disjoint stimuli is {means[one]:.1%} with {form.format(one)} and "
        f"{means[other]:.1%} with {form.format(other)}: {gain.in_points()}."
    )
    return here, gain


def _by_k(tables: Tables) -> Conclusion:
    """Compare the better of K = 10 and 20 with the best of the rest."""
    paper = "The best results come from K = 10 or 20 density samples."
    rank1 = _rank1(tables, "k")
    means, named = rank1.mean(), rank1.columns.isin([10, 20])
    if named.all() or not named.any():
        return _not_run(paper, "disjoint results for K = 10 or 20, and for another K")
    here, gain = _contrast(rank1, means[named].idxmax(), means[~named].idxmax(), "K = {}")
    return Conclusion(paper, here, *gain.by_sign())


def _by_metric(tables: Tables) -> Conclusion:
    """Compare the metrics unscaled, as the paper does, and mention the standardized result."""
    rank1, scaled = _rank1(tables, "metric"), _rank1(tables, "metric", standardized=True)
    if not {"euclidean", "hyperbolic"} <= set(rank1):
        return _not_run(_METRICS, "disjoint results for both metrics")
    here, gain = _contrast(rank1, "euclidean", "hyperbolic", "{} steps")
    fair = Gain.of(scaled["euclidean"] - scaled["hyperbolic"])
    here += f" On standardized samples, where the unit plays no part, it is {fair.in_points()}."
    return Conclusion(_METRICS, here, *gain.by_sign())


def _by_m(tables: Tables) -> Conclusion:
    """Ask what the most training trials gain over the fewest that the paper calls enough."""
    paper = "M = 20 or 50 training trials per observer are sufficient."
    rank1 = _rank1(tables, "m")
    enough = [m for m in (20, 50) if m in rank1 and m < rank1.columns.max()]
    if not enough:
        return _not_run(paper, "disjoint results for M = 20 or 50, and for a larger M")
    here, gain = _contrast(rank1, rank1.columns.max(), rank1[enough].mean().idxmax(), "M = {}")
    points = f"{100 * _SLIGHT_GAIN:.0f} points"
    if (rank1[rank1.columns.max()] == rank1[enough[0]]).all() and rank1.mean().max() < 1:
        reason = "M changes nothing at all, as when the stimuli give no more distinct trials."
        return Conclusion(paper, here, UNDECIDED, reason)
    if not Gain.of(rank1[rank1.columns.max()]).low > 1 / len(rank1):
        return Conclusion(paper, here, UNDECIDED, "Even the largest M is not clearly above chance.")
    if gain.high < _SLIGHT_GAIN:
        return Conclusion(paper, here, AGREES, f"More trials gain less than {points}.")
    if gain.low > _SLIGHT_GAIN:
        return Conclusion(paper, here, DISAGREES, f"More trials gain over {points}.")
    return Conclusion(paper, here, UNDECIDED, f"More trials may or may not gain {points}.")


def _by_stimuli(tables: Tables) -> Conclusion:
    """Compare the largest trials with the smallest."""
    paper = "The number of stimuli in a trial has a great influence on recognition."
    rank1 = _rank1(tables, "n_stimuli")
    if rank1.shape[1] < 2:
        return _not_run(paper, "disjoint results for two sizes of trial, and so more stimuli")
    here, gain = _contrast(rank1, rank1.columns.max(), rank1.columns.min(), "trials of {}")
    if gain.low > 0 and gain.mean < _GREAT_GAIN:
        reason = f"More stimuli help, but by less than {100 * _GREAT_GAIN:.0f} points."
        return Conclusion(paper, here, IN_PART, reason)
    return Conclusion(paper, here, *gain.by_sign())


# By experiment: the claim, the table that it needs, and how it is judged.
_CLAIMS = {
    "r2": ("The adjusted R² is about 0.99", "r2", _r2),
    "r2_by_metric": ("Hyperbolic steps fit better", "r2", _r2_by_metric),
    "location": ("The location is near zero", "location", _location),
    "clusters": ("Fits cluster by observer", "mixture", _clusters),
    "recognition": ("Recognition is very high", "recognition_by_observer", _level),
    "k": ("10 or 20 density samples are best", "recognition_by_observer", _by_k),
    "metric": ("Euclidean steps identify better", "recognition_by_observer", _by_metric),
    "m": ("20 or 50 training trials suffice", "recognition_by_observer", _by_m),
    "n_stimuli": ("More stimuli help greatly", "recognition_by_observer", _by_stimuli),
    "families": ("Steps follow a GPD", "families", _families),
    "detectors": ("The shape is positive", "shape_by_detector", _detectors),
    "phases": ("Steps follow a GPD within a phase", "families_by_phase", _phases),
    "default_chain": ("Default chain: recognition is very high", "default_chain", _default_level),
    "default_metric": ("Default chain: Euclidean is better", "default_chain", _default_by_metric),
}
