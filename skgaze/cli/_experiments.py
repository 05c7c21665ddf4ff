"""``skgaze identify``, ``benchmark`` and ``study``."""

import os
import pkgutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

import skgaze as sg

from .._files import check_writable, user_path
from .._text import listing
from .._warnings import once_per_cause
from ._main import main
from ._options import (
    POSITIVE,
    Data,
    UserPath,
    data_options,
    detector_option,
    file_options,
    json_option,
    path_option,
)

_seed_option = click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0
)
_rates_option = partial(click.option, type=click.FloatRange(0, 1), metavar="SHARE", multiple=True)
_MOST_PATHS = 2000


@main.command()
@data_options
@detector_option
@click.option(
    "--model",
    "models",
    metavar="[NAME=]MODULE:OBJECT",
    multiple=True,
    help="Your own classifier, or a function that makes one. May be repeated; the first is the "
    "main model.",
)
@click.option("--metric", default="euclidean", help="For the GPD chain.")
@click.option(
    "--disjoint",
    type=click.Choice(["session", "stimulus", "window"]),
    help="What training and test data may not share.  [default: the first that fits the data]",
)
@click.option("--folds", "n_folds", type=click.IntRange(2), help="[default: up to 6]")
@click.option(
    "--stimuli",
    "n_stimuli",
    type=click.IntRange(1),
    help="Stimuli per probe.  [default: about a minute's worth]",
)
@click.option(
    "--audit/--no-audit",
    default=True,
    help="Score the controls, and try counter-measures against noise.",
)
@click.option(
    "--curves/--no-curves",
    default=None,
    help="Measure accuracy against added noise and sampling rate.  [default: with --report]",
)
@_seed_option
@click.option("--jobs", "n_jobs", type=int, help="Folds to fit at once; -1 for all cores.")
@json_option
@path_option("--report", help="Also write this HTML page.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier report.")
def identify(
    *,
    models: tuple[str, ...],
    curves: bool | None,
    as_json: bool,
    report: Path | None,
    overwrite: bool,
    data: Data,
    **settings: Any,
) -> None:
    """Measure how well the observers can be told apart, and audit the result.

    It cross-validates the saccade model and the GPD chain on sessions, or else stimuli, that they
    were not trained on, and tries the pretrained model too. With no PATH it runs on simulated
    observers.
    """
    if report:
        check_writable([report], overwrite=overwrite)
    settings["models"] = _find_models(models, galleries=False)
    settings["curves"] = bool(report) if curves is None else curves
    files = data.read()
    result = sg.identify(files.recordings, progress=True, **settings)
    click.echo(result.to_json() if as_json else result)
    if report:
        sg.reports.write_identification(
            result, report, overwrite=overwrite, files=files.formats, where=data.where
        )
        click.echo(f"Wrote {report}", err=True)


@main.command()
@click.option("--enrol", metavar="QUERY", required=True, help="The recordings to enrol from.")
@click.option("--probe", metavar="QUERY", required=True, help="The recordings to probe with.")
@click.option(
    "--background",
    metavar="QUERY|PATH",
    help="Other people, to train on. It adds the model 'trained'. --where leaves a PATH whole.",
)
@click.option(
    "--model",
    "models",
    metavar="[NAME=]FILE|MODULE:OBJECT",
    multiple=True,
    help="A gallery file; or a gallery, transformer or classifier to import, or a function that "
    "makes one. May be repeated.",
)
@click.option("--built-in/--no-built-in", default=True, help="Start with skgaze's own models.")
@click.option(
    "--pool",
    metavar="N|COLUMN",
    default="1",
    help="A person's recordings in one probe: so many, or those that share a column, such as "
    "session or observer.",
)
@click.option("--in-both", is_flag=True, help="Keep only people who are enrolled and probed.")
@click.option("--enrol-ms", type=POSITIVE, metavar="MS", help="Enrol from this much gaze only.")
@click.option(
    "--probe-ms",
    type=POSITIVE,
    metavar="MS",
    multiple=True,
    help="Use the start of each probe only; inf is all of it. Repeat it to sweep; the first gives "
    "the main results.",
)
@click.option(
    "--noise-deg",
    type=click.FloatRange(min=0),
    metavar="DEG",
    multiple=True,
    help="Add Gaussian noise to the probes. Repeat it to sweep; the first gives the main results.",
)
@_rates_option(
    "--false-accept-rate",
    "false_accept_rates",
    help="Where to give false rejects. May be repeated.  [default: 0.01, and lower if possible]",
)
@_rates_option(
    "--stranger-rate",
    "stranger_rates",
    help="The share of strangers named, at which to give misses. May be repeated.  [default: 0.1, "
    "and lower if possible]",
)
@click.option(
    "--confidence-level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Of the intervals.  [default: 0.95]",
)
@_seed_option
@json_option
@path_option(
    "--output",
    metavar="DIR",
    help="Folder for report.html, the figures, the tables and the scores.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier benchmark in that folder.")
