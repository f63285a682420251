"""What differs between classification and regression: the targets and the predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import type_of_target

from ..._utils.estimators import unwrap_estimator
from ..._utils.types import Array
from ..._utils.validation import check_labels


@dataclass(frozen=True)
class ClassificationTask:
    """Class labels. `y` holds each row's index into `classes`."""

    is_regression: ClassVar[bool] = False

    y: Array
    classes: Array
    pos_label: Any
    class_names: list[str] | None

    def get_targets(self, rows: Array | slice = slice(None)) -> Array:
        """Return the labels of `rows`, as `fit` receives them."""
        return self.classes[self.y[rows]]

    def predict(self, model: Any, X: Any) -> dict[str, Array]:
        """Return the arrays of a `Fit`."""
        return predict_classes(model, X, self.classes)


@dataclass(frozen=True)
class RegressionTask:
    """One real-valued target."""

    is_regression: ClassVar[bool] = True
    classes: ClassVar[None] = None
    pos_label: ClassVar[None] = None
    class_names: ClassVar[None] = None

    y: Array

    def get_targets(self, rows: Array | slice = slice(None)) -> Array:
        """Return the targets of `rows`."""
        return self.y[rows]

    def predict(self, model: Any, X: Any) -> dict[str, Array]:
        """Return the arrays of a `Fit`."""
        return predict_values(model, X)


Task = ClassificationTask | RegressionTask


def is_regression_study(estimators: Iterable[Any], y: Any) -> bool:
    """Decide by the estimators' tags or, if none has a type, by the values of `y`."""
    estimator_types = {
        get_tags(estimator).estimator_type
        for estimator in estimators
        if hasattr(estimator, "__sklearn_tags__")
    }
    if "classifier" in estimator_types:
        if "regressor" in estimator_types and type_of_target(y, "y") == "continuous":
            raise ValueError("estimators mixes classifiers and regressors, and y is continuous.")
        return False
    return "regressor" in estimator_types or type_of_target(y, "y") == "continuous"


def make_regression_task(y: Any, pos_label: Any, class_names: Any) -> RegressionTask:
    """Validate the targets of a regression study."""
    for name, value in {"pos_label": pos_label, "class_names": class_names}.items():
        if value is not None:
            raise ValueError(f"{name} must be None for regressors, got {value!r}.")
    targets = check_array(y, ensure_2d=False, dtype=np.float64, copy=True, input_name="y")
    return RegressionTask(column_or_1d(targets, warn=True))


def make_classification_task(
    y: Any, pos_label: Any, class_names: Any, known_classes: Array | None = None
) -> ClassificationTask:
    """Validate the labels of a classification study, against fitted models' classes if given."""
    classes, codes = check_labels(y)
    if known_classes is not None:
        known_labels = known_classes.tolist()
        if unknown := [label for label in classes.tolist() if label not in known_labels]:
            raise ValueError(
                f"y has the labels {unknown[:5]}, which are not among the models' classes "
                f"{known_labels}. Encode y as in training, or leave out those rows."
            )
        codes = np.array([known_labels.index(label) for label in classes.tolist()])[codes]
        classes = known_classes
    labels = classes.tolist()
    if len(labels) < 2:
        raise ValueError(f"y must have at least two classes, got only {labels}.")
    return ClassificationTask(
        codes,
        classes,
        resolve_pos_label(labels, pos_label),
        _resolve_class_names(labels, class_names),
    )


def get_classes(model: Any, parameter: str) -> Array | None:
    """Return a fitted classifier's sorted classes, or None for a regressor."""
    if hasattr(model, "classes_"):
        return np.unique(model.classes_)
    if not is_regressor(model):
        raise NotFittedError(
            f"{parameter} must be a regressor or a fitted classifier, but this "
            f"{type(model).__name__} has no classes_."
        )
    return None


def predict_classes(model: Any, X: Any, classes: Array) -> dict[str, Array]:
    """Return the predicted indices into `classes`, and the scores with a column per class."""
    arrays = {"predicted": _encode_labels(model.predict(X), classes, model, "predict")}
    missing_class_scores = {"predict_proba": 0.0, "decision_function": np.finfo(float).min}
    method = next((name for name in missing_class_scores if hasattr(model, name)), None)
    if method is None:
        return arrays
    scores = np.asarray(getattr(model, method)(X))
    columns = _encode_labels(getattr(model, "classes_", classes), classes, model, "classes_")
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    elif method == "decision_function" and _is_one_vs_one(unwrap_estimator(model)):
        scores = _convert_pairwise_scores(scores, len(columns))
    arrays[method] = np.full((len(scores), len(classes)), missing_class_scores[method])
    arrays[method][:, columns] = scores
    return arrays


def predict_values(model: Any, X: Any) -> dict[str, Array]:
    """Return a regressor's predictions."""
    predicted = column_or_1d(model.predict(X), dtype=np.float64)
    if not np.isfinite(predicted).all():
        raise ValueError(f"{type(model).__name__}.predict returned NaN or infinity.")
    return {"predicted": predicted}


def _encode_labels(labels: Any, classes: Array, model: Any, source: str) -> Array:
    labels = np.asarray(labels)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    indices = classes.searchsorted(labels).clip(max=len(classes) - 1)
    is_unknown = classes[indices] != labels
    if labels.ndim != 1 or is_unknown.any():
        found = f"label {labels[is_unknown][0]}" if labels.ndim == 1 else labels.shape
        raise ValueError(
            f"{type(model).__name__}.{source} returned {found}; expected one of "
            f"classes={classes.tolist()} per row."
        )
    return indices.astype(np.int32)


def _is_one_vs_one(predictor: Any) -> bool:
    """Return True if `decision_function` has one column per pair of classes."""
    if hasattr(predictor, "estimators_features_"):  # bagging averages its members' columns
        predictor = unwrap_estimator(predictor.estimators_[0])
    return getattr(predictor, "decision_function_shape", None) == "ovo"


def _convert_pairwise_scores(scores: Array, class_count: int) -> Array:
    """Return each class's votes, with ties broken by its summed margins, as SVC's "ovr" does."""
    first, second = (np.eye(class_count)[indices] for indices in np.triu_indices(class_count, 1))
    votes = (scores >= 0) @ first + (scores < 0) @ second
    margins = scores @ (first - second)
    return votes + margins / (3 * (1 + abs(margins)))


def resolve_pos_label(classes: list[Any], pos_label: Any) -> Any:
    """Return the positive one of two classes, or None for more."""
    if pos_label is not None and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not one of the classes {classes}.")
    if len(classes) > 2:
        return None
    if pos_label is None and classes != [0, 1]:
        raise ValueError(f"Set pos_label to say which of the classes {classes} is positive.")
    return classes[1 if pos_label is None else classes.index(pos_label)]


def _resolve_class_names(classes: list[Any], class_names: Any) -> list[str] | None:
    if class_names is None:
        return None
    if isinstance(class_names, Mapping):
        names = [str(class_names[label]) for label in classes if label in class_names]
    else:
        names = [str(name) for name in np.atleast_1d(class_names)]
    if not len(set(names)) == len(names) == len(classes):
        raise ValueError(
            f"class_names must give one distinct name for each of the classes {classes}, "
            f"got {class_names!r}."
        )
    return names
