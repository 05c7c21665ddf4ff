"""The experiments of Lenz's paper, on any dataset."""

from ._examples import Examples
from ._fits import FIT_TEXT_COLUMNS, fit_random_trials
from ._goodness import compare_with_paper, location_table, r2_table, standard_error_table
from ._mixture import Mixture, fit_mixture
from ._notes import collect_notes
from ._plan import Plan
from ._recognition import recognition_rates
from ._run import Study, run_study, simulate_paper_data

__all__ = [
    "FIT_TEXT_COLUMNS",
    "Examples",
    "Mixture",
    "Plan",
    "Study",
    "collect_notes",
    "compare_with_paper",
    "fit_mixture",
    "fit_random_trials",
    "location_table",
    "r2_table",
    "recognition_rates",
    "run_study",
    "simulate_paper_data",
    "standard_error_table",
]
