"""A table of text as Markdown and as LaTeX, in which users' names stay text."""

import re

import pandas as pd

_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$#{}]")
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the line break that ends a row, LaTeX would take [ or * for that break's argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{DEGREE SIGN}": r"\textdegree{}",
    }
)


def as_markdown(table: pd.DataFrame) -> str:
    """Write a table, without its index, as GitHub's Markdown has it."""
    header, *body = (
        [_MARKDOWN_SPECIALS.sub(r"\\\g<0>", cell) for cell in row] for row in _rows(table)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def as_latex(table: pd.DataFrame) -> str:
    """Write a table, without its index, as a ``tabular`` that needs no package."""
    header, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in _rows(table))
    opening = rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )


def _latex_cell(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_LATEX))


def _rows(table: pd.DataFrame) -> list[list[str]]:
    """Give the header and the rows, with each cell on one line."""
    return [[" ".join(str(cell).split()) for cell in row] for row in (table, *table.to_numpy())]
