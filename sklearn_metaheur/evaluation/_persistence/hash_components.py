"""The parts that determine the content of an object, for hashing."""

import copyreg
import io
import logging
import pickle
import sys
import threading
from collections.abc import Iterator
from types import MethodType
from typing import Any

import joblib
import numpy as np
import xxhash
from scipy import sparse, stats

from ..._utils.types import Array

#: Objects whose state cannot change a result.
_OPERATIONAL_TYPES = (
    logging.Logger,
    joblib.Memory,
    type(threading.Lock()),
    type(threading.RLock()),
)
#: Packages whose decorators return a callable object that only delegates to `__wrapped__`.
_DECORATOR_PACKAGES = {"functools", "joblib", "numba", "numpy"}
_CHUNK_SIZE = 2**24


class FingerprintError(TypeError):
    """An object's state is not accessible, so results that depend on it cannot be reused."""


def hash_array(array: Array) -> str:
    """Hash the dtype, the shape and the bytes of a numeric array, in bounded memory."""
    digest = xxhash.xxh3_128(f"{array.dtype}{array.shape}".encode())
    for rows in np.array_split(array, array.nbytes // _CHUNK_SIZE + 1):
        digest.update(rows.tobytes())
    return digest.hexdigest()


def get_hash_components(value: Any) -> list[Any]:
    """Return the parts of an object that is no builtin container, class, function or module."""
    return _decompose_data(value) or _decompose_wrapper(value) or _decompose_object(value)


def _decompose_data(value: Any) -> list[Any]:
    """Decompose arrays and data frames, whose pickles depend on the memory layout."""
    if isinstance(value, np.ma.MaskedArray):
        return [value.data, np.ma.getmaskarray(value)]
    if isinstance(value, np.ndarray):
        if value.dtype.names:  # the padding between fields is uninitialized
            return [(name, value[name]) for name in value.dtype.names]
        if value.dtype.kind in "OT":
            return [value.shape, value.ravel().tolist()]
        return [value.ndim, hash_array(np.atleast_1d(value))]
    if sparse.issparse(value):
        matrix = value.tocoo()
        return [matrix.shape, matrix.coords, matrix.data]
    pd = sys.modules.get("pandas")
    if pd and isinstance(value, pd.DataFrame):
        return [value.index, [(name, column.array) for name, column in value.items()]]
    if pd and isinstance(value, pd.Series):
        return [value.name, value.index, value.array]
    if pd and isinstance(value, pd.Categorical):
        return [value.categories, value.ordered, value.codes]
    if pd and isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return [str(value.dtype), value.to_numpy()]
    pl = sys.modules.get("polars")
    if pl and isinstance(value, pl.DataFrame):
        return [value.get_columns()]
    if pl and isinstance(value, pl.Series):
        return [value.name, str(value.dtype), value.is_null().to_numpy(), value.to_numpy()]
    return []


def _decompose_wrapper(value: Any) -> list[Any]:
    """Decompose objects whose pickles omit their code or include irrelevant state."""
    if isinstance(value, _OPERATIONAL_TYPES) or value is sys.stdout or value is sys.stderr:
        return ["operational"]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, np.vectorize):
        return [value.pyfunc, value.otypes, value.excluded, value.signature]
    package_name = type(value).__module__.partition(".")[0]
    if package_name in _DECORATOR_PACKAGES and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, stats.rv_continuous | stats.rv_discrete):
        return _decompose_distribution(value)
    return []


def _decompose_distribution(distribution: Any) -> list[Any]:
    """Omit the reference to NumPy's global generator, whose state differs per process."""
    name = distribution.name
    state = distribution.__getstate__()
    if type(getattr(stats, name, None)) is type(distribution):
        return [name]
    return [{k: v for k, v in state.items() if k != "_random_state"}]


def _decompose_object(value: Any) -> list[Any]:
    """Decompose any other object by the pickle protocol."""
    try:
        if isinstance(value, io.IOBase):
            raise TypeError("a stream's content is not part of its state")
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # a global name; pickle checks that it is importable
            return [pickle.dumps(value, 4)]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    except Exception as error:
        raise FingerprintError(f"a {type(value).__name__} object cannot be hashed") from error
