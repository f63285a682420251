"""Device selection, transfers, memory errors and CUDA graphs."""

import gc
import math
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
import triton

from ..._utils.types import Array

#: Whether TRITON_INTERPRET=1 runs the kernels on the host, which is meant for tests.
IS_INTERPRETED = triton.knobs.runtime.interpret
#: Work is divided into chunks whose intermediate results need about this much device memory.
WORKSPACE_BYTES = 2**29
#: The size of one transfer to the device.
TRANSFER_BYTES = 2**24
_MIN_COMPUTE_CAPABILITY = 8, 0
# Capturing a graph costs as much as several direct launches.
_LAUNCHES_BEFORE_CAPTURE = 2
_MAX_GRAPH_COUNT = 64
_CAPTURE_LOCK = threading.Lock()


@cache
def get_torch_device(ordinal: int) -> torch.device:
    """Return a CUDA device, or raise an error that says why the kernels cannot run on it."""
    name = f"device='cuda:{ordinal}'" if ordinal else "device='cuda'"
    device_count = 1 if IS_INTERPRETED else torch.cuda.device_count()
    if not IS_INTERPRETED and not (torch.version.cuda and torch.cuda.is_available()):
        cause = "finds no GPU or no driver" if torch.version.cuda else "was built without CUDA"
        raise RuntimeError(
            f"{name} needs an NVIDIA GPU, but torch {torch.__version__} {cause}. "
            "Use device='cpu' on this machine."
        )
    if ordinal >= device_count:
        raise ValueError(f"{name} does not exist: the highest ordinal is {device_count - 1}.")
    if IS_INTERPRETED:
        return torch.device("cpu")
    if (capability := torch.cuda.get_device_capability(ordinal)) < _MIN_COMPUTE_CAPABILITY:
        raise RuntimeError(
            f"{name} needs compute capability {_MIN_COMPUTE_CAPABILITY} or higher, but "
            f"{torch.cuda.get_device_name(ordinal)} has {capability}. Use device='cpu'."
        )
    return torch.device("cuda", ordinal)


def select_device(device: torch.device) -> torch.cuda.device:
    """Return a context in which Triton launches on `device`."""
    return torch.cuda.device(-1 if IS_INTERPRETED else device)


@contextmanager
def report_memory_errors(byte_count: float, subject: str, hint: str) -> Iterator[None]:
    """Convert a failed device allocation to an error that states the job's size."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ValueError(
            f"{subject} would need about {byte_count / 2**30:,.2f} GiB of GPU memory, which is "
            f"more than is free. {hint}"
        ) from error


def allocate_pinned(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """Allocate host memory that the device can read and write asynchronously."""
    return torch.empty(shape, dtype=dtype, device="cpu", pin_memory=not IS_INTERPRETED)


def upload_array(values: Array, device: torch.device) -> torch.Tensor:
    """Start copying an array of any strides and byte order. Long doubles become float64."""
    dtype = np.dtype(np.float64 if values.dtype == np.longdouble else values.dtype.name)
    staging = allocate_pinned(values.shape, getattr(torch, dtype.name))
    np.copyto(staging.numpy(), values)
    return staging.to(device, non_blocking=True)


def iter_chunks(count: int, item_bytes: float, chunk_bytes: int) -> Iterator[slice]:
    """Divide `count` items into slices of about `chunk_bytes`, with at least one item each."""
    step = math.ceil(chunk_bytes / max(item_bytes, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


@cache
def _get_capture_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device, priority=-1)


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Prevent the collection of an unreachable graph, which would invalidate a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class GraphLauncher:
    """Runs a sequence of launches to completion, as a CUDA graph once its arguments recur.

    `launch` must not allocate device memory.
    """

    def __init__(self, launch: Callable[..., None], device: torch.device) -> None:
        self._launch = launch
        self._device = device
        self._stream = None if IS_INTERPRETED else torch.cuda.current_stream(device)
        self._launch_counts: Counter[Hashable] = Counter()
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def run(self, *arguments: int) -> None:
        """Call `launch(*arguments)`, and wait for the device."""
        if self._stream is None:
            self._launch(*arguments)
            return
        if graph := self._graphs.get(arguments):
            graph.replay()
        else:
            with select_device(self._device):
                self._launch(*arguments)
                self._launch_counts[arguments] += 1
                is_recurring = self._launch_counts[arguments] >= _LAUNCHES_BEFORE_CAPTURE
                if is_recurring and len(self._graphs) < _MAX_GRAPH_COUNT:
                    self._graphs[arguments] = self._capture_graph(arguments)
        self._stream.synchronize()

    def _capture_graph(self, arguments: tuple[int, ...]) -> torch.cuda.CUDAGraph:
        # torch.cuda.graph would also synchronize the device and empty the allocator's cache.
        graph = torch.cuda.CUDAGraph()
        with _CAPTURE_LOCK, _disable_gc(), torch.cuda.stream(_get_capture_stream(self._device)):
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._launch(*arguments)
            finally:
                graph.capture_end()
        return graph
