"""Families of distributions: their formulas and fits, the built-in ones, and their names."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import boxcox1p

from ..plugins import available, hookimpl, portable, register, resolve
from ._estimates import fit_exponential, fit_gamma, fit_gpd, fit_lognormal, fit_weibull
from ._likelihood import Floats

_LOG_DEPTHS = (-6, 6)  # How far below the smallest step a location is sought, in median excesses.

PARAMETERS = ("shape", "scale", "location")


class Family:
    """A family of distributions, with a fit of its own if scipy's is too slow.

    Wherever a family is asked for, a name or one of scipy's continuous distributions will do.
    This class is only needed to supply `estimate`.

    Parameters
    ----------
    distribution : scipy.stats.rv_continuous
        Supplies the density, the distribution function, quantiles and random draws.
    estimate : callable, optional
        Maps a 1-D array of positive values to the most likely shapes and then the scale, for a
        location of zero. It returns NaN where there is no fit. By default scipy's ``fit`` does,
        as it also does where the location of a family such as the Pareto must be fitted.
    name : str, optional
        The name in tables and legends. By default the distribution's.

    See Also
    --------
    register_distribution : Make a family available by name.
    DistributionFitter : Fit a family to each trial.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.stats import halfnorm
    >>> from skgaze import DistributionFitter, Family
    >>> family = Family(halfnorm, estimate=lambda x: [np.sqrt(np.mean(x**2))])
    >>> family.parameters
    ('scale', 'location')
    >>> DistributionFitter(family, location=0.0, min_steps=2).fit_transform([[1, 7]]).tolist()
    [[5.0, 0.0]]
    """

    def __init__(
        self,
        distribution: Any,
        estimate: Callable[[Floats], Sequence[float]] | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(distribution, stats.rv_continuous):
            raise TypeError(
                "A family must be a name, a skgaze.Family or a continuous distribution of "
                f"scipy.stats without its parameters, such as stats.fisk; got {distribution!r}."
            )
        # A clone or a pickle copies scipy's object; the original is known by its name.
        original = getattr(stats, distribution.name, None)
        self.distribution: Any = original if type(original) is type(distribution) else distribution
        self.estimate = estimate
        self.name = name or distribution.name

    @property
    def parameters(self) -> tuple[str, ...]:
        """The columns of a fit: scipy's names for the shapes, then scale and location."""
        return (*(self.distribution.shapes or "").replace(",", " ").split(), "scale", "location")

    @property
    def starts_at_location(self) -> bool:
        """Whether the support begins at the location, as the gamma's does and not the Pareto's."""
        return bool(self.distribution.a == 0)

    def fit_excesses(self, excesses: Floats, fixed: bool) -> tuple[float, ...]:
        """Fit the steps' excesses over an origin.

        Parameters
        ----------
        excesses : ndarray of shape (n,)
            Positive values.
        fixed : bool
            Whether the location is the origin even for a family that does not start at its
            location, such as the Pareto or the normal one.

        Returns
        -------
        tuple of float
            Shapes, scale, and the location's distance from the origin. NaN if there is no fit.
        """
        law = self.distribution
        is_held = fixed or self.starts_at_location
        if self.estimate is not None and (is_held or not np.isfinite(law.a)):
            return (*self.estimate(excesses), 0.0)
        unit = np.median(excesses)  # scipy's search starts near 1, and suffers in other units.
        values = excesses / unit
        try:
            with np.errstate(all="ignore"):
                *shapes, location, scale = (
                    law.fit(values, floc=0) if is_held else _free(law, values)
                )
        except stats.FitError:
            return (np.nan,) * len(self.parameters)
        return (*shapes, scale * unit, location * unit)

    def evaluate(self, method: str, fits: ArrayLike, x: ArrayLike) -> Floats:
        """Call one of scipy's methods for each fit.

        Parameters
        ----------
        method : str
            Such as ``"cdf"``, ``"sf"`` or ``"logpdf"``.
        fits : array-like of shape (n_parameters,) or (n_fits, n_parameters)
            The parameters.
        x : array-like of shape (m,) or (n_fits, m)
            The method's argument.

        Returns
        -------
        ndarray of shape (m,) or (n_fits, m)
            The values.
        """
        table = np.asarray(fits)
        *shapes, scale, location = table if table.ndim == 1 else table.T[:, :, np.newaxis]
        with np.errstate(all="ignore"):
            return getattr(self.distribution, method)(x, *shapes, loc=location, scale=scale)

    def density(self, fits: Floats, x: ArrayLike) -> Floats:
        """Evaluate each fit's density.

        Parameters
        ----------
        fits : ndarray of shape (n_fits, n_parameters)
            The parameters.
        x : array-like of shape (m,) or (n_fits, m)
            The points.

        Returns
        -------
        ndarray of shape (n_fits, m)
            The densities.
        """
        return np.exp(self.evaluate("logpdf", fits, x))  # Far out, some of scipy's pdf give NaN.

    def quantile(self, fits: Floats, levels: ArrayLike) -> Floats:
        """Evaluate each fit's quantiles.

        Parameters
        ----------
        fits : ndarray of shape (n_fits, n_parameters)
            The parameters.
        levels : array-like of shape (m,)
            Probabilities.

        Returns
        -------
        ndarray of shape (n_fits, m)
            The quantiles.
        """
        return self.evaluate("ppf", fits, levels)

    def __eq__(self, other: object) -> bool:
        return other is self or (
            type(other) is type(self) and self._identity() == other._identity()
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, str, tuple[str, ...]]:
        return self.name, type(self.distribution).__qualname__, self.parameters

    def __repr__(self) -> str:
        return f"<Family {self.name}: {', '.join(self.parameters)}>"

    def __deepcopy__(self, memo: Any) -> "Family":
        return self  # Nothing changes it, and scipy's objects are slow to copy.

    def __reduce__(self) -> tuple[Any, ...]:
        law = self.distribution
        name = law.name
        stored = name if getattr(stats, name, None) is law else portable(law)
        return _restore, (type(self), stored, portable(self.estimate), self.name)


