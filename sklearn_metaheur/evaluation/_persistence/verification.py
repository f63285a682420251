"""Decide which stored fits a study resumes from, by repeating one of them.

No hash covers the modules, files, environment variables and library versions on which a fit
may depend. A refit that gives the stored predictions covers them all.
"""

import uuid
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._execution.scheduling import JobKey, Study, run_jobs
from .._fit import Fit
from .checkpoint import FitSeries
from .signature import THIRD_PARTY_VERSION, TRAINING_VERSION

_COMPARED_ARRAYS = "predicted", "predict_proba", "decision_function", "x", "loss_curve"
#: The mean relative difference that rounding, as from another number of threads, may cause.
_TOLERANCE = 1e-5
_ROUNDING = 1e-9
#: A method that is not reproducible may differ from its stored fit by this multiple of the
#: difference between two refits.
_MAX_NOISE_RATIO = 3
#: The folds to repeat if the user's code is judged by labels alone, which may agree by chance.
_LABEL_CHECK_FOLD_COUNT = 3
#: The folds to repeat after an edit, which may affect only some rows.
_EDIT_CHECK_FOLD_COUNT = 10


def restore_fits(studies: Sequence[Study], n_jobs: int | None) -> None:
    """Load the stored fits that are still valid, and select the series that new fits join."""
    checks = [
        _Check(study, study_index, name)
        for study_index, study in enumerate(studies)
        for name in study.signatures
    ]

    def refit(pending_checks: list[_Check]) -> dict[JobKey, Fit]:
        keys = [key for check in pending_checks for key in check.keys]
        return dict(run_jobs(studies, keys, n_jobs))

    refits = refit(checks)
    failed_checks = [check for check in checks if not check.resume_if_reproduced(refits)]
    second_refits = refit(failed_checks)
    for check in failed_checks:
        check.resolve_mismatch(refits, second_refits)


class _Check:
    """The stored series of one method, and the jobs that repeat some of their fits."""

    def __init__(self, study: Study, study_index: int, name: str) -> None:
        assert study.checkpoint is not None
        self._study = study
        self._checkpoint = study.checkpoint
        self._name = name
        self._signature = study.signatures[name]
        stored = sorted(study.stored_series[name], key=lambda series: -len(series.fits))
        current = [series for series in stored if not _is_outdated(series)]
        # Training versions are never combined, so only a complete earlier series is of use.
        complete = [series for series in stored if len(series.fits) == len(study.arguments)]
        self._series = current or [s for s in complete if not self._has_changed_function(s)]
        needs_refit = bool(current) or self._signature.has_user_code
        self._checked_series = [series for series in self._series if series.fits and needs_refit]
        indices = {i for series in self._checked_series for i in self._select_fit_indices(series)}
        self.keys = [JobKey(study_index, name, index) for index in sorted(indices)]

    def resume_if_reproduced(self, refits: dict[JobKey, Fit]) -> bool:
        """Return True unless a second refit is needed to tell a change from randomness."""
        if not self.keys:
            self._resume(next(iter(self._series), None))
            return True
        for series in self._checked_series:
            if self._compare_series(series, refits) <= _TOLERANCE:
                self._resume(series)
                return True
        if _is_outdated(self._series[0]):
            self._resume(self._series[0])
            self._checkpoint.warn(
                f"cannot be checked for {self._name!r}, whose fits are from a release that trains "
                "differently, and are returned as stored. A refit gives other results: use a new "
                "directory if your code, or anything that it reads, has changed since"
            )
            return True
        return False

    def resolve_mismatch(self, refits: dict[JobKey, Fit], second_refits: dict[JobKey, Fit]) -> None:
        """Resume a series that differs only by the method's randomness, or start a new one."""
        noise = max(_compute_difference(refits[key], second_refits[key]) for key in self.keys)
        for series in self._checked_series:
            difference = self._compare_series(series, refits)
            is_random = _TOLERANCE < noise < np.inf and difference <= _MAX_NOISE_RATIO * noise
            if is_random and not self._is_edited(series):
                self._resume(series)
                self._checkpoint.warn(
                    f"cannot be checked for {self._name!r}, which does not reproduce its own "
                    f"refit. Its {len(series.fits)} stored fits are combined with any new ones; "
                    "use a new directory if its code has changed, or seed it"
                )
                return
        self._resume(None)
        for key in self.keys:
            self._study.add_fit(self._name, key.fit_index, refits[key])
        self._checkpoint.warn(
            f"is not used for {self._name!r}: a refit gives other results than the stored fit, "
            "so its code, or something that it reads, has changed. It is fitted anew"
        )

    def _resume(self, series: FitSeries | None) -> None:
        series = series or FitSeries(self._signature, uuid.uuid4().hex)
        signature = replace(self._signature, training_version=series.signature.training_version)
        self._checkpoint.select_series(self._name, signature, series.identifier)
        self._study.fits[self._name] = dict(series.fits)

    def _has_changed_function(self, series: FitSeries) -> bool:
        return bool(self._signature.find_changed_settings(series.signature))

    def _is_edited(self, series: FitSeries) -> bool:
        if series.signature.source is None:
            return self._has_changed_function(series)
        return series.signature.source != self._signature.source

    def _compare_series(self, series: FitSeries, refits: dict[JobKey, Fit]) -> float:
        keys = [key for key in self.keys if key.fit_index in series.fits]
        return max(_compute_difference(series.fits[key.fit_index], refits[key]) for key in keys)

    def _select_fit_indices(self, series: FitSeries) -> list[int]:
        """Select the fit with the most errors: different models often agree on an easy fold."""
        problem = self._study.problem
        error_counts = {
            index: problem.count_errors(fit, self._study.arguments[index])
            for index, fit in sorted(series.fits.items())
        }
        indices = sorted(error_counts, key=lambda index: -error_counts[index])
        if self._is_edited(series):
            return indices[:_EDIT_CHECK_FOLD_COUNT]
        is_weak = self._signature.has_user_code and _has_only_labels(series.fits[indices[0]])
        return indices[: _LABEL_CHECK_FOLD_COUNT if is_weak else 1]


def _has_only_labels(fit: Fit) -> bool:
    """Return True if every prediction is a class index, or a probability of 0 or 1."""
    arrays = [fit.arrays[name] for name in _COMPARED_ARRAYS if name in fit.arrays]
    return all(array.dtype.kind == "i" or np.isin(array, [0, 1]).all() for array in arrays)


def _is_outdated(series: FitSeries) -> bool:
    return series.signature.training_version not in (THIRD_PARTY_VERSION, TRAINING_VERSION)


def _compute_difference(first: Fit, second: Fit) -> float:
    """Return the largest mean relative difference of an array: at most 1, or inf for a failure."""
    if first.error or second.error:
        return np.inf
    differences = []
    for name in _COMPARED_ARRAYS:
        a, b = (fit.arrays.get(name, np.zeros(0)) / 2 for fit in (first, second))
        if a.shape != b.shape:
            return 1.0
        with np.errstate(all="ignore"):
            # The range counts where it is smaller, so that an offset hides no difference.
            value_range = np.ptp(a[np.isfinite(a)]) if np.isfinite(a).any() else 0
            scales = np.minimum(abs(a) + abs(b), value_range + _ROUNDING * abs(a))
            ratios = np.nan_to_num(abs(a - b) / scales, nan=1).clip(max=1)
        is_equal = (a == b) | (np.isnan(a) & np.isnan(b))
        differences.append(ratios[~is_equal].sum() / max(a.size, 1))
    return float(max(differences))
