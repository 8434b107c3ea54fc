"""Sends a job's independent tasks to a Dask cluster."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config

from outshine.core.errors import InputError, import_extra

CONNECT_SECONDS = 3
WORKER_SECONDS = 10


@contextmanager
def use_scheduler(address: str | None) -> Iterator[None]:
    """Run rounds, folds, half-samples and permutations on this scheduler's workers.

    The scheduler must be trusted: it runs what it is sent, and we load what it sends back.
    """
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address (tcp://host:8786) and "
            "that `dask scheduler` is running there."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. "
                f"Start one with `dask worker {address}`."
            ) from error
        with parallel_config(backend="dask", client=client):
            yield


def send_once(client: Any, shared: object) -> Any:
    """Put `shared` on the cluster, and return a future that tasks take in its place.

    It goes as a task and is not scattered: the scheduler then keeps a copy, and can restore it
    when the workers that held it die.
    """
    payload = import_extra("cloudpickle", "dask").dumps(shared)
    quiet = {"distributed.admin.large-graph-warning-threshold": "1PB"}
    with import_extra("dask", "dask").config.set(quiet):
        return client.submit(pickle.loads, payload, pure=False)
