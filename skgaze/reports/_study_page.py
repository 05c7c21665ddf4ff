"""What a study's page says and shows, section by section."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from .. import plots
from .._report import Report
from .._text import counted
from ..plugins import describe
from ..steps import compare_distributions
from ..study import Study, chain_table, conclusions, family_counts
from ._page import Page

_FIGURE_NAMES = (
    *("01_viewing_cone", "02_scanpaths", "03_scanpaths", "04-05_histograms", "06-07_qq_plots"),
    *("08_r2_ecdf", "09_parameters", "10_parameters", "11_recognition_by_k"),
    *("12_recognition_by_metric", "13_recognition_by_m", "14_recognition_by_stimuli"),
    *(
        "15_families",
        "16_tails",
        "17_shape_by_threshold",
        "18_shape_by_detector",
        "19_gpd_by_phase",
    ),
)
FIGURES = {int(name[:2]): f"figure{name}" for name in _FIGURE_NAMES}  # The files' stems, by number.
_MOST_CURVES = 6
_DOTS = "A dot is an observer, and a black line the median."
_HEADINGS = {
    "k": "K",
    "m": "M",
    "r2": "ours",
    "recognition": "paper's rate",
    "rank1": "rank-1",
    "interval": "95% interval",
    "lowest_aic": "lowest AIC",
}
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


def summary(study: Study, verdicts: pd.DataFrame) -> Report:
    """Give the blocks that are the whole of the text, and the start of the page."""
    report, tables, fits = Report(), study.tables, study.fits
    dataset = f" ({fits['dataset'].iloc[0]})" if fits["dataset"].iloc[0] else ""
    report.paragraph(
        f"The data has {counted(fits['observer'].nunique(), 'observer')} and "
        f"{fits['n_available'].iloc[0]:,} stimuli{dataset}, which gave "
        f"{counted(fits['shape'].count(), 'fit')}."
    )
    if study.plan.is_quick:
        report.warning(
            f"This is a quick run, with at most {counted(study.plan.n_trials, 'trial')} and "
            f"{counted(study.plan.n_repeats, 'repeat')} in place of the paper's 5,000 and 100. Do "
            "not report its results."
        )
    if _is_simulated(study):
        report.warning("The data is simulated, so these results say nothing about people.")
    report.table(verdicts, "This data against the paper's claims.")
    r2 = tables["r2"].drop_duplicates("metric")
    if len(published := tables.get("published_r2", ())):
        r2 = published[published["observer"] == r2["observer"].iloc[0]]
    report.table(_headed(r2.drop(columns="observer")), "Mean adjusted R².", ".4f")
    report.table(
        _experiment_table(study, "n_stimuli"),
        "Recognition by the paper's chain, with shared and with disjoint stimuli.",
        ".1%",
    )
    if "default_chain" in tables:
        report.table(
            _headed(chain_table(tables)),
            "The default chain beside the paper's, on disjoint stimuli.",
            ".1%",
        )
    return report


def _is_simulated(study: Study) -> bool:
    return bool(study.fits["dataset"].iloc[0] == "simulated")


def _stimuli(count: int) -> str:
    return counted(count, "stimulus", "stimuli")


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    """Give a table's columns headings for a reader. A number is a size of trial."""

    def heading(name: str | int) -> str:
        if not isinstance(name, str):
            return _stimuli(name)
        return _HEADINGS.get(name, name.removeprefix("n_").replace("_", " "))

    return table.rename(columns=heading)


def _experiment_table(study: Study, experiment: str) -> pd.DataFrame:
    rows = study.tables["recognition"]
    setting = [experiment, "standardized"] if experiment == "metric" else [experiment]
    rates = ["recognition", "always_no", "balanced", "rank1", "chance"]
    return _headed(
        rows[rows["experiment"] == experiment][[*setting, "draw", "n_observers", *rates]]
    )


