"""``skgaze watch``."""

import io
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from time import monotonic
from typing import Any

import click

import skgaze as sg

from .._text import counted, listing
from .._warnings import warn
from ._galleries import (
    enrolled_name,
    existing_gallery,
    exit_for,
    json_text,
    open_gallery,
    rate_option,
    update_gallery,
)
from ._main import main
from ._options import (
    Data,
    data_options,
)

_FOR_FILES_ONLY = ("format", "pattern", "store", "stimulus_message", "window_unit", "max_size_mb")
_TICK_S, _MOST_LINES, _LONGEST_LINE = 0.25, 2000, 10_000
_ROWS_IN_A_STEP = 10
_BAR_WIDTH = 24
_VERDICTS = {
    None: "Accept: this is {}.",
    "takeover": "Takeover: this is no longer {}.",
    "no match": "Reject: this is not shown to be {}.",
    "copy of the enrolment": "Reject: this is a copy of the gaze from which {} was enrolled.",
    "no safe threshold": "Reject: no threshold is known to keep strangers from passing as {}.",
    "not enough evidence": "Not enough evidence.",
}


@main.command()
@existing_gallery
@click.option("--claim", metavar="NAME", help="Whose gaze this is said to be.  [default: search]")
@click.option(
    "--time-limit",
    type=click.FloatRange(1, 3600),
    default=60,
    metavar="S",
    help="Reject after this much of the stream, or of waiting for it.",
)
@click.option("--continuous", is_flag=True, help="Go on after accepting, until a takeover.")
@click.option(
    "--false-alarms-per-hour",
    type=click.FloatRange(0, 100, min_open=True, max_open=True),
    metavar="N",
    help="How often a takeover may be reported in error. Implies --continuous.  [default: 1]",
)
@click.option(
    "--update",
    is_flag=True,
    help="Go on while the person stays, up to the time limit, and add gaze that matches very well.",
)
@rate_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines on a terminal too.")
@data_options
def watch(
    path: Path,
    claim: str | None,
    time_limit: float,
    continuous: bool,
    false_alarms_per_hour: float | None,
    update: bool,
    false_accept_rate: float | None,
    as_json: bool,
    data: Data,
) -> None:
    """Verify or name a person from a live stream, as soon as the evidence is there.

    It reads lines of time, x and y from standard input, or replays the files that it is given. The
    exit status is 0 on accept, 3 on reject or a takeover, and 4 on too little evidence.
    """
    gallery = open_gallery(path, false_accept_rate)
    name = None if claim is None else enrolled_name(gallery, claim)
    is_replay = data.paths not in ((), (Path("-"),))
    deadline = monotonic() + time_limit
    setup: dict[str, Any]
    if is_replay:
        recordings = data.read("one").recordings
        setup, pieces = {"unit": recordings.unit, "screen": recordings.screen}, _replay(recordings)
    else:
        setup, pieces = _standard_input(data, deadline)
    goes_on = continuous or false_alarms_per_hour is not None
    alarms = false_alarms_per_hour or (1 if goes_on or update else None)
    verifier = gallery.live(name, **setup, time_limit_s=time_limit, false_alarms_per_hour=alarms)
    show = _show_json if as_json or not sys.stdout.isatty() else _show_bar
    status, gaze = _follow(verifier, pieces, show, deadline, math.inf if goes_on else time_limit)

    said = ""
    # Whole files show a copy that their first seconds may not.
    if is_replay and status["answer"] == "accept" and verifier.is_enrolment(recordings):
        status |= {"answer": "reject", "reason": "copy of the enrolment"}
    if update and status["answer"] == "accept":
        result, said = update_gallery(path, gaze, verifier.observer, "live")
        status["update"] = result
    show(status, last=True)
    if said and show is _show_bar:
        click.echo(said)
    if verifier.n_ignored:
        left_out = counted(verifier.n_ignored, "sample")
        warn("left_out_of_stream", f"Left out {left_out} with no time, or that came before.")
    if status["answer"] != "accept":
        exit_for(status["reason"])


