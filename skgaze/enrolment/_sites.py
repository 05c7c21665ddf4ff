"""A gallery's people, sorted by their set-ups, and the fusion of each site's views."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._text import listing
from ._additions import Addition, Person, template_of
from ._parts import Floats
from ._probes import Probes
from ._scoring import Scores
from ._setups import NOISE, RATE, differences, distances_from_the_rest, pooled_setup, sites_of
from ._views import LoneView, PlainView, SiteView, View

if TYPE_CHECKING:
    from ._scorer import SiteScorer

_FULL_RATE, _LEAST_NOISE = np.log(250), np.log(0.02)  # Past these, no view gains any more.
_MOST_TO_LEAVE_OUT = 24  # Among more, one template hardly moves the centre.


class _Site:
    """The templates of one set-up, with a comparison for each view."""

    def __init__(
        self,
        scorer: "SiteScorer",
        views: list[View],
        members: dict[int, list[Addition]],
        adapt_from: float,
    ) -> None:
        self._scorer, self._views, self._members = scorer, views, members
        self.columns = np.array(list(members))
        self.templates = Probes.concat([template_of(own) for own in members.values()])
        self.setup = pooled_setup(self.templates.setups, self.templates.seconds)
        self.adapted = len(members) >= adapt_from
        distances = np.linalg.norm((scorer.home_ - self.setup) / scorer.tolerances, axis=1)
        self.at_home = bool(np.isnan(self.setup[0]) or not (distances > 1).all())
        self._deviations = [
            [[a.deviations[place] for a in own if a.deviations] for own in members.values()]
            for place in range(len(views))
        ]
        self._comparisons = [self._comparison(place) for place in range(len(views))]
        self.strayness = self._strayness()
        self._strays = np.flatnonzero(self.strayness)
        self._stray_templates = strays = self.templates.take(self._strays)
        self._lone = [
            LoneView(view, own, [deviations[stray] for stray in self._strays])
            for view, own, deviations in zip(views, strays.views, self._deviations, strict=True)
        ]

    def _comparison(self, place: int) -> Any:
        view, templates, scorer = self._views[place], self.templates.views[place], self._scorer
        deviations = self._deviations[place]
        if self.adapted:
            return SiteView(view, templates, deviations, scorer.prior_templates)
        trained_here = self.at_home and scorer.cohorts_[place] is not None
        if trained_here or not any(map(_shows_scatter, deviations)):
            return PlainView(view, templates, scorer.own_share)
        return LoneView(view, templates, deviations)

    def _strayness(self) -> Floats:
        """Say from 0 to 1 how likely each template is to be from another set-up after all."""
        if not self.adapted:
            return np.zeros(len(self.columns))
        scorer = self._scorer
        distances = distances_from_the_rest(self.templates.setups / scorer.tolerances)
        signs = [np.interp(distances, scorer.stray_distances, (0, 1))]
        signs += [np.interp(v.lengths(), scorer.stray_lengths, (0, 1)) for v in self._comparisons]
        testable = [any(map(_shows_scatter, own)) for own in zip(*self._deviations, strict=True)]
        return np.max(signs, axis=0) * testable

    def compare(self, probes: Probes, *own: NDArray[np.intp]) -> Scores:
        scores = self._fused(self._comparisons, probes, self.templates, *own)
        if len(strays := self._strays):
            lone = self._fused(self._lone, probes, self._stray_templates).values
            excess = (scores.values[:, strays] - lone.clip(0)).clip(0)
            scores.values[:, strays] -= self.strayness[strays] * excess
        return scores

    def false_scores(self, probes: Probes, own: NDArray[np.intp]) -> Floats:
        """Adapting pushes a member away from all others, so each is scored without themselves."""
        places = np.where(np.isin(own, self.columns), np.searchsorted(self.columns, own), -1)
        scores = self.compare(probes, *[places] * self.adapted).values
        if self.adapted and len(self.columns) <= _MOST_TO_LEAVE_OUT:
            for place in np.unique(places[places >= 0]):
                rows = np.flatnonzero(places == place)
                scores[rows] = self._without(place).compare(probes.take(rows)).values
        return scores

    def _without(self, place: int) -> "_Site":
        if len(self.columns) == 2:
            return _Site(self._scorer, self._views, self._members, np.inf)
        site = copy(self)
        site._comparisons = [own.without(place) for own in self._comparisons]
        return site

    def _fused(
        self, comparisons: list[Any], probes: Probes, templates: Probes, *own: Any
    ) -> Scores:
        found = [c.compare(view, *own) for c, view in zip(comparisons, probes.views, strict=True)]
        if len(found) == 1:
            return Scores(*found[0])
        mine, theirs = probes.setups[:, None], templates.setups
        slowness = np.fmax(_FULL_RATE - np.fmin(mine[..., RATE], theirs[:, RATE]), 0)
        noisiness = np.fmax(np.fmax(mine[..., NOISE], theirs[:, NOISE]) - _LEAST_NOISE, 0)
        scores, expected = map(np.array, zip(*found, strict=True))
        for view, (_, constants, _) in zip(expected, self._views, strict=True):
            doubt = constants.trust_per_rate * slowness + constants.trust_per_noise * noisiness
            view *= constants.trust * np.exp(-doubt)
        correlation = self._scorer.correlation
        variance = (1 - correlation) * (expected**2).sum(0) + correlation * expected.sum(0) ** 2
        weights = expected / np.sqrt(variance.clip(1e-300))
        return Scores((weights * scores).sum(axis=0), (weights * expected).sum(axis=0))


def _shows_scatter(deviations: list[Floats]) -> bool:
    return any(map(len, deviations))


class SiteMatcher:
    """Scores each site by itself. Someone who is enrolled on several has the best of them."""

    def __init__(
        self,
        scorer: "SiteScorer",
        views: list[View],
        people: Mapping[Any, Person],
        adapt_from: float,
    ) -> None:
        self._names, self._tolerances = list(people), np.array(scorer.tolerances)
        self._people, self._adapt_from = people, adapt_from
        additions = [(column, own) for column, name in enumerate(people) for own in people[name]]
        setups = np.concatenate([addition.whole.setups for _, addition in additions])
        members: dict[int, dict[int, list[Addition]]] = {}
        self._site_of: dict[Addition, int] = {}
        for site, (column, addition) in zip(
            sites_of(setups, self._tolerances), additions, strict=True
        ):
            members.setdefault(site, {}).setdefault(column, []).append(addition)
            self._site_of[addition] = site
        self._sites = [_Site(scorer, views, members[site], adapt_from) for site in sorted(members)]
        self._warns_of_one = scorer.own_share is not None

    def compare(self, probes: Probes) -> Scores:
        """Score each probe against each person."""
        if len(self._sites) == 1:
            return self._sites[0].compare(probes)
        scores, expected = np.full((2, probes.size, len(self._names)), -np.inf)
        for site in self._sites:
            found = site.compare(probes)
            better = found.values > scores[:, site.columns]
            for best, own in zip((scores, expected), found, strict=True):
                best[:, site.columns] = np.where(better, own, best[:, site.columns])
        return Scores(scores, expected)

    def false_scores(self, probes: Probes, own: NDArray[np.intp]) -> Floats:
        """Score probes as strangers', given each one's own column or -1. Untried pairs are NaN."""
        scores = np.full((probes.size, len(self._names)), -np.inf)
        for site in self._sites:
            found = site.false_scores(probes, own)
            scores[:, site.columns] = np.maximum(scores[:, site.columns], found)
        scores[own[:, None] == np.arange(len(self._names))] = np.nan
        return scores

    def doubts(self, columns: NDArray[np.intp]) -> list[str]:
        """Say why the false-accept rate may not hold for these people."""
        if len(self._names) == 1 and self._warns_of_one:
            return [
                "With one person enrolled, nothing shows how alike people look on this tracker, so "
                "the test is strict, and its false_accept_rate is a guess. Enrol a second person."
            ]
        unadapted = [site for site in self._sites if not (site.adapted or site.at_home)]
        crowds = [site.columns for site in unadapted if len(site.columns) > 1]
        if not crowds or not len(doubted := np.intersect1d(columns, np.concatenate(crowds))):
            return []
        return [
            f"The set-up of {listing(self._names[column] for column in doubted)} is not the one "
            "that the model was trained on, and the gallery does not adapt to it. The test is "
            "therefore strict, and false_accept_rate may not hold. Set adapt_from=2."
        ]

    def news(self, names: Sequence[Any]) -> list[str]:
        """Say who was last enrolled on another set-up than most, and in what it differs."""
        sizes = [len(site.columns) for site in self._sites]
        last = {name: self._site_of[self._people[name][-1]] for name in names}
        # Between equals, the usual site is the one that was there before.
        usual = max(range(len(sizes)), key=lambda site: (sizes[site], site not in last.values()))
        news = []
        for place in sorted(set(last.values()) - {usual}):
            site, own = self._sites[place], [name for name in last if last[name] == place]
            news.append(
                f"The set-up of {listing(own)} differs from the gallery's usual one: "
                f"{differences(site.setup, self._sites[usual].setup, self._tolerances)}. Each "
                "set-up is scored by itself."
                + (
                    " Until a second person is enrolled on it, its test is strict."
                    * (sizes[place] < 2)
                )
            )
        return news
