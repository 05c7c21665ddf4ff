"""A small network that embeds the whole velocity signal, with no detection of saccades."""

from ..._pickling import publish
from ._estimator import VelocityNetwork, check_can_train, summed_vectors
from ._layers import N_LEARNED, PIECE_S, Weights, pieces_of

publish(__name__)
