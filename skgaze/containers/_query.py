"""Conditions on the metadata."""

import ast
import contextlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing


def matching_rows(metadata: pd.DataFrame, expression: str) -> NDArray[np.intp]:
    """Evaluate a condition; ``@name`` is a variable of whoever called `Recordings.query`."""
    with contextlib.suppress(SyntaxError):  # pandas' syntax goes beyond Python's.
        _refuse_numbers_for_text(metadata, ast.parse(expression.strip()))
    try:
        mask = metadata.eval(expression, engine="python", level=2)
    except Exception as error:  # The expression is the user's, and can raise anything.
        raise ValueError(
            f"Cannot evaluate {expression!r}: {error}. The metadata has the columns "
            f"{listing(metadata, 20)}; text needs quotes, as in \"observer == 'a'\"."
        ) from error
    if not (isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask)):
        raise ValueError(f"{expression!r} is not a condition; write comparisons with ==.")
    return np.flatnonzero(mask.fillna(False))


def _refuse_numbers_for_text(metadata: pd.DataFrame, tree: ast.AST) -> None:
    """Text never equals a number, so ``observer != 4`` would quietly exclude nobody."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Compare):
            continue
        sides = [node.left, *node.comparators]
        items = [item for side in sides for item in getattr(side, "elts", [side])]
        numbers = [i.value for i in items if isinstance(i, ast.Constant) and type(i.value) is int]
        for name in (side.id for side in sides if isinstance(side, ast.Name)):
            if (
                numbers
                and name in metadata
                and pd.api.types.infer_dtype(metadata[name]) == "string"
            ):
                raise ValueError(
                    f"The values of {name} are text ({listing(map(repr, metadata[name].unique()))})"
                    f", so write '{numbers[0]}' with quotes."
                )
