"""Unusual labels, dtypes, layouts and scales."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from small_networks import X, make_network, y


def test_any_labels_give_the_same_model(optimizer_name):
    expected = (
        make_network(optimizer_name, class_weight={1: 3}, early_stopping=True).fit(X, y).predict(X)
    )
    for pair in ["no", "yes"], [False, True], [1, 2], [-1, 1]:
        labels = np.array(pair)[y]
        for column in (
            labels,
            pd.Series(labels, dtype="category"),
            pd.Series(labels).convert_dtypes(),
        ):
            model = make_network(
                optimizer_name, class_weight={pair[1]: 3}, early_stopping=True
            ).fit(X, column)
            predicted = model.predict(X).tolist()
            assert predicted == np.array(pair)[expected].tolist()
            assert type(predicted[0]) is type(pair[0])


def test_a_class_of_two_rows_and_a_class_missing_from_training(optimizer_name):
    labels, costs = np.r_[2, 2, y[2:]], {0: 1, 1: 2, 2: 5}
    model = make_network(optimizer_name, class_weight=costs, early_stopping=True)
    assert model.fit(X, labels).predict_proba(X).shape == (120, 3)
    assert model.fit(X[2:], labels[2:]).classes_.tolist() == [0, 1]


def test_memory_layout_does_not_matter(optimizer_name):
    frozen = X.copy()
    frozen.flags.writeable = False
    variants = (
        frozen,
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        X.tolist(),
        pd.DataFrame(X),
    )
    assert {make_network(optimizer_name).fit(x, y).loss_ for x in variants} == {
        make_network(optimizer_name).fit(X, y).loss_
    }


def test_nullable_boolean_and_reordered_columns():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1].round(), "c": X[:, 2] > 0, "d": X[:, 3] > 0})
    frame = frame.astype({"a": "Float64", "b": "Int64", "d": "boolean"})
    model = make_network().fit(frame, y)
    assert model.loss_ == make_network().fit(frame.to_numpy(float), y).loss_
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c", "d"]])
    frame.loc[0, "b"] = pd.NA
    with pytest.raises(ValueError, match="NaN"):
        model.predict(frame)


@pytest.mark.parametrize(("scale", "offset"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_extreme_and_constant_columns(optimizer_name, scale, offset):
    data = np.c_[X * scale + offset, np.full(120, 0.1), np.zeros(120)]
    model = make_network(optimizer_name, max_evals=2000).fit(data, y)
    assert model.score(data, y) > 0.85
    assert not model.coefs_[0][-2:].any()


def test_more_features_than_rows(optimizer_name):
    data = np.random.default_rng(0).normal(size=(20, 100)) + y[:20, None]
    assert make_network(optimizer_name, max_evals=6000).fit(data, y[:20]).score(data, y[:20]) >= 0.9


@pytest.mark.parametrize("activation", ["relu", "identity", "logistic"])
def test_deep_networks_with_large_weights_stay_finite(optimizer_name, activation):
    deep = {"hidden_layer_sizes": (6,) * 12, "weight_bound": 1e6, "max_evals": 400}
    model = make_network(optimizer_name, activation=activation, **deep).fit(X, y)
    assert np.isfinite(model.loss_curve_).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
