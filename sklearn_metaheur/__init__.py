"""Neural networks trained by metaheuristics, for scikit-learn."""

from .features import FRFEMapTransformer
from .neural_network import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor

__version__ = "0.3.0"
__all__ = ["FRFEMapTransformer", "MetaheuristicMLPClassifier", "MetaheuristicMLPRegressor"]
