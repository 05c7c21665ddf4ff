"""The chains that classify each saccade, or each fixation's noise, and pool the evidence."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from ..events import FixationRemover
from ..features import FixationNoise, SaccadeFeatures
from ._discriminant import KernelDiscriminant
from ._pooling import PooledClassifier


def make_saccade_pipeline(*, detector: Any = "adaptive", memory: Any = None) -> Pipeline:
    """Build the most accurate identifier here, as a plain pipeline.

    It describes each saccade and the wobble after it, classifies the saccades one by one with a
    kernel discriminant, and pools the evidence by trial. It trains on any trials, even one per
    observer, and gives the same result each time.

    Parameters
    ----------
    detector : str or callable, default="adaptive"
        The detector for `FixationRemover`.
    memory : str or joblib.Memory, optional
        The pipeline's cache.

    Returns
    -------
    Pipeline
        With the steps ``fixations``, ``saccades`` and ``pool``. The classifier inside the last
        has the steps ``scale`` and ``discriminant``, so one of its parameters is
        ``pool__estimator__discriminant__shrinkage``.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=3, n_stimuli=8, random_state=0)
    >>> X, y = sg.make_trials(recordings, n_stimuli=None, n_blocks=2)
    >>> model = sg.make_saccade_pipeline().fit(X[X.blocks == 0], y[X.blocks == 0])
    >>> model.predict(X[X.blocks == 1]).tolist()
    ['sim0', 'sim1', 'sim2']
    """
    # An eye's habits depend on a saccade's direction and size, so the kernel should compare
    # saccades that are alike in those.
    scale = ColumnTransformer(
        [
            ("direction", "passthrough", make_column_selector("^direction_")),
            ("size", _tail_taming_scaler(), make_column_selector("^log_|^peak_")),
        ],
        remainder=_tail_taming_scaler(),
        transformer_weights={"direction": 4.0, "size": 1.5},
    )
    classifier = Pipeline([("scale", scale), ("discriminant", KernelDiscriminant())])
    steps = [
        ("fixations", FixationRemover(detector=detector)),
        ("saccades", SaccadeFeatures()),
        ("pool", PooledClassifier(classifier)),
    ]
    return Pipeline(steps, memory=memory)


def make_noise_pipeline(*, detector: Any = "adaptive", memory: Any = None) -> Pipeline:
    """Build an identifier that sees fixation noise alone, to audit another's accuracy.

    Noise mostly reflects the set-up. The nearer this pipeline comes to another, the less that
    one's accuracy shows about the persons.

    Parameters
    ----------
    detector : str or callable, default="adaptive"
        The detector for `FixationRemover`, whose saccades are left out.
    memory : str or joblib.Memory, optional
        The pipeline's cache.

    Returns
    -------
    Pipeline
        With the steps ``fixations``, ``noise`` and ``pool``.

    Examples
    --------
    >>> import skgaze as sg
    >>> recordings = sg.datasets.simulate_observers(n_observers=3, n_stimuli=4, random_state=0)
    >>> model = sg.make_noise_pipeline().fit(recordings, recordings.metadata["observer"])
    >>> model.decision_function(recordings).shape
    (12, 3)
    """
    discriminant = KernelDiscriminant(n_components=300)
    classifier = Pipeline([("scale", _tail_taming_scaler()), ("discriminant", discriminant)])
    steps = [
        ("fixations", FixationRemover(detector=detector)),
        ("noise", FixationNoise()),
        ("pool", PooledClassifier(classifier)),
    ]
    return Pipeline(steps, memory=memory)


def _tail_taming_scaler() -> Pipeline:
    """Standardise in any unit, logarithmically far from the median, where artefacts lie."""
    return make_pipeline(
        RobustScaler(quantile_range=(37.5, 62.5)),
        FunctionTransformer(np.arcsinh, feature_names_out=_same_names),
        StandardScaler(),
    )


def _same_names(transformer: Any, names: Any) -> Any:
    """Stand in for "one-to-one", on which scikit-learn's HTML view fails before fitting."""
    return [] if names is None else names
