"""Files from earlier releases. Add to `stored/`, and never rewrite what is in it."""

import copy
import json
import lzma
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_metaheur.evaluation import Comparison
from sklearn_metaheur.optimizers import OPTIMIZERS, minimize
from stored_studies import compute_sphere, make_frame, make_images, make_table

STORED = Path(__file__).parents[1] / "stored"
RELEASES = "0.1.0", "0.2.0"
DATA_FACTORIES = {"table": make_table, "images": make_images, "frame": make_frame}


@cache
def load_objects(release):
    return pickle.loads(lzma.decompress((STORED / release / "objects.pickle.xz").read_bytes()))


def test_pickled_estimators_give_their_old_outputs_and_fit_again():
    for model, method, X, expected in pickle.loads(
        (STORED / "0.1.0/estimators.pickle").read_bytes()
    ):
        assert_allclose(getattr(model, method)(X), expected, atol=1e-4)
        refitted = clone(model).fit(X, np.arange(len(X)) % 2)
        assert np.shape(getattr(refitted, method)(X)) == np.shape(expected)


@pytest.mark.parametrize(
    ("release", "model_name"),
    [(release, name) for release in RELEASES for name in load_objects(release)["models"]],
)
def test_pickled_models_predict_print_clone_and_refit(release, model_name):
    record = load_objects(release)["models"][model_name]
    model = copy.deepcopy(record["model"])
    X, y, groups = DATA_FACTORIES[record["data"]]()
    y = record.get("y", y)
    # Another CPU's rounding may move a pixel of an image to the next histogram bin.
    tolerance = 0.02 if record["data"] == "images" else 1e-9
    assert_allclose(getattr(model, record["method"])(X), record["expected"], atol=tolerance)
    assert type(model).__name__ in repr(model)
    assert type(model).__name__ in clone(model)._repr_html_()
    params = {"groups": groups} if model_name == "selector" else {}
    for refitted in clone(model).fit(X, y, **params), model.fit(X, y, **params):
        assert getattr(refitted, record["method"])(X).shape == record["expected"].shape


@pytest.mark.parametrize("release", RELEASES)
def test_pickled_optimizers_print_clone_and_run(release):
    for optimizer_name, optimizer in load_objects(release)["optimizers"].items():
        assert type(optimizer) is OPTIMIZERS[optimizer_name]
        assert repr(clone(optimizer)) == repr(optimizer)
        result = minimize(compute_sphere, [(-1, 1)] * 2, optimizer=optimizer, random_state=0)
        assert result.fun < 0.01


def test_a_pickled_splitter_splits():
    splitter = load_objects("0.1.0")["splitter"]
    X, y, groups = make_table()
    splits = list(splitter.split(X, y, groups))
    assert len(splits) == splitter.get_n_splits() == 6
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_pickled_results_open():
    objects = load_objects("0.1.0")
    assert objects["wilcoxon"].r_plus == 4
    assert objects["ttest"].df == 2
    assert sorted(objects["friedman"].ranks.index) == ["a", "b", "c"]
    comparison = objects["comparison"]
    assert comparison.n_groups == 18
    assert_array_equal(comparison.summary().index, ["default", "st-jaya", "paper", "logistic"])
    assert len(comparison.test()) == 3


def test_a_saved_comparison_opens_whole(tmp_path):
    study = Comparison.load(STORED / "0.1.0/comparison.npz")
    expected = json.loads((STORED / "0.1.0/summary.json").read_text())
    # The stored AUC ranked the scores of different fits together; it is now the folds' mean.
    is_current = [not column.startswith("roc_auc") for column in expected["columns"]]
    stored_scores = np.array(expected["data"], float)[:, is_current]
    assert_allclose(study.summary().loc[:, is_current], stored_scores, atol=1e-9)
    assert (study.pos_label, list(study.failures)) == ("ill", ["broken"])
    assert study.fits["st-jaya"][0].arrays["best_width"].shape == (5, 1)
    study.to_html(tmp_path / "report.html")


@pytest.mark.parametrize("name", load_objects("0.2.0")["runs"])
def test_pickled_runs_continue_to_their_result(name):
    record = load_objects("0.2.0")["runs"][name]
    run = copy.deepcopy(record["run"])
    while not run.is_finished:
        run.tell(compute_sphere(run.ask()))
    assert run.result.nfev == record["expected"].nfev
    assert_allclose(run.result.x, record["expected"].x, atol=1e-4)


def test_pickled_splitters_give_their_folds():
    for record in load_objects("0.2.0")["splitters"]:
        np.testing.assert_equal(list(record["splitter"].split(*make_table())), record["expected"])


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("subjects", "accuracy"),
        ("aggregated", "accuracy"),
        ("regression", "mae"),
        ("datasets", "accuracy"),
        ("functions", "loss"),
    ],
)
def test_pickled_studies_open_whole(name, metric, tmp_path):
    record = load_objects("0.2.0")["results"][name]
    result = record["result"]
    result.save(tmp_path / "study.npz")
    for study in result, type(result).load(tmp_path / "study.npz"):
        assert_allclose(study.summary(metric), record["summary"])
        assert study.test()["pvalue"].between(0, 1).all()
        assert result.names[0] in study.to_latex()


def test_other_pickled_results_open():
    objects = load_objects("0.2.0")
    assert (objects["wilcoxon"].r_plus, objects["ttest"].df) == (4, 2)
    assert sorted(objects["friedman"].ranks.index) == ["a", "b", "c"]
    assert objects["minimize"].fun == pytest.approx(compute_sphere(objects["minimize"].x[None])[0])
    assert objects["patches"].images.shape[1:] == (8, 8)
    assert objects["slices"].images.shape == (2, 16, 16)
    assert len(set(objects["folders"]["subjects"].groups)) == 4
    with pytest.raises(ValueError, match="subjects"):
        objects["folders"]["files"].groups  # noqa: B018
