"""Detectors that find the saccades in a recording, and the step that applies one."""

from ._adaptive import AdaptiveDetector
from ._ivt import IVTDetector
from ._judd import JuddDetector
from ._labels import LabelDetector
from ._remover import FixationRemover

__all__ = ["AdaptiveDetector", "FixationRemover", "IVTDetector", "JuddDetector", "LabelDetector"]
