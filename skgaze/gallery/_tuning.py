"""Tune a gallery's network on a lab's people, and test the result on some who were held out."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_curve
from sklearn.utils import check_scalar
from tqdm import tqdm

from .._random import Seed, generator
from .._warnings import once_per_cause, warn
from ..containers import Membership, Recordings, Trials, as_trials, offsets_from
from ..exceptions import NotEnoughEvidenceError
from ..models import check_labels, encode_labels, labelled_recordings
from ..models.network import VelocityNetwork, check_can_train

if TYPE_CHECKING:
    from ._gallery import Gallery

_FEWEST_HELD_OUT, _MOST_HELD_OUT, _FEWEST_TRAINED = 3, 60, 2
_FEWEST_STEPS, _STEPS_PER_PERSON = 300, 20
_BELIEVED_IN_VAIN = 0.05  # The share of checks under random names that may count.
_PROBE_MS = 20_000  # Short probes are many, and err often enough to show a gain.
_MOST_MS = 300_000  # Of one person's gaze, to enrol from and again to probe with.


class _Check(NamedTuple):
    """The held-out people's earlier gaze, and probes from their later gaze."""

    enrolment: Recordings
    enrolled_names: NDArray[Any]
    probes: Trials
    probe_names: NDArray[Any]


class _Errors(NamedTuple):
    """What one network shows on the held-out people."""

    eer: float
    false_accepts: float
    p_value: float  # Of the true claims' lead, if the names were random.


def fine_tuned(
    gallery: "Gallery",
    X: Any,
    y: ArrayLike,
    *,
    n_steps: int | None,
    device: str,
    random_state: Seed,
    verbose: bool,
) -> "Gallery":
    """Do what `Gallery.fine_tune` describes."""
    network = getattr(gallery.embedders_[-1], "transformer_", None)
    if not isinstance(network, VelocityNetwork):
        raise ValueError("This gallery has no network to tune. Start from Gallery.pretrained().")
    if n_steps is not None:
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
    check_can_train(device)
    trials, rng = as_trials(X), generator(random_state)
    labels, start = check_labels(y, len(trials)), network.weights_
    with once_per_cause():
        check = _held_out(gallery._with_network(start), trials, labels, rng)
        trained = ~np.isin(labels, check.enrolled_names)
        n_trained, n_held_out = len(set(labels[trained])), len(set(check.enrolled_names))
        n_steps = n_steps or max(_FEWEST_STEPS, _STEPS_PER_PERSON * n_trained)
        network = VelocityNetwork(start, n_steps=n_steps, device=device, verbose=verbose)
        tuned = network.set_params(random_state=rng).fit(trials[trained], labels[trained]).weights_

        before, after = (_errors(gallery._with_network(w), check) for w in (start, tuned))
        helped = round(after.eer - before.eer, 9) < 0
        outcome = f"the held-out people's EER went from {before.eer:.1%} to {after.eer:.1%}."
        weights, errors = (tuned, after) if helped else (start, before)
        try:
            stricter = _calibrated(gallery._with_network(weights), check, errors)
        except ValueError as error:  # Such as wrong names, with which a lower EER means nothing.
            helped, stricter, weights, errors = False, None, start, before
            outcome += f" But their gaze can test neither weights nor thresholds. {error}"
        result, false_accepts = gallery._with_network(weights), errors.false_accepts
        if stricter is not None and false_accepts > gallery.false_accept_rate:
            result = stricter
        if helped:
            result._trained_on(trials[trained], labels[trained])

    result.tuning_ = {
        "n_trained": n_trained,
        "n_held_out": n_held_out,
        "eer_before": before.eer,
        "eer_after": after.eer,
        "helped": helped,
        "false_accepts": false_accepts,
        "calibrated": result is stricter,
    }
    if verbose:
        tqdm.write(
            f"Tuned on {n_trained} people. On {n_held_out} others, the EER was {before.eer:.1%} "
            f"before and {after.eer:.1%} after, so the {'new' if helped else 'old'} weights are "
            f"kept.\nThey accepted {false_accepts:.1%} of false claims, where "
            f"{gallery.false_accept_rate * 100:g}% may be, so the thresholds "
            f"{'were calibrated on those people' if result is stricter else 'stay as they are'}."
        )
    if not helped:
        warn("tuning_did_not_help", f"Tuning did not help, so the old weights are kept: {outcome}")
    return result


