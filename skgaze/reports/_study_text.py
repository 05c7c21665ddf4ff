"""The study in a few lines."""

import pandas as pd

from .._text import counted
from ..study import Study, conclusions

_HEADINGS = {
    "k": "K",
    "m": "M",
    "n_stimuli": "stimuli",
    "n_observers": "observers",
    "recognition": "paper's rate",
    "always_no": "always no",
    "rank1": "rank-1",
}
RATES = ["paper's rate", "always no", "balanced", "rank-1", "chance"]


def is_simulated(study: Study) -> bool:
    """Tell whether the data came from the simulator."""
    return bool(study.fits["dataset"].iloc[0] == "simulated")


def quick_notice(study: Study) -> str:
    """Say how a quick run falls short."""
    return (
        f"This is a quick run, with at most {counted(study.plan.n_trials, 'trial')} and "
        f"{counted(study.plan.n_repeats, 'repeat')} in place of the paper's 5,000 and 100. Do not "
        "report its figures."
    )


def describe_data(study: Study) -> str:
    """Name the data and its size."""
    fits = study.fits
    dataset = f" ({fits['dataset'].iloc[0]})" if fits["dataset"].iloc[0] else ""
    return (
        f"{counted(fits['observer'].nunique(), 'observer')} and {fits['n_available'].iloc[0]:,} "
        f"stimuli{dataset}; {counted(fits['shape'].count(), 'fit')}."
    )


def experiment_table(study: Study, experiment: str) -> pd.DataFrame:
    """Give one recognition experiment, with headings for a reader."""
    rows = study.tables["recognition"]
    setting = [experiment, "standardized"] if experiment == "metric" else [experiment]
    rows = rows[rows["experiment"] == experiment].rename(columns=_HEADINGS)
    return rows[[*(_HEADINGS.get(name, name) for name in setting), "draw", "observers", *RATES]]


def summarize_study(study: Study) -> str:
    """Give the main results as plain text.

    Parameters
    ----------
    study : Study
        The result of `skgaze.study.run_study`.

    Returns
    -------
    str
        The mean R², on MIT1003 beside the published one, recognition by trial size, and the
        verdict on each of the paper's claims.
    """
    r2 = study.tables["r2"].drop_duplicates("metric")
    if "published_r2" in study.tables and len(published := study.tables["published_r2"]):
        r2 = published[published["observer"] == r2["observer"].iloc[0]]
    recognition = experiment_table(study, "n_stimuli")
    lines = [
        describe_data(study),
        *[quick_notice(study)] * study.plan.is_quick,
        "\nMean adjusted R², by stimuli per trial:",
        r2.drop(columns="observer").to_string(
            index=False, float_format="{:.4f}".format, na_rep="-"
        ),
        "\nRecognition, with shared and with disjoint stimuli in training and test:",
        recognition.to_string(index=False, float_format="{:.1%}".format, na_rep="-"),
        "\nThis data against the paper's claims:",
        *(f"  {row.claim}: {row.verdict}." for row in conclusions(study).itertuples()),
    ]
    return "\n".join(lines)
