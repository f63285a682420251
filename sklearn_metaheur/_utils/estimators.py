"""Finding the predictor inside a fitted meta-estimator."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

_WRAPPED_ATTRIBUTES = "best_estimator_", "regressor_", "estimator_"


def iter_wrapped_estimators(estimator: Any) -> Iterator[Any]:
    """Yield a fitted estimator, then each estimator to which it delegates, outermost first."""
    while estimator is not None:
        yield estimator
        if isinstance(estimator, Pipeline):
            estimator = estimator.steps[-1][1]
        elif isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif hasattr(estimator, "loss_curve_") or hasattr(estimator, "estimators_"):
            return  # an ensemble's estimator_ is an unfitted template
        else:
            wrapped = (getattr(estimator, name, None) for name in _WRAPPED_ATTRIBUTES)
            estimator = next((inner for inner in wrapped if inner is not None), None)


def unwrap_estimator(estimator: Any) -> Any:
    """Return the innermost predictor of fitted pipelines, searches and wrappers.

    An ensemble, or an estimator that wraps nothing, is returned unchanged.
    """
    return list(iter_wrapped_estimators(estimator))[-1]
