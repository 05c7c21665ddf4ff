"""From recordings to an audited result: the models, their controls, and then altered gaze."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binom
from sklearn.utils import check_scalar

from .. import __version__
from .._progress import progress_bar
from .._random import Seed, generator
from .._text import counted, listing
from .._warnings import collected, silenced
from ..containers import Recordings
from ..evaluation import MEASURES, Fold, Model, Scored, d_prime, rank_k_accuracy, train
from ..events import FixationRemover
from ..exceptions import NotEnoughEvidenceError
from ..inspection import check_recordings
from ..plugins import describe
from ..preprocessing import Degrader, Resampler
from ..steps import StepLengths
from ._folds import Probes, draw_probes, first_and_last_third
from ._identification import Identification, cautions
from ._identifiers import FEW_PROBES, Attempts, Identifiers, few_folds, smoothed

_ROOM_BELOW = 0.9  # Above this rank-1 accuracy no counter-measure would change the verdict.
_COUNTER_RATES = (60, 30)  # Resampling averages noise away, and leaves the saccades.
_CURVE_RATES = (250, 120, 60, 30)
_CURVE_NOISE_DEG = (0.1, 0.3, 1.0)
_SAMPLE_OBSERVERS = 30
# With few probes, one shuffle can by luck keep nearly all labels. With many, one fold will do.
_FEWEST_SHUFFLED = 96
_ENOUGH_PROBES = 250
_MOST_SHUFFLES = 12
_NEEDS_DEGREES = "{}, which needs degrees or the screen's geometry."
_COLUMNS = [name + end for name in MEASURES for end in ("", "_low", "_high")]


def identify(
    recordings: Recordings,
    *,
    models: Mapping[str, Any] | None = None,
    detector: Any = "adaptive",
    metric: Any = "euclidean",
    disjoint: str | None = None,
    n_folds: int | None = None,
    n_stimuli: int | None = None,
    audit: bool = True,
    curves: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    progress: bool = False,
) -> Identification:
    """Measure how well the observers of a dataset can be told apart, and audit the result.

    `make_saccade_pipeline`, `make_gpd_pipeline` and any models of your own are cross-validated
    on the same probes, which do not overlap. Where degrees are known, so is `Gallery.pretrained`,
    which only enrols the training folds. Recordings at different rates are resampled to the
    lowest first. Copies and near-copies of a recording stay in one fold, and are named.

    A probe is an observer's recordings in one fold, cut into parts of about a minute. One that a
    model cannot describe counts as a miss. Recordings without two valid samples in a row, and
    observers who are found in one fold only, are left out and named. Unless the folds are
    sessions, the pretrained model and the controls test only enough folds for 250 probes. With
    over 200 observers the GPD chain ends in a `KernelDiscriminant`, which costs less.

    Parameters
    ----------
    recordings : Recordings
        The data.
    models : dict, optional
        Your own classifiers by name. Each takes `Trials`, as the pipelines of this library do,
        and has ``decision_function`` or ``predict_proba``. The first becomes the main model. One
        named as a built-in model, such as ``"saccades"`` or ``"gpd"``, replaces it.
    detector : str or callable, default="adaptive"
        The saccade detector of the built-in models. With ``"none"`` only the GPD chain runs.
    metric : str or callable, default="euclidean"
        The metric of the GPD chain.
    disjoint : {"session", "stimulus", "window"}, optional
        What training and test data may not share. By default the first of these of which at
        least half of the observers have several; windows are cut as needed.
    n_folds : int, optional
        By default one for each session, or as many as most observers have stimuli; six at most.
    n_stimuli : int, optional
        Stimuli per probe. By default about a minute's worth, and at most a fold's.
    audit : bool, default=True
        Also score fixation timing and position alone, fixation noise alone, and shuffled labels
        (with a small form of the saccade model, or with the whole of any other main model).
        Where the main model names under 90%, also smooth and resample the gaze, which removes
        noise. Of over 30 observers, all are resampled only if that helps on a sample of 30. For
        data from one sitting, also train on its first third and test on its last.
    curves : bool, default=False
        Also measure the main model at lower rates, and the best way of matching under added
        noise, on at most 30 observers and two folds.
    n_jobs : int, optional
        The number of folds to fit at once.
    random_state : int, RandomState or Generator, default=0
        Seeds the probes, the shuffle and the added noise.
    progress : bool, default=False
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Identification
        The results and the scores. Warnings about the data are collected in its ``notes``.

    See Also
    --------
    inspect_recordings : Check first that the data was read correctly.
    skgaze.reports.write_identification : Write the result as a page with plots.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(4, 12, random_state=0)
    >>> result = sg.identify(recordings, audit=False)
    >>> result.chance, result.rank1 > 0.9
    (0.25, True)
    """
    check_recordings(recordings, detector, "identify")
    if n_folds is not None:
        check_scalar(n_folds, "n_folds", Integral, min_val=2)
    identifiers, rng = Identifiers(detector, metric, models), generator(random_state)
    bar = progress_bar(progress, desc="Looking for copies", bar_format="{desc} [{elapsed}]")
    with collected() as notes, bar:
        # An unknown name, or a metric that lacks its screen, fails before the long work.
        FixationRemover(detector).fit(recordings)
        with silenced():
            StepLengths(metric).fit_transform(FixationRemover("none").transform(recordings[:1]))
        probes = draw_probes(recordings, disjoint, n_folds, n_stimuli, random_state=rng)
        run = _Run(probes, identifiers, audit, int(rng.integers(2**32)), n_jobs, progress)
        stages = run.stages(curves)
        for number, (title, stage) in enumerate(stages.items(), start=1):
            bar.set_description_str(f"Step {number} of {len(stages)}: {title}")
            stage()
    (_, main), *others = run.scored.items()
    with silenced("reversed_scores"):  # A control may by luck do worse than chance.
        rows = {name: _row(scored) for name, scored in run.scored.items()}
        # An interval over observers would miss the variation between shuffles.
        for name, (y, scores) in run.shuffles.items():
            rows[name] = {key: f(y, scores) for key, f in {**MEASURES, "d_prime": d_prime}.items()}
        differences = {
            name: [end for _, paired in main.minus(scored) for end in paired[2:]]
            for name, scored in others
        }
        folds = _by_fold(probes, main.scores)
    metadata = probes.X.metadata
    return Identification(
        figures=pd.DataFrame(rows).T.loc[:, [*_COLUMNS, "d_prime"]],
        y_true=probes.y,
        scores=main.scores,
        n_recordings=len(metadata),
        n_folds=metadata["fold"].nunique(),
        disjoint=probes.disjoint,
        probe_seconds=float(np.median(probes.X.durations_ms)) / 1000,
        simulated="dataset" in metadata and bool((metadata["dataset"] == "simulated").any()),
        shuffled_limit=_luck_limit(run.shuffles["shuffled"][0]) if "shuffled" in rows else np.nan,
        cautions=cautions(probes),
        left_out=probes.left_out + run.left_out,
        notes=notes,
        split_reason=probes.reason,
        model_scores={name: scored.scores for name, scored in run.scored.items()},
        own_models=tuple(identifiers.users),
        differences=pd.DataFrame.from_dict(differences, "index", float, _COLUMNS),
        folds=folds,
        copies=probes.copies,
        countermeasures=run.tried,
        curves=run.curves,
        early_late=run.early_late,
        detector=detector if isinstance(detector, str) else describe(detector),
        seed=int(random_state) if isinstance(random_state, Integral) else None,
        version=__version__,
    )


@dataclass
class _Run:
    """The stages of the work, and what they have found. The main model's scores come first."""

    probes: Probes
    identifiers: Identifiers
    audit: bool
    seed: int
    n_jobs: int | None
    progress: bool
    scored: dict[str, Scored] = field(default_factory=dict)
    shuffles: dict[str, tuple[NDArray[Any], pd.DataFrame]] = field(default_factory=dict)
    tried: tuple[str, ...] | None = None
    curves: dict[str, pd.DataFrame] | None = None
    early_late: dict[str, Any] | None = None
    left_out: list[str] = field(default_factory=list)

    def stages(self, curves: bool) -> dict[str, Any]:
        """List the work by title. Models go one by one, so one's features are in memory."""
        further = self.identifiers.further(self.probes)
        controls = [*further, "noise"] if further else []
        names = self.identifiers.compared + [n for n in controls if self.audit or n == "pretrained"]
        if further and "pretrained" not in names:
            self.left_out.append(_NEEDS_DEGREES.format("The pretrained model"))
        stages: dict[str, Any] = {f"the model {n!r}": partial(self._try_model, n) for n in names}
        if self.audit:
            stages["counter-measures against noise"] = self._counter_noise
        if self.audit and self.probes.is_one_sitting:
            stages["early against late"] = self._early_against_late
        if curves:
            stages["noise and rate"] = self._draw_curves
        return stages

    def _score(self, model: Model | str, gaze: Probes, folds: list[Fold] | None = None) -> Scored:
        model = self.identifiers.model(model, gaze) if isinstance(model, str) else model
        trained = train(model, gaze, folds or gaze.split(), self.n_jobs, progress=self.progress)
        return trained.score(gaze)

    @property
    def _control_folds(self) -> list[Fold]:
        """Enough folds for a control. Sessions differ too much for some to stand for all."""
        return self.probes.split(math.inf if self.probes.disjoint == "session" else _ENOUGH_PROBES)

    def _try_model(self, name: str) -> None:
        is_main = name == self.identifiers.main
        try:
            if name not in self.identifiers.compared:
                with silenced():
                    self.scored[name] = self._score(name, self.probes, self._control_folds)
                return
            model = self.identifiers.model(name, self.probes)
            self.scored[name] = self._score(model, self.probes)
            if n_missed := self.scored[name].scores.isna().all(axis=1).sum():
                self.left_out.append(
                    f"The model {name!r} finds too few saccades or steps in {n_missed:,} of "
                    f"{counted(len(self.probes.y), 'probe')}, which count as misses."
                )
            if self.audit and (is_main or name in self.identifiers.users):
                self.shuffles["shuffled" if is_main else f"shuffled:{name}"] = self._shuffled(model)
        except NotEnoughEvidenceError as error:
            self.left_out.append(str(error))
            if is_main and self.audit:  # Noise may hide the saccades.
                self._counter_noise()
            if not self.scored:
                raise

    @silenced()
    def _shuffled(self, model: Model) -> tuple[NDArray[Any], pd.DataFrame]:
        """Train and test on labels that are permuted in each fold, so each keeps its classes."""
        probes, rng, parts = self.probes, np.random.default_rng(self.seed), []
        if model.name == "saccades" and "saccades" not in self.identifiers.users:
            model = self.identifiers.model("shuffled", probes)
        for _ in range(min(_MOST_SHUFFLES, math.ceil(_FEWEST_SHUFFLED / len(probes.y)))):
            y = probes.y.copy()
            for _, test in probes.split():
                y[test] = rng.permutation(y[test])
            parts.append(self._score(model, probes.relabelled(y), probes.split(_ENOUGH_PROBES)))
        return np.concatenate([p.y for p in parts]), pd.concat([p.scores for p in parts])

    @silenced()
    def _counter_noise(self) -> None:
        """Resample and smooth the gaze, where the main model leaves room for that to help."""
        if self.tried is not None:
            return
        self.tried, name = (), self.identifiers.main
        main = self.scored.get(name)
        if main and main.rank1 >= _ROOM_BELOW:
            return
        for rate in _lower(_COUNTER_RATES, self.probes):
            self.tried += (f"resampling to {rate} Hz",)
            with suppress(ValueError):  # A model that fails at this rate is no way round the noise.
                if main is None or self._may_help(Resampler(rate), main):
                    slower = self.probes.altered(Resampler(rate))
                    self.scored[f"resampled:{rate}"] = self._score(name, slower)
        if smooth := smoothed(self.probes):
            # Smoothed gaze stands in for the main model only if all of its probes are scored.
            folds = self._control_folds if main else None
            for each in dict.fromkeys([name, *self.identifiers.further(smooth)]):
                with suppress(ValueError):
                    self.scored[f"smoothed:{each}"] = self._score(each, smooth, folds)
        if any(row.startswith("smoothed:") for row in self.scored):
            self.tried = ("smoothing", *self.tried)

    def _may_help(self, step: Resampler, main: Scored) -> bool:
        """Of many observers, try a counter-measure on a sample first."""
        sample, rows = self.probes.sample(_SAMPLE_OBSERVERS, self.seed)
        if rows.all():
            return True
        folds = sample.split(FEW_PROBES)
        tested = np.concatenate([test for _, test in folds])
        scores = main.scores.loc[rows, np.unique(sample.y)].iloc[tested]
        before = rank_k_accuracy(sample.y[tested], scores)
        if before >= _ROOM_BELOW:
            return False
        return self._score(self.identifiers.main, sample.altered(step), folds).rank1 > before

    @silenced()
    def _early_against_late(self) -> None:
        """Train on the start of the sitting, and test on its end.

        A split by stimulus interleaves training and test in time, so whatever changes slowly, such
        as the seat or the calibration, is on both sides.
        """
        try:
            if (found := first_and_last_third(self.probes)) is None:
                self.early_late = {}
                return
            thirds, fold, order = found
            scored = self._score(self.identifiers.main, thirds, [fold])
        except ValueError as error:  # A third of the data may be too little for the model.
            self.left_out.append(f"Early against late. {error}")
            return
        self.early_late = _row(scored) | {"n_observers": scored.scores.shape[1], "order": order}

    @silenced()
    def _draw_curves(self) -> None:
        sample, self.curves = self.probes.sample(_SAMPLE_OBSERVERS, self.seed)[0], {}
        n_probes = sum(len(test) for _, test in few_folds(sample))
        failed = {"rank1": 0.0, "n_probes": n_probes, "chance": 1 / len(np.unique(sample.y))}
        if sample.has_degrees:
            attempts = Attempts(sample, self.identifiers, self.n_jobs)
            levels = progress_bar(self.progress, (0, *_CURVE_NOISE_DEG), unit="level")
            rows = (failed | self._with_noise(attempts, sample, level) for level in levels)
            self.curves["noise_deg"] = pd.DataFrame(rows)
        else:
            self.left_out.append(_NEEDS_DEGREES.format("Accuracy against noise"))
        if _lower(_CURVE_RATES, self.probes):
            levels = (_usual_rate(sample), *_lower(_CURVE_RATES, sample))
            rates = progress_bar(self.progress, levels, unit="rate")
            rows = (failed | self._at_rate(sample, rate) for rate in rates)
            self.curves["sampling_rate"] = pd.DataFrame(rows)
        else:
            self.left_out.append("Accuracy against the sampling rate, which is too low or unknown.")

    def _with_noise(self, attempts: Attempts, sample: Probes, level: float) -> dict[str, Any]:
        """Give the best way of matching at this level of added noise."""
        noisy = sample.altered(Degrader(noise_deg=level, random_state=self.seed)) if level else None
        best: dict[str, Any] = {"noise_deg": level, "way": "", "rank1": 0}
        for about, scored in attempts.each(noisy):
            if scored.rank1 > best["rank1"]:
                best |= {"way": about["way"], **_row(scored)}
            if best["rank1"] == 1:
                break
        return best

    def _at_rate(self, sample: Probes, rate: float) -> dict[str, Any]:
        row = {"sampling_rate": rate}
        with suppress(NotEnoughEvidenceError):
            gaze = sample if rate == _usual_rate(sample) else sample.altered(Resampler(rate))
            row |= _row(self._score(self.identifiers.main, gaze, few_folds(sample)))
        return row


