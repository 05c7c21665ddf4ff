"""Fit a distribution to each trial's steps, or to each group of them."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .._pickling import Versioned
from ..containers import Membership, TrialValues, as_trial_values, offsets_from, ranges
from ..plugins import Kind, PluginUser
from ._excesses import (
    MIN_STEPS,
    as_steps,
    check_options,
    fill_in_fits,
    warn_of_boundary,
    warn_of_failures,
)
from ._families import GPD, PARAMETERS, Family, as_family
from ._fits import Fits, labelled
from ._gpd import Steps, adjusted_r2, fit_all, standard_errors
from ._likelihood import Floats
from ._summaries import GroupSummarizer, OutsideWrapper

_FEWEST = 2  # Steps that a fit can be made of at all.
_ONLY_GPD = (
    "GPDFitter fits only the GPD, and takes its parameters by name. For another family use "
    "DistributionFitter(family=...); in a pipeline, set_params(gpd=DistributionFitter()) puts it "
    "in this step's place."
)
_ADVICE = (
    "Pool more stimuli per trial (n_stimuli=), check that the detector keeps samples, or leave "
    "such trials out: fit_table gives them NaN."
)


class _Fitter(OutsideWrapper, GroupSummarizer):
    """What the two fitters share."""

    location: float | None
    min_steps: int
    n_jobs: int | None

    def _family(self) -> Family:
        return GPD

    def _columns(self) -> list[str]:
        return list(self._family().parameters)

    def _labelled(self, table: Any) -> Any:
        family, groups = self._family(), list(getattr(self, "groups_", ()))
        if not isinstance(table, np.ndarray):
            return labelled(table, family, max(len(groups), 1))
        return Fits(table, family, groups) if groups or isinstance(self, PluginUser) else table

    def _of_trials(self, X: Any) -> Floats:
        is_plain = isinstance(X, list) and X and all(getattr(x, "ndim", 0) == 1 for x in X)
        fits = self._whole_fits(X if is_plain else as_steps(X), self.min_steps)
        if self._family() == GPD:
            warn_of_boundary(fits[:, 0])
        return fits

    def _whole_fits(self, steps: Steps, min_steps: int, in_groups: bool = False) -> Floats:
        """Fit whole trials, each of which must have a fit."""
        check_options(self.location, self.min_steps)
        family, options = self._family(), (self.location, min_steps, self.n_jobs)
        fits = np.full((len(steps), len(family.parameters)), np.nan)
        # The compiled fit takes a step within rounding of a fixed location as a tie with it.
        if family == GPD and (self.location is None or in_groups):
            fits[:] = fit_all(steps, *options)[:, : len(PARAMETERS)]
        if failures := fill_in_fits(fits, steps, family, *options):
            raise ValueError(f"{failures} {_ADVICE}")
        return fits

    def _of_group(self, steps: TrialValues, coarser: Floats | None) -> Floats:
        """Fit each group. Where one is short of steps, its coarser fit supplies the rest."""
        if coarser is None:
            return self._whole_fits(steps, _FEWEST, in_groups=True)
        family, location = self._family(), self.location
        counts, lowest = steps.sizes - 1, -np.inf
        if location is not None:
            above = offsets_from(steps.values > location)[steps.offsets]
            counts, lowest = steps.membership.total(np.diff(above)), location
        missing = np.where(counts > 0, self.min_steps - counts, 0).clip(0)
        steps = _filled_up(steps, missing, family, coarser, lowest)
        if family == GPD:
            fits = fit_all(steps, location, _FEWEST, self.n_jobs)[:, : len(PARAMETERS)]
        else:
            fits = np.full_like(coarser, np.nan)
            fill_in_fits(fits, steps, family, location, _FEWEST, self.n_jobs)
        return np.where(np.isnan(fits), coarser, fits)


class GPDFitter(Versioned, _Fitter):
    """Fit a generalized Pareto distribution to each trial by maximum likelihood.

    The location is the smallest step. It is subtracted, the zeros are dropped, and shape and
    scale are fitted to the rest, in the convention of ``scipy.stats.genpareto``. Below a shape
    of -1 the likelihood has no maximum, so the fit stops there, with a warning.

    Steps in groups get one fit for each group, in columns such as ``rise/left__shape``. A group
    that is short of steps is filled up with evenly spaced quantiles of the next coarser fit:
    ``rise/left`` leans on ``rise``, and that on the whole trial. A shape of -1 is usual within a
    phase, and gives no warning there.

    Parameters
    ----------
    location : float, optional
        Fix the location; a step below it is an error. By default it is the smallest step.
    min_steps : int, default=10
        A trial with fewer steps above its location is an error. A group is filled up to this.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Attributes
    ----------
    groups_ : dict
        The groups seen in ``fit``, by name.

    See Also
    --------
    fit_table : The same fits with their goodness of fit and standard errors.
    DistributionFitter : Other families of distributions.

    References
    ----------
    Reiner Lenz, "Saccadic Eye Movements and the Generalized Pareto Distribution",
    arXiv:1406.6201, 2014.

    Scott D. Grimshaw, "Computing Maximum Likelihood Estimates for the Generalized Pareto
    Distribution", Technometrics 35(2), 1993.

    Examples
    --------
    >>> from scipy.stats import genpareto
    >>> from skgaze import GPDFitter
    >>> steps = genpareto.rvs(0.3, loc=1, scale=2, size=50_000, random_state=0)
    >>> GPDFitter().fit_transform([steps]).round(1)
    array([[0.3, 2. , 1. ]])
    """

    def __new__(cls, *arguments: Any, **parameters: Any) -> Self:
        """Point to `DistributionFitter` if a family is given, which ``__init__`` cannot."""
        if cls is GPDFitter and (arguments or "family" in parameters):
            raise TypeError(_ONLY_GPD)
        return super().__new__(cls)

    def __init__(
        self,
        *,
        location: float | None = None,
        min_steps: int = MIN_STEPS,
        n_jobs: int | None = None,
    ) -> None:
        self.location = location
        self.min_steps = min_steps
        self.n_jobs = n_jobs

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # So that help() shows its names.

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self
            The estimator.
        """
        if "family" in params and "family" not in self.get_params():
            raise ValueError(_ONLY_GPD)
        return super().set_params(**params)


