"""The enrolled people, sorted into sites, and the way from a probe to its scores."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._text import listing
from ._embedders import Embedded, Embedder, Floats
from ._scorer import (
    Distances,
    Pairs,
    Scores,
    Signs,
    SiteScorer,
    as_normal,
    faults_of,
    fused,
    handicapped,
    limits_of,
    lone_test,
    lone_traits,
    lowered,
    owners_cosine,
    site_scores,
)
from ._setups import RATE, Spread, has_signature, linked, shows_more, with_signatures
from ._templates import Addition, Person, Probes, template_of
from ._views import CentredView, Cohort, Likeness, View

USUAL_SACCADES = 100  # For a template that the first release stored without their number.
_FEWEST_IN_A_GROUP = 3
_MOST_TO_LEAVE_OUT = 24  # Among more, one template hardly moves the centre.
_MOST_TO_PAIR = 64
_FEWEST_TO_COMPARE = 5
_SCORES_AT_ONCE = 500_000
# From scripts/fit_constants.py, for templates of version 0.1. No guard lowers their scores, so
# their strangers spread so many times wider.
MOST_UNUSUAL, UNGUARDED_SPREAD = 2.79, 1.29


class Standing(NamedTuple):
    """Where some templates lie in a spread of set-ups: each drawn towards its oddest addition."""

    spread: Spread
    setups: Floats
    offsets: Floats
    is_far: NDArray[np.bool_]


class Site:
    """The templates of one set-up. With too few people to adapt to, each is scored by itself."""

    def __init__(
        self,
        scorer: SiteScorer,
        embedders: Sequence[Embedder],
        members: dict[int, list[Addition]],
        adapt_from: float,
    ) -> None:
        self._scorer, self.columns = scorer, np.array(sorted(members))
        self._people = people = [members[column] for column in self.columns.tolist()]
        self.templates = Probes.concat([template_of(person) for person in people])
        self.views = [
            View(
                embedder,
                scorer.cohorts_[place] or Cohort.of_nobody(vectors.shape[1]),
                Embedded(vectors, np.nan_to_num(evidence, nan=USUAL_SACCADES)),
                [_deviations(person, place) for person in people],
                whitened=scorer._constants[place].whitened,
            )
            for place, (embedder, (vectors, evidence)) in enumerate(
                zip(embedders, self.templates.views, strict=True)
            )
        ]
        # A scatter from few parts is too unsteady to stand beside one from many.
        self._leading = int(np.argmax([embedder.n_parts for embedder in embedders]))
        has_parts = embedders[self._leading].n_parts > 0
        self._has_lone_test = has_parts and all(person[-1].deviations for person in people)
        self.is_unguarded = has_parts and not self._has_lone_test
        # A new template among those of 0.2 has features in which it cannot be seen to stray.
        n_known = np.isfinite(self.templates.setups).sum(axis=1)
        self._n_peers = len(n_known) - np.searchsorted(np.sort(n_known), n_known)
        self._traits = lone_traits(scorer, self.templates.setups, self.templates.seconds)
        self.standing = self._standing_in(Spread.of(*self.templates[1:], scorer._units))
        self._settle(adapted=len(members) >= adapt_from)
        # Whether its scores hold all that its people share, with no lone test to bound them.
        self.is_raw = not has_parts and not self.adapted

    def _standing_in(self, spread: Spread) -> Standing:
        scorer, (setups, own_s, owners) = self._scorer, _setups_of(self._people)
        # Pooling hides a mistaken addition more than it lessens the harm, so each counts twice.
        pooled, seconds = self.templates.setups[owners], self.templates.seconds[owners]
        setups = pooled + (own_s / seconds.clip(1e-9))[:, None] * (setups - pooled)
        offsets = spread.offsets(setups, seconds, own=True)
        farthest = np.lexsort((offsets, owners))[np.bincount(owners).cumsum() - 1]
        setups, seconds, offsets = setups[farthest], seconds[farthest], offsets[farthest]
        outliers = np.nan_to_num(spread.deviations(setups, seconds)).max(axis=1)
        is_far = (offsets >= scorer.far_offset) | (outliers >= scorer.far_outlier)
        is_far |= ((seconds == 0) | shows_more(setups, spread.centre)) & self._has_lone_test
        return Standing(spread, setups, offsets, is_far)

    def _settle(self, *, adapted: bool) -> None:
        """Place the templates among those against whom their scores are normalised."""
        self.adapted, is_alone = adapted, self._has_lone_test and not adapted
        self._home = self._scorer._home if is_alone else None
        self._usual = self._standing_in(self._home) if self._home else self.standing
        # Whether nothing but each owner's own gaze shows how near strangers come here.
        self.is_strict = is_alone and (not self._home or bool(self._usual.is_far.all()))

    @cached_property
    def _centred(self) -> list[CentredView]:
        return list(map(CentredView, self.views))

    def compare(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        """Score each probe as if the person in its column of `absent`, unless -1, were not here."""
        places = np.searchsorted(self.columns, absent).clip(max=len(self.columns) - 1)
        places = np.where(self.columns[places] == absent, places, -1)
        scores = self._scores(probes, places)
        if self.adapted and len(self.columns) <= _MOST_TO_LEAVE_OUT:
            # Adapting pushes a member away from all others, whom they would then never match.
            for place in np.unique(places[places >= 0]):
                rows = np.flatnonzero(places == place)
                without = self._without(place)._scores(probes.take(rows), places[rows])
                scores.values[rows] = without.values
        return scores

    def is_like_training(self) -> bool:
        """Tell whether the training people are known to be from this set-up."""
        home = self._scorer._home
        return home is not None and not self._standing_in(home).is_far.all()

    def holds(self, setups: Floats, seconds: Floats, limit: float) -> NDArray[np.bool_]:
        """Tell which set-ups are seen to lie within this offset."""
        spread = self.standing.spread
        return (spread.offsets(setups, seconds) < limit) & ~shows_more(spread.centre, setups)

    def likenesses(self, probes: Probes, absent: NDArray[np.intp]) -> list[Likeness]:
        """Compare in each view."""
        views = zip(self._centred, probes.views, strict=True)
        return [centred.compare(view, absent) for centred, view in views]

    def pairs(self, probes: Probes) -> Pairs:
        """Give what else is known of each probe and template."""
        asked, known = faults_of(probes.setups), faults_of(self.templates.setups)
        return Pairs(
            [view.evidence[:, None] for view in probes.views],
            [view.templates.evidence for view in self.views],
            np.maximum.outer(asked[0], known[0]),
            np.maximum.outer(asked[1], known[1]),
            self._usual.spread.offsets(probes.setups, probes.seconds)[:, None],
        )

    def distances(self, probes: Probes) -> list[Distances]:
        """Give what the tests by distance need in each view."""
        views = zip(self.views, probes.views, self._scorer._constants, strict=True)
        return [
            Distances(*view.distances(asked, constants.even_evidence), *self._traits)
            for view, asked, constants in views
        ]

    @cached_property
    def _near(self) -> list[Distances]:
        """What near pairs of members show in each view; NaN for those to whom that says nothing.

        In a gallery of two, the distance may be that between set-ups. A template without a
        signature may be, unseen, on a set-up where people lie nearer.
        """
        rows = np.arange(size := len(self.columns))[:: 1 + size // _MOST_TO_PAIR]
        applies = has_signature(self.templates.setups) & (self._n_peers >= _FEWEST_IN_A_GROUP)
        found = []
        for distances in self.distances(self.templates.take(rows)):
            pairs = np.array([field[:, rows] for field in np.broadcast_arrays(*distances)])
            known = np.isfinite(pairs[0]) & (rows[:, None] != rows)
            pairs = pairs[:, known] if known.any() else np.full((len(pairs), 1), np.nan)
            quartile = np.where(applies, np.quantile(pairs[0], 0.25, method="lower"), np.nan)
            found.append(Distances(quartile, *np.median(pairs[1:], axis=1)))
        return found

    def signs(self, probes: Probes, pairs: Pairs) -> Signs:
        """Give the signs that a probe and a template share a set-up which is not the site's."""
        spread, setups, offsets, is_far = self._usual
        # Without a signature, a probe shows too little to clear a template.
        is_signed = has_signature(probes.setups)[:, None]
        asked = np.where(is_signed, probes.setups, np.nan)
        seconds = np.maximum(probes.seconds[:, None] * is_signed, self.templates.seconds)
        shared = np.where(is_far, np.inf, np.log1p(spread.shared_offsets(asked, setups, seconds)))
        rate = np.log1p(spread.shared_offsets(probes.setups, setups, seconds, [RATE]))
        farther = np.maximum(np.log1p(pairs.probe_offsets) - np.log1p(offsets), 0) * is_signed
        if not self.adapted:
            unknown = [Distances(*np.full((len(Distances._fields), 1), np.nan))] * len(self.views)
            return Signs(shared, rate, farther, 0 * offsets, 0 * offsets, unknown)
        # Two people's centre lies between them, so whoever is like one of them seems far out.
        farther *= np.maximum(1 - 2 / self._n_peers, 0)
        return Signs(shared, rate, farther, self._centred[0].oddness, 1 / self._n_peers, self._near)

    def _scores(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        scorer, pairs = self._scorer, self.pairs(probes)
        if self.is_strict and not self._home:
            alone = lone_test(scorer, self.distances(probes), self._leading)
            if scorer.cohorts_[lead := self._leading]:
                # Two tasks can pool to nearly zero, which is near everyone but points at nobody.
                by_cosine, _ = self.views[lead].s_norm(probes.views[lead])
                alone = alone._replace(values=np.minimum(alone.values, by_cosine))
            return handicapped(scorer, alone, pairs)
        if self.adapted:
            scores = site_scores(scorer, self.likenesses(probes, absent), pairs)
        else:
            scores = self._against_cohort(probes, pairs)
        if self.is_unguarded:
            scores = Scores(*(part / UNGUARDED_SPREAD for part in scores))
        if self._has_lone_test:
            distances, signs = self.distances(probes), self.signs(probes, pairs)
            limits, expected, _ = limits_of(scorer, self._leading, scores, distances, signs)
        else:  # With no lone test to fall back on, a stray's scores fade to nothing.
            kept = np.interp(self._usual.offsets, (scorer.stray_offset, scorer.far_offset), (1, 0))
            limits, expected = scores.values * kept * ~self._usual.is_far, scores.expected
        limits[absent[:, None] == np.arange(len(self.columns))] = np.inf
        # Without a site, a score must not depend on who else is enrolled, strays aside.
        values = lowered(scores.values, limits, self._usual.is_far | self.adapted)
        return handicapped(scorer, Scores(values, expected, scores.views), pairs)

    def _without(self, place: int) -> "Site":
        site = copy(self)
        if len(self.columns) == 2:
            site._settle(adapted=False)
        else:
            site._centred = [view.without(place) for view in self._centred]
        return site

    def _against_cohort(self, probes: Probes, pairs: Pairs) -> Scores:
        scores, expected = [], []
        for place, constants in enumerate(self._scorer._constants):
            standardised, gains = self.views[place].s_norm(probes.views[place])
            # The doubt was fitted to a site's scores, whose far tail is drawn in like this.
            if self._home:
                standardised = as_normal(standardised, constants.freedom)
            scores.append(standardised)
            expected.append(gains * owners_cosine(pairs, place, constants.even_evidence))
        return fused(self._scorer, np.array(scores), np.array(expected), pairs)


def _setups_of(people: Collection[Sequence[Addition]]) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Give every addition's set-up, its seconds and its person's place."""
    wholes = [addition.whole for person in people for addition in person]
    owners = np.arange(len(people)).repeat([len(person) for person in people])
    setups = np.concatenate([whole.setups for whole in wholes])
    return setups, np.concatenate([whole.seconds for whole in wholes]), owners


def _setup(features: Sequence[float]) -> tuple[Floats, Floats]:
    """Give a set-up of which these first features are known exactly, and its seconds."""
    return with_signatures(np.array([features]), None), np.array([np.inf])


def _deviations(person: Sequence[Addition], place: int) -> list[Floats]:
    found = (addition.deviations[place] for addition in person if addition.deviations)
    return [parts for parts in found if len(parts)]


class Matcher:
    """The people, sorted into sites. Someone who is enrolled on several has the best of them."""

    def __init__(
        self,
        scorer: SiteScorer,
        embedders: Sequence[Embedder],
        people: Mapping[Any, Person],
        adapt_from: float,
    ) -> None:
        self.names, self.people = np.array(list(people)), people
        self._scorer, self._embedders, self._adapt_from = scorer, embedders, adapt_from
        self.stray_offset = scorer.stray_offset
        additions = [addition for person in people.values() for addition in person]
        setups, seconds, owners = _setups_of(people.values())
        labels = _site_labels(scorer, setups, seconds, owners)
        members: list[dict[int, list[Addition]]] = [{} for _ in range(labels.max() + 1)]
        for label, column, addition in zip(labels, owners.tolist(), additions, strict=True):
            members[label].setdefault(column, []).append(addition)
        self.sites = [Site(scorer, embedders, group, adapt_from) for group in members]
        self._site_of = {a: self.sites[label] for a, label in zip(additions, labels, strict=True)}
        # It reaches 1 halfway between a stray's offset and that of another set-up.
        self.strangeness = np.zeros(len(people))
        span = scorer.stray_offset, math.sqrt(scorer.stray_offset * scorer.far_offset)
        for site in self.sites:
            found = np.maximum(np.interp(site.standing.offsets, span, (0, 1)), site.standing.is_far)
            np.maximum.at(self.strangeness, site.columns, found)
        # Who has a template of version 0.1; too few of that kind beside it; and one unlike those.
        marks = np.zeros((3, len(people)), bool)
        self.lacks_setup, self.among_too_few, self.unlike_the_rest = marks
        for site in (site for site in self.sites if site.is_unguarded):
            self.lacks_setup[site.columns] = True
            if site.adapted and len(site.columns) >= _FEWEST_TO_COMPARE:
                self.unlike_the_rest[site.columns] = site.views[0].unusualness() > MOST_UNUSUAL
            else:
                self.among_too_few[site.columns] = True

    def batches(self, n_probes: int) -> Iterator[slice]:
        """Cut probes into runs whose comparison with everyone takes little memory."""
        step = max(_SCORES_AT_ONCE // len(self.names), 1)
        return (slice(start, start + step) for start in range(0, n_probes, step))

    def compare(self, probes: Probes) -> Scores:
        """Score each probe against each person."""
        scores = self._best_of_sites(probes, absent := np.full(probes.size, -1))
        if site := self._old_and_lone:
            # Whom a newcomer outranks on the old templates' own scale stays below that person.
            firsts = site.columns[site.compare(probes, absent).values.argmax(axis=1)]
            highest = scores.values[:, self.lacks_setup].max(axis=1)
            excess = highest - scores.values[np.arange(probes.size), firsts] + 0.01
            excess[self.lacks_setup[firsts]] = 0
            scores.values[:, self.lacks_setup] -= excess.clip(0)[:, None]
        return scores

    @cached_property
    def _old_and_lone(self) -> Site | None:
        """Templates of version 0.1, with those whose strict scores are too low to rank beside."""
        few = (s.columns for s in self.sites if s.is_strict or len(s.columns) < _FEWEST_IN_A_GROUP)
        columns = np.unique(np.concatenate([np.flatnonzero(self.lacks_setup), *few]))
        if not 0 < self.lacks_setup.sum() < len(columns):
            return None
        templates = {c: template_of(self.people[self.names.item(c)]) for c in columns.tolist()}
        members = {c: [Addition(Probes.without_setups(t.views))] for c, t in templates.items()}
        return Site(self._scorer, self._embedders, members, self._adapt_from)

    def compare_with(self, probes: Probes, columns: Any) -> tuple[Scores, NDArray[np.intp]]:
        """Score each probe for the person in its column, or else its best. Give the best too."""
        layers = np.zeros((2 + len(probes.views), probes.size))
        best = np.zeros(probes.size, np.intp)
        for rows in self.batches(probes.size):
            found = self.compare(probes.take(rows))
            best[rows] = found.values.argmax(axis=1)
            pairs = np.arange(len(found.values)), (best if columns is None else columns)[rows]
            layers[:, rows] = [one[pairs] for one in (*found[:2], *found.views)]
        return Scores(layers[0], layers[1], layers[2:]), best

    def false_scores(self, probes: Probes, columns: NDArray[np.intp]) -> Floats:
        """Score probes as strangers', given each one's own column or -1. That column is NaN."""
        scores = self._best_of_sites(probes, columns).values
        return np.where(columns[:, None] == np.arange(len(self.names)), np.nan, scores)

    def _best_of_sites(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        best = np.full((2 + len(probes.views), probes.size, len(self.names)), -np.inf)
        for site, rows in product(self.sites, self.batches(probes.size)):
            found = site.compare(probes.take(rows), absent[rows])
            earlier = best[:, rows, site.columns]
            layers = np.array([found.values, found.expected, *found.views])
            best[:, rows, site.columns] = np.where(found.values > earlier[0], layers, earlier)
        return Scores(best[0], best[1], best[2:])

    def offsets(self, probes: Probes, columns: NDArray[np.intp]) -> Floats:
        """Give how far each probe's set-up lies from the nearest that its person is enrolled on."""
        found = np.full(probes.size, np.inf)
        for site in self.sites:
            rows = np.isin(columns, site.columns)
            offsets = site.standing.spread.offsets(probes.setups[rows], probes.seconds[rows])
            found[rows] = np.minimum(found[rows], offsets)
        return found

    def spread_around(self, column: int) -> Spread:
        """Give the spread of the site on which a person was first enrolled."""
        return self._site_of[self.people[self.names.item(column)][0]].standing.spread

    def nearest_spread(self, probes: Probes) -> tuple[Spread, Floats]:
        """Give the site that most probes lie nearest to, and each probe's offset from any site."""
        spreads = [site.standing.spread for site in self.sites]
        found = np.array([spread.offsets(probes.setups, probes.seconds) for spread in spreads])
        return spreads[np.bincount(found.argmin(axis=0)).argmax()], found.min(axis=0)

    def is_near(self, probes: Probes) -> NDArray[np.bool_]:
        """Tell which probes are from a set-up on which each person is enrolled."""
        found = np.zeros((probes.size, len(self.names)), bool)
        for site in self.sites:
            found[np.ix_(site.holds(*probes[1:], self._scorer.far_offset), site.columns)] = True
        return found

    def are_elsewhere(self, features: Sequence[float]) -> NDArray[np.bool_]:
        """Tell for whom a calibration with these first features cannot speak.

        One without any holds for the templates without any. Another pools all sites' strangers.
        """
        is_pooled = len(self.sites) > 1 and len(features) > 0
        found = np.zeros(len(self.names), bool)
        for site in self.sites:
            found[site.columns] |= is_pooled | ~site.holds(*_setup(features), self.stray_offset)
        return found

    def nearest_site(self, features: Sequence[float]) -> Site:
        """Give the site of a calibration with these first features."""
        return min(self.sites, key=lambda site: site.standing.spread.offsets(*_setup(features))[0])

    def are_raw_elsewhere(self, features: Sequence[float]) -> NDArray[np.bool_]:
        """Tell whose scores neither their site, the training people nor that calibration scale."""
        found, nearest = np.zeros(len(self.names), bool), self.nearest_site(features)
        is_near = nearest.standing.spread.offsets(*_setup(features))[0] < self._scorer.far_offset
        for site in self.sites:
            if site.is_raw and not (site is nearest and is_near) and not site.is_like_training():
                found[site.columns] = True
        return found

    def cosines(self, one: Probes, other: Probes) -> Floats:
        """Compare vectors as they are, which shows a poor tracker: it sends nearly all one way."""
        units = self.sites[0].views[0].units
        return units(one.views[0]) @ units(other.views[0]).T

    def unusual(self, names: Sequence[Any]) -> tuple[Spread, list[tuple[list[Any], bool]]]:
        """Find who was last enrolled on another set-up than most.

        Give the usual one, and groups of names, each with whether it differs beyond doubt.
        """
        groups: dict[Site, list[Any]] = {}
        for name in names:
            groups.setdefault(self._site_of[self.people[name][-1]], []).append(name)
        known = [site for site in self.sites if site.templates.seconds.any()] or self.sites
        # Between equals, the usual set-up is the one that was there before.
        usual = max(known, key=lambda site: (len(site.columns), site not in groups))
        new, found = set(groups.pop(usual, ())), [(groups[s], True) for s in known if s in groups]
        spread, _, offsets, is_far = usual.standing
        for place in np.argsort(-offsets):
            name = self.names.item(usual.columns[place])
            if name in new and (offsets[place] > self.stray_offset or is_far[place]):
                found.append(([name], bool(is_far[place])))
        return spread, found

    def doubt(self, columns: NDArray[np.intp]) -> str | None:
        """Say why the test of these people is strict, where the user can change that."""
        if len(self.names) == 1 and self.sites[0].is_strict:
            return (
                "With one person enrolled, nothing shows how alike people look on this tracker, so "
                "the test is strict, and its false-accept rate is a guess. Enrol a second person."
            )
        crowds = [site.columns for site in self.sites if site.is_strict and len(site.columns) > 1]
        if not crowds or not len(doubted := np.intersect1d(columns, np.concatenate(crowds))):
            return None
        return (
            f"The gallery does not adapt to the set-up of {listing(self.names[doubted])}, and has "
            "no training people on it. The test is therefore strict, and false_accept_rate may "
            "not hold. Set adapt_from=2."
        )


def _site_labels(
    scorer: SiteScorer, setups: Floats, seconds: Floats, owners: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Sort additions into sites. Those without a set-up form one of their own.

    Groups are linked in fixed units. From the largest down, each then joins the nearest site,
    unless it lies far out in that site's own spread; the larger the group, the nearer it must lie.
    One or two people join even so, to be ranked on the same scale.
    """
    labels, known = np.full(len(owners), -1), np.flatnonzero(seconds > 0)
    links = linked(setups[known], seconds[known], scorer._units, scorer.stray_offset)
    groups = [known[links == link] for link in np.unique(links)]
    groups.sort(key=lambda rows: -len(np.unique(owners[rows])))
    spreads: list[Spread] = []
    for rows in groups:
        offsets = [np.median(spread.offsets(setups[rows], seconds[rows])) for spread in spreads]
        nearest = int(np.argmin(offsets)) if spreads else 0
        hosts, newcomers = set(owners[labels == nearest].tolist()), set(owners[rows].tolist())
        is_guest = len(newcomers) < _FEWEST_IN_A_GROUP <= len(hosts) and hosts.isdisjoint(newcomers)
        # Many would widen the site's spread, and so hide among each other.
        share = min(len(newcomers) / max(len(hosts), 1), 1) * (len(newcomers) >= _FEWEST_IN_A_GROUP)
        limit = scorer.far_offset * (scorer.stray_offset / scorer.far_offset) ** share**2
        if spreads and (offsets[nearest] < limit or is_guest):
            labels[rows] = nearest
        else:
            labels[rows] = len(spreads)
            # A group is tighter than its site, so everyone near it shows the spread.
            spread = Spread.of(setups[rows], seconds[rows], scorer._units)
            near = spread.offsets(setups[known], seconds[known]) < scorer.far_offset
            near = np.union1d(rows, known[near])
            spreads.append(Spread.of(setups[near], seconds[near], scorer._units))
    return np.unique(labels, return_inverse=True)[1]
