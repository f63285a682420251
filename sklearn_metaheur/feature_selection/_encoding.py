"""The mapping from the optimizers' real vectors to subsets of features."""

import numpy as np
from scipy.special import expit

from .._engine import Space
from .._utils.types import Array
from ._relevance import Relevance

#: The inclusion probability falls around a pivot rank, which the last variable moves from this
#: rank to this multiple of the number of relevant features.
_PIVOT_FACTOR = 1.5
#: The steepness of that fall, per unit of log rank.
_STEEPNESS = 3.0
_MAX_PROBABILITY = 0.97
#: The factor on the probability of a feature without evidence.
_NO_EVIDENCE_FACTOR = 0.3


class SubsetEncoding:
    """One variable in [0, 1] per feature, and a last one for the size of the subset.

    Feature j is selected if x[j] > 1 - p[j]. A uniform first population, whatever the optimizer,
    thus includes it with probability p[j], which falls with its rank. Every p[j] is strictly
    between 0 and 1, so every subset can be reached.
    """

    def __init__(self, relevance: Relevance, max_features: int) -> None:
        feature_count = len(relevance.ranks)
        relevant_count = float(relevance.evidence.sum())
        self.evidence = relevance.evidence
        self._max_features = max_features
        self._log_ranks = np.log((relevance.ranks + 0.5) / _PIVOT_FACTOR)
        self._max_log_pivot = np.log(np.clip(relevant_count, 2, 2 * max_features))
        # Where the filter finds nothing, only interactions remain, which need larger subsets.
        random_count = max(1.5, 5 - 3.5 * relevant_count)
        self._min_probability = min(0.5, random_count / feature_count)
        self._amplitudes = (_MAX_PROBABILITY - self._min_probability) * (
            _NO_EVIDENCE_FACTOR + (1 - _NO_EVIDENCE_FACTOR) * relevance.evidence
        )
        lower = np.zeros(feature_count + 1)
        #: The start point is the filter's own selection.
        self.space = Space(lower, lower + 1, start=lower + 0.5)

    def limit_probabilities(self) -> None:
        """Cap every p[j] at a half, so that the top-ranked features are often left out."""
        self._amplitudes = self._amplitudes.clip(max=0.5 - self._min_probability)

    def decode(self, candidates: Array) -> Array:
        """Return a boolean mask per candidate, with 1 to `max_features` features."""
        variables = np.nan_to_num(candidates).clip(0, 1)
        log_pivots = self._max_log_pivot * np.sqrt(variables[:, -1:])
        decay = expit(_STEEPNESS * (log_pivots - self._log_ranks))
        margins = variables[:, :-1] - 1 + self._min_probability + self._amplitudes * decay
        counts = np.count_nonzero(margins > 0, axis=1).clip(1, self._max_features)
        margin_ranks = (-margins).argsort(axis=1, kind="stable").argsort(axis=1)
        return margin_ranks < counts[:, None]
