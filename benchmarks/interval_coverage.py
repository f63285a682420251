"""The coverage of confidence intervals and the size of tests, simulated with trained models.

    python benchmarks/interval_coverage.py --studies 300

Each study cross-validates one model on two independent, equally informative sets of features,
and a dummy. An interval covers if it holds the population score of the first model, refitted on
all rows. The size is the rate of p < 0.05 between the two models. A study disagrees if its
interval excludes chance, but its test against the dummy has p >= 0.05.
"""

import argparse
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from sklearn_metaheur.evaluation import Comparison, Fit
from sklearn_metaheur.evaluation._execution.cross_validation import Dataset
from sklearn_metaheur.evaluation._execution.tasks import RegressionTask, make_classification_task
from sklearn_metaheur.evaluation._scoring.intervals import compute_interval
from sklearn_metaheur.evaluation._scoring.record import compute_scores
from sklearn_metaheur.evaluation._scoring.significance import run_pairwise_tests

#: The distance between class means, or the deviation of a regression's signal, in noise units.
SIGNALS = {"none": 0.0, "weak": 0.7, "moderate": 1.5}
INFORMATIVE_COUNT = 5
POPULATION_SIZE = 6000

Arrays = dict[str, np.ndarray]
#: Maps the training rows, their targets and the test rows to the arrays of a `Fit`.
Model = Callable[[np.ndarray, np.ndarray, np.ndarray], Arrays]


def make_arrays(probabilities: np.ndarray) -> Arrays:
    return {"predicted": probabilities.argmax(axis=1), "predict_proba": probabilities}


