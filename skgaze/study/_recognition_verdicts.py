"""Judge the paper's claims about recognition, by rank-1 accuracy on disjoint stimuli."""

from collections.abc import Mapping

import pandas as pd

from .._text import counted
from ._verdicts import AGREES, DISAGREES, IN_PART, UNDECIDED, Conclusion, Gain

Tables = Mapping[str, pd.DataFrame]

_VERY_HIGH = 0.9
_GREAT_GAIN, _SLIGHT_GAIN = 0.1, 0.05
_RANK1 = "Rank-1 accuracy on disjoint stimuli"


def _rank1(tables: Tables, experiment: str, standardized: bool = False) -> pd.DataFrame:
    """Give a row for each observer, and a column for each setting of the experiment."""
    rows = tables["recognition_by_observer"]
    chosen = (rows["experiment"] == experiment) & (rows["standardized"] == standardized)
    rows = rows[chosen & (rows["draw"] == "disjoint")]
    return rows.groupby(["observer", experiment])["rank1"].mean().unstack()


def _not_run(paper: str, needs: str) -> Conclusion:
    return Conclusion(paper, "The comparison was not run.", UNDECIDED, f"It needs {needs}.")


def level(tables: Tables) -> Conclusion:
    """Judge the largest trials, beside always answering no and beside chance."""
    paper = "SVMs that tell one observer from the rest have very high recognition rates."
    if (rank1 := _rank1(tables, "n_stimuli")).empty:
        return _not_run(paper, "two observers with fits in both halves of the stimuli")
    size, rows = rank1.columns.max(), tables["recognition"]
    rows = rows[(rows["experiment"] == "n_stimuli") & (rows["n_stimuli"] == size)]
    shared, disjoint = (rows[rows["draw"] == draw].iloc[0] for draw in ("shared", "disjoint"))
    found, chance = Gain.of(rank1[size]), disjoint["chance"]
    here = (
        f"With {counted(size, 'stimulus', 'stimuli')} per trial the paper's rate is "
        f"{shared['recognition']:.1%}, and always answering no scores {shared['always_no']:.1%}. "
        f"{_RANK1} is {found.mean:.0%} (95% interval {max(found.low, 0):.0%} to "
        f"{min(found.high, 1):.0%}), where chance is {chance:.1%}."
    )
    if found.low > chance and found.mean >= _VERY_HIGH:
        return Conclusion(paper, here, AGREES, f"Rank-1 accuracy is at least {_VERY_HIGH:.0%}.")
    if found.low > chance:
        reason = f"Observers can be told apart, but rank-1 accuracy is below {_VERY_HIGH:.0%}."
        return Conclusion(paper, here, IN_PART, reason)
    verdict = DISAGREES if found.high < _VERY_HIGH else UNDECIDED
    return Conclusion(paper, here, verdict, "Rank-1 accuracy is not clearly above chance.")


def _contrast(rank1: pd.DataFrame, one: object, other: object, form: str) -> tuple[str, Gain]:
    gain, means = Gain.of(rank1[one] - rank1[other]), rank1.mean()
    here = (
        f"{_RANK1} is {means[one]:.1%} with {form.format(one)} and {means[other]:.1%} with "
        f"{form.format(other)}: {gain.in_points()}."
    )
    return here, gain


def by_k(tables: Tables) -> Conclusion:
    """Compare the better of K = 10 and 20 with the best of the rest."""
    paper = "The best results come from K = 10 or 20 density samples."
    rank1 = _rank1(tables, "k")
    means, named = rank1.mean(), rank1.columns.isin([10, 20])
    if named.all() or not named.any():
        return _not_run(paper, "disjoint results for K = 10 or 20, and for another K")
    here, gain = _contrast(rank1, means[named].idxmax(), means[~named].idxmax(), "K = {}")
    return Conclusion(paper, here, *gain.by_sign())


def by_metric(tables: Tables) -> Conclusion:
    """Compare the metrics unscaled, as the paper does, and mention the standardized result."""
    paper = "Euclidean steps give slightly better recognition than hyperbolic ones."
    rank1, scaled = _rank1(tables, "metric"), _rank1(tables, "metric", standardized=True)
    if not {"euclidean", "hyperbolic"} <= set(rank1):
        return _not_run(paper, "disjoint results for both metrics")
    here, gain = _contrast(rank1, "euclidean", "hyperbolic", "{} steps")
    fair = Gain.of(scaled["euclidean"] - scaled["hyperbolic"])
    here += f" On standardized samples, where the unit plays no part, it is {fair.in_points()}."
    return Conclusion(paper, here, *gain.by_sign())


def by_m(tables: Tables) -> Conclusion:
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
    if gain.high < _SLIGHT_GAIN:
        return Conclusion(paper, here, AGREES, f"More trials gain less than {points}.")
    if gain.low > _SLIGHT_GAIN:
        return Conclusion(paper, here, DISAGREES, f"More trials gain over {points}.")
    return Conclusion(paper, here, UNDECIDED, f"More trials may or may not gain {points}.")


def by_stimuli(tables: Tables) -> Conclusion:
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
