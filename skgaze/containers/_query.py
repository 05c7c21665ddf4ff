"""Conditions on the metadata."""

from numbers import Integral
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing

_NUMBERS = ("integer", "floating", "mixed-integer", "mixed-integer-float")


def matching_rows(metadata: pd.DataFrame, expression: str) -> NDArray[np.intp]:
    """Evaluate a condition; ``@name`` is a variable of whoever called `Recordings.query`."""
    columns, condition = {}, str(expression)
    for place, (name, column) in enumerate(metadata.items()):
        columns[name] = columns[f"_column_{place}"] = _LikeWithLike(column)
        condition = condition.replace(f"`{name}`", f"_column_{place}")
    try:
        mask = metadata.eval(condition, engine="python", resolvers=[columns], level=2)
    except Exception as error:  # The expression is the user's, and can raise anything.
        raise ValueError(
            f"Cannot evaluate {expression!r}: {error}. The metadata has the columns "
            f"{listing(metadata, 20)}; text needs quotes, as in \"observer == 'a'\"."
        ) from error
    if not (isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask)):
        raise ValueError(f"{expression!r} is not a condition; write comparisons with ==.")
    return np.flatnonzero(mask.fillna(False))


class _LikeWithLike(pd.Series):
    """A column in a query. Text never equals a number, so ``observer != '4'`` would exclude nobody.

    Numbers that are compared with text count as the text that `read` makes of them. Text that is
    compared with a number is refused, since 4 could be written as 4 or as 004.
    """

    def isin(self, values: Any) -> pd.Series:
        return self._like(list(values)).isin(values)

    def __eq__(self, other: Any) -> Any:
        return self._like([other]) == other

    def __ne__(self, other: Any) -> Any:
        return self._like([other]) != other

    eq, ne = __eq__, __ne__

    def _like(self, values: list[Any]) -> pd.Series:
        column = self.astype(object)
        kind = pd.api.types.infer_dtype(column.dropna())
        numbers = [v for v in values if isinstance(v, Integral) and not isinstance(v, bool)]
        if numbers and kind == "string":
            raise ValueError(
                f"The values of {self.name} are text ({listing(map(repr, column.unique()))}), so "
                f"write '{numbers[0]}' with quotes"
            )
        if kind in _NUMBERS and all(isinstance(value, str) for value in values):
            return column.map(as_name, na_action="ignore")
        return pd.Series(self)


def as_name(value: Any) -> str:
    """Write a value as stripped text, and a whole number without its point."""
    whole = isinstance(value, float) and value.is_integer()
    return normalize("NFC", str(int(value) if whole else value).strip())
