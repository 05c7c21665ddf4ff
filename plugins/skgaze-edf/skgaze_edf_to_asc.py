"""Write the gaze, blocks, messages and events of an EDF file as edf2asc does: ``EDF ASC``.

``eyelinkio.read_edf`` replaces the tracker's clock by a count of samples, which hides the pauses
between blocks. This script therefore calls eyelinkio's bindings of the vendor's library itself.
"""

import ctypes
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eyelinkio.edf import _edf2py as library

_END, _MESSAGE, _BLOCK, _SAMPLE = 0, 24, 30, 200
_EVENTS = {4: "EBLINK", 6: "ESACC", 8: "EFIX"}
_EYES = {1: (0,), 2: (1,), 3: (0, 1)}
_CHECK_AND_REPAIR = 2
_MISSING = 1e8


def asc_lines(file: Any) -> Iterator[str]:
    """Give a line for each item of an open file that skgaze has a use for."""
    eyes: tuple[int, ...] = ()
    while (kind := library.edf_get_next_data(file)) != _END:
        if kind not in (_SAMPLE, _MESSAGE, _BLOCK, *_EVENTS):
            continue
        item = library.edf_get_float_data(file).contents
        if kind == _SAMPLE:
            sample = item.fs
            gaze = "\t".join(_gaze(sample.gx[eye], sample.gy[eye]) for eye in eyes)
            yield f"{sample.time}\t{gaze}"
        elif kind == _MESSAGE:
            yield f"MSG\t{item.fe.sttime} {_text(item.fe.message)}"
        elif kind in _EVENTS:
            yield f"{_EVENTS[kind]} {'LR'[item.fe.eye]} {item.fe.sttime}\t{item.fe.entime}"
        elif item.rec.state:
            eyes = _EYES[item.rec.eye]
            names = "\t".join(("LEFT", "RIGHT")[eye] for eye in eyes)
            yield f"START\t{item.rec.time}\t{names}"
            yield f"SAMPLES\tGAZE\t{names}\tRATE\t{item.rec.sample_rate}"
        else:
            yield f"END\t{item.rec.time}"


def _gaze(x: float, y: float) -> str:
    """Write one eye's position, and a stand-in for its pupil."""
    return f"{x:.1f}\t{y:.1f}\t0.0" if abs(x) < _MISSING > abs(y) else ".\t.\t0.0"


def _text(message: Any) -> str:
    start = ctypes.addressof(message.contents) + library.LSTRING.c.offset
    text = ctypes.string_at(start, message.contents.len).partition(b"\0")[0]
    return " ".join(text.decode(errors="backslashreplace").splitlines())


def main(edf: str, asc: str) -> None:
    """Convert one file."""
    error = ctypes.c_int(0)
    file = library.edf_open_file(edf.encode(), _CHECK_AND_REPAIR, 1, 1, ctypes.byref(error))
    if not file or error.value:
        sys.exit(f"it is truncated or damaged, with error {error.value}")
    with Path(asc).open("w", encoding="utf-8") as text:
        text.writelines(f"{line}\n" for line in asc_lines(file))


if __name__ == "__main__":
    main(*sys.argv[1:])
