"""The saccade pipeline and the network as settings and arrays, which open without pickle."""

import math
from dataclasses import asdict
from inspect import signature
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from ..containers import Screen
from ..events import AdaptiveDetector, FixationRemover, IVTDetector, JuddDetector, LabelDetector
from ..preprocessing import Degrader, Resampler
from ._discriminant import KernelDiscriminant
from ._pipelines import Scaling, make_saccade_pipeline, scaling_of
from ._pooling import PooledClassifier, steps_of
from .features import SaccadeFeatures
from .network import VelocityNetwork

Arrays = dict[str, NDArray[Any]]

_RIDGE = 1e-4  # Part of the format.
_PREPROCESSING = {"degrader": Degrader, "resampler": Resampler}
_DETECTORS = {
    "adaptive": AdaptiveDetector,
    "ivt": IVTDetector,
    "judd": JuddDetector,
    "labels": LabelDetector,
}


def cannot_store(reason: str) -> TypeError:
    """Give the error for a gallery that holds something other than settings and numbers."""
    return TypeError(
        f"This gallery {reason}, so it cannot be saved without pickle. Store it with "
        "joblib.dump(gallery, path), and open it with joblib.load."
    )


def _constructed(kind: type[Any], parameters: dict[str, Any]) -> Any:
    """Make a step from those of its stored parameters that it still has."""
    return kind(
        **{name: parameters[name] for name in signature(kind).parameters & parameters.keys()}
    )


def steps_apart(transformer: Any) -> tuple[dict[str, Any], Arrays]:
    """Give the settings and the arrays that `transform` needs."""
    steps = working_steps(transformer)
    before = list(takewhile(lambda step: type(step) in _PREPROCESSING.values(), steps))
    steps, names = steps[len(before) :], {kind: name for name, kind in _PREPROCESSING.items()}
    settings = {"before": [[names[type(step)], step.get_params()] for step in before]}
    if list(map(type, steps)) == [VelocityNetwork]:
        return settings | {"network": True}, dict(steps[0].weights_)
    if list(map(type, steps)) != [FixationRemover, SaccadeFeatures, PooledClassifier]:
        raise cannot_store("has a custom embedding")
    further, arrays = _saccades_apart(*steps)
    return settings | further, arrays


def steps_together(settings: dict[str, Any], arrays: Arrays) -> tuple[Any, Any]:
    """Give the transformer as a parameter, and as fitted. It can transform, but not classify."""
    if settings.get("network"):
        unfitted = VelocityNetwork(
            {name: array.astype(np.float32) for name, array in arrays.items()}
        )
        fitted = clone(unfitted).fit(None)
    else:
        unfitted, fitted = _saccades_together(settings, arrays)
    before = [
        (f"{name}{number or ''}", _constructed(_PREPROCESSING[name], parameters))
        for number, (name, parameters) in enumerate(settings.get("before", ()))
    ]
    if not before:
        return unfitted, fitted
    unfitted, fitted = (
        Pipeline([*before, *getattr(rest, "steps", [("network", rest)])])
        for rest in (unfitted, fitted)
    )
    return clone(unfitted), fitted


def working_steps(transformer: Any) -> list[Any]:
    """List the steps that change anything, through frozen estimators and pipelines."""
    if isinstance(transformer, FrozenEstimator):
        return working_steps(transformer.estimator)
    if type(transformer) is Pipeline:
        return [inner for _, step in steps_of(transformer) for inner in working_steps(step)]
    identity = type(transformer) is FunctionTransformer and transformer.func is None
    return [] if identity else [transformer]