def _row(scored: Scored) -> dict[str, Any]:
    return scored.row() | {"d_prime": d_prime(scored.y, scored.scores)}


def _usual_rate(probes: Probes) -> float:
    return float(np.round(probes.X.metadata["sampling_rate"].dropna().median()))


def _lower(rates: tuple[int, ...], probes: Probes) -> list[int]:
    return [rate for rate in rates if 1.5 * rate < _usual_rate(probes)]


def _luck_limit(y: NDArray[Any]) -> float:
    """Give the rank-1 accuracy that shuffled labels pass about once in a thousand runs."""
    commonest = np.unique(y, return_counts=True)[1].max() / len(y)
    # Hits come together: two folds that agree by luck each score from the other, and in a
    # permutation of few labels one hit makes the next likelier.
    n_independent = max(1, int(len(y) * (1 - commonest) / 2))
    return float(binom.ppf(0.999, n_independent, commonest) / n_independent)


def _by_fold(probes: Probes, scores: pd.DataFrame) -> pd.DataFrame:
    """Give what each fold holds out, and the rank-1 accuracy on it."""
    rows = []
    for fold, held_out in enumerate(probes.X.metadata.groupby("fold")[probes.disjoint].unique()):
        y, table = probes.y[probes.folds == fold], scores[probes.folds == fold]
        names = listing(sorted(held_out, key=str), 3)
        rows.append((names, len(set(y)), len(y), rank_k_accuracy(y, table)))
    return pd.DataFrame(rows, columns=["held_out", "n_observers", "n_probes", "rank1"])
