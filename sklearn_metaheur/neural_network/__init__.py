"""Multilayer perceptrons trained by metaheuristics."""

from ._classifier import MetaheuristicMLPClassifier
from ._regressor import MetaheuristicMLPRegressor

__all__ = ["MetaheuristicMLPClassifier", "MetaheuristicMLPRegressor"]
