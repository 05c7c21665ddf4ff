"""Whole questions about a dataset: whether it is sound, and how identifiable its people are."""

from ._alterations import few_folds as few_folds
from ._attempts import Attempts as Attempts
from ._copies import exact_copies, find_copies
from ._identify import identify
from ._inspect import Inspection, inspect_recordings
from ._models import Settings as Settings
from ._notes import collected_notes as collected_notes
from ._notes import quietly as quietly
from ._probes import Probes as Probes
from ._probes import draw_probes as draw_probes
from ._result import Identification
from ._survey import check_recordings as check_recordings
from ._survey import survey as survey
from ._titles import model_title as model_title
from ._titles import section_lines as section_lines
from ._titles import table_lines as table_lines

# The other imports above serve skgaze's own packages, and are not public.
__all__ = [
    "Identification",
    "Inspection",
    "exact_copies",
    "find_copies",
    "identify",
    "inspect_recordings",
]
