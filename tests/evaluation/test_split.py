"""The group splitters and the default folds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold

from evaluation.simulated_studies import make_subjects
from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import RepeatedGroupKFold, RepeatedStratifiedGroupKFold, compare
from sklearn_metaheur.evaluation._execution.default_folds import make_default_splitter


def test_group_folds_partition_stratify_and_vary():
    groups = np.arange(43).repeat(np.arange(43) % 9 + 4)
    y = groups < 3
    cv = RepeatedStratifiedGroupKFold(10, 4, random_state=0)
    splits = list(cv.split(y, y, groups))
    assert len(splits) == cv.get_n_splits() == 40
    assert len({tuple(test) for _, test in splits}) == 40
    for repeat in range(4):
        tests = [test for _, test in splits[10 * repeat : 10 * repeat + 10]]
        assert sorted(np.concatenate(tests)) == list(range(len(y)))
        assert sum(y[test].any() for test in tests) == 3
        assert max(map(len, tests)) < 2 * min(map(len, tests))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)
    with pytest.raises(ValueError, match="more than the 2 groups"):
        next(cv.split(y, y, y))


@pytest.mark.parametrize("class_count", [3, 25])
def test_training_sets_have_every_class_if_possible(class_count):
    # Class k is in groups k and k + 1, so the folds must alternate along the whole chain.
    y = np.arange(class_count).repeat(2)
    groups = (np.arange(len(y)) + 1) // 2
    splits = RepeatedStratifiedGroupKFold(2, 15, random_state=0).split(y, y, groups)
    assert {len(set(y[train])) for train, _ in splits} == {class_count}


def test_infeasible_class_coverage_still_gives_partitions():
    y = [0, 0, 1, 1, 2, 2]
    splits = list(RepeatedStratifiedGroupKFold(2, 3, random_state=0).split(y, y, list("abbcca")))
    assert sorted(len(test) for _, test in splits) == [2, 2, 2, 4, 4, 4]


@pytest.mark.parametrize("subject_count", [12, 30, 60, 300])
def test_prevalence_is_as_close_as_scikit_learns_and_repeats_differ(subject_count):
    rng = np.random.default_rng(0)
    groups = np.arange(subject_count).repeat(
        np.ceil(rng.lognormal(2, 1, subject_count)).astype(int)
    )
    y = groups % 3 == 0
    tests = [t for _, t in RepeatedStratifiedGroupKFold(4, 10, random_state=0).split(y, y, groups)]
    peer_tests = [test for _, test in StratifiedGroupKFold(4).split(y, y, groups)]
    error, peer_error = (
        np.mean([abs(y[test].mean() - y.mean()) for test in folds]) for folds in (tests, peer_tests)
    )
    print(f"Prevalence error: {error:.3f}; StratifiedGroupKFold: {peer_error:.3f}")
    assert error < peer_error + 0.01
    assert len({frozenset(map(tuple, tests[start : start + 4])) for start in range(0, 40, 4)}) == 10


def test_regression_folds_keep_groups_whole_and_have_similar_sizes():
    _, groups = make_subjects(np.random.default_rng(0), [30])
    y = np.linspace(0, 1, len(groups))
    for train, test in RepeatedGroupKFold(5, 3, random_state=0).split(y, y, groups):
        assert not set(groups[train]) & set(groups[test])
        assert_allclose(len(test), len(y) / 5, rtol=0.05)


@pytest.mark.parametrize(
    ("class_counts", "fold_count"),
    [((3, 3), 3), ((36, 3), 3), ((7, 9, 8), 7), ((30, 30), 10), ((12, 4, 1), 4)],
)
def test_default_folds_have_every_class_with_several_subjects(class_counts, fold_count):
    y, groups = make_subjects(np.random.default_rng(0), class_counts)
    splits = list(make_default_splitter(y, groups, 0).split(y, y, groups))
    assert len(splits) == 10 * fold_count
    expected = set(np.flatnonzero(np.array(class_counts) > 1))
    assert all(set(y[train]) & set(y[test]) == expected for train, test in splits)


def test_unbiased_default_folds_are_scikit_learns():
    y = np.repeat([0, 1], [73, 47])
    actual = make_default_splitter(y, None, 3).split(y, y)
    expected = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=3).split(y, y)
    assert_array_equal(list(map(np.concatenate, actual)), list(map(np.concatenate, expected)))


@pytest.mark.parametrize("row_count", [1, 5, None])
@pytest.mark.parametrize(
    "class_counts", [(3, 3), (4, 3), (5, 5), (6, 7), (12, 12), (24, 2), (55, 5), (4, 5, 4)]
)
def test_a_prior_following_classifier_scores_at_chance(class_counts, row_count):
    y, groups = make_subjects(np.random.default_rng(0), class_counts, row_count)
    groups = None if row_count == 1 else groups
    result = compare({"prior": DummyClassifier()}, y[:, None], y, groups=groups, random_state=0)
    scores = result.summary(["balanced_accuracy", "roc_auc", "mcc"]).loc["prior"]
    assert_allclose(scores["balanced_accuracy"], 1 / len(class_counts), atol=0.011)
    assert_allclose(scores["roc_auc"], 0.5)
    assert_allclose(scores["mcc"], 0, atol=0.06)
    assert all("subsampled" in note for note in result.notes)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), MetaheuristicMLPClassifier()], ids=["logistic", "network"]
)
def test_models_trained_on_noise_score_at_chance(model):
    scores = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y, groups = make_subjects(rng, (5, 5))
        X = rng.normal(size=(len(y), 3))
        first_repeat = list(make_default_splitter(y, groups, seed).split(X, y, groups))[:5]
        result = compare({"model": model}, X, y, cv=first_repeat, groups=groups, random_state=0)
        scores.append(result.summary().loc["model", ["balanced_accuracy", "roc_auc"]])
    print("Balanced accuracy and AUC:", np.mean(scores, axis=0).round(3))
    assert_allclose(np.mean(scores, axis=0), 0.5, atol=0.05)


def test_subsampling_is_disclosed_and_stops_at_the_tolerated_bias():
    groups = np.repeat(np.arange(30), [60, 5, 5] + [10] * 27)
    y = (groups < 3).astype(int)
    result = compare({"prior": DummyClassifier()}, y[:, None], y, groups=groups, random_state=0)
    # The balanced accuracy of drawing each label with its training proportion.
    risks = result.predictions("prior").groupby("true")["probability_1"].mean()
    assert 0.49 <= (risks[1] + 1 - risks[0]) / 2 < 0.492
    dropped = 1 - result.train_sizes / [len(y) - len(rows) for rows in result.test_indices]
    for text in result.notes[0], result.describe_methods(), result.to_latex().replace("\\%", "%"):
        assert f"at most {dropped.max():.1%}" in text
