"""The generalized Pareto distribution (GPD): fitting, goodness of fit, and distances."""

from ._density import PARAMETERS, check_parameters, gpd_density, gpd_quantile
from ._fitter import GPDFitter, fit_table
from ._hellinger import HellingerKernel, hellinger_distances
from ._sampler import HellingerSampler

__all__ = [
    "PARAMETERS",
    "GPDFitter",
    "HellingerKernel",
    "HellingerSampler",
    "check_parameters",
    "fit_table",
    "gpd_density",
    "gpd_quantile",
    "hellinger_distances",
]
