"""``skgaze enrol``, ``skgaze list`` and ``skgaze remove``."""

import math
import warnings
from collections import Counter
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._text import counted, listing
from ._data import file_options, load_one_person, load_with_guesses
from ._galleries import (
    TOO_LITTLE_EVIDENCE,
    enrolled_name,
    existing_gallery,
    json_option,
    name_in,
    names_held,
    probes_by_label,
    report,
)

if TYPE_CHECKING:
    from ..containers import Recordings
    from ..enrolment import Gallery


@click.command()
@click.argument("path", metavar="GALLERY", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--name", help="Whose gaze this is.  [default: the observers in the data]")
@click.option("--replace", is_flag=True, help="Replace these people's templates; do not add.")
@json_option
@file_options
def enrol(path: Path, name: str | None, replace: bool, as_json: bool, **options: Any) -> None:
    """Enrol people in a gallery file, or add recordings to those who are in it.

    A file that is absent is created from the pretrained model. If someone's recordings hold too
    few saccades, nobody is enrolled, and the exit status is 4.
    """
    from ..enrolment import Gallery
    from ..exceptions import NotEnoughEvidenceError

    if name is not None and not name.strip():
        raise click.BadParameter("A name cannot be empty.", param_hint="--name")
    if path.exists():
        Gallery.load(path)  # A wrong file should be refused before much data is read.
    recordings, guessed = (load_one_person(options), []) if name else load_with_guesses(options)
    typed = [name.strip()] * len(recordings) if name else recordings.metadata["observer"].tolist()
    try:
        with Gallery.edit(path) as gallery:
            own = {text: name_in(gallery, text) for text in dict.fromkeys(typed)}
            known = [text for text in own if own[text] in gallery.templates_]
            if taken := [text for text in known if text in guessed]:
                raise ValueError(
                    f"The data names nobody, and the file's own name, {taken[0]}, is already "
                    "enrolled. Say whose gaze this is with --name or --pattern."
                )
            if len({isinstance(n, str) for n in [*own.values(), *gallery.templates_]}) > 1:
                raise ValueError(f"{path} names people by whole numbers, so give such a name.")
            earlier = copy(gallery)
            gallery.enrol(recordings, [own[text] for text in typed], add=not replace)
            _warn_of_doubles(earlier, recordings, typed, known)
    except NotEnoughEvidenceError as error:
        refusal = {"answer": "not enough evidence", "saccades_needed": error.needed}
        report(as_json, refusal, str(error))
        raise SystemExit(TOO_LITTLE_EVIDENCE) from None
    people, counts, lines = _people(gallery, list(own.values())), Counter(typed), []
    for text, person in zip(own, people, strict=True):
        verb = "Enrolled" if text not in known else "Replaced" if replace else "Added to"
        lines.append(f"{verb} {_line(person)} from {counted(counts[text], 'recording')}.")
    result = {"answer": "enrolled", "people": people, "n_enrolled": len(gallery.templates_)}
    report(as_json, result, "\n".join([*lines, _size(gallery, path)]))


def _warn_of_doubles(
    gallery: "Gallery", recordings: "Recordings", typed: list[Any], known: list[Any]
) -> None:
    """Note new names whose gaze is that of someone who was enrolled before."""
    from ..exceptions import DataWarning

    new = [row for row, text in enumerate(typed) if text not in known]
    if not new or len(gallery.templates_) < 2:
        return
    names = [typed[row] for row in new]
    # The enrolment has given the warnings that are due, and must not fail for want of a threshold.
    found = []
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        found = gallery.identify(probes_by_label(recordings[new], names)).tolist()
    for name, double in zip(dict.fromkeys(names), found, strict=False):
        if double is not None:
            warnings.warn(
                f"{name} matches {double}, who was already enrolled. If they are one person, "
                "remove one name: two templates of one person make both reject that person.",
                DataWarning,
                stacklevel=1,
            )


@click.command("list")
@existing_gallery
@json_option
def list_people(path: Path, as_json: bool) -> None:
    """List the people in a gallery file."""
    from ..enrolment import Gallery

    gallery = Gallery.load(path)
    people = _people(gallery, list(gallery.templates_))
    others = [name for name in names_held(gallery) if name not in gallery.templates_]
    lines = [*map(_line, people), _size(gallery, path)]
    if others:
        lines.append(f"It also holds training or calibration data of {listing(others, 1000)}.")
    report(
        as_json, {"people": people, "n_enrolled": len(people), "others": others}, "\n".join(lines)
    )


@click.command()
@existing_gallery
@click.argument("names", metavar="NAME ...", nargs=-1, required=True)
@json_option
def remove(path: Path, names: tuple[str, ...], as_json: bool) -> None:
    """Delete people's names and templates from a gallery file."""
    from ..enrolment import Gallery

    with Gallery.edit(path) as gallery:
        gone = [enrolled_name(gallery, name) for name in dict.fromkeys(names)]
        gallery.remove(gone)
    result = {"removed": gone, "n_enrolled": len(gallery.templates_)}
    report(as_json, result, f"Removed {listing(gone)}.\n{_size(gallery, path)}")


def _people(gallery: "Gallery", names: list[Any]) -> list[dict[str, Any]]:
    counts = [gallery.evidence_[name] for name in names]
    return [
        {"name": name, "saccades": None if math.isnan(count) else int(count)}
        for name, count in zip(names, counts, strict=True)
    ]


def _line(person: dict[str, Any]) -> str:
    name, saccades = person.values()
    return f"{name} ({counted(saccades, 'saccade')})" if saccades else str(name)


def _size(gallery: "Gallery", path: Path) -> str:
    return f"{path} holds {counted(len(gallery.templates_), 'person', 'people')}."
