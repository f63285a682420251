"""The optimization loop that the networks, `minimize` and the feature selector share."""

from .callbacks import report_to_callbacks
from .estimator_mixin import OptimizerMixin
from .function_optimizer import FunctionOptimizer, OptimizerFunction
from .objective import GRADIENT_COST, DifferentiableObjective, Objective, validate_losses
from .optimizer import GradientRequest, Optimizer, Proposal
from .result import History, RunResult
from .run import Run, run_optimizer
from .search import POPULATION_COPIES, Perturbation, Search, Space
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
    "Perturbation",
    "Proposal",
    "Run",
    "RunOptions",
    "RunResult",
    "Search",
    "Space",
    "report_to_callbacks",
    "run_optimizer",
    "validate_losses",
]
