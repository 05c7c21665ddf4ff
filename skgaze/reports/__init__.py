"""Results as files: self-contained HTML pages, CSV tables, and writing that loses nothing."""

from .._pickling import publish
from ._experiments import (
    check_benchmark_folder,
    write_benchmark,
    write_identification,
    write_protection,
)
from ._protected_files import check_protected_folder, write_protected
from ._study import check_study_folder, read_fits, read_further_tables, summarize_study, write_study
from ._tables import check_events_file, read_csv, summarize_events, write_csv, write_events

# The other imports above serve skgaze's own packages, and are not public.
__all__ = [
    "read_fits",
    "summarize_study",
    "write_benchmark",
    "write_events",
    "write_identification",
    "write_protected",
    "write_protection",
    "write_study",
]

publish(__name__)
