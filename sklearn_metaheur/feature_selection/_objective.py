"""The loss of a subset: the penalty on its size, minus its mean score over the inner folds."""

import math
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._meta.fold_scorer import FoldScorer
from .._utils.types import Array
from ._encoding import SubsetEncoding

#: With penalty="auto", a subset of the first one's size, or of this size if that is larger, costs
#: one standard error of the score.
_AUTO_PENALTY_MIN_SIZE = 3
#: A feature without evidence costs this many standard errors more: the luckiest of many noise
#: columns gains about as much.
_NO_EVIDENCE_STANDARD_ERRORS = 0.6
#: Racing drops a subset that trails the best one by more than this many standard errors.
_RACING_STANDARD_ERRORS = 0.7


@dataclass
class Subset:
    """The cached state of one subset."""

    columns: Array
    #: NaN for each fold that has not been scored.
    scores: Array
    #: Rotating the first fold keeps racing from overfitting one of them.
    first_fold: int
    error: str = ""

    @property
    def is_complete(self) -> bool:
        return not np.isnan(self.scores).any()

    @property
    def next_fold(self) -> int:
        return (self.first_fold + int(np.isfinite(self.scores).sum())) % len(self.scores)


class LossRule(NamedTuple):
    """What decides a subset's loss. It is fixed for a generation, so `n_jobs` has no effect."""

    #: One per feature.
    penalties: Array
    upper_bound: float = math.inf
    #: The best complete subset, if racing is on.
    reference: Subset | None = None
    standard_error: float = 0.0

    def compute_loss(self, subset: Subset, cutoff: float = math.inf) -> float:
        """Return the loss for the optimizer, or NaN if another fold has to be scored first."""
        if subset.error:
            return math.inf
        is_scored = ~np.isnan(subset.scores)
        size_term = float(self.penalties[subset.columns].sum())
        if is_scored.all():
            return size_term - float(subset.scores.mean())
        if self.reference is not None and is_scored.any():
            deficit = float((self.reference.scores - subset.scores)[is_scored].mean())
            deficit += size_term - self.penalties[self.reference.columns].sum()
            # The standard error of a mean over some folds, as an estimate of the mean over all.
            noise = self.standard_error * math.sqrt(len(is_scored) / is_scored.sum() - 1)
            if deficit > _RACING_STANDARD_ERRORS * noise:
                return np.nextafter(self.compute_loss(self.reference), math.inf) + deficit
        lowest_loss = size_term - np.where(is_scored, subset.scores, self.upper_bound).mean()
        return math.inf if lowest_loss > cutoff else math.nan