class _StudyPage(Page):
    """A page that knows the study's conclusions, units and colours, and numbers its figures."""

    def __init__(self, study: Study) -> None:
        title = "Saccadic steps and the generalized Pareto distribution"
        super().__init__(f"{title} (quick run)" if study.plan.is_quick else title)
        self.study, self.found = study, conclusions(study)
        self.units = study.tables["location"].set_index("metric")["unit"].to_dict()
        self.metric = study.fits["metric"].iloc[0]
        self.colors = plots.observer_colors(study.fits["observer"].astype(str))

    def experiment(self, title: str, name: str) -> None:
        self.heading(title)
        if name in self.found.index:
            row = self.found.loc[name]
            verdict = f"{row['verdict'].capitalize()}. {row['reason']}"
            self.facts({"The paper": row.paper, "This data": row.here, "Verdict": verdict})

    def numbered(self, number: int, caption: str, *grid: int, **options: Any) -> list[Any]:
        title = (
            f"Figures {number} and {number + 1}" if "-" in FIGURES[number] else f"Figure {number}"
        )
        axes: list[Any] = self.axes(f"{title}. {caption}", *grid, name=FIGURES[number], **options)
        marks = {"simulated data": _is_simulated(self.study), "quick run": self.study.plan.is_quick}
        if mark := ", ".join(filter(marks.get, marks)):  # A figure travels without its report.
            axes[0].figure.suptitle(mark, x=0.995, ha="right", fontsize="small", color="dimgrey")
        return axes

    def colored(self, name: str) -> pd.DataFrame:
        """Give a table in which an observer keeps their colour, also where others are missing."""
        return self.study.tables[name].astype({"observer": pd.CategoricalDtype(list(self.colors))})


def study_page(study: Study, source: str, notes: Iterable[str]) -> Page:
    """Give the summary, the paper's experiments and the further ones, with their figures."""
    page = _StudyPage(study)
    origin = "The fits come from an earlier run, so there are no scanpaths or single trials."
    if study.detector is not None:
        origin = f"The detector is {describe(study.detector)}."
    page.paragraph(f"These are the experiments of {_PAPER}. {origin} {source}")
    page.blocks += summary(study, page.found[["claim", "verdict", "reason"]]).blocks
    page.notes("Notes", [*notes, *study.notes])
    for section in (_steps, _goodness, _parameters, _recognition):
        section(page, study)
    for table, section in (
        ("families", _families),
        ("shape_by_detector", _detectors),
        ("families_by_phase", _phases),
        ("default_chain", _default_chain),
    ):
        if table in study.tables:
            section(page, study)
    return page


def _steps(page: _StudyPage, study: Study) -> None:
    page.heading("Steps")
    page.paragraph(
        "A step leads from one sample of a saccade to the next, and GPD stands for generalized "
        "Pareto distribution. The hyperbolic length is the paper's, which is half the distance in "
        "the disk of curvature \N{MINUS SIGN}1."
    )
    caption = "The viewing cone. The hyperbolic metric puts its edge infinitely far away."
    plots.plot_viewing_cone(ax=page.numbered(1, caption, size=(7, 4))[0])
    scanpaths = {} if study.examples is None else study.examples.scanpaths
    for number, (stimulus, recordings) in zip((2, 3), scanpaths.items(), strict=False):
        caption = f"Gaze on {stimulus}. Kept samples are in colour, removed ones grey."
        rows = (len(recordings) + 1) // 2
        axes = page.numbered(
            number, caption, rows, 2, size=(9, 3.5 * rows), sharex=True, sharey=True
        )
        for ax, (observer, recording) in zip(axes, recordings.items(), strict=False):
            color = page.colors[str(observer)]
            plots.plot_scanpath(recording, title=observer, color=color, ax=ax).label_outer()
        for ax in axes[len(recordings) :]:
            ax.set_visible(False)


def _draw_trial(page: _StudyPage, number: int, caption: str, plot: Callable[..., Any]) -> None:
    """Draw the example trial, if there is one, with a panel for each metric."""
    examples = page.study.examples
    if examples is None or (fits := examples.fits).empty:
        return
    trial = f"one trial of {fits['observer'].iloc[0]} ({_stimuli(fits['n_stimuli'].iloc[0])})"
    axes = page.numbered(number, caption.format(trial), 1, len(fits), size=(2 + 4 * len(fits), 3.6))
    for ax, (_, fit) in zip(axes, fits.iterrows(), strict=True):
        plot(examples.steps[fit["metric"]], fit, unit=page.units[fit["metric"]], ax=ax)
        r2 = "" if plot is _plot_tails else f", R² = {fit['r2']:.4f}"
        ax.set_title(f"{fit['metric']}{r2}", parse_math=False)
    _legend_beside(axes)


def _plot_tails(steps: Any, _: pd.Series, **options: Any) -> None:
    families = compare_distributions([steps], n_resamples=0).dropna(subset="aic")
    plots.plot_tail(steps, families, **options)


