"""The options that all algorithms share, and the stopping rules that they define."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._utils.validation import check_integer, check_number
from .search import Search


@dataclass
class RunOptions:
    """The user's settings, validated. `minimize` documents them."""

    #: The budget if neither `max_iter` nor `max_evals` is given.
    default_max_evals: int
    population_size: int | None = None
    max_iter: int | None = None
    max_evals: int | None = None
    max_time: float | None = None
    n_iter_no_change: int | None = None
    tol: float = 0.0
    target_loss: float | None = None
    callback: Callable[[Any], Any] | None = None
    verbose: int = 0
    #: Evaluations that preparing the run has used. They count against `max_evals`.
    initial_evals: int = 0
    #: The `time.monotonic` at which `max_time` expires.
    deadline: float = math.inf

    def __post_init__(self) -> None:
        for name in "population_size", "max_iter", "max_evals", "n_iter_no_change":
            if getattr(self, name) is not None:
                setattr(self, name, check_integer(getattr(self, name), name, 1))
        check_number(self.tol, "tol", 0)
        if self.target_loss is not None:
            check_number(self.target_loss, "target_loss")
        if not (self.callback is None or callable(self.callback)):
            raise ValueError(f"callback must be callable or None, got {self.callback!r}.")
        if self.max_time is not None:
            timeout = check_number(self.max_time, "max_time", 0, strict=True)
            self.deadline = min(self.deadline, time.monotonic() + timeout)


def get_stop_reason(search: Search, options: RunOptions, has_validation: bool) -> str:
    """Return the name of the rule that ends the run after this generation, or ""."""
    if options.target_loss is not None and search.best_loss <= options.target_loss:
        return "target_loss"
    if options.n_iter_no_change and search.n_iter_no_change >= options.n_iter_no_change:
        return "early_stopping" if has_validation else "n_iter_no_change"
    if search.generation >= search.max_iter:
        return "max_iter"
    if search.n_evals >= search.max_evals:
        return "max_evals"
    if options.max_time is not None and time.monotonic() >= options.deadline:
        return "max_time"
    return ""


def invoke_callback(callback: Callable[..., Any], state: Any) -> None:
    """Pass `state` by position or, as SciPy allows, to a keyword-only `intermediate_result`."""
    code = getattr(callback, "__code__", None)
    keyword_names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()
    if "intermediate_result" in keyword_names:
        callback(intermediate_result=state)
    else:
        callback(state)
