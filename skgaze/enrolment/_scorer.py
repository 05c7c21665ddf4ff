"""The scorer of today's galleries, with its constants."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from ._additions import Person
from ._embedders import SACCADES, SECONDS, Embedder
from ._parts import Arrays, Floats, unit
from ._probes import Probes
from ._scoring import Matcher, Scorer
from ._setups import pooled_setup, sites_of
from ._sites import SiteMatcher
from ._views import Cohort, View, ViewConstants

_PRIOR_MEMBERS = 3

_USUAL_CONSTANTS = {
    SACCADES: ViewConstants(None, 0.6, 3.5, 60, 1.0, 0.3, 0.3, 0.005, 2.0, 5.0),
    SECONDS: ViewConstants(0.2, 7.0, 0.0, 4, 1.0, 0.0, 0.0, 0.035, 2.3, 4.0),
    None: ViewConstants(None, 1.2, 2.0, 1, 1.0, 0.0, 0.0, 0.0, 2.0, 4.0),
}


class SiteScorer(Scorer):
    """DOC"""

    kind = "sites"

    def __init__(
        self,
        *,
        tolerances: Sequence[float] = (0.9, 2.2, 0.5, 1.0, 1.25),
        stray_gaps: Sequence[float] = (0.3, 0.55),
        home_radius: float = 0.5,
        freedom: Sequence[float] = (8, 4),
        prior_templates: float = 6,
        correlation: float = 0.3,
        own_share: float | None = None,
        views: Sequence[Mapping[str, float | None]] | None = None,
    ) -> None:
        self.tolerances = tolerances
        self.stray_gaps = stray_gaps
        self.home_radius = home_radius
        self.freedom = freedom
        self.prior_templates = prior_templates
        self.correlation = correlation
        self.own_share = own_share
        self.views = views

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
        self.constants_: list[dict[str, Any]] = [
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
