"""A clock that excludes just-in-time compilation."""

import threading
import time
from functools import cache
from typing import Any

import numpy as np
from numba.core import entrypoints, event
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data


class _CompilationState(threading.local):
    depth = 0
    start_time = 0.0
    total_time = 0.0


class _CompilationListener(event.Listener):
    """Sum, per thread, the time spent in or waiting for numba's reentrant compiler lock."""

    def __init__(self) -> None:
        self.state = _CompilationState()

    def on_start(self, event: Any) -> None:
        if not self.state.depth:
            self.state.start_time = time.perf_counter()
        self.state.depth += 1

    def on_end(self, event: Any) -> None:
        if self.state.depth == 1:
            self.state.total_time += time.perf_counter() - self.state.start_time
        # The depth is 0 if the listener was registered while this thread held the lock.
        self.state.depth = max(0, self.state.depth - 1)


@cache
def _get_listener() -> _CompilationListener:
    # numba and scikit-learn each scan the installed packages for plugins on first use.
    entrypoints.init_all()
    validate_data(BaseEstimator(), np.zeros((1, 1)))
    listener = _CompilationListener()
    event.register("numba:compiler_lock", listener)
    return listener


def read_clock() -> float:
    """Return `time.perf_counter()` minus this thread's time compiling or loading kernels."""
    state = _get_listener().state
    return time.perf_counter() - state.total_time
