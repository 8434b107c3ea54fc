"""Independent tasks through joblib: on threads, or on whatever backend is active."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from outshine.core.progress import track

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Output = TypeVar("Output")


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
    calls = (delayed(function)(shared, item) for item in items)
    outputs = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")(calls)
    return list(track(outputs, len(items), description))
