"""Compare models on one protocol: who is trained on, who is enrolled, and what the probes are."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .. import __version__
from .. import evaluation as ev
from .._checks import check_number
from .._progress import progress_bar
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import once_per_cause, warn
from ..containers import Recordings, Trials
from ..gallery import Gallery
from ..inspection import find_originals, fingerprints, is_copy
from ..model_selection import pooled_by, trial_column
from ..preprocessing import Degrader
from ._benchmark_result import Benchmark
from ._identifiers import checked_models, two_or_more_enrolled

Levels = float | Sequence[float]

_FALSE_ACCEPT_RATES = (0.01, 0.001, 0.0001)
_STRANGER_RATES = (0.1, 0.01, 0.001)
_NEARLY = 0.9  # A probe this close to the wanted duration is not called short.


def benchmark(
    enrolment: Recordings,
    probes: Recordings,
    *,
    background: Recordings | None = None,
    models: Mapping[str, Any] | None = None,
    built_in: bool = True,
    pool: int | str = 1,
    in_both: bool = False,
    enrol_ms: float = np.inf,
    probe_ms: Levels = np.inf,
    noise_deg: Levels = 0,
    false_accept_rates: Levels | None = None,
    stranger_rates: Levels | None = None,
    confidence_level: float = 0.95,
    random_state: Seed = 0,
    progress: bool = False,
) -> Benchmark:
    """Enrol people from some recordings, probe with others, and compare models on those probes.

    Gaze that is in two of the sets is refused, even as a rounded, shifted or lightly noised copy
    under another name. So is a tested person who is in the background, or on whom a fitted gallery
    was trained.

    Parameters
    ----------
    enrolment : Recordings
        Each observer is enrolled from all their recordings here.
    probes : Recordings
        Each probe is scored for everyone enrolled. Observers who are not enrolled are strangers:
        they make false claims and searches, and do not count in rank-1.
    background : Recordings, optional
        Other people, to train on.
    models : mapping of str to estimator, optional
        Further models, which are copied. A fitted `Gallery` only enrols. An unfitted one is first
        trained on the background, or without that on the enrolment. A transformer becomes the
        embedding of such a gallery. Any other classifier is trained on the enrolment.
    built_in : bool, default=True
        Start with ``"pretrained"``, which is `Gallery.pretrained`, and with a background also
        ``"trained"``, which is ``Gallery()``.
    pool : int or str, default=1
        How many of a person's recordings, in their order, make one probe; the last may have
        fewer. A column's name pools those that share its value, so ``"observer"`` pools them all.
    in_both : bool, default=False
        Keep only the people who are both enrolled and probed.
    enrol_ms : float, default=inf
        Enrol from only so much of each person's gaze, from its start.
    probe_ms : float or list of float, default=inf
        Use only so much of each probe, from its start. The first value gives the main results,
        and any others are swept.
    noise_deg : float or list of float, default=0
        The standard deviation of Gaussian noise that is added to the probes alone, in degrees.
        It is swept in the same way. While one is swept, the other stays at its first value.
    false_accept_rates : float or list of float, optional
        Where to give the false rejects. By default at 1%, and at 0.1% and 0.01% if there are
        enough false claims.
    stranger_rates : float or list of float, optional
        Where to give `skgaze.evaluation.miss_rate`. By default at 10%, and at 1% and 0.1% if there
        are enough strangers.
    confidence_level : float, default=0.95
        The level of the intervals.
    random_state : int, RandomState or Generator, default=0
        Seeds the noise, and the resampling behind the intervals of Cllr.
    progress : bool, default=False
        Show a progress bar on a terminal.

    Returns
    -------
    Benchmark
        The results and the scores. Print it for the table.

    See Also
    --------
    skgaze.reports.write_benchmark : Write the page, the figures, the tables and the scores.
    identify : Chooses its own split, and audits the result.

    Examples
    --------
    >>> import skgaze as sg
    >>> gaze = sg.datasets.simulate_observers(4, 3, n_sessions=2, random_state=0)
    >>> result = sg.benchmark(gaze.query("session == 'day0'"), gaze.query("session == 'day1'"))
    >>> result.table[["model", "n_probes", "chance"]]
            model  n_probes  chance
    0  pretrained        12    0.25
    """
    check_number(confidence_level, "confidence_level", 0, 1)
    check_number(enrol_ms, "enrol_ms", 0, np.inf, closed="right")
    durations = _levels(probe_ms, "probe_ms", np.inf, "right")
    noises = _levels(noise_deg, "noise_deg", np.inf, "left")
    levels = [(ms, noises[0]) for ms in durations] + [(durations[0], deg) for deg in noises[1:]]
    if not isinstance(random_state, int | np.integer):
        random_state = int(generator(random_state).integers(2**32))
    seed = int(random_state)
    options: dict[str, Any] = {"confidence_level": confidence_level, "random_state": seed}
    chosen = _choose_models(models, built_in=built_in, background=background is not None)
    with once_per_cause() as notes:
        _check_sets(enrolment, probes, background)
        enrolment, probes = _matched(enrolment, probes, in_both)
        trials = _pooled(probes, pool)
        y: Any = trial_column(trials, "observer")
        starts = _shortened(_pooled(enrolment, "observer"), enrol_ms, "enrolment").recordings
        people, fitted, training, results, rows = np.unique(_people_of(starts)), {}, {}, {}, []
        measures = _measures(y, people, false_accept_rates, stranger_rates)
        for name, model in chosen.items():
            _refuse_training_people(name, model, enrolment, probes)
        for name, model in progress_bar(progress, chosen.items(), unit="model", delay=1):
            with ev.Model(model, name).blamed():
                fitted[name], training[name] = _enrolled(model, starts, background)
        for ms, deg in progress_bar(progress, levels, unit="condition"):
            X: Any = _shortened(trials, ms, "probe")
            X = Degrader(noise_deg=deg, random_state=seed).transform(X) if deg else X
            about = {"probe_ms": ms, "noise_deg": deg, "n_probes": len(y)}
            about["median_duration_ms"] = pd.Series(X.durations_ms).median()
            for name, model in fitted.items():
                with ev.Model(model, name).blamed():
                    results[name, ms, deg] = scored = _scored(model, X, y, people)
                rows.append({"model": name} | about | scored.row(measures, **options))
        main = {name: results[name, *levels[0]] for name in chosen}
        differences = [
            (measure, first, second, paired.difference, paired.low, paired.high)
            for first, second in combinations(main, 2)
            for measure, paired in main[first].minus(main[second], measures, **options)
        ]
    return Benchmark(
        table=pd.DataFrame(rows),
        differences=pd.DataFrame(
            differences, columns=["measure", "first", "second", "difference", "low", "high"]
        ),
        probes=trials.trial_metadata.assign(observer=y).rename_axis("probe"),
        all_scores={key: each.scores for key, each in results.items()},
        all_ratios={key: each.ratios for key, each in results.items() if each.ratios is not None},
        training=training,
        settings={
            "n_background": 0 if background is None else len(set(_people_of(background))),
            "pool": pool,
            "in_both": in_both,
            "enrol_ms": enrol_ms,
            "confidence_level": confidence_level,
            "seed": seed,
            "version": __version__,
        },
        notes=notes,
    )


def _levels(values: Levels, name: str, high: float, closed: str) -> list[float]:
    listed = np.ravel(values).tolist()
    if not listed:
        raise ValueError(f"{name} must be a number or a list of them; got an empty list.")
    return list(dict.fromkeys(float(check_number(v, name, 0, high, closed)) for v in listed))


def _measures(
    y: NDArray[Any], enrolled: NDArray[Any], false_accept_rates: Any, stranger_rates: Any
) -> dict[str, Callable[..., float]]:
    """List the measures by their columns' names."""
    n_true = int(pd.Index(y).isin(enrolled).sum())
    n_false, n_strangers = len(y) * len(enrolled) - n_true, len(y) - n_true or len(y)
    claims = _rates(false_accept_rates, "false_accept_rates", _FALSE_ACCEPT_RATES, n_false)
    searches = _rates(stranger_rates, "stranger_rates", _STRANGER_RATES, n_strangers)
    return {
        **ev.MEASURES,
        **{f"frr_at_{r:g}": partial(ev.false_reject_rate, false_accept_rate=r) for r in claims},
        **{f"miss_at_{r:g}": partial(ev.miss_rate, stranger_rate=r) for r in searches},
        "cllr": ev.cllr,
        "min_cllr": ev.min_cllr,
    }


