"""The network as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from importlib import resources
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from ..._base import mark_ragged_and_stateless
from ..._checks import check_number
from ..._random import Seed, generator
from ..._text import counted
from ..._warnings import tally
from ...containers import Recordings, Trials, as_trials, degrees_per_unit
from ...preprocessing import unknown_rate
from .. import encode_labels, labelled_recordings
from ._layers import (
    FEWEST_STEPS,
    LOST,
    RATE,
    Singles,
    Weights,
    channels_of,
    embedded,
    pieces_of,
    shapes,
)

WEIGHTS_FILE = "weights-1.npz"
# An eye that only stares shows its tracker more than its owner.
_STILL_DEG, _WEIGHT_OF_STILL_GAZE = 1, 0.05
_SLOWEST_HZ = 24  # Trackers of 30 Hz that drop frames come down to this.


class VelocityNetwork(TransformerMixin, BaseEstimator):
    """Embed gaze with a small convolutional network that sees its whole velocity.

    It needs no detected saccade, and works at any rate from 30 Hz and with uneven timestamps. The
    gaze is read at 250 Hz and cut into pieces of about 4 s. Nine convolutions give each piece a
    unit vector, and a trial's vector is the mean of those, weighed by their tracked time.

    By default it uses the weights that come with skgaze, learns nothing in `fit`, and needs only
    NumPy. Training needs PyTorch, from the extra ``train``.

    Parameters
    ----------
    weights : "pretrained", dict or None, default="pretrained"
        What to start from: the shipped weights, another network's `weights_`, or random ones.
    n_steps : int, default=0
        How many batches `fit` trains on, each of about 190 s of gaze. A few hundred fine-tune the
        shipped weights, and training anew takes tens of thousands.
    learning_rate : float, optional
        The highest rate; by default 0.0003 for fine-tuning, and 0.005 from random weights.
    device : str, default="cpu"
        Where PyTorch trains, such as ``"cuda"``. `transform` always runs in NumPy.
    random_state : int, RandomState or None, default=0
        Seeds the training. On one machine's processor, one seed gives one result.
    verbose : bool, default=True
        Show the progress of training.

    Attributes
    ----------
    weights_ : dict of ndarray
        The weights that `transform` uses.
    loss_curve_ : list of float
        The loss at each step of training.

    See Also
    --------
    Gallery.pretrained : Joins this view of the gaze with that of the saccades.
    Gallery.fine_tune : Tunes it inside that gallery, and checks the result.
    make_saccade_pipeline : The other view, which needs no PyTorch to train.

    References
    ----------
    Snyder, Garcia-Romero, Sell, Povey and Khudanpur (2018). X-vectors: robust DNN embeddings for
    speaker recognition. ICASSP.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=2, n_stimuli=3, random_state=0)
    >>> sg.VelocityNetwork().transform(recordings).shape
    (6, 256)
    """

    evidence_unit = "seconds"

    def __init__(
        self,
        weights: str | Weights | None = "pretrained",
        *,
        n_steps: int = 0,
        learning_rate: float | None = None,
        device: str = "cpu",
        random_state: Seed = 0,
        verbose: bool = True,
    ) -> None:
        self.weights = weights
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Take the starting weights, and train them for ``n_steps``.

        Each window of training is mirrored, slowed or hurried to make further people, and
        degraded as by another tracker. At most eight hours of gaze are in memory at once, so the
        data may be a store of any size.

        Parameters
        ----------
        X : Trials or Recordings
            Gaze in degrees, or in pixels with the screen's geometry. Only training reads it.
        y : array-like of shape (n_trials,), optional
            Each trial's person, for training.

        Returns
        -------
        self
            The estimator.
        """
        check_scalar(self.n_steps, "n_steps", Integral, min_val=0)
        if self.learning_rate is not None:
            check_number(self.learning_rate, "learning_rate", 0, 1)
        start = _starting_weights(self.weights)
        if self.n_steps:
            self.weights_, self.loss_curve_ = self._trained(start, _in_degrees(X), y)
        elif start is None:
            raise ValueError("Random weights tell nobody apart; set n_steps to train them.")
        else:
            self.weights_, self.loss_curve_ = start, []
        return self

    def _trained(
        self, start: Weights | None, trials: Trials, y: Any
    ) -> tuple[Weights, list[float]]:
        check_can_train(self.device)
        from ._training import Windows, train

        people, rows = labelled_recordings(trials.membership, encode_labels(y, len(trials))[1])
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        return train(
            Windows(trials.recordings, rows, people, rng),
            start,
            n_steps=self.n_steps,
            learning_rate=self.learning_rate,
            seed=seed,
            device=self.device,
            verbose=self.verbose,
        )

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give each trial's vector.

        Parameters
        ----------
        X : Trials or Recordings
            Gaze in degrees, or in pixels with the screen's geometry. An unknown rate counts as
            250 Hz, with a warning.

        Returns
        -------
        ndarray of shape (n_trials, n_dimensions)
            The vectors; zero for a trial whose gaze is all lost or frozen.
        """
        return self.transform_with_evidence(X)[0]

    def transform_with_evidence(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give each trial's vector, and how much gaze it rests on.

        Parameters
        ----------
        X : Trials or Recordings
            As for `transform`.

        Returns
        -------
        vectors : ndarray of shape (n_trials, n_dimensions)
            As from `transform`.
        seconds : ndarray of shape (n_trials,)
            The tracked time. A piece in which the gaze stays within a degree counts a twentieth.
        """
        weights, trials = self._weights(), _in_degrees(X)
        sums = np.concatenate(trials.recordings.map_chunks(partial(_sums, weights)))
        totals = np.asarray(trials.membership.total(sums), float)
        seconds = totals[:, -1]
        return totals[:, :-1] / np.where(seconds > 0, seconds, 1)[:, None], seconds

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            ``velocity0``, ``velocity1`` and so on.
        """
        return np.array([f"velocity{i}" for i in range(len(self._weights()["offset"]))], object)

    def _weights(self) -> Weights:
        if self.__sklearn_tags__().requires_fit:
            check_is_fitted(self)
        weights = getattr(self, "weights_", None) or _starting_weights(self.weights)
        assert weights is not None
        return weights

    def __sklearn_tags__(self) -> Tags:
        tags = mark_ragged_and_stateless(super().__sklearn_tags__())
        tags.requires_fit = bool(self.n_steps) or self.weights is None
        tags.target_tags.required = bool(self.n_steps)
        return tags


def check_can_train(device: str) -> None:
    """Refuse at once if PyTorch or the device is missing."""
    try:
        from ._training import check_device
    except ImportError as error:
        raise ImportError(
            "Training a VelocityNetwork needs PyTorch. Install skgaze's extra 'train', as "
            "with pip install '.[train]'."
        ) from error
    check_device(device)


def _starting_weights(weights: Any) -> Weights | None:
    if weights is None:
        return None
    if isinstance(weights, str) and weights == "pretrained":
        return dict(_shipped_weights())
    if isinstance(weights, Mapping):
        arrays = {name: np.asarray(array, np.float32) for name, array in weights.items()}
        if {name: a.shape for name, a in arrays.items()} == shapes(
            np.size(arrays.get("offset", 0))
        ):
            return arrays
    raise ValueError(
        'weights must be "pretrained", None, or the weights_ of a fitted VelocityNetwork; got '
        f"{type(weights).__name__ if isinstance(weights, Mapping) else repr(weights)}."
    )


@cache
def _shipped_weights() -> Weights:
    with (resources.files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as archive:
        weights = {name: archive[name].astype(np.float32) for name in archive.files}
    for array in weights.values():
        array.flags.writeable = False
    return weights


def _in_degrees(X: Any) -> Trials:
    """Coerce X to trials whose positions can be had in degrees."""
    trials = as_trials(X)
    recordings = trials.recordings
    if degrees_per_unit(recordings.unit, recordings.screen) is None:
        raise ValueError(
            f"VelocityNetwork needs gaze in degrees, but these positions are in {recordings.unit}, "
            "with no geometry to convert them. Give them the right unit=, or their screen= with "
            "its size and distance."
        )
    n_unknown = int(np.isnan(recordings.sampling_rates).sum())
    tally("unknown_rate_for_network", unknown_rate, n_unknown, "VelocityNetwork")
    tally("too_slow_for_network", _too_slow, int((recordings.sampling_rates < _SLOWEST_HZ).sum()))
    return trials


def _sums(weights: Weights, recordings: Recordings) -> NDArray[np.float64]:
    sums = [summed_vectors(pieces_of(recording), weights) for recording in recordings]
    return np.reshape(sums, (len(recordings), len(weights["offset"]) + 1))


def summed_vectors(paths: Iterable[Singles], weights: Weights) -> NDArray[np.float64]:
    """Sum the vectors of pieces by their seconds. The last value is the seconds."""
    total = np.zeros(len(weights["offset"]) + 1)
    for path in paths:
        channels = channels_of(path[None])[0] if len(path) > FEWEST_STEPS else None
        if channels is not None and channels[:, :2].any():
            seconds = (len(channels) - float(channels[:, LOST].sum())) / RATE
            seconds *= 1 if _range_of(path) > _STILL_DEG else _WEIGHT_OF_STILL_GAZE
            total += seconds * np.append(embedded(channels, weights), 1)
    return total


def _range_of(path: Singles) -> float:
    """Give how far the gaze moves on either axis, once its noise is averaged over 0.1 s."""
    size = RATE // 10
    blocks = path[: len(path) // size * size].T.reshape(2, -1, size)
    seen = ~np.isnan(blocks)
    counts = seen.sum(axis=2)
    means = np.where(seen, blocks, 0).sum(axis=2) / counts.clip(1)
    highest = means.max(axis=1, where=counts > 0, initial=-np.inf)
    return (highest - means.min(axis=1, where=counts > 0, initial=np.inf)).max()


def _too_slow(count: int) -> str:
    return (
        f"VelocityNetwork is made for 30 Hz or more, but the rate of {counted(count, 'recording')} "
        "is lower. Expect poor results, and check the unit of time."
    )
