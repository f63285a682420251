"""Other libraries, set to the same work. Each function returns a call to time.

All train one hidden layer of logistic units, on the squared error where they can, with 30
candidates per generation. They get standardized data in the form that suits them, outside
the timing.
"""

import contextlib
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

POPULATION = 30
Call = Callable[[], Any]


def _unpack_weights(w: Any, n_features: int, hidden: int) -> tuple[Any, ...]:
    """Split (candidates, weights) into the layers' weights and biases."""
    cut = n_features * hidden
    first = w[:, :cut].reshape(len(w), hidden, n_features)
    return first, w[:, cut : cut + hidden], w[:, cut + hidden : -1], w[:, -1]


def _compute_batched_loss(xp: Any, sigmoid: Any, w: Any, XT: Any, y: Any, hidden: int) -> Any:
    """Score a population with one large matrix product."""
    first, bias, second, offset = _unpack_weights(w, len(XT), hidden)
    sums = (first.reshape(-1, len(XT)) @ XT).reshape(len(w), hidden, -1) + bias[:, :, None]
    outputs = sigmoid((second[:, None] @ sigmoid(sums))[:, 0] + offset[:, None])
    return xp.mean((outputs - y) ** 2, axis=1)


def _make_numpy_loss(
    X: np.ndarray, y: np.ndarray, hidden: int
) -> Callable[[np.ndarray], np.ndarray]:
    def sigmoid(z: np.ndarray) -> np.ndarray:  # in place; faster than SciPy's expit
        np.exp(np.negative(z, out=z), out=z)
        z += 1
        return np.reciprocal(z, out=z)

    XT, target = np.ascontiguousarray(X.T, np.float32), y.astype(np.float32)
    return lambda w: _compute_batched_loss(np, sigmoid, w.astype(np.float32), XT, target, hidden)


def _count_weights(X: np.ndarray, hidden: int) -> int:
    return (X.shape[1] + 2) * hidden + 1


EVOSAX_FITNESSES = "gemm", "gemm-sum", "vmap", "map"


def compile_evosax(
    X: np.ndarray, hidden: int, generations: int, fitness: str, name: str = "pso", unroll: int = 1
) -> Callable[..., Any]:
    """Return the whole run as one compiled float32 `scan`, a function of (key, X.T, y)."""
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import PSO, SNES, DifferentialEvolution

    n = _count_weights(X, hidden)
    sigmoid = jax.nn.sigmoid
    algorithm_class = {"pso": PSO, "de": DifferentialEvolution, "snes": SNES}[name]
    algorithm = algorithm_class(population_size=POPULATION, solution=jnp.zeros(n))

    def score(w: Any, XT: Any, y: Any) -> Any:
        def score_candidate(first: Any, bias: Any, second: Any, offset: Any) -> Any:
            outputs = sigmoid(second @ sigmoid(first @ XT + bias[:, None]) + offset)
            return jnp.mean((outputs - y) ** 2)

        layers = first, bias, second, offset = _unpack_weights(w, len(XT), hidden)
        if fitness == "gemm":
            return _compute_batched_loss(jnp, sigmoid, w, XT, y, hidden)
        if fitness == "gemm-sum":  # lets XLA fuse the second layer with the activation
            sums = (first.reshape(-1, len(XT)) @ XT).reshape(len(w), hidden, -1)
            z = (sigmoid(sums + bias[:, :, None]) * second[:, :, None]).sum(axis=1)
            return jnp.mean((sigmoid(z + offset[:, None]) - y) ** 2, axis=1)
        return (
            jax.vmap(score_candidate)(*layers)
            if fitness == "vmap"
            else jax.lax.map(lambda a: score_candidate(*a), layers)
        )

    @jax.jit
    def run(key: Any, XT: Any, y: Any) -> Any:
        def step(state: Any, key: Any) -> tuple[Any, None]:
            population, state = algorithm.ask(key, state, params)
            losses = score(population, XT, y)
            return algorithm.tell(key, population, losses, state, params)[0], None

        params = algorithm.default_params
        first = jax.random.uniform(key, (POPULATION, n), minval=-1)
        if name == "snes":
            state = algorithm.init(key, first[0], params)
        else:  # the first population is a generation
            state = algorithm.init(key, first, score(first, XT, y), params)
        keys = jax.random.split(key, generations - (name != "snes"))
        return jax.lax.scan(step, state, keys, unroll=unroll)[0].best_fitness

    return run


