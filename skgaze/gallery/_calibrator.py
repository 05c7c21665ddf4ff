"""From scores to thresholds and likelihood ratios."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri, stdtrit
from sklearn.base import BaseEstimator

from .._pickling import Versioned
from ..inspection import Fingerprint, find_originals
from ._embedders import Floats
from ._scorer import Scores, clear_of_lowered
from ._setups import N_PLAIN, pooled_setup
from ._sites import Matcher
from ._templates import Probes, fingerprint_of

_FEWEST_IN_TAIL = 3  # Pairs of people above a quantile that is believed.
RATES = np.geomspace(1, 1e-7, 141)
# A name is in doubt, or not believed, if a stranger would match anyone so well only so seldom.
_PERHAPS_MISNAMED, SURELY_MISNAMED = 0.01, 0.001
_WIDEST_RATIO = 12  # Natural logarithms. No dataset here could show more than about this.


class Calibration(NamedTuple):
    """The probes that `Gallery.calibrate` was given."""

    probes: Probes
    people: NDArray[Any]
    fingerprints: Sequence[Fingerprint] = ()  # One for each probe, or none.

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Select probes."""
        prints = [self.fingerprints[row] for row in rows if self.fingerprints]
        return type(self)(self.probes.take(rows), self.people[rows], prints)

    def columns_in(self, names: NDArray[Any]) -> NDArray[np.intp]:
        """Give each probe's own column among the enrolled, or -1."""
        return pd.Index(names).get_indexer(self.people)

    def originals_in(self, matcher: Matcher) -> NDArray[np.intp]:
        """Give the column of the template that holds each probe's very gaze, or -1."""
        if not self.fingerprints:
            return np.full(len(self.people), -1)
        return find_originals(self.fingerprints, list(map(fingerprint_of, matcher.people.values())))


class Findings(NamedTuple):
    """What a calibration showed. It holds nobody's probe."""

    quantiles: list[float]  # Of the false claims' scores, at `RATES`.
    spread: float
    n_pairs: int
    n_independent: float  # How many independent scores the pairs are worth.
    n_people: int
    correction: list[float]  # A factor and an offset for the log ratios.
    setup: Sequence[float] = ()  # The probes' pooled plain features, as far as they are known.
    is_raw: bool = False  # Whether the scores were those of a raw site, which have another scale.


