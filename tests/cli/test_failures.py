import errno
import os
import signal
import warnings

import click
import numpy as np
import pytest
from click.testing import CliRunner

from skgaze.cli._main import Commands


def run(callback):
    return CliRunner().invoke(Commands(commands=[click.Command("job", callback=callback)]), ["job"])


def allocate():
    np.empty(2**58, np.uint8)


def allocate_while_reading():
    try:
        allocate()
    except MemoryError as error:
        raise ValueError("a.csv: It cannot be read.") from error


def map_a_file():
    raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))


@pytest.mark.parametrize("job", [allocate, allocate_while_reading, map_a_file])
def test_running_out_of_memory_is_one_line_that_names_the_store(job):
    result = run(job)
    assert result.exit_code == 1
    assert len(result.output.splitlines()) == 1
    assert "not enough memory. Pass --store DIR" in result.output


def test_a_fault_of_the_program_is_not_hidden():
    assert isinstance(run(lambda: 1 / 0).exception, ZeroDivisionError)


def test_a_commands_own_exit_status_passes_through():
    assert run(lambda: click.get_current_context().exit(3)).exit_code == 3


def test_a_terminated_command_tidies_up():
    done, before = [], signal.getsignal(signal.SIGTERM)

    def job():
        try:
            signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
        finally:
            done.append("tidied")

    assert (run(job).exit_code, done) == (143, ["tidied"])
    assert signal.getsignal(signal.SIGTERM) is before


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set time_unit=, or sampling_rate=.", "Set --time-unit, or --rate."),
        ("The file's unit: set time_unit='ms'.", "The file's unit: set --time-unit 'ms'."),
        ("Pass screen=sg.Screen(w, h).", "Pass --screen."),
        ("Pass overwrite=True.", "Pass --overwrite."),
        ("Give its width_mm=, height_mm= and k=.", "Give its --screen-mm and k=."),
        ("Bad 'a and time_unit= 3' in d/time_unit=.", "Bad 'a and time_unit= 3' in d/time_unit=."),
    ],
)
def test_errors_and_notes_name_the_commands_own_options(message, shown):
    def job(**_):
        warnings.warn(message, stacklevel=1)
        raise ValueError(message)

    flags = ("--time-unit", "--rate", "--overwrite", "--screen", "--screen-mm")
    command = click.Command("job", callback=job, params=[click.Option([flag]) for flag in flags])
    output = CliRunner().invoke(Commands(commands=[command]), ["job"]).output
    assert output.splitlines() == [f"Note: {shown}", f"Error: {shown}"]


def test_a_name_that_the_output_cannot_spell_is_escaped():
    command = click.Command("job", callback=lambda: click.echo("\u0141ukasz"))
    result = CliRunner(charset="cp1252").invoke(Commands(commands=[command]), ["job"])
    assert (result.exit_code, result.output) == (0, "\\u0141ukasz\n")
