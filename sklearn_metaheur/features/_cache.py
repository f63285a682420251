"""A cache of image descriptors, so that cross-validation computes each one once."""

import os
import threading
from collections.abc import Iterable

import numpy as np
import xxhash
from cachetools import LRUCache

from .._utils.types import Array

_MAX_BYTES = 256 * 2**20
# The size of a key and of its dictionary entries.
_OVERHEAD_BYTES = 256


def compute_content_keys(images: Array, context: str) -> list[bytes]:
    """Return, per image, a 128-bit hash of `context`, shape and dtype, and one of its bytes."""
    prefix = xxhash.xxh3_128_digest(repr((context, images.shape[1:], images.dtype.str)).encode())
    rows = np.ascontiguousarray(images).reshape(len(images), -1)
    return [prefix + xxhash.xxh3_128_digest(row.data) for row in rows.view(np.uint8)]


def _get_entry_size(row: bytes) -> int:
    return len(row) + _OVERHEAD_BYTES


class FeatureCache:
    """A thread-safe LRU cache of immutable rows, limited to `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.reset()

    def reset(self) -> None:
        """Remove all rows, and replace the lock with an unlocked one."""
        self._lock = threading.Lock()
        self._rows: LRUCache[bytes, bytes] = LRUCache(self._max_bytes, getsizeof=_get_entry_size)

    def get_rows(self, keys: Iterable[bytes]) -> list[bytes | None]:
        """Return each key's row, or None on a cache miss."""
        with self._lock:
            return list(map(self._rows.get, keys))

    def put_rows(self, keys: Iterable[bytes], rows: Array) -> None:
        """Store a copy of each row, unless it exceeds `max_bytes`."""
        with self._lock:
            for key, row in zip(keys, map(np.ndarray.tobytes, rows), strict=True):
                if _get_entry_size(row) <= self._max_bytes:
                    self._rows[key] = row


CACHE = FeatureCache(_MAX_BYTES)
if hasattr(os, "register_at_fork"):  # A child process must not inherit a held lock.
    os.register_at_fork(after_in_child=CACHE.reset)
