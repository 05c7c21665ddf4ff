"""Enrol people whom no model was trained on, then verify and identify them."""

from .._pickling import publish

# What is imported under its own name is not public. Pickles find it here.
from ._calibrator import Calibration, Findings, TailCalibrator
from ._embedders import Embedded, Embedder, PrecomputedEmbedder, TransformerEmbedder
from ._gallery import Gallery
from ._judge import GalleryState, Training
from ._live import LiveVerifier
from ._scorer import SiteScorer
from ._templates import Addition, Probes
from ._views import Cohort

publish(__name__)
