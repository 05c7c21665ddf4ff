"""``skgaze enrol``, ``list``, ``remove`` and ``calibrate``: who is in a gallery's file."""

import math
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

import skgaze as sg

from .._files import check_writable, write_files
from .._text import counted, listing
from .._warnings import silenced
from ..exceptions import NotEnoughEvidenceError
from ._galleries import (
    TOO_LITTLE,
    enrolled_name,
    existing_gallery,
    exit_for,
    name_in,
    names_held,
    open_gallery,
    rate_option,
    report,
    source_of,
)
from ._main import main
from ._options import (
    Data,
    UserPath,
    file_options,
    json_option,
)

_WORDS = {
    "false_accept_rate": ("False accepts", "false claim"),
    "false_reject_rate": ("False rejects", "true claim"),
}


@main.command()
@click.argument("path", metavar="GALLERY", type=UserPath(dir_okay=False))
@click.option("--name", help="Whose gaze this is.  [default: the observers in the data]")
@click.option("--replace", is_flag=True, help="Replace these people's templates; do not add.")
@click.option("--force", is_flag=True, help="Add gaze even if it does not match the template.")
@json_option
@file_options
def enrol(
    path: Path, name: str | None, replace: bool, force: bool, as_json: bool, data: Data
) -> None:
    """Enrol people in a gallery file, or add recordings to those who are in it.

    A file that is absent is created from the pretrained model. If someone's recordings hold too
    few saccades, or no eye movement, nobody is enrolled, and the exit status is 4. Gaze that does
    not match the template that it would be added to is left out, and the exit status is 3.
    """
    if name is not None and not name.strip():
        raise click.BadParameter("A name cannot be empty.", param_hint="--name")
    if path.exists():
        sg.Gallery.load(path)  # A wrong file should be refused before much data is read.
    files = data.read("one" if name else "named")
    recordings, guessed = files.recordings, [] if name else files.guessed
    typed = [name.strip()] * len(recordings) if name else recordings.metadata["observer"].tolist()
    try:
        with sg.Gallery.edit(path) as gallery, nullcontext() if force else silenced("mismatch"):
            y, earlier = _names_for(gallery, typed, guessed, path), gallery.evidence_
            counts, before = Counter(y), Counter(gallery.additions()["observer"])
            # A file that holds one of several people should not be named in the others' records.
            source = source_of(data.paths) if 1 in (len(data.paths), len(counts)) else None
            gallery.enrol(recordings, y, add=not replace, source=source)
            refused = [] if force or replace else _mismatched(gallery, before)
            for person in refused:
                gallery.undo(person)
    except NotEnoughEvidenceError as error:
        lacking = {"answer": TOO_LITTLE, "saccades_needed": error.needed, "message": str(error)}
        report(as_json, lacking, str(error))
        return exit_for(TOO_LITTLE)
    people, lines = _people(gallery, [person for person in counts if person not in refused]), []
    for person in people:
        who = person["name"]
        verb = "Enrolled" if who not in earlier else "Replaced" if replace else "Added to"
        line = f"{verb} {_line(person)} from {counted(counts[who], 'recording')}."
        same = not replace and earlier.get(who) == gallery.evidence_[who]
        lines.append(f"Nothing new for {_line(person)}." if same else line)
    result: dict[str, Any] = {
        "answer": "enrolled",
        "people": people,
        "n_enrolled": len(gallery.templates_),
    }
    if refused:
        lines.append(
            f"The gaze to add to {listing(refused, 1000)} does not match the template, or is too "
            "short to tell, so it was left out. Pass --force if you are sure, or --replace."
        )
        result |= {"answer": "mismatch", "refused": refused, "message": lines[-1]}
    report(as_json, result, "\n".join([*lines, _size(gallery, path)]))
    exit_for(result["answer"])


