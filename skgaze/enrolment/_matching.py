"""Compare embeddings with templates."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A small cohort's mean and spread are unsteady, so they are drawn towards the cohort's own, as
# by this many more members.
_PRIOR_MEMBERS = 3
_FEWEST_FOR_BANDS = 50  # With fewer people, the bands show their own traits.
_N_BANDS = 9
_NARROWEST_BAND = 4
# A probe's own spread over a site's templates is drawn towards the usual, as by this many more.
_PRIOR_TEMPLATES = 6
_USUAL_VARIANCE = 1.2
# The more a site's people resemble each other, the fewer the directions in which they differ,
# and the wider strangers' scores spread. This is the rise for each unit of their mean score.
_VARIANCE_PER_SCORE = 0.7
_BELOW_ONE = 0.99
_MOST_TO_PAIR = 100
_SITE_PARTS = 12


class Cohort(NamedTuple):
    """The moments of the training people's unit vectors, which is all that scoring needs."""

    size: int
    mean: Floats
    axes: Floats  # The scatter about the mean is ``axes.T @ axes``.
    usual_similarity: float
    usual_square: float
    band_energies: Floats  # Empty unless the coordinates are in an order that means something.

    @classmethod
    def of(cls, vectors: Floats, *, ordered: bool = False) -> Self:
        """Summarise one vector for each person."""
        units = _unit(vectors)
        usual, mean = (units @ units.T)[~np.eye(len(units), dtype=bool)], units.mean(axis=0)
        _, lengths, directions = np.linalg.svd(units - mean, full_matrices=False)
        axes = lengths[:, None] * directions
        bands = (
            _band_energies(units).mean(axis=0)
            if ordered and len(units) >= _FEWEST_FOR_BANDS
            else np.zeros(0)
        )
        return cls(len(units), mean, axes, float(usual.mean()), float((usual**2).mean()), bands)

    def norms(self, units: Floats) -> tuple[Floats, Floats]:
        """Give the mean and the spread of each unit vector's similarities to the members."""
        weight, plain = self.size + _PRIOR_MEMBERS, units @ self.mean
        mean = (self.size * plain + _PRIOR_MEMBERS * self.usual_similarity) / weight
        squares = ((units @ self.axes.T) ** 2).sum(axis=1) + self.size * (plain - mean) ** 2
        return mean, np.sqrt((squares + _PRIOR_MEMBERS * self.usual_square) / weight)


class _Side:
    """Probes or templates, with how each compares to the cohort."""

    def __init__(self, vectors: Floats, cohort: Cohort) -> None:
        self.units = _unit(vectors)
        self.mean, self.spread = cohort.norms(self.units)
        self.bands = _band_energies(self.units) if len(cohort.band_energies) else None
        self._usual_bands = cohort.band_energies

    def scores(self, templates: "_Side", *, fisher: bool = False) -> Floats:
        """Give cosine similarities, in standard deviations above those to the cohort.

        Some people resemble everyone. Standardising by the probe and by the template, and
        averaging the two (symmetric score normalisation), lets one threshold serve all of them.
        Fisher's transformation makes chance similarities nearly normal, in however few directions
        the people differ. Without it, not even a cosine of 1 would stand out among them.
        """
        similarities = self.units @ templates.units.T
        if fisher:
            similarities = np.arctanh(similarities * _BELOW_ONE)
        by_probe = (similarities - self.mean[:, None]) / self.spread[:, None]
        scores = (by_probe + (similarities - templates.mean) / templates.spread) / 2
        if self.bands is None or templates.bands is None:
            return scores
        # Two short trials put their weight on the same few coordinates, so they agree by chance
        # more than either does with the cohort. Their energy by band tells how much more.
        own, other = (
            (bands @ self._usual_bands) ** -0.5 for bands in (self.bands, templates.bands)
        )
        return scores / (np.sqrt(self.bands @ templates.bands.T) * (own[:, None] + other) / 2)


class Matcher:
    """Scores probes against templates, adapted to the templates' site or not.

    Adapting takes the templates' mean from both sides, and measures a probe's scores in units of
    their spread over all templates but the best.
    """

    def __init__(self, templates: Floats, cohort: Cohort, *, adapted: bool = False) -> None:
        self.adapted = adapted
        self._cohort, self._given = cohort, templates
        if adapted:
            self._site = _unit(templates).mean(axis=0)
            some = _Side(templates[:: -(-len(self) // _MOST_TO_PAIR)], cohort)
            likeness = some.scores(some)[np.triu_indices(len(some.units), 1)].mean()
            self._variance = _USUAL_VARIANCE * (1 + _VARIANCE_PER_SCORE * max(likeness, 0))
        self._templates = self._prepared(templates)

    def __len__(self) -> int:
        return len(self._given)

    def scores(self, probes: Floats) -> Floats:
        """Score each probe against each template."""
        scores = self._prepared(probes).scores(self._templates, fisher=self.adapted)
        if not self.adapted:
            return scores
        rest = np.partition(scores, -1, axis=1)[:, :-1]
        squares = rest.var(axis=1) * rest.shape[1] + _PRIOR_TEMPLATES * self._variance
        return scores / np.sqrt(squares / (len(self) - 2 + _PRIOR_TEMPLATES))[:, None]

    def false_scores(self, probes: Floats, own: NDArray[np.intp]) -> Floats:
        """Score probes as strangers', given each one's own column or -1. Untried pairs are NaN.

        Adapting to a person pushes them away from all others, so an enrolled person is matched
        against a part of the templates that does not hold theirs.
        """
        scores, columns = self.scores(probes), np.arange(len(self))
        scores[own[:, None] == columns] = np.nan
        parts = columns % _SITE_PARTS
        for part in np.unique(parts[own[own >= 0]]) if self.adapted else ():
            rows, others = (own >= 0) & (parts[own] == part), parts != part
            scores[rows] = np.nan
            if others.sum() > 1:
                without = Matcher(self._given[others], self._cohort, adapted=True)
                scores[np.ix_(rows, others)] = without.scores(probes[rows])
        return scores

    def with_adaptation(self, adapted: bool) -> "Matcher":
        """Give a matcher of the same templates that adapts, if it can, or does not."""
        return Matcher(self._given, self._cohort, adapted=adapted and len(self) > 1)

    def _prepared(self, vectors: Floats) -> _Side:
        if self.adapted:
            vectors = _unit(vectors) - self._site * vectors.any(axis=1, keepdims=True)
        return _Side(vectors, self._cohort)


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]


def _band_energies(units: Floats) -> Floats:
    """Sum the squares in bands that narrow towards the end, each over the root of its width.

    The product of two such rows is the variance of the cosine between unrelated vectors like them.
    """
    width = units.shape[1]
    from_end = np.geomspace(min(_NARROWEST_BAND, width), width, _N_BANDS).round().astype(int)
    starts = np.unique(width - from_end)
    energies = np.add.reduceat(units**2, starts, axis=1) + 1e-12  # A zero vector needs a score too.
    return energies / np.sqrt(np.diff(starts, append=width))
