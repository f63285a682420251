"""The `device` parameter, and the back-end modules that it selects."""

import re
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from .._utils.optional_imports import import_optional_dependency


class Device(NamedTuple):
    """A back end's name, "cpu" or "cuda", and a device's ordinal within it."""

    kind: str
    ordinal: int = 0


def parse_device(device: Any) -> Device:
    """Parse "cpu", "cuda" or "cuda:<ordinal>"."""
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", device) if isinstance(device, str) else None
    if match is None:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:<ordinal>'; got {device!r}.")
    return Device(device.partition(":")[0], int(match[1] or 0))


def import_backend(device: Device, module_name: str) -> ModuleType:
    """Import the "loss" or the "entropy" module of a device's back end, if the device is usable."""
    if device.kind == "cuda":
        for dependency in "torch", "triton":
            import_optional_dependency(dependency, "gpu")
        import_module(".cuda.runtime", __package__).get_torch_device(device.ordinal)
    return import_module(f".{device.kind}.{module_name}", __package__)
