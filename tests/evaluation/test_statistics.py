"""The significance tests that take plain scores."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_metaheur.evaluation import corrected_ttest, friedman, holm, wilcoxon


@pytest.mark.parametrize(
    ("negated", "row"),
    [
        ({6}, (204, 6, -3.695, 0.00022)),
        ({3}, (207, 3, -3.807, 0.00014)),
        ({16, 20}, (174, 36, -2.576, 0.00988)),
    ],
)
def test_wilcoxon_reproduces_the_osteoporosis_papers_table_4(negated, row):
    result = wilcoxon([-k if k in negated else k for k in range(1, 21)])
    assert_allclose(result[:3], row[:3], atol=1e-3)
    assert_allclose(result.pvalue, row[3], rtol=0.015)  # the paper rounds Z first


def test_equal_scores_have_a_pvalue_of_one():
    assert wilcoxon([0.1 + 0.2, 1], [0.3, 1]).pvalue == 1
    assert corrected_ttest([1, 1], [1, 1], test_train_ratio=0.1).pvalue == 1
    assert corrected_ttest([2, 2], [1, 1], test_train_ratio=0.1).pvalue == 0
    assert friedman(np.ones((4, 3))).pvalue == 1


def test_ten_by_ten_folds_multiply_the_standard_error_by_3_48():
    a, b = np.random.default_rng(0).random((2, 100))
    assert_allclose(corrected_ttest(a, b, test_train_ratio=0).pvalue, stats.ttest_rel(a, b).pvalue)
    t = corrected_ttest(a, b, test_train_ratio=1 / 9).t
    assert_allclose(stats.ttest_rel(a, b).statistic / t, 3.48, atol=0.001)


def test_holm_matches_a_worked_example_and_ignores_nan():
    assert_allclose(holm([0.04, np.nan, 0.01]), [0.04, np.nan, 0.02])
    assert_allclose(holm([0.01, 0.04, 0.03, 0.005, 0.9]), [0.04, 0.09, 0.09, 0.025, 0.9])


def test_friedman_matches_demsars_equations():
    scores = pd.DataFrame([[3, 2, 1]] * 5 + [[2, 3, 1]], columns=list("abc"))
    result = friedman(scores)
    ranks = np.array([7 / 6, 11 / 6, 3])
    assert_allclose(result.ranks[list("abc")], ranks)
    assert_allclose(result.statistic, 12 * 6 / 12 * (ranks @ ranks - 12))
    assert_allclose(result.critical_difference, 2.344 * (12 / 36) ** 0.5, rtol=1e-3)
    pvalue = 2 * stats.norm.sf(11 / 6 * 3**0.5)
    # A control that the scores chose counts all three pairs, and a given one only its own two.
    assert_allclose(result.against_control.loc["c", "pvalue_holm"], 3 * pvalue)
    assert_allclose(
        friedman(scores, control="a").against_control.loc["c", "pvalue_holm"], 2 * pvalue
    )
    assert result.pairwise.loc[("a", "c"), "r_plus"] == 21


@pytest.mark.parametrize(
    "differences", [[1, 2, 3, 4, 5], [1, -1, 2, 2, 2, -3, 0, 4, 5, 5], [1, -1]]
)
def test_wilcoxon_on_few_pairs_equals_enumeration(differences):
    nonzero = np.array([value for value in differences if value])
    ranks = stats.rankdata(abs(nonzero))
    statistics = abs(np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks)
    expected = np.mean(statistics >= abs(np.sign(nonzero) @ ranks))
    assert_allclose(wilcoxon(differences).pvalue, expected)


@pytest.mark.parametrize("dataset_count", [5, 30])
def test_friedman_pairwise_pvalues_are_exact(dataset_count):
    scores = np.random.default_rng(0).random((dataset_count, 3)) + np.array([2, 1, 0])
    assert_allclose(friedman(scores).pairwise["pvalue"], 2 / 2**dataset_count)


def test_friedman_adjusts_over_the_pairs_of_the_control():
    scores = pd.DataFrame(np.random.default_rng(0).random((12, 11)) + np.arange(11))
    pairwise = friedman(scores, control=4).pairwise
    assert sorted(pairwise.index) == [(4, other) for other in range(11) if other != 4]
    assert_allclose(pairwise["pvalue_holm"], 10 * 2 / 2**12)
    assert len(friedman(scores).pairwise) == 55


def test_friedman_ranks_losses_of_any_magnitude():
    losses = pd.DataFrame([[1e-30, 1e-20, 1e-15]] * 6, columns=list("abc"))
    result = friedman(losses, greater_is_better=False)
    assert result.ranks.to_dict() == {"a": 1, "b": 2, "c": 3}
    assert result.pairwise.loc[("a", "b"), "r_plus"] == 21


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: wilcoxon([1, 2], [1]), r"shape, got \(2,\) and \(1,\)"),
        (lambda: wilcoxon([1, np.nan]), "finite"),
        (lambda: wilcoxon(np.arange(1, 502), method="exact"), "at most 500"),
        (lambda: corrected_ttest([1], test_train_ratio=1), "two folds"),
        (lambda: friedman(np.ones((5, 2))), "3 methods"),
        (lambda: friedman(np.ones((5, 3)), control="a"), "control='a'"),
    ],
)
def test_invalid_scores_raise(function, message):
    with pytest.raises(ValueError, match=message):
        function()
