"""The enrolled people, sorted into sites, and the way from a probe to its scores."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._text import listing
from ._embedders import Embedded, Embedder, Floats
from ._scorer import (
    Distances,
    Pairs,
    Scores,
    SiteScorer,
    Standing,
    faults_of,
    fused,
    limits_of,
    lone_scores,
    lone_traits,
    lowered_in_order,
    owners_cosine,
    site_scores,
)
from ._setups import Spread, linked
from ._templates import Addition, Person, Probes, template_of
from ._views import CentredView, Cohort, Likeness, View

USUAL_SACCADES = 100  # For a template that the first release stored without their number.
_FEWEST_IN_A_GROUP = 3
_MOST_TO_LEAVE_OUT = 24  # Among more, one template hardly moves the centre.
_MOST_FOR_A_GAP = 50
_FEWEST_TO_COMPARE, _MOST_UNUSUAL = 5, 1.5


class Site:
    """The templates of one set-up. With too few people to adapt to, each is scored by itself."""

    def __init__(
        self,
        scorer: SiteScorer,
        embedders: Sequence[Embedder],
        members: dict[int, list[Addition]],
        adapt_from: float,
    ) -> None:
        self._scorer, self.adapted = scorer, len(members) >= adapt_from
        self.columns = np.array(sorted(members))
        people = [members[column] for column in self.columns.tolist()]
        self.templates = Probes.concat([template_of(person) for person in people])
        self.has_setups = all(person[-1].deviations for person in people)
        self.views = [
            View(
                embedder,
                scorer.cohorts_[place] or Cohort.of_nobody(vectors.shape[1]),
                Embedded(vectors, np.nan_to_num(evidence, nan=USUAL_SACCADES)),
                [_deviations(person, place) for person in people],
            )
            for place, (embedder, (vectors, evidence)) in enumerate(
                zip(embedders, self.templates.views, strict=True)
            )
        ]
        # A scatter from few parts is too unsteady to stand beside one from many.
        self._leading = int(np.argmax([embedder.n_parts for embedder in embedders]))
        self._knows_scatter = any(self.views[self._leading].deviations)
        self.spread = Spread(self.templates.setups, self.templates.seconds, scorer._units)
        self.is_far = self.spread.own_offsets >= scorer.far_offset
        self.is_far |= self.spread.outliers >= scorer.far_outlier
        self._traits = lone_traits(scorer, self.templates.setups, self.templates.seconds)

    @cached_property
    def _centred(self) -> list[CentredView]:
        views = zip(self.views, self._scorer._constants, strict=True)
        return [CentredView(view, whitened=constants.whitened) for view, constants in views]

    @property
    def standing(self) -> Standing:
        """How far each template lies off the rest, and how near they come in the leading view."""
        offsets = self.spread.own_offsets, self.spread.outliers
        return Standing(*offsets, self._centred[0].oddness, self._leading_gap)

    @cached_property
    def _leading_gap(self) -> float:
        return self.gap(self._leading)

    def gap(self, place: int) -> float:
        """Give the logarithm of what near members keep apart by in one view, beyond chance."""
        rows = np.arange(0, len(self.columns), 1 + len(self.columns) // _MOST_FOR_A_GAP)
        squares, scatter, scarcity, _ = self.distances(self.templates.take(rows), place)
        squares[np.arange(len(rows)), rows] = np.nan
        gaps = np.maximum(squares - scatter * scarcity, squares / 10)
        # Even where half of the people are from another set-up, a quarter of the pairs share one.
        return np.log(np.quantile(gaps[gaps > 0], 0.25)) if (gaps > 0).any() else np.nan

    @property
    def is_strict(self) -> bool:
        """Whether nothing but each owner's own gaze shows how near strangers come here."""
        scorer = self._scorer
        if self.adapted or not self._knows_scatter:
            return False
        gaps = (scorer.home_ - self.spread.centre) / scorer._units.scales
        offsets = np.nansum(gaps**2, axis=1) / (~np.isnan(gaps)).sum(axis=1).clip(1)
        return not (offsets < scorer.far_offset).any()

    def compare(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        """Score each probe as if the person in its column of `absent`, unless -1, were not here."""
        if not self.adapted:
            return self._alone(probes) if self.is_strict else self._against_cohort(probes)
        places = np.searchsorted(self.columns, absent).clip(max=len(self.columns) - 1)
        places = np.where(self.columns[places] == absent, places, -1)
        scores = self._at_site(probes, places)
        if len(self.columns) <= _MOST_TO_LEAVE_OUT:
            # Adapting pushes a member away from all others, whom they would then never match.
            for place in np.unique(places[places >= 0]):
                rows = np.flatnonzero(places == place)
                scores.values[rows] = self._without(place, probes.take(rows)).values
        return scores

    def likenesses(self, probes: Probes, absent: NDArray[np.intp]) -> list[Likeness]:
        """Compare in each view."""
        views = zip(self._centred, probes.views, strict=True)
        return [centred.compare(view, absent) for centred, view in views]

    def pairs(self, probes: Probes) -> Pairs:
        """Give what else is known of each probe and template."""
        asked, known = faults_of(probes.setups), faults_of(self.templates.setups)
        offsets = self.spread.offsets(probes.setups, probes.seconds)[:, None]
        # Without a signature, a probe may share the template's mistake unseen.
        unseen = np.isnan(probes.setups[:, -1:]) * self.spread.own_offsets
        return Pairs(
            [view.evidence[:, None] for view in probes.views],
            [view.templates.evidence for view in self.views],
            np.maximum.outer(asked[0], known[0]),
            np.maximum.outer(asked[1], known[1]),
            np.maximum(offsets, unseen),
            self.spread.shared_outliers(probes.setups),
            len(self.columns),
        )

    def distances(self, probes: Probes, place: int) -> Distances:
        """Give what the lone test needs in one view."""
        even_evidence = self._scorer._constants[place].even_evidence
        found = self.views[place].distances(probes.views[place], even_evidence)
        return Distances(*found, self._traits)

    def _at_site(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        pairs = self.pairs(probes)
        scores = site_scores(self._scorer, self.likenesses(probes, absent), pairs)
        if self._knows_scatter:
            view = self._scorer._constants[self._leading]
            distances = self.distances(probes, self._leading)
            limits, expected, _ = limits_of(view, scores, distances, pairs, self.standing)
        else:  # There is no lone test to fall back on.
            limits, expected = np.where(self.is_far, 0, scores.values), scores.expected
        limits[absent[:, None] == np.arange(len(self.columns))] = np.inf
        return Scores(lowered_in_order(scores.values, limits), expected, scores.views)

    def _without(self, place: int, probes: Probes) -> Scores:
        site, absent = copy(self), np.full(probes.size, place)
        site.adapted = len(self.columns) > 2
        if not site.adapted:
            return site.compare(probes, absent)
        site._centred = [view.without(place) for view in self._centred]
        return site._at_site(probes, absent)

    def _against_cohort(self, probes: Probes) -> Scores:
        pairs, scores, expected = self.pairs(probes), [], []
        for place, constants in enumerate(self._scorer._constants):
            standardised, gains = self.views[place].s_norm(probes.views[place])
            scores.append(standardised)
            expected.append(gains * owners_cosine(pairs, place, constants.even_evidence))
        return fused(self._scorer, np.array(scores), np.array(expected), pairs)

    def _alone(self, probes: Probes) -> Scores:
        views = enumerate(self._scorer._constants)
        found = [lone_scores(view, self.distances(probes, place)) for place, view in views]
        values, expected = np.nan_to_num(found).swapaxes(0, 1)
        return Scores(values[self._leading], expected[self._leading], values)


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
        self.names, self._scorer, self._people = np.array(list(people)), scorer, people
        self._has_parts = any(embedder.n_parts for embedder in embedders)
        additions = [addition for person in people.values() for addition in person]
        owners = np.arange(len(people)).repeat([len(person) for person in people.values()])
        labels = _site_labels(scorer, additions, owners)
        members: list[dict[int, list[Addition]]] = [{} for _ in range(labels.max() + 1)]
        for label, column, addition in zip(labels, owners.tolist(), additions, strict=True):
            members[label].setdefault(column, []).append(addition)
        self.sites = [Site(scorer, embedders, group, adapt_from) for group in members]
        self._site_of = {a: self.sites[label] for a, label in zip(additions, labels, strict=True)}

    def compare(self, probes: Probes) -> Scores:
        """Score each probe against each person."""
        return self._best_of_sites(probes, np.full(probes.size, -1))

    def false_scores(self, probes: Probes, columns: NDArray[np.intp]) -> Floats:
        """Score probes as strangers', given each one's own column or -1. That column is NaN."""
        scores = self._best_of_sites(probes, columns).values
        return np.where(columns[:, None] == np.arange(len(self.names)), np.nan, scores)

    def _best_of_sites(self, probes: Probes, absent: NDArray[np.intp]) -> Scores:
        best = np.full((2 + len(probes.views), probes.size, len(self.names)), -np.inf)
        values, expected = best[:2]
        for site in self.sites:
            found = site.compare(probes, absent)
            layers = np.array([found.values, found.expected, *found.views])
            better = found.values > values[:, site.columns]
            best[..., site.columns] = np.where(better, layers, best[..., site.columns])
        return Scores(values, expected, best[2:])

    def offsets(self, probes: Probes, columns: NDArray[np.intp]) -> Floats:
        """Give how far each probe's set-up lies from the nearest that its person is enrolled on."""
        found = np.full(probes.size, np.inf)
        for site in self.sites:
            rows = np.isin(columns, site.columns)
            offsets = site.spread.offsets(probes.setups[rows], probes.seconds[rows])
            found[rows] = np.minimum(found[rows], offsets)
        return found

    def spread_around(self, column: int) -> Spread:
        """Give the spread of the site on which a person was first enrolled."""
        return self._site_of[self._people[self.names[column].item()][0]].spread

    def nearest_spread(self, probes: Probes) -> tuple[Spread, Floats]:
        """Give the site that most probes lie nearest to, and each probe's offset from any site."""
        found = np.array(
            [site.spread.offsets(probes.setups, probes.seconds) for site in self.sites]
        )
        return self.sites[np.bincount(found.argmin(axis=0)).argmax()].spread, found.min(axis=0)

    def unusual(self, names: Sequence[Any]) -> tuple[Spread, list[tuple[list[Any], bool]]]:
        """Find who was last enrolled on another set-up than most.

        Give the usual one, and groups of names, each with whether it differs beyond doubt.
        """
        groups: dict[Site, list[Any]] = {}
        for name in names:
            groups.setdefault(self._site_of[self._people[name][-1]], []).append(name)
        known = [site for site in self.sites if site.templates.seconds.any()] or self.sites
        # Between equals, the usual set-up is the one that was there before.
        usual = max(known, key=lambda site: (len(site.columns), site not in groups))
        new, found = set(groups.pop(usual, ())), [(groups[s], True) for s in known if s in groups]
        offsets = usual.spread.own_offsets
        for place in np.argsort(-offsets):
            name = self.names[usual.columns[place]].item()
            if name in new and (offsets[place] > self._scorer.stray_offset or usual.is_far[place]):
                found.append(([name], bool(usual.is_far[place])))
        return usual.spread, found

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

    @cached_property
    def among_too_few(self) -> NDArray[np.bool_]:
        """Who has a template without a set-up, and too few others of that kind to adapt to."""
        found = np.zeros(len(self.names), bool)
        for site in self._sites_without_setups():
            found[site.columns] = not site.adapted or len(site.columns) < _FEWEST_TO_COMPARE
        return found

    @cached_property
    def unlike_the_rest(self) -> NDArray[np.bool_]:
        """Who has such a template, and one so far from the others that its set-up may differ."""
        found = np.zeros(len(self.names), bool)
        for site in self._sites_without_setups():
            view = site.views[0]
            vectors = view.templates.vectors * view.weights(view.templates)
            squares = ((vectors - np.median(vectors, axis=0)) ** 2).sum(axis=1)
            found[site.columns] = squares > _MOST_UNUSUAL * np.median(squares)
        return found & ~self.among_too_few

    def _sites_without_setups(self) -> list[Site]:
        return [site for site in self.sites if self._has_parts and not site.has_setups]


def _site_labels(
    scorer: SiteScorer, additions: Sequence[Addition], owners: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Sort additions into sites. Those without a set-up form one of their own.

    Groups are linked in fixed units. From the largest down, each then joins the nearest site,
    unless it lies far out in that site's own spread. One or two people join even so, to be
    ranked on the same scale.
    """
    setups = np.concatenate([addition.whole.setups for addition in additions])
    seconds = np.concatenate([addition.whole.seconds for addition in additions])
    labels, known = np.full(len(additions), -1), np.flatnonzero(seconds > 0)
    links = linked(setups[known], seconds[known], scorer._units, scorer.far_offset)
    groups = [known[links == link] for link in np.unique(links)]
    groups.sort(key=lambda rows: -len(np.unique(owners[rows])))
    spreads: list[Spread] = []
    for rows in groups:
        offsets = [np.median(spread.offsets(setups[rows], seconds[rows])) for spread in spreads]
        nearest = int(np.argmin(offsets)) if spreads else 0
        hosts, newcomers = set(owners[labels == nearest].tolist()), set(owners[rows].tolist())
        is_guest = len(newcomers) < _FEWEST_IN_A_GROUP <= len(hosts) and hosts.isdisjoint(newcomers)
        if spreads and (offsets[nearest] < scorer.far_offset or is_guest):
            labels[rows] = nearest
        else:
            labels[rows] = len(spreads)
            spreads.append(Spread(setups[rows], seconds[rows], scorer._units))
    return np.unique(labels, return_inverse=True)[1]
