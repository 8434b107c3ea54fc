"""A real cluster: a scheduler and worker processes on loopback."""

import os
import signal
import socket
import threading

import numpy as np
import pytest
from joblib import parallel_config

import outshine
from outshine.core.cluster import use_scheduler
from outshine.core.parallel import run_tasks
from outshine.data.convert import as_table

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40))
    return X, X[:, 0] + X[:, 1] - X[:, 2] + rng.normal(size=300)


def n_tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_threads_and_a_cluster_give_the_same_pvalues(client, table):
    one = outshine.ShadowSelector(random_state=0, n_jobs=1).fit(*table)
    two = outshine.ShadowSelector(random_state=0, n_jobs=2).fit(*table)
    before = n_tasks_run(client)
    with parallel_config(backend="dask", client=client):
        remote = outshine.ShadowSelector(random_state=0).fit(*table)

    assert n_tasks_run(client) - before >= remote.n_rounds_
    assert one.support_[:3].all()
    for other in (two, remote):
        np.testing.assert_array_equal(other.scores_, one.scores_)
        np.testing.assert_array_equal(other.pvalues_, one.pvalues_)


def test_a_whole_study_is_the_same_on_a_cluster(client, table):
    X, y = table
    frame = as_table(X[:120, :8]).to_pandas().assign(y=y[:120])
    local = outshine.select(frame, target="y", permutations=2)
    remote = outshine.select(frame, target="y", permutations=2, scheduler=client.scheduler.address)
    assert remote.selected == local.selected
    assert remote.validation == local.validation
    assert remote.study.selection.drivers == local.study.selection.drivers
    assert remote.study.shortlist == local.study.shortlist


def test_each_worker_receives_the_shared_data_once(client):
    def whereabouts(shared, item):
        # Kept alive, so that a second copy could not reuse the first one's address.
        vars(distributed.get_worker()).setdefault("seen", []).append(shared)
        threading.Event().wait(0.05)
        return os.getpid(), id(shared)

    with use_scheduler(client.scheduler.address):
        copies = set(run_tasks(whereabouts, np.zeros(1000), range(20), n_jobs=-1))
    assert os.getpid() not in dict(copies)
    assert len(copies) == len(dict(copies)) == 2


def test_a_worker_killed_mid_run_changes_nothing(client, table):
    selector = outshine.ShadowSelector(n_rounds=100, random_state=0)
    expected = selector.fit(*table).pvalues_
    victim = next(iter(client.run(os.getpid).values()))
    before, finished, killed_mid_run = n_tasks_run(client), threading.Event(), []

    def kill_once_busy():
        while n_tasks_run(client) - before < 10 and not finished.wait(0.01):
            pass
        killed_mid_run.append(not finished.is_set())
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_once_busy)
    killer.start()
    with use_scheduler(client.scheduler.address):
        found = selector.fit(*table).pvalues_
    finished.set()
    killer.join()

    assert killed_mid_run == [True]
    np.testing.assert_array_equal(found, expected)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as unused:  # ours, and not listening
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(outshine.InputError, match=address), use_scheduler(address):
            pass