def _rates(given: Any, name: str, usual: Sequence[float], n_cases: int) -> list[float]:
    """Give the rates that were asked for, or else the usual ones that so many cases can show."""
    if given is not None:
        return _levels(given, name, 1, "both")
    return [usual[0], *(rate for rate in usual[1:] if n_cases >= ev.cases_needed(rate))]


def _choose_models(models: Any, *, built_in: bool, background: bool) -> dict[str, Any]:
    """List the models by name. A transformer becomes a gallery's embedding."""
    chosen: dict[str, Any] = {"pretrained": Gallery.pretrained()} if built_in else {}
    if built_in and background:
        chosen["trained"] = Gallery()
    for name, model in checked_models(models, list(chosen), embeds=True).items():
        scores = any(hasattr(model, method) for method in ev.WAYS_TO_SCORE)
        chosen[name] = model if scores else Gallery(model)
    if not chosen:
        raise ValueError("Without the built-in models, give at least one of your own.")
    return chosen


def _refuse_training_people(name: str, model: Any, *tested: Recordings) -> None:
    """Refuse a fitted gallery that has learned from the people whom it is to be tested on."""
    if not _is_fitted_gallery(model):
        return
    with ev.Model(model, name).blamed():
        seen = {one for X in tested for one in ev.training_people(model, X, _people_of(X))}
    if seen:
        raise ValueError(
            f"The model {name!r} was trained on {listing(sorted(seen, key=str))}, so its results "
            "on them would be too good. Test it on other people. If these are other people with "
            "the same names, rename them."
        )


