import threading
from concurrent.futures import CancelledError

import pytest

from outshine import InputError
from outshine.core.parallel import map_threads, run_tasks


def test_outputs_keep_their_order_and_inner_tasks_stay_on_their_thread():
    def task(shared, item):
        inner = map_threads(lambda _: threading.get_ident(), range(4), n_jobs=2)
        return shared + item, set(inner) == {threading.get_ident()} != {main}

    main = threading.get_ident()
    assert run_tasks(task, 10, range(6), n_jobs=2) == [(10 + k, True) for k in range(6)]


def test_a_failure_stops_the_other_threads():
    started, stopped = threading.Event(), threading.Event()

    def task(_, item):
        if item == 0:
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        try:
            map_threads(lambda _: threading.Event().wait(0.01), range(3000), n_jobs=1)
        except CancelledError:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, None, [0, 1], n_jobs=2)
    assert stopped.wait(30)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_bad_n_jobs_is_named(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        map_threads(str, [1, 2], n_jobs)
