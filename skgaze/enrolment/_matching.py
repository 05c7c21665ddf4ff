"""Compare embeddings with templates, and set thresholds on the result."""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import cosine_similarity

from .._text import counted

Floats = NDArray[np.float64]

# A small cohort's mean and spread are unsteady, so they are drawn towards the cohort's own, as
# by this many more members.
_PRIOR_MEMBERS = 3


def match_scores(probes: Floats, templates: Floats, cohort: Floats) -> Floats:
    """Compute cosine similarities, in standard deviations above those to a cohort of others.

    Some people resemble everyone. Standardising by the probe and by the template, and averaging
    the two (symmetric score normalisation), lets one threshold serve all of them.
    """
    usual = cosine_similarity(cohort)[~np.eye(len(cohort), dtype=bool)]
    weight = len(cohort) + _PRIOR_MEMBERS

    def standardised(scores: Floats, embeddings: Floats) -> Floats:
        others = cosine_similarity(embeddings, cohort)
        mean = (others.sum(axis=1, keepdims=True) + _PRIOR_MEMBERS * usual.mean()) / weight
        squares = ((others - mean) ** 2).sum(axis=1, keepdims=True)
        return (scores - mean) / np.sqrt((squares + _PRIOR_MEMBERS * (usual**2).mean()) / weight)

    scores = cosine_similarity(probes, templates)
    return (standardised(scores, probes) + standardised(scores.T, templates).T) / 2


def threshold_for(impostor_scores: Floats, rate: float, what: str) -> float:
    """Give the score that a further impostor exceeds with a probability of at most ``rate``.

    A new score is as likely to take any of the ``n + 1`` places among ``n`` like it.
    """
    places = math.floor(rate * (len(impostor_scores) + 1) + 1e-9)
    if places < 1:
        raise ValueError(
            f"This false-accept rate needs at least {math.ceil(1 / rate - 1 - 1e-9):,} {what}, but "
            f"calibration has {counted(len(impostor_scores), 'such score')}. Calibrate on more "
            "probes, or raise false_accept_rate."
        )
    return float(np.sort(impostor_scores)[-min(places, len(impostor_scores))])
