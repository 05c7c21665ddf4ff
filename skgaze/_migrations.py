"""Bring what earlier releases stored up to date. It runs at load, and nothing else imports it.

A gallery keeps its embedders, people and calibration, and takes today's scorer.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np
from scipy.special import ndtri

from .evaluation import UnseenPeople
from .gallery import (
    Addition,
    Calibration,
    Cohort,
    Embedded,
    Embedder,
    Findings,
    GalleryState,
    PrecomputedEmbedder,
    Probes,
    SiteScorer,
    TailCalibrator,
    Training,
    TransformerEmbedder,
)
from .gallery._calibrator import RATES
from .gallery._embedders import PRECOMPUTED, SACCADES, is_shipped_network
from .gallery._file import embedder_together, runs
from .gallery._gallery import LOWEST_RATE
from .gallery._setups import with_signatures
from .gallery._sites import USUAL_SACCADES
from .inspection import fingerprint_of_checksums
from .models import PooledClassifier
from .models._storage import Arrays, steps_together, working_steps
from .preprocessing import ASSUMED_RATE
from .preprocessing._resampling import _resample_off_rate
from .privacy._deidentify import draw_all
from .privacy._outlines import BLURS, Blur, Outline
from .steps import Fits
from .steps._hellinger import point_names

State = dict[str, Any]


# The modules that released pickles can name, by package.
_RELEASED_MODULES = {
    "benchmarking": "_result _run",
    "containers": "_arrow _membership _plans _recording _recordings _screen _stored _trials",
    "datasets": "_gazecom _mit1003 _simulate",
    "detection": "_adaptive _ivt _judd _labels _plugin _remover",
    "diagnostics": "_copies _identify _inspect _result",
    "distributions": (
        "_comparison _estimates _family _family_fitter _fits _fitter _hellinger _intervals "
        "_lookup _plugin _sampler"
    ),
    "enrolment": (
        "_additions _calibrator _embedders _gallery _judge _live _matching _parts _probes "
        "_released _roster _scorer _state _stream _thresholds _views"
    ),
    "evaluation": (
        "_costs _durations _importance _intervals _measures _open_set _quality _reliability "
        "_scores _unseen"
    ),
    "events": "_adaptive _ivt _judd _labels _main_sequence _plugin _remover _table",
    "features": "_filter _noise _quantiles _saccades _sampler _selector _summary",
    "identification": "_result _run",
    "inspection": "_inspect",
    "lengths": "_amplitudes _metrics _steps",
    "model_selection": "_draw _limit _split _velocity _windows",
    "models": "_discriminant _gallery _gpd _pooling _saccade _scaling",
    "network": "_estimator _layers",
    "plugins": "_registry _user",
    "preprocessing": "_degrader _resampler",
    "privacy": "_assess _deidentifier _protection _scanpath _strengths",
    "readers": "_options _pymovements _read _samples _source",
    "readers.formats": "mne pymovements",
    "readers.tables": "_reader",
    "resampling": "_resampler",
    "saccades": "_features _noise _summary",
    "sampling": "_draw _limit _split _windows",
    "study": "_conclusions _examples _fits _goodness _mixture _plan _recognition _run",
}
# Where today's classes and functions are looked for, by their names.
_PACKAGES = (
    "skgaze",
    "skgaze.containers",
    "skgaze.store",
    "skgaze.plugins",
    "skgaze.preprocessing",
    "skgaze.events",
    "skgaze.steps",
    "skgaze.models",
    "skgaze.models.network",
    "skgaze.gallery",
    "skgaze.evaluation",
    "skgaze.study",
    "skgaze.readers",
    "skgaze.datasets",
)
_SWITCHES = {"use_timestamps", "wide_angles", "discount_pursuit", "wrap_azimuth", "legacy"}

# The defaults of 0.2, which were fitted to its scorer. A user's own values are kept.
_FITTED_IN_0_2: State = {
    "tail": [0, 1.03, 100],
    "crossing": [0.09, 0.54],
    "slope": [0.59, 0.55],
    "lift": 1.15,
}
_FIRST_EMBEDDER = "skgaze 0.1 embedder"
_OLD_FEATURES = 5  # The first of a set-up, which 0.2 measured too.


def was_released(module: str) -> bool:
    """Tell whether an old pickle can name this module, or one inside it."""
    path = module.removeprefix("skgaze.")
    package, _, name = path.rpartition(".")
    return path in _RELEASED_MODULES or name in _RELEASED_MODULES.get(package, "").split()


def find(module: str, name: str) -> Any:
    """Give what stands today for a name in a released module."""
    if retired := _RETIRED.get(f"{module}.{name}", _RETIRED.get(name)):
        return retired
    if module.removeprefix("skgaze.") not in _RELEASED_MODULES and not name.startswith("__"):
        for package in map(import_module, _PACKAGES):
            if hasattr(package, name):
                return getattr(package, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def migrated(instance: Any, state: State) -> State:
    """Give today's state for one that an earlier release pickled."""
    for kind in type(instance).__mro__:
        if kind.__module__.partition(".")[0] == "skgaze" and kind.__name__ in _UPGRADES:
            state = _UPGRADES[kind.__name__](state)
    parameters = signature(type(instance)).parameters
    defaults = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
    dropped = (_SWITCHES | {"_version"}) - parameters.keys()
    return defaults | {name: value for name, value in state.items() if name not in dropped}


