"""The group of all commands, and how one ends when something goes wrong."""

import atexit
import errno
import gc
import io
import re
import signal
import sys
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import click

from .. import __version__

# The library's messages name a parameter as ``unit=``, ``unit='px'``, ``overwrite=True`` or
# ``screen=Screen(...)``.
_PARAMETER = re.compile(
    r"""
    (?<!\w) (?P<quote>['"]) .*? (?P=quote)  # The user's text, which is passed over.
    | (?<![^\s(]) (?P<name>\w+) =
      ( (?P<value>'[^']*'|"[^"]*") | True\b | [\w.]+\([^()]*\) | (?=[\s.,;:)]|$) )
    """,
    re.VERBOSE,
)
# The parameters whose option is not simply their name with hyphens.
_RENAMED = {
    "n_blocks": "--folds",
    "n_stimuli": "--stimuli",
    "sampling_rate": "--rate",
    "width_mm": "--screen-mm",
    "height_mm": "--screen-mm",
}

_OUT_OF_MEMORY = (
    "There is not enough memory. Pass --store DIR to keep the samples on disk. If you did, split "
    "the largest files, run fewer jobs at once, or select less data with --where."
)
# pandas' parser, a worker that the system ended, a library that cannot load, a new thread.
_SIGNS_OF_NO_MEMORY = (
    "C error: out of memory",
    "{SIGKILL(-9)}",
    "failed to map segment",
    "can't start new thread",
)


def _with_options(message: str, command: click.Command | None) -> str:
    """Put the command's options in place of the parameters that they stand for."""
    options = {flag for parameter in getattr(command, "params", ()) for flag in parameter.opts}

    def as_option(match: re.Match[str]) -> str:
        name = match["name"] or ""
        option = _RENAMED.get(name, f"--{name.replace('_', '-')}")
        return f"{option} {match['value'] or ''}".strip() if option in options else match[0]

    # Two parameters may share an option.
    return re.sub(r"(--[\w-]+)(,| and) \1(?![\w-])", r"\1", _PARAMETER.sub(as_option, message))


def _is_out_of_memory(error: BaseException | None) -> bool:
    if error is None or isinstance(error, click.ClickException):
        return False
    return (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY)
        or _is_out_of_memory(error.__cause__)
    )


class Commands(click.Group):
    """Shows bad input as one line, and warnings as notes, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        # A pipe on Windows cannot spell every name, which is no reason to fail.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        # Let kill, or a job's time limit, unwind the stack, so that workers and drafts go too.
        with suppress(ValueError):  # Only the main thread has signals.
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, earlier))

        def for_command(message: str) -> str:
            return _with_options(message, self.commands.get(ctx.invoked_subcommand or ""))

        show_once = cache(lambda text: click.echo(f"Note: {for_command(text)}", err=True))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: show_once(str(message))
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except Exception as error:
                if _is_out_of_memory(error):
                    raise click.ClickException(_OUT_OF_MEMORY) from None
                if isinstance(error, ValueError | OSError | ImportError):
                    words = re.sub(r"^\[Errno \d+\] ", "", str(error))
                    raise click.ClickException(for_command(words)) from error
                raise


@click.group(cls=Commands, context_settings={"show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Tell people apart by how their eyes move."""
    # Imports and compiling make many objects and little garbage, so collecting is seldom worth it.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
