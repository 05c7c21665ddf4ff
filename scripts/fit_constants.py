"""Fit the gallery's constants to the pretrained model.

Run it as ``SKGAZE_DATA=<folder> python scripts/fit_constants.py``. It prints the defaults of
``SiteScorer`` and ``TailCalibrator`` and some constants of modules. Then it prints each lab's
errors under a guard and ratios that were fitted without that lab. It starts from the defaults, so
each run moves them a little. Of the four large labs, only the even-numbered people are fitted on.
"""

import argparse
import math
import sys
import warnings
from copy import copy, deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path
from pprint import pp
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri, stdtrit
from scipy.stats import poisson

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "benchmarks"))

import live_errors
from drawn_galleries import (
    CASES,
    FITTED_MIXTURES,
    HARD_TO_RANK,
    HOSTS,
    SHORT_ENROLMENTS,
    SOURCES,
    claims_in,
    draws,
    embedded,
    errors,
    first_release,
    own_model,
    pretrained,
)
from mistakes import MISTAKES
from protocols import names

from skgaze import Recordings
from skgaze.evaluation import cllr, min_cllr
from skgaze.exceptions import DataWarning
from skgaze.gallery import Addition, Probes
from skgaze.gallery._judge import Judge
from skgaze.gallery._live import (
    CHECK_S,
    FIRST_LOOK_S,
    LOOK_GROWTH,
    alarm_level,
    evidence_against,
    tries_in,
)
from skgaze.gallery._mistakes import best_correction
from skgaze.gallery._scorer import (
    Scores,
    faults_of,
    handicapped,
    limits_of,
    lone_scores,
    lone_test,
    lowered,
    site_scores,
)
from skgaze.gallery._setups import (
    N_FEATURES,
    N_PLAIN,
    TWIN_DISTANCE,
    UNFAMILIARITY,
    Spread,
    with_signatures,
)
from skgaze.gallery._sites import UNGUARDED_SPREAD, Site
from skgaze.readers import BLOCK_MS

LARGE_LABS = ("BioEye", "GazeCom", "Tobii", "Quest Pro")
SACCADES, NETWORK = 0, 1
# What a case may show at a rate of 1%. It leaves room below the 2% and 3% that are promised.
MOST_ACCEPTED, MOST_ACCEPTED_IN_A_MIXTURE = 0.013, 0.018
COST_OF_EXCESS = 0.2  # For each point beyond those. The first few points cost more.
# Chance does not explain so many points, so beyond them the cost grows fast. Held to that, the
# saccades alone would lower owners below others in a small gallery with a lab's own model.
GROSS_EXCESS = {SACCADES: np.inf, NETWORK: 4}
# Simulated people are so alike that a gallery of few could keep its rate only by refusing them all.
MOST_ACCEPTED_IF_SIMULATED = 0.03
# Whole labs, whose EER suffers from every owner that the guard turns away, and how often each
# counts. In the first, one owner decides the EER, and the Tobii mixes two rates.
WHOLE_LABS = {
    "BioEye reading, 60 s": 3,
    "BioEye reading, noisy probes": 1,
    "BioEye dot": 1,
    "BioEye dot, then reading": 1,
    "BioEye reading, 5 s each": 1,
    "GazeCom, 20 s": 1,
    "Tobii": 4,
    "SMI REDn": 1,
    "EyeT4Empathy": 1,
}
GOOD_TRACKERS = ("BioEye reading, 60 s", "BioEye dot", "GazeCom, 60 s")
LONG_ENROLMENTS = "gazecom, 15 videos"
PEOPLE_IN_A_SEARCH = 25  # These labs must also keep the rate of a search among so many.
# The shares of a site's own people whose export is checked for mistakes, and who are called apart.
SHARE_OF_STRAYS, SHARE_APART = 0.18, 0.025
SHARE_TOLD_IN_VAIN = 0.02  # Of good probes, that are said to look mistaken.
SHARE_OF_ODD_SPREADS = 0.1  # Of the labs' features, whose own spread is not believed in full.
GUESTS_HOSTS_AND_DRAWS = ((1, 20, 20), (3, 20, 8), (8, 20, 3), (1, 1, 20), (1, 3, 14), (2, 50, 8))
# How much each kind of group counts, against a mixture.
ALONE, AT_A_SITE, WHOLE_LAB, WITH_FEW_HOSTS, OWN_MODEL = 35, 20, 375, 0.7, 4
# Every guard falls back on the lone test, and in a pair nothing shows who is the mistaken one.
ALONE_AND_MISTAKEN, WITH_ONE_HOST = 12, 3
REAL_GUESTS = 3  # Another lab's people are likelier guests than any one mistake.
# The model card's rows whose false rejects are hardest to keep low count so many times.
HEADLINES = {"Tobii": 24, "Hooge RED250, 8 images": 9, "BioEye dot, then reading": 12}
HEADLINES |= dict.fromkeys(["BioEye reading, 5 s", "GazeCom, 20 s", "BioEye, a year later"], 5)
HEADLINES |= dict.fromkeys([*SHORT_ENROLMENTS, "Simulated"], 3)  # These let most strangers in.
PULL = 0.03  # Ten labs cannot settle every constant, so a step must earn its length.
SOFTNESS = 0.15  # Of the step at a threshold, so that errors have a gradient.
PAIRS_IN_A_GROUP = 60  # About so many true ones, and four times as many false ones.


