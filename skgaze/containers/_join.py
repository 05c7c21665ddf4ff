"""Join sets of recordings."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._ragged import offsets_from, smallest_codes

if TYPE_CHECKING:
    from ._recordings import Recordings

_BLANKS = {"kept": True, "breaks": False, "label_codes": -1}


def join(parts: list["Recordings"]) -> "Recordings":
    """Put sets end to end in one unit, filling in the columns that only some have."""
    parts = _in_one_unit(parts)
    if len(parts) == 1:
        return parts[0]
    names = tuple(dict.fromkeys(name for part in parts for name in part.label_names))
    columns = {column for part in parts for column in part.sample_columns()}
    return parts[0].replace(
        offsets=offsets_from(np.concatenate([part.n_samples for part in parts])),
        metadata=pd.concat([part.metadata for part in parts]),
        screen=parts[0].screen if len({part.screen for part in parts}) == 1 else None,
        label_names=names,
        **{name: np.concatenate([_column(p, name, names) for p in parts]) for name in columns},
    )


def _column(part: "Recordings", column: str, label_names: tuple[str, ...]) -> NDArray[Any]:
    values = getattr(part, column)
    if values is None:
        return np.full(len(part.time), _BLANKS[column], np.int8)
    if column == "label_codes":
        codes = [*map(label_names.index, part.label_names), -1]
        return smallest_codes(codes, len(label_names))[values]
    return values


def _in_one_unit(parts: list["Recordings"]) -> list["Recordings"]:
    if not parts:
        raise ValueError("There are no recordings to join.")
    setups = dict.fromkeys((part.unit, part.screen) for part in parts)
    if len(setups) == 1:
        return parts
    one_screen = len({screen for _, screen in setups}) == 1
    unit = "px" if one_screen and all(unit != "deg" for unit, _ in setups) else "deg"
    try:
        return [part.to_unit(unit) for part in parts]
    except ValueError as error:
        found = "; ".join(f"{unit} on {screen or 'an unknown screen'}" for unit, screen in setups)
        raise ValueError(
            f"The recordings differ in unit or screen ({found}) and cannot be converted to "
            f"one unit. {error}"
        ) from error