def _follow(
    verifier: "sg.LiveVerifier", pieces: Iterator[Any], show: Any, deadline: float, enough_s: float
) -> tuple[dict[str, Any], Any]:
    """Feed the verifier until it has answered. Give its status, and the accepted gaze.

    After an acceptance, `enough_s` of gaze will do, or all that came before the person left.
    """
    shown, accepted, ends = None, None, enough_s < math.inf
    for piece in pieces:
        verifier.update(piece)
        if ends and accepted and verifier.answer == "wait":
            return accepted
        is_stalled, is_news = not len(piece), (verifier.seconds, verifier.answer) != shown
        if is_news and verifier.answer == "accept":
            accepted = verifier.status(), verifier.gaze if ends else None
        if accepted:
            is_done = verifier.seconds >= enough_s or (is_stalled and ends)
        else:  # The verifier's own clock leaves out the wait for the first lines.
            is_done = is_stalled and monotonic() > deadline
        if is_done or verifier.is_over:
            break
        if is_news and verifier.seconds:
            shown = verifier.seconds, verifier.answer
            show(verifier.status(), last=False)
    verifier.finish()
    return verifier.status(), verifier.gaze


def _replay(recordings: "sg.Recordings") -> Iterator[Any]:
    for row in range(len(recordings)):
        if math.isnan(recordings.sampling_rates[row]):
            raise ValueError("The files have no timestamps. Give them with --time or --rate.")
        yield from _in_steps(sg.readers.as_rows(recordings[row : row + 1].load()))


def _in_steps(rows: Any) -> Iterator[Any]:
    """Cut rows so finely that every status is shown. No rows make one empty step."""
    return (rows[at : at + _ROWS_IN_A_STEP] for at in range(0, len(rows) or 1, _ROWS_IN_A_STEP))


def _standard_input(data: Data, deadline: float) -> tuple[dict[str, Any], Any]:
    """Wait for the first samples, since their header may state the units. Give those, and all."""
    given = data.keywords
    if unfit := [f"--{name.replace('_', '-')}" for name in _FOR_FILES_ONLY if name in given]:
        raise click.UsageError(f"{listing(unfit)} cannot apply to standard input. Give a PATH.")
    reader = sg.readers.LineReader(sg.readers.ReadOptions(**given), data.where)
    batches = (reader.read(lines, last=last) for lines, last in _lines(reader.options.encoding))
    first: Any = next((rows for rows in batches if len(rows) or monotonic() > deadline), [])
    if data.where and not len(first):
        raise ValueError(f"No line of standard input satisfies {data.where!r}.")
    setup = {name: getattr(reader.options, name) for name in ("unit", "screen", "time_unit")}
    if not len(first):
        setup["unit"] = "deg"  # There is no position that would need a screen.
    return setup, chain.from_iterable(map(_in_steps, chain([first], batches)))


def _lines(encoding: str) -> Iterator[tuple[list[str], bool]]:
    """Give the lines that came in each tick, if any, and whether they are the last."""
    arrived: Queue[str] = Queue(_MOST_LINES)
    # A thread that waits in a buffered stream would keep Python from exiting.
    unbuffered: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    text = io.TextIOWrapper(unbuffered, encoding, "replace")

    def pass_on() -> None:
        with suppress(OSError, ValueError):
            while line := text.readline(_LONGEST_LINE):
                arrived.put(line)
        arrived.put("")

    Thread(target=pass_on, daemon=True).start()
    while True:
        lines: list[str] = []
        tick_ends = monotonic() + _TICK_S
        with suppress(Empty):
            while len(lines) < _MOST_LINES and (left := tick_ends - monotonic()) > 0:
                if not (line := arrived.get(timeout=left)):
                    yield lines, True
                    return
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"A line has over {_LONGEST_LINE:,} characters.")
                lines += [line] if line.endswith("\n") else []  # The last may be cut short.
        yield lines, False


def _show_json(status: dict[str, Any], last: bool) -> None:
    click.echo(json_text(status | {"final": last}))


def _show_bar(status: dict[str, Any], last: bool) -> None:
    watching = status["answer"] == "accept" or status["reason"] == "takeover"
    if math.isnan(status["score"]):
        share, grounds = 0, status["reason"] or "no evidence yet"
    elif watching and math.isnan(status["threshold"]):
        share, grounds = status["suspicion"], "signs of a takeover"
    else:
        share = status["score"] / max(status["threshold"], 0.1)
        grounds = f"score {status['score']:.1f} of {status['threshold']:.1f}"
    bar = ("#" * round(_BAR_WIDTH * min(max(share, 0), 1))).ljust(_BAR_WIDTH, ".")
    click.echo(f"\r{status['seconds']:6.1f} s [{bar}] {status['answer']}: {grounds}\033[K", nl=last)
    if last:
        name = "anyone enrolled" if status["observer"] is None else status["observer"]
        click.echo(_VERDICTS[status["reason"]].format(name))
