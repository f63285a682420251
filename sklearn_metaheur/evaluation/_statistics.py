"""Significance tests for paired scores."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_choice, check_flag, check_number

#: From this many nonzero differences, `wilcoxon` uses the normal approximation by default.
_MIN_APPROXIMATE_COUNT = 20
#: The exact distribution takes cubic time.
_MAX_EXACT_COUNT = 500
_RELATIVE_TOLERANCE = 1e-12


class WilcoxonResult(NamedTuple):
    """The rank sums of the positive and the negative differences, Z and p."""

    r_plus: float
    r_minus: float
    z: float
    pvalue: float


class TTestResult(NamedTuple):
    """The corrected t, its degrees of freedom and p."""

    t: float
    df: float
    pvalue: float


class FriedmanResult(NamedTuple):
    """Friedman's χ² and p, and what follows from the ranks."""

    statistic: float
    pvalue: float
    ranks: Any
    critical_difference: float
    against_control: Any
    pairwise: Any


def round_significand(values: Array) -> Array:
    """Round to about 11 significant digits, so that rounding errors break no ties."""
    significands, exponents = np.frexp(values)
    return np.ldexp(significands.round(11), exponents)


def compute_differences(a: ArrayLike, b: ArrayLike | None) -> Array:
    """Return a - b, with 0 where the two differ only by rounding error."""
    first = np.asarray(a, float)
    second = np.zeros_like(first) if b is None else np.asarray(b, float)
    if first.shape != second.shape or not first.size:
        raise ValueError(
            f"a and b must have the same non-empty shape, got {first.shape} and {second.shape}."
        )
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise ValueError("a and b must be finite, got NaN or infinity.")
    scale = abs(first).max() if b is None else abs(first)
    differences = first - second
    return np.where(abs(differences) > _RELATIVE_TOLERANCE * scale, differences, 0).ravel()


def rank_scores(table: Any, *, axis: int) -> Any:
    """Rank a DataFrame's scores along `axis`; 1 is the highest, and ties share their mean rank."""
    return table.apply(round_significand).rank(axis=axis, ascending=False)


def wilcoxon(a: ArrayLike, b: ArrayLike | None = None, *, method: str = "auto") -> WilcoxonResult:
    """Run the two-sided signed-rank test. Zero differences are dropped.

    Repeats on one data set share their rows, so there the test shows run-to-run variation only;
    prefer :meth:`Comparison.test`.

    Parameters
    ----------
    a, b : array-like
        Paired scores, or their differences in `a` alone.
    method : {"auto", "exact", "approx"}, default="auto"
        "exact" counts all sign assignments, with tied ranks too, for up to 500 differences.
        "approx" is the normal approximation without a continuity correction, as in the
        osteoporosis paper. "auto" is exact for fewer than 20 differences.

    Returns
    -------
    WilcoxonResult
        `r_plus` (where `a` is higher), `r_minus`, `z` (never positive) and `pvalue`.

    Examples
    --------
    >>> from sklearn_metaheur.evaluation import wilcoxon
    >>> result = wilcoxon([-k if k == 6 else k for k in range(1, 21)])
    >>> result.r_plus, result.r_minus, round(result.z, 3), round(result.pvalue, 5)
    (204.0, 6.0, -3.696, 0.00022)
    """
    check_choice(method, "method", ("auto", "exact", "approx"))
    differences = round_significand(compute_differences(a, b))
    differences = differences[differences != 0]
    if not len(differences):
        return WilcoxonResult(0.0, 0.0, 0.0, 1.0)
    ranks = stats.rankdata(abs(differences))
    r_plus = float(ranks[differences > 0].sum())
    r_minus = float(ranks[differences < 0].sum())
    test = stats.wilcoxon(differences, method="approx", correction=False)
    pvalue = test.pvalue
    if method == "exact" or (method == "auto" and len(ranks) < _MIN_APPROXIMATE_COUNT):
        pvalue = _compute_exact_pvalue(ranks, min(r_plus, r_minus))
    return WilcoxonResult(r_plus, r_minus, float(test.zstatistic), float(pvalue))


def _compute_exact_pvalue(ranks: Array, rank_sum: float) -> float:
    """Convolve the null distribution of twice the rank sum. SciPy's assumes no ties."""
    if len(ranks) > _MAX_EXACT_COUNT:
        raise ValueError(
            f"method='exact' takes at most {_MAX_EXACT_COUNT} differences, got {len(ranks)}."
        )
    probabilities = np.zeros(round(2 * rank_sum) + 1)
    probabilities[0] = 1
    for shift in (2 * ranks).astype(int):
        probabilities[shift:] += probabilities[:-shift]
        probabilities /= 2
    return min(2 * probabilities.sum(), 1.0)


def corrected_ttest(
    a: ArrayLike, b: ArrayLike | None = None, *, test_train_ratio: float
) -> TTestResult:
    """Run Nadeau and Bengio's two-sided t-test, which allows for overlapping training sets.

    Parameters
    ----------
    a, b : array-like
        Paired scores of the folds, or their differences in `a` alone. Each counts as a fold of
        its own, so p is too small for many repeats; :meth:`Comparison.test` allows for those.
    test_train_ratio : float
        Test rows per training row: 1 / (k - 1) for k folds.

    Returns
    -------
    TTestResult
        `t` (positive if `a` is higher), `df` and `pvalue`.
    """
    differences = compute_differences(a, b)
    ratio = check_number(test_train_ratio, "test_train_ratio", 0)
    if len(differences) < 2:
        raise ValueError("a must hold the scores of at least two folds, got 1.")
    error = compute_corrected_error(differences, len(differences), ratio)
    t = compute_t_statistic(differences.mean(), error)
    df = len(differences) - 1
    return TTestResult(t, df, float(2 * stats.t.sf(abs(t), df)))


