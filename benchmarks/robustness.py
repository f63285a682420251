"""Find the default networks' worst tables: python benchmarks/robustness.py [--regression]

Tables are generated from every combination of a column type, a size and a condition, with a linear
or a nonlinear signal. Each is scored on new rows against the better of a scaled MLP and a linear
model, and against a constant. `--seed` draws other tables.
"""

import argparse
import warnings
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from scipy import optimize, special, stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sklearn_metaheur import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor

COLUMN_TYPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "binary": lambda rng, shape: rng.integers(2, size=shape),
    "ordinal": lambda rng, shape: rng.integers(5, size=shape),
    "counts": lambda rng, shape: rng.poisson(0.7, shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "outliers": lambda rng, shape: (
        rng.normal(size=shape) * rng.choice([1, 30], shape, p=[0.99, 0.01])
    ),
}
ROW_COUNTS = 60, 300, 2000
CONDITIONS = "plain", "no signal", "noise columns", "weights", "copies", "1:10"
#: Rarer classes, with the rows that give them about 20 examples.
RARE_CLASS_ROW_COUNTS = {"1:100": 2000, "1:1000": 20_000}
SIGNAL_COUNT = 4
TEST_COUNT = 4000


class Design(NamedTuple):
    columns: str
    rows: int
    condition: str
    signal: str
    seed: int
    is_regression: bool


def list_designs(is_regression: bool, seed: int) -> list[Design]:
    sizes = [(rows, name) for rows, name in product(ROW_COUNTS, CONDITIONS)]
    sizes += [(rows, name) for name, rows in RARE_CLASS_ROW_COUNTS.items()]
    sizes = [(rows, name) for rows, name in sizes if not (is_regression and ":" in name)]
    grid = list(product(COLUMN_TYPES, sizes, ["linear", "nonlinear"]))
    return [
        Design(columns, *size, signal, seed * len(grid) + index, is_regression)
        for index, (columns, size, signal) in enumerate(grid)
    ]


def generate_table(design: Design) -> tuple[Any, ...]:
    """Return the training rows, targets and weights, and the test rows and targets."""
    rng = np.random.default_rng(design.seed)
    ratio = int(design.condition[2:]) if ":" in design.condition else 1
    test_count = max(TEST_COUNT, 200 * ratio)
    column_count = SIGNAL_COUNT + (40 if design.condition == "noise columns" else rng.integers(4))
    X = COLUMN_TYPES[design.columns](rng, (design.rows + test_count, column_count)).astype(float)
    z = stats.zscore(np.arcsinh(X[:, :SIGNAL_COUNT]))
    signal = z @ rng.normal(size=SIGNAL_COUNT)
    if design.signal == "nonlinear":
        signal = stats.zscore(signal) + z[:, 0] * z[:, 1] + np.cos(2 * z[:, 2])
    signal = stats.zscore(signal) * rng.uniform(1.5, 3) * (design.condition != "no signal")
    if design.is_regression:
        y = signal + rng.normal(size=len(X))
    else:
        prevalence = 1 / (1 + ratio)
        offset = optimize.brentq(lambda b: special.expit(signal + b).mean() - prevalence, -200, 200)
        y = (rng.random(len(X)) < special.expit(signal + offset)).astype(int)
        y[:2] = 0, 1
    rows = np.arange(design.rows)
    weights = np.ones(design.rows)
    if design.condition == "copies":
        rows = rows.repeat(rng.integers(1, 6, design.rows))
        weights = np.ones(len(rows))
    elif design.condition == "weights":
        weights = rng.lognormal(0, 0.7, design.rows)
    elif ratio > 1:
        weights = design.rows / (2 * np.bincount(y[rows])[y[rows]])
    return X[rows], y[rows], weights, X[design.rows :], y[design.rows :]


def score_model(name: str, design: Design) -> tuple[float, float]:
    """Return the balanced accuracy and the class-balanced log loss, or R² and 1 - R²."""
    X, y, weights, X_test, y_test = generate_table(design)
    models = {
        "ours": (MetaheuristicMLPClassifier, MetaheuristicMLPRegressor),
        "MLP": (MLPClassifier, MLPRegressor),
        "linear": (LogisticRegression, Ridge),
    }
    model = (DummyClassifier, DummyRegressor)[design.is_regression]()
    if name != "constant":
        model = models[name][design.is_regression](random_state=design.seed)
    if name != "ours":
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    if design.is_regression:
        model.fit(X, (y - y.mean()) / y.std(), sample_weight=weights)
        score = r2_score(y_test, model.predict(X_test) * y.std() + y.mean())
        return score, 1 - score
    probabilities = model.fit(X, y, sample_weight=weights).predict_proba(X_test)
    test_weights = 1 / np.bincount(y_test)[y_test]
    return (
        balanced_accuracy_score(y_test, probabilities.argmax(axis=1)),
        log_loss(y_test, probabilities, sample_weight=test_weights),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regression", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--cache", help="a directory for the peers' scores")
    arguments = parser.parse_args()
    score_peer = Memory(arguments.cache, verbose=0).cache(score_model)
    records = []
    for seed in arguments.seeds:
        for design in list_designs(arguments.regression, seed):
            score, loss = score_model("ours", design)
            mlp, linear = (score_peer(name, design) for name in ("MLP", "linear"))
            constant_loss = score_peer("constant", design)[1]
            gaps = {
                "score - MLP": score - mlp[0],
                "score - linear": score - linear[0],
                "loss - MLP": loss - mlp[1],
                "loss - linear": loss - linear[1],
                "loss - constant": loss - constant_loss,
            }
            records.append(design._asdict() | gaps)
    table = pd.DataFrame(records).drop(columns=["seed", "is_regression"])
    factors = ["columns", "rows", "condition", "signal"]
    print(f"{len(table)} tables\n{table.drop(columns=factors).mean().round(3).to_string()}")
    for kind in (
        ["columns", "condition"],
        ["rows", "condition"],
        ["columns", "rows", "signal"],
        factors,
    ):
        means = table.groupby(kind).mean(numeric_only=True).drop(columns="rows", errors="ignore")
        means["gap to the better peer"] = means[["score - MLP", "score - linear"]].min(axis=1)
        print(f"\nWorst scores by {', '.join(kind)}")
        print(means.nsmallest(4, "gap to the better peer").round(3).to_string())
        print(f"Worst losses\n{means.nlargest(4, 'loss - constant').round(3).to_string()}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