def _free(law: Any, excesses: Floats) -> tuple[float, ...]:
    """Fit the location too. scipy's search can lose one that lies below the support's start."""
    values = np.r_[0, excesses]  # A support with a lower end must reach the smallest step.
    fits = [law.fit(values if np.isfinite(law.a) else excesses)]

    def misfit(log_depth: float) -> float:
        with suppress(stats.FitError):
            fits.append(law.fit(values, floc=-np.exp(log_depth)))
        return min(law.nnlf(fits[-1], excesses), 1e30)  # The search cannot take infinity.

    if law.support(*fits[0][:-2])[0] >= 0:
        minimize_scalar(misfit, bounds=_LOG_DEPTHS, options={"xatol": 0.02})
    return min(fits, key=lambda fit: law.nnlf(fit, excesses))


def _restore(cls: type[Family], distribution: Any, estimate: Any, name: str) -> Family:
    if isinstance(distribution, str):
        distribution = getattr(stats, distribution)
    return cls(distribution, estimate, name)


class _Pareto(Family):
    """The GPD keeps the columns of `GPDFitter`, and has faster formulas than scipy's."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return PARAMETERS

    def density(self, fits: Floats, x: ArrayLike) -> Floats:
        shape, scale, location = np.asarray(fits).T[:, :, np.newaxis]
        z = (x - location) / scale
        outside = (z < 0) | (shape * z <= -1)
        z[outside] = 0
        shape = np.where(shape == 0, 1e-100, shape)  # The exponential limit, to rounding.
        return np.where(outside, 0, np.exp(np.log1p(shape * z) * (-1 - 1 / shape)) / scale)

    def quantile(self, fits: Floats, levels: ArrayLike) -> Floats:
        shape, scale, location = np.asarray(fits).T[:, :, np.newaxis]
        return location - scale * boxcox1p(np.negative(levels), -shape)


GPD = _Pareto(stats.genpareto, fit_gpd, "gpd")
EXPONENTIAL = Family(stats.expon, fit_exponential, "exponential")
BUILT_IN = (
    GPD,
    EXPONENTIAL,
    Family(stats.weibull_min, fit_weibull, "weibull"),
    Family(stats.gamma, fit_gamma, "gamma"),
    Family(stats.lognorm, fit_lognormal, "lognormal"),
)


@hookimpl
def skgaze_distributions() -> dict[str, Family]:
    """Name the built-in families."""
    return {family.name: family for family in BUILT_IN}


def as_family(choice: Any, also_known: Iterable[str] = ()) -> Family:
    """Take a family, a registered name, one of scipy's distributions, or scipy's name for one."""
    if not isinstance(choice, str):
        return _wrap(choice)
    if choice in available("distribution"):
        return _named(choice, resolve("distribution", choice))
    if isinstance(getattr(stats, choice, None), stats.rv_continuous):
        return _wrap(getattr(stats, choice))
    known = sorted({*available("distribution"), *also_known})
    raise ValueError(
        f"Unknown distribution {choice!r}. The known ones are: "
        f"{', '.join(known)}, and the continuous distributions of "
        "scipy.stats, such as 'fisk'. Add your own with skgaze.register_distribution."
    )


def _wrap(value: Any) -> Family:
    """Make a family. scipy's form of a built-in one gets the fast fit."""
    if isinstance(value, Family):
        return value
    family = Family(value)
    return next((fast for fast in BUILT_IN if fast.distribution is family.distribution), family)


def _named(name: str, value: Any) -> Family:
    family = _wrap(value)
    return family if family.name == name else Family(family.distribution, family.estimate, name)


def register_distribution(name: str, distribution: Any) -> None:
    """Make a family of distributions available by name, in workers and in pickles too.

    Parameters
    ----------
    name : str
        A name that no installed package uses. Registering it again replaces the family.
    distribution : scipy.stats.rv_continuous or Family
        One of scipy's continuous distributions, an instance of your own subclass, or a `Family`
        that adds a fast fit to either.

    See Also
    --------
    DistributionFitter : Fit a family to each trial.
    list_plugins : The names that are known.

    Examples
    --------
    >>> from scipy import stats
    >>> import skgaze as sg
    >>> sg.register_distribution("loglogistic", stats.fisk)
    >>> sg.DistributionFitter("loglogistic").get_feature_names_out().tolist()
    ['c', 'scale', 'location']
    """
    family = _named(name, distribution) if isinstance(name, str) else distribution
    register("distribution", name, family)