def predict_centroid(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Arrays:
    """Gaussian classes with unit variance, and the training set's priors."""
    indicators = np.eye(y.max() + 1)[y]
    counts = indicators.sum(axis=0)
    means = indicators.T @ X / counts[:, None]
    return make_arrays(softmax(X_test @ means.T - (means**2).sum(1) / 2 + np.log(counts), axis=1))


def predict_neighbors(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Arrays:
    """The votes of five neighbors, with balanced class weights."""
    neighbors = ((X**2).sum(axis=1) - 2 * X_test @ X.T).argpartition(4, axis=1)[:, :5]
    votes = np.eye(y.max() + 1)[y[neighbors]].sum(axis=1) / np.bincount(y)
    return make_arrays(votes / votes.sum(axis=1, keepdims=True))


def predict_stump(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Arrays:
    """The split at 0 of the one feature that separates two classes best."""
    column = abs((y - y.mean()) @ (X > 0)).argmax()
    counts = np.bincount(2 * (X[:, column] > 0) + y, minlength=4).reshape(2, 2) + 0.5
    return make_arrays((counts / counts.sum(axis=1, keepdims=True))[1 * (X_test[:, column] > 0)])


def predict_ridge(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Arrays:
    """Ridge regression with a penalty of 10."""
    centered = X - X.mean(axis=0)
    coefficients = np.linalg.solve(centered.T @ centered + 10 * np.eye(X.shape[1]), y @ centered)
    return {"predicted": (X_test - X.mean(axis=0)) @ coefficients + y.mean()}


def predict_dummy(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> Arrays:
    """What `DummyClassifier` or `DummyRegressor` predicts."""
    if y.dtype.kind == "f":
        return {"predicted": np.full(len(X_test), y.mean())}
    return make_arrays(np.tile(np.bincount(y) / len(y), (len(X_test), 1)))


class Design(NamedTuple):
    #: The number of subjects in each class. A single number means regression.
    class_sizes: tuple[int, ...]
    #: "independent" has one row per subject. "clustered" has 2 to 8, with a correlation of 0.5,
    #: and so has "mixed", whose labels vary within subjects.
    rows: str
    signal: str
    feature_count: int
    model: Model
    #: As in `compare`: one repeat of that many folds, or None for the default 10 repeats.
    cv: int | None

    def __str__(self) -> str:
        sizes = ":".join(map(str, self.class_sizes))
        model = self.model.__name__.removeprefix("predict_")
        return f"{sizes} {self.rows} {self.signal} {self.feature_count} {model} cv={self.cv}"


DESIGNS = [
    Design(*settings, cv)
    for *settings, fold_count in [
        ((10, 10), "independent", "none", 5, predict_centroid, 5),
        ((10, 10), "clustered", "moderate", 100, predict_centroid, 10),
        ((10, 10), "mixed", "moderate", 5, predict_centroid, 5),
        ((30, 30), "independent", "none", 5, predict_stump, 10),
        ((30, 30), "independent", "weak", 100, predict_neighbors, 5),
        ((30, 30), "clustered", "weak", 5, predict_neighbors, 10),
        ((30, 30), "mixed", "none", 100, predict_stump, 10),
        ((150, 150), "independent", "none", 100, predict_centroid, 5),
        ((150, 150), "independent", "moderate", 5, predict_stump, 10),
        ((270, 30), "independent", "weak", 5, predict_centroid, 5),
        ((90, 10), "clustered", "moderate", 5, predict_centroid, 10),
        ((54, 6), "mixed", "weak", 5, predict_neighbors, 5),
        ((17, 3), "independent", "moderate", 5, predict_centroid, 3),
        ((27, 3), "clustered", "weak", 5, predict_neighbors, 3),
        ((57, 3), "independent", "none", 100, predict_centroid, 3),
        ((10, 10, 10), "clustered", "weak", 5, predict_centroid, 5),
        ((40, 40, 40), "independent", "moderate", 100, predict_centroid, 10),
        ((60, 30, 10), "independent", "none", 5, predict_neighbors, 5),
        ((20,), "clustered", "moderate", 5, predict_ridge, 5),
        ((40,), "independent", "weak", 100, predict_ridge, 10),
        ((60,), "clustered", "none", 5, predict_ridge, 5),
        ((300,), "independent", "weak", 5, predict_ridge, 10),
    ]
    for cv in (fold_count, None)
]


def draw_noise(rng: np.random.Generator, groups: np.ndarray, column_count: int) -> np.ndarray:
    """Return standard normal columns, of whose variance half is shared within a group."""
    shared = rng.normal(size=(groups.max() + 1, column_count))[groups]
    return (shared + rng.normal(size=shared.shape)) / np.sqrt(2)


def draw_sample(
    rng: np.random.Generator, design: Design, labels: np.ndarray, groups: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return two equally informative sets of features, and the targets."""
    features = [draw_noise(rng, groups, design.feature_count) for _ in range(2)]
    scale = SIGNALS[design.signal] / np.sqrt(INFORMATIVE_COUNT)
    if len(design.class_sizes) == 1:
        signal = sum(X[:, :INFORMATIVE_COUNT].sum(axis=1) for X in features)
        return features, scale * signal + draw_noise(rng, groups, 1)[:, 0]
    for X in features:
        X[:, :INFORMATIVE_COUNT] += scale * (labels[:, None] - (len(design.class_sizes) - 1) / 2)
    return features, labels


def make_comparison(
    design: Design, y: np.ndarray, groups: np.ndarray, splits: list, fits: dict[str, list[Fit]]
) -> Comparison:
    class_count = len(design.class_sizes)
    return Comparison(
        classes=np.arange(class_count) if class_count > 1 else None,
        y=y,
        pos_label=1 if class_count == 2 else None,
        test_indices=[test for _, test in splits],
        train_sizes=np.array([len(train) for train, _ in splits]),
        n_groups=groups.max() + 1,
        seed=0,
        descriptions=dict.fromkeys(fits, ""),
        fits=fits,
        groups=groups,
    )


def iter_studies(design: Design, study_count: int) -> Iterator[tuple[Comparison, Comparison]]:
    """Yield each study, and its first model's test on the population.

    The subjects' sizes, their labels and the folds are drawn once per design.
    """
    rng = np.random.default_rng(zlib.crc32(str(design).encode()))
    subject_count = sum(design.class_sizes)
    sizes = 1 if design.rows == "independent" else rng.integers(2, 9, subject_count)
    groups = np.arange(subject_count).repeat(sizes)
    labels = np.arange(len(design.class_sizes)).repeat(design.class_sizes)[groups]
    labels = rng.permutation(labels) if design.rows == "mixed" else labels
    is_regression = len(design.class_sizes) == 1
    task = RegressionTask(labels) if is_regression else make_classification_task(labels, None, None)
    splits = Dataset(labels, task, groups, 0).make_splits(design.cv)
    population_labels = np.tile(labels, POPULATION_SIZE // len(labels))
    rows = np.arange(len(population_labels))
    (X_population, _), y_population = draw_sample(rng, design, population_labels, rows)
    for _ in range(study_count):
        (X, X_other), y = draw_sample(rng, design, labels, groups)
        models = {"model": (design.model, X), "other": (design.model, X_other)}
        fits = {
            name: [Fit([], arrays=model(X[train], y[train], X[test])) for train, test in splits]
            for name, (model, X) in (models | {"dummy": (predict_dummy, X)}).items()
        }
        refit = {"model": [Fit([], arrays=design.model(X, y, X_population))]}
        yield (
            make_comparison(design, y, groups, splits, fits),
            make_comparison(design, y_population, rows, [(groups, rows)], refit),
        )


def measure_design(design: Design, study_count: int) -> pd.DataFrame:
    """Return each metric's coverage, median width, size and counts of studies."""
    outcomes = []
    for study, population in iter_studies(design, study_count):
        for metric in study.available_metrics:
            truth = compute_scores(population, "model", metric).mean
            scores = compute_scores(study, "model", metric)
            _, lower, upper = compute_interval(scores, 0.95)
            outcome = {"metric": metric}
            if not np.isnan(truth + lower):
                outcome |= {"coverage": float(lower <= truth <= upper), "width": upper - lower}
            if not np.isnan(chance := scores.chance_level):
                tests = run_pairwise_tests(study, metric, "model", "corrected-t")
                other_pvalue, dummy_pvalue = tests["pvalue"]
                # A dummy regressor's R² is below 0, so only a higher one can agree.
                excludes_chance = lower > chance or (upper < chance and metric != "r2")
                outcome["size"] = float(other_pvalue < 0.05)
                outcome["excluding"] = float(excludes_chance)
                outcome["disagreeing"] = float(excludes_chance and dummy_pvalue >= 0.05)
            outcomes.append(outcome)
    means = {"coverage": "mean", "width": "median", "size": "mean"}
    sums = {"excluding": "sum", "disagreeing": "sum"}
    return pd.DataFrame(outcomes).groupby("metric", sort=False).agg(means | sums)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--studies", type=int, default=300, help="studies per design")
    parser.add_argument("--output", help="a CSV file for the results by design and metric")
    options = parser.parse_args()
    tables = {str(design): measure_design(design, options.studies) for design in DESIGNS}
    table = pd.concat(tables, names=["design"])
    if options.output:
        table.to_csv(options.output)
    worst = {"coverage": "min", "size": "max", "excluding": "sum", "disagreeing": "sum"}
    print(table.groupby("design", sort=False).agg(worst).round(3).to_string())
    columns = {"coverage": ["median", "min"], "width": "median", "size": ["mean", "max"]}
    print(table.groupby("metric", sort=False).agg(worst | columns).round(3).to_string())


if __name__ == "__main__":
    main()