def _legend_beside(axes: list[Any]) -> None:
    """Give all panels one legend at their side, where it can cover no data."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    axes[0].figure.legend(entries.values(), entries, loc="outside right center", frameon=False)


def _clusters(study: Study) -> list[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Give the metric, setting, fits and mixture of two sizes of trial, hyperbolic if possible."""
    components, fits = study.tables["mixture_components"], study.fits
    metrics = components["metric"].tolist()
    metric = "hyperbolic" if "hyperbolic" in metrics else metrics[0]
    fits = fits[(fits["metric"] == metric) & (fits["draw"] == "shared")]
    return [
        (metric, f"{metric}, {_stimuli(size)} per trial", fits[fits["n_stimuli"] == size], mixture)
        for size, mixture in components[components["metric"] == metric].groupby("n_stimuli")
    ][:2]


def _goodness(page: _StudyPage, study: Study) -> None:
    page.experiment("Goodness of fit", "r2")
    page.paragraph(
        "A trial pools one observer's steps over random stimuli. The adjusted R² compares "
        "(i \N{MINUS SIGN} 0.5) / n with the fitted distribution function at the sorted steps. It "
        "is high for almost any rising curve, so judge the tails by the quantile plots."
    )
    caption = "The steps of {} and their fitted density, without the longest 2%."
    _draw_trial(page, 4, caption, plots.plot_histogram)
    _draw_trial(page, 6, "The quantiles of {} against those of its fit.", plots.plot_qq)
    _, setting, fits, _ = _clusters(study)[-1]
    caption = f"Each observer's distribution of the adjusted R² ({setting})."
    plots.plot_r2_ecdf(fits, ax=page.numbered(8, caption, size=(9, 5))[0])
    page.experiment("Goodness of fit by metric", "r2_by_metric")
    r2 = study.tables["r2"].set_index("observer").groupby("metric", observed=True)
    sides = [rows.drop(columns="metric").add_prefix(f"{metric} ") for metric, rows in r2]
    page.table(
        pd.concat(sides, axis="columns").reset_index(),
        "The mean adjusted R² by metric and stimuli per trial: the paper's Tables 1 and 2.",
        ".4f",
    )
    if "published_r2" in study.tables:
        table = _headed(study.tables["published_r2"])
        page.table(table, "Our mean adjusted R² beside the paper's, at the paper's sizes.", ".4f")


