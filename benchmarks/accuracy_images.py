"""Balanced accuracy of the image pipelines, in 5 folds by patient.

PATCHES is an .npz file with `images`, `target` and `patient`. With --slices, three types of
synthetic lesion are also inserted into real slices, as a task on whole images.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_metaheur import presets
from sklearn_metaheur.datasets import load_image_folder
from sklearn_metaheur.evaluation import compare
from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold

# Lengths are fractions of the image's half-width, and intensities of its 99th percentile.
LESION_TYPES = [
    # Peripheral and homogeneous; ring-shaped and irregular; small and central.
    {"distance": (0.35, 0.55), "radius": (0.08, 0.2), "irregularity": 0.05, "ring": 0.0},
    {"distance": (0.1, 0.45), "radius": (0.1, 0.24), "irregularity": 0.2, "ring": 0.6},
    {"distance": (0.0, 0.2), "radius": (0.06, 0.13), "irregularity": 0.08, "ring": 0.0},
]


def make_models() -> dict[str, Any]:
    svm = SVC(C=10, class_weight="balanced")
    return {
        "make_image_pipeline": presets.make_image_pipeline(),
        "without augmentation": presets.make_image_pipeline().set_params(
            classifier__permutations=None
        ),
        "its features, SVM": make_pipeline(
            presets.make_image_pipeline()["features"], StandardScaler(), svm
        ),
        "lesion_pipeline": presets.lesion_pipeline(),
        "ms_pipeline": presets.ms_pipeline(),
        "shortcut_baseline": presets.shortcut_baseline(),
    }


def insert_lesion(
    image: np.ndarray, lesion: dict[str, Any], rng: np.random.Generator
) -> np.ndarray:
    def draw_noise(sigma: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(rng.normal(size=image.shape), sigma)
        return noise / noise.std()

    rows, columns = np.meshgrid(*(np.linspace(-1, 1, size) for size in image.shape), indexing="ij")
    center = rng.uniform(*lesion["distance"]) * np.exp(2j * np.pi * rng.random())
    distance = np.hypot(rows - center.imag, columns - 0.8 * center.real)
    distance = distance / rng.uniform(*lesion["radius"]) + lesion["irregularity"] * draw_noise(4)
    profile = 1 - lesion["ring"] * (1 - np.exp(-(((distance - 0.8) / 0.25) ** 2)))
    profile += 0.6 * lesion["irregularity"] * draw_noise(1.5)
    intensity = np.percentile(image, 99) * rng.uniform(0.7, 1.1)
    return image + expit((1 - distance) / 0.08) * (intensity * profile - image)


def compute_scores(
    images: Any, y: Any, groups: Any, subsets: dict[str, Any], repeat_count: int
) -> pd.DataFrame:
    """Score each subset of the rows, from folds over all rows."""
    cv = RepeatedStratifiedGroupKFold(5, repeat_count, random_state=0)
    result = compare(make_models(), images, y, groups=groups, cv=cv, random_state=0)
    scores = {}
    for name in result.fits:
        _, predicted, _ = result.pooled(name, range(len(result.test_indices)))
        rows = np.concatenate(result.test_indices)
        scores[name] = {
            title: balanced_accuracy_score(y[rows][mask[rows]], predicted[mask[rows]])
            for title, mask in subsets.items()
        }
    return pd.DataFrame(scores).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", metavar="PATCHES")
    parser.add_argument("--slices", help="a directory of <class>/<subject>/<file>")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    patches = np.load(options.patches)
    patients = patches["patient"]
    is_design = np.isin(patients, np.unique(patients)[::2])
    subsets = {"all": np.ones_like(is_design), "design half": is_design, "other half": ~is_design}
    table = compute_scores(patches["images"], patches["target"], patients, subsets, options.repeats)
    if options.slices:
        data = load_image_folder(options.slices, shape=(128, 128))
        rng = np.random.default_rng(0)
        y = rng.integers(len(LESION_TYPES), size=len(data.images))
        pairs = zip(data.images, y, strict=True)
        images = np.array(
            [insert_lesion(image, LESION_TYPES[label], rng) for image, label in pairs]
        )
        subsets = {"inserted lesions": np.ones(len(y), bool)}
        table = table.join(compute_scores(images, y, data.groups, subsets, options.repeats))
    print(table.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
