"""Opening pickles that predate some constructor parameters."""

import inspect
from typing import Any, ClassVar


class PickleMigrationMixin:
    """Supply the constructor parameters that an estimator's pickle lacks.

    A missing parameter takes its value from `_legacy_parameters`, else its default.
    """

    #: For each added parameter whose default changes results, the value that keeps them.
    _legacy_parameters: ClassVar[dict[str, Any]] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters
        missing = {
            name: self._legacy_parameters.get(name, parameter.default)
            for name, parameter in parameters.items()
            if name not in state and parameter.default is not parameter.empty
        }
        super().__setstate__(missing | state)  # type: ignore[misc]
