"""Judge the paper's claims about the distribution of steps."""

from collections.abc import Mapping

import pandas as pd
from scipy.stats import binom

from .._text import counted, listing
from ._claim import AMPLITUDES
from ._goodness import ALL
from ._verdicts import AGREES, DISAGREES, IN_PART, UNDECIDED, Conclusion, Gain

Tables = Mapping[str, pd.DataFrame]

LEVEL = 0.05
_LOWEST_PUBLISHED_R2 = 0.9824
_NEAR_ZERO = 0.05  # Of the scale.
_WELL_MATCHED, _ABOVE_SHUFFLED = 0.8, 0.1


def _r2_by_observer(tables: Tables) -> pd.DataFrame:
    """Give a column for each metric, with the mean over the sizes of trials."""
    table = tables["r2"].astype({"metric": str}).set_index(["observer", "metric"])
    return table.mean(axis=1).unstack().drop(ALL)


def r2(tables: Tables) -> Conclusion:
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
    return Conclusion(paper, here, IN_PART if reached.any() else DISAGREES, below)


def r2_by_metric(tables: Tables) -> Conclusion:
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


def family_counts(families: pd.DataFrame) -> pd.DataFrame:
    """Count, for each kind of length and family, where it has the lowest AIC and is rejected."""
    fitted = families.dropna(subset="aic")
    fitted = fitted.assign(lowest=fitted["delta_aic"] == 0, rejected=fitted["p_value"] <= LEVEL)
    return fitted.groupby(["lengths", "family"], sort=False, observed=True).agg(
        observers=("aic", "size"),
        lowest_aic=("lowest", "sum"),
        rejected=("rejected", "sum"),
        median_gap=("ks", "median"),
    )


def families(tables: Tables) -> Conclusion:
    """Ask whether the test rejects the GPD more often than its level, and whether it is best."""
    paper = "Saccadic steps follow a GPD. No other family was tried, and no test was made."
    table = tables["families"]
    counts, first = family_counts(table), table["lengths"].iloc[0]
    if (first, "gpd") not in counts.index:
        return Conclusion(paper, "No trial has enough steps.", UNDECIDED, "Nothing was tested.")
    n, _, rejected, _ = counts.loc[first, "gpd"]
    # The exponential is the GPD of shape zero, so its wins are the GPD's too.
    lowest = counts.loc[first, "lowest_aic"].filter(["gpd", "exponential"]).sum()
    here = _family_sentence(f"{first} steps", counts.loc[first])
    if (AMPLITUDES, "gpd") in counts.index:
        here += " " + _family_sentence("whole saccades' amplitudes", counts.loc[AMPLITUDES])
    tests = table[(table["lengths"] == first) & (table["family"] == "gpd")]
    if n_plain := (tests["resampled"] == "steps").sum():
        here += (
            f" For {counted(n_plain, 'observer')} with fewer than ten recordings the test takes "
            "the steps as independent, and rejects too often if they are not."
        )
    holds, leads = rejected <= binom.ppf(1 - LEVEL, n, LEVEL), lowest > n / 2
    reason = (
        f"The GPD is rejected {'no ' * int(holds)}more often than the test's level explains, "
        f"{'and' if holds == leads else 'but'} it is {'' if leads else 'not '}the best of the "
        "families for most observers."
    )
    return Conclusion(paper, here, (DISAGREES, IN_PART, AGREES)[int(holds) + int(leads)], reason)


def _family_sentence(lengths: str, counts: pd.DataFrame) -> str:
    wins = counts["lowest_aic"].sort_values(ascending=False, kind="stable")
    return (
        f"On {lengths}, a test at the {LEVEL:.0%} level rejects the GPD for "
        f"{counts.at['gpd', 'rejected']} of {counted(counts.at['gpd', 'observers'], 'observer')}; "
        f"the lowest AIC goes to {listing(f'{name} for {n}' for name, n in wins.items() if n)}."
    )


def detectors(tables: Tables) -> Conclusion:
    """Ask whether the median shape is positive whichever detector finds the saccades."""
    paper = (
        "With one detector, judd, the paper singles out one observer of 15 for a negative shape. A "
        "positive shape is a heavy tail, and a negative one a longest possible step."
    )
    shapes = tables["shape_by_detector"].groupby("detector", sort=False, observed=True)["shape"]
    medians = shapes.median().dropna()
    if medians.empty:
        return Conclusion(paper, "No trial has enough steps.", UNDECIDED, "Nothing was fitted.")
    figures = listing(f"{shape:+.2f} with {name}" for name, shape in medians.items())
    here, positive = f"The median shape is {figures}.", medians > 0
    if positive.all():
        return Conclusion(paper, here, AGREES, "It is positive with each detector that was run.")
    if positive.any():
        reason = "Its sign depends on the detector, so it is no property of the eye alone."
        return Conclusion(paper, here, IN_PART, reason)
    return Conclusion(paper, here, DISAGREES, "No detector that was run gives a positive one.")


def location(tables: Tables) -> Conclusion:
    """Compare the location with the scale."""
    paper = "The location, which is the smallest step, is very small and hardly varies."
    share = tables["location"]["share_of_scale"].max()
    here = f"Over all settings, the largest median location is {share:.1%} of the scale."
    if share <= _NEAR_ZERO:
        return Conclusion(paper, here, AGREES, f"That is within {_NEAR_ZERO:.0%}.")
    return Conclusion(paper, here, DISAGREES, f"That is more than {_NEAR_ZERO:.0%}.")


def clusters(tables: Tables) -> Conclusion:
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
