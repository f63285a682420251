"""What every estimator with an `optimizer` parameter shares."""

from typing import Any, Self

from .stopping import RunOptions

_OPTION_NAMES = (
    "population_size",
    "max_iter",
    "max_evals",
    "max_time",
    "n_iter_no_change",
    "tol",
    "target_loss",
    "callback",
    "verbose",
)


class OptimizerMixin:
    """Guards `set_params`, and collects whichever `RunOptions` the estimator has."""

    optimizer: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including the optimizer's own as ``optimizer__<name>``."""
        optimizer = params.get("optimizer", self.optimizer)
        nested_names = [name for name in params if name.startswith("optimizer__")]
        if nested_names and not hasattr(optimizer, "set_params"):
            raise ValueError(
                f"Cannot set {nested_names[0]} while optimizer is {optimizer!r}: a string or "
                "function has no settings. Pass an object instead, such as optimizer=MBO() from "
                "sklearn_metaheur.optimizers."
            )
        return super().set_params(**params)  # type: ignore[misc]

    def _build_run_options(self, default_max_evals: int) -> RunOptions:
        """Validate the stopping parameters, and start the clock of `max_time`."""
        given = {name: getattr(self, name) for name in _OPTION_NAMES if hasattr(self, name)}
        return RunOptions(default_max_evals, **given)
