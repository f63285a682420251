"""Report a fit and its generations to the callbacks of scikit-learn's `set_callbacks`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from scipy.optimize import OptimizeResult
from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from .stopping import RunOptions, invoke_callback


@contextmanager
def report_to_callbacks(
    estimator: Any,
    options: RunOptions,
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    build_attributes: Callable[[OptimizeResult], dict[str, Any]],
) -> Iterator[None]:
    """Report the enclosed fit as a task, with a subtask per generation that may stop the run.

    `build_attributes` gives the fitted attributes for the best point of a generation.
    """
    if not hasattr(estimator, "_skl_callbacks"):
        yield
        return
    routed = {}
    if hasattr(estimator, "_add_callback_routing"):  # scikit-learn 1.9 routes nothing to them
        if get_config()["enable_metadata_routing"]:
            given = {name: value for name, value in metadata.items() if value is not None}
            routed = process_routing(estimator, "fit", **given).callback
        else:
            routed = estimator._get_manual_callback_params(metadata.get("sample_weight"))
    begin, end = (
        {"estimator": estimator, "X": X, "y": y, "metadata": routed and routed[hook]}
        for hook in ("on_fit_task_begin", "on_fit_task_end")
    )
    context = estimator._init_callback_context(max_subtasks=options.max_iter)
    user_callback = options.callback

    def report_generation(state: OptimizeResult) -> None:
        task = context.subcontext(task_name="generation")
        task.call_on_fit_task_begin(**begin)
        should_stop = task.call_on_fit_task_end(
            **end, reconstruction_attributes=lambda: build_attributes(state)
        )
        if user_callback is not None:
            invoke_callback(user_callback, state)
        if should_stop:
            raise StopIteration

    options.callback = report_generation
    context.call_on_fit_task_begin(**begin)
    yield
    context.call_on_fit_task_end(**end, reconstruction_attributes={})
