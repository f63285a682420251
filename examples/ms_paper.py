"""Regenerate Tables 2 to 8 and the figures of the multiple-sclerosis paper, on your data.

DATA is a <class>/<subject>/<file> directory, or an .npz file with `images`, `target` (1 is
positive) and `patient`. Without it, the slices are synthetic. Folds are split by subject.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from table_io import print_table

from sklearn_metaheur import FRFEMapTransformer, MetaheuristicMLPClassifier, plotting, presets
from sklearn_metaheur.datasets import load_image_folder, make_brain_slices
from sklearn_metaheur.evaluation import Comparison, compare
from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold
from sklearn_metaheur.optimizers import Jaya

METRICS = "sensitivity", "specificity", "accuracy"
BASELINES = {"GA": "ga", "PSO": "pso", "dPSO": "dpso", "BBO": "bbo"}


class Dataset(NamedTuple):
    """Images, labels, subjects and the positive label."""

    images: Any
    y: Any
    groups: Any
    pos_label: Any


def load_dataset(path: Path | None, pos_label: str) -> Dataset:
    """Read a directory or an .npz file, or generate slices if `path` is None."""
    if path and path.suffix == ".npz":
        arrays = np.load(path)
        return Dataset(arrays["images"], arrays["target"], arrays["patient"], pos_label=1)
    data = load_image_folder(path, (256, 256)) if path else make_brain_slices(random_state=0)
    return Dataset(data.images, np.array(data.target_names)[data.target], data.groups, pos_label)


def make_networks(st_jaya: Any, plain_jaya: Any) -> dict[str, Any]:
    """Return ST-Jaya, the nine Jaya settings, and four baselines tuned on the training rows."""
    models = {"ST-Jaya": st_jaya}
    for number, (width, population_size) in enumerate(product([10, 20, 30], repeat=2), 1):
        models[f"Jaya {number}"] = clone(st_jaya).set_params(
            optimizer=plain_jaya, population_size=population_size, hidden_layer_sizes=(width,)
        )
    grid = {"population_size": [20, 50], "hidden_layer_sizes": [(10,), (30,)]}
    for name, optimizer in BASELINES.items():
        baseline = clone(st_jaya).set_params(optimizer=optimizer)
        models[name] = GridSearchCV(baseline, grid, cv=2, scoring="accuracy")
    return models


def format_percentages(comparison: Comparison) -> pd.DataFrame:
    """Return the paper's cells: the mean ± the standard deviation between repeats."""
    summary = 100 * comparison.summary()
    template = "{:.2f} ± {:.2f}" if len(comparison.repeats) > 1 else "{:.2f}"
    columns = {
        metric: summary[metric].combine(summary[f"{metric}_std"], template.format)
        for metric in [*METRICS, "balanced_accuracy"]
    }
    return pd.DataFrame(columns).rename_axis(columns=comparison.caption)


def print_optimizer_tables(comparison: Comparison, models: dict[str, Any]) -> None:
    """Print the paper's Tables 2 to 7."""
    summary = comparison.summary()
    jaya_names = [name for name in models if name.startswith("Jaya")]
    best_name = summary.loc[jaya_names, "accuracy"].idxmax()
    for metric in METRICS:
        print_table(f"Table 2. ST-Jaya's {metric}", 100 * comparison.fold_table("ST-Jaya", metric))
    settings = [(models[n].population_size, *models[n].hidden_layer_sizes) for n in jaya_names]
    columns = ["population size", "hidden units"]
    print_table("Table 3. Plain Jaya", pd.DataFrame(settings, jaya_names, columns))
    for metric in METRICS:
        title = f"Table 4. The {metric} of {best_name}, the best on these test folds"
        print_table(title, 100 * comparison.fold_table(best_name, metric))
    percentages = format_percentages(comparison)
    print_table("Table 5. Plain Jaya and ST-Jaya", percentages.loc[[*jaya_names, "ST-Jaya"]])
    print_table("Table 6. Other optimizers", percentages.loc[[*BASELINES, "ST-Jaya"]])
    times = summary.loc[[*BASELINES, "ST-Jaya"], ["fit_time", "fit_time_std"]]
    print_table("Table 7. Seconds per fit; a baseline's include the 9 fits of its search", times)
    print_table("Corrected t-tests on accuracy", comparison.test("accuracy"))


def save_figures(dataset: Dataset, output_directory: Path) -> None:
    """Write the paper's Figures 3 and 11, and the classes' entropy maps."""
    positive_images = dataset.images[dataset.y == dataset.pos_label]
    displays = {
        "figure_3": plotting.SignalOrdersDisplay.from_signal(),
        "figure_11": plotting.SpectraDisplay.from_image(positive_images[len(positive_images) // 2]),
        "entropy_map": plotting.EntropyMapDisplay.from_images(dataset.images, dataset.y),
    }
    for name, display in displays.items():
        display.figure_.savefig(output_directory / f"{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--positive", default="ms", help="a directory's positive class (ms)")
    parser.add_argument("--out", type=Path, default="ms_paper_results", help="output directory")
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    dataset = load_dataset(options.data, options.positive)
    options.out.mkdir(parents=True, exist_ok=True)

    def run_study(name: str, models: dict[str, Any], X: Any) -> Comparison:
        comparison = compare(
            models,
            X,
            dataset.y,
            groups=dataset.groups,
            cv=RepeatedStratifiedGroupKFold(options.folds, options.repeats),
            pos_label=dataset.pos_label,
            n_jobs=-1,
            verbose=1,
            random_state=0,
        )
        comparison.to_html(options.out / f"{name}.html")  # Figures 12 and 13 are its box plots
        return comparison

    print("± is the standard deviation between repeats. The reports have confidence intervals.")
    features = FRFEMapTransformer(n_jobs=-1).fit_transform(dataset.images)
    default = MetaheuristicMLPClassifier(optimizer="st-jaya", class_weight="balanced")
    for name, models in {
        "published": make_networks(
            presets.ms_pipeline()[-1], Jaya(absolute=True, shared_draws=True)
        ),
        "default": make_networks(default, "jaya"),
    }.items():
        print(f"\n===== The {name} settings =====")
        print_optimizer_tables(run_study(name, models, features), models)

    methods = {
        "FRFE + ST-Jaya, published": presets.ms_pipeline(),
        "FRFE + ST-Jaya, default": make_pipeline(FRFEMapTransformer(), default),
        **presets.ms_baselines(),
        "lesion_pipeline": presets.lesion_pipeline(),
        "shortcut_baseline": presets.shortcut_baseline(),
    }
    comparison = run_study("methods", methods, dataset.images)
    table = format_percentages(comparison).assign(rank=comparison.ranks()["accuracy"])
    print_table("Table 8. Methods; the paper's four baselines are reconstructions", table)
    print_table("Corrected t-tests", comparison.test(reference="lesion_pipeline"))
    save_figures(dataset, options.out)
    print(f"\nFigures and reports are in {options.out}")


if __name__ == "__main__":
    main()
