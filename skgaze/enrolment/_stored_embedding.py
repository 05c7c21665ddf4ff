"""The fitted saccade pipeline as settings and arrays, without the people it was trained on."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics.pairwise import rbf_kernel

from ..containers import Screen
from ..events import AdaptiveDetector, FixationRemover, IVTDetector, JuddDetector, LabelDetector
from ..features import SaccadeFeatures
from ..models import (
    KernelDiscriminant,
    PooledClassifier,
    Scaling,
    make_saccade_pipeline,
    scaling_of,
    steps_of,
)
from ._embedding import PRECOMPUTED, is_precomputed, working_steps

_RIDGE = 1e-4  # Part of the format.
_DETECTORS = {
    "adaptive": AdaptiveDetector,
    "ivt": IVTDetector,
    "judd": JuddDetector,
    "labels": LabelDetector,
}


def cannot_store(reason: str) -> TypeError:
    """Make the error for a gallery that holds more than numbers and text."""
    return TypeError(
        f"This gallery {reason}, so it cannot be saved without pickle. Store it with "
        "joblib.dump(gallery, path), and open it with joblib.load."
    )


def take_apart(embedding: Any) -> tuple[dict[str, Any] | None, dict[str, NDArray[Any]]]:
    """Give the settings and the arrays that `transform` needs."""
    if is_precomputed(embedding):
        return None, {}
    steps = working_steps(embedding)
    if list(map(type, steps)) != [FixationRemover, SaccadeFeatures, PooledClassifier]:
        raise cannot_store("has a custom embedding")
    remover, features, pool = steps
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


def rebuild_embedding(
    settings: dict[str, Any] | None, arrays: dict[str, NDArray[Any]], width: int
) -> tuple[Any, Any]:
    """Give the embedding as a parameter, and as fitted. It can transform, but not classify."""
    if settings is None:
        return PRECOMPUTED, PRECOMPUTED
    detector = _DETECTORS[settings["detector"]](**settings["detector_parameters"])
    pipeline = make_saccade_pipeline(detector=detector)
    pipeline["saccades"].set_params(**settings["features"])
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
    scaler.scaling_, scaler.feature_names_in_ = scaling, names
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
