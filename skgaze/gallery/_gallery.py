"""Enrol people without training again, then verify and identify them."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cache
from importlib import resources
from numbers import Integral
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import check_number
from .._files import locked, user_path
from .._pickling import Versioned
from .._random import Seed
from .._text import UNSEEN_PEOPLE
from ..containers import Screen, Trials
from ..models import make_saccade_pipeline, two_class_form
from ..models.network import VelocityNetwork
from ._admission import calibrated, enrolled, fit_to_add, people_without, updated, without
from ._calibrator import TailCalibrator
from ._embedders import Floats, embedders_for, is_precomputed, is_table, network_embedder
from ._file import read_gallery, write_gallery
from ._judge import Decisions, GalleryState, Judge, Training
from ._live import LiveVerifier
from ._scorer import SiteScorer
from ._setups import TWIN_DISTANCE
from ._templates import (
    Addition,
    Probes,
    additions_from_gaze,
    additions_from_rows,
    as_input,
    gathered,
    history_of,
    template_of,
)
from ._tuning import fine_tuned

PRETRAINED_FILE = "pretrained.npz"
PRETRAINED = {"both": "pretrained", "saccades": "pretrained saccades"}
LOWEST_RATE = 0.001  # Below it, the shipped threshold was not checked.
NOT_FITTED = (
    "This %(name)s is not fitted yet. Call 'fit' with other people's data, or start from "
    "Gallery.pretrained()."
)
_EVERYONE: Any = ...
_DEFAULT_PARTS: dict[str, Any] = {
    "embedding": make_saccade_pipeline,
    "scorer": SiteScorer,
    "calibrator": TailCalibrator,
}
# What `_holding` works out from the state, and a pickle therefore leaves out.
_DERIVED = (
    "_kept embedders_ embedding_ scorer_ calibrator_ cohort_ templates_ evidence_ calibration_"
)


class Gallery(Versioned, ClassifierMixin, BaseEstimator):
    """Keep one template per person, and match probes against them.

    `Gallery.pretrained` is ready to `enrol` people. Then `verify` tests a claimed name, `identify`
    gives a name or "none of these", and `decide` explains either answer. To train your own, `fit`
    on many people, and `calibrate` on others.

    The work is done by three parts. Embedders turn gaze into vectors, a scorer compares them, and
    a calibrator turns the scores into decisions. A score counts in standard deviations above what
    strangers score, however long the probe is.

    Parameters
    ----------
    embedding : transformer, Embedder, str or list, optional
        By default `make_saccade_pipeline`. A transformer maps trials to vectors around zero, and
        a trial without evidence to zero; wrap a fitted one in ``FrozenEstimator``. A list gives
        several views, whose scores are fused. With ``"precomputed"``, each ``X`` is a table of
        vectors. ``"pretrained"`` and ``"pretrained saccades"`` are the models of `pretrained`,
        which `fit` does not train again. The second may head a list, before a `VelocityNetwork`
        with other weights.
    false_accept_rate : float, default=0.01
        The share of false claims that `verify` may accept, and the share of strangers' probes
        that `identify` may give a name. It can be changed without fitting or calibrating again.
    adapt_from : int or None, default=11
        Once this many people are enrolled on one set-up, discount what they have in common, such
        as their tracker and their task. Until then, and with None, a score does not depend on who
        else is enrolled, unless they have another set-up than the training people. `pretrained`
        sets 2, since it always comes from another site.
    min_saccades : int, default=6
        The fewest saccades from which a person is enrolled, accepted or named. To a view of the
        whole signal, a second of moving gaze counts as one. It does not apply to embeddings that
        count neither.
    scorer : SiteScorer, optional
        By default ``SiteScorer()``.
    calibrator : TailCalibrator, optional
        By default ``TailCalibrator()``.

    Attributes
    ----------
    embedders_ : tuple of Embedder
        One for each view, fitted.
    scorer_, calibrator_ : object
        The other two parts.
    embedding_ : transformer
        The first view's fitted clone.
    templates_ : dict
        Each enrolled person's vector in the first view, by name, in sorted order. Changing it
        changes no answer.
    evidence_ : dict
        The number of saccades in each template; with other embeddings, their own evidence.
    cohort_ : dict
        The vectors of the training people who have not been removed.
    calibration_ : tuple of two ndarrays, or None
        The vectors and the names of the probes given to `calibrate`.

    See Also
    --------
    make_saccade_pipeline : The default embedding.
    UnseenPeople : Measures a gallery on people whom it was not trained on.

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

    _tuned_on: Training | None = None

    def __init__(
        self,
        embedding: Any = None,
        *,
        false_accept_rate: float = 0.01,
        adapt_from: int | None = 11,
        min_saccades: int = 6,
        scorer: Any = None,
        calibrator: Any = None,
    ) -> None:
        self.embedding = embedding
        self.false_accept_rate = false_accept_rate
        self.adapt_from = adapt_from
        self.min_saccades = min_saccades
        self.scorer = scorer
        self.calibrator = calibrator

    @classmethod
    def pretrained(cls, views: Literal["both", "saccades"] = "both", **params: Any) -> Self:
        """Load the gallery that comes with skgaze: trained, calibrated, with nobody enrolled.

        It takes gaze in degrees, or in pixels with the screen's geometry. The manual's model card
        gives its training data, the citation that is due, its errors and its limits.

        Parameters
        ----------
        views : {"both", "saccades"}, default="both"
            Whether to fuse the saccades with `VelocityNetwork`'s view of the whole signal, or to
            use the saccades alone, which is quicker and less accurate.
        **params
            ``false_accept_rate``, ``adapt_from`` or ``min_saccades``.

        Returns
        -------
        Gallery
            A new one at each call. `fit`, on it or on a clone, only enrols.
        """
        if views not in PRETRAINED:
            raise ValueError(f'views must be "both" or "saccades"; got {views!r}.')
        gallery = cls(PRETRAINED[views], adapt_from=2).set_params(**params)
        gallery._rate()
        return gallery._holding(gallery._untrained_state())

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

        def build(parameters: dict[str, Any], state: GalleryState) -> Any:
            columns = parameters.pop("feature_names_in_", None)
            gallery = cls(**parameters)
            gallery._rate()
            if columns is not None:
                gallery.feature_names_in_ = np.array(columns, object)
                gallery.n_features_in_ = len(columns)
            return gallery._holding(state)

        return read_gallery(user_path(path), build)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the gallery to one file, whole or not at all, that only its owner can read.

        Parameters
        ----------
        path : path-like
            The file, which is replaced if it exists.

        Raises
        ------
        TypeError
            If an embedding is a transformer other than `make_saccade_pipeline` or
            `VelocityNetwork`, with any numeric settings and any `Resampler` or `Degrader` in
            front. Store such a gallery with ``joblib.dump``.
        """
        self._rate()
        columns = {"feature_names_in_": getattr(self, "feature_names_in_", None)}
        write_gallery(user_path(path), self.get_params(deep=False) | columns, self._judge().state)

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
        file = user_path(path)
        with locked(file):
            gallery = cls.load(file) if file.exists() else cls.pretrained()
            yield gallery
            gallery.save(file)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default embedding are reached as ``embedding__<name>``.

        Parameters
        ----------
        **params
            The new values. Those of a part take effect at the next `fit`.

        Returns
        -------
        self
            The estimator.
        """
        for part, default in _DEFAULT_PARTS.items():
            if any(name.startswith(f"{part}__") for name in params):
                given = params.get(part, getattr(self, part))
                if isinstance(given, str | list | tuple):
                    raise ValueError(
                        f"{part}={given!r} has no parameters to set. Pass an estimator, as in "
                        "Gallery(make_saccade_pipeline())."
                    )
                params[part] = default() if given is None else given
        return super().set_params(**params)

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
        self._settings()
        self._rate()
        if _is_pretrained(self.embedding):
            judge = clone(self).enrol(X, y)._judge()
            return self._holding(judge.state, judge)
        state = self._trained_state(X, y)
        self._check_columns(X, reset=True)
        return self._holding(state)

    def fine_tune(
        self,
        X: Any,
        y: ArrayLike,
        *,
        n_steps: int | None = None,
        device: str = "cpu",
        random_state: Seed = 0,
        verbose: bool = True,
    ) -> "Gallery":
        """Tune the pretrained network on your own people, and give a new gallery.

        A third of the people, from 3 to 60, are held out. They are enrolled from their earlier
        gaze and probed with 20 s of their later gaze, before and after. If their EER does not
        fall, it warns and keeps the weights that it had. If more of their false claims are
        accepted than ``false_accept_rate`` allows, it calibrates on them. It needs PyTorch.

        Parameters
        ----------
        X : Trials or Recordings
            Gaze of at least five people, and better of many, in degrees or with the screen's
            geometry. A store is read a part at a time.
        y : array-like of shape (n_trials,)
            Each trial's person.
        n_steps : int, optional
            The batches to train on; by default 20 for each training person, and at least 300.
        device : str, default="cpu"
            Where PyTorch trains, such as ``"cuda"``.
        random_state : int, RandomState or None, default=0
            Chooses the held-out people, and seeds the training.
        verbose : bool, default=True
            Show the progress, and print the outcome.

        Returns
        -------
        Gallery
            A new one with nobody enrolled, which can be saved and used without PyTorch. Its
            ``tuning_`` is a dict, which `save` leaves out, of ``n_trained``, ``n_held_out``,
            ``eer_before``, ``eer_after``, ``helped``, ``false_accepts`` and ``calibrated``.
        """
        return fine_tuned(
            self, X, y, n_steps=n_steps, device=device, random_state=random_state, verbose=verbose
        )

    def enrol(self, X: Any, y: ArrayLike, *, add: bool = False, source: str | None = None) -> Self:
        """Add people, with no training. An embedding that learns nothing needs no `fit` first.

        It warns of a set-up that differs from the others', such as a reversed axis, of an addition
        that does not match its template, of gaze that repeats itself, and of one person under two
        names.

        Parameters
        ----------
        X : Trials, Recordings, list of arrays of shape (n, 2), or table of vectors
            A person's template pools all their recordings, each once. One that is no eye
            movement is left out, with a warning.
        y : name or array-like of shape (n_trials,)
            One name for all trials, or one for each.
        add : bool, default=False
            Add the recordings to the template of a name that is already enrolled, as if they
            had been given with the earlier ones. Otherwise they replace it.
        source : str, optional
            Where the gaze came from, for `additions`; by default its sessions or stimuli.

        Returns
        -------
        self
            The estimator.

        Raises
        ------
        skgaze.exceptions.NotEnoughEvidenceError
            If a template would hold fewer than ``min_saccades``, or no eye movement. Then nobody
            is enrolled.
        ValueError
            If the calibration holds these people under other names. Calibrate again, or `remove`
            those names.
        """
        fitted = hasattr(self, "_state")
        self._check_columns(X)
        judge = self._judge() if fitted else Judge(self._untrained_state(X), *self._settings())
        judge = enrolled(judge, as_input(judge.state.embedders, X), y, add=add, source=source)
        self._check_columns(X, reset=not hasattr(self, "feature_names_in_"))
        return self._holding(judge.state, judge)

    def update(self, X: Any, claims: ArrayLike, *, source: str | None = None) -> pd.DataFrame:
        """Decide on claims, and add to the templates those probes that are surely their people's.

        This lets a template follow its person over the years. A probe is added only if it passes
        the threshold for a twentieth of ``false_accept_rate``, matches nobody else better, and is
        accepted by the person's enrolments without their updates. A template keeps its last
        eight updates, and every enrolment. `undo` takes an update back.

        Parameters
        ----------
        X : Trials, Recordings, list of arrays of shape (n, 2), or table of vectors
            The probes. Those that are added to one template form one update.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.
        source : str, optional
            Where the gaze came from, for `additions`; by default its sessions or stimuli.

        Returns
        -------
        DataFrame
            The table of `decide`, from before the change, with a column ``added``.
        """
        if claims is None:
            raise ValueError("claims is None; name the enrolled person of each probe.")
        judge, X = self._judge(), self._input(X)
        probes, found = judge.examine(X, claims, judge.thresholds(self._rate(), "claim"))
        added = fit_to_add(judge, probes, found, self._rate())
        if len(rows := np.flatnonzero(added)):
            chosen = X[rows] if isinstance(X, Trials) else probes.take(rows)
            self._holding(updated(judge, chosen, judge.names[found.columns[rows]], source))
        return judge.table(found, searched=False).assign(added=added)

    def additions(self) -> pd.DataFrame:
        """List what each template was made from, oldest first.

        Returns
        -------
        DataFrame
            One row for each person in each call of `enrol` or `update`: ``observer``, ``date`` (in
            UTC), ``source``, ``saccades``, and the set-up as ``sampling_rate``, ``noise`` (in
            degrees) and ``large_step`` (degrees in 50 ms). ``update`` tells which of the two calls
            it was, and ``matched`` whether it passed as the person to whom it was added. What is
            not known is missing.
        """
        return history_of(self._judge().state.people)

    def undo(self, name: Any) -> Self:
        """Take back a person's last addition. If it is their only one, they are not enrolled.

        Parameters
        ----------
        name : name
            The person. A template that was replaced does not come back.

        Returns
        -------
        self
            The estimator.
        """
        judge = self._judge()
        people, name = judge.state.people, judge.names.item(judge.claimed(name, 1)[0])
        earlier = people[name][:-1]
        people = people | {name: earlier} if earlier else people_without(people, {name})
        return self._holding(judge.state.with_people(people))

    def remove(self, names: ArrayLike = _EVERYONE) -> Self:
        """Delete people's names, templates and calibration probes.

        Another person's source that names them goes too. What was learned from their data stays,
        and so does the calibration. A frozen embedding is your own object, so it is not changed,
        and `save` stores no name from it.

        Parameters
        ----------
        names : name or array-like, optional
            Who to remove; by default everyone enrolled, and the training people. None is an
            error, since it is what `identify` gives for a stranger.

        Returns
        -------
        self
            The estimator.
        """
        judge = self._judge()
        state = judge.state
        if names is None:
            raise ValueError("None is no name. To remove everyone, call remove() with no argument.")
        if names is _EVERYONE:
            return self._holding(without(judge, state.people.keys() | state.cohort.keys()))
        gone = set(np.array(list(names) if isinstance(names, Set) else names, object).flat)
        probed = state.calibration.people.tolist() if state.calibration else []
        judge.columns(np.array(list(gone - {*state.cohort, *probed}), object))
        return self._holding(without(judge, gone))

    def calibrate(self, X: Any, y: ArrayLike) -> Self:
        """Keep probes to act as impostors, from which the thresholds follow.

        Each is an impostor to every template but its own. The thresholds then keep up with
        `enrol`, `remove` and `false_accept_rate`. This replaces any earlier call. The pretrained
        model's thresholds can rise, the further the more people these are, but they never fall.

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

        Raises
        ------
        ValueError
            If the probes do not fit the gallery: they are of its training people, copies, too
            short, from another set-up, or under wrong names. Nothing is changed then.
        """
        return self._holding(calibrated(self._judge(), self._input(X), y))

    def was_trained_on(self, X: Any, y: ArrayLike) -> NDArray[np.bool_]:
        """Tell which trials are of the people whom the gallery was trained on.

        Such people match strangers less than others do, so they can neither calibrate a gallery
        nor measure it. The answer outlasts `remove`, though the gallery then keeps no name.

        Parameters
        ----------
        X : Trials, Recordings, list of arrays of shape (n, 2), or table of vectors
            The trials.
        y : name or array-like of shape (n_trials,)
            Each trial's person.

        Returns
        -------
        ndarray of shape (n_trials,)
            True for all trials of a person whose name or gaze was in the training data.
        """
        return self._judge().state.training.holds(self._input(X), y)

    def calibration_scores(self) -> tuple[NDArray[Any], pd.DataFrame]:
        """Score the probes of `calibrate`, to measure both error rates with.

        Returns
        -------
        y_true : ndarray of shape (n_probes,)
            The person of each probe.
        scores : DataFrame of shape (n_probes, n_enrolled)
            Against other people, each probe is scored as if its own person were not enrolled.
            What was added to a template from these probes does not count. A probe from which a
            person was first enrolled is left out, with a warning.
        """
        judge = self._judge()
        if (calibration := judge.state.calibration) is None:
            raise ValueError("This Gallery holds no calibration probes; call calibrate(X, y).")
        originals = calibration.originals_in(matcher := judge.calibration_matcher)
        judge.warn_of_copies(originals, "were left out")
        calibration = calibration.take(np.flatnonzero(originals < 0))
        scores = matcher.false_scores(calibration.probes, calibration.columns_in(judge.names))
        true = np.isnan(scores)
        scores[true] = matcher.compare(calibration.probes).values[true]
        return calibration.people, pd.DataFrame(scores, columns=judge.names)

    def threshold(self, per: Literal["claim", "search"] = "claim") -> float:
        """Give the score that a match must reach.

        Parameters
        ----------
        per : {"claim", "search"}, default="claim"
            Whether `false_accept_rate` holds for one false claim, as in `verify`, or for a
            stranger's best score over the whole gallery, as in `identify`. The second threshold
            is higher, and rises as the gallery grows.

        Returns
        -------
        float
            The threshold. It warns if that is extrapolated beyond what the calibration has seen.
            With a model of your own, a person's can differ by their set-up, as `decide` shows.
        """
        if per not in ("claim", "search"):
            raise ValueError(f'per must be "claim" or "search"; got {per!r}.')
        judge = self._judge()
        threshold = judge.threshold(self._rate(), per)
        judge.warn_of_doubts(np.arange(len(judge.names)))
        return threshold

    def decide(
        self, X: Any, claims: ArrayLike | None = None, *, threshold: float | None = None
    ) -> pd.DataFrame:
        """Answer as `verify` does, or without claims as `identify` does, and say why.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        claims : name or array-like of shape (n_trials,), optional
            One enrolled name for all probes, or one for each.
        threshold : float, optional
            A score of your own to reach, in place of that for ``false_accept_rate``.

        Returns
        -------
        DataFrame
            One row for each probe. ``answer`` is "accept" or "reject" for a claim, "match" or
            "none of these" for a search, or "not enough evidence". ``observer`` is the claimed
            or the nearest person, and ``score`` is theirs, to compare with ``threshold``.
            ``saccades`` counts the probe's, and ``saccades_needed`` says how many more it needs.
            ``log_likelihood_ratio`` is NaN if the gallery has none. ``reason`` says why a probe
            does not pass: "no match", "not enough evidence", "copy of the enrolment" or "no safe
            threshold". Each view's own score follows, as ``score_saccades`` and ``score_network``.
        """
        return self._judge().table(self._decide(X, claims, threshold), searched=claims is None)

    def verify(
        self, X: Any, claims: ArrayLike, *, threshold: float | None = None
    ) -> NDArray[np.bool_]:
        """Accept or reject each claim, at ``threshold("claim")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes. One with too few saccades, or a copy of the enrolment, is not accepted,
            with a warning.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.
        threshold : float, optional
            A score of your own to reach, in place of that for ``false_accept_rate``.

        Returns
        -------
        ndarray of shape (n_trials,)
            True where the claim is accepted.
        """
        if claims is None:
            raise ValueError("claims is None; name someone enrolled, or call identify.")
        found = self._decide(X, claims, threshold)
        self._judge().warn_of_refusals(found, "were not accepted")
        return found.passed

    def identify(self, X: Any, *, threshold: float | None = None) -> NDArray[np.object_]:
        """Name the best match, if it passes ``threshold("search")``.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes, which may be of strangers.
        threshold : float, optional
            A score of your own to reach, in place of that for ``false_accept_rate``.

        Returns
        -------
        ndarray of shape (n_trials,)
            The names. None means "none of these" or, with a warning, too few saccades or a copy.
        """
        found, judge = self._decide(X, None, threshold), self._judge()
        judge.warn_of_refusals(found, "got no name")
        return np.where(found.passed, judge.names.astype(object)[found.columns], np.array(None))

    def live(
        self,
        claim: Any = None,
        *,
        unit: str = "px",
        screen: Screen | None = None,
        time_limit_s: float = 60,
        false_alarms_per_hour: float | None = None,
        time_unit: str | None = None,
    ) -> LiveVerifier:
        """Start an attempt to verify or to name a person from a stream of samples.

        Parameters
        ----------
        claim : name, optional
            Whose gaze it is said to be. Without one, it names the person or nobody.
        unit : {"px", "deg", "normalized"}, default="px"
            The unit of the positions.
        screen : Screen, optional
            The display.
        time_limit_s : float, default=60
            When an attempt that has not been accepted is rejected, by the stream or by the wall
            clock; from 1 to 3,600.
        false_alarms_per_hour : float, optional
            Go on checking after an acceptance, and reject once someone else has taken the seat.
            This is how often that may be said in error.
        time_unit : {"s", "ms", "us", "ns", "ticks"}, optional
            The unit of the timestamps; by default milliseconds.

        Returns
        -------
        LiveVerifier
            It knows the gallery as it is now.
        """
        settings = unit, screen, time_limit_s, false_alarms_per_hour, time_unit
        return LiveVerifier(self._judge(), claim, self._rate(), *settings)

    def log_likelihood_ratios(self, X: Any) -> Floats:
        """Say how much likelier each probe is to come from each person than from a stranger.

        The ratios allow for the evidence on both sides, the gallery's size and the site. They are
        for one claim; in a search, take the logarithm of the number of people from each.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials, n_enrolled)
            Natural logarithms, in the order of `classes_`; zero without evidence.
        """
        judge = self._judge()
        return judge.all_log_ratios(judge.matcher.compare(judge.embed_once(self._input(X))[0]))

    def score_all(self, X: Any) -> Floats:
        """Score each probe against everyone enrolled, in one column each, however many they are.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials, n_enrolled)
            In the order of `classes_`, and higher for a better match.
        """
        probes, matcher = self._embedded(X), self._judge().matcher
        batches = map(probes.take, matcher.batches(probes.size))
        return np.vstack([matcher.compare(batch).values.copy() for batch in batches])

    def score_claims(self, X: Any, claims: ArrayLike) -> Floats:
        """Score each probe against the person that it claims to be.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        claims : name or array-like of shape (n_trials,)
            One enrolled name for all probes, or one for each.

        Returns
        -------
        ndarray of shape (n_trials,)
            Higher for a better match.
        """
        probes, judge = self._embedded(X), self._judge()
        return judge.matcher.compare_with(probes, judge.claimed(claims, probes.size))[0].values

    def rank(self, X: Any, k: int | None = None) -> pd.DataFrame:
        """List each probe's candidates, best first.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        k : int, optional
            The most candidates for a probe; by default all.

        Returns
        -------
        DataFrame
            ``observer`` and ``score``, indexed by ``probe`` (from 0) and ``rank`` (from 1).
        """
        if k is not None:
            check_scalar(k, "k", Integral, min_val=1)
        scores = self.score_all(X)
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        places = [range(len(order)), range(1, order.shape[1] + 1)]
        return pd.DataFrame(
            {
                "observer": self.classes_[order].ravel(),
                "score": np.take_along_axis(scores, order, axis=1).ravel(),
            },
            index=pd.MultiIndex.from_product(places, names=["probe", "rank"]),
        )

    def decision_function(self, X: Any) -> Floats:
        """Score each probe against everyone enrolled.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials, n_enrolled) or (n_trials,)
            In the order of `classes_`. With two enrolled it is one column, as scikit-learn
            requires: half the second's lead. `score_all` always gives the scores.
        """
        return two_class_form(self.score_all(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Name the best match, however poor. `identify` can also answer "none of these".

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.

        Returns
        -------
        ndarray of shape (n_trials,)
            The names.
        """
        probes, judge = self._embedded(X), self._judge()
        return judge.names[judge.matcher.compare_with(probes, None)[1]]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the share of probes whose best match is right.

        Parameters
        ----------
        X : Trials, Recordings or list of arrays of shape (n, 2)
            The probes.
        y : array-like of shape (n_trials,)
            Each probe's person. At least one must be enrolled.
        sample_weight : array-like of shape (n_trials,), optional
            Each probe's weight.

        Returns
        -------
        float
            The rank-1 accuracy.
        """
        check_is_fitted(self)
        if self.templates_ and self.templates_.keys().isdisjoint(np.ravel(y).tolist()):
            raise ValueError(
                f"None of these people is enrolled, so none can be named. {UNSEEN_PEOPLE}"
            )
        return super().score(X, y, sample_weight)

    @property
    def classes_(self) -> NDArray[Any]:
        """The enrolled names, sorted."""
        return self._judge().names.copy()

    def _decide(self, X: Any, claims: ArrayLike | None, threshold: float | None) -> Decisions:
        judge = self._judge()
        if threshold is None:
            limit: Any = judge.thresholds(self._rate(), "search" if claims is None else "claim")
        else:
            limit = check_number(threshold, "threshold", -math.inf, math.inf)
        return judge.examine(self._input(X), claims, limit)[1]

    def _embedded(self, X: Any) -> Probes:
        self._check_columns(X)
        return self._judge().embed(X)

    def _input(self, X: Any) -> Any:
        self._check_columns(X)
        return as_input(self._judge().state.embedders, X)

    def _check_columns(self, X: Any, *, reset: bool = False) -> None:
        """Note or check the columns of a table of vectors."""
        # Arrays and frames may come in turn, so only a clash is refused.
        may_clash = hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        if (reset or may_clash) and is_precomputed(self.embedding) and is_table(X):
            validate_data(self, X, reset=reset, skip_check_array=True)

    def _trained_state(self, X: Any, y: Any) -> GalleryState:
        """Fit the parts, with the training people enrolled."""
        if self.embedding is None and isinstance(X, np.ndarray) and is_table(X) and X.shape[1] != 2:
            raise TypeError(
                "This step needs gaze samples, but X is a table. For vectors from a model of your "
                'own, use Gallery("precomputed").'
            )
        embedders = tuple(embedder.fit(X, y) for embedder in embedders_for(self.embedding))
        if isinstance(X := as_input(embedders, X), Trials):
            additions = additions_from_gaze(embedders, gathered(X, y))
        else:
            additions = additions_from_rows(Probes.of(embedders, X), y)
        # The embedding has already warned of people without evidence.
        people: dict[Any, tuple[Addition, ...]] = {
            name: (addition,)
            for name, addition in additions.items()
            if any(view.evidence.item() for view in addition.whole.views)
        }
        if len(people) < 2:
            raise ValueError("Gallery needs at least two people to train on; y has one class.")
        cohort = Probes.concat([template_of(person) for person in people.values()])
        scorer, calibrator = self._unfitted_parts()
        vectors = dict(zip(people, cohort.views[0].vectors.copy(), strict=True))
        state = GalleryState(embedders, scorer.fit(embedders, cohort), calibrator, cohort=vectors)
        training = Training().joined_by(additions, [one.fingerprint for one in additions.values()])
        return replace(state.with_people(people), training=training)

    def _untrained_state(self, X: Any = None) -> GalleryState:
        """Give the parts that need no training, with nobody enrolled."""
        if _is_pretrained(self.embedding):
            if self.scorer is not None or self.calibrator is not None:
                raise ValueError(
                    "The pretrained model has its own scorer and calibrator; pass neither."
                )
            return _pretrained_state(self.embedding, self._tuned_on)
        unfitted, (scorer, calibrator) = embedders_for(self.embedding), self._unfitted_parts()
        if any(embedder.needs_fit for embedder in unfitted):
            raise NotFittedError(NOT_FITTED % {"name": "Gallery"})
        embedders = tuple(embedder._ready(X) for embedder in unfitted)
        return GalleryState(embedders, scorer.fit(embedders, None), calibrator)

    def _unfitted_parts(self) -> tuple[SiteScorer, TailCalibrator]:
        return clone(self.scorer or SiteScorer()), clone(self.calibrator or TailCalibrator())

    def _with_network(self, weights: Any) -> Self:
        """Give a pretrained gallery like this one, with other weights and nobody in it."""
        embedding = [PRETRAINED["saccades"], VelocityNetwork(weights)]
        embedders = (self._judge().state.embedders[0], network_embedder(weights))
        state = replace(self._state, embedders=embedders, people={}, calibration=None)
        return clone(self).set_params(embedding=embedding)._holding(state)

    def _trained_on(self, X: Any, y: ArrayLike) -> Self:
        """Remember these people as training people, without their names."""
        people = gathered(self._input(X), y)
        training = self._state.training.joined_by(people.names, people.fingerprints)
        return self._holding(replace(self._state, training=training))

    def _additions_of(self, X: Any, y: ArrayLike) -> dict[Any, Addition]:
        """Embed an enrolment once, for use in several galleries."""
        return additions_from_gaze(self._judge().state.embedders, gathered(self._input(X), y))

    def _with_additions(self, visits: Sequence[Mapping[Any, Addition]]) -> Self:
        """Give a gallery of only the people in these enrolments who gave enough gaze."""
        judge, names = self._judge(), {name for visit in visits for name in visit}
        people = {name: tuple(visit[name] for visit in visits if name in visit) for name in names}
        people = {name: p for name, p in people.items() if not judge.needed(template_of(p))[0]}
        return clone(self)._holding(judge.state.with_people(people))

    def _scores_of_additions(self, additions: Sequence[Addition]) -> Floats:
        """Give what `score_all` does for gaze that `_additions_of` has embedded."""
        probes = Probes.concat([addition.whole for addition in additions])
        probes.setups[:, TWIN_DISTANCE] = np.nan  # No probe has it.
        return self._judge().matcher.compare(probes).values

    def _scores_and_ratios(self, X: Any) -> tuple[Floats, Floats | None]:
        """Give what `score_all` does and, if it is calibrated, `log_likelihood_ratios`."""
        judge = self._judge()
        scores = judge.matcher.compare(judge.embed(X))
        return scores.values, judge.all_log_ratios(scores) if judge.is_calibrated else None

    def _holding(self, state: GalleryState, judge: Judge | None = None) -> Self:
        """Take a new state, and show it in the public attributes."""
        self._state, self._kept = state, judge or Judge(state, *self._settings())
        self.embedders_, self.embedding_ = state.embedders, state.embedders[0]._embedding
        self.scorer_, self.calibrator_, self.cohort_ = state.scorer, state.calibrator, state.cohort
        views = {name: template_of(person).views[0] for name, person in state.people.items()}
        self.templates_ = {name: view.vectors[0].copy() for name, view in views.items()}
        self.evidence_ = {name: view.evidence.item() for name, view in views.items()}
        self.calibration_ = None
        if state.calibration:
            self.calibration_ = state.calibration.probes.views[0].vectors, state.calibration.people
        return self

    def _judge(self) -> Judge:
        check_is_fitted(self, msg=NOT_FITTED)
        if (self._kept.adapt_from, self._kept.min_saccades) != self._settings():
            self._kept = Judge(self._state, *self._settings())
        return self._kept

    def _settings(self) -> tuple[float, int]:
        check_scalar(self.min_saccades, "min_saccades", Integral, min_val=1)
        if self.adapt_from is None:
            return math.inf, self.min_saccades
        return check_scalar(self.adapt_from, "adapt_from", Integral, min_val=2), self.min_saccades

    def _rate(self) -> float:
        return check_number(self.false_accept_rate, "false_accept_rate", 0, 1)

    def __sklearn_clone__(self) -> Self:
        fresh = super().__sklearn_clone__()
        training = self._state.training if hasattr(self, "_state") else self._tuned_on
        # Tuned weights outlast a clone, so the memory of their training people must too.
        if training and training.digests and _is_pretrained(self.embedding):
            fresh._tuned_on = training
        return fresh

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __getstate__(self) -> dict[str, Any]:
        stored = super().__getstate__().items()
        return {name: value for name, value in stored if name not in _DERIVED.split()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        if hasattr(self, "_state"):
            self._holding(self._state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = is_precomputed(self.embedding)
        return tags


def _is_pretrained(embedding: Any) -> bool:
    """Tell whether an embedding stands for the shipped model, perhaps with another network."""
    first = embedding[0] if isinstance(embedding, list) and embedding else embedding
    return isinstance(first, str) and first in PRETRAINED.values()


def _pretrained_state(embedding: Any, tuned_on: Training | None) -> GalleryState:
    (saccades,), cohort = deepcopy((_shipped().embedders, _shipped().scorer.cohorts_[0]))
    if not isinstance(embedding, list):
        networks = [network_embedder()] if embedding == PRETRAINED["both"] else []
    elif list(map(type, embedding[1:])) == [VelocityNetwork] and not embedding[1].n_steps:
        networks = [network_embedder(embedding[1].weights)]
    else:
        raise ValueError(
            "The pretrained threshold holds only for its saccades and one trained VelocityNetwork. "
            "To add other views, list FrozenEstimator(Gallery.pretrained().embedding_) in place of "
            "the name, and call calibrate."
        )
    # The network has learned its training people by heart, so they are no cohort for its view.
    scorer = SiteScorer().fit(embedders := (saccades, *networks), None)
    scorer.cohorts_[0] = cohort
    calibrator = TailCalibrator(lowest_rate=LOWEST_RATE)
    return GalleryState(embedders, scorer, calibrator, training=tuned_on or _shipped().training)


@cache
def _shipped() -> GalleryState:
    with resources.as_file(resources.files(__package__) / PRETRAINED_FILE) as path:
        return read_gallery(path, lambda _, state: state)
