"""``skgaze inspect``, ``events`` and ``plugins``: what the files hold, and what is installed."""

from pathlib import Path

import click

import skgaze as sg

from .._files import real_path
from ._main import main
from ._options import Data, data_options, detector_option, json_option, path_option


@main.command()
@data_options
@detector_option
@json_option
def inspect(*, detector: str, as_json: bool, data: Data) -> None:
    """Show what the files hold, and anything suspicious.

    For each observer it gives the recordings, rate, loss, noise and saccades. With no PATH it
    inspects simulated observers.
    """
    files = data.read(apart=True)
    if not data.paths:
        click.echo("No PATH is given, so these observers are simulated.", err=True)
    inspection = sg.inspect_recordings(files.sets, detector=detector, formats=files.formats)
    click.echo(inspection.to_json() if as_json else inspection)


@main.command()
@path_option(
    "--output",
    metavar="FILE",
    help="Where to write the events: a .csv, a .parquet or a BIDS-style .tsv file.",
)
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@data_options
@detector_option
def events(output: Path | None, overwrite: bool, detector: str, data: Data) -> None:
    """List the saccades, fixations and blinks, with their times, amplitudes and speeds.

    It prints a summary, and writes a row for each event to --output. With no PATH it runs on
    simulated data.
    """
    if output:
        if real_path(output) in map(real_path, data.paths):
            raise click.UsageError(f"--output would replace the samples in {output}.")
        sg.reports.check_events_file(output, overwrite=overwrite)
    recordings = data.read().recordings
    table = sg.event_table(recordings, detector)
    ending = "Pass --output FILE to save them."
    if output:
        ending = f"The events are in {sg.reports.write_events(table, output, overwrite=overwrite)}"
    if not data.paths:
        click.echo("The data is simulated, since no PATH was given.")
    click.echo(f"{sg.reports.summarize_events(table, len(recordings))}\n{ending}")


@main.command()
def plugins() -> None:
    """List the metrics, groupings, detectors, readers and distributions, with their packages."""
    click.echo(f"{'KIND':14}{'NAME':18} PACKAGE")
    for row in sg.list_plugins().itertuples():
        conflict = "  (conflict: several packages claim this name)" if row.conflict else ""
        click.echo(f"{row.kind:14}{row.name:18} {row.package}{conflict}")