def _pooled_classifier(state: State) -> State:
    if "class_counts_" not in state:  # It is not fitted.
        return state
    counts = state["class_counts_"]
    return {"usual_log_amplitude_": None, "_shares": counts / max(counts.sum(), 1)} | state


def _resample_chosen(change: Any, recordings: Any, off_rate: Any) -> Any:
    """Do the resampling that a pickled store had put off."""
    return _resample_off_rate(change.keywords["rate"], recordings, off_rate)


def _sampler(state: State) -> State:
    if "grid_" not in state:
        return state
    family, grid = state.pop("_family", "gpd"), state["grid_"]
    # The steps after it may have been fitted to the numbered columns of the first release.
    numbered = [f"hellingersampler{place}" for place in range(len(grid))]
    names = point_names(grid) if state.pop("_names_by_length", False) else numbered
    return state | {"_no_rows": Fits([], family), "_point_names": [names]}


def _selector(state: State) -> State:
    if "variances_" not in state:
        return state
    return state | {"selected_": np.argsort(-state["variances_"], kind="stable")[: state["k"]]}


def _protection(state: dict[str, Any]) -> dict[str, Any]:
    """Leave empty the measures that were not taken then."""
    return state | {"figures": state["figures"].assign(dwell_moved=np.nan, off_area=np.nan)}


class Scanpath:
    """An outline on the raw clock, with its losses as samples."""

    def outline(self: Any, recording: Any) -> Outline:
        """Give today's outline, with one tick of a regular clock for each sample."""
        time, rate = recording.time, np.nan_to_num(recording.sampling_rate, nan=ASSUMED_RATE)
        ticks = np.arange(len(time) + 1) * (1000 / rate)
        clock = ticks[:-1] if np.isnan(time).any() else time
        leaves, times = (ticks[np.searchsorted(clock, at)] for at in (self.leaves, self.times))
        bounds = np.concatenate([[0], leaves, ticks[-1:]])
        losses = ticks[np.concatenate([self.blinks, self.dropouts])]
        return Outline(bounds, self.rests, times, self.places, losses)


def _synthesize_all(blur: Blur, seed: int, chunk: Any, paths: Any) -> Any:
    strength = next(name for name in BLURS if BLURS[name].jitter_deg == blur.jitter_deg)
    outlines = np.array([p.outline(r) for p, r in zip(paths, chunk, strict=True)], object)
    unmixed = np.zeros(len(chunk), bool)
    positions = draw_all(strength, seed, chunk, outlines, unmixed, chunk.sampling_rates).positions
    return chunk.replace(positions=positions, kept=None, label_codes=None)


class _Object:
    """Holds the attributes of a class that is gone."""

    embedding: Any
    cohort_: Any


class _Fields(tuple[Any, ...]):
    """Holds the fields of a named tuple that is gone."""

    def __new__(cls, *fields: Any) -> Any:
        return super().__new__(cls, fields)


def _first_embedder(fitted: Any, unfitted: Any = None, *, weighed: bool = True) -> Embedder:
    """Wrap an embedding of 0.1, which counted saccades where it had a `PooledClassifier`."""
    if isinstance(fitted, str):
        return PrecomputedEmbedder()
    steps = working_steps(fitted)
    pools = [step for step in steps if isinstance(step, PooledClassifier)]
    variances = pools[-1].coordinate_variances() if weighed and steps[-1:] == pools != [] else None
    embedder = TransformerEmbedder.of_fitted(
        fitted if unfitted is None else unfitted, fitted, SACCADES if pools else None, variances
    )
    embedder.takes_gaze = not hasattr(fitted, "n_features_in_")
    return embedder


