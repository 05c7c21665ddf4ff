"""Lay out the paper's figures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from .. import plots
from .._text import counted
from ..steps import compare_distributions
from ..study import FURTHER_TABLES, Examples, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONE, ECDF = "01_viewing_cone", "08_r2_ecdf"
SCANPATHS = ("02_scanpaths", "03_scanpaths")
FITS = ("04-05_histograms", "06-07_qq_plots")
PARAMETERS = ("09_parameters", "10_parameters")
RECOGNITION = {
    "k": "11_recognition_by_k",
    "metric": "12_recognition_by_metric",
    "m": "13_recognition_by_m",
    "n_stimuli": "14_recognition_by_stimuli",
}
FAMILIES, TAILS = "15_families", "16_tails"
THRESHOLDS, DETECTORS, PHASES = "17_shape_by_threshold", "18_shape_by_detector", "19_gpd_by_phase"
FIGURES = (
    *(CONE, *SCANPATHS, *FITS, ECDF, *PARAMETERS, *RECOGNITION.values()),
    *(FAMILIES, TAILS, THRESHOLDS, DETECTORS, PHASES),
)
_MOST_CURVES = 6
_DOTS = "A dot is an observer, and a black line the median."

_Drawn = Iterator[tuple[str, "Figure", str]]


class Picture(NamedTuple):
    """A finished figure."""

    png: bytes
    svg: bytes
    caption: str


def draw_study(study: Study) -> dict[str, Picture]:
    """Draw each figure that the study has the data for, by the stem of its file."""
    settings = study.tables["location"]
    units = dict(zip(settings["metric"], settings["unit"], strict=True))
    parts = [_cone(), _observers(study, units), _recognition(study.tables["recognition"])]
    colors = plots.observer_colors(study.fits["observer"].astype(str))
    if study.examples is not None:
        parts += [_scanpaths(study.examples, colors), _fits(study.examples, units)]
    parts.append(_further(study, units, colors))
    marks = {"simulated data": is_simulated(study), "quick run": study.plan.is_quick}
    mark = ", ".join(text for text, applies in marks.items() if applies)
    return {
        name: _finished(figure, f"{_number(name)}. {caption}", mark)
        for part in parts
        for name, figure, caption in part
    }


def is_simulated(study: Study) -> bool:
    """Tell whether the data came from the simulator."""
    return bool(study.fits["dataset"].iloc[0] == "simulated")


def _finished(figure: "Figure", caption: str, mark: str) -> Picture:
    if mark:  # A figure travels without its report.
        figure.suptitle(mark, x=0.995, ha="right", fontsize="small", color="dimgrey")
    png = plots.image_bytes(figure, "png")
    figure.set_layout_engine("none")  # It is laid out now.
    return Picture(png, plots.image_bytes(figure, "svg"), caption)


def _legend_beside(figure: "Figure") -> None:
    """Give all panels one legend at their side, where it can cover no data."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    shared = figure.legend(entries.values(), entries, loc="outside right center", frameon=False)
    plots.add_fonts(shared)


def stimuli(count: int) -> str:
    """Count stimuli in a caption."""
    return counted(count, "stimulus", "stimuli")


def _number(name: str) -> str:
    numbers = [str(int(number)) for number in name.partition("_")[0].split("-")]
    return f"Figure{'s' * (len(numbers) > 1)} {' and '.join(numbers)}"


def _cone() -> _Drawn:
    figure, (ax,) = plots.new_figure(size=(7, 4))
    plots.plot_viewing_cone(ax=ax)
    yield CONE, figure, "The viewing cone. The hyperbolic metric puts its edge infinitely far away."


def _scanpaths(examples: Examples, colors: dict[str, str]) -> _Drawn:
    for name, (stimulus, recordings) in zip(SCANPATHS, examples.scanpaths.items(), strict=False):
        n_rows = (len(recordings) + 1) // 2
        figure, axes = plots.new_figure(n_rows, 2, size=(9, 3.5 * n_rows), sharex=True, sharey=True)
        for ax, (observer, recording) in zip(axes, recordings.items(), strict=False):
            color = colors[str(observer)]
            plots.plot_scanpath(recording, title=observer, color=color, ax=ax).label_outer()
        for ax in axes[len(recordings) :]:
            ax.set_visible(False)
        yield name, figure, f"Gaze on {stimulus}. Kept samples are in colour, removed ones grey."


