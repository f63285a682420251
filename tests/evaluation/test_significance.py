"""`Comparison.test`: agreement with the summary, and simulated error rates (shown by -rP)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import (
    GroupShuffleSplit,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

from evaluation.simulated_studies import (
    make_feature,
    make_subjects,
    predict_discriminant,
    predict_fixed,
    run_study,
)
from sklearn_metaheur.evaluation import RepeatedStratifiedGroupKFold, compare

STUDY_COUNT = 200


def run_unbalanced_study(cv, *, uses_groups=True):
    rng = np.random.default_rng(0)
    y, groups = make_subjects(rng, (20, 3), 3)
    X = make_feature(rng, y, groups, 2)[:, None]
    models = {"bayes": GaussianNB(priors=[0.5, 0.5]), "constant": DummyClassifier()}
    return compare(models, X, y, cv=cv, groups=groups if uses_groups else None, random_state=0)


@pytest.mark.parametrize(
    ("cv", "uses_groups"),
    [
        (None, True),
        (RepeatedStratifiedGroupKFold(10, 2), True),
        (LeaveOneGroupOut(), True),
        (GroupShuffleSplit(12, test_size=0.1), True),
        (LeaveOneOut(), False),
        (ShuffleSplit(8), False),
        (ShuffleSplit(1, test_size=0.5), False),
    ],
)
@pytest.mark.filterwarnings("ignore:ROC AUC is undefined")
def test_difference_is_the_gap_in_the_summary(cv, uses_groups):
    result = run_unbalanced_study(cv, uses_groups=uses_groups)
    summary = result.summary(result.available_metrics)
    for metric in result.available_metrics:
        expected = summary.loc["bayes", metric] - summary.loc["constant", metric]
        row = result.test(metric).loc["constant"]
        assert_allclose(row["difference"], expected)
        assert not row["t"] * expected < 0
        assert (row["pvalue"] < 0.05) == (row["lower"] > 0 or row["upper"] < 0)
        assert np.isnan(row["pvalue_holm"]) == np.isnan(expected)
        if len(result.repeats) > 1:
            assert_allclose(result.test(metric, method="wilcoxon")["difference"], expected)


@pytest.mark.parametrize("repeat_count", [1, 4])
def test_the_test_is_nadeau_and_bengios_for_one_run(repeat_count):
    X, y = load_iris(return_X_y=True)
    models = {"bayes": GaussianNB(), "smooth": GaussianNB(var_smoothing=1)}
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeat_count, random_state=0)
    differences = np.subtract(*(cross_val_score(model, X, y, cv=cv) for model in models.values()))
    distribution = stats.t(4, differences.mean(), differences.std(ddof=1) * (1 / 5 + 1 / 4) ** 0.5)
    row = compare(models, X, y, cv=cv).test(confidence_level=0.9).loc["smooth"]
    assert_allclose(row[["lower", "upper"]], distribution.interval(0.9))
    assert_allclose(row[["df", "pvalue"]], [4, 2 * distribution.cdf(0)])


def test_three_subjects_that_agree_prove_no_difference():
    y, groups = make_subjects(None, (20, 3), 3)
    models = {"perfect": GaussianNB(), "constant": DummyClassifier()}
    result = compare(models, y[:, None], y, groups=groups, cv=3, random_state=0)
    row = result.test("sensitivity").loc["constant"]
    expected = [1, -1, 1, stats.chisquare([3, 0]).pvalue]
    assert_allclose(row[["difference", "lower", "upper", "pvalue"]], expected)
    assert result.test("balanced_accuracy")["pvalue"].item() < 0.05


def test_wilcoxon_requires_two_repeats():
    with pytest.raises(ValueError, match="at least 2 repeats, got 1"):
        run_unbalanced_study(3).test(method="wilcoxon")


def simulate_rejection_rate(class_counts, row_count, predict, separations, metrics):
    """Return the share of p < 0.05 for models of two independent features, in 4 repeats."""
    rng = np.random.default_rng(0)
    y, groups = make_subjects(rng, class_counts, row_count)
    cv = RepeatedStratifiedGroupKFold(min(5, *class_counts), 4, random_state=0)
    splits = list(cv.split(y, y, groups))
    pvalues = []
    for _ in range(STUDY_COUNT):
        features = {
            name: make_feature(rng, y, groups, separation)
            for name, separation in zip("ab", separations, strict=True)
        }
        study = run_study(features, y, groups, splits, predict)
        pvalues.append([study.test(metric)["pvalue"].item() for metric in metrics])
    rates = np.mean(np.array(pvalues) < 0.05, axis=0)
    print("Share of p < 0.05:", dict(zip(metrics, rates.tolist(), strict=True)))
    return rates


@pytest.mark.parametrize(
    ("class_counts", "row_count", "predict", "separation", "second_metric"),
    [
        ((3, 3), None, predict_discriminant, 1, "accuracy"),
        ((10, 10), 5, predict_discriminant, 0, "roc_auc"),
        ((30, 30), None, predict_discriminant, 1, "mcc"),
        ((36, 3), None, predict_fixed, 1, "roc_auc"),
        ((24, 2), 1, predict_fixed, 0, "sensitivity"),
    ],
)
def test_equally_good_classifiers_rarely_differ(
    class_counts, row_count, predict, separation, second_metric
):
    metrics = "balanced_accuracy", second_metric
    rates = simulate_rejection_rate(class_counts, row_count, predict, [separation] * 2, metrics)
    assert rates.max() <= 0.05 + 2 * (0.05 * 0.95 / STUDY_COUNT) ** 0.5


def test_a_better_classifier_is_detected():
    # The balanced accuracies are about 0.80 and 0.60.
    metrics = ["balanced_accuracy"]
    assert simulate_rejection_rate((60, 60), 5, predict_discriminant, (1.7, 0.5), metrics) > 0.6
