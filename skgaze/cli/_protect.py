"""``skgaze protect``."""

from pathlib import Path
from typing import Any

import click

import skgaze as sg

from .._files import check_writable, real_path
from .._text import counted, listing
from ._main import main
from ._options import Data, choice, detector_option, file_options, path_option


@main.command()
@path_option("--output", metavar="DIR", help="A new folder for the tables that can be published.")
@click.option(
    "--strength",
    type=choice("mixed", "light", "standard", "strong"),
    default="mixed",
    help="Only 'mixed' leaves no trace one person's. The others print their risk.",
)
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="Metadata to publish as it is; its groups are not mixed. May be repeated.",
)
@path_option(
    "--key",
    metavar="FILE",
    help="Where to write the private key to the codes.  [default: DIR-key.csv]",
)
@path_option(
    "--report",
    metavar="FILE",
    help="Measure risk against usefulness for each strength, and write this HTML page.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier report, but no data or key.")
@click.option("--json", "as_json", is_flag=True, help="Measure them, and print them as JSON.")
@detector_option
@file_options
def protect(
    *,
    output: Path | None,
    strength: str,
    keep: tuple[str, ...],
    key: Path | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    detector: str,
    data: Data,
) -> None:
    """Write gaze that can be shared, and measure the risk that is left.

    It keeps where a group looked on each stimulus, and for how long. Short runs of fixations are
    dealt at random among the people, so that no trace is one person's. Saccades, noise and the
    clock become synthetic, and names become random codes.
    """
    if not (output or report or as_json):
        raise click.UsageError("Give --output DIR for the files, or --report FILE for the risk.")
    sources = [*data.paths, *filter(None, [data.keywords.get("store")])]
    if output:
        _keep_apart(output, sources)
        key = sg.reports.check_protected_folder(output, key, filter(None, [report, *sources]))[1]
    if report:
        _keep_apart(report, [path for path in (*sources, key) if path and not path.is_dir()])
        if report.exists() and report.suffix.lower() not in (".html", ".htm"):
            raise click.UsageError(f"{report} exists and is no report, so it is not replaced.")
        check_writable([report], overwrite=overwrite)
    recordings = data.read().recordings
    settings: dict[str, Any] = {"detector": detector, "keep": keep, "progress": True}
    if output:
        key = sg.reports.write_protected(recordings, output, strength=strength, key=key, **settings)
        measured = bool(report or as_json) or strength != "mixed"
        click.echo(_summary(recordings.metadata, output, key, keep, measured), err=as_json)
    if report or as_json:
        result = sg.assess_protection(recordings, **settings)
        click.echo(result.to_json() if as_json else f"\n{result}" if output else result)
        if report:
            sg.reports.write_protection(result, report, overwrite=overwrite)
            click.echo(f"Wrote {report}", err=True)
    elif strength != "mixed":
        try:
            click.echo(f"\n{sg.assess_protection(recordings, strengths=strength, **settings)}")
        except ValueError as error:  # The files are written, so this is no failure.
            click.echo(f"\nThe risk could not be measured, so take it to be high. {error}")


def _keep_apart(written: Path, others: list[Path]) -> None:
    for other in others:
        if real_path(written).is_relative_to(real_path(other)):
            raise click.UsageError(
                f"{written} would replace {other}, or be read with it. Choose a path outside it."
            )


def _summary(metadata: Any, output: Path, key: Path, keep: Any, brief: bool) -> str:
    import pandas as pd

    from .._report import Report
    from ..privacy import cautions_for

    summary = Report()
    used = pd.read_csv(key, usecols=["strength"])["strength"].value_counts()
    shares = ", ".join(f"{count:,} {name}" for name, count in used.items())
    summary.lead(
        f"Wrote {counted(len(metadata), 'recording')} of "
        f"{counted(metadata['observer'].nunique(), 'observer')} to {output} ({shares})."
    )
    summary.lead(f"The key to the codes is {key}. Do not publish it.")
    kept = ("observer", "stimulus", "session", "sampling_rate", *keep)
    if dropped := [name for name in metadata if name not in kept]:
        summary.paragraph(
            f"Left out the metadata {listing(dropped)}. --keep publishes a column, and keeps its "
            "groups apart."
        )
    if not brief:
        summary.notes("Before you share it", cautions_for(used.index))
    return str(summary)
