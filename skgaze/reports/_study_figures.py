"""Lay out the paper's figures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from .. import plots
from .._text import counted
from ..study import Examples, Study
from ._page import png_bytes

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
FIGURES = (CONE, *SCANPATHS, *FITS, ECDF, *PARAMETERS, *RECOGNITION.values())

_Drawn = Iterator[tuple[str, "Figure", str]]


class Picture(NamedTuple):
    """A finished figure."""

    png: bytes
    caption: str


def draw_study(study: Study) -> dict[str, Picture]:
    """Draw each figure that the study has the data for, by the stem of its file."""
    settings = study.tables["location"]
    units = dict(zip(settings["metric"], settings["unit"], strict=True))
    parts = [_cone(), _observers(study, units), _recognition(study.tables["recognition"])]
    if study.examples is not None:
        parts += [_scanpaths(study.examples), _fits(study.examples, units)]
    return {
        name: Picture(png_bytes(figure), f"{_number(name)}. {caption}")
        for part in parts
        for name, figure, caption in part
    }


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


def _scanpaths(examples: Examples) -> _Drawn:
    for name, (stimulus, recordings) in zip(SCANPATHS, examples.scanpaths.items(), strict=False):
        n_rows = -(-len(recordings) // 2)
        figure, axes = plots.new_figure(n_rows, 2, size=(9, 3.5 * n_rows), sharex=True, sharey=True)
        for ax, (observer, recording) in zip(axes, recordings.items(), strict=False):
            plots.plot_scanpath(recording, title=observer, ax=ax).label_outer()
        for ax in axes[len(recordings) :]:
            ax.set_visible(False)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
        yield name, figure, f"Gaze on {stimulus}, with the removed samples marked."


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
        figure, axes = plots.new_figure(1, len(fits), size=(1 + 4 * len(fits), 3.8))
        for ax, (_, fit) in zip(axes, fits.iterrows(), strict=True):
            plot(examples.steps[fit["metric"]], fit, unit=units[fit["metric"]], ax=ax)
            ax.set_title(f"{fit['metric']}, R² = {fit['r2']:.4f}", parse_math=False)
        yield name, figure, caption


def _observers(study: Study, units: dict[str, Any]) -> _Drawn:
    """Draw the hyperbolic fits, as the paper does, if there are any."""
    components, fits = study.tables["mixture_components"], study.fits
    metrics = components["metric"].tolist()
    metric = "hyperbolic" if "hyperbolic" in metrics else metrics[0]
    shared = (fits["metric"] == metric) & (fits["draw"] == "shared")
    mixtures = components[components["metric"] == metric].groupby("n_stimuli")
    for name, (size, mixture) in zip(PARAMETERS, mixtures, strict=False):
        rows, setting = (
            fits[shared & (fits["n_stimuli"] == size)],
            f"{metric}, {stimuli(size)} per trial",
        )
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
        yield name, figure, f"Recognition with {', '.join(settings.values())}."
