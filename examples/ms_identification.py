"""Classify multiple-sclerosis and healthy slices, per slice and per patient.

Runs the paper's method (FRFE features and a network trained by ST-Jaya) and the recommended
image pipeline. DIRECTORY holds <class>/<subject>/<file>, or <class>/<file> with --subjects.
Without it, the slices are synthetic. To run quickly, ST-Jaya gets a small budget, and the
recommended pipeline gets smaller images and one repeat of 5 folds.
"""

import argparse
import time

from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.utils import Bunch

from sklearn_metaheur import FRFEMapTransformer, MetaheuristicMLPClassifier
from sklearn_metaheur.datasets import load_image_folder, make_brain_slices
from sklearn_metaheur.evaluation import Comparison, compare
from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold
from sklearn_metaheur.presets import make_image_pipeline, shortcut_baseline

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("directory", nargs="?", metavar="DIRECTORY")
parser.add_argument("--positive", default="ms", help="the positive class (default: ms)")
parser.add_argument("--size", type=int, default=256, help="the paper's image height and width")
parser.add_argument(
    "--recommended-size", type=int, default=128, help="the same for the recommended pipeline"
)
parser.add_argument("--repeats", type=int, default=10, help="10-fold repeats of the paper's method")
parser.add_argument("--max-evals", type=int, default=2000, help="ST-Jaya's evaluations per fit")
parser.add_argument(
    "--subjects",
    help="a regular expression that finds the subject in a file's path, "
    "or 'file' if each file is a different subject",
)
options = parser.parse_args()
start_time = time.perf_counter()


def load_slices(size: int) -> Bunch:
    if not options.directory:
        return make_brain_slices(random_state=0)
    return load_image_folder(options.directory, (size, size), subjects=options.subjects, verbose=1)


try:
    data = load_slices(options.size)
    groups = data.groups
except (OSError, ValueError) as error:
    parser.error(str(error))
if not options.directory:
    print(data.DESCR)
class_names = data.target_names
positive = next((name for name in class_names if name.lower() == options.positive.lower()), None)
if len(class_names) != 2 or positive is None:
    parser.error(f"expected two classes, with --positive naming one; found {class_names}")
y = [class_names[index] for index in data.target]
subject_count = len(set(groups))
has_one_class_per_subject = len(set(zip(groups, y, strict=True))) == subject_count
print(f"{len(y)} slices of {subject_count} subjects. Positive class: {positive}")


def cross_validate(model: object, X: object, cv: object, groups: object) -> Comparison:
    return compare(
        {"": model}, X, y, cv=cv, groups=groups, pos_label=positive, random_state=0, n_jobs=-1
    )


def print_scores(title: str, result: Comparison) -> None:
    scores = result.summary().iloc[0]
    print(f"\n{title}")
    for metric in "sensitivity", "specificity", "accuracy":
        deviation = f" ± {scores[f'{metric}_std']:.2%}" if len(result.repeats) > 1 else ""
        print(f"  {metric:12} {scores[metric]:7.2%}{deviation}")


def print_slice_and_patient_scores(title: str, result: Comparison) -> None:
    print_scores(f"{title}. Subject-level folds, scored per slice", result)
    if has_one_class_per_subject:
        print_scores(f"{title}. Subject-level folds, scored per patient", result.aggregate_groups())
    else:
        print("\nNo scores per patient, because some subjects have slices of both classes.")


def make_subject_folds(fold_count: int, repeat_count: int) -> RepeatedStratifiedGroupKFold:
    fold_count = min(fold_count, subject_count)
    return RepeatedStratifiedGroupKFold(fold_count, repeat_count, random_state=0)


# The feature extractors learn nothing from the data, so one pass before the folds leaks nothing.
features = FRFEMapTransformer(n_jobs=-1, verbose=1).fit_transform(data.images)
network = MetaheuristicMLPClassifier(
    optimizer="st-jaya", class_weight="balanced", max_evals=options.max_evals
)
result = cross_validate(network, features, make_subject_folds(10, options.repeats), groups)
print_slice_and_patient_scores("The paper's pipeline", result)
slice_folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=options.repeats, random_state=0)
print_scores(
    "The paper's pipeline. Slice-level folds, as published (subjects leak into training)",
    cross_validate(network, features, slice_folds, None),
)

pipeline = make_image_pipeline(n_jobs=-1)
images = load_slices(min(options.recommended_size, options.size)).images
features = pipeline["features"].fit_transform(images)
result = cross_validate(pipeline["classifier"], features, make_subject_folds(5, 1), groups)
print_slice_and_patient_scores("The recommended pipeline", result)

result = cross_validate(shortcut_baseline(), data.images, min(5, subject_count), groups)
print(
    f"\nIntensity statistics alone give {result.summary()['balanced_accuracy'].item():.0%} balanced"
    " accuracy.\nFar above 50%, the classes may differ by scanner rather than by disease."
)
print("± is the standard deviation between repeats, not a confidence interval.")
print(f"\nDone in {time.perf_counter() - start_time:.0f} s")