def _held_out(
    empty: "Gallery", trials: Trials, labels: NDArray[Any], rng: np.random.Generator
) -> _Check:
    """Choose a third of the people, who can be enrolled, and by preference came back."""
    names, codes = encode_labels(labels, len(trials))
    people, rows = labelled_recordings(trials.membership, codes)
    recordings = trials.recordings
    if np.isnan(recordings.sampling_rates[rows][recordings.n_samples[rows] > 1]).any():
        raise ValueError("Tuning needs timestamps or a rate; pass time= or sampling_rate=.")
    sessions = recordings.metadata.get("session", pd.Series(0, range(len(recordings))))
    table = pd.DataFrame({"person": people, "row": rows, "session": sessions.to_numpy()[rows]})
    table = table.assign(size=recordings.n_samples[rows], ms=recordings.durations_ms[rows])
    known = codes[empty.was_trained_on(trials, labels)]
    table = table[(table["size"] > 1) & ~table["person"].isin(known)]
    came_back = table.groupby("person")["session"].nunique() > 1
    order = came_back.sample(frac=1, random_state=rng).sort_values(ascending=False, kind="stable")
    candidates, count = order.index, np.clip(len(names) // 3, _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    while len(candidates) >= _FEWEST_HELD_OUT and len(names) >= count + _FEWEST_TRAINED:
        check = _check_of(table[table["person"].isin(candidates[:count])], recordings, names)
        try:
            empty.enrol(check.enrolment, check.enrolled_names)
        except NotEnoughEvidenceError as error:
            candidates = candidates[~np.isin(names[candidates], list(error.needed))]
            continue
        usable = empty.decide(check.probes, threshold=0)["saccades_needed"].to_numpy() == 0
        if not usable.any():
            break
        return check._replace(probes=check.probes[usable], probe_names=check.probe_names[usable])
    raise ValueError(
        f"Tuning needs at least {_FEWEST_HELD_OUT + _FEWEST_TRAINED} people; got {len(names)}. "
        f"{_FEWEST_HELD_OUT} or more are held out, who must have enough gaze to be enrolled and "
        "probed, and must be people whom the gallery was not trained on."
    )


def _check_of(table: pd.DataFrame, recordings: Recordings, names: NDArray[Any]) -> _Check:
    """Make the enrolment and the probes from these people's recordings, a row of the table each."""
    sides = zip(*(_early_and_late(rows) for _, rows in table.groupby("person")), strict=True)
    early, late = map(pd.concat, sides)
    enrolment, later = (
        recordings.cut(*spans[["row", "start", "size"]].to_numpy().T) for spans in (early, late)
    )
    probes = late.groupby(["person", "probe"], sort=False).size()
    membership = Membership(offsets_from(probes.to_numpy()), np.arange(len(late)))
    probe_names = names[probes.index.get_level_values("person")]
    return _Check(enrolment, names[early["person"]], Trials(later, membership), probe_names)


def _early_and_late(recordings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cut one person's recordings into spans, and divide those between sessions or else in half."""
    counts = (recordings["ms"] // _PROBE_MS).clip(2 if len(recordings) == 1 else 1).astype(int)
    spans = recordings.assign(size=recordings["size"] // counts, ms=recordings["ms"] / counts)
    spans = spans.loc[spans.index.repeat(counts)]
    spans["start"] = spans.groupby("row").cumcount() * spans["size"]
    places = pd.factorize(spans["session"], sort=True, use_na_sentinel=False)[0]
    if not places.any():
        places = np.arange(len(spans))
    is_early = places <= places.max() / 2
    early, late = (
        side.iloc[:: int(np.ceil(side["ms"].sum() / _MOST_MS))]
        for side in (spans[is_early], spans[~is_early])
    )
    return early, late.assign(probe=(late["ms"].cumsum() - late["ms"]) // _PROBE_MS)


def _errors(empty: "Gallery", check: _Check) -> _Errors:
    """Enrol the held-out people, and score their probes."""
    gallery = empty.enrol(check.enrolment, check.enrolled_names)
    scores = gallery.score_all(check.probes)
    is_true = check.probe_names[:, None] == gallery.classes_
    false_accepts, true_accepts, _ = roc_curve(is_true.ravel(), scores.ravel())
    eer = np.interp(1, false_accepts + true_accepts, false_accepts)
    test = scipy.stats.mannwhitneyu(scores[is_true], scores[~is_true], alternative="greater")
    return _Errors(float(eer), float(np.mean(scores[~is_true] > gallery.threshold())), test.pvalue)


def _calibrated(empty: "Gallery", check: _Check, errors: _Errors) -> "Gallery":
    """Fit the thresholds to the held-out people, and keep nothing else of them."""
    if errors.p_value > _BELIEVED_IN_VAIN:
        raise ValueError("They match themselves no better than by chance. Check their names.")
    gallery = empty.enrol(check.enrolment, check.enrolled_names)
    return gallery.calibrate(check.probes, check.probe_names).remove(check.enrolled_names)
