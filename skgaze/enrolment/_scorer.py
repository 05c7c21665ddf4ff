"""From probes and templates to scores on one scale."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from .._text import listing
from ._additions import Addition, Person, template_of
from ._embedders import SACCADES, SECONDS, Embedder
from ._parts import Arrays, Floats, Part, unit
from ._probes import Probes
from ._setups import NOISE, RATE, differences, pooled_setup, sites_of
from ._views import Cohort, LoneView, PlainView, SiteView, View, ViewConstants

_FULL_RATE, _LEAST_NOISE = np.log(250), np.log(0.02)  # Past these, no view gains any more.
_PRIOR_MEMBERS = 3
_MOST_TO_LEAVE_OUT = 24  # Among more, one template hardly moves the centre.

_USUAL_CONSTANTS = {
    SACCADES: ViewConstants(None, 1.2, 2.0, 60, 1.0, 0.3, 0.3, 0.005, 2.0, 5.0),
    SECONDS: ViewConstants(0.2, 3.0, 1.0, 4, 1.0, 0.0, 0.0, 0.03, 2.0, 4.0),
    None: ViewConstants(None, 1.2, 2.0, 1, 1.0, 0.0, 0.0, 0.0, 2.0, 4.0),
}


class Scores(NamedTuple):
    """A row for each probe, and a column for each person."""

    values: Floats
    # What the person's own probe would score, but for a factor, from that much evidence there.
    expected: Floats | None = None


class Matcher(Protocol):
    """A scorer that is ready for certain people."""

    def compare(self, probes: Probes) -> Scores:
        """Score each probe against each person."""

    def false_scores(self, probes: Probes, own: NDArray[np.intp]) -> Floats:
        """Score probes as strangers', given each one's own column or -1. Untried pairs are NaN."""

    def doubts(self, columns: NDArray[np.intp]) -> list[str]:
        """Say why the false-accept rate may not hold for these people."""

    def news(self, names: Sequence[Any]) -> list[str]:
        """Say what should be known about the set-ups of these people's last additions."""


class Scorer(Part):
    """The base of the parts that compare probes with templates."""

    needs_setups = False
    discounts_repeats = True

    @property
    def widths(self) -> list[Any]:
        """The length of each view's vectors in training, or None."""
        raise NotImplementedError

    def fit(self, embedders: Sequence[Embedder], cohort: Probes | None) -> Self:
        """Learn from the templates of the training people, if there are any."""
        raise NotImplementedError

    def matcher(
        self, embedders: Sequence[Embedder], people: Mapping[Any, Person], adapt_from: float
    ) -> Matcher:
        """Get ready for these people."""
        raise NotImplementedError


