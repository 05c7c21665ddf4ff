"""The page of ``skgaze protect --report``."""

from pathlib import Path

from .._files import write_files
from ..plots import new_figure, plot_protection
from ..privacy import Protection
from ._page import Page


def write_protection(result: Protection, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the result of `skgaze.assess_protection` as one HTML page.

    Its notes can name observers, so the page is for the data's owner.

    Parameters
    ----------
    result : Protection
        The result.
    path : str or Path
        The file to write.
    overwrite : bool, default=False
        Replace the file if it exists.

    See Also
    --------
    write_protected : Write the protected gaze itself.
    """
    page = Page("Risk against usefulness of protected gaze")
    page.paragraph(result.protocol)
    for caution in result.cautions:
        page.warning(caution)
    figure, (ax,) = new_figure(size=(8, 5))
    plot_protection(result, ax=ax)
    page.figure(figure, "Each model's best way of matching, and what each strength changes.")
    for caption, table in result.tables.items():
        page.table(table, f"{caption}.")
    if result.notes:
        page.heading("Notes")
        page.warning("These can name observers, so take them out before you publish this page.")
    for note in result.notes:
        page.paragraph(note)
    write_files({Path(path): page.render()}, overwrite=overwrite)