def _saccades_apart(
    remover: FixationRemover, features: SaccadeFeatures, pool: PooledClassifier
) -> tuple[dict[str, Any], Arrays]:
    inner = [step for _, step in steps_of(pool.estimator_)]
    scaler, discriminant = inner[0], inner[-1]
    usual = len(inner) == 2 and isinstance(scaler, ColumnTransformer)
    if not (usual and type(discriminant) is KernelDiscriminant and (scaling := scaling_of(scaler))):
        raise cannot_store("has a custom classifier in its embedding")
    detector = remover.detector_
    if not (kinds := [name for name, kind in _DETECTORS.items() if type(detector) is kind]):
        raise cannot_store("has a custom detector in its embedding")
    unit, screen, slowest, fastest = features._training_setup
    settings = {
        "detector": kinds[0],
        "detector_parameters": detector.get_params(),
        "features": features.get_params(),
        "unit": unit,
        "screen": screen and asdict(screen),
        "rates": [slowest, None if math.isinf(fastest) else fastest],
        "usual_log_amplitude": pool.usual_log_amplitude_,
        "discriminant": discriminant.get_params(),
        "gamma": discriminant.gamma_,
        "single_precision": discriminant.components_.dtype == np.float32,
    }
    arrays = {f"scaling_{name}": values for name, values in scaling._asdict().items()}
    arrays |= {
        "landmarks": discriminant.components_,
        "center": discriminant.center_,
        "whitening": _snapped(kernel_root(discriminant) @ discriminant.whitening_),
    }
    if hasattr(discriminant, "class_variances_"):
        arrays["variances"] = np.array(
            [discriminant.class_variances_, discriminant.group_variances_]
        )
    return settings, arrays


def _saccades_together(settings: dict[str, Any], arrays: Arrays) -> tuple[Pipeline, Pipeline]:
    detector = _constructed(_DETECTORS[settings["detector"]], settings["detector_parameters"])
    pipeline, width = make_saccade_pipeline(detector=detector), len(arrays["center"])
    pipeline.set_params(saccades=_constructed(SaccadeFeatures, settings["features"]))
    pipeline["pool"].estimator["discriminant"].set_params(**settings["discriminant"])
    usual = settings["usual_log_amplitude"]
    pipeline["pool"].set_params(balance=usual is not None)
    unfitted = clone(pipeline)

    remover, features, pool = (step for _, step in pipeline.steps)
    remover.fit(None)
    (slowest, fastest), screen = settings["rates"], settings["screen"]
    screen = screen and Screen(**screen)
    features._training_setup = settings["unit"], screen, slowest, fastest or math.inf
    names = features.get_feature_names_out()
    pool.row_names_, pool.estimator_ = tuple(names), clone(pool.estimator)
    pool.usual_log_amplitude_ = None if usual is None else float(usual)
    pool.classes_, pool.class_counts_ = np.zeros(0, object), np.zeros(0, int)

    scaler, discriminant = (step for _, step in pool.estimator_.steps)
    scaling = Scaling(*np.array([arrays[f"scaling_{name}"] for name in Scaling._fields]))
    scaling = scaling._replace(column=scaling.column.astype(int), tamed=scaling.tamed.astype(bool))
    scaler.scaling_, scaler.feature_names_in_, scaler.n_features_in_ = scaling, names, len(names)
    n_features = len(names[scaling.column])
    precision = np.float32 if settings["single_precision"] else float
    discriminant.components_ = arrays["landmarks"].reshape(width, n_features).astype(precision)
    discriminant.center_ = arrays["center"].reshape(width)
    if "variances" in arrays:
        variances = arrays["variances"].reshape(2, width)
        discriminant.class_variances_, discriminant.group_variances_ = variances
    discriminant.gamma_ = float(settings["gamma"])
    whitening = arrays["whitening"].reshape(width, width)
    discriminant.whitening_ = linalg.solve_triangular(kernel_root(discriminant), whitening)
    discriminant.n_features_in_, discriminant._n_features_out = n_features, width
    return unfitted, pipeline


def kernel_root(discriminant: KernelDiscriminant) -> NDArray[np.float64]:
    """Give the Cholesky factor of the landmarks' kernel, by which the whitening is stored.

    The whitening's own entries are large and cancel, so rounding them would ruin it.
    """
    kernel = rbf_kernel(discriminant.components_.astype(float), gamma=discriminant.gamma_)
    return linalg.cholesky(kernel + _RIDGE * np.eye(len(kernel)))


def _snapped(values: NDArray[np.float64]) -> NDArray[Any]:
    """Give back the 16-bit numbers that these were loaded from, if they were."""
    if np.abs(values).max() > np.finfo(np.float16).max:
        return values
    halves = values.astype(np.float16)
    return halves if np.allclose(halves, values, rtol=0, atol=1e-9) else values
