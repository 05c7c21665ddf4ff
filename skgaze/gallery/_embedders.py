"""From gaze to vectors, and how much evidence lies behind each."""

from collections.abc import Hashable
from copy import copy
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import Tags, check_array, get_tags

from .._warnings import silenced
from ..containers import Recordings, Trials, as_trials, unwrap_handles
from ..models import forgotten, make_saccade_pipeline, steps_of
from ..models.network import VelocityNetwork

Floats = NDArray[np.float64]

PRECOMPUTED = "precomputed"
SACCADES, SECONDS = "saccades", "seconds"
_LARGEST_VALUE = 1e30  # Sums of squares must not overflow.
KINDS: dict[tuple[str, int], type["Embedder"]] = {}  # By which a file names an embedder.


class Embedded(NamedTuple):
    """One view of some trials: a vector for each, and the evidence behind it."""

    vectors: Floats
    evidence: Floats

    def take(self, rows: Any) -> Self:
        """Select trials."""
        return type(self)(self.vectors[rows], self.evidence[rows])

    def pooled(self) -> Self:
        """Give the mean of the vectors by their evidence, as one row."""
        total = self.evidence.sum(keepdims=True)
        return type(self)(self.evidence[None] @ self.vectors / (total.item() or 1), total)


class Embedder(BaseEstimator):
    """The base of what turns gaze into vectors for a `Gallery`.

    A subclass needs only `embed`. Its vectors should lie around zero, and be means over their
    evidence, since a gallery pools two results as ``(e1 * v1 + e2 * v2) / (e1 + e2)``.

    `Gallery.save` stores its attributes, which must be arrays of numbers or values that JSON can
    hold; a tuple comes back as a list. `Gallery.load` finds the class by its ``kind`` and
    ``version``, so import it first.

    Attributes
    ----------
    kind : str
        Its name in a file; by default the name of the class.
    version : int
        From 1. When the arithmetic changes, keep the old class and give the new one the next.
    evidence_unit : {"saccades", "seconds", None}
        What the evidence counts. ``min_saccades`` applies to the first two, and a second counts
        as one saccade. With None, any evidence above zero is enough.
    n_parts : int
        Into how many parts, at most, an enrolment is cut and embedded again, to learn how a
        person's vectors scatter. By default none; 16 suits vectors of a few hundred values.
    needs_fit : bool
        Whether a gallery must be fitted before it enrols; by default if the class has a `fit` of
        its own.

    See Also
    --------
    PrecomputedEmbedder : For vectors that are already in a table.

    Examples
    --------
    >>> import numpy as np
    >>> import skgaze as sg
    >>> class Spread(sg.Embedder):
    ...     def embed(self, X):
    ...         samples = [trial.positions for trial in X]
    ...         return [np.log(np.nanstd(own, axis=0) / 200) for own in samples], [1] * len(X)
    >>> people = sg.datasets.simulate_observers(n_observers=2, n_stimuli=2, random_state=0)
    >>> sg.Gallery(Spread()).enrol(people, people.metadata["observer"]).score_all(people).shape
    (4, 2)
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    evidence_unit: str | None = None
    n_parts = 0
    takes_gaze = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.kind = vars(cls).get("kind", cls.__name__)
        KINDS[cls.kind, cls.version] = cls

    @property
    def needs_fit(self) -> bool:
        """Whether it must be fitted before it can embed."""
        return type(self).fit is not Embedder.fit

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from the training people; by default nothing.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays
            As given to `Gallery.fit`.
        y : array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        self
            The embedder.
        """
        return self

    def embed(self, X: Any) -> tuple[ArrayLike, ArrayLike]:
        """Give each trial's vector and its evidence.

        Parameters
        ----------
        X : Trials
            The gaze. Item ``i`` is trial ``i``'s `Recordings`.

        Returns
        -------
        vectors : array-like of shape (n_trials, n_dimensions)
            Zero for a trial without evidence.
        evidence : array-like of shape (n_trials,)
            How much each vector rests on, from 0.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method embed(X).")

    def _ready(self, X: Any) -> Self:
        """Get ready for such input as this, without learning from it."""
        return self

    def _coordinate_weights(self, evidence: Floats) -> Floats | None:
        """Give a factor for each coordinate of a vector with this much evidence."""
        return None

    def _forgetting(self, names: set[Any]) -> Self:
        """Give an embedder that holds nothing by these names."""
        return self

    @property
    def _embedding(self) -> Any:
        """What `Gallery.embedding_` shows."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.needs_fit
        return tags