def _names_for(
    gallery: "sg.Gallery", typed: list[Any], guessed: list[str], path: Path
) -> list[Any]:
    """Give the typed names as the gallery spells them, and refuse those that it cannot take."""
    names = {text: name_in(gallery, text) for text in dict.fromkeys(typed)}
    if taken := [text for text in names if text in guessed and names[text] in gallery.templates_]:
        raise ValueError(
            f"The data names nobody, and the file's own name, {taken[0]}, is already enrolled. "
            "Say whose gaze this is with --name or --pattern."
        )
    if len({isinstance(name, str) for name in [*names.values(), *gallery.templates_]}) > 1:
        raise ValueError(f"{path} names people by whole numbers, so give such a name.")
    return [names[text] for text in typed]


def _mismatched(gallery: "sg.Gallery", before: Counter[Any]) -> list[Any]:
    """List the people who have gained an addition that did not pass as them."""
    additions = gallery.additions()
    is_new = additions.groupby("observer").cumcount() >= additions["observer"].map(before)
    return additions.loc[is_new & additions["matched"].eq(False), "observer"].tolist()


@main.command("list")
@existing_gallery
@json_option
def list_people(path: Path, as_json: bool) -> None:
    """List the people in a gallery file, and what each template was made from."""
    gallery = sg.Gallery.load(path)
    people = _people(gallery, list(gallery.templates_))
    others = [name for name in names_held(gallery) if name not in gallery.templates_]
    table, lines = gallery.additions(), []
    table["date"] = table["date"].dt.strftime("%Y-%m-%d %H:%M UTC")
    additions: dict[Any, list[dict[str, Any]]] = {}
    for row in table.astype(object).where(table.notna(), None).to_dict("records"):
        additions.setdefault(row.pop("observer"), []).append(row)
    for person in people:
        person["additions"] = additions[person["name"]]
        lines += [_line(person), *map(_addition_line, person["additions"])]
    lines.append(_size(gallery, path))
    if others:
        lines.append(f"It also holds training or calibration data of {listing(others, 1000)}.")
    report(
        as_json, {"people": people, "n_enrolled": len(people), "others": others}, "\n".join(lines)
    )


@main.command()
@existing_gallery
@click.argument("names", metavar="NAME ...", nargs=-1, required=True)
@click.option("--last", is_flag=True, help="Undo only each person's last addition or update.")
@json_option
def remove(path: Path, names: tuple[str, ...], last: bool, as_json: bool) -> None:
    """Delete people's names and templates from a gallery file, or undo their last addition."""
    with sg.Gallery.edit(path) as gallery:
        gone = [enrolled_name(gallery, name) for name in dict.fromkeys(names)]
        for name in gone if last else ():
            gallery.undo(name)
        gallery.remove([] if last else gone)
    result = {"undone" if last else "removed": gone, "n_enrolled": len(gallery.templates_)}
    done = f"Removed {'the last addition of ' * last}{listing(gone)}."
    held = [name for name in names_held(gallery) if name not in gallery.templates_]
    if last and (emptied := [name for name in gone if name not in [*gallery.templates_, *held]]):
        done += f" Nothing is left of {listing(emptied)}."
    if kept := [name for name in gone if name in held]:
        done += f" Other data of {listing(kept)} stays. Omit --last to delete it."
    report(as_json, result, f"{done}\n{_size(gallery, path)}")


def _people(gallery: "sg.Gallery", names: list[Any]) -> list[dict[str, Any]]:
    counts = [gallery.evidence_[name] for name in names]
    return [
        {"name": name, "saccades": None if math.isnan(count) else int(count)}
        for name, count in zip(names, counts, strict=True)
    ]


def _line(person: dict[str, Any]) -> str:
    name, saccades = person["name"], person["saccades"]
    return f"{name} ({counted(saccades, 'saccade')})" if saccades else str(name)


def _addition_line(addition: dict[str, Any]) -> str:
    date, source, saccades, rate, noise, step, is_update, _ = addition.values()
    facts = [
        date or "undated",
        is_update and "update",
        source,
        saccades and counted(int(saccades), "saccade"),
    ]
    if rate is not None:
        facts.append(f"{rate:.0f} Hz, noise {noise:.2g}°, large steps {step:.3g}°")
    return "  " + "; ".join(filter(None, facts))


