"""Content hashes of data and parameter values, which are equal in every process.

Stored checkpoints hold these hashes, so a value's hash must stay the same in later releases.
"""

import dis
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import xxhash

from .hash_components import FingerprintError, get_hash_components

PACKAGE_NAME = __name__.partition(".")[0]

_SCALAR_TYPES = {str, bytes, int, float, complex, bool, type(None)}
#: Packages that are libraries even in an editable installation.
_CORE_PACKAGES = {PACKAGE_NAME, "sklearn", "numpy", "scipy", "pandas", "polars", "joblib", "numba"}
#: The module under which each of our classes that has since moved is hashed.
_HASHED_MODULES = {
    f"{PACKAGE_NAME}.model_selection": f"{PACKAGE_NAME}.evaluation",
    f"{PACKAGE_NAME}.kernel_ridge": f"{PACKAGE_NAME}.presets",
}


def compute_fingerprint(value: Any) -> str:
    """Hash `value` by content. Classes count by name, and functions without their globals."""
    return Hasher().compute(value)


class Hasher:
    """Hashes an object graph, and records what it contains."""

    def __init__(self) -> None:
        #: Whether there is an estimator or optimizer of ours, or a subclass of one.
        self.uses_package = False
        #: The functions and the classes' methods of the user's that there are.
        self.user_functions: list[FunctionType] = []
        #: Whether there is a function, method or callable object of the user's.
        self.has_user_function = False
        # Each entry keeps its object alive, so that the id is not reused.
        self._memo: dict[int, tuple[Any, str]] = {}

    def compute(self, value: Any) -> str:
        """Return the hash of `value`, or raise FingerprintError."""
        try:
            return self._hash(value)
        except RecursionError as error:
            raise FingerprintError("an object is nested too deeply") from error

    def _hash(self, value: Any) -> str:
        if type(value) in _SCALAR_TYPES:
            return repr(value)
        if id(value) not in self._memo:
            self._memo[id(value)] = value, "cycle"
            text = " ".join(map(self._hash, self._decompose(value)))
            self._memo[id(value)] = value, xxhash.xxh3_128_hexdigest(text.encode())
        return self._memo[id(value)][1]

    def _decompose(self, value: Any) -> list[Any]:
        """Return the values that together determine `value`."""
        value_type = type(value)
        if value_type in (list, tuple):
            return [value_type.__name__, *value]
        if value_type in (dict, MappingProxyType):
            return ["dict", *sorted(map(self._hash, value.items()))]
        if value_type in (set, frozenset):
            return ["set", *sorted(map(self._hash, value))]
        if isinstance(value, type):
            return self._decompose_class(value)
        if isinstance(value, FunctionType):
            return self._decompose_function(value)
        if isinstance(value, CodeType):
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            body = value.co_code, value.co_exceptiontable, value.co_consts, value.co_names
            return ["code", arguments, body]
        if isinstance(value, ModuleType):
            return ["module", value.__name__]
        self.has_user_function |= callable(value) and not is_library_module(value_type.__module__)
        hashed_type = np.ndarray if isinstance(value, np.memmap) else value_type
        return [hashed_type, *get_hash_components(value)]

    def _decompose_class(self, cls: type) -> list[Any]:
        self.uses_package |= hasattr(cls, "get_params") and any(
            base.__module__.startswith(f"{PACKAGE_NAME}.") for base in cls.__mro__
        )
        if is_library_module(cls.__module__):
            return _describe_library_name(cls)
        bases = [base for base in cls.__mro__ if not is_library_module(base.__module__)]
        members = [member for base in bases for member in vars(base).values()]
        self.user_functions += [member for member in members if isinstance(member, FunctionType)]
        return ["class", cls.__qualname__]

    def _decompose_function(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        closure = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable is not assigned yet
                closure[name] = cell.cell_contents
        defaults = function.__defaults__, function.__kwdefaults__
        if not is_library_module(function.__globals__.get("__name__", "")):
            self.has_user_function = True
            self.user_functions.append(function)
            return ["function", code, defaults, closure, vars(function)]
        if is_library_module(function.__module__) and "<" not in function.__qualname__:
            return _describe_library_name(function)
        return ["library closure", code.co_qualname, defaults, closure]


def hash_source(functions: list[FunctionType]) -> str:
    """Hash the instructions and the scalar defaults, which no docstring or comment changes."""

    def list_instructions(code: CodeType) -> list[Any]:
        return [
            list_instructions(i.argval) if isinstance(i.argval, CodeType) else (i.opname, i.argval)
            for i in dis.get_instructions(code)
        ]

    sources = []
    for function in functions:
        defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        scalars = [value for value in defaults if type(value) in _SCALAR_TYPES]
        sources.append(compute_fingerprint([list_instructions(function.__code__), scalars]))
    return compute_fingerprint(sorted(set(sources)))


def is_library_module(module_name: str | None) -> bool:
    """Return True for the standard library, this package and installed packages."""
    package_name = (module_name or "__main__").partition(".")[0]
    if package_name in _CORE_PACKAGES or package_name in sys.builtin_module_names:
        return True
    modules = sys.modules.get(module_name or ""), sys.modules.get(package_name)
    # An extension submodule has no file.
    path = Path(next(filter(None, (getattr(m, "__file__", None) for m in modules)), ""))
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return package_name != "__main__" and (
        is_installed or path.is_relative_to(sysconfig.get_path("stdlib"))
    )


def get_public_module_name(module_name: str) -> str:
    """Drop the private parts of a dotted name, which a library may change."""
    package_name, *parts = module_name.split(".")
    return ".".join([package_name, *(part for part in parts if not part.startswith("_"))])


def _describe_library_name(value: Any) -> list[Any]:
    module_name = get_public_module_name(value.__module__)
    return ["library", _HASHED_MODULES.get(module_name, module_name), value.__qualname__, ""]
