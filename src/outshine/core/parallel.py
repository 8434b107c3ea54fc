"""Independent tasks through joblib: on threads, or on whatever backend is active."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from outshine.core.background import in_background
from outshine.core.cluster import send_once
from outshine.core.errors import InputError
from outshine.core.progress import track

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Output = TypeVar("Output")

# Ctrl-C reaches the main thread alone. This is how it tells the threads that work for it.
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
_default_jobs: ContextVar[int | None] = ContextVar("default_jobs", default=None)


def run_tasks(
    function: Callable[[Shared, Item], Output],
    shared: Shared,
    items: Sequence[Item],
    n_jobs: int | None,
    description: str | None = None,
) -> list[Output]:
    """Return `function(shared, item)` for each item, in order.

    `shared` holds everything large: a cluster receives it once. `function` must be importable
    and must not change it. A task's own tasks run one after another.
    """
    backend = get_active_backend(prefer="threads")[0]
    if _abandoned.get() is not None or getattr(backend, "supports_sharedmem", False):
        return map_threads(lambda item: function(shared, item), items, n_jobs, description)
    handle: Any = shared
    if hasattr(backend, "client") and effective_n_jobs(n_jobs) > 1:
        handle = send_once(backend.client, shared)
    calls = (delayed(_run_alone)(function, handle, item) for item in items)
    outputs = Parallel(n_jobs, return_as="generator", batch_size=1)(calls)
    return list(track(outputs, len(items), description))


def map_threads(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    n_jobs: int | None,
    description: str | None = None,
) -> list[Output]:
    """Like `run_tasks`, for work that must stay in this process or is too small to send away."""
    n_threads = min(count_threads(n_jobs), len(items))
    if n_threads <= 1:
        outputs = []
        for item in track(items, len(items), description):
            stop_if_abandoned()
            outputs.append(function(item))
        return outputs

    abandoned = threading.Event()
    # joblib polls for results every 10 ms, which is longer than many of these tasks take.
    pool = ThreadPoolExecutor(n_threads, initializer=_abandoned.set, initargs=(abandoned,))
    try:
        return list(track(pool.map(function, items), len(items), description))
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def start_beside(function: Callable[[], Output], n_jobs: int | None) -> Callable[[], Output]:
    """Start work on a thread of its own, if there may be several. Call the result to get it."""
    return function if count_threads(n_jobs) == 1 else in_background(function).result


@contextmanager
def threads_by_default(n_jobs: int | None) -> Iterator[None]:
    """Inside, `n_jobs=None` means these, so that readers and checks need not pass them down."""
    token = _default_jobs.set(n_jobs)
    try:
        yield
    finally:
        _default_jobs.reset(token)


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does. Inside a task it is always 1."""
    n_jobs = _default_jobs.get() if n_jobs is None else n_jobs
    if n_jobs is not None and (not hasattr(n_jobs, "__index__") or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all; got {n_jobs!r}.")
    if _abandoned.get() is not None or n_jobs == 1:
        return 1
    with parallel_config(backend="threading"):
        return effective_n_jobs(n_jobs)


def stop_if_abandoned() -> None:
    """End this thread's task if the job has failed or been interrupted."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise CancelledError


def _run_alone(function: Callable[[Any, Any], Output], shared: Any, item: Any) -> Output:
    token = _abandoned.set(threading.Event())
    try:
        with threadpool_limits(1, "blas"):  # as in the job's own process, for the same digits
            return function(shared, item)
    finally:
        _abandoned.reset(token)
