"""Test accuracy on real tables: python benchmarks/accuracy.py TABLE_DIRECTORY [SECTION ...]

All models get the same folds, balanced sample weights and one core per fit. `tables.py` describes
the directory. The sections "defaults" and "peers" need the `bench` extra. "peers" is slow and
"patches" needs --patches, so both run only when named.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import peers
from accuracy_study import Study, print_results
from sklearn_metaheur import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor, optimizers
from sklearn_metaheur.features import FRFEMapTransformer
from tables import HELD_OUT, Table

SCALED_MLP = make_pipeline(StandardScaler(), MLPClassifier())
PAPER_OPTIMIZERS = "st-jaya", "jaya", "mbo"


def make_networks(names: Any, **parameters: Any) -> dict[str, MetaheuristicMLPClassifier]:
    return {name: MetaheuristicMLPClassifier(optimizer=name, **parameters) for name in names}


def load_small_binary_tables(study: Study) -> dict[str, Table]:
    tables = study.load_tables()
    return {name: t for name, t in tables.items() if t.y.max() == 1 and len(t.y) < 2000}


def run_defaults(study: Study) -> None:
    """The default classifier against other libraries' classifiers."""
    from catboost import CatBoostClassifier

    models = {
        "ours": MetaheuristicMLPClassifier(),
        "MLPClassifier": SCALED_MLP,
        "CatBoost": CatBoostClassifier(
            iterations=300, thread_count=1, verbose=0, allow_writing_files=False
        ),
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    }
    result = study.compare_models(models, study.load_tables())
    print_results(result, ("MLPClassifier", "CatBoost"), ("roc_auc",))


def run_shapes(study: Study) -> None:
    """The default classifier on many rows, many classes and many features."""
    points = np.random.default_rng(0).uniform(0, 4, (20_000, 2))
    tables = {
        "4×4 checkerboard, 20,000 rows": Table(points, points.astype(int).sum(axis=1) % 2),
        "letter, 26 classes": study.load_tables()["letter"],
        "1,000 × 2,000": Table(*make_classification(1000, 2000, n_informative=20, random_state=0)),
    }
    models = {"ours": MetaheuristicMLPClassifier(), "MLPClassifier": SCALED_MLP}
    print_results(study.compare_models(models, tables), ("MLPClassifier",))


def run_regression(study: Study) -> None:
    """The default regressor against MLPRegressor with scaled features and targets."""
    scaled_targets = TransformedTargetRegressor(MLPRegressor(), transformer=StandardScaler())
    models = {
        "ours": MetaheuristicMLPRegressor(),
        "MLPRegressor": make_pipeline(StandardScaler(), scaled_targets),
    }
    result = study.compare_models(models, study.load_tables(regression=True), regression=True)
    print_results(result, ("MLPRegressor",))


def run_population(study: Study) -> None:
    """Memetic with each global search, against L-BFGS alone and a global search alone."""
    models = {
        repr(optimizer): MetaheuristicMLPClassifier(optimizer=optimizer)
        for optimizer in map(optimizers.Memetic, [None, "auto", "ga", "pso"])
    }
    result = study.compare_models(models | make_networks(["cr-fm-nes"]), study.load_tables(1500))
    print_results(result, (result.names[0],), ("roc_auc",))


def run_st_jaya(study: Study) -> None:
    """ST-Jaya against plain Jaya and MLPClassifier."""
    models = make_networks(["st-jaya", "jaya"]) | {"MLPClassifier": SCALED_MLP}
    print_results(study.compare_models(models, study.load_tables(1500)), ("MLPClassifier", "jaya"))


def run_digits(study: Study) -> None:
    """ST-Jaya on digits for 10 seeds, each with its own test set of a third of the rows."""
    X, y = load_digits(return_X_y=True)
    rows = []
    for seed in range(10):
        split = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
        X_train, X_test, y_train, y_test = split
        model = MetaheuristicMLPClassifier(optimizer="st-jaya", random_state=seed)
        score = balanced_accuracy_score(y_test, model.fit(X_train, y_train).predict(X_test))
        rows.append({"balanced_accuracy": score, "width": model.hidden_layer_sizes_[0]})
    print(pd.DataFrame(rows).rename_axis("seed").round(3).to_string())


