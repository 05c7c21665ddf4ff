"""Scores and thresholds against values worked out one at a time."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cosine
from skgaze.enrolment._matching import Cohort, Matcher
from skgaze.enrolment._thresholds import threshold_for


def test_a_score_is_standardised_by_both_the_probe_and_the_template():
    rng = np.random.default_rng(0)
    probes, templates, cohort = (rng.normal(0.5, 1, (n, 6)) for n in (3, 4, 5))
    usual = np.array([1 - cosine(a, b) for a, b in permutations(cohort, 2)])

    def standardised(score, vector):
        others = [1 - cosine(vector, member) for member in cohort]
        mean = np.mean([*others, *[usual.mean()] * 3])  # Three more members, like the usual.
        spread = np.sqrt(np.mean([*(others - mean) ** 2, *[np.mean(usual**2)] * 3]))
        return (score - mean) / spread

    expected = [
        [sum(standardised(1 - cosine(p, t), side) for side in (p, t)) / 2 for t in templates]
        for p in probes
    ]
    assert_allclose(Matcher(templates, Cohort.of(cohort)).scores(probes), expected)


@pytest.mark.parametrize(("rate", "expected"), [(0.01, 99), (0.0199, 99), (0.29, 71), (1, 1)])
def test_a_threshold_leaves_the_allowed_places_above_it(rate, expected):
    scores = np.random.default_rng(0).permutation(np.arange(1.0, 100))
    assert threshold_for(scores, rate, "claims") == expected


def test_too_few_impostors_are_refused_with_the_number_needed():
    with pytest.raises(ValueError, match="at least 99 claims, but calibration has 98"):
        threshold_for(np.arange(98.0), 0.01, "claims")
