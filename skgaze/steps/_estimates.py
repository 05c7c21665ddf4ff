"""The maximum likelihood fits of the built-in families, to positive values.

Each gives the shapes and then the scale, or NaN where the values are all equal.
"""

import math

import numpy as np

from .._compiled import kernel, vector_kernel
from ._gpd import fit_positive
from ._likelihood import Floats

_NO_FIT = (math.nan, math.nan)
_LEAST_SPREAD = 1e-10  # Of the logarithms. Less is rounding.
_ORDER = 8  # Of the Weibull's series.
_EXACT = 0.2  # Up to this move, times the width of the logarithms, the series is right to 1e-9.
_MOST_PASSES = 200

_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
_SMALLEST_NORMAL = 1 << 52
_LOG_2 = math.log(2)


def fit_gpd(values: Floats) -> tuple[float, float]:
    """Search the profile likelihood, as `GPDFitter` does."""
    return fit_positive(values, values.max())


def fit_exponential(values: Floats) -> tuple[float]:
    """Take the mean."""
    return (_mean(values),)


def fit_lognormal(values: Floats) -> tuple[float, float]:
    """Take the mean and the standard deviation of the logarithms."""
    mean, spread = _centre(logarithms(values))
    return (spread, math.exp(mean)) if spread > _LEAST_SPREAD else _NO_FIT


def fit_gamma(values: Floats) -> tuple[float, float]:
    """Solve ``log(a) - digamma(a) = log(mean) - mean(log)`` by Newton's method on 1 / a."""
    return _solve_gamma(values)  # A pickle finds a plain function by name, but not a kernel.


def fit_weibull(values: Floats) -> tuple[float, float]:
    """Solve ``K'(c) = 1 / c``, where ``K(c) = log(mean(exp(c z)))`` for the centred logarithms z.

    One pass of exponentials gives the Taylor series of ``exp(K)`` around a guess. The root is
    found on that series, and a second pass is only needed if it lies far from the guess.
    """
    z = logarithms(values)
    mean, spread = _centre(z)
    if not spread > _LEAST_SPREAD:
        return _NO_FIT
    top, weights = z.max(), np.empty_like(z)
    low, high, c = 0.0, math.inf, math.pi / math.sqrt(6) / spread
    for _ in range(_MOST_PASSES):
        _tilt(z, c, top, weights)
        np.exp(weights, out=weights)
        move, log_mean, exact = _series_root(z, weights, c)
        if exact:
            return c + move, math.exp(mean + (log_mean + c * top) / (c + move))
        low, high = (c, high) if move > 0 else (low, c)
        c = c + move if low < c + move < high else (low + high) / 2
    return _NO_FIT