@file_options
def benchmark(
    *,
    enrol: str,
    probe: str,
    background: str | None,
    models: tuple[str, ...],
    pool: str,
    as_json: bool,
    output: Path | None,
    overwrite: bool,
    data: Data,
    **settings: Any,
) -> None:
    """Enrol from some recordings, probe with others, and compare models.

    It gives rank-1, the EER, false rejects, open-set misses and Cllr, each with its interval. The
    queries are as for --where, as in --enrol "session == '1'" --probe "session == '2'".
    """
    if output:
        sg.reports.check_benchmark_folder(output, overwrite=overwrite)
    given = _find_models(models, galleries=True)
    with once_per_cause() as notes:
        recordings = data.read().recordings
        sides = sg.readers.subset(recordings, enrol), sg.readers.subset(recordings, probe)
        others = None if background is None else _background(background, recordings, data)
    result = sg.benchmark(
        *sides,
        background=others,
        models=given,
        pool=int(pool) if pool.removeprefix("-").isdecimal() else pool,
        progress=True,
        **{name: value for name, value in settings.items() if value not in (None, ())},
    )
    click.echo(result.to_json() if as_json else result)
    if output:
        source = {"Data": listing(data.paths, _MOST_PATHS), "Selection": data.where}
        source |= {"Enrolment": enrol, "Probes": probe, "Background": background}
        page = sg.reports.write_benchmark(
            result, output, source=source, notes=notes, overwrite=overwrite
        )
        click.echo(f"Wrote {page}", err=True)


def _background(text: str, recordings: "sg.Recordings", data: Data) -> "sg.Recordings":
    if _exists(text):
        return Data((user_path(text),), data.keywords).read().recordings
    try:
        return sg.readers.subset(recordings, text)
    except ValueError as error:
        raise ValueError(
            f"--background names no file or folder, and as a query: {error}"
        ) from error


def _find_models(specifications: tuple[str, ...], *, galleries: bool) -> dict[str, Any]:
    """Import each ``[NAME=]MODULE:OBJECT``, and open each ``[NAME=]FILE``."""
    models = {}
    for specification in specifications:
        name, _, target = specification.rpartition("=")
        if _exists(specification):  # A path may hold "=".
            name, target = "", specification
        path = user_path(target)
        is_file = ":" not in path.name and (path.suffix.lower() == ".gallery" or path.is_file())
        name = name or (path.stem if is_file else target.rpartition(":")[2])
        if name in models:
            raise ValueError(f"Two models are named {name!r}. Name one, as in other={target}.")
        if is_file and path.suffix == ".py":
            raise ValueError(f"Name the model in that file, as in --model {path.stem}:pipeline.")
        if is_file and not galleries:
            raise ValueError("identify trains each model. Test a gallery with skgaze benchmark.")
        models[name] = sg.Gallery.load(path) if is_file else _import_model(target)
    return models


def _exists(text: str) -> bool:
    # Unlike Path.exists, this does not fail on a query that is too long to be a file's name.
    return os.path.exists(user_path(text))  # noqa: PTH110


def _import_model(target: str) -> Any:
    """Import an object, and call it if it makes a model."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))  # As under "python -m", a file here can be imported.
    try:
        model = pkgutil.resolve_name(target)
        makes_one = isinstance(model, type) or (callable(model) and not hasattr(model, "fit"))
        return model() if makes_one else model
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(
            f"--model {target} is no file, and gives no model: {error}. For the object or function "
            "'pipeline' in the file mine.py of this folder, write mine:pipeline."
        ) from error


@main.command(context_settings={"default_map": {"detector": "judd"}})  # The paper's own rule.
@path_option(
    "--output",
    default="study",
    metavar="DIR",
    help="Folder for the tables, the figures and report.html.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier study in that folder.")
@click.option("--quick", is_flag=True, help="Few trials and short sweeps, for a first look.")
@click.option(
    "--fits",
    type=UserPath(exists=True, dir_okay=False),
    help="The fits.csv of an earlier study, in place of PATH.",
)
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="May be repeated.  [default: euclidean and hyperbolic]",
)
@click.option("--radius", type=float, help="Of the hyperbolic disk, in the unit of the positions.")
@click.option("--center", type=(float, float), metavar="X Y", help="Of the hyperbolic disk.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seeds the trials."
)
@click.option("--jobs", "n_jobs", type=int, default=-1, help="Threads; -1 uses all cores.")
@data_options
@detector_option
def study(
    output: Path,
    overwrite: bool,
    quick: bool,
    fits: Path | None,
    seed: int,
    data: Data,
    **settings: Any,
) -> None:
    """Run the paper's experiments, and write its tables, its figures and a report.

    With no PATH it runs on simulated data of the paper's size, which takes minutes.
    """
    fitting = (settings[name] for name in ("metrics", "radius", "center"))
    if fits and any((data.paths, data.where, data.keywords, *fitting)):
        raise click.UsageError("--fits takes the place of PATH, its options and the metrics.")
    sg.reports.check_study_folder(output, overwrite=overwrite)
    with once_per_cause() as notes:
        simulate = partial(sg.study.simulate_paper_data, quick=quick, random_state=seed)
        given = sg.reports.read_fits(fits) if fits else data.read(simulate=simulate).recordings
    plan = sg.study.Plan.quick() if quick else sg.study.Plan()
    result = sg.study.run_study(given, plan=plan, random_state=seed, progress=True, **settings)
    if fits:
        result.tables.update(sg.reports.read_further_tables(fits, result.fits))
    facts: dict[str, Any] = {"Data": ", ".join(path.name for path in (*data.paths, fits) if path)}
    facts |= {"Subset": data.where, "Seed": str(seed)}
    source = " ".join(f"{name}: {value}." for name, value in facts.items() if value)
    report = sg.reports.write_study(result, output, source=source, notes=notes, overwrite=overwrite)
    click.echo(f"{sg.reports.summarize_study(result)}\n\nThe report is {report}")
