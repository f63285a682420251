"""`compare_datasets`."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from sklearn_metaheur.evaluation import compare, compare_datasets

X, y = make_classification(60, 5, flip_y=0.2, random_state=0)
GROUPS = np.arange(60) // 5
DATASETS = {
    "iris": load_iris(return_X_y=True),
    "../grouped": (X, y, GROUPS),
    "text": (X, np.where(y, "ill", "well")),
}
MODELS = {"forest": RandomForestClassifier(3), "bayes": GaussianNB()}


def test_each_result_equals_compare():
    cv = {"iris": 2, "../grouped": 3, "text": 4}
    result = compare_datasets(MODELS, DATASETS, cv=cv, pos_label={"text": "ill"})
    settings = {"iris": {}, "../grouped": {"groups": GROUPS}, "text": {"pos_label": "ill"}}
    assert list(result) == list(DATASETS)
    for name, (features, labels, *_) in DATASETS.items():
        expected = compare(
            MODELS, features, labels, cv=cv[name], random_state=result.seed, **settings[name]
        )
        assert result[name].pos_label == expected.pos_label
        assert_frame_equal(result[name].predictions("forest"), expected.predictions("forest"))


def test_regressors_are_scored_by_r2():
    result = compare_datasets({"ridge": Ridge()}, {"d": load_diabetes(return_X_y=True)}, cv=3)
    assert result.summary()["mean"].item() == result["d"].summary().loc["ridge", "r2"] > 0.3


def test_checkpoint_resumes_with_an_added_data_set_and_refuses_a_changed_one(tmp_path):
    settings = {"cv": 2, "checkpoint": tmp_path / "study"}
    first = compare_datasets(MODELS, {"../grouped": DATASETS["../grouped"]}, **settings)
    second = compare_datasets(MODELS, DATASETS, **settings)
    assert_frame_equal(second["../grouped"].fold_scores(), first["../grouped"].fold_scores())
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    with pytest.raises(ValueError, match=r"datasets\['iris'\].*differs in X, y"):
        compare_datasets(MODELS, {"iris": (X, y)}, **settings)
    with pytest.raises(ValueError, match="another study"):
        compare(MODELS, X, y, **settings)


def test_failed_data_set_keeps_the_other_results():
    datasets = {"valid": (X, y), "missing": (X * np.nan, y)}
    with pytest.warns(FitFailedWarning, match="On 'missing', 'bayes' failed on 2 of 2 folds"):
        result = compare_datasets({"bayes": GaussianNB()}, datasets, cv=2)
    assert result.summary()["mean"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"datasets": [(X, y)]}, "non-empty dict"),
        ({"datasets": {"a": (X,)}}, "got 'a': tuple of length 1"),
        ({"datasets": {"a": (X, y), "b": (X, y[1:])}}, r"datasets\['b'\].*inconsistent"),
        ({"pos_label": {"other": 1}}, r"pos_label has the keys \['other'\]"),
        ({"pos_label": "sick"}, r"datasets\['text'\].*not one of the classes"),
        ({"pos_label": {"../grouped": "ill"}}, r"datasets\['../grouped'\].*not one of the classes"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        compare_datasets(**{"estimators": MODELS, "datasets": DATASETS} | settings)


def test_single_pos_label_skips_binary_codes_and_the_table_names_it():
    result = compare_datasets({"bayes": GaussianNB()}, DATASETS, cv=2, pos_label="ill")
    assert [comparison.pos_label for comparison in result.values()] == [None, 1, "ill"]
    assert "text, positive class: ill" in result.to_latex(metrics="sensitivity")


def test_save_keeps_the_permissions_and_names_a_missing_directory(tmp_path):
    result = compare_datasets({"bayes": GaussianNB()}, {"a": (X, y)}, cv=2)
    path = tmp_path / "study.npz"
    path.touch(0o600)
    result.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError, match="no directory"):
        result.save(tmp_path / "missing" / "study.npz")
