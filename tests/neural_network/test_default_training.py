"""The "auto" optimizer, penalty and width, multilabel targets, and callbacks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine, make_moons
from sklearn.metrics import log_loss

from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier
from sklearn_metaheur import MetaheuristicMLPRegressor as Regressor
from sklearn_metaheur._backends.cpu.loss import CpuEvaluator
from sklearn_metaheur.neural_network import _base
from sklearn_metaheur.neural_network._holdout import assign_folds
from sklearn_metaheur.neural_network._samples import deduplicate_rows

X, y = make_moons(400, noise=0.15, random_state=0)
LABELS = np.c_[X > [0.5, 0.2], y].astype(int)


@pytest.mark.parametrize(("loss", "expected"), [("log_loss", "memetic"), ("f1", "cr-fm-nes")])
def test_auto_uses_a_gradient_where_there_is_one(loss, expected):
    assert Classifier(loss=loss, max_iter=3).fit(X, y).optimizer_ == expected


def test_no_other_named_optimizer_computes_a_gradient(optimizer_name, monkeypatch):
    calls = []
    compute = CpuEvaluator.compute_gradients
    monkeypatch.setattr(
        CpuEvaluator, "compute_gradients", lambda *a: calls.append(a) or compute(*a)
    )
    Classifier(optimizer=optimizer_name, max_iter=5).fit(X, y)
    assert bool(calls) == (optimizer_name == "memetic")


def test_alpha_and_width_follow_the_noise():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 3, (3000, 2))
    checkerboard = Classifier(random_state=0).fit(points, points.astype(int).sum(axis=1) % 2)
    noise = Classifier(random_state=0).fit(rng.normal(size=(300, 20)), rng.integers(2, size=300))
    assert checkerboard.alpha_ < 0.5 < 5 < noise.alpha_
    assert checkerboard.hidden_layer_sizes_ > noise.hidden_layer_sizes_
    unseen = rng.uniform(0, 3, (1000, 2))
    assert checkerboard.score(unseen, unseen.astype(int).sum(axis=1) % 2) > 0.96


def test_groups_keep_the_penalty_from_rewarding_memorization():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(10)
    features = rng.normal(size=(40, 10))[groups] + rng.normal(0, 0.05, (400, 10))
    model = Classifier(random_state=0)
    assert model.fit(features, groups % 2).alpha_ < 1
    assert model.fit(features, groups % 2, groups=groups).alpha_ > 4


def test_folds_divide_no_group():
    groups = np.arange(400) // 7
    samples = deduplicate_rows(X.round(), y[:, None], np.ones(400), groups, y)
    samples, folds = assign_folds(samples, 3, np.random.default_rng(0))
    assert pd.Series(folds).groupby(groups[samples.index]).nunique().max() == 1
    assert np.ptp(np.bincount(folds)) < 0.1 * len(folds)


def test_loss_is_that_of_the_shrunk_network():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(90, 5)), np.arange(90) % 3
    model = Classifier(standardize=False, random_state=0).fit(features, labels)
    penalty = model.alpha_ * sum((coef**2).sum() for coef in model.coefs_) / (2 * 90)
    assert model.shrinkage_ < 0.8
    assert_allclose(model.loss_, log_loss(labels, model.predict_proba(features)) + penalty, 1e-5)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
@pytest.mark.parametrize("optimizer", ["auto", "pso"])
def test_the_scale_of_the_weights_changes_nothing(kind, optimizer):
    weights = np.random.default_rng(0).uniform(0.2, 3, 400)
    model = kind(optimizer=optimizer, max_evals=3000, random_state=0)
    expected = model.fit(X, y, weights).loss_
    for factor in 1 / weights.sum(), 1000, 1e-200:
        assert model.fit(X, y, factor * weights).loss_ == expected


def test_the_default_ignores_row_order_and_repetition():
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=400)
    rows = rng.permutation(np.arange(400).repeat(counts))
    expected = Classifier(random_state=0).fit(X, y, counts).predict_proba(X)
    assert_array_equal(Classifier(random_state=0).fit(X[rows], y[rows]).predict_proba(X), expected)


@pytest.mark.parametrize("order", ["C", "F"])
def test_float32_rows_give_the_model_of_their_float64_values(order):
    rows = X.astype(np.float32, order=order)
    expected = Classifier(random_state=0).fit(rows.astype(np.float64, order="C"), y)
    assert Classifier(random_state=0).fit(rows, y).loss_curve_ == expected.loss_curve_


def test_a_warm_fit_keeps_the_penalty_and_the_validation_split(monkeypatch):
    masks = []
    split = _base.split_validation_rows

    def record_split(*arguments):
        is_validation, samples = split(*arguments)
        masks.append(is_validation)
        return is_validation, samples

    monkeypatch.setattr(_base, "split_validation_rows", record_split)
    model = Classifier(early_stopping=True, warm_start=True)
    assert len({(model.fit(X, y).alpha_, model.hidden_layer_sizes_) for _ in range(3)}) == 1
    assert_array_equal(masks[1:], [masks[0]] * 2)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_multilabel_targets(convert):
    model = Classifier(random_state=0).fit(X, convert(LABELS))
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, LABELS) > 0.95
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_the_multilabel_loss_sums_over_the_labels():
    model = Classifier((4,), optimizer="pso", alpha=0, max_iter=9, random_state=0).fit(X, LABELS)
    expected = sum(map(log_loss, LABELS.T, model.predict_proba(X).T))
    assert_allclose(model.loss_, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "targets", "message"),
    [({}, 2 * LABELS, "only 0 and 1; got 2"), ({"loss": "f1"}, LABELS, "loss='f1'")],
)
def test_unsupported_multilabel_input_is_named(settings, targets, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**settings).fit(X, targets)


def test_a_text_column_is_named():
    frame = pd.DataFrame({"age": [1, 2], "smoker": ["yes", "no"]})
    with pytest.raises(ValueError, match=r"'smoker'.*'yes'.*make_tabular_pipeline"):
        Classifier().fit(frame, [0, 1])


def test_a_callback_or_max_time_leaves_a_fitted_model():
    def stop_at_five(intermediate_result):
        if intermediate_result.nit == 5:
            raise StopIteration

    model = Classifier(callback=stop_at_five).fit(X, y)
    assert (model.n_iter_, model.stop_reason_) == (5, "callback")
    model = Regressor(max_time=1e-9).fit(X, y)
    assert (model.n_iter_, model.stop_reason_) == (1, "max_time")
    assert model.n_evals_ < 30
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("optimizer", ["auto", "cr-fm-nes"])
def test_repeated_discrete_rows_are_not_shrunk_to_a_constant(optimizer):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(3000, 4))
    model = Classifier(optimizer=optimizer, random_state=0)
    assert model.fit(bits, bits.sum(axis=1) % 2).score(bits, bits.sum(axis=1) % 2) == 1
    exposure = bits[:, :1]
    outcome = rng.random(3000) < np.where(bits[:, 0], 0.2, 0.01)
    expected = [outcome[bits[:, 0] == level].mean() for level in (0, 1)]
    assert_allclose(
        model.fit(exposure, outcome).predict_proba([[0], [1]])[:, 1], expected, atol=0.015
    )


@pytest.mark.parametrize("first_level", [0, 1])
def test_one_hot_cells_are_fitted_to_their_frequencies(first_level):
    rng = np.random.default_rng(0)
    levels = rng.integers(3, size=(20_000, 3))
    risks = rng.uniform(0.1, 0.9, (3, 3, 3))[tuple(levels.T)]
    one_hot = np.eye(3)[levels][:, :, first_level:].reshape(len(levels), -1)
    model = Classifier(random_state=0).fit(one_hot, rng.random(len(levels)) < risks)
    assert_allclose(model.predict_proba(one_hot)[:, 1], risks, atol=0.06)


@pytest.mark.parametrize(("weight_bound", "limit"), [("auto", 0.25 * 2 / 3**0.25), (1.5, 1.5)])
def test_only_the_default_box_contracts_the_first_population(weight_bound, limit):
    model = Classifier(optimizer="de", weight_bound=weight_bound, max_iter=1, standardize=False)
    assert 0.8 * limit < abs(model.set_params(random_state=0).fit(X, y).coefs_[0]).max() <= limit


def test_replicates_at_a_few_doses_are_fitted_in_any_row_order():
    rng = np.random.default_rng(0)
    doses = np.arange(5).repeat(200)
    response = np.array([0, 3, 1, 4, 0])[doses] + rng.normal(0, 0.3, 1000)
    models = [Regressor(random_state=seed).fit(doses[:, None], response) for seed in range(5)]
    assert np.median([model.score(doses[:, None], response) for model in models]) > 0.95
    order = rng.permutation(1000)
    shuffled = Regressor(random_state=0).fit(doses[order, None], response[order])
    assert shuffled.loss_curve_ == models[0].loss_curve_


@pytest.mark.parametrize(
    ("widths", "activation"), [((16,) * 3, "logistic"), ((8,) * 5, "tanh"), ((8,) * 5, "relu")]
)
def test_deep_networks_do_not_collapse(widths, activation):
    data = load_wine(return_X_y=True)
    for seed in range(4):
        assert Classifier(widths, activation, random_state=seed).fit(*data).score(*data) > 0.9


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_xor_is_learned_with_every_activation(activation):
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for seed in range(10):
        model = Classifier(activation=activation, random_state=seed).fit(corners, [0, 1, 1, 0])
        assert model.predict(corners).tolist() == [0, 1, 1, 0]


def test_warm_fits_of_one_generation_make_progress():
    model = Classifier(max_iter=1, warm_start=True, random_state=0)
    losses = [model.fit(X, y).loss_ for _ in range(20)]
    assert losses[-1] < 0.9 * losses[0]


def test_thousands_of_features():
    labels = np.arange(60) % 2
    features = np.random.default_rng(0).normal(size=(60, 1500)) + 0.3 * labels[:, None]
    model = Classifier(random_state=0).fit(features[:40], labels[:40])
    assert model.score(features[40:], labels[40:]) > 0.9


def test_a_few_subjects_do_not_give_a_constant_model():
    groups = np.arange(24) // 4
    labels = groups % 3 == 0
    for seed in range(10):
        features = np.random.default_rng(seed).normal(size=(24, 4)) + labels[:, None]
        model = Classifier(max_evals=1300, random_state=seed).fit(features, labels, groups=groups)
        assert np.ptp(model.predict_proba(features)[:, 1]) > 0.1


def test_subjects_of_mixed_types_are_refused():
    with pytest.raises(ValueError, match="groups mixes text"):
        Classifier().fit(X, y, groups=pd.Series([7, "7"] * 200))
