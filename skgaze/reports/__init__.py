"""Results as files: self-contained HTML pages, CSV tables, and writing that loses nothing."""

from ._csv import read_csv, write_csv
from ._files import check_writable, write_files
from ._page import Page, png_bytes

__all__ = ["Page", "check_writable", "png_bytes", "read_csv", "write_csv", "write_files"]
