"""The compiled maximum-likelihood fit.

The excesses over the minimum are scaled to y in (0, 1], so nothing depends on the unit. With
u = shape / scale, the best shape for a given u is k(u) = mean(log1p(u y)), which leaves the
profile log-likelihood per step

    L(u) = -log(k / u) - k - 1,    u > -1

to maximise (Grimshaw 1993). The boundary fit (shape -1, uniform up to the maximum) has L = 0.

A coarse scan of a subsample finds each hill of L. One pass over the steps then gives the Taylor
series of k around a point, on which the hilltop is found without touching the steps again. A
second pass, from there, usually settles it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled import kernel, vector_kernel

Floats = NDArray[np.float64]

# What `fit_trials` writes for each trial.
SHAPE, SCALE, LOCATION, N_FITTED, CURVATURE, N_PASSES = range(6)
N_RESULTS = 6

_ORDER = 8
_TRUSTED = 0.6  # The series is in r = (u - centre) / (1 + centre), and converges for |r| < 1.
_EXACT = 0.02  # Up to here its error, about r**_ORDER, is rounding.
_SUBSAMPLE = 256
_BLOCK = 512  # Factors per logarithm.
_LOG_RANGE = 30.0  # How far log1p(u) may fall before 1 + u is rounding.
_MOST_PASSES = 100


@vector_kernel
def _product(y: Floats, u: float) -> float:
    product = 1.0
    for i in range(len(y)):
        product *= 1 + u * y[i]
    return product


@kernel
def _sum_log1p(y: Floats, u: float) -> float:
    """Sum log1p(u y) by logarithms of products, as long as they neither over- nor underflow."""
    total, start, size = 0.0, 0, len(y)
    while start < len(y):
        product = _product(y[start : start + size], u)
        if 1e-290 < product < 1e290 or size == 1:
            total += math.log(product)
            start += size
        else:
            size = max(1, size // 4)
    return total


@vector_kernel
def _expand(y: Floats, u: float, n_fitted: int, series: Floats) -> None:
    """Make one pass: k(u), and the coefficients of its derivative in r. Zeros add nothing."""
    logs = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = 0.0
    for start in range(0, len(y), _BLOCK):
        block = y[start : start + _BLOCK]
        product = 1.0
        for i in range(len(block)):
            factor = 1 + u * block[i]
            product *= factor
            q = (1 + u) * block[i] / factor
            q2 = q * q
            q3, q4 = q2 * q, q2 * q2
            s1 += q
            s2 += q2
            s3 += q3
            s4 += q4
            s5 += q4 * q
            s6 += q4 * q2
            s7 += q4 * q3
            s8 += q4 * q4
        logs += math.log(product) if 1e-290 < product < 1e290 else _sum_log1p(block, u)
    for j, total in enumerate((logs, s1, -s2, s3, -s4, s5, -s6, s7, -s8)):
        series[j] = total / n_fitted


@kernel
def _evaluate(series: Floats, centre: float, r: float) -> tuple[float, float, float]:
    """Give the slope of L, the shape and the scale at r."""
    rise = rise_slope = k_slope = 0.0
    for j in range(_ORDER, 0, -1):
        rise_slope = rise_slope * r + rise
        rise = rise * r + series[j] / j
        k_slope = k_slope * r + series[j]
    k = series[0] + rise * r
    if centre == 0:  # Here k / u is itself a series, so nothing cancels as k goes to 0.
        return -rise_slope / rise - k_slope, k, rise
    u = centre + r * (1 + centre)
    return 1 / u - k_slope / (1 + centre) * (1 + 1 / k), k, k / u


@kernel
def _series_top(series: Floats, centre: float, uphill: float) -> float:
    """Bisect for the r at which L stops rising; NaN if that is beyond the trusted range."""
    near, far = 0.0, uphill * _TRUSTED
    if _evaluate(series, centre, far)[0] * uphill > 0:
        return np.nan
    while abs(far - near) > (1e-3 if abs(near) > _EXACT else 1e-14):
        middle = (near + far) / 2
        if _evaluate(series, centre, middle)[0] * uphill > 0:
            near = middle
        else:
            far = middle
    return (near + far) / 2


@kernel
def _climb(y: Floats, v: float, n_fitted: int, series: Floats) -> tuple[float, float, float, int]:
    """From v = log1p(u), find a local maximum: shape, scale, curvature, and the passes taken.

    The shape is NaN if L only rises towards the boundary.
    """
    low, high, stride = -_LOG_RANGE, np.inf, 1.0
    for passes in range(1, _MOST_PASSES + 1):
        centre = math.expm1(v)
        if abs(centre) < _EXACT:
            centre = v = 0.0
        _expand(y, centre, n_fitted, series)
        feasible = series[0] > -1
        uphill = -1.0 if feasible and _evaluate(series, centre, 0.0)[0] < 0 else 1.0
        low, high = (v, high) if uphill > 0 else (low, v)
        r = _series_top(series, centre, uphill) if feasible else np.nan
        if abs(r) <= _EXACT * 1.1 and (centre == 0 or abs(centre + r) > _EXACT / 2):
            _, shape, scale = _evaluate(series, centre, r)
            bend = 0.0
            for j in range(_ORDER, 1, -1):
                bend = bend * r - (j - 1) * series[j]
            return shape, scale, bend / (scale * (1 + centre)) ** 2, passes
        if high - low < _EXACT / 4:
            break
        if math.isnan(r):
            v, stride = v + uphill * stride, 2.0
        else:
            v += math.log1p(r)
        if not low < v < high:
            v = (low + high) / 2
    return np.nan, np.nan, np.nan, passes


@kernel
def _spread_index(i: int, n: int) -> int:
    """Pick the i-th of evenly spread indices that no period in the data can line up with."""
    return (((i + 1) * 2654435769) & 0xFFFFFFFF) * n >> 32


@kernel
def _subsample(y: Floats, out: Floats) -> Floats:
    size = 0
    for i in range(min(len(y), _SUBSAMPLE)):
        out[size] = y[i if len(y) <= _SUBSAMPLE else _spread_index(i, len(y))]
        size += out[size] > 0
    if size == 0:
        out[0], size = 1.0, 1
    return out[:size]


@kernel
def _maximise(y: Floats, n_fitted: int, scratch: Floats, series: Floats, result: Floats) -> None:
    """Climb each hill that a scan down from large u finds, and keep the best fit."""
    result[SHAPE], result[SCALE], result[N_PASSES] = -1.0, 1.0, 0
    best = 0.0
    sample = _subsample(y, scratch)
    # L falls for good once u * min(y) exceeds k. The half keeps the grid off u = 0.
    v = math.floor(min(4 - math.log(sample.min()), 690)) + 0.5
    earlier = previous = -np.inf
    while True:
        u = math.expm1(v)
        k = _sum_log1p(sample, u) / len(sample)
        ended = k <= -1 or v < -9
        height = -np.inf if ended else -math.log(k / u) - k - 1
        if earlier <= previous > height:
            vertex = (height - earlier) / (2 * (height - 2 * previous + earlier))
            start = v + 1 + (vertex if math.isfinite(vertex) else 0.0)
            shape, scale, curvature, passes = _climb(y, start, n_fitted, series)
            result[N_PASSES] += passes
            if shape > -1 and -math.log(scale) - shape - 1 > best:
                best = -math.log(scale) - shape - 1
                result[SHAPE], result[SCALE], result[CURVATURE] = shape, scale, curvature
        if ended:
            return
        earlier, previous, v = previous, height, v - 1


@kernel
def _scale_into(out: Floats, values: Floats, lowest: float, factor: float) -> None:
    for i in range(len(values)):
        out[i] = min((values[i] - lowest) * factor, 1.0)


@kernel
def _zero_ties(y: Floats, location: float) -> int:
    """Zero the excesses that are only rounding, and count the others.

    Rounding is judged against the location and a typical excess. It is not judged against the
    largest, which a heavy tail puts many orders of magnitude above the rest.
    """
    typical = 1.0
    for group in range(4):
        largest = 0.0
        for i in range(16):
            largest = max(largest, y[_spread_index(16 * group + i, len(y))])
        typical = min(typical, largest)
    tolerance = max(1e-12 * typical, min(1e-10 * location, 1e-8), 1e-15 * location)
    count = 0
    for i in range(len(y)):
        above = y[i] > tolerance
        y[i] = y[i] if above else 0.0
        count += above
    return count


@kernel
def fit_trials(
    values: Floats,
    offsets: NDArray[Any],
    minima: Floats,
    maxima: Floats,
    indptr: NDArray[Any],
    indices: NDArray[Any],
    longest: int,
    min_steps: int,
    results: Floats,
) -> None:
    """Fit each trial into its row of results, which keeps its NaN if there are too few steps."""
    buffer, scratch, series = np.empty(longest), np.empty(_SUBSAMPLE), np.empty(_ORDER + 1)
    for trial in range(len(results)):
        result, members = results[trial], indices[indptr[trial] : indptr[trial + 1]]
        lowest, highest = minima[members].min(), maxima[members].max()
        extent = highest - lowest
        result[N_FITTED] = 0
        if not extent > 1e-10 * abs(lowest):
            continue
        size = 0
        for member in members:
            steps = values[offsets[member] : offsets[member + 1]]
            _scale_into(buffer[size:], steps, lowest, 1 / extent)
            size += len(steps)
        y = buffer[:size]
        result[N_FITTED] = n_fitted = _zero_ties(y, abs(lowest) / extent)
        if n_fitted < min_steps:
            continue
        if 2 * n_fitted < size:  # Else the subsample would be mostly ties.
            y = y[y > 0]
        _maximise(y, n_fitted, scratch, series, result)
        result[SCALE] *= extent
        result[LOCATION] = lowest