class PrecomputedEmbedder(Embedder):
    """Take each row of a table as a trial's vector, as from a model of your own.

    ``Gallery("precomputed")`` stands for this with no column of evidence. A template is the mean
    of a person's rows, weighed by their evidence.

    Parameters
    ----------
    evidence : str or int, optional
        The column that says how much each row rests on, by its name or its position. By default
        each row counts once.

    See Also
    --------
    Embedder : Lets a gallery compute your vectors from gaze.

    Examples
    --------
    >>> import pandas as pd
    >>> import skgaze as sg
    >>> table = pd.DataFrame({"a": [1, 0], "b": [0, 1], "seconds": [30, 10]})
    >>> sg.Gallery(sg.PrecomputedEmbedder("seconds")).enrol(table, "ann").templates_
    {'ann': array([0.75, 0.25])}
    """

    kind = PRECOMPUTED
    takes_gaze = False

    def __init__(self, evidence: Hashable | None = None) -> None:
        self.evidence = evidence

    def embed(self, X: Any) -> tuple[Floats, Floats]:
        """Split the table into vectors and evidence.

        Parameters
        ----------
        X : array-like of shape (n_trials, n_columns)
            The table.

        Returns
        -------
        vectors : ndarray of shape (n_trials, n_dimensions)
            All columns but that of the evidence.
        evidence : ndarray of shape (n_trials,)
            That column, or ones.
        """
        table = check_array(X, dtype=float, input_name="X")
        if (column := self.evidence) is None:
            return table, np.ones(len(table))
        names = list(getattr(X, "columns", ()))
        place = names.index(column) if isinstance(column, str) and column in names else column
        if not isinstance(place, Integral) or not -table.shape[1] <= place < table.shape[1]:
            raise ValueError(f"X has no column {column!r} to take the evidence from.")
        return np.delete(table, place, axis=1), table[:, place]

    @property
    def _embedding(self) -> Any:
        return PRECOMPUTED if self.evidence is None else self


class TransformerEmbedder(Embedder):
    """Embed with a scikit-learn transformer, in which any step may tell the evidence.

    Such a step has ``transform_with_evidence`` and ``evidence_unit``. If it also knows how its
    coordinates vary between people (b) and between recordings (r), a coordinate of a vector from
    ``n`` saccades is weighed by ``sqrt(scale * b / (v * (b + v)))``, with ``v = r + 1 / n``. That
    is the Wiener gain of the two-covariance model (Brümmer and de Villiers, 2010).
    """

    kind = "transformer"

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    @classmethod
    def of_fitted(cls, unfitted: Any, fitted: Any, unit: str | None, variances: Any = None) -> Self:
        """Wrap a transformer that is fitted already, and of whose vectors this is known."""
        embedder = cls(unfitted)
        embedder.transformer_, embedder.evidence_unit, embedder.variances_ = fitted, unit, variances
        return embedder

    @property
    def needs_fit(self) -> bool:
        """Whether the transformer must be fitted."""
        if isinstance(self.transformer, FrozenEstimator):
            return False
        return isinstance(self.transformer, Pipeline) or get_tags(self.transformer).requires_fit

    @property
    def n_parts(self) -> int:  # type: ignore[override]
        """Few for the saccades' long vectors, and none where the evidence is not known."""
        return {SACCADES: 4, SECONDS: 16}.get(self.evidence_unit or "", 0)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit a clone of the transformer, and ask it what it knows of its vectors."""
        self.transformer_ = clone(self.transformer).fit(X, y)
        return self._ready(X)

    def _ready(self, X: Any) -> Self:
        if not hasattr(self, "transformer_"):
            self.transformer_ = clone(self.transformer).fit(X, None)
        self.takes_gaze = not is_table(X)
        with silenced():
            found = _run(self.transformer_, as_trials(X)[:2] if self.takes_gaze else X)
        self.evidence_unit, self.variances_ = found.unit, found.variances
        return self

    def embed(self, X: Any) -> tuple[Any, Any]:
        """Transform the trials. Unless a step tells the evidence, each recording counts once."""
        vectors, evidence, *_ = _run(self.transformer_, X)
        if evidence is None:
            return vectors, X.membership.sizes if isinstance(X, Trials) else np.ones(len(vectors))
        return vectors, evidence

    def _coordinate_weights(self, evidence: Floats) -> Floats | None:
        if self.variances_ is None:
            return None
        people, recordings, scale = self.variances_
        noise = recordings + 1 / np.maximum(evidence, 1)[:, None]
        return np.sqrt(scale * people / (noise * (people + noise)))

    def _forgetting(self, names: set[Any]) -> Self:
        embedder = copy(self)
        embedder.transformer_ = forgotten(self.transformer_, names)
        return embedder

    @property
    def _embedding(self) -> Any:
        return self.transformer_


class _Output(NamedTuple):
    values: Any
    evidence: Floats | None = None
    unit: str | None = None
    variances: Floats | None = None


def _run(estimator: Any, X: Any) -> _Output:
    """Transform through pipelines and unions, and keep what their steps tell of the result."""
    if isinstance(estimator, FrozenEstimator):
        return _run(estimator.estimator, X)
    if hasattr(estimator, "transform_with_evidence"):
        variances = getattr(estimator, "coordinate_variances", lambda: None)()
        vectors, evidence = estimator.transform_with_evidence(X)
        return _Output(vectors, evidence, estimator.evidence_unit, variances)
    if type(estimator) is Pipeline:
        earlier = _Output(X)
        for _, step in steps_of(estimator):
            later = _run(step, earlier.values)
            if later.evidence is None:
                kept = earlier.variances is not None and np.array_equal(earlier[0], later[0])
                later = _Output(later[0], *earlier[1:3], earlier.variances if kept else None)
            earlier = later
        return earlier
    if type(estimator) is FeatureUnion:
        return _run_union(estimator, X)
    return _Output(estimator.transform(X))


def _run_union(union: FeatureUnion, X: Any) -> _Output:
    branches = {name: step for name, step in union.transformer_list if step != "drop"}
    found = [_Output(X) if step == "passthrough" else _run(step, X) for step in branches.values()]
    weights = [(union.transformer_weights or {}).get(name, 1) for name in branches]
    values = np.hstack(
        [np.asarray(branch[0]) * w for branch, w in zip(found, weights, strict=True)]
    )
    telling = min(found, key=lambda branch: (branch.unit != SACCADES, branch.evidence is None))
    variances = [branch.variances for branch in found if branch.variances is not None]
    alike = len(variances) == len(found) and all(branch.unit == telling.unit for branch in found)
    return _Output(values, *telling[1:3], np.hstack(variances) if alike else None)


def network_embedder(weights: Any = "pretrained") -> TransformerEmbedder:
    """Give the view of the whole signal, with the shipped weights or others."""
    network = VelocityNetwork(weights)
    return TransformerEmbedder.of_fitted(network, clone(network).fit(None), SECONDS)


@cache
def shipped_network() -> TransformerEmbedder:
    """Give the one embedder of the shipped network, which galleries share."""
    return network_embedder()


def is_shipped_network(embedder: Embedder) -> bool:
    """Tell whether an embedder gives the vectors of the shipped network."""
    if type(network := embedder._embedding) is not VelocityNetwork:
        return False
    shipped = shipped_network().transformer_.weights_.items()
    return all(
        (found := network.weights_[name]) is array or np.array_equal(found, array)
        for name, array in shipped
    )


def is_precomputed(embedding: Any) -> bool:
    """Tell whether an embedding stands for the user's own vectors."""
    if isinstance(embedding, list | tuple):
        return any(map(is_precomputed, embedding))
    named = isinstance(embedding, str) and embedding == PRECOMPUTED
    return named or isinstance(embedding, PrecomputedEmbedder)


