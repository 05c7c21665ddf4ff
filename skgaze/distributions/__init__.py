"""Distributions of step lengths: families, their fits, goodness of fit, and distances."""

from ._comparison import compare_distributions
from ._density import PARAMETERS, gpd_density, gpd_quantile
from ._family import Family
from ._family_fitter import DistributionFitter
from ._fits import Fits, check_parameters, family_of, single_fit
from ._fitter import GPDFitter, fit_table
from ._hellinger import HellingerKernel, hellinger_distances
from ._intervals import fit_intervals, shape_by_threshold
from ._lookup import as_family, register_distribution
from ._sampler import HellingerSampler

__all__ = [
    "PARAMETERS",
    "DistributionFitter",
    "Family",
    "Fits",
    "GPDFitter",
    "HellingerKernel",
    "HellingerSampler",
    "as_family",
    "check_parameters",
    "compare_distributions",
    "family_of",
    "fit_intervals",
    "fit_table",
    "gpd_density",
    "gpd_quantile",
    "hellinger_distances",
    "register_distribution",
    "shape_by_threshold",
    "single_fit",
]
