"""What the estimators learn and report."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import metrics
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_wine,
    make_classification,
    make_regression,
)
from sklearn.model_selection import cross_val_score

from references import ACTIVATIONS, compute_forward_pass
from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier
from sklearn_metaheur import MetaheuristicMLPRegressor as Regressor
from sklearn_metaheur.neural_network._holdout import split_validation_rows
from sklearn_metaheur.neural_network._samples import deduplicate_rows
from sklearn_metaheur.optimizers import OPTIMIZERS

X, y = make_classification(200, 5, weights=[0.7], flip_y=0.1, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 200)
SMALL = {"hidden_layer_sizes": (4,), "max_evals": 600, "random_state": 0}


@pytest.mark.parametrize("optimizer", ["st-jaya", "jaya", "mbo", "pso", "ga", "bbo", "cr-fm-nes"])
def test_defaults_learn_unscaled_breast_cancer(optimizer):
    model = Classifier(optimizer=optimizer, random_state=0)
    assert cross_val_score(model, *load_breast_cancer(return_X_y=True)).mean() >= 0.95


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), (5,), (4, 3)])
def test_coefs_and_loss_are_as_in_mlp_classifier(activation, hidden):
    X, y = load_wine(return_X_y=True)
    model = Classifier(hidden, activation, alpha=2, max_evals=500, random_state=0).fit(X, y)
    proba = softmax(compute_forward_pass(X, model.coefs_, model.intercepts_, activation), axis=1)
    assert_allclose(model.predict_proba(X), proba, atol=1e-12)
    assert_allclose(model.predict_log_proba(X), np.log(proba), atol=1e-9)
    scaled = [model.coefs_[0] * X.std(axis=0)[:, None], *model.coefs_[1:]]
    penalty = sum((coef**2).sum() for coef in scaled) / len(X)
    assert_allclose(model.loss_, metrics.log_loss(y, proba) + penalty, rtol=1e-5)


def test_defaults_learn_xor_from_four_rows():
    corners, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert Classifier(random_state=0).fit(corners, labels).predict(corners).tolist() == labels


def test_records_agree(optimizer_name):
    model = Classifier((4,), optimizer=optimizer_name, max_iter=9, alpha=1, random_state=0).fit(
        X, y
    )
    assert model.n_iter_ == len(model.loss_curve_) == 9
    assert {len(values) for values in model.history_.values()} == {9}
    costs = np.diff(model.history_["evaluations"], prepend=0) / model.history_["population_size"]
    assert set(costs) == ({3} if optimizer_name == "memetic" else {1})
    assert model.n_evals_ == model.history_["evaluations"][-1]
    assert model.loss_curve_ == sorted(model.loss_curve_, reverse=True)
    assert (model.loss_, model.stop_reason_) == (model.loss_curve_[-1], "max_iter")


def test_st_jaya_adapts_its_population_and_its_widths():
    models = [Classifier((9, 7), optimizer="st-jaya", random_state=s).fit(X, y) for s in range(4)]
    assert len({model.hidden_layer_sizes_ for model in models}) > 1
    assert any(np.diff(model.history_["best_width"], axis=0).any() for model in models)
    for model in models:
        assert len(set(model.history_["population_size"])) > 5
        first, second = model.hidden_layer_sizes_
        assert [coef.shape for coef in model.coefs_] == [(5, first), (first, second), (second, 1)]


def test_st_jaya_keeps_enough_units_for_many_classes():
    digits = load_digits(return_X_y=True)
    model = Classifier(optimizer="st-jaya", max_evals=20_000, random_state=0).fit(*digits)
    assert model.hidden_layer_sizes_[0] >= 10
    assert model.score(*digits) > 0.7


def test_a_warm_fit_never_ends_worse(optimizer_name):
    model = Classifier(**SMALL, warm_start=True, alpha=0, weight_bound=0.1).fit(X * 7 + 3, y)
    before = model.loss_  # an evolution strategy has left the box
    model.set_params(optimizer=optimizer_name, max_evals=None, max_iter=3).fit(X * 7 + 3, y)
    assert model.loss_ <= before * (1 + 1e-6)
    assert model.n_iter_ == 3


@pytest.mark.parametrize("optimizer_name", ["jaya", "pso", "mbo", "snes", "cr-fm-nes"])
def test_short_warm_fits_keep_making_progress(optimizer_name):
    model = Classifier((4,), optimizer=optimizer_name, max_iter=3, warm_start=True, random_state=0)
    losses = [model.fit(X, y).loss_ for _ in range(40)]
    assert losses[-1] < losses[5]


def test_class_and_sample_weights_multiply():
    both = Classifier(**SMALL, class_weight={1: 4}).fit(X, y, WEIGHTS)
    assert both.loss_ == Classifier(**SMALL).fit(X, y, WEIGHTS * np.where(y, 4, 1)).loss_
    balanced, plain = (Classifier(**SMALL, class_weight=c).fit(X, y) for c in ("balanced", None))
    assert balanced.predict_proba(X)[:, 1].mean() > plain.predict_proba(X)[:, 1].mean() + 0.03


def test_early_stopping_restores_the_best_validated_weights():
    settings = {"alpha": 0, "early_stopping": True, "validation_fraction": 0.3, "tol": 0}
    model = Classifier(**settings, n_iter_no_change=20, random_state=0).fit(X, y)
    best = model.history_["validation_loss"].argmin()
    assert (model.stop_reason_, model.n_iter_) == ("early_stopping", best + 21)
    assert model.loss_ == model.loss_curve_[best] > model.loss_curve_[-1]


def test_the_validation_split_keeps_subjects_apart_and_classes_in_training():
    groups, labels = np.arange(200) // 7, np.r_[2, 2, y[2:]]
    rows = deduplicate_rows(X, labels[:, None], np.ones(200), groups, labels)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        is_validation, _ = split_validation_rows(rows, 0.2, rng)
        train = rows[~is_validation]
        held = rows[is_validation]
        assert not set(groups[train.index]) & set(groups[held.index])
        assert set(labels[train.index]) == {0, 1, 2}
        assert 25 < len(held.index) == 200 - len(train.index) < 55


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("loss", ["balanced_accuracy", "f1", "mcc", "roc_auc"])
def test_metric_losses_agree_with_scikit_learn(loss, n_classes):
    labels = np.array(["a", "b", "c"])[np.where((X[:, 0] > 1) & (n_classes > 2), 2, y)]
    model = Classifier(**SMALL, loss=loss, pos_label="a").fit(X, labels, WEIGHTS)
    predicted, proba, weights = model.predict(X), model.predict_proba(X), {"sample_weight": WEIGHTS}
    f1 = {"pos_label": "a"} if n_classes == 2 else {"average": "macro"}
    scores = proba[:, 1] if n_classes == 2 else proba
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted, **weights),
        "f1": metrics.f1_score(labels, predicted, **f1, **weights),
        "mcc": metrics.matthews_corrcoef(labels, predicted, **weights),
        "roc_auc": metrics.roc_auc_score(labels, scores, multi_class="ovr", **weights),
    }
    assert 0 < model.loss_ - (1 - expected[loss]) < 1e-4  # the tie-break


def test_a_callable_loss_gets_batches_of_probabilities():
    def compute_brier_loss(y, proba, weight):
        return (proba[:, :, 1] - y) ** 2 @ weight / weight.sum()

    model = Classifier(**SMALL, loss=compute_brier_loss, alpha=0).fit(X, y, WEIGHTS)
    expected = metrics.brier_score_loss(y, model.predict_proba(X)[:, 1], sample_weight=WEIGHTS)
    assert_allclose(model.loss_, expected, rtol=1e-5)


def test_regressor_learns_several_outputs_on_their_own_scales():
    X, Y = make_regression(300, 4, n_targets=2, random_state=0)
    Y = np.c_[Y * [1e-6, 1e6] + [5, -1e9], np.full(300, 7)]
    predicted = Regressor(random_state=0).fit(X, Y).predict(X)
    assert metrics.r2_score(Y, predicted, multioutput="raw_values").min() > 0.98


def test_regression_losses_estimate_mean_median_and_quantile():
    def compute_pinball_loss(y, predictions, weight):
        return np.maximum(0.9 * (y - predictions), 0.1 * (predictions - y)) @ weight / weight.sum()

    target = np.random.default_rng(0).exponential(10, 500)
    statistics = {"squared_error": target.mean(), "absolute_error": np.median(target)}
    for loss, expected in (statistics | {compute_pinball_loss: np.quantile(target, 0.9)}).items():
        model = Regressor((), loss=loss, random_state=0).fit(np.ones((500, 1)), target)
        assert_allclose(model.predict([[1]]), expected, rtol=0.03)


@given(st.sampled_from(list(OPTIMIZERS)), st.integers(0, 999), st.integers(2, 4))
def test_order_and_repetition_of_rows_do_not_matter(optimizer, seed, n_classes):
    rng = np.random.default_rng(seed)
    X, y, counts = rng.normal(size=(40, 3)), np.arange(40) % n_classes, rng.integers(4, size=40)
    counts[:4], rows = 1, np.arange(40)
    shuffled = rng.permutation(rows.repeat(counts))
    model = Classifier(**SMALL, optimizer=optimizer, class_weight="balanced")
    proba = model.fit(X, y, counts).predict_proba(X)
    assert_array_equal(model.fit(X[shuffled], y[shuffled]).predict_proba(X), proba)
    assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, {"X": np.where(X > 2, np.nan, X)}, "NaN"),
        ({}, {"X": np.where(X > 2, np.inf, X)}, "infinity"),
        ({}, {"y": np.ones(200)}, "one class"),
        ({}, {"y": [None, *"a" * 199]}, "missing"),
        ({}, {"sample_weight": -WEIGHTS}, "negative"),
        ({"optimizer": "sgd"}, {}, "Unknown optimizer 'sgd'"),
        ({"loss": "hinge"}, {}, "loss must be one of"),
        ({"activation": "elu"}, {}, "activation must be one of"),
        ({"hidden_layer_sizes": (0,)}, {}, "hidden_layer_sizes"),
        ({"alpha": np.nan}, {}, "alpha"),
        ({"class_weight": {"0": 2}}, {}, "class_weight names"),
        ({"pos_label": 5}, {}, "pos_label=5"),
        ({"hidden_layer_sizes": (10**5, 10**5)}, {}, "GiB.*hidden_layer_sizes"),
        ({"population_size": 10**8}, {}, "GiB.*population_size"),
    ],
)
def test_errors_name_the_cause(settings, data, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**settings).fit(**{"X": X, "y": y} | data)