class TailCalibrator(Versioned, BaseEstimator):
    """Take thresholds from the tail of strangers' scores, and ratios from a straight line.

    The threshold for a rate ``r`` is the upper ``r`` quantile of a Student's t distribution. For a
    search among ``n`` people, ``r`` becomes ``1 - (1 - r) ** (1 / n)`` (Šidák, 1967). The log ratio
    of a score ``z`` is ``slope * (z - crossing + lift / n)``, bent so that it stays below 12 and
    above ``-floor``. The slope, the crossing and the floor are powers of the score that the owner
    is expected to get, as the first two would be for normal distributions (van Leeuwen and Brümmer,
    2013). Where that score is below 1, the slope shrinks with it, since the test then shows little.

    `Gallery.calibrate` adds the quantiles that it sees, weighing each person alike, and corrects
    the ratios by logistic regression. It never lowers a trusted threshold, whose margin is there
    for mistaken exports that no calibration holds. It lowers another only while the gallery has one
    site, which is that of the probes, and less for a person who strays from it. Nor does it put one
    among the scores that the scorer lowered to 1; it then accepts fewer than the rate allows. A
    probe that matches another name's template as a stranger hardly would is taken to be misnamed,
    and is not counted against that template.

    ``scripts/fit_constants.py`` fitted the defaults to the pretrained model.

    Parameters
    ----------
    tail : sequence of 3 floats
        The location, the scale and the degrees of freedom of strangers' scores. The scorer's
        constants are fitted to these.
    crossing, slope, floor : pair of floats
        For each, the logarithm of its factor, and its power.
    lift : float
        How the ratios of a small gallery differ, whose scores are more guarded.
    lowest_rate : float, optional
        The lowest rate for which these constants were checked. Without it they are not trusted,
        and there is no threshold until `Gallery.calibrate` is called.
    prior_people : float
        For how many people of a calibration these constants count.

    See Also
    --------
    SiteScorer : Gives the scores.

    Examples
    --------
    >>> import skgaze as sg
    >>> normal = sg.TailCalibrator(tail=(0, 1, 1e6), lowest_rate=0.001)
    >>> gallery = sg.Gallery("precomputed", calibrator=normal).enrol([[1, 0], [0, 1]], [1, 2])
    >>> round(gallery.threshold(), 2)
    2.33
    """

    def __init__(
        self,
        *,
        tail: Sequence[float] = (0, 0.987, 28),
        crossing: Sequence[float] = (-0.293, 0.541),
        slope: Sequence[float] = (1.3, 0),
        floor: Sequence[float] = (0.584, 1.14),
        lift: float = 0.021,
        lowest_rate: float | None = None,
        prior_people: float = 12,
    ) -> None:
        self.tail = tail
        self.crossing = crossing
        self.slope = slope
        self.floor = floor
        self.lift = lift
        self.lowest_rate = lowest_rate
        self.prior_people = prior_people

    def _score_at(self, rate: float) -> float:
        location, scale, freedom = self.tail
        return float(location - scale * stdtrit(freedom, rate))

    def _threshold(self, rate: float, findings: Findings | None, *, trusted: bool) -> float:
        """Give the score that this share of false claims reaches.

        Unless the constants are `trusted`, they only carry the findings on to lower rates.
        """
        usual = self._score_at(rate)
        if findings is None:
            return usual
        shown = max(rate, min(_FEWEST_IN_TAIL / findings.n_independent, 0.5))
        # A further pair is as likely to fall above the highest so far as between any two.
        at = math.log(shown * (1 - 0.5 / max(shown * findings.n_independent, 1)))
        found = math.nextafter(np.interp(-at, -np.log(RATES), findings.quantiles), math.inf)
        found += (usual - self._score_at(shown)) * max(findings.spread, 1)
        if not trusted:
            return clear_of_lowered(found)
        weight = math.sqrt(findings.n_pairs / (findings.n_pairs + self.prior_people**2))
        return usual + weight * max(found - usual, 0)

    def _log_ratios(
        self, scores: Scores, n_people: Any, findings: Findings | None = None
    ) -> Floats:
        factor, offset = findings.correction if findings else (1, 0)
        ratios = factor * self._straight_ratios(scores, n_people) + offset
        # The floor allows for owners on unknown trackers, so it gives way to a calibration.
        seen = findings.n_people / (findings.n_people + self.prior_people) if findings else 0
        floor = np.minimum(_power(self.floor, scores.expected), _WIDEST_RATIO)
        floor += seen * (_WIDEST_RATIO - floor)
        widest = np.where(ratios > 0, _WIDEST_RATIO, floor)
        return np.where(scores.expected > 0, widest * np.tanh(ratios / widest), 0)

    def _straight_ratios(self, scores: Scores, n_people: Any) -> Floats:
        crossing = _power(self.crossing, scores.expected) - self.lift / n_people
        slope = _power(self.slope, scores.expected) * scores.expected.clip(0, 1)
        return slope * (scores.values - crossing)

    def _findings(self, matcher: Matcher, calibration: Calibration) -> Findings | None:
        """Try each probe against the enrolled people. Give None if that makes no false claim.

        Gaze that was enrolled since, and a member's under another name, is still a stranger's to
        the others, but makes no true claim.
        """
        is_new = (originals := calibration.originals_in(matcher)) < 0
        columns = np.where(is_new, calibration.columns_in(matcher.names), originals)
        scores = matcher.false_scores(calibration.probes, columns)
        if np.isnan(scores).all():
            return None
        sure = likely_aliases(calibration.people, scores).query(f"chance < {SURELY_MISNAMED}")
        for name, column, _ in sure.to_numpy(object):
            rows = calibration.people == name
            scores[rows, column], is_new[rows] = np.nan, False
        if not (false := ~np.isnan(scores)).any():
            return None
        _, first, person, counts = np.unique(
            calibration.people, return_index=True, return_inverse=True, return_counts=True
        )
        # Every person weighs the same, however many probes they gave.
        weights = np.broadcast_to(1 / counts[person, None], scores.shape)
        # Probes from another set-up match nobody, which says nothing of strangers on this one.
        is_near = matcher.is_near(calibration.probes)
        fair = false & is_near if (false & is_near).any() else false
        quantiles = np.quantile(
            scores[fair], 1 - RATES, weights=weights[fair], method="inverted_cdf"
        )
        n_pairs, spread = max(int(fair[first].sum()), 1), float(scores[fair].std())
        setup = pooled_setup(*calibration.probes[1:])[:N_PLAIN]
        known = setup[~np.isnan(setup)].tolist()
        correction, is_raw = [1.0, 0.0], matcher.nearest_site(known).is_raw
        if n_members := len(np.unique(columns[is_new & (columns >= 0)])):
            usual = matcher.compare(calibration.probes)
            usual.values[false] = scores[false]
            ratios = self._straight_ratios(usual, len(matcher.names))
            prior = self.prior_people if self.lowest_rate else 1
            counted = weights * (false | is_new[:, None])
            correction = _correction(ratios, ~false, counted, prior / n_members)
        elif is_raw and spread:  # No true claim can fit the ratios, but strangers give the scale.
            usual = matcher.compare(calibration.probes)
            standard = usual._replace(values=(usual.values - scores[fair].mean()) / spread)
            old, new = (
                self._straight_ratios(s, len(matcher.names))[fair] for s in (usual, standard)
            )
            correction = [1 / spread, float(np.mean(new - old / spread))]
        n_independent = n_pairs * _worth_of_a_pair(np.where(fair, scores, np.nan), person)
        shown = quantiles.tolist(), spread, n_pairs, n_independent, len(first), correction
        return Findings(*shown, known, is_raw)


