"""The study's report."""

from collections.abc import Iterable, Mapping

from ..plugins import describe
from ..study import Study
from . import _study_figures as figures
from ._page import Page
from ._study_figures import Picture, stimuli
from ._study_text import describe_data, experiment_table

_Pictures = Mapping[str, Picture]


def study_page(study: Study, pictures: _Pictures, source: str, notes: Iterable[str]) -> Page:
    """Put all tables and figures in the paper's order."""
    page = Page("Saccadic steps and the generalized Pareto distribution")
    origin = "The fits come from an earlier run, so there are no scanpaths or single trials."
    if study.detector is not None:
        origin = f"The detector is {describe(study.detector)}."
    page.paragraph(f"The experiments of Lenz's paper on {describe_data(study)} {origin} {source}")
    if study.fits["dataset"].iloc[0] == "simulated":
        page.warning("The data is simulated, so these results say nothing about people.")
    for note in dict.fromkeys([*notes, *study.notes]):
        page.warning(note)
    page.heading("Steps")
    _add(page, pictures, figures.CONE, *figures.SCANPATHS)
    _goodness(page, study, pictures)
    _parameters(page, study, pictures)
    _recognition(page, study, pictures)
    return page


def _add(page: Page, pictures: _Pictures, *names: str) -> None:
    for name in names:
        if name in pictures:
            page.figure(*pictures[name])


def _goodness(page: Page, study: Study, pictures: _Pictures) -> None:
    page.heading("Goodness of fit")
    page.paragraph(
        "A trial pools one observer's steps over random stimuli. The adjusted R² compares "
        "(i \N{MINUS SIGN} 0.5) / n with the fitted distribution function at the sorted steps. It "
        "is high for almost any rising curve, so judge the tails by the quantile plots."
    )
    _add(page, pictures, *figures.FITS)
    by_metric = study.tables["r2"].groupby("metric", observed=True)
    for number, (metric, table) in enumerate(by_metric, start=1):
        table = table.drop(columns="metric").set_index("observer").rename(columns=stimuli)
        page.table(table.reset_index(), f"Table {number}. Mean adjusted R², {metric}.", ".4f")
    if "published_r2" in study.tables:
        table = study.tables["published_r2"].rename(columns={"n_stimuli": "stimuli", "r2": "ours"})
        page.table(table, "Our mean adjusted R² beside the paper's, at the paper's sizes.", ".4f")
    _add(page, pictures, figures.ECDF)


def _parameters(page: Page, study: Study, pictures: _Pictures) -> None:
    page.heading("Parameters")
    errors, location, mixture = (
        study.tables[name].rename(columns=lambda text: text.removeprefix("n_").replace("_", " "))
        for name in ("standard_errors", "location", "mixture")
    )
    page.table(
        errors,
        "Medians of the fits. A standard error (se) takes the steps as independent; sd is the "
        "spread between an observer's trials, which their overlap narrows.",
        {"steps": ",.0f"},
    )
    page.table(location, "The location, which is a trial's smallest step.")
    _add(page, pictures, *figures.PARAMETERS)
    page.table(
        mixture,
        "A Gaussian mixture with one component per observer, and the share of fits that fall in "
        "their own observer's, beside that share with shuffled names. Overlapping trials tighten "
        "the clusters.",
        {"matched": ".1%", "shuffled": ".1%", "adjusted rand": ".2f"},
    )


def _recognition(page: Page, study: Study, pictures: _Pictures) -> None:
    page.heading("Recognition")
    page.paragraph(
        "Each observer has a linear SVM against the rest, trained on K density samples of M "
        f"trials per observer. It classifies {study.plan.n_vectors:,} random vectors, "
        f"{study.plan.n_repeats:,} times over. The paper's rate is the accuracy of these yes-or-no "
        "answers, so compare it with always answering no. Rank-1 accuracy is the share of vectors "
        "whose own observer scores highest."
    )
    page.paragraph(
        "With shared stimuli, as in the paper, training and test trials hold the same recordings, "
        "which tends to raise scores. With disjoint stimuli, each half of the stimuli is tested by "
        "SVMs trained on the other. An unscaled SVM depends on the unit of length, so the metrics "
        "are also compared on standardized samples."
    )
    for experiment, name in figures.RECOGNITION.items():
        _add(page, pictures, name)
        page.table(experiment_table(study, experiment), formats=".1%")
