"""The pages of an identification and of a protection, and the folder of a benchmark."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import plots
from .._files import Content, check_writable, write_files
from .._report import Block
from .._text import listing
from .._warnings import silenced
from ..experiments import Benchmark, Identification
from ..privacy import Protection
from ._page import Page, as_html, write_folder
from ._tables import as_latex, as_markdown, write_csv

_MOST_FILES = 2000
_MOST_LISTED_CONFUSIONS = 12
_SIZE = (4.8, 4.2)  # Two fit beside each other.
_DASHES = ("--", "-.", (0, (3, 1, 1, 1, 1, 1)), (0, (7, 2)))  # To tell lines apart without colour.
_MOST_BANDS = 2
_CAPTIONS = {
    "det": "Verification: false rejects against false accepts (DET). The dotted line marks equal "
    "errors, and a rate of zero is drawn next to the axis.",
    "open_set": "Search with strangers: members who do not get their name, against strangers who "
    "get one.",
    "cmc": "Identification: how often the right person is among the best k candidates (CMC).",
    "errors_by_person": "The first model's errors for each person, at the threshold of its equal "
    "error rate. A dark point holds several people, and those with the most errors are named.",
    "durations": "Rank-1 accuracy from the start of each probe.",
    "noise": "Rank-1 accuracy with Gaussian noise added to the probes alone.",
}
_FILES = (
    *("report.html", "benchmark.json", "scores.csv", "probes.csv"),
    *(f"{name}.{kind}" for name in ("table", "differences") for kind in ("csv", "md", "tex")),
    *(f"{name}.{kind}" for name in _CAPTIONS for kind in ("pdf", "svg")),
)


def write_identification(
    result: Identification,
    path: str | Path,
    *,
    overwrite: bool = False,
    files: Iterable[str | Path] = (),
    where: str | None = None,
) -> None:
    """Write the result of `skgaze.identify`, with its audit, as one HTML page.

    Parameters
    ----------
    result : Identification
        The result.
    path : str or Path
        The file to write.
    overwrite : bool, default=False
        Replace the file if it exists.
    files : list of str or Path, default=()
        The files that the recordings were read from, to be named on the page.
    where : str, optional
        The query that selected the recordings, to be named too.

    See Also
    --------
    skgaze.identify : Measure and audit a dataset.
    """
    pictures = Page()
    with silenced("reversed_scores"):
        _add_errors(pictures, result)
    if result.curves:
        pictures.heading("With a cheaper tracker")
    for level, curve in (result.curves or {}).items():
        plot, caption = plots.plot_rates, "Rank-1 accuracy when the gaze is sampled more slowly."
        name = result.title(result.figures.index[0])
        if level == "noise_deg":
            plot, caption = plots.plot_noise, "Rank-1 accuracy when noise is added to the gaze."
            name = "The best way of matching" if "way" in curve else name
        _draw_curves(pictures.axes(caption, size=_SIZE)[0], plot, {name: (curve,)})
    report = result._report(pictures)
    facts = {
        "Input files": listing([files] if isinstance(files, str | Path) else files, _MOST_FILES),
        "Selection": where,
        "Detector": result.detector,
        "Seed": result.seed,
        "Version of skgaze": result.version,
    }
    if any(facts.values()):
        report.heading("How this was made")
        report.facts(facts)
    write_files({path: as_html(report)}, overwrite=overwrite)


def _add_errors(report: Page, result: Identification) -> None:
    report.heading("Errors")
    leader, scores = result._leader, result._all_scores
    # Of the counter-measures, only one that beats every model is drawn.
    names = [leader, *(name for name in scores if ":" not in name or name in result.own_models)]
    models = {
        result.title(name): (result.y_true[scores[name].index], scores[name])
        for name in [*names, result.best_model]
    }
    title = result.title(leader)
    _draw_curves(_axes(report, "cmc"), plots.plot_cmc, models)
    # The table has the intervals. As bands, so many would merge.
    _draw_curves(_axes(report, "det"), plots.plot_det, models, confidence_level=None)
    y, table = models[title]
    taken_for = table.fillna(-np.inf).idxmax(axis="columns").astype(object)
    guesses = pd.DataFrame({"Observer": y, "Taken for": taken_for.where(table.notna().any(axis=1))})
    wrong = guesses[guesses["Observer"] != guesses["Taken for"]].fillna("nobody").astype(str)
    confusions = wrong.value_counts().rename("Probes").reset_index()
    if confusions.empty:
        report.passed(f"{title}: no probe was taken for another observer.")
    elif len(confusions) <= _MOST_LISTED_CONFUSIONS:
        report.table(confusions, f"{title}: all probes that were not named.")
    else:
        (ax,) = report.axes(f"{title}: whom each observer's probes were taken for.", size=(8, 7))
        plots.plot_confusion(y, table, ax=ax)


def _axes(page: Page, name: str) -> Axes:
    return page.axes(_CAPTIONS[name], name=name, size=_SIZE)[0]


def _draw_curves(ax: Axes, plot: Any, models: Mapping[str, Any], **options: Any) -> None:
    """Draw one curve for each model, with the first on top. Of many, only that has a band."""
    dashes = cycle(_DASHES)
    for place, (name, arguments) in enumerate(models.items()):
        # matplotlib leaves a label that starts with an underscore out of the legend.
        label = f" {name}" if name.startswith("_") else name
        look = {"linestyle": next(dashes)} if place else {"linewidth": 2.4, "zorder": 4}
        plot(*arguments, label=label, ax=ax, **look, **options)
        if len(models) > _MOST_BANDS:
            for band in ax.collections[1:]:
                band.remove()


def write_protection(result: Protection, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the result of `skgaze.assess_protection` as one HTML page.

    It shows a raw scanpath and its notes can name observers, so it is for the data's owner.

    Parameters
    ----------
    result : Protection
        The result.
    path : str or Path
        The file to write.
    overwrite : bool, default=False
        Replace the file if it exists.

    See Also
    --------
    write_protected : Write the protected gaze itself.
    """
    pictures = Page()
    caption = "Each model's best way of matching, and what each strength changes."
    plots.plot_protection(result, ax=pictures.axes(caption, size=(9, 4.5))[0])
    if result.scanpaths is not None and len(result.scanpaths):
        pictures.figure(
            plots.before_and_after(result.scanpaths),
            "The first fixations of one recording, before and after. A dot's area shows the "
            "duration, and the raw path is grey. A mixed trace joins runs of several people.",
        )
    report = result._report(pictures)
    caution = "Do not publish this page: it shows raw gaze, and its notes can name observers."
    report.blocks.insert(1, Block("warning", caution))
    write_files({path: as_html(report)}, overwrite=overwrite)


