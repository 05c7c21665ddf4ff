"""A study as text, or as a folder with its tables, its figures and a page."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .._files import Content, check_writable, user_path
from ..study import FIT_TEXT_COLUMNS, FURTHER_TABLES, Study, conclusions
from ._page import write_folder
from ._study_page import FIGURES, study_page, summary
from ._tables import read_csv, write_csv

_TABLES = (
    *("fits", "r2", "published_r2", "standard_errors", "location"),
    *("mixture", "mixture_components", "recognition", "recognition_by_observer", *FURTHER_TABLES),
)
_FILES = (
    "report.html",
    *(f"{name}.csv" for name in _TABLES),
    *(f"{stem}.{kind}" for stem in FIGURES.values() for kind in ("png", "svg")),
)


def check_study_folder(folder: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a folder that `write_study` would refuse, before the study is run."""
    check_writable((Path(folder, name) for name in _FILES), overwrite=overwrite)


def write_study(
    study: Study,
    folder: str | Path,
    *,
    source: str = "",
    notes: Iterable[str] = (),
    overwrite: bool = False,
) -> Path:
    """Write the tables as CSV, the figures as PNG and SVG, and an HTML report of both.

    No file appears until all are complete.

    Parameters
    ----------
    study : Study
        The result of `skgaze.study.run_study`.
    folder : str or Path
        The folder, which is created if need be.
    source : str, default=""
        A sentence on where the data came from, for the report.
    notes : list of str, default=()
        Warnings to show before the study's own, such as those from reading the data.
    overwrite : bool, default=False
        Replace an earlier study in the folder, including those of its tables and figures that
        this one lacks. Other files are left alone.

    Returns
    -------
    Path
        The report.

    See Also
    --------
    skgaze.study.run_study : Run the experiments.
    read_fits : Read the saved fits.
    """
    check_study_folder(folder, overwrite=overwrite)
    tables, page = {"fits": study.fits} | study.tables, study_page(study, source, notes)
    files: dict[str, Content] = {f"{name}.csv": partial(write_csv, tables[name]) for name in tables}
    return write_folder(
        folder, page, files, image_kind="png", all_names=_FILES, overwrite=overwrite
    )


def read_fits(path: str | Path) -> pd.DataFrame:
    """Read the ``fits.csv`` of a study, for `skgaze.study.run_study` or a single experiment.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    DataFrame
        The fits, exactly as they were written.

    See Also
    --------
    write_study : Save the fits.
    skgaze.study.run_study : Repeat the experiments on them.
    """
    try:
        fits = read_csv(user_path(path), FIT_TEXT_COLUMNS)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is not a whole CSV table; pass a study's fits.csv.") from error
    # CSV does not say that a column of zeros, or of nothing, was fractional.
    fractional = fits.filter(["shape", "scale", "location", "r2", "shape_se", "scale_se"])
    return fits.astype(dict.fromkeys(fractional, float), errors="ignore")


def read_further_tables(fits_path: Path, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Read the tables that only samples give, if they lie beside these fits and belong to them."""
    paths = {name: fits_path.with_name(f"{name}.csv") for name in FURTHER_TABLES}
    if fits_path.name != "fits.csv" or not paths["families"].exists():
        return {}
    tables = {
        name: read_csv(paths[name], text)
        for name, text in FURTHER_TABLES.items()
        if paths[name].exists()
    }
    observers, metrics = set(fits["observer"]), set(fits["metric"])
    known = all(set(table["observer"]) <= observers for table in tables.values())
    return tables if known and metrics <= set(tables["families"]["lengths"]) else {}


def summarize_study(study: Study) -> str:
    """Give the main results as plain text.

    Parameters
    ----------
    study : Study
        The result of `skgaze.study.run_study`.

    Returns
    -------
    str
        The mean R², on MIT1003 beside the published one, recognition by trial size and by chain,
        and the verdict on each of the paper's claims.
    """
    return str(summary(study, conclusions(study)[["claim", "verdict"]]))
