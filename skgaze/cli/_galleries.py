"""What the commands that work on a gallery's file share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._text import listing

if TYPE_CHECKING:
    from ..containers import Recordings, Trials
    from ..enrolment import Gallery

REJECTED = 3
TOO_LITTLE_EVIDENCE = 4

existing_gallery = click.argument(
    "path", metavar="GALLERY", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def report(as_json: bool, result: dict[str, Any], text: str) -> None:
    """Print the result for a program, or the text for a person."""
    click.echo(json.dumps(result, indent=2, allow_nan=False) if as_json else text)


def names_held(gallery: "Gallery") -> list[Any]:
    """List everyone of whom a gallery holds a template or a calibration probe."""
    probed = gallery.calibration_[1].tolist() if gallery.calibration_ else []
    return list(dict.fromkeys([*gallery.templates_, *gallery.cohort_, *probed]))


def name_in(gallery: "Gallery", typed: Any) -> Any:
    """Give a name in the gallery's own type, since one from Python may name people by numbers."""
    if isinstance(next(iter(gallery.templates_), None), int) and str(typed).isdecimal():
        return int(typed)
    return {str(name): name for name in names_held(gallery)}.get(str(typed), typed)


def enrolled_name(gallery: "Gallery", typed: str) -> Any:
    """Do the same for a name that must be in the gallery."""
    if (name := name_in(gallery, typed)) not in names_held(gallery):
        raise ValueError(
            f"Not enrolled: {typed}. The enrolled names are "
            f"{listing(gallery.templates_) or 'none'}; add others with skgaze enrol."
        )
    return name


def probes_by_label(recordings: "Recordings", labels: list[Any]) -> "Trials":
    """Make one trial for each label, in the order of their first appearance."""
    import numpy as np
    import pandas as pd

    from ..containers import Membership, Trials, offsets_from

    codes = pd.factorize(np.array(labels, object))[0]
    members = Membership(offsets_from(np.bincount(codes)), np.argsort(codes, kind="stable"))
    return Trials(recordings, members)
