"""Run tasks on joblib's active backend, with a progress bar."""

from collections.abc import Iterable
from typing import Any

from joblib import Parallel
from joblib.parallel import get_active_backend
from tqdm import tqdm


def progress_bar(title: str, total: int, show: bool) -> tqdm:
    """Make a bar that appears only on a terminal."""
    return tqdm(desc=title, total=total, disable=None if show else True, leave=False)


def run_tasks(tasks: Iterable[Any], n_jobs: int | None, bar: tqdm) -> list[Any]:
    """Give the results in order. Threads suffice by default, since the kernels free the GIL."""
    backend, _ = get_active_backend(prefer="threads")
    # The multiprocessing backend gives its results only all at once.
    return_as = "generator" if backend.supports_return_generator else "list"
    results = []
    for result in Parallel(n_jobs, prefer="threads", return_as=return_as)(tasks):
        results.append(result)
        bar.update()
    return results
