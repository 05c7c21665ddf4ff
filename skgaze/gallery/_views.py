"""The comparison of probes with templates in one view: at a site, with a cohort, or alone."""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..models.network import PIECE_S, VelocityNetwork
from ._embedders import Embedded, Embedder, Floats, unit_length

_BELOW_ONE = 0.99  # Keeps Fisher's transformation finite.
_PRIOR_MEMBERS = 3
_MOST_DEVIATIONS = 4096


class Cohort(NamedTuple):
    """The training people's unit vectors, as a mean and axes whose squares give the covariance."""

    mean: Floats
    axes: Floats
    floor: float  # A variance in every direction, since few people show few directions.

    @classmethod
    def of(cls, units: Floats) -> Self:
        """Summarise unit vectors. Few are drawn towards no preference, as by some more members."""
        count, width = units.shape
        mean, weight = units.mean(axis=0), count + _PRIOR_MEMBERS
        _, lengths, directions = np.linalg.svd(units - mean, full_matrices=False)
        mean_square = (((units.T @ units) ** 2).sum() - count) / (count * (count - 1))
        floor = _PRIOR_MEMBERS * max(float(mean_square), 1 / width) / weight
        return cls(mean * count / weight, lengths[:, None] * directions / weight**0.5, floor)

    @classmethod
    def of_nobody(cls, width: int) -> Self:
        """Give the cohort of vectors that prefer no direction."""
        return cls(np.zeros(width), np.zeros((0, width)), 1 / width)

    def spread(self, units: Floats) -> Floats:
        """Give the standard deviation of each unit vector's cosines with the training people."""
        along = units @ self.axes.T
        return np.sqrt(np.einsum("ij,ij->i", along, along) + self.floor)