def is_table(X: Any) -> bool:
    """Tell one row of numbers for each trial from gaze samples."""
    X = unwrap_handles(X)
    if isinstance(X, list | tuple):
        return bool(X) and np.ndim(X[0]) == 1
    return not isinstance(X, Recordings | Trials) and getattr(X, "ndim", 0) == 2


def embedders_for(embedding: Any) -> list[Embedder]:
    """Make the unfitted embedders that a gallery's parameter stands for."""
    if isinstance(embedding, list | tuple) and embedding:
        return [embedder for one in embedding for embedder in embedders_for(one)]
    if isinstance(embedding, Embedder):
        return [clone(embedding)]
    if is_precomputed(embedding):
        return [PrecomputedEmbedder()]
    if embedding is not None and not hasattr(embedding, "transform"):
        raise TypeError(
            'embedding must be "precomputed", an Embedder, or have a transform method, as '
            f"make_saccade_pipeline() has; got {embedding!r}."
        )
    return [TransformerEmbedder(make_saccade_pipeline() if embedding is None else embedding)]


def embed(embedder: Embedder, X: Any) -> Embedded:
    """Embed trials or a table, and check what comes back."""
    vectors, evidence = embedder.embed(X)
    if isinstance(vectors, pd.DataFrame):
        vectors = vectors.to_numpy()
    usual = type(vectors) is np.ndarray and vectors.ndim == 2 and vectors.dtype.kind == "f"
    if not (usual and np.size(vectors) and np.isfinite(vectors).all()):
        vectors = check_array(vectors, input_name="embedding")  # It is slow for a single probe.
    vectors, evidence = np.asarray(vectors, float), np.asarray(evidence, float)
    if (largest := np.abs(vectors).max()) > _LARGEST_VALUE:
        raise ValueError(
            f"A vector holds {largest:.3g}, and the limit is {_LARGEST_VALUE:g}. Look for an "
            "infinity that was replaced by a number."
        )
    if not (evidence.shape == (len(vectors),) and ((evidence >= 0) & (evidence < np.inf)).all()):
        raise ValueError("The evidence must be one finite number, from 0, for each vector.")
    if isinstance(X, Trials) and len(vectors) != len(X):
        raise ValueError(f"The embedding gave {len(vectors):,} vectors for {len(X):,} trials.")
    return Embedded(vectors, evidence * vectors.any(axis=1))


def unit_length(vectors: Floats) -> Floats:
    """Scale each row to a length of one. A zero stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]
