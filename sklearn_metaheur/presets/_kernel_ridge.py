"""The module path that stored pickles give for `KernelModel`."""

from ..kernel_ridge import KernelModel as KernelModel
