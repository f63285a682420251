"""Compile the kernels without a GPU: python compile_kernels.py COMPUTE_CAPABILITY

It drives the back ends with launches that only compile, and prints each kernel's name and its
bytes of shared memory.
"""

import sys
from types import SimpleNamespace

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

from loss_problems import make_problem
from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur._backends.cuda import runtime
from sklearn_metaheur._backends.loss import Head


def disable_launches(compute_capability):
    run_kernel = triton.JITFunction.run

    def compile_kernel(function, *arguments, **keywords):
        kernel = run_kernel(function, *arguments, **keywords | {"warmup": True})
        print(kernel.name, kernel.metadata.shared)

    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", compute_capability, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
    )
    triton.runtime.driver.set_active(driver)
    triton.JITFunction.run = compile_kernel
    runtime.IS_INTERPRETED = True  # Keeps the tensors on the host.


def main():
    disable_launches(int(sys.argv[1]))
    for sizes, activation, head in [
        ([50, 64], "logistic", Head("logistic", "log_loss")),
        ([70, 100, 50], "tanh", Head("softmax", "squared_error")),
        ([10], "relu", Head("identity", "absolute_error")),
    ]:
        problem = make_problem(30, sizes, activation, head, 1, seed=1)
        evaluator = problem.bind("cuda")
        evaluator.compute_outputs(problem.population)
        evaluator.compute_gradients(problem.population)
    for bin_count, entropy in (256, ("histogram", "power")), (1000, "log"):
        transformer = FRFEMapTransformer([0.5], entropy=entropy, n_bins=bin_count, device="cuda")
        transformer.fit_transform(np.ones((1, 256, 256)))


if __name__ == "__main__":
    main()
