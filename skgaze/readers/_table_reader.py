"""The path that all table formats share."""

import re
from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._text import listing
from .._warnings import warn
from ..containers import TIME_UNITS, UNITS
from ._cells import as_flags, fill_in, lowered
from ._gaze import FLAGS, LABELS, SIDES, XS, YS
from ._samples import ORDER_NOTE, Samples
from ._source import Source
from ._table import Table, candidate_tables, only_rows, plain_name

_POSITION_UNITS = (*UNITS, "rad")
_UNITS = {
    "s": "s|secs?|seconds",
    "ms": "ms|msecs?|milliseconds",
    "us": "us|microseconds",
    "ns": "ns",
    "ticks": "ticks|100_?ns",
    "px": "px|pix|pixels?",
    "deg": "deg|degrees?|dva",
    "normalized": "norm|normali[sz]ed",
    "rad": "rad|radians?",
}
# Patterns for the unit that may end a column's name.
TIME_UNIT, POSITION_UNIT = (
    f"( (?P<unit>{'|'.join(map(_UNITS.__getitem__, units))}))?"
    for units in (TIME_UNITS, _POSITION_UNITS)
)
_NAME = "( (id|name|number|nr|no))?"
# The columns that say who looked at what, in tables that people make themselves.
USUAL_NAMES: dict[str, str | tuple[str, ...]] = {
    "observer": (
        "observer",
        f"(observer|participant|subject|subj|sub|person){_NAME}|recording session label",
    ),
    "stimulus": ("stimulus", f"(stimulus|stim){_NAME}", f"(image|picture|video|item){_NAME}"),
    "session": ("session", f"(session|ses){_NAME}"),
}


def gaze_columns(*patterns: str) -> dict[str, tuple[str, ...]]:
    """Declare the roles ``x`` and ``y`` by patterns with the field ``{axis}``."""
    return {axis: tuple(pattern.format(axis=axis) for pattern in patterns) for axis in "xy"}


def eye_columns(pattern: str, axes: str = "xy") -> dict[str, str]:
    """Declare ``left_x`` and the like by a pattern with the fields ``{side}`` and ``{axis}``."""
    return {
        f"{side}_{axis}": pattern.format(side=side, axis=axis) for side in SIDES for axis in axes
    }


def unit_named(word: str | None) -> str | None:
    """Give our name for a unit of time or position, or None if it is unknown."""
    spelled = (word or "").lower()
    return next((unit for unit, names in _UNITS.items() if re.fullmatch(names, spelled)), None)


class Column(NamedTuple):
    """Where a column is, and the unit that its name states."""

    position: int
    unit: str | None


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", "_?"))


