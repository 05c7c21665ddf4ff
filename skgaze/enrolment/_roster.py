"""Who is enrolled: the part of a gallery that makes, keeps and deletes templates."""

import hashlib
import math
import operator
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._text import counted, listing
from ..exceptions import DataWarning, NotEnoughEvidenceError
from ._embedding import Embedded, counts_saccades, embed, forgotten, is_weighed, trained, weighed
from ._matching import Cohort, Floats, Matcher
from ._templates import NO_TEMPLATE, Template, templates_of

_NOT_FITTED = (
    "This %(name)s is not fitted yet. Call 'fit' with other people's data, or start from "
    "Gallery.pretrained()."
)


class Roster(BaseEstimator):
    """Keeps one template for each person, and a matcher that is ready for them."""

    embedding: Any
    adapt_from: int | None
    min_saccades: int

    @property
    def classes_(self) -> NDArray[Any]:
        """The enrolled names, sorted."""
        return np.array(list(self.templates_))

    def _train(self, X: Any, y: ArrayLike) -> None:
        self.embedding_ = trained(self.embedding, X, y)
        self._minimum(), self._fewest_to_adapt()
        # The embedding has already warned of people without evidence.
        people = {n: t for n, t in templates_of(self.embedding_, X, y)[0].items() if t.evidence}
        if len(people) < 2:
            raise ValueError("Gallery needs at least two people to train on; y has one class.")
        self._keep(people)
        self._note_cohort()

    def _note_cohort(self) -> None:
        """Take those enrolled as the cohort, in forms that outlast their removal."""
        self.cohort_ = dict(self.templates_)
        self._cohort = Cohort.of(self._weighed_templates(), ordered=is_weighed(self.embedding_))
        self._trained_on = frozenset(map(self._digest, self.cohort_))

    def enrol(self, X: Any, y: ArrayLike, *, add: bool = False) -> Self:
        """Add people, with no training.

        Parameters
        ----------
        X : Trials, Recordings, list of arrays of shape (n, 2), or table of vectors
            A person's template pools all their recordings, each once.
        y : name or array-like of shape (n_trials,)
            One name for all trials, or one for each.
        add : bool, default=False
            Add the recordings to the template of a name that is already enrolled, as if they
            had been given with the earlier ones. Otherwise they replace it.

        Returns
        -------
        self
            The estimator.

        Raises
        ------
        skgaze.exceptions.NotEnoughEvidenceError
            If a template would hold fewer than ``min_saccades``. Then nobody is enrolled.
        """
        check_is_fitted(self, msg=_NOT_FITTED)
        people = self._people()
        earlier = people if add else {}
        given, repeated = templates_of(self.embedding_, X, y, earlier)
        if len({isinstance(name, str) for name in people | given}) > 1:
            raise TypeError("The enrolled names must be all text or all numbers; convert y.")
        for name in given:
            if math.isnan(earlier.get(name, NO_TEMPLATE).evidence):
                raise ValueError(
                    f"The template of {name} was stored without its number of saccades, so "
                    "nothing can be added to it. Enrol that person anew, from all recordings."
                )
        self._check_width(*(template.vector for template in given.values()))
        joined = {name: earlier.get(name, NO_TEMPLATE).plus(t) for name, t in given.items()}
        self._refuse_too_little({name: template.evidence for name, template in joined.items()})
        if repeated:
            warnings.warn(
                f"Left out {counted(repeated, 'recording')} that the template already held.",
                DataWarning,
                stacklevel=2,
            )
        self._keep(people | joined)
        return self

    def _refuse_too_little(self, evidence: dict[Any, float]) -> None:
        least = self._minimum()
        if not (needed := {n: least - int(e) for n, e in evidence.items() if e < least}):
            return
        empty = [name for name in needed if not evidence[name]]
        lacks = listing(f"{name} needs {more} more" for name, more in needed.items())
        raise NotEnoughEvidenceError(
            f"Not enough evidence: a template needs {counted(least, 'saccade')}, and {lacks}. "
            + (f"The recordings of {listing(empty)} hold no saccade. " if empty else "")
            + "Nobody was enrolled. Give longer recordings, or leave those people out.",
            needed,
        )

    def _delete(self, gone: set[Any]) -> None:
        self._keep({name: t for name, t in self._people().items() if name not in gone})
        self.cohort_ = {name: v for name, v in self.cohort_.items() if name not in gone}
        self.embedding_ = forgotten(self.embedding_, gone)

    def _people(self) -> dict[Any, Template]:
        return {
            name: Template(v, self.evidence_.get(name, math.nan), self._sources.get(name, ()))
            for name, v in self.templates_.items()
        }

    def _keep(self, people: dict[Any, Template]) -> None:
        names = sorted(people)
        self.templates_ = {name: people[name].vector for name in names}
        self.evidence_ = {name: people[name].evidence for name in names}
        self._sources = {name: people[name].sources for name in names}
        self._cache = _Cache()

    def _digest(self, name: Any) -> bytes:
        salted = self._cohort.mean.tobytes() + repr(name).encode(errors="backslashreplace")
        return hashlib.blake2b(salted, digest_size=8).digest()

    def _minimum(self) -> int:
        check_scalar(self.min_saccades, "min_saccades", Integral, min_val=1)
        return self.min_saccades if counts_saccades(self.embedding_) else 1

    def _fewest_to_adapt(self) -> float:
        if self.adapt_from is None:
            return math.inf
        return int(check_scalar(self.adapt_from, "adapt_from", Integral, min_val=2))

    def _embed(self, X: Any) -> Embedded:
        """Give probes' vectors, ready for the matcher."""
        check_is_fitted(self)
        vectors, evidence = embed(self.embedding_, X)
        self._check_width(vectors)
        return Embedded(weighed(self.embedding_, vectors, evidence), evidence)

    def _check_width(self, *vectors: Floats) -> None:
        width = len(self._cohort.mean)
        if others := {vector.shape[-1] for vector in vectors if vector.size} - {width}:
            raise ValueError(
                f"These vectors have {counted(others.pop(), 'value')}, but those given to fit "
                f"had {width:,}. Use one embedding for both."
            )

    def _weighed_templates(self) -> Floats:
        evidence = np.array([self.evidence_.get(name, math.nan) for name in self.templates_])
        return weighed(self.embedding_, np.array(list(self.templates_.values())), evidence)

    def _matcher(self) -> Matcher:
        if not self.templates_:
            raise ValueError("Nobody is enrolled; call enrol(X, y) first.")
        adapted = len(self.templates_) >= self._fewest_to_adapt()
        return self._cache.get(
            "matcher",
            [adapted, *self.templates_.values()],
            lambda: Matcher(self._weighed_templates(), self._cohort, adapted=adapted),
        )

    def _columns(self, names: ArrayLike) -> NDArray[np.intp]:
        names = np.atleast_1d(names)
        place = {name: column for column, name in enumerate(self.templates_)}
        if unknown := [name for name in pd.unique(names).tolist() if name not in place]:
            other_type = not set(map(str, place)).isdisjoint(map(str, unknown))
            raise ValueError(
                f"Not enrolled: {listing(unknown)}. The enrolled names are "
                f"{listing(self.classes_) or 'none'}; add others with enrol(X, y)."
                + (" Text and numbers are different names." if other_type else "")
            )
        return np.array([place[name] for name in names.tolist()], np.intp)


class _Cache:
    """Keeps results for as long as they come from the very same objects. It is never stored."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[list[Any], Any]] = {}

    def get(self, key: str, sources: list[Any], compute: Any) -> Any:
        known, result = self._kept.get(key, ([], None))
        if len(known) != len(sources) or not all(map(operator.is_, known, sources)):
            result = compute()
            self._kept[key] = sources, result
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cache, ()