class SiteScorer(Scorer):
    """DOC"""

    kind = "sites"

    def __init__(
        self,
        *,
        tolerances: Sequence[float] = (1.0, 2.4, 0.33, 1.2, 1.2),
        prior_templates: float = 6,
        correlation: float = 0.3,
        own_share: float | None = None,
        views: Sequence[Mapping[str, float | None]] | None = None,
    ) -> None:
        self.tolerances = tolerances
        self.prior_templates = prior_templates
        self.correlation = correlation
        self.own_share = own_share
        self.views = views

    @property
    def needs_setups(self) -> bool:  # type: ignore[override]
        """Whether the probes' set-ups count, as they do in weighing several views."""
        return len(self.constants_) > 1

    @property
    def widths(self) -> list[Any]:
        """The length of each view's vectors in training, or None."""
        return [cohort and len(cohort.mean) for cohort in self.cohorts_]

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
        changes = self.views or [{}] * len(embedders)
        self.constants_ = [
            _USUAL_CONSTANTS[embedder.evidence_unit]._asdict() | dict(own)
            for embedder, own in zip(embedders, changes, strict=True)
        ]
        self.cohorts_: list[Cohort | None] = [None] * len(embedders)
        self.home_: Floats = np.zeros((0, len(self.tolerances)))
        if cohort is not None:
            views = zip(self._views(embedders, cohort), cohort.views, strict=True)
            self.cohorts_ = [_cohort_of(unit(view.weighed(own))) for view, own in views]
            sites = sites_of(cohort.setups, np.array(self.tolerances))
            homes = [cohort.take(sites == site) for site in np.unique(sites)]
            self.home_ = np.array([pooled_setup(own.setups, own.seconds) for own in homes])
        return self

    def matcher(
        self, embedders: Sequence[Embedder], people: Mapping[Any, Person], adapt_from: float
    ) -> Matcher:
        """Sort the people into sites, and get ready to score against them.

        Parameters
        ----------
        embedders : list of Embedder
            The gallery's, fitted.
        people : dict
            Each person's additions.
        adapt_from : float
            The fewest people of a site that is adapted to.

        Returns
        -------
        object
            What the gallery scores with, until its people change.
        """
        first = next(iter(people.values()))[0].whole
        return SiteMatcher(self, self._views(embedders, first), people, adapt_from)

    def _first_view(self) -> Self:
        scorer = copy(self)
        scorer.constants_, scorer.cohorts_ = self.constants_[:1], self.cohorts_[:1]
        return scorer

    def _views(self, embedders: Sequence[Embedder], example: Probes) -> list[View]:
        views = []
        for place, embedder in enumerate(embedders):
            width = example.views[place].vectors.shape[1]
            cohort = self.cohorts_[place] or Cohort(
                np.zeros(width), np.zeros((0, width)), 1 / width
            )
            views.append(View(embedder, ViewConstants(**self.constants_[place]), cohort))
        return views

    def _take_apart(self) -> tuple[dict[str, Any], Arrays]:
        settings, arrays = super()._take_apart()
        settings["cohorts_"] = [cohort and cohort.floor for cohort in self.cohorts_]
        for place, cohort in enumerate(self.cohorts_):
            arrays |= {f"mean{place}": cohort.mean, f"axes{place}": cohort.axes} if cohort else {}
        return settings, arrays | {"home_": np.nan_to_num(self.home_[~np.isnan(self.home_[:, 0])])}

    @classmethod
    def _put_together(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        cohorts = [
            floor and Cohort(arrays[f"mean{place}"], arrays[f"axes{place}"], floor)
            for place, floor in enumerate(settings["cohorts_"])
        ]
        return super()._put_together(settings | {"cohorts_": cohorts}, {"home_": arrays["home_"]})


def _cohort_of(units: Floats) -> Cohort:
    """Summarise unit vectors. Few are drawn towards no preference, as by some more members."""
    mean, weight = units.mean(axis=0), len(units) + _PRIOR_MEMBERS
    _, lengths, directions = np.linalg.svd(units - mean, full_matrices=False)
    usual = ((units @ units.T)[~np.eye(len(units), dtype=bool)] ** 2).mean()
    floor = _PRIOR_MEMBERS * max(usual, 1 / units.shape[1]) / weight
    return Cohort(mean * len(units) / weight, lengths[:, None] * directions / weight**0.5, floor)


class _Site:
    """The templates of one set-up, with a comparison for each view."""

    def __init__(
        self,
        scorer: SiteScorer,
        views: list[View],
        members: dict[int, list[Addition]],
        adapt_from: float,
    ) -> None:
        self._scorer, self._views, self._members, self._adapt_from = (
            scorer,
            views,
            members,
            adapt_from,
        )
        self.columns = np.array(list(members))
        self.templates = Probes.concat([template_of(own) for own in members.values()])
        self.setup = pooled_setup(self.templates.setups, self.templates.seconds)
        self.adapted = len(members) >= adapt_from
        distances = np.linalg.norm((scorer.home_ - self.setup) / scorer.tolerances, axis=1)
        self.at_home = bool(np.isnan(self.setup[0]) or not (distances > 1).all())
        self._comparisons = [self._comparison(place) for place in range(len(views))]

    def _comparison(self, place: int) -> Any:
        view, templates, scorer = self._views[place], self.templates.views[place], self._scorer
        deviations = [
            [addition.deviations[place] for addition in own if addition.deviations]
            for own in self._members.values()
        ]
        if self.adapted:
            return SiteView(view, templates, deviations, scorer.prior_templates)
        trained_here = self.at_home and scorer.cohorts_[place] is not None
        if trained_here or not any(len(own) for person in deviations for own in person):
            return PlainView(view, templates, scorer.own_share)
        return LoneView(view, templates, deviations)

    def compare(self, probes: Probes, *own: NDArray[np.intp]) -> Scores:
        views = zip(self._comparisons, probes.views, strict=True)
        return self._fused(probes, [comparison.compare(view, *own) for comparison, view in views])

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
        site = object.__new__(_Site)
        vars(site).update(
            vars(self), _comparisons=[own.without(place) for own in self._comparisons]
        )
        return site

    def _fused(self, probes: Probes, found: list[tuple[Floats, Floats]]) -> Scores:
        if len(found) == 1:
            return Scores(*found[0])
        mine, theirs = probes.setups[:, None], self.templates.setups
        slowness = np.nan_to_num(_FULL_RATE - np.fmin(mine[..., RATE], theirs[:, RATE])).clip(0)
        noisiness = np.nan_to_num(np.fmax(mine[..., NOISE], theirs[:, NOISE]) - _LEAST_NOISE).clip(
            0
        )
        scores, expected = map(np.array, zip(*found, strict=True))
        for own, (_, constants, _) in zip(expected, self._views, strict=True):
            doubt = constants.trust_per_rate * slowness + constants.trust_per_noise * noisiness
            own *= constants.trust * np.exp(-doubt)
        correlation = self._scorer.correlation
        variance = (1 - correlation) * (expected**2).sum(0) + correlation * expected.sum(0) ** 2
        weights = expected / np.sqrt(variance.clip(1e-300))
        return Scores((weights * scores).sum(axis=0), (weights * expected).sum(axis=0))


class SiteMatcher:
    """Scores each site by itself. Someone who is enrolled on several has the best of them."""

    def __init__(
        self, scorer: SiteScorer, views: list[View], people: Mapping[Any, Person], adapt_from: float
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
