from .containers import Recording as Recording
from .containers import Recordings as Recordings
from .containers import Screen as Screen
from .containers import Trials as Trials
from .containers import TrialValues as TrialValues
from .plugins import hookimpl as hookimpl
from .plugins import register_detector as register_detector
from .plugins import register_metric as register_metric
from .plugins import register_reader as register_reader

__version__: str
from .detection import AdaptiveDetector as AdaptiveDetector
from .detection import FixationRemover as FixationRemover
from .detection import IVTDetector as IVTDetector
from .detection import JuddDetector as JuddDetector
from .detection import LabelDetector as LabelDetector