def run_patches(study: Study) -> None:
    """ST-Jaya against the paper's nine Jaya settings, on FRFE features with folds by patient."""
    with np.load(study.patches) as patches:
        features = FRFEMapTransformer().fit_transform(patches["images"])
        table = Table(features, patches["target"], patches["patient"])
    models = make_networks(["st-jaya"]) | {
        f"jaya, population {size}, {width} units": MetaheuristicMLPClassifier(
            (width,), optimizer="jaya", population_size=size
        )
        for width in (10, 20, 30)
        for size in (10, 20, 30)
    }
    result = study.compare_models(models, {"patches": table})
    print(result["patches"].summary(["balanced_accuracy", "roc_auc"]).round(4).to_string())


def run_ranking(study: Study) -> None:
    """The gradient-free optimizers at their defaults, on the held-out tables."""
    names = [name for name in optimizers.OPTIMIZERS if name != "memetic"]
    tables = {name: table for name, table in study.load_tables(900).items() if name in HELD_OUT}
    result = study.compare_models(make_networks(names), tables)
    print_results(result, metrics=("roc_auc",))
    for metric in "balanced_accuracy", "loss":
        test = result.friedman(metric)
        print(f"\nMean rank by {metric}\n{test.ranks.round(1).to_string()}")
        print(f"Friedman p = {test.pvalue:.2g}, critical difference {test.critical_difference:.1f}")


def run_objectives(study: Study) -> None:
    """CR-FM-NES with each loss, on the binary tables under 2,000 rows."""
    losses = "log_loss", "squared_error", "balanced_accuracy", "f1", "mcc", "roc_auc"
    models = {loss: MetaheuristicMLPClassifier(optimizer="cr-fm-nes", loss=loss) for loss in losses}
    result = study.compare_models(models, load_small_binary_tables(study))
    print_results(result, metrics=("f1", "mcc", "roc_auc"))


class PeerClassifier(ClassifierMixin, BaseEstimator):
    """A peer with 10 hidden units. It takes no sample weights, so rows are repeated instead."""

    def __init__(self, library: str, generations: int, random_state: int = 0) -> None:
        self.library = library
        self.generations = generations
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        repeats = np.rint(sample_weight / sample_weight.min()).astype(int)
        if self.library == "mlrose":
            model = peers.make_mlrose_model(
                10, self.generations, random_state=self.random_state + 1
            )
        else:
            model = peers.make_metaperceptron_model(
                10, self.generations, self.library, seed=self.random_state
            )
        model.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
        self.classes_ = np.unique(y)
        self.model_ = model
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        if self.library == "mlrose":
            self.model_.predict(X)
            probabilities = self.model_.predicted_probs
        else:
            probabilities = self.model_.predict_proba(X)
        return np.c_[1 - probabilities[:, -1], probabilities[:, -1]]


def run_peers(study: Study) -> None:
    """The papers' optimizers against other metaheuristic libraries, at 3,000 evaluations each."""
    models: dict[str, Any] = make_networks(PAPER_OPTIMIZERS, max_evals=3000)
    for library in "BaseGA", "DevJA", "mlrose":  # MetaPerceptron's default and its better Jaya
        peer = PeerClassifier(library, 3000 // peers.POPULATION)
        models[library] = make_pipeline(StandardScaler(), peer)
    print_results(study.compare_models(models, load_small_binary_tables(study)))


DEFAULT_SECTIONS = {
    "defaults": run_defaults,
    "shapes": run_shapes,
    "regression": run_regression,
    "population": run_population,
    "st-jaya": run_st_jaya,
    "digits": run_digits,
    "ranking": run_ranking,
    "objectives": run_objectives,
}
SECTIONS = DEFAULT_SECTIONS | {"patches": run_patches, "peers": run_peers}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table_directory", type=Path)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="restrict to these tables")
    parser.add_argument("--patches", type=Path, help="an .npz file of images, target and patient")
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--max-rows",
        type=int,
        help="subsample larger tables; 0 keeps all rows (default: 1500 for st-jaya and population, "
        "900 for ranking, else 0)",
    )
    parser.add_argument("--n-jobs", type=int, default=1, help="parallel fits; use 1 for timing")
    parser.add_argument("--checkpoint", type=Path, help="a directory from which to resume")
    arguments = parser.parse_args()
    if "patches" in arguments.sections and arguments.patches is None:
        parser.error("the section patches requires --patches")
    return arguments


if __name__ == "__main__":
    options = vars(parse_arguments())
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for section in options.pop("sections") or DEFAULT_SECTIONS:
            print(f"\n{section}: {SECTIONS[section].__doc__}", flush=True)
            SECTIONS[section](Study(section, **options))