def matching(table: Table, patterns: str | tuple[str, ...]) -> list[Column]:
    """Give the columns that match the first pattern which matches any."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = map(_expression(pattern).fullmatch, table.names)
        found = [
            Column(position, unit_named(match.groupdict().get("unit")))
            for position, match in enumerate(matches)
            if match
        ]
        if found:
            return found
    return []


def columns_named(table: Table, name: str) -> list[Column]:
    """Give the columns of this name, or else of this name in another case or spacing."""
    positions = [position for position, cell in enumerate(table.header) if cell == name] or [
        position for position, cell in enumerate(table.names) if cell == plain_name(name)
    ]
    last_word = plain_name(name).replace("100_ns", "100ns").rpartition("_")[2]
    return [Column(position, unit_named(last_word)) for position in positions]


def has_gaze(frame: pd.DataFrame) -> pd.Series:
    """Mark the rows with a position, which are samples whatever else they say."""
    return frame.filter(XS).notna().any(axis=1)


def trials_as_stimuli(frame: pd.DataFrame) -> pd.DataFrame:
    """Let trial numbers stand in where no stimulus is named, and note that they may leak."""
    if "stimulus" in frame or "trial" not in frame:
        return frame
    warn("trial_order", ORDER_NOTE)
    return frame.rename(columns={"trial": "stimulus"})


def event_labels(fixating: ArrayLike, blinking: ArrayLike) -> pd.Categorical:
    """Label samples for a vendor that marks fixations and blinks, and leaves saccades between."""
    codes = np.where(blinking, 2, np.where(fixating, 0, 1))
    return pd.Categorical.from_codes(codes, ["fixation", "saccade", "blink"])


class TableReader:
    """A format that is one table. A subclass names the columns and says what they mean.

    `numbers` and `text` map each role to a regular expression for its column's plain name, or to
    several in order of preference. A space in one stands for any separator or none. A role is a
    column of `Samples`, or any name that `interpret` uses up. The other attributes are enough for
    most formats, and the rest extend `interpret`.

    Attributes
    ----------
    numbers, text : dict
        The columns of numbers and of text, by role.
    required : tuple of str
        The roles that a header must have. ``"x|left_x"`` asks for either.
    unit, time_unit : str or None
        The units, where the columns' names state none.
    sampling_rate : float or None
        The rate in Hz, if the format fixes it.
    valid_codes, lost_codes : tuple of str
        The codes of the roles ``valid``, ``left_valid`` and ``right_valid``, in lower case.
    sample_rows : dict
        A text role that tells the kind of a row, and its values in samples, in lower case.
    file_name : str or None
        A regular expression for the file's name, whose named groups become metadata.

    See Also
    --------
    skgaze.testing.check_reader : Checks a reader on a file of its format.
    """

    numbers: ClassVar[dict[str, str | tuple[str, ...]]]
    text: ClassVar[dict[str, str | tuple[str, ...]]] = {}
    required: ClassVar[tuple[str, ...]] = ("time", "x|left_x|right_x")
    unit: ClassVar[str | None] = None
    time_unit: ClassVar[str | None] = None
    sampling_rate: ClassVar[float | None] = None
    valid_codes: ClassVar[tuple[str, ...]] = ("1", "true", "valid", "yes")
    lost_codes: ClassVar[tuple[str, ...]] = ("0", "false", "invalid", "no")
    sample_rows: ClassVar[dict[str, tuple[str, ...]]] = {}
    file_name: ClassVar[str | None] = None
    # A column's plain name that tells the format from a tidy table with the same roles.
    _signature: ClassVar[str] = ".*"
    # Whether the unit holds for the format's gaze alone, so that others are the tidy reader's.
    _has_fixed_gaze: ClassVar[bool] = False
    # Our words for the vendor's labels, if those are to be put in lower case.
    _labels: ClassVar[dict[str, str | None] | None] = None

    def recognizes(self, source: Source) -> bool:
        """Tell whether some line near the top is this format's header.

        Parameters
        ----------
        source : Source
            The file.

        Returns
        -------
        bool
            Whether the header has all the `required` roles.
        """
        if self._has_fixed_gaze and source.options.x is not None:
            return False
        return any(map(self._is_header, candidate_tables(source)))

    def read(self, source: Source) -> Samples:
        """Load the known columns under their roles' names, and interpret them."""
        table = self._table(source)
        columns = self.locate(table)
        frame = self._load(table, {role: column.position for role, column in columns.items()})
        return self.interpret(frame, table, {role: unit for role, (_, unit) in columns.items()})

    def interpret(self, frame: pd.DataFrame, table: Table, units: dict[str, str | None]) -> Samples:
        """Turn the loaded columns into samples.

        Parameters
        ----------
        frame : DataFrame
            The columns, named by their roles.
        table : Table
            The table that they came from. Its ``source`` is the file.
        units : dict
            For each role, the unit that its column's name states, or None.

        Returns
        -------
        Samples
            The file's samples.
        """
        for role in self.sample_rows.keys() & set(frame):
            frame = only_rows(frame, lowered(frame.pop(role)).isin(self.sample_rows[role]))
        for role in set(FLAGS).intersection(self.numbers | self.text, frame):
            frame[role] = self._is_valid(frame[role])
        for role in frame.filter(LABELS) if self._labels else ():
            frame[role] = lowered(frame[role], self._labels)
        if self.file_name and (match := re.match(self.file_name, table.source.path.name, re.I)):
            fill_in(frame, **match.groupdict())
        stated = {*_POSITION_UNITS}.intersection(units.get(role) for role in XS + YS)
        if len(stated) > 1:
            raise ValueError(
                f"Its positions mix {listing(sorted(stated))}. Set x= and y= to one pair."
            )
        time_unit = units.get("time") if units.get("time") in TIME_UNITS else self.time_unit
        frame = trials_as_stimuli(frame)
        return Samples(frame, next(iter(stated), self.unit), time_unit, None, self.sampling_rate)

    def locate(self, table: Table) -> dict[str, Column]:
        """Find each role's column; the user's choice comes first.

        Parameters
        ----------
        table : Table
            The table, of which only the header has been read.

        Returns
        -------
        dict
            For each role that was found, its column's position and stated unit.
        """
        named = table.source.options.columns
        found = {role: columns_named(table, name) for role, name in named.items()}
        taken = {column.position for columns in found.values() for column in columns}
        for role, patterns in (self.numbers | self.text).items():
            replaced = "x" in named and role.endswith(("_x", "_y"))
            if role not in named and not replaced:
                matches = matching(table, patterns)
                if free := [column for column in matches if column.position not in taken]:
                    found[role] = free
        for role, columns in found.items():
            if not columns:
                raise ValueError(
                    f"It has no column {named[role]!r} for {role}. Its columns are "
                    f"{listing(table.header, 20)}."
                )
            if len(columns) > 1:
                names = listing(repr(table.header[column.position]) for column in columns)
                raise ValueError(
                    f"Several columns could be {role}: {names}. Set {role}= to one, or rename them."
                )
        return {role: columns[0] for role, columns in found.items()}

    def _is_valid(self, codes: pd.Series) -> pd.Series:
        """Read a column of validity, which holds numbers or text as it was declared."""
        is_text = isinstance(codes.dtype, pd.CategoricalDtype)
        return as_flags(codes, self.valid_codes, self.lost_codes) if is_text else codes != 0

    def _load(self, table: Table, positions: dict[str, int]) -> pd.DataFrame:
        return table.load(positions, self.numbers)

    def _columns(self, table: Table, role: str) -> list[Column]:
        return matching(table, (self.numbers | self.text).get(role, ()))

    def _is_header(self, table: Table) -> bool:
        return all(
            any(self._columns(table, role) for role in roles.split("|")) for roles in self.required
        ) and any(map(_expression(self._signature).fullmatch, table.names))

    def _table(self, source: Source) -> Table:
        tables = list(filter(self._is_header, candidate_tables(source)))
        if not tables:
            raise ValueError("No line near its top is a header of the chosen format.")
        roles = self.numbers | self.text
        return max(
            tables, key=lambda table: sum(bool(self._columns(table, role)) for role in roles)
        )