def fitting_people(case):
    """Give a case's people, or of a large lab the even-numbered ones."""
    return embedded(case).half(0 if case.lab in LARGE_LABS else None)


def sizes_of(case, people):
    """Give the sizes of gallery that leave half of the people as strangers."""
    return [min(size, len(people.templates) // 2) for size in case.sizes]


def wholes_of(people):
    """Join everyone's templates."""
    return Probes.concat([addition.whole for (addition,) in people.templates.values()])


def fit_setups(scorer, cases):
    """Measure how far the set-ups of one lab's people lie apart, and what is usual of them."""
    sites = {case.source: fitting_people(case) for case in cases if not case.enrolled_from}
    wholes = [wholes_of(people) for people in sites.values() if len(people.templates) > 10]
    variances = np.mean([np.nanvar(w.setups[:, :N_FEATURES], axis=0) for w in wholes], axis=0)
    # Most labs have one rate, so its spread says nothing. A factor of 1.4 counts as one unit.
    scorer.tolerances = (0.35, *np.sqrt(variances[1:]).round(2).tolist())

    lengths = []
    for case in (c for c in cases if 2 < c.seconds < np.inf and not c.enrolled_from):
        short, long = fitting_people(case).probes, wholes_of(fitting_people(case))
        ratio = np.nanvar(short.setups[:, N_FEATURES:], axis=0).sum()
        ratio /= np.nanvar(long.setups[:, N_FEATURES:], axis=0).sum()
        lengths.append(
            (ratio - 1) / (1 / np.median(short.seconds) - ratio / np.median(long.seconds))
        )
    scorer.measuring_s = round(float(np.median(lengths)), 1)

    units = scorer._units._replace(widest_spread=100.0)
    factors = np.log([Spread.of(*whole[1:], units).widths / units.scales for whole in wholes])
    widest = np.nanquantile(np.abs(factors), 1 - SHARE_OF_ODD_SPREADS)
    scorer.widest_spread = round(math.exp(widest), 2)

    rng, strays = np.random.default_rng(0), []
    for whole, _ in product(wholes, range(20)):
        some = whole.take(rng.permutation(whole.size)[:20])
        spread = Spread.of(*some[1:], scorer._units)
        outliers = np.nanmax(spread.deviations(*some[1:]), axis=1)
        strays.append((spread.offsets(*some[1:], own=True), outliers))
    found = np.hstack(strays)
    scorer.stray_offset = round(float(np.quantile(found[0], 1 - SHARE_OF_STRAYS)), 2)
    # A few labs do mix set-ups, and their strays are no measure for the others.
    of_labs = np.quantile(found.reshape(2, len(wholes), -1), 1 - SHARE_APART / 2, axis=2)
    scorer.far_offset, scorer.far_outlier = np.quantile(of_labs, 0.75, axis=1).round(1).tolist()

    setups = np.concatenate([whole.setups[:20] for whole in wholes])
    setups = setups[~np.isnan(setups[:, TWIN_DISTANCE])]
    terms = np.column_stack([np.ones(len(setups)), *faults_of(setups)])
    line = np.linalg.lstsq(terms, setups[:, TWIN_DISTANCE])[0]
    line[0] += np.quantile(setups[:, TWIN_DISTANCE] - terms @ line, 0.25)  # A guess errs low.
    scorer.usual_twins = tuple(line.round(2).tolist())
    scorer.usual_unfamiliarity = round(float(np.exp(np.median(setups[:, UNFAMILIARITY]))), 3)


def most_left_by_a_correction(state, cases):
    """Find how far a correction must bring a probe towards its site to be more than chance."""
    rng, left = np.random.default_rng(0), []
    for case in {case.lab: case for case in reversed(cases)}.values():
        people, gaze = fitting_people(case), SOURCES[case.source]()["probes"]
        gaze = gaze[np.isin(names(gaze), list(people.templates))]
        for judge, *_ in draws(people, min(len(people.templates), 10), 160, state):
            probe, usual = gaze[[rng.integers(len(gaze))]], judge.matcher.spread_around(0)
            is_checked = usual.offsets(*judge.embed(probe)[1:]) > state.scorer.stray_offset
            left.append(best_correction(probe, usual, 30)[1] if is_checked else np.inf)
    return round(float(np.nanquantile(left, SHARE_TOLD_IN_VAIN)), 2)


def first_release_constants():
    """Fit how unusual a template of 0.1 may be, and its strangers' spread, on good trackers."""
    state, highest, unusual = first_release()._state, [], []
    for title in GOOD_TRACKERS:
        people = fitting_people(CASES[title]._replace(model=first_release.__name__))
        for name, (addition,) in people.templates.items():
            people.templates[name] = (Addition(Probes.without_setups(addition.whole.views)),)
        drawn = list(draws(people, 10, 40, state))
        claims = claims_in(drawn)
        highest.append(np.quantile(claims.scores[~claims.true.any(axis=1)], 0.99))
        found = [draw.judge.matcher.sites[0].views[0].unusualness() for draw in drawn]
        unusual.append(np.quantile(found, 1 - 2 * SHARE_APART))
    spread = UNGUARDED_SPREAD * max(highest) / state.calibrator._score_at(0.01)
    return {"MOST_UNUSUAL": f"{max(unusual):.2f}", "UNGUARDED_SPREAD": f"{spread:.2f}"}


def mapped(function, *trees):
    """Apply a function to the matching arrays in tuples and lists that are nested alike."""
    if not isinstance(first := trees[0], tuple | list):
        return function(*trees)
    branches = [mapped(function, *parts) for parts in zip(*trees, strict=True)]
    return type(first)(*branches) if hasattr(first, "_fields") else branches


def joined(*arrays):
    """Join arrays."""
    return np.concatenate(arrays)


def up_to(leading, scorer):
    """Give the scorer without the views after the leading one."""
    scorer = copy(scorer)
    scorer.constants_ = scorer.constants_[: leading + 1]
    return scorer


class Facts(NamedTuple):
    """All that the scores of some pairs of a probe and a template are computed from."""

    true: np.ndarray
    distances: list  # In each view.
    pairs: tuple
    likenesses: list = ()  # The rest only at a site.
    signs: tuple = ()
    shared_by_saccades: object = ()  # With the saccades alone, a probe has no signature.

    def where(self, chosen):
        """Keep some pairs, in flat arrays."""
        return mapped(lambda array: np.broadcast_to(array, chosen.shape)[chosen], self)

    def unguarded(self, scorer, leading):
        """Give a site's own scores, with the views up to the leading one."""
        likenesses = self.likenesses[: leading + 1]
        return self.signs and site_scores(up_to(leading, scorer), likenesses, self.pairs)

    def scores(self, scorer, leading, at_site=None, *, final=False):
        """Score with the views up to the leading one. Unless `final`, a limit has no floor."""
        scorer, distances = up_to(leading, scorer), self.distances[: leading + 1]
        if not self.signs:
            scores, expected, _ = lone_test(scorer, distances, leading)
        else:
            at_site = at_site or self.unguarded(scorer, leading)
            shared = self.signs.shared if leading == NETWORK else self.shared_by_saccades
            signs = self.signs._replace(shared=shared)
            scores, expected, _ = limits_of(scorer, leading, at_site, distances, signs)
            if final:
                scores = lowered(at_site.values[:, None], scores[:, None], np.ones(1, bool))[:, 0]
        # With the saccades alone, fewer than six are not enough for any answer.
        enough = (leading == NETWORK) | (self.distances[SACCADES].scarcity < -math.log(6))
        return Scores(scores * enough, expected, None)


def facts_at(site, probes, true):
    """Gather what a site knows of each probe and each of its templates."""
    # The guard must hold for a mistake that happens not to look like a random signal.
    distances = [found._replace(gaze_probability=1.0) for found in site.distances(probes)]
    facts = Facts(true, distances, site.pairs(probes))
    if not site.adapted:
        return facts
    signs, absent = site.signs(probes, facts.pairs), np.full(probes.size, -1)
    unsigned = probes._replace(setups=with_signatures(probes.setups[:, :N_PLAIN], None))
    shared = site.signs(unsigned, facts.pairs).shared
    return Facts(*facts[:3], site.likenesses(probes, absent), signs, shared)


class Group(NamedTuple):
    """Some pairs from galleries of one kind, with how much each stands for."""

    title: str
    labs: set
    importance: float
    most_accepted: float
    facts: Facts
    weights: np.ndarray  # They sum to one over the true pairs, and over the false ones.
    is_whole_lab: bool = False
    has_mistake: bool = False

    @property
    def is_plain(self):
        """Whether its galleries are of one real lab's own people."""
        return self.most_accepted <= MOST_ACCEPTED and not (self.is_whole_lab or self.has_mistake)


def thinned(facts, scorer, n_pairs=PAIRS_IN_A_GROUP):
    """Keep few pairs, and of the false ones mostly those that score high. Give their weights."""
    true, scores = facts.true, np.maximum(*(facts.scores(scorer, v)[0] for v in (0, 1)))
    ranks = np.argsort(np.argsort(np.where(true, np.inf, -scores))) + 1
    counts = np.where(true, true.sum(), np.minimum(ranks, len(true) / 2))
    shares = np.minimum(n_pairs / counts, 1)
    kept = np.random.default_rng(0).random(len(true)) < shares
    true, weights = true[kept], 1 / shares[kept]
    return facts.where(kept), weights / np.where(true, weights[true].sum(), weights[~true].sum())


def most_accepted(title, size=None):
    """Give the share of false accepts that a case may show in a gallery of this size."""
    if title not in CASES:
        return MOST_ACCEPTED_IN_A_MIXTURE
    share = MOST_ACCEPTED_IF_SIMULATED if title == "Simulated" else MOST_ACCEPTED
    # With much gaze, a few look-alikes decide the rate, and half of a lab has few of them.
    return share / 2 if size in (1, 2) and CASES[title].seconds == np.inf else share


def lone_facts(state, people):
    """Pair every probe that has enough evidence with every template."""
    members = dict(enumerate(people.templates.values()))
    site = Site(state.scorer, state.embedders, members, adapt_from=np.inf)
    facts = facts_at(site, people.probes, people.y[:, None] == list(people.templates))
    enough = Judge(state, 2, 6).needed(people.probes)[:, None] == 0
    return facts.where(enough & ~np.isnan(facts.distances[NETWORK].squares))


def fit_lone_spreads(state, cases):
    """Scale the lone test so that its near strangers lie as the tail of a standard normal does."""
    labs = [lone_facts(state, fitting_people(case)) for case in cases if 1 in case.sizes]
    shares = [0.9, 0.995]
    for place, view in enumerate(state.scorer._constants):
        scores = (lone_scores(view, lab.distances[place])[0][~lab.true] for lab in labs)
        width = np.median([np.ptp(np.nanquantile(lab, shares)) for lab in scores])
        spread = view.lone_spread * width / np.ptp(ndtri(shares))
        state.scorer.constants_[place]["lone_spread"] = round(float(spread), 3)


def lone_groups(state):
    """Pair every probe with every template, on each set-up."""
    cases = {title: case for title, case in CASES.items() if 1 in case.sizes}
    cases |= {", ".join(key): c for key, c in FITTED_MIXTURES.items() if c.mistake is not None}
    for title, case in cases.items():
        facts = lone_facts(state, fitting_people(case))
        if 0 < facts.true.sum() < len(facts.true):
            importance = ALONE * HEADLINES.get(title, 1) if title in CASES else ALONE_AND_MISTAKEN
            accepted, has_mistake = most_accepted(title, 1), case.mistake is not None
            if has_mistake and case.source == LONG_ENROLMENTS:
                importance, accepted = ALONE, accepted / 2  # Look-alikes decide here too.
            facts = thinned(facts, state.scorer)
            yield Group(title, {case.lab}, importance, accepted, *facts, has_mistake=has_mistake)


def site_facts(drawn, *, members_claim=False):
    """Pair the tested templates of galleries with their owners' probes and with strangers'."""
    parts = []
    for judge, asked, columns, true in drawn:
        fair = true | ~true.any(axis=1, keepdims=True) | members_claim
        fair &= (judge.needed(asked) == 0)[:, None]
        for site in judge.matcher.sites:
            places = columns[:, None] == site.columns
            if site.adapted and places.any():
                parts.append(facts_at(site, asked, true @ places).where(fair @ places))
    return mapped(joined, *parts) if parts else None


def site_groups(state):
    """Draw galleries of each lab's own people, and galleries with guests."""
    for title, case in CASES.items():
        people = fitting_people(case)
        for size in sizes_of(case, people):
            if size > 1:
                facts = site_facts(draws(people, size, max(120 // size, 3), state, n_strangers=40))
                facts = thinned(facts, state.scorer, 2 * PAIRS_IN_A_GROUP)
                importance = AT_A_SITE * HEADLINES.get(title, 1)
                accepted = most_accepted(title, size)
                yield Group(f"{title}, {size}", {case.lab}, importance, accepted, *facts)
    for title in WHOLE_LABS:
        people = fitting_people(case := CASES[title])
        facts = site_facts(draws(people, len(people.templates), 1, state), members_claim=True)
        # Strangers must be kept out of a far larger gallery too, whose scores are in less doubt.
        smallness = facts.true * facts.signs.smallness
        facts = facts._replace(signs=facts.signs._replace(smallness=smallness))
        facts = thinned(facts, state.scorer, 5 * PAIRS_IN_A_GROUP)
        importance = WHOLE_LAB * WHOLE_LABS[title]
        yield Group(title, {case.lab}, importance, 0.01, *facts, is_whole_lab=True)
    for (lab, title), case in FITTED_MIXTURES.items():
        hosts, guests = fitting_people(HOSTS[lab]), fitting_people(case)
        for size, n_hosts, count in GUESTS_HOSTS_AND_DRAWS:
            if size < len(guests.templates) - 1 and n_hosts < len(hosts.templates):
                facts = site_facts(draws(guests, size, count, state, hosts, n_hosts, 40))
                if facts is None:  # The guests were always found to be a site of their own.
                    continue
                name = f"{lab} {n_hosts}, {title} {size}"
                importance = (2 if lab in LARGE_LABS else 1) if n_hosts >= 20 else WITH_FEW_HOSTS
                importance = WITH_ONE_HOST if n_hosts == 1 else importance
                importance *= REAL_GUESTS if case.mistake is None else 1
                importance *= min(len(np.unique(facts.signs.oddness)) / count / size, 1)
                facts = thinned(facts, state.scorer)
                yield Group(
                    name, {HOSTS[lab].lab, case.lab}, importance, most_accepted(name), *facts
                )


def own_model_groups(state):
    """Make the mistakes among readers again, with saccades that a lab has trained on its one task.

    Such a model tells set-ups apart far more sharply than the pretrained one. Give the groups of
    lone people, and those of guests.
    """
    state = replace(own_model()._state, scorer=deepcopy(state.scorer))
    state.scorer.cohorts_ = own_model().scorer_.cohorts_
    case, alone, among = HOSTS["BioEye"]._replace(model=own_model.__name__), [], []
    for mistake in MISTAKES:
        guests = fitting_people(case._replace(mistake=mistake))
        kinds = [(alone, lone_facts(state, guests))]
        for n_hosts in (5, 20):
            drawn = draws(guests, 1, 20, state, fitting_people(case), n_hosts, 40)
            kinds.append((among, site_facts(drawn)))
        for groups, facts in kinds:
            facts = thinned(facts, state.scorer)
            groups.append(Group(mistake, {case.lab}, OWN_MODEL, MOST_ACCEPTED_IN_A_MIXTURE, *facts))
    return alone, among


class Sample:
    """The pairs of many groups, which are scored at once."""

    def __init__(self, groups):
        self.groups, self.facts = groups, mapped(joined, *(group.facts for group in groups))
        self.weights = joined(*(group.weights for group in groups))
        self.places = np.arange(len(groups)).repeat([len(group.weights) for group in groups])
        self.importance = np.array([group.importance for group in groups])
        self.most_accepted = np.array([group.most_accepted for group in groups])
        self.is_whole_lab, self.last = np.array([group.is_whole_lab for group in groups]), {}

    def means(self, values):
        """Give each group's mean over its false pairs, and that over its true ones."""
        bins = 2 * self.places + self.facts.true
        return np.bincount(bins, self.weights * values, 2 * len(self.groups)).reshape(-1, 2).T

    def costs(self, state, leading):
        """Weigh each group's false rejects against false accepts beyond its limit."""
        # Most knobs are the guard's, and leave the site's own scores as they were.
        scorer = state.scorer
        key = repr([leading, scorer.get_params(), [view[:5] for view in scorer._constants]])
        if key not in self.last:
            self.last = {key: self.facts.unguarded(scorer, leading)}
        scores = self.facts.scores(scorer, leading, self.last[key])[0]
        rates = 0.01, 0.001, 0.01 / PEOPLE_IN_A_SEARCH
        usual, strict, searching = map(state.calibrator._score_at, rates)
        false, true = self.means(expit((scores - usual) / SOFTNESS))
        rarely_false, strictly_true = self.means(expit((scores - strict) / (2 * SOFTNESS)))
        nearly_true = self.means(expit(scores - usual))[1]  # It tells a near miss from a far one.
        rejected = 1 - 0.65 * true - 0.2 * strictly_true - 0.15 * nearly_true
        excess = 100 * beyond(false, self.most_accepted, 0.003)
        excess += 100 * beyond(rarely_false, self.most_accepted / 4, 0.001)
        named = PEOPLE_IN_A_SEARCH * self.means(expit((scores - searching) / SOFTNESS))[0]
        excess += 100 * self.is_whole_lab * beyond(named, self.most_accepted, 0.003)
        gross = np.maximum(excess - GROSS_EXCESS[leading], 0)
        excess += 4 * np.log1p(excess**2 / 2) + 4 * gross**2
        return np.sqrt(rejected + 0.02) + COST_OF_EXCESS * excess


def beyond(values, limits, softness):
    """Measure smoothly how far values lie above their limits."""
    return softness * np.logaddexp(0, (values - limits) / softness)


class Knob(NamedTuple):
    """A constant to fit: where it is kept, and its bounds."""

    holder: dict
    name: str
    low: object
    high: object


def optimise(knobs, cost, n_steps, pull=PULL):
    """Set the knobs to the least cost, drawn towards their present values."""
    sizes = [np.size(knob.holder[knob.name]) for knob in knobs]
    low, high, start = (
        joined(*(np.broadcast_to(pick(k), size) for k, size in zip(knobs, sizes, strict=True)))
        for pick in (lambda k: k.low, lambda k: k.high, lambda k: k.holder[k.name])
    )

    def turn(shares, digits=12):
        values = np.split((low + shares * (high - low)).round(digits), np.cumsum(sizes)[:-1])
        for knob, value in zip(knobs, values, strict=True):
            knob.holder[knob.name] = tuple(value.tolist()) if len(value) > 1 else value.item()

    def cost_at(shares):
        turn(shares)
        return (
            cost() + pull * ((shares - start) ** 2).sum()
        ) / 100  # That shortens the first step.

    options = {"maxiter": n_steps, "eps": 1e-5, "gtol": 0, "ftol": 1e-9, "maxcor": 40}
    start = ((start - low) / (high - low)).clip(0, 1)
    turn(minimize(cost_at, start, bounds=[(0, 1)] * len(start), options=options).x, digits=4)


def largest_galleries(state, cases):
    """Enrol all of each lab, and pair some of the probes with every template."""
    for people in map(fitting_people, cases):
        ((judge, asked, _, true),) = draws(people, len(people.templates), 1, state)
        site = max(judge.matcher.sites, key=lambda site: len(site.columns))
        rows = np.flatnonzero(true[:, site.columns].any(axis=1) & (judge.needed(asked) == 0))
        rows = rows[:: 1 + len(rows) // 200]
        yield facts_at(site, asked.take(rows), true[rows][:, site.columns])


def miss_rate(scorer, galleries):
    """Give a smooth logarithm of the share of owners whom someone else outranks."""
    misses = []
    for facts in galleries:
        scores = site_scores(scorer, facts.likenesses, facts.pairs).values
        leads = scores[facts.true] - np.where(facts.true, -np.inf, scores).max(axis=1)
        misses.append(expit(-leads / (2 * SOFTNESS)).mean())
    return np.log(misses).mean()


def fit_strangers(scorer, galleries):
    """Measure how strangers' values vary in each view, and how the two views' scores agree.

    Fitted with the guard, these would inflate the scores for it to lower, which it does less in a
    larger gallery than any here.
    """
    for place, constants in enumerate(scorer.constants_):
        found = [(facts.likenesses[place], facts.pairs.slowness) for facts in galleries]
        terms = [[1, likeness.shared, np.median(slowness)] for likeness, slowness in found]
        variances = [likeness.squares.sum() / likeness.freedom.sum() for likeness, _ in found]
        level, *factors = np.linalg.lstsq(terms, np.log(variances))[0].round(3).tolist()
        constants["variance"] = (round(math.exp(level), 3), *factors)
    strangers = (facts.unguarded(scorer, NETWORK).views[:, ~facts.true] for facts in galleries)
    correlations = [np.corrcoef(views)[0, 1] for views in strangers]
    # Set-ups that vary within a lab add to the correlation, and those are the guard's concern.
    scorer.correlation = round(float(np.quantile(correlations, 0.25)), 3)


def fit_trust(scorer, galleries, n_steps):
    """Weigh the views so that the owner stands out most."""
    saccades, network = scorer.constants_
    knobs = [Knob(saccades, "even_evidence", 10, 200), Knob(network, "even_evidence", 1, 15)]
    knobs.append(Knob(saccades, "trust", (-1, 0, 0), 2))
    optimise(knobs, lambda: miss_rate(scorer, galleries), n_steps, pull=3)


def fit_decisions(state, samples, n_steps, *, saccades_too):
    """Turn away the fewest owners while every group keeps its rate: saccades alone, then both."""
    scorer, (saccades, network) = vars(state.scorer), state.scorer.constants_

    def cost(leading, samples):
        importance = joined(*(sample.importance for sample in samples))
        costs = joined(*(sample.costs(state, leading) for sample in samples))
        return np.log(np.average(costs, weights=importance))

    def guard_of(view):
        seen = 3 if view is network else 1e-9  # These need a signature, or a second view.
        return [
            Knob(view, "lone_chance", (-3, 0, 0, -0.5), (4, 1.5, 2, 1.5)),
            Knob(view, "lone_gap", (-9, -1, -4, 0, -1, -3, -3, -150), (5, 1, 3, 2, 0, 0, 0, 0)),
            Knob(view, "site_test", (-8, -12, 0, 0, 0), (4, 0, 8, 8, 4)),
            Knob(view, "site_weight", -4, 4),
            Knob(
                view, "doubt", (-10, 0.1, 0, -seen, 0, 0, 0, -1, 0), (2, 8, 4, 0, 6, 30, seen, 0, 6)
            ),
        ]

    knobs = [Knob(saccades, "freedom", 2, 100)]
    if saccades_too:
        further = [*samples, *map(Sample, own_model_groups(state))]
        optimise(knobs + guard_of(saccades), lambda: cost(SACCADES, further), n_steps)
    knobs = [Knob(scorer, "prior_templates", 1, 30), Knob(saccades, "lone_weight", 0, 1)]
    knobs += guard_of(network)
    optimise(knobs, lambda: cost(NETWORK, samples), n_steps)
    weight, saccades["lone_weight"] = saccades["lone_weight"], 0
    optimise([Knob(network, "lone_margin", 0, 2)], lambda: cost(NETWORK, samples), n_steps)
    saccades["lone_weight"] = weight


def fit_ratios(state, samples, n_steps):
    """Bring the Cllr of each lab's own galleries as near as can be to its minimum."""
    scorer, calibrator = state.scorer, vars(state.calibrator)
    samples = [Sample([group for group in sample.groups if group.is_plain]) for sample in samples]

    def least_cost(group):
        counts = np.ceil(group.weights * 20_000).astype(int)  # They stand in for the weights.
        scores = group.facts.scores(scorer, NETWORK, final=True).values
        return min_cllr(group.facts.true.repeat(counts), scores.repeat(counts))

    def cllrs(sample):
        facts = sample.facts
        n_people = 1 / facts.signs.smallness if facts.signs else 1
        scores = handicapped(scorer, facts.scores(scorer, NETWORK, final=True), facts.pairs)
        ratios = state.calibrator._log_ratios(scores, n_people)
        losses = np.logaddexp(0, np.where(facts.true, -ratios, ratios))
        return sample.means(losses).mean(axis=0) / np.log(2)

    bounds = 1.25 * np.array([least_cost(g) for sample in samples for g in sample.groups]) + 0.02
    knobs = [
        Knob(vars(scorer), "handicaps", 0, 1),
        *(Knob(calibrator, name, (-2, 0), 2) for name in ("crossing", "slope", "floor")),
        Knob(calibrator, "lift", -3, 3),
    ]
    optimise(
        knobs,
        lambda: np.log(((joined(*map(cllrs, samples)) / bounds) ** 2).mean()),
        n_steps,
        pull=PULL / 2,
    )


def fit_tail(state):
    """Take the lightest tail, with the same score at 1%, under which searches keep their rate.

    Half of a lab has too few pairs of people for this, so it is fitted on everyone.
    """
    calibrator, at_one_percent = state.calibrator, state.calibrator._score_at(0.01)
    labs = [embedded(CASES[title]) for title in WHOLE_LABS]
    sizes = [len(people.templates) // 2 for people in labs]
    claims = [claims_in(draws(*lab, 12, state)) for lab in zip(labs, sizes, strict=True)]
    for freedom in (100, 50, *range(30, 9, -1)):
        calibrator.tail = (0, round(float(at_one_percent / stdtrit(freedom, 0.99)), 4), freedom)
        named = [errors(found, calibrator)[2] for found in claims]
        if np.average(named, weights=sizes) <= 0.01 and max(named) <= MOST_ACCEPTED_IN_A_MIXTURE:
            break


def fitted(start, groups, left_out=None, n_steps=150):
    """Fit the decisions and the ratios without the groups in which one lab has a part."""
    state = replace(start, scorer=deepcopy(start.scorer), calibrator=deepcopy(start.calibrator))
    samples = [Sample([group for group in kind if left_out not in group.labs]) for kind in groups]
    fit_decisions(state, samples, n_steps, saccades_too=left_out is None)
    fit_ratios(state, samples, n_steps)
    return state


def stream_scores(state, title, spans_s):
    """Score spans of a lab's streams against each half of it, whose other half are strangers.

    Give the scores and the log ratios by stream, span and template, and which template is whose.
    """
    sites, streams, _ = live_errors.halves(title, 0)
    people = np.concatenate([strangers for _, strangers in sites])
    parts = []
    for rows, (start, stop) in product(map(streams.get, people), spans_s):
        elapsed = (rows[:, 0] - rows[0, 0]) / 1000
        parts.append(rows[(start <= elapsed) & (elapsed < stop)])
    rates = [1000 / np.median(np.diff(streams[name][:, 0])) for name in people.repeat(len(spans_s))]
    gaze = Recordings.from_arrays([rows[:, 1:] for rows in parts], unit="deg", sampling_rate=rates)
    probes = Judge(state, 2, 6).embed(gaze)
    for gallery, _ in sites:
        judge = Judge(state.with_people(gallery._state.people), 2, 6)
        scores = judge.matcher.compare(probes)
        has_gaze = (probes.seconds > 0.5) & ((judge.needed(probes) == 0) | (spans_s[-1][0] > 0))
        found = np.where(has_gaze[:, None], [scores.values, judge.all_log_ratios(scores)], np.nan)
        yield *found.reshape(2, len(people), len(spans_s), -1), people[:, None] == judge.names


def fit_tries(state):
    """Take the fewest tries at which every lab's attempts of a minute keep the rate."""
    ends = FIRST_LOOK_S * LOOK_GROWTH ** np.arange(math.log(60 / FIRST_LOOK_S, LOOK_GROWTH))
    looks = [(0, end) for end in np.unique(np.ceil(1000 * ends / BLOCK_MS)) * BLOCK_MS / 1000]
    best = []
    for title in live_errors.CASES:
        halves = [(np.nanmax(z, axis=1), own) for z, _, own in stream_scores(state, title, looks)]
        best.append(joined(*(scores[~own.any(axis=1)].ravel() for scores, own in halves)))
    for factor in np.arange(0.25, 3, 0.05):
        threshold = state.calibrator._score_at(0.01 / tries_in(60, factor))
        if max(np.mean(scores >= threshold) for scores in best) <= 0.01:
            break
    return round(float(factor), 2)


def fit_checks(state):
    """Notice strangers soonest, while no lab shows more than one false alarm an hour.

    The delay is a mean, since a median would not count the strangers who are never noticed.
    """
    checks = [(start, start + CHECK_S) for start in range(0, 120, CHECK_S)]
    labs = [list(stream_scores(state, title, checks)) for title in live_errors.CASES]

    def cost(constants):
        delays, alarms, hours = [], np.zeros(len(labs)), np.zeros(len(labs))
        for lab, (scores, ratios, own) in (
            (k, half) for k, both in enumerate(labs) for half in both
        ):
            sums = np.nancumsum(evidence_against(scores, ratios, constants), axis=1)
            sums -= np.minimum.accumulate(sums.clip(max=0), axis=1)
            raised = np.maximum.accumulate(sums >= alarm_level(1), axis=1).swapaxes(1, 2)
            alarms[lab] += raised[own][:, -1].sum()
            hours[lab] += np.isfinite(scores.swapaxes(1, 2)[own]).sum() * CHECK_S / 3600
            delays.append((~raised[~own]).sum(axis=1).mean() + 1)
        # An hour or so of each lab shows a rate only roughly, so chance is allowed for.
        is_kept = alarms.sum() <= hours.sum() and (poisson.sf(alarms - 1, hours) > 0.05).all()
        return np.log(delays).mean() if is_kept else np.inf

    grid = product(np.arange(1, 4.1, 0.5), np.arange(0.7, 1.35, 0.1).round(1), (1.5, 2, 3, 4))
    return tuple(map(float, min(grid, key=cost)))


def show_errors(state, lab):
    """Print one lab's rows."""
    for title, case in CASES.items():
        people = embedded(case)
        for size in sizes_of(case, people) if case.lab == lab else ():
            claims = claims_in(draws(people, size, max(min(240 // size, 80), 4), state))
            pairs = claims.true.ravel(), claims.ratios.ravel()
            shares = (f"{100 * share:.1f}" for share in errors(claims, state.calibrator))
            costs = (f"{measure(*pairs):.3f}" for measure in (cllr, min_cllr))
            print(f"| {title} | {size} | {' | '.join([*shares, *costs])} |", flush=True)


def main():
    """Fit, and test with each lab left out."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["fit", "test"], help="test starts from the defaults")
    parser.add_argument("--labs", nargs="+", help="the labs to leave out; by default each")
    only, labs = vars(parser.parse_args()).values()
    warnings.simplefilter("ignore", DataWarning)
    state, cases = pretrained()._state, list(CASES.values())
    if only != "test":
        fit_setups(state.scorer, cases)
        print({"MOST_LEFT_BY_A_CORRECTION": most_left_by_a_correction(state, cases)})
        print(first_release_constants())
        fit_lone_spreads(state, cases)
        large = [case for case in cases if case.sizes[-1] > 6] + list(HARD_TO_RANK)
        galleries = list(largest_galleries(state, large))
        fit_strangers(state.scorer, galleries)
        fit_trust(state.scorer, galleries, 25)
    groups = list(lone_groups(state)), list(site_groups(state))
    if only != "test":
        state = fitted(state, groups)
        fit_tail(state)
        found = state.scorer.get_params(), state.scorer.constants_, state.calibrator.get_params()
        pp(found, compact=True)
        print({"TRIES_PER_LOG_LENGTH": fit_tries(state), "CHECK_CONSTANTS": fit_checks(state)})
        sys.stdout.flush()
    if only != "fit":
        print("| Probes | Enrolled | Accepts | Rejects | Named | Missed | Cllr | Its minimum |")
        for lab in labs or dict.fromkeys(case.lab for case in cases):
            show_errors(fitted(state, groups, lab, n_steps=50), lab)


if __name__ == "__main__":
    main()
