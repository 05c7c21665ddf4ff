"""Enrol people without training again, then verify and identify them."""

import math
import warnings
from collections.abc import Iterator, Set
from contextlib import contextmanager
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import check_number
from .._text import counted, listing
from ..exceptions import DataWarning, LeakageWarning
from ..models import check_labels
from ._embedding import is_precomputed, is_weighed, usual_squared_length
from ._file import locked, read_gallery, write_gallery
from ._matching import Floats, Matcher
from ._ranking import Ranker
from ._templates import Template
from ._thresholds import Impostors, Tails, TooFewImpostorsError, raised_for_one, tails_of

TOO_LITTLE = "not enough evidence"
PRETRAINED_FILE = "pretrained.npz"


class Gallery(Ranker):
    """Keep one template per person, and match probes against them.

    `Gallery.pretrained` is ready to `enrol` people. Then `verify` tests a claimed name, `identify`
    gives a name or "none of these", and `decide` explains either answer. To train your own, `fit`
    on many people, and `calibrate` on others.

    A score is a cosine similarity, in standard deviations above the similarities to the training
    people. That keeps a stranger's scores on one scale, however long the probe is.

    Parameters
    ----------
    embedding : transformer or "precomputed", optional
        Maps trials of gaze samples to vectors around zero, and a trial without evidence to zero.
        By default `make_saccade_pipeline`. Wrap a fitted one in ``FrozenEstimator``. With
        ``"precomputed"``, each ``X`` is a table of such vectors from a model of your own.
    false_accept_rate : float, default=0.01
        The share of false claims that `verify` may accept, and the share of strangers' probes
        that `identify` may give a name. It can be changed without fitting or calibrating again.
    adapt_from : int or None, default=11
        Once this many people are enrolled, discount what they have in common, such as their
        tracker and their task. Until then, and with None, a score does not depend on who else is
        enrolled. `pretrained` sets 2, since it always comes from another site.
    min_saccades : int, default=6
        The fewest saccades from which a person is enrolled, accepted or named. It applies to
        embeddings that end in a `PooledClassifier`.

    Attributes
    ----------
    embedding_ : transformer
        The fitted clone.
    templates_ : dict
        Each enrolled person's vector, by name, in sorted order.
    evidence_ : dict
        The number of saccades in each template; with other embeddings, of recordings or rows.
    cohort_ : dict
        The vectors of the training people who have not been removed.
    calibration_ : tuple of two ndarrays, or None
        The vectors and the names of the probes given to `calibrate`.

    See Also
    --------
    make_saccade_pipeline : The default embedding.
    UnseenPeople : Measures a gallery on people whom it was not trained on.

    References
    ----------
    Auckenthaler, Carey and Lloyd-Thomas (2000). Score normalization for text-independent speaker
    verification systems. Digital Signal Processing, 10, 42-54.

    Examples
    --------
    >>> import skgaze as sg
    >>> data = sg.datasets.simulate_observers(n_observers=8, n_stimuli=8, random_state=0)
    >>> known, new = data.query("observer < 'sim6'"), data.query("observer >= 'sim6'")
    >>> gallery = sg.Gallery().fit(known, known.metadata["observer"])
    >>> X, y = sg.make_trials(new, n_stimuli=None, n_blocks=2)
    >>> gallery = gallery.enrol(X[X.blocks == 0], y[X.blocks == 0])
    >>> gallery.predict(X[X.blocks == 1]).tolist()
    ['sim6', 'sim7']
    """

    # Stands in for calibration probes where those are gone or were never shared.
    _tails: Tails | None = None
    _guards_by_people = True

    def __init__(
        self,
        embedding: Any = None,
        *,
        false_accept_rate: float = 0.01,
        adapt_from: int | None = 11,
        min_saccades: int = 6,
    ) -> None:
        self.embedding = embedding
        self.false_accept_rate = false_accept_rate
        self.adapt_from = adapt_from
        self.min_saccades = min_saccades

    @classmethod
    def pretrained(cls, **params: Any) -> Self:
        """Load the gallery that comes with skgaze: trained, calibrated, with nobody enrolled.

        It takes gaze in degrees, or in pixels with the screen's geometry. The manual's model card
        gives its training data, the citation that is due, its errors and its limits.

        Parameters
        ----------
        **params
            ``false_accept_rate``, ``adapt_from`` or ``min_saccades``.

        Returns
        -------
        Gallery
            A new one at each call.
        """
        with resources.as_file(resources.files(__package__) / PRETRAINED_FILE) as path:
            return cls.load(path).set_params(**params)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. No code in the file is run.

        Parameters
        ----------
        path : path-like
            The file. One that is cut, corrupt or of a newer format is a ``ValueError``.

        Returns
        -------
        Gallery
            It gives the answers of the one that was saved.
        """
        return read_gallery(Path(path).expanduser(), cls())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the gallery to one file, whole or not at all, that only its owner can read.

        Parameters
        ----------
        path : path-like
            The file, which is replaced if it exists.

        Raises
        ------
        TypeError
            If the embedding is neither `make_saccade_pipeline`, with any numeric settings, nor
            ``"precomputed"``. Store such a gallery with ``joblib.dump``.
        """
        check_is_fitted(self)
        self._check_settings()
        write_gallery(Path(path).expanduser(), self)

    @classmethod
    @contextmanager
    def edit(cls, path: str | PathLike[str]) -> Iterator[Self]:
        """Load a file, and save it when the ``with`` block ends without an error.

        Other editors of the file wait meanwhile, so that none loses another's changes.

        Parameters
        ----------
        path : path-like
            The file. If it is absent, the block starts from `pretrained`.

        Yields
        ------
        Gallery
            The gallery to change.
        """
        file = Path(path).expanduser()
        with locked(file):
            gallery = cls.load(file) if file.exists() else cls.pretrained()
            yield gallery
            gallery.save(file)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the embedding, and enrol the training people alone.

        Parameters
        ----------
        X : Trials, Recordings, list of arrays of shape (n, 2), or table of vectors
            Data of at least two people. More people give a better embedding.
        y : array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        self
            The estimator.
        """
        self._rate()
        self._train(X, y)
        self.calibration_: tuple[Floats, NDArray[Any]] | None = None
        self._tails = None
        return self

    def remove(self, names: ArrayLike | None = None) -> Self:
        """Delete people's names, templates and calibration probes.

        What was learned from their data stays, and so does the calibration. A frozen embedding
        is your own object, so it is not changed, and `save` stores no name from it.

        Parameters
        ----------
        names : name or array-like, optional
            Who to remove; by default everyone enrolled, and the training people.

        Returns
        -------
        self
            The estimator.
        """
        check_is_fitted(self)
        known = self.templates_.keys() | self.cohort_.keys()
        vectors, probed = self.calibration_ or (np.zeros(0), np.zeros(0))
        given = list(names) if isinstance(names, Set) else names
        gone = known if given is None else set(np.atleast_1d(given).tolist())
        self._columns(np.array(list(gone - known - set(probed.tolist()))))
        stays = np.array([name not in gone for name in probed.tolist()], bool)
        if not stays.all():
            self._tails = self._tails or self._tails_of_calibration(vectors, probed)
            self.calibration_ = (vectors[stays], probed[stays]) if stays.any() else None
        self._delete(gone)
        return self

    def calibrate(self, X: Any, y: ArrayLike) -> Self:
        """Keep probes to act as impostors, from which the thresholds follow.

        Each is an impostor to every template but its own. The thresholds then keep up with
        `enrol`, `remove` and `false_accept_rate`. This replaces any earlier calibration.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            Probes like those to come, that do not overlap, of many people whom the embedding
            was not trained on. They may be enrolled.
        y : array-like of shape (n_trials,)
            Each probe's person.

        Returns
        -------
        self
            The estimator.
        """
        vectors, evidence = self._embed(X)
        names, enough = check_labels(y, len(vectors)), evidence >= self._minimum()
        if trained := [n for n in pd.unique(names).tolist() if self._digest(n) in self._trained_on]:
            warnings.warn(
                f"The embedding was trained on {listing(trained)}, who match others less than "
                "strangers do, so false accepts will be above false_accept_rate. Calibrate on "
                "other people.",
                LeakageWarning,
                stacklevel=2,
            )
        self._warn_of_too_little(~enough, "were left out of the calibration")
        self.calibration_, self._tails = (vectors[enough], names[enough]), None
        self._guards_by_people = True
        return self

    def threshold(self, per: Literal["claim", "search"] = "claim") -> float:
        """Give the score that a match must exceed.

        Parameters
        ----------
        per : {"claim", "search"}, default="claim"
            Whether `false_accept_rate` holds for one false claim, as in `verify`, or for a
            stranger's best score over the whole gallery, as in `identify`. The second threshold
            is higher, and rises as the gallery grows.

        Returns
        -------
        float
            The threshold.
        """
        if per not in ("claim", "search"):
            raise ValueError(f'per must be "claim" or "search"; got {per!r}.')
        check_is_fitted(self)
        if self.calibration_ is None and self._tails is None:
            raise NotFittedError(
                "This Gallery has no threshold yet. Call calibrate(X, y) with probes of people "
                "whom it was not trained on."
            )
        rate = self._rate()
        if self.calibration_ is not None:
            impostors = self._impostors()
            try:
                if per == "claim":
                    return impostors.claim_threshold(rate)
                return impostors.search_threshold(rate, by_people=self._guards_by_people)
            except TooFewImpostorsError:
                if self._tails is None:
                    raise
        return self._threshold_from_tails(rate, per)

    def _threshold_from_tails(self, rate: float, per: str) -> float:
        assert self._tails is not None
        if not self.templates_ and per == "claim":
            return self._tails.adapted.score_at(rate)
        matcher = self._matcher()
        tail = self._tails.adapted if matcher.adapted else self._tails.plain
        threshold = tail.threshold(rate, len(matcher) if per == "search" else 1)
        if len(matcher) > 1 or self._fewest_to_adapt() > 2:
            return threshold
        warnings.warn(
            "With one person enrolled, nothing shows how alike people look on this tracker, so "
            "false accepts may be far above false_accept_rate. Enrol a second person.",
            DataWarning,
            stacklevel=4,
        )
        if not is_weighed(self.embedding_):
            return threshold
        template, evidence = self._weighed_templates(), *self.evidence_.values()
        usual = usual_squared_length(self.embedding_, evidence)
        return raised_for_one(threshold, matcher, template, usual)

    def decide(self, X: Any, claims: ArrayLike | None = None) -> pd.DataFrame:
        """Answer as `verify` does, or without claims as `identify` does, and say why.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        claims : name or array-like of shape (n_trials,), optional
            One enrolled name for all probes, or one for each.

        Returns
        -------
        DataFrame
            One row for each probe. ``answer`` is "accept" or "reject" for a claim, "match" or
            "none of these" for a search, or "not enough evidence". ``observer`` is the claimed
            or the nearest person, and ``score`` is theirs, to compare with ``threshold``.
            ``saccades`` counts the probe's, and ``saccades_needed`` says how many more it needs.
        """
        threshold = self.threshold("search" if claims is None else "claim")
        columns, scores, evidence = self._candidates(X, claims)
        yes, no = ("match", "none of these") if claims is None else ("accept", "reject")
        needed = np.maximum(self._minimum() - evidence, 0).astype(int)
        table = {
            "answer": np.where(needed > 0, TOO_LITTLE, np.where(scores > threshold, yes, no)),
            "observer": self.classes_[columns],
            "score": scores,
            "threshold": threshold,
            "saccades": evidence.astype(int),
            "saccades_needed": needed,
        }
        return pd.DataFrame(table).rename_axis("probe")

    def verify(self, X: Any, claims: ArrayLike) -> NDArray[np.bool_]:
        """Accept or reject each claim, at ``threshold("claim")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes. One with too few saccades is not accepted, with a warning.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.

        Returns
        -------
        ndarray of shape (n_trials,)
            True where the claim is accepted.
        """
        threshold = self.threshold("claim")
        _, scores, evidence = self._candidates(X, claims)
        enough = evidence >= self._minimum()
        self._warn_of_too_little(~enough, "were not accepted; decide says how many each lacks")
        return (scores > threshold) & enough

    def identify(self, X: Any) -> NDArray[np.object_]:
        """Name the best match, if it passes ``threshold("search")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes, which may be of strangers.

        Returns
        -------
        ndarray of shape (n_trials,)
            The names. None means "none of these" or, with a warning, too few saccades.
        """
        threshold = self.threshold("search")
        columns, scores, evidence = self._candidates(X, None)
        enough = evidence >= self._minimum()
        self._warn_of_too_little(~enough, "got no name; decide says how many each lacks")
        names = self.classes_.astype(object)[columns]
        names[(scores <= threshold) | ~enough] = None
        return names

    def _candidates(self, X: Any, claims: Any) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Give each probe's claimed or best column, its score there, and its evidence."""
        vectors, evidence = self._embed(X)
        scores = self._matcher().scores(vectors)
        columns = (
            scores.argmax(axis=1) if claims is None else self._claimed_columns(claims, len(scores))
        )
        return columns, scores[np.arange(len(scores)), columns], evidence

    def _warn_of_too_little(self, short: NDArray[np.bool_], outcome: str) -> None:
        if short.any():
            warnings.warn(
                f"Not enough evidence in {short.sum():,} of {counted(len(short), 'probe')}. Those "
                f"with fewer than {counted(self._minimum(), 'saccade')} {outcome}.",
                DataWarning,
                stacklevel=3,
            )

    def _tails_of_calibration(self, probes: Floats, people: NDArray[Any]) -> Tails | None:
        if self.templates_:
            return tails_of(self._matcher(), self.classes_, probes, people)
        # With nobody enrolled, each person's first probe stands in for their template.
        names, first = np.unique(people, return_index=True)
        return tails_of(Matcher(probes[first], self._cohort), names, probes, people)

    def _impostors(self) -> Impostors:
        matcher, probes = self._matcher(), self.calibration_
        assert probes is not None
        return self._cache.get(
            "impostors", [matcher, probes], lambda: Impostors(matcher, self.classes_, *probes)
        )

    def _check_settings(self) -> None:
        self._rate(), self._minimum(), self._fewest_to_adapt()

    def _rate(self) -> float:
        return check_number(self.false_accept_rate, "false_accept_rate", 0, 1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "adapt_from" in state:
            return
        # A gallery that was stored without these settings must go on giving its answers.
        self.adapt_from, self.min_saccades = None, 1
        if "cohort_" in state:
            self._guards_by_people = False
            self._keep({n: Template(v, math.nan, ()) for n, v in state["cohort_"].items()})
            self._note_cohort()
            self._keep({n: Template(v, math.nan, ()) for n, v in state["templates_"].items()})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = is_precomputed(self.embedding)
        return tags