def _enrolled(model: Any, enrolment: Recordings, background: Recordings | None) -> tuple[Any, str]:
    """Give a copy of the model that knows the enrolled people, and say what it learned from."""
    searched = getattr(model, "estimator", model) if hasattr(model, "refit") else model
    if _is_fitted_gallery(model):
        training = "given already trained"
    elif background is not None and hasattr(ev.last_step(searched), "enrol"):
        model = clone(model).fit(background, _people_of(background))
        training = "trained on the background people"
    else:
        return clone(model).fit(enrolment, _people_of(enrolment)), "trained on the enrolment"
    model = ev.with_enrolled(model, enrolment, _people_of(enrolment))
    two_or_more_enrolled(model)
    return model, training


def _scored(model: Any, X: Any, y: NDArray[Any], people: NDArray[Any]) -> ev.Scored:
    """Score the probes, with log-likelihood ratios if the model is calibrated for them."""
    ratios = None
    if calibrates := hasattr(ev.last_step(model), "log_likelihood_ratios"):
        model, X = ev.split_off_last(model, X)
    if type(model) is Gallery:  # It embeds the probes once for both. A subclass may score its way.
        scores, ratios = model._scores_and_ratios(X)
    else:
        scores = ev.score_matrix(model, X)
        with suppress(NotFittedError):
            ratios = model.log_likelihood_ratios(X) if calibrates else None

    def labelled(values: Any) -> Any:
        table = pd.DataFrame(np.asarray(values), columns=model.classes_).reindex(columns=people)
        return table.rename_axis(index="probe", columns="observer")

    ratios = None if ratios is None else labelled(ratios)
    return ev.Scored(y, y, 1 / len(people), labelled(scores), ratios)


def _is_fitted_gallery(model: Any) -> bool:
    try:
        check_is_fitted(ev.last_step(model))
    except NotFittedError:
        return False
    return hasattr(ev.last_step(model), "enrol")


def _check_sets(enrolment: Recordings, probes: Recordings, background: Recordings | None) -> None:
    """Refuse sets that share what they must not."""
    sets = {"enrolment": enrolment, "probes": probes}
    if background is not None:
        sets["background"] = background
    for name, recordings in sets.items():
        if not isinstance(recordings, Recordings):
            raise TypeError(f"{name} must be Recordings; got {type(recordings).__name__}.")
        if not len(recordings):
            raise ValueError(f"There is no recording in the {name}.")
    if background is not None:
        tested = {str(name) for part in (enrolment, probes) for name in _people_of(part)}
        if both := sorted(tested.intersection(map(str, _people_of(background)))):
            raise ValueError(
                "The background people must not be among the tested, but both hold "
                f"{listing(both)}. Leave them out of one side."
            )
    _refuse_shared_recordings(sets)


def _refuse_shared_recordings(sets: dict[str, Recordings]) -> None:
    """Compare the gaze, so that an altered copy under another name is found too."""
    prints = {side: fingerprints(recordings) for side, recordings in sets.items()}
    names = {side: _names_of(recordings) for side, recordings in sets.items()}
    for first, second in combinations(sets, 2):
        originals, shared = find_originals(prints[second], prints[first]), []
        rows = {name: row for row, name in enumerate(names[first])}
        groups = pd.Series(prints[first]).groupby(_people_of(sets[first]))
        own = {person: np.concatenate(list(found)) for person, found in groups}
        for row, person in enumerate(_people_of(sets[second])):
            name, original = names[second][row], originals[row]
            if original >= 0:
                source = names[first][original]
                shared.append(name if name == source else f"{name} (a copy of {source})")
            elif person in own and is_copy(prints[second][row], own[person], len(originals)):
                shared.append(f"{name} (a copy of gaze in the {first})")
            # Gaze that is lost, frozen or very short has no fingerprint.
            elif name in rows and np.array_equal(
                sets[first][rows[name]].positions, sets[second][row].positions, equal_nan=True
            ):
                shared.append(name)
        if shared:
            raise ValueError(
                f"A recording must not be on both sides, but the {first} and the {second} share "
                f"{counted(len(shared), 'recording')}: {listing(shared, 3)}. Choose sets that do "
                "not overlap."
            )