@vector_kernel
def _mean(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@vector_kernel
def _centre(values: Floats) -> tuple[float, float]:
    """Subtract the mean in place, and give it with the standard deviation."""
    mean, squares = _mean(values), 0.0
    for i in range(len(values)):
        values[i] -= mean
        squares += values[i] ** 2
    return mean, math.sqrt(squares / len(values))


@vector_kernel
def _tilt(z: Floats, c: float, top: float, out: Floats) -> None:
    """Write the exponents, with the largest at zero so that none overflows."""
    for i in range(len(z)):
        out[i] = c * (z[i] - top)


@vector_kernel
def _weighted_series(z: Floats, weights: Floats) -> tuple[float, float, Floats]:
    """Give the mean weight, the weighted mean of z, and its central moments over factorials."""
    total = first = s2 = s3 = s4 = s5 = s6 = s7 = s8 = 0.0
    for i in range(len(z)):
        total += weights[i]
        first += weights[i] * z[i]
    centre = first / total
    for i in range(len(z)):
        d = z[i] - centre
        d2 = d * d
        w2 = weights[i] * d2
        w4 = w2 * d2
        w6 = w4 * d2
        s2 += w2
        s3 += w2 * d
        s4 += w4
        s5 += w4 * d
        s6 += w6
        s7 += w6 * d
        s8 += w6 * d2
    series = np.array(
        [total, 0, s2 / 2, s3 / 6, s4 / 24, s5 / 120, s6 / 720, s7 / 5040, s8 / 40320]
    )
    return total / len(z), centre, series / total


@kernel
def _series_root(z: Floats, weights: Floats, c: float) -> tuple[float, float, bool]:
    """Give the move to the root, the log of the mean weight there, and whether both are exact."""
    mean_weight, centre, series = _weighted_series(z, weights)
    width = (40320 * series[_ORDER]) ** (1 / _ORDER)  # The highest moment bounds the others.
    reach = min(1.5 / width, c)
    move = step = 0.0
    for _ in range(30):
        value = slope = bend = 0.0
        for j in range(_ORDER, -1, -1):
            bend = bend * move + 2 * slope
            slope = slope * move + value
            value = value * move + series[j]
        excess = centre + slope / value - 1 / (c + move)
        step = -excess / (max(bend / value - (slope / value) ** 2, 0) + (c + move) ** -2)
        if abs(step) < 1e-13 * c:
            break
        move = min(max(move + step, -min(reach, c / 2)), reach)
    exact = abs(step) < 1e-13 * c and abs(move) * width < _EXACT
    return move, math.log(mean_weight * value) + move * centre, exact


@kernel
def _solve_gamma(values: Floats) -> tuple[float, float]:
    mean = _mean(values)
    gap = -_mean(logarithms(values * (1 / mean)))
    if not gap > 1e-14:
        return _NO_FIT
    a = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # Within 1.5%.
    for _ in range(4):
        value, slope = _log_less_digamma(a)
        a = 1 / (1 / a + (value - gap) / (a * a * slope))
    return a, mean / a


@kernel
def _log_less_digamma(a: float) -> tuple[float, float]:
    """Give ``log(a) - digamma(a)`` and its slope, by Stirling's series at a larger argument."""
    x, value, slope = a, 0.0, 0.0
    while x < 30:
        value, slope, x = value + 1 / x, slope - 1 / x**2, x + 1
    r = 1 / x
    value += math.log(a / x) + r / 2 + r**2 / 12 - r**4 / 120 + r**6 / 252 - r**8 / 240
    return value, slope + (1 / a - r) - r**2 / 2 - r**3 / 6 + r**5 / 30 - r**7 / 42


@kernel
def logarithms(values: Floats) -> Floats:
    """Give the logarithms of positive, finite values, to a few units of the last place.

    They rule the time of a fit, and NumPy's use vector instructions only with AVX-512.
    """
    bits, out = values.view(np.int64), np.empty(len(values))
    mantissas, powers, n_subnormal = out.view(np.int64), np.empty(len(values), np.int32), 0
    for i in range(len(bits)):  # Split into a power of two and a factor within √2 of one.
        power = (bits[i] - _ROOT_HALF) >> 52
        mantissas[i], powers[i] = bits[i] - (power << 52), power
        n_subnormal += bits[i] < _SMALLEST_NORMAL
    if n_subnormal:
        return np.log(values)
    _sum_series(out, powers)
    return out


@vector_kernel
def _sum_series(factors: Floats, powers: np.ndarray) -> None:
    """Use ``log(m) = 2 artanh((m - 1) / (m + 1))``, in place."""
    for i in range(len(factors)):
        s = (factors[i] - 1) / (factors[i] + 1)
        z = s * s
        z2 = z * z
        even = 2 + z2 * (2 / 5 + z2 * (2 / 9 + z2 * (2 / 13 + z2 * (2 / 17))))
        odd = 2 / 3 + z2 * (2 / 7 + z2 * (2 / 11 + z2 * (2 / 15 + z2 * (2 / 19))))
        factors[i] = s * (even + z * odd) + powers[i] * _LOG_2