def prepare_evosax(
    X: np.ndarray, y: np.ndarray, hidden: int, generations: int, fitness: str, name: str = "pso"
) -> Call:
    """The compiled run, on data that is already in JAX's arrays."""
    import jax
    import jax.numpy as jnp

    run = compile_evosax(X, hidden, generations, fitness, name)
    arguments = jax.random.key(0), jnp.asarray(X.T, jnp.float32), jnp.asarray(y, jnp.float32)
    return lambda: run(*arguments).block_until_ready()


def prepare_pyswarms(X: np.ndarray, y: np.ndarray, hidden: int, generations: int) -> Call:
    """A batched float32 fitness."""
    n = _count_weights(X, hidden)
    loss = _make_numpy_loss(X, y, hidden)
    log_directory = tempfile.TemporaryDirectory()

    def run() -> Any:
        with contextlib.chdir(log_directory.name):
            from pyswarms.single import GlobalBestPSO

            options = {"w": 0.7298, "c1": 1.49618, "c2": 1.49618}
            swarm = GlobalBestPSO(POPULATION, n, options, bounds=(-np.ones(n), np.ones(n)))
            return swarm.optimize(loss, generations, verbose=False)

    return run


def prepare_mealpy(X: np.ndarray, y: np.ndarray, hidden: int, generations: int) -> Call:
    """The same fitness, which mealpy calls once per candidate."""
    from mealpy import PSO, FloatVar

    n, loss = _count_weights(X, hidden), _make_numpy_loss(X, y, hidden)
    problem = {"obj_func": lambda w: float(loss(w[None])[0]), "minmax": "min", "log_to": None}
    problem["bounds"] = FloatVar([-1.0] * n, [1.0] * n)
    return lambda: PSO.OriginalPSO(generations - 1, POPULATION).solve(problem, seed=0)


def make_metaperceptron_model(
    hidden: int, generations: int, optimizer: str = "OriginalPSO", **settings: Any
) -> Any:
    """MetaPerceptron on its default objective, F1: on its Brier score it does not learn."""
    from metaperceptron import MhaMlpClassifier

    defaults = {"act_names": "Sigmoid", "dropout_rates": None, "seed": 0}
    return MhaMlpClassifier(
        hidden_layers=(hidden,),
        optim=optimizer,
        optim_params={"epoch": generations - 1, "pop_size": POPULATION},
        verbose=False,
        **defaults | settings,
    )


def prepare_metaperceptron(X: np.ndarray, y: np.ndarray, hidden: int, generations: int) -> Call:
    """Its own network, trained by mealpy's PSO."""
    return lambda: make_metaperceptron_model(hidden, generations).fit(X, y)


def make_mlrose_model(hidden: int, generations: int, **settings: Any) -> Any:
    """mlrose has no PSO: this is its genetic algorithm, on its own loss."""
    from mlrose_ky import NeuralNetwork

    defaults = {"activation": "sigmoid", "clip_max": 1, "random_state": 1}
    limits = {"max_iters": generations - 1, "max_attempts": generations, "pop_size": POPULATION}
    return NeuralNetwork([hidden], algorithm="genetic_alg", **limits, **defaults | settings)


def prepare_mlrose(X: np.ndarray, y: np.ndarray, hidden: int, generations: int) -> Call:
    """Its genetic algorithm."""
    return lambda: make_mlrose_model(hidden, generations).fit(X, y)


def prepare_torch_frft(images: np.ndarray, orders: tuple[float, ...], batch: int) -> Call:
    """FRFE with cached complex64 matrices: the first axis's products are shared too."""
    import torch
    from torch_frft.dfrft_module import dfrftmtx

    down, across = (
        [torch.fft.fftshift(dfrftmtx(n, float(a))) if a else None for a in orders]
        for n in images.shape[1:]
    )

    def compute_entropies(x: Any) -> Any:
        a = x.abs().flatten(1)
        low, high = a.amin(1, keepdim=True), a.amax(1, keepdim=True)
        levels = a.sub_(low).mul_(255 / (high - low)).add_(0.5).int()
        levels += 256 * torch.arange(len(a), dtype=torch.int32)[:, None]
        counts = torch.bincount(levels.flatten(), minlength=256 * len(a)).reshape(-1, 256)
        return torch.special.entr(counts / a.shape[1]).sum(1) / np.log(2)

    def compute_features(x: Any) -> Any:
        low, high = x.amin((1, 2), keepdim=True), x.amax((1, 2), keepdim=True)
        x = ((x - low) / (high - low)).to(torch.complex64)
        halves = (x if f is None else f @ x for f in down)
        return torch.stack(
            [compute_entropies(h if g is None else h @ g) for h in halves for g in across], 1
        )

    parts = torch.from_numpy(images).float().split(batch)
    return lambda: torch.cat([compute_features(x) for x in parts]).numpy()
