"""What the fits show: how well and how precisely they fit, and whether they cluster by observer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, confusion_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from .._progress import progress_bar
from .._random import Seed, generator
from ._fits import MIXTURE_SIZES, TABLE_SIZES, Work, fitted_rows, scaled

ALL = "(all)"

# Tables 1 and 2 of Lenz's paper, in units of 0.0001: Euclidean, then hyperbolic, by TABLE_SIZES.
_PUBLISHED_R2 = {
    ALL: (9912, 9912, 9910, 9906, 9958, 9960, 9961, 9962),
    "CNG": (9920, 9921, 9919, 9915, 9953, 9955, 9956, 9957),
    "ajs": (9917, 9917, 9916, 9913, 9956, 9959, 9960, 9960),
    "emb": (9909, 9909, 9907, 9905, 9965, 9967, 9967, 9968),
    "ems": (9951, 9958, 9962, 9964, 9961, 9964, 9966, 9966),
    "ff": (9922, 9918, 9913, 9907, 9931, 9932, 9932, 9932),
    "hp": (9862, 9859, 9854, 9847, 9959, 9963, 9965, 9966),
    "jcw": (9952, 9955, 9956, 9956, 9978, 9979, 9980, 9981),
    "jw": (9877, 9875, 9872, 9869, 9954, 9955, 9956, 9957),
    "kae": (9941, 9946, 9949, 9952, 9965, 9966, 9967, 9968),
    "krl": (9853, 9849, 9844, 9837, 9943, 9945, 9946, 9946),
    "po": (9963, 9965, 9965, 9964, 9970, 9971, 9971, 9971),
    "tmj": (9942, 9944, 9946, 9945, 9979, 9981, 9982, 9983),
    "tu": (9919, 9916, 9911, 9904, 9974, 9977, 9978, 9978),
    "ya": (9898, 9899, 9899, 9896, 9953, 9955, 9956, 9957),
    "zb": (9851, 9844, 9835, 9824, 9934, 9936, 9938, 9938),
}
_SETTING = ["metric", "unit", "n_stimuli"]
_MOST_POINTS_PER_COMPONENT = 500  # These fix a mean to a twentieth of a standard deviation.
_N_STARTS = 3


def summary_tables(fits: pd.DataFrame, work: Work) -> dict[str, pd.DataFrame]:
    """Summarise the fits of the paper's draw, at the sizes of its tables and of its mixtures."""
    n_available = int(fits["n_available"].iloc[0])

    def shared(paper_sizes: Sequence[int]) -> pd.DataFrame:
        wanted = fits["n_stimuli"].isin(scaled(paper_sizes, n_available))
        return fits[wanted & (fits["draw"] == "shared")]

    rows = shared(TABLE_SIZES)
    tables = {
        "r2": r2_table(rows),
        "standard_errors": standard_error_table(rows),
        "location": location_table(rows),
    }
    if fits["dataset"].iloc[0] == "MIT1003":
        tables["published_r2"] = compare_with_paper(tables["r2"])
    return tables | _mixtures(shared(MIXTURE_SIZES).dropna(subset="shape"), work)


def _mixtures(fits: pd.DataFrame, work: Work) -> dict[str, pd.DataFrame]:
    keys = ["metric", "n_stimuli"]
    groups = progress_bar(work.progress, fits.groupby(keys, observed=True), desc="Mixtures")
    mixtures = {
        key: fit_mixture(rows, random_state=work.seed)
        for key, rows in groups
        if rows["observer"].nunique() > 1
    }
    if not mixtures:
        raise ValueError(
            "Only the largest trials have enough steps to be fitted, which is too little for the "
            "study. Use longer recordings, more stimuli, or a detector that keeps more samples."
        )
    agreement = pd.DataFrame({key: m.agreement for key, m in mixtures.items()}).T.infer_objects()
    components = pd.concat({key: m.components for key, m in mixtures.items()}, names=keys)
    return {
        "mixture": agreement.rename_axis(keys).reset_index(),
        "mixture_components": components.reset_index(keys).reset_index(drop=True),
    }


