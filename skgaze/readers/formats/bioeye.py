"""The development and evaluation sets of the BioEye 2015 competition (Komogortsev and Rigas)."""

import re
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from .._samples import Samples
from .._source import Source
from ..tables import Table, TableReader

_RATE = 250.0
_FOLDER = re.compile(r"(?P<stimulus>RAN|TEX)(_(?P<set>\w+))?", re.IGNORECASE)


class BioEyeReader(TableReader):
    """``RAN_30min_dv/ID_003_2.txt`` is observer 003 in session 2, following a jumping dot.

    A probe of the evaluation sets, such as ``ID_xxx_17.txt``, names no observer and no session.
    """

    numbers: ClassVar = {"time": "sample", "x": "x degree", "y": "y degree"}
    text: ClassVar = {"valid": "validity"}
    required = ("time", "x", "y", "valid")
    unit = "deg"
    time_unit = "ms"
    file_name = r"ID_(?P<observer>\d+)_(?P<session>\d+)\."
    companions = ("Copyright.txt",)

    def _table(self, source: Source) -> Table:
        table = super()._table(source)
        # The header has tabs, and the rows are aligned with spaces.
        return replace(table, separator=" ") if table.separator == "\t" else table

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Turn the samples' numbers into time, and take the task from the folder."""
        source = table.source
        frame["time"] = frame["time"] * 1000 / (source.options.sampling_rate or _RATE)
        if folder := _FOLDER.fullmatch(source.folder.name):
            named = {role: name for role, name in folder.groupdict().items() if name}
            frame = frame.assign(**named | dict(frame.items()))
        return super().interpret(frame, table, units)
