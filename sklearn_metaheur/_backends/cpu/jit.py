"""How this package compiles a function."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numba

from .simd import CPU_FEATURES

# numba's cache notices changes to a kernel's own file only, yet kernels inline these modules,
# whose vector width and instructions follow the CPU features.
_INLINED_MODULES = "simd.py", "layers.py", "heads.py", "loss_kernel.py", "quantized.py"
_CACHE_KEY = zlib.crc32(
    b"".join(files(__package__).joinpath(name).read_bytes() for name in _INLINED_MODULES)
    + CPU_FEATURES.encode()
)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile plain loops, with every fast-math flag that leaves NaN and division alone."""
    return _compile(function, {"contract", "reassoc", "nsz"})


def simd_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a call of `@vectorized` code, whose rounding steps must not be regrouped."""
    return _compile(function, {"contract"})


def _compile(function: Callable[..., Any], fastmath: set[str]) -> Callable[..., Any]:
    """Compile on first use: serial, without the GIL, and cached on disk if possible."""
    function.__qualname__ += f"_{_CACHE_KEY:08x}"
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": fastmath,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache directory is writable
        return numba.njit(**options)(function)
