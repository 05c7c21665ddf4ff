"""Conditions on the metadata."""

import ast
import re
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._text import listing

# Text in quotes, which stays as it is, and then what pandas adds to Python's syntax.
_PIECE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`[^`]*`|@\w+|[&|]""")
_WORDS = {"&": " and ", "|": " or "}
_EQUALITIES = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_SEVERAL = (list, tuple, set, np.ndarray, pd.Series, pd.Index)
_NUMBERS = ("integer", "floating", "mixed-integer", "mixed-integer-float")


def matching_rows(metadata: pd.DataFrame, expression: str) -> NDArray[np.intp]:
    """Evaluate a condition; ``@name`` is a variable of whoever called `Recordings.query`."""
    caller = sys._getframe(2)
    variables = ChainMap(dict(caller.f_locals), caller.f_globals)
    table, condition = _comparing_like_with_like(metadata, expression, variables)
    try:
        mask = table.eval(condition, engine="python", level=2)
    except Exception as error:  # The expression is the user's, and can raise anything.
        raise ValueError(
            f"Cannot evaluate {expression!r}: {error}. The metadata has the columns "
            f"{listing(metadata, 20)}; text needs quotes, as in \"observer == 'a'\"."
        ) from error
    if not (isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask)):
        raise ValueError(f"{expression!r} is not a condition; write comparisons with ==.")
    return np.flatnonzero(mask.fillna(False))


def _comparing_like_with_like(
    metadata: pd.DataFrame, expression: str, variables: Mapping[str, Any]
) -> tuple[pd.DataFrame, str]:
    """Text never equals a number, so ``observer != '4'`` would quietly exclude nobody.

    Numbers that are compared with text count as the text that `read` makes of them. Text that is
    compared with a number is refused, since 4 could be written as 4 or as 004.
    """
    try:
        tree, pieces = _parsed(expression)
    except (SyntaxError, TypeError):  # pandas says what is wrong.
        return metadata, expression
    known = {name: variables.get(piece[1:]) for name, piece in pieces.items() if piece[0] == "@"}
    as_text = {}
    for node, others, is_equality in _comparisons(tree):
        name = pieces.get(node.id, node.id).strip("`")
        if name not in metadata:
            continue
        column = metadata[name].astype(object)
        kind = pd.api.types.infer_dtype(column.dropna())
        values = [value for other in others for value in _values(other, known)]
        numbers = [v for v in values if isinstance(v, Integral) and not isinstance(v, bool)]
        if numbers and kind == "string":
            raise ValueError(
                f"The values of {name} are text ({listing(map(repr, column.unique()))}), so write "
                f"'{numbers[0]}' with quotes."
            )
        if is_equality and kind in _NUMBERS and values and all(isinstance(v, str) for v in values):
            node.id = f"_as_text_{metadata.columns.get_loc(name)}"
            as_text[node.id] = column.map(_written, na_action="ignore")
    if not as_text:
        return metadata, expression
    condition = re.sub(r"\b_piece_\d+\b", lambda name: pieces[name[0]], ast.unparse(tree))
    return metadata.assign(**as_text), condition


def _parsed(expression: str) -> tuple[ast.AST, dict[str, str]]:
    """Parse pandas' syntax, with a name in place of each variable and each quoted column."""
    pieces: dict[str, str] = {}

    def in_python(match: re.Match[str]) -> str:
        if match[1] or match[0] in _WORDS:
            return _WORDS.get(match[0], match[0])
        pieces[name := f"_piece_{len(pieces)}"] = match[0]
        return name

    return ast.parse(_PIECE.sub(in_python, expression).strip()), pieces


def _comparisons(tree: ast.AST) -> Iterator[tuple[ast.Name, list[ast.expr], bool]]:
    """Give each name that is compared, with what, and whether only for equality."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, operators, comparators):
                sides = [left, *comparators]
                is_equality = all(isinstance(operator, _EQUALITIES) for operator in operators)
                yield from ((s, sides, is_equality) for s in sides if isinstance(s, ast.Name))
            case ast.Call(ast.Attribute(ast.Name() as name, "isin" | "eq" | "ne"), arguments):
                yield name, arguments, True


def _values(node: ast.expr, known: Mapping[str, Any]) -> list[Any]:
    """List the constants that one side of a comparison spells out, or has in a variable."""
    match node:
        case ast.Constant(value):
            return [value]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [value for item in items for value in _values(item, known)]
        case ast.Name(name) if name in known:
            return list(known[name]) if isinstance(known[name], _SEVERAL) else [known[name]]
    return []


def _written(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