def _parameters(page: _StudyPage, study: Study) -> None:
    page.experiment("Parameters", "location")
    location = study.tables["location"]
    if location["median"].any():
        page.table(_headed(location), "The location, which is a trial's smallest step.")
    else:
        page.paragraph(
            "Most trials hold a step of no length, where the tracker repeats a position, so their "
            "location is exactly zero."
        )
    page.table(
        _headed(study.tables["standard_errors"]),
        "Medians of the fits. A standard error (se) takes the steps as independent, which makes it "
        "too small; sd is the spread between an observer's trials, which their overlap "
        "narrows.",
        {"steps": ",.0f"},
    )
    page.experiment("Clusters", "clusters")
    for number, (metric, setting, fits, mixture) in enumerate(_clusters(study), 9):
        contours = "the mixture's components at two standard deviations"
        caption = f"The fits ({setting}), each observer's median, and {contours}."
        (ax,) = page.numbered(number, caption, size=(9, 6))
        plots.plot_parameters(fits, mixture, unit=page.units[metric], ax=ax)
    page.table(
        _headed(study.tables["mixture"]),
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
    table = study.tables["recognition"]
    bars = " A bar is one standard error across observers." if "rank1_se" in table else ""
    for number, (experiment, title) in enumerate(_SWEEPS.items(), 11):
        page.experiment(title, experiment)
        row = table[table["experiment"] == experiment].iloc[0]
        settings = {
            "k": f"K = {row['k']}",
            "m": f"M = {row['m']}",
            "n_stimuli": f"{_stimuli(row['n_stimuli'])} per trial",
            "metric": f"the {row['metric']} metric",
        }
        del settings[experiment]
        caption = f"Recognition with {', '.join(settings.values())}.{bars}"
        left, right = page.numbered(number, caption, 1, 2, size=(10, 3.8))
        plots.plot_recognition(table, experiment, score="recognition", ax=left)
        plots.plot_recognition(table, experiment, score="rank1", ax=right)
        if experiment != "n_stimuli":  # The summary has that one.
            page.table(_experiment_table(study, experiment), formats=".1%")


def _families(page: _StudyPage, study: Study) -> None:
    page.experiment("The GPD against other families", "families")
    page.paragraph(
        "Each observer has one trial of at most 200 stimuli. The test is Kolmogorov and Smirnov's, "
        f"with the parameters fitted again in each of {study.plan.n_resamples} resamples of the "
        "recordings. With many steps it rejects even a slight misfit, so read the gap between the "
        "distribution functions too. The AIC takes the steps as independent. The exponential "
        "distribution is the GPD of shape zero."
    )
    families = page.colored("families")[study.tables["families"]["lengths"] == page.metric]
    caption = f"Each family's distance from the {page.metric} steps; lower is better. {_DOTS}"
    left, right = page.numbered(15, caption, 1, 2, size=(10, 4))
    plots.plot_families(families, measure="delta_aic", ax=left)
    plots.plot_families(families, measure="ks", ax=right)
    counts = family_counts(study.tables["families"]).reset_index()
    page.table(
        _headed(counts),
        "The observers for whom a family has the lowest AIC, and for whom it is rejected.",
        ".3f",
    )
    _draw_trial(page, 16, "The tail of {}, and that of each family's fit.", _plot_tails)
    if "shape_by_threshold" in study.tables:
        shown = list(page.colored("shape_by_threshold").groupby("observer", observed=True))[
            :_MOST_CURVES
        ]
        caption = (
            f"The shape of the {page.metric} steps above a threshold, with 95% intervals, for the "
            f"first {counted(len(shown), 'observer')}. For a GPD each curve would be level."
        )
        (ax,), unit = page.numbered(17, caption, size=(9, 4)), page.units[page.metric]
        for name, rows in shown:
            plots.plot_shape_by_threshold(
                rows, unit=unit, color=page.colors[name], label=name, ax=ax
            )
        _legend_beside([ax])


def _detectors(page: _StudyPage, study: Study) -> None:
    page.experiment("The shape by detector", "detectors")
    page.paragraph(
        "The same trials are fitted with each built-in detector that the data allows: ivt needs "
        "degrees, and labels needs labelled events. The intervals come from resampling recordings."
    )
    shapes = page.colored("shape_by_detector")
    caption = f"The shape of Euclidean steps, with 95% intervals. {_DOTS}"
    plots.plot_shape_by_detector(shapes, ax=page.numbered(18, caption, size=(9, 4))[0])
    shapes = shapes.dropna(subset="shape")
    shapes = shapes.assign(above=shapes["shape_low"] > 0, below=shapes["shape_high"] < 0)
    medians = shapes.groupby("detector", sort=False, observed=True).agg(
        observers=("shape", "size"),
        steps=("n_steps", "median"),
        shape=("shape", "median"),
        standard_error=("shape_se", "median"),
        above_zero=("above", "sum"),
        below_zero=("below", "sum"),
    )
    page.table(
        _headed(medians.reset_index()),
        "Medians over observers, and how many have their whole interval above or below zero.",
        {"steps": ",.0f", "shape": "+.2f", "standard error": ".3f"},
    )


def _phases(page: _StudyPage, study: Study) -> None:
    page.experiment("The GPD within a phase", "phases")
    page.paragraph(
        "The same test is made on the steps of each phase of a saccade, as the default chain "
        "groups them and with its detector. A phase has fewer steps, so a misfit is harder to show."
    )
    families = page.colored("families_by_phase")
    strips = families[families["family"] == "gpd"].assign(family=families["phase"])
    caption = f"The GPD's distance from the {page.metric} steps of each phase. {_DOTS}"
    (ax,) = page.numbered(19, caption, size=(9, 4))
    plots.plot_families(strips, measure="ks", ax=ax).set_xlabel("phase")
    counts = family_counts(families, "phase")
    gpd = counts.query("family == 'gpd'").droplevel("family")
    wins = counts["lowest_aic"].unstack(sort=False)
    page.table(
        _headed(gpd.drop(columns="lowest_aic").join(wins).reset_index()),
        "The test of the GPD, and the observers for whom each family has the lowest AIC.",
        ".3f",
    )


def _default_chain(page: _StudyPage, study: Study) -> None:
    page.experiment("The default chain", "default_chain")
    page.paragraph(
        "The default chain fits the steps of each phase and direction apart. It is trained on M "
        "trials of one half of the stimuli and tested on M of the other, both ways, with the "
        "halves and the size of trial of the comparison of metrics. The summary has its rates."
    )
    page.experiment("The default chain by metric", "default_metric")