def check_benchmark_folder(folder: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a folder that `write_benchmark` would refuse, before the benchmark is run."""
    check_writable((Path(folder, name) for name in _FILES), overwrite=overwrite)


def write_benchmark(
    result: Benchmark,
    folder: str | Path,
    *,
    source: Mapping[str, str | None] | None = None,
    notes: Iterable[str] = (),
    overwrite: bool = False,
) -> Path:
    """Write the page, the figures, the tables and the scores of a benchmark.

    ``table`` and ``differences`` come as CSV, with all digits, and as Markdown and LaTeX. The
    figures are PDF and SVG. ``scores.csv`` has a row for each model, condition, probe and
    candidate, in which ``genuine`` marks the true claims; ``probes.csv`` describes the probes. No
    file appears until all are complete.

    Parameters
    ----------
    result : Benchmark
        The result of `skgaze.benchmark`.
    folder : str or Path
        The folder, which is created if need be.
    source : mapping of str to str, optional
        Where the data came from, such as the files and the queries, to be listed on the page.
    notes : list of str, default=()
        Warnings to show before the benchmark's own, such as those from reading the data.
    overwrite : bool, default=False
        Replace an earlier benchmark in the folder, including those of its files that this one
        lacks. Other files are left alone.

    Returns
    -------
    Path
        The page, ``report.html``.

    See Also
    --------
    skgaze.benchmark : Run the benchmark.
    """
    check_benchmark_folder(folder, overwrite=overwrite)
    contents: dict[str, Content] = {
        "benchmark.json": result.to_json(),
        "scores.csv": partial(write_csv, _claims(result)),
        "probes.csv": partial(write_csv, result.probes.reset_index(allow_duplicates=True)),
    }
    for name, numbers, text in (
        ("table", result.table, _stacked(result.summaries)),
        ("differences", result.differences, result.comparisons),
    ):
        if len(numbers):
            contents[f"{name}.csv"] = partial(write_csv, numbers)
            contents |= {f"{name}.md": as_markdown(text), f"{name}.tex": as_latex(text)}
    report, settings = result._report(_benchmark_figures(result)), result.settings
    report.notes("Notes", [*notes, *result.notes])
    report.heading("How this was made")
    pool = settings["pool"]
    facts = {
        "Background people": settings["n_background"] or None,
        "Recordings in a probe": f"all of one {pool}" if isinstance(pool, str) else pool,
        "Seed": settings["seed"],
        "Version of skgaze": settings["version"],
    }
    report.facts({**(source or {}), **facts})
    return write_folder(
        folder, report, contents, image_kind="pdf", all_names=_FILES, overwrite=overwrite
    )


def _stacked(summaries: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the conditions' tables, each under a row with its title if there are several."""
    first, *others = summaries.values()
    if not others:
        return first
    rows = []
    for title, table in summaries.items():
        rows += [[f"{title}:", *[""] * (table.shape[1] - 1)], *table.to_numpy().tolist()]
    return pd.DataFrame(rows, columns=first.columns)


def _claims(result: Benchmark) -> pd.DataFrame:
    parts = []
    for key, scores in result.all_scores.items():
        probe, column = np.indices(scores.shape).reshape(2, -1)
        ratios = result.all_ratios.get(key)
        claims = dict(zip(("model", "probe_ms", "noise_deg"), key, strict=True)) | {
            "probe": probe,
            "observer": pd.Categorical(result.y_true)[probe],
            "candidate": pd.Categorical(scores.columns)[column],
            "genuine": scores.columns.get_indexer(result.y_true)[probe] == column,
            "score": scores.to_numpy().ravel(),
            "log_likelihood_ratio": np.nan if ratios is None else ratios.to_numpy().ravel(),
        }
        parts.append(pd.DataFrame(claims))
    return pd.concat(parts, ignore_index=True)


def _benchmark_figures(result: Benchmark) -> Page:
    """Draw each figure that the result has the data for."""
    page = Page()
    page.heading("Figures")
    whose = "its" if len(result.training) <= _MOST_BANDS else "the first model's"
    page.paragraph(
        f"A band holds the interval at each point of {whose} curve. Where it reaches the top, "
        "there are too few people to bound the errors."
    )
    y, table, scores = result.y_true, result.table, result.scores
    level = result.settings["confidence_level"]
    first = next(iter(scores.values()))
    members = pd.Index(y).isin(first.columns)
    everyone = {name: (y, each) for name, each in scores.items()}
    enrolled = {name: (y[members], each[members]) for name, each in scores.items()}
    _draw_curves(_axes(page, "det"), plots.plot_det, everyone, confidence_level=level)
    _draw_curves(_axes(page, "open_set"), plots.plot_open_set, everyone, confidence_level=level)
    _draw_curves(_axes(page, "cmc"), plots.plot_cmc, enrolled)
    plots.plot_errors_by_person(y, first, ax=_axes(page, "errors_by_person"))
    for name, plot, held in (
        ("durations", plots.plot_durations, "noise_deg"),
        ("noise", plots.plot_noise, "probe_ms"),
    ):
        sweep = table[table[held] == table[held].iloc[0]].groupby("model", sort=False)
        if sweep.size().max() > 1:
            _draw_curves(_axes(page, name), plot, {model: (rows,) for model, rows in sweep})
    return page