def _first_cohort(size: int, mean: Any, axes: Any, _: float, usual_square: float) -> Cohort:
    """Convert the moments of 0.1, whose axes gave the scatter and not the covariance."""
    weight = size + 3
    floor = 3 * max(usual_square, 1 / len(mean)) / weight
    return Cohort(mean * size / weight, np.reshape(axes, (-1, len(mean))) / weight**0.5, floor)


def _first_addition(vector: Any, evidence: float, checksums: Any) -> Addition:
    view = Embedded(np.asarray(vector, float)[None], np.array([evidence], float))
    return Addition(Probes.without_setups([view]), (), fingerprint_of_checksums(checksums))


def _first_calibration(vectors: Any, people: Any) -> Calibration:
    view = Embedded(np.asarray(vectors, float), np.full(len(vectors), np.nan))
    return Calibration(Probes.without_setups([view]), np.array(people))


def _first_calibrator(tails: Any) -> TailCalibrator:
    """Replace a calibration of which only a summary on the old scale is left by a fitted one."""
    return TailCalibrator(lowest_rate=LOWEST_RATE if tails else None)


def _calibrator(state: State) -> State:
    stale = [name for name, old in _FITTED_IN_0_2.items() if np.array_equal(state[name], old)]
    return {name: value for name, value in state.items() if name not in stale}


def _scorer(state: State) -> State:
    """Keep what a scorer of 0.2 learned. Its constants belong to formulas that are gone."""
    # Only the pretrained model set a share, and it no longer vouches for its training set-up.
    home = state.get("home_", np.zeros((0, _OLD_FEATURES)))[: 0 if state["own_share"] else None]
    cohorts = [cohort and Cohort(*cohort) for cohort in state.get("cohorts_", ())]
    if len(home := with_signatures(home[~np.isnan(home[:, 0])], None)):
        home = np.array([np.median(home, axis=0), SiteScorer()._units.scales])  # It kept no spread.
    return {"cohorts_": cohorts, "home_": home} if cohorts else {}


def _completed(state: GalleryState, cohorts: list[Any], home: Any = None) -> GalleryState:
    """Fit today's scorer around the old cohorts, and give the set-ups their signatures."""
    embedders, calibration = state.embedders, state.calibration
    scorer = SiteScorer().fit(embedders, None)
    scorer.cohorts_, scorer.home_ = cohorts, scorer.home_ if home is None else home
    networks = [place for place, embedder in enumerate(embedders) if is_shipped_network(embedder)]

    def signed(probes: Probes) -> Probes:
        features = np.where(probes.seconds[:, None] > 0, probes.setups[:, :_OLD_FEATURES], np.nan)
        network = probes.views[networks[0]] if networks else None
        return probes._replace(setups=with_signatures(features, network))

    if calibration is not None:
        probes, (vectors, evidence) = signed(calibration.probes), calibration.probes.views[0]
        # Those that 0.1 stored have no evidence, and are weighed already.
        weighed, evidence = np.isnan(evidence)[:, None], np.nan_to_num(evidence, nan=USUAL_SACCADES)
        if (weights := embedders[0]._coordinate_weights(evidence)) is not None:
            vectors = vectors / np.where(weighed & (weights > 0), weights, 1)
        views = (Embedded(vectors, evidence), *probes.views[1:])
        calibration = Calibration(probes._replace(views=views), calibration.people)
    people = {
        name: tuple(replace(addition, whole=signed(addition.whole)) for addition in person)
        for name, person in state.people.items()
    }
    state = replace(state, scorer=scorer, calibration=calibration).with_people(people)
    return replace(state, training=state.training.joined_by(state.cohort, []))


def _gallery(old: State) -> State:
    if "scorer" in old:
        state = old.get("_state") and _state_of_0_2(old["_state"], old["adapt_from"])
        stale = [part for part in ("scorer", "calibrator") if isinstance(old[part], _Object)]
        new = old | dict.fromkeys(stale)
    else:
        state = _state_of_0_1(old) if "cohort_" in old else None
        kept = ("embedding", "false_accept_rate", "adapt_from", "min_saccades")
        # The first release had neither of these two.
        new = {"adapt_from": None, "min_saccades": 1} | {k: old[k] for k in kept if k in old}
    if isinstance(new["embedding"], str) and new["embedding"] == "passthrough":
        new["embedding"] = PRECOMPUTED
    return new | ({"_state": state} if state else {})


