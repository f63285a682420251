"""The decorators of kernels that depend on the vector width."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from ..._utils.jit import compile_kernel, kernel
from .simd import CPU_FEATURES

# numba's cache notices changes to a kernel's own file only, yet kernels inline these modules,
# whose vector width and instructions follow the CPU features.
_INLINED_MODULES = "simd.py", "layers.py", "heads.py", "loss_kernel.py", "quantized.py"
_CACHE_KEY = zlib.crc32(
    b"".join(files(__package__).joinpath(name).read_bytes() for name in _INLINED_MODULES)
    + CPU_FEATURES.encode()
)


def simd_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a call of `@vectorized` code, whose rounding steps must not be regrouped."""
    return compile_kernel(_add_cache_key(function), {"contract"})


def tile_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile plain loops that read constants of `simd`, such as `LANES`."""
    return kernel(_add_cache_key(function))


def _add_cache_key(function: Callable[..., Any]) -> Callable[..., Any]:
    function.__qualname__ += f"_{_CACHE_KEY:08x}"
    return function
