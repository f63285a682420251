"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def import_optional_dependency(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This feature needs {module}. Install it with "
            f'`pip install "sklearn-metaheur[{extra}]"`, or with '
            f'`pip install ".[{extra}]"` in a checkout.'
        ) from error
