"""``skgaze verify`` and ``skgaze match``, and what all commands on a gallery's file share."""

import json
import math
from pathlib import Path
from typing import Any

import click

import skgaze as sg

from .._files import locked
from .._text import counted, listing
from .._warnings import silenced
from ._main import main
from ._options import (
    Data,
    UserPath,
    file_options,
    json_option,
)

TOO_LITTLE = "not enough evidence"
_REASONS = {
    "copy of the enrolment": "The gaze is a copy of the enrolment, so its match shows nothing.",
    "no safe threshold": "No threshold is known to keep strangers from this template.",
}

existing_gallery = click.argument(
    "path", metavar="GALLERY", type=UserPath(exists=True, dir_okay=False)
)
rate_option = click.option(
    "--false-accept-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Share of impostors that may pass.  [default: the gallery's, usually 0.01]",
)
_threshold_option = click.option(
    "--threshold", type=float, metavar="SCORE", help="A score of your own, in place of the rate."
)


def open_gallery(
    path: Path, false_accept_rate: float | None = None, threshold: float | None = None
) -> "sg.Gallery":
    """Load a gallery that is to answer."""
    if None not in (false_accept_rate, threshold):
        raise click.UsageError("Give --false-accept-rate or --threshold, but not both.")
    gallery = sg.Gallery.load(path)
    if not gallery.templates_:
        raise ValueError(f"Nobody is enrolled in {path}; add people with skgaze enrol.")
    if false_accept_rate is not None:
        gallery.set_params(false_accept_rate=false_accept_rate)
    return gallery


def json_text(result: dict[str, Any], indent: int | None = None) -> str:
    """Write JSON, which has null in place of NaN and infinity."""
    return json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=indent)


def report(as_json: bool, result: dict[str, Any], text: str) -> None:
    """Print the result for a program, or the text for a person."""
    click.echo(json_text(result, indent=2) if as_json else text)


def exit_for(answer: str) -> None:
    """End with the exit status of an answer, unless it is a yes."""
    if answer not in ("accept", "enrolled"):
        raise SystemExit(4 if answer == TOO_LITTLE else 3)


def names_held(gallery: "sg.Gallery") -> list[Any]:
    """List everyone of whom a gallery holds a template or a calibration probe."""
    probed = gallery.calibration_[1].tolist() if gallery.calibration_ else []
    return list(dict.fromkeys([*gallery.templates_, *gallery.cohort_, *probed]))


def name_in(gallery: "sg.Gallery", typed: Any) -> Any:
    """Give a name in the gallery's own type, since one from Python may name people by numbers."""
    held = {str(name): name for name in names_held(gallery)}
    # Earlier releases could enrol a name with the spaces around it.
    held = {text.strip(): name for text, name in held.items()} | held
    typed = typed.strip() if isinstance(typed, str) and typed not in held else typed
    if isinstance(next(iter(gallery.templates_), None), int) and str(typed).isdecimal():
        return int(typed)
    return held.get(str(typed), typed)


def enrolled_name(gallery: "sg.Gallery", typed: str) -> Any:
    """Do the same for a name that must be in the gallery."""
    if (name := name_in(gallery, typed)) not in names_held(gallery):
        raise ValueError(
            f"Not enrolled: {typed}. The enrolled names are "
            f"{listing(gallery.templates_) or 'none'}; add others with skgaze enrol."
        )
    return name


def probes_by_label(recordings: "sg.Recordings", labels: list[Any] | None = None) -> "sg.Trials":
    """Make one trial for each label, in the order of their first appearance, or one of all."""
    import numpy as np
    import pandas as pd

    from ..model_selection import pooled_by

    codes = pd.factorize(np.array(labels or [0] * len(recordings), object))[0]
    return pooled_by(recordings, codes)


def source_of(paths: tuple[Path, ...]) -> str:
    """Name the files that some gaze came from."""
    return listing((path.name for path in paths), 3)


def update_gallery(
    path: Path, recordings: "sg.Recordings", name: Any, source: str | None
) -> tuple[dict[str, Any], str]:
    """Add accepted gaze to its template if it is sure enough. Give the result and its text."""
    with locked(path), silenced():  # Whatever is wrong with the gaze has been said.
        gallery = sg.Gallery.load(path)
        outcome = gallery.update(probes_by_label(recordings), name, source=source).iloc[0]
        if outcome["added"]:
            gallery.save(path)
    if not outcome["added"]:
        return {"added": False}, "Nothing was added: an update needs a much surer match."
    return {"added": True}, (
        f"Added {counted(int(outcome['saccades']), 'saccade')} to the template of {name}. "
        f"To take that back, run skgaze remove {path} {name} --last."
    )


