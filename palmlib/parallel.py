"""Spread long work over all cores, or over the cluster that ``joblib.parallel_config`` names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm


def blocks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into consecutive slices of at most `size` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def workers() -> int:
    """Return the number of workers: all cores, unless ``joblib.parallel_config`` says otherwise."""
    if _is_worker():  # whose fellows already fill the cores
        return 1
    return joblib.effective_n_jobs(joblib.parallel.get_active_backend()[1] or -1)


def _is_worker() -> bool:
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread, where BLAS's own threads would fight ours for the cores."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


class _Shared:
    """Carries a function to the workers. joblib sends a large argument to a Dask cluster only once."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __sizeof__(self) -> int:
        return 2**20  # a guess: the galleries that a partial function holds are hidden from Dask

    def apply(self, task: Any) -> Any:
        return self.function(task)


def parallel_map[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], *, progress: str = ""
) -> Iterator[Result]:
    """Yield ``function(task)`` for each task, in order.

    Threads do the work unless another joblib back end is configured. As that may be a cluster,
    `function` must be picklable and return its result rather than write into shared memory.
    A `progress` label shows a bar once the work has lasted a second.
    """
    results: Iterator[Result]
    if len(tasks) < 2 or workers() == 1:
        results = map(function, tasks)
    else:
        pool = joblib.Parallel(n_jobs=workers(), prefer="threads", return_as="generator")
        shared = _Shared(function)
        results = pool(joblib.delayed(_Shared.apply)(shared, task) for task in tasks)
    # One task has no progress to show, and a worker's bar would fight its caller's.
    if not progress or len(tasks) < 2 or _is_worker():
        return results
    return iter(tqdm(results, desc=progress, total=len(tasks), delay=1, leave=False, unit="block"))
