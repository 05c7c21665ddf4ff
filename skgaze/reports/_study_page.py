"""The study's report."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ..plugins import describe
from ..study import Study, conclusions, family_counts
from . import _study_figures as figures
from ._page import Page
from ._study_figures import Picture, stimuli
from ._study_text import describe_data, experiment_table, is_simulated, quick_notice

_Pictures = Mapping[str, Picture]

_PAPER = (
    'Reiner Lenz, "Saccadic Eye Movements and the Generalized Pareto Distribution", '
    "arXiv:1406.6201, 2014"
)
_SWEEPS = {
    "k": "Recognition by the number of density samples",
    "metric": "Recognition by metric",
    "m": "Recognition by the number of training trials",
    "n_stimuli": "Recognition by the size of a trial",
}


class _StudyPage(Page):
    """A page that knows the study's conclusions and figures by name."""

    def __init__(self, study: Study, pictures: _Pictures) -> None:
        title = "Saccadic steps and the generalized Pareto distribution"
        super().__init__(title + " (quick run)" * study.plan.is_quick)
        self.found, self._pictures = conclusions(study), pictures

    def experiment(self, title: str, name: str) -> None:
        self.heading(title)
        if name in self.found.index:
            row = self.found.loc[name]
            verdict = f"{row['verdict'].capitalize()}. {row['reason']}"
            self.conclusion({"The paper": row.paper, "This data": row.here, "Verdict": verdict})

    def show(self, *names: str) -> None:
        for name in names:
            if name in self._pictures:
                self.figure(self._pictures[name].svg, self._pictures[name].caption)


def study_page(study: Study, pictures: _Pictures, source: str, notes: Iterable[str]) -> Page:
    """Give the verdicts, and then each experiment with its conclusion, figures and tables."""
    page = _StudyPage(study, pictures)
    origin = "The fits come from an earlier run, so there are no scanpaths or single trials."
    if study.detector is not None:
        origin = f"The detector is {describe(study.detector)}."
    page.paragraph(f"These are the experiments of {_PAPER}.")
    page.paragraph(f"The data has {describe_data(study)} {origin} {source}")
    if study.plan.is_quick:
        page.warning(quick_notice(study))
    if is_simulated(study):
        page.warning("The data is simulated, so these results say nothing about people.")
    page.table(page.found[["claim", "verdict", "reason"]], "This data against the paper's claims.")
    for note in dict.fromkeys([*notes, *study.notes]):
        page.warning(note)
    page.heading("Steps")
    page.paragraph(
        "A step leads from one sample of a saccade to the next, and GPD stands for generalized "
        "Pareto distribution. The hyperbolic length is the paper's, which is half the distance in "
        "the disk of curvature \N{MINUS SIGN}1."
    )
    page.show(figures.CONE, *figures.SCANPATHS)
    _goodness(page, study)
    if "families" in study.tables:
        _families(page, study)
        _detectors(page, study.tables["shape_by_detector"])
    _parameters(page, study)
    _recognition(page, study)
    return page


def _goodness(page: _StudyPage, study: Study) -> None:
    page.experiment("Goodness of fit", "r2")
    page.paragraph(
        "A trial pools one observer's steps over random stimuli. The adjusted R² compares "
        "(i \N{MINUS SIGN} 0.5) / n with the fitted distribution function at the sorted steps. It "
        "is high for almost any rising curve, so judge the tails by the quantile plots."
    )
    page.show(*figures.FITS, figures.ECDF)
    page.experiment("Goodness of fit by metric", "r2_by_metric")
    by_metric = study.tables["r2"].groupby("metric", observed=True)
    for number, (metric, table) in enumerate(by_metric, start=1):
        table = table.drop(columns="metric").set_index("observer").rename(columns=stimuli)
        page.table(table.reset_index(), f"Table {number}. Mean adjusted R², {metric}.", ".4f")
    if "published_r2" in study.tables:
        table = study.tables["published_r2"].rename(columns={"n_stimuli": "stimuli", "r2": "ours"})
        page.table(table, "Our mean adjusted R² beside the paper's, at the paper's sizes.", ".4f")


def _families(page: _StudyPage, study: Study) -> None:
    page.experiment("The GPD against other families", "families")
    page.paragraph(
        "Each observer has one trial of at most 200 stimuli. The test is Kolmogorov and Smirnov's, "
        f"with the parameters fitted again in each of {study.plan.n_resamples} resamples of the "
        "recordings. With many steps it rejects even a slight misfit, so read the gap between the "
        "distribution functions too. The AIC takes the steps as independent. The exponential "
        "distribution is the GPD of shape zero."
    )
    page.show(figures.FAMILIES)
    counts = family_counts(study.tables["families"]).reset_index()
    page.table(
        counts.rename(columns={"lowest_aic": "lowest AIC", "median_gap": "median gap"}),
        "The observers for whom a family has the lowest AIC, and for whom it is rejected.",
        ".3f",
    )
    page.show(figures.TAILS, figures.THRESHOLDS)


def _detectors(page: _StudyPage, shapes: pd.DataFrame) -> None:
    page.experiment("The shape by detector", "detectors")
    page.paragraph(
        "The same trials are fitted with each built-in detector that the data allows: ivt needs "
        "degrees, and labels needs labelled events. The intervals come from resampling recordings."
    )
    page.show(figures.DETECTORS)
    shapes = shapes.dropna(subset="shape")
    shapes = shapes.assign(above=shapes["shape_low"] > 0, below=shapes["shape_high"] < 0)
    columns = {"observers": ("shape", "size"), "steps": ("n_steps", "median")}
    columns |= {"shape": ("shape", "median"), "standard error": ("shape_se", "median")}
    columns |= {"above zero": ("above", "sum"), "below zero": ("below", "sum")}
    page.table(
        shapes.groupby("detector", sort=False, observed=True).agg(**columns).reset_index(),
        "Medians over observers, and how many have their whole interval above or below zero.",
        {"steps": ",.0f", "shape": "+.2f", "standard error": ".3f"},
    )


def _parameters(page: _StudyPage, study: Study) -> None:
    errors, location, mixture = (
        study.tables[name].rename(columns=lambda text: text.removeprefix("n_").replace("_", " "))
        for name in ("standard_errors", "location", "mixture")
    )
    page.experiment("Parameters", "location")
    page.table(location, "The location, which is a trial's smallest step.")
    page.table(
        errors,
        "Medians of the fits. A standard error (se) takes the steps as independent, which makes it "
        "too small; sd is the spread between an observer's trials, which their overlap "
        "narrows.",
        {"steps": ",.0f"},
    )
    page.experiment("Clusters", "clusters")
    page.show(*figures.PARAMETERS)
    page.table(
        mixture,
        "A Gaussian mixture with one component per observer, and the share of fits that fall in "
        "their own observer's, beside that share with shuffled names. Overlapping trials tighten "
        "the clusters.",
        {"matched": ".1%", "shuffled": ".1%", "adjusted rand": ".2f"},
    )


def _recognition(page: _StudyPage, study: Study) -> None:
    page.experiment("Recognition", "recognition")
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
        page.experiment(_SWEEPS[experiment], experiment)
        page.show(name)
        page.table(experiment_table(study, experiment), formats=".1%")
