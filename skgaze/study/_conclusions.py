"""Set each finding of the paper beside a study's figures."""

import pandas as pd

from . import _fit_verdicts as fit
from . import _recognition_verdicts as recognition
from ._run import Study
from ._verdicts import Conclusion

# By experiment: the claim, the table that it needs, and how it is judged.
_CLAIMS = {
    "r2": ("The adjusted R² is about 0.99", "r2", fit.r2),
    "r2_by_metric": ("Hyperbolic steps fit better", "r2", fit.r2_by_metric),
    "families": ("Steps follow a GPD", "families", fit.families),
    "detectors": ("The shape is positive", "shape_by_detector", fit.detectors),
    "location": ("The location is near zero", "location", fit.location),
    "clusters": ("Fits cluster by observer", "mixture", fit.clusters),
    "recognition": ("Recognition is very high", "recognition_by_observer", recognition.level),
    "k": ("10 or 20 density samples are best", "recognition_by_observer", recognition.by_k),
    "metric": ("Euclidean steps identify better", "recognition_by_observer", recognition.by_metric),
    "m": ("20 or 50 training trials suffice", "recognition_by_observer", recognition.by_m),
    "n_stimuli": ("More stimuli help greatly", "recognition_by_observer", recognition.by_stimuli),
}


def conclusions(study: Study) -> pd.DataFrame:
    """Say for each experiment what the paper found, what the data shows, and whether they agree.

    The sentences and verdicts are computed from the study's tables. Two settings are compared by
    the 95% interval of the observers' differences. Recognition is judged by rank-1 accuracy on
    disjoint stimuli, since the paper's own rate is high even for SVMs that never say yes.

    Parameters
    ----------
    study : Study
        The result of `run_study`. A claim whose table it lacks gets no row.

    Returns
    -------
    DataFrame
        Indexed by ``experiment``: the ``claim`` in short, the sentences ``paper`` and ``here``,
        the ``verdict`` (``"agrees"``, ``"agrees in part"``, ``"disagrees"`` or ``"undecided"``)
        and its ``reason``.

    Examples
    --------
    >>> import skgaze as sg
    >>> from skgaze.study import Plan, conclusions, run_study
    >>> recordings = sg.datasets.simulate_observers(3, 10, random_state=0)
    >>> study = run_study(recordings, metrics=["euclidean"], plan=Plan.quick(), random_state=0)
    >>> conclusions(study).loc["location", ["claim", "verdict"]].tolist()
    ['The location is near zero', 'agrees']
    """
    rows = {
        name: (claim, *judge(study.tables))
        for name, (claim, table, judge) in _CLAIMS.items()
        if table in study.tables
    }
    found = pd.DataFrame.from_dict(rows, orient="index", columns=["claim", *Conclusion._fields])
    return found.rename_axis("experiment")