def _size(gallery: "sg.Gallery", path: Path) -> str:
    return f"{path} holds {counted(len(gallery.templates_), 'person', 'people')}."


@main.command()
@existing_gallery
@click.option(
    "--probe-seconds",
    type=click.FloatRange(min=1),
    metavar="S",
    help="Cut the recordings into probes of this length.  [default: each is one probe]",
)
@click.option(
    "--plot",
    type=UserPath(dir_okay=False),
    help="Where to draw the scores, as PNG, PDF or SVG.  [default: GALLERY.calibration.png]",
)
@click.option("--overwrite", is_flag=True, help="Replace a file that has the figure's name.")
@rate_option
@json_option
@file_options
def calibrate(
    path: Path,
    probe_seconds: float | None,
    plot: Path | None,
    overwrite: bool,
    false_accept_rate: float | None,
    as_json: bool,
    data: Data,
) -> None:
    """Fit a gallery's thresholds to your own people, and show both error rates.

    Give new recordings of a dozen people or more, not those that they were enrolled from. Enrolled
    people show both rates, and strangers only the false accepts. A rate that is given is stored.
    Data that does not fit the gallery is refused, and changes nothing.
    """
    if plot is None:
        plot = path.with_name(f"{path.name}.calibration.png")
        # A plot of this name is an earlier calibration's, which this one replaces.
        overwrite |= plot.is_file() and b"Matplotlib" in plot.read_bytes()
    if (kind := plot.suffix[1:].lower()) not in ("png", "pdf", "svg"):
        raise click.BadParameter(
            "Name a file that ends in .png, .pdf or .svg.", param_hint="--plot"
        )
    check_writable([plot], overwrite=overwrite)
    open_gallery(path)  # A wrong or empty one should be refused before much data is read.
    files = data.read()
    recordings, guessed = files.recordings, files.guessed
    if guessed:
        raise ValueError(
            f"{guessed[0]} names nobody, so its true claims would count as a stranger's. Say whose "
            "gaze each file holds, with --observer or --pattern."
        )
    probes = sg.make_windows(recordings, 1000 * probe_seconds) if probe_seconds else recordings
    with sg.Gallery.edit(path) as gallery:
        if false_accept_rate is not None:
            gallery.set_params(false_accept_rate=false_accept_rate)
        typed = probes.metadata["observer"].tolist()
        gallery.calibrate(probes, [name_in(gallery, name) for name in typed])
        (people, scores), threshold = gallery.calibration_scores(), gallery.threshold()
        figure, (ax,) = sg.plots.new_figure()
        sg.plots.plot_scores(people, scores, threshold=threshold, ax=ax)
        rates = sg.evaluation.error_rates_at(people, scores, threshold).to_dict("index")
        write_files({plot: sg.plots.image_bytes(figure, kind)}, overwrite=overwrite)
    result = {"n_people": len(set(people)), "n_probes": len(people), "threshold": threshold}
    result["asked_rate"] = gallery.false_accept_rate
    result |= {name: None if math.isnan(rate["value"]) else rate for name, rate in rates.items()}
    report(as_json, result | {"plot": str(plot)}, f"{_text(result)}\nThe scores are in {plot}.")


def _text(result: dict[str, Any]) -> str:
    lines = [
        f"Calibrated on {counted(result['n_probes'], 'probe')} of "
        f"{counted(result['n_people'], 'person', 'people')}. The threshold for "
        f"{100 * result['asked_rate']:g}% false accepts is {result['threshold']:.2f}."
    ]
    for name, (title, claim) in _WORDS.items():
        rate = result[name]
        lines.append(
            f"{title}: {rate['value']:.1%} of {counted(int(rate['n_claims']), claim)} (95% "
            f"interval {rate['low']:.1%} to {rate['high']:.1%})."
            if rate
            else f"{title}: unknown, since these probes make no {claim}."
        )
    return "\n".join([*lines, "These probes also set the threshold, so new ones may fare worse."])
