"""Thresholds from the scores of impostors."""

import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtri, stdtrit

from .._text import counted
from ..exceptions import DataWarning
from ._matching import Floats, Matcher

_TAIL_SCORES = 30  # The fewest from which a tail's decay is estimated.
_TAIL_SHARE = 0.005
_DOUBT = 0.05
_OWN_SHARE = 0.8  # Of the usual length, since half of all people lie within it.


class TooFewImpostorsError(ValueError):
    """The calibration cannot vouch for so low a rate."""


def threshold_for(impostor_scores: Floats, rate: float, what: str) -> float:
    """Give the score that a further impostor exceeds with a probability of at most ``rate``.

    A new score is as likely to take any of the ``n + 1`` places among ``n`` like it.
    """
    return float(np.sort(impostor_scores)[-_places(len(impostor_scores), rate, what)])


def _places(n_scores: int, rate: float, what: str) -> int:
    places = math.floor(rate * (n_scores + 1) + 1e-9)
    if places < 1:
        raise TooFewImpostorsError(
            f"This false-accept rate needs at least {_needed(rate):,} {what}, but "
            f"calibration has {counted(n_scores, 'such score')}. Calibrate on more "
            "probes, or raise false_accept_rate."
        )
    return min(places, n_scores)


def threshold_by_people(scores: Floats, people: NDArray[Any], rate: float) -> float:
    """Do the same for a further person, since the probes of one person score alike.

    All people weigh the same, and their probes count as so many independent ones as they are worth.
    """
    scored = np.isfinite(scores)
    scores, people = scores[scored], people[scored]
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    worth = _independent_scores(scores, person, counts)
    spare_places = rate * (worth + 1) - 1 + 1e-9
    if spare_places >= 0:
        order = np.argsort(-scores)
        places = np.cumsum(worth / len(counts) / counts[person[order]])
        passed = np.searchsorted(places, spare_places, side="right")
        return float(scores[order[min(int(passed), len(order) - 1)]])
    warnings.warn(
        f"This false-accept rate needs impostor probes of about {_needed(rate):,} people, but "
        f"calibration has {len(counts):,}. The threshold for a search is therefore extrapolated, "
        "and errs towards naming nobody. Calibrate on more people, or raise false_accept_rate.",
        DataWarning,
        stacklevel=5,
    )
    if len(counts) < 2:
        return math.inf
    best = np.full(len(counts), -np.inf)
    np.maximum.at(best, person, scores)
    margin = stdtrit(len(best) - 1, 1 - rate) * best.std(ddof=1) * math.sqrt(1 + 1 / len(best))
    return float(max(best.max(), best.mean() + margin))


def _independent_scores(
    scores: Floats, person: NDArray[np.intp], counts: NDArray[np.intp]
) -> float:
    """Count one for each person whose probes score the same, and one for each unrelated probe.

    Between these lies the design effect, from an upper bound of the intraclass correlation.
    """
    n_people, repeats = len(counts), len(scores) - len(counts)
    if n_people < 2 or not repeats:
        return n_people
    means = np.bincount(person, scores) / counts
    within = ((scores - means[person]) ** 2).sum() / repeats
    between = counts @ (means - scores.mean()) ** 2 / (n_people - 1)
    between /= fdtri(n_people - 1, repeats, _DOUBT)
    usual_count = (len(scores) - counts @ counts / len(scores)) / (n_people - 1)
    of_people = max(between - within, 0) / usual_count
    correlation = of_people / (of_people + within) if within else 1
    return float(n_people**2 / (correlation + (1 - correlation) / counts).sum())


def _needed(rate: float) -> int:
    return math.ceil(1 / rate - 1 - 1e-9)


class ImpostorTail(NamedTuple):
    """The scores that given shares of false claims exceeded. It holds nobody's probe."""

    rates: Floats  # Falling.
    scores: Floats
    decay: float  # Beyond the last rate, this much more score divides the rate by e.

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """Summarise the scores of false claims."""
        last = min(max(_TAIL_SHARE, _TAIL_SCORES / len(scores)), 0.5)
        rates = np.geomspace(1, last, 32)
        quantiles = np.quantile(scores, 1 - rates)
        return cls(rates, quantiles, float(scores[scores >= quantiles[-1]].mean() - quantiles[-1]))

    def score_at(self, rate: float) -> float:
        """Give the score that this share of false claims exceeds."""
        within = np.interp(-math.log(rate), -np.log(self.rates), self.scores)
        return float(within + self.decay * max(math.log(self.rates[-1] / rate), 0))

    def threshold(self, rate: float, tries: int) -> float:
        """Give the score that the best of several false claims exceeds with this probability."""
        return self.score_at(-math.expm1(math.log1p(-rate) / tries))


class Tails(NamedTuple):
    """A tail for each of the two scales of scores."""

    plain: ImpostorTail
    adapted: ImpostorTail


def raised_for_one(threshold: float, matcher: Matcher, template: Floats, usual: float) -> float:
    """Raise the threshold for a lone template that is further out than people usually are.

    The excess of its squared length may be the tracker's, and then strangers share it.
    """
    shared = max(1 - _OWN_SHARE * usual / (template**2).sum(), 0)
    return float(threshold + shared * max(matcher.scores(template).item() - threshold, 0))


class Impostors:
    """The scores of calibration probes against every template but their own."""

    def __init__(
        self, matcher: Matcher, enrolled: NDArray[Any], probes: Floats, people: NDArray[Any]
    ) -> None:
        own = pd.Index(enrolled).get_indexer(people)
        scores = matcher.false_scores(probes, own)
        false = ~np.isnan(scores)
        scores[~probes.any(axis=1)] = -np.inf
        usable = false.any(axis=1)
        self._claims = np.sort(scores[false])
        self._best = np.where(false, scores, -np.inf).max(axis=1)[usable]
        self._people = people[usable]
        # An enrolled impostor tries fewer templates than a stranger will.
        self._share_of_tries = false[usable].mean() if usable.any() else 1.0

    def claim_threshold(self, rate: float) -> float:
        """Give the score that this share of false claims exceeds."""
        return float(self._claims[-_places(len(self._claims), rate, "false claims")])

    def search_threshold(self, rate: float, *, by_people: bool) -> float:
        """Give the score that this share of strangers exceeds with their best match."""
        rate *= self._share_of_tries
        by_probes = threshold_for(self._best, rate, "impostor probes")
        return threshold_by_people(self._best, self._people, rate) if by_people else by_probes

    def tail(self) -> ImpostorTail | None:
        """Summarise the false claims, if there are any."""
        scores = self._claims[np.isfinite(self._claims)]
        return ImpostorTail.of(scores) if len(scores) > 1 else None


def tails_of(
    matcher: Matcher, enrolled: NDArray[Any], probes: Floats, people: NDArray[Any]
) -> Tails | None:
    """Summarise the false claims on both scales, if there are any."""
    plain, adapted = (
        Impostors(matcher.with_adaptation(adapt), enrolled, probes, people).tail()
        for adapt in (False, True)
    )
    return plain and Tails(plain, adapted or plain)
