"""The ``skgaze`` command. Each command imports the library when it runs, so help is instant."""

import warnings
from typing import Any

import click

from .. import __version__
from ._identify import identify
from ._inspect import inspect
from ._plugins import plugins
from ._study import study

# The library's errors name Python arguments.
_OPTIONS = {
    "n_blocks": "--folds",
    "n_stimuli": "--stimuli",
    "screen=": "--screen, with --screen-mm and --distance-mm",
    "Screen": "--screen, with --screen-mm and --distance-mm",
    "label=": "--label",
    "session=": "--session",
    "time=": "--time",
    "time_unit": "--time-unit",
    "sampling_rate=": "--rate",
    "make_windows": "identify --disjoint window",
}


def _with_options(message: str) -> str:
    options = dict.fromkeys(option for name, option in _OPTIONS.items() if name in message)
    return f"{message} On the command line, see {'; '.join(options)}." if options else message


class _Commands(click.Group):
    """Shows bad input as one line, and warnings as notes, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        seen: set[str] = set()

        def show(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in seen:
                seen.add(str(message))
                click.echo(f"Note: {message}", err=True)

        with warnings.catch_warnings():
            warnings.showwarning = show
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (ValueError, OSError, ImportError) as error:
                raise click.ClickException(_with_options(str(error))) from error


@click.group(cls=_Commands, commands=[identify, inspect, plugins, study])
@click.version_option(__version__)
def main() -> None:
    """Tell people apart by how their eyes move."""
