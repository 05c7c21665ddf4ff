"""Scores in standard deviations above strangers': the formulas and their constants."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator

from .._pickling import Versioned
from ._embedders import SACCADES, SECONDS, Embedder, Floats, unit_length
from ._setups import (
    N_AXES,
    NOISE,
    RATE,
    ROUGHNESS,
    SIGNAL_ODDS,
    TWIN_DISTANCE,
    UNFAMILIARITY,
    UNKNOWN,
    Spread,
    Units,
)
from ._templates import Probes
from ._views import Cohort, Likeness

# Those of the tracker that the model was trained on. They are origins, and set no limit.
_GOOD_RATE, _GOOD_NOISE, _GOOD_ROUGHNESS = np.log([250, 0.02, 1.4])
_HARMLESS_SCORE = 1.0  # One in six strangers reaches it anyway.
_TOLERANCES: tuple[float, ...] = (0.35, 0.47, 0.14, 0.26, 0.21, 0.33, 0.08)
_TOLERANCES += (0.16, 0.13, 0.11, 0.08, 0.05, 0.07, 0.13, 0.41, 0.29, 4.78)


class ViewConstants(NamedTuple):
    """A view's constants. `SiteScorer` says what each means."""

    whitened: bool
    variance: Sequence[float]
    freedom: float
    even_evidence: float
    trust: Sequence[float]
    lone_chance: Sequence[float]
    lone_gap: Sequence[float]
    lone_spread: float
    lone_weight: float
    lone_margin: float
    site_test: Sequence[float]
    site_weight: float
    doubt: Sequence[float]


USUAL_CONSTANTS: dict[str | None, ViewConstants] = {
    SACCADES: ViewConstants(
        whitened=False,
        variance=(1.23, 3.57, 0.096),
        freedom=84,
        even_evidence=52.2,
        trust=(-0.305, 0.493, 0.379),
        lone_chance=(-0.454, 0.872, 1.41, 0.1),
        lone_gap=(-4.11, -0.057, -0.513, 0.718, -0.133, -0.074, -2.73, 0),
        lone_spread=0.272,
        lone_weight=0.178,
        lone_margin=0,
        site_test=(-1.44, -3.47, 2.25, 4.96, 2.27),
        site_weight=2.19,
        doubt=(-4.7, 2.63, 0.698, 0, 2.86, 9.08, 0, -0.367, 3.4),
    ),
    SECONDS: ViewConstants(
        whitened=True,
        variance=(3.77, 0.957, -0.041),
        freedom=100,
        even_evidence=4.48,
        trust=(0, 0, 0),
        lone_chance=(1.52, 0.704, 0.984, 0.742),
        lone_gap=(0.716, 0.426, 0.903, 0.435, -0.328, -1.23, 0, -70.5),
        lone_spread=0.335,
        lone_weight=0,
        lone_margin=0.386,
        site_test=(-4.81, -9.87, 4.2, 2.02, 0.219),
        site_weight=-0.888,
        doubt=(-1.64, 2.24, 1.82, -1.68, 2.71, 6.74, 0.101, -0.133, 1.58),
    ),
}
# Nothing is known of a user's own embedder, so it has the saccades' guard and plain guesses.
USUAL_CONSTANTS[None] = USUAL_CONSTANTS[SACCADES]._replace(
    variance=(1.2, 1, 0),
    freedom=100,
    even_evidence=1,
    trust=(0, 0, 0),
    lone_chance=(0, 1, 1, 0),
    lone_weight=0,
)