def _fits(examples: Examples, units: dict[str, Any]) -> _Drawn:
    fits = examples.fits
    if fits.empty:
        return
    trial = f"one trial of {fits['observer'].iloc[0]} ({stimuli(fits['n_stimuli'].iloc[0])})"
    captions = (
        f"The steps of {trial} and their fitted density, without the longest 2%.",
        f"The quantiles of {trial} against those of its fit.",
    )
    for name, plot, caption in zip(
        FITS, (plots.plot_histogram, plots.plot_qq), captions, strict=True
    ):
        figure, axes = plots.new_figure(1, len(fits), size=(2 + 4 * len(fits), 3.6))
        for ax, (_, fit) in zip(axes, fits.iterrows(), strict=True):
            plot(examples.steps[fit["metric"]], fit, unit=units[fit["metric"]], ax=ax)
            ax.set_title(f"{fit['metric']}, R² = {fit['r2']:.4f}", parse_math=False)
        _legend_beside(figure)
        yield name, figure, caption
    figure, axes = plots.new_figure(1, len(fits), size=(2 + 4 * len(fits), 3.6))
    for ax, metric in zip(axes, fits["metric"], strict=True):
        steps = examples.steps[metric]
        families = compare_distributions([steps], n_resamples=0).dropna(subset="aic")
        plots.plot_tail(steps, families, unit=units[metric], ax=ax)
        ax.set_title(metric, parse_math=False)
    _legend_beside(figure)
    yield TAILS, figure, f"The tail of {trial}, and that of each family's fit."


def _further(study: Study, units: dict[str, Any], colors: dict[str, str]) -> _Drawn:
    metric = study.fits["metric"].iloc[0]
    tables = {  # An observer keeps their colour, also where others are missing.
        name: table.astype({"observer": pd.CategoricalDtype(list(colors))})
        for name, table in study.tables.items()
        if name in FURTHER_TABLES
    }
    if (families := tables.get("families")) is not None:
        figure, axes = plots.new_figure(1, 2, size=(10, 4))
        for ax, measure in zip(axes, ("delta_aic", "ks"), strict=True):
            plots.plot_families(families[families["lengths"] == metric], measure=measure, ax=ax)
        caption = f"Each family's distance from the {metric} steps; lower is better. {_DOTS}"
        yield FAMILIES, figure, caption
    if (thresholds := tables.get("shape_by_threshold")) is not None:
        figure, (ax,) = plots.new_figure(size=(9, 4))
        shown, unit = (
            list(thresholds.groupby("observer", observed=True))[:_MOST_CURVES],
            units[metric],
        )
        for name, rows in shown:
            plots.plot_shape_by_threshold(rows, unit=unit, color=colors[name], label=name, ax=ax)
        _legend_beside(figure)
        caption = (
            f"The shape of the {metric} steps above a threshold, with 95% intervals, for the first "
            f"{counted(len(shown), 'observer')}. For a GPD each curve would be level."
        )
        yield THRESHOLDS, figure, caption
    if (detectors := tables.get("shape_by_detector")) is not None:
        figure, (ax,) = plots.new_figure(size=(9, 4))
        plots.plot_shape_by_detector(detectors, ax=ax)
        yield DETECTORS, figure, f"The shape of Euclidean steps, with 95% intervals. {_DOTS}"
    if (phases := tables.get("families_by_phase")) is not None:
        figure, (ax,) = plots.new_figure(size=(9, 4))
        strips = phases[phases["family"] == "gpd"].assign(family=phases["phase"])
        plots.plot_families(strips, measure="ks", ax=ax).set_xlabel("phase")
        yield PHASES, figure, f"The GPD's distance from the {metric} steps of each phase. {_DOTS}"


def _observers(study: Study, units: dict[str, Any]) -> _Drawn:
    """Draw the hyperbolic fits, as the paper does, if there are any."""
    components, fits = study.tables["mixture_components"], study.fits
    metrics = components["metric"].tolist()
    metric = "hyperbolic" if "hyperbolic" in metrics else metrics[0]
    shared = (fits["metric"] == metric) & (fits["draw"] == "shared")
    mixtures = components[components["metric"] == metric].groupby("n_stimuli")
    for name, (size, mixture) in zip(PARAMETERS, mixtures, strict=False):
        rows = fits[shared & (fits["n_stimuli"] == size)]
        setting = f"{metric}, {stimuli(size)} per trial"
        figure, (ax,) = plots.new_figure(size=(9, 6))
        plots.plot_parameters(rows, mixture, unit=units[metric], ax=ax)
        contours = "the mixture's components at two standard deviations"
        yield name, figure, f"The fits ({setting}), each observer's median, and {contours}."
    figure, (ax,) = plots.new_figure(size=(9, 5))
    plots.plot_r2_ecdf(rows, ax=ax)
    yield ECDF, figure, f"Each observer's distribution of the adjusted R² ({setting})."


def _recognition(table: pd.DataFrame) -> _Drawn:
    for experiment, name in RECOGNITION.items():
        figure, axes = plots.new_figure(1, 2, size=(10, 3.8))
        for ax, score in zip(axes, ("recognition", "rank1"), strict=True):
            plots.plot_recognition(table, experiment, score=score, ax=ax)
        row = table[table["experiment"] == experiment].iloc[0]
        settings = {
            "k": f"K = {row['k']}",
            "m": f"M = {row['m']}",
            "n_stimuli": f"{stimuli(row['n_stimuli'])} per trial",
            "metric": f"the {row['metric']} metric",
        }
        del settings[experiment]
        bars = " A bar is one standard error across observers." if "rank1_se" in table else ""
        yield name, figure, f"Recognition with {', '.join(settings.values())}.{bars}"
