"""The methods paragraph of a study."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.results import (
    count_effective_folds,
    get_metric_label,
    select_probabilistic_estimators,
)
from .formatting import (
    describe_positive_class,
    describe_sample,
    describe_validation,
    format_count,
    has_subject_codes,
)

if TYPE_CHECKING:
    from .._comparison import Comparison

_REFERENCES = {
    "Efron and Tibshirani 1993": "Efron B, Tibshirani RJ. An Introduction to the Bootstrap. "
    "Chapman & Hall; 1993.",
    "Holm 1979": "Holm S. A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 1979;6:65–70.",
    "Korn and Graubard 1998": "Korn EL, Graubard BI. Confidence intervals for proportions with "
    "small expected number of positive counts estimated from survey data. Survey Methodology "
    "1998;24:193–201.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y. Inference for the generalization error. "
    "Machine Learning 2003;52:239–281.",
    "Van Calster et al. 2019": "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg "
    "EW. Calibration: the Achilles heel of predictive analytics. BMC Medicine 2019;17:230.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for "
    "evaluating prediction models. Medical Decision Making 2006;26:565–574.",
    "Wilson 1927": "Wilson EB. Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 1927;22:209–212.",
}
_POOLING_SENTENCES = {
    "mean": "Each subject was scored once, by the mean of its rows' predictions, or by their "
    "votes where an estimator's labels do not follow its highest score; the mean score broke ties.",
    "max": "Each subject was scored once: it was positive if any of its rows was, in the truth "
    "and in the prediction, and had the highest score of its rows.",
}


def describe_methods(comparison: Comparison) -> str:
    """Return the paragraph, a blank line, and one line per cited reference."""
    sentences = [*_iter_design(comparison), *_iter_statistics(comparison), *comparison.notes]
    paragraph = " ".join(filter(None, sentences))
    references = [text for citation, text in _REFERENCES.items() if citation in paragraph]
    return "\n".join([paragraph, "", *references]).strip()


def _iter_design(comparison: Comparison) -> Iterator[str]:
    estimators = format_count(len(comparison.fits), "estimator")
    yield (
        f"We evaluated {estimators} ({', '.join(comparison.fits)}) on "
        f"{describe_sample(comparison)}, by {describe_validation(comparison)}, with "
        "sklearn-metaheur."
    )
    if comparison.n_groups is None:
        yield "Each row was treated as an independent subject."
    elif not comparison.is_external:
        yield "No subject had rows in both the training and the test set of a split."
    for name in comparison.failures:
        yield f"{name} failed, and has no scores."
    yield _POOLING_SENTENCES.get(comparison.pooling or "", "")
    yield describe_positive_class(comparison)
    if count_effective_folds(comparison) > 1:
        averaging = ", and averaged over the repeats" if len(comparison.repeats) > 1 else ""
        yield f"Scores were computed on the pooled test folds of a repeat{averaging}."
        if not comparison.is_regression:
            has_pairs = comparison.groups is not None and comparison.n_groups != len(comparison.y)
            pairs = ", from pairs of rows of different subjects" if has_pairs else ""
            yield f"ROC AUC was computed within each test fold{pairs}, and then averaged."


def _iter_statistics(comparison: Comparison) -> Iterator[str]:
    fold_count = count_effective_folds(comparison)
    if fold_count > 1:
        yield (
            "Standard errors were those of the corrected resampled t-test (Nadeau and Bengio "
            f"2003) for one run of {fold_count} folds, with "
            f"{format_count(fold_count - 1, 'degree')} of freedom; the variance between folds "
            "was estimated from the jackknife pseudo-values of all folds."
        )
    else:
        yield (
            "Standard errors were estimated by the jackknife over subjects (Efron and Tibshirani "
            "1993), with Satterthwaite's degrees of freedom, and so describe the fitted models."
        )
    if not has_subject_codes(comparison):
        yield "No confidence intervals were computed for the scores."
    elif comparison.is_regression:
        yield "The 95% confidence intervals are t-intervals on the logarithm of each error."
    else:
        yield (
            "The 95% confidence intervals are score intervals (Wilson 1927) at the effective "
            "sample size, capped at the effective number of subjects (Korn and Graubard 1998)."
        )
    if has_subject_codes(comparison):
        yield "They were extended to the chance level wherever the t-interval included it."
    if not np.ptp(comparison.y[comparison.tested_rows]):  # one class gives none of the following
        return
    if len(comparison.names) > 1:
        yield (
            f"{get_metric_label(comparison.default_metric)} was compared between "
            f"{comparison.names[0]} and each other estimator by a two-sided paired t-test and its "
            "interval, with p no smaller than that of a large-sample sign test in which all "
            "subjects agree"
            f"{', and adjusted for multiplicity (Holm 1979)' * (len(comparison.names) > 2)}."
        )
    has_probabilities = bool(select_probabilistic_estimators(comparison))
    if has_subject_codes(comparison) and (has_probabilities or comparison.is_regression):
        yield (
            "Calibration was summarized by its slope, its intercept and the ratio of observed to "
            "expected outcomes (Van Calster et al. 2019)."
        )
    if has_probabilities:
        yield "Clinical utility was assessed by decision curves (Vickers and Elkin 2006)."
