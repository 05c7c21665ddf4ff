"""Saccades, fixations and blinks: the detectors, the table of events, and the main sequence."""

from .._pickling import publish
from ._adaptive import AdaptiveDetector, saccades_in_plane
from ._detectors import IVTDetector, JuddDetector, LabelDetector
from ._main_sequence import fit_main_sequence, saccades_of
from ._remover import FixationRemover, keep_everything
from ._segments import saccade_spans
from ._table import event_table

publish(__name__)
