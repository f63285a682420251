"""`AugmentedKernelClassifier`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_metaheur.kernel_ridge import AugmentedKernelClassifier, _model

SWAP = np.array([[0, 1], [1, 0]])


def make_logistic_data(row_count, offset=0.0, seed=0):
    """Return features, labels and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 2))
    probabilities = expit(2 * X[:, 0] + offset)
    return X, (rng.random(row_count) < probabilities).astype(int), probabilities


def compute_kernel(X, Y):
    return rbf_kernel(X, Y, gamma=1 / (2 * X.shape[1])) + 1


def test_averaged_kernel_equals_training_on_augmented_rows():
    X, y, _ = make_logistic_data(30)
    targets = np.eye(2)[y]
    model = _model.fit_kernel_model(X, targets, np.ones(30), np.zeros(30, int), SWAP)
    augmented = np.vstack([X, X[:, ::-1]])
    reference = KernelRidge(alpha=2 * model.penalty, kernel="precomputed")
    reference.fit(compute_kernel(augmented, augmented), np.tile(targets - 0.5, (2, 1)))
    X_test = make_logistic_data(10, seed=1)[0]
    expected = _model._PRIOR_SLOPE * reference.predict(compute_kernel(X_test, augmented))
    assert_allclose(_model.compute_logits(model, X_test, SWAP), expected, atol=1e-8)


@pytest.mark.parametrize("has_groups", [False, True])
def test_held_out_residuals_equal_refits(has_groups):
    X, y, _ = make_logistic_data(24)
    groups = np.arange(24) % 5 if has_groups else np.arange(24)
    kernel = compute_kernel(X, X)
    expected = np.empty(24)
    for group in np.unique(groups):
        train = groups != group
        refit = KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel[train][:, train], y[train])
        expected[~train] = y[~train] - refit.predict(kernel[~train][:, train])
    inverse = np.linalg.inv(kernel + 0.1 * np.eye(24))
    group_rows = _model._split_rows_by_group(groups) if has_groups else None
    actual = _model._compute_held_out_residuals(inverse, inverse @ y[:, None], group_rows)
    assert_allclose(actual[:, 0], expected)


@pytest.mark.parametrize("max_samples", [4000, 300])
def test_probabilities_approach_the_true_ones(max_samples):
    X, y, _ = make_logistic_data(900, offset=-1)
    X_test, _, expected = make_logistic_data(500, offset=-1, seed=1)
    model = AugmentedKernelClassifier(class_weight=None, max_samples=max_samples, random_state=0)
    assert abs(model.fit(X, y).predict_proba(X_test)[:, 1] - expected).mean() < 0.05
    assert max(len(subset.samples) for subset in model.models_) <= max_samples + 2


def test_balanced_weights_recall_a_rare_class():
    X, y, _ = make_logistic_data(3000, offset=-4)
    predicted = AugmentedKernelClassifier().fit(X[:600], y[:600]).predict(X[600:])
    assert balanced_accuracy_score(y[600:], predicted) > 0.75


def test_every_subset_contains_a_rare_class():
    X, y, _ = make_logistic_data(200)
    X[:2] = [[0, 9], [0.1, 9]]
    y[:2] = 2
    model = AugmentedKernelClassifier(max_samples=50, random_state=0).fit(X, y)
    assert_array_equal(model.predict(X[:2]), 2)


def test_groups_prevent_confidence_from_memorized_subjects():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(5)
    subjects = rng.normal(size=(40, 30))
    X = subjects[groups] + 0.1 * rng.normal(size=(200, 30))
    new_subjects = rng.normal(size=(200, 30))

    def compute_confidence(groups):
        model = AugmentedKernelClassifier().fit(X, np.arange(200) // 5 % 2, groups)
        return model.predict_proba(new_subjects).max(axis=1).mean()

    assert compute_confidence(groups) < 0.6 < 0.7 < compute_confidence(None)


def test_class_with_one_subject_is_learned():
    X, _, _ = make_logistic_data(60)
    groups = np.arange(60) // 10
    X[groups == 0] += 6
    model = AugmentedKernelClassifier().fit(X, groups == 0, groups)
    assert_array_equal(model.predict(X), groups == 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"permutations": [[0, 1]]}, r"shape \(n_permutations, 3\)"),
        ({"permutations": [[0, 1, 2], [1, 2, 0]]}, "closed under composition"),
        ({"permutations": [[0, 1, 2], [0, 0, 9]]}, "permutations of the column indices"),
        ({"class_weight": {0: 0}}, "class_weight must be finite and positive"),
        ({"max_samples": 0}, "max_samples"),
    ],
)
def test_errors_name_the_parameter(parameters, message):
    with pytest.raises(ValueError, match=message):
        AugmentedKernelClassifier(**parameters).fit(np.eye(3), [0, 1, 1])
