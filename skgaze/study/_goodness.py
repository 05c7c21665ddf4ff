"""Tables of how well, and how precisely, the distribution fits."""

import pandas as pd

from ._plan import TABLE_SIZES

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
