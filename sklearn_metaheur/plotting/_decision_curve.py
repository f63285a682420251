"""Decision curves: the net benefit of acting on a model's predicted risks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._utils.results import get_class_names, select_probabilistic_estimators
from .._utils.types import Array
from ._base import (
    Display,
    add_side_legend,
    check_task,
    compute_label_height,
    format_label,
    get_line_style,
    resolve_class_index,
)

if TYPE_CHECKING:
    from ..evaluation import Comparison


@dataclass(eq=False)
class DecisionCurveDisplay(Display):
    """Net benefit against the risk threshold, beside treating all and treating none.

    Treating the rows whose predicted risk is at least t has the net benefit
    TP / n - FP / n × t / (1 - t) (Vickers and Elkin 2006). A model is useful at the thresholds
    where its curve lies above both reference lines. That holds at this sample's prevalence.

    Parameters
    ----------
    thresholds : ndarray of shape (n_thresholds,)
        The risks, between 0 and 1.
    net_benefits : dict of ndarray of shape (n_thresholds,)
        The net benefit at each threshold, by estimator name.
    prevalence : float
        The fraction of rows with the event, which determines the curve of treating all.
    event : str
        Names the event in the axis label.

    See Also
    --------
    CalibrationDisplay : Whether the predicted risks can be read as risks.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_metaheur.evaluation import compare
    >>> from sklearn_metaheur.plotting import DecisionCurveDisplay
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> result = compare({"bayes": GaussianNB()}, X, y, cv=10, pos_label=0, random_state=0)
    >>> display = DecisionCurveDisplay.from_comparison(result, thresholds=[0.1, 0.2])
    >>> bool((display.net_benefits["bayes"] > 0.3).all())
    True
    """

    thresholds: Array
    net_benefits: dict[str, Array]
    prevalence: float
    event: str

    @classmethod
    def from_comparison(
        cls,
        comparison: Comparison,
        *,
        pos_label: Any = None,
        thresholds: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the predictions of all repeats, for every estimator with `predict_proba`.

        Parameters
        ----------
        comparison : Comparison
            A classification study.
        pos_label : label, default=None
            The class that is treated. None means the comparison's positive class; more than
            two classes need it.
        thresholds : array-like, default=None
            Risks of at least 0 and below 1. None means 0.01 to 0.99, in steps of 0.01.
        ax : Axes, default=None
            The axes to draw on.
        """
        check_task(comparison, cls, is_regression=False)
        index = resolve_class_index(comparison, pos_label)
        if index is None:
            raise ValueError(
                f"Set pos_label to say which of the classes {comparison.classes.tolist()} is "
                "treated."
            )
        risks = np.arange(1, 100) / 100 if thresholds is None else np.asarray(thresholds, float)
        if not (risks.ndim == 1 and risks.size and ((risks >= 0) & (risks < 1)).all()):
            raise ValueError(f"thresholds must be a list of numbers in [0, 1); got {thresholds!r}.")
        net_benefits = {}
        for name in select_probabilistic_estimators(comparison):
            y, _, probabilities = comparison.pooled(name, range(len(comparison.test_indices)))
            true_positives, false_positives = (
                is_member.sum() - np.sort(probabilities[is_member, index]).searchsorted(risks)
                for is_member in (y == index, y != index)
            )
            net_benefits[name] = _compute_net_benefit(
                true_positives / len(y), false_positives / len(y), risks
            )
        if not net_benefits:
            raise ValueError("A decision curve needs an estimator with predict_proba.")
        event = get_class_names(comparison)[index]
        return cls(risks, net_benefits, float(np.mean(y == index)), event).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return 7.8, max(4.4, 1.4 + compute_label_height(self.net_benefits))

    def _draw(self, ax: Any) -> None:
        for index, (name, values) in enumerate(self.net_benefits.items()):
            ax.plot(self.thresholds, values, label=format_label(name), **get_line_style(index))
        treat_all = _compute_net_benefit(self.prevalence, 1 - self.prevalence, self.thresholds)
        style = {"color": "0.6", "linewidth": 2, "zorder": 1}
        ax.plot(self.thresholds, treat_all, label="Treat all", **style)
        ax.plot(self.thresholds, 0 * self.thresholds, ":", label="Treat none", **style)
        # No net benefit exceeds the prevalence, and far below 0 it is of no interest.
        scale = self.prevalence or 1
        ax.set(ylabel="Net benefit", ylim=(-0.25 * scale, 1.1 * scale))
        ax.set_xlabel(format_label(f"Threshold probability of {self.event}", 60))
        add_side_legend(ax)


def _compute_net_benefit(
    true_positive_fraction: Array | float, false_positive_fraction: Array | float, risks: Array
) -> Array:
    return true_positive_fraction - false_positive_fraction * risks / (1 - risks)
