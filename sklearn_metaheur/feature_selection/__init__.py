"""Wrapper feature selection with the library's optimizers."""

from ._selector import MetaheuristicFeatureSelector

__all__ = ["MetaheuristicFeatureSelector"]
