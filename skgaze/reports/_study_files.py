"""Save a study as a folder, and read its fits again."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .._files import Content, check_writable, write_files
from ..study import CLAIM_TABLES, FIT_TEXT_COLUMNS, Study
from ._csv import read_csv, write_csv
from ._study_figures import FIGURES, draw_study
from ._study_page import study_page

_TABLES = (
    *("fits", "r2", "published_r2", "standard_errors", "location"),
    *("mixture", "mixture_components", "recognition", "recognition_by_observer", *CLAIM_TABLES),
)
_FORMATS = ("png", "svg")


def _paths(folder: str | Path) -> dict[str, Path]:
    """Name every file that a study can have."""
    return (
        {"report": Path(folder, "report.html")}
        | {name: Path(folder, f"{name}.csv") for name in _TABLES}
        | {
            f"{name}.{kind}": Path(folder, f"figure{name}.{kind}")
            for name in FIGURES
            for kind in _FORMATS
        }
    )


def check_study_folder(folder: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a folder that `write_study` would refuse, before the study is run.

    Parameters
    ----------
    folder : str or Path
        The folder. It need not exist.
    overwrite : bool, default=False
        Whether it may hold an earlier study.
    """
    check_writable(_paths(folder).values(), overwrite=overwrite)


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
    pictures, paths = draw_study(study), _paths(folder)
    tables = {"fits": study.fits} | study.tables
    contents: dict[str, Content] = {name: partial(write_csv, tables[name]) for name in tables}
    for name, picture in pictures.items():
        contents |= {f"{name}.png": picture.png, f"{name}.svg": picture.svg}
    contents["report"] = study_page(study, pictures, source, notes).render()
    write_files({paths[name]: content for name, content in contents.items()}, overwrite=overwrite)
    if overwrite:
        for stale in paths.keys() - contents.keys():
            paths[stale].unlink(missing_ok=True)
    return paths["report"]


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
        fits = read_csv(path, FIT_TEXT_COLUMNS)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is not a whole CSV table; pass a study's fits.csv.") from error
    # CSV does not say that a column of zeros, or of nothing, was fractional.
    fractional = fits.filter(["shape", "scale", "location", "r2", "shape_se", "scale_se"])
    return fits.astype(dict.fromkeys(fractional, float), errors="ignore")


def read_claim_tables(fits_path: Path, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Read the tables that only samples give, if they lie beside these fits and belong to them."""
    paths = _paths(fits_path.parent)
    if fits_path != paths["fits"] or not all(paths[name].exists() for name in CLAIM_TABLES):
        return {}
    tables = {name: read_csv(paths[name], text) for name, text in CLAIM_TABLES.items()}
    observers, metrics = set(fits["observer"]), set(fits["metric"])
    known = all(set(table["observer"]) <= observers for table in tables.values())
    return tables if known and metrics <= set(tables["families"]["lengths"]) else {}
