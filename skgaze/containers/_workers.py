"""Hand chunks on disk to the workers that `joblib.parallel_config` has chosen."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend


def on_workers(work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterable[Any]:
    """Do as `itertools.starmap` does, on the workers."""
    # joblib's Dask backend would put a large argument on one worker, to be lost with that worker.
    calls = (partial(work, *task) for task in tasks)
    backend = get_active_backend()[0]
    if _is_dask_client(backend):
        # joblib would read the samples here whenever the cluster is down to one thread.
        options = backend.submit_kwargs | {"pure": False}
        futures = [backend.client.submit(call, **options) for call in calls]
        return (future.result() for future in futures)
    form = "generator" if backend.supports_return_generator else "list"
    return Parallel(batch_size=1, return_as=form)(delayed(call)() for call in calls)


def _is_dask_client(backend: Any) -> bool:
    if type(backend).__name__ != "DaskDistributedBackend":
        return False
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return True
    return False
