"""A reader of EyeLink's binary EDF files for skgaze."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import skgaze as sg

_CONVERTER = Path(__file__).with_name("skgaze_edf_to_asc.py")


class EdfReader:
    """Convert an EDF file to ASC text, and read that as skgaze reads any other."""

    def recognizes(self, source: Any) -> bool:
        """Look for the signature, which the EEG format of the same name lacks."""
        return source.head.startswith(b"SR_RESEARCH")

    def read(self, source: Any) -> Any:
        """Give the samples, with their blocks, trials and events."""
        from skgaze.plugins import resolve
        from skgaze.readers import Source  # Slow to import, and plugins load at start-up.

        with tempfile.TemporaryDirectory() as folder:
            with source.open() as packed, Path(folder, "gaze.edf").open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            _convert(folder)
            options = replace(source.options, encoding="utf-8")
            text = Source(Path(folder, "gaze.asc"), options, notes=source.notes)
            return resolve("reader", "eyelink").read(text)


def _convert(folder: str) -> None:
    """Use another process: the vendor's library prints to stdout, and may crash on damage."""
    done = subprocess.run(
        [sys.executable, "-P", _CONVERTER, "gaze.edf", "gaze.asc"],
        cwd=folder,  # The library takes only ASCII paths.
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        *_, cause = [f"exit status {done.returncode}", *done.stderr.strip().splitlines()]
        raise ValueError(f"SR Research's library cannot read it ({cause}).")


@sg.hookimpl
def skgaze_readers() -> dict[str, object]:
    """Name the reader."""
    return {"edf": EdfReader()}