class SubsetObjective:
    """An `Objective` that fits each pair of a subset and a fold at most once.

    A `penalty` of None is derived from the first complete subset and the filter's evidence.
    """

    has_gradient = False

    def __init__(
        self,
        scorer: FoldScorer,
        encoding: SubsetEncoding,
        penalty: float | None,
        uses_racing: bool,
        parallel: Parallel,
    ) -> None:
        self.subsets: dict[bytes, Subset] = {}
        self.best: Subset | None = None
        self.rule = LossRule(np.zeros_like(encoding.evidence))
        self._scorer = scorer
        self._encoding = encoding
        self._penalty = penalty
        self._uses_racing = uses_racing
        self._parallel = parallel

    def evaluate(self, candidates: Array, cutoffs: Array | None) -> Array:
        """Return each candidate's loss, scoring only the folds that it needs and lacks."""
        keys = [self._register_subset(mask) for mask in self._encoding.decode(candidates)]
        max_cutoffs = dict.fromkeys(keys, -math.inf)
        for index, key in enumerate(keys):
            cutoff = math.inf if cutoffs is None else cutoffs[index]
            max_cutoffs[key] = max(max_cutoffs[key], cutoff)
        self._score_subsets(max_cutoffs)
        complete = [self.subsets[key] for key in max_cutoffs if self.subsets[key].is_complete]
        if self.best is None and complete:
            self._calibrate_rule(max(complete, key=lambda subset: subset.scores.mean()))
        losses = [self.rule.compute_loss(self.subsets[key], max_cutoffs[key]) for key in keys]
        contenders = complete if self.best is None else [self.best, *complete]
        self.best = min(contenders, key=self.rule.compute_loss, default=None)
        if self.best is None:  # every loss so far is +inf, so the encoding can still change
            self._encoding.limit_probabilities()
        if self._uses_racing:
            self.rule = self.rule._replace(reference=self.best)
        return np.array(losses)

    def report_failures(self) -> None:
        """Warn if some subsets have failed. If all have, raise the first one's own error."""
        failures = [subset for subset in self.subsets.values() if subset.error]
        if not failures:
            return
        first = failures[0]
        summary = f"{len(failures)} of {len(self.subsets)} feature subsets failed."
        details = f"The first, with columns {first.columns}, raised {first.error}"
        if self.best is not None:
            warnings.warn(f"{summary} {details}", FitFailedWarning, stacklevel=3)
            return
        try:  # repeated here, since an exception need not survive the transfer from a worker
            self._scorer.score_fold(first.columns, first.next_fold)
        except Exception as error:
            error.add_note(summary)
            raise
        raise ValueError(f"{summary} {details}")

    def _register_subset(self, mask: Array) -> bytes:
        columns = np.flatnonzero(mask)
        key = columns.tobytes()
        if key not in self.subsets:
            fold_count = self._scorer.fold_count
            scores = np.full(fold_count, np.nan)
            self.subsets[key] = Subset(columns, scores, len(self.subsets) % fold_count)
        return key

    def _score_subsets(self, cutoffs: dict[bytes, float]) -> None:
        tasks = [
            (self.subsets[key], cutoff)
            for key, cutoff in cutoffs.items()
            if math.isnan(self.rule.compute_loss(self.subsets[key], cutoff))
        ]
        # One batch per worker, so that each receives the data once per generation.
        batch_count = min(len(tasks), effective_n_jobs(self._parallel.n_jobs))
        if batch_count <= 1:
            _score_batch(self._scorer, self.rule, tasks)
            return
        for subsets in self._parallel(
            delayed(_score_batch)(self._scorer, self.rule, tasks[start::batch_count])
            for start in range(batch_count)
        ):
            self.subsets.update((subset.columns.tobytes(), subset) for subset in subsets)

    def _calibrate_rule(self, subset: Subset) -> None:
        """Take the scale of the score from the first complete subset."""
        scores = subset.scores
        standard_error = float(scores.std() / math.sqrt(max(1, len(scores) - 1)))
        evidence = self._encoding.evidence
        if self._penalty is None:
            size = max(_AUTO_PENALTY_MIN_SIZE, len(subset.columns))
            tie_breaker = 1e-9 * (abs(float(scores.mean())) or 1.0)
            factors = 1 / size + _NO_EVIDENCE_STANDARD_ERRORS * (1 - evidence)
            penalties = np.maximum(standard_error * factors, tie_breaker)
        else:
            penalties = np.full_like(evidence, self._penalty)
        self.rule = LossRule(penalties, self._scorer.upper_bound, None, standard_error)


def limit_native_threads() -> Any:
    """Return a context with one BLAS and OpenMP thread: their number can change a score."""
    return _get_threadpool_controller().limit(limits=1)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


def _score_batch(
    scorer: FoldScorer, rule: LossRule, tasks: list[tuple[Subset, float]]
) -> list[Subset]:
    """Score each subset's folds until `rule` decides its loss under its cutoff."""
    with limit_native_threads():
        for subset, cutoff in tasks:
            subset.scores = subset.scores.copy()  # a worker may receive it read-only
            while math.isnan(rule.compute_loss(subset, cutoff)):
                fold = subset.next_fold
                try:
                    subset.scores[fold] = scorer.score_fold(subset.columns, fold)
                except Exception as error:
                    subset.error = f"{type(error).__name__}: {error}"
    return [subset for subset, _ in tasks]
