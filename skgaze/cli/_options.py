"""The options that commands share, and the recordings that they describe."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, Literal

import click

import skgaze as sg

from .._files import user_path
from .._text import listing
from .._warnings import silenced


class UserPath(click.Path):
    """A `Path`, which may begin with ``~`` where no shell expands it, as in ``--output=~/a``."""

    def __init__(self, **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return super().convert(user_path(value), param, ctx)


class _Size(click.ParamType):
    name = "size"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[float, float]:
        try:
            width, height = map(float, str(value).lower().replace("\u00d7", "x").split("x"))
        except ValueError:
            self.fail(f"{value!r} is not a width and a height, as in 1280x720.", param, ctx)
        return width, height


POSITIVE = click.FloatRange(min=0, min_open=True)

path_option = partial(click.option, type=UserPath())
json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
detector_option = click.option(
    "--detector", metavar="NAME", default="adaptive", help="How saccades are told from fixations."
)


def choice(*names: str) -> click.Choice[str]:
    """Take one of these names, in any letter case."""
    return click.Choice(names, case_sensitive=False)


_COLUMNS = {
    "x": "horizontal positions",
    "y": "vertical positions",
    "time": "timestamps",
    "observer": "observers, or an EyeLink TRIAL_VAR",
    "stimulus": "stimuli, or an EyeLink TRIAL_VAR",
    "session": "sessions, or an EyeLink TRIAL_VAR",
    "label": "event labels",
}
_READ_OPTIONS: dict[str, dict[str, Any]] = {
    **{
        role: {"metavar": "COLUMN", "help": f"Column of {content}."}
        for role, content in _COLUMNS.items()
    },
    "metadata": {
        "metavar": "COLUMN",
        "multiple": True,
        "help": "Further column that tells recordings apart. May be repeated.",
    },
    "pattern": {"help": "What the paths say, as in '{observer}/{session}/{stimulus}.asc'."},
    "stimulus_message": {
        "metavar": "REGEX",
        "help": "Tracker's message whose first group names the stimulus.",
    },
    "eye": {
        "type": choice("auto", "left", "right"),
        "help": "By default the combined gaze, or else the eye with less loss.",
    },
    "unit": {
        "type": choice("px", "deg", "normalized", "rad"),
        "help": "Unit of positions in files that state none.  [default: px]",
    },
    "window_unit": {
        "type": choice("pix", "deg", "norm", "height", "cm"),
        "help": "Unit of the PsychoPy window, for files that do not state it.",
    },
    "time_unit": {
        "type": choice("s", "ms", "us", "ns", "ticks"),
        "help": "Unit of timestamps.  [default: the file's, or ms]",
    },
    "rate": {"type": POSITIVE, "metavar": "HZ", "help": "Sampling rate, from 0.5 to 20,000."},
    "screen": {"type": _Size(), "metavar": "WxH", "help": "Screen resolution in pixels."},
    "origin": {
        "type": choice("corner", "center"),
        "help": "Where pixel (0, 0) of --screen lies.  [default: corner]",
    },
    "screen_mm": {"type": _Size(), "metavar": "WxH", "help": "Screen size in millimetres."},
    "distance_mm": {"type": POSITIVE, "metavar": "MM", "help": "Viewing distance."},
    "min_confidence": {
        "type": click.FloatRange(0, 1),
        "metavar": "SHARE",
        "help": "Samples of a lower confidence are lost.  [default: 0.6]",
    },
    "format": {"metavar": "NAME", "help": "Reader, in place of the choice by content."},
    "encoding": {"metavar": "NAME", "help": "Encoding of text files.  [default: utf-8/16]"},
    "decimal": {"type": click.Choice([".", ","]), "help": "Decimal mark, if ambiguous."},
    "store": {
        "type": UserPath(file_okay=False),
        "metavar": "DIR",
        "help": "Convert the files into this folder once, and keep the samples on disk.",
    },
    "max_size_mb": {
        "type": POSITIVE,
        "metavar": "MB",
        "help": "Largest unpacked size of an archive or compressed file.  [default: 2000]",
    },
}


@dataclass(frozen=True)
class Data:
    """What a command is to read: the paths, the keywords of `skgaze.read`, and ``--where``."""

    paths: tuple[Path, ...]
    keywords: dict[str, Any]
    where: str | None = None

    def read(
        self,
        observers: Literal["named", "any", "one"] = "named",
        *,
        apart: bool = False,
        simulate: Callable[[], "sg.Recordings"] | None = None,
    ) -> "sg.readers.Outcome":
        """Read the paths, or simulate observers if there are none, and apply ``--where``.

        `observers` says what the files hold: people who should be ``"named"``, the gaze of
        ``"any"`` people, named or not, or that of ``"one"`` person. With `apart`, files that
        cannot be joined give several sets.
        """
        if self.paths:
            with nullcontext() if observers == "named" else silenced("unnamed_observers"):
                outcome = sg.readers.read_files(self.paths, self.keywords, apart=apart)
        elif self.keywords:
            raise click.UsageError("The options that describe files need a PATH.")
        else:
            simulated = simulate() if simulate else sg.datasets.simulate_observers(random_state=0)
            outcome = sg.readers.Outcome([simulated], formats={}, messages=[], guessed=[])
        outcome = replace(outcome, sets=_selected(outcome.sets, self.where))
        if observers == "one":
            _refuse_several_people(outcome)
        return outcome


def data_options(command: Callable[..., None], required: bool = False) -> Callable[..., None]:
    """Add ``[PATH ...]`` and the options for reading. The command gets them all as ``data``."""

    @wraps(command)
    def with_data(paths: tuple[Path, ...], where: str | None, **options: Any) -> None:
        given = {name: options.pop(name) for name in _READ_OPTIONS}
        given = {name: value for name, value in given.items() if value not in (None, ())}
        if "rate" in given:
            given["sampling_rate"] = given.pop("rate")
        if "screen" in given:
            width, height = given["screen"]
            given["screen"] = sg.Screen(width, height, origin=given.pop("origin", "corner"))
        elif "origin" in given:
            raise click.UsageError("--origin needs --screen.")
        command(data=Data(paths, given, where), **options)

    click.option("--where", metavar="QUERY", help="Subset, as in \"observer != 'SSK'\".")(with_data)
    for name, settings in reversed(_READ_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", **settings)(with_data)
    metavar = "PATH ..." if required else "[PATH ...]"
    paths = click.argument("paths", nargs=-1, type=UserPath(), metavar=metavar, required=required)
    return paths(with_data)


file_options = partial(data_options, required=True)


def _selected(sets: list["sg.Recordings"], where: str | None) -> list["sg.Recordings"]:
    """Apply a query, which may leave out whole sets as long as one is left."""
    chosen, refusals = [], []
    for recordings in sets:
        try:
            chosen.append(sg.readers.subset(recordings, where))
        except ValueError as error:
            refusals.append(error)
    if not chosen:
        raise refusals[0]
    return chosen


def _refuse_several_people(outcome: "sg.readers.Outcome") -> None:
    observers = outcome.recordings.metadata["observer"].unique()
    named = [name for name in observers if name not in outcome.guessed]
    if len(named) > 1:
        raise ValueError(
            f"This takes the gaze of one person, but the data names {listing(named)}. Choose "
            f'one, as with --where "observer == {str(named[0])!r}".'
        )