class DistributionFitter(PluginUser, _Fitter):
    """Fit a family of distributions to each trial by maximum likelihood.

    The location is subtracted, the steps that equal it are left out, and the shapes and the
    scale are fitted to the rest. The columns are the shapes under scipy's names (``shape`` for
    the GPD), then ``scale``, then ``location``. The result carries its family, so the Hellinger
    steps and the plots need not be told. Steps in groups are fitted as by `GPDFitter`.

    Parameters
    ----------
    family : str, scipy.stats.rv_continuous or Family, default="gpd"
        ``"gpd"``, ``"exponential"``, ``"weibull"``, ``"gamma"`` and ``"lognormal"`` have fast
        fits. Any other name from `list_plugins` works too, as does any continuous distribution
        of ``scipy.stats`` or its name.
    location : float, optional
        Fix the location; a step below it is an error. By default it is each trial's smallest
        step, or is fitted if the family does not start there, as the Pareto and the normal do
        not. Set ``0.0`` to estimate a density that rises from nothing at zero, such as the
        lognormal's: its smallest step lies too high.
    min_steps : int, default=10
        A trial with fewer steps above its location is an error. A group is filled up to this.
    n_jobs : int, optional
        The number of threads. The result does not depend on it.

    Attributes
    ----------
    family_ : Family
        The family that `family` stood for at ``fit``.
    groups_ : dict
        The groups seen in ``fit``, by name.

    See Also
    --------
    GPDFitter : The same as ``family="gpd"``, with a plain array as its result.
    compare_distributions : Which family fits best, and whether any fits.
    fit_intervals : The uncertainty of the parameters.
    register_distribution : Add a family.

    Examples
    --------
    >>> from scipy.stats import weibull_min
    >>> from skgaze import DistributionFitter
    >>> steps = weibull_min.rvs(1.5, scale=2, size=50_000, random_state=0)
    >>> fits = DistributionFitter("weibull", location=0.0).fit_transform([steps])
    >>> fits.round(1).tolist()
    [[1.5, 2.0, 0.0]]
    >>> fits.family
    <Family weibull: c, scale, location>
    """

    _kind = "distribution"
    _parameter = "family"

    def __init__(
        self,
        family: Any = "gpd",
        *,
        location: float | None = None,
        min_steps: int = MIN_STEPS,
        n_jobs: int | None = None,
    ) -> None:
        self.family = family
        self.location = location
        self.min_steps = min_steps
        self.n_jobs = n_jobs

    def _fit(self, X: Any) -> None:
        self._fit_plugin()
        super()._fit(X)

    def _look_up(self, kind: Kind, choice: Any) -> Family:
        carried = getattr(self, "_carried", {})
        is_carried = isinstance(choice, str) and choice in carried
        return as_family(super()._look_up(kind, choice) if is_carried else choice, carried)

    def _family(self) -> Family:
        return self._plugin()


