"""How the kernels are compiled and spread over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from joblib import cpu_count, effective_n_jobs
from numpy.typing import NDArray

# A chunk takes some tens of milliseconds, so Ctrl-C is seen promptly.
_MOST_VALUES_PER_CHUNK = 20_000_000
_FEWEST_VALUES_PER_CHUNK = 500_000


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function on first use, without the GIL, and cache it between processes."""
    # Left unset, fastmath would be inherited from whichever caller happens to compile it first.
    options = {"nogil": True, "error_model": "numpy", "fastmath": False, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(**options)(function)


def vector_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel whose sums may be reordered, which allows vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def run_in_chunks(
    work: Callable[[int, int], Any], sizes: NDArray[Any], n_jobs: int | None
) -> list[Any]:
    """Call ``work(start, stop)`` on threads, over chunks of items with these sizes."""
    ends = np.cumsum(sizes)
    total, n_threads = int(ends[-1]), effective_n_jobs(n_jobs)
    n_chunks = max(1, -(-total // _MOST_VALUES_PER_CHUNK))
    if n_threads > 1 and total >= n_threads * _FEWEST_VALUES_PER_CHUNK:
        n_chunks = n_threads * -(-n_chunks // n_threads)
    cuts = np.searchsorted(ends, np.arange(1, n_chunks) * (total / n_chunks))
    bounds = np.unique([0, *cuts, len(sizes)]).tolist()
    if len(bounds) == 2 or n_threads == 1:
        return list(map(work, bounds, bounds[1:]))
    # joblib's own pool polls every 10 ms, which is longer than many of these calls take.
    with ThreadPoolExecutor(min(n_threads, cpu_count())) as pool:
        return list(pool.map(work, bounds, bounds[1:]))