def _state_of_0_1(old: State) -> GalleryState:
    embedder = _first_embedder(old["embedding_"])
    evidence, checksums = old.get("evidence_", {}), old.get("_sources", {})
    cohort: Cohort | None
    if moments := old.get("_cohort"):
        cohort = _first_cohort(*moments[:5])
    else:
        vectors = np.array(list(old["cohort_"].values()))
        trained = Embedded(vectors, np.full(len(vectors), USUAL_SACCADES))
        (cohort,) = SiteScorer().fit([embedder], Probes.without_setups([trained])).cohorts_
    salt = moments[1].tobytes() if moments else b""
    state = GalleryState(
        (embedder,),
        SiteScorer(),
        _first_calibrator(old.get("_tails")),
        {
            name: (_first_addition(vector, evidence.get(name, math.nan), checksums.get(name, ())),)
            for name, vector in old["templates_"].items()
        },
        old["cohort_"],
        old["calibration_"] and _first_calibration(*old["calibration_"]),
        training=Training(salt, frozenset(old.get("_trained_on", ()))),
    )
    return _completed(state, [cohort])


def _findings(kept: State | None, embedders: Any, adapt_from: int | None) -> tuple[Findings, ...]:
    """Convert what a calibration of 0.2 showed. Its counts tell how many people were enrolled."""
    if not kept:
        return ()
    found = Findings(**kept)
    if any(embedder.n_parts for embedder in embedders):
        return (found,)
    had_members = list(found.correction) != [1, 0]
    if found.n_pairs // found.n_people + had_members < (adapt_from or math.inf):
        return (found._replace(is_raw=True),)
    # With nobody enrolled the counts were the same, but the scores raw and perhaps far lower.
    return (found._replace(quantiles=np.maximum(found.quantiles, -ndtri(RATES)).tolist()),)


def _state_of_0_2(old: Any, adapt_from: int | None) -> GalleryState:
    scorer, calibrator = old.scorer, old.calibrator
    embedders = tuple(
        _first_embedder(embedder.embedding) if isinstance(embedder, _Object) else embedder
        for embedder in old.embedders
    )
    if isinstance(calibrator, _Object):
        calibrator = _first_calibrator(getattr(calibrator, "tails_", None))
    kept = vars(calibrator).pop("kept_", None)
    people = {
        name: tuple(
            Addition(a.whole, a.deviations, fingerprint_of_checksums(a.checksums), a.date, a.source)
            for a in person
        )
        for name, person in old.people.items()
    }
    remembered = _findings(kept, embedders, adapt_from), Training(old.salt, old.trained_on)
    state = GalleryState(
        embedders, scorer, calibrator, people, old.cohort, old.calibration, *remembered
    )
    if isinstance(scorer, _Object):
        return _completed(state, [_first_cohort(*scorer.cohort_[:5])])
    return _completed(state, scorer.cohorts_, scorer.home_)


def gallery_from_file(header: dict[str, Any], arrays: Arrays) -> tuple[State, GalleryState]:
    """Give the parameters and the state of a gallery file of format 1 or 2."""
    arrays = {name: array.astype(float) for name, array in arrays.items()}
    state = {1: _state_of_format_1, 2: _state_of_format_2}[header["version"]](header, arrays)
    trained = arrays["training_templates"]
    cohort = dict(zip(header["training_people"], trained, strict=True))
    state = replace(state, cohort=cohort, training=state.training.joined_by(cohort, []))
    parameters = header["parameters"] | {"scorer": None, "calibrator": None}
    if header["version"] == 1:
        parameters["embedding"] = None if header["default_embedding"] else {}
    elif header["calibrator"]["kind"] == "tail" and header["parameters"]["calibrator"] == {}:
        parameters["calibrator"] = {}
    if parameters["embedding"] == "passthrough" or (
        header["version"] == 1 and not header["embedding"]
    ):
        parameters["embedding"] = PRECOMPUTED
    return parameters, state


def _stored_embedder(settings: dict[str, Any], arrays: Arrays) -> Embedder:
    if not settings["steps"]:
        return PrecomputedEmbedder()
    unfitted, fitted = steps_together(settings["steps"], arrays)
    return _first_embedder(fitted, unfitted, weighed=settings.get("weighed", True))


def _stored_cohort(moments: dict[str, Any], mean: Any, axes: Any) -> Cohort:
    return _first_cohort(moments["size"], mean, axes, 0, moments["usual_square"])


