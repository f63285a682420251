"""Kernel ridge classification."""

from ._classifier import AugmentedKernelClassifier
from ._model import KernelModel as KernelModel

__all__ = ["AugmentedKernelClassifier"]