class SiteScorer(Versioned, BaseEstimator):
    """Score in standard deviations above what strangers score on the template's own set-up.

    Templates are sorted into sites by their set-ups. At a site, each view is centred on what the
    templates share, and may be whitened by the scatter within a person (WCCN; Hatch and others,
    2006). With ``c`` the cosine and ``s`` the spread of the probe's values over all templates but
    its best, a view's score is ``z = artanh(c) / s`` (T-norm; Auckenthaler and others, 2000). The
    views are fused as ``sum(w * z) / sd``, where ``w`` is the score that the owner is expected to
    get.

    A template from another set-up than its site's would match every stranger on that set-up. A
    distance cannot be misled in that way, since it needs no centre. The lone test scales
    ``log(d0 / d)``, where ``d`` is the squared distance from the template, and ``d0`` is what near
    strangers keep: a part for chance, and a gap that stays however long the gaze is. Both are
    foretold from the enrolment itself, and so with caution. The score is multiplied by the
    probability that the enrolment is gaze, since a random signal's strangers come as near as its
    owner. Among three or more, the site's test takes ``d0`` from the members' distances instead,
    and may raise that score part of the way.

    Each T-normalised score is lowered towards this one, by a doubt between 0 and 1 that grows as
    the template lies off the site's set-up. None is lowered below 1, which no useful threshold
    accepts, and a probe's order of the people never changes.

    Without a site, a score is standardised against the cohort of training people (S-norm; Kenny,
    2010), and lowered in the same way as the template lies off their set-up. Where that is not
    known, as with the pretrained model, the score is the lone test's, but no more than the S-norm
    of the leading view if that has a cohort.

    An embedder that is not cut into parts has no lone test. Its scores fade to nothing instead, as
    the template's offset grows from ``stray_offset`` to ``far_offset``.

    ``scripts/fit_constants.py`` fitted the defaults to the pretrained model.

    Parameters
    ----------
    tolerances : sequence of 17 floats
        How much one site's people usually differ. Five are for the logarithms of the rate, the
        noise, the roughness, the drift and the size of large steps. Two are for how often the eye
        is lost and a sample repeats, four for the saccades' headings and three for their course.
        The last are for the network's unfamiliarity with the gaze, the distance at which it places
        made-up twins, and its log odds that the signal is no gaze.
    measuring_s : float
        The seconds of gaze from which a set-up's error is as large as those differences.
    widest_spread : float
        By what factor a site's own spread may be wider or narrower than those differences.
    stray_offset, far_offset : float
        The offsets from which gaze is checked for a mistaken export, and from which its set-up is
        called another. An offset is the mean of the squared deviations from the site's median, in
        the site's own spread.
    far_outlier : float
        The outlier from which a set-up is called another. That is the largest of those deviations.
    usual_twins : sequence of 4 floats
        The logarithm of the twins' distance where it was not measured, and its growth with
        slowness, noise and smoothness.
    usual_unfamiliarity : float
        The unfamiliarity of ordinary gaze. Less counts as this, as does an unknown one.
    prior_templates : float
        For how many templates the usual spread counts in ``s``.
    correlation : float
        That between two views' scores for a stranger, which gives ``sd``.
    handicaps : sequence of 3 floats
        How much less an owner is expected to score for slowness, noise and the probe's offset. They
        bear on the likelihood ratios alone.
    views : list of dict, optional
        For each view, the constants to change from those usual for its unit of evidence. In a
        sequence, the first is a level, and each other one is the factor of a term.

        - ``whitened``, whether the view is whitened: at a site by everyone's scatter, and for a
          distance by the template's own.
        - ``variance`` of strangers' values. Its logarithm grows with the part that the templates
          share, and with slowness.
        - ``freedom``, the degrees of freedom of strangers' ``z``.
        - ``even_evidence``, at which a vector is half the person's and half chance.
        - ``trust``, the logarithm of a factor of ``w``. It falls with slowness and noise.
        - ``lone_chance`` and ``lone_gap``, the logarithms of the two parts of ``d0``. The first
          follows the scarcity of evidence, the owner's scatter and the twins' distance. The second
          follows the noise times the scarcity, the noise, the scatter, the enrolment's length, the
          smoothness, the slowness and the unfamiliarity.
        - ``lone_spread``, the unit of ``log(d0 / d)``. The view with the most parts leads that
          test, and ``lone_weight`` is how much of another view's score is added. Where no other
          view adds any, ``lone_margin`` is taken off.
        - ``site_test``, which follows how a pair differs from the site's near pairs: in ``d``, the
          scarcity, the scatter and the twins' distance. ``site_weight`` is the part of the way, as
          log odds, which fall with the offset that the probe shares with the template.
        - ``doubt``, as log odds. It follows that shared offset, the same in the rate alone, how
          much farther out the probe lies, how far the template's first view lies from the site's
          centre, the site's smallness, how far the views' scores differ, the site's test, and how
          much more the enrolment scatters than the others, as one does that mixes two set-ups.

    Attributes
    ----------
    constants_ : list of dict
        Each view's constants.
    cohorts_ : list
        Each view's summary of the training people, or None.
    home_ : ndarray of shape (2, n_features)
        The median of their set-ups, and the spread about it. It has no rows if they are unknown.

    See Also
    --------
    TailCalibrator : Turns these scores into decisions.

    Examples
    --------
    >>> import skgaze as sg
    >>> gallery = sg.Gallery("precomputed", scorer=sg.SiteScorer(prior_templates=20))
    >>> gallery.enrol([[1, 0], [0, 1]], ["ann", "bob"]).predict([[0.9, 0.2]]).tolist()
    ['ann']
    """

    def __init__(
        self,
        *,
        tolerances: Sequence[float] = _TOLERANCES,
        measuring_s: float = 14,
        widest_spread: float = 2.53,
        stray_offset: float = 1.54,
        far_offset: float = 5.2,
        far_outlier: float = 62.4,
        usual_twins: Sequence[float] = (-1.98, -0.09, -0.35, -1.23),
        usual_unfamiliarity: float = 0.05,
        prior_templates: float = 3.79,
        correlation: float = 0.445,
        handicaps: Sequence[float] = (0.109, 0.03, 0.369),
        views: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self.tolerances = tolerances
        self.measuring_s = measuring_s
        self.widest_spread = widest_spread
        self.stray_offset = stray_offset
        self.far_offset = far_offset
        self.far_outlier = far_outlier
        self.usual_twins = usual_twins
        self.usual_unfamiliarity = usual_unfamiliarity
        self.prior_templates = prior_templates
        self.correlation = correlation
        self.handicaps = handicaps
        self.views = views

    def fit(self, embedders: Sequence[Embedder], cohort: Probes | None) -> Self:
        """Settle each view's constants, and summarise the training people.

        Parameters
        ----------
        embedders : list of Embedder
            The gallery's, fitted.
        cohort : object or None
            The training people's templates, as the gallery embedded them.

        Returns
        -------
        self
            The scorer.
        """
        self.constants_: list[dict[str, Any]] = [
            USUAL_CONSTANTS[embedder.evidence_unit]._asdict() | dict(changes)
            for embedder, changes in zip(
                embedders, self.views or [{}] * len(embedders), strict=True
            )
        ]
        self.cohorts_: list[Cohort | None] = [None] * len(embedders)
        self.home_: Floats = np.zeros((0, len(UNKNOWN)))
        if cohort is not None:
            for place, (vectors, evidence) in enumerate(cohort.views):
                weights = embedders[place]._coordinate_weights(evidence)
                units = unit_length(vectors if weights is None else vectors * weights)
                self.cohorts_[place] = Cohort.of(units)
            _, setups, seconds = cohort.take(cohort.seconds > 0)
            if len(seconds):
                self.home_ = np.array(Spread.of(setups, seconds, self._units)[:2])
        return self

    @property
    def _widths(self) -> list[int | None]:
        return [cohort and len(cohort.mean) for cohort in self.cohorts_]

    @property
    def _constants(self) -> list[ViewConstants]:
        return [ViewConstants(**constants) for constants in self.constants_]

    @property
    def _home(self) -> Spread | None:
        return Spread(self.home_[0], self.home_[1], self._units) if len(self.home_) else None

    @property
    def _units(self) -> Units:
        scales = np.concatenate([self.tolerances, np.ones(N_AXES)])
        return Units(scales, self.measuring_s, self.widest_spread)


class Scores(NamedTuple):
    """A row for each probe, and a column for each person."""

    values: Floats
    expected: Floats  # What the person's own probe would score, from that much evidence there.
    views: Floats  # The scores of each view, one after the other.


class Pairs(NamedTuple):
    """What is known of some probes and templates, besides their vectors. Its arrays broadcast."""

    probe_evidence: Sequence[Floats]  # In each view.
    template_evidence: Sequence[Floats]
    slowness: Floats  # These two are the worse side's.
    noisiness: Floats
    probe_offsets: Floats


class Distances(NamedTuple):
    """What the tests by distance know of some pairs in one view. Its arrays broadcast.

    All but the last three are logarithms.
    """

    squares: Floats
    scarcity: Floats  # The sum of the two sides' reciprocal evidence.
    scatter: Floats
    twins: Floats  # The rest are the template's, from `lone_traits`.
    noisiness: Floats
    minutes: Floats
    smoothness: Floats
    slowness: Floats
    unfamiliarity: Floats
    gaze_probability: Floats

    def of_owners(self) -> Self:
        """Give what the templates' own people are expected to show."""
        return self._replace(squares=self.scatter + self.scarcity)


class Signs(NamedTuple):
    """What a site shows of whether a probe and a template share another set-up. It broadcasts."""

    shared: Floats  # These three are of offsets, as ``log1p``.
    shared_rate: Floats
    farther: Floats
    oddness: Floats
    smallness: Floats
    near: Sequence[Distances]  # In each view.


def faults_of(setups: Floats) -> Floats:
    """Give the slowness, the noisiness and the smoothness, in logarithms; 0 where unknown.

    The first is squared, since saccades fade fast.
    """
    slowness = np.fmax(_GOOD_RATE - setups[:, RATE], 0) ** 2
    noisiness = np.fmax(setups[:, NOISE] - _GOOD_NOISE, 0)
    return np.array([slowness, noisiness, np.fmax(_GOOD_ROUGHNESS - setups[:, ROUGHNESS], 0)])


def is_poor(scorer: SiteScorer, setups: Floats) -> NDArray[np.bool_]:
    """Tell which set-ups are slower or noisier than anyone at the model's own site would be."""
    slowness, noisiness, _ = faults_of(setups)
    widest = scorer.widest_spread * scorer._units.scales
    return (slowness > widest[RATE] ** 2) | (noisiness > widest[NOISE])


def lone_traits(scorer: SiteScorer, setups: Floats, seconds: Floats) -> list[Floats]:
    """Give what templates' set-ups add to `Distances`. An unknown twins' distance is guessed."""
    faults, twins = faults_of(setups), setups[:, TWIN_DISTANCE]
    twins = np.where(np.isnan(twins), _linear(scorer.usual_twins, faults), twins)
    twins[seconds == 0] = np.nan  # Without any set-up there is no test.
    unfamiliarity = np.fmax(np.exp(setups[:, UNFAMILIARITY]), scorer.usual_unfamiliarity)
    (slowness, noisiness, smoothness), minutes = faults, np.log(seconds.clip(1e-9) / 60)
    gaze_probability = np.nan_to_num(expit(-setups[:, SIGNAL_ODDS]), nan=1)
    return [twins, noisiness, minutes, smoothness, slowness, unfamiliarity, gaze_probability]


def site_scores(scorer: SiteScorer, likenesses: Sequence[Likeness], pairs: Pairs) -> Scores:
    """T-normalise each view, take it from Student's t to the normal, and fuse the views."""
    scores, expected, prior = [], [], scorer.prior_templates
    for place, (view, found) in enumerate(zip(scorer._constants, likenesses, strict=True)):
        variance, per_likeness, per_slowness = view.variance
        usual = variance * np.exp(per_likeness * found.shared + per_slowness * pairs.slowness)
        spread = np.sqrt((found.squares + prior * usual) / (found.freedom + prior))
        scores.append(as_normal(found.values / spread, view.freedom))
        expected.append(owners_cosine(pairs, place, view.even_evidence) * found.gains / spread)
    return fused(scorer, np.array(scores), np.array(expected), pairs)


def owners_cosine(pairs: Pairs, place: int, even_evidence: float) -> Floats:
    """Give the cosine that two vectors of one person are expected to have in one view."""
    asked, known = pairs.probe_evidence[place], pairs.template_evidence[place]
    return np.sqrt(asked / (asked + even_evidence) * known / (known + even_evidence))


def fused(scorer: SiteScorer, scores: Floats, expected: Floats, pairs: Pairs) -> Scores:
    """Weigh the views by what the owner is expected to score, keeping a variance of one."""
    weights, correlation = np.ones_like(scores), scorer.correlation
    for place, view in enumerate(scorer._constants if len(scores) > 1 else ()):
        trust = _linear(view.trust, [-pairs.slowness, -pairs.noisiness])
        weights[place] = expected[place] * np.exp(trust)
    variance = (1 - correlation) * (weights**2).sum(axis=0) + correlation * weights.sum(axis=0) ** 2
    weights /= np.sqrt(variance.clip(1e-300))
    return Scores((weights * scores).sum(axis=0), (weights * expected).sum(axis=0), scores)


def handicapped(scorer: SiteScorer, scores: Scores, pairs: Pairs) -> Scores:
    """Expect less of an owner on a poor tracker, and of a probe from another set-up."""
    terms = pairs.slowness, pairs.noisiness, np.log(np.maximum(pairs.probe_offsets, 1))
    return scores._replace(
        expected=scores.expected / np.exp(_linear([0, *scorer.handicaps], terms))
    )


def lone_scores(view: ViewConstants, found: Distances) -> tuple[Floats, Floats]:
    """Standardise distances by what strangers keep. Give also what the owner should score."""
    chance = _linear(view.lone_chance, [found.scarcity, found.scatter, found.twins])
    level, per_scarcity, per_noise, *factors = view.lone_gap
    traits = found.scatter, found.minutes, found.smoothness, found.slowness, found.unfamiliarity
    # Noise never widens the gap, however much or little gaze there is.
    by_noise = found.noisiness * np.minimum(per_noise + per_scarcity * found.scarcity, 0)
    gap = _linear([level, *factors], traits) + by_noise
    strangers = np.log(np.exp(chance) + np.exp(gap))
    scores, expected = (
        (strangers - d.squares) / view.lone_spread for d in (found, found.of_owners())
    )
    # Where even the owner would fail, hardly anything is expected, and a failure says little.
    expected = np.where(np.isnan(scores), np.nan, np.log1p(np.exp(expected)))
    return scores * found.gaze_probability, expected * found.gaze_probability


def lone_test(scorer: SiteScorer, distances: Sequence[Distances], leading: int) -> Scores:
    """Add to the leading view's lone scores a share of the others', which fail on other set-ups."""
    views = scorer._constants
    found = np.nan_to_num([lone_scores(*both) for both in zip(views, distances, strict=True)])
    weights = [1 if place == leading else view.lone_weight for place, view in enumerate(views)]
    values, expected = np.tensordot(weights, found, axes=1)
    margin = views[leading].lone_margin * (np.count_nonzero(weights) == 1)
    return Scores(values - margin, expected, found[:, 0])


def site_test(view: ViewConstants, found: Distances, near: Distances) -> Floats:
    """Standardise distances by those of near members. Give also what the owner should score."""
    terms = found.scarcity - near.scarcity, found.scatter - near.scatter, found.twins - near.twins
    sides = found, found.of_owners()
    return np.array([_linear(view.site_test, [d.squares - near.squares, *terms]) for d in sides])


def limits_of(
    scorer: SiteScorer, leading: int, scores: Scores, distances: Sequence[Distances], signs: Signs
) -> Scores:
    """Move a site's scores down towards those by distance, as far as each pair is in doubt."""
    view, alone = scorer._constants[leading], lone_test(scorer, distances, leading)[:2]
    found, near = distances[leading], signs.near[leading]
    by_site = site_test(view, found, near)
    least = alone + expit(view.site_weight - signs.shared) * np.fmax(by_site - alone, 0)
    terms = signs.shared, signs.shared_rate, signs.farther, signs.oddness, signs.smallness
    discord = np.ptp(scores.views, axis=0)  # A mistake often misleads one view alone.
    nearness = np.nan_to_num(by_site[0], nan=view.site_test[0])
    unsteadiness = np.fmax(found.scatter - near.scatter, 0)
    doubt = expit(_linear(view.doubt, [*terms, discord, nearness, unsteadiness]))
    values, expected = scores[:2] - doubt * np.maximum(scores[:2] - least, 0)
    return scores._replace(values=values, expected=expected)


def lowered(scores: Floats, limits: Floats, keep_rank: NDArray[np.bool_]) -> Floats:
    """Lower scores to their limits. Those whom a marked person outranks stay below that person.

    They are no likelier than before.
    """
    order = np.argsort(-scores, axis=1)
    found = np.minimum(scores, np.maximum(limits, _HARMLESS_SCORE))
    ranked = np.take_along_axis(found, order, axis=1)
    ceilings = np.minimum.accumulate(np.where(keep_rank[order], ranked, np.inf), axis=1)
    np.put_along_axis(found, order, np.minimum(ranked, ceilings), axis=1)
    return found + (scores - found) / 1000  # That breaks the ties.


def clear_of_lowered(threshold: float) -> float:
    """Raise a threshold that lies among the ties of `lowered`, where it would undo the guard."""
    above = _HARMLESS_SCORE + 0.1
    return above if _HARMLESS_SCORE <= threshold < above else threshold


def _linear(constants: Sequence[float], terms: Any) -> Any:
    """Add to the first constant each term times one of the others."""
    first, *factors = constants
    return first + sum(factor * term for factor, term in zip(factors, terms, strict=True))


def as_normal(scores: Floats, freedom: float) -> Floats:
    """Take scores from Student's t to the normal, as Wallace (1959) approximates it."""
    return np.copysign(np.sqrt(freedom * np.log1p(scores**2 / freedom)), scores)
