"""The record of one fit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from .._utils.estimators import iter_wrapped_estimators, unwrap_estimator
from .._utils.types import Array
from ._persistence.fingerprint import compute_fingerprint
from ._persistence.hash_components import FingerprintError

#: The entries of `Fit.arrays` that have one value per test row.
PREDICTION_KEYS = "predicted", "predict_proba", "decision_function"


@dataclass
class Fit:
    """The record of one estimator on one fold, or of one run of an optimizer.

    Attributes
    ----------
    seeds : list of int
        The values given to each `random_state` that was None, outermost first.
    error : str
        The exception with which the fit failed, or an empty string.
    fit_time : float
        Seconds in `fit`, without the compilation and loading of kernels.
    loss : float
        The final training loss, or NaN if the estimator has no `loss_`.
    best_params : dict of str
        The parameters that a search selected, each value as its `repr`.
    arrays : dict of ndarray
        For the test rows, "predicted" (class indices, or a regressor's values) and
        "predict_proba" or else "decision_function", with a column per class. Where the
        estimator has them, "loss_curve" and the entries of its `history_`. An optimizer's run
        has "x", "loss_curve" and "evaluations".
    objective : str
        What `loss` measures: the loss function, the penalty and the class weights. Losses
        are comparable where it is equal. Empty without a loss, and in files from 0.1.0.
    """

    seeds: list[int]
    error: str = ""
    fit_time: float = np.nan
    loss: float = np.nan
    best_params: dict[str, str] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    objective: str = ""


def format_error(error: BaseException) -> str:
    """Return the text of `Fit.error`: the exception's type, message and notes."""
    return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])])


def record_training(model: Any, fit: Fit) -> None:
    """Copy the searched parameters and the training history of `model` to `fit`."""
    for wrapper in iter_wrapped_estimators(model):
        fit.best_params |= {k: repr(v) for k, v in getattr(wrapper, "best_params_", {}).items()}
    predictor = unwrap_estimator(model)
    if not hasattr(predictor, "loss_curve_"):
        return
    fit.loss = float(getattr(predictor, "loss_", np.nan))
    fit.objective = _describe_objective(predictor)
    fit.arrays["loss_curve"] = np.array(predictor.loss_curve_, float)
    history = getattr(predictor, "history_", None)
    if isinstance(history, dict):
        arrays = {str(key): np.asarray(values) for key, values in history.items()}
        fit.arrays = {k: v for k, v in arrays.items() if v.dtype.kind in "iuf"} | fit.arrays


def summarize_objectives(objectives: Iterable[str]) -> str:
    """Join values of `Fit.objective`. Those that differ only in alpha become one, with a range."""
    alphas: dict[tuple[str, ...], set[float]] = {}
    for objective in objectives:
        before, *others = re.split(r"(?<=, alpha=)(\d[\d.e+-]*)", objective, maxsplit=1)
        alphas.setdefault((before, *others[1:]), set()).update(map(float, others[:1]))
    return "; ".join(_format_range(values).join(parts) for parts, values in alphas.items())


def _format_range(values: set[float]) -> str:
    if len(values) > 1:
        return f"{min(values):g} to {max(values):g} (by fold)"
    return "".join(f"{value:g}" for value in values)


def _describe_objective(predictor: Any) -> str:
    terms = [_describe_loss(getattr(predictor, "loss", "loss"))]
    if not hasattr(predictor, "n_evals_"):  # other libraries scale the penalty differently
        terms[0] = f"{type(predictor).__name__} {terms[0]}"
    alpha = getattr(predictor, "alpha_", getattr(predictor, "alpha", None))
    if alpha is not None:
        terms.append(f"alpha={float(alpha):g}" if isinstance(alpha, Real) else f"alpha={alpha}")
    if getattr(predictor, "class_weight", None) is not None:
        terms.append(f"class_weight={predictor.class_weight}")
    return ", ".join(terms)


def _describe_loss(loss: Any) -> str:
    """Name a loss. A hash distinguishes callables with the same name, such as two lambdas."""
    if not callable(loss):
        return str(loss)
    name = getattr(loss, "__name__", type(loss).__name__)
    try:
        return f"{name} #{compute_fingerprint(loss)[:6]}"
    except FingerprintError:
        return f"{name} #{id(loss):x}"
