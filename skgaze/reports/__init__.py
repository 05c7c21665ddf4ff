"""Results as files: self-contained HTML pages, CSV tables, and writing that loses nothing."""

from ._csv import read_csv, write_csv
from ._files import check_writable, write_files
from ._identification import write_identification
from ._page import Page, png_bytes
from ._study_files import check_study_folder, read_fits, write_study
from ._study_text import summarize_study

__all__ = [
    "Page",
    "check_study_folder",
    "check_writable",
    "png_bytes",
    "read_csv",
    "read_fits",
    "summarize_study",
    "write_csv",
    "write_files",
    "write_identification",
    "write_study",
]
