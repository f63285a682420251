"""Regenerate Tables 2 to 4 and the figures of the osteoporosis paper, on your tables.

Each CSV file has one header line, numeric features and a label column. Without a file, the
data is ten features of scikit-learn's breast cancer table, with disease coded 0 as in the paper.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from table_io import add_csv_arguments, load_table, print_table

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import Comparison, MultiComparison, compare, wilcoxon
from sklearn_metaheur.presets import osteoporosis_classifier

BASELINES = ["ACO", "ABC", "BBO", "DE", "SGA"]
WIDTHS = [7, 10, 21]


class Dataset(NamedTuple):
    """Features, labels and the positive label."""

    X: Any
    y: Any
    pos_label: Any


def load_dataset(path: Path, options: argparse.Namespace) -> Dataset:
    """Read one CSV file, and convert `--positive` to the type of its labels."""
    X, y = load_table(path, options)
    labels = {str(label): label for label in y.unique()}
    is_optional = len(labels) > 2 or set(labels) == {"0", "1"}
    if options.positive not in labels and not (options.positive is None and is_optional):
        raise SystemExit(
            f"{path}: --positive must be one of {sorted(labels)}; got {options.positive!r}."
        )
    return Dataset(X, y, labels.get(options.positive))


def make_models(mbo: MetaheuristicMLPClassifier) -> dict[str, Any]:
    """Return the six optimizers at one budget, and the paper's search for a width."""
    models = {"MBO": mbo} | {
        name: clone(mbo).set_params(optimizer=name.lower()) for name in BASELINES
    }
    for width in WIDTHS:
        models[f"MBO, {width} units"] = clone(mbo).set_params(hidden_layer_sizes=(width,))
    grid = {"hidden_layer_sizes": [(width,) for width in WIDTHS]}
    models["MBO, width searched"] = GridSearchCV(mbo, grid, cv=3)
    return {name: make_pipeline(SimpleImputer(), model) for name, model in models.items()}


def print_tables(comparisons: dict[str, Comparison]) -> None:
    """Print the paper's Tables 2 to 4."""
    for name, comparison in comparisons.items():
        summary = comparison.summary()
        table = comparison.loss_statistics()[["mean", "std", "best"]].assign(
            correct=100 * summary["accuracy"],
            incorrect=100 * (1 - summary["accuracy"]),
            seconds=summary["fit_time"],
            sensitivity=100 * summary["sensitivity"],
            specificity=100 * summary["specificity"],
        )
        print_table(f"Table 2. Final training loss, and scores in percent: {name}", table)

    study = MultiComparison.from_comparisons(comparisons)
    areas = study.summary("roc_auc")["mean"].unstack("problem").loc[["MBO", *BASELINES]]
    mean_ranks = areas.rank(ascending=False).mean(axis=1)
    print_table("Table 3. Area under the ROC curve", areas.assign(mean_rank=mean_ranks))

    # The paper pools the runs of its data sets in one test.
    runs = study.run_scores("accuracy")["accuracy"].unstack("method")
    tests = {f"MBO against {name}": wilcoxon(runs["MBO"], runs[name]) for name in BASELINES}
    title = "Table 4. Wilcoxon tests on the repeats' accuracy (repeats share rows, so p is too low)"
    print_table(title, pd.DataFrame(tests.values(), list(tests)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="CSV")
    add_csv_arguments(parser)
    parser.add_argument("--positive", help="the positive label; required unless it is 1 of 0/1")
    parser.add_argument("--out", type=Path, default="osteoporosis_results", help="output directory")
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    datasets = {path.stem: load_dataset(path, options) for path in options.files}
    if len(datasets) < len(options.files):
        parser.error("the CSV files must have different names")
    if not datasets:
        X, y = load_breast_cancer(return_X_y=True)
        datasets = {"breast_cancer": Dataset(X[:, :10], y, pos_label=0)}
    options.out.mkdir(parents=True, exist_ok=True)

    cv = RepeatedStratifiedKFold(n_splits=options.folds, n_repeats=options.repeats)
    # A generation of ACO is 10 evaluations, so the paper's 100 generations of 30 become 3,000.
    published = osteoporosis_classifier().set_params(max_iter=None, max_evals=3000)
    default = MetaheuristicMLPClassifier(optimizer="mbo", class_weight="balanced")
    for settings, mbo in {"published": published, "default": default}.items():
        print(f"\n===== The {settings} settings =====")
        comparisons = {
            name: compare(make_models(mbo), X, y, cv=cv, pos_label=label, n_jobs=-1, random_state=0)
            for name, (X, y, label) in datasets.items()
        }
        print_tables(comparisons)
        for name, comparison in comparisons.items():  # Figures 3 and 4 are the convergence curves
            title = f"{name}, {settings} settings"
            comparison.to_html(options.out / f"{name}_{settings}.html", title)
    print(f"\nReports with the figures are in {options.out}")


if __name__ == "__main__":
    main()
