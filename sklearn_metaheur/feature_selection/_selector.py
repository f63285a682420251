"""The estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import check_is_fitted

from .._engine import (
    Optimizer,
    OptimizerFunction,
    OptimizerMixin,
    RunResult,
    report_to_callbacks,
    run_optimizer,
)
from .._meta.components import assign_seeds
from .._meta.fold_scorer import FoldScorer, Metadata
from .._meta.groups import check_group_support
from .._meta.splits import make_splits, needs_stratification, requests_groups
from .._utils.pickling import PickleMigrationMixin
from .._utils.types import Array
from .._utils.validation import (
    check_generator,
    check_groups,
)
from ..optimizers import resolve_optimizer
from ._encoding import SubsetEncoding
from ._inputs import allows_missing_values, check_data, check_settings, resolve_max_features
from ._objective import Subset, SubsetObjective, limit_native_threads
from ._relevance import estimate_relevance

_BASE_EVALS = 200
_EVALS_PER_FEATURE = 8
_MAX_DEFAULT_EVALS = 2000


class MetaheuristicFeatureSelector(
    CallbackSupportMixin,
    OptimizerMixin,
    PickleMigrationMixin,
    SelectorMixin,
    MetaEstimatorMixin,
    BaseEstimator,
):
    """Select the features with which an estimator cross-validates best.

    The optimizer minimizes the selected features' penalties minus their mean score. Its search is
    centered on the features that a fast filter ranks highest, and can reach any subset.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor, which may be a pipeline. It must accept any subset of the
        columns. Each `random_state` in it that is None gets one seed for all subsets.
    optimizer : str, Optimizer or callable, default="l-shade"
        A key of `OPTIMIZERS`, an optimizer, or ``optimizer(fun, bounds, rng) -> best``.
    cv : int, splitter or iterable of splits, default=5
        The inner folds, which all subsets share. An integer gives shuffled folds, stratified
        for a classifier, with each group on one side. A split within a group is an error.
    scoring : str or callable, default=None
        A scikit-learn scorer. None means the estimator's `score`.
    max_features : int or float, default=None
        The most features in a subset, as a count or a fraction in (0, 1].
    penalty : float or "auto", default="auto"
        The gain in score that a feature must bring. "auto" is the standard error of the first
        subset's score, divided by that subset's size (at least 3), plus up to 0.6 standard
        errors for a feature that the filter cannot tell from noise.
    racing : bool, default=True
        Skip a subset's remaining folds once it trails the best subset by more than noise
        explains; the optimizer then gets an estimate of its loss. With False, folds are skipped
        only where that cannot change the search. The selected subset has every fold scored.
    population_size : int or None, default=20
        None means the algorithm's own default.
    max_iter, max_evals : int, default=None
        Limits on generations and on candidates. A candidate that repeats a subset counts, but
        is not fitted again. With neither, `max_evals` is 200 plus 8 per feature, up to 2,000.
    max_time : float, default=None
        Stop after the generation in which this many seconds have passed.
    n_iter_no_change : int, default=None
        Stop after this many generations without a better subset.
    callback : callable, default=None
        ``callback(intermediate_result)`` runs after each generation, with the best mask so far
        as `support`, its loss `fun`, `nit` and `nfev`. It may raise `StopIteration`.
    n_jobs : int, default=None
        Processes that score a generation's subsets. The result does not depend on it.
    random_state : int, RandomState or Generator, default=None
        The seed.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        The mask of the selected features.
    n_features_ : int
        Their number.
    best_score_ : float
        Their mean inner score. The search maximized it, so it overstates the score on new data.
    penalties_ : ndarray of shape (n_features,)
        The penalty of each feature.
    cv_results_ : dict of ndarray
        One entry per distinct subset, in the order of proposal: "support", "n_features",
        "test_scores" (one column per fold, NaN where skipped or failed), "mean_test_score" (NaN
        unless every fold was scored) and "error" (empty unless the subset failed).
    loss_curve_ : list of float
        The lowest loss after each generation.
    n_iter_, n_evals_, n_subsets_ : int
        The numbers of generations, of candidates, and of distinct subsets among them.
    stop_reason_ : str
        The rule that ended the search.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.svm import SVR
    >>> from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
    >>> X, y = make_friedman1(200, n_features=15, random_state=0)  # y depends on 5 columns
    >>> selector = MetaheuristicFeatureSelector(SVR(C=10), random_state=0).fit(X, y)
    >>> selector.get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        optimizer: str | Optimizer | OptimizerFunction = "l-shade",
        *,
        cv: Any = 5,
        scoring: Any = None,
        max_features: float | None = None,
        penalty: float | str = "auto",
        racing: bool = True,
        population_size: int | None = 20,
        max_iter: int | None = None,
        max_evals: int | None = None,
        max_time: float | None = None,
        n_iter_no_change: int | None = None,
        callback: Callable[[OptimizeResult], Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.optimizer = optimizer
        self.cv = cv
        self.scoring = scoring
        self.max_features = max_features
        self.penalty = penalty
        self.racing = racing
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_evals = max_evals
        self.max_time = max_time
        self.n_iter_no_change = n_iter_no_change
        self.callback = callback
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @with_callbacks
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, **params: Any) -> Self:
        """Search for the best subset.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The features, in any form that `estimator` accepts.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        groups : array-like of shape (n_samples,), default=None
            Each row's group, such as its subject. The inner folds are group-disjoint, and the
            groups reach every `cv` and every `fit` with a `groups` parameter inside `estimator`.
            Metadata routing requests them by default.
        **params : dict
            Passed to the estimator's `fit`, such as `sample_weight`. With metadata routing
            enabled, they go to the estimator and the scorer that request them.

        Returns
        -------
        self
            The fitted selector.
        """
        options = self._build_run_options(0)
        check_settings(self)
        penalty = None if self.penalty == "auto" else float(self.penalty)
        optimizer = resolve_optimizer(self.optimizer)
        rng = check_generator(self.random_state)
        X, targets = check_data(self, X, y)
        max_features = resolve_max_features(self.max_features, self.n_features_in_)
        options.default_max_evals = min(
            _MAX_DEFAULT_EVALS, _BASE_EVALS + _EVALS_PER_FEATURE * self.n_features_in_
        )
        scorer = self._build_scorer(X, targets, groups, params, int(rng.integers(2**30)))
        with limit_native_threads(), Parallel(self.n_jobs) as parallel:
            relevance = estimate_relevance(X, targets, is_classifier(self.estimator), rng)
            encoding = SubsetEncoding(relevance, max_features)
            objective = SubsetObjective(scorer, encoding, penalty, self.racing, parallel)
            if self.callback is not None:
                options.callback = partial(_call_with_support, self.callback, encoding)
            build_attributes = partial(_build_support_attribute, encoding)
            with report_to_callbacks(self, options, X, y, params, build_attributes):
                result = run_optimizer(optimizer, objective, encoding.space, options, rng)
                objective.report_failures()
                self._store_result(result, objective)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing of `fit`: `groups` to the selector, the rest as requested."""
        router = MetadataRouter(owner=self).add_self_request(self)
        if hasattr(self, "_add_callback_routing"):  # scikit-learn 1.9 lacks it
            self._add_callback_routing(router)
        return router.add(
            estimator=self.estimator,
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
        ).add(
            scorer=check_scoring(self.estimator, self.scoring),
            method_mapping=MethodMapping().add(caller="fit", callee="score"),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        estimator_tags = get_tags(self.estimator)
        tags.input_tags.allow_nan = allows_missing_values(self.estimator)
        tags.input_tags.sparse = estimator_tags.input_tags.sparse
        tags.input_tags.positive_only = estimator_tags.input_tags.positive_only
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_

    def _build_scorer(
        self, X: Any, y: Array, groups: ArrayLike | None, params: dict[str, Any], seed: int
    ) -> FoldScorer:
        template = clone(self.estimator)
        assign_seeds(template, (seed,))
        labels = None
        if groups is not None:
            check_groups(groups, len(y))
            check_group_support(template, "estimator")
            labels = np.asarray(groups)
        splits = make_splits(self.cv, X, y, labels, needs_stratification(template, y), seed)
        score_params = {}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            params = dict(routed.estimator.fit)
            score_params = dict(routed.scorer.score)
            scorer = check_scoring(template, self.scoring)
            if labels is not None and requests_groups(scorer, "score"):
                score_params["groups"] = labels
        metadata = Metadata(labels, seed, params, score_params)
        return FoldScorer(template, X, y, splits, self.scoring, metadata)

    def _store_result(self, result: RunResult, objective: SubsetObjective) -> None:
        subsets = list(objective.subsets.values())
        best = cast(Subset, objective.best)
        features = np.arange(self.n_features_in_)
        masks = np.array([np.isin(features, subset.columns) for subset in subsets])
        scores = np.array([subset.scores for subset in subsets])
        self.support_ = np.isin(features, best.columns)
        self.n_features_ = len(best.columns)
        self.best_score_ = float(best.scores.mean())
        self.penalties_ = objective.rule.penalties
        self.cv_results_ = {
            "support": masks,
            "n_features": masks.sum(axis=1),
            "test_scores": scores,
            "mean_test_score": scores.mean(axis=1),
            "error": np.array([subset.error for subset in subsets], dtype=object),
        }
        self.loss_curve_ = result.history.best_loss.tolist()
        self.n_iter_ = result.n_iter
        self.n_evals_ = result.n_evals
        self.n_subsets_ = len(subsets)
        self.stop_reason_ = result.stop_reason


def _build_support_attribute(encoding: SubsetEncoding, state: OptimizeResult) -> dict[str, Array]:
    return {"support_": encoding.decode(state.x[None])[0]}


def _call_with_support(
    callback: Callable[[OptimizeResult], Any], encoding: SubsetEncoding, state: OptimizeResult
) -> None:
    state.support = encoding.decode(state.x[None])[0]
    callback(state)