def r2_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Average the adjusted R² by observer and trial size: the paper's Tables 1 and 2.

    Parameters
    ----------
    fits : DataFrame
        Rows of `fit_random_trials`, usually those of the shared draw.

    Returns
    -------
    DataFrame
        ``metric``, ``observer``, and one column for each number of stimuli. Each metric begins
        with the mean over its observers, named ``"(all)"``.
    """
    means = fits.groupby(["metric", "observer", "n_stimuli"], observed=True)["r2"].mean().unstack()
    overall = means.groupby("metric", observed=True).mean().reset_index().assign(observer=ALL)
    table = pd.concat([overall, means.reset_index().astype({"observer": str})])
    table = table.sort_values("metric", kind="stable", ignore_index=True)
    return table[["metric", "observer", *means]].rename_axis(columns=None)


def compare_with_paper(r2: pd.DataFrame) -> pd.DataFrame:
    """Set the R² that the paper published for MIT1003 beside ours.

    Parameters
    ----------
    r2 : DataFrame
        The result of `r2_table` on MIT1003.

    Returns
    -------
    DataFrame
        ``metric``, ``observer``, ``n_stimuli``, ``r2``, ``published`` and their ``difference``,
        for the settings that both have.
    """
    keys = ["metric", "observer", "n_stimuli"]
    settings = [(metric, size) for metric in ("euclidean", "hyperbolic") for size in TABLE_SIZES]
    published = [
        (metric, observer, size, value / 10_000)
        for observer, values in _PUBLISHED_R2.items()
        for (metric, size), value in zip(settings, values, strict=True)
    ]
    ours = r2.melt(keys[:2], var_name="n_stimuli", value_name="r2").astype({"n_stimuli": int})
    both = ours.merge(pd.DataFrame(published, columns=[*keys, "published"]), on=keys)
    return both.assign(difference=both["r2"] - both["published"])


def standard_error_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Compare the standard errors of single fits with the spread between an observer's trials.

    Parameters
    ----------
    fits : DataFrame
        Rows of `fit_random_trials`.

    Returns
    -------
    DataFrame
        By ``metric`` and ``n_stimuli``: the medians of ``n_steps``, ``shape``, ``scale`` and their
        standard errors (``_se``), and the median observer's standard deviations (``_sd``).
    """
    columns = ["n_steps", "shape", "shape_se", "scale", "scale_se"]
    table = fits.groupby(_SETTING, observed=True)[columns].median()
    spread = fits.groupby([*_SETTING, "observer"], observed=True)[["shape", "scale"]].std()
    spread = spread.groupby(_SETTING, observed=True).median()
    table.insert(3, "shape_sd", spread["shape"])
    return table.assign(scale_sd=spread["scale"]).reset_index()


def location_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Describe the location, the smallest step, which the paper finds near zero.

    Parameters
    ----------
    fits : DataFrame
        Rows of `fit_random_trials`.

    Returns
    -------
    DataFrame
        By ``metric`` and ``n_stimuli``: the location's ``median``, ``max`` and ``variance``, and
        its median ``share_of_scale``.
    """
    groups = fits.assign(share=fits["location"] / fits["scale"]).groupby(_SETTING, observed=True)
    table = groups["location"].agg(median="median", max="max", variance="var")
    return table.assign(share_of_scale=groups["share"].median()).reset_index()


class Mixture(NamedTuple):
    """The result of `fit_mixture`.

    Attributes
    ----------
    components : DataFrame
        One row per component: the ``observer`` that it is matched to, the share of that
        observer's fits ``matched`` by it, its ``weight``, its mean ``shape`` and ``scale``,
        ``shape_variance``, ``scale_variance`` and ``covariance``.
    agreement : Series
        ``n_observers``, the share of all fits ``matched``, that share with the names
        ``shuffled``, the ``adjusted_rand`` index of components against observers, and whether EM
        ``converged``.
    """

    components: pd.DataFrame
    agreement: pd.Series


def fit_mixture(fits: pd.DataFrame, *, random_state: Seed = None) -> Mixture:
    """Cluster the fits without their observers' names, and then match clusters to observers.

    The mixture is the best of three starts, on at most 500 random fits per component. Components
    and observers are paired one to one, so that the most fits fall in their observer's.

    Parameters
    ----------
    fits : DataFrame
        With ``observer``, ``shape`` and ``scale``, for one metric and trial size.
    random_state : int, RandomState or Generator, optional
        Seeds the starts.

    Returns
    -------
    Mixture
        The components, and their agreement with the observers.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgaze.study import fit_mixture
    >>> fits = pd.DataFrame({"observer": list("aabb"), "shape": [0.1, 0.2, 0.7, 0.8], "scale": 2})
    >>> fit_mixture(fits, random_state=0).agreement["matched"]
    1.0
    """
    fits, rng = fitted_rows(fits), generator(random_state)
    truth, observers = pd.factorize(fits["observer"].to_numpy(), sort=True)
    n, scaler = len(observers), StandardScaler()
    points = scaler.fit_transform(fits[["shape", "scale"]].to_numpy())
    model = GaussianMixture(n, n_init=_N_STARTS, max_iter=1000, random_state=rng.integers(2**31))
    with threadpool_limits(1):  # Threads would change the rounding.
        model.fit(rng.permutation(points)[: n * _MOST_POINTS_PER_COMPONENT])
        found = model.predict(points)
    counts = confusion_matrix(truth, found, labels=np.arange(n))
    people, paired = linear_sum_assignment(counts, maximize=True)
    # The best pairing finds some agreement in noise too, so chance is more than 1 / n.
    shuffled = confusion_matrix(rng.permutation(truth), found, labels=np.arange(n))
    by_luck = shuffled[linear_sum_assignment(shuffled, maximize=True)].sum()
    means = scaler.inverse_transform(model.means_[paired])
    covariances = model.covariances_[paired] * np.outer(scaler.scale_, scaler.scale_)
    components = {
        "observer": observers,
        "matched": counts[people, paired] / counts.sum(axis=1),
        "weight": model.weights_[paired],
        "shape": means[:, 0],
        "scale": means[:, 1],
        "shape_variance": covariances[:, 0, 0],
        "scale_variance": covariances[:, 1, 1],
        "covariance": covariances[:, 0, 1],
    }
    agreement = {
        "n_observers": n,
        "matched": float(counts[people, paired].sum() / len(truth)),
        "shuffled": float(by_luck / len(truth)),
        "adjusted_rand": adjusted_rand_score(truth, found),
        "converged": bool(model.converged_),
    }
    return Mixture(pd.DataFrame(components), pd.Series(agreement, dtype=object))
