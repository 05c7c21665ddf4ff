"""``skgaze protect``."""

import textwrap
from pathlib import Path
from typing import Any

import click

from .._text import counted, listing
from ._data import file_options, load


@click.command()
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new folder for the tables that can be published.",
)
@click.option(
    "--strength",
    type=click.Choice(["light", "standard", "strong"], case_sensitive=False),
    default="standard",
    show_default=True,
    help="How far timing, position and loss are blurred too.",
)
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="Metadata to publish besides stimulus and session. May be repeated.",
)
@click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write the private key to the codes.  [default: DIR-key.csv]",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Measure risk against usefulness for each strength, and write this HTML page.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier report, but no data or key.")
@click.option("--json", "as_json", is_flag=True, help="Measure them, and print them as JSON.")
@click.option(
    "--detector",
    metavar="NAME",
    default="adaptive",
    show_default=True,
    help="How saccades are told from fixations.",
)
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
    **options: Any,
) -> None:
    """Write gaze that can be shared at a lower risk, and measure the risk that is left.

    It keeps where people looked, when and for how long. It replaces their saccades and noise by
    synthetic ones, and their names by random codes. Give --report alone to choose a strength.
    """
    if not (output or report or as_json):
        raise click.UsageError("Give --output DIR for the files, or --report FILE for the risk.")
    from .. import privacy, reports

    sources = [*options["paths"], *filter(None, [options["store"]])]
    if output:
        _keep_apart(output, sources)
        key = reports.check_protected_folder(output, key, filter(None, [report, *sources]))[1]
    if report:
        _keep_apart(report, [path for path in (*sources, key) if path and not path.is_dir()])
        if report.exists() and report.suffix.lower() not in (".html", ".htm"):
            raise click.UsageError(f"{report} exists and is no report, so it is not replaced.")
        reports.check_writable([report], overwrite=overwrite)
    recordings = load(options)
    if output:
        key = reports.write_protected(
            recordings, output, strength=strength, detector=detector, keep=keep, key=key
        )
        click.echo(_summary(recordings.metadata, output, strength, keep, key), err=as_json)
    if report or as_json:
        result = privacy.assess_protection(recordings, detector=detector, progress=True)
        click.echo(result.to_json() if as_json else f"\n{result}" if output else result)
        if report:
            reports.write_protection(result, report, overwrite=overwrite)
            click.echo(f"Wrote {report}", err=True)
    else:
        caution = f"{privacy.destroyed([strength])} {privacy.NO_PROOF} --report FILE measures it."
        click.echo(f"\n{textwrap.fill(caution, 96)}")


def _keep_apart(written: Path, others: list[Path]) -> None:
    from .._files import real_path

    for other in others:
        if real_path(written).is_relative_to(real_path(other)):
            raise click.UsageError(
                f"{written} would replace {other}, or be read with it. Choose a path outside it."
            )


def _summary(metadata: Any, output: Path, strength: str, keep: Any, key: Path) -> str:
    kept = ("observer", "stimulus", "session", "sampling_rate", *keep)
    dropped = [name for name in metadata if name not in kept]
    return "\n".join(
        [
            f"Wrote {counted(len(metadata), 'recording')} of "
            f"{counted(metadata['observer'].nunique(), 'observer')} to {output}, at the strength "
            f"{strength!r}.",
            *[f"Left out the metadata {listing(dropped)}; --keep publishes a column."]
            * bool(dropped),
            f"The key to the codes is {key}. Do not publish it.",
        ]
    )