def fit_table(
    X: Any, y: ArrayLike | None = None, *, min_steps: int = MIN_STEPS, n_jobs: int | None = None
) -> pd.DataFrame:
    """Fit each trial as `GPDFitter` does, and say how good each fit is.

    A trial that cannot be fitted gets NaN, and is counted in a warning.

    Parameters
    ----------
    X : TrialValues or list of 1-D arrays
        Each trial's step lengths. Of steps in groups, pass ``steps.group(name)`` for one group.
    y : array-like of shape (n_trials,), optional
        The observers, to become the first column.
    min_steps : int, default=10
        The fewest steps above the smallest one that are fitted.
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    DataFrame
        One row per trial: ``shape``, ``scale``, ``location``, ``n_steps``, ``r2``,
        ``shape_se`` and ``scale_se``. ``r2`` is the adjusted R², with three parameters, of
        ``(i - 0.5) / n`` against the fitted CDF at all sorted steps. The standard errors come
        from the observed information and take the steps as independent; they are NaN for a
        shape of -0.5 or less, where that theory fails. The steps of one recording are not
        independent, so on real gaze these errors are several times too small.

    See Also
    --------
    fit_intervals : Errors and intervals that allow for dependent steps.
    compare_distributions : A test of the fit, and other families to compare it with.

    Examples
    --------
    >>> from scipy.stats import genpareto
    >>> from skgaze import fit_table
    >>> steps = genpareto.rvs(0.3, size=5000, random_state=0)
    >>> fit_table([steps])[["n_steps", "r2", "shape_se"]].round(2)
       n_steps   r2  shape_se
    0     5000  1.0      0.02
    """
    steps = as_trial_values(X)
    check_consistent_length(steps, y)
    check_options(None, min_steps)
    results = fit_all(steps, None, min_steps, n_jobs)
    fits = results[:, : len(PARAMETERS)].copy()
    warn_of_failures(fill_in_fits(fits, steps, GPD, None, min_steps, n_jobs))
    warn_of_boundary(fits[:, 0])
    table = pd.DataFrame(fits, columns=PARAMETERS)
    if y is not None:
        table.insert(0, "observer", np.asarray(y))
    table["n_steps"], table["r2"] = steps.sizes, adjusted_r2(steps, fits, n_jobs)
    table["shape_se"], table["scale_se"] = standard_errors(results)
    return table


def _filled_up(
    steps: TrialValues, missing: NDArray[Any], family: Family, fits: Floats, lowest: float
) -> TrialValues:
    """Give each trial one more recording, with so many evenly spaced quantiles of its fit."""
    trials, n_recordings = steps.membership, len(steps.offsets) - 1
    levels = (ranges(np.zeros_like(missing), missing) + 0.5) / missing.repeat(missing)
    added = family.quantile(fits.repeat(missing, axis=0), levels[:, np.newaxis])[:, 0]
    added = np.maximum(added, lowest)  # A family with no lower end reaches below a fixed location.
    offsets = np.r_[steps.offsets, steps.offsets[-1] + missing.cumsum()]
    indices = np.insert(trials.indices, trials.indptr[1:], n_recordings + np.arange(len(steps)))
    membership = Membership(trials.indptr + np.arange(len(steps) + 1), indices)
    return TrialValues(np.r_[steps.values, added], offsets, membership)