def compute_corrected_error(values: Array, fold_count: int, test_train_ratio: float) -> float:
    """Return Nadeau and Bengio's standard error of a mean of `fold_count` folds like `values`."""
    return math.sqrt((1 / fold_count + test_train_ratio) * values.var(ddof=1))


def compute_t_statistic(difference: float, error: float) -> float:
    """Return difference / error, which is infinite for a constant nonzero difference."""
    if error > _RELATIVE_TOLERANCE * abs(difference):
        return float(difference / error)
    return math.copysign(math.inf, difference) if difference else 0.0


def holm(pvalues: ArrayLike) -> Array:
    """Return Holm's adjusted p-values, in the order given. NaN stays NaN, and counts as no test."""
    values = np.asarray(pvalues, float)
    order = values.argsort()  # NaN sorts last
    factors = np.count_nonzero(~np.isnan(values)) - np.arange(len(values))
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(factors * values[order]).clip(max=1)
    return adjusted


def friedman(
    scores: Any, *, control: Any = None, alpha: float = 0.05, greater_is_better: bool = True
) -> FriedmanResult:
    """Compare three or more methods across independent data sets, as Demšar (2006) advises.

    Parameters
    ----------
    scores : DataFrame of shape (n_data_sets, n_methods)
        Folds of one data set are not independent, and do not belong here.
    control : column label, default=None
        The method to test the others against, chosen before seeing the scores. With None,
        `pairwise` has every pair, and `against_control` uses the best ranked method. The
        scores then choose the control, so its `pvalue_holm` allows for every pair.
    alpha : float, default=0.05
        The level of the critical difference.
    greater_is_better : bool, default=True
        False for losses and errors.

    Returns
    -------
    FriedmanResult
        `statistic` and `pvalue`; mean `ranks`, best first; Nemenyi's `critical_difference`;
        and two tables, each with Holm's adjustment over the pairs: z-tests of the ranks
        `against_control`, and `pairwise` Wilcoxon tests, exact for up to 500 data sets, whose
        `r_plus` favors the first method of the pair.
    """
    pd = import_optional_dependency("pandas", "study")
    table = pd.DataFrame(scores).astype(float)
    if len(table) < 2 or len(table.columns) < 3 or not np.isfinite(table.to_numpy()).all():
        raise ValueError(
            "scores needs finite values for at least 2 data sets (rows) and 3 methods "
            f"(columns), got shape {table.shape}. For two methods, use wilcoxon."
        )
    return run_rank_tests(table, control, alpha, greater_is_better)


def run_rank_tests(
    table: Any, control: Any, alpha: float, greater_is_better: bool
) -> FriedmanResult:
    """Implement `friedman`. For two methods, its test is the sign test, which is exact here."""
    pd = import_optional_dependency("pandas", "study")
    dataset_count, method_count = table.shape
    alpha = check_number(alpha, "alpha", 0, 1, strict=True)
    if control is not None and control not in table:
        raise ValueError(f"control={control!r} is not one of the methods {list(table)}.")
    table = table if check_flag(greater_is_better, "greater_is_better") else -table
    rank_table = rank_scores(table, axis=1)
    statistic, pvalue = _compute_friedman_statistic(rank_table.to_numpy())
    ranks = rank_table.mean().sort_values(kind="stable")

    if control is None:
        control = ranks.index[0]
        pairs = list(combinations(ranks.index, 2))
    else:
        pairs = [(control, name) for name in ranks.index.drop(control)]
    method = "exact" if dataset_count <= _MAX_EXACT_COUNT else "approx"
    tests = [wilcoxon(table[first], table[second], method=method) for first, second in pairs]
    pairwise = pd.DataFrame(tests, pd.MultiIndex.from_tuples(pairs))
    error = math.sqrt(method_count * (method_count + 1) / (6 * dataset_count))
    z = np.array([ranks[second] - ranks[first] for first, second in pairs]) / error
    pvalues = pvalue if method_count == 2 else 2 * stats.norm.sf(abs(z))
    rank_tests = pd.DataFrame({"z": z, "pvalue": pvalues})
    for post_hoc_table in rank_tests, pairwise:
        post_hoc_table["pvalue_holm"] = holm(post_hoc_table["pvalue"])
    # The control's pairs come first.
    against_control = rank_tests[: method_count - 1].set_axis(ranks.index.drop(control))
    if method_count == 2:  # midway between the last insignificant lead in wins and the next
        max_lead = dataset_count - 2 * stats.binom.ppf(alpha / 2, dataset_count, 0.5)
        critical_difference = (max_lead + 1) / dataset_count
    else:
        quantile = stats.studentized_range.ppf(1 - alpha, method_count, np.inf) / math.sqrt(2)
        critical_difference = quantile * error
    return FriedmanResult(
        float(statistic), float(pvalue), ranks, critical_difference, against_control, pairwise
    )


def _compute_friedman_statistic(ranks: Array) -> tuple[float, float]:
    """Return chi-squared and p for `ranks`, which has one row per data set."""
    untied_count = int(np.count_nonzero(np.ptp(ranks, axis=1)))
    if not untied_count:
        return 0, 1
    if ranks.shape[1] > 2:
        return stats.friedmanchisquare(*ranks.T)
    win_count = int(np.count_nonzero(ranks[:, 0] < ranks[:, 1]))
    statistic = (2 * win_count - untied_count) ** 2 / untied_count
    return statistic, stats.binomtest(win_count, untied_count).pvalue