def _names_of(recordings: Recordings) -> list[str]:
    labels = recordings.metadata.drop(columns="sampling_rate").to_numpy()
    return ["/".join(map(str, row)) for row in labels]


def _matched(
    enrolment: Recordings, probes: Recordings, in_both: bool
) -> tuple[Recordings, Recordings]:
    """Leave out the people who are on one side only, or else say what they count for."""
    enrolled, probed = pd.Series(_people_of(enrolment)), pd.Series(_people_of(probes))
    tested, members = enrolled.isin(probed).to_numpy(), probed.isin(enrolled).to_numpy()
    if not members.any():
        raise ValueError(
            f"Nobody is both enrolled ({listing(map(repr, enrolled.unique().tolist()), 3)}) and "
            f"probed ({listing(map(repr, probed.unique().tolist()), 3)}). A person needs the same "
            "name on both sides."
        )
    if (enrolled[tested] if in_both else enrolled).nunique() < 2:
        raise ValueError("A benchmark needs at least two enrolled people; there is one.")
    if not tested.all():
        names = listing(enrolled[~tested].unique(), 3)
        fate = "left out" if in_both else "they compete as candidates"
        warn("not_probed", f"Enrolled but not probed: {names}; {fate}.")
    if not members.all():
        names = listing(probed[~members].unique(), 3)
        fate = "left out" if in_both else "they count as strangers, and not in rank-1"
        warn("strangers_probed", f"Probed but not enrolled: {names}; {fate}.")
    return (enrolment[tested], probes[members]) if in_both else (enrolment, probes)


def _pooled(recordings: Recordings, pool: int | str) -> Trials:
    """Join each person's recordings in their order: so many, or those that share a column."""
    metadata = recordings.metadata
    person = pd.Series(pd.factorize(metadata["observer"])[0])
    if isinstance(pool, str):
        if pool not in metadata:
            raise ValueError(
                f"pool= must be a number of recordings or a column ({listing(metadata, 20)}); got "
                f"{pool!r}."
            )
        part = pd.factorize(metadata[pool], use_na_sentinel=False)[0]
    else:
        part = person.groupby(person).cumcount() // check_scalar(pool, "pool", Integral, min_val=1)
    return pooled_by(recordings, person.groupby([person, part], sort=False).ngroup().to_numpy())


def _shortened(trials: Trials, duration_ms: float, noun: str) -> Trials:
    """Keep the start of each trial, in recorded time."""
    if duration_ms == np.inf:
        return trials
    recordings, rows, sizes = trials.recordings, trials.membership.indices, trials.membership.sizes
    if np.isnan(recordings.sampling_rates[recordings.n_samples > 1]).any():
        raise ValueError("Durations need timestamps or a rate; pass time= or sampling_rate=.")
    trial = np.arange(len(trials)).repeat(sizes)
    durations = np.nan_to_num(recordings.durations_ms[rows])
    before = pd.Series(durations).groupby(trial).cumsum().to_numpy() - durations
    wanted = np.rint((duration_ms - before) * np.nan_to_num(recordings.sampling_rates[rows]) / 1000)
    n_samples = wanted.clip(0, recordings.n_samples[rows]).astype(np.int64)
    kept = (n_samples > 0) | (before == 0)
    if n_short := np.count_nonzero(np.bincount(trial, durations) < _NEARLY * duration_ms):
        warn(
            f"short_{noun}",
            f"Shorter than {duration_ms:g} ms, and used whole: {n_short:,} of "
            f"{counted(len(trials), noun)}.",
        )
    cut = recordings.cut(rows[kept], np.zeros(kept.sum(), np.int64), n_samples[kept])
    return pooled_by(cut, trial[kept])


def _people_of(recordings: Recordings) -> NDArray[Any]:
    """Give each recording's observer."""
    return recordings.metadata["observer"].to_numpy()
