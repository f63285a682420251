"""Time the GPU against its peers and one CPU core: python benchmarks/speed_gpu.py [SECTION ...]

Needs a GPU, the `gpu` and `bench` extras, and JAX with CUDA. Every timed call starts from the
same host arrays and ends with its result on the host. Compilation is excluded on both sides.
"""

import argparse
import os
import time
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from peers import EVOSAX_FITNESSES, Call, compile_evosax
from sklearn_metaheur import FRFEMapTransformer, MetaheuristicMLPClassifier
from sklearn_metaheur.datasets import make_brain_slices
from timing import Workload, measure_medians, print_table

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

GENERATION_COUNTS = 20, 100, 1000
JAYA_WORKLOAD = Workload(1556, 36, 30, 20)
# Longer CPU fits, in rows times generations, would take minutes.
MAX_CPU_WORK = 10**7


def measure_milliseconds(call: Call, seconds: float = 0.5) -> float:
    """Return the median time of a warm call."""
    return 1e3 * measure_medians({"call": call}, seconds).item()


def measure_cpu_fit(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """Return the milliseconds of one fit on one core, after a small fit has compiled it."""
    model = clone(model).set_params(device="cpu")
    with threadpool_limits(1):
        clone(model).set_params(max_iter=3).fit(X[:500], y[:500])
        start = time.perf_counter()
        model.fit(X, y)
        return 1e3 * (time.perf_counter() - start)


def make_table(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    """Return standardized float32 features and binary labels."""
    X, y = workload.make_data()
    return np.ascontiguousarray(X, np.float32), y


def make_evosax_call(
    X: np.ndarray, y: np.ndarray, workload: Workload, fitness: str, unroll: int = 1
) -> Call:
    """Return evosax's PSO with its upload. JAX's default products on a GPU are TF32."""
    import jax

    run = compile_evosax(X, workload.hidden, workload.generations, fitness, unroll=unroll)
    arguments = jax.random.key(0), np.ascontiguousarray(X.T), y.astype(np.float32)
    return lambda: float(run(*jax.device_put(arguments)))


def make_torch_frft_call(images: np.ndarray, orders: Any, batch_size: int) -> Call:
    """Return FRFE with cached complex64 matrices, sharing the products of the first axis."""
    from torch_frft.dfrft_module import dfrftmtx

    vertical, horizontal = (
        [torch.fft.fftshift(dfrftmtx(size, float(a))).cuda() if a else None for a in orders]
        for size in images.shape[1:]
    )

    def compute_entropies(spectra: torch.Tensor) -> torch.Tensor:
        values = spectra.abs().flatten(1)
        low, high = values.aminmax(dim=1, keepdim=True)
        bins = values.sub_(low).mul_(255 / (high - low)).round_()
        bins += 256 * torch.arange(len(bins), device="cuda")[:, None]
        bin_count = 256 * len(bins)
        counts = torch.histc(bins, bin_count, -0.5, bin_count - 0.5).view(-1, 256)
        return torch.special.entr(counts / bins.shape[1]).sum(1) / np.log(2)

    def compute_features(batch: torch.Tensor) -> torch.Tensor:
        x = batch.cuda().float()
        low = x.amin((1, 2), keepdim=True)
        x = ((x - low) / (x.amax((1, 2), keepdim=True) - low)).to(torch.complex64)
        halves = (x if f is None else f @ x for f in vertical)
        entropies = [
            compute_entropies(h if g is None else h @ g) for h in halves for g in horizontal
        ]
        return torch.stack(entropies, 1)

    batches = torch.from_numpy(images).split(batch_size)
    return lambda: torch.cat([compute_features(batch) for batch in batches]).cpu().numpy()


def select_evosax_form(X: np.ndarray, y: np.ndarray, workload: Workload) -> tuple[str, int]:
    """Return the fastest fitness, and the faster of two unrolling factors for it."""

    def measure_form(form: tuple[str, int]) -> float:
        return measure_milliseconds(make_evosax_call(X, y, workload, *form))

    times = {(fitness, 1): measure_form((fitness, 1)) for fitness in EVOSAX_FITNESSES}
    fitness, _ = min(times, key=times.__getitem__)
    times[fitness, 10] = measure_form((fitness, 10))
    print(f"{workload.rows} rows, evosax ms by (fitness, unroll): {times}", flush=True)
    return min(times, key=times.__getitem__)


def benchmark_pso() -> None:
    for row_count in 20_000, 500_000:
        workload = Workload(row_count, 50, 32, 100)
        X, y = make_table(workload)
        form = select_evosax_form(X, y, workload)
        rows = {}
        for count in GENERATION_COUNTS:
            workload = workload._replace(generations=count)
            model = workload.make_model(device="cuda")
            gpu = measure_milliseconds(partial(model.fit, X, y))
            evosax = measure_milliseconds(make_evosax_call(X, y, workload, *form))
            cpu = measure_cpu_fit(model, X, y) if row_count * count <= MAX_CPU_WORK else np.nan
            rows[f"{count} generations"] = {
                "GPU ms": gpu,
                "evosax ms": evosax,
                "evosax/GPU": evosax / gpu,
                "CPU ms": cpu,
                "CPU/GPU": cpu / gpu,
            }
        print_table(f"PSO fit on {row_count}×50, 32 logistic units, 30 candidates", rows)


def compare_devices(
    model: MetaheuristicMLPClassifier, X: np.ndarray, y: np.ndarray
) -> dict[str, float]:
    gpu = measure_milliseconds(partial(model.fit, X, y))
    cpu = measure_cpu_fit(model, X, y)
    return {"evaluations": model.n_evals_, "GPU ms": gpu, "CPU ms": cpu, "CPU/GPU": cpu / gpu}


def benchmark_jaya() -> None:
    count = JAYA_WORKLOAD.generations
    model = JAYA_WORKLOAD.make_model(
        optimizer="st-jaya", population_size=11_420, max_evals=None, max_iter=count, device="cuda"
    )
    rows = {f"{count} generations": compare_devices(model, *make_table(JAYA_WORKLOAD))}
    print_table("ST-Jaya with a population of up to 11,420, on 1556×36", rows)


def benchmark_defaults() -> None:
    model = MetaheuristicMLPClassifier(random_state=0, device="cuda")
    rows = {
        f"{row_count} rows": compare_devices(model, *make_table(Workload(row_count, 50, 0, 0)))
        for row_count in (500, 2000, 20_000, 200_000)
    }
    print_table("The default classifier, 50 features", rows)


def benchmark_frfe() -> None:
    images = make_brain_slices(389, 4, (256, 256), random_state=0).images
    transformer = FRFEMapTransformer(cache=False, device="cuda")
    cpu = clone(transformer).set_params(device="cpu")
    cpu.fit_transform(images[:1])
    start = time.perf_counter()
    expected = cpu.fit_transform(images)
    rows = {"one CPU core": {"ms": 1e3 * (time.perf_counter() - start)}}

    def measure_call(call: Call) -> dict[str, float]:
        return {
            "ms": measure_milliseconds(call),
            "largest difference in bits": abs(call() - expected).max(),
        }

    rows["ours"] = measure_call(partial(transformer.fit_transform, images))
    for precision in "highest", "high":  # Float32, which is torch's default, and TF32.
        torch.set_float32_matmul_precision(precision)
        for batch_size in 32, 128, 389, 1556:
            call = make_torch_frft_call(images, transformer.orders, batch_size)
            rows[f"torch-frft, {precision} precision, batches of {batch_size}"] = measure_call(call)
    torch.set_float32_matmul_precision("highest")
    for row in rows.values():
        row["over ours"] = row["ms"] / rows["ours"]["ms"]
    print_table(f"FRFE of {len(images)} {images.dtype} images of 256×256", rows)


SECTIONS = {
    "pso": benchmark_pso,
    "jaya": benchmark_jaya,
    "defaults": benchmark_defaults,
    "frfe": benchmark_frfe,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    sections = parser.parse_args().sections or SECTIONS
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for section in sections:
        SECTIONS[section]()


if __name__ == "__main__":
    main()
