"""The CPU back end: numba kernels on portable SIMD."""
