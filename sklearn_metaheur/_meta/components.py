"""Traverse nested estimators and splitters, and propagate random_state to them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator


def iter_children(component: Any) -> Iterator[Any]:
    """Yield the estimators and splitters in the parameters of `component`, one level deep.

    Unlike `get_params`, this also finds splitters, and estimators in parameter grids.
    """
    if hasattr(component, "get_params"):
        yield from iter_outermost_components(component.get_params(deep=False))


def iter_outermost_components(value: Any) -> Iterator[Any]:
    """Yield the unfrozen estimators and splitters in nested lists, tuples and mappings."""
    if isinstance(value, (str, int, float, type(None), type, FrozenEstimator)):
        return
    if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from iter_outermost_components(item)


def iter_components(value: Any) -> Iterator[Any]:
    """Yield every unfrozen estimator and splitter in `value`, outermost first."""
    for component in iter_outermost_components(value):
        yield component
        for child in iter_children(component):
            yield from iter_components(child)


def generate_seeds(entropy: tuple[int, ...], count: int) -> list[int]:
    """Return `count` independent 31-bit seeds."""
    return (np.random.SeedSequence(entropy).generate_state(count) >> 1).tolist()


def assign_seeds(value: Any, entropy: tuple[int, ...]) -> list[int]:
    """Replace each `random_state` that is None by a distinct seed, and return the seeds."""
    unseeded = [
        component
        for component in iter_components(value)
        if getattr(component, "random_state", 0) is None
        and (
            "random_state" in component.get_params(deep=False)  # SVR has only the attribute
            if hasattr(component, "get_params")
            else getattr(component, "shuffle", True)
        )
    ]
    seeds = generate_seeds(entropy, len(unseeded))
    for component, seed in zip(unseeded, seeds, strict=True):
        if hasattr(component, "set_params"):
            component.set_params(random_state=seed)
        else:
            component.random_state = seed
    return seeds
