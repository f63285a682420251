"""Threads for work that releases the GIL."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any, Self, TypeVar

import joblib
import numba
from tqdm.auto import tqdm

Task = TypeVar("Task")


def count_threads(n_jobs: Any) -> int:
    """Resolve `n_jobs`, without exceeding the machine or a worker's share of it."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    cores = joblib.cpu_count()
    if joblib.parallel.get_active_backend()[0].nesting_level:
        # joblib tells its worker processes their share; its worker threads have none to spare.
        share = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        cores = share if share < cores else 1
    cores = min(cores, _get_dask_thread_count() or cores)
    requested_count = int(n_jobs) if int(n_jobs) > 0 else cores + 1 + int(n_jobs)
    return max(1, min(cores, requested_count))


def _get_dask_thread_count() -> int | None:
    """Return the thread count of the Dask worker that runs this code, if one does."""
    distributed = sys.modules.get("distributed")
    try:
        return distributed.get_worker().state.nthreads if distributed else None
    except ValueError:  # not inside a task
        return None


class WorkerPool:
    """The calling thread and `size - 1` others, which take tasks from one queue."""

    def __init__(self, n_jobs: int | None) -> None:
        self.size = count_threads(n_jobs)
        self._executor = ThreadPoolExecutor(self.size - 1) if self.size > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._executor:
            self._executor.shutdown()

    def run(
        self, work: Callable[[Task], None], tasks: Sequence[Task], title: str | None = None
    ) -> None:
        """Run every task, under a progress bar if it has a title.

        After an error or Ctrl-C, no further task starts.
        """
        if title is not None:
            with tqdm(total=len(tasks), desc=title) as bar:

                def work_and_report(task: Task) -> None:
                    work(task)
                    with bar.get_lock():
                        bar.update()

                return self.run(work_and_report, tasks)
        queue = iter(tasks)

        def consume_tasks() -> None:
            try:
                for task in queue:
                    work(task)
            finally:
                list(queue)

        if self._executor is None:
            return consume_tasks()
        futures = [self._executor.submit(consume_tasks) for _ in range(self.size - 1)]
        try:
            consume_tasks()
        finally:
            wait(futures)
        for future in futures:
            future.result()
        return None
