"""The optimizers by name."""

from typing import Any

from sklearn.base import clone

from .._engine import FunctionOptimizer
from .._engine.optimizer import Optimizer
from ._abc import ABC
from ._aco import ACO
from ._bbo import BBO
from ._cr_fm_nes import CRFMNES
from ._de import DE
from ._dpso import DPSO
from ._ga import GA
from ._gwo import GWO
from ._jaya import Jaya
from ._l_shade import LSHADE
from ._mbo import MBO
from ._mvo import MVO
from ._pso import PSO
from ._sep_cma_es import SepCMAES
from ._sga import SGA
from ._snes import SNES
from ._st_jaya import STJaya

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "st-jaya": STJaya,
    "jaya": Jaya,
    "mbo": MBO,
    "pso": PSO,
    "dpso": DPSO,
    "ga": GA,
    "sga": SGA,
    "bbo": BBO,
    "aco": ACO,
    "abc": ABC,
    "de": DE,
    "gwo": GWO,
    "mvo": MVO,
    "l-shade": LSHADE,
    "snes": SNES,
    "sep-cma-es": SepCMAES,
    "cr-fm-nes": CRFMNES,
}


def resolve_optimizer(optimizer: Any) -> Optimizer:
    """Return an optimizer that one run may keep its state on."""
    if isinstance(optimizer, Optimizer):
        return _mark_built_in(clone(optimizer))
    if isinstance(optimizer, str) and optimizer in OPTIMIZERS:
        return _mark_built_in(OPTIMIZERS[optimizer]())
    if callable(optimizer) and not isinstance(optimizer, type):
        return FunctionOptimizer(optimizer)
    raise ValueError(
        f"Unknown optimizer {optimizer!r}. Give an Optimizer instance, a callable "
        f"optimizer(fun, bounds, rng), or one of {', '.join(map(repr, OPTIMIZERS))}."
    )


def _mark_built_in(rule: Optimizer) -> Optimizer:
    """Spare the loop a pass over each population. A subclass may have dropped the clipping."""
    rule._stays_in_box = type(rule).__module__.startswith(f"{__package__}.")
    return rule