def _state_of_format_1(header: dict[str, Any], arrays: Arrays) -> GalleryState:
    cohort = _stored_cohort(header["cohort"], arrays["cohort_mean"], arrays["cohort_axes"])
    probed, width = header["calibration_people"], len(cohort.mean)
    templates = arrays["templates"].reshape(len(header["people"]), width)
    state = GalleryState(
        (_stored_embedder({"steps": header["embedding"]}, arrays),),
        SiteScorer(),
        _first_calibrator(header["tails"]),
        {
            p["name"]: (_first_addition(vector, p["evidence"] or math.nan, p["sources"]),)
            for p, vector in zip(header["people"], templates, strict=True)
        },
    )
    if probed is not None:
        probes = arrays["calibration_probes"].reshape(len(probed), width)
        state.calibration = _first_calibration(probes, probed)
    return _completed(state, [cohort])


def _state_of_format_2(header: dict[str, Any], arrays: Arrays) -> GalleryState:
    def folder(name: str) -> Arrays:
        inside = (key for key in arrays if key.startswith(f"{name}/"))
        return {key.removeprefix(f"{name}/"): arrays[key] for key in inside}

    embedders = tuple(
        _stored_embedder(described["settings"], folder(f"embedder{place}"))
        if described["kind"] == _FIRST_EMBEDDER
        else embedder_together(described, f"embedder{place}", arrays)
        for place, described in enumerate(header["embedders"])
    )
    state, settings = (
        GalleryState(embedders, SiteScorer(), TailCalibrator()),
        header["calibrator"]["settings"],
    )
    if "tails" in settings:
        state.calibrator = _first_calibrator(settings["tails"])
    else:
        kept = settings.pop("kept_", None)
        state.calibrator = TailCalibrator(**_calibrator(settings))
        state.findings = _findings(kept, embedders, header["parameters"]["adapt_from"])
    state.people = _people_of_format_2(header["people"], folder("templates"), len(embedders))
    if probed := header["calibration_people"]:
        probes = _probes_of_format_2(folder("calibration"), len(embedders), len(probed))
        state.calibration = Calibration(probes, np.array(probed))
    settings, learned = header["scorer"]["settings"], folder("scorer")
    if "cohorts_" not in settings:
        return _completed(state, [_stored_cohort(settings, learned["mean"], learned["axes"])])
    cohorts = [
        floor and (learned[f"mean{place}"], learned[f"axes{place}"], floor)
        for place, floor in enumerate(settings["cohorts_"])
    ]
    scorer = _scorer(settings | {"cohorts_": cohorts, "home_": learned["home_"]})
    return _completed(state, scorer["cohorts_"], scorer["home_"])


def _people_of_format_2(people: list[Any], arrays: Arrays, n_views: int) -> dict[Any, Any]:
    if not (described := [addition for person in people for addition in person["additions"]]):
        return {}
    wholes = _probes_of_format_2(arrays, n_views, len(described))
    sizes = [rows * width for one in described for rows, width in one["deviations"]]
    deviations = iter(runs(arrays["deviations"].astype(np.float32), sizes))
    additions = (
        Addition(
            wholes.take([row]),
            tuple(next(deviations).reshape(shape) for shape in one["deviations"]),
            fingerprint_of_checksums(one["checksums"]),
            one["date"],
            one["source"],
        )
        for row, one in enumerate(described)
    )
    return {p["name"]: tuple(next(additions) for _ in p["additions"]) for p in people}


def _probes_of_format_2(arrays: Arrays, n_views: int, count: int) -> Probes:
    views = []
    for place in range(n_views):
        evidence = arrays[f"evidence{place}"].reshape(count)
        vectors = arrays[f"vectors{place}"].reshape(count, -1)
        views.append(Embedded(vectors, np.where(evidence < 0, np.nan, evidence)))
    setups = arrays["setups"].reshape(count, _OLD_FEATURES)
    return Probes(tuple(views), setups, arrays["seconds"].reshape(count))


# What stands in for a name that is gone. A key may begin with the name's module.
_RETIRED: dict[str, Any] = {
    "_resample_chosen": _resample_chosen,
    "_synthesize_all": _synthesize_all,
    "skgaze.evaluation._unseen._score": UnseenPeople._score,
    "Scanpath": Scanpath,
    "Strength": Blur,
    **dict.fromkeys(["Cohort", "Tails", "ImpostorTail"], _Fields),
    **dict.fromkeys(["_Cache", "State", "Addition"], _Object),
    **dict.fromkeys(["ReleasedEmbedder", "ReleasedScorer", "ReleasedCalibrator"], _Object),
}
# From a class's old state to today's.
_UPGRADES: dict[str, Callable[[State], State]] = {
    "HellingerSampler": _sampler,
    "VarianceSelector": _selector,
    "PooledClassifier": _pooled_classifier,
    "Protection": _protection,
    "Gallery": _gallery,
    "SiteScorer": _scorer,
    "TailCalibrator": _calibrator,
}
