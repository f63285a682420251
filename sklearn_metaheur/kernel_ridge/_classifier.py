"""Kernel ridge classification with data augmentation in the kernel."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.pickling import PickleMigrationMixin
from .._utils.types import Array
from .._utils.validation import (
    check_generator,
    check_groups,
    check_integer,
    check_labels,
    check_memory,
)
from ._model import compute_logits, fit_kernel_model

# Clipping keeps one outlying feature from dominating the distances.
_MAX_Z_SCORE = 3
# A class with fewer rows per subset than this is included whole in every subset.
_MIN_CLASS_ROWS_PER_SUBSET = 10


class AugmentedKernelClassifier(PickleMigrationMixin, ClassifierMixin, BaseEstimator):
    """Calibrated RBF kernel ridge classification, with data augmentation in the kernel.

    Averaging the kernel over permutations of the columns is equivalent to training on every
    permuted copy of every row, but does not enlarge the linear system. Leave-one-group-out
    predictions select the ridge penalty and the weight of that average, and calibrate the
    probabilities. The weight falls to 0 where the permutations change the class, as a
    reflection does for left against right.

    Parameters
    ----------
    permutations : array-like of shape (n_permutations, n_features), default=None
        Column permutations that form a group, with the identity first. None disables
        augmentation.
    class_weight : "balanced", dict or None, default="balanced"
        The weight of each class. With None, probabilities reflect the training prevalence.
    max_samples : int, default=4000
        A fit takes cubic time in its rows. Larger training sets are split into stratified
        subsets of about this size, whose logits are averaged.
    random_state : int, RandomState or Generator, default=None
        The seed of that split. Smaller training sets involve no randomness.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    mean_, scale_ : ndarray of shape (n_features,)
        The standardization of the augmented features, which are then clipped to [-3, 3].
        A constant feature has an infinite scale.
    permutations_ : ndarray of shape (n_permutations, n_features)
        The validated `permutations`.
    models_ : list of KernelModel
        Per subset, its standardized `samples`, `dual_coef` and `intercept`, and the selected
        `augmentation_weight` and `penalty`.

    Examples
    --------
    >>> from sklearn_metaheur.kernel_ridge import AugmentedKernelClassifier
    >>> model = AugmentedKernelClassifier([[0, 1], [1, 0]])
    >>> model.fit([[0, 4], [0, 0]], ["peak", "flat"]).predict([[4, 0]]).tolist()
    ['peak']
    """

    def __init__(
        self,
        permutations: ArrayLike | None = None,
        *,
        class_weight: Any = "balanced",
        max_samples: int = 4000,
        random_state: Any = None,
    ) -> None:
        self.permutations = permutations
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The class labels.
        groups : array-like of shape (n_samples,), default=None
            Each row's subject. Without it, rows are held out one at a time. If a class has
            only one subject, the model is fully augmented and its probabilities are uncalibrated.

        Returns
        -------
        self
            The fitted classifier.
        """
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        self.classes_, codes = check_labels(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"y must have at least 2 classes, got 1 class: {self.classes_}.")
        group_codes = None if groups is None else check_groups(groups, len(features))
        class_weights = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        if not np.all(np.isfinite(class_weights) & (class_weights > 0)):
            raise ValueError(f"class_weight must be finite and positive, got {self.class_weight}.")
        subsets = self._split_rows(codes)
        self.permutations_ = _check_permutations(self.permutations, features.shape[1])
        self._fit_standardization(features)
        self.models_ = []
        for rows in subsets:
            sampling_rates = np.bincount(codes[rows]) / np.bincount(codes)
            weights = (class_weights / sampling_rates)[codes[rows]]
            model = fit_kernel_model(
                self._standardize_features(features[rows]).astype(np.float32),
                np.eye(len(self.classes_))[codes[rows]],
                weights / weights.mean(),
                None if group_codes is None else group_codes[rows],
                self.permutations_,
            )
            self.models_.append(model)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the class probabilities, of shape (n_samples, n_classes)."""
        check_is_fitted(self, "models_")
        features = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        features = self._standardize_features(features)
        logits = [compute_logits(model, features, self.permutations_) for model in self.models_]
        return softmax(np.mean(logits, axis=0), axis=1)

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable class of each row."""
        indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[indices]

    def _split_rows(self, codes: Array) -> list[Array]:
        subset_count = math.ceil(len(codes) / check_integer(self.max_samples, "max_samples", 2))
        order = check_generator(self.random_state).permutation(len(codes))
        class_rows = [order[codes[order] == code] for code in range(len(self.classes_))]
        min_row_count = _MIN_CLASS_ROWS_PER_SUBSET * subset_count
        subsets = []
        for index in range(subset_count):
            shares = [x if len(x) < min_row_count else x[index::subset_count] for x in class_rows]
            subsets.append(np.sort(np.concatenate(shares)))
        row_count = len(subsets[0])
        check_memory(
            40 * row_count**2, f"A kernel matrix of {row_count:,} rows", "Lower max_samples."
        )
        return subsets

    def _fit_standardization(self, features: Array) -> None:
        """Pool the moments of the columns that the permutations exchange."""
        scaler = StandardScaler()
        for rows in gen_batches(len(features), 1024):  # Avoids a float64 copy of all rows.
            scaler.partial_fit(features[rows].astype(float))
        means = scaler.mean_[self.permutations_]
        self.mean_ = means.mean(axis=0)
        deviations = np.sqrt(scaler.var_[self.permutations_].mean(axis=0) + means.var(axis=0))
        is_constant = deviations <= 1e-6 * abs(self.mean_)
        self.scale_ = np.where(is_constant, np.inf, deviations)

    def _standardize_features(self, features: Array) -> Array:
        z_scores = features - self.mean_
        z_scores /= self.scale_
        return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE, out=z_scores)


def _check_permutations(permutations: Any, feature_count: int) -> Array:
    identity = np.arange(feature_count)
    if permutations is None:
        return identity[None]
    array = np.asarray(permutations)
    if array.ndim != 2 or array.shape[1] != feature_count or array.dtype.kind not in "iu":
        raise ValueError(
            f"permutations must be integers of shape (n_permutations, {feature_count}), got shape "
            f"{array.shape}. After changing the features, set permutations=None or update them."
        )
    rows = set(map(tuple, array.tolist()))
    is_group = (
        np.array_equal(array[:1], [identity])
        and len(rows) == len(array)
        and np.all(np.sort(array) == identity)
        and all(tuple(row) in rows for other in array for row in array[:, other].tolist())
    )
    if not is_group:
        raise ValueError(
            "permutations must be distinct permutations of the column indices that are closed "
            "under composition, with the identity first."
        )
    return array
