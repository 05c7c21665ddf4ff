"""The page of ``skgaze identify --report``."""

from pathlib import Path

from ..diagnostics import Identification
from ..plots import new_figure, plot_cmc, plot_confusion, plot_det
from ._files import write_files
from ._page import Page


def write_identification(
    result: Identification, path: str | Path, *, overwrite: bool = False
) -> None:
    """Write the result of `skgaze.identify`, with its audit, as one HTML page.

    Parameters
    ----------
    result : Identification
        The result.
    path : str or Path
        The file to write.
    overwrite : bool, default=False
        Replace the file if it exists.
    """
    page = Page("How identifiable are these observers?")
    page.paragraph(f"{result.headline}. {result.protocol}")
    page.table(result.summary, "Held-out probes. The 95% intervals resample observers.")
    page.heading("Is it the person, or the set-up?")
    for finding in result.audit:
        page.warning(finding)
    page.paragraph("Gaze that identifies people is biometric personal data. Share it as such.")

    page.heading("Errors")
    model, scored = result.summary["Model"].iloc[0], (result.y_true, result.scores)
    figure, (left, right) = new_figure(1, 2, size=(9, 4))
    plot_cmc(*scored, label=model, ax=left)
    plot_det(*scored, label=model, ax=right)
    page.figure(figure, "Identification by rank (CMC), and the trade-off in verification (DET).")
    figure, (ax,) = new_figure(size=(8, 7))
    plot_confusion(*scored, ax=ax)
    page.figure(figure, "Whom each observer's probes were taken for.")

    for title, items in (("Left out", result.left_out), ("Notes", result.notes)):
        if items:
            page.heading(title)
        for item in items:
            page.paragraph(item)
    write_files({Path(path): page.render()}, overwrite=overwrite)