class View:
    """Some people's templates in one view, with the deviations of each addition that has any."""

    def __init__(
        self,
        embedder: Embedder,
        cohort: Cohort,
        templates: Embedded,
        deviations: list[list[Floats]],
        *,
        whitened: bool,
    ) -> None:
        self.embedder, self.cohort, self.templates = embedder, cohort, templates
        self.deviations, self.whitened = deviations, whitened and embedder.n_parts > 0
        self._least = PIECE_S if isinstance(embedder._embedding, VelocityNetwork) else 1e-6

    def weights(self, found: Embedded) -> Floats:
        """Give the factor for each coordinate of each vector."""
        weights = self.embedder._coordinate_weights(found.evidence)
        return np.broadcast_to(1.0 if weights is None else weights, found.vectors.shape)

    def units(self, found: Embedded) -> Floats:
        """Weigh the coordinates, and scale to a length of one."""
        return unit_length(found.vectors * self.weights(found))

    def s_norm(self, probes: Embedded) -> tuple[Floats, Floats]:
        """Standardise the cosines against the cohort. Give also the score for a cosine of one."""
        asked, known, cohort = self.units(probes), self.units(self.templates), self.cohort
        cosines = asked @ known.T
        probe_spread, template_spread = cohort.spread(asked)[:, None], cohort.spread(known)
        by_probe = (cosines - (asked @ cohort.mean)[:, None]) / probe_spread
        by_template = (cosines - known @ cohort.mean) / template_spread
        return (by_probe + by_template) / 2, (1 / probe_spread + 1 / template_spread) / 2

    def unusualness(self) -> Floats:
        """Give each template's squared distance from the median one, over the usual such."""
        vectors = self.templates.vectors * self.weights(self.templates)
        squares = ((vectors - np.median(vectors, axis=0)) ** 2).sum(axis=1)
        return squares / (np.median(squares) or np.inf)

    def distances(self, probes: Embedded, even_evidence: float) -> list[Floats]:
        """Give the first three fields of `Distances`; NaN without a scatter or a probe's evidence.

        The squares and the scatter are shares of the square of one piece of the template's gaze.
        """
        metric, vectors, lengths, scatter = self._for_distances
        squares = probes.vectors**2 @ metric.T - 2 * probes.vectors @ vectors.T + lengths
        if self.whitened:
            axes, places = self._own_axes
            along = (probes.vectors.astype(np.float32) @ axes.T).reshape(-1, *places.shape) - places
            squares -= np.einsum("ptk,ptk->pt", along, along)
        squares[probes.evidence == 0] = np.nan
        asked, known = (1 / side.evidence.clip(self._least) for side in (probes, self.templates))
        scarcity, unit = np.add.outer(asked, known), scatter + even_evidence * lengths
        squares = np.maximum(squares, scatter * scarcity / 10)  # Only a copy comes nearer.
        return [np.log(squares / unit), np.log(scarcity), np.log(scatter / unit)]

    @cached_property
    def _for_distances(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The squared weights, the templates times those, their lengths and their scatter."""
        (vectors, evidence), weights = self.templates, self.weights(self.templates)
        scatter = np.array(list(map(_scatter, self.deviations, weights)))
        lengths = ((weights * vectors) ** 2).sum(axis=1)
        if self._least == PIECE_S:
            # Each piece's vector has a length of one, however short the piece is. So the length of
            # their mean shows their scatter, which long parts from several stimuli overstate.
            most = np.where(evidence > self.embedder.n_parts * PIECE_S, 1 - lengths, np.inf)
            scatter = np.minimum(scatter, PIECE_S * most)
        return weights**2, weights**2 * vectors, lengths, np.where(scatter > 0, scatter, np.nan)

    @cached_property
    def _own_axes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The axes of each person's scatter, one below the other, and their templates along them.

        To take the squares along these out of a distance is to whiten it as `_whitening` does.
        """
        vectors, weights = self.templates.vectors, self.weights(self.templates)
        count = min(max(sum(map(len, own)) for own in self.deviations), self.embedder.n_parts)
        axes = np.zeros((len(vectors), max(count, 1), vectors.shape[1]), np.float32)
        for own, groups, factors in zip(axes, self.deviations, weights, strict=True):
            if groups and (rows := np.concatenate(groups) * factors).any():
                _, lengths, directions = np.linalg.svd(rows, full_matrices=False)
                usual = lengths @ lengths / (len(rows) - len(groups))
                shares = lengths / np.sqrt(lengths**2 + usual)
                own[: len(lengths)] = (shares[:, None] * directions * factors)[: len(own)]
        places = np.einsum("tkj,tj->tk", axes, vectors.astype(np.float32))
        return axes.reshape(-1, vectors.shape[1]), places


class Likeness(NamedTuple):
    """What one view shows at a site, before any fitted constant. Its arrays broadcast."""

    values: Floats  # Fisher's transformation of each cosine, times the gain.
    gains: Floats  # From a cosine to the cohort's standard deviations.
    squares: Floats  # For each probe, the sum of squares of its values for all but its best.
    freedom: Floats
    shared: float  # The part of the templates' squared length that they all share.


class CentredView:
    """Templates at one site, with what its members share taken out."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._whitening = _whitening(view.deviations) if view.whitened else None
        self._vectors = self._prepared(view.templates)
        self._cohort = view.cohort
        if self._whitening is not None:
            self._cohort = Cohort.of_nobody(len(self._whitening))
        self._adapt(view.templates.evidence > 0)

    def without(self, place: int) -> Self:
        """Give the view as it would be, nearly, had this template never been enrolled."""
        other = copy(self)
        other._adapt(self._counted & (np.arange(len(self._vectors)) != place))
        return other

    def compare(self, probes: Embedded, absent: NDArray[np.intp]) -> Likeness:
        """Compare, as if the template at each probe's place in `absent`, unless -1, were gone."""
        units = unit_length(self._prepared(probes) - self._centre) * (probes.evidence > 0)[:, None]
        cosines = units @ self._units.T
        gains = (1 / self._cohort.spread(units)[:, None] + 1 / self._spread) / 2
        values = np.arctanh(_BELOW_ONE * cosines) * gains
        counted = self._counted & (absent[:, None] != np.arange(len(self._units)))
        counted[np.arange(len(values)), np.where(counted, values, -np.inf).argmax(axis=1)] = False
        sizes, others = counted.sum(axis=1, keepdims=True), counted * values
        squares = (others**2).sum(axis=1, keepdims=True)
        squares -= others.sum(axis=1, keepdims=True) ** 2 / sizes.clip(1)
        return Likeness(values, gains, squares, (sizes - 1).clip(0), self._shared)

    def _adapt(self, counted: NDArray[np.bool_]) -> None:
        vectors, count, evidence = self._vectors[counted], counted.sum(), self._view.templates[1]
        self._counted, self._centre, self._shared = counted, np.zeros(vectors.shape[1]), 0.0
        if count > 1:
            mean, square = vectors.mean(axis=0), np.einsum("ij,ij->", vectors, vectors) / count
            # The mean product of two templates is what they share, without bias.
            shared = max((count * mean @ mean - square) / (count - 1), 0)
            self._centre = mean * shared / max(float(mean @ mean), 1e-300)
            self._shared = shared / square
        self._units = unit_length(self._vectors - self._centre) * (evidence > 0)[:, None]
        self._spread = self._cohort.spread(self._units)
        logarithms = np.log(((self._vectors - self._centre) ** 2).sum(axis=1).clip(1e-12))
        # How far each lies from the centre. An empty vector lies near it, but is no sign of health.
        usual = np.median(logarithms[evidence > 0]) if evidence.any() else 0
        self.oddness = np.where(evidence > 0, logarithms - usual, 0)

    def _prepared(self, found: Embedded) -> Floats:
        if self._whitening is None:
            return self._view.units(found)
        return found.vectors @ self._whitening


def _scatter(deviations: list[Floats], weights: Floats) -> float:
    """Give the squared length of the chance error of a vector with one unit of evidence."""
    squares = sum(((parts.astype(float) * weights) ** 2).sum() for parts in deviations)
    return squares / sum(len(parts) - 1 for parts in deviations) if squares else np.nan


def _whitening(deviations: list[list[Floats]]) -> Floats | None:
    """Give the map under which one person's parts scatter alike in all directions (WCCN)."""
    groups = [parts for person in deviations for parts in person]
    if not groups:
        return None
    groups = groups[:: 1 + sum(map(len, groups)) // _MOST_DEVIATIONS]
    rows = np.concatenate(groups).astype(float)
    covariance, width = rows.T @ rows, rows.shape[1]
    covariance *= width / max(np.trace(covariance), 1e-300)
    covariance[np.diag_indices(width)] += width / (len(rows) - len(groups))  # Few show little.
    return linalg.solve_triangular(linalg.cholesky(covariance), np.eye(width))