@main.command()
@existing_gallery
@click.option("--claim", metavar="NAME", required=True, help="Whose gaze this is said to be.")
@click.option("--update", is_flag=True, help="Add the gaze to the template if it is a sure match.")
@rate_option
@_threshold_option
@json_option
@file_options
def verify(
    path: Path,
    claim: str,
    update: bool,
    false_accept_rate: float | None,
    threshold: float | None,
    as_json: bool,
    data: Data,
) -> None:
    """Accept or reject the claim that this gaze is an enrolled person's.

    All the recordings form one probe. The exit status is 0 on accept, 3 on reject, and 4 on too
    little evidence. With --update, gaze that passes a much stricter test than the gallery's own
    rate joins the template, so that it follows the person over the years.
    """
    gallery = open_gallery(path, false_accept_rate, threshold)
    name, recordings = enrolled_name(gallery, claim), data.read("one").recordings
    (result,) = _decisions(gallery, probes_by_label(recordings), name, threshold)
    result["claim"] = result.pop("observer")
    if result["answer"] == TOO_LITTLE:
        text = f"Not enough evidence. {_shortfall(result)}"
    elif result["answer"] == "accept":
        text = f"Accept: this is {name}. {_grounds(result)}"
    else:
        text = f"Reject: this is not shown to be {name}. {_grounds(result)}"
    if update and result["answer"] == "accept":
        outcome, words = update_gallery(path, recordings, name, source_of(data.paths))
        result, text = result | outcome, f"{text}\n{words}"
    elif update:
        result["added"] = False
    report(as_json, result, text)
    exit_for(result["answer"])


@main.command()
@existing_gallery
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=5,
    help="How many candidates to show.",
)
@click.option("--together", is_flag=True, help="Take all the files as one person's probe.")
@rate_option
@_threshold_option
@json_option
@file_options
def match(
    path: Path,
    top: int,
    together: bool,
    false_accept_rate: float | None,
    threshold: float | None,
    as_json: bool,
    data: Data,
) -> None:
    """Search a gallery for the person whose gaze this is, or answer "none of these".

    Each observer in the data is one probe, and so is each file that names none.
    """
    gallery = open_gallery(path, false_accept_rate, threshold)
    recordings = data.read("one" if together else "any").recordings
    labels = ["probe"] * len(recordings) if together else recordings.metadata["observer"].tolist()
    probes = probes_by_label(recordings, labels)
    decisions, ranks = _decisions(gallery, probes, None, threshold), gallery.rank(probes, top)
    results = []
    for number, (label, result) in enumerate(zip(dict.fromkeys(labels), decisions, strict=True)):
        if result["answer"] != "match":
            result["observer"] = None
        candidates = [] if result["saccades_needed"] else ranks.loc[number].to_dict("records")
        results.append({"probe": label, **result, "candidates": candidates})
    report(as_json, {"probes": results}, "\n".join(map(_search_text, results)))


def _decisions(
    gallery: "sg.Gallery", probes: "sg.Trials", claim: Any, threshold: float | None
) -> list[dict[str, Any]]:
    results = gallery.decide(probes, claim, threshold=threshold).to_dict("records")
    for result, duration_ms in zip(results, probes.durations_ms, strict=True):
        needed, found = result["saccades_needed"], result["saccades"]
        pace_known = found and math.isfinite(duration_ms)
        result["seconds_needed"] = (
            math.ceil(needed * duration_ms / found / 1000) if pace_known else None
        )
        result["false_accept_rate"] = gallery.false_accept_rate if threshold is None else None
    return results


def _shortfall(result: dict[str, Any]) -> str:
    seconds = result["seconds_needed"]
    return (
        f"The probe has {counted(result['saccades'], 'saccade')} and needs "
        f"{result['saccades_needed']} more"
        + (f", which is about {seconds} s at its pace." if seconds else ".")
    )


def _grounds(result: dict[str, Any]) -> str:
    if result["reason"] in _REASONS:
        return _REASONS[result["reason"]]
    rate, ratio = result["false_accept_rate"], result["log_likelihood_ratio"]
    which = "your threshold" if rate is None else f"the threshold for {100 * rate:g}% false accepts"
    text = (
        f"The score is {result['score']:.2f} from {counted(result['saccades'], 'saccade')}; "
        f"{which} is {result['threshold']:.2f}."
    )
    if not math.isfinite(ratio):
        return text
    times, side = float(f"{math.exp(abs(ratio)):.2g}"), "for" if ratio > 0 else "against"
    return f"{text} The evidence is {times:,g} to 1 {side} (log likelihood ratio {ratio:.1f})."


def _search_text(result: dict[str, Any]) -> str:
    if result["answer"] == TOO_LITTLE:
        return f"{result['probe']}: not enough evidence. {_shortfall(result)}"
    answer = f"matches {result['observer']}" if result["answer"] == "match" else result["answer"]
    lines = [
        f"  {place}. {candidate['score']:6.2f}  {candidate['observer']}"
        for place, candidate in enumerate(result["candidates"], 1)
    ]
    return "\n".join([f"{result['probe']}: {answer}. {_grounds(result)}", *lines])
