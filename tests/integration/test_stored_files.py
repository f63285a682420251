"""Files from earlier releases. Add to `stored/`, and never rewrite what is in it."""

import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_metaheur.evaluation import Comparison
from sklearn_metaheur.optimizers import OPTIMIZERS, minimize
from stored_studies import make_images, make_table

RELEASE = Path(__file__).parents[1] / "stored" / "0.1.0"


def load_objects():
    return pickle.loads(lzma.decompress((RELEASE / "objects.pickle.xz").read_bytes()))


def test_pickled_estimators_give_their_old_outputs_and_fit_again():
    for model, method, X, expected in pickle.loads((RELEASE / "estimators.pickle").read_bytes()):
        assert_allclose(getattr(model, method)(X), expected, atol=1e-4)
        refitted = clone(model).fit(X, np.arange(len(X)) % 2)
        assert np.shape(getattr(refitted, method)(X)) == np.shape(expected)


@pytest.mark.parametrize("model_name", load_objects()["models"])
def test_pickled_models_predict_print_clone_and_refit(model_name):
    record = load_objects()["models"][model_name]
    model = record["model"]
    X, y, _ = make_table() if record["data"] == "table" else make_images()
    # Another CPU's rounding may move a pixel of an image to the next histogram bin.
    tolerance = 1e-9 if record["data"] == "table" else 0.02
    assert_allclose(getattr(model, record["method"])(X), record["expected"], atol=tolerance)
    assert type(model).__name__ in repr(model)
    assert type(model).__name__ in model._repr_html_()
    for refitted in clone(model).fit(X, y), model.fit(X, y):
        assert getattr(refitted, record["method"])(X).shape == record["expected"].shape


def test_pickled_optimizers_print_clone_and_run():
    for optimizer_name, optimizer in load_objects()["optimizers"].items():
        assert type(optimizer) is OPTIMIZERS[optimizer_name]
        assert repr(clone(optimizer)) == repr(optimizer)
        result = minimize(
            lambda x: (x**2).sum(axis=1), [(-1, 1)] * 2, optimizer=optimizer, random_state=0
        )
        assert result.fun < 0.01


def test_a_pickled_splitter_splits():
    splitter = load_objects()["splitter"]
    X, y, groups = make_table()
    splits = list(splitter.split(X, y, groups))
    assert len(splits) == splitter.get_n_splits() == 6
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_pickled_results_open():
    objects = load_objects()
    assert objects["wilcoxon"].r_plus == 4
    assert objects["ttest"].df == 2
    assert sorted(objects["friedman"].ranks.index) == ["a", "b", "c"]
    comparison = objects["comparison"]
    assert comparison.n_groups == 18
    assert_array_equal(comparison.summary().index, ["default", "st-jaya", "paper", "logistic"])
    assert len(comparison.test()) == 3


def test_a_saved_comparison_opens_whole(tmp_path):
    study = Comparison.load(RELEASE / "comparison.npz")
    expected = json.loads((RELEASE / "summary.json").read_text())
    # The stored AUC ranked the scores of different fits together; it is now the folds' mean.
    is_current = [not column.startswith("roc_auc") for column in expected["columns"]]
    stored_scores = np.array(expected["data"], float)[:, is_current]
    assert_allclose(study.summary().loc[:, is_current], stored_scores, atol=1e-9)
    assert (study.pos_label, list(study.failures)) == ("ill", ["broken"])
    assert study.fits["st-jaya"][0].arrays["best_width"].shape == (5, 1)
    study.to_html(tmp_path / "report.html")
