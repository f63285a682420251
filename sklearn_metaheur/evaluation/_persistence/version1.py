"""Recognize the checkpoints of release 0.1.0, whose format is version 1.

Version 1 stored hashes only: of the data, of the splits, and of every constructor parameter.
This module recomputes them from today's objects. Its tables and its hash function are frozen.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from numbers import Integral
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
import xxhash
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import RepeatedStratifiedKFold

from ..._meta.components import iter_components
from ..._utils.types import Array, Split
from ...model_selection import RepeatedStratifiedGroupKFold, assign_greedily
from .._execution.cross_validation import Dataset
from .checkpoint import Checkpoint, Manifest
from .fingerprint import PACKAGE_NAME, get_public_module_name, is_library_module
from .hash_components import hash_array
from .signature import THIRD_PARTY_VERSION, Signature, is_default_value

#: The constructor parameters that our classes of 0.1.0 have gained since.
_ADDED_PARAMETERS = {
    *("callback", "device", "max_time", "noise_scale", "width_noise", "width_penalty"),
    *("initial_weight_fraction", "initial_width_fraction", "default_population_limit"),
}
#: The networks' defaults in 0.1.0, for the parameters whose default may since have changed.
_RELEASED_DEFAULTS = {"optimizer": "cr-fm-nes", "hidden_layer_sizes": (24,)}
#: The hashes of the presets' functions under Python 3.14, 3.15 and 3.11.
_PRESET_FUNCTION_HASHES = (
    {
        "_central_half": "95a64bb01f341a46739101761ece7429",
        "_brightness": "ea1e70f7562686a7755229dccf03252e",
    },
    {
        "_central_half": "1207363a38c17a8a3fb35099fa759547",
        "_brightness": "eefc296cc98cd1f3c1fc500ef622df9d",
    },
    {
        "_central_half": "c191b119eaacea97857221b2c1808b8c",
        "_brightness": "faafe7bc3178109ea94762eaff7c66da",
    },
)
#: Version 1 hashed `n_jobs`. These stored values are tried besides the current one.
_COMMON_JOB_COUNTS = None, -1, 1, 2, 4, 8, 16


def rebuild_splits(
    checkpoint: Checkpoint, manifest: Manifest, dataset: Dataset, cv: Any
) -> list[Split]:
    """Return the splits of a version-1 manifest, or raise ValueError for another study."""
    hasher = Version1Hasher()
    values = {
        "X": dataset.X,
        "y": dataset.task.get_targets(),
        "groups": dataset.groups,
        "pos_label": dataset.task.pos_label,
    }
    checkpoint.check_header(manifest.header, {k: hasher.compute(v) for k, v in values.items()})
    splits = dataset.make_splits(_make_released_splitter(cv, dataset.groups, dataset.seed))
    checkpoint.check_header(manifest.header, {"cv": hasher.compute(splits)})
    return splits


def assign_signature(
    checkpoint: Checkpoint, dataset: Dataset, name: str, estimator: Any, signature: Signature
) -> None:
    """Give the version-1 fits of `name` a signature, if they are those of `estimator`."""
    for series in checkpoint.stored_series[name]:
        if not isinstance(series.signature, str):
            continue
        if series.signature not in _iter_settings_hashes(estimator):
            if not (series.has_failure or signature.function_paths):
                raise checkpoint.make_mismatch_error([f"the settings of {name!r}"])
        elif signature.training_version == THIRD_PARTY_VERSION:
            series.signature = signature
        elif _is_verifiable(estimator, len(np.unique(dataset.task.y))):
            series.signature = replace(signature, training_version=1)
        if isinstance(series.signature, str) and len(checkpoint.stored_series[name]) == 1:
            checkpoint.warn(f"is not used for {name!r}: its fits from 0.1.0 cannot be verified")


class Version1GroupKFold(RepeatedStratifiedGroupKFold):
    """Regenerates the folds of version-1 checkpoints, which store only a hash of them."""

    def _iter_assignments(self, counts: Array, rng: np.random.Generator) -> Iterator[Array]:
        # Summing 1 / class size per row reproduces the rounding, which decides ties.
        shares = np.column_stack(
            [np.r_[0, np.full(sum(sizes), 1 / sum(sizes)).cumsum()][sizes] for sizes in counts.T]
        )
        while True:
            yield assign_greedily(shares, self.n_splits, rng)


@dataclass
class Version1Hasher:
    """The hash function of version 1, applied to objects as 0.1.0 would have constructed them."""

    #: Replacements for parameters of ours that are at today's default.
    released_defaults: Mapping[str, Any] = field(default_factory=dict)
    #: Replacements for parameters of any estimator.
    overrides: Mapping[str, Any] = field(default_factory=dict)
    function_hashes: Mapping[str, str] = field(default_factory=dict)
    #: Becomes False on a value of which version 1 hashed only a part.
    is_complete: bool = True

    def compute(self, value: Any) -> str:
        """Return the hash that 0.1.0 stored for `value`."""
        if isinstance(value, np.ndarray) and value.dtype != object and value.ndim:
            return hash_array(value)
        if _is_preset_function(value) and value.__name__ in self.function_hashes:
            return self.function_hashes[value.__name__]
        content = self._decompose(value)
        text = content if isinstance(content, str) else " ".join(map(self.compute, content))
        return xxhash.xxh3_128_hexdigest(f"{type(value).__qualname__} {text}".encode())

    def _decompose(self, value: Any) -> Any:
        if isinstance(value, str | int | float | None):
            return repr(value)
        if isinstance(value, type):
            return value.__qualname__
        if isinstance(value, list | tuple):
            return value
        if isinstance(value, Mapping):
            return sorted(map(self.compute, value.items()))
        if isinstance(value, set | frozenset):
            return sorted(map(self.compute, value))
        if isinstance(value, np.ndarray):
            return [value.tolist()]
        if sparse.issparse(value):
            matrix = value.tocoo()
            return matrix.shape, matrix.row, matrix.col, matrix.data
        if hasattr(value, "iloc") and value.ndim == 2:
            return [(label, column.to_numpy()) for label, column in value.items()]
        if hasattr(value, "to_numpy"):
            return [value.to_numpy()]
        if isinstance(value, FrozenEstimator):
            return [_drop_added_parameters(value.estimator, vars(value.estimator))]
        if hasattr(value, "get_params"):
            return [self._restore_parameters(value)]
        if isinstance(value, FunctionType):
            self.is_complete &= not value.__kwdefaults__ or is_library_module(value.__module__)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, [c for c in cells if c is not value]
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, np.random.RandomState):
            return value.get_state()
        if isinstance(value, np.random.Generator):
            return [value.bit_generator.state]
        if hasattr(value, "dist"):  # a frozen SciPy distribution
            return type(value.dist), value.args, value.kwds
        if hasattr(value, "__name__"):
            self.is_complete &= not isinstance(value, MethodType | np.vectorize)
            return value.__name__
        return [vars(value)] if hasattr(value, "__dict__") else repr(value).split(" at 0x")[0]

    def _restore_parameters(self, estimator: Any) -> dict[str, Any]:
        parameters = _drop_added_parameters(estimator, estimator.get_params(deep=False))
        replacements = dict(self.overrides)
        if _has_our_constructor(estimator):
            replacements |= {
                name: default
                for name, default in self.released_defaults.items()
                if is_default_value(estimator, name, parameters.get(name))
            }
        return {name: replacements.get(name, value) for name, value in parameters.items()}


def _iter_settings_hashes(estimator: Any) -> Iterator[str]:
    """Yield each hash that the same program may have stored for `estimator` under 0.1.0."""
    all_overrides = [{}, *({"n_jobs": count} for count in _COMMON_JOB_COUNTS)]
    # A value equal to today's default may have been omitted, or passed explicitly.
    default_choices = list(product(*([(item,), ()] for item in _RELEASED_DEFAULTS.items())))
    for overrides, function_hashes, choice in product(
        all_overrides, [{}, *_PRESET_FUNCTION_HASHES], default_choices
    ):
        yield Version1Hasher(dict(sum(choice, ())), overrides, function_hashes).compute(estimator)


def _is_verifiable(estimator: Any, class_count: int) -> bool:
    """Return False if version 1 could not tell `estimator` from one with other results."""
    hasher = Version1Hasher()
    hasher.compute(estimator)
    # Version 1 took the three columns of class pairs for those of the three classes.
    has_pairwise_scores = class_count == 3 and any(
        getattr(component, "decision_function_shape", None) == "ovo"
        for component in iter_components(estimator)
    )
    return hasher.is_complete and not has_pairwise_scores


def _make_released_splitter(cv: Any, groups: Array | None, seed: int) -> Any:
    """Return a splitter that gives the folds that `cv` gave in 0.1.0."""
    if cv is None or isinstance(cv, Integral):
        splitter_class = RepeatedStratifiedKFold if groups is None else Version1GroupKFold
        n_splits, n_repeats = (10, 10) if cv is None else (int(cv), 1)
        return splitter_class(n_splits=n_splits, n_repeats=n_repeats, random_state=seed % 2**32)
    if getattr(type(cv), "split", None) is RepeatedStratifiedGroupKFold.split:
        return Version1GroupKFold(cv.n_splits, cv.n_repeats, random_state=cv.random_state)
    return cv


def _is_preset_function(value: Any) -> bool:
    return (
        isinstance(value, FunctionType)
        and get_public_module_name(str(value.__module__)) == f"{PACKAGE_NAME}.presets"
    )


def _has_our_constructor(estimator: Any) -> bool:
    return str(type(estimator).__init__.__module__).startswith(f"{PACKAGE_NAME}.")


def _drop_added_parameters(estimator: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Omit the parameters added since 0.1.0, unless they are set, which then changes the hash."""
    added = _ADDED_PARAMETERS if _has_our_constructor(estimator) else set()
    return {
        k: v for k, v in values.items() if not (k in added and is_default_value(estimator, k, v))
    }
