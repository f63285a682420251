"""Train with SciPy's differential evolution, and with an update rule of your own."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.optimizers import Optimizer, Search


def run_scipy_de(fun: Callable, bounds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`fun` keeps the budget, and ends the run when it is spent."""
    start = rng.uniform(*bounds.T, (40, len(bounds)))
    settings = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0}
    return differential_evolution(lambda x: fun(x.T), bounds, init=start, seed=rng, **settings).x


class CrossEntropy(Optimizer):
    """Move a Gaussian towards the best fraction of its samples."""

    def __init__(self, elite_fraction: float = 0.25) -> None:
        self.elite_fraction = elite_fraction

    def start(self, search: Search) -> None:
        self.mean = search.best
        self.deviation = (search.upper - search.lower) / 4

    def ask(self, search: Search) -> np.ndarray:
        z = search.normal(search.population_size, search.n_variables)
        return self.mean + self.deviation * z

    def tell(self, search: Search, candidates: np.ndarray, losses: np.ndarray) -> None:
        elite = candidates[losses.argsort()[: max(2, int(self.elite_fraction * len(losses)))]]
        self.mean = 0.7 * self.mean + 0.3 * elite.mean(axis=0)
        self.deviation = 0.9 * self.deviation + 0.1 * elite.std(axis=0)


X, y = load_breast_cancer(return_X_y=True)
for name, optimizer in {"SciPy's DE": run_scipy_de, "cross-entropy": CrossEntropy()}.items():
    model = MetaheuristicMLPClassifier((8,), optimizer=optimizer, random_state=0)
    print(f"{name}: accuracy {cross_val_score(model, X, y).mean():.3f}")
