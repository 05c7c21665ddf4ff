"""How a command ends when something goes wrong."""

import errno
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

# The library's errors name Python arguments.
_OPTIONS = {
    "n_blocks": "--folds",
    "n_stimuli": "--stimuli",
    "screen=": "--screen, with --screen-mm and --distance-mm",
    "Screen": "--screen, with --screen-mm and --distance-mm",
    "unit=": "--unit",
    "label=": "--label",
    "session=": "--session",
    "time=": "--time",
    "time_unit": "--time-unit",
    "sampling_rate=": "--rate",
    "make_windows": "identify --disjoint window",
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


def _with_options(message: str) -> str:
    options = dict.fromkeys(option for name, option in _OPTIONS.items() if name in message)
    return f"{message} On the command line, see {'; '.join(options)}." if options else message


def _in_words(error: Exception) -> str:
    """Leave out the number that Python puts before an error of the system."""
    if not isinstance(error, OSError) or error.errno is None:
        return str(error)
    return str(error).removeprefix(f"[Errno {error.errno}] ")


def _is_out_of_memory(error: BaseException | None) -> bool:
    if error is None or isinstance(error, click.ClickException):
        return False
    return (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY)
        or _is_out_of_memory(error.__cause__)
    )


@contextmanager
def _tidying_up_if_terminated() -> Iterator[None]:
    """Let ``kill`` or a job's time limit unwind the stack, so that workers and drafts go too."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, earlier)
        yield


class Commands(click.Group):
    """Shows bad input as one line, and warnings as notes, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        seen: set[str] = set()

        def show(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in seen:
                seen.add(str(message))
                click.echo(f"Note: {message}", err=True)

        with warnings.catch_warnings(), _tidying_up_if_terminated():
            warnings.showwarning = show
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except Exception as error:
                if _is_out_of_memory(error):
                    raise click.ClickException(_OUT_OF_MEMORY) from None
                if isinstance(error, ValueError | OSError | ImportError):
                    raise click.ClickException(_with_options(_in_words(error))) from error
                raise
