"""Studies with a known truth, fitted in plain NumPy so that hundreds take a few seconds."""

import numpy as np
from scipy.special import expit

from sklearn_metaheur.evaluation import Comparison, Fit


def make_subjects(rng, class_counts, row_count=None):
    """Return y and groups. A subject has `row_count` rows, or a random 2 to 20."""
    subject_count = sum(class_counts)
    sizes = rng.integers(2, 21, subject_count) if row_count is None else row_count
    groups = np.repeat(np.arange(subject_count), sizes)
    return np.repeat(np.arange(len(class_counts)), class_counts)[groups], groups


def make_noise(rng, groups, correlation=0.5):
    """Return standard normal values with the given correlation within a subject."""
    subject_values = rng.normal(size=groups.max() + 1)[groups]
    row_values = rng.normal(size=len(groups))
    return correlation**0.5 * subject_values + (1 - correlation) ** 0.5 * row_values


def make_feature(rng, y, groups, separation, correlation=0.5):
    """Return a feature whose class means are ±separation / 2."""
    return make_noise(rng, groups, correlation) + separation * (y - 0.5)


def predict_fixed(x, y, train, test):
    """A classifier that ignores its training rows."""
    return expit(2 * x[test])


def predict_discriminant(x, y, train, test):
    """Linear discriminant analysis with equal priors and unit variance."""
    negative_mean, positive_mean = (x[train][y[train] == label].mean() for label in (0, 1))
    return expit((x[test] - (positive_mean + negative_mean) / 2) * (positive_mean - negative_mean))


def make_binary_fit(probabilities):
    arrays = {
        "predicted": (probabilities > 0.5).astype(int),
        "predict_proba": np.stack([1 - probabilities, probabilities], axis=1),
    }
    return Fit([], arrays=arrays)


def make_comparison(y, groups, splits, fits):
    """Return a binary study for integer `y`, and a regression study for floats."""
    is_regression = y.dtype.kind == "f"
    return Comparison(
        classes=None if is_regression else np.arange(2),
        y=y,
        pos_label=None if is_regression else 1,
        test_indices=[test for _, test in splits],
        train_sizes=np.array([len(train) for train, _ in splits]),
        n_groups=int(groups.max()) + 1,
        seed=0,
        descriptions=dict.fromkeys(fits, ""),
        fits=fits,
        groups=groups,
    )


def run_study(features, y, groups, splits, predict):
    """Cross-validate `predict` on each of the named features."""
    fits = {
        name: [make_binary_fit(predict(x, y, *split)) for split in splits]
        for name, x in features.items()
    }
    return make_comparison(y, groups, splits, fits)
