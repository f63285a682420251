"""The module path that stored pickles give for `AugmentedKernelClassifier`."""

from ..kernel_ridge import AugmentedKernelClassifier as AugmentedKernelClassifier
