"""Narrow networks against the best of six L-BFGS runs: python benchmarks/local_minima.py

Each seed draws 1,000 training and 2,000 test rows. The penalty is fixed, and the best of six is
the run with the lowest training loss. The last four problems chose no setting.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.optimizers import Memetic

TRAIN_COUNT = 1000
ROW_COUNT = 3000
RUN_COUNT = 6

Problem = tuple[np.ndarray, np.ndarray, int]


def generate_problems(rng: np.random.Generator) -> dict[str, Problem]:
    """Return the features, the labels and the network's width, by name."""
    cube = rng.uniform(-1, 1, (ROW_COUNT, 3))
    square = cube[:, :2]
    bits = rng.integers(2, size=(ROW_COUNT, 6))
    noisy_bits = bits + rng.normal(0, 0.15, bits.shape)
    arms = bits[:, 0]
    angles = rng.uniform(0.45, 3.15, ROW_COUNT) * np.pi
    spirals = angles * np.exp(1j * (angles + np.pi * arms))
    spirals = np.c_[spirals.real, spirals.imag] + rng.normal(0, 0.3, square.shape)
    addresses = 2 + 2 * bits[:, 0] + bits[:, 1]
    return {
        "XOR": (square, square.prod(axis=1) > 0, 3),
        "3×3 checkerboard": (square, (1.5 * square + 1.5).astype(int).sum(axis=1) % 2, 7),
        "Noisy 5-bit parity": (noisy_bits[:, :5], bits[:, :5].sum(axis=1) % 2, 7),
        "Two spirals": (spirals, arms, 10),
        "Rings": (square, (2.5 * np.hypot(*square.T)).astype(int) % 2, 8),
        "Stripes": (square, np.sin(4 * square.sum(axis=1)) > 0, 5),
        "Octants": (cube, cube.prod(axis=1) > 0, 7),
        "Noisy multiplexer": (noisy_bits, bits[np.arange(ROW_COUNT), addresses], 4),
    }


def compare_optimizers(problem: Problem, seed: int) -> dict[tuple[str, str], float]:
    X, y, width = problem

    def fit_network(optimizer: Memetic, index: int) -> MetaheuristicMLPClassifier:
        model = MetaheuristicMLPClassifier(
            (width,), optimizer=optimizer, alpha=0.05, random_state=RUN_COUNT * seed + index
        )
        return model.fit(X[:TRAIN_COUNT], y[:TRAIN_COUNT])

    runs = [fit_network(Memetic(None), index) for index in range(RUN_COUNT)]
    results = {}
    for name, models in {
        "L-BFGS": runs[:1],
        "Best of 6": runs,
        "Memetic()": [fit_network(Memetic(), 0)],
    }.items():
        predicted = min(models, key=lambda model: model.loss_).predict(X[TRAIN_COUNT:])
        results["score", name] = balanced_accuracy_score(y[TRAIN_COUNT:], predicted)
        results["evaluations", name] = sum(model.n_evals_ for model in models)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=48)
    parser.add_argument("--problems", type=int, default=8, help="run only the first few")
    arguments = parser.parse_args()
    results = {
        (name, seed): compare_optimizers(problem, seed)
        for seed in range(arguments.seeds)
        for name, problem in list(generate_problems(np.random.default_rng(seed)).items())[
            : arguments.problems
        ]
    }
    means = pd.DataFrame(results).T.groupby(level=0, sort=False).mean()
    table = means["score"].assign(
        fraction=means["evaluations", "Memetic()"] / means["evaluations", "Best of 6"]
    )
    table = table.rename(columns={"fraction": "Fraction of the evaluations"})
    print(pd.concat([table, table.mean().to_frame("Mean").T]).round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
