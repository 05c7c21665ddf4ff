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


def test_adapted_scores_are_centred_on_the_site_and_scaled_by_all_but_the_best():
    rng = np.random.default_rng(0)
    probe, *templates = units = rng.normal(size=(6, 30))
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    # This cohort has similarities of mean 0 and spread 1 to anything, so it changes no score.
    neutral = Cohort(0, np.zeros(30), np.zeros((1, 30)), 0, 1, np.zeros(0))
    likeness = np.mean([1 - cosine(a, b) for a, b in permutations(templates, 2)])
    site = np.mean(templates, axis=0)
    fisher = np.arctanh([0.99 * (1 - cosine(probe - site, t - site)) for t in templates])
    usual = 1.2 * (1 + 0.7 * max(likeness, 0))
    spread = np.sqrt((3 * np.var(np.sort(fisher)[:-1], ddof=1) + 6 * usual) / (3 + 6))
    matcher = Matcher(np.array(templates), neutral, adapted=True)
    assert_allclose(matcher.scores(probe[None])[0], fisher / spread)


def test_vectors_that_crowd_into_few_coordinates_score_no_wider_by_chance():
    rng = np.random.default_rng(0)
    cohort, crowded = rng.normal(size=(200, 300)), rng.normal(size=(2, 100, 300))
    crowded[..., -20:] *= 10
    plain, banded = (
        Matcher(crowded[0], Cohort.of(cohort, ordered=ordered)).scores(crowded[1]).std()
        for ordered in (False, True)
    )
    assert plain > 3
    assert banded == pytest.approx(1, abs=0.1)
