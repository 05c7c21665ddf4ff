"""The ``skgaze`` command. Each command imports the library when it runs, so help is instant."""

import click

from .. import __version__
from ._benchmark import benchmark
from ._events import events
from ._failures import Commands
from ._identify import identify
from ._inspect import inspect
from ._people import enrol, list_people, remove
from ._plugins import plugins
from ._probes import match, verify
from ._protect import protect
from ._study import study


@click.group(
    cls=Commands,
    commands=[
        benchmark,
        enrol,
        events,
        identify,
        inspect,
        list_people,
        match,
        plugins,
        protect,
        remove,
        study,
        verify,
    ],
)
@click.version_option(__version__)
def main() -> None:
    """Tell people apart by how their eyes move."""
