"""Metaheuristics on one ask/tell loop. They know nothing of networks."""

from .._engine.optimizer import Optimizer
from .._engine.search import Search
from ._abc import ABC
from ._aco import ACO
from ._base import PopulationOptimizer
from ._bbo import BBO
from ._cr_fm_nes import CRFMNES
from ._de import DE
from ._dpso import DPSO
from ._ga import GA
from ._gwo import GWO
from ._jaya import Jaya
from ._l_shade import LSHADE
from ._lbfgs import BatchLBFGS as BatchLBFGS
from ._mbo import MBO
from ._memetic import Memetic
from ._minimize import minimize
from ._mvo import MVO
from ._optimization_run import OptimizationRun
from ._pso import PSO
from ._registry import OPTIMIZERS
from ._registry import resolve_optimizer as resolve_optimizer
from ._sep_cma_es import SepCMAES
from ._sga import SGA
from ._snes import SNES
from ._st_jaya import STJaya

__all__ = [
    "ABC",
    "ACO",
    "BBO",
    "CRFMNES",
    "DE",
    "DPSO",
    "GA",
    "GWO",
    "LSHADE",
    "MBO",
    "MVO",
    "OPTIMIZERS",
    "PSO",
    "SGA",
    "SNES",
    "Jaya",
    "Memetic",
    "OptimizationRun",
    "Optimizer",
    "PopulationOptimizer",
    "STJaya",
    "Search",
    "SepCMAES",
    "minimize",
]
