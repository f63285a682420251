"""The optimization loop that the networks, `minimize` and the feature selector share."""

from .estimator_mixin import OptimizerMixin
from .function_optimizer import FunctionOptimizer, OptimizerFunction
from .objective import GRADIENT_COST, DifferentiableObjective, Objective, validate_losses
from .optimizer import GradientRequest, Optimizer, Proposal
from .result import History, RunResult
from .run import Run, run_optimizer
from .search import POPULATION_COPIES, Search, Space
from .stopping import RunOptions

__all__ = [
    "GRADIENT_COST",
    "POPULATION_COPIES",
    "DifferentiableObjective",
    "FunctionOptimizer",
    "GradientRequest",
    "History",
    "Objective",
    "Optimizer",
    "OptimizerFunction",
    "OptimizerMixin",
    "Proposal",
    "Run",
    "RunOptions",
    "RunResult",
    "Search",
    "Space",
    "run_optimizer",
    "validate_losses",
]