def strangers_scale(false: Floats, n_pairs: int) -> tuple[float, float]:
    """Give the centre and the spread of false claims' scores, but no less than 0 and 1."""
    centre = float(np.nanmedian(false))
    spread = np.nanmedian(np.abs(false - centre)) / ndtri(0.75)
    # Strangers may score widely, but few pairs of people cannot show it.
    return max(centre, 0), 1 + max(spread - 1, 0) * n_pairs / (n_pairs + 100)


def likely_aliases(people: NDArray[Any], false: Floats) -> pd.DataFrame:
    """List the names whose probes match another's template as few strangers' would, surest first.

    Each has that template's column, and the chance that a stranger matches anyone so well.
    """
    _, codes, counts = np.unique(people, return_inverse=True, return_counts=True)
    centre, spread = strangers_scale(false, len(counts) * false.shape[1])
    scores, tries = np.nan_to_num(false, nan=-np.inf), counts[codes] * false.shape[1]
    if (n_people := false.shape[1]) > 2:
        # The runners-up show the tail itself, which is long for a weak embedding.
        high = np.quantile(np.sort(scores)[:, -2], 0.9) - centre
        spread = max(1, high / ndtri(betaincinv(n_people - 1, 2, 0.9)))
    chances = tries * ndtr((centre - scores.max(axis=1)) / spread)
    best = pd.DataFrame({"name": people, "column": scores.argmax(axis=1), "chance": chances})
    # One template that many people match is no wrong name, but what a calibration is for.
    return best[chances < _PERHAPS_MISNAMED].sort_values("chance").drop_duplicates("column")


def _power(constants: Sequence[float], expected: Floats) -> Floats:
    log_factor, power = constants
    return math.exp(log_factor) * expected.clip(1e-6) ** power


def _worth_of_a_pair(scores: Floats, person: NDArray[np.intp]) -> float:
    """Give how many independent scores one person's probes against one template are worth.

    This is their number over the design effect of Kish (1965).
    """
    pairs = pd.DataFrame(scores).groupby(person)
    size = np.count_nonzero(~np.isnan(scores)) / np.count_nonzero(pairs.count())
    total = np.nanvar(scores)
    if size <= 1 or not total:
        return 1.0
    correlation = np.clip(1 - np.nanmean(pairs.var()) / total, 0, 1)
    return float(size / (1 + (size - 1) * correlation))


def _correction(
    ratios: Floats, true: NDArray[np.bool_], weights: Floats, doubt: float
) -> list[float]:
    """Fit ``factor * ratio + offset`` by the least Cllr, drawn towards no change by the doubt."""
    signs = np.where(true, 1, -1)
    weights = weights / np.where(true, weights[true].sum(), weights[~true].sum())

    def cost(terms: Floats) -> float:
        losses = np.logaddexp(0, -signs * (math.exp(terms[0]) * ratios + terms[1]))
        return (weights * losses).sum() + doubt * (terms[0] ** 2 / 16 + terms[1] ** 2 / 400)

    log_factor, offset = scipy.optimize.minimize(cost, [0, 0]).x
    return [math.exp(log_factor), float(offset)]
