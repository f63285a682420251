"""Thread counts and the worker pool."""

import threading

import pytest

from sklearn_metaheur._utils.parallel import WorkerPool, count_threads


def test_a_dask_worker_gets_its_own_thread_count(two_cores):
    from distributed import Client

    settings = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, **settings) as client:
        assert client.submit(count_threads, -1).result() == 1


def test_tasks_run_concurrently(two_cores):
    barrier = threading.Barrier(2, timeout=30)
    arrivals = []
    with WorkerPool(2) as pool:
        pool.run(lambda task: arrivals.append(barrier.wait()), range(2))
    assert sorted(arrivals) == [0, 1]


def test_no_task_starts_after_an_error():
    started = []
    with WorkerPool(None) as pool, pytest.raises(ZeroDivisionError):
        pool.run(lambda task: started.append(task) or 1 / (2 - task), range(9))
    assert started == [0, 1, 2]
