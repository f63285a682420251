"""The ask/tell interface."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from sklearn.base import BaseEstimator

from .._utils.pickling import PickleMigrationMixin
from .._utils.types import Array
from .search import Search


class GradientRequest(NamedTuple):
    """Candidates whose gradients the loop is to leave in `Search.gradients`."""

    candidates: Array


Proposal = Array | tuple[Array, Array] | GradientRequest


class Optimizer(PickleMigrationMixin, BaseEstimator, ABC):
    """An update rule: it proposes candidates and learns from their losses.

    Constructor parameters are the algorithm's own settings, as in any scikit-learn
    estimator. Each run works on a clone, so a subclass keeps its run state on `self`.
    The loop that calls it owns the budget, the best point and the stopping rules.
    """

    #: Smallest population with which the rule works.
    min_population_size: ClassVar[int] = 2
    #: Whether the rule also searches the problem's structural variables (a network's widths).
    searches_structure: bool = False
    #: Whether the loop clips the rule's candidates to the box.
    is_bounded: bool = True
    # Set for the built-in rules, whose candidates the loop need not check.
    _stays_in_box = False
    #: Whether the rule asks for gradients. The loop refuses them to any other rule.
    uses_gradient: ClassVar[bool] = False

    def default_population_size(self, n_variables: int) -> int:
        """Return the population size to use when the user gives none."""
        return 30

    def start(self, search: Search) -> None:
        """Check the settings and set up a run."""

    @abstractmethod
    def ask(self, search: Search) -> Proposal:
        """Return the next generation, of shape (n_candidates, n_variables).

        A rule that only needs to know a candidate's loss if it is at most some cutoff may
        return `(candidates, cutoffs)`. A candidate above its cutoff may then score
        infinity, and costs less.
        """

    @abstractmethod
    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        """Learn from a generation. No loss is NaN, but some may be infinite."""

    def get_function_optimizer(self) -> "Optimizer | None":
        """Return the adapter of a callable that must run before the first `ask`, if any.

        :meta private:
        """
        return None
